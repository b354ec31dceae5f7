"""From a night to the state that plays it."""

from typing import NamedTuple

import numpy as np

from dds.arrays import Records
from dds.kernel import state
from dds.kernel.log import EVENT
from dds.kernel.snapshot import curves_of
from dds.kernel.state import NONE, State
from dds.scenario.night import Night
from dds.space.sphere import EARTH_KM, Spots


class Saved(NamedTuple):
    """The parts of a state that change."""

    progress: Records
    waiting: Records
    drivers: Records
    duties: Records
    log: Records


def saved(state: State) -> Saved:
    """These are not copies."""
    waiting, logged = state.progress["waiting"].item(), state.progress["logged"].item()
    return Saved(state.progress, state.waiting[:waiting], state.drivers, state.duties, state.log[:logged])


def initial_state(night: Night, origins: Spots, since: Saved | None = None) -> State:
    """The state before anything has happened, or with what has been saved `since`. Its log has room to spare."""
    rules, orders, drivers = night.rules, len(night.orders), len(night.driver_ids)
    terms = np.zeros(1, state.TERMS)
    for name in ("duration_s", "step_s", "radius_km", "inner_radius_km", "same_cell", "cancel_delay_s"):
        terms[name] = getattr(rules, name)
    terms["dropoff_handover_s"], terms["factor"] = rules.dropoff_handover_s, night.city.travel.factor
    terms["chord"] = 2.001 * np.sin(min(rules.radius_km / EARTH_KM, np.pi) / 2) + 1e-9
    terms["decline_key"] = night.streams.key("declining") % 2**64

    spare = orders if any(rules.decline_by_group) else 0
    # An order has at most a match, an end and a move before it, and a shift an end and a last move.
    log = np.empty(3 * orders + 2 * len(night.shifts) + drivers + spare + len(since.log if since else ()), EVENT)
    progress = np.zeros(1, state.PROGRESS)
    progress["tick"] = NONE
    made = State(
        terms=terms,
        curves=curves_of(rules),
        extra_km=night.city.travel.extra_km,
        origins=origins,
        orders=_orders(night),
        shifts=_shifts(night),
        progress=progress,
        waiting=np.empty(orders, state.WAITING),
        drivers=state.new_drivers(drivers),
        duties=np.zeros(drivers, state.DUTY),
        log=log,
        outbox=np.empty((orders + drivers + 3, 2), np.int64),
        grid=state.new_grid(drivers),
    )
    for name, records in since._asdict().items() if since else ():
        getattr(made, name)[: len(records)].view(np.uint8)[:] = records.view(np.uint8)
    progress["spare_log"] = spare
    return made


def _orders(night: Night) -> Records:
    orders = np.empty(len(night.orders), state.ORDER)
    for name in ("arrived_s", "due_s", "handover_s", "trip_s", "follows_traffic", "cancel_draw"):
        orders[name] = getattr(night.orders, name)
    orders["destination"] = night.city.spots(night.orders.destination, night.rules.same_cell)
    orders["deadline_s"] = night.deadline_s
    return orders


def _shifts(night: Night) -> Records:
    by_start = night.shifts.take(np.argsort(night.shifts.start_s, kind="stable"))
    shifts = np.empty(len(by_start), state.SHIFT)
    for name in ("driver", "start_s", "end_s", "group", "speed_kmh", "mileage_limit_km", "move_cost", "compliance"):
        shifts[name] = getattr(by_start, name)
    shifts["spot"], shifts["following"] = night.city.spots(by_start.position, night.rules.same_cell), NONE
    shifts["ending"] = by_start.end_s.argsort(kind="stable")
    if len(shifts) > len(night.driver_ids):
        rows = np.argsort(by_start.driver, kind="stable")
        same = np.diff(by_start.driver[rows]) == 0
        shifts["following"][rows[:-1][same]] = rows[1:][same]
    return shifts
