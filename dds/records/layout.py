"""The columns of a trip file: what each of our names may be called, and which of them a file has."""

from dataclasses import dataclass

from dds.records.columns import Columns
from dds.records.places import Place, place_roles
from dds.records.table import Table

ENDS = ("origin", "destination")
ROLES = {
    "id": "order id, id, trip id, request id",
    "time": "request|order time, time, pickup|start|origin time, arrival time",
    "date": "request|order date, date, pickup|start|origin date",
    "match_time": "match time, driver match time",
    "pickup_time": "pickup time, start|origin time",
    "dropoff_time": "dropoff time, end|destination time, arrival time",
    "cancel_time": "cancel time",
    "trip_s": "trip duration, duration",
    "patience_s": "patience",
    **place_roles("origin", "origin|pickup|start", "request|order", ""),
    **place_roles("destination", "destination|dropoff|end", "arrival"),
    "route": "route points",
    "fare": "fare, total fare, base fare, amount, total amount, paid amount, paid, fee, total fee, total",
    "status": "status, request status, cancel",
    "distance": "distance, mileage, total distance, total mileage",
    "driver": "driver id, driver, driver name",
}
_LATER_TIMES = ("match_time", "pickup_time", "dropoff_time", "cancel_time")
_ONLY_REPORTED = ("id", "distance", "driver")  # no outcome rests on these, so a doubt does not stop a run


@dataclass(frozen=True)
class Layout:
    columns: Columns
    dates: dict[str, int | None]  # per time role, the column of its day where that stands apart
    places: dict[str, Place | None]
    zones: dict[str, int | None]

    def used(self) -> list[int]:
        return [*self.columns.found.values(), *(at for at in self.dates.values() if at is not None)]


def find_layout(table: Table, with_zones: bool) -> Layout:
    """Recognise the columns, or raise an error that says which to name."""
    columns = Columns(table, ROLES)
    columns.require("time")
    times = ["time", *(role for role in _LATER_TIMES if columns.find(role) is not None)]
    if "pickup_time" in times and columns.same_event("time", "pickup_time"):  # one moment, given twice
        times.remove("pickup_time")
        del columns.found["pickup_time"]
    dates = {role: columns.find_date(role) for role in times}
    places = {end: _find_place(columns, end) for end in ENDS}
    zones = {
        end: columns.find(f"{end}_zone", needed=places[end] is None and with_zones) if with_zones else None
        for end in ENDS
    }
    for end in ENDS:
        if places[end] is None and zones[end] is None:
            _explain_no_place(table, columns, end)
    for role in ("trip_s", "patience_s", "fare", "status", *_ONLY_REPORTED):
        columns.find(role, needed=role not in _ONLY_REPORTED)
    columns.note_near_misses((*_LATER_TIMES, "trip_s", "patience_s", "fare"))
    return Layout(columns, dates, places, zones)


def _find_place(columns: Columns, end: str) -> Place | None:
    if place := Place.find(columns, f"{end}_lat", f"{end}_lng", end):
        return place
    route = columns.find("route", needed=False)
    return None if route is None else Place(route, route, last=end == "destination")


def _explain_no_place(table: Table, columns: Columns, end: str) -> None:
    if (zone := columns.find(f"{end}_zone", needed=False)) is not None:
        raise table.error(
            f"the {end} is given as a zone (column {table.names[zone]}), not as coordinates; name a GeoJSON "
            f"file of the zones or a table of their centres: {table.reading.advice('zones', 'zones.geojson')}"
        )
    columns.require(f"{end}_lat")
