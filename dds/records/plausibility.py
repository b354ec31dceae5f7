"""What was read, held against what is believable. A layout that fails here is wrong, whatever the names say."""

import re
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree

from dds.arrays import Floats, Points
from dds.errors import InputError
from dds.records import time_zones
from dds.records.detect.proposal import ENOUGH, FEW, known, typical
from dds.records.detect.time_evidence import grows_with
from dds.records.detect.time_formats import check_rounding
from dds.records.layout import CHAIN, ORDER_TIMES, UNREAD, Layout
from dds.records.places import to_wgs84
from dds.records.shifts import ShiftRows
from dds.records.table import Table
from dds.records.time_zones import DAY_S
from dds.records.times import read_times, shown
from dds.records.trips import CANCELLED, SERVED, Trips
from dds.records.words import meanings
from dds.space.travel import distance_km

# These hold for the median, so they leave room for any single row.
_SLOWEST_KMH, _FASTEST_KMH = 1, 150  # in a straight line
_LONGEST_PATIENCE_S = 3 * 3600
_SHORTEST_SHIFT_S = 120
_STAMP = re.compile(r"(?i:creat|insert|timestamp|[_ ]at$|_ts$)|[a-z]At$")  # as databases name their columns
_IDENTIFIER = re.compile(r"(?a)\w+(_\w+|[a-z][A-Z]\w+)")


def check_order_times(table: Table, layout: Layout) -> None:
    """An order's times are undamaged, come in their natural order, and are on one clock."""
    _check_clock(table, layout)
    times = read_times(table, layout, ORDER_TIMES, report=False)[0]
    pairs = list(pairwise(role for role in CHAIN if role in times))
    if layout.columns.get("due_time") == layout.columns["time"]:  # a booking is matched before it is due
        pairs = pairs[1:]
    elif "due_time" in times and np.isfinite(times["due_time"]).mean() > 0.9:
        pairs.append(("time", "due_time"))
    for earlier, later in pairs + [("time", "cancel_time")] * ("cancel_time" in times):
        _check_gap(table, layout, earlier, later, known(times[later] - times[earlier]))


def _check_clock(table: Table, layout: Layout) -> None:
    """A time that is written as text has a time of day, and one that tells the morning from the evening."""
    column = layout.columns["time"]
    name, seconds = column.name, known(shown(table, column, layout.date_format).seconds)
    if column.format or not len(seconds):
        return
    if np.mean(seconds % DAY_S == 0) > 0.5 and not any(":" in text for text in table.samples(name)):
        raise InputError(f"{table.show(name)}, which has no time of day, and most rows are alike")
    day, hour = np.divmod(seconds // 3600, 24)
    if len(hour) < 2 * FEW or hour.min() < 1 or hour.max() != 12 or "%H" in (layout.date_format or ""):
        return
    midnight = (hour == 11).any() and not np.isin(day[hour == 12], day[hour == 11]).any()
    if (hour.min() == 1 or midnight) and not re.search(r"(?i)[ap]\.?m|午|오", "".join(table.samples(name))):
        advice = table.reading.advice("date_format", f"{layout.date_format or '%Y-%m-%d'} %H:%M")
        raise InputError(
            f"{table.show(name)}, and the hours run only from 1 to 12: AM and PM seem to be lost; export the file "
            f"again with a 24-hour clock. If it has one, {advice}"
        )


def _check_gap(table: Table, layout: Layout, earlier: str, later: str, gaps_s: Floats) -> None:
    """A gap that is negative, or of hours and hardly ever differs, is one between two time zones."""
    if len(gaps_s) < FEW:
        return
    columns, reading = [layout.columns[earlier], layout.columns[later]], table.reading
    least_s, usual_s, most_s = np.percentile(gaps_s, [10, 50, 75])
    hours_apart = least_s > 3 * 3600 if later == "dropoff_time" else least_s > 3300 and 0 < most_s - least_s < 1800
    if (most_s < 0 and later != "due_time") or (hours_apart and not any(column.timezone for column in columns)):
        advice = reading.column_advice(earlier, columns[0].name, timezone="UTC")
        raise InputError(
            f"{'; '.join(table.show(column.name) for column in columns)}: as a rule {later} comes "
            f"{abs(usual_s) / 60:,.0f} min {'after' if usual_s > 0 else 'before'} {earlier}, which cannot be right.\n"
            f"  If the two are in different time zones, state that of each; for example, {advice}\n"
            f"  To leave {columns[1].name} unread, {reading.column_advice(later, UNREAD)}"
        )


def check_trips(table: Table, layout: Layout, trips: Trips) -> None:
    """Trips have believable speeds, and outcomes agree with drop-offs and fares."""
    _check_hours(table, layout, "time", trips.time_s - trips.lead_s, typical(trips.origin[:, 1]))
    trips = trips.take(slice(ENOUGH))
    served, roles = trips.outcome == SERVED, layout.columns.keys()
    line_km = distance_km(trips.origin, trips.destination)
    kmh = line_km / trips.trip_s * 3600
    if "trip_s" not in roles and (kmh > 0).sum() >= FEW and not _SLOWEST_KMH < typical(kmh[kmh > 0]) < _FASTEST_KMH:
        _doubt(table, layout, "dropoff_time", f"this gives the usual trip {typical(kmh[kmh > 0]):,.3g} km/h")
    if table.reading.asks and served.sum() >= 4 * FEW:
        if np.isnan(trips.dropoff_s[served]).mean() > 0.5:
            _doubt(table, layout, "dropoff_time", "this leaves most served orders without one")
        measures = {"trip_s" if "trip_s" in roles else "dropoff_time": trips.trip_s, "fare": trips.fare}
        for role in (role for role, values in measures.items() if grows_with(values, line_km) is False):
            if role != "trip_s" or np.ptp(known(trips.trip_s)):
                _doubt(table, layout, role, "this is no more for long trips than for short ones")
        if grows_with(trips.quoted_wait_s, line_km):
            _doubt(table, layout, "quoted_wait_s", "this grows with the length of the trip")
        late_s = known(np.fmin(trips.driver_arrival_s, trips.pickup_s)[trips.lead_s > 0])
        if len(late_s) >= FEW and not -2400 < np.median(late_s) < 2700:
            cause = f"this has drivers come {np.median(late_s) / 60:+,.0f} min from it; its `timezone` may be another"
            _doubt(table, layout, "due_time", cause)
        if np.mean((trips.lead_s > 120) & (trips.lead_s < 1500)) > 0.5:
            _doubt(table, layout, "due_time", "this has most orders booked a few minutes ahead, as a promise would")
        untimed = np.isnan(trips.cancel_s[(trips.outcome == CANCELLED) & ~trips.accepted])
        if "timed_out" not in layout.statuses and FEW <= untimed.sum() < 0.9 * len(untimed):
            _doubt(table, layout, "status", "this has orders cancelled at no time, which may have timed out")
    idle = served & np.isnan(trips.dropoff_s) & ~(trips.fare > 0)
    unlisted = table.reading.asks and not table.reading.stated.statuses
    if unlisted and {"status", "dropoff_time", "fare"} <= roles and idle.sum() >= max(FEW, served.sum() / 20):
        _doubt(table, layout, "status", f"by this {idle.sum():,} orders are served that have no drop-off and no fare")
    if "status" not in roles and roles & {"dropoff_time", "fare"} and len(trips) >= 4 * FEW and not served.any():
        _doubt(table, layout, "cancel_time", "this leaves no order served")
    if len(known(trips.cancel_s)) >= FEW and (wait_s := typical(trips.cancel_s)) > _LONGEST_PATIENCE_S:
        _doubt(table, layout, "cancel_time", f"this has the usual customer wait {wait_s / 3600:,.0f} h")


def _check_hours(table: Table, layout: Layout, role: str, busy_s: Floats, lng: float) -> None:
    """Databases keep UTC and do not say so. The hours show it, or else nothing rules it out."""
    column, reading = layout.columns[role], table.reading
    one = shown(table, column, layout.date_format)
    is_said = column.timezone or "local" in meanings(column.name)
    if not reading.asks or is_said or one.anchor != "date" or len(busy_s := known(busy_s)) < 4 * FEW:
        return
    offset_s = time_zones.unix_s(time_zones.local(busy_s[0], reading.timezone), None) - busy_s[0]
    hours = (busy_s + offset_s) / 3600
    ahead = offset_s / 3600 if reading.timezone else np.round(lng / 15) or 1  # summer time, at the least
    is_named = _STAMP.search(column.name) or (
        reading.timezone and abs(ahead) < 4 and _IDENTIFIER.fullmatch(column.name)
    )
    is_stamp = is_named and re.match(r"\d{4}-", table.samples(column.name)[0])
    if one.absolute().any():
        if not _is_believable(hours) and _is_believable(hours - ahead) and not np.any(np.nan_to_num(one.offset_s)):
            advice = partial(reading.column_advice, role, column.name)
            answers = {f"If they are {zone}": advice(timezone=zone) for zone in ("local", "UTC")}
            raise table.question(column.name, "these times say UTC, and their hours would suit local time", answers)
        return
    if may_be_utc := abs(ahead) > 0.1 and _is_believable(hours + ahead):
        zones = ("local", "UTC") if _is_believable(hours) and abs(ahead) > 2 else ("UTC", "local")
        answers = {f"If they are {zone}": reading.advice("times_in", zone) for zone in zones}
        if is_stamp or not _is_believable(hours):
            raise table.question(column.name, "these times name no zone, and their hours would suit UTC", answers)
    if may_be_utc or _IDENTIFIER.fullmatch(column.name):
        table.note(f"{column.name} names no zone, and is taken as local time. If it is a server's, add `times_in`")


def _is_believable(hours: Floats) -> bool:
    """Whether a service is busy around the late evening or, if all day, quietest before dawn."""
    middle = np.exp(2j * np.pi * hours / 24).mean()
    if abs(middle) > 0.5:
        return bool(-4.5 < np.angle(middle) * 12 / np.pi < 2)
    counts = np.bincount((hours % 24).astype(int), minlength=24)
    return bool(2 <= np.argmin(counts + np.roll(counts, 1) + np.roll(counts, -1)) <= 6)


def check_shifts(table: Table, layout: Layout, shifts: ShiftRows) -> None:
    """Shifts are undamaged and have believable lengths. A scenario may hold any, so only `dds init` asks."""
    if "start" in layout.columns:
        check_rounding(table, layout.columns["start"])
        _check_hours(table, layout, "start", (shifts.start_s + shifts.end_s) / 2, typical(shifts.position[:, 1]))
    lengths_s = known(shifts.end_s - shifts.start_s)
    if table.reading.asks and len(lengths_s) >= FEW and not _SHORTEST_SHIFT_S <= typical(lengths_s) <= DAY_S:
        role = "end" if "end" in layout.columns else "length_s"
        _doubt(table, layout, role, f"this makes the usual shift last {typical(lengths_s) / 3600:,.3g} h")


def hours_apart(trips: Trips, shifts: ShiftRows) -> float:
    """By how much orders must be moved for drivers to take them while on shift: 0 unless the evidence is clear."""
    trips = trips.take(np.flatnonzero(trips.accepted)[:: len(trips) // 500 + 1])
    hours = np.arange(-14, 14.5, 0.5)
    on_shift = []
    for driver, taken_s in zip(trips.driver, trips.time_s + np.nan_to_num(trips.match_s), strict=True):
        if driver and (own := shifts.driver == driver).any():
            moved_s = taken_s + 3600 * hours[:, None]
            on_shift.append(((shifts.start_s[own] <= moved_s) & ~(moved_s > shifts.end_s[own])).any(axis=1))
    if len(on_shift) < 4 * FEW:
        return 0
    share = np.mean(on_shift, axis=0)
    return min(hours[share == share.max()], key=abs) if share.max() > 0.95 and share[hours == 0] < 0.75 else 0


def check_on_roads(points: Points, roads: Points) -> None:
    """China's systems of coordinates show only against a map: undoing their offset puts the orders on the streets."""
    points = points[:: len(points) // 2000 + 1]
    moved = {"wgs84": points, "gcj02": to_wgs84(points, baidu=False), "bd09": to_wgs84(points, baidu=True)}
    if len(np.unique(points, axis=0)) < 100 or np.array_equal(moved["gcj02"], points):
        return
    tree = KDTree(roads)
    apart = {system: np.minimum(tree.query(one)[0], 0.003).mean() for system, one in moved.items()}
    if apart[system := min(apart, key=apart.__getitem__)] < 0.8 * apart["wgs84"]:
        raise InputError(
            f"orders.file: the orders lie on city.roads only if their positions are in {system}; write "
            f"`coordinates: {system}` beside each file of that system"
        )


def _doubt(table: Table, layout: Layout, role: str, cause: str) -> None:
    """Ask about a role's column, unless the user chose it, or in a scenario gave it our own name."""
    reading, column = table.reading, layout.columns.get(role)
    if column and role not in reading.stated.columns and (reading.asks or column.name != role):
        names = {"To leave it unread": UNREAD, "If it is right all the same": column.name}
        answers = {case: reading.column_advice(role, name) for case, name in names.items()}
        raise table.question(column.name, f"as {role}, {cause}", answers)
