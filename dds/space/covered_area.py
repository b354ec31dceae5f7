"""The area that recorded points cover, without the stray ones that a GPS leaves far away."""

import h3.api.basic_int as h3
import numpy as np
import shapely

from dds.arrays import Points
from dds.space.cells import cells_at, check_area
from dds.space.projection import to_plane
from dds.space.sphere import from_vectors, middle, offset, unit_vectors
from dds.space.travel import distance_km

_ENOUGH_POINTS = 1_000_000
_ALWAYS_NEAR_KM = 50
_SQUARE_KM = 5
_THIN_SHARE = 1 / 20_000


def cells_covering(points: Points, resolution: int) -> list[int]:
    """The cells that touch the convex hull of each town's points, so that a town has no holes."""
    edge_km = h3.average_hexagon_edge_length(resolution)
    cells: set[int] = set()
    for town in towns(points):
        center = middle(town)
        hull = shapely.convex_hull(shapely.linestrings(to_plane(np.vstack([town, town[:1]]), center)))
        hull = hull.buffer(0.8 * edge_km)
        check_area(hull.area, resolution)
        west, south, east, north = hull.bounds
        across = np.arange(west, east, edge_km / 2)
        for y in np.arange(south, north, edge_km / 2):
            cells.update(cells_at(offset(center, across[shapely.contains_xy(hull, across, y)], y), resolution))
    return sorted(cells)


def towns(points: Points) -> list[Points]:
    """The points in groups that lie far apart, nearly always one. Strays are in none."""
    points = points[:: len(points) // _ENOUGH_POINTS + 1]
    found: list[Points] = []
    rest = points
    while not found or (len(rest) >= max(20, len(points) / 20) and len(found) < 10):
        median = from_vectors(np.median(unit_vectors(rest), axis=0))
        center = rest[distance_km(rest, median).argmin()]
        km = distance_km(rest, center)
        near = km <= max(_ALWAYS_NEAR_KM, 8 * float(np.percentile(km, 25)))
        if found and np.median(km[near]) > _ALWAYS_NEAR_KM:
            break
        found.append(_without_fringe(rest[near], center))
        rest = rest[~near]
    return found


def _without_fringe(points: Points, center: Points) -> Points:
    """In a large file a few trips reach everywhere. Leave out the squares that hardly any do."""
    squares = np.floor(to_plane(points, center) / _SQUARE_KM) @ [1, 1e5]
    _, square, counts = np.unique(squares, return_inverse=True, return_counts=True)
    return points[counts[square] >= min(len(points) * _THIN_SHARE, counts.max())]
