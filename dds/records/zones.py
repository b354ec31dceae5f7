"""The zones that a trip file names in place of coordinates, and points drawn inside them."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from scipy.spatial import KDTree

from dds.arrays import Floats, Ints
from dds.errors import InputError, suggest
from dds.records.columns import ZONE_ID, Columns
from dds.records.places import Place
from dds.records.reading import Reading
from dds.records.table import open_table
from dds.records.words import meanings

_ROLES = {"lat": "lat, zone lat", "lng": "lng, zone lng", "position": "point, zone point"}
_LONE_RADIUS = 0.005  # degrees, about 500 m
_WIDEST_RADIUS = 0.02


@dataclass(frozen=True)
class Zones:
    """Zones cut into triangles, so that drawing a point needs no geometry library and no retries."""

    index: dict[str, int]
    centers: Floats
    triangles: Floats  # (triangle, corner, latitude and longitude)
    shares: Floats  # per triangle: its zone's index, plus the share of the zone covered up to it

    def find(self, ids: list[str]) -> Ints:
        """The index of each id, or -1."""
        return np.array([self.index.get(_key(one), -1) for one in ids], np.int32)

    def draw(self, zones: Ints, rng: np.random.Generator) -> Floats:
        """A point in each of `zones`, evenly over its area."""
        corners = self.triangles[np.searchsorted(self.shares, zones + rng.uniform(1e-9, 1, len(zones)))]
        points: Floats = np.einsum("nc,ncx->nx", rng.dirichlet([1, 1, 1], len(zones)), corners)
        return points


def read_zones(path: Path, used: list[str], column: str, reading: Reading) -> Zones:
    """Read GeoJSON or a table of centres. The id is the field that best fits the `used` ids of `column`."""
    if path.suffix.lower() in (".geojson", ".json"):
        from dds.space.shapes import read_shapes

        features = read_shapes(path)
        names = dict.fromkeys(name for properties, _ in features for name in properties)
        fields = {name: [_key(properties.get(name, "")) for properties, _ in features] for name in names}
        shapes = [shape for _, shape in features]
    else:
        fields, shapes = _read_centers(path, reading)
    ids = fields[_id_field(path, fields, {_key(one) for one in used}, column, reading)]
    parts = defaultdict(list)
    for one, shape in zip(ids, _with_area(shapes), strict=True):
        if one and shape.area > 0:
            parts[one].append(shapely.make_valid(shape, method="structure"))
    return _triangulate({one: shapely.union_all(pieces) for one, pieces in parts.items()})


def _key(value: object) -> str:
    """One spelling of an id, so that 7, 7.0 and 007 are the same zone."""
    return re.sub(r"^0*(\d+)(\.0*)?$", r"\1", "" if value is None else str(value).strip().casefold())


def _read_centers(path: Path, reading: Reading) -> tuple[dict[str, list[str]], list[shapely.Geometry]]:
    with open_table(path, Reading("orders", encoding=reading.encoding)) as table:
        place = Place.find(Columns(table, _ROLES), "lat", "lng", "position")
        if place is None:
            raise table.error("a table of zones needs an id, and columns named lat and lng for each centre")
        table.load(range(len(table.names)))
        centers = place.read(table)
        table.drop(np.isnan(centers[:, 0]), "no centre")
        fields = {}
        for at, name in enumerate(table.names):
            if at not in (place.lat, place.lng):
                codes, texts = table.labels(f"c{at}")
                fields[name] = [_key(texts[code]) if code >= 0 else "" for code in codes[table.kept]]
        return fields, list(shapely.points(centers[table.kept, ::-1]))


def _id_field(path: Path, fields: dict[str, list[str]], used: set[str], column: str, reading: Reading) -> str:
    if stated := dict(reading.columns).get(ZONE_ID):
        if stated not in fields:
            raise InputError(f"{path}: there is no field {stated}, given for zone_id; {suggest(stated, fields)}")
        return stated
    hits = {name: len(used.intersection(ids)) for name, ids in fields.items()}
    most = max(hits.values(), default=0)
    if not most:
        raise InputError(f"{path}: no field holds the ids in column {column}, such as {min(used, default='')}")
    # A running number such as OBJECTID may cover as many ids by chance, so the name decides among the good.
    fits = {
        name: (len(meanings(name) & (meanings(column) - {"id", "?"} | {"zone"})), hits[name])
        for name in fields
        if hits[name] >= 0.9 * most
    }
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if any(fields[name] != fields[best[0]] for name in best):
        advice = reading.column_advice(ZONE_ID, best[0])
        raise InputError(f"{path}: the id of a zone could be {' or '.join(best)}; to choose, {advice}")
    return best[0]


def _with_area(shapes: list[shapely.Geometry]) -> list[shapely.Geometry]:
    """A zone known only by its centre reaches half way to the nearest other."""
    centers = shapely.get_coordinates(shapely.centroid(shapes))
    if not any(shape.geom_type == "Point" for shape in shapes):
        return shapes
    squeeze = np.array([np.cos(np.radians(np.median(centers[:, 1]))), 1])
    tree = KDTree(np.unique(centers, axis=0) * squeeze)
    ring = shapely.get_coordinates(shapely.Point(0, 0).buffer(1, quad_segs=3)) / squeeze

    def disc(center: Floats) -> shapely.Geometry:
        gap = tree.query(center * squeeze, k=2)[0][1]
        return shapely.Polygon(center + ring * (min(gap / 2, _WIDEST_RADIUS) if gap < np.inf else _LONE_RADIUS))

    return [disc(np.array([shape.x, shape.y])) if shape.geom_type == "Point" else shape for shape in shapes]


def _triangulate(areas: dict[str, shapely.Geometry]) -> Zones:
    triangles, shares = [np.empty((0, 3, 2))], [np.empty(0)]
    for index, area in enumerate(areas.values()):
        pieces = shapely.get_parts(shapely.constrained_delaunay_triangles(area))
        triangles.append(shapely.get_coordinates(pieces).reshape(-1, 4, 2)[:, :3, ::-1])
        covered = np.cumsum(shapely.area(pieces))
        shares.append(index + covered / covered[-1])
    centers = shapely.get_coordinates(shapely.point_on_surface(list(areas.values())))[:, ::-1]
    return Zones({one: at for at, one in enumerate(areas)}, centers, np.vstack(triangles), np.hstack(shares))
