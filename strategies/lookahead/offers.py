"""Offers: waiting orders paired with drivers who could take them, now or in a while, and what that is worth."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

import dds
from dds.arrays import Floats, Ints, Points
from dds.strategies.lookahead.planner import WAIT_PRICE_PER_S, Planner

_CHOICE = 8  # of the drivers who cannot take an order yet


class Offers(NamedTuple):
    """A row per pair. The match would be made after `hold_s`, with the driver at `position`."""

    order: Ints
    """A row of `view.orders`."""
    driver: Ints
    """Any number that tells the drivers apart."""
    hold_s: Floats
    position: Points
    pickup_km: Floats
    speed_kmh: Floats
    shift_left_s: Floats

    def in_time(self, view: dds.View) -> "Offers":
        """Those that come before the order times out and the shift ends."""
        waited_s = view.orders.waited_s[self.order] + self.hold_s
        early = (waited_s <= view.rules.max_wait_s) & (self.hold_s < self.shift_left_s)
        return self if early.all() else Offers._make(column[early] for column in self)

    def chance(self, view: dds.View) -> Floats:
        """That the customer is still there."""
        return np.exp(-self.hold_s / max(view.rules.patience_s, 1e-9))

    def worth_with(self, view: dds.View, planner: Planner) -> Floats:
        """The order's reward, less the price of its wait, plus the driver's worth after the job."""
        orders, rules, order = view.orders, view.rules, self.order
        destination = view.city.centers[orders.destination_cell] if rules.same_cell else orders.destination
        pickup_s = self.pickup_km / self.speed_kmh * 3600
        job_s = np.maximum(
            whole_steps(rules, np.maximum(pickup_s, -orders.waited_s[order] - self.hold_s) + orders.service_s[order]),
            planner.period_s,
        )
        after = self._worth(view, planner, destination[order], self.hold_s + job_s)
        return planner.reward(orders.fare)[order] - WAIT_PRICE_PER_S * (self.hold_s + pickup_s) + after

    def worth_without(self, view: dds.View, planner: Planner) -> Floats:
        """The driver's worth on passing the order by: that of the next period, as this one's counts the order."""
        return self._worth(view, planner, self.position, self.hold_s + planner.period_s)

    def _worth(self, view: dds.View, planner: Planner, points: Points, in_s: Floats) -> Floats:
        return planner.worth(points, view.now_s + in_s, view.now_s + self.shift_left_s, self.speed_kmh)


def whole_steps(rules: dds.Rules, length_s: Floats) -> Floats:
    """The time to the first later decision that is at least `length_s` away."""
    return np.asarray(np.maximum(np.ceil(length_s / rules.step_s), 1) * rules.step_s)


def nearby(planner: Planner, origins: Points, positions: Points, within_km: float) -> tuple[Ints, Ints, Floats]:
    """For each origin, its few nearest positions: (rows of origins, rows of positions, km in a straight line)."""
    flat = planner.sites.flat
    km, nearest = cKDTree(flat(positions), balanced_tree=False).query(
        flat(origins), _CHOICE, distance_upper_bound=within_km
    )
    origin, rank = np.isfinite(km).nonzero()
    return origin, nearest[origin, rank], km[origin, rank]
