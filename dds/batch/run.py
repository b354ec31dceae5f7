"""A whole batch, from its plan to its tables and page, as both `dds run` and `dds.evaluate` run it."""

import shlex
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from dds.batch import manifest
from dds.batch.bounds import Bounds, check_bounded
from dds.batch.folder import Folder, trace_stem
from dds.batch.inputs import write_inputs
from dds.batch.plan import PlannedSetting
from dds.batch.playing import Runs
from dds.batch.pool import LocalPool, Pool
from dds.batch.progress import Progress
from dds.batch.staleness import Revisions
from dds.batch.training import Trainer
from dds.errors import InputError, suggest
from dds.files import slug
from dds.kernel.scores import SCORES
from dds.results.results import Results
from dds.results.safe_csv import as_csv
from dds.results.store import RunKey, Store


@dataclass(frozen=True)
class Options:
    """As the flags of `dds run`."""

    out: Path | None = None
    timeout_s: float | None = None
    trace: bool = False
    score: str = "served"
    device: str = "auto"
    reuse: bool = False
    bound: bool = False

    def __post_init__(self) -> None:
        if self.score not in SCORES:
            raise InputError(f"{self.score} is not a score; {suggest(self.score, SCORES)}")


def open_pool(progress: Progress, jobs: int | None = None, cluster: str | None = None) -> Pool:
    """Workers start only when there is work for them."""
    if cluster:
        from dds.batch.cluster import ClusterPool

        return ClusterPool(cluster, progress.say)
    return LocalPool(jobs)


def run_batch(plan: list[PlannedSetting], pool: Pool, options: Options, progress: Progress) -> Results:
    """Train, play and, with `options.out`, write the folder. Ctrl-C closes the pool, and still writes the tables."""
    if options.score in ("pay", "profit") and not all(setting.scenario.settings.pay for setting in plan):
        raise InputError(f"--score {options.score} needs the drivers' pay; add `pay` to the scenario")
    if options.bound:
        check_bounded(plan, options.score)
    with ExitStack() as stack:
        folder = stack.enter_context(Folder.claimed(options.out)) if options.out else None
        store = folder.store if folder else Store()
        models = folder.path / "models" if folder else Path(stack.enter_context(TemporaryDirectory()))
        stack.push(lambda kind, *_: pool.close() if kind else None)  # no worker may outlast the hold on the folder
        revisions = Revisions(store, progress.say, options.reuse, remote=not pool.shares_files)
        plan = Trainer(models, store, revisions, progress, options.device).with_models(plan, pool)
        runs = Runs(plan, store, revisions, folder, options.trace)
        bounds = Bounds(runs, options.score) if options.bound else None
        described = manifest.describe(runs, options.score, progress, bounds)

        def play(number: int) -> None:
            runs.play(number, pool, progress, options.timeout_s)
            if bounds:
                bounds.work_out(number, pool, progress)

        if not folder:
            play(store.save_batch(None, "", "", described))
            return Results(store)

        number, identity = _begin(runs, folder, described, progress)
        try:
            play(number)
        except KeyboardInterrupt:
            pool.close()
            _publish(runs, folder, identity, progress)
            raise
        finally:
            store.commit()  # also when a cluster is lost
        return _publish(runs, folder, identity, progress)


def _begin(runs: Runs, folder: Folder, described: dict[str, Any], progress: Progress) -> tuple[int, str]:
    """Make this the folder's latest batch, and return its number and its identity."""
    identity, latest = manifest.identity(described, runs.trace), folder.store.latest_batch()
    resumes = latest and latest.identity == identity
    if latest and not resumes and (home := folder.set_aside(f"{latest.number:03}-{latest.name}")) and progress.shown:
        progress.say(f"The batch before this one is now in {home}.")
    described["inputs"] = write_inputs(runs, folder, identity)
    flags = ["--score", described["score"]] * (described["score"] != "served") + ["--trace"] * runs.trace
    flags += ["--bound"] * ("bound" in described["settings"][0])
    if not any(each["left_out"] for each in described["inputs"]):
        home = folder.path.relative_to(Path.cwd()) if folder.path.is_relative_to(Path.cwd()) else folder.path
        files = ((home / each["file"]).as_posix() for each in described["inputs"])
        described["repeat"] = shlex.join(["dds", "run", *files, *flags])
    name = slug(" ".join(each["scenario"] for each in described["inputs"]))
    number = folder.store.save_batch(latest.number if latest and resumes else None, identity, name, described)
    folder.write_manifest(described | {"about": described["about"] | {"batch": number}})
    return number, identity


def _publish(runs: Runs, folder: Folder, identity: str, progress: Progress) -> Results:
    from dds.report.page import write_report

    folder.store.commit()
    if progress.shown and len(runs.plan) > 100:
        progress.say(f"Writing the tables and the page of {len(runs.plan):,} settings...")
    write_inputs(runs, folder, identity)  # more is known now of what the plugins read
    results = Results(folder.store)
    table = results.runs
    if runs.trace:
        keys = results.runs_with("start_key", "strategy_key")[["start_key", "strategy_key", "seed"]]
        table = table.assign(trace=[trace_stem(RunKey(*key)) for key in keys.itertuples(index=False)])
        table.loc[table["run_s"].isna(), "trace"] = None  # a bound has none
    failures = as_csv(pd.DataFrame(map(vars, results.failures), dtype=object)) if results.failures else None
    folder.write_outputs({"runs.csv": as_csv(table), "summary.csv": as_csv(results.summary), "failures.csv": failures})
    write_report(results)
    return results
