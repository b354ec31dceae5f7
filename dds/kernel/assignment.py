"""Choosing pairs so that no order or driver is in two: the cheapest choice, or first come first served.

SciPy's dense solver needs every order × every driver, and its sparse one takes longer to call than a
small decision takes in all. So this is the Hungarian method on a list of pairs.
"""

import heapq
import math

import numpy as np

from dds.arrays import Floats, Ints, Records, record
from dds.compiled import compiled
from dds.kernel.state import NONE, PAIR

_ARC = record(row=int, column=int, following=int)  # a pair, and the next one of its row
_ROW = record(first=int, column=int, pair=int)  # its first pair, and what it holds
_COLUMN = record(price=float, distance=float, holder=int, came_from=int, came_by=int, settled=bool)


def cheapest(left: Ints, right: Ints, cost: Floats, most_pairs: bool) -> Ints:
    """The indexes of the pairs with the least total cost, among the largest choices if `most_pairs`."""
    pairs = np.empty(len(cost), PAIR)
    pairs["entry"], pairs["driver"], pairs["km"] = left, right, cost
    return hungarian(pairs, bool(most_pairs))


@compiled
def first_free(left: Ints, right: Ints, turns: Ints) -> Ints:
    """The indexes in `turns` whose two ends are still free when their turn comes."""
    left_used, right_used = np.zeros(left.max() + 1, np.bool_), np.zeros(right.max() + 1, np.bool_)
    chosen, count = np.empty(len(left_used), np.intp), 0
    for pair in turns:
        if not (left_used[left[pair]] or right_used[right[pair]]):
            left_used[left[pair]] = right_used[right[pair]] = True
            chosen[count] = pair
            count += 1
    return chosen[:count]


@compiled
def hungarian(pairs: Records, most_pairs: bool) -> Ints:
    """`cheapest` for pairs whose cost is their `km`. It adds the rows one at a time, by shortest augmenting paths."""
    if len(pairs) <= most_pairs:
        return _filled(len(pairs), 0)
    arcs, row_count, column_count = _numbered(pairs)
    # Each row has a column of its own, which stands for staying unmatched; its pair is NONE.
    size, least, most = column_count + row_count, math.inf, -math.inf
    rows, columns, reached = np.empty(row_count, _ROW), np.empty(size, _COLUMN), _filled(size, NONE)
    for each in rows:
        each.first = each.column = each.pair = NONE
    for each in columns:
        each.price, each.distance, each.holder, each.settled = 0.0, math.inf, NONE, False
    for pair in range(len(pairs) - 1, -1, -1):
        arcs[pair].following, rows[arcs[pair].row].first = rows[arcs[pair].row].first, pair
        least, most = min(least, pairs[pair].km), max(most, pairs[pair].km)
    unmatched_cost = most + (most - least) * row_count + 1 if most_pairs else 0.0

    for root in range(row_count):
        heap, row, row_distance, reached_count, best_free = [(math.inf, size)], root, 0.0, 0, math.inf
        while row != NONE:
            pair = rows[row].first
            while True:
                at = arcs[pair].column if pair != NONE else column_count + row
                column = columns[at]
                offer = row_distance + (pairs[pair].km if pair != NONE else unmatched_cost) - column.price
                if offer < min(column.distance, best_free) and not column.settled:
                    if column.distance == math.inf:
                        reached[reached_count] = at
                        reached_count += 1
                    column.distance, column.came_from, column.came_by = offer, row, pair
                    heapq.heappush(heap, (offer, at + size * (column.holder != NONE)))  # free ones first
                    if column.holder == NONE:
                        best_free = offer
                if pair == NONE:
                    break
                pair = arcs[pair].following
            at = heapq.heappop(heap)[1] % size
            while columns[at].settled:
                at = heapq.heappop(heap)[1] % size
            columns[at].settled, row = True, columns[at].holder
            if row != NONE:
                row_distance = columns[at].distance + columns[at].price - pairs[rows[row].pair].km
        shortest = columns[at].distance
        for i in range(reached_count):
            column = columns[reached[i]]
            if column.settled:
                column.price += column.distance - shortest
            column.distance, column.settled = math.inf, False
        while at != NONE:
            row = columns[at].holder = columns[at].came_from
            rows[row].pair = columns[at].came_by
            rows[row].column, at = at, rows[row].column

    count = 0
    for each in rows:
        if each.pair != NONE:
            reached[count] = each.pair
            count += 1
    return reached[:count]


@compiled(inner=True)
def _numbered(pairs: Records) -> tuple[Records, int, int]:
    """The pairs with their ends numbered from 0 with no gaps, and the number of rows and of columns.

    The rows are the fewer ends, since a search that finds no free column is the slow kind.
    """
    arcs, most_left, most_right, lefts, rights = np.empty(len(pairs), _ARC), 0, 0, 0, 0
    for pair in pairs:
        most_left, most_right = max(most_left, pair.entry), max(most_right, pair.driver)
    left, right = _filled(most_left + 1, NONE), _filled(most_right + 1, NONE)
    for pair in pairs:
        if left[pair.entry] == NONE:
            left[pair.entry], lefts = lefts, lefts + 1
        if right[pair.driver] == NONE:
            right[pair.driver], rights = rights, rights + 1
    for i in range(len(pairs)):
        one, other = left[pairs[i].entry], right[pairs[i].driver]
        arcs[i].row, arcs[i].column = (other, one) if lefts > rights else (one, other)
    return arcs, min(lefts, rights), max(lefts, rights)


@compiled(inner=True)
def _filled(size: int, value: int) -> Ints:
    array = np.empty(size, np.intp)
    for i in range(size):
        array[i] = value
    return array
