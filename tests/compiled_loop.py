"""A second scheduler for the kernel's transitions: one compiled loop with a heap, and no rule of its own."""

import numba
import numpy as np

from dds.kernel import rules
from dds.kernel.clock import DECISION, tick
from dds.kernel.initial import initial_state
from dds.kernel.result import Result

compiled = numba.njit(_nrt=False, forceinline=True)


@compiled
def post(heap, state, count):
    """Row 0 of the heap holds its size."""
    for row in range(count):
        heap[0, 0] = at = heap[0, 0] + 1
        while at > 1 and heap[at // 2, 0] > state.outbox[row, 0]:
            heap[at, 0], heap[at, 1], at = heap[at // 2, 0], heap[at // 2, 1], at // 2
        heap[at, 0], heap[at, 1] = state.outbox[row, 0], state.outbox[row, 1]


@compiled
def pop(heap):
    code, last, at = heap[1, 1], heap[0, 0], 1
    heap[0, 0] -= 1
    while 2 * at < last:
        child = 2 * at + (heap[2 * at + 1, 0] < heap[2 * at, 0])
        if heap[child, 0] >= heap[last, 0]:
            break
        heap[at, 0], heap[at, 1], at = heap[child, 0], heap[child, 1], child
    heap[at, 0], heap[at, 1] = heap[last, 0], heap[last, 1]
    return code


@compiled
def run_before(heap, state, ways, until):
    while heap[0, 0] and heap[1, 0] < until:
        post(heap, state, rules.fire(state, ways, pop(heap)))


@compiled
def loop(heap, state, ways, locator):
    end, decisions = tick(state.terms[0].duration_s, DECISION), 0
    post(heap, state, rules.post_pending(state))
    while True:
        now_s = decisions * state.terms[0].step_s
        run_before(heap, state, ways, tick(now_s, DECISION))
        if not rules.open_decision(state, now_s) and tick(now_s, DECISION) >= end:
            break
        if locator is not None:
            rules.find_cells(state, locator)
        post(heap, state, rules.match_by_circles(state))
        post(heap, state, rules.close_decision(state))
        decisions += 1
    run_before(heap, state, ways, 2**63 - 1)


def play(night):
    """`stay`, for a night whose declines fit the log's first room."""
    city, same_cell = night.city, night.rules.same_cell
    state = initial_state(night, city.spots(night.orders.origin, same_cell))
    loop(np.zeros((len(state.outbox) + 1, 2), int), state, city.travel.ways, city.locator if same_cell else None)
    return Result(night, state, 0, 0, {})
