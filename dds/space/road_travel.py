"""Travel tables for a road network."""

import numpy as np
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from dds.arrays import Bools, Floats, Ints
from dds.compiled import compiled
from dds.space.line_of_sight import NO_WALLS, Walls
from dds.space.position_en_route import Ways
from dds.space.projection import Bounds, Plane, flatten
from dds.space.roads import Roads
from dds.space.sphere import Spots, straight_km, to_spots
from dds.space.travel import Travel
from dds.space.travel_nodes import catchments, spread

MOST_NODES, _FEWEST_NODES = 5000, 500
_EFFORT = 100_000_000  # nodes × points of the network, which is what the shortest paths cost
_AT_ONCE = 1_000_000
_SWERVE_KM = 0.015  # a way counts as straight while it keeps this close to a line


def travel_by_road(roads: Roads, in_city: Bools, plane: Plane, walls: Walls, bounds: Bounds) -> Travel:
    """Travel along `roads`. No point takes a road behind one of the `walls` for its own."""
    xy = flatten(plane, roads.points)
    chosen, node_of = _choose_nodes(roads, xy, in_city)
    nodes = to_spots(roads.points[chosen])
    extra_km = np.empty((len(nodes), len(nodes)), np.float32)
    next_node = np.empty(extra_km.shape, np.int16)
    backwards, count = roads.km.T.tocsr(), max(_AT_ONCE // len(xy), 1)
    for first in range(0, len(nodes), count):
        km, onward = dijkstra(backwards, indices=chosen[first : first + count], return_predecessors=True)
        km = np.ascontiguousarray(km[:, chosen])
        _fill(extra_km, next_node, first, km, np.argsort(km), onward, chosen, node_of, nodes)
    return Travel(1.0, extra_km, Ways(nodes, next_node, NO_WALLS, catchments(xy, node_of, plane, walls, bounds)))


def _choose_nodes(roads: Roads, xy: Floats, in_city: Bools) -> tuple[Ints, Ints]:
    """The points that become nodes, all of them if they fit, and the node that stands for each point."""
    count = min(max(_EFFORT // len(xy), _FEWEST_NODES), MOST_NODES)
    if len(xy) <= count:
        return np.arange(len(xy)), np.arange(len(xy))
    _, piece = connected_components(roads.km, connection="weak")
    given = np.unique(piece, return_index=True)[1][np.argsort(-np.bincount(piece))[: count // 2]]
    rows = np.concatenate([given, np.setdiff1d(np.arange(len(xy)), given)])
    # A point in the middle of a street may be in a tunnel or on a motorway, and so stand badly for its surroundings.
    streets = np.diff((roads.km + roads.km.T).tocsr().indptr)
    weight = np.where(in_city, 1, 0.2) * np.where(streets > 3, 1, np.where(streets > 2, 0.7, 0.4))
    chosen = np.sort(rows[spread(xy[rows], weight[rows], len(given), count, 0.0)])
    _, _, nearest = dijkstra(roads.km, directed=False, indices=chosen, return_predecessors=True, min_only=True)
    node_of = np.searchsorted(chosen, nearest)
    if (unreached := nearest < 0).any():
        node_of[unreached] = KDTree(xy[chosen]).query(xy[unreached])[1]
    return chosen, node_of


@compiled
def _fill(
    extra_km: Floats,
    next_node: Ints,
    first: int,
    km: Floats,
    by_distance: Ints,
    onward: Ints,
    chosen: Ints,
    node_of: Ints,
    nodes: Spots,
) -> None:
    """Fill the tables for the last nodes from `first` on. Each has a row of `km` by node and of `onward` by point."""
    ridden_km = np.zeros(len(nodes))  # from a node to its turn, through the nodes between
    for row in range(len(km)):
        last = first + row
        turns = next_node[last]
        for node in by_distance[row]:
            extra_km[node, last] = max(km[row, node] - straight_km(nodes[node], nodes[last]), 0)
            turns[node] = last
            if node == last or km[row, node] == np.inf:
                continue
            point = onward[row, chosen[node]]
            while km[row, node_of[point]] >= km[row, node]:
                point = onward[row, point]
            turns[node] = after = node_of[point]
            ridden_km[node] = straight_km(nodes[node], nodes[after])
            if after != last:
                # A way that is e longer than a line of length l strays from it by at most sqrt(l e / 2).
                whole_km, line_km = ridden_km[node] + ridden_km[after], straight_km(nodes[node], nodes[turns[after]])
                if whole_km * (whole_km - line_km) < 2 * _SWERVE_KM**2:
                    turns[node], ridden_km[node] = turns[after], whole_km
