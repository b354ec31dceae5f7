"""`dds calibrate`: fit a scenario to its record again."""

import shlex
from pathlib import Path

import click

from dds.cli.run import jobs_option
from dds.errors import InputError


@click.command(short_help="Measure and fit a scenario again, after edits.")
@click.argument("scenario")
@click.option("--out", type=Path, help="The scenario to write.  [default: SCENARIO itself]")
@click.option(
    "--keep",
    multiple=True,
    metavar="KEY",
    help="Hold a key, a section or an option as it is: matching.radius, travel, today:after. Repeat for more.",
)
@jobs_option
def calibrate(scenario: str, out: Path | None, keep: tuple[str, ...], jobs: int | None) -> None:
    """Measure and fit the values of a SCENARIO from its trip files.

    Your comments and other keys stay, and a file that is replaced is first copied to NAME.1.bak.
    """
    from dds.calibrate.calibration import KEYS, Fitting
    from dds.calibrate.write_fit import recalibrate
    from dds.calibrate.yaml_editing import flow
    from dds.cli.check_scenario import show_basis
    from dds.scenario.load import bundled, load
    from dds.workers.progress import Progress

    if not (out or Path(scenario).is_file()) and scenario in bundled():
        raise InputError(f"{scenario} is bundled, and stays as it is; name a new file with --out")
    out, keys = out or Path(scenario), [key for typed in keep for key in typed.split(",")]
    calibration, backup = recalibrate(scenario, out, keys, Fitting(Progress(), jobs))
    for key in KEYS:
        if estimate := calibration.estimates.get(key):
            click.echo(f"{key:<27}{estimate.source:<10}{flow(estimate.value)}")
        elif key in calibration.kept:
            click.echo(f"{key:<27}kept")
    before = f", and kept what was there as {backup}" if backup else ""
    show_basis(calibration, load(out))
    click.echo(f"Wrote {out}{before}. Next: dds check {shlex.quote(str(out))}")
