"""The scores of a run. This is the only list of them: tables, rankings and the report all follow it."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from dds.arrays import Floats, Ints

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
    of: Callable[[Any], float]
    """Works it out from a `Result`. A score over nothing is NaN."""

    @property
    def whole(self) -> bool:
        return self.unit in ("orders", "offers")


def gini(values: Floats) -> float:
    """0 when all are equal, towards 1 when one has everything, and blank when there is nothing to share."""
    ranks, total = 2 * np.arange(len(values)) + 1 - len(values), values.sum()
    return float(ranks @ np.sort(values) / (len(values) * total)) if total else math.nan


def long_trips(trip_km: Floats) -> Ints:
    """The rows of the longest tenth of trips, rounded up. Of equal ones, the earlier count."""
    return np.argsort(-trip_km, kind="stable")[: math.ceil(len(trip_km) / 10)]


def _count(marks: Any) -> int:
    return int(np.count_nonzero(marks))


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


def _mean(values: Floats) -> float:
    return _ratio(values.sum(), len(values))


def _p90(values: Floats) -> float:
    """`np.quantile` gives the same, in ten times as long for a small night."""
    return (
        float(np.interp(0.9 * (len(values) - 1), np.arange(len(values)), np.sort(values))) if len(values) else math.nan
    )


def _on_time(run: Any) -> float:
    return _ratio(_count(run.waits_s <= run.night.rules.promise_s + 1e-9), len(run.served))


def _income_gini(run: Any) -> float:
    worked = run.on_shift_s > 0
    return gini(run.income[worked] / run.on_shift_s[worked])


def _pay(run: Any) -> float:
    return float(run.pay.sum()) if run.night.rules.pay else math.nan


SCORES = {
    "orders": Score("orders", "orders", 0, lambda run: len(run.served)),
    "served": Score("orders served", "orders", 1, lambda run: _count(run.served)),
    "cancelled": Score("orders cancelled", "orders", -1, lambda run: _count(run.cancelled)),
    "timed_out": Score("orders timed out", "orders", -1, lambda run: _count(~(run.served | run.cancelled))),
    "response_rate": Score("share served", "share", 1, lambda run: _mean(run.served)),
    "income": Score("income", "money", 1, lambda run: float(run.income.sum())),
    "wait_mean_s": Score("mean wait", "s", -1, lambda run: _mean(run.waits_s)),
    "wait_p90_s": Score("90th percentile wait", "s", -1, lambda run: _p90(run.waits_s)),
    "pickup_km": Score("km to a pickup", "km", -1, lambda run: _mean(run.pickup_km[run.served])),
    "reposition_km": Score("repositioning per driver", "km", -1, lambda run: _mean(run.reposition_km)),
    "utilisation": Score("utilisation", "share", 1, lambda run: _ratio(run.carrying_s.sum(), run.on_shift_s.sum())),
    "income_gini": Score("inequality of income", "index", -1, _income_gini),
    "matched": Score("orders matched", "orders", 1, lambda run: _count(run.matched)),
    "cancelled_after_match": Score(
        "cancelled after a match", "orders", -1, lambda run: _count(run.cancelled_after_match)
    ),
    "declined": Score("offers declined", "offers", -1, lambda run: int(run.declines.sum())),
    "on_time_rate": Score("share on time", "share", 1, _on_time),
    "long_trip_rate": Score(
        "share of long trips served", "share", 1, lambda run: _mean(run.served[long_trips(run.night.orders.trip_km)])
    ),
    "empty_km": Score("empty km per driver", "km", -1, lambda run: _mean(run.empty_km)),
    "overtime_s": Score("overtime per driver", "s", -1, lambda run: _mean(run.overtime_s)),
    "home_km": Score("km from home at a shift's end", "km", -1, lambda run: _mean(run.home_km)),
    "pay": Score("drivers' pay", "money", -1, _pay),
    "profit": Score("profit", "money", 1, lambda run: float(run.income.sum()) - _pay(run)),
    "strategy_s": Score("compute time in the strategy", "s", -1, lambda run: run.strategy_s),
    "run_s": Score("compute time of the run", "s", -1, lambda run: run.run_s),
}
