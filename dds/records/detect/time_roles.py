"""Which time of an order is which. Names offer roles, and the evidence of the values chooses among them."""

import re
from collections.abc import Iterator
from itertools import combinations

from dds.arrays import Floats
from dds.records.detect import time_formats
from dds.records.detect.proposal import FEW, Proposal, typical
from dds.records.detect.quantities import length_column
from dds.records.detect.time_evidence import Evidence
from dds.records.detect.time_formats import EVENTS
from dds.records.detect.unnamed_times import Roles, proven_roles
from dds.records.layout import CHAIN, ORDER_TIMES, WAITS, Column
from dds.records.table import EITHER
from dds.records.time_zones import DAY_S
from dds.records.words import UNKNOWN

_TIME, _DUE, _MATCH, _ARRIVAL, _PICKUP, _DROPOFF, _CANCEL = ORDER_TIMES
_ONLY_MEASURED = {_MATCH, _ARRIVAL}  # no order depends on these, so in a scenario a doubt leaves them unread

Offers = dict[str, float]  # role → how far-fetched it is

# The first line whose words a name has gives the roles that it allows.
_OFFERS: list[tuple[str, Offers]] = [
    ("other|break|paid|limit|offer|decline|month|year", {}),
    ("due|request|quote dropoff|end|destination|complete", {}),
    ("quote", {_DUE: 3}),
    ("cancel", {_CANCEL: 0}),
    ("failure", {_CANCEL: 1}),
    ("due", {_DUE: 0, _TIME: 3}),
    ("accept", {_MATCH: 0}),
    ("match", {_MATCH: 1}),
    ("dispatch", {_MATCH: 2}),
    ("request pickup|start", {_DUE: 1, _TIME: 1, _PICKUP: 3}),
    ("arrival dropoff|destination|end", {_DROPOFF: 0}),
    ("arrival pickup|origin|start|driver|vehicle|customer", {_ARRIVAL: 0}),
    ("arrival", {_ARRIVAL: 1, _DROPOFF: 1, _TIME: 4}),
    ("driver origin", {_ARRIVAL: 1, _PICKUP: 2}),
    ("complete pickup|origin", {_PICKUP: 1}),
    ("wait start", {_ARRIVAL: 1}),
    ("wait|online|offline", {}),
    ("dropoff|destination start", {_DROPOFF: 2}),
    ("dropoff", {_DROPOFF: 0}),
    ("end|destination", {_DROPOFF: 1}),
    ("complete", {_DROPOFF: 2}),
    ("close", {_DROPOFF: 3}),
    ("pickup", {_PICKUP: 0, _DUE: 2, _TIME: 3, _ARRIVAL: 4}),
    ("start|origin", {_PICKUP: 1, _DUE: 2, _TIME: 3}),
    ("request", {_TIME: 0, _DUE: 3}),
    ("order", {_TIME: 1, _DUE: 3}),
]
_BARE: Offers = {_TIME: 2, _DUE: 3}  # a name that says no more than "time"
_NOT_TIMES = {"id", "amount", "fare", "fee", "zone", "place", "lat", "lng", "distance", "count"}
_WAITS_S = {_MATCH: (3, 900), _PICKUP: (20, 2400), _CANCEL: (20, 2400), _DUE: (900, 3 * DAY_S)}  # believable medians
_RULED_OUT = 100


def find_events(proposal: Proposal, line_km: Floats) -> None:
    events = _Events(proposal, line_km)
    roles = events.completed(events.best())
    for role, name in roles.items():
        proposal.take(role, **events.columns[name].given())
    time_formats.check_rounding(proposal.table, proposal.columns[_TIME])
    time_formats.find_day_start(proposal, _TIME)
    for role in roles:
        time_formats.check_zone(proposal, role)
        if proposal.columns[role].date == proposal.columns[_TIME].date:
            proposal.take(role, day_starts=proposal.columns[_TIME].day_starts)
    time_formats.find_date_of(proposal)
    if eta := proposal.columns.get("eta_time"):
        proposal.take("eta_time", **time_formats.describe(proposal, "eta_time", eta.name, _TIME).given())
    time_formats.check_undated(proposal, _TIME)
    # In a taxi meter's records the order's time is the start of its trip.
    said = proposal.said(roles[_TIME])
    is_pickup = said & {"pickup", "start"} and not said & {"request", "due", "order"}
    if "due" in said and proposal.is_open(_DUE):
        proposal.take(_DUE, **proposal.columns[_TIME].given())
    if is_pickup and proposal.is_open(_PICKUP) and roles.keys() <= {_TIME, _DROPOFF}:
        proposal.take(_PICKUP, **proposal.columns[_TIME].given())


def offers_of(said: frozenset[str]) -> Offers | None:
    """The roles that a name allows: none if it is about something else, and None if we cannot tell."""
    for pattern, offers in _OFFERS:
        if all(said & set(words.split("|")) for words in pattern.split()):
            return {role: cost + 0.5 * (UNKNOWN in said) - 0.125 * ("actual" in said) for role, cost in offers.items()}
    return _BARE if said & {"time", "date", "day"} and not said & {UNKNOWN, "driver"} else None


def _is_dated(proposal: Proposal, name: str) -> bool:
    """Whether a column's values are times by their look, and not plain numbers."""
    return not time_formats.is_numeric(proposal, name) or bool(time_formats.number_format(proposal, name))


def _is_wait(proposal: Proposal, name: str) -> bool:
    """Whether a name may be that of a time counted from the order, as `seconds_to_accept` is."""
    said = proposal.said(name)
    if said & {"accept", "match", "cancel"}:
        return not said & {"arrival", "pickup"}  # `accept_to_arrival` counts from the match
    return bool(said & EVENTS and "after" in said and not re.search("(?i)to[\\W_]?(arr|pick|st|dr|end|com)", name))


def _time_columns(proposal: Proposal) -> list[str]:
    """The columns that may hold an event. Numbers do only if named as waits, or if nothing looks like a time."""
    times, numbers = [], []
    for name in proposal.free("moment", "clock", "unix", "number", "text"):
        said, look, samples = proposal.said(name), proposal.look(name), proposal.table.samples(name)
        named = said & {"time", "date"} or (said & EVENTS and said & {"s", "ms", "min", "after", "duration"})
        if name in proposal.dates or offers_of(said) == {} or (look != "moment" and said & _NOT_TIMES):
            continue
        if look == "text":  # in a spelling that we do not know, which reading will point out
            times += [name] * bool(named and offers_of(said) and re.search(r"\d", "".join(samples)))
        elif said & {"duration", "length", "quote"} and look in ("clock", "number"):
            times += [name] * _is_wait(proposal, name)
        elif look == "clock" and not said & EVENTS and all(re.match(r"0?[0-3]:", text) for text in samples):
            numbers.append(name)  # under four hours, so more likely a length of time
        elif look != "number" or ((named or said & EVENTS) and _is_dated(proposal, name)):
            times.append(name)
        elif named:
            (times if _is_wait(proposal, name) else numbers).append(name)
    cancels = [name for name in times if (offers_of(proposal.said(name)) or {}).get(_CANCEL, 9) < 2]
    if len(cancels) > 1 and not any(proposal.said(name) & {"utc", "local"} for name in cancels):
        cancels = [name for name in cancels if proposal.look(name) == proposal.look(cancels[0])]
        cancels.sort(key=lambda name: "driver" in proposal.said(name))  # the customer's ends the order
        times = [name for name in times if name not in cancels] + [EITHER.join(cancels)] * proposal.is_open(_CANCEL)
    if any(_is_dated(proposal, name) and _TIME in (offers_of(proposal.said(name)) or [_TIME]) for name in times):
        return times
    return times + ([name for name in numbers if proposal.said(name) - {"time"} != {"trip"}] or numbers)


class _Events:
    """The search for the best assignment of columns to the roles of `ORDER_TIMES`."""

    def __init__(self, proposal: Proposal, line_km: Floats) -> None:
        self._proposal, names = proposal, _time_columns(proposal)
        own = {name.lower(): name for name in proposal.free()}
        own = {role: own[role] for role in ORDER_TIMES if role in own and proposal.is_open(role)}
        # Our own name is a strong offer. Where the values do not look like times, it is all that there is to go by.
        self._given = {role: name for role, name in own.items() if name not in names and role != _TIME}
        self._given |= {role: proposal.name(role) for role in ORDER_TIMES if role in proposal.columns}
        self._offers = {
            name: offers_of(proposal.said(name)) or {} for name in names if name not in self._given.values()
        }
        for role, name in own.items():
            if name in self._offers and (role != _TIME or not proposal.reading.asks):
                self._offers[name] = self._offers[name] | {role: -1}
        firsts = [self._given[_TIME]] if _TIME in self._given else names
        self._dated = any(_is_dated(proposal, name) for name in firsts)
        given = {name: self._described(role, name) for role, name in reversed(self._given.items())}
        others = {name: self._described(next(iter(offers), ""), name) for name, offers in self._offers.items()}
        columns = {name: column for name, column in (given | others).items() if column}
        named = [one for name, one in columns.items() if self._offers.get(name, True)]
        time_formats.find_day_order(proposal, named or [*columns.values()])
        self.columns = {name: columns[name] for name in given if name in columns}
        self.columns |= time_formats.without_twins(proposal, columns)
        self._offers = {name: offers for name, offers in self._offers.items() if name in self.columns}
        self._evidence = evidence = Evidence(proposal, self.columns, line_km)
        unnamed = [name for name, offers in self._offers.items() if not offers]
        if len(first := self._earliest(unnamed, [*self.columns])) == 1 and len(proposal.table.rows) >= 10 * FEW:
            gaps_s = [typical(evidence.gap_s(first[0], name)) for name in self.columns if name != first[0]]
            self._offers[first[0]] = {_TIME: 2.5} if len(gaps_s) > 1 and any(0 < one < 1200 for one in gaps_s) else {}

    def _earliest(self, names: list[str], others: list[str]) -> list[str]:
        """The times that nearly every row has, and that no other precedes."""
        full = [name for name in names if self._evidence.filled(name).mean() > 0.9]
        return [name for name in full if all(self._evidence.follows(name, other) for other in others)]

    def _described(self, role: str, name: str) -> Column | None:
        """None for a column that only a time zone or a unit could make sense of, while nothing needs it."""
        proposal, stated = self._proposal, self._proposal.stated(role)
        is_stopwatch = proposal.look(name) == "clock" and "duration" in proposal.said(name)
        is_length = is_stopwatch or not _is_dated(proposal, name)
        if stated.format in WAITS or (is_length and self._dated and role != _TIME and not stated.format):
            wait, needed = Column(name, stated.unit, stated.format or "wait"), role in (_CANCEL, name.lower())
            return length_column(proposal, role, wait, _WAITS_S.get(role, (45, 2400)), needed) if role else None
        needs_zone = proposal.look(name) == "unix" and not proposal.reading.timezone
        if not role and (is_length or needs_zone) and len(self._offers) + len(self._given) > 1:
            return None
        return time_formats.describe(
            proposal, role or _TIME * (len(self._offers) == 1 and not self._given), name, _TIME
        )

    def best(self) -> Roles:
        """The assignment that the names and the values favour. Two that are equally good are a question."""
        scored = [(self._score(roles), roles) for roles in self._assignments(self._given, ORDER_TIMES)]
        if not scored:
            return self._only_time()
        best, *rivals = (roles for score, roles in scored if score == max(score for score, _ in scored))
        for rival in rivals:
            role = next(role for role in ORDER_TIMES if rival.get(role) != best.get(role))
            if role not in best or role not in rival:
                name = best.get(role) or rival[role]
                options = [other for roles in (best, rival) for other in roles if roles[other] == name]
                raise self._proposal.which(name, "the values do not show which time of an order this is", options)
            if self._proposal.reading.asks or role not in _ONLY_MEASURED:
                raise self._proposal.either(role, [best[role], rival[role]])
            best = {other: name for other, name in best.items() if other != role}
            break
        return best

    def completed(self, roles: Roles) -> Roles:
        """With the columns whose names say nothing, as far as their values prove a role."""
        proposal, read = self._proposal, [self.columns.get(name) for name in roles.values()]
        if len(proposal.table.rows) < 10 * FEW or any(not one or one.format in WAITS for one in read):
            return roles
        spare = {name: not proposal.said(name) & {*EVENTS, "quote"} - {"close"} for name in self._offers}
        found = proven_roles(self._evidence, roles, spare, set(filter(proposal.is_open, ORDER_TIMES)))
        for role, name in found.items():
            proposal.table.note(f"{name} is read as {role}, by its values")
        return roles | found

    def _assignments(self, roles: Roles, rest: tuple[str, ...]) -> Iterator[Roles]:
        if not rest:
            yield roles
            return
        role = rest[0]
        if role not in roles and self._proposal.is_open(role):
            costs = {name: offers[role] for name, offers in self._offers.items() if role in offers}
            for name in sorted((name for name in costs if name not in roles.values()), key=costs.__getitem__)[:3]:
                yield from self._assignments(roles | {role: name}, rest[1:])
        if role != _TIME or role in roles:
            yield from self._assignments(roles, rest[1:])

    def _score(self, roles: Roles) -> float:
        """A column that is read counts for 10, less what its name and its values say against its role."""
        found = {role: name for role, name in roles.items() if role not in self._given}
        return sum(10 - self._offers[name][role] - self._fault(role, roles) for role, name in found.items())

    def _fault(self, role: str, roles: Roles) -> float:
        evidence, name, placed, dropoff = self._evidence, roles[role], roles[_TIME], roles.get(_DROPOFF)
        placed_is_due = "due" in self._proposal.said(placed)  # a booking's driver is found before that
        chain = [one for one in CHAIN[placed_is_due:] if one in roles]
        pairs = [pair for pair in combinations(chain, 2) if role in pair] + [(_TIME, role)] * (role == _CANCEL)
        costs = {True: 0, None: 3, False: _RULED_OUT}
        fault: float = sum(costs[evidence.follows(roles[a], roles[b])] for a, b in pairs)
        fault += 5 * (not evidence.filled(name).any())
        if role == _TIME:
            fault += 3 * (evidence.filled(name).mean() < 0.5)
        if role == _DUE and self._offers[name][role] >= 2:
            fault += _RULED_OUT * (not evidence.is_booking(placed, name, dropoff))
        if role in (_ARRIVAL, _PICKUP) and "arrival" not in self._proposal.said(name):
            fault += _RULED_OUT * evidence.is_plan(placed, name, dropoff)
        if role == _PICKUP and not placed_is_due and not roles.keys() & {_DUE, _ARRIVAL}:
            fault += 4 * evidence.is_booking(placed, name, dropoff)
        if role in (_ARRIVAL, _DROPOFF) and self._offers[name].keys() >= {_ARRIVAL, _DROPOFF}:
            is_ride = evidence.is_ride(self._before(role, roles), name)
            is_ride = True if is_ride is None and _MATCH not in roles else is_ride
            fault += 0.25 * (is_ride is (role == _ARRIVAL))
        return fault

    def _before(self, role: str, roles: Roles) -> str:
        return next(roles[one] for one in CHAIN[: CHAIN.index(role)][::-1] if one in roles)

    def _only_time(self) -> Roles:
        """No name offers the order's time. A file's only time is that, and otherwise the user must say."""
        proposal, unnamed = self._proposal, [name for name, offers in self._offers.items() if not offers]
        if len(self.columns) == 1 == len(unnamed) and "time" in proposal.said(unnamed[0]) and proposal.is_open(_TIME):
            return {_TIME: unnamed[0]}
        named = [name for name in proposal.free() if "time" in proposal.said(name) and offers_of(proposal.said(name))]
        if named and not proposal.dates and not self._offers.keys() & named:
            cause = "so no row can be used; the names may be shifted against the columns"
            raise proposal.missing(_TIME, f" In {proposal.table.show(named[0])}, {cause}.")
        if proposal.dates and not unnamed:
            raise proposal.missing(_TIME, f" In {proposal.table.show(proposal.dates[0])}, which has no time of day.")
        first = self._earliest(unnamed, [*self.columns])
        likely = {_TIME: first[0]} if first else None
        raise proposal.missing(_TIME, f" These hold times: {', '.join(unnamed)}." * bool(unnamed), likely)
