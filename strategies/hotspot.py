"""Our guess at what drivers do unasked."""

from typing import Annotated

import numpy as np
from pydantic import Field

import dds

ENOUGH_ORDERS = 20  # with no history, fewer than these do not show where the busy areas are


class Hotspot(dds.Strategy):
    """After some idle minutes, ride back to the nearest busy area."""

    after: dds.Duration = 180.0  # how long a driver stands idle before leaving
    busy_share: float = 0.6  # the busy areas are the fewest that hold this share of the coming demand
    horizon: dds.Duration = 3600.0  # how far ahead demand counts
    zone: Annotated[dds.Distance, Field(gt=0)] | None = None  # an area's width; by default half the matching radius
    roam: dds.Distance = 0.0  # above 0, an area is drawn by its demand × exp(−distance / this)

    def prepare(self, history: dds.History) -> None:
        self.forecast, self.has_history = history.forecast, bool(history.starts)
        self.zones = history.city.zones(self.zone or max(history.rules.radius_km, history.city.edge_km) / 2)
        self.idle_since_s = np.zeros(0)
        self.next_forecast_s = 0.0

    def reposition(self, view: dds.View) -> dds.Moves | None:
        drivers = view.drivers
        idle_since_s = np.full(drivers.id.max(initial=-1) + 1, np.inf)
        known = drivers.id[drivers.id < len(self.idle_since_s)]
        idle_since_s[known] = self.idle_since_s[known]
        idle_since_s[drivers.id] = since_s = np.minimum(idle_since_s[drivers.id], view.now_s)
        self.idle_since_s = idle_since_s
        bored = (view.now_s - since_s >= self.after) & np.isnan(drivers.target[:, 0])
        if not bored.any() or not (self.has_history or len(view.recent(3 * self.horizon)) >= ENOUGH_ORDERS):
            return None
        idle_since_s[drivers.id[bored]] = view.now_s  # a driver who stays now waits as long again
        if view.now_s >= self.next_forecast_s:
            self.find_busy_areas(view)
        leaving = bored.nonzero()[0]
        leaving = leaving[~self.is_busy[self.zones.of_cell[drivers.cell[leaving]]]]
        if not (len(leaving) and len(self.areas)):
            return None
        km = view.city.travel_km(drivers.position[leaving, None], self.areas)
        if self.roam:
            km -= self.roam * view.rng.gumbel(self.log_demand, size=km.shape)
        return dds.Moves(drivers.id[leaving], to=self.areas[km.argmin(axis=1)])

    def find_busy_areas(self, view: dds.View) -> None:
        per_cell = self.forecast.expected(view, self.horizon)
        demand = self.zones.total(per_cell)
        ranked = demand.nonzero()[0]
        ranked = ranked[np.argsort(-demand[ranked], kind="stable")]
        busier = np.cumsum(demand[ranked]) - demand[ranked]
        self.is_busy = np.zeros(len(demand), bool)
        self.is_busy[ranked] = busier < self.busy_share * demand.sum()
        cells = per_cell.nonzero()[0]
        self.areas = self.zones.mean_points(view.city.centers[cells], cells, per_cell[cells])[self.is_busy]
        self.log_demand = np.log(demand[self.is_busy])
        self.next_forecast_s = view.now_s + self.horizon / 6
