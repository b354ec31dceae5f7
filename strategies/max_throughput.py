"""Max-throughput repositioning: Lyapunov drift plus penalty, after Robbennolt and Levin (2023)."""

import numpy as np

import dds
from dds.arrays import Floats
from dds.strategies.lp.highs_model import Coefficients, Program
from dds.strategies.lp.marginal_value import TIERS, tiers
from dds.strategies.lp.planner import Price, ZonePlanner
from dds.strategies.lp.supply_and_moves import Supply
from dds.strategies.lp.zones import ZoneMap


class MaxThroughput(ZonePlanner):
    """Each zone is a queue, and idle drivers flow to where they relieve the most pressure for the least travel."""

    v: Price = 0.05  # the penalty for riding as long as a typical job; a large one delays far queues
    backlog_weight: Price = 1.0  # the pressure that an order adds by waiting as long as a typical job
    window: dds.Duration | None = None  # how far ahead arrivals count; by default, a typical job

    def formulate(self, zones: ZoneMap) -> Program:
        from pulp import lpSum

        program, each_zone = Program("max-throughput"), range(len(zones))
        ride = program.variables("ride", len(zones.tail))
        serve = program.variables("serve", len(zones), TIERS)
        clear = program.variables("clear", len(zones))
        program.constrain("drivers", (lpSum(ride[zones.tail == i]) <= 0 for i in each_zone))
        program.constrain("orders", (lpSum(serve[j]) + clear[j] <= lpSum(ride[zones.head == j]) for j in each_zone))
        return program

    def coefficients(self, view: dds.View, supply: Supply) -> Coefficients:
        zones, orders, busy = self.zones, view.orders, view.busy
        window_s = zones.job_s if self.window is None else self.window
        size, chance = tiers(self.expected(view, window_s), zones.parts)
        pressure = 1 + self.backlog_weight * zones.total(orders.origin_cell, orders.waited_s.clip(0)) / zones.job_s
        soon = busy.free_in_s < np.minimum(window_s / 2, busy.shift_left_s)
        return Coefficients(
            objective={
                "ride": -self.v * supply.ride_s / zones.job_s,
                "serve": pressure[:, None] * chance,
                "clear": pressure * self.share_still_waiting(view, zones.job_s / 4),
            },
            upper={
                "ride": np.where(supply.too_far, 0, np.inf),
                "serve": size,
                "clear": zones.total(orders.origin_cell),
            },
            rhs={"drivers": supply.idle, "orders": supply.fixed + zones.total(busy.free_cell[soon])},
        )

    def flows(self, view: dds.View, solution: dict[str, Floats]) -> Floats:
        return solution["ride"]
