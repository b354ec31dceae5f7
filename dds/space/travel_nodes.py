"""Choosing the nodes of the travel tables, and the area that each stands for."""

import math

import numpy as np
from scipy.ndimage import distance_transform_edt

from dds.arrays import Floats, Ints
from dds.compiled import compiled
from dds.space.line_of_sight import Walls, sees
from dds.space.position_en_route import Catchments, pixel_of
from dds.space.projection import Bounds, Frame, Plane

_PIXELS = 1_000_000
_FINEST_KM = 0.01


def catchments(sites: Floats, node_of_site: Ints, plane: Plane, walls: Walls, bounds: Bounds) -> Catchments:
    """Give each pixel within `bounds` the nearest site on its own side of every wall."""
    west, south, east, north = bounds
    pixel_km = max(math.sqrt((east - west) * (north - south) / _PIXELS), _FINEST_KM)
    frame = (float(west), float(south), pixel_km)
    raster = np.full((int((north - south) / pixel_km) + 3, int((east - west) / pixel_km) + 3), -1, np.int32)
    sites = np.ascontiguousarray(sites)
    _flood(raster, frame, sites, walls)
    raster = raster[tuple(distance_transform_edt(raster < 0, return_distances=False, return_indices=True))]
    return Catchments(raster, frame, sites, node_of_site.astype(np.int16), plane, walls)


@compiled
def spread(xy: Floats, weight: Floats, given: int, count: int, enough_km: float) -> Ints:
    """Rows of `xy`: the first `given`, then again and again the one whose weighted gap to those taken is widest."""
    gap, taken = np.full(len(xy), np.inf), np.arange(max(given, min(count, len(xy))))
    x, y, scale = xy[:, 0].copy(), xy[:, 1].copy(), weight**2
    for turn in range(len(taken)):
        if turn >= given:
            taken[turn] = gap.argmax()
            if gap[taken[turn]] <= enough_km**2:
                return taken[:turn]
        at_x, at_y = x[taken[turn]], y[taken[turn]]
        for row in range(len(gap)):
            gap[row] = min(gap[row], scale[row] * ((x[row] - at_x) ** 2 + (y[row] - at_y) ** 2))
    return taken


@compiled
def _flood(raster: Ints, frame: Frame, sites: Floats, walls: Walls) -> None:
    """Spread each site from pixel to pixel, as far as it is the nearest in sight."""
    lines, columns = raster.shape
    nearest = np.full(raster.shape, np.inf)
    front = [(*pixel_of(raster, frame, sites[site, 0], sites[site, 1]), site) for site in range(len(sites))]
    while front:
        reached = front[:0]
        for line, column, site in front:
            for row in range(max(line - 1, 0), min(line + 2, lines)):
                for col in range(max(column - 1, 0), min(column + 2, columns)):
                    x, y = frame[0] + (col + 0.5) * frame[2], frame[1] + (row + 0.5) * frame[2]
                    gap = (x - sites[site, 0]) ** 2 + (y - sites[site, 1]) ** 2
                    if gap < nearest[row, col] and sees(walls, x, y, sites[site, 0], sites[site, 1]):
                        nearest[row, col], raster[row, col] = gap, site
                        reached.append((row, col, site))
        front = [(row, col, site) for row, col, site in reached if raster[row, col] == site]
