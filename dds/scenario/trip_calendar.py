"""A trip file along the calendar: which hours it covers, and which of its trips fall in a night."""

import math
from datetime import datetime, time, timedelta

import numpy as np

from dds.arrays import Floats
from dds.records import time_zones
from dds.records.read import TripFiles
from dds.records.time_zones import DAY_S
from dds.scenario.generated_demand import DEFAULT_START

_STRAY_GAP_S = 2 * DAY_S
_LONG_GAP_S = 200 * DAY_S
_NOT_STRAY = 10  # so many rows in one night far from the rest are a night, such as last New Year's Eve


class Timeline:
    """The file's trips in order of time, and between equal times in order of row."""

    def __init__(self, files: TripFiles, timezone: str | None, start: datetime | None) -> None:
        self.timezone, self.dated = timezone, files.anchor == "date"
        self._midnight = files.anchor == "midnight"
        time_s = files.rows.time_s
        self._clock_s = 0.0
        if self._midnight:
            self._clock_s = _after_longest_pause_s(time_s) if start is None else clock_s(start)
            time_s = (time_s - self._clock_s) % DAY_S
        self.order = np.argsort(time_s, kind="stable")
        self.time_s = time_s[self.order]
        self.bulk = _without_strays(self.time_s)
        """The stretch of `time_s` that is left when stray dates are set aside."""
        self.first_s = float(self.time_s[self.bulk][0])
        self.last_s = float(self.time_s[self.bulk][-1])

    def first_start(self) -> datetime:
        if self.dated:
            return time_zones.local(math.floor(self.first_s), self.timezone).replace(fold=0)
        return DEFAULT_START + timedelta(seconds=math.floor(self._clock_s))

    def begin_s(self, start: datetime) -> float:
        """Where on `time_s` the night of `start` begins."""
        if self.dated:
            return time_zones.unix_s(start, self.timezone)
        return (clock_s(start) - self._clock_s + 1) % DAY_S - 1 if self._midnight else 0.0

    def night(self, start: datetime, duration_s: float) -> slice:
        begin_s = self.begin_s(start)
        return slice(*np.searchsorted(self.time_s, [begin_s, begin_s + duration_s]))

    def days(self, start: datetime, duration_s: float, before_s: float = math.inf) -> list[datetime]:
        """The starts of the same hours on each day that the file covers and that is over by `before_s`.

        A day with a few stray rows, or one that the file's edge cuts short, would pass for a quiet one,
        and is left out.
        """
        if not self.dated:
            return [start] if before_s == math.inf and self.count(start, duration_s) else []
        first, last = (time_zones.local(s, self.timezone) for s in (self.first_s - duration_s, self.last_s))
        bulk = range((first - start).days, (last - start).days + 1)
        apart = {*((np.delete(self.time_s, self.bulk) - self.begin_s(start)) // DAY_S).tolist()}
        counts, edges = {}, []
        for offset in sorted({*bulk, *apart}):
            day = start + timedelta(days=offset)
            count = self.count(day, duration_s)
            if count >= (1 if offset in bulk else _NOT_STRAY) and self.begin_s(day) + duration_s <= before_s:
                counts[day] = count
                edges += [day] * (offset in bulk and self._covered_s(day, duration_s) < 0.95 * duration_s)
        if not counts:
            return []
        usual = np.percentile(list(counts.values()), 50, method="higher")
        days = [day for day, count in counts.items() if count >= usual / 10]
        whole = [day for day in days if day not in edges or usual < 30 or not self._is_cut(day, days, duration_s)]
        return whole or [max(days, key=counts.__getitem__)]

    def span(self) -> str:
        if not self.dated:
            return f"for {(self.last_s - self.first_s) / 3600:.1f} h, on no stated day"
        first, last = (time_zones.local(s, self.timezone) for s in (self.first_s, self.last_s))
        return f"from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}"

    def count(self, start: datetime, duration_s: float) -> int:
        return len(self.time_s[self.night(start, duration_s)])

    def _is_cut(self, day: datetime, days: list[datetime], duration_s: float) -> bool:
        """Whether the file's edge takes away hours in which the other days have over a tenth of their orders."""
        others = [self.time_s[self.night(other, duration_s)] - self.begin_s(other) for other in days if other != day]
        moved_s = np.concatenate([[], *others]) + self.begin_s(day)
        return bool(((moved_s < self.first_s) | (moved_s > self.last_s)).sum() > len(moved_s) / 10)

    def _covered_s(self, start: datetime, duration_s: float) -> float:
        begin_s = self.begin_s(start)
        return min(begin_s + duration_s, self.last_s) - max(begin_s, self.first_s)


def clock_s(moment: datetime) -> float:
    """The seconds since midnight that a clock shows."""
    return (moment - datetime.combine(moment, time())).total_seconds()


def _after_longest_pause_s(time_s: Floats) -> float:
    """Where a night begins that is known only by its times of day."""
    clock = np.unique(time_s % DAY_S)
    return float(math.floor(clock[np.diff(clock, prepend=clock[-1] - DAY_S).argmax()]))


def _without_strays(time_s: Floats) -> slice:
    """Cut off what lies beyond a gap: of days for a handful of rows, of months for the lesser part."""
    count, gaps_s = len(time_s), np.diff(time_s)
    middle_s = time_s[count * 3 // 4] - time_s[count // 4]  # in a thin sample of years, a week is no gap
    cuts = np.flatnonzero(gaps_s > np.clip(middle_s / 10, _STRAY_GAP_S, _LONG_GAP_S)) + 1
    beyond = np.minimum(cuts, count - cuts)
    cuts = cuts[(beyond < count / 100) | (gaps_s[cuts - 1] > _LONG_GAP_S)]
    edges = np.concatenate([[0], cuts, [count]])
    longest = len(edges) - 2 - int(np.diff(edges)[::-1].argmax())
    return slice(int(edges[longest]), int(edges[longest + 1]))
