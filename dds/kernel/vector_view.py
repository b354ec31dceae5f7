"""What a dispatcher knows of many nights at one decision, or of a view's one night, in the same form.

An environment and a strategy therefore work out an observation, or carry out an action, with the same code.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dds.arrays import Ints, Points, Records
from dds.compiled import compiled, unchecked
from dds.kernel.compiled_curves import Curves
from dds.kernel.decisions import Moves
from dds.kernel.initial_state import fill_orders, stacked_curves
from dds.kernel.parallel_rows import share
from dds.kernel.state import IDLE, ORDER, Market
from dds.kernel.view import View
from dds.scenario.rules import Rules
from dds.space.city import City


@dataclass(eq=False)
class Present:
    """It shares the nights' memory, so it holds only until they move on."""

    city: City
    rules: Rules
    markets: Market
    """With a row for each night, padded."""
    waiting_counts: Ints
    arrived_counts: Ints
    _idle_counts: Ints
    _idle_rows: Ints
    view: Callable[[int], View]
    """Of one night."""
    _details: Callable[[], tuple[Records, Curves]]
    lasting: dict[Any, Any]
    """For whatever is worked out from the orders, and holds all night."""
    threads: int = 1
    order_ids: Ints | None = None
    """Given where ids are not rows, as in a live service."""
    kept: dict[Any, Any] = field(default_factory=dict)
    """For whatever is worked out from it and needed again."""

    @classmethod
    def of(cls, view: "View | Self") -> "Present":
        if not isinstance(view, View):
            return view
        if view._present is not None:
            return view._present
        snapshot, market, rng = view._snapshot, view.search_space()[1], view.rng
        book = snapshot.book

        def details() -> tuple[Records, Curves]:
            orders = np.empty((1, len(market.origins)), ORDER)
            fill_orders(orders, [book.orders], book.city, book.rules)
            return orders, stacked_curves([book.rules])

        markets = Market(
            *market[:5], market.origins[None], market.waiting[None], market.drivers[None], market.log[None]
        )
        idle = (market.drivers["status"] == IDLE).nonzero()[0].astype(np.int32)
        counts = np.array([len(market.waiting)]), np.array([snapshot.arrived]), np.array([len(idle)])
        view._present = cls(
            view.city,
            view.rules,
            markets,
            *counts,
            idle[None],
            lambda night: View(snapshot, rng),
            details,
            book.lasting,
            1,
            book.ids,
        )
        return view._present

    def __len__(self) -> int:
        return len(self.waiting_counts)

    @property
    def now_s(self) -> float:
        return self.markets.now_s

    @property
    def details(self) -> tuple[Records, Curves]:
        """The orders, and the curves that strategies are told, with a row for each night."""
        if "details" not in self.lasting:
            self.lasting["details"] = self._details()
        return self.lasting["details"]

    @property
    def views(self) -> Sequence[View]:
        return list(map(self.view, range(len(self))))

    @cached_property
    def idle(self) -> tuple[Ints, Ints, Ints]:
        """The idle drivers of all nights, end to end: where each night's begin, and each one's night and row."""
        starts, (nights, rows) = np.empty(len(self) + 1, np.intp), np.empty((2, self._idle_rows.size), np.intp)
        arrays = self._idle_rows, self._idle_counts, starts, nights, rows
        unchecked(_join_rows, *arrays)(*arrays)
        return starts, nights[: starts[-1]], rows[: starts[-1]]

    @cached_property
    def idle_places(self) -> Ints:
        """Of the idle drivers, in a flattened array by night and row."""
        return self.idle[1] * self.markets.drivers.shape[1] + self.idle[2]

    @cached_property
    def idle_ids(self) -> Ints:
        return self.idle[2] if self.order_ids is None else self.idle_field("id")

    @cached_property
    def id_count(self) -> int:
        """One more than the highest id of a driver."""
        return int(self.markets.drivers["id"][0].max(initial=-1)) + 1

    def idle_field(self, name: str) -> NDArray[Any]:
        return self.markets.drivers.ravel()[name][self.idle_places]

    def ids_of(self, nights: Ints, places: Ints, drivers: Ints) -> tuple[Ints, Ints]:
        """The ids of some places in the waiting lists, and of some rows of the drivers."""
        orders = self.markets.waiting["order"][nights, places]
        return orders if self.order_ids is None else self.order_ids[orders], self.markets.drivers["id"][nights, drivers]

    def each(self, kernel: Callable[..., Any], *arguments: Any, scratch: Callable[[], Any] | None = None) -> list[Any]:
        """Call `kernel(markets, waiting_counts, first, last, *arguments)` on parts of the nights, a thread for each.

        What `scratch` makes for a thread comes before the arguments. Their types are checked only at the first call.
        """

        def work(_: int, first: int, last: int) -> Any:
            given = self.markets, self.waiting_counts, first, last, *([scratch()] if scratch else []), *arguments
            return unchecked(kernel, *given)(*given)

        return share(work, len(self), self.threads)


def moves_to(view: View, targets: Points) -> Moves:
    """A view's moves, from an array of targets by night and driver in which NaN is no move."""
    drivers = view._snapshot.drivers
    rows = (~np.isnan(targets[0, :, 0]) & (drivers["status"] == IDLE)).nonzero()[0]
    return Moves(drivers["id"][rows], targets[0].take(rows, 0))


@compiled(inner=True, allocates=False)
def market_at(markets: Market, waiting_counts: Ints, night: int) -> Market:
    return Market(
        markets.now_s,
        markets.radius_km,
        markets.same_cell,
        markets.factor,
        markets.extra_km,
        markets.origins[night],
        markets.waiting[night][: waiting_counts[night]],
        markets.drivers[night],
        markets.log[night],
    )


@compiled(allocates=False)
def _join_rows(by_night: Ints, counts: Ints, starts: Ints, nights: Ints, rows: Ints) -> None:
    start = starts[0] = 0
    for night in range(len(counts)):
        for i in range(counts[night]):
            nights[start + i], rows[start + i] = night, by_night[night, i]
        start = starts[night + 1] = start + counts[night]
