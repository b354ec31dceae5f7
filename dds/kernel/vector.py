"""Many nights, played in step. The loop of `compiled_scheduler.py` schedules their transitions."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from dds.arrays import Floats, Ints, Records, read_only
from dds.compiled import unchecked
from dds.errors import InputError, RuleError
from dds.kernel import compiled_scheduler
from dds.kernel.between_transitions import ask_for_cells, with_compliance_draws
from dds.kernel.clock import DECISION, tick
from dds.kernel.compiled_curves import Curves
from dds.kernel.decisions import (
    Matches,
    Moves,
    check_idle,
    check_matchable,
    check_targets,
    checked_matches,
    checked_moves,
)
from dds.kernel.initial_state import blank_states, lay_out, stacked_curves
from dds.kernel.log import EVENT, Tally, blank_tally
from dds.kernel.parallel_rows import core_count, share
from dds.kernel.result import Result
from dds.kernel.score_inputs import Outcomes, on_shift_s
from dds.kernel.snapshot import OrderBook, Snapshot, snapshot_of
from dds.kernel.state import BUSY, IDLE, Market, State, copied, copy_into, new_grid, state_of
from dds.kernel.vector_view import Present
from dds.kernel.view import View
from dds.kernel.view_tables import BusyTable, IdleTable, OrderTable
from dds.scenario.night import Night
from dds.scenario.orders_and_shifts import Orders
from dds.scenario.rules import Rules

Table = TypeVar("Table", OrderTable, IdleTable, BusyTable)

_ORDERS_AT_ONCE = 16_000  # laid out or scored together: NumPy's calls then cost little, and its arrays stay in cache
_DRIVERS_A_THREAD = 5000  # with fewer, waking a thread takes about as long as its work
_MOST_THREADS = 8


class VectorSimulation:
    """`Simulation` for a list of `nights` of one scenario, with the same results order by order.

    `drivers`, `busy` and `orders` are a view's tables for all the nights, with a column `night`. With no `threads`, it
    takes as many cores as the nights can keep busy. It can be copied and pickled.
    """

    _states: State
    _schedule: compiled_scheduler.Schedule

    def __init__(self, nights: Sequence[Night], threads: int | None = None) -> None:
        self._wanted_threads = threads
        self.restart(nights)

    def restart(self, nights: Sequence[Night]) -> None:
        """Begin other nights, in the same memory. Views and results of the last ones stay as they are."""
        nights, wanted, old = list(nights), self._wanted_threads, vars(self).copy()
        _check_alike(nights)
        vars(self).clear()
        self.nights, self.city, self.rules, self._wanted_threads = nights, nights[0].city, nights[0].rules, wanted
        self._began_s = time.perf_counter()
        self._states = states = blank_states(nights, old=old.get("_states"))
        self.driver_count: int = states.drivers.shape[1]
        """Of the night that has the most. Arrays by driver have so many columns."""
        self.threads = _thread_count(wanted, len(self), states.drivers.size)
        self._in_blocks(lambda rows: lay_out(states, nights, rows))
        self._schedule = compiled_scheduler.new_schedule(
            states, blank_tally(states, old["_schedule"].tally if "_schedule" in old else None)
        )
        self.decision, self.matched, self._end = -1, True, first_decision_after(self.rules)
        self._books: dict[int, OrderBook] = {}
        self._rngs: dict[tuple[int, bool], np.random.Generator] = {}
        self._lasting: dict[Any, Any] = {}

    def __len__(self) -> int:
        return len(self.nights)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_scratch"}

    @property
    def now_s(self) -> float:
        return max(self.decision, 0) * float(self.rules.step_s)

    @property
    def repositioning(self) -> bool:
        """False from the end of the duration, when only matching goes on."""
        return self.decision < self._end

    def advance(self, decisions: int = 1, match: bool = True) -> bool:
        """Run on by some decisions, under the AB-circle. False when every night is over.

        It stops early at the end of the duration. Without `match`, the last decision's matching is left to `match`.
        """
        until = self.decision + max(decisions, 1)
        self._play(min(until, self._end) if self.repositioning else until, match)
        return self.repositioning or bool((self._schedule.cursors["stage"] != compiled_scheduler.OVER).any())

    def match(self, matches: Sequence[Matches | None] | None = None) -> None:
        """Offer each night's matches, or by default the AB-circle's, after `advance(match=False)`."""
        if matches is None:
            return self._play(self.decision, True)
        pairs = [checked_matches(Matches([], []) if each is None else each) for each in self._one_each(matches)]
        for night, (orders, drivers) in enumerate(pairs):
            if len(orders):
                check_matchable(self.view(night), orders, drivers)
        orders, drivers = (np.concatenate(ids) for ids in zip(*pairs, strict=True))
        return self.offer(np.cumsum([0, *(len(ids) for ids, _ in pairs)]), orders, drivers)

    def offer(self, starts: Ints, orders: Ints, drivers: Ints) -> None:
        """`match` for pairs that are known to be allowed, end to end. Each night's begin at its row of `starts`."""
        if self.matched:
            raise RuleError("this decision's matches are made already; call advance(match=False) first")
        self._each(
            compiled_scheduler.offer, self._schedule, *(np.array(each, np.intp) for each in (starts, orders, drivers))
        )
        self._play(self.decision, True)

    def move(self, targets: Floats | Sequence[Moves | None]) -> None:
        """Give drivers new targets: each night's `Moves`, or an array of (nights, `driver_count`, 2).

        In an array, NaN leaves a driver's target as it is, and so does any row of a driver who is not idle.
        """
        if not isinstance(targets, np.ndarray):
            targets = self._targets_of(targets)
        targets = np.ascontiguousarray(targets, float)
        if targets.shape != (len(self), self.driver_count, 2):
            raise RuleError(f"targets must have the shape {len(self), self.driver_count, 2}, not {targets.shape}")
        self.steer(check_targets(targets))

    def steer(self, targets: Floats) -> None:
        """`move` for a contiguous array of floats that is known to be sound."""
        states = self._states
        if self.repositioning:
            known, spells = states.compliance_draws.shape[1], states.progress["spells"]
            if self._some_ignore and spells.max() > known:
                draws = with_compliance_draws(states.compliance_draws, self.nights, spells.max())
                self._take_on(states._replace(compliance_draws=draws))
            self._each(
                compiled_scheduler.steer, self.city.travel.ways, self.city.region, np.arange(self.driver_count), targets
            )

    def view(self, night: int) -> View:
        """One night as it is now. Its `rng` is matching's stream until the matches are made, then repositioning's."""
        snapshot = snapshot_of(state_of(self._states, night), self._book(night))
        snapshot = snapshot._replace(
            now_s=self.now_s, log=copied(snapshot.log[: len(snapshot.log) * self._some_decline])
        )
        return View(snapshot, self.rng(night, not self.matched))

    def rng(self, night: int, matching: bool) -> np.random.Generator:
        """A night's random stream for a strategy's matching, or for its repositioning."""
        if (night, matching) not in self._rngs:
            part = "strategy.match" if matching else "strategy.reposition"
            self._rngs[night, matching] = self.nights[night].streams.rng(part)
        return self._rngs[night, matching]

    def present(self) -> Present:
        """All the nights as they are now, for `dds.agents` and the environments."""
        states, rules = self._states, self.rules
        terms = self.now_s, float(rules.radius_km), rules.same_cell, float(self.city.travel.factor)
        markets = Market(*terms, states.extra_km, states.origins, states.waiting, states.drivers, states.log)
        counts = states.progress["waiting"][:, 0].copy(), states.progress["arrived"][:, 0].copy()
        idle = self._schedule.cursors["idle"].copy(), self._schedule.idle_rows
        return Present(self.city, rules, markets, *counts, *idle, self.view, self._details, self._lasting, self.threads)

    @property
    def drivers(self) -> IdleTable:
        """`view.drivers` of all the nights, end to end, with the further column `night`."""
        return self._driver_table(IdleTable, IDLE)

    @property
    def busy(self) -> BusyTable:
        """Likewise for `view.busy`."""
        return self._driver_table(BusyTable, BUSY)

    @property
    def orders(self) -> OrderTable:
        """Likewise for `view.orders`."""
        waiting, (starts, book) = self._states.progress["waiting"][:, 0], self._joined_book
        night, place = (np.arange(waiting.max()) < waiting[:, None]).nonzero()
        return self._table(OrderTable, book, starts[night] + self._states.waiting["order"][night, place], night)

    def so_far(self, name: str) -> NDArray[Any]:
        """By night and driver: `served`, `income`, `reposition_km` or `profit` so far.

        An order and its fare count from the match, and are taken back if it is cancelled.
        """
        tally, states = self._schedule.tally.drivers, self._states
        if name in ("served", "income"):
            return tally["jobs" if name == "served" else "fares"].copy()
        km = tally["reposition_km"] + states.drivers["moved_km"] - states.duties["logged_km"]
        if name == "reposition_km":
            return km
        if name != "profit" or not self.rules.pay:
            raise InputError("profit needs the scenario's `pay`" if name == "profit" else f"{name} is not counted")
        worked_s = on_shift_s(states.shifts, km.shape, min(self.now_s, self.rules.duration_s))
        return tally["fares"] - self.rules.pay.of(tally["fares"], worked_s, km + tally["pickup_km"])

    def finish(self) -> None:
        """Let the AB-circle play the rest of every night, with no new moves."""
        decision = max(self.decision, self._end)
        self._play(compiled_scheduler.NEVER, True)
        self.decision = decision

    def scores(self) -> dict[str, Floats]:
        """Play out the nights, and give each score as an array by night. Compute times are left out."""
        self.finish()
        states, tally = self._states, self._schedule.tally

        def scored(rows: slice) -> dict[str, Any]:
            parts = states.terms[rows], states.orders[rows], states.shifts[rows], Tally(*(each[rows] for each in tally))
            return Outcomes(self.city, self.rules, *parts).all_scores()

        blocks = self._in_blocks(scored)
        return {
            name: np.concatenate([block[name] for block in blocks]) for name in blocks[0] if np.ndim(blocks[0][name])
        }

    def result(self, night: int) -> Result:
        """`finish`, and give one night's whole result."""
        if (self._schedule.cursors["stage"] != compiled_scheduler.OVER).any():
            self.finish()
        state = state_of(self._states, night)
        sizes = len(state.orders), len(state.drivers), len(state.shifts)
        tally = Tally(*(copied(each[night, :size]) for each, size in zip(self._schedule.tally, sizes, strict=True)))
        state = state._replace(terms=copied(state.terms), shifts=copied(state.shifts), log=copied(state.log))
        return Result(self.nights[night], state, tally, 0.0, self._began_s, {})

    def _play(self, until: int, matching: bool) -> None:
        self.decision, self.matched, cursors = until, matching, self._schedule.cursors
        while self._each(
            compiled_scheduler.play, self._schedule, self.city.travel.ways, self.city.locator, until, matching
        ):
            states = self._states
            for night in (cursors["needs"] == compiled_scheduler.CELLS).nonzero()[0]:
                ask_for_cells(states.drivers[night], self.city)
            if (cursors["needs"] == compiled_scheduler.LOG).any():
                rows = states.log.shape[1]
                log = np.empty((len(self), 2 * rows), EVENT)
                copy_into(log[:, :rows], states.log)
                states.progress["spare_log"] += rows
                self._take_on(states._replace(log=log))

    def _each(self, kernel: Callable[..., int], *arguments: Any) -> int:
        """Run one of the loop's functions on all nights, and add up what it counts."""
        states, run = self._scratch, unchecked(kernel, self._states, 0, 0, *arguments)
        return sum(share(lambda thread, *rows: run(states[thread], *rows, *arguments), len(self), self.threads))

    def _in_blocks(self, work: Callable[[slice], Any]) -> list[Any]:
        # Threads take turns at Python between NumPy's calls, so they need longer calls.
        size = max(_ORDERS_AT_ONCE * (1 if self.threads == 1 else 4) // max(self._states.orders.shape[1], 1), 1)

        def part(_: int, first: int, last: int) -> list[Any]:
            return [work(slice(start, min(start + size, last))) for start in range(first, last, size)]

        return [block for blocks in share(part, len(self), self.threads) for block in blocks]

    def _driver_table(self, kind: type[Table], status: int) -> Table:
        drivers = self._states.drivers.ravel()
        rows = (drivers["status"] == status).nonzero()[0]
        return self._table(kind, self._book(0), np.arange(len(rows)), rows // self.driver_count, drivers.take(rows))

    def _table(self, kind: type[Table], book: OrderBook, rows: Ints, night: Ints, drivers: Any = None) -> Table:
        table = kind(Snapshot(self.now_s, 0.0, book, 0, range(0), *[drivers] * 3), rows)
        vars(table)["night"] = read_only(night)
        return table

    def _book(self, night: int) -> OrderBook:
        if night not in self._books:
            drawn, origins = self.nights[night], copied(state_of(self._states, night).origins)
            self._books[night] = OrderBook(self.city, drawn.believed_rules or drawn.rules, drawn.orders, None, origins)
        return self._books[night]

    @cached_property
    def _joined_book(self) -> tuple[Ints, OrderBook]:
        """Where each night's orders begin, and a book of them all."""
        rows = [np.arange(len(night.orders)) for night in self.nights]
        orders = Orders.join([night.orders for night in self.nights])
        return np.cumsum([0, *map(len, rows)]), OrderBook(self.city, self.rules, orders, np.concatenate(rows))

    def _take_on(self, states: State) -> None:
        self._states = states
        vars(self).pop("_scratch", None)

    @cached_property
    def _scratch(self) -> list[State]:
        """The states, with scratch space for each thread."""
        states = self._states
        others = range(1, self.threads)
        return [
            states,
            *(states._replace(outbox=states.outbox.copy(), grid=new_grid(self.driver_count)) for _ in others),
        ]

    @cached_property
    def _some_decline(self) -> bool:
        return any(self.rules.decline_by_group)

    @cached_property
    def _some_ignore(self) -> bool:
        return bool(self._states.terms["some_ignore"].any())

    def _details(self) -> tuple[Records, Curves]:
        return self._states.orders, stacked_curves([night.believed_rules or night.rules for night in self.nights])

    def _targets_of(self, moves: Sequence[Moves | None]) -> Floats:
        targets = np.full((len(self), self.driver_count, 2), math.nan)
        for night, each in enumerate(self._one_each(moves)):
            if each is not None:
                drivers, points = checked_moves(each)
                check_idle(self.view(night), drivers, "moved")
                targets[night, drivers] = points
        return targets

    def _one_each(self, answers: Sequence[Any]) -> Sequence[Any]:
        if not isinstance(answers, Sequence) or len(answers) != len(self):
            raise RuleError(f"there must be a list with an entry for each of {len(self)} nights, not {answers!r:.80}")
        return answers


def first_decision_after(rules: Rules) -> int:
    """The number of the first decision that is not within the duration."""
    decision, end = max(int(rules.duration_s / rules.step_s) - 1, 0), tick(float(rules.duration_s), DECISION)
    while tick(decision * float(rules.step_s), DECISION) < end:
        decision += 1
    return decision


def _check_alike(nights: list[Night]) -> None:
    if not nights or not all(isinstance(night, Night) for night in nights):
        raise InputError("give a list of one or more nights, such as [scenario.night(seed) for seed in range(8)]")
    city, ours = nights[0].city, nights[0].rules
    own = {name: getattr(ours, name) for name in ("start", "empty_traffic", "loaded_traffic")}
    others = {id(night.rules): night.rules for night in nights if night.rules is not ours}.values()
    if any(night.city is not city for night in nights) or any(replace(rules, **own) != ours for rules in others):
        raise InputError("nights that are played together must come from one scenario")


def _thread_count(threads: int | None, nights: int, drivers: int) -> int:
    if threads is None:
        return max(min(core_count(), _MOST_THREADS, nights, drivers // _DRIVERS_A_THREAD), 1)
    if not isinstance(threads, int | np.integer) or threads < 1:
        raise InputError(f"threads is a whole number from 1, not {threads!r}")
    return min(int(threads), nights)
