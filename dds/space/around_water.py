"""Travel tables for the ways round water. A shortest way is straight but for turns at corners of the shore."""

import math

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from dds import limits
from dds.arrays import Bools, Floats, Ints
from dds.compiled import compiled
from dds.errors import InputError
from dds.space.line_of_sight import Walls, rings_of, sees, walls_of
from dds.space.position_en_route import Ways
from dds.space.projection import Bounds, Plane, unflatten
from dds.space.sphere import Spots, straight_km, to_spots
from dds.space.travel import Travel
from dds.space.travel_nodes import catchments, spread

_NODES, _CORNERS = 3600, 1200
_CANDIDATES = 60_000
_CLOSEST_KM = 0.04  # nodes nearer together than this gain nothing
_CLEARANCE_KM = 0.0002  # ways pass a corner at this distance, so that rounding never puts them in the water
_SMALLEST_KM = 0.01  # a smaller bend between two nodes says little about the points around them

Links = tuple[Ints, Ints, Floats]  # a sparse matrix by rows: from each node, the km to the corners worth heading for


def travel_around(
    land: shapely.Geometry, area: shapely.Geometry, plane: Plane, bounds: Bounds, detour: float
) -> Travel:
    """Travel that stays on `land`, and within the convex `area`."""
    land = _smoothed(land, area)
    walls, ground = walls_of(land), shapely.intersection(land, area)
    corners, shores = _corners(land, ground)
    if not len(corners) and shapely.get_num_geometries(ground) <= 1:
        return Travel(detour)
    xy = _with_others(corners, ground, land)
    nodes, visible = to_spots(unflatten(plane, xy)), _visible(xy, walls)
    links = _links(xy, nodes, shores, visible)
    between_km = dijkstra(csr_array(links[::-1], shape=(len(xy), len(corners)))[: len(corners)])
    to_corner_km = np.ascontiguousarray(_to_corners(links, between_km).T)
    extra_km, turns = _tables(links, to_corner_km, nodes, visible, detour)
    areas = catchments(xy, np.arange(len(xy)), plane, walls, bounds)
    return Travel(detour, extra_km, Ways(nodes, np.ascontiguousarray(turns.T), walls, areas))


def _smoothed(land: shapely.Geometry, area: shapely.Geometry) -> shapely.Geometry:
    """Smooth the shores, and fill the smallest ponds, until the corners in `area` fit the tables."""
    shores = [shapely.get_rings(part) for part in shapely.get_parts(land)]
    longest_km = max(shore[0].length for shore in shores)
    for tolerance_km in 0.001 * 1.5 ** np.arange(16):
        parts = [
            shapely.polygons(shore[0], shore[1:][shapely.length(shore[1:]) > 12 * tolerance_km].tolist() or None)
            for shore in shores
            if shore[0].length > min(12 * tolerance_km, longest_km / 2)
        ]
        filled, most = shapely.union_all(parts), limits.SHORE_CORNERS if tolerance_km > 0.05 else _CORNERS
        # Keeping every river and bridge open is slow, so a careless try first shows whether the tolerance may do.
        for careful in (False, True):
            smooth = shapely.simplify(filled, tolerance_km, preserve_topology=careful)
            count = 0 if smooth.is_empty else len(_corners(smooth, area)[0]) + shapely.get_num_geometries(smooth)
            if count > most:
                break
        else:
            return smooth
    raise InputError(
        f"city: {count:,} corners of the shore is past the limit of {limits.SHORE_CORNERS:,}, even when it is "
        "smoothed; keep only the larger waters and islands"
    )


def _corners(land: shapely.Geometry, within: shapely.Geometry) -> tuple[Floats, Floats]:
    """The points where the water juts into the land, and for each, the two directions in which its shore leaves."""
    rings = rings_of(land)
    shores = np.vstack([np.stack([np.roll(ring, by, axis=0) - ring for by in (1, -1)], axis=1) for ring in rings])
    shores /= np.linalg.norm(shores, axis=2, keepdims=True)
    back, on = shores[:, 0], shores[:, 1]
    jutting = back[:, 0] * on[:, 1] - back[:, 1] * on[:, 0] > 1e-9
    inland = -(back + on)[jutting]
    xy = np.vstack(rings)[jutting] + _CLEARANCE_KM * inland / np.linalg.norm(inland, axis=1, keepdims=True)
    kept = shapely.contains_xy(within, xy)
    return xy[kept], shores[jutting][kept]


def _with_others(corners: Floats, ground: shapely.Geometry, land: shapely.Geometry) -> Floats:
    """The corners, a node on each island, and nodes all over the ground that lie closer together near a shore."""
    islands = [part for part in shapely.get_parts(ground) if part.area]
    given = np.vstack([corners, shapely.get_coordinates(shapely.point_on_surface(islands))])
    west, south, east, north = ground.bounds
    step_km = math.sqrt(max(ground.area, (east - west) * (north - south) / 30) / _CANDIDATES)
    grid = np.mgrid[west + step_km / 2 : east : step_km, south + step_km / 2 : north : step_km].reshape(2, -1).T
    xy = np.vstack([given, grid[shapely.contains_xy(ground, grid)]])
    shore = shapely.get_coordinates(shapely.segmentize(land.boundary, 4 * step_km))
    inland_km = KDTree(shore).query(xy, eps=0.1)[0]
    return xy[spread(xy, 1 / np.sqrt(1 + inland_km / (4 * step_km)), len(given), _NODES, _CLOSEST_KM / 2)]


@compiled
def _visible(xy: Floats, walls: Walls) -> Bools:
    visible = np.ones((len(xy), len(xy)), np.bool_)
    for a in range(len(xy)):
        for b in range(a):
            visible[a, b] = visible[b, a] = sees(walls, xy[a, 0], xy[a, 1], xy[b, 0], xy[b, 1])
    return visible


def _links(xy: Floats, nodes: Spots, shores: Floats, visible: Bools) -> Links:
    """A way only brushes a corner, so one that would run on into the water behind it is no use."""
    node, corner = np.nonzero(visible[:, : len(shores)])
    x, y = (xy[corner] - xy[node]).T
    back, on = (x * shores[corner, side, 1] - y * shores[corner, side, 0] for side in (0, 1))
    km = _apart_km(nodes, node, corner)
    brushing = (back * on >= 0) | (np.minimum(np.abs(back), np.abs(on)) < 5 * _CLEARANCE_KM + 0.002 * km)
    kept = brushing & (km > 1e-6)
    return np.searchsorted(node[kept], np.arange(len(xy) + 1)), corner[kept], km[kept]


@compiled
def _apart_km(nodes: Spots, a: Ints, b: Ints) -> Floats:
    return np.array([straight_km(nodes[a[i]], nodes[b[i]]) for i in range(len(a))])


@compiled
def _onward(links: Links, node: int, from_corner_km: Floats, km: Floats, turn: Ints) -> None:
    """Fill in the shortest way from `node` by some corner to each column of `from_corner_km`, and that corner."""
    starts, corners, link_km = links
    km[:] = np.inf
    for link in range(starts[node], starts[node + 1]):
        corner, first_km, rest_km = corners[link], link_km[link], from_corner_km[corners[link]]
        for end in range(len(km)):
            shorter = first_km + rest_km[end] < km[end]
            km[end] = first_km + rest_km[end] if shorter else km[end]
            turn[end] = corner if shorter else turn[end]


@compiled
def _to_corners(links: Links, between_km: Floats) -> Floats:
    km, turn = np.empty((len(links[0]) - 1, len(between_km))), np.empty(len(between_km), np.intp)
    for node in range(len(km)):
        _onward(links, node, between_km, km[node], turn)
        if node < len(between_km):
            km[node, node] = 0
    return km


@compiled
def _tables(links: Links, from_corner_km: Floats, nodes: Spots, visible: Bools, detour: float) -> tuple[Floats, Ints]:
    """What bends add, and the first turn, from each node to each node."""
    extra_km, turns = np.zeros(visible.shape, np.float32), np.empty(visible.shape, np.int16)
    km, turn = np.empty(len(nodes)), np.empty(len(nodes), np.intp)
    for a in range(len(nodes)):
        _onward(links, a, from_corner_km, km, turn)
        for b in range(len(nodes)):
            turns[a, b] = b if visible[a, b] or km[b] == np.inf else turn[b]
            bend_km = 0.0 if visible[a, b] else km[b] - straight_km(nodes[a], nodes[b])
            extra_km[a, b] = detour * bend_km if bend_km > _SMALLEST_KM else 0
    return extra_km, turns
