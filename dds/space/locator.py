"""The cell of a point, by H3's own outlines but in compiled code. What it cannot tell, it leaves to H3."""

import math

import h3.api.basic_int as h3
import numba
import numpy as np

from dds.arrays import Floats, Ints, Points
from dds.space.plane import Frame, Plane, flatten, plane_at, xy_of
from dds.space.sphere import Spots, X, Y, Z, as_points, middle, to_spots, unit_vectors

UNSURE = -2

_MOST_PIXELS = 8_000_000
_MARGIN = 1e-9  # radians, or 6 mm: nearer to an edge than this, rounding decides


class Locator:
    """A raster names the few cells that a point may be in, and their edges, which are great circles, decide."""

    def __init__(self, answers: dict[int, int]) -> None:
        """`answers` holds what to say for a point in each H3 cell."""
        outlines = {cell: outline for cell in answers if len(outline := h3.cell_to_boundary(cell)) == 6}
        corners = as_points(list(outlines.values()) or [[(0, turn) for turn in range(6)]])
        vectors = unit_vectors(corners).reshape(-1, 6, 3)
        inward = np.cross(vectors, np.roll(vectors, -1, axis=1) - vectors)
        inward /= np.linalg.norm(inward, axis=2, keepdims=True)
        plane = plane_at(middle(corners))
        xy = flatten(plane, corners).reshape(-1, 6, 2)
        low, high = xy.min(axis=(0, 1)), xy.max(axis=(0, 1))
        edge_km = h3.average_hexagon_edge_length(h3.get_resolution(next(iter(answers))))
        pixel_km = max(edge_km / 3, float((high - low).max()) / math.sqrt(_MOST_PIXELS))
        raster = np.full(((high - low) / pixel_km).astype(int) + 2, -1, np.int32)
        _paint(raster, (xy - low) / pixel_km)
        found = np.array([answers[cell] for cell in outlines] or [UNSURE], np.intp)
        self._tables = plane, (float(low[0]), float(low[1]), pixel_km), raster, inward, found

    def __call__(self, points: Points) -> Ints:
        return _locate(to_spots(points), *self._tables)


@numba.njit(cache=True)
def _paint(raster: Ints, outlines: Floats) -> None:
    """Give each whole (x, y) of the raster the outline that it lies in."""
    for cell, outline in enumerate(outlines):
        for x in range(int(outline[:, 0].min()), int(outline[:, 0].max()) + 1):
            for y in range(int(outline[:, 1].min()), int(outline[:, 1].max()) + 1):
                inside = True
                for side in range(6):
                    a, b = outline[side - 1], outline[side]
                    inside &= (b[0] - a[0]) * (y - a[1]) >= (b[1] - a[1]) * (x - a[0])
                if inside:
                    raster[x, y] = cell


@numba.njit(cache=True)
def _locate(spots: Spots, plane: Plane, frame: Frame, raster: Ints, inward: Floats, answers: Ints) -> Ints:
    found = np.full(len(spots), UNSURE)
    for row in range(len(spots)):
        x, y = xy_of(plane, spots[row])
        x, y = (x - frame[0]) / frame[2], (y - frame[1]) / frame[2]
        if not (0 <= x < raster.shape[0] - 1 and 0 <= y < raster.shape[1] - 1):
            continue
        for corner in range(4):
            cell = raster[int(x) + corner % 2, int(y) + corner // 2]
            depth = 1.0 if cell >= 0 else 0.0
            for side in range(6):
                nx, ny, nz = inward[cell, side, 0], inward[cell, side, 1], inward[cell, side, 2]
                depth = min(depth, nx * spots[row, X] + ny * spots[row, Y] + nz * spots[row, Z])
            if depth > _MARGIN:
                found[row] = answers[cell]
                break
    return found
