"""The log of a run, and what it says of each order, driver and shift."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from dds.arrays import Records, record
from dds.compiled import compiled, unchecked
from dds.kernel.state import NONE, State, copy_into, reused


class Event(IntEnum):
    """The kinds of row in a result's log, such as `MATCHED`, `DECLINED` and `SERVED`.

    A row's `lat` and `lng` are where the driver is when it is written.
    """

    DECLINED = 0
    """An offer with a pickup of `km`. `earlier` is the same order's decline before it."""
    MATCHED = 1
    """An offer accepted. The pickup of `km` is to end at `until_s`."""
    CANCELLED = 2
    """After a match, and `km` of the way."""
    SERVED = 3
    """A trip from `time_s` to `until_s`, written when its driver is free."""
    UNREACHED = 4
    """An order gave up that had no idle driver in reach at any decision."""
    PASSED_BY = 5
    """An order gave up that had."""
    MOVED = 6
    """The `km` of repositioning in an idle spell that has ended."""
    SHIFT_ENDED = 7


DECLINED, MATCHED, CANCELLED, SERVED, UNREACHED, PASSED_BY, MOVED, SHIFT_ENDED = map(int, Event)

EVENT = record(
    time_s=float,
    until_s=float,
    km=float,
    lat=float,
    lng=float,
    kind=np.int32,
    order=np.int32,
    driver=np.int32,
    shift=np.int32,
    earlier=np.int32,
)

ORDER_TALLY = record(
    end=np.int32,  # the kind of its last event
    driver=np.int32,
    shift=np.int32,
    declines=np.int32,
    matched_s=float,
    reached_s=float,
    trip_start_s=float,
    end_s=float,  # the drop-off, the cancellation or the giving up
    pickup_km=float,
)
DRIVER_TALLY = record(
    jobs=int,  # counted at the match, and taken back at a cancellation
    fares=float,  # of those
    income=float,  # of the jobs that are over
    pickup_km=float,
    reposition_km=float,
    carrying_s=float,
    overtime_s=float,
)
SHIFT_TALLY = record(
    lat=float,  # where its driver finished
    lng=float,
    home_lat=float,  # where it began: as listed, or at the end of a job that was under way
    home_lng=float,
)

_NO_EVENT = np.array((NONE, NONE, NONE, 0, *[math.nan] * 5), ORDER_TALLY)


class Tally(NamedTuple):
    """A log added up by order, by driver and by shift. That of many nights has a row for each."""

    orders: Records
    drivers: Records
    shifts: Records


def blank_tally(state: State, old: Tally | None = None) -> Tally:
    orders = reused(old and old.orders, state.orders.shape, ORDER_TALLY)
    copy_into(orders, _NO_EVENT)
    shifts, listed = np.zeros(state.shifts.shape, SHIFT_TALLY), state.shifts["spot"]
    shifts["home_lat"], shifts["home_lng"] = listed["lat"], listed["lng"]
    return Tally(orders, np.zeros(state.drivers.shape, DRIVER_TALLY), shifts)


def tally(state: State) -> Tally:
    """Of one night's whole log."""
    totals = blank_tally(state)
    unchecked(add_up, state, totals, 0)(state, totals, 0)
    return totals


@compiled(allocates=False, forceinline=True)
def add_up(state: State, tally: Tally, since: int) -> None:
    """Add the rows of the log from `since` on."""
    (orders, drivers, finishes), shifts, terms = tally, state.shifts, state.terms
    for event in state.log[since : state.progress[0].logged]:
        if event.kind == MOVED:
            drivers[event.driver].reposition_km += event.km
            continue
        if event.kind == SHIFT_ENDED:
            finishes[event.shift].lat, finishes[event.shift].lng = event.lat, event.lng
            continue
        order = orders[event.order]
        order.end, order.end_s = event.kind, event.time_s
        if event.kind == DECLINED:
            order.declines += 1
        elif event.kind == MATCHED:
            order.driver, order.shift, order.pickup_km = event.driver, event.shift, event.km
            order.matched_s, order.reached_s = event.time_s, event.until_s
            drivers[event.driver].jobs += 1
            drivers[event.driver].fares += state.orders[event.order].fare
        elif event.kind == CANCELLED or event.kind == SERVED:
            driver, free_s, fare = drivers[event.driver], event.time_s, state.orders[event.order].fare
            if event.kind == CANCELLED:
                order.pickup_km, driver.jobs, driver.fares = event.km, driver.jobs - 1, driver.fares - fare
            else:
                order.trip_start_s, order.end_s, driver.income = event.time_s, event.until_s, driver.income + fare
                free_s = event.until_s + terms[0].dropoff_handover_s
            driver.pickup_km += order.pickup_km
            shift, off_s = order.shift, order.matched_s
            while shift != NONE and shifts[shift].start_s <= free_s:  # each shift that the job reaches into
                start_s, end_s = shifts[shift].start_s, shifts[shift].end_s
                driver.overtime_s += max(start_s - off_s, 0.0)
                if event.kind == SERVED:
                    until_s = min(min(end_s, event.until_s), terms[0].duration_s)
                    driver.carrying_s += max(until_s - max(start_s, event.time_s), 0.0)
                finishes[shift].lat, finishes[shift].lng = event.lat, event.lng  # unless it ends later
                if shift != order.shift and start_s < free_s:
                    finishes[shift].home_lat, finishes[shift].home_lng = event.lat, event.lng
                shift, off_s = shifts[shift].following, end_s
            driver.overtime_s += max(free_s - off_s, 0.0)
