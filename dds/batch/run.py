"""A whole batch, from its plan to its tables and page, as both `dds run` and `dds.evaluate` run it."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from dds.batch import manifest
from dds.batch.bound_runs import Bounds, check_bounded
from dds.batch.missing_models import Trainer
from dds.batch.plan import PlannedSetting
from dds.batch.play_plan import Runs
from dds.batch.record_checks import fits_of
from dds.batch.results_folder import Folder
from dds.batch.saved_inputs import write_inputs
from dds.batch.staleness import Revisions
from dds.batch.uncertain_runs import play_versions
from dds.errors import InputError, suggest
from dds.files import slug
from dds.kernel.scores import SCORES
from dds.results.results import Results
from dds.results.safe_csv import as_csv
from dds.results.store import Store
from dds.scenario.scenario import Scenario
from dds.workers.pool import LocalPool, Pool
from dds.workers.progress import Progress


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
        from dds.workers.cluster import ClusterPool

        return ClusterPool(cluster, progress.say)
    return LocalPool(jobs)


@contextmanager
def open_runs(pool: Pool, options: Options, progress: Progress) -> Iterator[Callable[[list[PlannedSetting]], Runs]]:
    """Hold the folder, and give a function that trains what a plan lacks and returns its runs, ready to be played."""
    with ExitStack() as stack:
        folder = stack.enter_context(Folder.claimed(options.out)) if options.out else None
        store = folder.store if folder else Store()
        models = folder.path / "models" if folder else Path(stack.enter_context(TemporaryDirectory()))
        stack.callback(store.commit)  # also when a cluster is lost
        stack.push(lambda kind, *_: pool.close() if kind else None)  # no worker may outlast the hold on the folder
        revisions = Revisions(store, progress.say, options.reuse, remote=not pool.shares_files)
        trainer = Trainer(models, store, revisions, progress, options.device)
        yield lambda plan: Runs(
            trainer.with_models(plan, pool), store, revisions, pool, folder, options.trace, options.timeout_s
        )


def run_batch(plan: list[PlannedSetting], pool: Pool, options: Options, progress: Progress) -> Results:
    """Train, play and, with `options.out`, write the folder."""
    for setting in plan:
        check_scored(setting.scenario, options.score, "--score ")
    if options.bound:
        check_bounded(plan, options.score)
    with open_runs(pool, options, progress) as prepare:
        return play_batch(prepare(plan), options, progress)


def check_scored(scenario: Scenario, score: str, where: str = "") -> None:
    if score in ("pay", "profit") and not scenario.settings.pay:
        raise InputError(f"{where}{score} needs the drivers' pay; add `pay` to the scenario")


def play_batch(runs: Runs, options: Options, progress: Progress, search: dict[str, Any] | None = None) -> Results:
    """The manifest keeps the `search` that this batch confirms. Ctrl-C closes the pool, and still writes the tables."""
    bounds = Bounds(runs, options.score) if options.bound else None
    described, folder = manifest.describe(runs, options.score, progress, bounds, search), runs.folder

    def play(number: int) -> None:
        unplayed, done = runs.unplayed(number)
        if done and progress.shown:
            progress.say(f"{done:,} of {runs.count:,} runs are done already, or equal to another.")
        with progress.counting("Runs", done + sum(map(len, unplayed.values())), done) as advance:
            runs.play(number, advance, unplayed)
        if bounds:
            bounds.work_out(number, runs.pool, progress)

    if not folder:
        play(runs.store.save_batch(None, "", "", described))
        return Results(runs.store)

    number, identity = _begin(runs, folder, described, progress)
    try:
        play(number)
        if any(setting.versions for setting in runs.plan):
            play_versions(runs, number, described, progress)
        # A search's winner is not what the record was made under.
        if fits := fits_of(runs.plan[:1] if search else runs.plan, runs, progress):
            runs.store.update_manifest(number, described | {"fits": fits})
    except KeyboardInterrupt:
        runs.pool.close()
        _publish(runs, folder, identity, described, progress)
        raise
    return _publish(runs, folder, identity, described, progress)


def _begin(runs: Runs, folder: Folder, described: dict[str, Any], progress: Progress) -> tuple[int, str]:
    """Make this the folder's latest batch, and return its number and its identity."""
    identity, latest = manifest.identity(described, runs.trace), folder.store.latest_batch()
    resumes = latest and latest.identity == identity
    if latest and not resumes and (home := folder.set_aside(f"{latest.number:03}-{latest.name}")) and progress.shown:
        progress.say(f"The batch before this one is now in {home}.")
    if latest and not resumes and progress.shown:
        with suppress(InputError):  # a lost description must not stop the batch that replaces it
            if upgrade := manifest.upgrade(folder.store.manifest(latest.number), described):
                progress.say(f"Its runs are not used, since {upgrade}.")
    described["inputs"] = write_inputs(runs, folder, identity)
    flags = ["--score", described["score"]] * (described["score"] != "served") + ["--trace"] * runs.trace
    flags += ["--bound"] * ("bound" in described["settings"][0])
    if not any(each["left_out"] for each in described["inputs"]):
        home = folder.path.relative_to(Path.cwd()) if folder.path.is_relative_to(Path.cwd()) else folder.path
        files = ((home / each["file"]).as_posix() for each in described["inputs"])
        described["repeat"] = shlex.join(["dds", "run", *files, *flags])
    name = slug(" ".join(each["scenario"] for each in described["inputs"]))
    number = folder.store.save_batch(latest.number if latest and resumes else None, identity, name, described)
    described["about"] = described["about"] | {"batch": number}
    folder.write_manifest(described)
    return number, identity


def _publish(runs: Runs, folder: Folder, identity: str, described: dict[str, Any], progress: Progress) -> Results:
    from dds.report.page import write_report

    folder.store.commit()
    if progress.shown and len(runs.plan) > 100:
        progress.say(f"Writing the tables and the page of {len(runs.plan):,} settings...")
    if not all(half.is_built_in for setting in runs.plan for spec in setting.strategies for half in spec.halves):
        write_inputs(runs, folder, identity)  # more is known now of what the plugins read
    if any(setting.versions for setting in runs.plan):
        folder.write_manifest(described)
    results = Results(folder.store)
    table = results.runs.assign(trace=results.trace_stems()) if runs.trace else results.runs
    failures = as_csv(pd.DataFrame(map(vars, results.failures), dtype=object)) if results.failures else None
    uncertain = as_csv(results.uncertain) if any(setting.versions for setting in results.settings) else None
    tables = {"runs": as_csv(table), "summary": as_csv(results.summary), "uncertain": uncertain, "failures": failures}
    tables |= {name: as_csv(table.round(6)) for name, table in results.sliced.items()}
    tables["trials"] = as_csv(results.search.trials) if results.search else None
    folder.write_outputs({f"{name}.csv": content for name, content in tables.items()})
    write_report(results)
    return results
