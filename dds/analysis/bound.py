"""The hindsight bound: a score that no strategy can pass on one night."""

import math
from datetime import datetime
from functools import cache
from os import PathLike

import numpy as np

from dds.analysis.flow_bound import network_bound
from dds.analysis.lagrangian_bound import schedule_bound
from dds.analysis.relaxed_night import Hindsight, hindsight
from dds.arrays import Floats
from dds.errors import InputError
from dds.kernel.simulation import Simulation
from dds.scenario.night import Night
from dds.scenario.scenario import Scenario

BOUNDED_SCORES = ("served", "response_rate", "income", "profit")
_ROUNDING = 1e-9  # as a share of the bound


def bound(
    scenario: Scenario | Night | str | PathLike[str],
    seed: int | None = None,
    score: str = "served",
    start: datetime | str | None = None,
) -> float:
    """A number that no strategy's `score` can pass on the night that `simulate` plays for these arguments.

    `score` is `served`, `response_rate`, `income` or `profit`. The bound is looser on a large night.
    """
    if score not in BOUNDED_SCORES:
        raise InputError(f"there is no bound on {score}; choose one of {', '.join(BOUNDED_SCORES)}")
    night = Simulation(scenario, seed, start).night
    if score == "profit" and night.rules.pay is None:
        raise InputError("there is no bound on profit, since the scenario has no `pay`")
    known, count = hindsight(night), len(night.orders)
    fare = night.orders.fare[known.jobs["order"]]
    if score == "profit":
        return _most_profit(night, known, fare)
    if score == "income":
        return _most(known, fare, 0.0)
    served = math.floor(_most(known, np.ones(len(fare)), 0.0))
    return served if score == "served" else served / count if count else math.nan


def _most(known: Hindsight, gain: Floats, km_price: float) -> float:
    """A bound on the served jobs' `gain`, less `km_price` for each empty km."""
    gain = np.maximum(gain, 0.0)
    if not (len(known.shifts) and gain.any()):
        return 0.0
    quick, prices = network_bound(known, gain, km_price)
    return float(min(quick, schedule_bound(known, gain, km_price, prices)) * (1 + _ROUNDING))


def _most_profit(night: Night, known: Hindsight, fare: Floats) -> float:
    """Drivers get at least their share and hourly pay, and at least the guarantee. Each gives a bound."""
    pay, duration_s = night.rules.pay, night.rules.duration_s
    assert pay
    hours = (night.shifts.end_s.clip(max=duration_s) - night.shifts.start_s.clip(max=duration_s)).sum() / 3600
    most = cache(lambda km_price: _most(known, fare, km_price))

    def profit(kept: float, hourly: float) -> float:
        return float((kept and kept * most(pay.per_empty_km / kept)) - hourly * hours * (1 - _ROUNDING))

    by_share = profit(1 - pay.share, pay.hourly)
    return min(by_share, profit(1, pay.guarantee)) if pay.guarantee > pay.hourly else by_share
