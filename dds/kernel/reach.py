"""Which drivers are within reach of which orders, found through a grid so that cost follows the answer."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dds.arrays import Bools, Floats, Ints
from dds.compiled import compiled
from dds.space.sphere import CELL, EARTH_KM, Spots, X, Y, Z, chord_squared
from dds.space.travel import travel_km

SLACK_KM = 1e-9  # distances this close are equal: rounding must not decide a limit or a tie

Axis = tuple[int, float, int]  # a column of the spots, where its buckets begin, and how many there are
Grid = tuple[Axis, Axis, float, Ints, Ints]  # two axes, a bucket's size, and `bucket_sort`'s answer
Metric = tuple[bool, float, Floats]  # whether pairs must share a cell, and `Travel`'s factor and extra_km


@compiled
def search(
    orders: Spots, drivers: Spots, inner_km: float, radius_km: float, nearest: int, metric: Metric
) -> tuple[int, Ints, Ints, Floats]:
    """Pairs as (count, order rows, driver rows, travel km).

    The first `count` are matches: orders in turn take the nearest free driver within `inner_km`, the lower
    row on a tie (none if `inner_km` is negative). The rest join each other order to the free drivers within
    `radius_km`: all of them, or at least its `nearest` less the number of matches.
    """
    grid = _grid(orders, drivers, radius_km)
    taken, served = np.zeros(len(drivers), np.bool_), np.zeros(len(orders), np.bool_)
    found, found_km = np.empty(len(drivers), np.intp), np.empty(len(drivers))
    order, driver, km = np.empty(len(orders), np.intp), np.empty(len(orders), np.intp), np.empty(len(orders))
    size = matched = 0
    for stage in range(0 if inner_km >= 0 else 1, 2):
        within_km, wanted = (radius_km, nearest - matched) if stage else (inner_km, 1)
        for row in range(len(orders)):
            if served[row] or matched == len(drivers):
                continue
            count = _near(grid, drivers, taken, orders[row], within_km, wanted, metric, found, found_km)
            if count and not stage:
                best = _best(found, found_km, count)
                found[0], found_km[0], count = found[best], found_km[best], 1
                taken[found[0]] = served[row] = True
                matched += 1
            if size + count > len(km):
                room = 2 * (size + count)
                order, driver, km = _grown(order, room), _grown(driver, room), _grown(km, room)
            for i in range(count):
                order[size + i], driver[size + i], km[size + i] = row, found[i], found_km[i]
            size += count
    return matched, order[:size], driver[:size], km[:size]


@compiled
def pickup_km(orders: Spots, drivers: Spots, radius_km: float, metric: Metric) -> Floats:
    """The travel distance from each driver to the order in the same row; infinite when out of reach."""
    km = np.empty(len(orders))
    for row in range(len(orders)):
        km[row] = _km(drivers[row], orders[row], _chord(radius_km) ** 2, metric)
    return km


@compiled
def bucket_sort(keys: Ints, bucket_count: int) -> tuple[Ints, Ints]:
    """(starts, rows): `rows[starts[k] : starts[k + 1]]` are the rows whose key is k. Negative keys are left out."""
    starts = np.zeros(bucket_count + 2, np.intp)
    for key in keys:
        if key >= 0:
            starts[key + 2] += 1
    for key in range(bucket_count):
        starts[key + 2] += starts[key + 1]
    rows = np.empty(starts[-1], np.intp)
    for row in range(len(keys)):
        if keys[row] >= 0:
            rows[starts[keys[row] + 1]] = row
            starts[keys[row] + 1] += 1
    return starts, rows


@compiled
def _grid(orders: Spots, drivers: Spots, radius_km: float) -> Grid:
    """Bucket the drivers near any order on two axes of their unit vectors. Dropping the third only shortens."""
    first = orders[0]
    u, v = (X, Y) if abs(first[Z]) > 0.57 else (X, Z) if abs(first[Y]) > 0.57 else (Y, Z)
    low_u, low_v, high_u, high_v = 1.0, 1.0, -1.0, -1.0
    for row in range(len(orders)):
        low_u, high_u = min(low_u, orders[row, u]), max(high_u, orders[row, u])
        low_v, high_v = min(low_v, orders[row, v]), max(high_v, orders[row, v])
    margin = 1.001 * _chord(radius_km)
    low_u, low_v = low_u - margin, low_v - margin
    width, height = high_u + margin - low_u, high_v + margin - low_v
    size = max(width, height) / math.sqrt(len(drivers) + 1)
    columns, lines = int(width / size) + 1, int(height / size) + 1
    keys = np.empty(len(drivers), np.intp)
    for row in range(len(drivers)):
        x, y = (drivers[row, u] - low_u) / size, (drivers[row, v] - low_v) / size
        keys[row] = int(y) * columns + int(x) if 0 <= x < columns and 0 <= y < lines else -1
    starts, rows = bucket_sort(keys, columns * lines)
    return (u, low_u, columns), (v, low_v, lines), size, starts, rows


@compiled
def _near(
    grid: Grid,
    drivers: Spots,
    taken: Bools,
    order: Spots,
    radius_km: float,
    wanted: int,
    metric: Metric,
    found: Ints,
    found_km: Floats,
) -> int:
    """Fill `found` with at least the `wanted` nearest free drivers in reach, widening the circle as needed."""
    (u, low_u, columns), (v, low_v, lines), size, starts, rows = grid
    circle_km = radius_km if wanted >= len(rows) else min(radius_km, size * EARTH_KM / 2)
    x, y = (order[u] - low_u) / size, (order[v] - low_v) / size
    while True:
        chord, count = _chord(circle_km), 0
        # A driver inside the circle is surely nearer than those outside only if its way does not bend much.
        sure_km = metric[1] * circle_km if circle_km < radius_km else math.inf
        left, right = max(int(x - chord / size), 0), min(int(x + chord / size) + 1, columns)
        for line in range(max(int(y - chord / size), 0), min(int(y + chord / size) + 1, lines)):
            for slot in range(starts[line * columns + left], starts[line * columns + right]):
                if not taken[rows[slot]]:
                    km = _km(drivers[rows[slot]], order, chord * chord, metric)
                    if km < sure_km:
                        found[count], found_km[count] = rows[slot], km
                        count += 1
        if count >= wanted or circle_km >= radius_km:
            return count
        circle_km = min(2 * circle_km, radius_km)


@compiled(inline="always")
def _km(driver: Spots, order: Spots, most_chord_squared: float, metric: Metric) -> float:
    if chord_squared(driver, order) > most_chord_squared or (metric[0] and driver[CELL] != order[CELL]):
        return math.inf
    return travel_km(metric[1], metric[2], driver, order)


@compiled
def _chord(km: float) -> float:
    return 2 * math.sin(min((km + SLACK_KM) / (2 * EARTH_KM), math.pi / 2))


@compiled
def _best(found: Ints, km: Floats, count: int) -> int:
    best = 0
    for i in range(1, count):
        if km[i] < km[best] - SLACK_KM or (km[i] <= km[best] + SLACK_KM and found[i] < found[best]):
            best = i
    return best


@compiled
def _grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    grown = np.empty(size, array.dtype)
    for i in range(len(array)):
        grown[i] = array[i]
    return grown
