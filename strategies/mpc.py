"""Model predictive control over a time-expanded graph of zones, after Zhang, Rossi and Pavone (2016)."""

from typing import Annotated

import numpy as np
from pydantic import Field

import dds
from dds.arrays import Floats
from dds.strategies.lp.highs_model import Coefficients, Program
from dds.strategies.lp.marginal_value import TIERS, tiers
from dds.strategies.lp.planner import Price, ZonePlanner
from dds.strategies.lp.supply_and_moves import Supply
from dds.strategies.lp.zones import ZoneMap

# The default prices, in orders, of the distance that a driver rides in the time of a typical job.
_EMPTY_PRICE, _PICKUP_PRICE = 0.06, 0.45
_DELAY_MARKUP = 1.05  # a ride costs so much more for each period that it is put off, so that a tie goes to leaving now
_EARLY = 0.25  # so far into a period, a driver who comes free still counts for it, and a waiting order is fetched


class MPC(ZonePlanner):
    """Plan the fleet's moves over a horizon, carry out the first period's, and plan again."""

    horizon: Annotated[dds.Duration, Field(gt=0)] | None = None  # by default, a typical job for each period
    periods: Annotated[int, Field(ge=1, le=24)] = 2  # how many the horizon is cut into
    km_price: Price | None = None  # the orders that an empty km must gain; by default, from the city's scale
    pickup_price: Price | None = None  # the same for a km to a pickup
    discount: Annotated[float, Field(gt=0, le=1)] = 0.75  # what an order is worth for coming a period later

    def formulate(self, zones: ZoneMap) -> Program:
        from pulp import lpSum

        program, periods, near = Program("mpc"), self.periods, zones.near_arcs
        ride = program.variables("ride", periods, len(zones.tail))
        fetch = program.variables("fetch", periods, len(near))
        wait = program.variables("wait", periods, len(zones))
        spare = program.variables("spare", periods, len(zones))
        serve = program.variables("serve", periods, len(zones), TIERS)
        clear = program.variables("clear", periods, len(zones))
        arrival = self._arrival()

        def drivers(t: int, i: int) -> object:
            leave = lpSum(ride[t, zones.tail == i]) + lpSum(fetch[t, zones.tail[near] == i])
            return leave + wait[t, i] <= (wait[t - 1, i] + spare[t - 1, i] if t else 0)

        def orders(t: int, j: int) -> object:
            come = lpSum(ride[(arrival == t) & (zones.head == j)]) + lpSum(fetch[t, zones.head[near] == j])
            return lpSum(serve[t, j]) + clear[t, j] + spare[t, j] <= come

        program.constrain("drivers", (drivers(t, i) for t, i in np.ndindex(wait.shape)))
        program.constrain("orders", (orders(t, j) for t, j in np.ndindex(wait.shape)))
        program.constrain("backlog", (lpSum(clear[:, j]) <= 0 for j in range(len(zones))))
        return program

    def coefficients(self, view: dds.View, supply: Supply) -> Coefficients:
        zones, period_s, t = self.zones, self._period_s, np.arange(self.periods)
        size, chance = tiers(np.array([self.expected(view, period_s, n * period_s) for n in t]), zones.parts)
        lasts = np.array([self.share_still_waiting(view, (n + _EARLY) * period_s) for n in t])
        worth = self.discount ** t[:, None]

        km = _DELAY_MARKUP ** t[:, None] * zones.arc_km
        km[0] = supply.ride_s / 3600 * self.rules.empty_speed_kmh  # a slow driver's km counts for more
        is_closed = self._arrival() >= self.periods
        is_closed[0] |= supply.too_far
        called = np.maximum(chance[..., 0], lasts)[:, zones.head[zones.near_arcs]]

        drivers, fixed = self._coming_free(view), np.zeros((self.periods, len(zones)))
        fixed[0] = supply.fixed + drivers[0]
        drivers[0] = supply.idle
        return Coefficients(
            objective={
                "ride": -self._price(self.km_price, _EMPTY_PRICE) * km,
                "fetch": -self._price(self.pickup_price, _PICKUP_PRICE) * called * km[:, zones.near_arcs],
                "serve": worth[..., None] * chance,
                "clear": worth * lasts,
            },
            upper={"ride": np.where(is_closed, 0, np.inf), "serve": size},
            rhs={
                "drivers": drivers.ravel(),
                "orders": fixed.ravel(),
                "backlog": zones.total(view.orders.origin_cell),
            },
        )

    def flows(self, view: dds.View, solution: dict[str, Floats]) -> Floats:
        # A driver who is to fetch an order stays until matched, but one that already waits is out of everyone's reach.
        flows, near = solution["ride"][0].copy(), self.zones.near_arcs
        flows[near] += solution["fetch"][0] * (solution["clear"][0, self.zones.head[near]] > 0.5)
        return np.asarray(flows)

    @property
    def _period_s(self) -> float:
        return self.horizon / self.periods if self.horizon else self.zones.job_s

    def _price(self, per_km: float | None, per_job: float) -> float:
        return per_job / (self.zones.job_s / 3600 * self.rules.empty_speed_kmh) if per_km is None else per_km

    def _arrival(self) -> Floats:
        """By period of departure and arc, the period in which the driver comes in reach of the head.

        A ride longer than the horizon arrives in the last period if it starts now, or far drivers would never return.
        """
        ride_s = np.maximum(self.zones.arc_km - self.zones.reach_km, 0) / self.rules.empty_speed_kmh * 3600
        return np.asarray(np.arange(self.periods)[:, None] + np.minimum(ride_s // self._period_s, self.periods - 1))

    def _coming_free(self, view: dds.View) -> Floats:
        """By period and zone, the busy drivers who come free with some of their shift left."""
        busy, free = view.busy, np.zeros((self.periods, len(self.zones)))
        period = np.ceil(busy.free_in_s / self._period_s - _EARLY)
        counts = (period < self.periods) & (busy.free_in_s < busy.shift_left_s)
        np.add.at(free, (period[counts].astype(np.intp), self.zones.of_cell[busy.free_cell[counts]]), 1)
        return free
