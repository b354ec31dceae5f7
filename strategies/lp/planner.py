"""What `max-throughput` and `mpc` share: when to plan, over which zones, and for which drivers."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

import dds
from dds.arrays import Floats
from dds.strategies.lp.compliance import Compliance
from dds.strategies.lp.highs_model import Coefficients, Program, Solver
from dds.strategies.lp.matching import can_fail, weighed_matches
from dds.strategies.lp.supply_and_moves import Supply
from dds.strategies.lp.zones import ZoneMap

Price = Annotated[float, Field(ge=0, le=1e6)]

_PLANS_A_JOB = 8  # at the least, in the time that a typical job takes
_NEW_SHARE = 0.08  # of the idle drivers; when more are new since the last plan, the next comes at once
_RECENT_JOBS = 12  # how far back the run's own orders count, and the longest that a layout from them lasts


class ZonePlanner(dds.Strategy):
    """Solve a program over zones every so often, and send idle drivers along its flows."""

    every: dds.Duration | None = None  # the time between plans; by default a few minutes, less as drivers come free

    def formulate(self, zones: ZoneMap) -> Program:
        """The program's shape, which depends on the zones and options alone."""
        raise NotImplementedError

    def coefficients(self, view: dds.View, supply: Supply) -> Coefficients:
        """The program's numbers at this decision."""
        raise NotImplementedError

    def flows(self, view: dds.View, solution: dict[str, Floats]) -> Floats:
        """How many drivers set out now along each arc."""
        raise NotImplementedError

    def prepare(self, history: dds.History) -> None:
        self.city, self.rules, self.forecast = history.city, history.rules, history.forecast
        self._plan_s = self._review_s = 0.0
        self._planned: set[int] = set()
        self._compliance = Compliance()
        self._prices: Floats = np.zeros(0)
        past = self.forecast.orders
        self._follows_history = len(past) > 0
        if self._follows_history:
            self.zones = history.once(ZoneMap, lambda: ZoneMap(self.city, self.rules, past.origin, past.service_s))
            self.solver = Solver(history.once((type(self), repr(self)), lambda: self.formulate(self.zones)))

    def match(self, view: dds.View) -> dds.Matches | None:
        """By the AB-circle, as in the papers, unless an offer can fall through or a booking waits."""
        if not (len(view.orders) and len(view.drivers)):
            return None
        if not hasattr(self, "zones") or not (can_fail(view.rules) or view.orders.waited_s.min() < 0):
            return dds.ab_circle(view)
        return weighed_matches(view, self.zones, self._prices if len(self._prices) else np.zeros(len(self.zones)))

    def reposition(self, view: dds.View) -> dds.Moves | None:
        if not self._is_time_to_plan(view):
            return None
        if view.now_s >= self._review_s:
            self._review_zones(view)
        if not hasattr(self, "zones"):
            return None
        every_s = self.zones.job_s / _PLANS_A_JOB if self.every is None else self.every
        self._plan_s, self._planned = view.now_s + every_s - self.rules.step_s / 2, set(view.drivers.id.tolist())
        supply = Supply(view, self.zones, self._compliance.ignoring(view))
        if not supply.idle.any():
            return None
        moves = supply.moves(self.flows(view, self.solver.solve(self.coefficients(view, supply))))
        self._compliance.note(view, moves)
        self._prices = self.solver.duals("drivers")[: len(self.zones)]
        return moves

    def expected(self, view: dds.View, span_s: float, after_s: float = 0.0) -> Floats:
        """The orders that the forecast expects in each zone."""
        return self.zones.total(slice(None), self.forecast.expected(view, span_s, after_s))

    def share_still_waiting(self, view: dds.View, after_s: float) -> Floats:
        """By zone, the share of the waiting orders that will not have given up so much later."""
        cells, in_time = view.orders.origin_cell, view.orders.waited_s + after_s <= self.rules.max_wait_s
        patient = math.exp(-after_s / max(self.rules.patience_s, 1e-9))
        return np.asarray(patient * self.zones.total(cells[in_time]) / np.maximum(self.zones.total(cells), 1))

    def _is_time_to_plan(self, view: dds.View) -> bool:
        if view.now_s >= self._plan_s or self.every is not None:
            return view.now_s >= self._plan_s and len(view.drivers) > 0
        idle = view.drivers.id.tolist()
        self._planned.intersection_update(idle)
        return len(self._planned) < (1 - _NEW_SHARE) * len(idle)

    def _review_zones(self, view: dds.View) -> None:
        """Where history is missing or proves wrong, lay zones out by the run's own orders: often at first."""
        orders = view.recent(_RECENT_JOBS * self.zones.job_s if hasattr(self, "zones") else view.now_s + 1)
        if self._follows_history and self.zones.covers(orders.origin, orders.origin_cell):
            self._review_s = view.now_s + self.zones.job_s
        elif len(orders):
            self._follows_history = False
            self.zones = ZoneMap(self.city, self.rules, orders.origin, orders.service_s)
            self.solver, self._prices = Solver(self.formulate(self.zones)), np.zeros(0)
            jobs = np.clip(2 * (view.now_s - orders.arrived_s[0]) / self.zones.job_s, 0.5, _RECENT_JOBS)
            self._review_s = view.now_s + jobs * self.zones.job_s
