"""The city as the report draws it: hexagons on a flat square."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import h3
import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from dds.space.city import City

MOST_HEXES = 3000
SIDE = 2**16 - 1  # places and times are stored as whole numbers from 0 to this


class HexMap:
    """Each of `hexes` is one of the city's cells or, in a large city, holds those whose H3 parent it is."""

    def __init__(self, city: "City") -> None:
        self.city = city
        parents, resolution = list(city.cells), city.resolution
        while len(set(parents)) > MOST_HEXES:
            resolution -= 1
            parents = [h3.cell_to_parent(cell, resolution) for cell in parents]
        self.hexes, self.of_cell = np.unique(parents, return_inverse=True)
        self.centers = np.array([h3.cell_to_latlng(cell) for cell in self.hexes])
        self.edge_km: float = h3.average_hexagon_edge_length(resolution)
        # Twice the city's width leaves room for most trips that end outside it.
        reach_km = np.abs(city.to_plane(city.centers)).max() + self.edge_km
        self.side_km = 4 * float(reach_km)

    def place(self, points: ArrayLike) -> NDArray[np.uint16]:
        """Points as (east, south) steps from the square's corner. One beyond the square lies on its edge."""
        share = self.city.to_plane(points) / [self.side_km, -self.side_km] + 0.5
        return np.rint(share.clip(0, 1) * SIDE).astype(np.uint16)

    def drawing(self) -> dict[str, Any]:
        """Each hexagon's outline as x, y, x, y, ..., its centre and the square's in degrees, and the km in a step."""
        corners = [h3.cell_to_boundary(cell) for cell in self.hexes]
        outlines = np.split(self.place(np.concatenate(corners)), np.cumsum([len(each) for each in corners])[:-1])
        return {
            "outlines": [outline.ravel().tolist() for outline in outlines],
            "centers": self.centers.round(6).tolist(),
            "origin": self.city.center.tolist(),
            "step_km": self.side_km / SIDE,
        }


@lru_cache(maxsize=4)
def hex_map_of(city: "City") -> HexMap:
    return HexMap(city)
