"""The `matching` environment: the agent weighs each pair of an order and a driver, and the assignment follows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from dds.arrays import Floats, Ints, Records
from dds.compiled import compiled
from dds.envs.agent_interface import Controls, any_numbers, check_positive, rows_of
from dds.envs.nights import Nights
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
"""As in a view. `time` is the share of the duration gone, places count from the city's centre, and `shift_left_s` is
at most the duration."""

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
    """How many of its nearest drivers in reach each order is paired with."""
    most_orders: bool = False
    """Serve the most orders, and only among those assignments take the greatest weight."""
    padded: bool = True
    size: int | None = None
    """With more pairs than this, each order's furthest drivers are left out first, and the newest orders' of those."""
    mover: Any = "stay"

    matches: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_positive(zone_km=self.zone_km, nearest=self.nearest, size=self.size)

    @property
    def other_half(self) -> Any:
        return self.mover

    def fitted(self, nights: Nights) -> Self:
        """By default there is room for the pairs of four times a mean decision's new orders."""
        rules = nights.first.rules
        usual = self.nearest * math.ceil(4 * nights.most[0] * min(rules.step_s / rules.duration_s, 0.25))
        return replace(super().fitted(nights), size=self.size or max(usual, _FEWEST_PAIRS))

    def observe(self, present: Present, histories: Sequence[History]) -> dict[str, Any]:
        starts, night, pairs = self._pairs(present)
        seen, times_s = (
            np.empty((len(pairs), len(PAIR_FEATURES)), np.float32),
            (present.rules.duration_s, present.rules.dropoff_handover_s),
        )
        present.each(_describe, starts, pairs, *present.details, present.city.center_spot, *map(float, times_s), seen)
        order, driver = present.ids_of(night, pairs["entry"], pairs["driver"])
        if not self.padded:
            return {"observation": seen, "night": night.copy(), "order": order, "driver": driver}
        columns: dict[str, Any] = {
            "observation": seen,
            "mask": np.ones(len(seen), np.int8),
            "order": order,
            "driver": driver,
        }
        for name, rows in columns.items():
            columns[name] = np.full(
                (len(present), self._size, *rows.shape[1:]), -(name in ("order", "driver")), rows.dtype
            )
            columns[name][night, np.arange(len(night)) - starts[night]] = rows
        return columns

    def decide(self, present: Present, actions: ArrayLike) -> tuple[Ints, Ints, Ints]:
        (starts, night, pairs), weights = self._pairs(present), np.asarray(actions, float)
        if weights.shape != (shape := (len(present), self._size) if self.padded else (len(pairs),)):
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
        rows = (self._size,) if self.padded else ()
        seen, number, weight = (
            any_numbers(*rows, len(PAIR_FEATURES)),
            any_numbers(*rows, dtype=np.intp),
            spaces.Box(-1, 1, rows),
        )
        if self.padded:
            return spaces.Dict(
                observation=seen, mask=spaces.Box(0, 1, rows, np.int8), order=number, driver=number
            ), weight
        return rows_of(observation=seen, night=number, order=number, driver=number), spaces.Sequence(weight, stack=True)

    @property
    def _size(self) -> int:
        return self.size or _FEWEST_PAIRS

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
            if self.padded and np.diff(starts).max() > self._size:
                by_rank = np.lexsort((rank[rows], night))
                kept = np.sort(by_rank[np.arange(len(rows)) - starts[night] < self._size])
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
