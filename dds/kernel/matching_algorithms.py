"""The matchers that strategies build on: the AB-circle, the best assignment, and the greedy one."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from dds.arrays import Floats, Ints
from dds.compiled import unchecked
from dds.kernel import compiled_matchers
from dds.kernel.assignment import cheapest, first_free
from dds.kernel.decisions import Matches
from dds.kernel.view import View
from dds.kernel.view_tables import Pairs

MOST_VALUE = 1e12  # beyond this, rounding would swallow the differences between other pairs


def ab_circle(view: View) -> Matches:
    """The default matcher. Orders, oldest first, each take the nearest idle driver within the inner radius, and the
    rest are matched as by `least_distance`.
    """
    return _searched(view, compiled_matchers.ab_circle, float(view.rules.inner_radius_km))


def least_distance(view: View) -> Matches:
    """The assignment that serves the most orders and, among those, has the least pickup distance."""
    return _searched(view, compiled_matchers.ab_circle, -1.0)


def closest_first(view: View, priority: ArrayLike = 0) -> Matches:
    """Match the closest pair, again and again; with a `priority` for each order, among those of the highest first."""
    priorities = np.empty(len(view.orders))
    priorities[:] = priority
    if np.isnan(priorities).any():
        raise ValueError("an order's priority is NaN")
    return _searched(view, compiled_matchers.closest_first, priorities)


def assign(view: View, value: ArrayLike, pairs: Pairs | None = None, *, most_orders: bool = True) -> Matches:
    """The assignment that serves the most orders and, among those, has the greatest total value.

    `value` has a number for each of `pairs` (by default `view.pairs()`); minus infinity forbids a pair.
    With `most_orders=False` only the total counts, so a pair of negative value is never made.
    """
    pairs, values, allowed = _valued(view, value, pairs)
    chosen = cheapest(pairs.order[allowed], pairs.driver[allowed], -values[allowed], most_orders)
    return _matches(view, pairs, allowed[chosen])


def greedy(view: View, value: ArrayLike, pairs: Pairs | None = None) -> Matches:
    """Take the pair of greatest value, again and again. `value` and `pairs` are as for `assign`.

    Ties go to the shorter pickup, then to the older order, then to the lower driver.
    """
    pairs, values, allowed = _valued(view, value, pairs)
    if not len(allowed):
        return _matches(view, pairs, allowed)
    turns = np.lexsort((pairs.order * len(view.drivers) + pairs.driver, pairs.pickup_km, -values))[: len(allowed)]
    return _matches(view, pairs, first_free(pairs.order, pairs.driver, turns))


def best_pairs(left: ArrayLike, right: ArrayLike, value: ArrayLike, *, most_pairs: bool = False) -> Ints:
    """The best assignment among pairs of your own, such as drivers and imagined orders, as indexes of those pairs.

    `left` and `right` number the two ends of each pair from 0, and `value` is finite. `most_pairs` is like `assign`'s
    `most_orders`.
    """
    lefts, rights, cost = np.array(left, np.intp), np.array(right, np.intp), -np.asarray(value, float)
    if not lefts.shape == rights.shape == cost.shape == (cost.size,):
        raise ValueError("left, right and value must be flat and of one length")
    if not (np.abs(cost) <= MOST_VALUE).all() or min(lefts.min(initial=0), rights.min(initial=0)) < 0:
        raise ValueError("each pair needs a value within ±1e12, and ends numbered from 0")
    return cheapest(lefts, rights, cost, most_pairs)


def _searched(view: View, matcher: Callable[..., int], setting: float | Floats) -> Matches:
    if not (len(view.orders) and len(view.drivers)):
        return Matches(view.orders.id[:0], view.orders.id[:0])
    arguments = *view.search_space(), setting
    chosen = arguments[0].chosen[: unchecked(matcher, *arguments)(*arguments)]
    return Matches(view.orders.id[chosen["entry"]], arguments[1].drivers["id"][chosen["driver"]])


def _valued(view: View, value: ArrayLike, pairs: Pairs | None) -> tuple[Pairs, Floats, Ints]:
    """The pairs, their values, and the indexes of those that are allowed."""
    pairs = view.pairs() if pairs is None else pairs
    values = np.asarray(value, dtype=float)
    if values.shape != (len(pairs),):
        raise ValueError(f"value needs a number for each of the {len(pairs)} pairs, but has shape {values.shape}")
    allowed = (values != -np.inf).nonzero()[0]
    if not (np.abs(values[allowed]) <= MOST_VALUE).all():
        raise ValueError("a pair's value is NaN or beyond ±1e12; to forbid a pair, use -np.inf")
    return pairs, values, allowed


def _matches(view: View, pairs: Pairs, chosen: Ints) -> Matches:
    return Matches(view.orders.id[pairs.order[chosen]], view.drivers.id[pairs.driver[chosen]])
