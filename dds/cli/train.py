"""`dds train`."""

from pathlib import Path

import click

from dds.cli.flags import read_changes
from dds.errors import InputError


@click.command()
@click.argument("scenario")
@click.option("-s", "--strategy", required=True, help="A learning strategy, with any options: rld3:groups=1.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="model.npz",
    show_default=True,
    help="The best model. The last one and the learning curve go beside it.",
)
@click.option("--episodes", type=click.IntRange(min=1), help="Nights to train on. [default: the strategy's own]")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="The training seed.")
@click.option("--device", default="auto", show_default=True, help="cpu, cuda, or auto: a GPU when there is one.")
@click.option("--set", "changes", multiple=True, metavar="KEY=VALUE", help="Change a key of the scenario.")
def train(
    scenario: str, strategy: str, out: Path, episodes: int | None, seed: int, device: str, changes: tuple[str, ...]
) -> None:
    """Train a learning strategy on a scenario's history. The same command resumes.

    A larger --episodes goes on from the end. If the learner's source, its options, the scenario or --seed has changed,
    or more than --episodes are done, training starts anew and the old files are renamed to NAME.old1.npz and so on.
    """
    from dds.batch.train import learner_of
    from dds.batch.train import train as train_model
    from dds.learning.training import Row, curve_path, last_path, plot_path
    from dds.plugins.precompile import compile_if_new
    from dds.scenario.load import load
    from dds.user_code.tracebacks import error_line
    from dds.workers.progress import Progress

    learner, progress, done = learner_of(strategy), Progress(), 0
    loaded = load(scenario, read_changes(changes, "`dds run` trains for each of a sweep"))
    compile_if_new(progress.say)

    def show(row: Row) -> None:
        nonlocal done
        progress.say("  ".join(f"{name} {value:.5g}" for name, value in row.items() if name != "score"))
        advance(int(row["episode"]) - done)
        done = int(row["episode"])

    try:
        with progress.counting("Episodes", episodes or learner.default_episodes) as advance:
            model = train_model(loaded, strategy, episodes, out, seed, device, show, progress.say)
    except InputError:
        raise
    except KeyboardInterrupt:
        progress.say("The same command resumes from the last checkpoint.")
        raise
    except Exception as error:
        raise click.ClickException(f"the training failed: {error_line(error)}") from error

    click.echo(f"Best model (episode {model.episode}): {out}")
    click.echo(f"Last model: {last_path(out)}\nLearning curve: {curve_path(out)} and {plot_path(out)}")
    click.echo(f"Score it with: dds run {scenario} -s stay -s {strategy}:model={out}")
