"""The one map projection: onto the plane that touches the Earth at a centre, with x east and y north, in km.

`flatten` is gnomonic, so that a great circle is a straight line and shores and cells are plain polygons. `to_plane`
is the same map with its distances from the centre made true; the two differ by 7 cm at 20 km.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from dds.arrays import Floats, Points
from dds.compiled import compiled
from dds.space.sphere import EARTH_KM, Spot, Spots, as_points, from_vectors, to_spots, unit_vectors

Plane = Floats  # three unit vectors: east, north and up at the point where the plane touches the Earth
Bounds = tuple[float, float, float, float]  # west, south, east and north, in km on the plane
Frame = tuple[float, float, float]  # a raster's west, south and pixel size, likewise


def plane_at(center: ArrayLike) -> Plane:
    lat, lng = np.radians(np.asarray(center, dtype=float))
    north = [-math.sin(lat) * math.cos(lng), -math.sin(lat) * math.sin(lng), math.cos(lat)]
    return np.array([[-math.sin(lng), math.cos(lng), 0], north, unit_vectors(center)])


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
def xy_of(plane: Plane, spot: Spot) -> tuple[float, float]:
    """Where a spot lies on the plane. The far side of the Earth lies very far out."""
    scale = EARTH_KM / max(plane[2, 0] * spot.x + plane[2, 1] * spot.y + plane[2, 2] * spot.z, 1e-9)
    return (
        scale * (plane[0, 0] * spot.x + plane[0, 1] * spot.y + plane[0, 2] * spot.z),
        scale * (plane[1, 0] * spot.x + plane[1, 1] * spot.y + plane[1, 2] * spot.z),
    )


@compiled
def _each_xy(plane: Plane, spots: Spots) -> Floats:
    xy = np.empty((len(spots), 2))
    for row in range(len(spots)):
        xy[row, 0], xy[row, 1] = xy_of(plane, spots[row])
    return xy
