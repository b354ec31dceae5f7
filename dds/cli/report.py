"""`dds report`."""

from pathlib import Path

import click

from dds.errors import InputError


@click.command(short_help="Write a batch's report again, or export from it.")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default="results")
@click.option(
    "--export",
    "exports",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write this in place of the page: a summary (.md, .tex), the map (.geojson), or a table such as by_area.csv.",
)
@click.option("--tiles", metavar="URL", help="The street map that a reader may ask for, with {z}, {x} and {y}.")
def report(folder: Path, exports: tuple[Path, ...], tiles: str | None) -> None:
    """Write a batch's report.html again, from what its FOLDER holds (by default, results).

    To keep the page small, the map has at most 3,000 hexagons, and a larger city's cells merge. Past 150 settings ×
    strategies the page offers seven scores, and past 600 only the first and the best settings; the first 100 have maps
    and charts. The replay shows the first night of each scenario's first setting, with a sample of at most 1,000
    drivers and 15,000 orders. A share of under 20 orders gets no interval and no colour.

    Places are named by `orders.zones`, by districts in `city.boundary`, or else by the nearest town in GeoNames.
    """
    from dds.report.exports import export
    from dds.report.page import FILE, TILES, write_report
    from dds.results.results import Results

    results, path = Results.open(folder), folder / FILE
    try:
        if tiles or not exports:
            click.echo(write_report(results, tiles or TILES))
        for path in exports:
            export(results, path)
            click.echo(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from error
