"""The one map projection: onto the plane that touches the Earth at a centre, with x east and y north, in km.

`flatten` is gnomonic, so that a great circle is a straight line and shores and cells are plain polygons. `to_plane`
is the same map with its distances from the centre made true; the two differ by 7 cm at 20 km.
"""

import numpy as np
from numpy.typing import ArrayLike

from dds.arrays import Floats, Points
from dds.compiled import compiled
from dds.space.sphere import EARTH_KM, Axes, Spot, Spots, as_points, axes_at, from_vectors, to_spots, unit_vectors

Plane = Floats  # three unit vectors: east, north and up at the point where the plane touches the Earth
Bounds = tuple[float, float, float, float]  # west, south, east and north, in km on the plane
Frame = tuple[float, float, float]  # a raster's west, south and pixel size, likewise


def plane_at(center: ArrayLike) -> Plane:
    return np.array(_axes_of_first(to_spots(as_points(center))))


def flatten(plane: Plane, points: ArrayLike) -> Floats:
    """Points as a table of (x, y) in km."""
    return _each_xy(plane, to_spots(as_points(points)))


def to_plane(points: ArrayLike, center: ArrayLike) -> Floats:
    """Points as (east, north) km from one centre, true in distance and bearing from it: the inverse of `offset`."""
    vectors, plane = unit_vectors(points), plane_at(center)
    flat = vectors @ plane[:2].T
    angle = np.arctan2(np.linalg.norm(flat, axis=-1), vectors @ plane[2])
    return np.asarray(flat * (EARTH_KM / np.sinc(angle / np.pi))[..., None])


def unflatten(plane: Plane, xy: Floats) -> Points:
    return from_vectors(xy @ plane[:2] + EARTH_KM * plane[2])


@compiled(inner=True, allocates=False)
def xy_of(plane: Plane | Axes, spot: Spot) -> tuple[float, float]:
    """Where a spot lies on the plane. The far side of the Earth lies very far out."""
    east, north, up = plane[0], plane[1], plane[2]
    scale = EARTH_KM / max(up[0] * spot.x + up[1] * spot.y + up[2] * spot.z, 1e-9)
    return (
        scale * (east[0] * spot.x + east[1] * spot.y + east[2] * spot.z),
        scale * (north[0] * spot.x + north[1] * spot.y + north[2] * spot.z),
    )


@compiled(allocates=False)
def _axes_of_first(spots: Spots) -> Axes:
    return axes_at(spots[0])


@compiled
def _each_xy(plane: Plane, spots: Spots) -> Floats:
    xy = np.empty((len(spots), 2))
    for row in range(len(spots)):
        xy[row, 0], xy[row, 1] = xy_of(plane, spots[row])
    return xy
