"""Recording one night, so that the report can play it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dds.arrays import Bools, Floats, Ints, Points
from dds.kernel.log import Event
from dds.kernel.result import Result
from dds.kernel.simulation import Simulation
from dds.results.hex_map import SIDE, hex_map_of
from dds.space.sphere import points_of

MOST_DRIVERS, MOST_ORDERS = 1000, 15_000
LONGEST_S = 86_400
FRAMES = 600
OFF, IDLE, FETCHING, CARRYING = range(4)
_SEEN, _SHIFT_START, _MATCH, _AT_ORIGIN, _TRIP_START, _DROP_OFF, _FREE, _SHIFT_END = range(8)


class Replay:
    """Pass `watch` to `play`, then call `arrays`. It covers a run's first day, and a sample of a large city."""

    def __init__(self) -> None:
        self._next_s = 0.0
        self._rank: Ints | None = None
        self._seen: list[Floats] = []

    def watch(self, simulation: Simulation) -> None:
        """Note where the drivers are, up to `FRAMES` times a night."""
        span_s = min(simulation.night.rules.duration_s, LONGEST_S)
        if self._next_s <= simulation.now_s <= span_s:
            self._next_s += span_s / FRAMES
            if self._rank is None:
                self._rank = _ranks(len(simulation.night.driver_ids))
            # In an open city a job runs straight from one of its events to the next.
            idle = simulation.view().drivers
            ids, points = simulation.positions() if simulation.night.city.travel.ways else (idle.id, idle.position)
            kept = self._rank[ids] < MOST_DRIVERS
            self._seen.append(_events(_SEEN, ids[kept], simulation.now_s, points[kept]))

    def arrays(self, result: Result) -> dict[str, NDArray[Any]]:
        """The recording. Times are steps of the span, and places are the map's.

        `tracks`: rows of (time, x, y, state), by driver and time, with `track_ends` between drivers. A driver
        goes straight from one row to the next, in the first one's state.
        `orders`: rows of (arrival, pickup or giving up, x, y, served).
        Both are shuffled, in the same way under every strategy, so that any first few are a fair sample.
        `tally`: over all orders, how many had come, been matched for good and been lost at each of `FRAMES` + 1 times.
        `about`: the span in seconds, the night's drivers, and its orders in the span.
        """
        night = result.night
        orders, served, hex_map = night.orders, result.served, hex_map_of(night.city)
        gave_up_s = result.ended_s
        decided_s = np.where(served, result.matched_s, gave_up_s)
        span_s = min(decided_s.max(initial=night.rules.duration_s), LONGEST_S + night.rules.max_wait_s)
        count = int(orders.arrived_s.searchsorted(span_s, "right"))
        shown = _ranks(count).argsort()[:MOST_ORDERS]
        times_s = np.column_stack([orders.arrived_s, np.where(served, result.picked_up_s, gave_up_s)])[shown]
        frames_s = np.linspace(0, span_s, FRAMES + 1)
        happened_s = orders.arrived_s, decided_s[served], decided_s[~served]
        driver, tracks = self._tracks(result, span_s)
        columns = _steps(times_s, span_s), hex_map.place(orders.origin[shown]), served[shown]
        return {
            "tracks": tracks,
            "track_ends": np.bincount(driver).cumsum().astype(np.int32),
            "orders": np.column_stack(columns).astype(np.uint16),
            "tally": np.array([np.sort(each).searchsorted(frames_s, "right") for each in happened_s], np.int32),
            "about": np.array([span_s, len(night.driver_ids), count]),
        }

    def _tracks(self, result: Result, span_s: float) -> tuple[Ints, NDArray[np.uint16]]:
        rank = _ranks(len(result.night.driver_ids))
        events = _all_events(result, self._seen, rank < MOST_DRIVERS, span_s)
        # The sort is stable, so what happens at one moment stays in the order of `_all_events`.
        events = events[np.lexsort((events[:, 2].round(3), rank[events[:, 1].astype(np.intp)]))]
        kind = events[:, 0]
        on_shift = np.cumsum((kind == _SHIFT_START).astype(int) - (kind == _SHIFT_END)) > 0
        of_job = (kind >= _MATCH) & (kind <= _FREE)
        stage = kind[np.maximum.accumulate(np.where(of_job, np.arange(len(kind)), 0))]  # of the latest job
        on_job = (stage >= _MATCH) & (stage < _FREE)
        state = np.select([on_job & (stage < _TRIP_START), on_job, on_shift], [FETCHING, CARRYING, IDLE], OFF)
        kept = ~on_job | of_job | (kind == _SEEN)
        events, state = events[kept], state[kept]
        last_placed = np.maximum.accumulate(np.where(np.isnan(events[:, 3]), 0, np.arange(len(events))))
        driver, time_s = rank[events[:, 1].astype(np.intp)], events[:, 2]
        place = hex_map_of(result.night.city).place(events[last_placed, 3:]).astype(float)
        rows = np.column_stack([time_s / span_s * SIDE, place, state])
        kept = _cut_at_end(driver, rows) & ~_on_the_way(driver, rows)
        return driver[kept], np.rint(rows[kept]).astype(np.uint16)


def _ranks(count: int) -> Ints:
    """Each row's place in a fixed shuffle."""
    return np.random.default_rng(0).permutation(count)


def _steps(times_s: Floats, span_s: float) -> Floats:
    return np.rint(np.minimum(times_s / span_s, 1) * SIDE)


def _events(kind: int, drivers: Ints, times_s: Floats | float, points: Points | float = np.nan) -> Floats:
    """Rows of (kind, driver, time_s, lat, lng). With no point, the driver is where last seen."""
    events = np.empty((len(drivers), 5))
    events[:, 0], events[:, 1], events[:, 2], events[:, 3:] = kind, drivers, times_s, points
    return events


def _all_events(result: Result, seen: list[Floats], shown: Bools, span_s: float) -> Floats:
    orders, shifts = result.night.orders, result.night.shifts
    shifts = shifts.take(shown[shifts.driver])
    log = result.log
    matches = log[(log["kind"] == Event.MATCHED) & (log["time_s"] <= span_s)]
    matches = matches[shown[matches["driver"]]]
    jobs, driver, served = matches["order"], matches["driver"], result.served[matches["order"]]
    cancellations, end = log[log["kind"] == Event.CANCELLED], orders.destination.copy()
    end[cancellations["order"]] = points_of(cancellations)
    free_s = result.ended_s[jobs] + result.night.rules.dropoff_handover_s * served
    stages = (
        _events(_MATCH, driver, matches["time_s"], points_of(matches)),
        _events(_AT_ORIGIN, driver, result.picked_up_s[jobs], orders.origin[jobs]),
        _events(_TRIP_START, driver, result.trip_start_s[jobs], orders.origin[jobs]),
        _events(_DROP_OFF, driver, result.dropped_off_s[jobs], end[jobs]),
        _events(_FREE, driver, free_s, end[jobs]),
    )
    steps = np.stack(stages, axis=1).reshape(-1, 5)
    # Leave out what never happened, and stays of no length.
    stay = np.isin(steps[:, 0], (_AT_ORIGIN, _DROP_OFF)) & (steps[:, 2] == np.roll(steps[:, 2], -1))
    steps = steps[~(np.isnan(steps[:, 2]) | stay)]
    starts = _events(_SHIFT_START, shifts.driver, shifts.start_s, shifts.position)
    ends = _events(_SHIFT_END, shifts.driver, np.minimum(shifts.end_s, shifts.start_s + 2 * span_s))
    return np.concatenate([starts, *seen, steps, ends])


def _cut_at_end(driver: Ints, rows: Floats) -> Bools:
    """Pull each driver's first row past the end back to the end, and say which rows are left to show."""
    late = rows[:, 0] > SIDE
    first = 1 + (late[1:] & ~late[:-1] & (np.diff(driver) == 0)).nonzero()[0]
    before, after = rows[first - 1], rows[first]
    share = (SIDE - before[:, :1]) / (after[:, :1] - before[:, :1])
    rows[first] = before + share * (after - before) * [1, 1, 1, 0]
    rows[first, 0], late[first] = SIDE, False
    return ~late


def _on_the_way(driver: Ints, rows: Floats) -> Bools:
    """The rows that say nothing new: the driver was standing, or riding straight on at one speed."""
    step = np.diff(rows, axis=0)
    alike = (np.diff(driver) == 0) & (step[:, 3] == 0) & (step[:, 0] > 0)
    elapsed = np.where(alike, step[:, 0], 1)[:, None]
    velocity, still = step[:, 1:3] / elapsed, (step[:, 1] == 0) & (step[:, 2] == 0)
    swerve = np.abs(np.diff(velocity, axis=0) * np.minimum(elapsed[1:], elapsed[:-1])).max(axis=1, initial=0)
    needless = np.zeros(len(rows), bool)
    # Places are rounded, so a straight ride swerves by up to two steps.
    needless[1:-1] = alike[1:] & alike[:-1] & (swerve <= 2.01) & (still[1:] == still[:-1])
    needless[1:-1] &= rows[2:, 0] <= SIDE  # a track's last row within the span must stay
    return needless
