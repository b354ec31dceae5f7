"""The stations of a min-cost flow: a few points that stand for all places, and the periods between them."""

from typing import Any

import numpy as np

import dds
from dds.arrays import Floats, Ints, Points

_MOST_STATIONS, _MOST_FOR_ORIGINS = 30, 22
_POINTS, _CANDIDATES = 2000, 400  # to place stations by, and at
_COVER = 0.6  # in radii: how near a station a point must be to count as covered
_PERIODS_A_JOB = 4


class Stations:
    """Each point belongs to its nearest station. Stations are real origins, destinations or drivers' starts."""

    def __init__(self, city: dds.City, rules: dds.Rules, trips: Any, starts: Points) -> None:
        """`trips` is a table of some orders, and `starts` are where drivers have been."""
        self._city, self._step_s, origin, destination = city, rules.step_s, trips.origin, trips.destination
        self._radius_km = city.edge_km if rules.same_cell else rules.radius_km
        others = np.vstack([destination, starts])
        for_origins = _covering(city, origin, origin[:0], _COVER * self._radius_km, _MOST_FOR_ORIGINS)
        everywhere = np.vstack([origin, others[city.contains(others)]])
        self.sites = _covering(city, everywhere, for_origins, _COVER * self._radius_km, _MOST_STATIONS)
        self._plane = city.to_plane(self.sites)
        self.km = city.travel_km(self.sites[:, None], self.sites)
        self.speed_kmh = rules.empty_speed_kmh * float(rules.empty_traffic(np.linspace(0, rules.duration_s)).mean())
        self.reach_km = 0.0 if rules.same_cell else rules.radius_km * rules.detour
        """So far before the end of a ride, its driver can be matched to an order there."""

        tail, head = self.of(origin), self.of(destination)
        to_origin_km = city.straight_km(origin, self.sites[tail])
        self._covered_share = float((to_origin_km <= self._radius_km).mean())
        gap_km = rules.detour * (to_origin_km + city.straight_km(destination, self.sites[head]))
        self.pickup_km = float(np.minimum(gap_km, self.reach_km).mean())
        """The usual ride from one job's end to the next one's origin, if both belong to one station."""
        job_s = trips.service_s + self.pickup_km / self.speed_kmh * 3600
        self.job_s = max(float(np.median(job_s)), rules.step_s)
        self.period_s = rules.step_s * max(round(self.job_s / _PERIODS_A_JOB / rules.step_s), 1)

        # A pair of stations with no past trip is given a ride at the loaded speed.
        pair, size = tail * len(self) + head, self.km.size
        guess_s = np.where(np.isfinite(self.km), self.km / rules.loaded_speed_kmh * 3600, self.job_s).ravel()
        count = np.bincount(pair, minlength=size)
        mean_s = np.where(count, np.bincount(pair, job_s, size) / np.maximum(count, 1), guess_s)
        self.trip_periods = np.maximum(self.periods(mean_s), 1).reshape(self.km.shape)
        """By origin and destination, from a match until the driver is free."""
        self.ride_periods = np.maximum(self.periods((self.km - self.reach_km) / self.speed_kmh * 3600), 1)
        """From leaving one station until the next is in reach. Staying takes a period too."""

    def __len__(self) -> int:
        return len(self.sites)

    def of(self, points: Points) -> Ints:
        """Each point's station."""
        return ((self._plane**2).sum(axis=1) - 2 * self._city.to_plane(points) @ self._plane.T).argmin(axis=1)

    def next_decision_s(self, in_s: Floats) -> Floats:
        """Times from now, each rounded up to whole steps."""
        return np.ceil(in_s.clip(0, 1e9) / self._step_s - 1e-6) * self._step_s

    def periods(self, in_s: Floats) -> Ints:
        """The period nearest to the first decision after each time from now."""
        return np.floor(self.next_decision_s(in_s) / self.period_s + 0.5).astype(np.intp)

    def cover(self, origins: Points) -> bool:
        """False when far fewer of these orders start in reach of a station than did of those that placed them."""
        covered = self._city.straight_km(origins, self.sites[self.of(origins)]) <= self._radius_km
        usual = self._covered_share * len(origins)
        return bool(covered.sum() >= 0.7 * usual - np.sqrt(usual) - 1)


def _covering(city: dds.City, points: Points, sites: Points, cover_km: float, most: int) -> Points:
    """`sites`, and up to `most` in all: again and again, the point that brings the others nearest to a site.

    That is the greedy rule for the k-median. It stops once every point is within `cover_km`.
    """
    points, weight = np.unique(points, axis=0, return_counts=True)
    every = len(points) // _POINTS + 1
    points, weight = points[::every], weight[::every]
    candidates = points[:: len(points) // _CANDIDATES + 1]
    km = city.straight_km(candidates[:, None], points)
    gap_km = city.straight_km(points[:, None], sites).min(axis=1, initial=1e5)
    while len(sites) < most and gap_km.max() > cover_km:
        saved = np.maximum(gap_km - km, 0) @ weight
        if not saved.any():
            break
        sites, gap_km = np.vstack([sites, candidates[saved.argmax()]]), np.minimum(gap_km, km[saved.argmax()])
    return sites
