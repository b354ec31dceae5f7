"""Where a row is: from two columns of degrees, from one column of points, or from a zone's id."""

from dataclasses import dataclass

import numpy as np

from dds.arrays import Bools, Floats
from dds.records.columns import Columns
from dds.records.numbers import degrees
from dds.records.table import Table

_NUMBER = r"([-−]?\d+(?:\.\d+)?)"
_PAIR = rf"{_NUMBER}[\s,;]+{_NUMBER}"


def place_roles(end: str, *subjects: str) -> dict[str, str]:
    """The roles that can say where `end` is, when a name holds one of `subjects`, best first."""
    roles = {f"{end}_lat": "lat", f"{end}_lng": "lng", end: "point"}
    patterns = {role: ", ".join(f"{subject} {kind}" for subject in subjects) for role, kind in roles.items()}
    return patterns | {f"{end}_zone": f"{subjects[0]} zone, {subjects[0]} id, {subjects[0]}"}


@dataclass(frozen=True)
class Place:
    """The columns of one position. Where both are the same column, it holds points or routes."""

    lat: int
    lng: int
    last: bool = False  # the end of a route

    @staticmethod
    def find(columns: Columns, lat: str, lng: str, point: str) -> "Place | None":
        if not columns.stated(point) and (columns.find(lat) is not None or columns.find(lng) is not None):
            return Place(columns.require(lat), columns.require(lng))
        return None if (both := columns.find(point)) is None else Place(both, both)

    def read(self, table: Table) -> Floats:
        """(latitude, longitude) per row, NaN where there is none that can be used."""
        if self.lat == self.lng:
            points = self._points(table)
        else:
            points = np.column_stack([degrees(table, f"c{self.lat}"), degrees(table, f"c{self.lng}")])
        given = np.asarray(~np.isnan(points).any(axis=1) & points.any(axis=1))
        if given.any():
            usual = np.median(points[given], axis=0)
            self._check_axes(table, usual, given)
            # A receiver with no fix writes 0, at times for one axis alone.
            given &= ~((points == 0) & (np.abs(usual) > 5)).any(axis=1)
        return np.where((given & (np.abs(points) <= (90, 180)).all(axis=1))[:, None], points, np.nan)

    def _points(self, table: Table) -> Floats:
        """WKT and JSON put longitude first. A bare pair is latitude first, unless that cannot be."""
        pattern = rf"'{_PAIR}[^\d]*$'" if self.last else f"'{_PAIR}'"
        parts = [degrees(table, f"nullif(regexp_extract(c{self.lat}, {pattern}, {at}), '')") for at in (1, 2)]
        points = np.column_stack(parts)
        name, sample = table.names[self.lat].lower(), "".join(table.samples(self.lat)[:1]).upper()
        standard = any(sign in sample for sign in ("POINT", "LINESTRING", "[[", "COORDINATES"))
        named = name.rfind("lat") > max(name.find("lon"), name.find("lng")) >= 0
        known = points[:, 0][~np.isnan(points[:, 0])]
        return points[:, ::-1] if standard or named or (len(known) and _polar(float(np.median(known)))) else points

    def _check_axes(self, table: Table, usual: Floats, given: Bools) -> None:
        lat, lng = usual
        if _polar(lat) and abs(lat) <= 180 and not _polar(lng):
            raise table.error(
                f"{table.show(self.lat, given)}, and no city lies at latitude {lat:.0f}: latitude and "
                "longitude seem to be swapped; swap the names in the header, or set them in "
                f"{table.reading.section}.columns"
            )
        if abs(lat) > 90 or abs(lng) > 180:
            raise table.error(
                f"{table.show(self.lat if abs(lat) > 90 else self.lng, given)}, which is not in degrees, and "
                "most rows are alike; convert projected or scaled coordinates to WGS 84 degrees"
            )


def _polar(lat: float) -> bool:
    return not -65 < lat < 80
