"""Model predictive control over a time-expanded graph of zones, after Zhang, Rossi and Pavone (2016)."""

from typing import Annotated

import numpy as np
from pydantic import Field

import dds
from dds.strategies.poisson import TIERS, tiers
from dds.strategies.program import Numbers, Program
from dds.strategies.zone_map import Array, ZoneMap
from dds.strategies.zone_planner import Price, Span, Supply, ZonePlanner

REACH = 1.2
KM, PICK = 0.03, 0.3
LATE = 0.5
STAY=0.25
TIME=1.0
BUSY=0.5
POW=1
WIN=1

class MPC(ZonePlanner):
    """Plan the fleet's moves over a horizon, carry out the first period's, and plan again."""

    horizon: Span | None = None
    periods: Annotated[int, Field(ge=1, le=24)] = 3
    km_price: Price | None = None
    pickup_price: Price | None = None
    discount: Annotated[float, Field(gt=0, le=1)] = 0.9

    @property
    def length_s(self) -> float:
        return self.horizon / self.periods if self.horizon else WIN * self.period_s

    def graph(self, zones):
        km = zones.km[zones.source, zones.sink]
        delay = np.clip(np.floor(km / self.rules.empty_speed_kmh * 3600 / self.length_s + LATE), 0, self.periods - 1)
        straight = self.city.straight_km(zones.sites[zones.source], zones.sites[zones.sink])
        near = (zones.source == zones.sink) | ((straight <= REACH * self.rules.radius_km) & (not self.rules.same_cell))
        return km, delay.astype(np.intp), near.nonzero()[0]

    def state(self, zones: ZoneMap) -> Program:
        from pulp import lpSum

        program, periods = Program("mpc"), self.periods
        _, delay, near = self.graph(zones)
        ride = program.variables("ride", periods, len(zones.source))
        fetch = program.variables("fetch", periods, len(near))
        wait = program.variables("wait", periods, len(zones))
        serve = program.variables("serve", periods, len(zones), TIERS)
        clear = program.variables("clear", periods, len(zones))

        arrival = np.arange(periods)[:, None] + delay

        def leave(t, i):
            return lpSum([*ride[t, zones.source == i], *fetch[t, zones.source[near] == i], wait[t, i]])

        def reach(t, j):
            return lpSum([*ride[(arrival == t) & (zones.sink == j)], *fetch[t, zones.sink[near] == j]])

        nodes = list(np.ndindex(periods, len(zones)))
        program.constrain("drivers", (leave(t, i) <= (wait[t - 1, i] if t else 0) for t, i in nodes))
        program.constrain("orders", (lpSum(serve[t, j]) + clear[t, j] <= reach(t, j) for t, j in nodes))
        program.constrain("backlog", (lpSum(clear[:, j]) <= 0 for j in range(len(zones))))
        return program

    def numbers(self, view, supply):
        zones, orders, busy, T, L = self.zones, view.orders, view.busy, self.periods, self.length_s
        if getattr(self, "_z", None) is not zones:
            self._z, self._g = zones, self.graph(zones)
        km, delay, near = self._g
        size, chance = tiers(np.array([self.expected(view, L, t * L) for t in range(T)]), zones.parts)
        weight = self.discount ** np.arange(T)[:, None]
        backlog = zones.total(orders.origin_cell)
        stays = np.array([zones.total(orders.origin_cell, self.still_waiting(view, (t + STAY) * L)) for t in range(T)])
        kms = np.tile(km, (T, 1)); kms[0] = supply.km
        ride_s = kms / self.rules.empty_speed_kmh * 3600; ride_s[0] = supply.ride_s
        period_km = self.period_s / 3600 * self.rules.empty_speed_kmh
        late = np.maximum(ride_s / L - delay, 0)
        most = np.where(np.arange(T)[:, None] + delay < T, np.inf, 0)
        most[0, supply.too_far] = 0
        gain_ride = -weight * (KM / period_km * kms + TIME * self.discount**delay * (1 - self.discount**late))
        busyness = np.maximum(chance[..., 0], (np.arange(T)[:, None] == 0) * (backlog > 0))
        gain_fetch = -weight * PICK / period_km * kms[:, near] * busyness[:, zones.sink[near]] ** POW
        t = np.floor(busy.free_in_s / L + BUSY).astype(int)
        ok = (t < T) & (busy.free_in_s < busy.shift_left_s)
        free = np.bincount(t[ok] * len(zones) + zones.of_cell[busy.free_cell[ok]], minlength=T * len(zones)).reshape(T, -1)
        fixed = np.zeros_like(free); fixed[0] = supply.fixed + free[0]; free[0] = supply.idle
        self._backlog = backlog
        return Numbers(
            gain={"ride": gain_ride, "fetch": gain_fetch, "serve": weight[..., None] * chance, "clear": weight * stays / np.maximum(backlog, 1)},
            most={"ride": most, "serve": size},
            limit={"drivers": free.ravel(), "orders": fixed.ravel(), "backlog": backlog},
        )

    def flows(self, view, solution):
        flows, near = solution["ride"][0], self._g[2]
        flows[near] += solution["fetch"][0] * (self._backlog[self.zones.sink[near]] > 0)
        return flows
