"""The past nights that a strategy may learn from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar, overload

from dds.errors import InputError
from dds.scenario.forecast import Forecast
from dds.scenario.night import Night, Rules
from dds.scenario.streams import Streams
from dds.space.city import City

Kept = TypeVar("Kept")


@dataclass(frozen=True, eq=False)
class History:
    """Nights that no evaluated run is drawn from. All runs of one start share it."""

    city: City
    rules: Rules
    starts: list[datetime]
    """The start of each past night; empty when there is no history."""
    _make: Callable[[datetime, Streams], Night] = field(repr=False)
    _stream: str = "history"
    _kept: dict[Any, Any] = field(default_factory=dict, repr=False)
    cheating = False  # true where its forecast is the orders of the night being played

    def __deepcopy__(self, memo: object) -> "History":
        return self

    def nights(self, count: int | None = None) -> Sequence[Night]:
        """Past nights, each made when it is asked for: by default every recorded day, or 20 generated ones."""
        return _Nights(self, range(len(self.starts) if count is None or not self.starts else count))

    def night(self, index: int) -> Night:
        """Any number of nights: past the last recorded day they come round again, with new draws."""
        self.require()
        start = self.starts[index % len(self.starts)]
        return self._make(start, Streams(index, start, self._stream))

    def require(self) -> None:
        """Say how to give some history, if there is none."""
        if not self.starts:
            raise InputError(
                "this scenario has no history: set `start` to a later day of the trip file, "
                "or name another trip file in `history`"
            )

    @cached_property
    def forecast(self) -> Forecast:
        return Forecast(self.city, self.rules, self.nights(), self.starts)

    def redrawn(self, stream: str) -> "History":
        """The same past with other random draws, as training and validation each need."""
        return replace(self, _stream=f"history/{stream}", _kept={})

    def once(self, key: Any, work: Callable[[], Kept]) -> Kept:
        """Do `work` once for all runs in this process. It must depend only on the history and `key`."""
        if key not in self._kept:
            self._kept[key] = work()
        kept: Kept = self._kept[key]
        return kept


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
