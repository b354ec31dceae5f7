"""Particle migration: a cloud of orders that drifts over a square patch of cells."""

import math

import h3
import numpy as np

import dds
from dds.arrays import Floats, Ints

FARE_PER_CELL = 0.1
HEADING = math.radians(30)  # off the axes and the diagonal, so that the cloud visits the whole patch


def orders(
    city: dds.City,
    duration_s: float,
    rng: np.random.Generator,
    drift: float = 1,
    spread: float = 2,
    side: int = 10,
    steps: int = 144,
    per_step: int = 125,
) -> dict[str, Floats]:
    """`per_step` orders at each of `steps` even times, each for a trip of one step to any cell of the patch.

    Origins are normal around `centre_path`, which is the same every night. `drift`, `spread` and `side`
    are in cells.
    """
    step = np.repeat(np.arange(steps), per_step)
    origin = _normal_cells(centre_path(drift, side, steps), spread, side, per_step, rng)
    destination = rng.integers(side, size=origin.shape)
    centers = patch(city, side)
    start, end = centers[origin[:, 0], origin[:, 1]], centers[destination[:, 0], destination[:, 1]]
    return {
        "time": step * (duration_s / steps),
        "origin_lat": start[:, 0],
        "origin_lng": start[:, 1],
        "destination_lat": end[:, 0],
        "destination_lng": end[:, 1],
        "trip_s": np.full(len(step), duration_s / steps),
        "fare": FARE_PER_CELL * np.linalg.norm(origin - destination, axis=1),
    }


def centre_path(drift: float, side: int, steps: int) -> Floats:
    """The cloud's (column, row) at each step: from a corner in a straight line, bouncing off the edges."""
    unfolded = drift * np.arange(steps)[:, None] * np.array([math.cos(HEADING), math.sin(HEADING)])
    width = side - 1
    return np.asarray(width - np.abs(unfolded % (2 * width) - width))


def patch(city: dds.City, side: int) -> Floats:
    """The centres of `side` × `side` cells in the middle of the city, by column and row."""
    middle = city.cells[city.cell_of([city.center])[0]]
    i, j = h3.cell_to_local_ij(middle, middle)
    span = range(-(side // 2), side - side // 2)
    # H3's axes meet at 120°, so every other row shifts by a cell to keep the patch square.
    cells = [[h3.local_ij_to_cell(middle, i + x + y // 2, j + y) for y in span] for x in span]
    if not set(city.cells).issuperset(np.ravel(cells)):
        raise ValueError(f"{side} × {side} cells do not fit in the city; raise city.radius")
    return np.array([[h3.cell_to_latlng(cell) for cell in column] for column in cells])


def _normal_cells(centres: Floats, spread: float, side: int, count: int, rng: np.random.Generator) -> Ints:
    """`count` cells around each centre. The normal curve is cut off at the patch's edge."""
    weight = np.exp(-0.5 * ((np.arange(side) - centres[:, None, :, None]) / spread) ** 2).cumsum(axis=-1)
    luck = rng.random((len(centres), count, 2, 1)) * weight[..., -1:]
    return np.asarray((luck > weight).sum(axis=-1).reshape(-1, 2))
