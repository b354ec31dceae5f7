"""The strategy to start from: it plays possible futures to learn what a driver is worth where and when."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

import dds
from dds.arrays import Ints
from dds.strategies.lookahead.matching import match
from dds.strategies.lookahead.moving import move
from dds.strategies.lookahead.planner import Planner

# Many choices serve about as many orders as each other. Among those the dearer one is better, even for `orders`.
_FARE_SHARE = {"orders": 0.25, "income": 1.0}
_ENOUGH_ORDERS = 500  # to lay out the sites by
_PROHIBITIVE = 1e9


class Lookahead(dds.Strategy):
    """Match and move by what a driver is worth at each place and time, found by playing possible futures."""

    km_price: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.018  # the orders that a km moved must gain
    objective: Literal["orders", "income"] = "orders"

    def prepare(self, history: dds.History) -> None:
        self._history = history
        self._planner: Planner | None = None
        self._moves = False
        self._held: Ints = np.arange(0)

    def match(self, view: dds.View) -> dds.Matches | None:
        # The plan depends on whether this strategy also repositions, which shows after the first matching.
        if not view.now_s:
            return dds.ab_circle(view)
        matches, self._held = match(view, self._planned(view)) if len(view.orders) else (None, np.arange(0))
        return matches

    def reposition(self, view: dds.View) -> dds.Moves | None:
        if not self._moves:
            self._moves, self._planner = True, None
        planner = self._planned(view)
        return move(view, planner, self._held) if len(view.drivers) else None

    def _planned(self, view: dds.View) -> Planner:
        if self._planner is None or self._outgrown(self._planner, view):
            km_price = self.km_price if self._moves else _PROHIBITIVE
            self._planner = Planner(self._history, view, km_price, _FARE_SHARE[self.objective])
        self._planner.update(view)
        return self._planner

    def _outgrown(self, planner: Planner, view: dds.View) -> bool:
        """With no history, the plan starts afresh a few times as the run shows where its orders are."""
        if len(self._history.forecast.orders) or planner.known_orders >= _ENOUGH_ORDERS:
            return False
        return len(view.recent(view.now_s)) > 8 * planner.known_orders
