"""The six directions around a driver, compiled: where a ride along each ends, and who is in each sector."""

import math
from collections.abc import Iterator

import numpy as np

from dds.arrays import Floats, Ints, Points
from dds.compiled import compiled
from dds.space.sphere import EARTH_KM, Spot, Spots, vectors_of

SECTORS = 6
"""East, then every 60° anticlockwise. A sector spans 30° to each side of its heading."""
REACH_KM = 10.0

Vector = tuple[float, float, float]


def tiles(drivers: Spots, fleet: Spots, orders: Spots) -> Iterator[tuple[Ints, Spots, Spots]]:
    """The rows of drivers who are close together, with all of `fleet` and `orders` that any of them may see."""
    driver_km, fleet_km, order_km = (EARTH_KM * vectors_of(spots) for spots in (drivers, fleet, orders))
    tile = np.floor(driver_km / REACH_KM) @ [1, 2**12, 2**24]
    by_tile = np.argsort(tile)
    for rows in np.split(by_tile, np.diff(tile[by_tile]).nonzero()[0] + 1):
        middle = driver_km[rows].mean(axis=0)
        reach_km = 1.01 * REACH_KM + np.linalg.norm(driver_km[rows] - middle, axis=1).max()
        least = (EARTH_KM**2 + middle @ middle - reach_km**2) / 2  # by the law of cosines
        yield rows, fleet[fleet_km @ middle >= least], orders[order_km @ middle >= least]


@compiled
def sector_of(east: float, north: float) -> int:
    """The sector that holds an offset. No offset at all counts as east."""
    level = 3 * north * north <= east * east
    eastern = 0 if level else 1 if north > 0 else 5
    return eastern if east >= 0 else 3 if level else 2 if north > 0 else 4


@compiled
def ride_end(spot: Spot, heading: int, km: float, out: Points) -> None:
    """Set `out` to the point `km` from `spot` in a straight line."""
    east, north = _axes(spot)
    angle, ahead = heading * math.pi / 3, math.tan(km / EARTH_KM)
    e, n = ahead * math.cos(angle), ahead * math.sin(angle)
    x, y, z = spot.x + e * east[0] + n * north[0], spot.y + e * east[1] + n * north[1], spot.z + n * north[2]
    out[0], out[1] = math.degrees(math.atan2(z, math.sqrt(x * x + y * y))), math.degrees(math.atan2(y, x))


@compiled
def offset_km(origin: Spot, spot: Spot) -> tuple[float, float]:
    """How far east and north of `origin` a spot lies; true to a metre within 60 km."""
    east, north = _axes(origin)
    return _project(east, north, spot.x - origin.x, spot.y - origin.y, spot.z - origin.z)


@compiled
def survey_orders(drivers: Spots, orders: Spots, counts: Floats, nearest_km: Floats) -> Floats:
    """Fill in each sector's number of orders and the distance to its nearest, and return eq. 5's potential."""
    potential = np.zeros(len(drivers))
    counts[:], nearest_km[:] = 0, REACH_KM
    for row in range(len(drivers)):
        own, closest_km, pull = drivers[row], math.inf, 0.0
        east, north = _axes(own)
        for i in range(len(orders)):
            e, n = _project(east, north, orders[i].x - own.x, orders[i].y - own.y, orders[i].z - own.z)
            if e * e + n * n <= REACH_KM**2:
                km, sector = math.sqrt(e * e + n * n), sector_of(e, n)
                counts[row, sector] += 1
                nearest_km[row, sector] = min(nearest_km[row, sector], km)
                closest_km = min(closest_km, km)
                pull += 1 / math.sqrt(km + 0.1)
        potential[row] = 1 / math.sqrt(closest_km + 0.1) + 0.1 * pull
    return potential


@compiled
def count_drivers(drivers: Spots, fleet: Spots, counts: Floats) -> None:
    """Fill in each sector's number of other drivers. `fleet` includes `drivers`."""
    xs, ys, zs = fleet["x"].copy(), fleet["y"].copy(), fleet["z"].copy()
    for row in range(len(drivers)):
        east, north = _axes(drivers[row])
        x, y, z = drivers[row].x, drivers[row].y, drivers[row].z
        # Six plain sums vectorise, where one indexed sum would not.
        c0, c1, c2, c3, c4, c5 = -1, 0, 0, 0, 0, 0
        for i in range(len(xs)):
            e, n = _project(east, north, xs[i] - x, ys[i] - y, zs[i] - z)
            sector = sector_of(e, n) if e * e + n * n <= REACH_KM**2 else -1
            c0, c1, c2 = c0 + (sector == 0), c1 + (sector == 1), c2 + (sector == 2)
            c3, c4, c5 = c3 + (sector == 3), c4 + (sector == 4), c5 + (sector == 5)
        for sector, count in enumerate((c0, c1, c2, c3, c4, c5)):
            counts[row, sector] = count


@compiled
def _axes(spot: Spot) -> tuple[Vector, Vector]:
    """The unit vectors that point east and north."""
    across = max(math.sqrt(spot.x**2 + spot.y**2), 1e-12)
    cos_lng, sin_lng = spot.x / across, spot.y / across
    return (-sin_lng, cos_lng, 0.0), (-spot.z * cos_lng, -spot.z * sin_lng, across)


@compiled(inline="always")
def _project(east: Vector, north: Vector, x: float, y: float, z: float) -> tuple[float, float]:
    return EARTH_KM * (east[0] * x + east[1] * y), EARTH_KM * (north[0] * x + north[1] * y + north[2] * z)
