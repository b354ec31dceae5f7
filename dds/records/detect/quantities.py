"""Which columns hold durations, distances and money, and in which units."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dds.arrays import Floats
from dds.records.detect.proposal import FEW, Proposal, typical
from dds.records.layout import KILOMETRES, MONEY, SECONDS, UNREAD, Column
from dds.records.numbers import AMOUNT, amounts, is_plain, plain, quantities
from dds.records.table import Table
from dds.records.trips import ROUNDING_S
from dds.records.words import UNKNOWN, unit_of

_USUAL_KMH, _USUAL_DETOUR = 20, 1.33
_BELIEVABLE_KMH = (1, 100)  # in a straight line, for the median trip
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")

_FARES = "fare, fare amount|fee|paid, total fare, total fare amount, request fare, amount, total amount, paid amount, "
_FARES += "request amount, paid, total fee, total, base fare, base fare amount, fee, amount ?"
_DURATIONS = "trip duration, duration, trip time, trip s|min, total duration, s|min, time, trip length"
_DISTANCES = "distance, mileage, km|mi, total distance|mileage|km|mi, trip length"
_QUOTES = "quote wait, quote pickup|arrival, quote wait|pickup|arrival time|duration, quote"


def find_order_quantities(proposal: Proposal, line_km: Floats, elapsed_s: Floats) -> None:
    """`elapsed_s` is each trip's start to end by its recorded times."""
    numeric = [name for name in proposal.free("number", "clock", "unix", "empty") if not _is_distance(proposal, name)]
    numeric += [name for name in proposal.free("text") if "duration" in proposal.said(name)]
    if proposal.choose("trip_s", _DURATIONS, numeric):
        _find_trip_unit(proposal, line_km, elapsed_s)
        _prefer_the_clock(proposal, elapsed_s)
    if proposal.choose("patience_s", "patience, patience time|duration"):
        take_length(proposal, "patience_s", (15, 3600), needed=True)
    etas = [
        name
        for name in proposal.free("number", "clock")
        if re.search("(?i)eta|quote", name) or proposal.said(name) & {"wait", "pickup", "arrival"}
    ]
    if proposal.choose("quoted_wait_s", _QUOTES, etas, needed=False):
        take_length(proposal, "quoted_wait_s", (45, 2400), needed=False)
    _find_fare(proposal)
    if name := proposal.choose("distance", _DISTANCES, proposal.free("number"), needed=False):
        unit = unit_of(name, KILOMETRES) or _nearest(_bare(proposal, "distance"), line_km * _USUAL_DETOUR, KILOMETRES)
        proposal.take("distance", unit=unit)
    counts = [name for name in proposal.free("number") if is_plain(proposal.table, name)]
    proposal.choose(
        "declines", "decline count|id, decline, driver|offer decline, driver|offer decline count|id", counts, False
    )
    proposal.choose("offers", "offer count, dispatch offer|count, offer, driver offer", counts, needed=False)


def _is_distance(proposal: Proposal, name: str) -> bool:
    """A trip's length is in km, unless its name or its values speak of time."""
    timed = unit_of(name, {"s", "h"}) or re.search(r"(?i):|min|sec", " ".join([name, *proposal.table.samples(name)]))
    return "length" in proposal.said(name) and not timed


def _find_fare(proposal: Proposal) -> None:
    """What the customer paid. A sum that is the same for every trip is only a part of that, if another varies."""
    names = proposal.free("number", "text", "empty")
    names = [
        name for name in names if len(proposal.table.rows) < FEW or not proposal.said(name) & {"base", "fee", UNKNOWN}
    ]
    varied = [name for name in proposal.free("number") if len({*proposal.table.samples(name)} - {"0"}) > 2]
    actual = proposal.ranked(
        "", _FARES, {name: proposal.said(name) for name in varied if "actual" in proposal.said(name)}
    )
    if actual and len(actual[0]) == 1 and proposal.is_open("fare") and (proposal.reading.asks or "fare" not in varied):
        proposal.take("fare", actual[0][0])  # beside it, a plain fare is the quoted one
    if name := proposal.choose("fare", _FARES, varied) or proposal.choose("fare", _FARES, names):
        proposal.take("fare", unit=unit_of(name, MONEY), decimal=decimal_mark(proposal.table, name))


def _bare(proposal: Proposal, role: str) -> Floats:
    """A role's positive numbers that have no unit of their own. Its decimal mark is found on the way."""
    proposal.take(role, decimal=decimal_mark(proposal.table, proposal.name(role)))
    return _bare_numbers(proposal, proposal.columns[role], proposal.roles[role])


def _bare_numbers(proposal: Proposal, column: Column, units: Mapping[str, float]) -> Floats:
    values, sizes = amounts(proposal.table, column.name, column.decimal or ".", tuple(units.items()))
    return np.where(np.isnan(sizes) & (values > 0) & np.isfinite(values), values, np.nan)


def _nearest(values: Floats, likely: Floats, units: Mapping[str, float]) -> str | None:
    ratio = typical(np.where(likely > 0, likely, np.nan) / values)
    return None if np.isnan(ratio) else min(units, key=lambda unit: abs(np.log(units[unit] / ratio)))


def _find_trip_unit(proposal: Proposal, line_km: Floats, elapsed_s: Floats) -> None:
    """The unit in which durations fit their own start and end and give believable speeds, whatever the name says."""
    name, values, reading = proposal.name("trip_s"), _bare(proposal, "trip_s"), proposal.reading
    named = unit_of(name, SECONDS)
    if proposal.stated("trip_s").unit or np.isnan(values).all():
        return None
    share, kmh = (
        typical(values / np.where(elapsed_s > 0, elapsed_s + ROUNDING_S / 4, np.nan)),
        typical(line_km / values * 3600),
    )
    fitting = [
        unit
        for unit, size in SECONDS.items()
        if 0.8 < share * size < 1.25
        or (not share * size > 1.25 and (not kmh > 0 or _BELIEVABLE_KMH[0] < kmh / size < _BELIEVABLE_KMH[1]))
    ]
    likely_s = elapsed_s if share > 0 else line_km / _USUAL_KMH * 3600
    few = np.isfinite(values).sum() < FEW or (name.lower() == "trip_s" and not reading.asks)
    if named and (few or named in fitting):
        return proposal.take("trip_s", unit=named)
    unit = _nearest(values, likely_s, {unit: SECONDS[unit] for unit in fitting or SECONDS}) or "s"
    if few or (fitting and (not named or 0.8 < share * SECONDS[unit] < 1.25)):
        proposal.table.note(f"{name} {'states another' if named else 'states no'} unit, and fits the trips in {unit}")
        return proposal.take("trip_s", unit=unit)
    if share > 0 and not proposal.stated("trip_s").name:
        proposal.table.note(f"{name} fits the trips' own start and end in no unit, so those are read instead")
        del proposal.columns["trip_s"]
        return None
    units = dict.fromkeys([unit, named or "s"])
    answers = {f"If it is in {one}": reading.column_advice("trip_s", name, unit=one) for one in units}
    answers["To leave it unread"] = reading.column_advice("trip_s", UNREAD)
    doubt = f"as a duration in {named or unit}, this gives the usual trip {kmh / SECONDS[named or unit]:,.3g} km/h"
    raise proposal.question(name, doubt, answers)


def _prefer_the_clock(proposal: Proposal, elapsed_s: Floats) -> None:
    """A duration that differs from the recorded pickup to drop-off is an estimate, or that of a part."""
    pickup = proposal.columns.get("pickup_time")
    if (
        "trip_s" in proposal.columns
        and not proposal.is_given("trip_s")
        and pickup not in (None, proposal.columns["time"])
    ):
        apart_s = np.abs(quantities(proposal.table, proposal.columns["trip_s"], SECONDS) - elapsed_s)
        if np.isfinite(apart_s).sum() >= FEW and typical(apart_s) > 60 + 0.03 * typical(elapsed_s):
            name = proposal.columns.pop("trip_s").name
            proposal.table.note(f"{name} differs from the trips' own start to end, so those are read instead")


def take_length(proposal: Proposal, role: str, believable_s: tuple[float, float], needed: bool) -> None:
    column = length_column(proposal, role, proposal.columns.pop(role), believable_s, needed)
    proposal.columns |= {role: column} if column else {}


def length_column(
    proposal: Proposal, role: str, column: Column, believable_s: tuple[float, float], needed: bool
) -> Column | None:
    """A length of time with its unit: the name's, or the only one in which its median is believable.

    A doubt is a question if the column is `needed` or was chosen by the user. Otherwise it leaves the column unread.
    """
    name, reading = column.name, proposal.reading
    column = replace(column, decimal=column.decimal or decimal_mark(proposal.table, name))
    usual = typical(_bare_numbers(proposal, column, SECONDS))
    if column.unit or np.isnan(usual):
        return column
    fitting = [
        unit
        for unit in ("s", "min", "h", "ms", "us", "ns")
        if believable_s[0] <= usual * SECONDS[unit] <= believable_s[1]
    ]
    named = unit_of(name, SECONDS) or ("s" if role == "patience_s" and not reading.asks else None)
    if named and usual * SECONDS[named] <= max(86_400, believable_s[1]):
        return replace(column, unit=named)
    if len(fitting) == 1 and not unit_of(name, SECONDS):
        proposal.table.note(f"{name} states no unit, and is believable only in {fitting[0]}")
        return replace(column, unit=fitting[0])
    if not needed and not proposal.stated(role).name:
        return None
    keys = {"format": column.format} if column.format else {}
    answers = {
        f"If it is in {unit}": reading.column_advice(role, name, unit=unit, **keys) for unit in fitting or ("s", "min")
    }
    raise proposal.question(
        name, f"as {role} this needs a unit", answers | {"To leave it unread": reading.advice("ignore", [name])}
    )


def decimal_mark(table: Table, name: str) -> str | None:
    """A comma, if that is the mark that the column's values show. Where all are like 1,234, it is the coordinates'."""
    commas = any(re.fullmatch(r"-?\d{1,3},\d{4,}", text) for other in table.names for text in table.samples(other))
    if not commas and is_plain(table, name):
        return None
    votes = {".": 0, ",": 0}
    for text in table.labels(table.cell(name))[1]:
        match = AMOUNT.fullmatch(plain(text))
        if match and not _EITHER_MARK.fullmatch(match[3]) and (marks := re.findall("[.,]", match[3])):
            votes[marks[-1]] += 1 if marks.count(marks[-1]) == 1 else -1
    return "," if votes[","] > votes["."] or (votes[","] == votes["."] and commas) else None
