"""From nights to the states that play them."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dds.arrays import Floats, Records
from dds.kernel import state
from dds.kernel.compiled_curves import Curves
from dds.kernel.log import EVENT
from dds.kernel.snapshot import curves_of
from dds.kernel.state import NONE, State, copy_into, reused, state_of
from dds.scenario.night import Night
from dds.scenario.orders_and_shifts import Orders
from dds.scenario.rules import Rules
from dds.space.city import City
from dds.space.sphere import EARTH_KM, SPOT, Spots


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


def initial_state(night: Night, since: Saved | None = None) -> State:
    """A night's state before anything has happened, or with what has been saved `since`. Its log has room to spare."""
    states = blank_states([night], len(since.log) if since else 0)
    lay_out(states, [night], slice(1))
    made, spare = state_of(states, 0), states.progress["spare_log"].item()
    for name, records in since._asdict().items() if since else ():
        copy_into(getattr(made, name)[: len(records)], records)
    made.progress["spare_log"] = spare
    return made


def blank_states(nights: Sequence[Night], more_log: int = 0, old: State | None = None) -> State:
    """The states of nights of one scenario, which wait for `lay_out` to put in their orders and shifts.

    They take over the larger arrays of `old` states, where those fit: fresh memory would cost a sixth of a small night.
    """
    rules, travel, count = nights[0].rules, nights[0].city.travel, len(nights)
    terms = np.zeros((count, 1), state.TERMS)
    for name in ("duration_s", "step_s", "radius_km", "inner_radius_km", "same_cell", "cancel_delay_s"):
        terms[name] = getattr(rules, name)
    terms["dropoff_handover_s"], terms["factor"] = rules.dropoff_handover_s, travel.factor
    terms["chord"] = 2.001 * np.sin(min(rules.radius_km / EARTH_KM, np.pi) / 2) + 1e-9
    sizes = np.array([(len(night.orders.id), len(night.shifts.driver), len(night.driver_ids)) for night in nights])
    terms["order_count"], terms["shift_count"], terms["driver_count"] = sizes.T[..., None]
    orders, shifts, drivers = sizes.max(axis=0).tolist()

    progress = np.zeros((count, 1), state.PROGRESS)
    progress["tick"], progress["declined_s"] = NONE, np.nan
    if spare := orders * any(rules.decline_by_group):
        terms["some_decline"], progress["spare_log"] = True, spare
        terms["decline_key"] = np.array([[night.streams.key("declining") % 2**64] for night in nights], np.uint64)
    return State(
        terms=terms,
        curves=stacked_curves([night.rules for night in nights]),
        extra_km=travel.extra_km,
        origins=reused(old and old.origins, (count, orders), SPOT),
        orders=reused(old and old.orders, (count, orders), state.ORDER),
        shifts=np.empty((count, shifts), state.SHIFT),
        progress=progress,
        waiting=reused(old and old.waiting, (count, orders), state.WAITING),
        drivers=state.new_drivers(count, drivers),
        duties=np.zeros((count, drivers), state.DUTY),
        # An order has at most a match, an end and a move before it, and a shift an end and a last move.
        log=reused(old and old.log, (count, 3 * orders + 2 * shifts + drivers + spare + more_log), EVENT),
        compliance_draws=np.empty((count, 0, drivers)),
        outbox=np.empty((orders + drivers + 3, 2), np.int64),
        grid=state.new_grid(drivers),
    )


def lay_out(states: State, nights: Sequence[Night], rows: slice) -> None:
    """Put in the orders and shifts of some rows of the nights."""
    nights, city, rules = nights[rows], nights[0].city, nights[0].rules
    orders = [night.orders for night in nights]
    copy_into(states.origins[rows], _spots(city, rules, _padded(orders, "origin", states.orders.shape[1])))
    fill_orders(states.orders[rows], orders, city, rules)
    _fill_shifts(states.shifts[rows], nights)
    states.terms["some_ignore"][rows, 0] = (states.shifts["compliance"][rows] < 1).any(axis=1)


def fill_orders(out: Records, orders: Sequence[Orders], city: City, rules: Rules) -> None:
    """Fill a row of `out` from each table."""
    for name in ("arrived_s", "due_s", "handover_s", "trip_s", "cancel_draw", "fare", "trip_km", "follows_traffic"):
        out[name] = _padded(orders, name, out.shape[1])
    copy_into(out["destination"], _spots(city, rules, _padded(orders, "destination", out.shape[1])))
    patience_s = _padded(orders, "patience_s", out.shape[1])
    out["deadline_s"], out["impatient"] = rules.deadline_s(out["due_s"], patience_s), patience_s < rules.max_wait_s


def stacked_curves(rules: Sequence[Rules]) -> Curves:
    """A row for each night."""
    known = {key: curves_of(each) for key, each in {id(each): each for each in rules}.items()}
    curves = [known[id(each)] for each in rules]
    return Curves(
        *(_padded(curves, name, max(len(getattr(c, name)) for c in known.values())) for name in Curves._fields)
    )


def _fill_shifts(out: Records, nights: Sequence[Night]) -> None:
    shifts, width, row = [night.shifts for night in nights], out.shape[1], np.arange(len(nights))[:, None]
    turn = _padded(shifts, "start_s", width, np.inf).argsort(axis=1, kind="stable")
    for name in ("start_s", "end_s", "speed_kmh", "mileage_limit_km", "move_cost", "compliance"):
        out[name] = _padded(shifts, name, width, np.inf)[row, turn]
    for name in ("driver", "group"):
        out[name] = _padded(shifts, name, width, NONE)[row, turn]
    copy_into(out["spot"], _spots(nights[0].city, nights[0].rules, _padded(shifts, "position", width)[row, turn]))
    out["ending"], out["following"] = out["end_s"].argsort(axis=1, kind="stable"), NONE
    if any(len(night.shifts) > len(night.driver_ids) for night in nights):
        by_driver = out["driver"].argsort(axis=1, kind="stable")
        same = np.diff(out["driver"][row, by_driver]) == 0
        out["following"][row, by_driver[:, :-1]] = np.where(same, by_driver[:, 1:], NONE)


def _spots(city: City, rules: Rules, points: Floats) -> Spots:
    return city.spots(points, rules.same_cell).reshape(points.shape[:2])


def _padded(tables: Sequence[Any], name: str, width: int, blank: float = 0) -> NDArray[Any]:
    """One column of each table, as a row of a new array."""
    columns = list(map(attrgetter(name), tables))
    joined = np.concatenate(columns)
    if len(joined) == len(columns) * width:
        return joined.reshape(len(columns), width, *joined.shape[1:])
    padded = np.full((len(columns), width, *joined.shape[1:]), blank, np.result_type(joined, type(blank)))
    padded[np.arange(width) < np.array([[len(column)] for column in columns])] = joined
    return padded
