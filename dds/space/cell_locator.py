"""The cell of a point, by H3's own outlines but in compiled code, which cannot call H3 and is ten times as fast."""

import math
from itertools import product
from typing import Any, NamedTuple

import h3.api.basic_int as h3
import numpy as np

from dds.arrays import Floats, Ints
from dds.compiled import compiled
from dds.space.sphere import Spot, Spots, unit_vectors

OUTSIDE, UNSURE = -1, -2

_MARGIN = 1e-9  # radians, or 6 mm: nearer to an edge than this, rounding decides
_CRACK = 1e-13  # rounding can leave this much between two outlines


class Locator(NamedTuple):
    """A hashed grid of cubes names the few cells that a point may be in, and their outlines decide."""

    side: float
    """Of a cube, on the unit sphere."""
    first_candidate: Ints
    """By a cube's hash, where its part of `candidates` begins."""
    candidates: Ints
    balls: Floats
    """By cell: the middle and the squared radius of a ball that holds it, and that of one that it holds."""
    first_corner: Ints
    """By cell, where its part of `corners` begins."""
    corners: Floats


def locator_of(cells: list[int]) -> Locator:
    """A locator that answers with places in `cells`."""
    outlines = [h3.cell_to_boundary(cell) for cell in cells]
    sizes = np.array([len(outline) for outline in outlines])
    first_corner, corners = np.append(0, sizes.cumsum()), unit_vectors(np.concatenate(outlines)).copy()
    middles = np.add.reduceat(corners, first_corner[:-1])
    middles /= np.linalg.norm(middles, axis=1, keepdims=True)
    apart = np.linalg.norm(corners - middles.repeat(sizes, axis=0), axis=1)
    radii = np.maximum.reduceat(apart, first_corner[:-1])[:, None] + 2 * _MARGIN
    # A cube is as wide as the widest ball, so each ball touches only the cubes of its box's corners.
    side, hashes = 2 * float(radii.max()), 1 << (8 * len(cells)).bit_length()
    cubes = [np.floor((middles + radii * way) / side).astype(np.int64).T for way in product((-1, 1), repeat=3)]
    keys = np.unique([_hash(x, y, z, hashes) * len(cells) + np.arange(len(cells)) for x, y, z in cubes])
    first_candidate = np.append(0, np.bincount(keys // len(cells), minlength=hashes).cumsum())
    following = np.arange(1, len(corners) + 1)
    following[first_corner[1:] - 1] = first_corner[:-1]
    normals = np.cross(corners, corners[following] - corners)
    clear = np.abs((normals * middles.repeat(sizes, axis=0)).sum(axis=1)) / np.linalg.norm(normals, axis=1)
    inner = np.maximum(np.minimum.reduceat(clear, first_corner[:-1])[:, None] - 4 * _MARGIN, 0)
    balls = np.hstack([middles, radii**2, inner**2])
    return Locator(side, first_candidate, keys % len(cells), balls, first_corner, corners)


@compiled
def locate_all(locator: Locator, spots: Spots) -> Ints:
    """The cell of each spot, or `OUTSIDE`; `UNSURE` within millimetres of an edge, where H3 should be asked."""
    found = np.empty(len(spots), np.intp)
    for row in range(len(spots)):
        cell, on_edge = locate(locator, spots[row])
        found[row] = UNSURE if on_edge else cell
    return found


@compiled(inner=True, allocates=False)
def locate(locator: Locator, spot: Spot) -> tuple[int, bool]:
    """The cell whose outline holds a spot, or `OUTSIDE`, and whether rounding may have decided that."""
    x, y, z, side, balls, corners = spot.x, spot.y, spot.z, locator.side, locator.balls, locator.corners
    if math.isnan(x):
        return OUTSIDE, False
    key = _cube_hash(math.floor(x / side), math.floor(y / side), math.floor(z / side), len(locator.first_candidate) - 1)
    touched, on_edge, (nx, ny, nz) = OUTSIDE, False, (-y, x, 0.0) if abs(z) < 0.9 else (0.0, -z, y)
    for slot in range(locator.first_candidate[key], locator.first_candidate[key + 1]):
        cell, inside = locator.candidates[slot], False
        dx, dy, dz = balls[cell, 0] - x, balls[cell, 1] - y, balls[cell, 2] - z
        gap = dx * dx + dy * dy + dz * dz
        if gap > balls[cell, 3]:
            continue
        if gap < balls[cell, 4]:
            return cell, False
        # Count the edges that a great circle from the spot crosses; (nx, ny, nz) is at right angles to it.
        last = locator.first_corner[cell + 1] - 1
        ax, ay, az = corners[last, 0] - x, corners[last, 1] - y, corners[last, 2] - z
        for corner in range(locator.first_corner[cell], last + 1):
            bx, by, bz = corners[corner, 0] - x, corners[corner, 1] - y, corners[corner, 2] - z
            turn = x * (ay * bz - az * by) + y * (az * bx - ax * bz) + z * (ax * by - ay * bx)
            a_side, b_side = ax * nx + ay * ny + az * nz, bx * nx + by * ny + bz * nz
            inside ^= ((a_side > 0) != (b_side > 0)) & ((turn > 0) == (b_side > a_side))
            length = abs(bx - ax) + abs(by - ay) + abs(bz - az)
            if abs(turn) <= _MARGIN * length:
                touched, on_edge = cell if abs(turn) <= _CRACK * length else touched, True
            ax, ay, az = bx, by, bz
        if inside:
            return cell, on_edge
    return touched, on_edge


def _hash(x: Any, y: Any, z: Any, count: int) -> Any:
    """One of `count` numbers, which is a power of two, for a cube or for arrays of them."""
    return (x * 73_856_093 + y * 19_349_663 + z * 83_492_791) & (count - 1)


_cube_hash = compiled(inner=True, allocates=False)(_hash)
