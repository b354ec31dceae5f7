"""The scores of a run. This is the only list of them: tables, rankings and the report all follow it."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from dds.arrays import Bools, Floats, Ints

REASONS = ("nobody_in_reach", "declined", "passed_by", "cancelled_after_match")
"""Why an order is lost."""
RUN_COLUMNS = (
    *("scenario", "strategy", "training_seed", "start", "seed", "day", "start_key", "strategy_key", "trace"),
    *("baseline", "runs", "unit", "units", "version", "assumption", "changes", "long_pickups"),
)
"""The columns of the tables of a batch beside these scores. A strategy cannot record under their names."""


class Score(NamedTuple):
    label: str
    unit: Literal["orders", "offers", "share", "money", "s", "km", "index"]
    better: Literal[1, -1, 0]
    """Whether more is better, or less, or neither."""
    of: Callable[[Any], Any]
    """Works it out from `Outcomes`, along their last axis. A score over nothing is NaN."""

    @property
    def whole(self) -> bool:
        return self.unit in ("orders", "offers")


def gini(values: Floats) -> Floats:
    """0 when all are equal, towards 1 when one has everything, and blank with nothing to share. NaN is left out."""
    count, ranked = _count(~np.isnan(values)), np.fmax(np.sort(values), 0)
    ranks = 2 * np.arange(values.shape[-1]) + 1 - count[..., None]
    return (ranks * ranked).sum(-1) / (count * ranked.sum(-1))


def long_trips(trip_km: Floats) -> Bools:
    """Marks the longest tenth of trips, rounded up. Of equal ones, the earlier count. Minus infinity is no trip."""
    count = -(-_count(trip_km > -math.inf) // 10)
    least_km = _at(np.sort(trip_km), trip_km.shape[-1] - count)[..., None]
    longer, level = trip_km > least_km, trip_km == least_km
    return longer | (level & (level.cumsum(-1, np.int32) <= (count - _count(longer))[..., None]))


def _count(marks: Bools) -> Ints:
    return marks.view(np.uint8).sum(-1, np.int32).astype(int)


def _at(values: Floats, place: Ints) -> Floats:
    """One of each row, or its last; NaN of an empty one."""
    if not values.shape[-1]:
        return np.full(np.shape(place), math.nan)
    starts = np.arange(0, values.size, values.shape[-1]).reshape(np.shape(place))
    return values.take(starts + np.minimum(place, values.shape[-1] - 1))


def _mean(values: Floats | Bools, marks: Bools) -> Floats:
    """Of the marked values."""
    return np.where(marks, values, 0).sum(-1) / _count(marks)


def _p90(values: Floats, marks: Bools) -> Floats:
    """As `np.quantile`, which cannot leave values out and takes ten times as long for a small night."""
    ranked, place = np.sort(np.where(marks, values, math.inf)), 0.9 * np.maximum(_count(marks) - 1, 0)
    below, above = _at(ranked, np.floor(place).astype(int)), _at(ranked, np.ceil(place).astype(int))
    return below + place % 1 * (above - below)


def _per_driver(name: str) -> Callable[[Any], Floats]:
    return lambda run: getattr(run, name).sum(-1) / run.driver_count


def _timed_out(run: Any) -> Ints:
    return run.order_count - _count(run.served | run.cancelled)


def _on_time(run: Any) -> Floats:
    return _count(run.served & (run.quoted_s <= run.rules.promise_s + 1e-9)) / run.order_count


def _income_gini(run: Any) -> Floats:
    return gini(np.where(run.on_shift_s > 0, run.income / run.on_shift_s, math.nan))


def _pay(run: Any) -> Floats:
    return run.pay.sum(-1) + (0 if run.rules.pay else math.nan)


SCORES = {
    "orders": Score("orders", "orders", 0, lambda run: run.order_count),
    "served": Score("orders served", "orders", 1, lambda run: _count(run.served)),
    "cancelled": Score("orders cancelled", "orders", -1, lambda run: _count(run.cancelled)),
    "timed_out": Score("orders timed out", "orders", -1, _timed_out),
    "response_rate": Score("share served", "share", 1, lambda run: _count(run.served) / run.order_count),
    "income": Score("income", "money", 1, lambda run: run.income.sum(-1)),
    "wait_mean_s": Score("mean wait", "s", -1, lambda run: _mean(run.quoted_s, run.served)),
    "wait_p90_s": Score("90th percentile wait", "s", -1, lambda run: _p90(run.quoted_s, run.served)),
    "pickup_km": Score("km to a pickup", "km", -1, lambda run: _mean(run.pickup_km, run.served)),
    "reposition_km": Score("repositioning per driver", "km", -1, _per_driver("reposition_km")),
    "utilisation": Score("utilisation", "share", 1, lambda run: run.carrying_s.sum(-1) / run.on_shift_s.sum(-1)),
    "income_gini": Score("inequality of income", "index", -1, _income_gini),
    "matched": Score("orders matched", "orders", 1, lambda run: _count(run.matched)),
    "cancelled_after_match": Score(
        "cancelled after a match", "orders", -1, lambda run: _count(run.cancelled_after_match)
    ),
    "declined": Score("offers declined", "offers", -1, lambda run: run.declines.sum(-1)),
    "on_time_rate": Score("share on time", "share", 1, _on_time),
    "long_trip_rate": Score(
        "share of long trips served", "share", 1, lambda run: _mean(run.served, long_trips(run.trip_km))
    ),
    "empty_km": Score("empty km per driver", "km", -1, _per_driver("empty_km")),
    "overtime_s": Score("overtime per driver", "s", -1, _per_driver("overtime_s")),
    "home_km": Score("km from home at a shift's end", "km", -1, lambda run: _mean(run.home_km, run.worked)),
    "pay": Score("drivers' pay", "money", -1, _pay),
    "profit": Score("profit", "money", 1, lambda run: run.income.sum(-1) - _pay(run)),
    "strategy_s": Score("compute time in the strategy", "s", -1, lambda run: run.strategy_s),
    "run_s": Score("compute time of the run", "s", -1, lambda run: run.run_s),
}
