"""A whole search, as both `dds optimize` and `dds.optimize` run it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from dds import limits
from dds.batch.evaluate import RunsFailed, pool_for, raise_failures
from dds.batch.plan import Source
from dds.batch.run import Options, check_scored, open_runs, play_batch
from dds.plugins.precompile import compile_if_new
from dds.results.results import Results
from dds.results.search import Goal, Search
from dds.scenario.scenario import Scenario
from dds.search.best_file import BestFile
from dds.search.goal import read_goal
from dds.search.nights import split_nights
from dds.search.problem import Problem, read_problem
from dds.search.trials import Trials
from dds.workers.pool import Pool
from dds.workers.progress import Progress

_TRIALS_A_KEY, _FEWEST_TRIALS = 12, 24


@dataclass(frozen=True)
class Budget:
    """As the flags of `dds optimize`."""

    trials: int | None = None
    nights: int = 6
    seeds: Any = None
    seed: int = 0
    uncertain: bool = True

    def __post_init__(self) -> None:
        if self.trials is not None:
            limits.check_whole("trials", self.trials, 1)
        limits.check_whole("nights", self.nights, 1)
        limits.check_whole("seed", self.seed, 0)
        limits.check(self.trials or 0, limits.TRIALS, "trials", "narrow the ranges instead")
        limits.check((self.trials or _FEWEST_TRIALS) * self.nights, limits.RUNS, "runs", "use fewer trials or nights")


def optimize(
    scenario: Source,
    strategy: Any = None,
    *,
    vary: Mapping[str, Any],
    maximize: str | None = None,
    minimize: str | None = None,
    subject_to: str | Iterable[str] = (),
    trials: int | None = None,
    nights: int = 6,
    seeds: int | str | Iterable[int] | None = None,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    results: str | PathLike[str] | None = None,
    jobs: int | None = None,
    timeout_s: float | None = None,
    cluster: str | None = None,
    device: str = "auto",
    reuse: bool = False,
    uncertain: bool = True,
) -> Search:
    """Do what `dds optimize` does, and return the `Search`.

    `vary` maps scenario keys and `strategy:option` to a range such as `"1km..8km"`, or to a list of choices.
    `subject_to` lists limits such as `"on_time_rate>=90%"`. Nothing is written without `out` or `results`. The other
    arguments are the command's flags. `RunsFailed` is raised if every trial fails, or a run of the confirmation does.
    """
    progress = Progress.on_terminal()
    budget = Budget(trials, nights, seeds, seed, uncertain)
    options = Options(None if results is None else Path(results), timeout_s, device=device, reuse=reuse)
    with pool_for(progress, jobs, timeout_s, cluster) as pool:
        compile_if_new(progress.say)
        problem = read_problem(scenario, strategy, vary, {})
        goal = read_goal(maximize, minimize, [subject_to] if isinstance(subject_to, str) else subject_to, problem.axes)
        found = run_search(problem, goal, budget, None if out is None else Path(out), pool, options, progress)
    raise_failures(found)
    assert found.search
    return found.search


def run_search(
    problem: Problem, goal: Goal, budget: Budget, out: Path | None, pool: Pool, options: Options, progress: Progress
) -> Results:
    """The batch that it ends with plays the scenario as it is and the winner, and its manifest keeps the trials."""
    name, best_file = problem.base.name, BestFile(out, problem.base) if out else None
    split = split_nights(Scenario(problem.base.document), budget.nights, budget.seeds)
    confirming = problem if budget.uncertain and options.out else problem.without_versions()
    current = confirming.setting({}, split.unseen, name)
    lowest = confirming.setting(problem.values((0,) * len(problem.axes)), split.unseen, name)
    for score in goal.scores:
        check_scored(lowest.scenario, score)
    for version in lowest.versions:
        version.check(lowest.scenario, lowest.experiment.strategies, in_full=True)
    options = replace(options, score=next(iter(goal.scores), "served"))

    with open_runs(pool, options, progress) as prepare:
        trials = Trials(problem.without_versions(), goal, split, prepare)
        count = budget.trials or max(_TRIALS_A_KEY * len(problem.axes), _FEWEST_TRIALS)
        if not (winner := trials.winner(count, budget.seed, progress)):
            first = next(each for each in trials.tried if each.failure)
            raise RunsFailed(f"No trial finished. The first to fail: {first.failure}\n\n{first.details}".strip())
        values = problem.values(winner.point)
        ends = [
            axis.key
            for axis, at in zip(problem.axes, winner.point, strict=True)
            if axis.is_range and at in (0, len(axis.values) - 1) and axis.numbers and axis.numbers[at]
        ]
        entry = goal._asdict() | {
            "strategy": problem.base.strategies[0].label,
            "winner": [each.point for each in trials.tried].index(winner.point) + 1,
            "best": values,
            "at_an_end": ends,
            "nights": winner.played and winner.played.night_count,
            "split": split.about,
            "trials": trials.described(),
        }
        plan = [current, confirming.setting(values, split.unseen, f"{name}-best")]
        runs = prepare([replace(each, keeps_replay=bool(options.out)) for each in plan])
        results = play_batch(runs, options, progress, entry)

    if best_file and results.search and results.search.meets_limits:
        best = problem.experiment(values)
        document = best.document.changed({"nights": None})
        best_file.write(replace(best, document=document, seeds=split.unseen.seeds), results.search.headline())
    return results
