"""The recorded nights that a scenario is fitted to, or judged on."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Self

import numpy as np

from dds.arrays import Floats, Ints
from dds.calibrate.order_outcomes import Outcomes
from dds.records import time_zones
from dds.records.read import TripFiles
from dds.records.trips import Trips
from dds.results.local_time import clock_hours
from dds.scenario import resample
from dds.scenario.open_files import open_history, open_trips
from dds.scenario.recorded_demand import RecordedDemand
from dds.scenario.scenario import Scenario
from dds.scenario.streams import Streams

_FEWEST_ORDERS, _FEWEST_A_NIGHT, _FEWEST_LOST = 500, 40, 25  # to fit to
_ENOUGH_ORDERS, _ENOUGH_NIGHTS = 200_000, 60


@dataclass(frozen=True, eq=False)
class RecordedNights:
    """Some nights of a scenario's trip files. Times count from each night's start."""

    starts: list[datetime]
    nights: list[Trips]
    timezone: str | None
    has_points: bool
    """Whether places are exact, and not drawn within zones."""
    is_history: bool

    @classmethod
    def evaluated(cls, scenario: Scenario) -> Self:
        assert isinstance(scenario.demand, RecordedDemand)
        files = open_trips(scenario.settings.orders, "orders", scenario.settings.timezone)
        return cls._of(scenario.demand, files, scenario.starts, is_history=False)

    @classmethod
    def to_learn_from(cls, scenario: Scenario) -> Self:
        """The latest nights of history; or the evaluated ones, where history has too little and they have more."""
        settings, replay = scenario.settings, scenario.demand
        assert isinstance(replay, RecordedDemand)
        if settings.history:
            replay, files = RecordedDemand(settings, replay), open_history(settings)
        else:
            files = open_trips(settings.orders, "orders", settings.timezone)
        past = cls._of(replay, files, scenario.history().starts[-_ENOUGH_NIGHTS:], is_history=True)
        if past.can_be_fitted:
            return past
        return max(past, cls.evaluated(scenario), key=lambda record: (record.can_be_fitted, len(record)))

    @classmethod
    def _of(cls, replay: RecordedDemand, files: TripFiles, starts: list[datetime], is_history: bool) -> Self:
        nights: dict[datetime, Trips] = {}
        for start in reversed(starts):
            if is_history and sum(map(len, nights.values())) >= _ENOUGH_ORDERS:
                break
            trips = resample.within_zones(replay.recorded(start), files.zones, replay.city, Streams(0, start))
            if files.grain_s:  # waits cannot be told from times that are rounded to many minutes
                events = ("match_s", "driver_arrival_s", "pickup_s", "dropoff_s", "cancel_s")
                trips = replace(trips, **dict.fromkeys(events, np.full(len(trips), np.nan)))
            nights[start] = trips
        return cls([*nights][::-1], [*nights.values()][::-1], replay.settings.timezone, not files.zones, is_history)

    def __len__(self) -> int:
        return sum(map(len, self.nights))

    @property
    def can_be_fitted(self) -> bool:
        return not self.lack

    @property
    def lack(self) -> str:
        """Why there is too little to fit to, if there is."""
        lost = int((~self.outcomes.served).sum()) if len(self) else 0
        if len(self) and not lost:
            return "a fit needs the orders that were lost, and the record has none"
        if len(self) < _FEWEST_ORDERS:
            return f"a fit needs {_FEWEST_ORDERS} orders"
        if np.median([len(trips) for trips in self.nights]) < _FEWEST_A_NIGHT:
            return f"a fit needs {_FEWEST_A_NIGHT} orders a night"
        needed = max(_FEWEST_LOST, len(self) // 200)
        return f"a fit needs {needed:,} lost orders, and the record has {lost:,}" if lost < needed else ""

    @cached_property
    def trips(self) -> Trips:
        """All nights' in turn, as are `outcomes` and the other arrays."""
        return Trips.join(self.nights)

    @cached_property
    def outcomes_by_night(self) -> list[Outcomes]:
        return [Outcomes.recorded(trips) for trips in self.nights]

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes.join(self.outcomes_by_night)

    @cached_property
    def shown(self) -> frozenset[str]:
        return self.outcomes.shown()

    @cached_property
    def night(self) -> Ints:
        return np.repeat(np.arange(len(self.nights)), [len(trips) for trips in self.nights])

    @cached_property
    def clock_grain_s(self) -> float:
        """60 where times are cut to the minute, and otherwise 1."""
        begins_s = np.array([time_zones.unix_s(start, self.timezone) for start in self.starts])[self.night]
        placed_s = begins_s + self.trips.time_s - self.trips.lead_s
        return 60.0 if np.mean(placed_s % 60 == 0) > 0.9 else 1.0

    def hours(self, after_due_s: Floats) -> Ints:
        """The local hour at some moment of each order; at the due time, where that moment is NaN."""
        time_s = self.trips.time_s + np.nan_to_num(after_due_s)
        return np.concatenate(
            [clock_hours(start, self.timezone, time_s[self.night == night]) for night, start in enumerate(self.starts)]
        )
