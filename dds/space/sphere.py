"""Straight lines on the Earth: distances, offsets, and the `spot` form of a point that compiled loops use."""

import math

import numpy as np
from numpy.typing import ArrayLike

from dds.arrays import Floats, Points
from dds.compiled import compiled

EARTH_KM = 6371.007180918475  # the radius that H3 uses

# A spot is a row of floats: a point, its unit vector, its cell and its node in the travel tables.
LAT, LNG, X, Y, Z, CELL, NODE = range(7)
SPOT_SIZE = 7
Spots = Floats


def shape_of(points: ArrayLike) -> tuple[int, ...]:
    """The shape of an answer with a number for each point. An empty list is no points."""
    shape = np.shape(points)
    return shape if shape == (0,) else shape[:-1]


def as_points(points: ArrayLike) -> Points:
    """One point or many, as a contiguous table of (latitude, longitude) rows."""
    array = np.array(points, dtype=float)
    if array.size and array.shape[-1:] != (2,):
        raise ValueError(f"points are (latitude, longitude) pairs, but this has shape {array.shape}")
    return np.ascontiguousarray(array.reshape(-1, 2))


@compiled
def to_spots(points: Points) -> Spots:
    """Spots for a table of points, with cell and node left at 0."""
    spots = np.zeros((len(points), SPOT_SIZE))
    for row in range(len(points)):
        lat, lng = math.radians(points[row, 0]), math.radians(points[row, 1])
        spots[row, LAT], spots[row, LNG] = points[row, 0], points[row, 1]
        spots[row, X] = math.cos(lat) * math.cos(lng)
        spots[row, Y] = math.cos(lat) * math.sin(lng)
        spots[row, Z] = math.sin(lat)
    return spots


@compiled
def chord_squared(a: Spots, b: Spots) -> float:
    """Grows with the distance between two spots, and needs no trigonometry."""
    return float((a[X] - b[X]) ** 2 + (a[Y] - b[Y]) ** 2 + (a[Z] - b[Z]) ** 2)


@compiled
def straight_km(a: Spots, b: Spots) -> float:
    """The great-circle distance between two spots."""
    return 2 * EARTH_KM * math.asin(min(math.sqrt(chord_squared(a, b)) / 2, 1.0))


@compiled
def between(a: Spots, b: Spots, share: float, out: Spots) -> None:
    """Set `out` to the point `share` of the way along the great circle from `a` to `b`."""
    angle = straight_km(a, b) / EARTH_KM
    of_a, of_b = 1.0, 0.0
    if angle > 0:
        whole = math.sin(angle)
        of_a, of_b = math.sin((1 - share) * angle) / whole, math.sin(share * angle) / whole
    for axis in (X, Y, Z):
        out[axis] = of_a * a[axis] + of_b * b[axis]
    out[LAT] = math.degrees(math.atan2(out[Z], math.sqrt(out[X] ** 2 + out[Y] ** 2)))
    out[LNG] = math.degrees(math.atan2(out[Y], out[X]))


def unit_vectors(points: ArrayLike) -> Floats:
    """Points as (x, y, z), in the same shape."""
    return to_spots(as_points(points))[:, X : Z + 1].reshape(*shape_of(points), 3)


def from_vectors(vectors: Floats) -> Points:
    """The points that vectors of any length point at."""
    x, y, z = vectors[..., 0], vectors[..., 1], vectors[..., 2]
    return np.degrees(np.stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)], axis=-1))


def middle(points: Points) -> Points:
    """The mean of some points, also across longitude 180."""
    return from_vectors(unit_vectors(points).mean(axis=0))


def offset(points: ArrayLike, east_km: ArrayLike, north_km: ArrayLike) -> Points:
    """Where a straight ride from each point ends. The arguments broadcast; `to_plane` is the inverse."""
    start = np.radians(np.asarray(points, dtype=float))
    sin_lat, cos_lat = np.sin(start[..., 0]), np.cos(start[..., 0])
    angle, bearing = np.hypot(east_km, north_km) / EARTH_KM, np.arctan2(east_km, north_km)
    up, out = np.cos(angle), np.sin(angle)
    east, north = out * np.sin(bearing), out * np.cos(bearing)
    lat = np.degrees(np.arcsin(np.clip(sin_lat * up + cos_lat * north, -1, 1)))
    lng = np.degrees(start[..., 1] + np.arctan2(east, cos_lat * up - sin_lat * north))
    return np.stack([lat, (lng + 180) % 360 - 180], axis=-1)


def to_plane(points: ArrayLike, center: ArrayLike) -> Floats:
    """Points as (east, north) km from one centre, true in distance and bearing from it."""
    lat, lng = np.radians(np.asarray(center, dtype=float))
    east = [-math.sin(lng), math.cos(lng), 0]
    north = [-math.sin(lat) * math.cos(lng), -math.sin(lat) * math.sin(lng), math.cos(lat)]
    vectors = unit_vectors(points)
    flat = vectors @ np.array([east, north]).T
    angle = np.arctan2(np.linalg.norm(flat, axis=-1), vectors @ unit_vectors(center))
    return np.asarray(flat * (EARTH_KM / np.sinc(angle / np.pi))[..., None])
