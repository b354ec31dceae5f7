"""A whole batch, from plan to results, as `dds run` and `dds.evaluate` both conduct it."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from dds.batch.execute import Batch
from dds.batch.folder import Folder, trace_name
from dds.batch.lessons import train_all, with_models
from dds.batch.plan import Stage
from dds.batch.progress import Meter
from dds.batch.workers import InProcess, LocalPool, Pool, core_count
from dds.results.results import Results
from dds.results.store import RunKey, Store
from dds.results.tables import as_csv


@dataclass(frozen=True)
class Options:
    out: Path | None = None
    jobs: int | None = None
    in_process: bool = False
    cluster: str | None = None
    timeout_s: float | None = None
    trace: bool = False
    score: str = "served"
    device: str = "auto"


def conduct(plan: list[Stage], options: Options, meter: Meter) -> Results:
    """Train, play and, with `options.out`, write the tables and the page. Ctrl-C still writes the tables."""
    with ExitStack() as stack:
        folder = stack.enter_context(Folder.claimed(options.out)) if options.out else None
        store = folder.store if folder else Store()
        models = folder.path / "models" if folder else Path(stack.enter_context(TemporaryDirectory()))
        pool = stack.enter_context(closing(_pool(plan, options, meter)))
        untrained = train_all(plan, pool, models, store, meter, options.device)
        batch = Batch(with_models(plan, models, untrained), store, folder, meter, options.trace, options.timeout_s)
        batch.record(options.score)
        try:
            batch.play(pool, untrained)
        except KeyboardInterrupt:
            pool.close()
            if folder:
                store.commit()
                _publish(Results(store), folder, options.trace)
            raise
        pool.close()
        results = Results(store)
        if folder:
            _publish(results, folder, options.trace)
        return results


def _pool(plan: list[Stage], options: Options, meter: Meter) -> Pool:
    if options.cluster:
        from dds.batch.cluster import ClusterPool

        return ClusterPool(options.cluster, meter.say)
    most = sum(stage.run_count for stage in plan)
    return InProcess() if options.in_process else LocalPool(min(options.jobs or core_count(), most))


def _publish(results: Results, folder: Folder, trace: bool) -> None:
    from dds.report.page import write_report

    runs = results.runs
    if trace:
        keys = results.runs_with("world", "player")[["world", "player", "seed"]].itertuples(index=False)
        runs = runs.assign(trace=[trace_name(RunKey(*key)) for key in keys])
    folder.write("runs.csv", as_csv(runs))
    folder.write("summary.csv", as_csv(results.summary))
    failures = pd.DataFrame(map(vars, results.failures), dtype=object)
    folder.write_failures(as_csv(failures) if len(failures) else None)
    write_report(results)
