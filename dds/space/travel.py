"""How far a driver rides between two points, and along which way. Every distance in DDS comes from here.

With water or roads, distances come from a table between nodes, whose size does not depend on `city.resolution`. A point
belongs to the nearest node on its own side of the water. A distance is the straight line (× `detour`, without roads),
plus what the bends add between the two nodes.

- Round water, the nodes are the shore's corners and points all over the land, 3,600 at most. Shores are smoothed, and
  the smallest ponds filled, until about 1,200 corners are left, so a driver may cut a bay that smoothing removed.
- By road, the nodes are the junctions and a point every 300 m of a longer street, 5,000 at most. A network of over
  20,000 points gets fewer, down to 500, to bound the set-up. One-way stubs and scraps that would trap drivers are left
  out. A road over blocked water is a bridge, and a point on a bank takes a road on that bank.

A process builds the tables once for all the settings that share a city.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from dds.arrays import Floats, Ints
from dds.compiled import compiled
from dds.space.position_en_route import Ways, set_nodes
from dds.space.sphere import Spot, Spots, as_points, shape_of, straight_km, to_spots


@dataclass(frozen=True, eq=False)
class Travel:
    """Travel distance is the straight line × `factor`, plus what bends add between the two points' nodes.

    An open city has one node and so no bends.
    """

    factor: float
    extra_km: Floats = field(default_factory=lambda: np.zeros((1, 1), np.float32))
    """From node to node: at least 0, and infinite where no path joins them."""
    ways: Ways | None = None

    def spots(self, points: ArrayLike) -> Spots:
        """Spots for points, each with its node."""
        spots = to_spots(as_points(points))
        if self.ways is not None:
            set_nodes(self.ways.catchments, spots)
        return spots

    def km(self, a: ArrayLike, b: ArrayLike) -> Floats:
        """Travel distances from points `a` to points `b`, which broadcast."""
        shape_a, shape_b = shape_of(a), shape_of(b)
        from_spots, to_spots = self.spots(a), self.spots(b)
        if shape_a == shape_b:
            rows = np.arange(len(to_spots))
            return _each_km(self.factor, self.extra_km, from_spots, rows, to_spots, rows).reshape(shape_a)
        shape = np.broadcast_shapes(shape_a, shape_b)
        from_rows, to_rows = np.empty((2, *shape), np.intp).reshape(2, -1)
        from_rows.reshape(shape)[...] = np.arange(len(from_spots)).reshape(shape_a)
        to_rows.reshape(shape)[...] = np.arange(len(to_spots)).reshape(shape_b)
        return _each_km(self.factor, self.extra_km, from_spots, from_rows, to_spots, to_rows).reshape(shape)


def distance_km(a: ArrayLike, b: ArrayLike) -> Floats:
    """Straight-line distances between points `a` and points `b`, which broadcast."""
    return Travel(1.0).km(a, b)


@compiled(inner=True, allocates=False)
def travel_km(factor: float, extra_km: Floats, a: Spot, b: Spot) -> float:
    """The travel distance from one spot to another."""
    return factor * straight_km(a, b) + float(extra_km[a.node, b.node])


@compiled
def _each_km(factor: float, extra_km: Floats, a: Spots, a_rows: Ints, b: Spots, b_rows: Ints) -> Floats:
    km = np.empty(len(a_rows))
    for i in range(len(km)):
        km[i] = travel_km(factor, extra_km, a[a_rows[i]], b[b_rows[i]])
    return km
