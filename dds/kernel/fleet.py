"""The drivers during a run: shifts, jobs and repositioning."""

import math

import numpy as np
import simpy

from dds.arrays import Floats, Ints, Points
from dds.kernel import riding
from dds.kernel.book import UNKNOWN_CELL
from dds.kernel.clock import DROP_OFF, SHIFT_END, SHIFT_START, Clock, tick, ticks
from dds.kernel.riding import FREE_S, MOVED_KM, SHIFT_COLUMNS, SPEED_KMH, TARGET_LAT, TARGET_LNG
from dds.scenario.night import Night
from dds.space.sphere import CELL, LAT, LNG, NODE, SPOT_SIZE, Spots


class Fleet:
    """Arrays with a row per driver; a driver's id is the row. A busy driver's spot is where the job ends."""

    def __init__(self, night: Night, clock: Clock) -> None:
        self.city, self._night, self._clock = night.city, night, clock
        count = len(night.driver_ids)
        self.spots: Spots = np.zeros((count, SPOT_SIZE))
        self.state: Floats = np.zeros((count, riding.STATE_SIZE))
        self.state[:, TARGET_LAT : TARGET_LNG + 1] = math.nan
        self.idle, self.busy, self.moving = np.zeros((3, count), bool)
        self.changed = False
        self._legs = np.empty((count, 2, SPOT_SIZE))
        self._on_shift = [False] * count
        self._earlier_km = np.zeros(count)
        self._steered = False  # whether anyone may be moving
        self._settled_s = 0.0

        shifts = night.shifts.take(np.argsort(night.shifts.start_s, kind="stable"))
        self._driver: list[int] = shifts.driver.tolist()
        self._starts, self._ends = ticks(shifts.start_s, SHIFT_START), ticks(shifts.end_s, SHIFT_END)
        self._end_s: list[float] = shifts.end_s.tolist()
        self._first_spot = self.city.travel.spots(shifts.position)
        self._first_spot[:, CELL] = UNKNOWN_CELL
        terms = shifts.speed_kmh, shifts.mileage_limit_km, shifts.end_s, shifts.group, shifts.move_cost
        self._terms = np.column_stack([*terms, np.zeros(len(shifts))])

        self._shift_compliance = shifts.compliance
        self._fickle = bool((shifts.compliance < 1).any())
        self._compliance, self._spells, self._heeds = np.ones(count), [0] * count, np.ones(count, bool)
        self._luck: list[Floats] = []

    def open(self) -> None:
        """Schedule the first shift. Each schedules the next."""
        if self._starts:
            self._clock.at(self._starts[0], self._start_shift, 0)

    @property
    def reposition_km(self) -> Floats:
        return np.asarray(self._earlier_km + self.state[:, MOVED_KM])

    def settle(self, now_s: float) -> None:
        """Bring every moving driver's spot up to `now_s`."""
        if self._steered and now_s != self._settled_s:
            drivers = self.moving.nonzero()[0]
            self._settled_s, self._steered = now_s, bool(len(drivers))
            if self._steered:
                self._ride(drivers, now_s)
                self.changed = True

    def halt(self) -> None:
        """Stop all repositioning where the end of the run's duration found it."""
        self.settle(self._night.rules.duration_s)
        self._stop(self.moving.nonzero()[0])
        self._steered = False

    def steer(self, drivers: Ints, targets: Points, now_s: float) -> None:
        self.settle(now_s)
        if self._fickle:
            drivers, targets = drivers[self._heeds[drivers]], targets[self._heeds[drivers]]
        inside = self.city.contains(targets)
        if not inside.all():
            targets[~inside] = self.city.cut_at_edge(self.spots[drivers[~inside], LAT : LNG + 1], targets[~inside])
        travel = self.city.travel
        arrays = self.spots, self.state, self._legs, self.moving
        riding.steer(drivers, travel.spots(targets), now_s, *arrays, travel.factor, travel.extra_km)
        self._steered, self._settled_s = True, now_s

    def start_job(self, driver: int, now_s: float, pickup_km: float, trip_s: float, end: Spots, decision: int) -> float:
        """Send a driver to a pickup and on to `end`. Returns the time of the pickup."""
        picked_up_s: float = now_s + pickup_km / self.state.item(driver, SPEED_KMH) * 3600
        if self._steered:
            self._stop(driver)
        self.idle[driver], self.busy[driver] = False, True
        self.spots[driver] = end
        self.state[driver, FREE_S] = picked_up_s + trip_s
        self._clock.at(max(tick(picked_up_s + trip_s, DROP_OFF), decision + 1), self._drop_off, driver)
        return picked_up_s

    def locate(self, drivers: Ints, spots: Spots) -> None:
        """Fill in the unknown cells in a copy of some drivers' spots, and remember those that still hold."""
        unknown = (spots[:, CELL] == UNKNOWN_CELL).nonzero()[0]
        if len(unknown):
            drivers, points = drivers[unknown], spots[unknown, LAT : LNG + 1]
            spots[unknown, CELL] = cells = self.city.locate(points)
            still = (self.spots[drivers, LAT : LNG + 1] == points).all(axis=1)
            self.spots[drivers[still], CELL] = cells[still]

    def _ride(self, drivers: Ints, now_s: float) -> None:
        travel = self.city.travel
        now_s = min(now_s, self._night.rules.duration_s)
        riding.ride(drivers, now_s, self.spots, self.state, self._legs, self.moving, travel.nodes, travel.next_node)
        if travel.snap is not None:
            self.spots[drivers, NODE] = travel.snap(self.spots[drivers, LAT : LNG + 1])

    def _stop(self, drivers: int | Ints) -> None:
        self.moving[drivers] = False
        self.state[drivers, TARGET_LAT : TARGET_LNG + 1] = math.nan

    def _start_shift(self, event: simpy.Event) -> None:
        shift: int = event.value  # type: ignore[assignment]
        driver = self._driver[shift]
        if moved_km := self.state.item(driver, MOVED_KM):
            self._earlier_km[driver] += moved_km
        self.state[driver, :SHIFT_COLUMNS] = self._terms[shift]
        self._on_shift[driver] = True
        if self._fickle:
            self._compliance[driver] = self._shift_compliance[shift]
        if not self.busy[driver]:  # else the last shift's job is still under way, and ends somewhere else
            self.spots[driver] = self._first_spot[shift]
            self._become_idle(driver)
        if self._end_s[shift] < math.inf:
            self._clock.at(self._ends[shift], self._end_shift, shift)
        if shift + 1 < len(self._starts):
            self._clock.at(self._starts[shift + 1], self._start_shift, shift + 1)

    def _end_shift(self, event: simpy.Event) -> None:
        shift: int = event.value  # type: ignore[assignment]
        driver = self._driver[shift]
        if self._steered and self.moving[driver]:
            self._ride(np.array([driver]), self._end_s[shift])
            self._stop(driver)
        self._on_shift[driver] = self.idle[driver] = False

    def _drop_off(self, event: simpy.Event) -> None:
        driver: int = event.value  # type: ignore[assignment]
        self.busy[driver] = False
        if self._on_shift[driver]:
            self._become_idle(driver)

    def _become_idle(self, driver: int) -> None:
        self.idle[driver] = self.changed = True
        if self._fickle:
            # A driver's k-th idle spell has the same luck under every strategy.
            spell = self._spells[driver]
            if spell == len(self._luck):
                self._luck.append(self._night.fleet_streams.rng("compliance", spell).random(len(self.idle)))
            self._heeds[driver] = self._luck[spell][driver] < self._compliance[driver]
            self._spells[driver] += 1
