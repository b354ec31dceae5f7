"""The flat map on which shores are drawn. It is gnomonic, so that every great circle is a straight line on it."""

import numpy as np
from numpy.typing import ArrayLike

from dds.arrays import Floats, Points
from dds.compiled import compiled
from dds.space.sphere import EARTH_KM, Spots, X, Y, Z, as_points, from_vectors, to_spots, unit_vectors

Plane = Floats  # three unit vectors: east, north and up at the point where the plane touches the Earth
Bounds = tuple[float, float, float, float]  # west, south, east and north, in km on the plane
Frame = tuple[float, float, float]  # a raster's west, south and pixel size, likewise


def plane_at(center: ArrayLike) -> Plane:
    up, lng = unit_vectors(center), np.radians(np.asarray(center)[1])
    east = np.array([-np.sin(lng), np.cos(lng), 0])
    return np.array([east, np.cross(up, east), up])


def flatten(plane: Plane, points: ArrayLike) -> Floats:
    """Points as a table of (x, y) in km."""
    return _each_xy(plane, to_spots(as_points(points)))


def unflatten(plane: Plane, xy: Floats) -> Points:
    return from_vectors(xy @ plane[:2] + EARTH_KM * plane[2])


@compiled(inline="always")
def xy_of(plane: Plane, spot: Spots) -> tuple[float, float]:
    """Where a spot lies on the plane. The far side of the Earth lies very far out."""
    scale = EARTH_KM / max(plane[2, 0] * spot[X] + plane[2, 1] * spot[Y] + plane[2, 2] * spot[Z], 1e-9)
    return (
        scale * (plane[0, 0] * spot[X] + plane[0, 1] * spot[Y] + plane[0, 2] * spot[Z]),
        scale * (plane[1, 0] * spot[X] + plane[1, 1] * spot[Y] + plane[1, 2] * spot[Z]),
    )


@compiled
def _each_xy(plane: Plane, spots: Spots) -> Floats:
    xy = np.empty((len(spots), 2))
    for row in range(len(spots)):
        xy[row, 0], xy[row, 1] = xy_of(plane, spots[row])
    return xy
