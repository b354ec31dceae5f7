"""The outline of a scenario, from a trip file alone: its hours and its city, and a first guess at the rest."""

import math
from dataclasses import dataclass
from datetime import datetime

import h3
import numpy as np
from scipy.spatial import KDTree

from dds.arrays import Floats, Points
from dds.errors import InputError
from dds.records import time_zones
from dds.records.read import DriverFiles, TripFiles
from dds.records.time_zones import DAY_S
from dds.records.trips import Trips
from dds.scenario import resample
from dds.scenario.streams import Streams
from dds.scenario.trip_calendar import Timeline
from dds.space.covered_area import towns
from dds.space.projection import to_plane
from dds.space.sphere import middle, offset
from dds.space.travel import distance_km

_FIXED = Streams(0, None)
_MOST_DAYS = 4
_ENOUGH_ORDERS = 400_000  # in all the evaluated days, so that a first comparison takes minutes
_ENOUGH_CELLS = 20_000
_WIDEST_KM = 300
_FEW = 5  # a median of fewer rows is no better than a guess


@dataclass(frozen=True)
class Hours:
    starts: list[datetime]
    duration_s: float
    history_days: int
    nights: list[Trips]
    """The trips of each start, with times counted from it."""


def hours(files: TripFiles, timeline: Timeline, shifts: DriverFiles | None) -> Hours:
    """A file of one day is one run. A longer one has its last days evaluated, and the rest as history."""
    start, past = timeline.first_start(), 0
    start = start.replace(minute=start.minute // 15 * 15, second=0)
    if files.anchor == "midnight":  # times of day count from the start
        timeline = Timeline(files, timeline.timezone, start)
    length_s = timeline.last_s - timeline.begin_s(start) + max(files.grain_s, 1)
    starts, duration_s = [start], math.ceil(length_s / 900) * 900
    if timeline.dated and length_s > 1.25 * DAY_S:
        hour, length_h = _service_hours(timeline)
        duration_s = length_h * 3600
        days = timeline.days(start.replace(hour=hour, minute=0), duration_s)
        days = [day for day in days if _staffed(shifts, timeline.begin_s(day), duration_s)] or days
        counts = np.array([timeline.count(day, duration_s) for day in days])
        usual = np.median(counts)
        wanted = max(min(_MOST_DAYS, len(days) // 3, int(_ENOUGH_ORDERS / usual)), 1)
        least = usual / 2 if usual >= 50 else np.percentile(counts, 75)  # of a thin sample, the busier days
        starts = [day for day, count in zip(days, counts, strict=True) if count >= least][-wanted:]
        past = len(timeline.days(starts[0], duration_s, timeline.begin_s(starts[0])))
    return Hours(starts, duration_s, past, [_night(files, timeline, start, duration_s) for start in starts])


def _staffed(shifts: DriverFiles | None, begin_s: float, duration_s: float) -> bool:
    """Whether some recorded shift has its middle in these hours, as far as a driver file tells."""
    if shifts is None or shifts.anchor != "date":
        return True
    middle_s = (np.fmin(shifts.rows.start_s, shifts.rows.end_s) + np.fmax(shifts.rows.start_s, shifts.rows.end_s)) / 2
    return bool(((middle_s >= begin_s) & (middle_s < begin_s + duration_s)).any())


def _service_hours(timeline: Timeline) -> tuple[int, int]:
    """The hour at which a day of service begins, and its length: nights must not be cut at midnight."""
    times_s = timeline.time_s[timeline.bulk]
    times_s = times_s[:: len(times_s) // 20_000 + 1]
    share = np.bincount([time_zones.local(s, timeline.timezone).hour for s in times_s], minlength=24) / len(times_s)
    for idle_h in range(23, 3, -1) if len(times_s) >= 200 else ():
        idle = sum(np.roll(share, hours + 1) for hours in range(idle_h))  # the share of so many hours before each
        if np.min(idle) <= 0.002:
            return int(np.argmin(idle)), 24 - idle_h
    nightly = share[[22, 23, 0, 1]].sum() > 0.3
    return int(np.argmin(share + np.roll(share, 1))) if nightly else 0, 24


def _night(files: TripFiles, timeline: Timeline, start: datetime, duration_s: float) -> Trips:
    rows = timeline.night(start, duration_s)
    trips = files.rows.take(timeline.order[rows])
    trips.time_s[:] = timeline.time_s[rows] - timeline.begin_s(start)
    return resample.within_zones(
        resample.unrounded(trips, files.grain_s, duration_s, _FIXED), files.zones, None, _FIXED
    )


def sample(files: TripFiles) -> Trips:
    """Enough trips to measure, from all days, each with a point at both ends."""
    trips = files.rows.take(resample.thinned(~np.isnan(files.rows.destination[:, 0]), 200_000))
    return resample.within_zones(trips, files.zones, None, _FIXED)


def origins(files: TripFiles) -> Points:
    """Where orders start, also those that never had a destination."""
    trips = files.rows.take(resample.thinned(np.ones(len(files.rows), bool), 200_000))
    return resample.within_zones(trips, files.zones, None, _FIXED).origin


def circle(origins: Points, destinations: Points) -> tuple[Points, float] | None:
    """A centre and radius that hold nearly all origins and destinations; None for several towns."""
    found = towns(np.vstack([origins, destinations]))
    if len(found) > 1:
        return None
    center = middle(found[0])
    limit_km = distance_km(found[0], center).max() + 0.001
    origins, destinations = (ends[distance_km(ends, center) <= limit_km] for ends in (origins, destinations))
    plane = to_plane(np.vstack([origins, destinations]), center)
    center = offset(center, *np.percentile(plane, [0.5, 99.5], axis=0).mean(axis=0)).round(3)
    reaches_km = [
        np.percentile(distance_km(ends, center), share, method="higher")
        for ends, share in ((origins, 99.95), (destinations, 99.5))
        if len(ends)
    ]
    if reaches_km[0] > _WIDEST_KM:
        lat, lng = origins[np.argmax([(distance_km(origins, one) < 50).sum() for one in origins[:200]])]
        raise InputError(
            f"the trips span many towns, up to {reaches_km[0]:,.0f} km from their middle, and a scenario is one city; "
            f"export one town's trips, or choose a town by its centre and radius, such as the busiest: "
            f"--set 'city={{center: [{lat:.3f}, {lng:.3f}], radius: 30 km}}'"
        )
    return center, math.ceil(max(reaches_km) + 0.5)


def reach_km(nights: list[Trips]) -> float:
    """Far enough that nine orders in ten have several others of the busiest hour within half of it."""
    trips = max(nights, key=len)
    hour = (trips.time_s // 3600).astype(int)
    origins = trips.origin[hour == np.bincount(hour).argmax()]
    plane = to_plane(origins, origins[0])
    gaps_km = KDTree(plane).query(plane[:: len(plane) // 2000 + 1], [5])[0]
    return float(np.clip(np.ceil(4 * np.percentile(gaps_km, 90, method="lower")) / 2, 1.5, 5))


def resolution(is_fine: bool, radius_km: float) -> int:
    """Cells about 1 km wide if they are to be fine, and else 2.5 km; or coarser, where they would be too many."""
    fits = (
        res
        for res in range(8 if is_fine else 7, 0, -1)
        if math.pi * radius_km**2 / h3.average_hexagon_area(res) <= _ENOUGH_CELLS
    )
    return next(fits, 0)


def detour(trips: Trips) -> float | None:
    """Recorded distance over the straight line, on trips long enough for GPS error not to matter."""
    line_km = distance_km(trips.origin, trips.destination)
    usable = (line_km > 1) & (trips.distance_km > line_km / 2)
    ratio = _median(trips.distance_km[usable] / line_km[usable])
    return round(ratio, 2) if ratio and 1 <= ratio <= 3 else None


def speed_kmh(trips: Trips, detour: float) -> float | None:
    km = detour * distance_km(trips.origin, trips.destination)
    speed = _median((km / trips.trip_s * 3600)[km > 0.5])
    return max(round(speed), 1) if speed and speed < 150 else None


def jobs_at_peak(nights: list[Trips], detour: float, speed_kmh: float, reach_km: float) -> float:
    """The most jobs under way at once if every order were served, on an average night."""
    peaks = []
    for trips in nights:
        ridden_s = detour * distance_km(trips.origin, trips.destination) / speed_kmh * 3600
        trip_s = np.where(np.isnan(trips.trip_s), ridden_s, trips.trip_s)
        pickup_s = _median(trips.pickup_s - trips.match_s) or detour * reach_km / 2 / speed_kmh * 3600
        ends_s = np.sort(trips.time_s + max(pickup_s, 1) + np.nan_to_num(trip_s, nan=_median(trip_s) or 900))
        under_way = np.arange(1, len(trips) + 1) - np.searchsorted(ends_s, np.sort(trips.time_s), "right")
        peaks.append(under_way.max())
    return float(np.mean(peaks))


def _median(values: Floats) -> float | None:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) >= _FEW else None
