"""From a scenario and its record to new values: measure what can be, fit the rest, and say what is in doubt."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dds.calibrate import fitted_curves
from dds.calibrate.fit import Fit, fit
from dds.calibrate.fitted_keys import IDLE_OPTIONS, parameters
from dds.calibrate.long_pickups import recorded_limit_s
from dds.calibrate.measure import Measurements, measure
from dds.calibrate.recorded_nights import RecordedNights
from dds.calibrate.sourced_value import Estimate, Estimates, distance, duration, speed
from dds.errors import InputError
from dds.plugins.precompile import compile_if_new
from dds.plugins.spec import Spec
from dds.plugins.strategy_entries import strategies_of
from dds.results.wording import counted
from dds.scenario.curves import NEVER, Curve
from dds.scenario.recorded_demand import RecordedDemand
from dds.scenario.scenario import Scenario
from dds.workers.pool import LocalPool, Pool, core_count
from dds.workers.progress import Progress

TODAY = {"name": "today", "use": "nearest+hotspot"}
KEYS = (
    "step",
    *(f"travel.{key}" for key in ("detour", "loaded_speed", "empty_speed")),
    *(f"travel.{key}" for key in ("traffic.loaded", "traffic.empty", "handover.pickup", "handover.dropoff")),
    *(f"matching.{key}" for key in ("radius", "release")),
    *(f"orders.{key}" for key in ("patience", "max_wait", "cancel_after_match", "cancel_delay")),
    *(f"drivers.{key}" for key in ("decline", "count", "shift_start", "shift_length")),
    *IDLE_OPTIONS,
)
"""All that a calibration may change."""

_MILD, _STEEP = 1 / 3, 3
_ROWS_IN_MEMORY = 30_000_000  # each worker reads the files


@dataclass(frozen=True)
class Calibration:
    estimates: Estimates
    kept: set[str]
    versions: list[Estimate]
    """For `uncertain`."""
    can_be_fitted: bool
    is_fitted: bool
    summary: str
    """What it rests on, in a sentence or two."""


@dataclass(frozen=True)
class Fitting:
    """How to run the simulations of a fit. One job plays them in this process."""

    progress: Progress
    jobs: int | None = None


def calibrate(scenario: Scenario, kept: Iterable[str] = (), fitting: Fitting | None = None) -> Calibration:
    """New values for those of `KEYS` that are not `kept`. With no `fitting`, only those that need no simulation."""
    kept = set(kept)
    _check_recorded(scenario)
    record = RecordedNights.to_learn_from(scenario)
    found = measure(record, scenario, kept)
    estimates = found.estimates
    is_stated = "travel.traffic.empty" in kept or scenario.settings.travel.traffic.empty
    if (loaded := estimates.get("travel.traffic.loaded")) and not is_stated:
        estimates.setdefault("travel.traffic.empty", Estimate(loaded.value, "GUESSED", "as when loaded"))
    scenario = scenario.changed({key: estimate.value for key, estimate in estimates.items()})
    nights = counted(len(record.starts), "earlier night" if record.is_history else "evaluated night")
    basis = f"{len(record):,} orders of {nights}"
    if not (fitting and record.can_be_fitted):
        summary = f"Measured from {basis}. {_why_not_fitted(record)}"
        versions = _halves_and_doubles(scenario, estimates.keys() | kept)
        return Calibration(estimates, kept, versions, record.can_be_fitted, False, summary)

    result = _fit(scenario, record, found, kept, fitting)
    for key, value in result.values.items():
        reason = "to the record, by simulation" + "; your dispatcher knows the real one" * (key == "matching.radius")
        guess = Estimate(value, "GUESSED", "the record says little of it")
        estimates[key] = Estimate(value, "fitted", reason) if key in result.learnt else guess
    scenario = scenario.changed({key: value for key, value in result.values.items() if key not in IDLE_OPTIONS})
    limit_s = recorded_limit_s(scenario)
    summary = f"Measured and fitted from {basis}."
    if limit_s:
        summary += f" 99 in 100 pickups took under {math.ceil(limit_s / 60)} min; longer ones are extrapolated."
    known = {key for key, each in estimates.items() if each.source != "GUESSED"} | {
        key for key, _ in result.alternatives
    }
    versions = [*_tails(scenario, limit_s or 0, kept), *_refits(result), *_halves_and_doubles(scenario, known | kept)]
    return Calibration(estimates, kept, versions, True, True, summary)


def _check_recorded(scenario: Scenario) -> None:
    orders = scenario.settings.orders
    if not isinstance(scenario.demand, RecordedDemand):
        raise InputError(f"{scenario.name} generates its orders, so it has no record to be fitted to; see `dds init`")
    if orders.scale != 1 or orders.sample is not None:
        key = "orders.sample" if orders.scale == 1 else "orders.scale"
        raise InputError(
            f"{scenario.name} plays other orders than were recorded, by {key}. "
            "Calibrate a scenario without that key, and let this one extend it"
        )


def today_of(scenario: Scenario) -> Spec | None:
    """Today's dispatch: the strategy named `today`, or else the first, if it is built in and needs no training."""
    if today := _named_today(scenario):
        return today
    if not (listed := scenario.settings.strategies):
        return None
    first_only = replace(scenario.document, values=scenario.document.values | {"strategies": listed[:1]})
    first = strategies_of(first_only, None)[0]
    return first if all(half.is_built_in and not half.needs_training() for half in first.halves) else None


def _named_today(scenario: Scenario) -> Spec | None:
    listed = scenario.settings.strategies
    named = any(isinstance(entry, dict) and entry.get("name") == "today" for entry in listed)
    return strategies_of(scenario.document, ["today"])[0] if named else None


def _fit(scenario: Scenario, record: RecordedNights, found: Measurements, kept: set[str], fitting: Fitting) -> Fit:
    today = _named_today(scenario) or strategies_of(scenario.document, [TODAY])[0]
    options = {f"today:{name}" for half in today.halves for name in half.option_names()}
    settled = (
        kept
        | (found.estimates.keys() - found.hints.keys())
        | (set() if IDLE_OPTIONS.keys() <= options else set(IDLE_OPTIONS))
    )
    varied = {key: each for key, each in parameters(scenario, record, found.hints).items() if key not in settled}
    if not varied:
        return Fit({}, set(), {})
    compile_if_new(fitting.progress.say)
    assert isinstance(scenario.demand, RecordedDemand)
    jobs = fitting.jobs or min(core_count(), max(_ROWS_IN_MEMORY // scenario.demand.rows, 1))
    with LocalPool(jobs) if jobs > 1 else Pool() as pool:
        return fit(scenario, record, today, varied, found.step_s is not None, pool, fitting.progress)


def _why_not_fitted(record: RecordedNights) -> str:
    if record.can_be_fitted:
        return "The rest is guessed until `dds calibrate` fits it."
    return f"The rest is guessed, since {record.lack}."


def _tails(scenario: Scenario, from_s: float, kept: set[str]) -> list[Estimate]:
    """Versions with other chances of cancelling and declining, for pickups longer than the record holds."""
    curves = {
        "orders.cancel_after_match": scenario.settings.orders.cancel_after_match,
        "drivers.decline": scenario.settings.drivers.decline or NEVER,
    }
    past = f"pickups of over {round(from_s / 60)} min" if from_s else "long pickups"
    versions: list[tuple[dict[str, float], str]] = [
        (dict.fromkeys(curves, _MILD), f"{past} put people off less"),
        ({"orders.cancel_after_match": _STEEP}, f"customers cancel {past} more"),
        ({"drivers.decline": _STEEP}, f"drivers decline {past} more"),
    ]
    usual = {"orders.cancel_after_match": fitted_curves.CANCELLING, "drivers.decline": fitted_curves.DECLINING}

    def tail(key: str, factor: float) -> dict[str, str]:
        """A curve that is flat within the record may still turn steep beyond it."""
        return fitted_curves.with_tail(curves[key], from_s, factor, usual[key] if factor > 1 else ())

    tails = (({key: tail(key, by) for key, by in each.items() if key not in kept}, reason) for each, reason in versions)
    return [Estimate(changes, "GUESSED", reason) for changes, reason in tails if changes]


def _refits(result: Fit) -> list[Estimate]:
    versions = []
    for (key, side), values in result.alternatives.items():
        changes = {name: values[name] for name in [key, *values] if values[name] != result.values[name]}
        versions += [Estimate(changes, "fitted", f"again, with {key} {side}")] * bool(changes)
    return versions


def _halves_and_doubles(scenario: Scenario, known: set[str]) -> list[Estimate]:
    """Versions with half and with double each of the guesses that matter most."""
    settings, versions = scenario.settings, []
    for factor, word in ((0.5, "half"), (2, "double")):
        guesses: dict[str, Any] = {"travel.empty_speed": speed(settings.travel.empty_speed_kmh * factor)}
        if not scenario.roster:
            guesses["drivers.count"] = math.ceil(settings.drivers.count * factor)
        if math.isfinite(radius_km := settings.matching.radius_km):
            guesses["matching.radius"] = distance(radius_km * factor)
        if isinstance(patience_s := settings.orders.patience_s, Curve):
            guesses["orders.patience"] = fitted_curves.written(
                factor * np.array(patience_s.times_s), patience_s.chances
            )
        elif math.isfinite(patience_s):
            guesses["orders.patience"] = duration(patience_s * factor)
        if cancelling := settings.orders.cancel_after_match:
            guesses["orders.cancel_after_match"] = fitted_curves.with_tail(cancelling, 0, factor)
        versions += [Estimate({key: value}, "GUESSED", word) for key, value in guesses.items() if key not in known]
    return sorted(versions, key=lambda version: KEYS.index(*version.value))
