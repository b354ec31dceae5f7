"""The city: a set of H3 cells, the graph that joins them, and travel across it."""

from collections.abc import Iterable
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING, Any

import h3.api.basic_int as h3
import numpy as np
from numpy.typing import ArrayLike

from dds.arrays import Bools, Floats, Ints, Points, read_only
from dds.compiled import unchecked
from dds.space import sphere
from dds.space.cell_locator import OUTSIDE, UNSURE, Locator, locate_all, locator_of
from dds.space.cells import cells_at, centers_of
from dds.space.compiled_city import Region, beyond_core, keep_inside, nearest_cells
from dds.space.line_of_sight import NO_WALLS
from dds.space.projection import to_plane
from dds.space.travel import Travel, distance_km
from dds.space.zones import Zones, group_cells

if TYPE_CHECKING:
    from dds.space.land import Land

_WORTH_A_LOCATOR = 5000  # points; once it is built, it gives the same answers as H3, ten times faster


class City:
    """The map. It has `cells` (H3 ids), their `centers`, a cell's `edge_km`, and its own `center`.

    Points are (latitude, longitude), and a cell is an index into `cells`.
    """

    def __init__(self, cells: Iterable[int], travel: Travel, land: "Land | None" = None) -> None:
        self._land, self._asked_count = land, 0
        self._index = {cell: index for index, cell in enumerate(sorted(set(cells)))}
        self._zones: dict[float, Zones] = {}
        self.travel = travel
        self.cells: tuple[str, ...] = tuple(map(h3.int_to_str, self._index))
        self.centers: Points = read_only(land.centers(list(self._index)) if land else centers_of(self._index))
        self.center: Points = read_only(sphere.middle(self.centers))
        self.resolution: int = h3.get_resolution(next(iter(self._index)))
        self.edge_km: float = h3.average_hexagon_edge_length(self.resolution)

    def __deepcopy__(self, memo: object) -> "City":
        return self

    def __repr__(self) -> str:
        return f"<City of {len(self.cells)} cells at resolution {self.resolution}>"

    @cached_property
    def graph(self) -> Any:
        """A frozen networkx graph. Nodes are cells; edges join neighbours and carry the travel `km`."""
        import networkx

        graph = networkx.Graph()
        graph.add_nodes_from(range(len(self.cells)))
        a, b = self._neighbours()
        km = np.minimum(*(self.travel_km(self.centers[x], self.centers[y]) for x, y in ((a, b), (b, a))))
        joined = np.isfinite(km)
        graph.add_weighted_edges_from(zip(*(x[joined].tolist() for x in (a, b, km)), strict=True), "km")
        return networkx.freeze(graph)

    def adjacent(self, zone_of_cell: Ints) -> Ints:
        """The pairs of zones that an edge of `graph` joins: two rows, with a column for each direction."""
        pairs = zone_of_cell[np.hstack([self._edges, self._edges[::-1]])]
        return np.unique(pairs[:, pairs[0] != pairs[1]], axis=1)

    def travel_km(self, a: ArrayLike, b: ArrayLike) -> Floats:
        """The distance ridden; infinite where no path leads. Points broadcast, so `travel_km(a[:, None], b)` is a
        table.
        """
        return self.travel.km(a, b)

    def trip_km(self, a: Points, b: Points, detour: float) -> Floats:
        """`travel_km` row by row, for trips that do happen: where the map has no path, the straight line × `detour`."""
        km = self.travel_km(a, b)
        if (cut_off := np.isinf(km)).any():
            km[cut_off] = detour * distance_km(a[cut_off], b[cut_off])
        return km

    def straight_km(self, a: ArrayLike, b: ArrayLike) -> Floats:
        """The great-circle distance, which is what the matching radius limits. The points broadcast."""
        return distance_km(a, b)

    def offset(self, points: ArrayLike, east_km: ArrayLike, north_km: ArrayLike) -> Points:
        """The points that lie so far east and north of `points`."""
        return sphere.offset(points, east_km, north_km)

    def to_plane(self, points: ArrayLike) -> Floats:
        """Points as (east, north) km from the city's `center`."""
        return to_plane(points, self.center)

    def locate(self, points: ArrayLike) -> Ints:
        """The cell that holds each point, or -1 outside the city."""
        return self._locate(sphere.to_spots(sphere.as_points(points))).reshape(sphere.shape_of(points))

    def cell_of(self, points: ArrayLike) -> Ints:
        """The cell of each point. A point outside the city counts to the nearest cell."""
        if np.isnan(points).any():
            raise ValueError("NaN has no cell; in `target` it marks a driver who stands still")
        return self.cell_of_spots(sphere.to_spots(sphere.as_points(points))).reshape(sphere.shape_of(points))

    def spots(self, points: Points, with_cells: bool) -> sphere.Spots:
        """Points in the form that compiled code reads. With cells, one outside the city has -1."""
        spots = self.travel.spots(points)
        if with_cells:
            spots["cell"] = self._locate(spots)
        return spots

    def cell_of_spots(self, spots: sphere.Spots) -> Ints:
        """`cell_of` for contiguous spots."""
        return self._nearest_where_outside(self._locate(spots), spots)

    def contains(self, points: ArrayLike) -> Bools:
        """Whether each point is in the city and on land."""
        spots = sphere.to_spots(sphere.as_points(points))
        inside = np.ones(len(spots), bool)
        inside[self.outside(spots)] = False
        return inside.reshape(sphere.shape_of(points))

    def outside(self, spots: sphere.Spots) -> Ints:
        """The rows of contiguous spots that the city does not contain."""
        rows = beyond_core(self.center_spot, self._core_chord, spots)
        if len(rows):
            rows = rows[self._locate(spots.take(rows)) == OUTSIDE]
        if self._land:
            rows = np.union1d(rows, (~self._land.contains(sphere.points_of(spots))).nonzero()[0])
        return rows

    def surely_contains(self, points: Points) -> bool:
        """A quick test that all the points are far from any edge, which spares a large city making its `region`."""
        return not (self._land or len(beyond_core(self.center_spot, self._core_chord, sphere.to_spots(points))))

    def room_km(self, points: Points) -> Floats:
        """A distance from each point within which all is surely in the city. Where none is sure, it is at most 0."""
        core_km = 0.0 if self._land else self._core_chord * sphere.EARTH_KM
        return core_km - distance_km(points, self.center)

    def kept_inside(self, sources: Points, targets: Points) -> Points:
        """The targets, with those outside the city cut short at its edge."""
        if self.surely_contains(sphere.as_points(targets)):
            return targets
        starts, ends = (sphere.to_spots(sphere.as_points(points)) for points in (sources, targets))
        keep_inside(self.region, starts, ends)
        return sphere.points_of(ends)

    def zones(self, size_km: float) -> Zones:
        """The cells in groups about `size_km` across, with `of_cell`, `centers`, `total(per_cell)` and
        `mean_points(points, cells, weights)`.

        Below a cell's size, each cell is a zone.
        """
        if size_km not in self._zones:
            self._zones[size_km] = group_cells(self.centers, size_km)
        return self._zones[size_km]

    @cached_property
    def cell_width_km(self) -> float:
        """No two points in one cell are further apart than this."""
        corners = [h3.cell_to_boundary(cell) for cell in self._index]
        centers = np.repeat(self.centers, [len(each) for each in corners], axis=0)
        return 2 * float(distance_km(np.concatenate(corners), centers).max())

    @cached_property
    def locator(self) -> Locator:
        """The cells in the form that compiled code searches."""
        return locator_of(list(self._index))

    @cached_property
    def region(self) -> Region:
        """The whole city in the form that compiled code reads."""
        plane, walls = (self._land.plane, self._land.walls) if self._land else (np.eye(3), NO_WALLS)
        sizes = self._core_chord, self.radius_km, self.edge_km
        return Region(self.locator, self.center_spot, *sizes, plane, walls, self.center_spots, self._rim)

    def _locate(self, spots: sphere.Spots) -> Ints:
        self._asked_count += len(spots)
        if self._asked_count < _WORTH_A_LOCATOR + 30 * len(self.cells):
            found = np.where(np.isnan(spots["x"]), OUTSIDE, UNSURE)
        else:
            found = unchecked(locate_all, self.locator, spots)(self.locator, spots)
        if (unsure := found == UNSURE).any():
            cells = cells_at(sphere.points_of(spots[unsure]), self.resolution)
            found[unsure] = np.fromiter(map(self._index.get, cells, repeat(OUTSIDE)), np.intp)
        return found

    def _nearest_where_outside(self, cells: Ints, spots: sphere.Spots) -> Ints:
        if (outside := cells == OUTSIDE).any():
            cells[outside] = nearest_cells(self.center_spots, self._rim, spots.take(outside.nonzero()[0]))
        return cells

    @cached_property
    def _beyond(self) -> set[int]:
        """The H3 cells just outside the city."""
        return {other for cell in self._index for other in h3.grid_disk(cell, 1)} - self._index.keys()

    @cached_property
    def _edges(self) -> Ints:
        return np.array(self.graph.edges, np.intp).reshape(-1, 2).T

    def _neighbours(self) -> Ints:
        """Two rows of cells, with a column for each pair of neighbours."""
        index = self._index
        pairs = [(i, index[n]) for cell, i in index.items() for n in h3.grid_disk(cell, 1) if index.get(n, -1) > i]
        return np.array(pairs, dtype=np.intp).reshape(-1, 2).T

    @cached_property
    def radius_km(self) -> float:
        """No point of the city is further from its `center`."""
        return float(distance_km(self.centers, self.center).max()) + 2 * self.edge_km

    @cached_property
    def _rim(self) -> Ints:
        """The cells within two of the outside: on a shore, a centre may lie anywhere in its cell."""
        near = {other for cell in self._beyond for other in h3.grid_disk(cell, 2)} & self._index.keys()
        return np.array(sorted(map(self._index.__getitem__, near)), np.intp)

    @cached_property
    def _core_chord(self) -> float:
        """The radius of a disc round the centre that lies wholly in the cells, so that nobody need search them."""
        km = distance_km(centers_of(self._beyond), self.center).min(initial=sphere.EARTH_KM) - 1.5 * self.edge_km
        return float(2 * np.sin(km / sphere.EARTH_KM / 2)) if km > 0 and self.locate(self.center) != OUTSIDE else 0.0

    @cached_property
    def center_spot(self) -> sphere.Spots:
        return sphere.to_spots(sphere.as_points(self.center))

    @cached_property
    def center_spots(self) -> sphere.Spots:
        return sphere.to_spots(sphere.as_points(self.centers))
