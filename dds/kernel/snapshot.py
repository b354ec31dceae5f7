"""A snapshot: all that a dispatcher knows at one moment, as plain data. Every view is made from one."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from dds.arrays import Bools, Floats, Ints, Records
from dds.kernel.compiled_curves import Curves, dropoff_times
from dds.kernel.log import EVENT
from dds.kernel.state import BUSY, IDLE, NONE, PROGRESS, WAITING, State, copied, new_drivers
from dds.scenario.orders_and_shifts import Orders
from dds.scenario.rules import Rules
from dds.space.city import City
from dds.space.sphere import Spots

_COUNTS = itemgetter(
    *map(list(PROGRESS.names or ()).index, ("now_s", "arrived_before", "arrived", "waiting", "logged"))
)


class OrderBook:
    """Orders by arrival, with what views need of them. It never changes, so snapshots share it."""

    def __init__(
        self, city: City, rules: Rules, orders: Orders, ids: Ints | None = None, origins: Spots | None = None
    ) -> None:
        """`rules` are those that strategies are told. With no `ids`, an order's id is its row."""
        self.city, self.rules, self.orders, self.ids = city, rules, orders, ids
        self.origins = city.spots(orders.origin, rules.same_cell) if origins is None else origins
        self.lasting: dict[Any, Any] = {}
        """For `Present`."""

    @cached_property
    def origin_cell(self) -> Ints:
        return self.city.cell_of_spots(self.origins)

    @cached_property
    def destination_cell(self) -> Ints:
        return self.city.cell_of(self.orders.destination)

    @cached_property
    def bookings(self) -> Ints:
        """The rows of the orders that are placed before they arrive."""
        return (self.orders.placed_s < self.orders.arrived_s).nonzero()[0]

    def free_s(self, rows: Ints, reached_s: Floats) -> Floats:
        """When a driver who reaches each order's origin at `reached_s` is free again."""
        orders = self.orders
        columns = orders.due_s[rows], orders.handover_s[rows], orders.trip_s[rows], orders.follows_traffic[rows]
        dropoff_s = dropoff_times(curves_of(self.rules), reached_s, *columns)
        return dropoff_s + self.rules.dropoff_handover_s


class Snapshot(NamedTuple):
    """Nothing else changes its arrays, but for later rows of the log."""

    now_s: float
    since_s: float
    """From when the book has every arrival."""
    book: OrderBook
    arrived: int
    """How many of the book's orders have."""
    new: Ints | range
    """The rows of those that came since the last decision."""
    waiting: Records
    drivers: Records
    log: Records
    """Holds the declines that `waiting` points to."""


def snapshot_of(state: State, book: OrderBook) -> Snapshot:
    """A settled state, at its latest decision."""
    now_s, before, arrived, waiting, logged = _COUNTS(state.progress.item())
    copies = copied(state.waiting[:waiting]), copied(state.drivers)
    return Snapshot(now_s, 0.0, book, arrived, range(before, arrived), *copies, state.log[:logged])


def waiting_list(rows: Ints, declined: Mapping[int, Sequence[int]]) -> tuple[Records, Records]:
    """A snapshot's `waiting` and `log`. `declined` gives, by place among `rows`, the rows of the drivers who did."""
    waiting = np.zeros(len(rows), WAITING)
    waiting["order"], waiting["last_decline"], waiting["declined_s"] = rows, NONE, math.nan
    pairs = [(place, driver) for place, drivers in declined.items() for driver in drivers]
    return waiting, _with_declines(waiting, np.zeros(0, EVENT), pairs)


def after_offers(snapshot: Snapshot, places: Ints, drivers: Ints, reached_s: Floats, declined: Bools) -> Snapshot:
    """A snapshot once some offers are answered, each of a place in its waiting list to a row of its drivers."""
    book, waiting, fleet = snapshot.book, copied(snapshot.waiting), copied(snapshot.drivers)
    log = _with_declines(waiting, snapshot.log, list(zip(places[declined], drivers[declined], strict=True)))
    waiting["declined_s"][places[declined]] = fleet["declined_s"][drivers[declined]] = snapshot.now_s
    orders, busy = waiting["order"][places[~declined]], drivers[~declined]
    fleet["status"][busy], fleet["free_s"][busy] = BUSY, book.free_s(orders, reached_s[~declined])
    fleet["spot"][busy] = book.city.spots(book.orders.destination[orders], book.rules.same_cell)
    return snapshot._replace(waiting=np.delete(waiting, places[~declined]), drivers=fleet, log=log)


def _with_declines(waiting: Records, log: Records, pairs: Sequence[tuple[int, int]]) -> Records:
    """A longer log, with a decline for each place in `waiting` and row of the drivers."""
    longer = np.zeros(len(log) + len(pairs), EVENT)
    longer[: len(log)] = log
    for row, (place, driver) in enumerate(pairs, len(log)):
        longer["driver"][row], longer["earlier"][row] = driver, waiting["last_decline"][place]
        waiting["last_decline"][place] = row
    return longer


def driver_list(city: City, rules: Rules, now_s: float, columns: Mapping[str, Any]) -> Records:
    """A snapshot's `drivers`, from `position`, `target`, `busy` and the fields of `state.DRIVER` that they leave."""
    drivers, target = (
        new_drivers(len(columns["position"])),
        np.where(columns["busy"][:, None], np.nan, columns["target"]),
    )
    for name in columns.keys() - {"position", "target", "busy"}:
        drivers[name] = columns[name]
    drivers["status"] = np.where(columns["busy"], BUSY, IDLE)
    drivers["spot"] = city.spots(columns["position"], rules.same_cell)
    drivers["target_lat"], drivers["target_lng"] = target.T
    speed_kmh = drivers["speed_kmh"] * rules.empty_traffic.at(now_s)
    drivers["target_s"] = now_s + city.travel_km(columns["position"], target) / speed_kmh * 3600
    return drivers


@lru_cache(maxsize=16)
def curves_of(rules: Rules) -> Curves:
    traffic = [(each.starts_s, each.factors) for each in (rules.empty_traffic, rules.loaded_traffic)]
    cancelling, *declining = [(c.times_s, c.chances) for c in (rules.cancel_after_match, *rules.decline_by_group)]
    times_s, values = zip(cancelling, *traffic, *declining, strict=True)
    return Curves(np.cumsum([0, *map(len, values)]), np.concatenate(times_s, dtype=float), np.concatenate(values))
