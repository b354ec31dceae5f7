"""Recorded orders, one row each: read as a layout says, and cleaned by the rules for recorded orders."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dds import arrays
from dds.arrays import Bools, Floats, Ints, Points
from dds.records.column_readers import meanings_of_rows, name_of, not_negative, quantity
from dds.records.layout import CHAIN, ORDER_STATUSES, ORDER_TIMES, SECONDS, UNREAD, Column, Layout, id_key
from dds.records.numbers import quantities
from dds.records.places import columns_of, read_place
from dds.records.table import JOIN, Table
from dds.records.times import Anchor, read_times, shown
from dds.records.words import yes_or_no
from dds.records.zones import Zones
from dds.space.travel import distance_km

SERVED, CANCELLED, TIMED_OUT, _IGNORED, _AFTER_MATCH = range(len(ORDER_STATUSES))
LONGEST_TRIP_S = 3 * 3600
LONGEST_WAIT_S = 3600  # who is picked up later than this had booked
TYPED_ROWS = 50  # a shorter file may be written by hand
ROUNDING_S = 120  # by which a duration may exceed its own start to end

_FARTHEST_KM = 500
_RESPELL = "if this is a time, state its `date_format` or write it as 2024-06-17 23:50"
_GRAINS_S = (3600, 1800, 900, 600, 300)

Times = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Trips(arrays.Table):
    """Columns of equal length, in the files' order. NaN, or -1 in an index, means not recorded.

    The events from `match_s` to `cancel_s` count from the due time, so those of a booking may be negative.
    """

    id: NDArray[Any]  # the file's own, else the row's number from 0
    time_s: Floats  # when it was due, which every wait counts from
    lead_s: Floats  # how long before that it was placed; 0 unless it was booked
    origin: Points  # the middle of the zone, where there is only a zone
    destination: Points  # NaN only for an unserved order
    origin_zone: Ints
    destination_zone: Ints
    trip_s: Floats
    holds_handover: Bools  # whether `trip_s` began at the driver's arrival or at the order
    fare: Floats
    distance_km: Floats
    patience_s: Floats
    match_s: Floats
    driver_arrival_s: Floats
    pickup_s: Floats  # the start of the trip; with no `driver_arrival_s` it stands for both
    dropoff_s: Floats
    cancel_s: Floats  # when an unserved order ended
    quoted_wait_s: Floats
    declines: Floats  # how many offers of it drivers turned down
    outcome: Ints  # SERVED, CANCELLED or TIMED_OUT
    accepted: Bools  # a driver took it, whatever happened next
    driver: NDArray[Any]  # text that equals `ShiftRows.driver`; empty if none
    file: Ints
    row: Ints

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """A column that the file lacks is one value, repeated in place, and stays so: public files lack most."""
        ids = self.id[rows]
        columns = [*vars(self).values()][1:]
        return type(self)(
            ids,
            *(one[rows] if one.strides[0] or not len(one) else np.broadcast_to(one[0], len(ids)) for one in columns),
        )


def read_rows(
    table: Table, layout: Layout, zones: Zones | None, file: int, first_id: int
) -> tuple[Trips, Anchor, float]:
    """Every row of a table, what its times count from, and what they were rounded to if that would make bursts.

    The rows that cannot be used are marked in `table.kept`.
    """
    times, anchor = read_times(table, layout, (*ORDER_TIMES, "eta_time"))
    eta_s = times.pop("eta_time", None)
    placed_s, due_s = _placed_and_due(table, layout, times)
    grain_s = _grain_s(placed_s, times, table.kept)
    amounts = {role: quantity(table, layout, role) for role in ("fare", "distance", "trip_s")}
    outcome, matched = outcomes(table, layout, times, amounts)
    table.drop(outcome == _IGNORED, "a status that is to be ignored", [name_of(layout, "status") or ""])
    served = outcome == SERVED
    origin, origin_zone = _read_end(table, layout, "origin", zones, np.zeros_like(served))
    destination, destination_zone = _read_end(table, layout, "destination", zones, ~served)
    far = f"a destination over {_FARTHEST_KM} km from the origin"
    swapped = "latitude and longitude may be swapped at one end"
    table.drop(distance_km(origin, destination) > _FARTHEST_KM, far, advice=swapped)
    table.check_most_kept()

    if (name := name_of(layout, "id")) and table.repeats(name).any():
        is_export = len(table.rows) >= TYPED_ROWS  # a person may type the same order twice on purpose
        table.drop(is_export & table.repeats(name) & copied(table, layout), "a copy of an earlier row, id and all")
        table.report(table.repeats(name), f"{name} repeats an earlier row's")
    events = _events(table, layout, times, placed_s, due_s, served)
    trip_s, holds_handover = _trip_s(table, layout, times, due_s, amounts["trip_s"], served, grain_s)
    if "dropoff_time" not in times and events["pickup_s"] is not table.nothing:
        events["dropoff_s"] = events["pickup_s"] + trip_s
    elif "pickup_time" not in times and {"dropoff_time", "trip_s"} <= layout.columns.keys() and not grain_s:
        events["pickup_s"] = np.where(holds_handover, np.nan, events["dropoff_s"] - trip_s)
    table.report(served & (amounts["fare"] < 0), "a negative fare, which counts as not recorded")
    is_late = ~np.isnan(times.get("match_time", table.nothing)) & np.isnan(events["match_s"])  # after it was cancelled
    accepted = served | (matched & ~is_late) | ~np.isnan(events["driver_arrival_s"])
    quoted_s = not_negative(table, layout, "quoted_wait_s") if eta_s is None else np.maximum(eta_s - due_s, 0)
    trips = Trips(
        id=table.ids(name, first_id),
        time_s=due_s,
        lead_s=due_s - placed_s,
        origin=origin,
        destination=destination,
        origin_zone=origin_zone,
        destination_zone=destination_zone,
        trip_s=trip_s,
        holds_handover=holds_handover,
        fare=np.where(served & (amounts["fare"] >= 0), amounts["fare"], np.nan),
        distance_km=amounts["distance"],
        patience_s=_patience_s(table, layout, events["cancel_s"], accepted),
        **events,
        quoted_wait_s=quoted_s,
        declines=_declines(table, layout, accepted),
        outcome=outcome.astype(np.int8),
        accepted=accepted,
        driver=_drivers(table, layout, served),
        file=np.full_like(table.rows, file),
        row=table.rows,
    )
    return trips, anchor, grain_s


def copied(table: Table, layout: Layout) -> Bools:
    """The rows that equal an earlier one in every column that is read."""
    return table.repeats(JOIN.join(part for name in layout.names() for part in table.parts(name)))


def marked_as_booked(table: Table, mark: Column) -> Bools:
    return np.asarray(table.texts(mark.name, lambda text: "y" * bool(text == mark.value or yes_or_no(text))) == "y")


def _placed_and_due(table: Table, layout: Layout, times: Times) -> tuple[Floats, Floats]:
    """An order is due when it is placed, unless it names a later time or its driver came only hours later."""
    placed_s = due_s = times["time"]
    if "due_time" in times:
        due_s = np.fmax(placed_s, times["due_time"])
        placed_s = np.where(np.isnan(placed_s), due_s, placed_s)
    column = layout.columns["time"]
    if layout.columns.get("due_time") == column:  # all that is known is that it was placed by then
        for role in times.keys() & {"match_time", "cancel_time"}:
            placed_s = np.where(times[role] < placed_s, times[role], placed_s)
    other = table.reading.column_advice("time", "NAME")
    advice = f"{_RESPELL}; if not, the names may be shifted against the columns; to use another, {other}"
    table.drop(np.isnan(placed_s), "no usable time", filter(None, [column.name, column.date]), advice)
    marked = np.zeros(len(due_s), bool)
    if mark := layout.columns.get("booked"):
        marked = marked_as_booked(table, mark)
        due_s = np.where(marked, due_s, placed_s)
    came = [times[role] for role in ("driver_arrival_time", "pickup_time") if role in times]
    if not came and {"dropoff_time", "trip_s"} <= layout.columns.keys():
        came = [times["dropoff_time"] - _possible(quantities(table, layout.columns["trip_s"], SECONDS))]
    if "due_time" not in times and came:
        came_s = np.fmin(came[0], came[-1])
        booked = (came_s - placed_s > LONGEST_WAIT_S * ~marked) & (came_s - placed_s < 60 * 86_400)
        cause = "marked as booked" if mark else "picked up over an hour after the order"
        table.report(booked, f"{cause}, so taken as booked for the pickup")
        due_s = np.where(booked, came_s, due_s)
    return placed_s, due_s


def outcomes(table: Table, layout: Layout, times: Times, amounts: Times, report: bool = True) -> tuple[Ints, Bools]:
    """What became of each order, and whether it shows a match.

    A row with no status is unserved if it was cancelled, or if nothing shows that it was ridden.
    """
    outcome = np.full(len(table.rows), SERVED)
    stated = meanings_of_rows(table, layout, ORDER_STATUSES)
    later = [role for role in CHAIN[1:] if role in times and layout.columns[role] != layout.columns["time"]]
    filled = {role: ~np.isnan(times[role]) for role in later}
    driven = table.filled(name) if (name := name_of(layout, "driver")) else np.zeros(len(outcome), bool)
    if "match_time" in filled:
        outcome[~np.any([*filled.values()], axis=0)] = TIMED_OUT
    signs = [filled[role] for role in ("pickup_time", "dropoff_time") if role in filled]
    # Under our own name, an empty duration only means that it was not recorded.
    signs += [amounts[role] > 0 for role in amounts if name_of(layout, role) not in (None, "trip_s")]
    idle = ~np.any(signs, axis=0)
    # Fewer than 1% are a meter's faults. In a typed file, an empty cell is only not recorded.
    if signs and 0.01 < idle.mean() < 0.9 and (later or len(outcome) >= 20):
        lack_drivers = driven[idle].mean() < 0.7 and driven[~idle].mean() > 0.98
        if len(signs) > 1 or lack_drivers:
            outcome[idle] = np.where(filled.get("match_time", driven)[idle], CANCELLED, TIMED_OUT)
    cancelled = np.zeros(len(outcome), bool)
    if "cancel_time" in times and not ends_trips(times["cancel_time"], times.get("dropoff_time", table.nothing)):
        cancelled = shown(table, layout.columns["cancel_time"], layout.date_format).given
        if "pickup_time" in filled:  # one driver cancelled, and another came
            cancelled = cancelled & ~(times["pickup_time"] > times["cancel_time"])
    table.report(report & (outcome != SERVED) & ~cancelled & (stated < 0), "no sign of a trip, so counted as unserved")
    outcome = np.where(stated >= 0, stated, np.where(cancelled, CANCELLED, outcome))
    matched = np.any([stated == _AFTER_MATCH, *(filled[role] for role in CHAIN[1:3] if role in filled)], axis=0)
    if name and "match_time" not in times:
        matched |= (outcome == CANCELLED) & (_drivers(table, layout, outcome == SERVED) != "")
    return np.where(stated == _AFTER_MATCH, CANCELLED, outcome), matched


def _drivers(table: Table, layout: Layout, served: Bools) -> NDArray[Any]:
    """0, -1 and a name such as `unassigned`, which many lost orders have and no served one, stand for no driver."""
    driver = table.texts(name_of(layout, "driver"), id_key)
    if "driver" in layout.columns:
        fillers = [name for name, count in Counter(driver[~served]).most_common(2) if count >= 5]
        for filler in ("0", "-1", *(name for name in fillers if name not in driver[served])):
            driver[~served & (driver == filler)] = ""
    return driver


def ends_trips(ended_s: Floats, dropoff_s: Floats) -> bool:
    """Whether a time is also that of the drop-offs, so that it marks the end of any order and not a cancellation."""
    return bool((abs(ended_s - dropoff_s) <= ROUNDING_S).sum() > 0.9 * np.isfinite(dropoff_s).sum())


def _events(table: Table, layout: Layout, times: Times, placed_s: Floats, due_s: Floats, served: Bools) -> Times:
    """Each later time, from the due time."""
    events = {}
    nothing = table.nothing
    for role in ORDER_TIMES[1:]:
        column, seconds = layout.columns.get(role), nothing
        if column and column != layout.columns["time"]:
            possible = ~served if role == "cancel_time" else served if role in ("pickup_time", "dropoff_time") else True
            unreadable = possible & np.isnan(times[role]) & shown(table, column, layout.date_format).given
            if unreadable.sum() >= 20 and np.isnan(times[role]).all() and ":" in "".join(table.samples(column.name)):
                answers = {"To leave it unread": table.reading.column_advice(role, UNREAD)}
                raise table.question(column.name, f"no cell can be read; {_RESPELL}", answers)
            table.report(unreadable, f"{column.name} is not a time, so it counts as not recorded")
            early = times[role] < placed_s
            if role not in ("due_time", "dropoff_time"):
                table.report(possible & early, f"{column.name} is before the order, so it counts as not recorded")
            seconds = np.where(possible & ~early, times[role] - due_s, np.nan)
        events[role.removesuffix("time") + "s"] = seconds
    del events["due_s"]
    if "match_time" in times:
        events["match_s"] = np.where(events["cancel_s"] < events["match_s"], np.nan, events["match_s"])
    return events


def _trip_s(
    table: Table, layout: Layout, times: Times, due_s: Floats, stated_s: Floats, served: Bools, grain_s: float
) -> tuple[Floats, Bools]:
    """The stated duration, else the time to the drop-off from the pickup, the driver's arrival or the order."""
    nothing = table.nothing
    pickup_s, began_s = times.get("pickup_time", nothing), np.fmax(times.get("driver_arrival_time", nothing), due_s)
    elapsed_s = times.get("dropoff_time", nothing) - np.where(np.isnan(pickup_s), began_s, pickup_s)
    seconds = np.where(served, np.where(np.isnan(stated_s), elapsed_s, stated_s), np.nan)
    table.report(seconds <= 0, "a duration that is not positive, which counts as not recorded")
    table.report(seconds > LONGEST_TRIP_S, "a duration over 3 hours, which counts as not recorded")
    seconds, spare_s = _possible(seconds), nothing if grain_s else np.where(served, _possible(elapsed_s), np.nan)
    too_long = seconds > spare_s + ROUNDING_S
    table.report(too_long, "a duration longer than its own start to end, which is taken instead")
    seconds = np.where(np.isnan(seconds) | too_long, spare_s, seconds)
    return seconds, np.isnan(pickup_s) & (seconds > elapsed_s - 60)


def _possible(seconds: Floats) -> Floats:
    return np.where((seconds > 0) & (seconds <= LONGEST_TRIP_S), seconds, np.nan)


def _patience_s(table: Table, layout: Layout, cancel_s: Floats, accepted: Bools) -> Floats:
    """As stated, else as shown by a customer who gave up with no driver, or before a booking was due."""
    stated_s = not_negative(table, layout, "patience_s")
    shown_s = np.where(cancel_s < 0, 0, np.where(accepted, np.nan, cancel_s))
    return np.where(np.isnan(stated_s), shown_s, stated_s)


def _declines(table: Table, layout: Layout, accepted: Bools) -> Floats:
    if "declines" in layout.columns or "offers" not in layout.columns:
        return not_negative(table, layout, "declines")
    return np.maximum(not_negative(table, layout, "offers") - accepted, 0)


def locate(table: Table, layout: Layout, end: str, zones: Zones | None) -> tuple[Points, Ints]:
    """The points of one end and, where they are only the middles of zones, those zones."""
    points, zone = read_place(table, layout, end), np.broadcast_to(np.int32(-1), len(table.rows))
    if zones and (name := name_of(layout, f"{end}_zone")):
        codes, ids = table.labels(table.cell(name))
        zone = np.where(np.isnan(points[:, 0]), np.append(zones.find(ids), np.int32(-1))[codes], zone)
        points = np.where((zone >= 0)[:, None], zones.centers[zone], points)
    return points, zone


def _read_end(table: Table, layout: Layout, end: str, zones: Zones | None, excused: Bools) -> tuple[Points, Ints]:
    """Points and zones of one end. A row without either is dropped, unless `excused`."""
    points, zone = locate(table, layout, end, zones)
    missing = np.isnan(points[:, 0])
    if names := [column.name for column in columns_of(layout, end)]:
        advice = "0 or an empty cell means that the position was not recorded"
        table.drop(missing & ~excused, f"no usable {end}", names, advice)
    elif zone_name := name_of(layout, f"{end}_zone"):
        advice = "is the zone file the one that these ids refer to?"
        table.drop(missing & ~excused, f"no {end} zone that the zone file knows", [zone_name], advice)
    table.report(missing, "cancelled with no destination, so it gets that of an order nearby")
    return points, zone


def _grain_s(placed_s: Floats, times: Times, kept: Bools) -> float:
    """What times were rounded to. It takes many rows and some ties, so a typed file is left alone."""
    ordered = placed_s[kept]
    every = np.concatenate([column[kept][: len(ordered) // 20 + 10_000] for column in times.values()])
    every = every[~np.isnan(every)]
    if len(ordered) < TYPED_ROWS or len(np.unique(every)) < 4:
        return 0
    # The other columns show a finer grain where every order is at 00:00.
    shares = {grain_s: np.mean(every % grain_s == 0) for grain_s in _GRAINS_S}
    for grain_s, share in shares.items():
        if share > max(shares.values()) - 0.1 and np.mean(ordered % grain_s == 0) > 0.98:
            ties = 1 - len(np.unique(ordered)) / len(ordered)
            return grain_s if ties > (0 if grain_s >= 900 else 0.1) else 0
    return 0
