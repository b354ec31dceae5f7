"""Shores: whether a straight ride crosses one, and on which side of them a point is."""

from typing import TYPE_CHECKING

import numpy as np

from dds.arrays import Floats
from dds.compiled import compiled

if TYPE_CHECKING:
    import shapely

# A binary tree in heap order. The second half of the rows are segments (x, y, x, y) of the shore, and row i of the
# first half is the box (west, south, east, north) around rows 2i and 2i + 1.
Walls = Floats
NO_WALLS = np.zeros((0, 4))


def rings_of(land: "shapely.Geometry") -> list[Floats]:
    """The vertices of each shore, not closed, in the order that keeps the land on the left."""
    import shapely

    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(land)))
    return [shapely.get_coordinates(ring)[:-1] for ring in rings]


def walls_of(land: "shapely.Geometry") -> Walls:
    rings = sorted(rings_of(land), key=lambda ring: (ring[0, 1] // 2, ring[0, 0]))  # neighbours share boxes
    segments = np.vstack([np.hstack([ring, np.roll(ring, -1, axis=0)]) for ring in rings])
    padding = np.full(((1 << (len(segments) - 1).bit_length()) - len(segments), 4), np.nan)
    levels = [np.vstack([segments, padding])]
    while len(levels[0]) > 1:
        corners = levels[0].reshape(-1, 4, 2)
        levels.insert(0, np.hstack([np.fmin.reduce(corners, axis=1), np.fmax.reduce(corners, axis=1)]))
    return np.vstack([np.zeros((1, 4)), *levels])


@compiled(allocates=False)
def sees(walls: Walls, ax: float, ay: float, bx: float, by: float) -> bool:
    """Whether the segment from a to b crosses no wall."""
    dx, dy, row = bx - ax, by - ay, 1
    west, south, east, north = min(ax, bx), min(ay, by), max(ax, bx), max(ay, by)
    while 0 < row < len(walls):
        px, py, qx, qy = walls[row, 0], walls[row, 1], walls[row, 2], walls[row, 3]
        side_p, side_q = dx * (py - ay) - dy * (px - ax), dx * (qy - ay) - dy * (qx - ax)
        if 2 * row >= len(walls):
            side_a, side_b = (
                (qx - px) * (ay - py) - (qy - py) * (ax - px),
                (qx - px) * (by - py) - (qy - py) * (bx - px),
            )
            if (side_p > 0) != (side_q > 0) and side_a * side_b < 0:
                return False
        elif (
            px <= east
            and qx >= west
            and py <= north
            and qy >= south
            and abs(side_p + side_q) <= abs(dx) * (qy - py) + abs(dy) * (qx - px) + 1e-9
        ):
            row *= 2
            continue
        row = _next_branch(row)
    return True


@compiled(allocates=False)
def encloses(walls: Walls, x: float, y: float) -> bool:
    """Whether a point is on the land: the line due east from it crosses an odd number of walls."""
    inside, row = False, 1
    while 0 < row < len(walls):
        px, py, qx, qy = walls[row, 0], walls[row, 1], walls[row, 2], walls[row, 3]
        if 2 * row >= len(walls):
            inside ^= (py > y) != (qy > y) and ((qx - px) * (y - py) > (qy - py) * (x - px)) == (qy > py)
        elif py <= y <= qy and x <= qx:
            row *= 2
            continue
        row = _next_branch(row)
    return inside


@compiled(inner=True, allocates=False)
def _next_branch(row: int) -> int:
    """The row that follows all those under `row`, or 0 after the last."""
    while row & 1:
        row >>= 1
    return row + (row > 0)
