"""The city as compiled code reads it: whether it holds a point, in which cell, and where a ride leaves it."""

import math
from typing import NamedTuple

import numpy as np

from dds.arrays import Ints
from dds.compiled import compiled
from dds.space.cell_locator import OUTSIDE, Locator, locate
from dds.space.line_of_sight import Walls, encloses
from dds.space.projection import Plane, xy_of
from dds.space.sphere import EARTH_KM, UNKNOWN_CELL, Spot, Spots, axes_at, chord_squared, head, set_point, straight_km


class Region(NamedTuple):
    locator: Locator
    center: Spots
    """One row."""
    core_chord: float
    """Every point this near to the centre, on the unit sphere, is in one of the cells."""
    radius_km: float
    edge_km: float
    plane: Plane
    walls: Walls
    """The shores, on `plane`. With none, all is land."""
    centers: Spots
    rim: Ints
    """The cells that can be the nearest to a point outside."""


@compiled(inner=True, allocates=False)
def is_deep_inside(region: Region, spot: Spot, km: float) -> bool:
    """A quick test. If it passes, the city holds every point within `km` of a spot."""
    room = region.core_chord - km / EARTH_KM
    return room > 0 and not len(region.walls) and chord_squared(spot, region.center[0]) < room * room


@compiled(inner=True, allocates=False)
def holds(region: Region, spot: Spot) -> bool:
    """Whether a spot is in one of the cells, and on land."""
    in_core = _in_core(region.center, region.core_chord, spot)
    return (in_core or _cell(region.locator, spot) != OUTSIDE) and (not len(region.walls) or _on_land(region, spot))


@compiled(inner=True, allocates=False)
def cell_of(region: Region, spot: Spot) -> int:
    """The cell that holds a spot, or else the nearest. The spot keeps the first."""
    if spot.cell == UNKNOWN_CELL:
        spot.cell = _cell(region.locator, spot)
    return nearest_cell(region.centers, region.rim, spot) if spot.cell == OUTSIDE else spot.cell


@compiled(allocates=False)
def nearest_cell(centers: Spots, rim: Ints, spot: Spot) -> int:
    nearest, least = 0, math.inf
    for cell in rim:
        gap = chord_squared(centers[cell], spot)
        if gap < least:
            nearest, least = cell, gap
    return nearest


@compiled
def nearest_cells(centers: Spots, rim: Ints, spots: Spots) -> Ints:
    cells = np.empty(len(spots), np.intp)
    for row in range(len(spots)):
        cells[row] = nearest_cell(centers, rim, spots[row])
    return cells


@compiled(allocates=False, forceinline=True)
def keep_inside(region: Region, sources: Spots, targets: Spots) -> None:
    """Bring each target that is outside back to the last point of its straight line in the city, or to its source."""
    longest_km = 0.0
    for row in range(len(targets)):
        if not holds(region, targets[row]):
            longest_km = max(longest_km, _span_km(region, sources[row], targets[row]))
    for row in range(len(targets) if longest_km else 0):
        if not holds(region, targets[row]):
            _cut(region, sources[row], targets[row], longest_km)


@compiled(allocates=False)
def _cut(region: Region, source: Spot, target: Spot, longest_km: float) -> None:
    """Look back along the whole line at the scale of a cell, then ever closer past the last point inside."""
    e, n, _ = axes_at(source)
    east, north = e[0] * target.x + e[1] * target.y, n[0] * target.x + n[1] * target.y + n[2] * target.z
    length, span_km, inside_km = max(math.hypot(east, north), 1e-300), _span_km(region, source, target), 0.0
    count = int(min(max(longest_km / region.edge_km, 4), 256))
    while longest_km > 0.001:
        longest_km, span_km = longest_km / count, span_km / count
        for part in range(count - 1, 0, -1):
            head(source, east / length, north / length, inside_km + part * span_km, target)
            if holds(region, target):
                inside_km += part * span_km
                break
        count = 6
    head(source, east / length, north / length, inside_km, target)
    set_point(target, target.lat, target.lng)


@compiled(inner=True, allocates=False)
def _span_km(region: Region, source: Spot, target: Spot) -> float:
    """How much of a line can be in the city."""
    return min(straight_km(source, target), straight_km(source, region.center[0]) + region.radius_km)


@compiled
def beyond_core(center: Spots, core_chord: float, spots: Spots) -> Ints:
    """The rows of the spots whose cells must be searched."""
    rows, count = np.empty(len(spots), np.intp), 0
    for row in range(len(spots)):
        rows[count] = row
        count += not _in_core(center, core_chord, spots[row])
    return rows[:count]


@compiled(inner=True, allocates=False)
def _in_core(center: Spots, core_chord: float, spot: Spot) -> bool:
    return chord_squared(spot, center[0]) < core_chord * core_chord


@compiled(allocates=False)
def _cell(locator: Locator, spot: Spot) -> int:
    return locate(locator, spot)[0]


@compiled(inner=True, allocates=False)
def _on_land(region: Region, spot: Spot) -> bool:
    x, y = xy_of(region.plane, spot)
    return encloses(region.walls, x, y)
