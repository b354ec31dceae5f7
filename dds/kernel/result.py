"""What a run leaves: the log, and the tables and scores that follow from it."""

import math
import time
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from dds.arrays import Floats, Ints
from dds.kernel.log import Tally
from dds.kernel.score_inputs import Outcomes
from dds.kernel.scores import REASONS, SCORES
from dds.kernel.state import State
from dds.scenario.night import Night


class Result(Outcomes):
    """The outcome of a run: the dict `scores`, the DataFrames `orders` and `drivers`, and the array `log`.

    The log has a row for each event: `kind` (a `dds.Event`), `time_s`, `until_s`, `order`, `driver`, `km`, `lat` and
    `lng`.
    """

    def __init__(
        self, night: Night, state: State, tally: Tally, strategy_s: float, began_s: float, recorded: Mapping[str, float]
    ) -> None:
        super().__init__(night.city, night.rules, state.terms, state.orders, state.shifts, tally)
        self.night, self.log, self.strategy_s = night, state.log[: state.progress["logged"].item()], strategy_s
        orders, self._driver_tally, self._shift_driver = tally.orders, tally.drivers, state.shifts["driver"]
        self.driver: Ints = orders["driver"].astype(np.intp)
        self.matched_s, self.trip_start_s = orders["matched_s"], orders["trip_start_s"]
        self.ended_s: Floats = orders["end_s"]
        """By a drop-off, a cancellation or giving up."""
        self.picked_up_s, self.dropped_off_s = np.where(self.served, [orders["reached_s"], self.ended_s], math.nan)
        scores = {name: (int if SCORES[name].whole else float)(value) for name, value in self.all_scores().items()}
        self.scores: dict[str, float] = scores | dict(recorded)
        self.scores["run_s"] = self.run_s = time.perf_counter() - began_s

    def __repr__(self) -> str:
        return f"<Result: {self.scores['served']} of {self.scores['orders']} orders served>"

    @cached_property
    def waits_s(self) -> Floats:
        """Of the served orders, from the due time until the driver reached the origin."""
        return self.quoted_s[self.served]

    @cached_property
    def reason(self) -> Ints:
        """By order, its place in `REASONS`; −1 for one that was served."""
        return np.select([self.served, self.cancelled_after_match, self.declines > 0, self.passed_by], [-1, 3, 1, 2], 0)

    @cached_property
    def orders(self) -> Any:
        """A DataFrame with a row per order, by arrival. What never happened is blank."""
        import pandas as pd

        orders = self.night.orders
        timed = self.served & orders.follows_traffic & (len(self.night.rules.loaded_traffic.factors) > 1)
        return pd.DataFrame(
            {
                "id": orders.id,
                "outcome": np.select([self.served, self.cancelled], ["served", "cancelled"], "timed_out"),
                "driver": pd.array(self.night.driver_ids).take(self.driver, allow_fill=True),
                "arrived_s": orders.arrived_s,
                "matched_s": self.matched_s,
                "picked_up_s": self.picked_up_s,
                "dropped_off_s": self.dropped_off_s,
                "gave_up_s": np.where(self.served, math.nan, self.ended_s),
                "pickup_km": self.pickup_km,
                "fare": orders.fare,
                "trip_s": np.where(timed, self.dropped_off_s - self.trip_start_s, orders.trip_s),
                "patience_s": orders.patience_s,
                "origin_lat": orders.origin[:, 0],
                "origin_lng": orders.origin[:, 1],
                "destination_lat": orders.destination[:, 0],
                "destination_lng": orders.destination[:, 1],
                "placed_s": orders.placed_s,
                "due_s": orders.due_s,
                "quoted_s": self.quoted_s,
                "trip_start_s": self.trip_start_s,
                "trip_km": orders.trip_km,
                "declines": self.declines.astype(int),
                "reason": np.array([*REASONS, None], object)[self.reason],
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
                "served": self._driver_tally["jobs"],
                "income": self.income,
                "on_shift_s": self.on_shift_s,
                "carrying_s": self.carrying_s,
                "pickup_km": self._driver_tally["pickup_km"],
                "reposition_km": self.reposition_km,
                "overtime_s": self.overtime_s,
                "home_km": pd.Series(self.home_km).groupby(self._shift_driver).mean().reindex(rows).to_numpy(),
                "pay": self.pay,
            }
        )
