"""A night's state: plain arrays with named fields, which the transitions of `transitions.py` change."""

from typing import Any, NamedTuple

import numpy as np

from dds.arrays import Floats, Ints, Records, record
from dds.compiled import compiled
from dds.kernel.compiled_curves import Curves
from dds.space.sphere import SPOT, Spots

OFFLINE, IDLE, BUSY = range(3)
NONE = -1

TERMS = record(
    order_count=int,
    shift_count=int,
    driver_count=int,
    duration_s=float,
    step_s=float,
    radius_km=float,
    inner_radius_km=float,
    chord=float,  # of the radius, or a little more
    same_cell=bool,
    factor=float,  # on the straight line: see `Travel`
    cancel_delay_s=float,
    dropoff_handover_s=float,
    decline_key=np.uint64,  # fixes every pair's draw
    some_decline=bool,
    some_ignore=bool,  # moves
)

ORDER = record(
    destination=SPOT,
    arrived_s=float,
    due_s=float,
    deadline_s=float,
    handover_s=float,
    trip_s=float,
    cancel_draw=float,
    fare=float,
    trip_km=float,
    follows_traffic=bool,
    impatient=bool,  # it would give up before `max_wait`
)

SHIFT = record(
    driver=int,
    following=int,  # the same driver's next shift, or NONE
    ending=int,  # in row k, the row of the k-th shift to end
    start_s=float,
    end_s=float,
    spot=SPOT,
    group=int,
    speed_kmh=float,
    mileage_limit_km=float,
    move_cost=float,
    compliance=float,
)

PROGRESS = record(
    now_s=float,  # of the latest decision
    tick=int,  # of the same
    settled_s=float,  # when moving drivers were last placed
    arrived=int,  # orders so far
    arrived_before=int,  # by the decision before
    arrived_now=int,  # by the latest decision
    waiting=int,  # entries in the list, gone or not
    gone=int,
    started=int,  # shifts so far
    ended=int,
    moving=int,
    logged=int,
    spare_log=int,  # rows that declines can take
    posted=int,
    freed=int,  # drivers who have become idle since the latest decision
    declined_s=float,  # of the latest decline
    spells=int,  # the most that any driver has had
)

WAITING = record(
    order=int,
    last_decline=int,  # a row of the log, or NONE
    declined_s=float,
    gone=bool,
    passed_by=bool,  # an idle driver has been in reach at a decision
    unreached=bool,  # it is known that none is now, so a search can skip it
    give_up_posted=bool,
)

DRIVER = record(
    id=int,
    status=np.int32,
    group=np.int32,
    spot=SPOT,  # of a busy driver, where the job is to end
    target_lat=float,
    target_lng=float,
    target_s=float,
    speed_kmh=float,
    mileage_limit_km=float,
    moved_km=float,
    move_cost=float,
    shift_end_s=float,
    free_s=float,  # when a busy driver is to be free, or when an idle one became so
    declined_s=float,
)
"""What a dispatcher knows of a driver."""

LEG = record(start=SPOT, end=SPOT, start_s=float, km=float, speed_kmh=float)
"""A ride at one speed: a move, or the way to a pickup."""

DUTY = record(
    moving=bool,
    on_shift=bool,
    cancelled=bool,  # whether the job is going to be
    shift=int,  # the latest to start
    spells=int,  # idle ones, so far
    moved_before_km=float,  # when the leg began
    logged_km=float,  # the part of `moved_km` that the log has
    leg=LEG,
    order=int,
    reached_s=float,
    trip_start_s=float,
    dropoff_s=float,
    end_s=float,  # of the job, by a drop-off's handover or a cancellation
    end_tick=int,
)
"""The rest of a driver's state, which no view shows."""

CANDIDATE = record(x=float, y=float, z=float, driver=np.int32, square=np.int32)  # NONE once taken
PAIR = record(entry=int, driver=int, km=float)  # an entry of the waiting list, a row of the drivers, and the pickup
FRAME = record(u=int, v=int, low_u=float, low_v=float, size=float, columns=int, lines=int, count=int, free=int)


class Grid(NamedTuple):
    """Scratch space: the idle drivers by square, what a search finds, and a decision's matches and moves."""

    frame: Records
    first: Ints
    """By square, where its part of `candidates` begins."""
    candidates: Records
    idle: Records
    """The candidates by row, before they are sorted."""
    slot: Ints
    """By driver, the place among `candidates`."""
    found: Records
    chosen: Records
    movers: Ints
    ends: Spots
    """Two rows: where each of the `movers` is, and is sent."""


class Market(NamedTuple):
    """What a matcher searches, in the kernel and in a view alike."""

    now_s: float
    radius_km: float
    same_cell: bool
    factor: float
    extra_km: Floats
    origins: Spots
    waiting: Records
    drivers: Records
    log: Records


class State(NamedTuple):
    """The first six never change. An order's or a driver's id is its row.

    The states of many nights are one `State` whose arrays, padded to one size, have a row for each night. They share
    `extra_km` and the last two, which are scratch space.
    """

    terms: Records
    curves: Curves
    extra_km: Floats
    origins: Spots
    orders: Records
    shifts: Records
    """By start."""
    progress: Records
    waiting: Records
    """Oldest first."""
    drivers: Records
    duties: Records
    log: Records
    compliance_draws: Floats
    """By idle spell, then by driver."""
    outbox: Ints
    """Rows of (tick, code): the events that the last transition wants scheduled."""
    grid: Grid


def state_of(states: State, night: int) -> State:
    """One of many nights. It shares their memory."""
    terms, curves = states.terms[night], states.curves
    orders, shifts, drivers = terms[0].order_count, terms[0].shift_count, terms[0].driver_count
    return State(
        terms,
        Curves(curves.first[night], curves.time_s[night], curves.value[night]),
        states.extra_km,
        states.origins[night][:orders],
        states.orders[night][:orders],
        states.shifts[night][:shifts],
        states.progress[night],
        states.waiting[night],
        states.drivers[night][:drivers],
        states.duties[night][:drivers],
        states.log[night],
        states.compliance_draws[night],
        states.outbox,
        states.grid,
    )


compiled_state_of = compiled(inner=True, allocates=False)(state_of)


def new_grid(driver_count: int) -> Grid:
    squares = (int(np.sqrt(driver_count + 1)) + 2) ** 2
    return Grid(
        frame=np.empty(1, FRAME),
        first=np.empty(squares + 2, np.int32),
        candidates=np.empty(driver_count, CANDIDATE),
        idle=np.empty(driver_count, CANDIDATE),
        slot=np.empty(driver_count, np.int32),
        found=np.empty(driver_count, PAIR),
        chosen=np.empty(driver_count, PAIR),
        movers=np.empty(driver_count, np.intp),
        ends=np.empty((2, driver_count), SPOT),
    )


def new_drivers(*shape: int) -> Records:
    """Drivers who are offline, with ids from 0 along the last axis."""
    drivers = np.zeros(shape, DRIVER)
    drivers["id"] = np.arange(shape[-1])
    drivers["target_lat"] = drivers["target_lng"] = drivers["target_s"] = drivers["declined_s"] = np.nan
    return drivers


def copied(records: Records) -> Records:
    """`records.copy()`, which goes field by field and takes 4 to 10 times as long."""
    return np.frombuffer(bytearray(records.view(np.uint8)), records.dtype)


def copy_into(out: Records, records: Records) -> None:
    """`out[:] = records`, likewise."""
    whole = np.dtype((np.void, out.itemsize))
    out.view(whole)[:] = records.view(whole)


def reused(old: Any, shape: tuple[int, ...], kind: np.dtype[Any]) -> Records:
    """`old` if it is an array of this shape, or else an empty one."""
    return old if old is not None and old.shape == shape else np.empty(shape, kind)
