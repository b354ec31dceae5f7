"""`dds run`: compare strategies on the same nights."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from dds.cli.flags import read_sets, read_timeout
from dds.imports import importing_libraries

jobs_option = click.option(
    "-j", "--jobs", type=click.IntRange(1), help="Worker processes.  [default: one for each core]"
)
_WORKER_OPTIONS = [
    jobs_option,
    click.option("--cluster", metavar="ADDRESS", help="Run on the Dask scheduler at this address."),
    click.option(
        "--timeout",
        metavar="TIME",
        help="Stop a run that takes longer: 90 (seconds) or 10min. Compiling and training do not count.",
    ),
    click.option("--no-uncertain", is_flag=True, help="Do not try the verdict under the `uncertain` versions."),
    click.option("--device", default="auto", show_default=True, help="Where learners with no model are trained."),
    click.option("--reuse", is_flag=True, help="Trust the stored runs of plugins whose reads DDS cannot watch."),
]


def worker_options(command: Callable[..., None]) -> Callable[..., None]:
    """The flags of every command that plays a batch."""
    for option in reversed(_WORKER_OPTIONS):
        command = option(command)
    return command


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    """After Ctrl-C, say that nothing is lost."""
    try:
        yield
    except KeyboardInterrupt:
        click.echo(f"\nFinished runs are kept in {folder}, and the same command resumes.", err=True)
        raise


@click.command()
@click.argument("scenarios", nargs=-1, required=True, metavar="SCENARIO...")
@click.option(
    "-s",
    "--strategy",
    "strategies",
    multiple=True,
    metavar="STRATEGY",
    help="A name or a .py file, with options: mpc:horizon=30min,45min, or a+b. The first is the baseline.",
)
@click.option(
    "--seeds", metavar="N|A..B", help="Seeds 0 to N-1, a range, or a list: 3,7.  [default: the scenario's, or 10]"
)
@click.option("--set", "sets", multiple=True, metavar="KEY=A,B", help="Set or sweep a key: drivers.count=40,50.")
@click.option(
    "--out",
    default="results",
    type=click.Path(file_okay=False, path_type=Path),
    show_default=True,
    help="The results folder.",
)
@click.option("--trace", is_flag=True, help="Keep every run's order and driver tables too.")
@click.option("--score", default="served", show_default=True, help="The score that the verdict ranks by.")
@click.option("--bound", is_flag=True, help="Add the row `bound`: what no strategy could pass on that score.")
@worker_options
def run(
    scenarios: tuple[str, ...],
    strategies: tuple[str, ...],
    seeds: str | None,
    sets: tuple[str, ...],
    out: Path,
    jobs: int | None,
    cluster: str | None,
    timeout: str | None,
    no_uncertain: bool,
    **flags: Any,
) -> None:
    """Compare strategies on the same nights.

    A SCENARIO is a YAML file or a bundled name. Each run is saved as it ends, and the same command resumes.

    The exit status is 1 if a run or a training failed, 2 for bad input or an unwritable folder, 130 after Ctrl-C, and
    143 after SIGTERM. What a plugin prints goes to stderr. Each worker keeps BLAS, OpenMP and torch to one thread.
    """
    with importing_libraries():
        from dds.batch.plan import make_plan
        from dds.batch.run import Options, open_pool, run_batch
        from dds.cli.run_output import introduce, show
        from dds.plugins.precompile import compile_if_new
        from dds.workers.progress import Progress

    options, progress = Options(out, read_timeout(timeout), **flags), Progress()
    compile_if_new(progress.say)
    plan = make_plan(scenarios, strategies, seeds, read_sets(sets), progress=progress, uncertain=not no_uncertain)
    introduce(plan)
    with resumable(out), open_pool(progress, jobs, cluster) as pool:
        results = run_batch(plan, pool, options, progress)
    show(results)
    if results.failures:
        raise SystemExit(1)
