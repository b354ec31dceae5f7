"""What only a simulation can tell: the keys that a fit varies, with their priors."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np

from dds.arrays import Floats
from dds.calibrate import fitted_curves, outline
from dds.calibrate.moment_search import Prior
from dds.calibrate.recorded_nights import RecordedNights
from dds.calibrate.sourced_value import distance, duration, rounded, speed
from dds.scenario.scenario import Scenario

_EARLY_S = 3540  # a shift's mean start may lie this long before the run's


@dataclass(frozen=True)
class Parameter:
    """A key whose value follows from one or more positive numbers."""

    priors: tuple[Prior, ...]
    written: Callable[..., Any]
    """From the numbers to the value as YAML holds it."""

    def value(self, z: Floats) -> Any:
        medians, log_sds = np.array(self.priors).T
        return self.written(*(medians * np.exp(log_sds * z)).tolist())


IDLE_OPTIONS = {
    "today:busy_share": Parameter((Prior(1.5, 1.0),), lambda odds: float(rounded(odds / (1 + odds)))),
    "today:after": Parameter((Prior(220, 1.1),), lambda s: duration(s + s**2 / 1200)),  # some drivers never leave
    "today:zone": Parameter((Prior(1.2, 0.4),), distance),
    "today:roam": Parameter((Prior(0.8, 1.0),), distance),
}
OTHER_STARTS = [("today:after", 3.0), ("today:busy_share", -1.3), ("today:busy_share", 1.3)]
"""Where else a search may begin, as z: drivers stay put, crowd into a few places, or spread over many."""


def parameters(scenario: Scenario, record: RecordedNights, hints: dict[str, Prior]) -> dict[str, Parameter]:
    """All that a fit could vary. The caller leaves out those that are measured or kept."""

    def one(key: str, prior: Prior, written: Callable[[float], Any]) -> dict[str, Parameter]:
        return {key: Parameter((hints.get(key, prior),), written)}

    # Declines show as late matches. Without those, a loose curve would only soak up the model's other faults.
    looseness = 1 if record.shown & {"match_s", "declines"} else 0.35
    declining = tuple(Prior(median, log_sd * looseness) for median, log_sd in fitted_curves.DECLINING)
    patience = hints.get("orders.patience", Prior(600, 0.8)), Prior(1.6, 0.25)
    found = IDLE_OPTIONS | {
        "drivers.decline": Parameter(declining, fitted_curves.rising_curve),
        "orders.cancel_after_match": Parameter(fitted_curves.CANCELLING, fitted_curves.rising_curve),
        "orders.patience": Parameter(patience, fitted_curves.weibull_patience),
        **one("travel.empty_speed", Prior(18, 0.35), speed),
    }
    if not scenario.rules(scenario.starts[0]).same_cell:
        found |= one("matching.radius", Prior(3.5, 0.45), distance)
    if "pickup_s" in record.shown:
        found |= one("travel.handover.pickup", Prior(120, 0.7), duration)
    return found if scenario.roster else found | _fleet(scenario, record)


def _fleet(scenario: Scenario, record: RecordedNights) -> dict[str, Parameter]:
    """With no file of shifts, a named driver's first and last job tell roughly how long that driver worked."""
    length_s, orders = scenario.duration_s, record.outcomes
    firsts_s, spans_s, counts = list[float](), list[float](), list[int]()
    for night in record.outcomes_by_night if "driver" in record.shown else ():
        jobs = night.take(np.isfinite(night.driver))
        driver = np.unique(jobs.driver, return_inverse=True)[1]
        first_s, last_s = np.full((2, driver.max(initial=-1) + 1), [[np.inf], [-np.inf]])
        np.minimum.at(first_s, driver, jobs.due_s)
        np.maximum.at(last_s, driver, jobs.due_s + np.nan_to_num(jobs.dropoff_s))
        firsts_s, spans_s, counts = [*firsts_s, *first_s], [*spans_s, *(last_s - first_s)], [*counts, len(first_s)]
    if counts:
        jobs_each = orders.accepted.sum() / sum(counts)
        unseen_s = 0.6 * np.mean(spans_s) / max(jobs_each - 1, 1)  # before the first job, and again after the last
        count = Prior(np.mean(counts) * 1.02, 0.06)
        start_s, start_sd_s = np.mean(firsts_s) - unseen_s, 0.8 * np.std(firsts_s)
        shift, shift_sd_s = Prior(np.mean(spans_s) + 1.5 * unseen_s + 60, 0.12), 0.6 * np.std(spans_s)
    else:
        travel, reach_km = scenario.settings.travel, outline.reach_km(record.nights)
        peak = outline.jobs_at_peak(record.nights, travel.detour, travel.loaded_speed_kmh, reach_km)
        shift = Prior(min(0.7 * length_s, 8 * 3600), 0.15)
        start_s, start_sd_s = orders.due_s.mean() - shift.median / 2, 0.6 * orders.due_s.std()
        count, shift_sd_s = Prior(1.5 * peak * max(length_s / shift.median / 1.5, 1), 0.35), shift.median / 8

    def start(after_early_s: float) -> dict[str, str]:
        clock = scenario.starts[0] + timedelta(seconds=min(after_early_s - _EARLY_S, length_s - 60))
        return {"mean": f"{clock:%H:%M}", "sd": _minutes(start_sd_s)}

    after_early_s = max(start_s + _EARLY_S, 600)
    return {
        "drivers.count": Parameter((count,), lambda number: max(round(number), 1)),
        "drivers.shift_start": Parameter((Prior(after_early_s, min(length_s / 20 / after_early_s, 0.5)),), start),
        "drivers.shift_length": Parameter(
            (shift,), lambda mean_s: {"mean": _minutes(mean_s), "sd": _minutes(shift_sd_s)}
        ),
    }


def _minutes(seconds: float) -> str:
    return duration(60 * round(seconds / 60))
