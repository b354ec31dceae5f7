"""Traffic: a factor on a speed, by the local time of day."""

import math
import re
from bisect import bisect_right
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import ArrayLike
from pydantic import PlainValidator

from dds.arrays import Floats

DAY_S = 86_400
ROUNDING_S = 5e-10
"""The clock counts nanoseconds, so a time this much before a change of traffic is at it."""
_EXAMPLE = '{"18:00": 0.8, "23:00": 1.1}'
_LEAST, _MOST = 0.01, 100

Timetable = tuple[tuple[int, float], ...]
"""Seconds since midnight in rising order, each with the factor that holds from then."""


@dataclass(frozen=True)
class Traffic:
    """The factor at each time of one run. Each holds from its start until the next."""

    starts_s: tuple[float, ...] = (0.0,)
    factors: tuple[float, ...] = (1.0,)

    @classmethod
    def of_run(cls, timetable: Timetable, start: datetime, timezone: str | None, until_s: float) -> Self:
        """Lay a timetable out along a run, through any change of the clocks, to two days past `until_s`."""
        if not timetable:
            return cls()
        begins = start.replace(tzinfo=ZoneInfo(timezone or "UTC"))
        midnight = begins.replace(hour=0, minute=0, second=0, microsecond=0)
        changes = {
            max((midnight + timedelta(days=day, seconds=clock_s)).timestamp() - begins.timestamp(), 0.0): factor
            for day in range(-1, math.ceil(until_s / DAY_S) + 3)
            for clock_s, factor in timetable
        }
        return cls(*zip(*sorted(changes.items()), strict=True))

    def __call__(self, time_s: ArrayLike) -> Floats:
        return np.asarray(self.factors)[np.searchsorted(self.starts_s[1:], np.add(time_s, ROUNDING_S), "right")]

    def at(self, time_s: float) -> float:
        """The factor at one time."""
        return self.factors[bisect_right(self.starts_s, time_s + ROUNDING_S, 1) - 1]


def read_timetable(value: Any) -> Timetable:
    """Read `{"18:00": 0.8, "23:00": 1.1}`."""
    if not isinstance(value, dict):
        raise ValueError(f"should give a factor for each time of day, like {_EXAMPLE}")
    timetable: dict[int, float] = {}
    for name, factor in value.items():
        clock = re.fullmatch(r"([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)(?::([0-5]\d))?", str(name).strip())
        if not clock:
            raise ValueError(f"{name} is not a time of day; write it like {_EXAMPLE}")
        clock_s = (int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3] or 0)) % DAY_S
        if clock_s in timetable:
            raise ValueError(f"{name} is given twice")
        if isinstance(factor, bool) or not isinstance(factor, int | float) or not _LEAST <= factor <= _MOST:
            raise ValueError(f"the factor for {name} should be a number from {_LEAST} to {_MOST}, but is {factor!r}")
        timetable[clock_s] = float(factor)
    return tuple(sorted(timetable.items()))


TimetableValue = Annotated[Timetable, PlainValidator(read_timetable)]
