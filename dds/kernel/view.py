"""What a strategy sees at a decision."""

import threading
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dds.arrays import Floats, Ints
from dds.compiled import unchecked
from dds.kernel import reach
from dds.kernel.snapshot import Snapshot
from dds.kernel.state import BUSY, IDLE, Grid, Market, new_grid
from dds.kernel.view_tables import BusyTable, IdleTable, OrderTable, Pairs

_scratch = threading.local()


class View:
    """What a strategy knows at one decision. It has `now_s`, `city`, `rules` and `rng`, and never changes.

    Its tables have a read-only array for each column. `len(table)` counts the rows, and `table.rows(ids)` finds them.
    """

    _orders: OrderTable | None = None
    _drivers: IdleTable | None = None
    _busy: BusyTable | None = None
    _pairs: tuple[int, Pairs] | None = None
    _present: Any = None

    def __init__(self, snapshot: Snapshot, rng: np.random.Generator) -> None:
        self.now_s, self.city, self.rules, self.rng = snapshot.now_s, snapshot.book.city, snapshot.book.rules, rng
        self._snapshot = snapshot

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_present": None}

    @property
    def orders(self) -> OrderTable:
        """The waiting orders, oldest first: `id`, `origin`, `destination`, `origin_cell`, `destination_cell`,
        `placed_s`, `arrived_s`, `due_s`, `waited_s` (negative before a booking is due), `trip_s`, `service_s` (with
        both handovers) and `fare`.
        """
        if self._orders is None:
            self._orders = OrderTable(self._snapshot, self._snapshot.waiting["order"])
        return self._orders

    @property
    def drivers(self) -> IdleTable:
        """The idle drivers: `id`, `position`, `cell`, `target` and `target_in_s` (NaN for none), `idle_s`, `speed_kmh`,
        `group`, `move_cost`, `moved_km`, `mileage_left_km` and `shift_left_s`.
        """
        if self._drivers is None:
            self._drivers = IdleTable(self._snapshot, (self._snapshot.drivers["status"] == IDLE).nonzero()[0])
        return self._drivers

    @property
    def busy(self) -> BusyTable:
        """The drivers on a job: `id`, `free_at`, `free_cell`, `free_in_s`, `speed_kmh`, `group`, `mileage_left_km` and
        `shift_left_s`.
        """
        if self._busy is None:
            self._busy = BusyTable(self._snapshot, (self._snapshot.drivers["status"] == BUSY).nonzero()[0])
        return self._busy

    @property
    def booked(self) -> OrderTable:
        """The bookings that have been placed and have not arrived yet, the next to arrive first."""
        book = self._snapshot.book
        coming = book.bookings[book.bookings.searchsorted(self._snapshot.arrived) :]
        return OrderTable(self._snapshot, coming[book.orders.placed_s[coming] <= self.now_s])

    @property
    def arrived(self) -> OrderTable:
        """Every order that came since the last decision, whatever became of it."""
        return OrderTable(self._snapshot, np.array(self._snapshot.new, np.intp))

    @property
    def since_s(self) -> float:
        """From when `recent` knows every order: 0, unless a live dispatcher began later."""
        return self._snapshot.since_s

    @property
    def traffic(self) -> float:
        """The factor on every driver's empty speed, for a leg that starts now."""
        return self.rules.empty_traffic.at(self.now_s)

    def recent(self, within_s: float) -> OrderTable:
        """Every order that came in the last `within_s` of this run, whatever became of it."""
        first = self._snapshot.book.orders.arrived_s.searchsorted(self.now_s - within_s)
        return OrderTable(self._snapshot, np.arange(first, self._snapshot.arrived))

    def travel_s(self, a: ArrayLike, b: ArrayLike, speed_kmh: ArrayLike | None = None) -> Floats:
        """The time of an empty ride that starts now, by default at the scenario's empty speed. The points broadcast."""
        speed_kmh = self.rules.empty_speed_kmh if speed_kmh is None else speed_kmh
        return self.city.travel_km(a, b) / np.multiply(speed_kmh, self.traffic) * 3600

    def pairs(self, nearest: int | None = None) -> Pairs:
        """The `Pairs` of every waiting order with every idle driver in reach who has not declined it. With `nearest`,
        an order keeps at least that many of its nearest drivers, which is far quicker in a large fleet.

        Pairs are sorted by order. `nearest=len(view.orders)` loses no match that pickup distance would choose.
        """
        nearest = len(self.drivers) if nearest is None else min(max(int(nearest), 1), len(self.drivers))
        if self._pairs is None or self._pairs[0] != nearest:
            order, driver, km = np.arange(0), np.arange(0), np.empty(0)
            if nearest and len(self.orders):
                arguments = *self.search_space(), nearest
                found = unchecked(reach.all_pairs, *arguments)(*arguments)
                order, km = found["entry"].copy(), found["km"].copy()
                driver = self.drivers._rows.searchsorted(found["driver"])
            self._pairs = nearest, Pairs(self.orders, self.drivers, order, driver, km)
        return self._pairs[1]

    def pickup_km(self, order_rows: Ints, driver_rows: Ints) -> Floats:
        """The travel distance of each pair of rows; infinite for one that is out of reach."""
        return reach.each_pickup_km(self.search_space()[1], order_rows, self.drivers._rows[driver_rows])

    def search_space(self) -> tuple[Grid, Market]:
        """What the compiled matchers take. The grid is this thread's scratch space."""
        _, _, book, _, _, waiting, drivers, log = self._snapshot
        grid = getattr(_scratch, "grid", None)
        if grid is None or len(grid.slot) < len(drivers):
            grid = _scratch.grid = new_grid(2 * len(drivers))
        terms = float(self.now_s), float(self.rules.radius_km), self.rules.same_cell, float(self.city.travel.factor)
        return grid, Market(*terms, self.city.travel.extra_km, book.origins, waiting, drivers, log)
