"""Choosing pairs so that no order or driver is in two: the cheapest choice, or first come first served.

SciPy's dense solver needs every order × every driver, and its sparse one takes longer to call than a
small decision takes in all. So this is the Hungarian method on a list of pairs.
"""

import heapq
import math

import numpy as np

from dds.arrays import Floats, Ints
from dds.compiled import compiled
from dds.kernel.reach import bucket_sort


def cheapest(left: Ints, right: Ints, cost: Floats, most_pairs: bool) -> Ints:
    """The indexes of the pairs with the least total cost, among the largest choices if `most_pairs`."""
    if len(cost) == 0 or (len(cost) == 1 and most_pairs):
        return np.arange(len(cost))
    return _cheapest(left, right, cost, most_pairs)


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
def _renumbered(ends: Ints) -> tuple[Ints, int]:
    """The same ends numbered from 0 with no gaps, and how many there are."""
    number, renumbered, count = np.zeros(ends.max() + 1, np.intp), np.empty(len(ends), np.intp), 0
    for i in range(len(ends)):
        if not number[ends[i]]:
            count += 1
            number[ends[i]] = count
        renumbered[i] = number[ends[i]] - 1
    return renumbered, count


@compiled
def _cheapest(left: Ints, right: Ints, cost: Floats, most_pairs: bool) -> Ints:
    """Add the rows one at a time, each along its shortest augmenting path."""
    (row_of, rows), (column_of, columns) = _renumbered(left), _renumbered(right)
    if rows > columns:  # a search that finds no free column is the slow kind
        row_of, rows, column_of, columns = column_of, columns, row_of, rows
    starts, pairs = bucket_sort(row_of, rows)
    # Each row has a column of its own, which stands for staying unmatched; its pair is -1.
    least, most = cost.min(), cost.max()
    unmatched_cost = most + (most - least) * rows + 1 if most_pairs else 0.0
    size = columns + rows
    price, distance = np.zeros(size), np.full(size, math.inf)
    holder, came_from, came_by = np.full(size, -1), np.full(size, -1), np.full(size, -1)
    held, held_by = np.full(rows, -1), np.full(rows, -1)
    settled, reached = np.zeros(size, np.bool_), np.full(size, -1)
    for root in range(rows):
        heap, row, row_distance, reached_count = [(math.inf, size)], root, 0.0, 0
        best_free = math.inf
        while row >= 0:
            for slot in range(starts[row], starts[row + 1] + 1):
                pair = pairs[slot] if slot < starts[row + 1] else -1
                column = column_of[pair] if pair >= 0 else columns + row
                offer = row_distance + (cost[pair] if pair >= 0 else unmatched_cost) - price[column]
                if offer < min(distance[column], best_free) and not settled[column]:
                    if distance[column] == math.inf:
                        reached[reached_count] = column
                        reached_count += 1
                    distance[column], came_from[column], came_by[column] = offer, row, pair
                    heapq.heappush(heap, (offer, column + size * (holder[column] >= 0)))  # free ones first
                    if holder[column] < 0:
                        best_free = offer
            column = heapq.heappop(heap)[1] % size
            while settled[column]:
                column = heapq.heappop(heap)[1] % size
            settled[column], row = True, holder[column]
            if row >= 0:
                row_distance = distance[column] + price[column] - cost[held_by[row]]
        shortest = distance[column]
        for other in reached[:reached_count]:
            if settled[other]:
                price[other] += distance[other] - shortest
            distance[other], settled[other] = math.inf, False
        while column >= 0:
            row = came_from[column]
            holder[column], held_by[row] = row, came_by[column]
            held[row], column = column, held[row]
    count = 0
    for pair in held_by:
        if pair >= 0:
            held[count] = pair
            count += 1
    return held[:count]
