"""`dds optimize`: search settings for the best value of a score."""

from pathlib import Path
from typing import Any

import click

from dds.cli.flags import read_changes, read_timeout, read_varied
from dds.cli.run import resumable, worker_options
from dds.errors import InputError
from dds.imports import importing_libraries


@click.command(short_help="Search for the setting with the best score.")
@click.argument("scenario")
@click.option(
    "-s",
    "--strategy",
    "strategies",
    multiple=True,
    metavar="STRATEGY",
    help="The strategy to play.  [default: the one whose option is varied, or the scenario's first]",
)
@click.option(
    "--vary",
    multiple=True,
    metavar="KEY=A..B",
    help="A key or an option, with a range or choices: matching.radius=1km..8km, mpc:horizon=30min,45min.",
)
@click.option("--maximize", metavar="SCORE", help="The score, or the varied key, to make as high as possible.")
@click.option("--minimize", metavar="SCORE", help="The one to make as low as possible.")
@click.option(
    "--subject-to",
    multiple=True,
    metavar="LIMIT",
    help='A limit on a mean score, in quotes: "on_time_rate>=90%". Repeat for more.',
)
@click.option("--set", "sets", multiple=True, metavar="KEY=VALUE", help="Change a key of the scenario first.")
@click.option(
    "--trials", type=int, help="Settings to try, up to 2,000.  [default: 12 for each varied key, and at least 24]"
)
@click.option("--nights", default=6, show_default=True, help="The nights that every trial plays.")
@click.option("--seeds", metavar="N|A..B", help="The seeds that confirm the winner.  [default: enough for 20 nights]")
@click.option("--seed", default=0, show_default=True, help="Another seed tries other settings.")
@click.option(
    "--out",
    default="best.yaml",
    type=click.Path(path_type=Path),
    show_default=True,
    help="The scenario to write the winner to.",
)
@click.option(
    "--results",
    default="results",
    type=click.Path(file_okay=False, path_type=Path),
    show_default=True,
    help="The results folder.",
)
@worker_options
def optimize(scenario: str, strategies: tuple[str, ...], out: Path, results: Path, **flags: Any) -> None:
    """Search for the setting with the best score, and confirm it on nights that the search never saw.

    Each run is saved as it ends, and the same command resumes. The exit status is 1 if no setting meets the limits.
    """
    with importing_libraries():
        from dds.batch.evaluate import RunsFailed
        from dds.batch.run import Options, open_pool
        from dds.cli.run_output import show_search
        from dds.plugins.precompile import compile_if_new
        from dds.search.goal import read_goal
        from dds.search.optimize import Budget, run_search
        from dds.search.problem import read_problem
        from dds.workers.progress import Progress

    if len(strategies) > 1:
        raise InputError("a search plays one strategy; search each in turn, and compare their files with dds run")
    progress = Progress()
    budget = Budget(flags["trials"], flags["nights"], flags["seeds"], flags["seed"], not flags["no_uncertain"])
    options = Options(results, read_timeout(flags["timeout"]), device=flags["device"], reuse=flags["reuse"])
    compile_if_new(progress.say)
    varied, changes = read_varied(flags["vary"]), read_changes(flags["sets"], "to search several, use --vary")
    problem = read_problem(scenario, next(iter(strategies), None), varied, changes)
    goal = read_goal(flags["maximize"], flags["minimize"], flags["subject_to"], problem.axes)
    try:
        with resumable(results), open_pool(progress, flags["jobs"], flags["cluster"]) as pool:
            found = run_search(problem, goal, budget, out, pool, options, progress)
    except RunsFailed as error:
        raise click.ClickException(str(error)) from None
    show_search(found, out)
    if found.failures or not (found.search and found.search.meets_limits):
        raise SystemExit(1)
