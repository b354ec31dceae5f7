"""Online TD matching, after the winner of the KDD Cup 2020 and the production matchers that it resembles."""

import copy
from typing import Annotated

import numpy as np
from pydantic import Field

import dds
from dds.arrays import Floats, Ints, Points
from dds.strategies.match_by_value import best_matches

PERIOD_S = 600.0
_SHIFTS = np.array([[0, 0], [1, 3], [2, 2], [3, 1]]) / 4  # of each grid, in tiles
_MOST_TILES = 500  # along a grid's side
_FIRST_BOOST = 8  # practice begins at so many times the learning rate, since a few nights are little to learn from
_PRACTICE_ORDERS = 20_000  # it plays no more past nights once they hold so many


class TDMatch(dds.Strategy):
    """Match for the most fare plus gain in the value of the driver's place, and learn those values as it goes."""

    discount: Annotated[float, Field(gt=0, lt=1)] = 0.9  # γ, for each 10 minutes
    learning_rate: Annotated[float, Field(ge=0, le=1)] = 0.025
    tile: Annotated[dds.Distance, Field(gt=0)] | None = None  # a grid's spacing; by default the matching radius
    refuse: bool = True  # may leave an order that is worth less than the driver's place
    practice: Annotated[int, Field(ge=0)] = 20  # the most past nights that it plays first; with 0, values start at 0

    def prepare(self, history: dds.History) -> None:
        self.values = history.once((type(self), repr(self)), lambda: self._practised(history)).copy()
        self._last_s = -np.inf

    def match(self, view: dds.View) -> dds.Matches | None:
        orders, drivers, waited_s = view.orders, view.drivers, min(view.now_s - self._last_s, PERIOD_S)
        self._last_s = view.now_s
        if not len(drivers):
            return None
        tiles = self.values.tiles(drivers.position)
        here = self.values.at(tiles)
        error, matches = (self.discount ** (waited_s / PERIOD_S) - 1) * here, None
        if len(orders):
            there = self.values.at(self.values.tiles(orders.destination))

            def weight(order: Ints, driver: Ints, job_s: Floats) -> Floats:
                return orders.fare[order] + self.discount ** (job_s / PERIOD_S) * there[order] - here[driver]

            matches = best_matches(view, lambda p: p.success * weight(p.order, p.driver, p.job_s), self.refuse)
            assert matches
            order, driver = orders.rows(matches.order_ids), drivers.rows(matches.driver_ids)
            pickup_s = view.travel_s(drivers.position[driver], orders.origin[order], drivers.speed_kmh[driver])
            quoted_s = orders.waited_s[order] + pickup_s
            success = view.rules.success(pickup_s, quoted_s.clip(0), drivers.group[driver])
            error[driver] = success * weight(order, driver, pickup_s - quoted_s.clip(max=0) + orders.service_s[order])
        self.values.learn(tiles, error, self.learning_rate)
        return matches

    def _practised(self, history: dds.History) -> "TiledValues":
        player, played = copy.copy(self), 0
        player.values = TiledValues(history.city, self.tile or max(history.rules.radius_km, history.city.edge_km / 4))
        for number, night in enumerate(history.nights(self.practice)):
            player.learning_rate = min(self.learning_rate * max(_FIRST_BOOST * (1 - number / self.practice), 1), 1)
            simulation, player._last_s = dds.Simulation(night), -np.inf
            while simulation.advance():
                simulation.match(player.match(simulation.view()) or dds.Matches([], []))
            if (played := played + len(night.orders)) >= _PRACTICE_ORDERS:
                break
        return player.values


class TiledValues:
    """A value for every place: the mean of its tiles in a few square grids, each shifted a little (tile coding)."""

    def __init__(self, city: dds.City, tile_km: float) -> None:
        half_km = np.abs(city.to_plane(city.centers)).max() + city.edge_km
        self._city, self._tile_km = city, max(tile_km, 2 * half_km / _MOST_TILES)
        self._side = 2 * int(half_km / self._tile_km) + 4
        self._weights = np.zeros(len(_SHIFTS) * self._side**2)

    def copy(self) -> "TiledValues":
        return copy.deepcopy(self)

    def tiles(self, points: Points) -> Ints:
        """Each point's tile in each grid. A point beyond the grids counts to their edge."""
        at = self._city.to_plane(points)[:, None] / self._tile_km + _SHIFTS + self._side // 2
        column, line = at.clip(0, self._side - 1).astype(np.intp).T
        return (column.T * self._side + line.T) * len(_SHIFTS) + np.arange(len(_SHIFTS))

    def at(self, tiles: Ints) -> Floats:
        return self._weights[tiles].mean(axis=1)

    def learn(self, tiles: Ints, error: Floats, rate: float) -> None:
        """Move each tile by its points' mean TD error, as far as that many steps of `rate` would, so never past it."""
        used, place, count = np.unique(tiles.ravel(), return_inverse=True, return_counts=True)
        self._weights[used] += np.bincount(place, error.repeat(len(_SHIFTS))) / count * (1 - (1 - rate) ** count)
