"""Proposing the layout of a trip file."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from dds.arrays import Floats, Ints
from dds.errors import InputError
from dds.records.columns import meanings_of_rows
from dds.records.detect.events import find_events
from dds.records.detect.places import find_places
from dds.records.detect.proposal import FEW, Proposal, typical
from dds.records.detect.quantities import find_order_quantities
from dds.records.detect.statuses import Signs, find_order_statuses
from dds.records.detect.unread import ask_about_losses, ask_about_unread
from dds.records.detect.zones import read_zones
from dds.records.layout import ORDER_STATUSES, ORDER_TIMES, UNITS, Column, Layout
from dds.records.numbers import quantities
from dds.records.table import JOIN, Table
from dds.records.times import read_times
from dds.records.trips import CANCELLED, SERVED, TIMED_OUT, ends_trips, locate
from dds.records.zones import Zones
from dds.space.travel import distance_km

_IDS = "order id, id, trip id, request id, order, request, trip"
_DRIVERS = "driver id, driver, driver name, accept|match driver id, accept|match driver|reason, vehicle id, vehicle"


def propose(table: Table, zone_path: Path | None, zones: Zones | None = None) -> tuple[Layout, Zones | None]:
    """Complete what the user has stated into a whole layout, or ask. It loads the table, and any zones not yet read."""
    proposal, ends = Proposal(table), ("origin", "destination")
    proposal.load()
    find_places(proposal, ends, with_zones=zone_path is not None)
    zones = zones or (read_zones(zone_path, table, proposal.layout()) if zone_path else None)
    line_km = distance_km(*(locate(table, proposal.layout(), end, zones)[0] for end in ends))
    line_km = np.where(line_km > 0, line_km, np.nan) if zones else line_km  # a trip within one zone has a length too
    find_events(proposal, line_km)
    times = read_times(table, proposal.layout(), ORDER_TIMES, report=False)[0]
    nothing = table.nothing
    began_s: Floats = np.fmax.reduce([times.get(role, nothing) for role in ("time", "due_time", "driver_arrival_time")])
    elapsed_s = times.get("dropoff_time", nothing) - times.get("pickup_time", began_s)
    is_rounded = (elapsed_s == 0).any() and not (np.nan_to_num(elapsed_s) % 300).any()
    find_order_quantities(proposal, line_km, nothing if is_rounded else elapsed_s)
    ids = [name for name in proposal.free("text", "number", "unix", "empty", "date") if _may_be_id(proposal, name)]
    proposal.choose("id", _IDS, ids, needed=False)
    proposal.choose("driver", _DRIVERS, proposal.free("text", "number", "unix"), needed=False)
    _check_one_row_each(proposal)
    ask_about_unread(proposal, times, line_km)
    usable = table.kept & ~np.isnan(began_s)
    signs = _signs_of_a_trip(proposal, times)
    if usable.any():
        find_order_statuses(proposal, usable, signs)
    outcome = meanings_of_rows(table, proposal.layout(), ORDER_STATUSES)
    lost = np.where(signs.get("cancel_time", True), TIMED_OUT, CANCELLED)
    outcome = np.where(outcome < 0, np.where(next(iter(signs.values()), True), SERVED, lost), outcome)
    ask_about_losses(proposal, np.where(usable, outcome, -1), times)
    if "dropoff_time" in times and proposal.is_open("cancel_time"):
        _find_endings(proposal, outcome, began_s, times["dropoff_time"])
    proposal.columns.pop("date", None)  # each time now names its own
    return proposal.layout(), zones


def _may_be_id(proposal: Proposal, name: str) -> bool:
    said = proposal.said(name)
    return "id" in said or (said <= {"order", "request", "trip"} and not proposal.table.repeats(name).any())


def _check_one_row_each(proposal: Proposal) -> None:
    table, name = proposal.table, proposal.columns.get("id", Column()).name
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


def _find_endings(proposal: Proposal, outcome: Ints, began_s: Floats, dropoff_s: Floats) -> None:
    """The drop-offs' column, or one like it, may end unserved orders too. A planned end is as late for both."""
    layout, dropoff = proposal.layout(), proposal.columns["dropoff_time"]
    unserved, served_s = np.isin(outcome, (CANCELLED, TIMED_OUT)), typical((dropoff_s - began_s)[outcome == SERVED])
    for name in (dropoff.name, *proposal.free(proposal.look(dropoff.name))) if unserved.any() else ():
        columns = {**layout.columns, "dropoff_time": replace(dropoff, name=name)}
        try:
            times = read_times(proposal.table, replace(layout, columns=columns), ORDER_TIMES, report=False)[0]
        except InputError:  # it is not on the drop-offs' clock
            continue
        ended_s = times["dropoff_time"]
        if ends_trips(ended_s, dropoff_s) and 0 < typical((ended_s - began_s)[unserved]) < min(1800, 0.8 * served_s):
            proposal.take("cancel_time", **columns["dropoff_time"].given())
            return
