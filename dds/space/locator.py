"""The cell of a point, by H3's own outlines but in compiled code. What it cannot tell, it leaves to H3."""

import math

import h3.api.basic_int as h3
import numpy as np

from dds.arrays import Floats, Ints, Points
from dds.compiled import compiled
from dds.space.plane import Frame, Plane, flatten, plane_at, xy_of
from dds.space.sphere import Spots, X, Y, Z, as_points, middle, to_spots, unit_vectors

OUTSIDE, UNSURE = -1, -2

_MOST_PIXELS = 8_000_000
_MARGIN = 1e-9  # radians, or 6 mm: nearer to an edge than this, rounding decides


class Locator:
    """A raster names the few cells that a point may be in, and their edges, which are great circles, decide."""

    def __init__(self, answers: dict[int, int]) -> None:
        """`answers` holds what to say for a point in each H3 cell. A point far from all of them is `OUTSIDE`."""
        outlines = [h3.cell_to_boundary(cell) for cell in answers]
        # A pentagon, or a cell that bends over an edge of H3's icosahedron, has another number of corners.
        found = np.where([len(outline) == 6 for outline in outlines], list(answers.values()), UNSURE)
        corners = as_points([(*outline, outline[0])[:6] for outline in outlines])
        vectors = unit_vectors(corners).reshape(-1, 6, 3)
        inward = np.cross(vectors, np.roll(vectors, -1, axis=1) - vectors)
        inward /= np.maximum(np.linalg.norm(inward, axis=2, keepdims=True), 1e-300)

        plane, sizes = plane_at(middle(corners)), [len(outline) for outline in outlines]
        xy = flatten(plane, np.concatenate(outlines))
        edge_km = h3.average_hexagon_edge_length(h3.get_resolution(next(iter(answers))))
        pixel_km = max(edge_km / 3, float(np.ptp(xy, axis=0).max()) / math.sqrt(_MOST_PIXELS))
        low = xy.min(axis=0) - 2 * pixel_km
        raster = np.full(((xy.max(axis=0) - low) / pixel_km).astype(int) + 3, OUTSIDE, np.int32)
        _paint(raster, (xy - low) / pixel_km, np.cumsum([0, *sizes]))
        self._tables = plane, (float(low[0]), float(low[1]), pixel_km), raster, inward, found

    def __call__(self, points: Points) -> Ints:
        return _locate(to_spots(points), *self._tables)


@compiled
def _paint(raster: Ints, corners: Floats, starts: Ints) -> None:
    """Give each whole (x, y) of the raster the outline that it lies in, and mark those that are only near one."""
    for cell in range(len(starts) - 1):
        outline = corners[starts[cell] : starts[cell + 1]]
        for x in range(int(outline[:, 0].min()) - 1, int(outline[:, 0].max()) + 2):
            for y in range(int(outline[:, 1].min()) - 1, int(outline[:, 1].max()) + 2):
                inside = True
                for side in range(len(outline)):
                    a, b = outline[side - 1], outline[side]
                    inside &= (b[0] - a[0]) * (y - a[1]) >= (b[1] - a[1]) * (x - a[0])
                if inside or raster[x, y] == OUTSIDE:
                    raster[x, y] = cell if inside else UNSURE


@compiled
def _locate(spots: Spots, plane: Plane, frame: Frame, raster: Ints, inward: Floats, answers: Ints) -> Ints:
    found = np.full(len(spots), OUTSIDE)
    for row in range(len(spots)):
        x, y = xy_of(plane, spots[row])
        x, y = (x - frame[0]) / frame[2], (y - frame[1]) / frame[2]
        if not (0 <= x < raster.shape[0] - 1 and 0 <= y < raster.shape[1] - 1) or raster[int(x), int(y)] == OUTSIDE:
            continue
        found[row] = UNSURE
        for corner in range(4):
            cell = raster[int(x) + corner % 2, int(y) + corner // 2]
            if cell >= 0 and _depth(inward[cell], spots[row]) > _MARGIN:
                found[row] = answers[cell]
                break
    return found


@compiled(inline="always")
def _depth(inward: Floats, spot: Spots) -> float:
    """How far a spot lies inside the nearest edge of a cell."""
    depth = 1.0
    for side in range(6):
        depth = min(depth, inward[side, 0] * spot[X] + inward[side, 1] * spot[Y] + inward[side, 2] * spot[Z])
    return depth
