"""The scenario that `dds init` begins with: its files, hours and city, and guesses for the record to replace.

A file of one day is one run. Of a longer one, up to four of the last days are evaluated, without the hours in which the
service is closed. The city is a circle that holds 99.95% of the origins and 99.5% of the destinations. A guessed radius
is twice the distance within which nine in ten orders of the busiest hour have four others, from 1.5 to 5 km. A guessed
fleet is the most jobs under way at once, plus 10%.
"""

import math
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dds.calibrate import outline
from dds.calibrate.calibration import Calibration
from dds.calibrate.sourced_value import KEPT, duration
from dds.calibrate.write_fit import FIRST_STRATEGIES, recalibrate
from dds.calibrate.yaml_editing import commented
from dds.errors import InputError
from dds.files import relative
from dds.records.layout import Reading, as_yaml, common
from dds.records.read import DriverFiles, Files, TripFiles, check_one_clock, read_shifts, read_trips
from dds.records.trips import SERVED, Trips
from dds.scenario.trip_calendar import Timeline
from dds.space.travel import distance_km

_SPARE = 1.1  # drivers are never all in the right place

_HINTS = {
    "columns": "our name: the file's. Correct any that is wrong",
    "statuses": "what each value of the status means",
    "ignore": "not read",
}

Line = tuple[str, str]  # YAML, and its comment


@dataclass(frozen=True)
class Request:
    """What `dds init` was told. `drivers` is a count or a file."""

    out: Path
    trips: list[Path]
    orders: Reading
    zones: Path | None
    drivers: int | Path | None
    driver_reading: Reading
    town: tuple[tuple[float, float], float] | None = None
    """The centre and radius of the city, where the user has chosen them."""


def write_scenario(request: Request) -> Calibration:
    """Write a new file, with all that needs no simulation. Unless it loads, no file is left."""
    text, out = draft(request), request.out
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        file = out.open("x", encoding="utf-8")
        try:
            with file:
                file.write(text)
            return recalibrate(str(out), out, (), None, back_up=False)[0]
        except BaseException:
            out.unlink()
            raise
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}") from None


def draft(request: Request) -> str:
    files = read_trips(request.trips, request.orders, request.zones)
    if request.town:
        center, radius_km = request.town
        files = replace(files, rows=files.rows.take(distance_km(files.rows.origin, center) <= radius_km))
        if not len(files.rows):
            raise InputError(f"no trip starts within {radius_km:g} km of {list(center)}")
    timeline = Timeline(files, request.orders.timezone, None)
    shifts = read_shifts([request.drivers], request.driver_reading) if isinstance(request.drivers, Path) else None
    hours, trips = outline.hours(files, timeline, shifts), outline.sample(files)
    if not len(trips):
        raise InputError(f"{request.trips[0]}: no row has a destination; export the served orders too")
    if shifts:
        check_one_clock(files, shifts, request.orders, request.driver_reading)
    reach_km = outline.reach_km(hours.nights)
    detour = outline.detour(trips)
    speed_kmh = outline.speed_kmh(trips, detour or 1.3)
    peak = outline.jobs_at_peak(hours.nights, detour or 1.3, speed_kmh or 20, reach_km)
    seeds = 5 if sum(map(len, hours.nights)) <= 100_000 else 3
    lines = [
        ("", f"Written by `dds init` from {len(files.rows):,} trips that run {timeline.span()}."),
        ("", "A value is measured in the record, fitted to it, or guessed. Put in what you know better, and hold it"),
        ("", "with `dds calibrate FILE --keep KEY`, which measures and fits the rest again."),
        (f"name: {as_yaml(request.out.stem)}", ""),
        *_hours(request, hours),
        ("step: 30 s", "GUESSED (the time between decisions)"),
        *_city(request, files, trips, reach_km),
        *_travel(detour, speed_kmh),
        ("matching:", ""),
        (f"  radius: {reach_km:g} km", "GUESSED (suits the density of orders in the busiest hour)"),
        (f"  inner_radius: {reach_km / 2:g} km", "GUESSED (only the AB-circle matcher uses it)"),
        *_orders(request, files),
        *_drivers(request, shifts, hours, peak),
        (f"seeds: {seeds}", ""),
        (f"strategies: [{', '.join(FIRST_STRATEGIES)}]", "the first is the baseline; `dds list` shows more"),
    ]
    return "".join(f"{commented(text, comment)}\n" for text, comment in lines)


def _hours(request: Request, hours: outline.Hours) -> list[Line]:
    starts = ", ".join(f"{start:%Y-%m-%d %H:%M}" for start in hours.starts)
    count = np.mean([len(night) for night in hours.nights])
    orders = f"orders in a run: about {count:,.0f}" + ", too few to tell strategies apart" * bool(count < 50)
    history = f"earlier days as history: {hours.history_days:,}"
    return [
        ("", f"One run for each start; {history}."),
        (f"start: [{starts}]" if len(hours.starts) > 1 else f"start: {starts}", ""),
        *([(f"timezone: {request.orders.timezone}", "")] if request.orders.timezone else []),
        (f"duration: {duration(hours.duration_s)}", orders),
    ]


def _city(request: Request, files: TripFiles, trips: Trips, reach_km: float) -> list[Line]:
    if circle := request.town or outline.circle(outline.origins(files), trips.destination):
        (lat, lng), radius_km = circle
        area = [
            (f"  center: [{lat:.3f}, {lng:.3f}]", ""),
            (f"  radius: {radius_km:g} km", "" if request.town else "holds the orders, strays aside"),
        ]
    else:
        radius_km, area = (
            50,
            [("", "The trips lie in several towns, so the city is the area that they cover.")],
        )
    resolution = outline.resolution(reach_km <= 3 or bool((files.rows.outcome != SERVED).any()), radius_km)
    return [
        ("city:", ""),
        *area,
        (f"  resolution: {resolution}", "H3 cells, fine enough to tell where drivers wait"),
    ]


def _travel(detour: float | None, speed_kmh: float | None) -> list[Line]:
    def guess(found: float | None) -> str:
        return "GUESSED (from a few trips)" if found else "GUESSED (the file does not show it)"

    return [
        ("travel:", ""),
        (f"  detour: {detour or 1.3}", guess(detour)),
        (f"  loaded_speed: {speed_kmh or 20} km/h", guess(speed_kmh)),
        (f"  empty_speed: {speed_kmh or 20} km/h", "GUESSED (as when loaded; a driver on a scooter makes about 15)"),
    ]


def _orders(request: Request, files: TripFiles) -> list[Line]:
    lines = [
        ("orders:", ""),
        *_source(request.trips, files, request.orders, request.out),
        *([(f"  zones: {as_yaml(_path(request.zones, request.out))}", "")] if request.zones else []),
        ("  patience: 5 min", "GUESSED (the mean wait before giving up)"),
        ("  max_wait: 10 min", "GUESSED (the longest wait for a match)"),
    ]
    if np.isnan(files.rows.fare).all():
        lines += [("", "The file has no fares, so income is GUESSED until you state your tariff:")]
        lines += [("", "fare: {base: 35, included: 7 km, per_km: 4}")]
    return lines


def _drivers(request: Request, shifts: DriverFiles | None, hours: outline.Hours, peak: float) -> list[Line]:
    if isinstance(request.drivers, Path):
        assert shifts
        return [("drivers:", ""), *_source([request.drivers], shifts, request.driver_reading, request.out)]
    if request.drivers is not None:
        return [("drivers:", ""), (f"  count: {request.drivers}", KEPT)]
    why = f"at the peak there is work for {peak:,.0f} at once"
    if seen := np.mean([len(set(night.driver) - {""}) for night in hours.nights]):
        why += f"; the file names {seen:,.0f} in a run"
    return [("drivers:", ""), (f"  count: {math.ceil(_SPARE * peak)}", f"GUESSED ({why})")]


def _source(paths: list[Path], files: Files[Any], reading: Reading, out: Path) -> list[Line]:
    """The files, and their layout as it was read."""
    names = [_path(path, out) for path in paths]
    lines = [(f"  file: {as_yaml(names if len(names) > 1 else names[0])}", "")]
    read = {name for layout in files.layouts for name in layout.names()}
    layout = replace(
        common(files.layouts, reading.stated), ignore=tuple(name for name in files.unread if name not in read)
    )
    for key, value in layout.written().items():
        if isinstance(value, dict):
            lines += [(f"  {key}:", _HINTS[key]), *((f"    {name}: {as_yaml(one)}", "") for name, one in value.items())]
        elif len(f"{key}: {as_yaml(value)}") > 100 and not isinstance(value, str):
            rows = (as_yaml(value[at : at + 5])[1:-1] for at in range(0, len(value), 5))
            lines += [(f"  {key}: [", _HINTS.get(key, "")), *((f"    {row},", "") for row in rows), ("  ]", "")]
        else:
            lines += [(f"  {key}: {as_yaml(value)}", _HINTS.get(key, ""))]
    notes = dict.fromkeys(note.partition(": ")[2] for note in files.notes)
    return lines + [("", line) for note in notes for line in textwrap.wrap(f"Inferred: {note}.", 110)]


def _path(path: Path, out: Path) -> str:
    """Relative to the scenario, where the two are near each other, so that they can be moved together."""
    folder = out.absolute().parent.resolve()
    near = any(path.is_relative_to(above) for above in [folder, *folder.parents[:2]] if above.name)
    return relative(path, folder) if near else path.as_posix()
