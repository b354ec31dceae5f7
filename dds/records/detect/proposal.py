"""A layout in the making, and what the name and the look of each column say."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from typing import Any, Literal

import h3
import numpy as np

from dds.arrays import Floats
from dds.errors import InputError, suggest
from dds.records import date_spellings
from dds.records.layout import BY_OUTCOME, ORDER_ROLES, SHIFT_ROLES, UNREAD, Advice, Column, Layout, Question, id_key
from dds.records.numbers import AMOUNT, plain
from dds.records.places import GEOHASH, H3_CELL, SEXAGESIMAL, WKB_POINT
from dds.records.table import Table
from dds.records.times import Shown, shown
from dds.records.words import UNKNOWN, meanings

Look = Literal["moment", "date", "clock", "range", "point", "route", "unix", "number", "text", "empty"]

FEW, ENOUGH = 5, 20_000  # fewer rows prove nothing, and more prove no more
UNITS = {"s", "ms", "us", "ns", "min", "h", "km", "m", "mi", "kmh", "mph", "cent"}

_HARMLESS = {"actual", "order", "trip", "customer", "utc", "local", "gcj02", "bd09", "wgs84", *UNITS}
_CLOCK_IN_TEXT = re.compile(r"(?<!\w:)\b[0-2]?\d:[0-5]\d\b")
_POINT = re.compile(r"\d\.\d+[^\d.]+\d+\.\d|\d,\d{3,}[^\d.]+\d+,\d{3}")


class Proposal:
    """Gives out the columns of a table to roles. What the user has stated comes first, and then our own names."""

    def __init__(self, table: Table) -> None:
        self.table, self.reading = table, table.reading
        self.is_orders = self.reading.section != "drivers"
        self.roles = ORDER_ROLES if self.is_orders else SHIFT_ROLES
        self.columns: dict[str, Column] = {}
        self.keys: dict[str, Any] = {}
        """The keys of the layout other than `columns`, as far as they are found."""
        self.doubts: list[Question] = []
        self.proposed: set[str] = set()
        """The roles that the likeliest answers to `doubts` would fill."""
        self._stated = {role: self._located(role, column) for role, column in self.reading.stated.columns.items()}
        self._ignored = {table.find(name) for name in self.reading.stated.ignore}
        # A database puts its table's name before each, and JSON may have an envelope.
        ((prefix, count),) = Counter("".join(name.partition(".")[:2]) for name in table.names).most_common(1)
        self._prefix = prefix if count > 0.6 * len(table.names) and prefix.endswith(".") else ""
        self._looks: dict[str, Look] = {}
        for role, column in self._stated.items():
            if column.name and column.name != UNREAD:
                self.columns[role] = column

    def _located(self, role: str, column: Column) -> Column:
        where = f"{self.reading.section}.columns"
        if role not in self.roles:
            raise InputError(f"{role} in {where} is not one of our column names; {suggest(role, self.roles)}")
        if column.unit and column.unit not in self.roles[role]:
            raise InputError(f"{role} in {where} cannot be in {column.unit}; {suggest(column.unit, self.roles[role])}")
        names: dict[str, Any] = {}
        for key, name in (("name", column.name), ("date", column.date)):
            if name and role != "zone_id":  # which is a field of the zone file
                names[key] = self.table.find(name) or (UNREAD if name.lower() == UNREAD else None)
                if names[key] is None and self.table.has_siblings and role in BY_OUTCOME:
                    self.table.note(f"there is no column {name}, given for {role}")
                    return Column()
                if names[key] is None:
                    raise InputError(f"there is no column {name}, given for {role}; {suggest(name, self.table.names)}")
        return replace(column, **names)

    def load(self, everything: bool = False) -> None:
        """Load every column but those that plainly play no part. Any of an order's times may be its start or end."""
        others = {name for name in self.table.names if "other" in self.said(name)}
        timed = {name for name in others if self.is_orders and self.look(name) in ("moment", "clock")}
        unwanted = self._ignored | (others - timed)
        self._loaded = [name for name in self.table.names if name not in unwanted]
        # A name that is about something else may yet be the only fare's, or a note that a driver stayed away.
        self._checked = [name for name in self.table.names if name not in self._ignored]
        self._checked = self._checked if self.reading.asks else self._loaded
        self.table.load(self.table.names if everything else [*self._checked, *Layout(self._stated).names()])
        self._looks.clear()
        self.dates = [name for name in self.free("date", "moment", "number") if self._is_date(name)]
        """The columns that hold a day and no time."""

    def _is_date(self, name: str) -> bool:
        named, samples = bool(self.said(name) & {"date", "day"}), self.table.samples(name, most=2000)
        if self.look(name) == "number":  # a spreadsheet's count of days, or a day of the month
            return named and all(re.fullmatch(r"([345]\d{4}|[0-3]?\d)(\.0)?", text) for text in samples)
        midnights = all(re.search(r"[ T]0?0:00[:.0]*Z?$|12:00(:00)? AM$", text) for text in samples)
        return self.look(name) == "date" or (named and midnights and not self.said(name) & {"time", "other"})

    def layout(self) -> Layout:
        columns = {role: self.columns[role] for role in self.roles if role in self.columns}
        return replace(self.reading.stated, columns=columns, **self.keys)

    def shown(self, column: Column) -> Shown:
        date_format = self.keys.get("date_format", self.reading.stated.date_format)
        return shown(self.table, column, date_format)

    def stated(self, role: str) -> Column:
        return self._stated.get(role, Column())

    def is_open(self, role: str) -> bool:
        return role not in self.columns and self.stated(role).name != UNREAD

    def is_given(self, role: str) -> bool:
        """Whether the user chose the role's column, or gave it our own name."""
        return role in self.columns and (bool(self.stated(role).name) or self.name(role).lower() == role)

    def name(self, role: str) -> str:
        return self.columns[role].name

    def take(self, role: str, name: str | None = None, **details: str | None) -> None:
        """Give a role its column, or add to what is known of it. The user's own details win."""
        found = self.columns.get(role, Column()).given() | ({"name": name} if name else {})
        keys = found | details | self.stated(role).given()
        self.columns[role] = Column.of({key: value for key, value in keys.items() if value})

    def free(self, *looks: Look) -> list[str]:
        """The loaded columns that have no role yet and, if any are given, one of these looks."""
        used = {part for name in Layout(self.columns).names() for part in self.table.parts(name)}
        return [name for name in self._loaded if name not in used and (not looks or self.look(name) in looks)]

    def unread(self) -> list[str]:
        """The columns that hold something, and that neither have a role nor are ignored."""
        used = {part for name in Layout(self.columns).names() for part in self.table.parts(name)}
        return [name for name in self._checked if name not in used and self.look(name) != "empty"]

    def said(self, name: str) -> frozenset[str]:
        return meanings(self.table.parts(name)[0].removeprefix(self._prefix))

    def look(self, name: str) -> Look:
        """What most of a column's values look like."""
        if name not in self._looks:
            texts = [text for text in self.table.samples(name, most=2000) if not date_spellings.is_never(text)]
            looks = Counter(map(_look, texts[:: len(texts) // 60 + 1]))
            zeros: Look = "number" if set(self.table.samples(name)) & {"0", "0.0"} else "empty"
            is_hash = re.search(r"(?i)hash|(?<![a-z])gh\d", name) and texts and all(map(GEOHASH.fullmatch, texts))
            self._looks[name] = "point" if is_hash else looks.most_common(1)[0][0] if looks else zeros
        return self._looks[name]

    def has_clock(self, name: str) -> bool:
        """Whether a column of text holds times, in a spelling that we do not know."""
        samples = self.table.samples(name) if self.look(name) == "text" else []
        return 2 * sum(bool(_CLOCK_IN_TEXT.search(text)) and len(text) < 50 for text in samples) > len(samples)

    def names_drivers(self, name: str) -> bool:
        """Whether a driver file's column holds mostly the drivers of the orders, and does not just number its rows."""
        ids, drivers = [*map(id_key, self.table.samples(name, most=2000))], self.reading.drivers
        is_count = ids[:20] == [str(at + 1) for at in range(len(ids[:20]))]
        return not is_count and len(drivers.intersection(ids)) > max(FEW, 0.6 * len(drivers.union(ids)))

    def ranked(self, role: str, patterns: str, names: Mapping[str, frozenset[str]]) -> list[list[str]]:
        """The names whose meanings fit `patterns`, in groups of equals, best first. Our own name is the best.

        Patterns are listed best first, with a bar between equals: "pickup lat, start|origin lat". A word that we do
        not know may qualify only a specific pattern, and then ranks below all the rest.
        """
        tiers = [
            (tier, set(words))
            for tier, pattern in enumerate(patterns.split(","))
            for words in product(*(word.split("|") for word in pattern.split()))
        ]
        ranks = {}
        for name, said in names.items():
            for tier, words in tiers:
                vague = len(words) < 2 and not words <= {"fare", "lat", "lng", "status"}
                harmless = set() if words == {"id"} else _HARMLESS | (set() if vague else {UNKNOWN})
                if words <= said and said - words <= harmless:
                    ranks[name] = (UNKNOWN in said, tier)
                    break
            if name.lower() == role:
                ranks[name] = (False, -1)
        return [[name for name in ranks if ranks[name] == rank] for rank in sorted(set(ranks.values()))]

    def choose(self, role: str, patterns: str, names: Iterable[str] | None = None, needed: bool = True) -> str | None:
        """Give a role the column that fits best. Two that differ are a question or, if not `needed`, both unread."""
        if self.is_open(role):
            names = self.free() if names is None else [*names, *(name for name in self.free() if name.lower() == role)]
            best = self.distinct(next(iter(self.ranked(role, patterns, {name: self.said(name) for name in names})), []))
            if len(best) > 1 and needed:
                raise self.either(role, best)
            if len(best) == 1:
                self.take(role, best[0])
        return self.name(role) if role in self.columns else None

    def distinct(self, names: list[str]) -> list[str]:
        """Without the columns that are empty, or a copy of an earlier one."""
        table, kept = self.table, list[str]()
        for name in names if len(names) > 1 else ():
            copies = (not table.floats(f"{table.cell(name)} IS DISTINCT FROM {table.cell(one)}").any() for one in kept)
            kept += [name] * (self.look(name) != "empty" and not any(copies))
        return kept or names[:1]

    def either(self, role: str, names: list[str]) -> Question:
        values, advice = "; ".join(map(self.table.show, names[:4])), self.reading.column_advice(role, names[0])
        return Question(f"{role} could be {' or '.join(names)}: {values}; to choose, {advice}", [advice])

    def missing(self, role: str, more: str = "", likely: Mapping[str, str] | None = None) -> Question:
        """`likely` are the columns that we would try for this role, and for those that go with it."""
        names, advice = ", ".join(self.table.names[:40]), self.reading.column_advice(role, "NAME")
        text = f"no column seems to hold {role}; if one does, {advice}.{more} The columns are: {names[:900]}"
        return Question(text, [self.reading.advice("columns", likely)] if likely else [])

    def which(self, name: str, doubt: str, roles: list[str], more: Mapping[str, str] | None = None) -> Question:
        """Ask which of some roles a column plays, if any. `more` adds other answers."""
        answers = {f"If it is {role}": self.reading.column_advice(role, name) for role in roles} | dict(more or {})
        answers["To leave it unread"] = self.reading.advice("ignore", [name])
        if name in Layout(self.columns).names():
            answers["To leave it unread"] = self.reading.column_advice(roles[0], UNREAD) if roles else ""
        question = self.table.question(name, doubt, {case: advice for case, advice in answers.items() if advice})
        for advice in (one for one in answers.values() if isinstance(one, Advice)):
            keys = advice.setting[self.reading.section]
            if "statuses" not in keys and self.proposed.isdisjoint(keys.get("columns", ())):
                self.proposed.update(keys.get("columns", ()))
                return Question(str(question), [advice])
        return question

    def doubt(
        self, name: str, doubt: str, roles: list[str], more: Mapping[str, str] | None = None, needed: bool = False
    ) -> None:
        """Keep a question for `ask`. In a scenario it is only a note, unless the column is `needed`."""
        question = self.which(name, doubt, roles, more)
        if self.reading.asks or needed:
            self.doubts.append(question)
        else:
            self.table.note(f"{name} is not read: {question}")

    def ask(self) -> None:
        if self.doubts:
            raise Question("\n".join(map(str, self.doubts)), [one for each in self.doubts for one in each.proposed])


def known(values: Floats) -> Floats:
    """The finite values, or an even sample of them."""
    finite = values[np.isfinite(values)]
    return finite[:: len(finite) // ENOUGH + 1]


def typical(values: Floats) -> float:
    """The median of the finite values, or NaN."""
    return float(np.median(some)) if len(some := known(values)) else np.nan


def _look(text: str) -> Look:
    text = text[:300]
    if WKB_POINT.fullmatch(text) or SEXAGESIMAL.fullmatch(text) or (H3_CELL.fullmatch(text) and h3.is_valid_cell(text)):
        return "point"
    day, clock, _ = date_spellings.split(text)
    dated = not re.fullmatch(
        r"[\d.,]{1,7}|(?!\d{4}\.\d\d?\.)[\d.,]{9,}(?<![.,]\d{4})|[-$€£¥]?\d+[.,]\d+( ?[^\d.]+)?", day
    ) and any(not np.isnan(date_spellings.day_s(day, order)) for order in date_spellings.ORDERS)
    if date_spellings.RANGE.fullmatch(text) and (clock or not dated):
        return "range"
    if clock and not re.fullmatch(r"\d+ DAYS?", day):
        return "moment" if dated else "text" if re.search(r"\d", day) else "clock"
    if _POINT.search(text) and not dated:
        return "route" if len(re.findall(r"\d\.\d", text)) > 3 and not re.search("(?i)lat", text) else "point"
    if dated and len(day) < 30 and not re.search(r"^[A-Z]{1,2}\W?\d", day):
        return "date"
    if re.fullmatch(r"[12]\d{9}(\d{3}){0,3}([.,]\d*)?|[12][.,]\d+[eE]\+?(09|9|12|15|18)|[3-9]\d{8}", text):
        return "unix"
    number = AMOUNT.fullmatch(plain(text)) or re.match(r"[-+]?[\d.,]+([eE][-+]?\d+|\D.*)?$|PT?\d", text)
    is_address = sum(UNKNOWN in meanings(word) for word in re.findall(r"[^\W\d]{2,}", text)) > 1
    return "number" if number and not is_address else "text"
