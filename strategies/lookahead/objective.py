"""What serving an order is worth, with the dual prices that keep long trips and outlying areas above their floors."""

from typing import Any, NamedTuple

import numpy as np

import dds
from dds.arrays import Floats, Ints, Points
from dds.strategies.lookahead.driver_memory import grown

# Many choices serve about as many orders as each other. Among those the dearer one is better, even for `orders`.
_FARE_SHARE = 0.18
_CLASS_SHARE = 0.1  # of the orders, that count as long or as outlying
# It aims above a floor, since late in a night a shortfall cannot be made up. A large night is surer, and needs less.
_MARGIN, _FEW_ORDERS = 0.085, 800
_DUAL_RATE, _MOST_DUAL = 0.8, 3.0
_DAY_S = 86_400.0


class Prices(NamedTuple):
    """In orders."""

    empty_km: float
    late: float
    home_km: float


class Objective:
    """Rewards are scaled so that a mean order is worth 1. `floors` are for long trips and for outlying origins."""

    def __init__(self, name: str, prices: Prices, floors: tuple[float, float], view: dds.View, past: Any) -> None:
        """`past` is a table of some orders."""
        self._city, self._detour, self._floors = view.city, view.rules.detour, np.array(floors, float)
        self._mean_fare = float(past.fare.sum()) / max(len(past), 1)
        self._fare_share = _FARE_SHARE if name == "orders" else 1.0
        if name == "profit" and (pay := view.rules.pay) and self._mean_fare:
            kept = self._mean_fare * max(1 - pay.share, 0.05)
            prices = prices._replace(empty_km=prices.empty_km + pay.per_empty_km / kept)
        self.prices = prices
        self.middle: Points = np.median(past.origin, axis=0) if len(past) else view.city.center
        self._duals, self._least_km, self._offset = np.zeros(2), np.full(2, np.inf), 0.0
        self._served = np.zeros(0)  # by order: the sum of its offers' chances

    def reward(self, origin: Points, destination: Points, fare: Floats) -> Floats:
        relative_fare = fare / self._mean_fare if self._mean_fare else np.ones(len(fare))
        reward = 1 - self._fare_share - self._offset + self._fare_share * relative_fare
        for kind, dual in enumerate(self._duals.tolist()):
            if dual:
                reward += dual * (self._km(kind, origin, destination) >= self._least_km[kind])
        return reward

    def note_offers(self, ids: Ints, success: Floats) -> None:
        self._served = grown(self._served, ids)
        self._served[ids] += success

    def update_duals(self, view: dds.View, origin: Points, destination: Points, new: Floats, served: Floats) -> None:
        """One step of dual ascent on the whole night: the orders so far, and those of some played futures.

        A played order counts `new` times as an order, which is 0 for one that waits now, and `served` times as served.
        """
        seen = view.recent(_DAY_S)
        self._served = grown(self._served, seen.id)
        origin, destination = np.concatenate([seen.origin, origin]), np.concatenate([seen.destination, destination])
        orders, served = np.append(np.ones(len(seen)), new), np.append(self._served[seen.id], served)
        if not served.any():
            return
        self._offset, margin = 0.0, _MARGIN * min(_FEW_ORDERS / orders.sum(), 1) ** (1 / 3)
        for kind in self._floors.nonzero()[0].tolist():
            km = self._km(kind, origin, destination)
            self._least_km[kind] = np.quantile(km, 1 - _CLASS_SHARE, weights=orders, method="inverted_cdf") - 1e-6
            inside = km >= self._least_km[kind]
            owed = (self._floors[kind] + margin) * orders[inside].sum() / orders.sum()  # of all that are served
            if inside.all():  # where all trips are alike, there is no class
                self._duals[kind] = 0
                continue
            shortfall, to_come = owed * served.sum() - served[inside].sum(), new @ inside[len(seen) :]
            self._duals[kind] = np.clip(self._duals[kind] + _DUAL_RATE * shortfall / (to_come + 10), 0, _MOST_DUAL)
            self._offset += self._duals[kind] * owed

    def _km(self, kind: int, origin: Points, destination: Points) -> Floats:
        if kind:
            return self._city.straight_km(origin, self.middle)
        return self._city.trip_km(origin, destination, self._detour)
