"""Choosing the nodes of the travel tables, and finding the node of any point."""

import math

import numpy as np
from scipy.ndimage import distance_transform_edt

from dds.arrays import Floats, Ints
from dds.compiled import compiled
from dds.space.plane import Bounds, Frame, Plane, xy_of
from dds.space.sphere import Spots, to_spots
from dds.space.walls import Walls, sees

_PIXELS = 1_000_000
_FINEST_KM = 0.01


class Snap:
    """Gives each point the node of the nearest site on its own side of every wall, by way of a raster."""

    def __init__(self, sites: Floats, node_of_site: Ints, plane: Plane, walls: Walls, bounds: Bounds) -> None:
        west, south, east, north = bounds
        pixel_km = max(math.sqrt((east - west) * (north - south) / _PIXELS), _FINEST_KM)
        frame = (float(west), float(south), pixel_km)
        raster = np.full((int((north - south) / pixel_km) + 3, int((east - west) / pixel_km) + 3), -1, np.int32)
        sites = np.ascontiguousarray(sites)
        _flood(raster, frame, sites, walls)
        raster = raster[tuple(distance_transform_edt(raster < 0, return_distances=False, return_indices=True))]
        self._tables = raster, frame, sites, node_of_site.astype(np.int16), plane, walls

    def __call__(self, points: Floats) -> Ints:
        return _nodes(to_spots(np.ascontiguousarray(points)), *self._tables)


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


@compiled(inline="always")
def _pixel(raster: Ints, frame: Frame, x: float, y: float) -> tuple[int, int]:
    """The line and column of a point, or of the nearest pixel that has neighbours all round."""
    return (
        int(min(max((y - frame[1]) / frame[2], 1), raster.shape[0] - 2)),
        int(min(max((x - frame[0]) / frame[2], 1), raster.shape[1] - 2)),
    )


@compiled
def _flood(raster: Ints, frame: Frame, sites: Floats, walls: Walls) -> None:
    """Spread each site from pixel to pixel, as far as it is the nearest in sight."""
    lines, columns = raster.shape
    nearest = np.full(raster.shape, np.inf)
    front = [(*_pixel(raster, frame, sites[site, 0], sites[site, 1]), site) for site in range(len(sites))]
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


@compiled
def _nodes(spots: Spots, raster: Ints, frame: Frame, sites: Floats, node: Ints, plane: Plane, walls: Walls) -> Ints:
    nodes = np.empty(len(spots), np.intp)
    for i in range(len(spots)):
        x, y = xy_of(plane, spots[i])
        line, column = _pixel(raster, frame, x, y)
        # A wall may cut a pixel, so its neighbours' sites are tried too.
        best, least, tried = raster[line, column], np.inf, -1
        for row in range(line - 1, line + 2):
            for col in range(column - 1, column + 2):
                site = raster[row, col]
                if site != tried:
                    gap, tried = (x - sites[site, 0]) ** 2 + (y - sites[site, 1]) ** 2, site
                    if gap < least and sees(walls, x, y, sites[site, 0], sites[site, 1]):
                        best, least = site, gap
        nodes[i] = node[best]
    return nodes
