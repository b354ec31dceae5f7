"""`dds init`: from a trip file to a scenario that runs."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from dds.cli.run import jobs_option
from dds.errors import InputError

if TYPE_CHECKING:
    from pydantic import BaseModel

    from dds.records.layout import Reading

Keys = TypeVar("Keys", bound="BaseModel")

_MOST_PASSES = 20
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(short_help="Write a scenario from your own trips, and fit it.")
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
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="State more of a file's layout, as a scenario would: 'orders.statuses={served: [8]}'. Repeat for more.",
)
@click.option("--no-fit", is_flag=True, help="Only measure, which takes seconds, and guess the rest.")
@jobs_option
def init(
    trips: tuple[Path, ...],
    out: Path,
    drivers: str | None,
    zones: Path | None,
    timezone: str | None,
    encoding: str | None,
    date_format: str | None,
    columns: tuple[str, ...],
    settings: tuple[str, ...],
    no_fit: bool,
    jobs: int | None,
) -> None:
    """Write a scenario from your own TRIPS, and fit it to the outcomes that they record.

    TRIPS are CSV, Parquet, JSON Lines or workbooks. It never overwrites a file.
    """
    from dds.calibrate.calibration import Fitting
    from dds.calibrate.draft import Request, write_scenario
    from dds.calibrate.write_fit import recalibrate
    from dds.cli.check_scenario import show_basis, show_files
    from dds.scenario.load import load
    from dds.scenario.schema import CitySettings, known_zone
    from dds.workers.progress import Progress

    if out.exists() or out.is_symlink():
        raise InputError(f"{out} exists already, and is left as it is; remove it, or choose another --out")
    try:
        timezone = timezone and known_zone(timezone)
    except ValueError as error:
        raise InputError(f"--timezone: {error}") from None
    stated, fleet = _stated(columns, settings), _fleet(drivers)
    if stated["drivers"] and not isinstance(fleet, Path):
        raise InputError("a setting for drivers needs a file of shifts: add --drivers FILE")
    for section in ("orders", "drivers"):
        stated[section] = {"encoding": encoding, "date_format": date_format} | stated[section]
    paths, zones = list(dict.fromkeys(map(_located, trips))), zones and _located(zones)
    orders, shifts = _readings(stated, timezone, paths, zones, fleet)
    city = _checked(CitySettings, "city", stated["city"])
    town = (city.center, city.radius_km) if city.center and city.radius_km else None
    calibration = write_scenario(Request(out, paths, orders, zones, fleet, shifts, town))
    path = shlex.quote(str(out))
    if calibration.can_be_fitted and not no_fit:
        try:
            calibration = recalibrate(str(out), out, (), Fitting(Progress(), jobs), back_up=False)[0]
        except BaseException:
            click.echo(f"\n{out} is written, but not fitted. To fit it: dds calibrate {path}", err=True)
            raise
    click.echo(out.read_text("utf-8").partition("\nuncertain:")[0])
    show_files(scenario := load(out))
    show_basis(calibration, scenario)
    click.echo(f"Wrote {out}. Look over the layout and the guesses, then: dds check {path} && dds run {path}")


def _readings(
    stated: dict[str, Any], timezone: str | None, paths: list[Path], zones: Path | None, fleet: int | Path | None
) -> tuple["Reading", "Reading"]:
    """How the trips and the shifts are read, or else every open question in one error.

    Reading goes on past each question with its likeliest answer, to come upon those that lie behind it.
    """
    from dataclasses import replace

    from dds.records.detect.proposal import ENOUGH
    from dds.records.layout import Question, Reading
    from dds.records.read import read_shifts, read_trips
    from dds.scenario.file_keys import TableFile

    questions, flags = list[str](), list[str]()
    while True:
        try:
            orders, shifts = (
                Reading(section, _checked(TableFile, section, stated[section]).layout(), timezone, asks=True)
                for section in ("orders", "drivers")
            )
            trips = read_trips(paths, orders, zones)
            if isinstance(fleet, Path):
                near_s = float(trips.rows.time_s[len(trips.rows) // 2])
                system, drivers = trips.layouts[0].coordinates, frozenset(trips.rows.driver[:ENOUGH]) - {""}
                read_shifts([fleet], shifts := replace(shifts, near_s=near_s, orders_in=system, drivers=drivers))
            break
        except InputError as error:
            proposed = error.proposed if isinstance(error, Question) else []
            if str(error) in questions or len(questions) > _MOST_PASSES:
                break
            questions.append(str(error))
            for advice in proposed:
                stated = _merged(stated, advice.setting)
                flags.append(shlex.join(advice.flags))
            if not proposed:
                break
    if flags:
        if len(questions) > 1:
            questions.insert(1, "If the likeliest answers are right, this is open too:")
        questions.append("To answer all at once, correct these guesses and add them to the command:")
        questions[-1] += "\n  " + " \\\n  ".join(flags)
    if questions:
        raise InputError("\n\n".join(questions))
    return orders, shifts


def _stated(columns: tuple[str, ...], settings: tuple[str, ...]) -> dict[str, Any]:
    """The keys of the scenario that --column and --set give. A --column without a prefix is for the orders."""
    from dds.scenario.file_keys import LAYOUT
    from dds.scenario.yaml_document import read_value

    stated: dict[str, Any] = {"orders": {}, "drivers": {}, "city": {}}
    for column in columns:
        ours, _, theirs = column.partition("=")
        if not ours or not theirs:
            raise InputError(f"--column {column}: write our name, =, and the file's, as in time=booked_at")
        section = "drivers" if ours.startswith("drivers.") else "orders"
        stated = _merged(stated, {section: {"columns": {ours.strip().removeprefix(f"{section}."): {"name": theirs}}}})
    for setting in settings:
        dotted, _, text = setting.partition("=")
        value = read_value(text)
        for key in reversed(dotted.split(".")):
            value = {key: value}
        ((section, keys),) = value.items()
        allowed = {"center", "radius"} if section == "city" else LAYOUT if section in stated else set()
        if not text or not isinstance(keys, dict) or not keys.keys() <= allowed:
            raise InputError(
                f"--set {setting}: write KEY=VALUE, with the key city.center or city.radius, or with orders. or "
                f"drivers. before one of {', '.join(sorted(LAYOUT))}. Write any other into the scenario afterwards"
            )
        stated = _merged(stated, value)
    return stated


def _merged(old: Any, new: Any) -> Any:
    """Answers add up: mappings merge, and lists grow."""
    if isinstance(new, dict) and isinstance(old, str):  # a column that was known by its name alone
        old = {"name": old}
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return old + new if isinstance(old, list) and isinstance(new, list) else new


def _checked(section: type[Keys], name: str, values: dict[str, Any]) -> Keys:
    from pydantic import ValidationError

    from dds.scenario.to_settings import problem

    try:
        return section.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"--set {'.'.join(map(str, (name, *fault['loc'])))}: {problem(fault)}") from None


def _fleet(drivers: str | None) -> int | Path | None:
    if drivers is None:
        return None
    if drivers.isdecimal():
        return int(drivers)
    if not Path(drivers).is_file():
        raise InputError(f"--drivers {drivers} is neither a whole number nor a file")
    return _located(Path(drivers))


def _located(path: Path) -> Path:
    """The file's place, without following it if it is a link: the link is what moves with its folder."""
    return path.absolute().parent.resolve() / path.name
