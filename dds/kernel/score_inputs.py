"""What the scores are worked out from, for one night or for many at once."""

import math
from typing import Any

import numpy as np

from dds.arrays import Floats, Ints, Records
from dds.kernel import log
from dds.kernel.log import Tally
from dds.kernel.scores import SCORES
from dds.kernel.state import NONE
from dds.scenario.rules import Rules
from dds.space.city import City
from dds.space.sphere import points_of


class Outcomes:
    """Each array's last axis is by order, by driver or by shift. With many nights, the padding adds to no score."""

    strategy_s = run_s = math.nan

    def __init__(self, city: City, rules: Rules, terms: Records, orders: Records, shifts: Records, tally: Tally):
        self.rules, self.order_count, self.driver_count = (
            rules,
            terms["order_count"][..., 0],
            terms["driver_count"][..., 0],
        )
        end = tally.orders["end"].copy()
        self.served, self.cancelled_after_match = end == log.SERVED, end == log.CANCELLED
        self.matched, self.passed_by = self.served | self.cancelled_after_match, end == log.PASSED_BY
        self.cancelled = self.cancelled_after_match | ((self.passed_by | (end == log.UNREACHED)) & orders["impatient"])
        self.declines: Ints = tally.orders["declines"]
        self.pickup_km: Floats = tally.orders["pickup_km"]
        self.quoted_s: Floats = np.maximum(tally.orders["reached_s"] - orders["due_s"], 0)
        self.trip_km: Floats = np.where(end == NONE, -math.inf, orders["trip_km"])

        self.income, self.reposition_km, self.carrying_s, self.overtime_s = (
            tally.drivers[name] for name in ("income", "reposition_km", "carrying_s", "overtime_s")
        )
        self.empty_km: Floats = tally.drivers["pickup_km"] + self.reposition_km
        self.on_shift_s = on_shift_s(shifts, tally.drivers.shape, rules.duration_s)
        self.pay: Floats = np.full(self.income.shape, math.nan)
        """Blank where the scenario states no pay."""
        if rules.pay:
            self.pay = rules.pay.of(self.income, self.on_shift_s, self.empty_km)

        self.worked = shifts["start_s"] < np.minimum(shifts["end_s"], rules.duration_s)
        """Whether a shift has some time in the run."""
        self.home_km: Floats = np.full(shifts.shape, math.nan)
        homes = np.stack([tally.shifts["home_lat"][self.worked], tally.shifts["home_lng"][self.worked]], -1)
        self.home_km[self.worked] = city.trip_km(points_of(tally.shifts)[self.worked], homes, rules.detour)

    def all_scores(self) -> dict[str, Any]:
        """A NumPy number for each score, or an array by night."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return {name: score.of(self) for name, score in SCORES.items()}


def on_shift_s(shifts: Records, shape: tuple[int, ...], until_s: float) -> Floats:
    """Each driver's time on shift so far, in an array of the drivers' `shape`."""
    worked_s = np.minimum(shifts["end_s"], until_s) - np.minimum(shifts["start_s"], until_s)
    rows = shifts["driver"].clip(0) + shape[-1] * np.arange(math.prod(shape[:-1]))[:, None]
    return np.bincount(rows.ravel(), worked_s.ravel(), math.prod(shape)).astype(float).reshape(shape)
