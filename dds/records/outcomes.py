"""What became of each recorded order: how long it waited and rode, what it paid, whether it gave up."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from dds.arrays import Bools, Floats
from dds.records.columns import Columns
from dds.records.numbers import KILOMETRES, SECONDS, amounts, measures
from dds.records.table import Table

LONGEST_TRIP_S = 3 * 3600
_UNSERVED = re.compile(
    r"(?<!not[ _])(?<!no[ _])cancel|abandon|expire|time.?out|timed.?out|unfulfil|unserved|unmatched"
    r"|reject|fail|no.?(car|cab|driver)"
    r"|not.?found|storn|annul|(?<!未)取消|超时|无人|未接|未应答|关闭"
)
_YES = re.compile(r"1(\.0)?|true|t|yes|y|是|ja")
_UNIT_NAMES = {"s": "seconds", "ms": "milliseconds", "min": "minutes", "h": "hours"}
_UNIT_NAMES |= {"km": "kilometres", "m": "metres", "mi": "miles"}
_USUAL_KMH = 20  # in a straight line; it only has to tell seconds from minutes
_USUAL_DETOUR = 1.33

Times = dict[str, Floats]


def cancelled(table: Table, columns: Columns, times: Times) -> Bools:
    """Orders with a time of cancelling, or with a status that says they were not served."""
    flags = table.filled(columns.found["cancel_time"]) if "cancel_time" in times else ~np.ones_like(table.kept)
    if "cancel_time" in times:
        # Databases write 0000-00-00 or 0 for "never".
        never = table.floats(rf"regexp_matches(c{columns.found['cancel_time']}, '^((0000|1970|1900)[-/]|0+$)')") > 0
        flags &= ~never
    if (status := columns.found.get("status")) is not None:
        codes, texts = table.labels(f"lower(c{status})")
        yes_or_no = columns.means("status", "cancel")
        unserved = [bool(_UNSERVED.search(text) or (yes_or_no and _YES.fullmatch(text))) for text in texts]
        flags |= np.array([*unserved, False])[codes]
    return flags


def trip_s(table: Table, columns: Columns, times: Times, cancelled: Bools, line_km: Floats, rounded: bool) -> Floats:
    """The stated duration, else from the pickup (else the order) to the drop-off."""
    seconds = spare_s = np.full(len(cancelled), np.nan)
    if "dropoff_time" in times:
        pickup_s = times.get("pickup_time", seconds)
        seconds = times["dropoff_time"] - np.where(np.isnan(pickup_s), times["time"], pickup_s)
        _report_unreadable(table, columns, times, "dropoff_time", ~cancelled)
    if "trip_s" in columns.found:
        likely_s = seconds if (seconds > 0).any() and not rounded else line_km / _USUAL_KMH * 3600
        stated_s = _measured(table, columns, "trip_s", SECONDS, likely_s)
        seconds, elapsed_s = np.where(np.isnan(stated_s), seconds, stated_s), seconds
        spare_s = spare_s if rounded else _possible(elapsed_s)
    seconds, spare_s = np.where(cancelled, np.nan, [seconds, spare_s])
    table.report(seconds <= 0, "a duration that is not positive, which counts as not recorded")
    table.report(seconds > LONGEST_TRIP_S, "a duration over 3 hours, which counts as not recorded")
    return np.asarray(np.where(np.isnan(_possible(seconds)), spare_s, seconds))


def _possible(seconds: Floats) -> Floats:
    return np.where((seconds > 0) & (seconds <= LONGEST_TRIP_S), seconds, np.nan)


def fare(table: Table, columns: Columns, cancelled: Bools) -> Floats:
    if "fare" not in columns.found:
        return np.full(len(cancelled), np.nan)
    fares = np.where(cancelled, np.nan, amounts(table, columns.found["fare"])[0])
    table.report(fares < 0, "a negative fare, which counts as not recorded")
    return np.where(fares < 0, np.nan, fares)


def distance_km(table: Table, columns: Columns, line_km: Floats) -> Floats:
    if "distance" not in columns.found:
        return np.full(len(line_km), np.nan)
    return _measured(table, columns, "distance", KILOMETRES, line_km * _USUAL_DETOUR)


def waits(table: Table, columns: Columns, times: Times, cancelled: Bools) -> dict[str, Any]:
    """The columns of `Trips` that say how long a customer waited, or would have."""
    match_s, pickup_s, cancel_s = (
        _after_order(table, columns, times, role) for role in ("match_time", "pickup_time", "cancel_time")
    )
    late = cancel_s >= match_s
    table.report(cancelled & late, "cancelled after a match, which only shows that the customer waited for it")
    match_s[cancel_s < match_s] = np.nan
    patience_s = np.where(late, np.nan, cancel_s)
    if "patience_s" in columns.found:
        stated_s = measures(
            table, columns.found["patience_s"], SECONDS, columns.unit("patience_s", SECONDS) or 1, limit=True
        )
        table.report(stated_s < 0, "a negative patience, which counts as not recorded")
        patience_s = np.where(stated_s >= 0, stated_s, patience_s)
    served = ~cancelled
    if "match_time" in times:
        progress = [times[role] for role in ("match_time", "pickup_time", "dropoff_time") if role in times]
        served &= ~np.isnan(progress).all(axis=0)
    answered = served | ~np.isnan(match_s)
    return {
        "patience_s": patience_s,
        "match_wait_s": match_s,
        "pickup_wait_s": pickup_s,
        "answered": answered,
    }


def _after_order(table: Table, columns: Columns, times: Times, role: str) -> Floats:
    if role not in times:
        return np.full(len(table.rows), np.nan)
    _report_unreadable(table, columns, times, role, table.kept)
    seconds = times[role] - times["time"]
    table.report(
        seconds < 0, f"{table.names[columns.found[role]]} is before the order, so the wait counts as not recorded"
    )
    return np.where(seconds < 0, np.nan, seconds)


def _report_unreadable(table: Table, columns: Columns, times: Times, role: str, among: Bools) -> None:
    column = columns.found[role]
    unreadable = among & np.isnan(times[role]) & table.filled(column)
    table.report(unreadable, f"{table.names[column]} is not a time, so it counts as not recorded")


def _measured(table: Table, columns: Columns, role: str, units: Mapping[str, float], likely: Floats) -> Floats:
    """A column in its stated unit. With none, in the one that brings it nearest to what is `likely`."""
    column = columns.found[role]
    if unit := columns.unit(role, units):
        return measures(table, column, units, unit)
    values, sizes = amounts(table, column, units)
    known = np.isnan(sizes) & (values > 0) & (likely > 0) & table.kept
    size = 1.0
    if known.any():
        ratio = np.median(likely[known] / values[known])
        name = min(units, key=lambda name: abs(np.log(units[name] / ratio)))
        size = units[name]
        if role == "trip_s":
            table.note(f"{table.names[column]} states no unit, and fits the trips as {_UNIT_NAMES[name]}")
    return values * np.where(np.isnan(sizes), size, sizes)
