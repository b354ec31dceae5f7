"""The zones that a program plans over, laid out around past demand, and the arcs that join them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import dds

Array = NDArray[Any]

_LEAST_SHARE = 0.005  # a zone with less of the demand merges into one twice as wide
_FEW_ZONES = 30  # so few quiet zones are not worth merging
_NEAREST, _BUSIEST = 9, 4  # the arcs out of a zone


class ZoneMap:
    """Zones are one matching radius wide where orders start, and wider where few do, so any city has few of them."""

    def __init__(self, city: dds.City, rules: dds.Rules, origins: Array) -> None:
        self.city, cells = city, city.cell_of(origins)
        self.of_cell, centers = _merged_zones(city, city.edge_km if rules.same_cell else rules.radius_km, cells)
        zone = self.of_cell[cells]
        self.order_count = np.bincount(zone, minlength=len(centers))
        by_zone = np.argsort(zone, kind="stable")
        self._origins, self._first = origins[by_zone], self.order_count.cumsum() - self.order_count
        self.sites = _sites(city, centers, origins, zone)
        """Where each zone's demand is centred."""
        self.parts = _parts(city, rules, self._origins, zone[by_zone], len(self))
        """How many drivers it takes to have all of each zone's demand in reach."""
        self.km = city.travel_km(self.sites[:, None], self.sites)
        self.source, self.sink = _arcs(self.km, self.order_count)
        """The two ends of each arc, by source. Every zone has an arc to itself."""
        self.arc_km, self.is_loop = self.km[self.source, self.sink], self.source == self.sink

    def __len__(self) -> int:
        return len(self.order_count)

    def total(self, cells: Array, weights: Array | None = None) -> Array:
        """Count things by zone, given their cells."""
        return np.bincount(self.of_cell[cells], weights, len(self))

    def places(self, zone: Array, rng: np.random.Generator) -> Array:
        """Where to wait in each given zone: at its site or, if it has several parts, where some order has started."""
        places, wide = self.sites[zone], self.parts[zone] > 1
        if wide.any():
            places[wide] = self._origins[self._first[zone[wide]] + rng.integers(self.order_count[zone[wide]])]
        return places


def central_rows(city: dds.City, points: Array, zone: Array) -> Array:
    """For each zone that has points, in order, the row of the one nearest their mean.

    The mean itself may lie in a river.
    """
    plane = city.to_plane(points)
    count = np.maximum(np.bincount(zone), 1)
    mean = np.column_stack([np.bincount(zone, axis) / count for axis in plane.T])
    rows = np.lexsort((((plane - mean[zone]) ** 2).sum(axis=1), zone))
    return np.asarray(rows[np.diff(zone[rows], prepend=-1) > 0])


def _merged_zones(city: dds.City, width_km: float, order_cells: Array) -> tuple[Array, Array]:
    """The zone of each cell, and the centre of each zone's central cell."""
    demand = np.bincount(order_cells, minlength=len(city.cells))
    of_cell, left = np.zeros(len(demand), np.intp), np.arange(len(demand))
    enough, width_km = max(_LEAST_SHARE * len(order_cells), 1), max(width_km, city.edge_km)
    while len(left):
        zone = city.zones(width_km).of_cell[left]
        busy = np.bincount(zone, demand[left])[zone] >= enough
        done = busy | (len(np.unique(zone[~busy])) <= _FEW_ZONES)
        of_cell[left[done]] = of_cell.max() + 1 + zone[done]
        left, width_km = left[~done], 2 * width_km
    of_cell = np.unique(of_cell, return_inverse=True)[1]
    centers = city.centers[central_rows(city, city.centers, of_cell)]
    # What no path joins to a zone's centre, such as the other shore, becomes a zone of its own.
    cut_off = np.isinf(city.travel_km(city.centers, centers[of_cell]))
    of_cell = np.unique(2 * of_cell + cut_off, return_inverse=True)[1]
    return of_cell, city.centers[central_rows(city, city.centers, of_cell)]


def _sites(city: dds.City, centers: Array, origins: Array, zone: Array) -> Array:
    sites, rows = centers.copy(), central_rows(city, origins, zone)
    sites[zone[rows]] = origins[rows]
    return sites


def _parts(city: dds.City, rules: dds.Rules, origins: Array, zone: Array, zone_count: int) -> Array:
    """One over the chance that two orders of a zone lie in reach of each other. `zone` is sorted."""
    if rules.same_cell:
        near = np.diff(city.cell_of(origins)) == 0
    else:
        near = city.straight_km(origins[:-1], origins[1:]) <= rules.radius_km
    together = zone[:-1] == zone[1:]
    pairs, hits = (np.bincount(zone[1:], each, zone_count) for each in (together, together & near))
    return np.asarray(np.round((pairs + 1) / (hits + 1)))


def _arcs(km: Array, order_count: Array) -> tuple[Array, Array]:
    """Both ways between each zone and the nearest and the busiest ones, wherever a path leads."""
    joined = np.eye(len(km), dtype=bool)
    np.put_along_axis(joined, km.argsort(axis=1, kind="stable")[:, :_NEAREST], True, axis=1)
    reachable_count = np.where(np.isfinite(km), order_count, -1)
    np.put_along_axis(joined, (-reachable_count).argsort(axis=1, kind="stable")[:, :_BUSIEST], True, axis=1)
    source, sink = ((joined | joined.T) & np.isfinite(km)).nonzero()
    return source, sink
