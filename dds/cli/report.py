"""`dds report`."""

from pathlib import Path

import click

from dds.errors import InputError


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default="results")
def report(folder: Path) -> None:
    """Write a batch's report.html again, from what its FOLDER holds (by default, results)."""
    from dds.report.page import write_report

    try:
        click.echo(write_report(folder))
    except OSError as error:
        raise InputError(f"the report cannot be written in {folder}: {error.strerror}") from error
