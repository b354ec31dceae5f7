"""`dds calibrate`: fit a scenario to its record again."""

import shlex
from pathlib import Path

import click

from dds.errors import InputError

no_fit_option = click.option("--no-fit", is_flag=True, help="Only measure, and skip what takes simulations to fit.")
jobs_option = click.option(
    "-j", "--jobs", type=click.IntRange(1), help="Worker processes.  [default: one for each core]"
)


@click.command()
@click.argument("scenario")
@click.option("--out", type=Path, help="The scenario to write.  [default: SCENARIO itself]")
@click.option(
    "--keep",
    multiple=True,
    metavar="KEY",
    help="Hold a key, a section or an option as it is: matching.radius, travel, today:after. Repeat for more.",
)
@no_fit_option
@jobs_option
def calibrate(scenario: str, out: Path | None, keep: tuple[str, ...], no_fit: bool, jobs: int | None) -> None:
    """Measure and fit the values of a SCENARIO from its trip files.

    Your comments and other keys stay, and a file that is replaced is first copied to NAME.1.bak.
    """
    from dds.batch.progress import Progress
    from dds.calibrate.calibration import KEYS, Fitting
    from dds.calibrate.editing import flow
    from dds.calibrate.writing import recalibrate
    from dds.scenario.load import bundled

    if not (out or Path(scenario).is_file()) and scenario in bundled():
        raise InputError(f"{scenario} is bundled, and stays as it is; name a new file with --out")
    out, keys = out or Path(scenario), [key for typed in keep for key in typed.split(",")]
    calibration, backup = recalibrate(scenario, out, keys, None if no_fit else Fitting(Progress(), jobs))
    for key in KEYS:
        if estimate := calibration.estimates.get(key):
            click.echo(f"{key:<27}{estimate.source:<10}{flow(estimate.value)}")
        elif key in calibration.kept:
            click.echo(f"{key:<27}kept")
    before = f", and kept what was there as {backup}" if backup else ""
    click.echo(f"\n{calibration.summary}\nWrote {out}{before}. Next: dds check {shlex.quote(str(out))}")
