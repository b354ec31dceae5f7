"""The value function, and the arithmetic of an offer that rollouts and real decisions share.

Values and prices are counted in orders. A time named `when` or `end` is in periods from the plan's first.
"""

import math
from typing import NamedTuple, Self

import numpy as np

import dds
from dds.arrays import Floats, Ints
from dds.compiled import compiled

_WAIT_PRICE = 0.09 / 3600  # of each second of a pickup
_TRUSTED_PICKUP_S, _STRETCH = 600.0, 0.25
_CURVE_STEP_S, _CURVE_POINTS = 10.0, 1440


class Terms(NamedTuple):
    """The rules and prices, in the form that compiled code reads."""

    step_s: float
    period_s: float
    promise_s: float
    km_price: float
    late_price: float
    cancelling: Floats
    """The chance, by the quoted wait in steps of `_CURVE_STEP_S`."""
    declining: Floats
    """The same by group and by the ride to the pickup. The last row is the fleet's."""

    @classmethod
    def of(cls, rules: dds.Rules, period_s: float, km_price: float, late_price: float) -> Self:
        times_s = np.arange(_CURVE_POINTS) * _CURVE_STEP_S
        curves = rules.cancel_after_match(times_s), np.array([curve(times_s) for curve in rules.decline_by_group])
        return cls(float(rules.step_s), period_s, float(rules.promise_s), float(km_price), float(late_price), *curves)


class Plan(NamedTuple):
    """What one more driver adds to the rest of the night, and where idle drivers ride. A row per period."""

    value: Floats
    """By site, for a driver who comes free: `earned` + `onward`, or the `still_` ones for one who ignores moves."""
    earned: Floats
    """By site: the expected gain from this period's orders, over taking none."""
    onward: Floats
    """By site: the value of taking no order in this period, and staying or riding on."""
    still_earned: Floats
    still_onward: Floats
    shares: Floats
    """The policy. By site and way: the share of idle drivers who take that way."""
    at_origins: Floats
    """The mean value where orders start."""
    at_destinations: Floats
    """The mean value where they end, which is what a driver forgoes by going off shift then."""
    futures: Floats
    """How many the period has been learnt from."""

    @classmethod
    def blank(cls, periods: int, sites: int, ways: int) -> Self:
        shares = np.zeros((periods, sites, ways), np.float32)
        shares[..., 0] = 1
        return cls._make([*np.zeros((5, periods, sites)), shares, *np.zeros((3, periods))])

    def after(self, periods: int) -> Self:
        """A plan of the same length that begins so many periods later."""
        later = self.blank(*self.shares.shape)
        for new, old in zip(later, self, strict=True):
            new[: len(old[periods:])] = old[periods:]
        return later


@compiled(inner=True, allocates=False)
def failure_chances(terms: Terms, group: int, waited_s: float, pickup_s: float) -> tuple[float, float]:
    """That the driver declines, and that the customer cancels.

    Few records hold long pickups, so the curves are least sure there, and a long one counts as longer still.
    """
    pickup_s += _STRETCH * max(pickup_s - _TRUSTED_PICKUP_S, 0.0)
    ride = min(int(pickup_s * (1 / _CURVE_STEP_S) + 0.5), _CURVE_POINTS - 1)
    quoted = min(int(max(waited_s + pickup_s, 0.0) * (1 / _CURVE_STEP_S) + 0.5), _CURVE_POINTS - 1)
    return terms.declining[min(group, len(terms.declining) - 1), ride], terms.cancelling[quoted]


@compiled(inner=True, allocates=False)
def job_periods(terms: Terms, waited_s: float, pickup_s: float, service_s: float) -> float:
    """From a match until the driver can be matched again; at least one period."""
    steps = math.ceil((max(pickup_s, -waited_s) + service_s) * (1 / terms.step_s) - 1e-4)
    return max(steps * (terms.step_s / terms.period_s), 1.0)


@compiled(inner=True, allocates=False)
def pickup_cost(terms: Terms, waited_s: float, pickup_s: float, pickup_km: float) -> float:
    """The price of the empty km, of the customer's wait, and of being late."""
    late = terms.late_price if waited_s + pickup_s > terms.promise_s else 0.0
    return terms.km_price * pickup_km + _WAIT_PRICE * pickup_s + late


@compiled(inner=True, allocates=False)
def at_time(by_period: Floats, when: float) -> float:
    """Interpolated between two periods."""
    when = min(when, len(by_period) - 1.001)
    period = int(when)
    return float(by_period[period] + (when - period) * (by_period[period + 1] - by_period[period]))


@compiled(inner=True, allocates=False)
def deal_way(shares: Floats, period: int, site: int, dealt: Floats) -> int:
    """The next driver's way. Steps of the golden ratio in `dealt` spread a site's drivers evenly over its shares."""
    draw = dealt[site] + 0.6180339887
    dealt[site] = draw = draw - int(draw)
    for way in range(shares.shape[2]):
        draw -= shares[period, site, way]
        if draw < 0:
            return way
    return 0


@compiled
def deal_ways(shares: Floats, period: int, sites: Ints, dealt: Floats) -> Ints:
    ways = np.empty(len(sites), np.intp)
    for i in range(len(sites)):
        ways[i] = deal_way(shares, period, sites[i], dealt)
    return ways
