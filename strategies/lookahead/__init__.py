"""The strategy to start from: it plays possible futures to learn what a driver is worth where and when."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

import dds
from dds.arrays import Ints
from dds.strategies.lookahead.driver_memory import Roster
from dds.strategies.lookahead.matching import match
from dds.strategies.lookahead.moving import Mover
from dds.strategies.lookahead.objective import Objective, Prices
from dds.strategies.lookahead.planner import Planner

Price = Annotated[float, Field(ge=0, le=1e6)]
Floor = Annotated[float, Field(ge=0, le=1)]

_ENOUGH_ORDERS = 500  # to lay out the sites by


class Lookahead(dds.Strategy):
    """Match and move by what a driver is worth at each place and time, found by playing possible futures."""

    objective: Literal["orders", "income", "profit"] = "orders"
    km_price: Price = 0.007  # the orders that an empty km must gain
    long_floor: Floor = 0.9  # serve the longest tenth of trips at least so often, as a share of the rate of all orders
    outlying_floor: Floor = 0.0  # the same for the tenth of orders that start furthest out
    late_price: Price = 0.0  # the orders that a pickup later than `orders.promise` costs
    home_price: Price = 0.0  # the orders that each km between a shift's end and its beginning costs

    def prepare(self, history: dds.History) -> None:
        if self.objective == "profit" and history.rules.pay is None:
            raise dds.InputError("lookahead:objective=profit needs the drivers' pay; add `pay` to the scenario")
        self._history, self._roster, self._mover = history, Roster(history), Mover()
        self._planner: Planner | None = None
        self._held: Ints = np.arange(0)
        self._known_orders, self._has_repositioned = 0, False

    def match(self, view: dds.View) -> dds.Matches | None:
        roster = self._roster
        if roster.is_matched and roster.is_moved and not self._has_repositioned:  # this is the matching half of a pair
            roster.is_moved, self._planner = False, None
        roster.is_matched = True
        if self.home_price:
            roster.note_homes(view)
        matches, self._held = match(view, self._planned(view)) if len(view.orders) else (None, self._held[:0])
        return matches

    def reposition(self, view: dds.View) -> dds.Moves | None:
        self._roster.is_moved = self._has_repositioned = True
        if self.home_price:
            self._roster.note_homes(view)
        planner = self._planned(view)
        return self._mover.move(view, planner, self._held) if len(view.drivers) else None

    def _planned(self, view: dds.View) -> Planner:
        if self._planner is None or self._is_outgrown(view):
            history = self._history
            past = history.forecast.orders if len(history.forecast.orders) else view.recent(view.now_s)
            prices = Prices(self.km_price, self.late_price, self.home_price)
            objective = Objective(self.objective, prices, (self.long_floor, self.outlying_floor), view, past)
            self._planner, self._known_orders = Planner(history, view, past, objective, self._roster), len(past)
        self._planner.update(view)
        return self._planner

    def _is_outgrown(self, view: dds.View) -> bool:
        """With no history, the plan starts afresh a few times as the run shows where its orders are."""
        if len(self._history.forecast.orders) or self._known_orders >= _ENOUGH_ORDERS:
            return False
        return len(view.recent(view.now_s)) > 8 * self._known_orders
