"""The text of the scenario that `dds init` writes: each value with where it came from."""

import math
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dds.calibrate import measure
from dds.errors import InputError
from dds.records.layout import Reading, as_yaml, common
from dds.records.read import DriverFiles, Files, TripFiles, check_one_clock, read_shifts, read_trips
from dds.records.trips import Trips
from dds.scenario.load import load
from dds.scenario.scenario import Scenario
from dds.scenario.timeline import Timeline
from dds.space.travel import distance_km

_COMMENT_AT = 34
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


def write_scenario(request: Request) -> tuple[str, Scenario]:
    """Write the scenario to a new file, and return its text and itself. Unless it loads, no file is left."""
    text, out = draft(request), request.out
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        file = out.open("x", encoding="utf-8")
        try:
            with file:
                file.write(text)
            return text, load(out)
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
    hours, trips = measure.hours(files, timeline, shifts), measure.sample(files)
    if not len(trips):
        raise InputError(f"{request.trips[0]}: no row has a destination; export the served orders too")
    if shifts:
        check_one_clock(files, shifts, request.orders, request.driver_reading)
    reach_km = measure.reach_km(hours.nights)
    detour = measure.detour(trips)
    speed_kmh = measure.speed_kmh(trips, detour or 1.3)
    peak = measure.jobs_at_peak(hours.nights, detour or 1.3, speed_kmh or 20, reach_km)
    seeds = 5 if sum(map(len, hours.nights)) <= 100_000 else 3
    lines = [
        ("", f"Written by `dds init` from {len(files.rows):,} trips that run {timeline.span()}."),
        ("", "A value marked GUESS is not in the data: replace it with what you know."),
        (f"name: {as_yaml(request.out.stem)}", ""),
        *_hours(request, hours),
        *_city(request, files, trips, reach_km),
        *_travel(detour, speed_kmh),
        ("matching:", ""),
        (f"  radius: {reach_km:g} km", "suits the density of orders in the busiest hour"),
        (f"  inner_radius: {reach_km / 2:g} km", ""),
        *_orders(request, files),
        *_drivers(request, shifts, hours, peak),
        ("strategies: [hotspot, stay]", "the first is the baseline; `dds list` shows more"),
        (f"seeds: {seeds}", ""),
    ]
    return "".join(f"{_join(text, comment)}\n" for text, comment in lines)


def _hours(request: Request, hours: measure.Hours) -> list[Line]:
    starts = ", ".join(f"{start:%Y-%m-%d %H:%M}" for start in hours.starts)
    count = np.mean([len(night) for night in hours.nights])
    orders = f"orders in a run: about {count:,.0f}" + ", too few to tell strategies apart" * bool(count < 50)
    history = f"earlier days as history: {hours.history_days:,}"
    return [
        ("", f"One run for each start; {history}."),
        (f"start: [{starts}]" if len(hours.starts) > 1 else f"start: {starts}", ""),
        *([(f"timezone: {request.orders.timezone}", "")] if request.orders.timezone else []),
        (f"duration: {_length(hours.duration_s)}", orders),
    ]


def _city(request: Request, files: TripFiles, trips: Trips, reach_km: float) -> list[Line]:
    if circle := request.town or measure.circle(measure.origins(files), trips.destination):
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
    resolution = measure.resolution(reach_km, radius_km)
    return [
        ("city:", ""),
        *area,
        (f"  resolution: {resolution}", "H3 cells of a size that suits the matching radius"),
    ]


def _travel(detour: float | None, speed_kmh: float | None) -> list[Line]:
    return [
        ("travel:", ""),
        (
            f"  detour: {detour or 1.3}",
            "the median of recorded distance over straight line" if detour else "GUESS",
        ),
        (
            f"  loaded_speed: {speed_kmh or 20} km/h",
            "the median of the recorded trips" if speed_kmh else "GUESS",
        ),
        (
            f"  empty_speed: {speed_kmh or 20} km/h",
            "GUESS: as when loaded; a driver on a scooter makes about 15",
        ),
    ]


def _orders(request: Request, files: TripFiles) -> list[Line]:
    patience_s, max_wait_s = measure.patience_s(files.rows), measure.longest_wait_s(files.rows)
    lines = [
        ("orders:", ""),
        *_source(request.trips, files, request.orders, request.out),
        *([(f"  zones: {as_yaml(_path(request.zones, request.out))}", "")] if request.zones else []),
        (
            f"  patience: {_length(patience_s or 300)}",
            "fitted to the recorded cancellations" if patience_s else "GUESS: the mean wait before giving up",
        ),
        (
            f"  max_wait: {_length(max_wait_s or 600)}",
            "covers the recorded waits for a match" if max_wait_s else "GUESS: the longest wait for a match",
        ),
    ]
    if np.isnan(files.rows.fare).all():
        lines += [("", "The file has no fares, so income is a GUESS until you state your tariff:")]
        lines += [("", "fare: {base: 35, included: 7 km, per_km: 4}")]
    return lines


def _drivers(request: Request, shifts: DriverFiles | None, hours: measure.Hours, peak: float) -> list[Line]:
    if isinstance(request.drivers, Path):
        assert shifts
        return [("drivers:", ""), *_source([request.drivers], shifts, request.driver_reading, request.out)]
    count = math.ceil(_SPARE * peak) if request.drivers is None else request.drivers
    why = f"{'GUESS: ' if request.drivers is None else ''}at the peak there is work for {peak:,.0f} at once"
    if seen := np.mean([len(set(night.driver) - {""}) for night in hours.nights]):
        why += f"; the file names {seen:,.0f} in a run"
    return [("drivers:", ""), (f"  count: {count}", why)]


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
    return lines


def _path(path: Path, out: Path) -> str:
    """Relative to the scenario, where the two are near each other, so that they can be moved together."""
    folder = out.absolute().parent.resolve()
    near = any(path.is_relative_to(above) for above in [folder, *folder.parents[:2]] if above.name)
    return Path(os.path.relpath(path, folder) if near else path).as_posix()


def _length(seconds: float) -> str:
    size, unit = next(pair for pair in ((3600, "h"), (60, "min"), (1, "s")) if seconds % pair[0] == 0)
    return f"{seconds / size:.0f} {unit}"


def _join(text: str, comment: str) -> str:
    if not text or not comment:
        return text or f"# {comment}"
    return f"{text:<{_COMMENT_AT - 2}}  # {comment}"
