"""Which columns hold durations, distances and money, and in which units."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from dds.arrays import Floats
from dds.records.detect.proposal import FEW, Proposal, known, typical
from dds.records.detect.time_evidence import grows_with
from dds.records.layout import KILOMETRES, MONEY, SECONDS, UNREAD, Column
from dds.records.numbers import AMOUNT, amounts, is_plain, plain, plain_numbers, quantities
from dds.records.table import MINUS, Table
from dds.records.words import UNKNOWN, unit_of

_USUAL_KMH, _USUAL_DETOUR = 20, 1.33
_SLOWEST_KMH, _FASTEST_KMH = 1, 100  # in a straight line, for the median trip
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_REAL = {"actual", "local"}  # of a fare, beside a quote or a sum in dollars
_NOT_MONEY = {"km", "mi", "min", "h"}  # as in `paid miles`
_DEAREST = {  # the most that the usual trip costs in some currencies, which a time zone may stand for
    "VND|IDR|UZS|[đ₫]|Ho_Chi_Minh|Saigon|Jakarta|Makassar|Tashkent": 500_000,
    "KRW|CLP|COP|[원₩]|Seoul|Santiago|Bogota": 80_000,
    "JPY|HUF|NGN|ARS|円|Tokyo|Budapest|Lagos|Buenos_Aires|Almaty": 15_000,
    "Kolkata|Karachi|Dhaka|Bangkok|Manila|Taipei|Moscow|Istanbul|Prague|Stockholm|Oslo|Nairobi|Cairo": 1500,
}

_FARES = "fare, fare amount|fee|paid, total fare, total fare amount, request fare, amount, total amount, paid amount, "
_FARES += "request amount, paid, total fee, total, base fare, base fare amount, fee, amount ?"
_DURATIONS = "trip duration, duration, trip time, trip s|min, total duration, s|min, time, trip length s|min|h"
_DISTANCES = "distance, mileage, km|mi, total distance|mileage|km|mi, length km|mi|m"
_DECLINES = "decline count|id, decline, driver|offer decline, driver|offer decline count|id"
_QUOTES = "quote wait, quote pickup|arrival, quote wait|pickup|arrival time|duration, quote"


def find_order_quantities(proposal: Proposal, line_km: Floats, elapsed_s: Floats) -> None:
    """`elapsed_s` is each trip's start to end by its recorded times."""
    numeric = proposal.free("number", "clock", "unix", "empty")
    numeric += [name for name in proposal.free("text") if "duration" in proposal.said(name)]
    if proposal.choose("trip_s", _DURATIONS, numeric):
        _find_trip_unit(proposal, line_km, elapsed_s)
    if proposal.choose("patience_s", "patience, patience time|duration"):
        take_length(proposal, "patience_s", (15, 3600), needed=True)
    said = {name: proposal.said(name) for name in proposal.free("number", "clock")}
    etas = [name for name in said if re.search("(?i)eta|quote", name) or said[name] & {"wait", "pickup", "arrival"}]
    if proposal.choose("quoted_wait_s", _QUOTES, etas, needed=False):
        take_length(proposal, "quoted_wait_s", (45, 2400), needed=False)
    _find_fare(proposal)
    _find_distance(proposal, line_km)
    counts = [name for name in proposal.free("number") if is_plain(proposal.table, name)]
    proposal.choose("declines", _DECLINES, counts, needed=False)
    proposal.choose("offers", "offer count, dispatch offer|count, offer, driver offer", counts, needed=False)


def distance_units(values: Floats, line_km: Floats) -> list[str]:
    """The units in which some numbers are the lengths of roads between the ends of the trips."""
    ratio = typical(values / np.where(line_km > 0, line_km, np.nan))
    return [unit for unit, size in KILOMETRES.items() if 0.95 < ratio * size < (1.8 if unit == "mi" else 2.5)]


def _find_distance(proposal: Proposal, line_km: Floats) -> None:
    """By its name, or as what an odometer gains from one column to the next."""
    table, reading, numbers = proposal.table, proposal.reading, proposal.free("number")
    proposal.choose("distance", _DISTANCES, numbers, needed=False)
    for before, after in pairwise(numbers) if reading.asks and proposal.is_open("distance") else ():
        gain = plain_numbers(table, after) - (start := plain_numbers(table, before))
        if typical(start / np.where(gain > 0, gain, np.nan)) > 100 and grows_with(gain, line_km):
            proposal.take("distance", after + MINUS + before)
    if "distance" in proposal.columns:
        name, values = proposal.name("distance"), _bare(proposal, "distance")
        named, units = unit_of(table.parts(name)[0], KILOMETRES), distance_units(values, line_km)
        is_sure = (len(units) == 1 and named in (None, *units)) or (named in units)
        if reading.asks and len(known(values)) >= 4 * FEW and not (is_sure or proposal.stated("distance").unit):
            advice = partial(reading.column_advice, "distance", name)
            answers = {f"If it is in {one}": advice(unit=one) for one in units or KILOMETRES}
            answers["To leave it unread"] = reading.column_advice("distance", UNREAD)
            raise table.question(name, "the lengths of the trips do not settle the unit of this distance", answers)
        likeliest = units[0] if len(units) == 1 else _nearest(values, line_km * _USUAL_DETOUR, KILOMETRES)
        proposal.take("distance", unit=named or likeliest)


def _find_fare(proposal: Proposal) -> None:
    """What the customer paid. A sum that is the same for every trip is only a part of that, if another varies."""
    parts = {"base", "fee", UNKNOWN} if len(proposal.table.rows) >= FEW else set()
    sums = [name for name in proposal.free("number", "text", "empty") if not proposal.said(name) & _NOT_MONEY]
    names = [name for name in sums if not proposal.said(name) & parts]
    numbers = [name for name in sums if proposal.look(name) == "number"]
    varied = [name for name in numbers if len({*proposal.table.samples(name)} - {"0"}) > 2]
    actual = proposal.ranked("", _FARES, {name: said for name in varied if (said := proposal.said(name)) & _REAL})
    if actual and len(actual[0]) == 1 and proposal.is_open("fare") and (proposal.reading.asks or "fare" not in varied):
        proposal.take("fare", actual[0][0])  # beside it, a plain fare is the quoted one
    if name := proposal.choose("fare", _FARES, varied) or proposal.choose("fare", _FARES, names):
        proposal.take("fare", unit=unit_of(name, MONEY), decimal=decimal_mark(proposal.table, name))
        if not proposal.columns["fare"].unit:
            _ask_about_cents(proposal, name)


def _ask_about_cents(proposal: Proposal, name: str) -> None:
    """Whole fares that are large for their currency may be cents, unless they are written as money."""
    table, fares = proposal.table, known(amounts(proposal.table, name, ".", tuple(MONEY.items()))[0])
    if len(fares := fares[fares > 0]) < 4 * FEW or (fares % 1).any() or not is_plain(table, name):
        return
    text = str([name, proposal.reading.timezone, *(table.samples(one, most=3) for one in table.names)])
    dearest = next((most for one, most in _DEAREST.items() if re.search(f"(?i)(?<![a-z])({one})(?![a-z])", text)), 400)
    if (usual := np.median(fares)) > dearest:
        fitting = {unit: usual * size for unit, size in MONEY.items() if usual * size >= 1}
        units = sorted(fitting, key=lambda unit: abs(np.log(10 * fitting[unit] / dearest)))
        advice = partial(proposal.reading.column_advice, "fare", name)
        answers = {f"If the usual fare is {fitting[unit]:,.2f}": advice(unit=unit) for unit in units}
        question = table.question(name, "these fares are large whole numbers, as cents would be", answers)
        proposal.doubts.append(question) if proposal.reading.asks else table.note(str(question))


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
    """The name's, or else that of the likeliest speeds. Durations that do not fit the trips' own times give way."""
    name, stated, reading = proposal.name("trip_s"), proposal.stated("trip_s"), proposal.reading
    values, named = _bare(proposal, "trip_s"), unit_of(name, SECONDS)
    likely_s = np.where(line_km > 0, line_km / _USUAL_KMH * 3600, elapsed_s)
    unit = None if np.isnan(values).all() else named or _nearest(values, likely_s, SECONDS) or "s"
    proposal.take("trip_s", unit=unit)
    seconds = quantities(proposal.table, proposal.columns["trip_s"], SECONDS)
    seconds = np.where(seconds > 0, seconds, np.nan)
    is_settled = stated.unit or np.isfinite(seconds).sum() < FEW or (name.lower() == "trip_s" and not reading.asks)
    kmh, usual_s = typical(line_km / seconds * 3600), typical(elapsed_s)
    apart_s = typical(abs(seconds - elapsed_s))
    is_wrong = typical(seconds - 1.25 * elapsed_s) > 60 or 0 < kmh < _SLOWEST_KMH or kmh > _FASTEST_KMH
    has_pickup = proposal.columns.get("pickup_time") not in (None, proposal.columns["time"])
    differs = has_pickup and not proposal.is_given("trip_s") and apart_s > 60 + 0.03 * usual_s
    if differs and reading.asks and not is_wrong and grows_with(elapsed_s - seconds, line_km) is False:
        more = {"If that is not the trip's start": reading.column_advice("pickup_time", UNREAD)}
        more["To leave it unread"] = reading.column_advice("trip_s", UNREAD)
        doubt = f"this is not the time from {proposal.name('pickup_time')} to the drop-off"
        raise proposal.table.question(name, doubt, {"If it is right": reading.column_advice("trip_s", name)} | more)
    if (is_wrong or differs) and usual_s > 0 and not (is_settled or stated.name):
        proposal.table.note(f"{name} does not fit the trips' own start and end, so those are read instead")
        del proposal.columns["trip_s"]
    elif is_wrong and not is_settled:
        answers = {f"If it is in {one}": reading.column_advice("trip_s", name, unit=one) for one in ("min", "s")}
        answers["To leave it unread"] = reading.column_advice("trip_s", UNREAD)
        raise proposal.table.question(name, f"as a duration, this gives the usual trip {kmh:,.3g} km/h", answers)
    elif unit and not (named or stated.unit):
        proposal.table.note(f"{name} states no unit, and fits the trips in {unit}")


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
    fitting = [unit for unit, size in SECONDS.items() if believable_s[0] <= usual * size <= believable_s[1]]
    fitting = [unit for unit in fitting if unit != "day"]
    named = unit_of(name, SECONDS) or ("s" if role == "patience_s" and not reading.asks else None)
    if named and usual * SECONDS[named] <= max(86_400, believable_s[1]):
        return replace(column, unit=named)
    if len(fitting) == 1 and not unit_of(name, SECONDS):
        proposal.table.note(f"{name} states no unit, and is believable only in {fitting[0]}")
        return replace(column, unit=fitting[0])
    if not needed and not proposal.stated(role).name:
        return None
    keys = {"format": column.format} if column.format else {}
    units = fitting or ["s", "min"]
    answers = {f"If it is in {unit}": reading.column_advice(role, name, unit=unit, **keys) for unit in units}
    raise proposal.which(name, f"as {role} this needs a unit", [], answers)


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
