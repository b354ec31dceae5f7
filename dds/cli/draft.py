"""The text of the scenario that `dds init` writes: each value with where it came from."""

import json
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dds.cli import infer
from dds.errors import InputError
from dds.records.reading import Reading
from dds.records.shifts import read_shifts
from dds.records.trips import TripFiles, Trips, read_trips
from dds.scenario.timeline import Timeline

_COMMENT_AT = 34
_SPARE = 1.1  # drivers are never all in the right place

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


def draft(request: Request) -> str:
    files = read_trips(request.trips, request.orders, request.zones)
    timeline = Timeline(files, request.orders.timezone, None)
    shifts = read_shifts([request.drivers], request.driver_reading) if isinstance(request.drivers, Path) else None
    hours, trips = infer.hours(files, timeline, shifts), infer.sample(files)
    if not len(trips):
        raise InputError(f"{request.trips[0]}: no row has a destination")
    reach_km = infer.reach_km(hours.nights)
    detour = infer.detour(trips)
    speed_kmh = infer.speed_kmh(trips, detour or 1.3)
    peak = infer.jobs_at_peak(hours.nights, detour or 1.3, speed_kmh or 20, reach_km)
    seeds = 5 if sum(map(len, hours.nights)) <= 100_000 else 3
    lines = [
        ("", f"Written by `dds init` from {len(files.trips):,} trips that run {timeline.span()}."),
        ("", "A value marked GUESS is not in the data: replace it with what you know."),
        (f"name: {_scalar(request.out.stem)}", ""),
        *_hours(request, hours),
        *_city(files, trips, reach_km),
        *_travel(detour, speed_kmh),
        ("matching:", ""),
        (f"  radius: {reach_km:g} km", "suits the density of orders in the busiest hour"),
        (f"  inner_radius: {reach_km / 2:g} km", ""),
        *_orders(request, files),
        *_drivers(request, hours, peak),
        ("strategies: [hotspot, stay]", "the first is the baseline; `dds list` shows more"),
        (f"seeds: {seeds}", ""),
    ]
    return "".join(f"{_join(text, comment)}\n" for text, comment in lines)


def _hours(request: Request, hours: infer.Hours) -> list[Line]:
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


def _city(files: TripFiles, trips: Trips, reach_km: float) -> list[Line]:
    if circle := infer.circle(infer.origins(files), trips.destination):
        (lat, lng), radius_km = circle
        area = [
            (f"  center: [{lat:.3f}, {lng:.3f}]", ""),
            (f"  radius: {radius_km} km", "holds the orders, strays aside"),
        ]
    else:
        radius_km, area = (
            50,
            [("", "The trips lie in several towns, so the city is the area that they cover.")],
        )
    resolution = infer.resolution(reach_km, radius_km)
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
    patience_s, max_wait_s = infer.patience_s(files.trips), infer.longest_wait_s(files.trips)
    lines = [
        ("orders:", ""),
        *_source(request.trips, request.orders, request.out),
        *([(f"  zones: {_path(request.zones, request.out)}", "")] if request.zones else []),
        (
            f"  patience: {_length(patience_s or 300)}",
            "fitted to the recorded cancellations" if patience_s else "GUESS: the mean wait before giving up",
        ),
        (
            f"  max_wait: {_length(max_wait_s or 600)}",
            "covers the recorded waits for a match" if max_wait_s else "GUESS: the longest wait for a match",
        ),
    ]
    if np.isnan(files.trips.fare).all():
        lines += [("", "The file has no fares, so income is a GUESS until you state your tariff:")]
        lines += [("", "fare: {base: 35, included: 7 km, per_km: 4}")]
    return lines


def _drivers(request: Request, hours: infer.Hours, peak: float) -> list[Line]:
    if isinstance(request.drivers, Path):
        return [("drivers:", ""), *_source([request.drivers], request.driver_reading, request.out)]
    count = math.ceil(_SPARE * peak) if request.drivers is None else request.drivers
    why = f"{'GUESS: ' if request.drivers is None else ''}at the peak there is work for {peak:,.0f} at once"
    if seen := np.mean([len(np.unique(night.driver[night.driver >= 0])) for night in hours.nights]):
        why += f"; the file names {seen:,.0f} in a run"
    return [("drivers:", ""), (f"  count: {count}", why)]


def _source(paths: list[Path], reading: Reading, out: Path) -> list[Line]:
    names = ", ".join(_path(path, out) for path in paths)
    columns = ", ".join(f"{role}: {_scalar(name)}" for role, name in reading.columns)
    values = {
        "file": f"[{names}]" if len(paths) > 1 else names,
        "columns": columns and f"{{{columns}}}",
        "encoding": reading.encoding and _scalar(reading.encoding),
        "date_format": reading.date_format and _scalar(reading.date_format),
    }
    return [(f"  {key}: {value}", "") for key, value in values.items() if value]


def _path(path: Path, out: Path) -> str:
    """Relative to the scenario where the two are near each other, so that they can be moved together."""
    folder = out.resolve().parent
    near = any(path.is_relative_to(above) for above in [folder, *folder.parents[:2]] if above.name)
    return _scalar(Path(os.path.relpath(path, folder) if near else path).as_posix())


def _scalar(text: str) -> str:
    """Text that YAML reads back as that text."""
    plain = re.fullmatch(r"([^\W\d]|\.*/)[\w./-]*", text) and text.lower() not in ("null", "true", "false")
    return text if plain else json.dumps(text, ensure_ascii=not text.isprintable())


def _length(seconds: float) -> str:
    size, unit = next(pair for pair in ((3600, "h"), (60, "min"), (1, "s")) if seconds % pair[0] == 0)
    return f"{seconds / size:.0f} {unit}"


def _join(text: str, comment: str) -> str:
    if not text or not comment:
        return text or f"# {comment}"
    return f"{text:<{_COMMENT_AT - 2}}  # {comment}"
