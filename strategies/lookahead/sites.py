"""Sites: the places at which a driver's worth is kept, and the ways between them."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

import dds
from dds.arrays import Bools, Floats, Ints, Points
from dds.compiled import compiled

_KM_PER_DEGREE = 111.195
_PER_RADIUS = 3.5  # grid nodes along one matching radius
_MOST_NODES = 40_000
_LEAST_FINE, _MOST_FINE = 450, 2000  # sites where the orders are; about half as many cover the rest
_MOST_IN_REACH = 64
_HEADINGS = 8


class Links(NamedTuple):
    """A row per site."""

    reach: Ints
    """The sites whose drivers can take an order that starts here, nearest first and then -1."""
    pickup_km: Floats
    ways: Ints
    """The site itself, then the next site in each heading, or itself again where there is none."""
    way_km: Floats


class Sites:
    """Nodes of a square grid: all those around `busy` points, and a coarse net over the rest.

    Where matches must stay within a cell, the sites are the cells.
    """

    def __init__(self, city: dds.City, rules: dds.Rules, busy: Points) -> None:
        self._center = city.center
        self._degree_km = _KM_PER_DEGREE * np.array([1, max(math.cos(math.radians(city.center[0])), 0.01)])
        centers = self.flat(city.centers)
        low, size = centers.min(axis=0) - city.edge_km, np.ptp(centers, axis=0) + 2 * city.edge_km
        wanted_km = city.edge_km / 3 if rules.same_cell else rules.radius_km / _PER_RADIUS
        spacing_km = max(min(wanted_km, size.max() / 16), math.sqrt(size.prod() / _MOST_NODES))
        shape = (size / spacing_km).astype(int) + 2
        steps = np.indices(shape).reshape(2, -1).T
        self.frame: Floats = np.concatenate([city.center + low / self._degree_km, spacing_km / self._degree_km])
        """The latitude and longitude of the grid's first node, and its spacing in each."""
        nodes = self.frame[:2] + steps * self.frame[2:]
        nodes[:, 1] = (nodes[:, 1] + 180) % 360 - 180
        chosen = nodes[:0] if rules.same_cell else nodes[self._chosen(city, nodes, steps, busy)]
        self.points: Points = chosen if len(chosen) else np.array(city.centers)
        self._tree = KDTree(self.flat(self.points))
        self.grid: Ints = self._tree.query(self.flat(nodes))[1].reshape(shape)
        """The site nearest to each node."""
        apart_km, near = self._tree.query(self._tree.data, range(1, min(_MOST_IN_REACH, len(self)) + 1))
        self.links = Links(*self._reach(city, rules, spacing_km, near, apart_km), *self._ways(city, near))
        self.wide: Bools = np.bincount(self.grid.ravel(), minlength=len(self)) > 2
        """Whether a site stands for several nodes, so that a driver at its edge is far from its point."""

    def __len__(self) -> int:
        return len(self.points)

    def of(self, points: Points) -> Ints:
        """The site of each point."""
        return _sites_of(self.frame, self.grid, np.array(points))

    def flat(self, points: Points) -> Floats:
        """(north, east) km from the centre."""
        return np.asarray(((points - self._center + 180) % 360 - 180) * self._degree_km)

    def _chosen(self, city: dds.City, nodes: Points, steps: Ints, busy: Points) -> Ints:
        inside = city.contains(nodes).nonzero()[0]
        visited = np.unique(np.round(self.flat(busy) / (self.frame[2:] * self._degree_km)), axis=0)
        fine_count = min(max(len(visited), _LEAST_FINE), _MOST_FINE)
        stride = max(2, math.ceil(math.sqrt(2 * len(inside) / fine_count)))
        # The distance to the eighth nearest point, so that a stray one draws no sites.
        apart_km = KDTree(self.flat(busy)).query(self.flat(nodes[inside]), [min(8, len(busy))])[0][:, 0]
        fine = inside[np.argsort(apart_km, kind="stable")[:fine_count]]
        return np.union1d(fine, inside[(steps[inside] % stride == 0).all(axis=1)])

    def _reach(
        self, city: dds.City, rules: dds.Rules, spacing_km: float, near: Ints, apart_km: Floats
    ) -> tuple[Ints, Floats]:
        within_km, size_km = (0.0, 1.2 * city.edge_km) if rules.same_cell else (rules.radius_km, spacing_km)
        site, rank = (apart_km <= within_km).nonzero()
        km = np.full((len(self), rank.max() + 1), np.inf)
        # An order and a driver at one site are still some way apart.
        between_km = city.travel_km(self.points[near[:, : km.shape[1]]], self.points[:, None])
        km[site, rank] = np.hypot(between_km[site, rank], size_km * rules.detour / 2)
        nearest_first = np.argsort(km, axis=1, kind="stable")
        reach = np.where(np.isinf(km), -1, near[:, : km.shape[1]])
        return np.take_along_axis(reach, nearest_first, 1), np.take_along_axis(km, nearest_first, 1)

    def _ways(self, city: dds.City, near: Ints) -> tuple[Ints, Floats]:
        own = np.arange(len(self))
        north, east = np.moveaxis(self._tree.data[near] - self._tree.data[:, None], -1, 0)
        heading = np.round(np.arctan2(north, east) * _HEADINGS / math.tau) % _HEADINGS
        heading[:, 0] = -1
        ways = np.column_stack([near[own, (heading == each).argmax(axis=1)] for each in range(-1, _HEADINGS)])
        km = city.travel_km(self.points[:, None], self.points[ways])
        joined = np.isfinite(km)
        return np.where(joined, ways, own[:, None]), np.where(joined, km, 0.0)


@compiled
def on_grid(frame: Floats, grid: Ints, lat: float, lng: float) -> tuple[float, float]:
    """A point as a row and a column of the grid, with fractions, and short of the last of each."""
    east = lng - frame[1]
    east += 360.0 if east < -180 else -360.0 if east > 180 else 0.0
    row, column = (lat - frame[0]) / frame[2], east / frame[3]
    return min(max(row, 0.0), grid.shape[0] - 1.001), min(max(column, 0.0), grid.shape[1] - 1.001)


@compiled
def _sites_of(frame: Floats, grid: Ints, points: Points) -> Ints:
    sites = np.empty(len(points), np.intp)
    for i in range(len(points)):
        row, column = on_grid(frame, grid, points[i, 0], points[i, 1])
        sites[i] = grid[int(row + 0.5), int(column + 0.5)]
    return sites
