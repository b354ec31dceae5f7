"""One night, drawn and ready to play, and its history: the past nights that a strategy may learn from."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, TypeVar, overload

from numpy.typing import NDArray

from dds.arrays import Floats
from dds.errors import InputError
from dds.scenario.forecast import Forecast
from dds.scenario.orders_and_shifts import Orders, Shifts
from dds.scenario.rules import Rules
from dds.scenario.streams import Streams
from dds.space.city import City

Kept = TypeVar("Kept")

_VALIDATION_SHARE, _MOST_VALIDATION_DAYS = 0.2, 10
_KEPT_FORECASTS = 8  # of recorded days, each of which has its own


@dataclass(frozen=True, eq=False)
class Night:
    """One replication, drawn and ready to play. It has `orders`, `shifts`, `city`, `rules` and `history`."""

    city: City
    rules: Rules
    orders: Orders
    shifts: Shifts
    driver_ids: NDArray[Any]
    """What results call each driver. Every driver has at least one shift."""
    streams: Streams
    fleet_streams: Streams
    """Differs from `streams` when `drivers.seed` pins the fleet."""
    history: "History" = field(repr=False)
    believed_rules: Rules | None = None
    """What strategies are told in place of `rules`, under a version of a scenario that nobody would know of."""

    @property
    def deadline_s(self) -> Floats:
        """When each order gives up, if it has not been matched."""
        return self.rules.deadline_s(self.orders.due_s, self.orders.patience_s)


@dataclass(frozen=True, eq=False)
class History:
    """The past nights that a strategy may learn from. It has `city`, `rules` and `forecast`.

    No evaluated night is among them, and each one's own `history` leaves it out.
    """

    city: City
    rules: Rules
    starts: list[datetime]
    """The start of each past night; empty when there is no history."""
    recorded: bool
    """Whether the nights are days of a file, which share their orders whatever the draws."""
    _make: Callable[[datetime, Streams, "History"], Night] = field(repr=False)
    _rules_of: Callable[[datetime], Rules] = field(repr=False)
    _stream: str = "history"
    of_past_night: bool = False
    """Whether the run that it serves is itself a night of history."""
    _whole: "History | None" = field(default=None, repr=False)
    """Of a part for training or validation."""
    _basis: "History | None" = field(default=None, repr=False)
    """Whose nights the forecast rests on, if not on its own."""
    _with_forecast: list["History"] = field(default_factory=list, repr=False)
    """Shared with all that are made from it."""
    _kept: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
    _by_day: dict[datetime, "History"] = field(default_factory=dict, init=False, repr=False)
    cheating = False  # true where its forecast is the orders of the night being played

    def __deepcopy__(self, memo: object) -> "History":
        return self

    def nights(self, count: int | None = None) -> Sequence[Night]:
        """`count` past nights: by default every recorded day, or 20 generated ones. Empty with no history.

        Each is made when it is asked for.
        """
        return _Nights(self, range(len(self.starts) if count is None or not self.starts else count))

    def night(self, index: int) -> Night:
        """The past night with this number. After the last recorded day, the days come round again with new draws."""
        self.require()
        start = self.starts[index % len(self.starts)]
        return self._make(start, Streams(index, start, self._stream), self._apart_from(start))

    def require(self) -> None:
        """Say how to give some history, if there is none."""
        if not self.starts:
            raise InputError(
                "this scenario has no history: set `start` to a later day of the trip file, "
                "or name another trip file in `history`"
            )

    @cached_property
    def forecast(self) -> Forecast:
        if self.recorded and self.of_past_night:
            self._with_forecast.append(self)
            if len(self._with_forecast) > _KEPT_FORECASTS:
                vars(self._with_forecast.pop(0)).pop("forecast", None)
        basis = self._basis or self
        return Forecast(self.city, self.rules, basis.nights(), basis.starts)

    @property
    def training(self) -> "History":
        """The nights to learn from. Its forecast rests on none of them."""
        return (self._whole or self)._parts[0]

    @property
    def validation(self) -> "History":
        """The nights to choose by, likewise. Of a file, they are the latest fifth of the days, and ten at most."""
        return (self._whole or self)._parts[1]

    def redrawn(self, stream: str) -> "History":
        """The same past with other random draws."""
        return replace(self, _stream=f"{self._stream}/{stream}")

    def once(self, key: Any, work: Callable[[], Kept]) -> Kept:
        """The result of `work()`, shared by all runs in this process. It may depend only on the history and `key`."""
        if key not in self._kept:
            self._kept[key] = work()
        kept: Kept = self._kept[key]
        return kept

    @cached_property
    def _parts(self) -> tuple["History", "History"]:
        if not self.recorded:
            validation = replace(self.redrawn("validation"), _whole=self, _basis=self)
            return replace(self, _whole=self, _basis=self._other_draws), validation
        held = self.starts[::-1][: min(math.ceil(len(self.starts) * _VALIDATION_SHARE), _MOST_VALIDATION_DAYS)]
        played = self._days_apart_from(held) or self.starts[:1]
        training, validation = (
            replace(part, starts=days, _whole=self, _basis=replace(self, starts=self._days_apart_from(days)))
            for part, days in ((self, played), (self.redrawn("validation"), held))
        )
        return training, validation

    @cached_property
    def _other_draws(self) -> "History":
        return replace(self.redrawn("other"), of_past_night=True)

    def _apart_from(self, start: datetime) -> "History":
        """The history of its night that begins at `start`."""
        whole = self._whole or self
        if not self.recorded:
            return whole._other_draws if self._stream == whole._stream else whole
        if start not in whole._by_day:
            days = whole._days_apart_from([start])
            whole._by_day[start] = replace(whole, rules=self._rules_of(start), starts=days, of_past_night=True)
        return whole._by_day[start]

    def _days_apart_from(self, others: list[datetime]) -> list[datetime]:
        """The nights that overlap none of some others."""
        length = timedelta(seconds=self.rules.duration_s)
        return [day for day in self.starts if all(abs(day - other) >= length for other in others)]


@dataclass(frozen=True)
class _Nights(Sequence[Night]):
    history: History
    indexes: range

    def __len__(self) -> int:
        return len(self.indexes)

    def __iter__(self) -> Iterator[Night]:
        return map(self.history.night, self.indexes)

    @overload
    def __getitem__(self, index: int) -> Night: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Night]: ...
    def __getitem__(self, index: int | slice) -> Night | Sequence[Night]:
        if isinstance(index, slice):
            return _Nights(self.history, self.indexes[index])
        return self.history.night(self.indexes[index])
