"""Drawing points in the city, around weighted places or evenly."""

from collections.abc import Callable

import h3
import numpy as np

from dds.arrays import Floats, Ints, Points
from dds.errors import InputError
from dds.scenario.schema import Place
from dds.scenario.streams import Streams
from dds.space.city import City
from dds.space.sphere import offset
from dds.space.travel import distance_km

_MOST_TRIES = 2000
_TABLE_SIZE = 1_000_000  # of origins by places, held at once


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
            self.spread_km = np.array([place.spread_km for place in places])
            self.weight = np.array([place.weight for place in places])
            self._check_places()

    def draw(self, count: int, streams: Streams) -> Points:
        """A larger `count` keeps the smaller one's points."""
        return self._inside(count, streams, lambda rows, luck: pick(self.weight, luck))

    def draw_near(self, origins: Points, decay_km: float, streams: Streams) -> Points:
        """A point for each origin, picking places by weight × exp(−distance / `decay_km`)."""
        if np.isinf(decay_km):
            return self.draw(len(origins), streams)

        def pick_near(rows: Ints, luck: Floats) -> Ints:
            picked = np.empty(len(rows), np.intp)
            for part in np.array_split(np.arange(len(rows)), 1 + len(rows) * len(self.at) // _TABLE_SIZE):
                km = distance_km(origins[rows[part], None], self.at)
                running = np.cumsum(self.weight * np.exp((km.min(axis=1, keepdims=True) - km) / decay_km), axis=1)
                picked[part] = (running <= luck[part, None] * running[:, -1:]).sum(axis=1)
            return picked

        return self._inside(len(origins), streams, pick_near)

    def _inside(self, count: int, streams: Streams, choose: Callable[[Ints, Floats], Ints]) -> Points:
        points, rows = np.empty((count, 2)), np.arange(count)
        for attempt in range(_MOST_TRIES):
            if not len(rows):
                return points
            place_luck, length_luck, turn = streams.rng(self.key, attempt).random((len(rows), 3)).T
            place = choose(rows, place_luck)
            km = self.spread_km[place] * np.sqrt(-2 * np.log1p(-length_luck))  # Box-Muller
            drawn = offset(self.at[place], km * np.cos(2 * np.pi * turn), km * np.sin(2 * np.pi * turn))
            points[rows] = np.where(km[:, None] > 0, drawn, self.at[place])
            outside = rows[~self.city.contains(points[rows])]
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


def pick(weights: Floats, luck: Floats) -> Ints:
    """Indexes in proportion to weight, from uniform numbers in [0, 1). A weight of 0 is never picked."""
    running = np.cumsum(weights)
    return np.searchsorted(running / running[-1], luck, side="right")
