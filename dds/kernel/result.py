"""What a run leaves: the log, and the tables and scores that follow from it."""

import math
import time
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from dds.arrays import Floats, Ints
from dds.kernel import log
from dds.kernel.scores import SCORES
from dds.kernel.state import State
from dds.scenario.night import Night
from dds.space.sphere import points_of

REASONS = ("nobody_in_reach", "declined", "passed_by", "cancelled_after_match")
"""Why an order is lost."""


class Result:
    """`scores`, `orders` and `drivers`. The arrays beside them have a row per order or per driver of `night`."""

    def __init__(
        self, night: Night, state: State, strategy_s: float, began_s: float, recorded: Mapping[str, float]
    ) -> None:
        self.night, self.log = night, state.log[: state.progress["logged"].item()]
        orders, drivers, finishes = log.tally(
            self.log, state.shifts, state.terms, len(night.orders), len(state.drivers)
        )

        self.served, self.cancelled_after_match = orders["end"] == log.SERVED, orders["end"] == log.CANCELLED
        self.matched = self.served | self.cancelled_after_match
        impatient = night.orders.patience_s < night.rules.max_wait_s
        self.cancelled = self.cancelled_after_match | (~self.matched & impatient)
        self.driver: Ints = orders["driver"]
        self.declines: Ints = orders["declines"]
        self.matched_s, self.trip_start_s, self.pickup_km = (
            orders[x] for x in ("matched_s", "trip_start_s", "pickup_km")
        )
        self.ended_s: Floats = orders["end_s"]
        """By a drop-off, a cancellation or giving up."""
        self.picked_up_s, self.dropped_off_s = np.where(self.served, [orders["reached_s"], self.ended_s], math.nan)
        self.quoted_s: Floats = np.maximum(orders["reached_s"] - night.orders.due_s, 0)
        self._passed_by = orders["end"] == log.PASSED_BY

        self.income = self._per_driver(night.orders.fare[self.served])
        self.reposition_km, self.carrying_s, self.overtime_s = (
            drivers[name] for name in ("reposition_km", "carrying_s", "overtime_s")
        )
        self.empty_km: Floats = drivers["pickup_km"] + self.reposition_km
        self._pickup_km = drivers["pickup_km"]

        shifts = state.shifts
        worked_s = np.minimum(shifts["end_s"], night.rules.duration_s) - np.minimum(
            shifts["start_s"], night.rules.duration_s
        )
        self.on_shift_s = np.bincount(shifts["driver"], worked_s, len(drivers)).astype(float)
        worked = worked_s > 0
        self._shift_driver = shifts["driver"][worked]
        self.home_km = night.city.trip_km(
            points_of(finishes)[worked], points_of(shifts["spot"])[worked], night.rules.detour
        )
        """A row per shift that has some time in the run."""

        self.strategy_s, self.run_s = strategy_s, math.nan
        self.scores: dict[str, float] = {name: score.of(self) for name, score in SCORES.items()} | dict(recorded)
        self.scores["run_s"] = self.run_s = time.perf_counter() - began_s

    def __repr__(self) -> str:
        return f"<Result: {self.scores['served']} of {self.scores['orders']} orders served>"

    @cached_property
    def waits_s(self) -> Floats:
        """Of the served orders, from the due time until the driver reached the origin."""
        return self.quoted_s[self.served]

    @cached_property
    def pay(self) -> Floats:
        """By driver; blank where the scenario states no pay."""
        if (pay := self.night.rules.pay) is None:
            return np.full(len(self.income), math.nan)
        hours = self.on_shift_s / 3600
        earned = np.maximum(pay.share * self.income + pay.hourly * hours, pay.guarantee * hours)
        return earned + pay.per_empty_km * self.empty_km

    @cached_property
    def reason(self) -> Ints:
        """By order, its place in `REASONS`; −1 for one that was served."""
        return np.select(
            [self.served, self.cancelled_after_match, self.declines > 0, self._passed_by], [-1, 3, 1, 2], 0
        )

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
                "declines": self.declines,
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
                "served": self._per_driver(np.ones(self.served.sum())).astype(int),
                "income": self.income,
                "on_shift_s": self.on_shift_s,
                "carrying_s": self.carrying_s,
                "pickup_km": self._pickup_km,
                "reposition_km": self.reposition_km,
                "overtime_s": self.overtime_s,
                "home_km": pd.Series(self.home_km).groupby(self._shift_driver).mean().reindex(rows).to_numpy(),
                "pay": self.pay,
            }
        )

    def _per_driver(self, per_trip: Floats) -> Floats:
        return np.bincount(self.driver[self.served], per_trip, len(self.night.driver_ids)).astype(float)
