"""Can the simulator be believed? The recorded outcomes of the evaluated nights, beside the simulated ones."""

import math
from typing import NamedTuple, TypedDict

import numpy as np

from dds.arrays import Bools, Floats, Ints
from dds.calibrate.calibration import today_of
from dds.calibrate.long_pickups import recorded_limit_s
from dds.calibrate.order_outcomes import Outcomes, Remoteness
from dds.calibrate.recorded_nights import RecordedNights
from dds.plugins.simulate import simulate
from dds.plugins.strategy_entries import strategies_of
from dds.results.local_time import clock_hours
from dds.scenario.recorded_demand import RecordedDemand
from dds.scenario.scenario import Scenario


class Measure(NamedTuple):
    label: str
    unit: str
    """`share` of all orders, `s` for a mean, or `money` for a night's total."""


MEASURES = {
    "completed": Measure("completed", "share"),
    "matched": Measure("matched", "share"),
    "cancelled_before_match": Measure("cancelled before a match", "share"),
    "cancelled_after_match": Measure("cancelled after a match", "share"),
    "on_time": Measure("on time", "share"),
    "match_wait_s": Measure("wait for a match", "s"),
    "wait_s": Measure("wait for the driver", "s"),
    "income": Measure("income a night", "money"),
}

_BANDS = {"central half": 0.5, "next quarter": 0.75, "outer 15%": 0.9, "remotest 10%": 1.0}
_ENOUGH_ORDERS, _MOST_SEEDS = 10_000, 5  # a small file is simulated with more seeds
_FEWEST_ORDERS = 200  # to judge by
# How far the simulation may be off, beyond what chance explains, in a fit that is called good.
_SHARE_OFF, _SLICE_SHARE_OFF, _INCOME_OFF = 0.015, 0.04, 0.05
_WAIT_OFF, _WAIT_OFF_S = 0.15, 15


class Slice(TypedDict):
    """Some of the orders. A figure is by its key in `MEASURES`, and is None where it is over nothing."""

    label: str
    orders: int
    recorded: dict[str, float | None]
    simulated: dict[str, float | None]


class Validation(TypedDict):
    """Plain JSON values."""

    strategy: str
    nights: int
    seeds: int
    measures: dict[str, dict[str, str]]
    """The `label` and `unit` of each measure that the record allows."""
    overall: Slice
    by_hour: list[Slice]
    by_remoteness: list[Slice]
    good: bool | None
    """None where the record is too thin to tell."""
    verdict: str
    cautions: list[str]
    pickup_limit_s: float | None
    """The ride to a pickup that 99 in 100 recorded ones were under. The model of longer ones is extrapolated."""


def compare(scenario: Scenario) -> Validation | None:
    """The record beside the simulation, as `dds check` shows it; None if the scenario records no outcomes.

    It plays the evaluated nights under `today`; or else the first strategy, if that is built in and needs no training;
    or else `hotspot`.
    """
    if not isinstance(scenario.demand, RecordedDemand) or not len(record := RecordedNights.evaluated(scenario)):
        return None
    recorded, shown = record.outcomes, record.shown
    if recorded.served.all() and not shown & {"match_s", "arrival_s", "pickup_s"}:
        return None
    today = today_of(scenario) or strategies_of(scenario.document, ["hotspot"])[0]
    seeds = min(_ENOUGH_ORDERS // len(record) + 1, _MOST_SEEDS)
    starts = [start for start in record.starts for _ in range(seeds)]
    with today.built() as strategy:
        runs = [
            Outcomes.simulated(simulate(scenario, strategy, run % seeds, start), shown)
            for run, start in enumerate(starts)
        ]
    simulated, remoteness = Outcomes.join(runs), Remoteness(recorded.origin, [*_BANDS.values()][:-1])
    hours = [clock_hours(start, record.timezone, run.due_s) for start, run in zip(starts, runs, strict=True)]

    def slices(labels: dict[int, str], of_recorded: Ints, of_simulated: Ints) -> list[Slice]:
        return [
            Slice(
                label=label,
                orders=int((of_recorded == kind).sum()),
                recorded=_figures(recorded.take(of_recorded == kind), shown, scenario, len(record.starts)),
                simulated=_figures(simulated.take(of_simulated == kind), shown, scenario, len(runs)),
            )
            for kind, label in labels.items()
            if kind in of_recorded
        ]

    clock = {hour % 24: f"{hour % 24:02}:00" for hour in range(record.starts[0].hour, record.starts[0].hour + 24)}
    (overall,) = slices({0: "all"}, np.zeros(len(recorded), int), np.zeros(len(simulated), int))
    by_hour = slices(clock, record.hours(np.zeros(len(record))), np.concatenate(hours))
    by_band = slices(dict(enumerate(_BANDS)), remoteness.band(recorded.origin), remoteness.band(simulated.origin))
    good, verdict = _judged(overall, by_hour, by_band, record.clock_grain_s)
    return Validation(
        strategy=today.label,
        nights=len(record.starts),
        seeds=seeds,
        measures={name: MEASURES[name]._asdict() for name in overall["recorded"]},
        overall=overall,
        by_hour=by_hour,
        by_remoteness=by_band,
        good=good,
        verdict=verdict,
        cautions=_cautions(scenario, record),
        pickup_limit_s=recorded_limit_s(scenario),
    )


def shown_as(name: str, figure: float | None) -> str:
    """A figure of one of `MEASURES`, for people."""
    if figure is None:
        return "-"
    return {"share": f"{figure:.1%}", "s": f"{figure / 60:.1f} min", "money": f"{figure:,.0f}"}[MEASURES[name].unit]


def _figures(orders: Outcomes, shown: frozenset[str], scenario: Scenario, nights: int) -> dict[str, float | None]:
    """Time-outs count as cancelled before a match, since files seldom tell the two apart."""
    served, accepted, waits_s = orders.served, orders.accepted, np.maximum(orders.reached_s, 0)[orders.served]
    figures = {"completed": _mean(served)}
    if shown & {"accepted", "match_s"}:
        figures["matched"], figures["cancelled_before_match"] = _mean(accepted), _mean(~accepted)
    if "accepted" in shown:
        figures["cancelled_after_match"] = _mean(accepted & ~served)
    if timed := shown & {"arrival_s", "pickup_s"}:
        late = _mean(waits_s[np.isfinite(waits_s)] > scenario.settings.orders.promise_s)
        figures["on_time"] = figures["completed"] * (1 - late) if served.any() else figures["completed"]
    if "match_s" in shown:
        figures["match_wait_s"] = _mean(np.maximum(orders.match_s, 0))
    if timed:
        figures["wait_s"] = _mean(waits_s)
    if "fare" in shown:
        figures["income"] = _mean(orders.fare) * served.sum() / nights if served.any() else 0.0
    return {name: float(figure) if math.isfinite(figure) else None for name, figure in figures.items()}


def _judged(overall: Slice, by_hour: list[Slice], by_band: list[Slice], grain_s: float) -> tuple[bool | None, str]:
    def gap(part: Slice, name: str) -> str:
        simulated, recorded = (shown_as(name, side[name]) for side in (part["simulated"], part["recorded"]))
        return f"{simulated} against a recorded {recorded}"

    if overall["recorded"]["completed"] == 1:
        return None, "The fit cannot be judged: the record holds only orders that were served."
    if overall["orders"] < _FEWEST_ORDERS:
        return None, f"The fit cannot be judged on only {overall['orders']} orders."
    excesses = {name: _excess(overall, name, _SHARE_OFF, grain_s) for name in overall["recorded"]}
    worst = "completed" if excesses["completed"] > 1 else max(excesses, key=excesses.__getitem__)
    if excesses[worst] > 1:
        return False, f"The fit is poor: '{MEASURES[worst].label}' is simulated as {gap(overall, worst)}."
    places = [(f"from {part['label']}", part) for part in by_hour] + [(f"in the {p['label']}", p) for p in by_band]
    where, part = max(places, key=lambda place: _excess(place[1], "completed", _SLICE_SHARE_OFF))
    if _excess(part, "completed", _SLICE_SHARE_OFF) > 1:
        return False, f"The fit is right only in total: {where} the simulation completes {gap(part, 'completed')}."
    verdict = f"The fit is good: the simulation completes {gap(overall, 'completed')}, and nothing else is far off."
    recorded, simulated = overall["recorded"]["completed"] or 0, overall["simulated"]["completed"] or 0
    if abs(simulated - recorded) > _SHARE_OFF:
        points = 100 * _by_chance((recorded + simulated) / 2, overall["orders"])
        verdict += f" On only {overall['orders']:,} orders, chance alone can make a gap of {points:.1f} points."
    return True, verdict


def _by_chance(share: float, orders: int) -> float:
    """Two standard errors."""
    return 2 * math.sqrt(share * (1 - share) / orders)


def _excess(part: Slice, name: str, share_off: float, grain_s: float = 0) -> float:
    """The gap between simulation and record, as a multiple of the largest that is allowed."""
    recorded, simulated = part["recorded"][name], part["simulated"][name]
    if recorded is None or simulated is None:
        return 0
    if MEASURES[name].unit == "share":
        allowed = share_off + _by_chance((recorded + simulated) / 2, part["orders"])
    elif MEASURES[name].unit == "s":
        allowed = _WAIT_OFF * recorded + max(_WAIT_OFF_S, grain_s)
    else:
        allowed = _INCOME_OFF * recorded + 1e-9
    return abs(simulated - recorded) / allowed


def _cautions(scenario: Scenario, record: RecordedNights) -> list[str]:
    """Why the two sides might differ although the simulator is right, or agree although it is not."""
    settings, cautions = scenario.settings, []
    if record.outcomes.served.all():
        cautions += ["Every recorded order was served: the file may leave out those that were not."]
    elif (basis := RecordedNights.to_learn_from(scenario)).can_be_fitted and not basis.is_history:
        cautions += ["History is too short to fit to, so a fit has seen these very nights, and they flatter it."]
    if "pickup_s" in record.shown and "arrival_s" not in record.shown:
        cautions += ["The file has no arrivals of drivers, so on both sides a wait lasts until the trip starts."]
    if not scenario.roster:
        cautions += ["The fleet is generated, and the same on every night: a file of shifts would be truer."]
    if settings.orders.scale != 1 or settings.orders.sample is not None or settings.drivers.extra:
        cautions += ["orders.scale, orders.sample and drivers.extra change only the simulated side."]
    return cautions


def _mean(values: Floats | Bools) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else math.nan
