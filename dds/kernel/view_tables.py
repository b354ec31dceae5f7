"""The tables in a view. Each column is a read-only array, made when first used, that never changes."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dds.arrays import Array, Bools, Floats, Ints, Points, read_only
from dds.kernel.snapshot import OrderBook, Snapshot
from dds.space.sphere import Spots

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
    id: Any

    def __init__(self, snapshot: Snapshot, rows: Ints) -> None:
        self._snapshot, self._rows = snapshot, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with ids {self.id}>"

    def rows(self, ids: ArrayLike) -> Ints:
        """The row of each id, or −1 for one that the table lacks."""
        if not len(self):
            return np.full(np.shape(ids), -1)
        by_id = self.id.argsort(kind="stable")
        rows = by_id[np.minimum(self.id[by_id].searchsorted(ids), len(self) - 1)]
        return np.where(self.id[rows] == ids, rows, -1)


class OrderTable(_Table):
    """Orders, oldest first."""

    @property
    def _book(self) -> OrderBook:
        return self._snapshot.book

    @column
    def id(self) -> Ints:
        return self._rows.copy() if self._book.ids is None else self._book.ids[self._rows]

    @column
    def origin(self) -> Points:
        return self._book.orders.origin.take(self._rows, axis=0)

    @column
    def destination(self) -> Points:
        return self._book.orders.destination.take(self._rows, axis=0)

    @column
    def origin_cell(self) -> Ints:
        return self._book.origin_cell[self._rows]

    @column
    def destination_cell(self) -> Ints:
        """The nearest cell, for a destination outside the city."""
        return self._book.destination_cell[self._rows]

    @column
    def placed_s(self) -> Floats:
        return self._book.orders.placed_s[self._rows]

    @column
    def arrived_s(self) -> Floats:
        return self._book.orders.arrived_s[self._rows]

    @column
    def due_s(self) -> Floats:
        return self._book.orders.due_s[self._rows]

    @column
    def waited_s(self) -> Floats:
        """From the due time, so it is negative for an early booking."""
        return (self._snapshot.now_s - self.due_s).round(9) + 0.0

    @column
    def trip_s(self) -> Floats:
        """As recorded, or else in the traffic of the due time."""
        return self._book.orders.trip_s[self._rows]

    @column
    def service_s(self) -> Floats:
        """The trip with both handovers."""
        return self._book.orders.handover_s[self._rows] + self.trip_s + self._book.rules.dropoff_handover_s

    @column
    def fare(self) -> Floats:
        return self._book.orders.fare[self._rows]

    @column
    def spots(self) -> Spots:
        """The origins, in the form that compiled code reads."""
        return self._book.origins.take(self._rows)


class _DriverTable(_Table):
    def _field(self, name: str) -> NDArray[Any]:
        return self._snapshot.drivers[name][self._rows]

    @column
    def id(self) -> Ints:
        return self._field("id")

    @column
    def speed_kmh(self) -> Floats:
        """The driver's own, before traffic."""
        return self._field("speed_kmh")

    @column
    def group(self) -> Ints:
        return self._field("group").astype(np.intp)

    @column
    def mileage_left_km(self) -> Floats:
        return self._field("mileage_limit_km") - self._field("moved_km")

    @column
    def shift_left_s(self) -> Floats:
        """Infinite for a shift with no end, and 0 for a driver who is finishing a job after the shift."""
        return np.maximum(self._field("shift_end_s") - self._snapshot.now_s, 0)

    @column
    def spots(self) -> Spots:
        """The positions, in the form that compiled code reads."""
        return np.ascontiguousarray(self._snapshot.drivers.take(self._rows)["spot"])

    def _points(self, lat: Floats, lng: Floats) -> Points:
        points = np.empty((len(self._rows), 2))
        points[:, 0], points[:, 1] = lat[self._rows], lng[self._rows]
        return points

    def _positions(self) -> Points:
        spots = self._snapshot.drivers["spot"]
        return self._points(spots["lat"], spots["lng"])


class IdleTable(_DriverTable):
    """Idle drivers, still or repositioning."""

    @column
    def position(self) -> Points:
        return self._positions()

    @column
    def cell(self) -> Ints:
        """The nearest cell, for a driver outside the city."""
        return self._snapshot.book.city.cell_of_spots(self.spots)

    @column
    def target(self) -> Points:
        """NaN for a driver who stands still."""
        return self._points(self._snapshot.drivers["target_lat"], self._snapshot.drivers["target_lng"])

    @column
    def target_in_s(self) -> Floats:
        """NaN for a driver who stands still."""
        return np.maximum(self._field("target_s") - self._snapshot.now_s, 0)

    @column
    def idle_s(self) -> Floats:
        """Since the last job ended or the shift began."""
        return np.maximum(self._snapshot.now_s - self._field("free_s"), 0)

    @column
    def move_cost(self) -> Floats:
        return self._field("move_cost")

    @column
    def moved_km(self) -> Floats:
        """Repositioning so far in this shift."""
        return self._field("moved_km")


class BusyTable(_DriverTable):
    """Drivers on a job, as it is planned."""

    @column
    def free_at(self) -> Points:
        return self._positions()

    @column
    def free_cell(self) -> Ints:
        return self._snapshot.book.city.cell_of_spots(self.spots)

    @column
    def free_in_s(self) -> Floats:
        return np.maximum(self._field("free_s") - self._snapshot.now_s, 0)


class Pairs:
    """Possible matches. `order` and `driver` are rows of `view.orders` and `view.drivers`.

    Each pair has `pickup_km`, `pickup_s`, `quoted_s` (the wait that the customer is told), `success` (the chance that
    the offer is accepted and not cancelled) and `job_s` (until the driver is free again). `take(rows)` keeps some.
    """

    def __init__(self, orders: OrderTable, drivers: IdleTable, order: Ints, driver: Ints, pickup_km: Floats) -> None:
        self.order, self.driver, self.pickup_km = read_only(order), read_only(driver), read_only(pickup_km)
        self._orders, self._drivers, self._snapshot = orders, drivers, orders._snapshot

    def __len__(self) -> int:
        return len(self.order)

    def take(self, rows: Ints | Bools) -> "Pairs":
        """Some of the pairs."""
        return Pairs(self._orders, self._drivers, self.order[rows], self.driver[rows], self.pickup_km[rows])

    @column
    def pickup_s(self) -> Floats:
        """The ride to the origin, in the traffic of now."""
        traffic = self._snapshot.book.rules.empty_traffic.at(self._snapshot.now_s)
        return self.pickup_km / (self._drivers.speed_kmh * traffic)[self.driver] * 3600

    @column
    def quoted_s(self) -> Floats:
        """The wait that the customer would be told, from the due time."""
        return np.maximum(self._orders.waited_s[self.order] + self.pickup_s, 0)

    @column
    def success(self) -> Floats:
        """The chance that the offer is accepted and not cancelled."""
        return self._snapshot.book.rules.success(self.pickup_s, self.quoted_s, self._drivers.group[self.driver])

    @column
    def job_s(self) -> Floats:
        """From now until the driver would be free again."""
        now_s = self._snapshot.now_s
        return self._snapshot.book.free_s(self._orders._rows[self.order], now_s + self.pickup_s) - now_s
