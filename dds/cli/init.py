"""`dds init`: from a trip file to a scenario that runs."""

import shlex
from pathlib import Path

import click

from dds.errors import InputError

_FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)


@click.command()
@click.argument("trips", nargs=-1, required=True, type=_FILE)
@click.option("--out", type=Path, default="city.yaml", show_default=True, help="The scenario to write.")
@click.option("--drivers", metavar="COUNT|FILE", help="The fleet's size, or a file of recorded shifts.")
@click.option("--zones", type=_FILE, help="GeoJSON or a table of centres, where trips give zone ids.")
@click.option("--timezone", metavar="ZONE", help="The city's IANA zone, such as America/New_York.")
@click.option("--encoding", metavar="NAME", help="Where the text is not UTF-8: gbk, cp1252, utf-16.")
@click.option("--date-format", metavar="FORMAT", help="Where day and month are ambiguous: %d/%m/%Y.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="OURS=THEIRS",
    help="Name a column that is not recognised: time=booked, or drivers.start=on_duty. Repeat for more.",
)
def init(
    trips: tuple[Path, ...],
    out: Path,
    drivers: str | None,
    zones: Path | None,
    timezone: str | None,
    encoding: str | None,
    date_format: str | None,
    columns: tuple[str, ...],
) -> None:
    """Write a scenario from your own TRIPS, in CSV or Parquet. It never overwrites a file."""
    from dds.cli.draft import Request, draft
    from dds.records.reading import Reading
    from dds.scenario.schema import known_zone

    if out.exists() or out.is_symlink():
        raise InputError(f"{out} exists already, and is left as it is; remove it, or choose another --out")
    try:
        timezone = timezone and known_zone(timezone)
    except ValueError as error:
        raise InputError(f"--timezone: {error}") from None
    orders, shifts = (
        Reading(section, _stated(columns, section), encoding, date_format, timezone)
        for section in ("orders", "drivers")
    )
    fleet = _fleet(drivers)
    if shifts.columns and not isinstance(fleet, Path):
        raise InputError(f"--column drivers.{shifts.columns[0][0]} needs a file of shifts: add --drivers FILE")
    _write(out, draft(Request(out, list(dict.fromkeys(trips)), orders, zones, fleet, shifts)))


def _stated(columns: tuple[str, ...], section: str) -> tuple[tuple[str, str], ...]:
    """The --column choices for one file. Those without a prefix are for the orders."""
    chosen = {}
    for column in columns:
        ours, _, theirs = column.partition("=")
        if not ours or not theirs:
            raise InputError(f"--column {column}: write our name, =, and the file's, as in time=booked_at")
        if ours.startswith("drivers.") == (section == "drivers"):
            chosen[ours.strip().removeprefix(f"{section}.")] = theirs
    return tuple(chosen.items())


def _fleet(drivers: str | None) -> int | Path | None:
    if drivers is None:
        return None
    if drivers.isdecimal():
        return int(drivers)
    if not Path(drivers).is_file():
        raise InputError(f"--drivers {drivers} is neither a whole number nor a file")
    return Path(drivers).resolve()


def _write(out: Path, text: str) -> None:
    """Write the scenario, and keep it only if it loads."""
    from dds.cli.check_scenario import show_files
    from dds.scenario.load import load

    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}") from None
    try:
        scenario = load(out)
    except BaseException:
        out.unlink()
        raise
    click.echo(text)
    show_files(scenario)
    path = shlex.quote(str(out))
    click.echo(f"\nWrote {out}. Look over the guesses, then: dds check {path} && dds run {path}")
