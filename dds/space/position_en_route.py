"""Where a moving driver is: the tables give a way from node to node, which is fitted here to the exact two ends."""

import math
from typing import NamedTuple

import numpy as np

from dds.arrays import Floats, Ints
from dds.compiled import compiled
from dds.space.line_of_sight import Walls, sees
from dds.space.projection import Frame, Plane, xy_of
from dds.space.sphere import SPOT, Spot, Spots, between, chord_squared, straight_km


class Catchments(NamedTuple):
    """Which node a point belongs to: that of the nearest site on its own side of every wall."""

    raster: Ints
    """The site of each pixel."""
    frame: Frame
    sites: Floats
    node: Ints
    """Of each site."""
    plane: Plane
    walls: Walls


class Ways(NamedTuple):
    """The turns of every way through a city with water or roads."""

    nodes: Spots
    next_node: Ints
    """By last node, then by node: where the way next turns, or the last node when it runs straight there."""
    walls: Walls
    """With none, the nodes lie on roads."""
    catchments: Catchments


@compiled(inner=True)
def along(ways: Ways | None, a: Spot, b: Spot, share: float, out: Spot) -> None:
    """Set `out` to the point `share` of the way from `a` to `b`, round every turn."""
    if ways is None:
        between(a, b, share, out)
    else:
        way = _by_nodes(ways.nodes, ways.next_node[b.node], a, b)
        way = _pulled_tight(way, ways.catchments.plane, ways.walls) if len(ways.walls) else _joining_roads(way)
        _go(way, share, out)
        out.node = node_of(ways.catchments, out)


@compiled(allocates=False)
def set_nodes(catchments: Catchments, spots: Spots) -> None:
    """Give each spot its node. NaN, such as the target of a driver who has none, keeps node 0."""
    for spot in spots:
        if not math.isnan(spot.x):
            spot.node = node_of(catchments, spot)


@compiled(inner=True, allocates=False)
def node_of(catchments: Catchments, spot: Spot) -> int:
    raster, frame, sites, node, plane, walls = catchments
    x, y = xy_of(plane, spot)
    line, column = pixel_of(raster, frame, x, y)
    # A wall may cut a pixel, so its neighbours' sites are tried too.
    best, least, tried = raster[line, column], np.inf, -1
    for row in range(line - 1, line + 2):
        for col in range(column - 1, column + 2):
            site = raster[row, col]
            if site != tried:
                gap, tried = (x - sites[site, 0]) ** 2 + (y - sites[site, 1]) ** 2, site
                if gap < least and sees(walls, x, y, sites[site, 0], sites[site, 1]):
                    best, least = site, gap
    return node[best]


@compiled(inner=True, allocates=False)
def pixel_of(raster: Ints, frame: Frame, x: float, y: float) -> tuple[int, int]:
    """The line and column of a point, or of the nearest pixel that has neighbours all round."""
    return (
        int(min(max((y - frame[1]) / frame[2], 1), raster.shape[0] - 2)),
        int(min(max((x - frame[0]) / frame[2], 1), raster.shape[1] - 2)),
    )


@compiled(inner=True)
def _by_nodes(nodes: Spots, towards: Ints, a: Spot, b: Spot) -> Spots:
    """`a`, its node, each turn, the node of `b`, and `b`."""
    count, node = 1, int(a.node)
    while node != b.node:
        count, node = count + 1, towards[node]
    way, node = np.empty(count + 2, SPOT), int(a.node)
    for row in range(1, count + 1):
        way[row] = nodes[node]
        node = towards[node]
    way[0], way[count + 1] = a, b
    return way


@compiled(inner=True)
def _pulled_tight(way: Spots, plane: Plane, walls: Walls) -> Spots:
    """Leave out the points at each end that no shore makes necessary."""
    end = len(way) - 1
    first, last = end if end <= 3 and _in_sight(plane, walls, way[0], way[end]) else 1, end - 1
    while first < end and _in_sight(plane, walls, way[0], way[first + 1]):
        first += 1
    while last > first and _in_sight(plane, walls, way[last - 1], way[end]):
        last -= 1
    way[first - 1] = way[0]
    way[last + 1] = way[end]
    return way[first - 1 : last + 2]


@compiled(inner=True)
def _in_sight(plane: Plane, walls: Walls, a: Spot, b: Spot) -> bool:
    (ax, ay), (bx, by) = xy_of(plane, a), xy_of(plane, b)
    return sees(walls, ax, ay, bx, by)


@compiled(inner=True)
def _joining_roads(way: Spots) -> Spots:
    """Join the first road and leave the last where they are nearest, so that a new target sends nobody back."""
    end = len(way) - 1
    if end == 2:
        way[1] = way[0]
    else:
        _slide(way[1], way[2], way[0])
        _slide(way[end - 1], way[end - 2], way[end])
    return way


@compiled(inner=True)
def _slide(spot: Spot, towards: Spot, beside: Spot) -> None:
    """Move `spot` along its segment to the point nearest to `beside`."""
    ahead = (beside.x - spot.x) * (towards.x - spot.x) + (beside.y - spot.y) * (towards.y - spot.y)
    ahead += (beside.z - spot.z) * (towards.z - spot.z)
    if ahead > 0:
        between(spot, towards, min(ahead / chord_squared(spot, towards), 1.0), spot)


@compiled(inner=True)
def _go(way: Spots, share: float, out: Spot) -> None:
    left_km = 0.0
    for row in range(len(way) - 1):
        left_km += share * straight_km(way[row], way[row + 1])
    for row in range(len(way) - 1):
        km = straight_km(way[row], way[row + 1])
        if left_km <= km or row == len(way) - 2:
            between(way[row], way[row + 1], min(left_km / max(km, 1e-12), 1.0), out)
            return
        left_km -= km
