"""What `max-throughput` and `mpc` share: when to plan, who can move, and how a plan's flows become moves."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

import dds
from dds.strategies.program import Numbers, Program, Solver
from dds.strategies.zone_fleet import Supply
from dds.strategies.zone_map import Array, ZoneMap

Price = Annotated[float, Field(ge=0, le=1e6)]
Span = Annotated[dds.Duration, Field(gt=0)]

_ENOUGH_ORDERS = 4000  # to lay zones out by
_PLANS_A_PERIOD = 10
NEW = 0.2
HOPS = 3

class ZonePlanner(dds.Strategy):
    """Solve a program over zones every so often, and send idle drivers along its flows."""

    every: Span | None = None  # the time between plans; by default a fourteenth of the period

    def state(self, zones: ZoneMap) -> Program:
        """The program's shape, which depends on the zones and options alone."""
        raise NotImplementedError

    def numbers(self, view: dds.View, supply: Supply) -> Numbers:
        """The program's numbers at this decision."""
        raise NotImplementedError

    def flows(self, view: dds.View, solution: dict[str, Array]) -> Array:
        """How many drivers set out now along each arc."""
        raise NotImplementedError

    def prepare(self, history: dds.History) -> None:
        self.city, self.rules, self.forecast = history.city, history.rules, history.forecast
        self._plan_s, self._layout_s = 0.0, 0.0
        self._sent_from: dict[int, list[float]] = {}
        origins = history.once("zone_planner.origins", lambda: _past_origins(history))
        if len(origins):
            zones = history.once("zone_planner.zones", lambda: ZoneMap(self.city, self.rules, origins))
            self._lay_out(zones)
            self.solver = Solver(history.once((type(self), repr(self)), lambda: self.state(zones)))
            self._layout_s = math.inf

    def reposition(self, view: dds.View) -> dds.Moves | None:
        if not self._is_time_to_plan(view):
            return None
        if view.now_s >= self._layout_s and not self._lay_out_by_own_past(view):
            return None
        self._plan_s = view.now_s + (self.every or self.period_s / _PLANS_A_PERIOD) - self.rules.step_s / 2
        self._planned = set(view.drivers.id.tolist())
        supply = Supply(view, self.zones, self._ignores_moves(view))
        if not supply.idle.any():
            return None
        moves = supply.moves(self.flows(view, self.solver.solve(self.numbers(view, supply))))
        self._note_departures(view, moves)
        return moves

    def expected(self, view: dds.View, span_s: float, after_s: float = 0.0) -> Array:
        """The orders that the forecast expects in each zone."""
        return np.bincount(self.zones.of_cell, self.forecast.expected(view, span_s, after_s), len(self.zones))

    def still_waiting(self, view: dds.View, after_s: float) -> Array:
        """For each waiting order, the chance that it will not have given up so much later."""
        in_time = view.orders.waited_s + after_s <= self.rules.max_wait_s
        return np.asarray(in_time * math.exp(-after_s / max(self.rules.patience_s, 1e-9)))

    def _lay_out(self, zones: ZoneMap) -> None:
        self.zones, self.period_s = zones, _period_s(zones, self.rules)

    def _lay_out_by_own_past(self, view: dds.View) -> bool:
        """With no history, zones follow the run's own orders: often at first, then every few hours."""
        origins = view.recent(view.now_s + 1).origin[-_ENOUGH_ORDERS:]
        if len(origins):
            self._lay_out(ZoneMap(self.city, self.rules, origins))
            self.solver = Solver(self.state(self.zones))
            self._layout_s = view.now_s + np.clip(2 * view.now_s, self.period_s / 2, 16 * self.period_s)
        return bool(len(origins))

    def _is_time_to_plan(self, view: dds.View) -> bool:
        """A plan comes early when many of the idle drivers are new since the last."""
        if view.now_s >= self._plan_s or self.every:
            return view.now_s >= self._plan_s and len(view.drivers) > 0
        idle = view.drivers.id.tolist()
        self._planned.intersection_update(idle)
        return len(self._planned) < (1 - NEW) * len(idle)

    def _note_departures(self, view: dds.View, moves: dds.Moves) -> None:
        rows = view.drivers.id.searchsorted(moves.driver_ids)
        rows = rows[np.isnan(view.drivers.target[rows, 0])]
        self._sent_from.update(zip(view.drivers.id[rows].tolist(), view.drivers.position[rows].tolist(), strict=True))

    def _ignores_moves(self, view: dds.View) -> Array:
        """Who was sent somewhere and has not stirred since. Others must be sent in their place."""
        drivers, ignores = view.drivers, np.zeros(len(view.drivers), bool)
        sent = np.fromiter(self._sent_from, np.intp)
        rows = np.minimum(drivers.id.searchsorted(sent), len(drivers) - 1)
        then = np.reshape(list(self._sent_from.values()), (-1, 2))
        rows = rows[(drivers.id[rows] == sent) & (drivers.position[rows] == then).all(axis=1)]
        ignores[rows] = True
        self._sent_from = {driver: self._sent_from[driver] for driver in drivers.id[rows].tolist()}
        return ignores


def _past_origins(history: dds.History) -> Array:
    origins = np.empty((0, 2))
    for night in reversed(history.nights()):
        origins = np.concatenate([origins, night.orders.origin])
        if len(origins) >= _ENOUGH_ORDERS:
            break
    return origins[:: max(len(origins) // _ENOUGH_ORDERS, 1)]


def _period_s(zones: ZoneMap, rules: dds.Rules) -> float:
    """The city's own scale of time: the mean ride between two orders, held to between one and three radii."""
    weight = np.outer(zones.order_count, zones.order_count) * np.isfinite(zones.km)
    between_km = np.average(np.nan_to_num(zones.km, posinf=0), weights=weight)
    radius_km = rules.radius_km * rules.detour
    km = min(max(between_km, radius_km), HOPS * radius_km)
    return float(max(km / rules.empty_speed_kmh * 3600, rules.step_s, rules.max_wait_s))
