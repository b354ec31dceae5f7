"""One night, played one decision at a time. SimPy schedules the transitions of `transitions.py`."""

import copy
import math
import time
from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np

from dds.arrays import Ints, Points, Records, read_only
from dds.compiled import unchecked
from dds.errors import InputError
from dds.kernel import transitions
from dds.kernel.between_transitions import ask_for_cells, with_compliance_draws
from dds.kernel.clock import DECISION, tick
from dds.kernel.decisions import Matches, Moves, check_idle, check_matchable, checked_matches, checked_moves
from dds.kernel.fork import forked_night
from dds.kernel.initial_state import Saved, initial_state, saved
from dds.kernel.log import tally
from dds.kernel.result import Result
from dds.kernel.simpy_scheduler import Scheduler
from dds.kernel.snapshot import OrderBook, Snapshot, snapshot_of
from dds.kernel.state import IDLE, OFFLINE, State
from dds.kernel.view import View
from dds.scenario.load import load
from dds.scenario.night import Night
from dds.scenario.scenario import Scenario
from dds.space.position_en_route import Ways
from dds.space.sphere import SPOT, points_of


class Simulation:
    """One night, a decision at a time. `night` is a `Night`, or a scenario with a `seed` and a `start`.

    It has `now_s`, `log` and `repositioning`, which is false after the duration. It can be copied and pickled.
    """

    _state: State
    _ways: Ways | None
    _some_ignore: bool
    _waiting: int
    _snapshot: Snapshot | None

    def __init__(
        self,
        night: Night | Scenario | str | PathLike[str],
        seed: int | None = None,
        start: datetime | str | None = None,
    ) -> None:
        night = night if isinstance(night, Night | Scenario) else load(night)
        self._began_s = time.perf_counter()
        if isinstance(night, Scenario):
            night = night.night(0 if seed is None else seed, start)
        elif seed not in (None, night.streams.seed) or start is not None:
            raise InputError("a night is drawn already, so it takes no seed or start; ask the scenario for another")
        self.now_s = 0.0
        self.repositioning = True
        """False from the end of the duration, when only matching goes on."""
        self.deciding = self.matched = False
        """Whether it stands at a decision, and whether that decision's matching is done."""
        self._decisions, self._over, self._moving = 0, False, False
        self._take_on(night)

    def __getstate__(self) -> dict[str, Any]:
        """What changes in the state is enough: the rest of it, and SimPy's queue, follow from that and the night."""
        kept = ("night", "now_s", "repositioning", "deciding", "matched", "_decisions", "_over", "_moving", "_began_s")
        streams = {name: copy.deepcopy(rng) for name, rng in vars(self).items() if name.endswith("_rng")}
        return {name: getattr(self, name) for name in kept} | streams | {"_saved": saved(self._state)}

    def __setstate__(self, values: dict[str, Any]) -> None:
        vars(self).update(values)
        self._take_on(self.night, vars(self).pop("_saved"))

    @property
    def log(self) -> Records:
        """What has happened so far: a row for each `dds.Event`."""
        return read_only(self._state.log[: self._progress("logged")])

    def advance(self) -> bool:
        """Run to the next decision. False when the night is over."""
        if self._over:
            return False
        scheduler = self._scheduler
        if self._waiting and (posted := self._close_decision()):
            scheduler.post(posted)
        self.now_s = now_s = self._decisions * self._step_s
        self._decisions += 1
        until = self._tick(now_s, DECISION)
        if self.repositioning and until >= self._end:
            scheduler.run_before(self._end)
            scheduler.call(transitions.halt, self._ways)
            self.repositioning = self._moving = False
        scheduler.run_before(until)
        self._waiting, self._snapshot, self.matched = self._open_decision(now_s), None, False
        self.deciding = self.repositioning or self._waiting > 0
        self._over = not self.deciding
        return self.deciding

    def view(self) -> View:
        """The night as it is now.

        Its `rng` is matching's stream until `match` is called, then repositioning's.
        """
        if self._snapshot is None:
            self._settle()
            self._snapshot = snapshot_of(self._state, self._book)
        return View(self._snapshot, self._move_rng if self.matched else self._match_rng)

    def match(self, matches: Matches | None = None) -> None:
        """Offer `matches`, by default the AB-circle's. One that is not allowed raises `RuleError`; none is made."""
        pairs = None if matches is None else checked_matches(matches)
        if self._waiting or (pairs and len(pairs[0])):
            self._settle()
            if self._some_decline and self._progress("spare_log") < self._waiting:
                self._take_on(self.night, saved(self._state))
            posted = (
                self._match_by_circles() if pairs is None else self._scheduler.call(transitions.match_pairs, *pairs)
            )
            if pairs and posted < 0:
                check_matchable(self.view(), *pairs)
            if posted or self._some_decline:
                self._scheduler.post(posted)
                self._snapshot = None
        self.matched = True

    def move(self, moves: Moves | None) -> None:
        """Give drivers new targets. Raises `RuleError`, and does nothing, if a move is not allowed."""
        if moves is None:
            return
        drivers, targets = checked_moves(moves)
        if not len(drivers):
            return
        state, city, status = self._state, self.night.city, self._state.drivers["status"]
        # A negative id views as a huge one.
        if drivers.view(np.uintp).max() >= len(status) or (status[drivers] != IDLE).any():
            check_idle(self.view(), drivers, "moved")
        if self.repositioning:
            self._settle()
            if self._some_ignore and (spells := self._progress("spells")) > len(state.compliance_draws):
                draws = with_compliance_draws(state.compliance_draws[None], [self.night], spells)
                self._state = state = state._replace(compliance_draws=draws[0])
            arguments = state, self._ways, None if city.surely_contains(targets) else city.region, drivers, targets
            unchecked(transitions.steer, *arguments)(*arguments)
            self._moving, self._snapshot = True, None

    def positions(self) -> tuple[Ints, Points]:
        """The ids of all drivers who are on shift or on a job, and where each is now."""
        self._settle()
        ids = (self._state.drivers["status"] != OFFLINE).nonzero()[0]
        spots = np.empty(len(ids), SPOT)
        self._scheduler.call(transitions.whereabouts, self._ways, ids, spots)
        return ids, points_of(spots)

    def fork(self, seed: int = 0) -> Self:
        """The same present, with a future drawn from the forecast.

        Orders and shifts still to come are drawn anew, and so is all that customers and drivers have yet to decide.
        Bookings that have been placed stay, under new ids.
        """
        past = self._progress("arrived"), self._progress("started")
        night, fork = forked_night(self.night, self.view(), *past, seed), object.__new__(type(self))
        values = {name: value for name, value in self.__getstate__().items() if not name.endswith("_rng")}
        vars(fork).update(values, _began_s=time.perf_counter())
        fork._take_on(night, vars(fork).pop("_saved"), redraw=True)
        return fork

    def result(self, strategy_s: float = 0.0, recorded: Mapping[str, float] | None = None) -> Result:
        """The `Result`. If the night is not over, the AB-circle plays the rest with no new moves.

        `strategy_s` is the time spent in the strategy, and `recorded` holds further scores.
        """
        if self.deciding and not self.matched:
            self.match()
        while self.advance():
            self.match()
            next_tick = min(self._scheduler.next_tick(), self._end)
            self._decisions = self._next_busy_decision(self._decisions, next_tick)
        self._scheduler.run_before(math.inf)
        return Result(self.night, self._state, tally(self._state), strategy_s, self._began_s, recorded or {})

    @cached_property
    def _match_rng(self) -> np.random.Generator:
        return self.night.streams.rng("strategy.match")

    @cached_property
    def _move_rng(self) -> np.random.Generator:
        return self.night.streams.rng("strategy.reposition")

    def _take_on(self, night: Night, progress: Saved | None = None, redraw: bool = False) -> None:
        """Lay a night out as a state, from its beginning or as far as it has got, and schedule it."""
        self.night, city, terms = night, night.city, night.rules
        self._state = state = initial_state(night, progress)
        self._book = OrderBook(city, night.believed_rules or terms, night.orders, origins=state.origins)
        if redraw:
            unchecked(transitions.redraw_cancellations, state)(state)
        self._ways, self._locator = city.travel.ways, city.locator if terms.same_cell else None
        self._scheduler = scheduler = Scheduler(state, self._ways)
        self._open_decision = scheduler.bound(transitions.open_decision, 0.0)
        self._close_decision = scheduler.bound(transitions.close_decision)
        self._match_by_circles = scheduler.bound(transitions.match_by_circles)
        self._next_busy_decision = scheduler.bound(transitions.next_busy_decision, 0, 0)
        self._tick = unchecked(tick, 0.0, DECISION)
        self._step_s, self._end = float(terms.step_s), self._tick(terms.duration_s, DECISION)
        self._some_decline, self._some_ignore = (state.terms[name].item() for name in ("some_decline", "some_ignore"))
        self._waiting = self._progress("waiting")
        self._snapshot = None

    def _progress(self, field: str) -> Any:
        return self._state.progress[field].item()

    def _settle(self) -> None:
        if self._moving:
            self._moving = self._scheduler.call(transitions.settle, self._ways, True) > 0
        if self._locator and self._scheduler.call(transitions.find_cells, self._locator):
            ask_for_cells(self._state.drivers, self.night.city)
