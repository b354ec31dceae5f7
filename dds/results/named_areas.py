"""The hexagons of a stored map, as places on Earth with names."""

from functools import cached_property
from typing import Any

import h3
import numpy as np

from dds.results import gazetteer
from dds.results.hex_map import SIDE

_NEAR_KM = 1.5


class Areas:
    """Each area is an H3 cell. Those that share a name are one of `places`."""

    def __init__(self, drawing: dict[str, Any]) -> None:
        self.centers = np.array(drawing["centers"])
        corners = [np.reshape(outline, (-1, 2)) for outline in drawing["outlines"]]
        away_km = (np.array([each.mean(axis=0) for each in corners]) - SIDE / 2) * drawing["step_km"]
        central = np.hypot(*away_km.T).argmin()
        back = away_km[central, ::-1] * [1, -1] / gazetteer.km_per_degree(self.centers[central, 0])
        self.origin = np.array(drawing.get("origin", self.centers[central] + back))
        """The point in the middle of the map. Format 1 gives it only by the hexagon that is nearest to it."""
        edge_km = np.hypot(*(corners[central] - corners[central].mean(axis=0)).T).mean() * drawing["step_km"]
        resolution = np.abs(np.log([h3.average_hexagon_edge_length(each) / edge_km for each in range(16)])).argmin()
        self.cells = np.array([h3.latlng_to_cell(lat, lng, int(resolution)) for lat, lng in drawing["centers"]])

        zones = drawing.get("zones") or [""] * len(self.cells)
        self.credit = "" if all(zones) else gazetteer.CREDIT
        towns = zones if all(zones) else gazetteer.names_of(self.centers, max(_NEAR_KM, float(edge_km)))
        self.names = np.array([zone or town for zone, town in zip(zones, towns, strict=True)], object)
        self.places, self.place = np.unique(self.names, return_inverse=True)

    @cached_property
    def rings(self) -> list[list[list[float]]]:
        """Each outline as GeoJSON has it: longitude first, anticlockwise and closed. Longitudes may pass 180."""
        return [
            [[round(middle + (lng - middle + 180) % 360 - 180, 6), round(lat, 6)] for lat, lng in (*ring, ring[0])]
            for ring, middle in zip(map(h3.cell_to_boundary, self.cells), self.centers[:, 1].tolist(), strict=True)
        ]
