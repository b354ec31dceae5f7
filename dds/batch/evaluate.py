"""A batch, from Python."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from dds.batch.plan import Source, make_plan
from dds.batch.run import Options, open_pool, run_batch
from dds.errors import InputError
from dds.plugins.precompile import compile_if_new
from dds.results.failures import Failure, summarise
from dds.results.results import Results
from dds.workers.pool import Pool
from dds.workers.progress import Progress


class RunsFailed(RuntimeError):
    """Some runs of a batch failed. `runs` has those that finished, and `failures` the rest."""

    def __init__(self, message: str, runs: Any = None, failures: Sequence[Failure] = ()) -> None:
        super().__init__(message)
        self.runs, self.failures = runs, list(failures)


def evaluate(
    scenario: Source | Sequence[Source],
    strategies: Any = None,
    seeds: int | str | Iterable[int] | None = None,
    *,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    jobs: int | None = None,
    out: str | PathLike[str] | None = None,
    timeout_s: float | None = None,
    trace: bool = False,
    cluster: str | None = None,
    device: str = "auto",
    reuse: bool = False,
    bound: str | None = None,
    score: str | None = None,
    uncertain: bool = True,
) -> Any:
    """Do what `dds run` does, and return the DataFrame behind runs.csv.

    `scenario` is a name, a path or a `Scenario`, or a list of them. `strategies` lists names, classes, objects or
    entries as in a scenario file, or maps labels to them. `seeds` is a count, a range or a list, and `sweep` maps keys
    to lists of values. Nothing is written, and no `uncertain` version is played, unless `out` names a folder. `bound`
    names the score to bound. The other arguments are the command's flags.

    With `jobs=1` and no `timeout_s`, runs are played in this process, where a debugger works. If runs fail, the rest
    finish and `RunsFailed` is raised.
    """
    if trace and out is None:
        raise InputError("trace=True keeps each run's tables in a folder; name one with out=")
    sources = [scenario] if isinstance(scenario, str) or not isinstance(scenario, Sequence) else scenario
    progress = Progress.on_terminal()
    pool = pool_for(progress, jobs, timeout_s, cluster)
    compile_if_new(progress.say)
    plan = make_plan(sources, _listed(strategies), seeds, sweep, out is not None, progress, uncertain)
    if isinstance(bound, str) and score not in (None, bound):
        raise InputError(f"the bound is on the score that ranks, so bound={bound!r} cannot go with score={score!r}")
    score = bound if isinstance(bound, str) else score or "served"
    options = Options(None if out is None else Path(out), timeout_s, trace, score, device, reuse, bool(bound))
    with pool:
        results = run_batch(plan, pool, options, progress)
    raise_failures(results)
    return results.runs


def pool_for(progress: Progress, jobs: int | None, timeout_s: float | None, cluster: str | None) -> Pool:
    """With one job and no time limit, runs are played in this process."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is a number of processes from 1, not {jobs}")
    if timeout_s is not None and not timeout_s > 0:
        raise InputError(f"timeout_s must be above 0, not {timeout_s}")
    return Pool() if jobs == 1 and not (timeout_s or cluster) else open_pool(progress, jobs, cluster)


def raise_failures(results: Results) -> None:
    if results.failures:
        lines = [*summarise(results.failures), "", results.failures[0].details]
        raise RunsFailed("\n".join(lines).strip(), results.runs, results.failures)


def _listed(strategies: Any) -> list[Any] | None:
    if strategies is None:
        return None
    if isinstance(strategies, Mapping) and "use" not in strategies:
        listed = [
            {**item, "name": name} if isinstance(item, Mapping) else {"use": item, "name": name}
            for name, item in strategies.items()
        ]
    else:
        is_one = isinstance(strategies, str | Mapping) or not isinstance(strategies, Iterable)
        listed = [strategies] if is_one else list(strategies)
    if not listed:
        raise InputError("the list of strategies is empty; leave it out to run the scenario's own")
    return listed
