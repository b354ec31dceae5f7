"""Sites: the places at which the value function is kept, and the links between them."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

import dds
from dds.arrays import Floats, Ints, Points
from dds.compiled import compiled

_KM_PER_DEGREE = 111.195
_PER_RADIUS = 3.5  # grid nodes along one matching radius
_MOST_RIDES = 1.25  # nodes are no further apart than so many rides of one period
_MOST_NODES = 40_000
_LEAST_FINE, _MOST_FINE = 450, 2000  # sites where the orders are; about half as many cover the rest
_MOST_IN_REACH = 64
_HEADINGS = 8


class Grid(NamedTuple):
    """A square grid over the city."""

    lat: float
    lng: float
    """Of the south-west node."""
    lat_step: float
    lng_step: float
    spacing_km: float
    site: Ints
    """By row and column: the site nearest to each node."""


class Links(NamedTuple):
    """A row per site."""

    reach: Ints
    """The sites whose drivers can take or chase an order that starts here, nearest first and then -1."""
    pickup_km: Floats
    chase_km: Floats
    """The part of that ride which lies outside the matching radius."""
    ways: Ints
    """The site itself, then the sites that a driver may head for. A way that does not exist is the site again."""
    way_km: Floats


class Sites:
    """Nodes of a square grid: all those around `trip_ends`, and a coarse net over the rest of the city.

    Where matches must stay within a cell, the sites are the cells. `ride_km` is what a driver rides in one period,
    and `chase_km` the furthest that one rides to come in reach of an order.
    """

    def __init__(
        self, city: dds.City, rules: dds.Rules, trip_ends: Points, origins: Points, ride_km: float, chase_km: float
    ) -> None:
        self._center = city.center
        self._degree_km = _KM_PER_DEGREE * np.array([1, max(math.cos(math.radians(city.center[0])), 0.01)])
        centers = self._flat(city.centers)
        low, size = centers.min(axis=0) - city.edge_km, np.ptp(centers, axis=0) + 2 * city.edge_km
        wanted_km = min(rules.radius_km / _PER_RADIUS, _MOST_RIDES * ride_km / rules.detour)
        wanted_km = city.edge_km / 3 if rules.same_cell else wanted_km
        spacing_km = max(min(wanted_km, size.max() / 16), math.sqrt(size.prod() / _MOST_NODES))
        shape = (size / spacing_km).astype(int) + 2
        steps = np.indices(shape).reshape(2, -1).T
        nodes = low + steps * spacing_km
        chosen = nodes[:0] if rules.same_cell else nodes[self._chosen(city, nodes, steps, spacing_km, trip_ends)]
        flat = chosen if len(chosen) else centers
        nearest = KDTree(flat).query(nodes)[1].reshape(shape)
        corner, step = city.center + low / self._degree_km, spacing_km / self._degree_km
        self.grid = Grid._make([*corner.tolist(), *step.tolist(), float(spacing_km), nearest])

        spread_km = np.full(len(flat), (1.2 * city.edge_km if rules.same_cell else spacing_km) / 2)
        if len(chosen):
            flat, spread_km = self._centred(city, flat, spread_km, trip_ends)
        self.points: Points = self._unflat(flat) if len(chosen) else np.array(city.centers)
        tree = KDTree(flat)
        apart_km, near = tree.query(flat, range(1, min(_MOST_IN_REACH, len(flat)) + 1))
        demand = np.bincount(self.of(origins), minlength=len(flat))
        reach = self._reach(city, rules, near, apart_km, spread_km, chase_km)
        self.links = Links(*reach, *self._ways(city, tree, near, apart_km, demand, ride_km / rules.detour))

    def __len__(self) -> int:
        return len(self.points)

    def of(self, points: Points) -> Ints:
        """The site of each point."""
        return _sites_of(self.grid, np.array(points))

    def _flat(self, points: Points) -> Floats:
        """(north, east) km from the centre."""
        return np.asarray(((points - self._center + 180) % 360 - 180) * self._degree_km)

    def _unflat(self, flat: Floats) -> Points:
        return np.asarray((self._center + flat / self._degree_km + 180) % 360 - 180)

    def _chosen(self, city: dds.City, nodes: Floats, steps: Ints, spacing_km: float, trip_ends: Points) -> Ints:
        inside, ends = city.contains(self._unflat(nodes)).nonzero()[0], self._flat(trip_ends)
        fine_count = min(max(len(np.unique(np.round(ends / spacing_km), axis=0)), _LEAST_FINE), _MOST_FINE)
        stride = max(2, math.ceil(math.sqrt(2 * len(inside) / fine_count)))
        # The distance to the eighth nearest point, so that a stray one draws no sites.
        apart_km = KDTree(ends).query(nodes[inside], [min(8, len(ends))])[0][:, 0]
        fine = inside[np.argsort(apart_km, kind="stable")[:fine_count]]
        return np.union1d(fine, inside[(steps[inside] % stride == 0).all(axis=1)])

    def _centred(self, city: dds.City, flat: Floats, spread_km: Floats, trip_ends: Points) -> tuple[Floats, Floats]:
        """Each site moved to the middle of its trip ends, such as a taxi rank, and how far apart those lie."""
        site = self.of(trip_ends)
        offset = self._flat(trip_ends) - flat[site]
        close = np.abs(offset).max(axis=1) < self.grid.spacing_km
        site, offset = site[close], offset[close]
        count = np.bincount(site, minlength=len(flat))
        known = count >= 8
        mean = (
            np.column_stack([np.bincount(site, axis, len(flat)) for axis in offset.T]) / np.maximum(count, 1)[:, None]
        )
        known &= city.contains(self._unflat(flat + mean))
        variance = np.bincount(site, ((offset - mean[site]) ** 2).sum(axis=1), len(flat)) / np.maximum(count, 1)
        return flat + mean * known[:, None], np.where(known, np.sqrt(1.5 * variance), spread_km)

    def _reach(
        self, city: dds.City, rules: dds.Rules, near: Ints, apart_km: Floats, spread_km: Floats, chase_km: float
    ) -> tuple[Ints, Floats, Floats]:
        beyond_km = np.maximum(apart_km - rules.radius_km, 0) * rules.detour
        site, rank = (apart_km <= 0 if rules.same_cell else beyond_km <= chase_km).nonzero()
        km = np.full((len(self), rank.max() + 1), np.inf)
        # An order and a driver at one site are still some way apart.
        between_km = city.travel_km(self.points[near[site, rank]], self.points[site])
        km[site, rank] = np.hypot(between_km, spread_km[site] * rules.detour)
        nearest_first = np.argsort(km, axis=1, kind="stable")
        reach = np.where(np.isinf(km), -1, near[:, : km.shape[1]])
        reach, km, beyond_km = (np.take_along_axis(table, nearest_first, 1) for table in (reach, km, beyond_km))
        return reach, km, beyond_km

    def _ways(
        self, city: dds.City, tree: KDTree, near: Ints, apart_km: Floats, demand: Ints, straight_km: float
    ) -> tuple[Ints, Floats]:
        """In each heading the site a period's ride away, or else the next one; and the busiest site within that."""
        own, flat = np.arange(len(self)), tree.data
        north, east = np.moveaxis(flat[near] - flat[:, None], -1, 0)
        heading = np.round(np.arctan2(north, east) * _HEADINGS / math.tau) % _HEADINGS
        heading[:, 0] = -1
        ways = [own]
        for each in range(_HEADINGS):
            angle = each * math.tau / _HEADINGS
            ahead = tree.query(flat + straight_km * np.array([math.sin(angle), math.cos(angle)]))[1]
            far_enough = np.linalg.norm(flat[ahead] - flat, axis=1) > straight_km / 2
            far_enough &= straight_km > 1.5 * self.grid.spacing_km
            ways.append(np.where(far_enough, ahead, near[own, (heading == each).argmax(axis=1)]))
        busy = np.where((apart_km <= straight_km) & (apart_km > 0), demand[near], 0)
        ways.append(near[own, busy.argmax(axis=1)])
        table = np.column_stack(ways)
        km = city.travel_km(self.points[:, None], self.points[table])
        joined = np.isfinite(km)
        return np.where(joined, table, own[:, None]), np.where(joined, km, 0.0)


@compiled(inner=True, allocates=False)
def on_grid(grid: Grid, lat: float, lng: float) -> tuple[float, float]:
    """A point as a row and a column of the grid, with fractions, and short of the last of each."""
    east = lng - grid.lng
    east += 360.0 if east < -180 else -360.0 if east > 180 else 0.0
    row, column = (lat - grid.lat) / grid.lat_step, east / grid.lng_step
    return min(max(row, 0.0), grid.site.shape[0] - 1.001), min(max(column, 0.0), grid.site.shape[1] - 1.001)


@compiled
def _sites_of(grid: Grid, points: Points) -> Ints:
    sites = np.empty(len(points), np.intp)
    for i in range(len(points)):
        row, column = on_grid(grid, points[i, 0], points[i, 1])
        sites[i] = grid.site[int(row + 0.5), int(column + 0.5)]
    return sites


@compiled
def nearby(
    grid: Grid, origins: Points, positions: Points, least_km: float, most_km: float, wanted: int
) -> tuple[Ints, Ints, Floats]:
    """For each origin, about the `wanted` nearest positions from `least_km` to `most_km` away in a straight line.

    It gives rows of origins, rows of positions, and km. The origins of a crowd each get others of a crowd of positions,
    where a k-d tree would give them all the same few.
    """
    rows, columns = grid.site.shape
    at, following = np.empty((len(positions), 2)), np.empty(len(positions), np.intp)
    last, count = np.empty(rows * columns, np.intp), np.zeros(rows * columns, np.intp)
    for i in range(len(positions)):  # the positions of each square form a ring
        at[i, 0], at[i, 1] = on_grid(grid, positions[i, 0], positions[i, 1])
        square = int(at[i, 0]) * columns + int(at[i, 1])
        following[i] = following[last[square]] if count[square] else i
        if count[square]:
            following[last[square]] = i
        last[square], count[square] = i, count[square] + 1

    first_ring = max(int(0.7 * least_km / grid.spacing_km) - 1, 0)
    stop_ring = min(int(most_km / grid.spacing_km) + 2, max(rows, columns))
    size, room = 0, len(origins) * min(2 * wanted, len(positions))
    origin, position, km = np.empty(room, np.intp), np.empty(room, np.intp), np.empty(room)
    for i in range(len(origins)):
        y, x = on_grid(grid, origins[i, 0], origins[i, 1])
        first = size
        for ring in range(first_ring, stop_ring):
            for row in range(max(int(y) - ring, 0), min(int(y) + ring + 1, rows)):
                for column in range(int(x) - ring, int(x) + ring + 1, 1 if abs(row - int(y)) == ring else 2 * ring):
                    square = row * columns + column
                    for _ in range(min(count[square], wanted) if 0 <= column < columns else 0):
                        last[square] = other = following[last[square]]
                        apart_km = math.hypot(at[other, 0] - y, at[other, 1] - x) * grid.spacing_km
                        if least_km <= apart_km <= most_km and size < first + 2 * wanted:
                            origin[size], position[size], km[size] = i, other, apart_km
                            size += 1
            if size >= first + wanted:
                break
    return origin[:size], position[:size], km[:size]
