"""The zones that a program plans over, laid out around past demand, and the arcs that join them."""

import numpy as np

import dds
from dds.arrays import Bools, Floats, Ints, Points

_ENOUGH_ORDERS = 10_000  # to lay zones out by
_LEAST_SHARE = 0.005  # a zone with less of the demand merges into one twice as wide
_FEW_ZONES = 30  # so few quiet zones are not worth merging
_NEAREST, _BUSIEST = 9, 4  # the zones that each one is joined to
_NEIGHBOURLY = 1.2  # in radii: a driver at one site has a good part of a zone so near in reach


class ZoneMap:
    """Zones are one matching radius wide where orders start, and wider where few do, so any city has few of them."""

    def __init__(self, city: dds.City, rules: dds.Rules, origins: Points, trip_s: Floats) -> None:
        self._city, self._radius_km = city, rules.radius_km
        origins = origins[:: len(origins) // _ENOUGH_ORDERS + 1]
        cells = city.cell_of(origins)
        self.of_cell, centers = _merged_zones(city, 0 if rules.same_cell else rules.radius_km, cells)
        zone = self.of_cell[cells]
        self.order_count = count = np.bincount(zone, minlength=len(centers))
        by_zone = np.argsort(zone, kind="stable")
        self._origins, self._first = origins[by_zone], count.cumsum() - count
        self.sites = centers
        """Where each zone's demand is centred."""
        self.sites[count > 0] = origins[central_rows(city, origins, zone)]
        self.parts = _parts(city, rules, self._origins, zone[by_zone], len(self))
        """How many drivers it takes to have all of each zone's demand in reach."""
        self._covered_share = float(self._at_sites(origins, cells).mean())

        km = city.travel_km(self.sites[:, None], self.sites)
        self.tail, self.head = _arcs(km, count, city.adjacent(self.of_cell))
        """The two ends of each arc, by tail. Every zone has an arc to itself."""
        self.arc_km, self.is_loop = km[self.tail, self.head], self.tail == self.head
        apart_km = city.straight_km(self.sites[self.tail], self.sites[self.head])
        in_reach = (apart_km <= _NEIGHBOURLY * rules.radius_km) & (not rules.same_cell)
        self.near_arcs = (self.is_loop | in_reach).nonzero()[0]
        """The arcs whose tail has a good part of the head in reach."""
        self.reach_km = 0.0 if rules.same_cell else rules.radius_km * rules.detour
        """So far before the end of a ride, its driver can be matched to an order there."""

        pickup_km = min(rules.radius_km * rules.detour, self.arc_km.max()) / 2
        self.job_s = max(float(np.median(trip_s) + pickup_km / rules.empty_speed_kmh * 3600), rules.step_s)
        """The city's scale of time: the median trip, and a pickup from half the radius."""

    def __len__(self) -> int:
        return len(self.order_count)

    def total(self, cells: Ints | slice, weights: Floats | None = None) -> Floats:
        """Add things up by zone, given their cells."""
        return np.bincount(self.of_cell[cells], weights, len(self)).astype(float)

    def places(self, zone: Ints, rng: np.random.Generator) -> Points:
        """Where to wait in each given zone: at its site or, if it has several parts, where some order has started."""
        places, wide = self.sites[zone], self.parts[zone] > 1
        if wide.any():
            places[wide] = self._origins[self._first[zone[wide]] + rng.integers(self.order_count[zone[wide]])]
        return places

    def covers(self, origins: Points, cells: Ints) -> bool:
        """False when far fewer of these orders start at the sites than did of those that the zones were laid out by."""
        usual = self._covered_share * len(origins)
        return bool(self._at_sites(origins, cells).sum() >= 0.7 * usual - np.sqrt(usual) - 1)

    def _at_sites(self, origins: Points, cells: Ints) -> Bools:
        return self._city.straight_km(origins, self.sites[self.of_cell[cells]]) <= self._radius_km / 2


def central_rows(city: dds.City, points: Points, zone: Ints) -> Ints:
    """For each zone that has points, in order, the row of the one nearest their mean, which may lie in a river."""
    plane, count = city.to_plane(points), np.maximum(np.bincount(zone), 1)
    off_center = np.hypot(*(axis - (np.bincount(zone, axis) / count)[zone] for axis in plane.T))
    rows = np.lexsort((off_center, zone))
    return np.asarray(rows[np.diff(zone[rows], prepend=-1) > 0])


def _merged_zones(city: dds.City, width_km: float, order_cells: Ints) -> tuple[Ints, Points]:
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


def _parts(city: dds.City, rules: dds.Rules, origins: Points, zone: Ints, zone_count: int) -> Floats:
    """One over the chance that two orders of a zone lie in reach of each other. `zone` is sorted."""
    if rules.same_cell:
        near = np.diff(city.cell_of(origins)) == 0
    else:
        near = city.straight_km(origins[:-1], origins[1:]) <= rules.radius_km
    together = zone[:-1] == zone[1:]
    pairs, hits = (np.bincount(zone[1:], each, zone_count) for each in (together, together & near))
    return np.asarray(np.round((pairs + 1) / (hits + 1)))


def _arcs(km: Floats, order_count: Ints, adjacent: Ints) -> tuple[Ints, Ints]:
    """Both ways between each zone and the adjacent, the nearest and the busiest ones, wherever a path leads."""
    joined = np.eye(len(km), dtype=bool)
    joined[*adjacent] = True
    quietness = np.where(np.isfinite(km), -order_count, 1)
    for rank, count in ((km, _NEAREST), (quietness, _BUSIEST)):
        np.put_along_axis(joined, rank.argsort(axis=1, kind="stable")[:, :count], True, axis=1)
    tail, head = ((joined | joined.T) & np.isfinite(km)).nonzero()
    return tail, head
