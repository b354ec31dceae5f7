"""Demand that is replayed from trip files."""

import math
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dds import limits
from dds.arrays import Bools, Floats, Points
from dds.errors import InputError
from dds.records.read import TripFiles
from dds.records.time_zones import DAY_S
from dds.records.trips import Trips
from dds.scenario import resample
from dds.scenario.demand import ASSUMED_TARIFF_NOTE, Demand, Requests
from dds.scenario.fitted_tariff import fit_tariff
from dds.scenario.geography import build_city
from dds.scenario.open_files import open_history, open_trips, paths_of
from dds.scenario.schema import Settings
from dds.scenario.streams import Streams
from dds.scenario.trip_calendar import Timeline
from dds.space.city import City

_ENOUGH_TRIPS = 500_000
_FEWEST_INSIDE = 0.02  # a study of one district leaves most trips outside on purpose


class RecordedDemand:
    """The orders of `orders.file`, or with `evaluated`, of `history`. It keeps only the nights it needs."""

    def __init__(self, settings: Settings, evaluated: Demand | None = None) -> None:
        self.settings = settings
        self._key = "history" if evaluated else "orders"
        files = open_history(settings) if evaluated else open_trips(settings.orders, "orders", settings.timezone)
        starts = evaluated.starts if evaluated else settings.start
        timeline = Timeline(files, settings.timezone, min(starts) if starts else None)
        self.dirt, self.notes = list(files.dirt), list(files.notes)
        self.starts = starts or [timeline.first_start()]
        self.city = evaluated.city if evaluated else build_city(settings, _points(files))
        self.duration_s = evaluated.duration_s if evaluated else self._duration_s(files, timeline)
        self.rows, self.span, self.layout, self.unread = files.count, timeline.span(), files.layouts[0], files.unread
        self._grain_s, self._zones = files.grain_s, files.zones

        inside = self._check_inside(files)
        self._past = {start: self._past_starts(timeline, start) for start in self.starts}
        if isinstance(evaluated, RecordedDemand):
            self._leave_out_copies(files, timeline, evaluated)
        self._keep_nights(files, timeline, inside)
        self._report_strays(files, timeline)
        self.tariff = None if settings.fare else fit_tariff(files.rows, self.city)
        if isinstance(evaluated, RecordedDemand):
            self.tariff = self.tariff or evaluated.tariff
        if not evaluated:
            self._check_nights(timeline)
            self._add_notes()

    def past_starts(self, start: datetime) -> list[datetime]:
        return self._past[start]

    def recorded(self, start: datetime) -> Trips:
        """The trips of a night as the file has them, with `time_s` counted from its start."""
        begin_s = self._begins_s[start]
        trips = self._trips.take(slice(*np.searchsorted(self._trips.time_s, [begin_s, begin_s + self.duration_s])))
        trips = replace(trips, time_s=trips.time_s - begin_s)
        return trips.take(~gone) if (gone := self._withdrawn(trips, trips.time_s)).any() else trips

    def requests(self, start: datetime, streams: Streams) -> Requests:
        trips = resample.unrounded(self.recorded(start), self._grain_s, self.duration_s, streams)
        trips = resample.within_zones(trips, self._zones, self.city, streams)
        trips = resample.with_destinations(trips, self._donors, self.city, streams)
        trips = resample.sampled(trips, self.settings.orders.sample, streams)
        trips = resample.scaled(trips, self.settings.orders.scale, self.duration_s, self.city, streams)
        return Requests(
            trips.id,
            trips.time_s,
            trips.origin,
            trips.destination,
            trips.trip_s,
            trips.fare,
            trips.patience_s,
            trips.lead_s,
            waited_s=np.fmax(trips.match_s, 0),
            holds_handover=trips.holds_handover,
            file_row=(trips.file.astype(np.int64) << 32) + trips.row,
        )

    def _withdrawn(self, trips: Trips, into_night_s: Floats) -> Bools:
        """Bookings that were cancelled before they could be matched: before their release, or the night's start."""
        return trips.cancel_s < -np.minimum(self.settings.matching.release_s, into_night_s)

    def _duration_s(self, files: TripFiles, timeline: Timeline) -> float:
        """As stated; else from each start to the next, or from the only one to just past the last order."""
        if self.settings.duration_s is not None:
            return self.settings.duration_s
        begins_s = sorted({timeline.begin_s(start) for start in self.starts})
        if len(begins_s) > 1:
            return min(later - earlier for earlier, later in pairwise(begins_s))
        step_s, length_s = self.settings.step_s, max(timeline.last_s - begins_s[0], 0)
        duration_s = max(length_s + files.grain_s, (math.floor(length_s / step_s) + 1) * step_s)
        advice = f"the trips run {timeline.span()}, so choose some of them with `start` and `duration`"
        limits.check(duration_s / step_s, limits.DECISIONS, "decisions in one run", advice)
        return duration_s

    def _check_inside(self, files: TripFiles) -> Bools:
        origin = files.rows.origin
        inside = self.city.contains(origin)
        if inside.mean() < 0.5:
            swapped = origin[np.abs(origin[:, 1]) <= 90, ::-1]
            mirrored = len(swapped) > 0 and self.city.contains(swapped).sum() > inside.sum()
            if mirrored or inside.mean() < _FEWEST_INSIDE:
                raise InputError(
                    f"{self._key}.file: {(~inside).sum():,} of {len(inside):,} orders start outside the "
                    f"city: {outside_cause(origin, self.city, mirrored)}"
                )
        self.dirt += files.blame(files.rows.take(~inside), "starts outside the city")
        return inside

    def _past_starts(self, timeline: Timeline, start: datetime) -> list[datetime]:
        """Days before the first evaluated one, or any day of a history file that is not the orders' own."""
        settings, before_s = self.settings, min(map(timeline.begin_s, self.starts))
        if self._key == "orders":
            return [] if settings.history else timeline.days(start, self.duration_s, before_s)
        assert settings.history is not None
        shared = set(paths_of(settings.history, "history")) & set(paths_of(settings.orders, "orders"))
        if days := timeline.days(start, self.duration_s, before_s if shared else math.inf):
            return days
        raise InputError(
            f"history: its trips run {timeline.span()}, and none is in the {self.duration_s / 3600:g} h from "
            f"{start:%H:%M}" + (" of a day before the evaluated ones" if shared else " of any day")
        )

    def _leave_out_copies(self, files: TripFiles, timeline: Timeline, evaluated: "RecordedDemand") -> None:
        """A month's export as history may hold the very night that is scored, and would give it away."""

        def marks(trips: Trips, times_s: Floats) -> NDArray[np.complexfloating[Any]]:
            return times_s + 1j * trips.origin.sum(axis=1).round(4)

        for start in self.starts:
            night = timeline.night(start, self.duration_s)
            ours = marks(files.rows.take(timeline.order[night]), timeline.time_s[night] - timeline.begin_s(start))
            scored = evaluated.recorded(start)
            if np.isin(marks(scored, scored.time_s), ours).any():
                evaluated.notes.append(f"history also holds orders of {start}, so that night is left out of it.")
                for days in self._past.values():
                    days[:] = [day for day in days if abs((day - start).total_seconds()) >= self.duration_s]

    def _keep_nights(self, files: TripFiles, timeline: Timeline, inside: Bools) -> None:
        nights = {*(day for days in self._past.values() for day in days), *self.starts}
        self._begins_s = {start: timeline.begin_s(start) for start in nights}
        into_night_s = np.full(len(inside), np.inf)
        for start, begin_s in sorted(self._begins_s.items()):
            night = timeline.night(start, self.duration_s)
            into_night_s[night] = timeline.time_s[night] - begin_s
        needed = np.isfinite(into_night_s) & inside[timeline.order]
        self._trips = replace(files.rows.take(timeline.order[needed]), time_s=timeline.time_s[needed])
        withdrawn = self._trips.take(np.flatnonzero(self._withdrawn(self._trips, into_night_s[needed])))
        self.dirt += files.blame(withdrawn, "a booking that was cancelled before it could be matched")
        whole = resample.thinned(~np.isnan(files.rows.destination[:, 0]), 1000)
        if not len(whole):
            raise InputError(f"{self._key}.file: no row has a destination, so there is none to draw from")
        self._donors = files.rows.take(whole)

    def _report_strays(self, files: TripFiles, timeline: Timeline) -> None:
        stray = np.ones(len(timeline.order), bool)
        for stretch in (timeline.bulk, *(timeline.night(start, self.duration_s) for start in self._begins_s)):
            stray[stretch] = False
        reason = f"a date far from the rest, which run {timeline.span()}"
        self.dirt += files.blame(files.rows.take(timeline.order[stray]), reason)

    def _check_nights(self, timeline: Timeline) -> None:
        """An empty night within the file's days is a quiet one. Far from them, it is a mistake."""
        for start in self.starts:
            count, begin_s = len(self.recorded(start)), self._begins_s[start]
            empty = f"no order falls in the {self.duration_s / 3600:g} h from {start}; the trips run {self.span}"
            if not count and not timeline.first_s - DAY_S - self.duration_s < begin_s < timeline.last_s + DAY_S:
                raise InputError(f"start: {empty}")
            sample = self.settings.orders.sample
            if not count:
                self.notes.append(f"N{empty[1:]}.")
            elif sample is not None and sample > count:
                self.notes.append(f"orders.sample is {sample:,}, but {start} has only {count:,}; all are used.")
            scaled = min(count, count if sample is None else sample) * self.settings.orders.scale
            limits.check(scaled, limits.ORDERS, "orders in one run", "lower the duration or orders.scale")

    def _add_notes(self) -> None:
        if self._grain_s:
            minutes = self._grain_s / 60
            self.notes.append(f"Times are rounded to {minutes:g} min, so each is spread over its {minutes:g} min.")
        unpriced = sum(int(np.isnan(self.recorded(start).fare).sum()) for start in self.starts)
        if unpriced and self.tariff:
            base = self.tariff.base - self.tariff.per_km * self.tariff.included_km
            line = f"{base:.2f} + {self.tariff.per_km:.2f} a km"
            self.notes.append(
                f"A line fitted to the recorded fares ({line}) gives the {unpriced:,} that evaluated nights lack."
            )
        elif unpriced and not self.settings.fare:
            self.notes.append(ASSUMED_TARIFF_NOTE)


def outside_cause(points: Points, city: City, mirrored: bool) -> str:
    """Why a file's points may have missed the city."""
    places = [f"[{lat:.2f}, {lng:.2f}]" for lat, lng in (np.median(points, axis=0), city.center)]
    cause = "latitude and longitude seem to be swapped" if mirrored else "is this the right city?"
    return f"they lie around {places[0]}, and the city around {places[1]}; {cause}"


def _points(files: TripFiles) -> Points:
    """The origins and destinations from which a city is derived: the same whatever the seed and the night."""
    trips = files.rows.take(slice(None, None, len(files.rows) // _ENOUGH_TRIPS + 1))
    drawn = resample.within_zones(trips, files.zones, None, Streams(0, None))
    points = np.vstack([trips.origin, drawn.destination, *([drawn.origin] if files.zones else [])])
    return points[~np.isnan(points[:, 0])]
