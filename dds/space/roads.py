"""Reading a road network from GraphML, as OSMnx saves it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx
import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from dds import limits
from dds.arrays import Bools, Floats, Points
from dds.errors import InputError
from dds.space.geojson import check_degrees, check_file
from dds.space.sphere import EARTH_KM, from_vectors, unit_vectors
from dds.space.travel import distance_km

_PIECE_KM = 0.3
_FRAGMENT_SHARE, _FRAGMENT_GAP_KM = 0.02, 0.3


@dataclass(frozen=True, eq=False)
class Roads:
    """Junctions, and points along the longer streets, so that no place on a road is far from one."""

    points: Points
    km: csr_array
    """From point to point along one street, in the directions that it allows."""


def read_roads(path: Path) -> Roads:
    graph = _read_graph(path)
    if not graph.number_of_edges():
        raise InputError(f"{path}: there is no street in it")
    roads = _cut_into_pieces(graph, _junctions(graph, path), path)
    usable = _usable(roads)
    return Roads(roads.points[usable], roads.km[usable][:, usable])


def _read_graph(path: Path) -> Any:
    check_file(path)
    junctions = path.read_bytes().count(b"<node ")  # parsing so many would take minutes
    limits.check(junctions, limits.JUNCTIONS, f"junctions in {path}", "cut the network down to the city")
    try:
        return networkx.read_graphml(path, force_multigraph=True)
    except (OSError, EOFError, ParseError, networkx.NetworkXError, LookupError, ValueError) as error:
        raise InputError(f"{path}: this is not GraphML as osmnx.save_graphml writes it ({error})") from None


def _junctions(graph: Any, path: Path) -> Points:
    points = []
    for name, node in graph.nodes(data=True):
        try:  # a projected network may keep its degrees under lat and lon
            points.append([float(node[key]) for key in (("lat", "lon") if "lon" in node else ("y", "x"))])
        except (KeyError, ValueError):
            raise InputError(f"{path}: junction {name} needs its longitude in x and its latitude in y") from None
    check_degrees(path, np.array(points)[:, ::-1])
    return np.array(points)


def _cut_into_pieces(graph: Any, junctions: Points, path: Path) -> Roads:
    rows = {name: row for row, name in enumerate(graph)}
    streets = [(rows[a], rows[b], street) for a, b, street in graph.edges(data=True)]
    straight_km = distance_km(*junctions[np.array([street[:2] for street in streets]).T])
    points: list[Any] = junctions.tolist()
    inner: dict[tuple[int, int, float, float], int] = {}  # the two directions of a street share their points
    pieces: dict[tuple[int, ...], float] = {}
    for (a, b, street), least_km in zip(streets, straight_km.tolist(), strict=True):
        try:
            km = float(street["length"]) / 1000 if "length" in street else least_km
            if not 0 <= km < math.pi * EARTH_KM:
                raise ValueError(f"its length is {street['length']} m")
            directions = (1,) if graph.is_directed() else _directions(street, rows, a, b)
            count = math.ceil(min(km, 10 * least_km + 3) / _PIECE_KM)
            stops = _stops(junctions[[a, b]], street.get("geometry"), count) if count > 1 else []
        except (ValueError, shapely.errors.ShapelyError) as error:
            raise InputError(f"{path}: the street from {list(rows)[a]} to {list(rows)[b]}: {error}") from None
        chain = [a]
        for lat, lng in stops:
            chain.append(inner.setdefault((min(a, b), max(a, b), round(lat, 5), round(lng, 5)), len(points)))
            if chain[-1] == len(points):
                points.append([lat, lng])
        limits.check(
            len(points), 4 * limits.JUNCTIONS, f"points along the roads of {path}", "cut them down to the city"
        )
        for piece in zip(chain, [*chain[1:], b], strict=True):
            for way in (piece[::step] for step in directions):
                pieces[way] = min(pieces.get(way, math.inf), max(km / len(chain), 1e-6))
    matrix = csr_array((list(pieces.values()), np.array(list(pieces)).T), shape=(len(points), len(points)))
    return Roads(np.array(points), matrix)


def _directions(street: dict[str, Any], rows: dict[str, int], a: int, b: int) -> tuple[int, ...]:
    """Whether a street of an undirected network runs from `a` to `b` (1), back (-1), or both ways."""
    if str(street.get("oneway")).lower() not in ("true", "yes", "1", "-1", "reverse"):
        return 1, -1
    if (start := rows.get(str(street.get("from")))) not in (a, b):  # osmnx.convert.to_undirected records it
        raise ValueError(
            "it is one-way, and an undirected network does not say which way; save the directed network, "
            "or remove the attribute oneway to let every street run both ways"
        )
    return (1,) if start == a else (-1,)


def _stops(ends: Points, geometry: str | None, count: int) -> list[list[float]]:
    """The points that cut a street into `count` equal pieces, along its drawn line where it has one."""
    line = vectors = unit_vectors(ends)
    if geometry:
        drawn = unit_vectors(shapely.get_coordinates(shapely.from_wkt(geometry))[:, ::-1])
        for choice in (drawn[::-1], drawn):  # a projected line fits neither way
            if len(choice) > 1 and np.abs(choice[[0, -1]] - vectors).max() * EARTH_KM < 0.05:
                line = choice
    run: Floats = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1))])
    at = run[-1] * np.arange(1, count) / count
    stops: list[list[float]] = from_vectors(np.column_stack([np.interp(at, run, axis) for axis in line.T])).tolist()
    return stops


def _usable(roads: Roads) -> Bools:
    """Leave out what would trap a driver: one-way stubs at the map's edge, and scraps amid the other streets."""
    _, piece = connected_components(roads.km, connection="weak")
    _, loop = connected_components(roads.km, connection="strong")
    piece_size, loop_size = np.bincount(piece)[piece], np.bincount(loop)[loop]
    largest_loop = np.zeros(piece.max() + 1, np.intp)
    np.maximum.at(largest_loop, piece, loop_size)
    small = piece_size < _FRAGMENT_SHARE * piece_size.max()
    km = EARTH_KM * unit_vectors(roads.points)
    scraps = piece[small][KDTree(km[~small]).query(km[small])[0] < _FRAGMENT_GAP_KM]
    usable: Bools = (10 * loop_size > largest_loop[piece]) & ~np.isin(piece, scraps)
    return usable & (piece_size >= min(2, piece_size.max()))
