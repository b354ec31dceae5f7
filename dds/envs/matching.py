"""The `matching` environment: the agent weighs each pair of an order and a driver, and the assignment follows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from dds.arrays import Floats, Ints, Records
from dds.compiled import compiled
from dds.envs.agent_interface import Controls, any_numbers, any_rows
from dds.envs.nights import Nights
from dds.envs.option_checks import check_count, check_flag, given
from dds.envs.vector import WholeFleet
from dds.errors import RuleError
from dds.kernel import reach
from dds.kernel.assignment import hungarian
from dds.kernel.compiled_curves import CANCELLING, DECLINING, EMPTY_TRAFFIC, Curves, chance_at, factor_at, trip_times
from dds.kernel.matching_algorithms import MOST_VALUE
from dds.kernel.state import PAIR, Grid, Market, new_grid
from dds.kernel.vector_view import Present, market_at
from dds.scenario.night import History
from dds.space.projection import xy_of
from dds.space.sphere import Spots, axes_at

PAIR_FEATURES = (
    *("pickup_km", "pickup_s", "quoted_s", "success", "job_s", "fare", "waited_s", "idle_s", "shift_left_s", "time"),
    *(f"{place}_{axis}_km" for place in ("driver", "origin", "destination") for axis in ("east", "north")),
)
"""See `MatchingControls`. `shift_left_s` is at most the duration."""

_FEWEST_PAIRS = 64


@dataclass(frozen=True, kw_only=True)
class MatchingControls(Controls):
    """The options of `matching`. Each order is paired with its `nearest` drivers, and `mover` repositions.

    With `most_orders`, weights only choose among the assignments that serve the most. With `padded`, arrays have `size`
    pairs for each night, and the furthest are left out; without, a row for each pair of all nights.

    `dds.envs.PAIR_FEATURES` names the observed columns. They are as in a view, but `time` is the share of the duration
    gone, and places are km from the city's centre.
    """

    nearest: int = 8
    most_orders: bool = False
    padded: bool = True
    size: int | None = None
    """With more pairs than this, each order's furthest drivers are left out first, and the newest orders' of those."""
    mover: Any = "stay"

    matches: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count(nearest=self.nearest, **given(size=self.size))
        check_flag(most_orders=self.most_orders, padded=self.padded)

    @property
    def other_half(self) -> Any:
        return self.mover

    def fitted(self, nights: Nights) -> Self:
        """By default there is room for the pairs of four times a mean decision's new orders.

        Those are counted on the training nights, whichever nights are played, so that one policy fits them all.
        """
        if self.size or not self.padded:
            return super().fitted(nights)
        orders = nights.for_training.most[0] * min(nights.rules.step_s / nights.rules.duration_s, 0.25)
        return replace(super().fitted(nights), size=max(int(self.nearest) * math.ceil(4 * orders), _FEWEST_PAIRS))

    def observe(self, present: Present, histories: Sequence[History]) -> dict[str, Any]:
        starts, night, pairs = self._pairs(present)
        seen = np.empty((len(pairs), len(PAIR_FEATURES)), np.float32)
        times_s = float(present.rules.duration_s), float(present.rules.dropoff_handover_s)
        present.each(_describe, starts, pairs, *present.details, present.city.center_spot, *times_s, seen)
        order, driver = present.ids_of(night, pairs["entry"], pairs["driver"])
        if not self.padded:
            return {"observation": seen, "night": night.copy(), "order": order, "driver": driver}
        shape, at = (len(present), self._width(starts)), (night, np.arange(len(night)) - starts[night])

        def padded(rows: NDArray[Any], blank: int) -> NDArray[Any]:
            array = np.full(shape + rows.shape[1:], blank, rows.dtype)
            array[at] = rows
            return array

        mask = padded(np.ones(len(seen), np.int8), 0)
        return {"observation": padded(seen, 0), "mask": mask, "order": padded(order, -1), "driver": padded(driver, -1)}

    def decide(self, present: Present, actions: ArrayLike) -> tuple[Ints, Ints, Ints]:
        (starts, night, pairs), weights = self._pairs(present), np.asarray(actions, float)
        if weights.shape != (shape := (len(present), self._width(starts)) if self.padded else (len(pairs),)):
            raise RuleError(f"the weights must have the shape {shape}, not {weights.shape}")
        weights = weights[night, np.arange(len(night)) - starts[night]] if self.padded else weights
        if not ((np.abs(weights) <= MOST_VALUE) | (weights == -np.inf)).all():
            raise RuleError("a pair's weight is NaN or beyond ±1e12")
        allowed = (weights > (-np.inf if self.most_orders else 0)).nonzero()[0]
        night, pairs, chosen = night[allowed], pairs.take(allowed), np.zeros(len(allowed), bool)
        pairs["km"], nights = -weights[allowed], np.arange(len(present) + 1)
        present.each(_assign, night.searchsorted(nights), pairs, bool(self.most_orders), chosen)
        night, pairs = night[chosen], pairs.take(chosen.nonzero()[0])
        return night.searchsorted(nights), *present.ids_of(night, pairs["entry"], pairs["driver"])

    def spaces(self, present: Present, observation: Any) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        rows = observation["order"].shape[1:]
        seen, number = any_numbers(*rows, len(PAIR_FEATURES)), any_numbers(*rows, dtype=np.intp)
        weight = spaces.Box(-1, 1, rows)
        if self.padded:
            mask = spaces.Box(0, 1, rows, np.int8)
            return spaces.Dict(observation=seen, mask=mask, order=number, driver=number), weight
        columns = any_rows(observation=seen, night=number, order=number, driver=number)
        return columns, spaces.Sequence(weight, stack=True)

    def _width(self, starts: Ints) -> int:
        """A strategy with no `size` and no history to fit one to is given every pair."""
        return self.size or max(int(np.diff(starts).max()), _FEWEST_PAIRS)

    def _pairs(self, present: Present) -> tuple[Ints, Ints, Records]:
        """Where each night's pairs begin, and each pair's night. They go by order, and then by distance."""
        if "pairs" not in present.kept:
            width, nearest = present.markets.drivers.shape[1], int(self.nearest)
            room = np.append(0, np.cumsum(present.waiting_counts * min(nearest, width)))
            pairs, rank = np.empty(room[-1], PAIR), np.full(room[-1], -1)
            present.each(_list_pairs, room, nearest, pairs, rank, scratch=lambda: new_grid(width))
            rows = (rank >= 0).nonzero()[0]
            night = room.searchsorted(rows, "right") - 1
            starts = night.searchsorted(np.arange(len(room)))
            if self.padded and self.size and np.diff(starts).max() > self.size:
                by_rank = np.lexsort((rank[rows], night))
                kept = np.sort(by_rank[np.arange(len(rows)) - starts[night] < self.size])
                rows, night = rows[kept], night[kept]
            present.kept["pairs"] = night.searchsorted(np.arange(len(room))), night, pairs.take(rows)
        return present.kept["pairs"]


class MatchingVectorEnv(WholeFleet[MatchingControls]):
    """A step is one decision, and an episode goes on past the duration until no order waits on any night."""

    kind = MatchingControls


@compiled(allocates=False)
def _list_pairs(
    markets: Market,
    counts: Ints,
    first: int,
    last: int,
    grid: Grid,
    room: Ints,
    nearest: int,
    pairs: Records,
    rank: Ints,
) -> None:
    for night in range(first, last):
        market, size = market_at(markets, counts, night), room[night]
        for place in range(len(market.waiting) if reach.fill(grid, market) else 0):
            count = reach.near(grid, market, place, market.radius_km, nearest, 0.0)
            for turn in range(min(count, nearest)):
                best = reach.nearest_of(grid.found, count - turn, 0.0)
                pairs[size], rank[size], size = grid.found[best], turn, size + 1
                grid.found[best] = grid.found[count - turn - 1]


@compiled(allocates=False)
def _describe(
    markets: Market,
    counts: Ints,
    first: int,
    last: int,
    starts: Ints,
    pairs: Records,
    orders: Records,
    all_curves: Curves,
    center: Spots,
    duration_s: float,
    handover_s: float,
    seen: Floats,
) -> None:
    now_s, plane = markets.now_s, axes_at(center[0])
    for night in range(first, last):
        curves = Curves(all_curves.first[night], all_curves.time_s[night], all_curves.value[night])
        for i in range(starts[night], starts[night + 1]):
            row, km = markets.waiting[night, pairs[i].entry].order, pairs[i].km
            order, driver = orders[night, row], markets.drivers[night, pairs[i].driver]
            ride_s = km / (driver.speed_kmh * factor_at(curves, EMPTY_TRAFFIC, now_s)) * 3600
            quoted_s = max(now_s + ride_s - order.due_s, 0.0)
            success = (1 - chance_at(curves, DECLINING + driver.group, ride_s)) * (
                1 - chance_at(curves, CANCELLING, quoted_s)
            )
            end_s = trip_times(
                curves, now_s + ride_s, order.due_s, order.handover_s, order.trip_s, order.follows_traffic
            )[1]
            of_pair = km, ride_s, quoted_s, success, end_s + handover_s - now_s, order.fare, now_s - order.due_s
            of_driver = now_s - driver.free_s, min(driver.shift_end_s - now_s, duration_s), now_s / duration_s
            places = (
                xy_of(plane, driver.spot) + xy_of(plane, markets.origins[night, row]) + xy_of(plane, order.destination)
            )
            for column, value in enumerate(of_pair + of_driver + places):
                seen[i, column] = value


@compiled(allocates=False)
def _assign(
    markets: Market, counts: Ints, first: int, last: int, starts: Ints, pairs: Records, most: bool, chosen: Any
) -> None:
    for night in range(first, last):
        if starts[night] < starts[night + 1]:
            _mark_best(pairs[starts[night] : starts[night + 1]], most, chosen[starts[night] : starts[night + 1]])


@compiled
def _mark_best(pairs: Records, most_pairs: bool, chosen: Any) -> None:
    for row in hungarian(pairs, most_pairs):
        chosen[row] = True
