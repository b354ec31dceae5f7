"""Sets of H3 cells, as integers."""

import math
from collections.abc import Iterable, Iterator
from itertools import repeat

import h3.api.basic_int as h3
import numpy as np

from dds import limits
from dds.arrays import Points
from dds.space.projection import to_plane
from dds.space.sphere import as_points
from dds.space.travel import distance_km


def cells_at(points: Points, resolution: int) -> Iterator[int]:
    """The cell of each point."""
    return map(h3.latlng_to_cell, points[:, 0].tolist(), points[:, 1].tolist(), repeat(resolution))


def centers_of(cells: Iterable[int]) -> Points:
    return as_points([h3.cell_to_latlng(cell) for cell in cells])


def check_area(area_km2: float, resolution: int) -> None:
    """Refuse an area that holds too many cells, before any is made."""
    count = area_km2 / h3.average_hexagon_area(resolution)
    limits.check(count, limits.CELLS, "cells in the city", "lower city.resolution or make the city smaller")


def cells_in_circle(center: tuple[float, float], radius_km: float, resolution: int) -> list[int]:
    """Every cell that touches a circle."""
    check_area(math.pi * radius_km**2, resolution)
    edge_km = h3.average_hexagon_edge_length(resolution)
    first = h3.latlng_to_cell(*center, resolution)
    cells, ring, seen = [first], [first], {first}
    while ring:
        around = list({cell for inner in ring for cell in h3.grid_disk(inner, 1)} - seen)
        seen.update(around)
        km = distance_km(centers_of(around), center)
        ring = [
            cell
            for cell, away_km in zip(around, km, strict=True)
            if away_km <= radius_km or (away_km < radius_km + 2 * edge_km and _gap_km(cell, center) <= radius_km)
        ]
        cells += ring
    return cells


def _gap_km(cell: int, point: tuple[float, float]) -> float:
    """The distance from a point to the nearest edge of a cell."""
    corners = to_plane(h3.cell_to_boundary(cell), point)
    edges = np.roll(corners, -1, axis=0) - corners
    share = np.clip(-(corners * edges).sum(axis=1) / (edges**2).sum(axis=1), 0, 1)
    return float(np.linalg.norm(corners + share[:, None] * edges, axis=1).min())
