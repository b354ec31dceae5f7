"""The plan: what one more driver is worth at each site and period, and where idle drivers head from there.

Worth is counted in orders, and time in periods from the plan's first.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from dds.arrays import Bools, Floats, Ints, Points
from dds.compiled import compiled
from dds.strategies.lookahead.sites import on_grid

_EMPTY_SHARE = 0.5  # of a working driver's time, roughly: the part that depends on the driver's own speed


class Plan(NamedTuple):
    """A row per period."""

    worth: Floats
    """By site: `earned` + `onward`."""
    earned: Floats
    """By site: what one more driver gains from this period's orders, over going on without a job."""
    onward: Floats
    """By site: the worth of taking no job in this period, and staying or riding as is best."""
    heading: Floats
    """By site and way: the share of idle drivers who take it. Way 0 is to stay."""
    at_origins: Floats
    """The mean worth where orders start."""
    at_destinations: Floats
    """The mean worth where they end, which is also what a driver forgoes by going off shift then."""
    weight: Floats
    """How many futures the period has been learnt from."""

    @classmethod
    def blank(cls, periods: int, sites: int, ways: int) -> Self:
        heading = np.zeros((periods, sites, ways), np.float32)
        heading[..., 0] = 1
        worth, earned, onward = np.zeros((3, periods, sites))
        at_origins, at_destinations, weight = np.zeros((3, periods))
        return cls(worth, earned, onward, heading, at_origins, at_destinations, weight)

    def after(self, periods: int) -> Self:
        """A plan of the same length that begins so many periods later."""
        later = self.blank(*self.heading.shape)
        for new, old in zip(later, self, strict=True):
            new[: len(old[periods:])] = old[periods:]
        return later


class Terms(NamedTuple):
    """What things cost, in periods and in orders."""

    step: float
    """From one decision to the next."""
    per_km: float
    """The periods that a driver of the fleet's mean speed takes to ride a km."""
    pickup_price: float
    km_price: float


@compiled
def job_periods(step: float, length: float) -> float:
    """From a match until the driver can be matched again."""
    return max(math.ceil(length / step - 1e-9) * step, 1.0)


@compiled
def worth_at(worth: Floats, site: int, when: float) -> float:
    when = min(when, len(worth) - 1.001)
    period = int(when)
    return float(worth[period, site] + (when - period) * (worth[period + 1, site] - worth[period, site]))


@compiled
def level_at(level: Floats, when: float) -> float:
    when = min(when, len(level) - 1.001)
    period = int(when)
    return float(level[period] + (when - period) * (level[period + 1] - level[period]))


@compiled
def drivers_worth(
    frame: Floats,
    grid: Ints,
    worth: Floats,
    at_origins: Floats,
    at_destinations: Floats,
    points: Points,
    when: Floats,
    end: Floats,
    slowness: Floats,
) -> Floats:
    """The worth of real drivers, free at `points` at `when` and on shift until `end`.

    One who takes `slowness` times the fleet's mean time for a km loses that much more by being far from orders,
    and does fewer jobs in the time that is left.
    """
    result = np.zeros(len(points))
    for i in range(len(points)):
        if when[i] < end[i]:
            y, x = on_grid(frame, grid, points[i, 0], points[i, 1])
            here = 0.0
            for row in range(int(y), int(y) + 2):
                for column in range(int(x), int(x) + 2):
                    here += (1 - abs(y - row)) * (1 - abs(x - column)) * worth_at(worth, grid[row, column], when[i])
            best = level_at(at_origins, when[i])
            left = best - slowness[i] * (best - here) - level_at(at_destinations, end[i])
            result[i] = max(left, 0.0) / (1 + _EMPTY_SHARE * (slowness[i] - 1))
    return result


@compiled
def way_of(heading: Floats, period: int, site: int, driver: int, turn: int) -> int:
    """A driver's way. It holds for one `turn`, and a site's drivers are dealt evenly to its shares."""
    luck = driver * 0.6180339887 + turn * 0.4142135624
    luck -= int(luck)
    for way in range(heading.shape[2]):
        luck -= heading[period, site, way]
        if luck < 0:
            return way
    return 0


@compiled
def targets(
    heading: Floats,
    ways: Ints,
    points: Points,
    wide: Bools,
    period: int,
    turn: int,
    drivers: Ints,
    sites: Ints,
    position: Points,
    target: Points,
) -> Points:
    """Each driver's next site. One who is to stay stops at once, unless on the way to the middle of a wide site."""
    to = np.empty((len(drivers), 2))
    for i in range(len(drivers)):
        site = sites[i]
        way = way_of(heading, period, site, drivers[i], turn)
        rides = way > 0 or (wide[site] and target[i, 0] == points[site, 0] and target[i, 1] == points[site, 1])
        for axis in range(2):
            to[i, axis] = points[ways[site, way], axis] if rides else position[i, axis]
    return to
