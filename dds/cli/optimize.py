"""`dds optimize`: search settings for the best value of a score."""

from pathlib import Path
from typing import Any

import click

from dds.cli.run import read_sets, read_timeout, worker_options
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
        from dds.search.optimize import Effort, run_search
        from dds.search.problem import read_problem
        from dds.workers.progress import Progress

    if len(strategies) > 1:
        raise InputError("a search plays one strategy; search each in turn, and compare their files with dds run")
    progress = Progress()
    effort = Effort(flags["trials"], flags["nights"], flags["seeds"], flags["seed"], not flags["no_uncertain"])
    options = Options(results, read_timeout(flags["timeout"]), device=flags["device"], reuse=flags["reuse"])
    compile_if_new(progress.say)
    problem = read_problem(scenario, next(iter(strategies), None), _varied(flags["vary"]), _changes(flags["sets"]))
    goal = read_goal(flags["maximize"], flags["minimize"], flags["subject_to"], problem.axes)
    try:
        with open_pool(progress, flags["jobs"], flags["cluster"]) as pool:
            found = run_search(problem, goal, effort, out, pool, options, progress)
    except KeyboardInterrupt:
        click.echo(f"\nFinished runs are kept in {results}, and the same command resumes.", err=True)
        raise
    except RunsFailed as error:
        raise click.ClickException(str(error)) from None
    show_search(found, out)
    if found.failures or not (found.search and found.search.meets_limits):
        raise SystemExit(1)


def _varied(texts: tuple[str, ...]) -> dict[str, Any]:
    from dds.search.space import is_range

    varied: dict[str, Any] = {}
    for text in texts:
        key, _, values = (part.strip() for part in text.partition("="))
        if not key or not values:
            raise InputError(f"--vary {text}: write it like matching.radius=1km..8km, or step=30s,1min")
        if key in varied:
            raise InputError(f"--vary {key} is given twice")
        varied[key] = values if is_range(values) else read_sets((text,))[key]
    return varied


def _changes(texts: tuple[str, ...]) -> dict[str, Any]:
    sets = read_sets(texts)
    if swept := [key for key, values in sets.items() if len(values) != 1]:
        raise InputError(f"--set {swept[0]} takes one value here; to search several, use --vary")
    return {key: values[0] for key, values in sets.items()}
