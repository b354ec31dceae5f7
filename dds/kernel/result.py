"""What a run leaves: the scores, and the order and driver tables that they follow from."""

import math
import time
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from dds.arrays import Floats, Ints
from dds.scenario.night import Night

Job = tuple[int, int, float, float, float]  # order, driver, matched_s, picked_up_s, pickup_km


class Result:
    """`scores`, `orders` and `drivers`. The arrays beside them have a row per order or per driver of `night`."""

    def __init__(self, night: Night, jobs: list[Job], reposition_km: Floats, strategy_s: float, began_s: float) -> None:
        self.night, self.reposition_km = night, reposition_km
        table = np.fromiter(chain.from_iterable(jobs), float, 5 * len(jobs)).reshape(-1, 5).T
        columns = np.full((4, len(night.orders)), math.nan)
        columns[:, table[0].astype(np.intp)] = table[1:]
        driver, self.matched_s, self.picked_up_s, self.pickup_km = columns
        self.served = ~np.isnan(driver)
        self.cancelled = ~self.served & (night.orders.patience_s < night.rules.max_wait_s)
        self.driver: Ints = np.where(self.served, driver, -1).astype(np.intp)
        self.dropped_off_s: Floats = self.picked_up_s + night.orders.trip_s
        self.income = self._per_driver(night.orders.fare[self.served])
        self.on_shift_s, self.carrying_s = self._shift_times()
        self.scores: dict[str, float] = self._scores()
        self.scores |= {"strategy_s": strategy_s, "run_s": time.perf_counter() - began_s}

    def __repr__(self) -> str:
        return f"<Result: {self.scores['served']} of {self.scores['orders']} orders served>"

    @cached_property
    def orders(self) -> Any:
        """A DataFrame with a row per order, by arrival. What never happened is blank."""
        import pandas as pd

        orders = self.night.orders
        return pd.DataFrame(
            {
                "id": orders.id,
                "outcome": np.select([self.served, self.cancelled], ["served", "cancelled"], "timed_out"),
                "driver": pd.array(self.night.driver_ids).take(self.driver, allow_fill=True),
                "arrived_s": orders.arrived_s,
                "matched_s": self.matched_s,
                "picked_up_s": self.picked_up_s,
                "dropped_off_s": self.dropped_off_s,
                "gave_up_s": np.where(self.served, math.nan, self.night.deadline_s),
                "pickup_km": self.pickup_km,
                "fare": orders.fare,
                "trip_s": orders.trip_s,
                "patience_s": orders.patience_s,
                "origin_lat": orders.origin[:, 0],
                "origin_lng": orders.origin[:, 1],
                "destination_lat": orders.destination[:, 0],
                "destination_lng": orders.destination[:, 1],
            }
        )

    @cached_property
    def drivers(self) -> Any:
        """A DataFrame with a row per driver. Group, speed and place are those of the first shift."""
        import pandas as pd

        shifts = self.night.shifts.take(np.lexsort((self.night.shifts.start_s, self.night.shifts.driver)))
        rows = np.arange(len(self.night.driver_ids))
        first, last = np.searchsorted(shifts.driver, rows), np.searchsorted(shifts.driver, rows, "right") - 1
        return pd.DataFrame(
            {
                "id": self.night.driver_ids,
                "group": shifts.group[first],
                "speed_kmh": shifts.speed_kmh[first],
                "lat": shifts.position[first, 0],
                "lng": shifts.position[first, 1],
                "start_s": shifts.start_s[first],
                "end_s": shifts.end_s[last],
                "served": self._per_driver(np.ones(self.served.sum())).astype(int),
                "income": self.income,
                "on_shift_s": self.on_shift_s,
                "carrying_s": self.carrying_s,
                "pickup_km": self._per_driver(self.pickup_km[self.served]),
                "reposition_km": self.reposition_km,
            }
        )

    def _per_driver(self, per_job: Floats) -> Floats:
        return np.bincount(self.driver[self.served], per_job, len(self.night.driver_ids)).astype(float)

    def _shift_times(self) -> tuple[Floats, Floats]:
        """Each driver's time on shift within the run, and the part of it spent carrying."""
        shifts, duration_s = self.night.shifts, self.night.rules.duration_s
        edges_s = np.minimum([shifts.start_s, shifts.end_s], duration_s)
        on_shift_s = np.bincount(shifts.driver, edges_s[1] - edges_s[0], len(self.night.driver_ids)).astype(float)
        if not self.served.any():
            return on_shift_s, np.zeros(len(on_shift_s))
        # Lay the drivers' nights end to end; then one rising curve gives the shift time before any moment.
        edges_s = np.sort((edges_s + shifts.driver * duration_s).ravel())
        worked_s = np.concatenate([[0], np.cumsum(np.diff(edges_s) * (np.arange(1, len(edges_s)) % 2))])
        trips_s = np.minimum([self.picked_up_s[self.served], self.dropped_off_s[self.served]], duration_s)
        before_s, after_s = np.interp(trips_s + self.driver[self.served] * duration_s, edges_s, worked_s)
        return on_shift_s, np.minimum(self._per_driver(after_s - before_s), on_shift_s)

    def _scores(self) -> dict[str, float]:
        count, served, cancelled = len(self.served), int(self.served.sum()), int(self.cancelled.sum())
        waits_s = (self.picked_up_s - self.night.orders.arrived_s)[self.served]
        worked = self.on_shift_s > 0
        return {
            "orders": count,
            "served": served,
            "cancelled": cancelled,
            "timed_out": count - served - cancelled,
            "response_rate": _ratio(served, count),
            "income": float(self.income.sum()),
            "wait_mean_s": _ratio(waits_s.sum(), served),
            "wait_p90_s": float(np.quantile(waits_s, 0.9)) if served else math.nan,
            "pickup_km": _ratio(self.pickup_km[self.served].sum(), served),
            "reposition_km": _ratio(self.reposition_km.sum(), len(self.reposition_km)),
            "utilisation": _ratio(self.carrying_s.sum(), self.on_shift_s.sum()),
            "income_gini": gini(self.income[worked] / self.on_shift_s[worked]),
        }


def gini(values: Floats) -> float:
    """0 when all are equal, towards 1 when one has everything, and blank when there is nothing to share."""
    ranks = 2 * np.arange(len(values)) + 1 - len(values)
    return _ratio((ranks * np.sort(values)).sum(), len(values) * values.sum())


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan
