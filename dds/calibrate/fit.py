"""The simulated method of moments: playing recorded nights under other values until they turn out as recorded."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np

from dds.arrays import Floats, Ints
from dds.calibrate import moment_search
from dds.calibrate.fitted_keys import OTHER_STARTS, Parameter
from dds.calibrate.moments import Moments, misses, weights
from dds.calibrate.order_outcomes import Outcomes
from dds.calibrate.recorded_nights import RecordedNights
from dds.errors import InputError
from dds.plugins.simulate import simulate
from dds.plugins.spec import Spec
from dds.scenario.night import Night
from dds.scenario.scenario import Scenario
from dds.workers.pool import Job, Pool, Shared
from dds.workers.progress import Progress
from dds.workers.worker import Failed

_WORK = 900_000  # decisions and orders in all the nights of a search; about a minute of one core
_MOST_POINTS = 32
_GROUP_ORDERS, _MOST_GROUPS = 700, 8
_GROUP_DECISIONS = 4000  # a quiet night costs by its decisions, however few its orders
_ENOUGH_ORDERS = 12_000
_LARGEST_NIGHT = 40_000  # orders; of a larger one, the busiest hours are played
_WARM_UP_S = 3600
_LEAST_LOG_STEP, _MOST_LOG_STEP = 0.12, math.log(2)
_ALTERNATIVES = {  # the key, and which of its numbers is held at another value
    "matching.radius": 0,
    "today:busy_share": 0,
    "drivers.decline": 1,
    "drivers.count": 0,
    "orders.cancel_after_match": 1,
    "travel.empty_speed": 0,
}

Values = dict[str, Any]


@dataclass(frozen=True)
class Fit:
    values: Values
    learnt: set[str]
    """The keys whose posterior is clearly narrower than their prior."""
    alternatives: dict[tuple[str, str], Values]
    """Fits with one key held `lower` or `higher`."""


def fit(
    scenario: Scenario,
    record: RecordedNights,
    today: Spec,
    parameters: dict[str, Parameter],
    has_rhythm: bool,
    pool: Pool,
    progress: Progress,
) -> Fit:
    """`today` is played, and gets the values of the parameters that are its options."""
    from_s = 0.0
    if (part := _busiest_hours(scenario, record)) is not scenario:
        scenario, record, from_s = part, RecordedNights.to_learn_from(part), _WARM_UP_S
    groups = _groups(scenario, record)
    moments = Moments(record, scenario.settings.step_s, has_rhythm, from_s)
    trials = _Trials(
        Shared("fit", _Simulator(scenario, today, moments, record.is_history)), record, groups, parameters, pool
    )
    decisions = scenario.duration_s / scenario.settings.step_s
    work = np.mean([sum(decisions + len(record.nights[night]) / 2 for night in group) for group in groups])
    dimensions = sum(len(parameter.priors) for parameter in parameters.values())
    points = max(min(_WORK / work / moment_search.ROUNDS, _MOST_POINTS), 2 * dimensions + len(groups))
    points = len(groups) * math.ceil(points / len(groups))
    varied = [key for key in _ALTERNATIVES if key in parameters]
    repeats = math.ceil(points / 4 / len(groups))
    starts = np.zeros((1 + len(others := [each for each in OTHER_STARTS if each[0] in parameters]), dimensions))
    for row, (key, z) in enumerate(others, 1):
        starts[row, trials.places[key]] = z
    total = moment_search.ROUNDS * points + (len(starts) + repeats + 2 * len(varied)) * len(groups)
    with progress.counting("Fitting", total) as trials.advance:
        surface = moment_search.search(trials.misses, starts, len(groups), points)
        best = trials.corrected(surface, {}, repeats)
        sds = np.sqrt(np.diag(surface.covariance(best)))
        alternatives = {}
        for key in varied:
            at, log_sd = (
                trials.places[key].start + _ALTERNATIVES[key],
                parameters[key].priors[_ALTERNATIVES[key]].log_sd,
            )
            step = np.clip(2 * sds[at] * log_sd, _LEAST_LOG_STEP, _MOST_LOG_STEP) / log_sd
            for name, z in (("lower", best[at] - step), ("higher", best[at] + step)):
                alternatives[key, name] = trials.values(trials.corrected(surface, {at: z}, 1))
    learnt = {key for key, place in trials.places.items() if sds[place].min() < 0.7}
    return Fit(trials.values(best), learnt, alternatives)


@dataclass(frozen=True)
class _Simulator:
    """What a worker needs for every trial."""

    scenario: Scenario
    today: Spec
    moments: Moments
    on_history: bool

    def counts(self, values: Values, nights: list[int], repeat: int) -> Floats:
        """The moments of some nights under `values`. Each `repeat` has its own draws."""
        options = {key.removeprefix("today:"): value for key, value in values.items() if key.startswith("today:")}
        scenario = self.scenario.changed({key: value for key, value in values.items() if ":" not in key})
        with self.today.with_options(options).built() as strategy:
            results = [simulate(self._night(scenario, night, repeat), strategy) for night in nights]
        return np.sum([self.moments.count(Outcomes.simulated(each, self.moments.shown)) for each in results], axis=0)

    def _night(self, scenario: Scenario, back: int, repeat: int) -> Night:
        """The night that lies so many `back` from the last. No trial changes a forecast, so all share the first's."""

        def of(source: Scenario, repeat: int) -> Night:
            if not self.on_history:
                return source.night(repeat, source.starts[-1 - back])
            return source.history().night(len(source.history().starts) * (repeat + 1) - 1 - back)

        history = self.scenario.history().once(("fit", back), lambda: of(self.scenario, 0).history)
        return replace(of(scenario, repeat), city=self.scenario.city, history=history)


class _Trials:
    """Plays points on a pool."""

    advance: Callable[[int], None]

    def __init__(
        self,
        simulator: Shared,
        record: RecordedNights,
        groups: list[list[int]],
        parameters: dict[str, Parameter],
        pool: Pool,
    ) -> None:
        self._simulator, self._parameters, self._pool, self._played = simulator, parameters, pool, 0
        self._groups = [[len(record.nights) - 1 - night for night in group] for group in groups]
        counts = [
            [simulator.value.moments.count(record.outcomes_by_night[night]) for night in group] for group in groups
        ]
        self._recorded = np.array([np.sum(each, axis=0) for each in counts])
        ends = np.cumsum([len(parameter.priors) for parameter in parameters.values()]).tolist()
        self.places = dict(zip(parameters, map(slice, [0, *ends], ends), strict=False))

    def values(self, z: Floats) -> Values:
        return {key: parameter.value(z[self.places[key]]) for key, parameter in self._parameters.items()}

    def misses(self, points: Floats, group: Ints) -> Floats:
        arguments = [(self.values(z), self._groups[group[i]], self._played + i) for i, z in enumerate(points)]
        jobs = ((i, Job(_Simulator.counts, (self._simulator,), arguments[i])) for i in group.argsort(kind="stable"))
        counts = np.empty((len(points), self._recorded.shape[1]))
        for ended in self._pool.run(jobs):
            for row, outcome in ended:
                if isinstance(outcome, Failed):
                    raise InputError(f"a night of the fit could not be played: {outcome.cause}")
                counts[row] = outcome
            self.advance(len(ended))
        self._played += len(points)
        return misses(counts, self._recorded[group]) * weights(self._recorded)

    def corrected(self, surface: moment_search.ResponseSurface, held: Mapping[int, float], repeats: int) -> Floats:
        """The surface's best point, once it has been played there and moved half way to what that showed."""
        z, group = surface.best(held), np.tile(np.arange(len(self._groups)), repeats)
        error = self.misses(np.tile(z, (len(group), 1)), group).mean(axis=0) - surface.at(z)
        return replace(surface, middle=z, misses=surface.at(z) + error * 2 / 3).best(held)


def _groups(scenario: Scenario, record: RecordedNights) -> list[list[int]]:
    """The nights to play, in groups of about one size. A trial plays one group.

    A generated fleet is the same on every night, while a real one follows the demand. So with no file of shifts these
    are the nights that are most like the evaluated ones, and one may come twice.
    """
    sizes = np.array([len(trips) for trips in record.nights])
    nights = np.flatnonzero(sizes)[::-1]
    if not scenario.roster and record.is_history:
        wanted = np.array([len(trips) for trips in RecordedNights.evaluated(scenario).nights])
        alike = nights[np.abs(np.log(sizes[nights] / np.maximum(wanted, 1)[:, None])).argsort(kind="stable")]
        nights = alike[:, : max(len(nights) // 5, 1)].T.ravel()
    most_each = max(int(_GROUP_DECISIONS * scenario.settings.step_s / scenario.duration_s), 1)
    nights = nights[: np.cumsum(sizes[nights]).searchsorted(_ENOUGH_ORDERS) + 1][: most_each * _MOST_GROUPS]
    count = max(sizes[nights].sum() // _GROUP_ORDERS, math.ceil(len(nights) / most_each))
    groups: list[list[int]] = [[] for _ in range(min(count, _MOST_GROUPS, len(nights)))]
    for night in nights[np.argsort(-sizes[nights], kind="stable")].tolist():
        min(groups, key=lambda group: sizes[group].sum()).append(night)
    return groups


def _busiest_hours(scenario: Scenario, record: RecordedNights) -> Scenario:
    """The scenario itself or, if its nights are too large, as many of their busiest hours as are not."""
    hours = math.ceil(scenario.duration_s / 3600)
    per_hour = np.bincount((record.outcomes.due_s // 3600).astype(int), minlength=hours) / len(record.nights)
    length = max(int(_LARGEST_NIGHT / per_hour.max()), 3)
    if per_hour.sum() <= _LARGEST_NIGHT or length >= hours:
        return scenario
    first = timedelta(hours=int(np.convolve(per_hour, np.ones(length), "valid").argmax()))
    return scenario.changed({"start": [start + first for start in scenario.starts], "duration": f"{length} h"})
