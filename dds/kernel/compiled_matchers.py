"""The matchers that search the grid themselves, so that a crowd never needs all its pairs at once.

Each leaves its matches in `grid.chosen`, and counts them.
"""

import math

import numpy as np

from dds.arrays import Bools, Floats, Record
from dds.compiled import compiled
from dds.kernel.assignment import hungarian
from dds.kernel.reach import SLACK_KM, chord_of, extended, fill, is_barred, near, nearest_of, pickup_km, take, thin
from dds.kernel.state import Grid, Market

MOST_PAIRS = 4_000_000  # in one assignment; past it the oldest orders are assigned first


@compiled(allocates=False, forceinline=True)
def ab_circle(grid: Grid, market: Market, inner_km: float) -> int:
    """A: orders in turn take the nearest driver within `inner_km`, if that is not negative. B: assign the rest."""
    drivers, matched = fill(grid, market), 0
    if drivers and inner_km >= 0:
        for place in range(len(market.waiting)):
            starved = market.waiting[place].passed_by  # an order left over has few drivers near it, if any
            count = near(grid, market, place, inner_km, 1, inner_km if starved else 0.0)
            if count:
                grid.chosen[matched] = grid.found[nearest_of(grid.found, count, SLACK_KM)]
                take(grid, grid.chosen[matched].driver)
                matched += 1
    hopeful = -matched
    for entry in market.waiting:
        hopeful += not entry.unreached
    if not (drivers and hopeful):
        return matched
    if hopeful == 1:
        return _last_order(grid, market, matched, inner_km)
    return _stage_b(grid, market, matched, hopeful, inner_km)


@compiled(inner=True, allocates=False)
def _last_order(grid: Grid, market: Market, matched: int, inner_km: float) -> int:
    """Stage B where one order is open, which takes its nearest driver."""
    passed = 0
    for place in range(len(market.waiting)):
        if passed < matched and grid.chosen[passed].entry == place:
            passed += 1
            continue
        count = near(grid, market, place, market.radius_km, 1, 2 * inner_km)
        if count:
            grid.chosen[matched] = grid.found[nearest_of(grid.found, count, 0.0)]
            take(grid, grid.chosen[matched].driver)
            return matched + 1
    return matched


@compiled(inner=True)
def _stage_b(grid: Grid, market: Market, matched: int, wanted: int, inner_km: float) -> int:
    """Add the assignment that serves the most of the other orders and, among those, has the least travel distance.

    No assignment needs more of an order's nearest drivers than there are open orders, which is `wanted`.
    """
    pairs, size, in_stage_a, passed, orders = grid.found[:0], 0, matched, 0, len(market.waiting)
    for place in range(orders):
        if passed < in_stage_a and grid.chosen[passed].entry == place:
            passed += 1
        else:
            count = near(grid, market, place, market.radius_km, wanted, 2 * inner_km)
            if count > 2 * wanted:
                count = thin(grid.found, count, wanted, 0)
            pairs = extended(pairs, size, grid.found, count)
            size += count
        if size > MOST_PAIRS or (size and place == orders - 1):
            for row in hungarian(pairs[:size], True):
                grid.chosen[matched] = pairs[row]
                take(grid, pairs[row].driver)
                matched += 1
            size = 0
    return matched


@compiled
def closest_first(grid: Grid, market: Market, priority: Floats) -> int:
    """Take the best pair again and again: by priority, then the shorter pickup, the older order, the lower driver.

    A pair is taken in the end if each is the other's best, so this follows chains of best partners until two agree.
    """
    orders, matched, chord = len(market.waiting), 0, chord_of(market.radius_km)
    if not fill(grid, market):
        return matched
    settled, chain = np.zeros(orders, np.bool_), np.empty(orders, np.intp)
    for first in range(orders):
        chain[0], length = first, 0 if settled[first] else 1
        while length:
            place = chain[length - 1]
            count = near(grid, market, place, market.radius_km, 1, 0.0)
            best = place
            if count:
                pair = grid.found[nearest_of(grid.found, count, 0.0)]
                best = _best_order(market, pair, priority, settled, chord)
                if best == place:
                    grid.chosen[matched] = pair
                    take(grid, pair.driver)
                    matched += 1
            if best == place:
                settled[place], length = True, length - 1
            else:
                chain[length], length = best, length + 1
    return matched


@compiled(inner=True, allocates=False)
def _best_order(market: Market, pair: Record, priority: Floats, settled: Bools, chord: float) -> int:
    """The open order that is best for a pair's driver, which may be the pair's own."""
    best, best_km = pair.entry, pair.km
    for place in range(len(market.waiting)):
        if settled[place] or priority[place] < priority[best]:
            continue
        km = pickup_km(market, market.origins[market.waiting[place].order], pair.driver, chord)
        better = priority[place] > priority[best] or km < best_km or (km == best_km and place < best)
        if better and km < math.inf and not is_barred(market, market.waiting[place], pair.driver):
            best, best_km = place, km
    return best
