"""Straight lines on the Earth: distances, offsets, and the `spot` form of a point that compiled loops use."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dds.arrays import Floats, Ints, Points, Record, Records, record
from dds.compiled import compiled

EARTH_KM = 6371.007180918475  # the radius that H3 uses

SPOT = record(lat=float, lng=float, x=float, y=float, z=float, cell=np.int32, node=np.int32)
"""A point with its unit vector, its cell and its node in the travel tables."""
Spot: TypeAlias = Record
Spots: TypeAlias = Records
UNKNOWN_CELL = -2  # a cell is looked up only when someone needs it
Axes = tuple[tuple[float, float, float], ...]

_SMALL = 0.02  # radians, or 127 km: below this a short series is exact, and placing a driver takes a third of the time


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
    """Spots for a table of points, with the cell unknown and the node 0."""
    spots = np.empty(len(points), SPOT)
    for row in range(len(points)):
        set_point(spots[row], points[row, 0], points[row, 1])
    return spots


@compiled(inner=True, allocates=False)
def set_point(spot: Spot, lat: float, lng: float) -> None:
    """One row of `to_spots`."""
    spot.lat, spot.lng, spot.cell, spot.node = lat, lng, UNKNOWN_CELL, 0
    lat, lng = math.radians(lat), math.radians(lng)
    spot.x, spot.y, spot.z = math.cos(lat) * math.cos(lng), math.cos(lat) * math.sin(lng), math.sin(lat)


def points_of(records: Records) -> Points:
    """The `lat` and `lng` of some records, as a table."""
    points = np.empty((*records.shape, 2))
    points[..., 0], points[..., 1] = records["lat"], records["lng"]
    return points


@compiled(inner=True, allocates=False)
def chord_squared(a: Spot, b: Spot) -> float:
    """Grows with the distance between two spots, and needs no trigonometry."""
    x, y, z = a.x - b.x, a.y - b.y, a.z - b.z
    return x * x + y * y + z * z


@compiled(inner=True, allocates=False)
def straight_km(a: Spot, b: Spot) -> float:
    """The great-circle distance between two spots."""
    half_chord = math.sqrt(chord_squared(a, b)) / 2
    # Not the quicker `arcsine`: the last bits break ties in an assignment, and a scenario must keep its results.
    return 2 * EARTH_KM * math.asin(1.0 if half_chord > 1 else half_chord)


@compiled(allocates=False, forceinline=True)
def between(a: Spot, b: Spot, share: float, out: Spot) -> None:
    """Set `out` to the point `share` of the way along the great circle from `a` to `b`."""
    angle = straight_km(a, b) / EARTH_KM
    of_a, of_b = 1.0, 0.0
    if angle > 0:
        whole = math.sin(angle)
        of_a, of_b = math.sin((1 - share) * angle) / whole, math.sin(share * angle) / whole
    out.x, out.y, out.z = of_a * a.x + of_b * b.x, of_a * a.y + of_b * b.y, of_a * a.z + of_b * b.z
    out.lat = math.degrees(math.atan2(out.z, math.sqrt(out.x * out.x + out.y * out.y)))
    out.lng = math.degrees(math.atan2(out.y, out.x))
    out.cell = UNKNOWN_CELL


@compiled(inner=True, allocates=False)
def axes_at(spot: Spot) -> Axes:
    """The unit vectors that point east, north and up."""
    across = math.sqrt(spot.x * spot.x + spot.y * spot.y)
    cos_lng, sin_lng = (spot.x / across, spot.y / across) if across else (1.0, 0.0)
    return (-sin_lng, cos_lng, 0.0), (-spot.z * cos_lng, -spot.z * sin_lng, across), (spot.x, spot.y, spot.z)


@compiled(inner=True, allocates=False)
def head(start: Spot, east: float, north: float, km: float, out: Spot) -> None:
    """Set `out` to the end of a straight ride of `km`, whose direction is the unit vector (`east`, `north`)."""
    e, n, up = axes_at(start)
    ahead, level = sine(km / EARTH_KM), 1 - 2 * sine(km / (2 * EARTH_KM)) ** 2
    east, north = ahead * east, ahead * north
    x, y = level * up[0] + east * e[0] + north * n[0], level * up[1] + east * e[1] + north * n[1]
    _set_vector(out, x, y, level * up[2] + north * n[2], start)


def unit_vectors(points: ArrayLike) -> Floats:
    """Points as (x, y, z), in the same shape."""
    return vectors_of(to_spots(as_points(points))).reshape(*shape_of(points), 3)


def vectors_of(spots: Spots) -> Floats:
    """The unit vectors of contiguous spots, as a table that shares their memory."""
    return spots.view(float).reshape(-1, SPOT.itemsize // 8)[:, 2:5]


def from_vectors(vectors: Floats) -> Points:
    """The points that vectors of any length point at."""
    x, y, z = vectors[..., 0], vectors[..., 1], vectors[..., 2]
    return np.degrees(np.stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)], axis=-1))


def middle(points: Points) -> Points:
    """The mean of some points, also across longitude 180."""
    return from_vectors(unit_vectors(points).mean(axis=0))


def offset(points: ArrayLike, east_km: ArrayLike, north_km: ArrayLike) -> Points:
    """Where a straight ride from each point ends. The arguments broadcast."""
    starts = np.asarray(points, float)
    table = np.stack(np.broadcast_arrays(starts[..., 0], starts[..., 1], east_km, north_km), dtype=float)
    flat = table.reshape(4, -1)
    ends = offset_each(to_starts(flat[:2].T), np.arange(flat.shape[1]), flat[2], flat[3])
    return ends.reshape(*table.shape[1:], 2)


def to_starts(points: Points) -> Floats:
    """For each point, the sine and cosine of its latitude, and its longitude in radians."""
    lat, lng = np.radians(points).T
    return np.ascontiguousarray(np.column_stack([np.sin(lat), np.cos(lat), lng]))


def offset_each(starts: Floats, rows: Ints, east_km: Floats, north_km: Floats) -> Points:
    """`offset` from some rows of `to_starts`, for contiguous arrays. The arcs are NumPy's, which are vectorised."""
    up, east, ahead = _ridden(starts, rows, east_km, north_km, np.arctan2(east_km, north_km))
    return _in_degrees(starts, rows, np.arcsin(up, up), np.arctan2(east, ahead, east))


@compiled
def _ridden(starts: Floats, rows: Ints, east_km: Floats, north_km: Floats, bearing: Floats) -> tuple[Floats, ...]:
    """Each end as a unit vector: along the Earth's axis, across its start's meridian, and out along that."""
    up, east, ahead = np.empty(len(rows)), np.empty(len(rows)), np.empty(len(rows))
    for i, row in enumerate(rows):
        angle, heading = math.hypot(east_km[i], north_km[i]) / EARTH_KM, bearing[i]
        sin_lat, cos_lat, level, out = starts[row, 0], starts[row, 1], math.cos(angle), math.sin(angle)
        across, north = out * math.sin(heading), out * math.cos(heading)
        height = sin_lat * level + cos_lat * north
        up[i] = 1.0 if height > 1 else -1.0 if height < -1 else height
        east[i], ahead[i] = across, cos_lat * level - sin_lat * north
    return up, east, ahead


@compiled
def _in_degrees(starts: Floats, rows: Ints, lat: Floats, turn: Floats) -> Points:
    """Points from their latitudes, and from how far east of their starts they lie, both in radians."""
    points = np.empty((len(rows), 2))
    for i, row in enumerate(rows):
        lng = math.degrees(starts[row, 2] + turn[i]) + 180
        points[i, 0], points[i, 1] = math.degrees(lat[i]), lng - 360 * np.floor(lng / 360) - 180
    return points


@compiled(inner=True, allocates=False)
def _set_vector(out: Spot, x: float, y: float, z: float, near: Spot) -> None:
    """Put `out` at a unit vector. Its degrees are counted from those of `near`, which may be `out` itself."""
    across, near_across = math.sqrt(x * x + y * y), math.sqrt(near.x * near.x + near.y * near.y)
    if near.x * x + near.y * y > 0.9 * across * near_across and abs(z - near.z) < 0.1:
        lat = near.lat + math.degrees(arcsine(z * near_across - across * near.z))
        lng = near.lng + math.degrees(arcsine((near.x * y - near.y * x) / (across * near_across)))
        out.lat, out.lng = lat, lng - 360 if lng > 180 else lng + 360 if lng < -180 else lng
    else:
        out.lat, out.lng = math.degrees(math.atan2(z, across)), math.degrees(math.atan2(y, x))
    out.x, out.y, out.z, out.cell = x, y, z, UNKNOWN_CELL


@compiled(inner=True, allocates=False)
def sine(angle: float) -> float:
    """`math.sin`, but quick for the small angles of a city."""
    square = angle * angle
    if square > _SMALL * _SMALL:
        return math.sin(angle)
    return angle - angle * square * (1 / 6 - square * (1 / 120 - square * (1 / 5040)))


@compiled(inner=True, allocates=False)
def arcsine(ratio: float) -> float:
    """`math.asin`, likewise."""
    square = ratio * ratio
    if square > _SMALL * _SMALL:
        return math.asin(ratio) if square < 1 else math.copysign(math.pi / 2, ratio)
    return ratio + ratio * square * (1 / 6 + square * (3 / 40 + square * (15 / 336 + square * (35 / 1152))))
