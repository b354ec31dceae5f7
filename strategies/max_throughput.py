"""Max-throughput repositioning: Lyapunov drift plus penalty, after Robbennolt and Levin (2023)."""

import numpy as np

import dds
from dds.strategies.poisson import TIERS, tiers
from dds.strategies.program import Numbers, Program
from dds.strategies.zone_map import Array, ZoneMap
from dds.strategies.zone_planner import Price, Span, Supply, ZonePlanner

SOON = 0.5
OWN = 1.0
WIN = 1
STAY = 0.25

class MaxThroughput(ZonePlanner):
    """Each zone is a queue, and idle drivers flow to where they relieve the most pressure for the least travel."""

    v: Price = 0.15  # the penalty for riding one period; a large one delays far queues
    backlog_weight: Price = 3.0  # the pressure that a zone's backlog adds for each period that it has waited
    window: Span | None = None  # how far ahead arrivals count; by default one period

    def state(self, zones: ZoneMap) -> Program:
        from pulp import lpSum

        program, each_zone = Program("max-throughput"), range(len(zones))
        ride = program.variables("ride", len(zones.source))
        serve = program.variables("serve", len(zones), TIERS)
        clear = program.variables("clear", len(zones))
        program.constrain("idle", (lpSum(ride[zones.source == i]) <= 0 for i in each_zone))
        program.constrain("coming", (lpSum(serve[j]) + clear[j] <= lpSum(ride[zones.sink == j]) for j in each_zone))
        return program

    def numbers(self, view: dds.View, supply: Supply) -> Numbers:
        zones, orders, busy = self.zones, view.orders, view.busy
        window_s = self.window or WIN * self.period_s
        size, chance = tiers(self.expected(view, window_s), zones.parts)
        backlog = zones.total(orders.origin_cell)
        pressure = 1 + self.backlog_weight * zones.total(orders.origin_cell, orders.waited_s) / self.period_s
        stays = zones.total(orders.origin_cell, self.still_waiting(view, STAY * self.period_s)) / np.maximum(backlog, 1)
        soon = (busy.free_in_s < SOON * window_s) & (busy.free_in_s < busy.shift_left_s)
        return Numbers(
            gain={
                "ride": -self.v * supply.ride_s / self.period_s * np.where(zones.source == zones.sink, OWN, 1),
                "serve": pressure[:, None] * chance,
                "clear": pressure * stays,
            },
            most={"ride": np.where(supply.too_far, 0, np.inf), "serve": size, "clear": backlog},
            limit={"idle": supply.idle, "coming": supply.fixed + zones.total(busy.free_cell[soon])},
        )

    def flows(self, view: dds.View, solution: dict[str, Array]) -> Array:
        return solution["ride"]
