"""The tables in a view. Each column is a read-only array, made when first used, that never changes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from dds.arrays import Array, Floats, Ints, Points, read_only
from dds.kernel import riding
from dds.kernel.book import Book
from dds.kernel.fleet import Fleet
from dds.space.sphere import CELL, LAT, LNG, Spots

Owner = TypeVar("Owner")


class column(Generic[Owner, Array]):
    """A property that is worked out once and locked."""

    def __init__(self, make: Callable[[Owner], Array]) -> None:
        self.make, self.__doc__ = make, make.__doc__

    def __get__(self, table: Owner, _: Any = None) -> Array:
        if table is None:
            return self  # type: ignore[return-value]
        array = vars(table)[self.make.__name__] = read_only(self.make(table))
        return array


class _Table:
    def __init__(self, ids: Ints, now_s: float) -> None:
        self.id = read_only(ids)
        self._now_s = now_s

    def __len__(self) -> int:
        return len(self.id)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with ids {self.id}>"


class OrderTable(_Table):
    """Orders, oldest first."""

    def __init__(self, book: Book, ids: Ints, now_s: float) -> None:
        super().__init__(ids, now_s)
        self._book = book

    @column
    def origin(self) -> Points:
        return self._book.orders.origin.take(self.id, axis=0)

    @column
    def destination(self) -> Points:
        return self._book.orders.destination.take(self.id, axis=0)

    @column
    def origin_cell(self) -> Ints:
        return self._book.origin_cell[self.id]

    @column
    def destination_cell(self) -> Ints:
        """The nearest cell, for a destination outside the city."""
        return self._book.destination_cell[self.id]

    @column
    def arrived_s(self) -> Floats:
        return self._book.orders.arrived_s[self.id]

    @column
    def waited_s(self) -> Floats:
        return np.maximum(self._now_s - self.arrived_s, 0)

    @column
    def trip_s(self) -> Floats:
        return self._book.orders.trip_s[self.id]

    @column
    def fare(self) -> Floats:
        return self._book.orders.fare[self.id]

    def spots(self) -> Spots:
        """The origins, in the form that the matchers search."""
        return self._book.origins.take(self.id, axis=0)


class _DriverTable(_Table):
    def __init__(self, fleet: Fleet, ids: Ints, now_s: float) -> None:
        super().__init__(ids, now_s)
        self._fleet = fleet
        self._spots, self._state = fleet.spots.take(ids, axis=0), fleet.state.take(ids, axis=0)

    @column
    def speed_kmh(self) -> Floats:
        return self._state[:, riding.SPEED_KMH].copy()

    @column
    def group(self) -> Ints:
        return self._state[:, riding.GROUP].astype(np.intp)

    @column
    def mileage_left_km(self) -> Floats:
        return self._state[:, riding.LIMIT_KM] - self._state[:, riding.MOVED_KM]

    @column
    def shift_left_s(self) -> Floats:
        """Infinite for a shift with no end, and 0 for a driver who is finishing a job after the shift."""
        return np.maximum(self._state[:, riding.SHIFT_END_S] - self._now_s, 0)

    def spots(self, with_cells: bool) -> Spots:
        """The positions, in the form that the matchers search."""
        if with_cells:
            self._fleet.locate(self.id, self._spots)
        return self._spots

    def _points(self) -> Points:
        return self._spots[:, LAT : LNG + 1].copy()

    def _cells(self) -> Ints:
        cells = self.spots(with_cells=True)[:, CELL].astype(np.intp)
        return self._fleet.city.nearest_where_outside(cells, self._spots[:, LAT : LNG + 1])


class IdleTable(_DriverTable):
    """Idle drivers, still or repositioning, by id."""

    @column
    def position(self) -> Points:
        return self._points()

    @column
    def cell(self) -> Ints:
        """The nearest cell, for a driver outside the city."""
        return self._cells()

    @column
    def target(self) -> Points:
        """NaN for a driver who stands still."""
        return self._state[:, riding.TARGET_LAT : riding.TARGET_LNG + 1].copy()

    @column
    def move_cost(self) -> Floats:
        return self._state[:, riding.MOVE_COST].copy()

    @column
    def moved_km(self) -> Floats:
        """Repositioning so far in this shift."""
        return self._state[:, riding.MOVED_KM].copy()


class BusyTable(_DriverTable):
    """Drivers on the way to a pickup or carrying a customer, by id."""

    @column
    def free_at(self) -> Points:
        return self._points()

    @column
    def free_cell(self) -> Ints:
        return self._cells()

    @column
    def free_in_s(self) -> Floats:
        return np.maximum(self._state[:, riding.FREE_S] - self._now_s, 0)


@dataclass(frozen=True, eq=False)
class Pairs:
    """Orders and drivers within reach of each other, as rows of `view.orders` and `view.drivers`."""

    order: Ints
    driver: Ints
    pickup_km: Floats
    pickup_s: Floats

    def __len__(self) -> int:
        return len(self.order)
