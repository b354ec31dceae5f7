"""Sites: the places at which `lookahead` keeps a driver's worth, and the ways between them."""

import math
from typing import NamedTuple

import numba
import numpy as np
from scipy.spatial import KDTree

import dds
from dds.arrays import Floats, Ints, Points
from .tune import T

_MOST_NODES = 40_000
_KM_PER_DEGREE = 111.195


class Map(NamedTuple):
    """Sites in the form that compiled loops use. A site's lists are its rows, nearest first."""

    frame: Floats
    """Latitude and longitude of the grid's first node, and its spacing in each."""
    grid: Ints
    """The site nearest to each node of a square grid."""
    reach: Ints
    """The sites whose drivers can be matched with an order at this one, then -1."""
    pickup_km: Floats
    ways: Ints
    """The sites that a driver can head for."""
    way_km: Floats


def build(city: dds.City, rules: dds.Rules, busy: Points) -> tuple[Map, Points]:
    center = city.center
    degree_km = _KM_PER_DEGREE * np.array([1, max(math.cos(math.radians(center[0])), 0.01)])

    def flat(points):
        return ((points - center + 180) % 360 - 180) * degree_km

    centers = flat(city.centers)
    low, size = centers.min(axis=0) - city.edge_km, np.ptp(centers, axis=0) + 2 * city.edge_km
    wanted_km = city.edge_km / 3 if rules.same_cell else rules.radius_km / T["fine"]
    spacing_km = max(min(wanted_km, size.max() / 8), math.sqrt(size.prod() / _MOST_NODES))
    shape = (size / spacing_km).astype(int) + 2
    steps = np.indices(shape).reshape(2, -1).T
    nodes = low + steps * spacing_km
    frame = np.concatenate([center + low / degree_km, spacing_km / degree_km])
    if rules.same_cell:
        points = np.array(city.centers)
    else:
        points = frame[:2] + steps * frame[2:]
        points[:, 1] = (points[:, 1] + 180) % 360 - 180
        inside = city.contains(points)
        stride = max(2, math.ceil(math.sqrt(inside.sum() / T["coarse"])))
        near_km = KDTree(flat(busy)).query(nodes, [min(8, len(busy))])[0][:, 0]
        near_km[~inside] = np.inf
        kept = inside & (steps % stride == 0).all(axis=1)
        kept[np.argsort(near_km, kind="stable")[: min(int(T["sites"]), inside.sum())]] = True
        points = points[kept]
    places = flat(points)
    tree = KDTree(places)
    grid = tree.query(nodes)[1].reshape(shape)
    if rules.same_cell:
        reach, pickup_km = np.arange(len(points))[:, None], np.full((len(points), 1), 0.6 * city.edge_km * rules.detour)
    else:
        apart_km, reach = tree.query(places, range(1, 65), distance_upper_bound=rules.radius_km)
        reach = np.minimum(reach, len(points) - 1)
        pickup_km = np.hypot(city.travel_km(points[reach], points[:, None]), 0.5 * spacing_km * rules.detour)
        pickup_km[np.isinf(apart_km)] = np.inf
        order = np.argsort(pickup_km, axis=1, kind="stable")
        pickup_km, reach = np.take_along_axis(pickup_km, order, 1), np.take_along_axis(reach, order, 1)
        reach[np.isinf(pickup_km)] = -1
    ways = tree.query(places, range(1, min(int(T["ways"]), len(points)) + 1))[1]
    way_km = city.travel_km(points[:, None], points[ways])
    return Map(frame, grid, reach, pickup_km, ways, way_km), points


@numba.njit(cache=True, inline="always")
def on_grid(frame, grid, lat, lng):
    row, column = (lat - frame[0]) / frame[2], ((lng - frame[1] + 90) % 360 - 90) / frame[3]
    return min(max(row, 0.0), grid.shape[0] - 1.001), min(max(column, 0.0), grid.shape[1] - 1.001)


@numba.njit(cache=True)
def sites_of(frame, grid, points):
    sites = np.empty(len(points), np.intp)
    for i in range(len(points)):
        row, column = on_grid(frame, grid, points[i, 0], points[i, 1])
        sites[i] = grid[int(row + 0.5), int(column + 0.5)]
    return sites
