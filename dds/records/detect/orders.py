"""Proposing the layout of a trip file."""

from pathlib import Path

import numpy as np

from dds.arrays import Floats
from dds.errors import InputError
from dds.records.detect.places import find_places
from dds.records.detect.proposal import ENOUGH, FEW, Look, Proposal
from dds.records.detect.quantities import find_order_quantities
from dds.records.detect.statuses import Signs, find_order_statuses
from dds.records.detect.time_roles import find_events
from dds.records.detect.unread import OrderAccount
from dds.records.detect.zones import read_zones
from dds.records.layout import ORDER_TIMES, UNITS, Layout, Question
from dds.records.numbers import quantities
from dds.records.table import JOIN, Table
from dds.records.times import read_times
from dds.records.trips import TYPED_ROWS, copied, locate, outcomes
from dds.records.words import UNKNOWN
from dds.records.zones import Zones
from dds.space.travel import distance_km

_IDS = "order id, id, trip id, request id, order, request, trip"
_ORDERS = {"order", "request", "trip"}
_ID_LOOKS: tuple[Look, ...] = ("text", "number", "unix", "empty", "date")
_PLACES = ("origin_lat", "origin", "route", "origin_zone", "destination_lat", "destination", "destination_zone")
_DRIVERS = "driver id, driver, driver name, accept|match driver id, accept|match driver|reason, vehicle id, vehicle"


def propose(table: Table, zone_path: Path | None, zones: Zones | None = None) -> tuple[Layout, Zones | None]:
    """Complete what the user has stated into a whole layout, or ask. It loads the table, and any zones not yet read."""
    proposal, ends = Proposal(table), ("origin", "destination")
    proposal.load()
    find_places(proposal, ends, with_zones=zone_path is not None)
    zones = zones or (read_zones(zone_path, table, proposal.layout()) if zone_path else None)
    line_km = distance_km(*(locate(table, proposal.layout(), end, zones)[0] for end in ends))
    line_km = np.where(line_km > 0, line_km, np.nan) if zones else line_km  # a trip within one zone has a length too
    proposal.choose("id", _IDS, [one for one in _labels(proposal) if "id" in proposal.said(one)], needed=False)
    _check_one_row_each(proposal)
    find_events(proposal, line_km)
    times = read_times(table, proposal.layout(), ORDER_TIMES, report=False)[0]
    nothing = table.nothing
    began_s: Floats = np.fmax.reduce([times.get(role, nothing) for role in ("time", "due_time", "driver_arrival_time")])
    elapsed_s = times.get("dropoff_time", nothing) - times.get("pickup_time", began_s)
    is_rounded = (elapsed_s == 0).any() and not (np.nan_to_num(elapsed_s) % 300).any()
    find_order_quantities(proposal, line_km, nothing if is_rounded else elapsed_s)
    _settle_id(proposal)
    labels = [name for name in proposal.free("text", "number", "unix") if "customer" not in proposal.said(name)]
    proposal.choose("driver", _DRIVERS, labels, needed=False)
    usable = table.kept & ~np.isnan(began_s)
    signs, about_statuses = _signs_of_a_trip(proposal, times), []
    try:
        find_order_statuses(proposal, usable, signs, times) if usable.any() else None
    except Question as question:  # which the other answers may settle
        about_statuses.append(question)
    layout = proposal.layout()
    amounts = {role: np.where(signs.get(role, False), 1.0, nothing) for role in ("fare", "distance", "trip_s")}
    outcome, matched = outcomes(table, layout, times, amounts, report=False)
    if usable.any():
        OrderAccount(proposal, times, line_km, np.where(usable, outcome, -1), matched).settle()
    proposal.doubts = proposal.doubts if proposal.doubts and proposal.reading.asks else about_statuses + proposal.doubts
    proposal.ask()
    if table.reading.asks and proposal.is_open("id") and TYPED_ROWS <= len(table.rows) <= ENOUGH:
        _find_copies(proposal)
    proposal.columns.pop("date", None)  # each time now names its own
    return proposal.layout(), zones


def _labels(proposal: Proposal) -> list[str]:
    """The free columns that could be an order's id. A bare `uid` is by custom the user's."""
    return [name for name in proposal.free(*_ID_LOOKS) if name.lower() != "uid"]


def _settle_id(proposal: Proposal) -> None:
    """A bare `Request` may be the id, once it is known to be no time. A bare `Ref` that repeats may be a customer's."""
    table, said = proposal.table, {name: proposal.said(name) for name in _labels(proposal)}
    is_bare = "id" in proposal.columns and proposal.said(proposal.name("id")) == {"id"} and not proposal.is_given("id")
    if proposal.is_open("id") or (is_bare and table.repeats(proposal.name("id")).any()):
        named = [name for name in said if said[name] & _ORDERS and said[name] <= {*_ORDERS, "id", UNKNOWN}]
        unique = [name for name in named if table.filled(name).all() and not table.repeats(name).any()]
        if is_bare and unique:
            proposal.take("id", unique[0])
        proposal.choose("id", _IDS, [name for name in said if "id" in said[name] or name in unique], needed=False)


def _find_copies(proposal: Proposal) -> None:
    """Rows may be pasted twice. A column that repeats in those alone is their id, and shows them to be one order."""
    table, copies = proposal.table, copied(proposal.table, proposal.layout())
    for name in proposal.free("text", "number", "unix") if copies.any() else ():
        repeats = table.repeats(name)
        if table.filled(name).mean() > 0.9 and repeats.any() and not (repeats & ~copies).any():
            proposal.take("id", name)
            return
    if copies.any():
        table.note(f"rows that are read just as an earlier one ({copies.sum():,}) are kept, as no id shows a copy")


def _check_one_row_each(proposal: Proposal) -> None:
    """A log with several rows for an order is refused before any question about its columns. Its id may be any."""
    table, reading = proposal.table, proposal.reading
    if len(table.rows) < 2 * FEW or proposal.stated("id").name:
        return
    names = [proposal.name("id")] if "id" in proposal.columns else proposal.free("text", "number") * reading.asks
    ends = [proposal.name(role) for role in _PLACES if role in proposal.columns]
    for name in (name for name in names if name != "id" or reading.asks):
        if 10 * len(set(samples := table.samples(name, most=2000))) < len(samples) + 20:
            continue
        share, whole = table.repeats(name).mean(), table.repeats(JOIN.join([name, *ends])).mean()
        is_id = "id" in proposal.columns or (whole > 0.9 * share and table.filled(name).all())
        if is_id and whole > (0.02 if reading.asks else 0.1):
            doubt = (
                "many rows repeat an order, so a row may be an event or an offer. DDS reads one row for each order: "
                "pivot events into a column for each time, or keep each order's last offer"
            )
            answers = {"If each row is an order": reading.column_advice("id", name)}
            raise InputError(str(table.question(name, doubt, answers)))


def _signs_of_a_trip(proposal: Proposal, times: dict[str, Floats]) -> Signs:
    """The rows that have each, with the surest sign first."""
    signs: Signs = {role: ~np.isnan(times[role]) for role in ("dropoff_time", "pickup_time") if role in times}
    for role in filter(proposal.columns.__contains__, ("trip_s", "distance", "fare")):
        signs[role] = quantities(proposal.table, proposal.columns[role], UNITS[role]) > 0
    return signs | ({"cancel_time": np.isnan(times["cancel_time"])} if "cancel_time" in times else {})
