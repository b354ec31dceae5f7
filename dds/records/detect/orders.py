"""Proposing the layout of a trip file."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from dds.arrays import Floats, Ints
from dds.errors import InputError
from dds.records.column_readers import meanings_of_rows
from dds.records.detect.places import find_places
from dds.records.detect.proposal import FEW, Look, Proposal, typical
from dds.records.detect.quantities import find_order_quantities
from dds.records.detect.statuses import Signs, find_order_statuses
from dds.records.detect.suspect_columns import ask_about_losses, ask_about_unread
from dds.records.detect.time_evidence import grows_with
from dds.records.detect.time_roles import find_events
from dds.records.detect.zones import read_zones
from dds.records.layout import ORDER_STATUSES, ORDER_TIMES, UNITS, Column, Layout
from dds.records.numbers import quantities
from dds.records.table import JOIN, Table
from dds.records.times import read_times
from dds.records.trips import CANCELLED, SERVED, TIMED_OUT, ends_trips, locate
from dds.records.zones import Zones
from dds.space.travel import distance_km

_IDS = "order id, id, trip id, request id, order, request, trip"
_ID_LOOKS: tuple[Look, ...] = ("text", "number", "unix", "empty", "date")
_DRIVERS = "driver id, driver, driver name, accept|match driver id, accept|match driver|reason, vehicle id, vehicle"


def propose(table: Table, zone_path: Path | None, zones: Zones | None = None) -> tuple[Layout, Zones | None]:
    """Complete what the user has stated into a whole layout, or ask. It loads the table, and any zones not yet read."""
    proposal, ends = Proposal(table), ("origin", "destination")
    proposal.load()
    find_places(proposal, ends, with_zones=zone_path is not None)
    zones = zones or (read_zones(zone_path, table, proposal.layout()) if zone_path else None)
    line_km = distance_km(*(locate(table, proposal.layout(), end, zones)[0] for end in ends))
    line_km = np.where(line_km > 0, line_km, np.nan) if zones else line_km  # a trip within one zone has a length too
    _find_id(proposal, [name for name in proposal.free(*_ID_LOOKS) if "id" in proposal.said(name)])
    find_events(proposal, line_km)
    times = read_times(table, proposal.layout(), ORDER_TIMES, report=False)[0]
    nothing = table.nothing
    began_s: Floats = np.fmax.reduce([times.get(role, nothing) for role in ("time", "due_time", "driver_arrival_time")])
    elapsed_s = times.get("dropoff_time", nothing) - times.get("pickup_time", began_s)
    is_rounded = (elapsed_s == 0).any() and not (np.nan_to_num(elapsed_s) % 300).any()
    find_order_quantities(proposal, line_km, nothing if is_rounded else elapsed_s)
    if proposal.is_open("id"):  # a bare `Request` may be one, now that it is known to be no time
        _find_id(proposal, [name for name in proposal.free(*_ID_LOOKS) if _may_be_id(proposal, name)])
    proposal.choose("driver", _DRIVERS, proposal.free("text", "number", "unix"), needed=False)
    ask_about_unread(proposal, times, line_km)
    usable = table.kept & ~np.isnan(began_s)
    signs = _signs_of_a_trip(proposal, times)
    if usable.any():
        find_order_statuses(proposal, usable, signs)
    outcome = meanings_of_rows(table, proposal.layout(), ORDER_STATUSES)
    lost = np.where(signs.get("cancel_time", True), TIMED_OUT, CANCELLED)
    outcome = np.where(outcome < 0, np.where(next(iter(signs.values()), True), SERVED, lost), outcome)
    ask_about_losses(proposal, np.where(usable, outcome, -1), times)
    if times.keys() >= {"driver_arrival_time", "dropoff_time"} and proposal.is_open("pickup_time"):
        _ask_about_starts(proposal, times["driver_arrival_time"], times["dropoff_time"], line_km)
    if "dropoff_time" in times and proposal.is_open("cancel_time"):
        _find_endings(proposal, outcome, began_s, times["dropoff_time"])
    proposal.columns.pop("date", None)  # each time now names its own
    return proposal.layout(), zones


def _may_be_id(proposal: Proposal, name: str) -> bool:
    said = proposal.said(name)
    return "id" in said or (said <= {"order", "request", "trip"} and not proposal.table.repeats(name).any())


def _find_id(proposal: Proposal, names: list[str]) -> None:
    """A file with several rows for an order is refused before any question about its columns."""
    table, name = proposal.table, proposal.choose("id", _IDS, names, needed=False)
    if not name or proposal.stated("id").name or (name == "id" and not proposal.reading.asks):
        return
    if len(table.rows) < 2 * FEW or len(set(table.samples(name))) < 3 or table.repeats(name).mean() < 0.1:
        return
    origin = next(proposal.name(r) for r in ("origin_lat", "origin", "route", "origin_zone") if r in proposal.columns)
    if table.repeats(name + JOIN + origin).mean() > 0.1:
        doubt = "many rows repeat an order, so a row may be an event or an offer; export one row for each order"
        raise proposal.table.question(name, doubt, {"If each is an order": proposal.reading.column_advice("id", name)})


def _signs_of_a_trip(proposal: Proposal, times: dict[str, Floats]) -> Signs:
    """The rows that have each, with the surest sign first."""
    signs: Signs = {role: ~np.isnan(times[role]) for role in ("dropoff_time", "pickup_time") if role in times}
    for role in filter(proposal.columns.__contains__, ("trip_s", "distance", "fare")):
        signs[role] = quantities(proposal.table, proposal.columns[role], UNITS[role]) > 0
    return signs | ({"cancel_time": np.isnan(times["cancel_time"])} if "cancel_time" in times else {})


def _like_dropoffs(proposal: Proposal) -> Iterator[tuple[Column, Floats]]:
    """The drop-offs' column, and each unread one that is written alike and on the same clock, with their times."""
    layout, dropoff = proposal.layout(), proposal.columns["dropoff_time"]
    for name in (dropoff.name, *proposal.free(proposal.look(dropoff.name))):
        column = replace(dropoff, name=name)
        with suppress(InputError):
            other = replace(layout, columns={**layout.columns, "dropoff_time": column})
            yield column, read_times(proposal.table, other, ORDER_TIMES, report=False)[0]["dropoff_time"]


def _ask_about_starts(proposal: Proposal, arrival_s: Floats, dropoff_s: Floats, line_km: Floats) -> None:
    """Whatever its name, a time that comes soon after the driver's arrival and a ride before the drop-off."""
    for column, seconds in _like_dropoffs(proposal):
        is_between = ((seconds > arrival_s) & (seconds < dropoff_s)).sum() > 0.8 * np.isfinite(dropoff_s).sum()
        if is_between and grows_with(seconds - arrival_s, line_km) is False:
            proposal.doubt(column.name, "this comes between the driver's arrival and the drop-off", ["pickup_time"])


def _find_endings(proposal: Proposal, outcome: Ints, began_s: Floats, dropoff_s: Floats) -> None:
    """The drop-offs' column, or one like it, may end unserved orders too. A planned end is as late for both."""
    unserved, served_s = np.isin(outcome, (CANCELLED, TIMED_OUT)), typical((dropoff_s - began_s)[outcome == SERVED])
    for column, ended_s in _like_dropoffs(proposal) if unserved.any() else ():
        if ends_trips(ended_s, dropoff_s) and 0 < typical((ended_s - began_s)[unserved]) < min(1800, 0.8 * served_s):
            proposal.take("cancel_time", **column.given())
            return
