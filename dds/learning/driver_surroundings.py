"""The six sectors around a driver, compiled: how many orders and other drivers are in each, and how near.

Drivers are surveyed 16 at a time, in float32 and with no branch, so that the processor takes them side by side.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from dds.arrays import Ints, Record, Records, record
from dds.compiled import compiled
from dds.space.sphere import EARTH_KM, Axes, Spot, axes_at

SECTORS = 6
"""East, then every 60° anticlockwise. A sector spans 30° to each side of its heading."""
REACH_KM = 10.0
LANES = 16

POINT = record(x=np.float32, y=np.float32, z=np.float32, east=np.float32, north=np.float32, row=np.int32)
"""In km from the city's centre: along the Earth's axes, and on its map."""
_LANE, _BY_SECTOR = (np.float32, LANES), (np.float32, (SECTORS, LANES))
SURVEY = record(
    **dict.fromkeys(("x", "y", "z", "east_x", "east_y", "north_x", "north_y", "north_z"), _LANE),
    orders=_BY_SECTOR,
    drivers=_BY_SECTOR,  # the driver too
    nearest=_BY_SECTOR,  # the square of the km to an order
    pull=_LANE,  # eq. 5's sum
)

_FEW = 200  # points; up to here, looking at them all is quicker than finding the near ones
_COLUMNS_A_LINE = 4  # how much higher than wide a square is
_REACH, _THREE, _TENTH, _ZERO = map(np.float32, (REACH_KM**2, 3, 0.1, 0))

part = compiled(inner=True, allocates=False)


class Crowd(NamedTuple):
    given: Records
    points: Records
    """The same, by line and then from west to east."""
    first: Ints
    """By square, where its points begin."""


class Frame(NamedTuple):
    """A point beyond its edge counts to the square at the edge."""

    west_km: float
    south_km: float
    height_km: float
    lines: int
    columns: int


def new_crowd(size: int) -> Crowd:
    squares = _COLUMNS_A_LINE * (math.isqrt(size) + 2) ** 2
    return Crowd(np.empty(size, POINT), np.empty(size, POINT), np.empty(squares + 2, np.intp))


@part
def put(crowd: Crowd, row: int, center: Axes, spot: Spot) -> None:
    (e, n, up), point = center, crowd.points[row]
    x, y, z = EARTH_KM * (spot.x - up[0]), EARTH_KM * (spot.y - up[1]), EARTH_KM * (spot.z - up[2])
    point.x, point.y, point.z, point.row = x, y, z, row
    point.east, point.north = e[0] * x + e[1] * y, n[0] * x + n[1] * y + n[2] * z


@part
def arrange(crowd: Crowd, count: int) -> Frame:
    """Sort the points that have been `put`, unless they are few."""
    crowd.first[0], crowd.first[1] = 0, count
    return _sorted(crowd, count) if count > _FEW else Frame(0.0, 0.0, 1.0, 1, 1)


@part
def place(survey: Record, lane: int, point: Record, spot: Spot) -> None:
    """Put a driver in a lane."""
    e, n, _ = axes_at(spot)
    survey.x[lane], survey.y[lane], survey.z[lane] = point.x, point.y, point.z
    survey.east_x[lane], survey.east_y[lane] = e[0], e[1]
    survey.north_x[lane], survey.north_y[lane], survey.north_z[lane] = n[0], n[1], n[2]


@part
def look_around(survey: Record, drivers: Records, crowd: Crowd, frame: Frame, at_orders: bool) -> None:
    """Fill in what some placed drivers see of a crowd of orders, or of drivers."""
    for sector in range(SECTORS):
        for lane in range(LANES):
            if at_orders:
                survey.orders[sector, lane], survey.nearest[sector, lane], survey.pull[lane] = 0, _REACH, 0
            else:
                survey.drivers[sector, lane] = 0
    low, high, left, right = _near(frame, drivers) if frame.lines * frame.columns > 1 else (0, 0, 0, 0)
    for line in range(low, high + 1):
        points = crowd.points[crowd.first[line * frame.columns + left] : crowd.first[line * frame.columns + right + 1]]
        if at_orders:
            _see_orders(survey, points)
        else:
            _see_drivers(survey, points)


@part
def sector_of(east: float, north: float) -> int:
    """The sector that holds an offset. No offset at all counts as east."""
    _, s1, s2, s3, s4, s5 = _sides(np.float32(east), np.float32(north), True)
    return s1 + 2 * s2 + 3 * s3 + 4 * s4 + 5 * s5


@compiled(allocates=False)
def _see_orders(survey: Record, points: Records) -> None:
    for point in points:
        x, y, z = point.x, point.y, point.z
        for lane in range(LANES):
            gap, sides = _sighted(survey, lane, x, y, z)
            for sector in range(SECTORS):
                least = survey.nearest[sector, lane]
                survey.nearest[sector, lane] = gap if sides[sector] & (gap < least) else least
                survey.orders[sector, lane] += np.float32(sides[sector])
            survey.pull[lane] += np.float32(gap <= _REACH) / np.sqrt(np.sqrt(gap) + _TENTH)


@compiled(allocates=False)
def _see_drivers(survey: Record, points: Records) -> None:
    for point in points:
        x, y, z = point.x, point.y, point.z
        for lane in range(LANES):
            sides = _sighted(survey, lane, x, y, z)[1]
            for sector in range(SECTORS):
                survey.drivers[sector, lane] += np.float32(sides[sector])


@part
def _sighted(survey: Record, lane: int, x: float, y: float, z: float) -> tuple[Any, Any]:
    """The square of a point's distance from a driver, and whether each sector holds it."""
    x, y, z = x - survey.x[lane], y - survey.y[lane], z - survey.z[lane]
    east = survey.east_x[lane] * x + survey.east_y[lane] * y
    north = survey.north_x[lane] * x + survey.north_y[lane] * y + survey.north_z[lane] * z
    gap = east * east + north * north
    return gap, _sides(east, north, gap <= _REACH)


@part
def _sides(east: Any, north: Any, near: Any) -> tuple[Any, ...]:
    level, steep = near & (_THREE * north * north <= east * east), near & (_THREE * north * north > east * east)
    right, left, up, down = east >= _ZERO, east < _ZERO, steep & (north > _ZERO), steep & (north <= _ZERO)
    return level & right, up & right, up & left, level & left, down & left, down & right


@compiled(allocates=False)
def _sorted(crowd: Crowd, count: int) -> Frame:
    given, points, first = crowd
    west, east, south, north = _bounds(points[:count])
    height = max(REACH_KM / 2, max(east - west, north - south) / math.sqrt(count))
    lines, columns = int((north - south) / height) + 1, int((east - west) / height * _COLUMNS_A_LINE) + 1
    frame = Frame(west, south, height, lines, columns)
    for square in range(lines * columns + 2):
        first[square] = 0
    for row in range(count):
        given[row] = points[row]
        first[_line(frame, points[row].north) * columns + _column(frame, points[row].east) + 2] += 1
    for square in range(lines * columns):
        first[square + 2] += first[square + 1]
    for point in given[:count]:
        square = _line(frame, point.north) * columns + _column(frame, point.east)
        points[first[square + 1]] = point
        first[square + 1] += 1
    return frame


@part
def _near(frame: Frame, drivers: Records) -> tuple[int, int, int, int]:
    """The first and the last line, and likewise column, that may hold a point in reach of any of the drivers."""
    (west, east, south, north), km = _bounds(drivers), 1.001 * REACH_KM
    return _line(frame, south - km), _line(frame, north + km), _column(frame, west - km), _column(frame, east + km)


@part
def _bounds(points: Records) -> tuple[float, float, float, float]:
    west, east, south, north = math.inf, -math.inf, math.inf, -math.inf
    for point in points:
        west, east = min(west, point.east), max(east, point.east)
        south, north = min(south, point.north), max(north, point.north)
    return west, east, south, north


@part
def _line(frame: Frame, north_km: float) -> int:
    return min(max(int((north_km - frame.south_km) / frame.height_km), 0), frame.lines - 1)


@part
def _column(frame: Frame, east_km: float) -> int:
    return min(max(int((east_km - frame.west_km) / frame.height_km * _COLUMNS_A_LINE), 0), frame.columns - 1)
