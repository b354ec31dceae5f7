"""One night, played one decision at a time."""

import time
import weakref
from datetime import datetime
from functools import cached_property
from os import PathLike

import numpy as np

from dds.arrays import Floats, Ints
from dds.errors import RuleError
from dds.kernel.book import Book
from dds.kernel.clock import DECISION, Clock, tick
from dds.kernel.decisions import Matches, Moves, checked_matches, checked_moves
from dds.kernel.fleet import Fleet
from dds.kernel.matching import stage_b
from dds.kernel.reach import pickup_km, search
from dds.kernel.result import Job, Result
from dds.kernel.view import View, World, metric_of
from dds.scenario.load import load
from dds.scenario.night import Night
from dds.scenario.scenario import Scenario
from dds.space.sphere import LAT, LNG, Spots


class Simulation:
    """The kernel. At each decision, match first and then move:

    simulation = dds.Simulation(scenario, seed=0)  # or a night
    while simulation.advance():
        simulation.match()  # the AB-circle, or your own Matches
        simulation.move(policy(simulation.view()))
    result = simulation.result()
    """

    def __init__(
        self, night: Night | Scenario | str | PathLike[str], seed: int = 0, start: datetime | str | None = None
    ) -> None:
        night = night if isinstance(night, Night | Scenario) else load(night)
        self._began_s = time.perf_counter()
        self.night = night = night.night(seed, start) if isinstance(night, Scenario) else night
        self.now_s = 0.0
        self.repositioning = True
        """False from the end of the duration, when only matching goes on."""
        self.jobs: list[Job] = []
        """Every match so far: (order, driver, matched_s, picked_up_s, pickup_km)."""
        self._rules, self._clock = night.rules, Clock()
        self._book, self._fleet = Book(night, self._clock), Fleet(night, self._clock)
        self._world = World(night.city, night.rules, self._book, self._fleet)
        self._metric = metric_of(night.city, night.rules)
        self._decisions, self._tick, self._end = 0, -1, tick(night.rules.duration_s, DECISION)
        self._matched = self._over = False
        self._views: list[weakref.ref[View]] = []
        self._book.open()
        self._fleet.open()

    @property
    def reposition_km(self) -> float:
        """What the whole fleet has ridden so far."""
        self._fleet.settle(self.now_s)
        return float(self._fleet.reposition_km.sum())

    def advance(self) -> bool:
        """Run to the next decision. False when the night is over."""
        if self._views:
            self._freeze_views()
        if self._over:
            return False
        self.now_s = self._decisions * self._rules.step_s
        self._decisions += 1
        self._tick = tick(self.now_s, DECISION)
        self._matched = False
        self._book.expect(self._tick)
        if self.repositioning and self._tick >= self._end:
            self._clock.run_before(self._end)
            self._fleet.halt()
            self.repositioning = False
        self._clock.run_before(self._tick)
        if self.repositioning or self._book.waiting:
            return True
        self._over = True
        return False

    def view(self) -> View:
        """The night as it is now. Its `rng` is matching's stream until `match` is called, then repositioning's."""
        view = View(self._world, self.now_s, self._move_rng if self._matched else self._match_rng)
        self._views.append(weakref.ref(view))
        return view

    def match(self, matches: Matches | None = None) -> None:
        """Carry out `matches`, by default the AB-circle's. One that is not allowed raises `RuleError`; none is made."""
        if self._views:
            self._freeze_views()
        if matches is not None:
            self._match_checked(matches)
        elif self._book.waiting:
            self._match_by_circles()
        self._matched = True

    def move(self, moves: Moves | None) -> None:
        """Give drivers new targets. Raises `RuleError`, and does nothing, if a move is not allowed."""
        if moves is not None:
            if self._views:
                self._freeze_views()
            drivers, targets = checked_moves(moves, self._fleet.idle)
            if self.repositioning and len(drivers):
                self._fleet.steer(drivers, targets, self.now_s)

    def result(self, strategy_s: float = 0.0) -> Result:
        """The outcome. If the night is not over, the AB-circle plays the rest with no new moves."""
        while self.advance():
            self.match()
        self._clock.run()
        return Result(self.night, self.jobs, self._fleet.reposition_km, strategy_s, self._began_s)

    @cached_property
    def _match_rng(self) -> np.random.Generator:
        return self.night.streams.rng("strategy.match")

    @cached_property
    def _move_rng(self) -> np.random.Generator:
        return self.night.streams.rng("strategy.reposition")

    def _freeze_views(self) -> None:
        """A view reads the live state, so one that is still held must take its copy before anything changes."""
        for reference in self._views:
            if (view := reference()) is not None:
                view.freeze()
        self._views.clear()

    def _match_by_circles(self) -> None:
        book, fleet, rules = self._book, self._fleet, self._rules
        fleet.settle(self.now_s)
        # The AB-circle leaves no pair in reach, so there is nothing to do until someone comes or moves.
        if not (book.changed or fleet.changed):
            return
        book.changed = fleet.changed = False
        drivers = fleet.idle.nonzero()[0]
        if len(drivers):
            orders = np.fromiter(book.waiting, np.intp)
            origins, spots = book.origins.take(orders, axis=0), self._driver_spots(drivers)
            found = search(origins, spots, rules.inner_radius_km, rules.radius_km, len(orders), self._metric)
            if len(found[1]):
                order, driver, km = stage_b(*found)
                self._start_jobs(orders[order], drivers[driver], km)

    def _match_checked(self, matches: Matches) -> None:
        orders, drivers = checked_matches(matches, self._book.waiting, self._fleet.idle)
        if not len(orders):
            return
        self._fleet.settle(self.now_s)
        origins, spots = self._book.origins.take(orders, axis=0), self._driver_spots(drivers)
        km = pickup_km(origins, spots, self._rules.radius_km, self._metric)
        if km[worst := km.argmax()] == np.inf:
            apart_km = self.night.city.straight_km(origins[worst, LAT : LNG + 1], spots[worst, LAT : LNG + 1])
            reach = "in one cell" if self._rules.same_cell else f"within the radius of {self._rules.radius_km:g} km"
            raise RuleError(
                f"order {orders[worst]} and driver {drivers[worst]}, {apart_km:.3f} km apart, are out of reach; "
                f"a pair must be {reach} and joined by a path, as those of view.pairs() are"
            )
        self._start_jobs(orders, drivers, km)

    def _driver_spots(self, drivers: Ints) -> Spots:
        spots = self._fleet.spots.take(drivers, axis=0)
        if self._rules.same_cell:
            self._fleet.locate(drivers, spots)
        return spots

    def _start_jobs(self, orders: Ints, drivers: Ints, pickups_km: Floats) -> None:
        book, now_s = self._book, self.now_s
        for order, driver, km in zip(orders.tolist(), drivers.tolist(), pickups_km.tolist(), strict=True):
            del book.waiting[order]
            trip_s, end = book.orders.trip_s.item(order), book.destinations[order]
            picked_up_s = self._fleet.start_job(driver, now_s, km, trip_s, end, self._tick)
            self.jobs.append((order, driver, now_s, picked_up_s, km))
