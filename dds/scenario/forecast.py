"""The demand to expect: history's, bent towards tonight's own orders as far as they prove it wrong.

- Which nights: the latest, until they hold 100,000 orders. If three or more start and end on a weekend or a weekday as
  tonight does, only those count.
- How many orders: the past nights' mean over the same hours. When the last hour's count is over two standard deviations
  from it, the rate moves towards that count. Up to twice history's rate it keeps history's profile, and the rest is
  added as a steady rate.
- Where: the origins of those hours, and of the 1,000 past orders on either side. In `expected` each cell also spreads
  up to one order over itself and the six nearest. The last three hours' origins are compared with history's, and the
  share of the squared error that chance cannot explain is the share of orders forecast from tonight's trips.
- Bookings: tonight's own stand in for those that past nights had on their books by the same time.
- With no history, the last hour's rate goes on, with the trips of the last three hours.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from dds.arrays import Floats, Ints, Points, Table, read_only
from dds.scenario.orders_and_shifts import Orders, Shifts
from dds.scenario.rules import Rules
from dds.space.city import City

_ENOUGH_ORDERS = 100_000  # more past orders than this cost time and add little
_ENOUGH_ALIKE = 3  # nights of tonight's kind that can stand without the others
_BORROWED = 1000  # a time of night takes its places from this many past orders on either side
_LEVEL_S, _PLACES_S = 3600.0, 3 * 3600.0  # how far back tonight's orders count, for how many and for where
_MOST_SCALE = 2.0  # demand beyond this multiple of history's no longer follows its profile
_LEAST_SPAN_S = 300.0  # a few orders in the first seconds are counted over this long


class Arrivals(Protocol):
    def __len__(self) -> int: ...
    @property
    def placed_s(self) -> Floats: ...
    @property
    def due_s(self) -> Floats: ...
    @property
    def service_s(self) -> Floats: ...
    @property
    def arrived_s(self) -> Floats: ...
    @property
    def origin(self) -> Points: ...
    @property
    def origin_cell(self) -> Ints: ...
    @property
    def destination(self) -> Points: ...
    @property
    def trip_s(self) -> Floats: ...
    @property
    def fare(self) -> Floats: ...


class Present(Protocol):
    """What a forecast needs of a view."""

    @property
    def now_s(self) -> float: ...
    @property
    def since_s(self) -> float: ...
    @property
    def booked(self) -> Arrivals: ...
    def recent(self, within_s: float) -> Arrivals: ...


@dataclass(frozen=True, eq=False)
class Futures(Table):
    """Orders that might come: a row each, by `future` and in no order within it."""

    future: Ints
    arrived_s: Floats
    origin: Points
    destination: Points
    trip_s: Floats
    fare: Floats
    service_s: Floats
    """The trip with both handovers."""
    placed_s: Floats
    due_s: Floats

    @classmethod
    def of_orders(cls, orders: Orders, future: int, rules: Rules) -> Self:
        columns = orders.arrived_s, orders.origin, orders.destination, orders.trip_s, orders.fare
        service_s = orders.handover_s + orders.trip_s + rules.dropoff_handover_s
        return cls(np.full(len(orders), future), *columns, service_s, orders.placed_s, orders.due_s)

    @classmethod
    def of_arrivals(cls, table: Arrivals, rows: Ints, future: Ints | int) -> Self:
        return cls(np.full(len(rows), future), *(getattr(table, field.name)[rows] for field in fields(cls)[1:]))


def with_bookings(drawn: Futures, view: Present, end_s: float, count: int) -> Futures:
    """`count` futures in order, each ending with the bookings that are known to arrive before `end_s`."""
    future, rows = np.indices((count, int(view.booked.arrived_s.searchsorted(end_s)))).reshape(2, -1)
    joined = Futures.join([drawn, Futures.of_arrivals(view.booked, rows, future)])
    return joined.take(joined.future.argsort(kind="stable"))


@dataclass(frozen=True)
class _Outlook:
    """How tonight differs from history."""

    scale: float
    """Multiplies history's rate."""
    steady_per_s: float
    """Orders on top of that."""
    own_share: float
    """The share of all orders that start where tonight's did."""
    recent: Arrivals


class PastNight(Protocol):
    """What a forecast reads of a night."""

    @property
    def orders(self) -> Orders: ...
    @property
    def shifts(self) -> Shifts: ...


class Forecast:
    """The demand to expect. `nights` are the past nights that it rests on, and `orders` their orders.

    A subclass overrides `expected`, `futures` or both, and the other follows. It must keep nothing about a run.
    """

    def __init__(self, city: City, rules: Rules, nights: Sequence[PastNight], starts: Sequence[datetime]) -> None:
        self.city, self.rules = city, rules
        self.nights: list[PastNight] = []
        """The past nights that it rests on, latest first."""
        for index in reversed(_alike(starts, rules)):
            self.nights.append(nights[index])
            if sum(len(night.orders) for night in self.nights) >= _ENOUGH_ORDERS:
                break
        nowhere, nothing = np.empty((0, 2)), np.empty(0)
        parts = [Futures(np.arange(0), nothing, nowhere, nowhere, *[nothing] * 5)]
        parts += [Futures.of_orders(night.orders, index, rules) for index, night in enumerate(self.nights)]
        joined = Futures.join(parts)
        self.orders = joined.take(np.argsort(joined.arrived_s, kind="stable"))
        """Those nights' orders, by arrival."""
        self.origin_cell = read_only(city.cell_of(self.orders.origin))
        for table in (self.orders, *(table for night in self.nights for table in (night.orders, night.shifts))):
            for array in vars(table).values():
                read_only(array)  # every run in the process shares them
        self._bookings = (self.orders.placed_s < self.orders.arrived_s).nonzero()[0]
        self._weight = 1 / max(len(self.nights), 1)

    def prepare(self, history: Any) -> None:
        """Called on a subclass in place of `__init__`, with any `forecast.options` as keywords."""

    def expected(self, view: Present, horizon_s: float, after_s: float = 0.0) -> Floats:
        """The orders expected in each cell during the `horizon_s` that begin `after_s` from now, by arrival."""
        outlook = self._outlook(view)
        begin_s, end_s = self._window(view.now_s + after_s, horizon_s)
        first, last = self.orders.arrived_s.searchsorted([begin_s, end_s])
        bookings = self._bookings[slice(*self._bookings.searchsorted([first, last]))]
        unknown = last - first - np.count_nonzero(self.orders.placed_s[bookings] <= view.now_s)
        count = outlook.scale * self._weight * unknown + outlook.steady_per_s * (end_s - begin_s)
        shares = (1 - outlook.own_share) * self._past_shares(first, last)
        if outlook.own_share:
            shares += outlook.own_share * self._shares(outlook.recent.origin_cell)
        expected, booked = count * shares, view.booked
        if len(booked):  # they stand in for those that past nights had on their books by now
            np.add.at(expected, booked.origin_cell[(booked.arrived_s >= begin_s) & (booked.arrived_s < end_s)], 1)
        return expected

    def futures(self, view: Present, horizon_s: float, count: int, rng: np.random.Generator) -> Futures:
        """`count` independent draws from `rng` of the orders of the next `horizon_s`, as one table: `future`,
        `arrived_s`, `origin`, `destination`, `trip_s`, `service_s`, `fare`, `placed_s` and `due_s`.

        Each order copies a real trip. Every draw ends with the bookings that are known to arrive by then.
        """
        outlook, past = self._outlook(view), self.orders
        begin_s, end_s = self._window(view.now_s, horizon_s)
        first, last = past.arrived_s.searchsorted([begin_s, end_s])
        usual, steady = outlook.scale * self._weight * (last - first), outlook.steady_per_s * (end_s - begin_s)
        future = np.repeat(np.arange(count), rng.poisson(usual + steady, count))
        kind, when, source, which = rng.random((4, len(future)))
        arrived_s = begin_s + when * (end_s - begin_s)
        timed = kind * (usual + steady) < usual
        rows = first + (when * (last - first)).astype(np.intp)
        placed_s, due_s = arrived_s.copy(), arrived_s.copy()
        for times_s, past_s in ((arrived_s, past.arrived_s), (placed_s, past.placed_s), (due_s, past.due_s)):
            times_s[timed] = past_s[rows[timed]]
        low, high = np.maximum(rows - _BORROWED, 0), np.minimum(rows + _BORROWED, len(past))
        rows = low + (which * (high - low)).astype(np.intp)
        own = (source < outlook.own_share).nonzero()[0]
        own_rows = (which[own] * len(outlook.recent.arrived_s)).astype(np.intp)

        def column(name: str) -> Floats:
            known: Floats = getattr(past, name)
            drawn = known.take(rows, axis=0) if len(past) else np.empty((len(rows), *known.shape[1:]))
            if len(own):
                drawn[own] = getattr(outlook.recent, name)[own_rows]
            return drawn

        trips = map(column, ("origin", "destination", "trip_s", "fare", "service_s"))
        drawn, booked = Futures(future, arrived_s, *trips, placed_s, due_s), view.booked  # type: ignore[call-arg]
        if not (len(booked) or len(self._bookings)):
            return drawn
        return with_bookings(drawn.take((placed_s > view.now_s) | (placed_s == arrived_s)), view, end_s, count)

    def _window(self, begin_s: float, length_s: float) -> tuple[float, float]:
        return min(begin_s, self.rules.duration_s), min(begin_s + length_s, self.rules.duration_s)

    def _outlook(self, view: Present) -> _Outlook:
        """Believe a difference from history as far as it is greater than chance would make it."""
        now_s, recent = view.now_s, view.recent(_PLACES_S)
        count = len(recent)
        since_s = view.since_s if len(self.orders) else recent.arrived_s.min(initial=view.since_s)
        level_from_s = max(now_s - _LEVEL_S, since_s)
        seen = count - int(recent.arrived_s.searchsorted(level_from_s))
        span_s = min(max(now_s - since_s, self.rules.step_s, _LEAST_SPAN_S), _LEVEL_S)
        if not len(self.orders):
            return _Outlook(0.0, max(seen - 1, 0) / span_s, 1.0, recent)  # one order is not yet a rate
        if since_s == now_s > 0:  # the orders that wait say nothing of how many have come
            return _Outlook(1.0, 0.0, 0.0, recent)
        oldest, first = self.orders.arrived_s.searchsorted([max(now_s - _PLACES_S, since_s), level_from_s])
        last = self.orders.arrived_s.searchsorted(now_s, "right")
        usual = self._weight * (last - first)
        level = usual + (seen - usual) * _belief((seen - usual) ** 2, 4 * (usual + 1) * (1 + self._weight))
        scale = min((level + 1) / (usual + 1), _MOST_SCALE)
        own_share = 0.0
        if count:
            shares = self._past_shares(oldest, int(last))
            errors = np.bincount(recent.origin_cell, minlength=len(shares)) - count * shares
            noise = count * (1 + count / min(last - oldest + 2 * _BORROWED, len(self.orders)))
            own_share = _belief(float(errors @ errors), 1.5 * noise)
        return _Outlook(scale, max(level - scale * usual, 0) / span_s, own_share, recent)

    def _past_shares(self, first: int, last: int) -> Floats:
        return self._shares(self.origin_cell[max(first - _BORROWED, 0) : last + _BORROWED])

    def _shares(self, cells: Ints) -> Floats:
        """Each cell's share of some orders. A cell gives up to one of them to the cells around it.

        One order in a cell says little more than that its area has some, and a thousand say where.
        """
        counts = np.bincount(cells, minlength=len(self.city.cells))
        used = counts.nonzero()[0]
        given, ring = counts[used] / (counts[used] + 1.0), self._ring[used]
        shares = np.bincount(ring.ravel(), np.repeat(given / ring.shape[1], ring.shape[1]), len(counts)).astype(float)
        shares[used] += counts[used] - given
        return shares / max(len(cells), 1)

    @cached_property
    def _ring(self) -> Ints:
        """For each cell, itself and the six nearest."""
        from scipy.spatial import KDTree

        plane = self.city.to_plane(self.city.centers)
        return np.asarray(KDTree(plane).query(plane, range(1, min(len(plane), 7) + 1))[1])


def _belief(squared_error: float, by_chance: float) -> float:
    """The share of a difference to take as real (James and Stein's shrinkage)."""
    return 1 - by_chance / squared_error if squared_error > by_chance else 0.0


def _alike(starts: Sequence[datetime], rules: Rules) -> Sequence[int]:
    """The past nights that touch the weekend as tonight does, or all of them where those are too few."""

    def kind(start: datetime) -> tuple[bool, bool]:
        return start.weekday() >= 5, (start + timedelta(seconds=rules.duration_s - 1)).weekday() >= 5

    alike = [index for index, start in enumerate(starts) if kind(start) == kind(rules.start)]
    return alike if len(alike) >= _ENOUGH_ALIKE else range(len(starts))
