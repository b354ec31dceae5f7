"""A city from maps: it is where the stated area, the boundary and the roads overlap, less what is blocked."""

from dataclasses import dataclass
from itertools import compress

import h3.api.basic_int as h3
import numpy as np
import shapely

from dds import limits
from dds.arrays import Points
from dds.errors import InputError
from dds.space import land as areas
from dds.space.around_water import travel_around
from dds.space.cells import centers_of
from dds.space.city import City
from dds.space.land import Area, Land
from dds.space.line_of_sight import NO_WALLS, walls_of
from dds.space.projection import Bounds, Plane, flatten, plane_at
from dds.space.road_travel import travel_by_road
from dds.space.roads import Roads
from dds.space.sphere import middle
from dds.space.travel import distance_km

Circle = tuple[tuple[float, float], float]


@dataclass(frozen=True)
class Maps:
    boundary: tuple[Area, ...] = ()
    blocked: tuple[Area, ...] = ()
    roads: Roads | None = None


def mapped_city(maps: Maps, cells: tuple[int, ...], circle: Circle | None, resolution: int, detour: float) -> City:
    """`cells` are those of the `circle`, or of recorded points; with none, the boundary or the roads give them."""
    outline = _outline(maps, cells)
    center, edge_km = middle(outline), h3.average_hexagon_edge_length(resolution)
    reach_km = float(distance_km(outline, center).max())
    limits.check(reach_km, limits.MAP_RADIUS_KM, "km from the middle of a mapped city", "state a center and a radius")
    plane = plane_at(center)
    hull = shapely.convex_hull(shapely.multipoints(flatten(plane, outline)))
    bounds: Bounds = hull.buffer(1.5 * edge_km + 1.5).bounds
    land = Land(_land(maps, plane, bounds, outline), plane)

    # Cells stick out past a circle, and a river that is cut off at its rim must not be passed there.
    area = hull.buffer(0.1, quad_segs=2)
    if circle:
        area = shapely.Point(flatten(plane, circle[0])).buffer(circle[1], quad_segs=32)
    reach = Land(areas.near_roads(flatten(plane, maps.roads.points)), plane) if maps.roads else None
    kept = list(cells) or (reach if reach and not maps.boundary else land).cells(resolution)
    kept = _touching(kept, land, "city.blocked: it covers the whole city")
    if maps.roads and reach:
        kept = _touching(kept, reach, f"city.roads: {_elsewhere(maps.roads.points, outline)}")
        walls = walls_of(land.area) if maps.blocked or maps.boundary else NO_WALLS
        in_city = Land(area, plane).contains(maps.roads.points)
        travel = travel_by_road(maps.roads, in_city, plane, walls, bounds)
    else:
        travel = travel_around(land.area, area, plane, bounds, detour)
    return City(kept, travel, land if maps.blocked or maps.boundary else None)


def _outline(maps: Maps, cells: tuple[int, ...]) -> Points:
    if cells:
        return centers_of(cells)
    return maps.roads.points if maps.roads and not maps.boundary else areas.vertices(list(maps.boundary))


def _land(maps: Maps, plane: Plane, bounds: Bounds, outline: Points) -> Area:
    land = shapely.box(*bounds)
    if maps.boundary:
        land = shapely.intersection(land, areas.inside_boundary(list(maps.boundary), plane, bounds))
        if not land.area:
            raise InputError(f"city.boundary: {_elsewhere(areas.vertices(list(maps.boundary)), outline)}")
    if maps.blocked:
        blocked = areas.water(list(maps.blocked), plane, bounds)
        if not shapely.intersects(blocked, shapely.box(*bounds)):
            raise InputError(f"city.blocked: {_elsewhere(areas.vertices(list(maps.blocked)), outline)}")
        land = shapely.difference(land, blocked)
    return shapely.MultiPolygon([part for part in shapely.get_parts(land) if part.area])


def _touching(cells: list[int], land: Land, otherwise: str) -> list[int]:
    if not cells or not (kept := list(compress(cells, land.touches(cells)))):
        raise InputError(otherwise)
    return kept


def _elsewhere(points: Points, outline: Points) -> str:
    there, here = middle(points), middle(outline)
    swapped = distance_km(np.median(points, axis=0)[::-1], here) < min(float(distance_km(there, here)) / 10, 200)
    return (
        f"it lies around [{there[0]:.2f}, {there[1]:.2f}] and misses the city, around [{here[0]:.2f}, {here[1]:.2f}]"
        + ("; are they swapped? Longitude comes first in that file" if swapped else "")
    )
