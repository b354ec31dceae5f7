"""What a scenario knows of its ground, for the report's map: the boundary, water, roads and the names of zones."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely

from dds.errors import InputError
from dds.records.cache import once
from dds.records.detect.zones import read_fields
from dds.results.hex_map import HexMap
from dds.space import land
from dds.space.projection import flatten, plane_at, unflatten

MOST_CORNERS = 30_000  # in each of the three layers
_NAME_KEYS = "name", "zone", "district", "neighbo", "label"


def basemap(
    hex_map: HexMap,
    boundary: Path | None,
    blocked: Path | None,
    roads: Path | None,
    zones: Path | None,
    encoding: str | None,
) -> dict[str, Any]:
    """`boundary`, `water` and `roads` as SVG paths in the map's steps, and the name in `zones` of each hexagon."""
    plane, reach_km = plane_at(hex_map.city.center), hex_map.side_km / 2
    bounds, layers = (-reach_km, -reach_km, reach_km, reach_km), {}
    if boundary:
        layers["boundary"] = land.inside_boundary(once(land.read_boundary, [boundary], boundary), plane, bounds)
    if blocked:
        layers["water"] = land.water(once(land.read_blocked, [blocked], blocked), plane, bounds)
    if roads:
        from dds.space.roads import read_roads

        network = once(read_roads, [roads], roads)
        streets = np.unique(np.sort(np.column_stack(network.km.nonzero())), axis=0)
        layers["roads"] = shapely.line_merge(shapely.multilinestrings(flatten(plane, network.points)[streets]))

    def path_of(shape: shapely.Geometry) -> str:
        parts = shapely.get_parts(shapely.clip_by_rect(shape, *bounds))
        lines = _simplified(parts if shapely.get_dimensions(shape) == 1 else shapely.get_rings(parts), reach_km / 4000)
        xy, line = shapely.get_coordinates(lines, return_index=True)
        steps = hex_map.place(unflatten(plane, xy)).astype(int)
        moves, begins = np.diff(steps, axis=0, prepend=0), np.diff(line, prepend=-1) > 0
        return "".join(
            f"M{x} {y}l" if begin else f" {dx} {dy}"
            for begin, (x, y), (dx, dy) in zip(begins.tolist(), steps.tolist(), moves.tolist(), strict=True)
        )

    named = _named(zones, encoding) or _named(boundary, None)
    return {name: path_of(shape) for name, shape in layers.items()} | {"zones": _names_of_hexes(hex_map, named)}


def _simplified(lines: Any, tolerance_km: float) -> Any:
    """Where smoothing leaves too many corners, the longest lines are kept."""
    for _ in range(4):
        lines, tolerance_km = shapely.simplify(lines, tolerance_km, preserve_topology=False), 2 * tolerance_km
        if shapely.get_num_coordinates(lines).sum() <= MOST_CORNERS:
            return lines
    lines = lines[np.argsort(-shapely.length(lines))]
    return lines[shapely.get_num_coordinates(lines).cumsum() <= MOST_CORNERS]


def _named(path: Path | None, encoding: str | None) -> list[tuple[str, shapely.Geometry]]:
    """By a field that holds many different words, and if it can, one that is called a name."""

    def words(value: object) -> str:
        return value.strip() if isinstance(value, str) and any(map(str.isalpha, value)) else ""

    if not path:
        return []
    try:
        fields, shapes = read_fields(path, encoding, words)
    except InputError:  # trips that have coordinates never needed the file
        return []
    counts = {key: len(set(texts) - {""}) for key, texts in fields.items()}
    if not (keys := [key for key, count in counts.items() if count >= max(2, max(counts.values()) / 2)]):
        return []
    best = max(keys, key=lambda key: (any(word in key.lower() for word in _NAME_KEYS), counts[key]))
    return [(name, shape) for name, shape in zip(fields[best], shapes, strict=True) if name]


def _names_of_hexes(hex_map: HexMap, named: list[tuple[str, shapely.Geometry]]) -> list[str]:
    """The zone at each hexagon's centre or, if there is none, the nearest within about a hexagon's width."""
    if not named:
        return []
    shapes, names = [shape for _, shape in named], [""] * len(hex_map.hexes)
    reach_km = hex_map.edge_km + 2 * (not shapely.area(shapes).any())  # a zone may be known only by its centre
    pairs = shapely.STRtree(shapes).query_nearest(shapely.points(hex_map.centers[:, ::-1]), reach_km / 100)
    for hexagon, zone in pairs.T.tolist():
        names[hexagon] = named[zone][0]
    return names
