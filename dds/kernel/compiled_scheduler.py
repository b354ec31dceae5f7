"""The compiled scheduler: a heap of events for each night. It calls the transitions, and holds no rule of its own.

Each public function does its work for the nights from `first` to `last`, so that threads can share them out.
"""

from typing import NamedTuple

import numpy as np

from dds.arrays import Floats, Ints, Record, Records, record
from dds.compiled import compiled
from dds.kernel import transitions
from dds.kernel.clock import DECISION, tick
from dds.kernel.log import Tally, add_up
from dds.kernel.state import IDLE, NONE, State, compiled_state_of
from dds.space.cell_locator import Locator
from dds.space.compiled_city import Region
from dds.space.position_en_route import Ways

NEVER = 2**63 - 1

# What a night does next, and what it may be waiting for.
BEGIN, ADVANCE, MATCH, OVER = range(4)
NOTHING, CELLS, LOG = range(3)

CURSOR = record(
    decision=int,  # the number of the latest
    queued=int,
    tallied=int,  # rows of the log
    idle=int,  # a count of drivers
    stage=np.int8,
    needs=np.int8,
    halted=bool,
    by_circles=bool,  # whether the AB-circle made the latest matches
)

part = compiled(inner=True, allocates=False)


class Schedule(NamedTuple):
    """A row for each night."""

    cursors: Records
    heaps: Ints
    """Rows of (tick, code), from row 1."""
    tally: Tally
    idle_rows: Ints
    """Of the idle drivers. The thread that plays a night lists them, while they are in its core's cache."""


def new_schedule(states: State, tally: Tally) -> Schedule:
    cursors = np.zeros(len(states.terms), CURSOR)
    cursors["decision"] = NONE
    heaps = np.empty((len(cursors), len(states.outbox) + 1, 2), np.int64)
    return Schedule(cursors, heaps, tally, np.empty(states.drivers.shape, np.int32))


@compiled(allocates=False)
def play(
    states: State,
    first: int,
    last: int,
    schedule: Schedule,
    ways: Ways | None,
    locator: Locator,
    until: int,
    matching: bool,
) -> int:
    """Play to decision `until` under the AB-circle, which makes that one's matches too if `matching`.

    A night stops short when it `needs` something of Python. Those are counted, and the same call goes on with them.
    """
    stopped, totals = 0, schedule.tally
    for night in range(first, last):
        state, cursor = compiled_state_of(states, night), schedule.cursors[night]
        cursor.needs = _play(state, cursor, schedule.heaps[night], ways, locator, until, matching)
        stopped += cursor.needs != NOTHING
        add_up(state, Tally(totals.orders[night], totals.drivers[night], totals.shifts[night]), cursor.tallied)
        cursor.tallied = state.progress[0].logged
        cursor.idle = _list_idle(state.drivers, schedule.idle_rows[night])
    return stopped


@compiled(allocates=False)
def offer(states: State, first: int, last: int, schedule: Schedule, starts: Ints, orders: Ints, drivers: Ints) -> int:
    """Make each night's matches, which begin at its row of `starts`. Count the nights whose matches break a rule."""
    refused = 0
    for night in range(first, last):
        state, cursor, pairs = (
            compiled_state_of(states, night),
            schedule.cursors[night],
            slice(starts[night], starts[night + 1]),
        )
        if cursor.stage == MATCH:
            posted = transitions.match_pairs(state, orders[pairs], drivers[pairs])
            _post(state, cursor, schedule.heaps[night], posted)
            cursor.stage, cursor.by_circles, refused = ADVANCE, False, refused + (posted < 0)
    return refused


@compiled(allocates=False)
def steer(states: State, first: int, last: int, ways: Ways | None, region: Region, rows: Ints, targets: Floats) -> int:
    """`targets` is by night and driver, and `rows` counts the drivers."""
    for night in range(first, last):
        state = compiled_state_of(states, night)
        transitions.steer(state, ways, region, rows[: len(state.drivers)], targets[night])
    return 0


@part
def _play(
    state: State, cursor: Record, heap: Ints, ways: Ways | None, locator: Locator, until: int, matching: bool
) -> int:
    progress, terms = state.progress[0], state.terms[0]
    end = tick(terms.duration_s, DECISION)
    if cursor.stage == BEGIN:
        _post(state, cursor, heap, transitions.post_pending(state))
        cursor.stage = ADVANCE
    while cursor.stage == MATCH or (cursor.stage == ADVANCE and cursor.decision < until):
        if cursor.stage == ADVANCE:
            _post(state, cursor, heap, transitions.close_decision(state))
            cursor.decision += 1
            if cursor.by_circles:
                next_tick = heap[1, 0] if cursor.queued else NEVER
                cursor.decision = min(transitions.next_busy_decision(state, cursor.decision, next_tick), until)
            now_s, cursor.stage = cursor.decision * terms.step_s, MATCH
            now = tick(now_s, DECISION)
            while True:  # one call of `fire` for all three cases, since it is compiled in
                halting = now >= end and not cursor.halted
                before = end if halting else NEVER if cursor.stage == OVER else now
                while cursor.queued and heap[1, 0] < before:
                    _post(state, cursor, heap, transitions.fire(state, ways, _pop(cursor, heap)))
                if halting:
                    transitions.halt(state, ways)
                    cursor.halted = True
                elif cursor.stage == OVER:
                    return NOTHING
                elif transitions.open_decision(state, now_s) or not cursor.halted:
                    break
                else:
                    cursor.stage = OVER
        if progress.waiting or cursor.decision == until:
            transitions.settle(state, ways, cursor.decision == until)
            if terms.same_cell and transitions.find_cells(state, locator):
                return CELLS
        if terms.some_decline and progress.spare_log < progress.waiting:
            return LOG
        if cursor.decision == until and not matching:
            break
        if progress.waiting:
            _post(state, cursor, heap, transitions.match_by_circles(state))
        cursor.stage, cursor.by_circles = ADVANCE, True
    return NOTHING


@part
def _post(state: State, cursor: Record, heap: Ints, count: int) -> None:
    for row in range(count):
        cursor.queued += 1
        at, when = cursor.queued, state.outbox[row, 0]
        while at > 1 and heap[at >> 1, 0] > when:
            heap[at, 0], heap[at, 1], at = heap[at >> 1, 0], heap[at >> 1, 1], at >> 1
        heap[at, 0], heap[at, 1] = when, state.outbox[row, 1]


@part
def _pop(cursor: Record, heap: Ints) -> int:
    code, last, at = heap[1, 1], cursor.queued, 1
    cursor.queued -= 1
    while 2 * at < last:
        child = 2 * at + (heap[2 * at + 1, 0] < heap[2 * at, 0])
        if heap[child, 0] >= heap[last, 0]:
            break
        heap[at, 0], heap[at, 1], at = heap[child, 0], heap[child, 1], child
    heap[at, 0], heap[at, 1] = heap[last, 0], heap[last, 1]
    return code


@part
def _list_idle(drivers: Records, rows: Ints) -> int:
    count = 0
    for row in range(len(drivers)):
        rows[count] = row
        count += drivers[row].status == IDLE
    return count
