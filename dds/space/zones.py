"""Zones: the city's cells in groups of about one size, for planners and maps."""

import math
from dataclasses import dataclass

import numpy as np

from dds.arrays import Floats, Ints, Points, read_only
from dds.space.projection import to_plane
from dds.space.sphere import from_vectors, middle, unit_vectors
from dds.space.travel import distance_km


@dataclass(frozen=True, eq=False)
class Zones:
    """A point's zone is its cell's zone, so every count by zone agrees with every other."""

    of_cell: Ints
    """The zone of each cell: `zones.of_cell[view.drivers.cell]`."""
    centers: Points
    """For each zone, the centre of its most central cell."""

    def __len__(self) -> int:
        return len(self.centers)

    def total(self, per_cell: Floats) -> Floats:
        """Add a number per cell up to a number per zone."""
        return np.bincount(self.of_cell, per_cell, len(self)).astype(float)

    def mean_points(self, points: Points, cells: Ints, weights: Floats | None = None) -> Points:
        """The mean of the points in each zone, or the zone's centre where it has none."""
        used, place = np.unique(self.of_cell[cells], return_inverse=True)
        sums, means = 1e-9 * unit_vectors(self.centers[used]), self.centers.copy()
        np.add.at(sums, place, unit_vectors(points) * (1 if weights is None else weights[:, None]))
        means[used] = from_vectors(sums)
        return means


def group_cells(centers: Points, size_km: float) -> Zones:
    """Give each cell to the nearest point of a hexagonal lattice whose points lie `size_km` apart."""
    if not 0 < size_km < math.inf:
        raise ValueError(f"a zone's size must be above 0 km, not {size_km}")
    # A hexagonal lattice is two rectangular ones, half a step apart.
    step = np.array([size_km, size_km * math.sqrt(3)])
    steps = to_plane(centers, middle(centers)) / step
    one, other = np.round(steps), np.floor(steps) + 0.5
    nearer = np.linalg.norm((steps - one) * step, axis=1) <= np.linalg.norm((steps - other) * step, axis=1)
    lattice = np.where(nearer[:, None], one, other) + 0.0
    _, first, of_cell = np.unique(lattice, axis=0, return_index=True, return_inverse=True)
    of_cell = of_cell.ravel()
    means = Zones(of_cell, centers[first]).mean_points(centers, np.arange(len(centers)))
    by_centrality = np.lexsort((distance_km(centers, means[of_cell]), of_cell))
    central = by_centrality[np.searchsorted(of_cell[by_centrality], np.arange(len(first)))]
    return Zones(read_only(of_cell), read_only(centers[central]))
