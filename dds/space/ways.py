"""Where a moving driver is: the tables give a way from node to node, which is fitted here to the exact two ends."""

import numpy as np

from dds.arrays import Ints
from dds.compiled import compiled
from dds.space.plane import Plane, xy_of
from dds.space.sphere import NODE, SPOT_SIZE, Spots, X, Y, Z, between, chord_squared, straight_km
from dds.space.walls import Walls, sees

Nodes = tuple[Spots, Plane, Walls]  # with no walls, the nodes lie on roads


@compiled
def along(nodes: Nodes | None, next_node: Ints, a: Spots, b: Spots, share: float, out: Spots) -> None:
    """Set `out` to the point `share` of the way from `a` to `b`, round every turn. Its node is not set."""
    if nodes is None:
        between(a, b, share, out)
    else:
        way = _by_nodes(nodes[0], next_node[int(b[NODE])], a, b)
        _go(_pulled_tight(way, nodes[1], nodes[2]) if len(nodes[2]) else _joining_roads(way), share, out)


@compiled
def _by_nodes(nodes: Spots, towards: Ints, a: Spots, b: Spots) -> Spots:
    """`a`, its node, each turn, the node of `b`, and `b`."""
    count, node = 1, int(a[NODE])
    while node != int(b[NODE]):
        count, node = count + 1, towards[node]
    way, node = np.empty((count + 2, SPOT_SIZE)), int(a[NODE])
    for row in range(1, count + 1):
        _put(way, row, nodes[node])
        node = towards[node]
    _put(way, 0, a)
    _put(way, count + 1, b)
    return way


@compiled
def _pulled_tight(way: Spots, plane: Plane, walls: Walls) -> Spots:
    """Leave out the points at each end that no shore makes necessary."""
    end = len(way) - 1
    first, last = end if end <= 3 and _in_sight(plane, walls, way[0], way[end]) else 1, end - 1
    while first < end and _in_sight(plane, walls, way[0], way[first + 1]):
        first += 1
    while last > first and _in_sight(plane, walls, way[last - 1], way[end]):
        last -= 1
    _put(way, first - 1, way[0])
    _put(way, last + 1, way[end])
    return way[first - 1 : last + 2]


@compiled
def _in_sight(plane: Plane, walls: Walls, a: Spots, b: Spots) -> bool:
    (ax, ay), (bx, by) = xy_of(plane, a), xy_of(plane, b)
    return sees(walls, ax, ay, bx, by)


@compiled
def _joining_roads(way: Spots) -> Spots:
    """Join the first road and leave the last where they are nearest, so that a new target sends nobody back."""
    end = len(way) - 1
    if end == 2:
        _put(way, 1, way[0])
    else:
        _slide(way[1], way[2], way[0])
        _slide(way[end - 1], way[end - 2], way[end])
    return way


@compiled
def _slide(spot: Spots, towards: Spots, beside: Spots) -> None:
    """Move `spot` along its segment to the point nearest to `beside`."""
    ahead = 0.0
    for axis in (X, Y, Z):
        ahead += (beside[axis] - spot[axis]) * (towards[axis] - spot[axis])
    if ahead > 0:
        between(spot, towards, min(ahead / chord_squared(spot, towards), 1.0), spot)


@compiled
def _go(way: Spots, share: float, out: Spots) -> None:
    left_km = 0.0
    for row in range(len(way) - 1):
        left_km += share * straight_km(way[row], way[row + 1])
    for row in range(len(way) - 1):
        km = straight_km(way[row], way[row + 1])
        if left_km <= km or row == len(way) - 2:
            between(way[row], way[row + 1], min(left_km / max(km, 1e-12), 1.0), out)
            return
        left_km -= km


@compiled(inline="always")
def _put(way: Spots, row: int, spot: Spots) -> None:
    for column in range(SPOT_SIZE):
        way[row, column] = spot[column]
