"""Drawing points in the city, around weighted places or evenly."""

import math
from collections.abc import Callable

import h3
import numpy as np

from dds.arrays import Floats, Ints, Points
from dds.compiled import compiled
from dds.errors import InputError
from dds.scenario.schema import Place
from dds.scenario.streams import Streams
from dds.space.city import City
from dds.space.sphere import EARTH_KM, Spots, as_points, offset, to_spots
from dds.space.travel import distance_km

_MOST_TRIES = 2000
_TABLE_SIZE = 100_000  # of origins by places, held at once


class Scatter:
    """Points that are normal around places. With no places, they are spread evenly over the city."""

    def __init__(self, places: list[Place] | None, city: City, key: str) -> None:
        self.city, self.key = city, key
        if places is None:
            self.at = city.centers
            self.spread_km = np.full(len(city.cells), city.edge_km / 2)
            self.weight = np.array([h3.cell_area(cell) for cell in city.cells])
        else:
            places = [place for place in places if place.weight]
            self.at = np.array([place.at for place in places])
            self.spread_km = np.array([place.spread_km for place in places], float)
            self.weight = np.array([place.weight for place in places], float)
            self._check_places()
        self._spots, self._running = to_spots(as_points(self.at)), running_shares(self.weight)

    def draw(self, count: int, streams: Streams) -> Points:
        """A larger `count` keeps the smaller one's points."""
        return self._inside(count, streams, lambda rows, luck: self._running.searchsorted(luck, "right"))

    def draw_near(self, origins: Points, decay_km: float, streams: Streams) -> Points:
        """A point for each origin, picking places by weight × exp(−distance / `decay_km`)."""
        if math.isinf(decay_km):
            return self.draw(len(origins), streams)

        def pick_near(rows: Ints, luck: Floats) -> Ints:
            spots, picked, size = (
                to_spots(origins.take(rows, 0)),
                np.empty(len(rows), np.intp),
                _TABLE_SIZE // len(self.at) + 1,
            )
            for part in (slice(first, first + size) for first in range(0, len(rows), size)):
                # NumPy's arcsines and powers take a fifth of a compiled loop's time.
                pull = np.arcsin(_half_chords(self._spots, spots[part]))
                pull -= pull.min(axis=0)
                pull *= -2 * EARTH_KM / decay_km
                picked[part] = _pick_each(np.exp(pull, out=pull), self.weight, luck[part].copy())
            return picked

        return self._inside(len(origins), streams, pick_near)

    def _inside(self, count: int, streams: Streams, choose: Callable[[Ints, Floats], Ints]) -> Points:
        points, rows = np.empty((count, 2)), np.arange(count)
        for attempt in range(_MOST_TRIES):
            if not len(rows):
                return points
            luck = streams.rng(self.key, attempt).random((len(rows), 3))
            place, turn = choose(rows, luck[:, 0]), 2 * np.pi * luck[:, 2]
            at, km = self.at.take(place, 0), self.spread_km[place] * np.sqrt(-2 * np.log1p(-luck[:, 1]))  # Box-Muller
            points[rows] = drawn = np.where(km[:, None] > 0, offset(at, km * np.cos(turn), km * np.sin(turn)), at)
            outside = rows[self.city.outside(to_spots(drawn))]
            if len(outside) == len(rows) > 5000:
                break
            rows = outside
        raise InputError(f"{self.key}: almost no point falls in the city; lower `spread` or enlarge the city")

    def _check_places(self) -> None:
        gap_km = distance_km(self.at, self.city.centers[self.city.cell_of(self.at)]) - 2 * self.city.edge_km
        hopeless = ~self.city.contains(self.at) & ((self.spread_km == 0) | (gap_km > 4 * self.spread_km))
        if hopeless.all():
            swapped = self.city.contains(self.at[:, ::-1]).any()
            advice = "; are latitude and longitude swapped?" if swapped else ""
            raise InputError(f"{self.key}: no place is in the city, such as {self.at[0].tolist()}{advice}")


def running_shares(weights: Floats) -> Floats:
    """Search these from the right for uniform numbers, to pick by weight. A weight of 0 is never picked."""
    running = np.cumsum(weights)
    return running / running[-1]


@compiled
def _half_chords(places: Spots, origins: Spots) -> Floats:
    """By place and origin."""
    halves = np.empty((len(places), len(origins)))
    x, y, z = origins["x"].copy(), origins["y"].copy(), origins["z"].copy()
    for row, place in enumerate(places):
        at_x, at_y, at_z = place.x, place.y, place.z
        for i in range(len(x)):
            halves[row, i] = min(math.sqrt((x[i] - at_x) ** 2 + (y[i] - at_y) ** 2 + (z[i] - at_z) ** 2) / 2, 1.0)
    return halves


@compiled
def _pick_each(pull: Floats, weight: Floats, luck: Floats) -> Ints:
    """A place for each column of `pull`."""
    total, picked = np.zeros(len(luck)), np.zeros(len(luck), np.intp)
    for place in range(len(weight)):
        for i in range(len(luck)):
            total[i] = pull[place, i] = total[i] + weight[place] * pull[place, i]
    for place in range(len(weight)):
        for i in range(len(luck)):
            picked[i] += pull[place, i] <= luck[i] * total[i]
    return picked
