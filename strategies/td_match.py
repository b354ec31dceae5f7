"""Online TD matching, after the winner of the KDD Cup 2020 and the production matchers that it resembles."""

import copy
from typing import Annotated

import numpy as np
from pydantic import Field

import dds
from dds.arrays import Floats, Ints, Points
from dds.compiled import compiled
from dds.strategies.match_by_value import best_matches

PERIOD_S = 600.0
_SHIFTS = np.array([[0, 0], [1, 3], [2, 2], [3, 1]]) / 4  # of each grid, in tiles
_SHARES = np.full(len(_SHIFTS), 1 / len(_SHIFTS))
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
        self.values = copy.deepcopy(history.once((type(self), repr(self)), lambda: self._practised(history)))
        self._last_s = -np.inf

    def match(self, view: dds.View) -> dds.Matches | None:
        orders, drivers, waited_s = view.orders, view.drivers, min(view.now_s - self._last_s, PERIOD_S)
        self._last_s = view.now_s
        if not len(drivers):
            return None
        tiles = self.values.tiles(drivers.position)
        here = self.values.at(tiles)
        error = (self.discount ** (waited_s / PERIOD_S) - 1) * here

        def weight(pairs: dds.Pairs) -> Floats:
            there = self.values.at(self.values.tiles(orders.destination))[pairs.order]
            after = orders.fare[pairs.order] + self.discount ** (pairs.job_s / PERIOD_S) * there
            return np.asarray(pairs.success * (after - here[pairs.driver]))

        if (matches := best_matches(view, weight, self.refuse)) and np.size(matches.order_ids):
            order, driver = orders.rows(matches.order_ids), drivers.rows(matches.driver_ids)
            error[driver] = weight(dds.Pairs(orders, drivers, order, driver, view.pickup_km(order, driver)))
        self.values.learn(tiles, error, self.learning_rate)
        return matches

    def _practised(self, history: dds.History) -> "TiledValues":
        player, played = copy.copy(self), 0
        player.values = TiledValues(history.city, self.tile or max(history.rules.radius_km, history.city.edge_km / 4))
        for number, night in enumerate(history.nights(self.practice)):
            player.learning_rate = min(self.learning_rate * max(_FIRST_BOOST * (1 - number / self.practice), 1), 1)
            simulation, player._last_s = dds.Simulation(night), -np.inf
            while simulation.advance():
                if (matches := player.match(simulation.view())) and np.size(matches.order_ids):
                    simulation.match(matches)
            if (played := played + len(night.orders)) >= _PRACTICE_ORDERS:
                break
        return player.values


class TiledValues:
    """A value for every place: the mean of its tiles in a few square grids, each shifted a little (tile coding)."""

    def __init__(self, city: dds.City, tile_km: float) -> None:
        half_km = np.abs(city.to_plane(city.centers)).max() + city.edge_km
        tile_km, degree_km = max(tile_km, 2 * half_km / _MOST_TILES), city.straight_km((0, 0), (1, 0))
        self._center = np.array(city.center)
        self._per_degree = np.array([1, np.cos(np.radians(self._center[0]))]) * degree_km / tile_km
        self._side = 2 * int(half_km / tile_km) + 4
        self._weights = np.zeros(len(_SHIFTS) * self._side**2)
        self._counts = np.zeros(len(self._weights), np.intp)  # scratch space, all 0 between calls

    def tiles(self, points: Points) -> Ints:
        """Each point's tile in each grid. A point beyond the grids counts to their edge."""
        return _tiles(points, self._center, self._per_degree, self._side)

    def at(self, tiles: Ints) -> Floats:
        return np.asarray(self._weights[tiles] @ _SHARES)

    def learn(self, tiles: Ints, error: Floats, rate: float) -> None:
        """Move each tile by its points' mean TD error, as far as that many steps of `rate` would, so never past it."""
        _learn(self._weights, self._counts, tiles, error, float(rate))


@compiled
def _tiles(points: Points, center: Points, per_degree: Floats, side: int) -> Ints:
    tiles = np.empty((len(points), len(_SHIFTS)), np.intp)
    for i in range(len(points)):
        north = (points[i, 0] - center[0]) * per_degree[0] + side // 2
        east = ((points[i, 1] - center[1] + 180) % 360 - 180) * per_degree[1] + side // 2
        for grid in range(len(_SHIFTS)):
            column = int(min(max(east + _SHIFTS[grid, 0], 0), side - 1))
            line = int(min(max(north + _SHIFTS[grid, 1], 0), side - 1))
            tiles[i, grid] = (column * side + line) * len(_SHIFTS) + grid
    return tiles


@compiled(allocates=False)
def _learn(weights: Floats, counts: Ints, tiles: Ints, error: Floats, rate: float) -> None:
    for tile in tiles.flat:
        counts[tile] += 1
    for i in range(len(tiles)):
        for tile in tiles[i]:
            weights[tile] += error[i] / counts[tile] * (1 - (1 - rate) ** counts[tile])
    for tile in tiles.flat:
        counts[tile] = 0
