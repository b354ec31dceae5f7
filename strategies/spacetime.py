"""What `mdp` and `kl` share: a night as periods × zones, and the record of a night played on that grid."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import dds
from dds.arrays import Bools, Floats, Ints
from dds.strategies.match_by_value import best_matches

PERIOD_S = 600.0
DAY_S = 86_400
MOST_ZONES = 512
MOST_PERIODS = 2016
ROUNDING = 1e-6
NIGHTS_PER_SEED = 1_000_000


@dataclass(frozen=True, eq=False)
class Grid:
    """Periods are whole steps that add up to about 10 minutes, and zones are as wide as a driver's reach."""

    zone_of_cell: Ints
    period_s: float
    periods: int
    """How many there are. The last holds the decision at the end of the duration, and any after it."""
    clock_s: float
    """The time of day at which the first period begins."""

    @classmethod
    def over(cls, city: dds.City, rules: dds.Rules) -> Self:
        size_km = max(rules.radius_km, city.edge_km)
        zone_of_cell = np.arange(len(city.cells)) if rules.same_cell else city.zones(size_km).of_cell
        while zone_of_cell.max() >= MOST_ZONES:
            size_km *= 1.25
            zone_of_cell = city.zones(size_km).of_cell
        steps = max(round(PERIOD_S / rules.step_s), math.ceil(rules.duration_s / rules.step_s / MOST_PERIODS))
        period_s = steps * rules.step_s
        return cls(zone_of_cell, period_s, math.ceil(rules.duration_s / period_s) + 1, _clock_s(rules))

    @classmethod
    def of_checkpoint(cls, checkpoint: dict[str, Any]) -> Self:
        return cls(*(checkpoint[name] for name in cls.__dataclass_fields__))

    @property
    def zones(self) -> int:
        return int(self.zone_of_cell.max()) + 1

    def now(self, view: dds.View) -> float:
        """The time in periods. A run that starts at another hour than the grid is lined up by the clock."""
        late_s = _clock_s(view.rules) - self.clock_s
        return ((view.now_s + late_s) % DAY_S if late_s else view.now_s) / self.period_s

    def period(self, time: Floats | float) -> Ints:
        """The period that holds each time; `periods` for any time after the last."""
        return np.asarray(np.minimum(time + ROUNDING, self.periods), np.intp)

    def length(self, job_s: Floats, rules: dds.Rules) -> Floats:
        """The time, in periods, from a match to the first decision at which its driver is free."""
        return np.maximum(np.ceil(job_s / rules.step_s - ROUNDING), 1) * (rules.step_s / self.period_s)

    def count(self, cells: Ints) -> Ints:
        """How many of `cells` lie in each zone."""
        return np.bincount(self.zone_of_cell[cells], minlength=self.zones)

    def match(
        self, view: dds.View, worth: Callable[[Ints, Floats], Floats], waiting: Floats, refuse: bool
    ) -> dds.Matches | None:
        """The assignment that expects to gain the most over waiting. Unless it may `refuse`, most matches come first.

        `worth(order rows, lengths)` values jobs, and `waiting` is the value of staying idle in each zone.
        """
        idle = waiting[self.zone_of_cell[view.drivers.cell]]

        def gain(pairs: dds.Pairs) -> Floats:
            return pairs.success * (worth(pairs.order, self.length(pairs.job_s, view.rules)) - idle[pairs.driver])

        return best_matches(view, gain, refuse, self.count(view.orders.origin_cell).max())


@dataclass(frozen=True, eq=False)
class Episode:
    """A night as it was played. All but `idle` have a row for each order in each period that it waited in."""

    period: Ints
    zone: Ints
    """Where its driver stood, or else its origin. Rows are sorted by period and zone."""
    destination: Ints
    fare: Floats
    length: Floats
    """In periods. An order that was not taken is given the night's mean pickup."""
    free: Ints
    """The period, always a later one, in which its driver is next free."""
    taken: Bools
    sighting: Ints
    """Its place among the waiting orders of all decisions, laid end to end."""
    idle: Ints
    """By period and zone: the drivers whom the period's last decision left without an order."""

    @property
    def drivers(self) -> Ints:
        """By period and zone: the drivers who took an order or were left idle."""
        drivers = self.idle.copy()
        np.add.at(drivers, (self.period[self.taken], self.zone[self.taken]), 1)
        return drivers


def refuses(learner: dds.Learner, checkpoint: dict[str, Any]) -> bool:
    """The option `refuse` if it is given, and otherwise as the model was trained. Those of DDS 0.1 never refused."""
    return bool(vars(learner).get("refuse", checkpoint.get("refuse", False)))


def training_night(history: dds.History, seed: int, episode: int) -> dds.Night:
    """Each training seed has draws of its own."""
    return history.night(seed * NIGHTS_PER_SEED + episode)


def play(night: dds.Night, grid: Grid, match: Callable[[dds.View], dds.Matches | None]) -> Episode:
    """Play a night with `match`, which sees every decision once."""
    simulation = dds.Simulation(night)
    idle = np.zeros((grid.periods, grid.zones), np.intp)
    seen = []
    while simulation.advance():
        view = simulation.view()
        orders, drivers, matches = view.orders, view.drivers, match(view)
        cell, taken, left = orders.origin_cell.copy(), np.zeros(len(orders), bool), np.ones(len(drivers), bool)
        if matches is not None:
            simulation.match(matches)
            after = simulation.view()
            order, driver = orders.rows(matches.order_ids), drivers.rows(matches.driver_ids)
            accepted = after.orders.rows(matches.order_ids) < 0
            order, driver = order[accepted], driver[accepted]
            cell[order], taken[order], left[driver] = drivers.cell[driver], True, False
        now = min(grid.now(view), grid.periods - 1)
        idle[grid.period(now)] = grid.count(drivers.cell[left])
        seen.append((np.full(len(orders), now), orders.id, cell, orders.destination_cell, taken))
    return _episode(simulation.result(), grid, idle, *map(np.concatenate, zip(*seen, strict=True)))


def _episode(result: dds.Result, grid: Grid, idle: Ints, *sightings: NDArray[Any]) -> Episode:
    """Keep each order's last sighting in each period."""
    now, order, cell, destination, taken = sightings
    orders, period, zone = result.night.orders, grid.period(now), grid.zone_of_cell[cell]
    last = len(order) - 1 - np.unique((period * len(orders) + order)[::-1], return_index=True)[1]
    rows = last[np.lexsort((zone[last], period[last]))]
    job_s, unpaid = result.ended_s - result.matched_s, result.cancelled_after_match[order] & taken
    usual_s = (job_s - orders.trip_s)[result.served].sum() / max(result.served.sum(), 1)
    handover_s = result.night.rules.dropoff_handover_s * ~unpaid
    length = grid.length(np.where(taken, job_s[order], usual_s + orders.trip_s[order]) + handover_s, result.night.rules)
    free = np.maximum(grid.period(now + length), period + 1)
    # A job that is cancelled pays nothing, and leaves its driver near where it began.
    end, fare = np.where(unpaid, zone, grid.zone_of_cell[destination])[rows], (orders.fare[order] * ~unpaid)[rows]
    return Episode(period[rows], zone[rows], end, fare, length[rows], free[rows], taken[rows], rows, idle)


def _clock_s(rules: dds.Rules) -> float:
    return rules.start.hour * 3600.0 + rules.start.minute * 60 + rules.start.second
