"""The search itself: rounds of trials on the same few nights, and a run-off of the best on more.

Every choice follows from the seed and the scores so far. A search therefore resumes by starting again: it asks for the
same runs, and finds them in the store.

A round has four trials. After a random start, Optuna's TPE proposes half, and a radial basis function through the
trials the other half. The run-off plays three to eight finalists on four times as many nights, and corrects all trials
for how easy the first nights were.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dds.arrays import Floats
from dds.batch import manifest
from dds.batch.plan import PlannedSetting, as_cell
from dds.batch.play_plan import Runs
from dds.errors import InputError
from dds.kernel.scores import SCORES
from dds.results.search import Goal
from dds.results.setting import Setting
from dds.search.nights import Nights, Split
from dds.search.problem import Problem
from dds.search.proposals import ROUND, propose, ranked
from dds.search.space import Point
from dds.workers.progress import Progress

_NO_BATCH = 0  # failed runs are stored under a batch's number, and those begin at 1
_FIRST_RUN_OFF = 16  # trials; the leader so far has one then, and whenever that count has doubled
_FEWEST_FINALISTS, _MOST_FINALISTS = 3, 8
_CORRECTING = 3  # the latest finalists, which are the most like the winner
_MARGIN = 2  # standard errors


@dataclass
class Trial:
    point: Point
    played: Setting | None = None
    run_off: Setting | None = None
    failure: str = ""
    details: str = ""


@dataclass
class Trials:
    problem: Problem
    goal: Goal
    split: Split
    prepare: Callable[[list[PlannedSetting]], Runs]
    tried: list[Trial] = field(default_factory=list)
    _finalists: list[Trial] = field(default_factory=list)

    def winner(self, count: int, seed: int, progress: Progress) -> Trial | None:
        """Try `count` settings, or all if there are no more. None if they fail."""
        count, run_off_at = min(count, math.prod(len(axis.values) for axis in self.problem.axes)), _FIRST_RUN_OFF
        with progress.counting("Trials", count) as advance:
            while len(self.tried) < count:
                if len(self.tried) == run_off_at:
                    self._run_off(self._ranking()[0])
                    run_off_at *= 2
                points = propose(self.problem.axes, [each.point for each in self.tried], self._standings(), seed)
                trials = [Trial(point) for point in points[: count - len(self.tried)]]
                self.tried += trials
                for trial, played in zip(trials, self._play(trials, self.split.trial), strict=True):
                    trial.played = played
                advance(len(trials))
                if not self._ranking() and len(self.tried) >= min(2 * ROUND, count):
                    return None
        with progress.counting("Finalists", _MOST_FINALISTS) as advance:
            for done in range(_MOST_FINALISTS):
                ranking = self._ranking()
                waiting = [each for each in ranking if not each.run_off]
                if not waiting or (ranking[0].run_off and done >= _FEWEST_FINALISTS):
                    break
                self._run_off(waiting[0])
                advance(1)
        return next((each for each in self._ranking() if each.run_off), None)

    def described(self) -> list[dict[str, Any]]:
        """As the manifest keeps them."""
        return [
            {
                "values": {key: as_cell(value) for key, value in self.problem.values(trial.point).items()},
                "numbers": [axis.numbers and axis.numbers[at] for axis, at in self._places(trial)],
                "scores": {name: trial.played.mean(self._label, name) for name in SCORES} if trial.played else {},
                "run_off": {name: trial.run_off.mean(self._label, name) for name in self.goal.scores}
                if trial.run_off
                else {},
                "failure": trial.failure,
            }
            for trial in self.tried
        ]

    @property
    def _label(self) -> str:
        return self.problem.base.strategies[0].label

    def _places(self, trial: Trial) -> Any:
        return zip(self.problem.axes, trial.point, strict=True)

    def _ranking(self) -> list[Trial]:
        """The trials that did not fail, best first. A finalist stands by its run-off."""
        standings = self._standings()
        for row, trial in enumerate(self.tried):
            if trial.run_off:
                standings[row] = self._standing(trial, trial.run_off) + self._margins(trial.run_off)
        return [self.tried[row] for row in ranked(standings) if not self.tried[row].failure]

    def _standings(self) -> Floats:
        """A row for each trial: its standing, corrected for the bias of the trials' few nights.

        Those nights are easier or harder than most, by much the same for every trial. The run-offs measure by how much.
        """
        shifts = [
            self._standing(each, each.run_off) + self._margins(each.run_off) - self._standing(each, each.played)
            for each in self._finalists[-_CORRECTING:]
            if each.run_off
        ]
        standings = np.array([self._standing(each, each.played) for each in self.tried])
        shift = np.nan_to_num(shifts).mean(axis=0) if shifts else 0
        return standings.reshape(len(self.tried), 1 + len(self.goal.limits)) + shift

    def _standing(self, trial: Trial, played: Setting | None) -> Floats:
        """The objective, and then how far each limit is passed. Less is better."""
        if not played:
            return np.full(1 + len(self.goal.limits), np.nan)
        values = {axis.key: axis.numbers[at] for axis, at in self._places(trial) if axis.numbers}
        values |= {name: played.mean(self._label, name).value for name in self.goal.scores}
        objective = values[self.goal.objective] * (-1 if self.goal.maximize else 1)
        return np.array([objective, *(limit.excess(values[limit.score]) for limit in self.goal.limits)])

    def _margins(self, played: Setting) -> Floats:
        """A winner that only just met a limit would miss it on other nights half of the time."""
        errors = [played.standard_error(self._label, limit.score) / limit.scale for limit in self.goal.limits]
        return _MARGIN * np.nan_to_num([0, *errors])

    def _run_off(self, trial: Trial) -> None:
        if not trial.run_off:
            (trial.run_off,) = self._play([trial], self.split.run_off)
            self._finalists.append(trial)

    def _play(self, trials: list[Trial], nights: Nights) -> list[Setting | None]:
        """A trial fails if its values do not go together, or if any of its runs does."""
        plan = {}
        for at, trial in enumerate(trials):
            try:
                plan[at] = self.problem.setting(self.problem.values(trial.point), nights, self.problem.base.name)
            except InputError as error:
                trial.failure = str(error)
        runs, played = self.prepare(list(plan.values())), dict[int, Setting]()
        runs.play(_NO_BATCH, lambda count: None)
        for at, planned in zip(plan, runs.plan, strict=True):
            setting = Setting(manifest.describe_setting(planned, runs), runs.store, _NO_BATCH, "served")
            if setting.missing:
                trials[at].failure, trials[at].details = setting.failures[0].cause, setting.failures[0].details
            else:
                played[at] = setting
        return list(map(played.get, range(len(trials))))
