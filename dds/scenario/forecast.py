"""The demand to expect, by cell and time: from history, or else from the run's own past."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from dds.arrays import Floats, Ints
from dds.scenario.night import Night, Orders, Rules
from dds.space.city import City

_ENOUGH_ORDERS = 100_000  # more past orders than this cost time and add little
_RECENT_S = 3600.0


class Arrivals(Protocol):
    @property
    def arrived_s(self) -> Floats: ...
    @property
    def origin_cell(self) -> Ints: ...


class Present(Protocol):
    """What a forecast needs of a view."""

    @property
    def now_s(self) -> float: ...
    def recent(self, within_s: float) -> Arrivals: ...


class Forecast:
    """It keeps nothing about a run: each answer follows from history and the view."""

    def __init__(self, city: City, rules: Rules, nights: Sequence[Night]) -> None:
        self.city, self.rules = city, rules
        past: list[Orders] = []
        for night in reversed(nights):
            past.append(night.orders)
            if sum(map(len, past)) >= _ENOUGH_ORDERS:
                break
        self.night_count = len(past)
        if past:
            orders = Orders.join(past)
            self.orders = orders.take(np.argsort(orders.arrived_s, kind="stable"))
            self.origin_cell = city.cell_of(self.orders.origin)

    def expected(self, view: Present, horizon_s: float, after_s: float = 0.0) -> Floats:
        """The orders expected in each cell during the `horizon_s` that begin `after_s` from now."""
        begin_s, end_s = np.minimum(view.now_s + after_s + np.array([0, horizon_s]), self.rules.duration_s)
        if self.night_count:
            cells = self.origin_cell[slice(*np.searchsorted(self.orders.arrived_s, [begin_s, end_s]))]
            weight = 1 / self.night_count
        else:
            cells = view.recent(_RECENT_S).origin_cell
            weight = (end_s - begin_s) / min(view.now_s + self.rules.step_s, _RECENT_S)
        return np.asarray(weight * np.bincount(cells, minlength=len(self.city.cells)))
