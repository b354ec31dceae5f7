"""Areas on the flat map: a boundary, water, the reach of roads, and the cells that they cover."""

import math
from itertools import compress
from pathlib import Path
from typing import TypeAlias

import h3.api.basic_int as h3
import numpy as np
import shapely
from shapely.affinity import translate

from dds.arrays import Bools, Floats, Points
from dds.compiled import compiled
from dds.errors import InputError
from dds.space.cells import cells_at, centers_of, check_area
from dds.space.geojson import read_shapes
from dds.space.line_of_sight import NO_WALLS, Walls, encloses, walls_of
from dds.space.projection import Bounds, Plane, flatten, unflatten

Area: TypeAlias = shapely.Geometry

_MARGIN_KM = 0.02  # closes the slivers between districts, and keeps what a GPS puts just over the line
_LINE_WIDTH_KM = 0.03
_ROAD_REACH_KM = 0.5


class Land:
    """Where a driver can be."""

    def __init__(self, area: Area, plane: Plane) -> None:
        self.area, self.plane = area, plane
        self.walls = NO_WALLS if area.is_empty else walls_of(area)

    def contains(self, points: Points) -> Bools:
        return _each_enclosed(self.walls, flatten(self.plane, points))

    def touches(self, cells: list[int]) -> Bools:
        touching = self.contains(centers_of(cells))
        shapely.prepare(self.area)
        touching[~touching] = shapely.intersects(self.area, self._outlines(np.array(cells)[~touching].tolist()))
        return touching

    def centers(self, cells: list[int]) -> Points:
        """The centre of each cell or, where that is not on land, the middle of the cell's land."""
        centers = centers_of(cells)
        wet = np.flatnonzero(~self.contains(centers))
        for row, outline in zip(wet, self._outlines([cells[row] for row in wet]), strict=True):
            near = shapely.make_valid(shapely.clip_by_rect(self.area, *outline.bounds), method="structure")
            if (dry := shapely.intersection(near, outline)).area:
                centers[row] = unflatten(self.plane, shapely.get_coordinates(dry.point_on_surface()))
        return centers

    def cells(self, resolution: int) -> list[int]:
        """Every cell that touches the land."""
        edge_km = h3.average_hexagon_edge_length(resolution)
        check_area(self.area.area, resolution)
        cells: set[int] = set()
        # Wherever a cell touches the land, a band this wide holds a point of the grid that is in the cell.
        for part in shapely.get_parts(shapely.simplify(self.area, edge_km / 10).buffer(2 * edge_km, quad_segs=2)):
            check_area(part.area, resolution)
            west, south, east, north = part.bounds
            for y in np.arange(south, north, 0.7 * edge_km):
                x = np.arange(west, east, 0.7 * edge_km)
                x = x[shapely.contains_xy(part, x, y)]
                cells.update(cells_at(unflatten(self.plane, np.column_stack([x, np.full(len(x), y)])), resolution))
        return list(compress(near := sorted(cells), self.touches(near)))

    def _outlines(self, cells: list[int]) -> list[Area]:
        return [shapely.Polygon(flatten(self.plane, h3.cell_to_boundary(cell))) for cell in cells]


def read_boundary(path: Path) -> list[Area]:
    """The polygons of a file, in degrees. A closed line counts as the polygon that it outlines."""
    parts = [shapely.Polygon(part) if part.is_closed else part for part in _parts(path)]
    if not (polygons := [part for part in parts if part.geom_type == "Polygon"]):
        raise InputError(f"{path}: there is no polygon in it")
    return polygons


def read_blocked(path: Path) -> list[Area]:
    """The polygons and lines of a file, in degrees."""
    if not (parts := _parts(path)):
        raise InputError(f"{path}: there is no polygon or line in it")
    return parts


def vertices(parts: list[Area]) -> Points:
    return np.asarray(shapely.get_coordinates(parts)[:, ::-1])


def inside_boundary(parts: list[Area], plane: Plane, bounds: Bounds) -> Area:
    return shapely.union_all(_flattened(parts, plane, bounds)).buffer(_MARGIN_KM, join_style="mitre", mitre_limit=2)


def water(parts: list[Area], plane: Plane, bounds: Bounds) -> Area:
    """All that is blocked within `bounds`. Gaps of under a metre, as between two reaches of a river, are closed."""
    flat = _flattened(parts, plane, bounds)
    width_km = np.where(shapely.area(flat) > 0, 0.001, _LINE_WIDTH_KM)
    return shapely.union_all(shapely.buffer(flat, width_km / 2, cap_style="square", join_style="mitre", mitre_limit=2))


def near_roads(xy: Floats) -> Area:
    """The area around the points of a road network, with all that its roads enclose."""
    x, y = np.unique(np.floor(xy / _ROAD_REACH_KM), axis=0).T
    squares = shapely.union_all(shapely.box(*(_ROAD_REACH_KM * np.array([x - 1, y - 1, x + 2, y + 2]))))
    return shapely.union_all(shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(squares))))


@compiled
def _each_enclosed(walls: Walls, xy: Floats) -> Bools:
    inside = np.empty(len(xy), np.bool_)
    for row in range(len(xy)):
        inside[row] = encloses(walls, xy[row, 0], xy[row, 1])
    return inside


def _parts(path: Path) -> list[Area]:
    """Single polygons and lines. One that jumps across longitude 180 is made to run on past it."""
    parts = np.array([shape for _, shape in read_shapes(path)], object)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts = shapely.get_parts(parts)
    found = []
    for part in parts[shapely.length(parts) > 0]:
        lng = shapely.get_coordinates(part)[:, 0]
        jumps = 180 < np.ptp(lng) < 360 and np.ptp(lng % 360) < 180
        found.append(shapely.transform(part, lambda xy: np.column_stack([xy[:, 0] % 360, xy[:, 1]])) if jumps else part)
    return found


def _flattened(parts: list[Area], plane: Plane, bounds: Bounds) -> list[Area]:
    """Shapes on the plane. They are first cut to a window well beyond `bounds`, since a sea may span the horizon."""
    west, south, east, north = bounds
    lat, lng = unflatten(plane, np.array([west + east, south + north]) / 2)
    high = math.hypot(east - west, north - south) / 111
    wide = min(high / math.cos(math.radians(min(abs(lat) + high, 89.9))), 180)
    window = shapely.box(lng - wide, lat - high, lng + wide, lat + high)
    tree, near = shapely.STRtree(parts), []
    for shifted in (translate(window, turn) for turn in (-360, 0, 360)):
        found = tree.geometries[np.sort(tree.query(shifted))]
        near += [*shapely.intersection(shapely.make_valid(found, method="structure"), shifted)]
    flat = shapely.transform(shapely.segmentize(near, 0.1), lambda xy: flatten(plane, xy[:, ::-1]))
    return list(shapely.make_valid(flat, method="structure"))
