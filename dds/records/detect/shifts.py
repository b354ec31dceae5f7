"""Proposing the layout of a driver file."""

import re
from dataclasses import replace

import numpy as np

from dds.arrays import Floats
from dds.records.column_readers import name_of
from dds.records.detect import time_formats
from dds.records.detect.places import find_places
from dds.records.detect.proposal import FEW, UNITS, Proposal, known
from dds.records.detect.quantities import decimal_mark, take_length
from dds.records.detect.statuses import find_shift_statuses
from dds.records.detect.unread import ShiftAccount
from dds.records.layout import HALVES, SHIFT_STATUSES, Layout, id_key
from dds.records.numbers import plain_numbers
from dds.records.table import Table
from dds.records.time_zones import DAY_S
from dds.records.times import read_times
from dds.records.words import UNKNOWN, status_meanings, unit_of, yes_or_no

_ENDS = {
    "start": "start|online, origin, start|online ?",
    "end": "end|offline|complete|close, destination, end|offline ?",
}
_OTHERS = {
    "id": "driver id, employee id, id, driver, driver name, employee, employee name, vehicle id, vehicle, name",
    "speed_kmh": "speed, driver|vehicle speed",
    "mileage_limit_km": "mileage limit, distance limit, limit, mileage",
    "group": "group, driver|vehicle group, group id, group name",
}
_SILENT = {UNKNOWN, "time", "date", "utc", "local", "driver", "status", "s", "ms"}
_FORMER = r"(?i)from|prev|prior|old|before|[原前]"  # of the state that a change leaves
_OWN_WORDS = {"start": r"(?i)book(ed)?[\W_]?on", "end": r"(?i)book(ed)?[\W_]?off|^(hora\W*(de )?)?sal?[ií]da$"}
_LENGTHS = "duration, length, h, online|total duration|h|min|s, online time, min|s"
_BREAKS = {"break_start": "break start|origin", "break_end": "break end|destination"}
_BELIEVABLE_S = {"length_s": (1800, 20 * 3600), "break_s": (300, 3 * 3600)}


def propose(table: Table) -> Layout:
    """Complete what the user has stated into a whole layout, or ask. It loads the table."""
    proposal = Proposal(table)
    proposal.load()
    find_places(proposal, ("position",))
    _find_state(proposal)
    _find_ends(proposal)
    _describe_ends(proposal)
    _find_id(proposal)
    for role, patterns in _OTHERS.items():
        if (name := proposal.choose(role, patterns)) and proposal.roles[role]:
            proposal.take(role, unit=unit_of(name, proposal.roles[role]), decimal=decimal_mark(table, name))
    times = read_times(table, proposal.layout(), ("start", "end"), report=False)[0]
    usable = table.kept & ~np.isnan(times["start"]) if "start" in times else table.kept
    find_shift_statuses(proposal, usable, _is_log(proposal, times), times)
    ShiftAccount(proposal, times).settle()
    proposal.ask()
    if not proposal.columns.keys() & {"id", "start", "end", "lat", "position"}:
        raise proposal.missing("id", " A driver file needs ids, hours or positions.")
    proposal.columns.pop("date", None)  # each time now names its own
    return proposal.layout()


def _find_id(proposal: Proposal) -> None:
    """The column that names the drivers as the orders do. Beside a driver's id, a bare `id` numbers the rows."""
    table, names = proposal.table, proposal.free("text", "number", "unix")
    shared = [name for name in names if proposal.names_drivers(name)]
    own = [name for name in names if proposal.said(name) == {"driver", "id"} and "id" in table.names]
    own = [name for name in own if table.reading.asks or table.repeats(name).any()]
    if proposal.is_open("id") and (found := shared if len(shared) == 1 else own):
        proposal.take("id", found[0])


def _find_state(proposal: Proposal) -> None:
    table = proposal.table
    names = [name for name in proposal.free("text", "number") if 1 < len(set(table.samples(name, most=2000))) < 20]
    worded = [name for name in names if np.mean([*map(_is_state, table.samples(name))]) > 0.6]
    worded = [name for name in worded if not re.search(_FORMER, name)] or worded
    flags = [name for name in names if proposal.said(name) - {"flag", "status"} in ({"online"}, {"offline"})]
    flags = [name for name in flags if all(yes_or_no(text) is not None for text in table.samples(name))]
    if proposal.is_open("status") and len(sure := worded or flags) == 1:
        proposal.take("status", sure[0])
    proposal.choose("status", "status, status id|name|group, driver|vehicle|online status, driver status id", names)


def _is_state(text: str) -> bool:
    return bool(status_meanings(text) & {*SHIFT_STATUSES})


def _find_ends(proposal: Proposal) -> None:
    """The columns of a shift's start and end: by name, as the halves of one cell, or as the time of a log's entry."""
    times = [name for name in proposal.free("moment", "clock", "unix") if name not in proposal.dates]
    others = [name for name in proposal.free("number", "empty", "text") if name not in proposal.dates]
    others = [name for name in others if not proposal.said(name) & ({UNKNOWN, *UNITS} if times else {UNKNOWN})]
    for role, patterns in _ENDS.items():
        for names in (times, others, proposal.dates):
            free = [name for name in names if name in proposal.free()]
            said = {name: proposal.said(name) - {"time", "date", "driver", "due"} for name in free}
            said |= {name: frozenset([one]) for one in _OWN_WORDS for name in free if re.search(_OWN_WORDS[one], name)}
            if proposal.is_open(role) and (groups := proposal.ranked(role, patterns, said)):
                best = groups[0]
                for word in ("utc", "due"):  # local is preferred, and what happened to what was planned
                    best = [name for name in best if word not in proposal.said(name)] or best
                if len(best := proposal.distinct(best)) > 1:
                    raise proposal.either(role, best)
                proposal.take(role, best[0])
    times, ranges = [name for name in times if name in proposal.free()], proposal.free("range")
    if proposal.is_open("start") and proposal.is_open("end") and len(ranges) == 1:
        for role, half in zip(_ENDS, HALVES, strict=True):
            proposal.take(role, ranges[0], format=half)
    elif proposal.is_open("start") and "status" in proposal.columns and len(times) == 1:
        proposal.take("start", times[0])
    elif proposal.is_open("start") and proposal.is_open("end") and len(times) == 2:
        _find_unnamed_ends(proposal, times)


def _find_unnamed_ends(proposal: Proposal, names: list[str]) -> None:
    """A file's only two times are the ends of its shifts, if one always comes within a day after the other."""
    if len(proposal.table.rows) < 4 * FEW or any(proposal.said(name) - _SILENT for name in names):
        return
    columns = [time_formats.describe(proposal, "", name, "start") for name in names]
    time_formats.find_day_order(proposal, columns)
    first, second = map(proposal.shown, columns)
    gaps_s = known(second.seconds - first.seconds)
    if first.anchor == second.anchor == "date" and len(gaps_s) and np.mean((gaps_s >= 0) & (gaps_s < DAY_S)) > 0.98:
        for role, name in zip(_ENDS, names, strict=True):
            proposal.take(role, name)


def _describe_ends(proposal: Proposal) -> None:
    roles = [role for role in _ENDS if role in proposal.columns]
    assumed = {"format": "hhmm"} if _are_clock_times(proposal, roles) else None
    for role in roles:
        column = time_formats.describe(proposal, role, proposal.name(role), "start", assumed)
        proposal.columns[role] = replace(column, format=column.format or proposal.columns[role].format)
    time_formats.find_day_order(proposal, [proposal.columns[role] for role in roles])
    for role in roles:
        time_formats.check_zone(proposal, role)
    if "start" in roles:
        time_formats.find_day_start(proposal, "start")
        time_formats.check_undated(proposal, "start")
    if "end" not in roles:
        proposal.choose("length_s", _LENGTHS, proposal.free("number", "clock", "unix"))
    for role, patterns in _BREAKS.items():
        said = {name: proposal.said(name) - {"time", "date"} for name in proposal.free("moment", "clock", "unix")}
        if proposal.is_open(role) and proposal.reading.asks and (groups := proposal.ranked(role, patterns, said)):
            proposal.take(role, groups[0][0])
        if role in proposal.columns:
            proposal.columns[role] = time_formats.describe(proposal, role, proposal.name(role), "start", assumed)
    for role in filter(proposal.columns.__contains__, _BELIEVABLE_S):
        take_length(proposal, role, _BELIEVABLE_S[role], needed=True)


def _are_clock_times(proposal: Proposal, roles: list[str]) -> bool:
    """Whether numbers such as 2000 and 2330 make a shift only as times of day."""
    names = [proposal.name(role) for role in roles]
    if not names or proposal.reading.stated.date_format == "seconds":
        return False
    if not all(time_formats.is_numeric(proposal, name) and not unit_of(name, {"s", "ms", "min"}) for name in names):
        return False
    numbers = np.array([plain_numbers(proposal.table, name) for name in names])
    known = numbers[~np.isnan(numbers)]
    if not len(known) or (known % 100 >= 60).any() or (known % 1).any() or not 100 <= known.max() < 3000:
        return False
    proven = any(time_formats.number_format(proposal, name).get("format") == "hhmm" for name in names)
    evening = np.nanmedian(numbers[0]) >= 1200 and np.nanmax(numbers[0]) <= 2400 and (known % 60).any()
    return bool(proven or (len(names) == 2 and evening and not np.nanmedian(numbers[1] - numbers[0]) >= 900))


def _is_log(proposal: Proposal, times: dict[str, Floats]) -> bool:
    """Whether rows are a driver's successive states: they have no ends, or most begin where another ends."""
    if "start" not in times or "id" not in proposal.columns or "status" not in proposal.columns:
        return False
    if "end" not in times:
        return True
    drivers = proposal.table.texts(name_of(proposal.layout(), "id"), id_key)[:20_000]
    ends = {(driver, end_s + slack) for driver, end_s in zip(drivers, times["end"], strict=False) for slack in (0, 1)}
    return bool(np.mean([pair in ends for pair in zip(drivers, times["start"], strict=False)]) > 0.3)
