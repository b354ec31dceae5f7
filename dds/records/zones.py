"""The zones that a trip file names in place of coordinates, and points drawn inside them."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import KDTree

from dds.arrays import Floats, Ints
from dds.records.layout import id_key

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
        return np.array([self.index.get(zone_key(one), -1) for one in ids], np.int32)

    def draw(self, zones: Ints, rng: np.random.Generator) -> Floats:
        """A point in each of `zones`, evenly over its area."""
        corners = self.triangles[np.searchsorted(self.shares, zones + rng.uniform(1e-9, 1, len(zones)))]
        points: Floats = np.einsum("nc,ncx->nx", rng.dirichlet([1, 1, 1], len(zones)), corners)
        return points


def zones_of(ids: list[str], shapes: list[shapely.Geometry]) -> Zones:
    """Shapes that share an id, as `zone_key` spells it, are one zone."""
    parts = defaultdict(list)
    for one, shape in zip(ids, _with_area(shapes), strict=True):
        if one and shape.area > 0:
            parts[one].append(shapely.make_valid(shape, method="structure"))
    return _triangulate({one: shapely.union_all(pieces) for one, pieces in parts.items()})


def zone_key(value: object) -> str:
    return id_key("" if value is None else str(value)).casefold()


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
