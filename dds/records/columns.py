"""Which column plays which role, judged by what its name means and by the look of its first values."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from itertools import product

from dds.errors import suggest
from dds.records.table import Table
from dds.records.words import UNKNOWN, meanings

# Our name → the meanings that fit it, best first, with a bar between equals: "pickup time, start|origin time".
Roles = Mapping[str, str]

_EVENTS = {"request", "match", "cancel", "pickup", "dropoff", "start", "end", "arrival"}
_ENDS = {"origin", "destination"}
_KINDS = {"time", "date", "lat", "lng", "place", "route", "zone", "id", "fare", "amount", "fee", "duration"}
_KINDS |= {"distance", "mileage", "patience", "status", "speed", "limit", "group", "name", "day", "other"}
_UNITS = {"s", "ms", "min", "h", "km", "m", "mi", "kmh", "mph", "utc"}
_OWNERS = {"order", "trip", "customer"}
_CLOCK = re.compile(r"\d[:时]\d|^\d{9,14}(\.\d*)?$|\dT\d{4}")
_DAY = re.compile(r"\d[-/.年 ]\w+[-/.月 ]+\d|[A-Za-z]{3}\.? \d\d?[a-z]*,? \d\d|^(19|20)\d{6}$")
_POINT = re.compile(r"\d\.\d+[^\d.]+\d+\.\d")
_SKIP = "none"
ZONE_ID = "zone_id"  # stated among the columns, but a field of the zone file


class Columns:
    """Gives out the columns of a table, each to one role at most. The user's own choices come first."""

    def __init__(self, table: Table, roles: Roles) -> None:
        self._table, self._roles = table, roles
        self._meanings = [_describe(name, table.samples(at)) for at, name in enumerate(table.names)]
        self._stated = {role: self._locate(role, name) for role, name in table.reading.columns if role != ZONE_ID}
        self.found = {role: at for role, at in self._stated.items() if at is not None}

    def stated(self, role: str) -> bool:
        return self._stated.get(role) is not None

    def _locate(self, role: str, name: str) -> int | None:
        table = self._table
        if role not in self._roles:
            where = f"{table.reading.section}.columns"
            raise table.error(f"{role} in {where} is not one of our column names; {suggest(role, self._roles)}")
        for spelling in (str.strip, lambda text: re.sub(r"[\W_]", "", text).lower()):
            if fits := [at for at, own in enumerate(table.names) if spelling(own) == spelling(name)]:
                if len(fits) > 1:
                    raise table.error(f"two columns are named {name}; rename one of them")
                return fits[0]
        if name.lower() == _SKIP:
            return None
        raise table.error(f"there is no column {name}, given for {role}; {suggest(name, filter(None, table.names))}")

    def find(self, role: str, needed: bool = True) -> int | None:
        """The column for `role`, if any. When two fit equally it is an error, or if not `needed`, neither."""
        if role in self._stated or role in self.found:
            return self.found.get(role)
        patterns = [
            (tier, set(words))
            for tier, pattern in enumerate(self._roles[role].split(","))
            for words in product(*(word.split("|") for word in pattern.split()))
        ]
        ranks = {at: rank for at in self._free() if (rank := _rank(self._meanings[at], patterns))}
        ours = [at for at in ranks if self._table.names[at].lower() == role and not self._is_length(at)]
        best = ours or [at for at, rank in ranks.items() if rank == min(ranks.values())] or self._own_days(role)
        names = [self._table.names[at] for at in best]
        if len(best) == 1:
            self.found[role] = best[0]
        elif best and needed:
            if len(set(names)) == 1:
                raise self._table.error(f"two columns are named {names[0]}; rename one of them")
            advice = self._table.reading.column_advice(role, names[0])
            raise self._table.error(f"{role} could be {' or '.join(names)}; to choose, {advice}")
        return self.found.get(role)

    def require(self, role: str) -> int:
        if (at := self.find(role)) is None:
            names = ", ".join(name for name in self._table.names[:40] if name)
            advice = self._table.reading.column_advice(role, "NAME")
            raise self._table.error(f"no column seems to hold {role}; {advice}. The columns are: {names[:900]}")
        return at

    def find_date(self, role: str) -> int | None:
        """The column with the day of a time column that holds only the time of day."""
        if any(_DAY.search(text) for text in self._table.samples(self.found[role])):
            return None
        event = self._meanings[self.found[role]] & _EVENTS
        dates = [at for at in self._free() if self._meanings[at] & {"date", "other"} == {"date"}]
        own = [at for at in dates if event and self._meanings[at] & _EVENTS == event]
        return own[0] if len(own) == 1 else self.find("date")

    def check_undated(self) -> None:
        """Times of day are one night only if no column is left that may tell days apart."""
        table = self._table
        for at in self._free() if "date" not in self._stated else ():
            samples = table.samples(at)
            if len(set(samples)) > 1 and ("day" in self._meanings[at] or all(map(_DAY.search, samples))):
                raise table.error(
                    f"the times have no date, and column {table.names[at]} may hold it; if it is a whole date, "
                    f"{table.reading.column_advice('date', table.names[at])}, or use {_SKIP} for one night"
                )

    def unit(self, role: str, units: Mapping[str, float]) -> float | None:
        """The size of the unit that a column's name states."""
        stated = self._meanings[self.found[role]] & units.keys()
        return units[min(stated)] if len(stated) == 1 else None

    def means(self, role: str, meaning: str) -> bool:
        return meaning in self._meanings[self.found[role]]

    def same_event(self, role: str, other: str) -> bool:
        """Whether `other` was found only for naming what `role` names, in another zone or spelling."""
        one, two = (self._meanings[self.found[each]] & (_EVENTS | _ENDS) for each in (role, other))
        return one == two and not self.stated(other)

    def names(self) -> dict[str, str]:
        return {role: self._table.names[self.found[role]] for role in self._roles if role in self.found}

    def note_near_misses(self, roles: Iterable[str]) -> None:
        """An optional column that is misspelt would else be passed over in silence."""
        lacking = [role for role in roles if role not in self.found and role not in self._stated]
        for at in self._free():
            name = self._table.names[at]
            if UNKNOWN in self._meanings[at] and (close := get_close_matches(name.lower(), lacking, 1, 0.75)):
                advice = self._table.reading.column_advice(close[0], name)
                self._table.note(f"column {name} is not read; if it means {close[0]}, {advice}")

    def _own_days(self, role: str) -> list[int]:
        """A column with our own name for a time, though most of its values are bare dates."""
        return [at for at in self._free() if self._table.names[at].lower() == role and "date" in self._meanings[at]]

    def _is_length(self, at: int) -> bool:
        """Whether a column called `time` might hold how long a trip took."""
        return "time" in self._meanings[at] and _short(self._table.samples(at))

    def _free(self) -> list[int]:
        return [at for at in range(len(self._meanings)) if at not in self.found.values()]


def _rank(meaning: frozenset[str], patterns: list[tuple[int, set[str]]]) -> tuple[bool, int, bool] | None:
    """How well a name fits, lowest best. A word that we do not know may qualify only a specific pattern."""
    for tier, pattern in patterns:
        spare = meaning - pattern
        harmless = _OWNERS | _UNITS if "h" not in meaning or not meaning & _EVENTS else _OWNERS
        if len(pattern) > 1 or pattern <= {"fare", "lat", "lng"}:
            harmless = harmless | {UNKNOWN}
        if pattern == {"id"}:
            harmless = set()
        if pattern <= meaning and spare <= harmless:
            return UNKNOWN in spare, tier, "utc" in spare
    return None


def _describe(name: str, samples: list[str]) -> frozenset[str]:
    """The meanings of a name, with what it leaves open settled by the values: `started_at`, `trip_time`."""
    said = set(meanings(name))
    clock, day, point = (
        2 * sum(bool(look.search(text)) for text in samples) > len(samples) for look in (_CLOCK, _DAY, _POINT)
    )
    if "day" in said and day:
        said = said - {"day"} | {"date"}
    if len(said & (_EVENTS | _ENDS)) > 1:
        said = _one_subject(said)
    if {"lat", "lng"} <= said or (point and not clock and not said & (_KINDS - {"place"})):
        return frozenset(said - {"lat", "lng", "place"} | {"point"})
    if "route" in said and point:
        return frozenset(said | {"points"})
    if said & {"lat", "lng"}:
        return frozenset(said - {"place", "zone"})
    if said & {"place", "zone"}:
        return frozenset(said - {"place", "id"} | {"zone"})
    if "time" in said and "trip" in said and not said & _EVENTS and not day and _short(samples):
        return frozenset(said - {"time"} | {"duration"})
    if said & {"time", "date"}:
        midnights = "time" not in said and all(re.search(r"[ T]0?0:00[:.0]*$", text) for text in samples)
        only_day = day and (midnights or not clock)
        return frozenset(said - {"time", "date"} | {"date" if only_day else "time"})
    if said & _KINDS:
        return frozenset(said - {"amount", "fee"} if "fare" in said else said)
    if said & (_EVENTS | _ENDS):
        timed = clock or (not samples and said & _EVENTS) or said & {"s", "ms", "min"}
        return frozenset(said | {"time"} if timed else said | {"date"} if day else said)
    if said & {"s", "min"}:
        return frozenset(said | {"duration"})
    return frozenset(said | {"distance"} if said & {"km", "mi"} else said)


def _one_subject(said: set[str]) -> set[str]:
    """In `request_pickup_lat` or `起点出发时间` two words point at one thing."""
    weak = {"request"} if said & {"lat", "lng", "place", "zone", "cancel", "match"} else set()
    for strong, alike in (("pickup", {"start", "origin"}), ("dropoff", {"end", "destination", "arrival"})):
        if len(said & (alike | {strong})) > 1:
            said = said - alike | {strong}
    return said - weak


def _short(samples: list[str]) -> bool:
    """Whether values look like lengths of time: numbers far below Unix times, or under four hours."""
    return all(re.match(r"\d{1,5}([.,]\d*)?($|[^\d:])|0?[0-3]:", text) for text in samples)
