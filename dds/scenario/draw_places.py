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
from dds.space.sphere import EARTH_KM, Spots, as_points, offset_each, to_spots, to_starts
from dds.space.travel import distance_km

_MOST_TRIES = 2000
_TABLE_SIZE = 100_000  # of origins by places, held at once


class Scatter:
    """Points that are normal around places. With no places, they are spread evenly over the city."""

    def __init__(self, places: list[Place] | None, city: City, key: str) -> None:
        self.city, self.key = city, key
        if places is None:
            self.at = city.centers.copy()
            self.spread_km = np.full(len(city.cells), city.edge_km / 2)
            self.weight = np.array([h3.cell_area(cell) for cell in city.cells])
        else:
            places = [place for place in places if place.weight]
            self.at = np.array([place.at for place in places])
            self.spread_km = np.array([place.spread_km for place in places], float)
            self.weight = np.array([place.weight for place in places], float)
            self._check_places()
        self._spots, self._running = to_spots(as_points(self.at)), running_shares(self.weight)
        self._starts, self._room_km = to_starts(self.at), city.room_km(self.at)

    def draw(self, count: int, streams: Streams) -> Points:
        """A larger `count` keeps the smaller one's points."""
        return self._inside(count, streams, lambda rows, luck: pick(self._running, luck))

    def draw_near(self, origins: Points, decay_km: float, streams: Streams) -> Points:
        """A point for each origin, picking places by weight × exp(−distance / `decay_km`)."""
        if math.isinf(decay_km):
            return self.draw(len(origins), streams)
        spots, size = to_spots(origins), _TABLE_SIZE // len(self.at) + 1

        def pick_near(rows: Ints, luck: Floats) -> Ints:
            if len(rows) > size:
                parts = (slice(first, first + size) for first in range(0, len(rows), size))
                return np.concatenate([pick_near(rows[part], luck[part]) for part in parts])
            # NumPy's arcsines and powers take a fifth of a compiled loop's time.
            pull = _half_chords(self._spots, spots, rows)
            _past_the_nearest(np.arcsin(pull, pull), -2 * EARTH_KM / decay_km)
            return _pick_each(np.exp(pull, pull), self.weight, luck)

        return self._inside(len(origins), streams, pick_near)

    def _inside(self, count: int, streams: Streams, choose: Callable[[Ints, Floats], Ints]) -> Points:
        points = np.empty((count, 2))
        rows: Ints = np.arange(count)
        for attempt in range(_MOST_TRIES):
            if not len(rows):
                return points
            luck, near, turn = _by_use(streams.rng(self.key, attempt).random((len(rows), 3)))
            place = choose(rows, luck)
            km, east_km, north_km = _normal_offsets(self.spread_km, place, np.log1p(near, near), turn)
            drawn = offset_each(self._starts, place, east_km, north_km)
            doubtful = _put(points, rows, drawn, km, place, self.at, self._room_km)
            outside = doubtful[self.city.outside(to_spots(points.take(doubtful, 0)))] if len(doubtful) else doubtful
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
    """What `pick` needs to pick by weight."""
    running = np.cumsum(weights)
    return running / running[-1]


@compiled
def pick(running: Floats, luck: Floats) -> Ints:
    """A row for each uniform number; never one of weight 0. With no branch, it is 4 times as fast as `searchsorted`."""
    picked, width = np.zeros(len(luck), np.intp), len(running)
    while width > 1:
        half = width >> 1
        for i in range(len(luck)):
            picked[i] += half * (running[picked[i] + half - 1] <= luck[i])
        width -= half
    return picked


@compiled
def _by_use(luck: Floats) -> tuple[Floats, Floats, Floats]:
    """Each point's three uniform numbers: that of its place, minus that of its distance, and its direction."""
    place, near, turn = np.empty(len(luck)), np.empty(len(luck)), np.empty(len(luck))
    for i in range(len(luck)):
        place[i], near[i], turn[i] = luck[i, 0], -luck[i, 1], 2 * math.pi * luck[i, 2]
    return place, near, turn


@compiled
def _normal_offsets(spread_km: Floats, place: Ints, logarithm: Floats, turn: Floats) -> tuple[Floats, Floats, Floats]:
    """Each point's km from its place: in all, east and north. This is the Box-Muller transform."""
    km, east_km, north_km = np.empty(len(place)), np.empty(len(place)), np.empty(len(place))
    for i in range(len(place)):
        length, angle = spread_km[place[i]] * math.sqrt(-2 * logarithm[i]), turn[i]
        km[i], east_km[i], north_km[i] = length, length * math.cos(angle), length * math.sin(angle)
    return km, east_km, north_km


@compiled
def _put(points: Points, rows: Ints, drawn: Points, km: Floats, place: Ints, at: Points, room_km: Floats) -> Ints:
    """Fill in some rows of `points`, exactly at the place where `km` is 0. Return those that may be outside."""
    doubtful, count = np.empty(len(rows), np.intp), 0
    for i, row in enumerate(rows):
        for axis in range(2):
            points[row, axis] = drawn[i, axis] if km[i] > 0 else at[place[i], axis]
        doubtful[count] = row
        count += km[i] >= room_km[place[i]]
    return doubtful[:count]


@compiled
def _half_chords(places: Spots, origins: Spots, rows: Ints) -> Floats:
    """By place, and by some rows of the origins."""
    count = len(rows)
    halves, x, y, z = np.empty((len(places), count)), np.empty(count), np.empty(count), np.empty(count)
    for i, row in enumerate(rows):
        x[i], y[i], z[i] = origins[row].x, origins[row].y, origins[row].z
    for row, place in enumerate(places):
        at_x, at_y, at_z = place.x, place.y, place.z
        for i in range(count):
            halves[row, i] = min(math.sqrt((x[i] - at_x) ** 2 + (y[i] - at_y) ** 2 + (z[i] - at_z) ** 2) / 2, 1.0)
    return halves


@compiled
def _past_the_nearest(angles: Floats, scale: float) -> None:
    """Take each column's least from it, so that its powers cannot all be 0, and multiply by `scale`."""
    least = angles[0].copy()
    for place in range(len(angles)):
        for i in range(len(least)):
            least[i] = min(least[i], angles[place, i])
    for place in range(len(angles)):
        for i in range(len(least)):
            angles[place, i] = (angles[place, i] - least[i]) * scale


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
