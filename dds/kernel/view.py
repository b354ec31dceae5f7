"""What a strategy sees at a decision."""

from dataclasses import dataclass

import numpy as np

from dds.arrays import Floats, Ints, read_only
from dds.kernel.book import Book
from dds.kernel.fleet import Fleet
from dds.kernel.reach import Metric, search
from dds.kernel.tables import BusyTable, IdleTable, OrderTable, Pairs
from dds.scenario.night import Rules
from dds.space.city import City
from dds.space.sphere import Spots


@dataclass(frozen=True)
class World:
    """The live state that views are taken from."""

    city: City
    rules: Rules
    book: Book
    fleet: Fleet


def metric_of(city: City, rules: Rules) -> Metric:
    return rules.same_cell, city.travel.factor, city.travel.extra_km


class View:
    """The night at one decision. It is read-only, and stays as it was however long it is kept."""

    _orders: OrderTable | None = None
    _drivers: IdleTable | None = None
    _busy: BusyTable | None = None
    _pairs: tuple[int, Pairs] | None = None

    def __init__(self, world: World, now_s: float, rng: np.random.Generator) -> None:
        self.now_s, self.city, self.rules, self.rng = now_s, world.city, world.rules, rng
        self._world = world
        self._arrivals = world.book.seen_count, world.book.arrived_count

    @property
    def orders(self) -> OrderTable:
        """The orders that wait, oldest first."""
        if self._orders is None:
            waiting = self._world.book.waiting
            self._orders = self._order_table(np.fromiter(waiting, np.intp, len(waiting)))
        return self._orders

    @property
    def drivers(self) -> IdleTable:
        """The idle drivers."""
        if self._drivers is None:
            fleet = self._world.fleet
            fleet.settle(self.now_s)
            self._drivers = IdleTable(fleet, fleet.idle.nonzero()[0], self.now_s)
        return self._drivers

    @property
    def busy(self) -> BusyTable:
        """The drivers on a job."""
        if self._busy is None:
            fleet = self._world.fleet
            self._busy = BusyTable(fleet, fleet.busy.nonzero()[0], self.now_s)
        return self._busy

    @property
    def arrived(self) -> OrderTable:
        """Every order that came since the last decision, whatever became of it."""
        return self._order_table(np.arange(*self._arrivals))

    def recent(self, within_s: float) -> OrderTable:
        """Every order that came in the last `within_s` of this run, whatever became of it."""
        first = self._world.book.orders.arrived_s.searchsorted(self.now_s - within_s)
        return self._order_table(np.arange(first, self._arrivals[1]))

    def pairs(self, nearest: int | None = None) -> Pairs:
        """Every waiting order with every idle driver in reach, by order.

        With `nearest`, an order keeps at least that many of its nearest drivers and may lose the rest, which
        is far quicker in a large fleet. `len(view.orders)` loses no match that pickup distance would choose.
        """
        nearest = len(self.drivers) if nearest is None else max(int(nearest), 1)
        if self._pairs is None or self._pairs[0] != nearest:
            _, order, driver, km = self.search(-1.0, nearest)
            pickup_s = km / self.drivers.speed_kmh[driver] * 3600
            self._pairs = nearest, Pairs(*map(read_only, (order, driver, km, pickup_s)))  # type: ignore[arg-type]
        return self._pairs[1]

    def search(self, inner_km: float, nearest: int) -> tuple[int, Ints, Ints, Floats]:
        """`reach.search` over this view's orders and drivers."""
        if not (len(self.orders) and len(self.drivers)):
            return 0, np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0)
        drivers: Spots = self.drivers.spots(self.rules.same_cell)
        metric = metric_of(self.city, self.rules)
        return search(self.orders.spots(), drivers, inner_km, self.rules.radius_km, nearest, metric)

    def freeze(self) -> None:
        """Copy what is still unread, because the night is about to move on."""
        _ = self.orders, self.drivers, self.busy

    def _order_table(self, ids: Ints) -> OrderTable:
        return OrderTable(self._world.book, ids, self.now_s)
