"""The live dispatcher."""

import io
import math
import pickle
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from numbers import Real
from os import PathLike
from typing import Any
from zoneinfo import ZoneInfo

import cloudpickle
import numpy as np
import pandas as pd

from dds.arrays import Ints, Points
from dds.errors import InputError, RuleError
from dds.kernel.decisions import NO_MATCHES, check_idle, check_matchable, checked_matches, checked_moves
from dds.kernel.snapshot import Snapshot, after_offers
from dds.kernel.state import IDLE
from dds.kernel.strategy import Strategy, halves
from dds.kernel.view import View
from dds.live.check_tables import UNIX_TIME_S
from dds.live.service_state import Service, read_report
from dds.plugins.find import find
from dds.scenario.load import load
from dds.scenario.scenario import Scenario
from dds.scenario.streams import Streams
from dds.scenario.traffic import DAY_S
from dds.scenario.units import read_local_time
from dds.user_code.importing import UserFile


@dataclass(frozen=True)
class Plan:
    """What to do now, in the caller's ids."""

    matches: pd.DataFrame
    """`order` and `driver`: the offers to make."""
    moves: pd.DataFrame
    """`driver`, `lat` and `lng`: new targets. Other drivers keep theirs, and one sent to its own position stops."""


class Dispatcher:
    """Runs a strategy on a real service's state. Times are seconds from `start`, a local date and time.

    `seed` fixes the strategy's random draws. The strategy itself sees times from the beginning of the scenario's hours,
    and whole numbers for ids. Ties go to the lower driver id if ids are whole numbers, and otherwise to the earlier
    row.

    With `skip_bad_rows`, a row that cannot be used counts as missing, and `skipped` has the latest call's messages.
    """

    def __init__(
        self,
        scenario: Scenario | str | PathLike[str],
        strategy: str | Strategy | type[Strategy] = "stay",
        start: datetime | str | None = None,
        seed: int = 0,
        skip_bad_rows: bool = False,
    ) -> None:
        self.scenario = scenario = scenario if isinstance(scenario, Scenario) else load(scenario)
        spec = find(strategy)
        with spec.built() as built:
            self._strategy = strategy if isinstance(strategy, Strategy) else built
        self._seed, self._zone = seed, ZoneInfo(scenario.settings.timezone or "UTC")
        self._files = [half.source for half in spec.halves if isinstance(half.source, UserFile)]
        for file in self._files:
            file.spare = {}  # the rest of its folder may be the service's own code, which no pickle should hold
        self._files += [scenario.forecast.file] if scenario.forecast.file else []
        self._skips_bad_rows = skip_bad_rows
        self.skipped: list[str] = []
        self._name = strategy if isinstance(strategy, str) else str(self._strategy)
        self.start = self._local(start)
        known = self.start if self.start in scenario.starts else None
        self._service = Service(scenario, scenario.night(seed, known).driver_ids.tolist())
        self._now_s = -math.inf
        self._offered: tuple[Snapshot, Ints, Ints] | None = None
        self._repositioned = False
        self._begin_night(0.0)

    def __getstate__(self) -> bytes:
        """The user's files go first, since the classes of the state are imported from them."""
        pickler = cloudpickle.Pickler(stream := io.BytesIO())  # a strategy may hold a lambda, or be a script's own
        with _importable(self._files):
            pickler.dump(self._files)
            pickler.dump(vars(self))
        return stream.getvalue()

    def __setstate__(self, state: bytes) -> None:
        unpickler = pickle.Unpickler(io.BytesIO(state))
        for file in (files := unpickler.load()):
            file.spare = {}  # the service's own modules come from the disk
        with _importable(files):
            vars(self).update(unpickler.load())

    def decide(self, now_s: float, orders: Any, drivers: Any) -> Plan:
        """`match`, then `reposition` as if every offer is accepted."""
        return Plan(self.match(now_s, orders, drivers), self.reposition())

    def match(self, now_s: float, orders: Any, drivers: Any) -> pd.DataFrame:
        """The offers to make, given the orders that wait or have come since the last call, and the drivers on shift.

        A table that cannot be used raises `InputError`, and leaves the dispatcher as it was.
        """
        if not isinstance(now_s, Real) or not 0 <= now_s < UNIX_TIME_S:
            raise InputError(f"now_s is {now_s!r}; give seconds since {self.start}: from 0, and no Unix time")
        if now_s < self._now_s:
            raise InputError(f"now_s is {now_s:g}, but the call before was at {self._now_s:g}; time cannot run back")
        skipped: list[str] = []
        report = read_report(self.scenario, float(now_s), orders, drivers, skipped if self._skips_bad_rows else None)
        self.skipped = skipped
        if self._offered:
            self._service.note_jobs(self._answered(*self._offered))
        if now_s >= self._next_night_s:
            self._begin_night(report.now_s)
        snapshot, self._now_s, self._offered = self._service.snapshot(report), report.now_s, None
        view = View(snapshot, self._match_rng)
        with self._asking_the_strategy():
            matches = self._matcher.match(view)
            order_ids, driver_ids = checked_matches(NO_MATCHES if matches is None else matches)
            check_matchable(view, order_ids, driver_ids)
        self._offered, self._repositioned = (snapshot, order_ids, driver_ids), False
        return pd.DataFrame(dict(zip(("order", "driver"), self._given(order_ids, driver_ids), strict=True)))

    def declined(self, order: Hashable, driver: Hashable) -> None:
        """Note that a driver declined an order. That pair is not offered again."""
        self._service.note_decline(order, driver)

    def reposition(self) -> pd.DataFrame:
        """The moves that follow the last `match`. A driver who has `declined` since then is idle for them."""
        if self._offered is None or self._repositioned:
            raise InputError("reposition follows a call of match, once")
        self._repositioned = True
        drivers: Ints = np.arange(0)
        targets: Points = np.empty((0, 2))
        if self._offered[0].now_s < self.scenario.duration_s:
            view = View(self._answered(*self._offered), self._move_rng)
            with self._asking_the_strategy():
                if (moves := self._mover.reposition(view)) is not None:
                    drivers, targets = checked_moves(moves)
                    check_idle(view, drivers, "moved")
                    targets = view.city.kept_inside(view.drivers.position[view.drivers.rows(drivers)], targets)
        return pd.DataFrame(
            {"driver": self._service.drivers.given(drivers), "lat": targets[:, 0], "lng": targets[:, 1]}
        )

    def _answered(self, snapshot: Snapshot, order_ids: Ints, driver_ids: Ints) -> Snapshot:
        """A snapshot once its offers are accepted, but for those that are known to be declined."""
        view, pairs = View(snapshot, self._move_rng), zip(*self._given(order_ids, driver_ids), strict=True)
        declined = np.array([driver in self._service.declined.get(order, ()) for order, driver in pairs], bool)
        order, driver = view.orders.rows(order_ids), view.drivers.rows(driver_ids)
        ride_s = view.pickup_km(order, driver) / (view.drivers.speed_kmh[driver] * view.traffic) * 3600
        rows = (snapshot.drivers["status"] == IDLE).nonzero()[0][driver]
        return after_offers(snapshot, order, rows, view.now_s + ride_s, declined)

    def _given(self, orders: Ints, drivers: Ints) -> tuple[list[Hashable], list[Hashable]]:
        return self._service.orders.given(orders), self._service.drivers.given(drivers)

    def _local(self, start: datetime | str | None) -> datetime:
        if isinstance(start, datetime):
            if start.tzinfo:
                if not self.scenario.settings.timezone:
                    raise InputError(f"start: {start} has an offset; give local time, or the scenario a `timezone`")
                start = start.astimezone(self._zone)
            return datetime.combine(start.date(), start.time())
        try:
            return self.scenario.starts[0] if start is None else read_local_time(start)
        except ValueError as error:
            raise InputError(f"start: {error}") from None

    def _since_start_s(self, moment: datetime) -> float:
        return moment.replace(tzinfo=self._zone).timestamp() - self.start.replace(tzinfo=self._zone).timestamp()

    def _begin_night(self, now_s: float) -> None:
        """Prepare the strategy for the latest night that has begun by `now_s`."""
        scenario, today = self.scenario, (self.start + timedelta(seconds=now_s)).date()
        begins = [
            datetime.combine(today + timedelta(day), each.time()) for day in (-1, 0, 1) for each in scenario.starts
        ]
        begin = max(each for each in begins if self._since_start_s(each) <= now_s)
        streams, begin_s = Streams(self._seed, begin), self._since_start_s(begin)
        with _importable(self._files):
            history = scenario.forecast.told(scenario.history_for(begin), streams)
            self._matcher, self._mover = halves(self._strategy.ready_for(history))
        self._match_rng, self._move_rng = streams.rng("strategy.match"), streams.rng("strategy.reposition")
        since_s = max(self._now_s - begin_s, 0) if self._now_s >= 0 else math.nan
        self._service.begin_night(history.rules, -begin_s, since_s)
        # Its last orders are played out first, as in a simulation.
        following_s = self._since_start_s(begin + timedelta(math.ceil(scenario.duration_s / DAY_S)))
        over_s = begin_s + scenario.duration_s + history.rules.max_wait_s + 2 * history.rules.step_s
        self._next_night_s = max(following_s, over_s)

    @contextmanager
    def _asking_the_strategy(self) -> Iterator[None]:
        try:
            with _importable(self._files):
                yield
        except RuleError as error:
            message = f"{self._name} broke a rule at {self._now_s:.10g} s: {error}"
            raise RuleError(f"{message} (ids are the view's, not your tables')") from None


@contextmanager
def _importable(files: list[UserFile]) -> Iterator[None]:
    """Outside this block, a module's name means the service's own module, if it has one."""
    with ExitStack() as stack:
        for file in files:
            stack.enter_context(file.importable())
        yield
