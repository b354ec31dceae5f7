"""Columns whose names gave them no role, but whose values behave like one that is still open."""

import re
from collections import Counter

import numpy as np

from dds.arrays import Floats, Ints
from dds.records.column_readers import name_of
from dds.records.detect.proposal import FEW, Proposal, typical
from dds.records.detect.quantities import decimal_mark
from dds.records.detect.time_evidence import grows_with
from dds.records.layout import KILOMETRES, ORDER_TIMES, SECONDS, UNITS, UNREAD, Column
from dds.records.numbers import quantities
from dds.records.table import JOIN
from dds.records.trips import CANCELLED, SERVED, TIMED_OUT
from dds.records.words import UNKNOWN, unit_of

# All that a name may say, if its column is to be taken for each role.
_ANY = {UNKNOWN, "actual", "order", "trip", "total"}
_LENGTH = {"time", "duration", "cent", *SECONDS}  # 分 is a minute too
_MEASURES = {
    "distance": _ANY | {"distance", "mileage", "length", *KILOMETRES},
    "fare": _ANY | {"fare", "amount", "paid", "fee", "cent", "local", "base", "request", "customer"},
    "trip_s": _ANY | _LENGTH,
}
_WAIT = _ANY | _LENGTH | {"wait", "after", "request", "accept", "match", "driver", "arrival", "pickup", "destination"}
_WAIT |= {"customer", "vehicle", "origin", "length", "dispatch"}
_DRIVER = {UNKNOWN, "id", "name", "driver", "vehicle", "employee", "d"}


def ask_about_unread(proposal: Proposal, times: dict[str, Floats], line_km: Floats) -> None:
    """No fare, duration, distance, wait for the driver or driver goes unread in silence, whatever its language."""
    open_times = [role for role in ORDER_TIMES if proposal.is_open(role)]
    for name in proposal.free("number", "clock", "text") if len(line_km) >= 4 * FEW else ():
        said = proposal.said(name)
        roles = [role for role, words in _MEASURES.items() if said <= words]
        if said & {"distance", "mileage", "km", "mi"} and "quote" not in said:  # whatever else it says
            roles = ["distance"]
        roles = [role for role in roles if proposal.is_open(role) and _measures(proposal, role, name, line_km)]
        if open_times and "other" not in said and proposal.has_clock(name):
            proposal.doubt(name, "this looks like a time, in a spelling that we do not know", open_times)
        elif roles == ["distance"] and (unit := unit_of(name, KILOMETRES)):
            proposal.take("distance", name, unit=unit, decimal=decimal_mark(proposal.table, name))
        elif roles:
            proposal.doubt(name, "this grows with the length of the trip", roles)
        elif proposal.is_open("driver") and said <= _DRIVER and _one_trip_at_a_time(proposal, name, times):
            if "driver" in said:
                proposal.take("driver", name)
            else:
                proposal.doubt(name, "trips that share a value never overlap", ["driver"])
        elif proposal.is_open("driver") and said <= _DRIVER and "driver" in said and _are_ids(proposal, name):
            proposal.doubt(name, "this may say who drove", ["driver"])
        elif proposal.is_open("driver_arrival_time") and said <= _WAIT and _is_wait(proposal, name, times, line_km):
            since = {"the order": "wait"} | ({"the match": "after_match"} if "match_time" in times else {})
            advice, role = proposal.reading.column_advice, "driver_arrival_time"
            more = {f"If it runs from {one} to the arrival": advice(role, name, format=since[one]) for one in since}
            if proposal.is_open("match_time"):
                more["If it runs from the order to the match"] = advice("match_time", name, format="wait")
            proposal.doubt(name, "this may be the wait for the driver", [], more)


def ask_about_losses(proposal: Proposal, outcome: Ints, times: dict[str, Floats]) -> None:
    """If all orders that got no driver read alike, ask about a column that divides them and not the served ones."""
    table, reading = proposal.table, proposal.reading
    lost, served = np.isin(outcome, (CANCELLED, TIMED_OUT)), outcome == SERVED
    if "match_time" in times:
        lost &= np.isnan(times["match_time"])
    elif lost.any():
        lost[lost] = np.isin(table.texts(name_of(proposal.layout(), "driver"), str)[lost], ("", "0", "-1"))
    if len(np.unique(outcome[lost])) != 1 or not served.any() or proposal.stated("status").name == UNREAD:
        return
    for name in proposal.free("text", "number"):
        if len(set(table.samples(name, most=2000))) > lost.sum() / 3:
            continue
        codes = table.labels(table.cell(name))[0] + 1
        others = lost.sum() - np.bincount(codes[lost]).max()
        if others >= max(FEW, lost.sum() / 20) and np.bincount(codes[served]).max() > 0.99 * served.sum():
            status = JOIN.join(filter(None, [name_of(proposal.layout(), "status"), name]))
            more = {"If it does": reading.column_advice("status", status)}
            for value, _ in Counter(table.texts(status, str)[lost]).most_common(6):
                more[f"and if {value!r} is a time-out"] = reading.advice("statuses", {"timed_out": [value]})
            proposal.doubt(name, "this may tell the orders that timed out from the cancelled ones", [], more)


def ask_about_drivers(proposal: Proposal, start_s: Floats, end_s: Floats) -> None:
    """Where each shift would be a driver of its own, ask about a column that may say whose it is."""
    table = proposal.table
    own = name_of(proposal.layout(), "id")  # which may only number the shifts
    if proposal.stated("id").name or (own and ("driver" in proposal.said(own) or table.repeats(own).any())):
        return
    for name in proposal.free("text", "number", "unix"):
        if proposal.said(name) <= _DRIVER and table.filled(name).mean() > 0.9 and len(set(table.samples(name))) >= FEW:
            overlaps, by_chance = _overlaps(proposal, name, start_s, np.fmax(end_s, start_s + 1))
            if 10 * (overlaps + 1) <= by_chance or (not own and overlaps <= len(start_s) / 50):
                advice = {"If it is the driver": proposal.reading.column_advice("id", name)}
                proposal.doubt(name, "shifts that share a value never overlap", [], advice)


def _measures(proposal: Proposal, role: str, name: str, line_km: Floats) -> bool:
    if proposal.look(name) == "text" or (role == "trip_s" and "dropoff_time" in proposal.columns):
        return False
    values = quantities(proposal.table, Column(name, decimal=decimal_mark(proposal.table, name)), UNITS[role])
    values = np.where((values > 0) & (line_km > 0), values, np.nan)
    is_detour = any(0.9 < typical(values / line_km) * size < 2 for size in KILOMETRES.values())
    return bool(grows_with(values, line_km)) and (is_detour or role != "distance")


def _is_wait(proposal: Proposal, name: str, times: dict[str, Floats], line_km: Floats) -> bool:
    """Whether a column holds lengths of time that have nothing to do with the trip's.

    Where its name says nothing, it must have many values, and gaps that leave the unserved orders out.
    """
    table, ridden = proposal.table, np.isfinite(times.get("dropoff_time", proposal.table.nothing))
    gaps = ~table.filled(name)
    behaves = len(set(table.samples(name))) > 4 * FEW and gaps.sum() >= FEW and ridden[gaps].mean() < 0.1
    if proposal.look(name) != "clock" and not proposal.said(name) & {"wait", "s", "min"} and not behaves:
        return False
    seconds = quantities(table, Column(name, unit_of(name, SECONDS)), SECONDS)
    return typical(seconds) < 3600 and grows_with(np.where(seconds > 0, seconds, np.nan), line_km) is False


def _are_ids(proposal: Proposal, name: str) -> bool:
    """Whether a column has many values that repeat, and that are no small counts or measurements."""
    samples = proposal.table.samples(name, most=2000)
    is_measure = any(re.fullmatch(r"\d+[.,:]\d*[1-9]\d*", text) for text in samples)
    return 2 * FEW <= len(set(samples)) < len(samples) / 2 and not is_measure


def _one_trip_at_a_time(proposal: Proposal, name: str, times: dict[str, Floats]) -> bool:
    """Whether trips with the same value hardly ever overlap, where with the values shuffled many would."""
    start_s = times.get("pickup_time", times["time"])
    overlaps, by_chance = _overlaps(proposal, name, start_s, times.get("dropoff_time", start_s + 300))
    return 10 * (overlaps + 1) <= by_chance


def _overlaps(proposal: Proposal, name: str, start_s: Floats, end_s: Floats) -> tuple[int, int]:
    """How many rows overlap an earlier one with the same value, and how many would with the values shuffled."""
    rows = np.flatnonzero(end_s > start_s)[:20_000]
    labels = proposal.table.labels(proposal.table.cell(name))[0][rows]

    def overlaps(labels: Ints) -> int:
        order = np.lexsort((start_s[rows], labels))
        return int(((np.diff(labels[order]) == 0) & (start_s[rows][order][1:] < end_s[rows][order][:-1])).sum())

    return overlaps(labels), overlaps(np.random.default_rng(0).permutation(labels))
