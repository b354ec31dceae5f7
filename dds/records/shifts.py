"""A driver file: a row is a shift."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dds import arrays
from dds.arrays import Floats, Ints
from dds.records.columns import Columns
from dds.records.dirt import Dirt
from dds.records.formats import check_size
from dds.records.numbers import KILOMETRES, KMH, measures
from dds.records.places import Place
from dds.records.reading import Reading, once
from dds.records.table import Table, open_table
from dds.records.times import Anchor, check_same_anchor, check_seconds, read_times

ROLES = {
    "id": "driver id, id, driver, driver name, name",
    "lat": "lat, start|origin|driver|base lat, driver start lat",
    "lng": "lng, start|origin|driver|base lng, driver start lng",
    "position": "point, start|origin|driver|base point",
    "start": "start time, driver start time, origin time, start, origin, start date",
    "end": "end time, driver end time, destination time, end, destination, end date",
    "date": "date, start date",
    "speed_kmh": "speed, driver speed",
    "mileage_limit_km": "mileage limit, distance limit, limit, mileage",
    "group": "group, driver group, group id, group name",
}


@dataclass(frozen=True, eq=False)
class ShiftRows(arrays.Table):
    """The usable rows of driver files, in their order. NaN means not recorded."""

    id: NDArray[Any]  # the file's own, else the row's number from 0
    position: Floats
    start_s: Floats
    end_s: Floats
    speed_kmh: Floats
    mileage_limit_km: Floats
    group: NDArray[Any]  # as `label_key` spells it; may be empty
    file: Ints
    row: Ints


@dataclass(frozen=True)
class DriverFiles:
    rows: ShiftRows
    names: tuple[str, ...]
    anchor: Anchor
    columns: dict[str, str]  # our name → the first file's
    dirt: tuple[Dirt, ...]
    notes: tuple[str, ...]


def read_shifts(paths: Sequence[Path], reading: Reading) -> DriverFiles:
    """Read CSV or Parquet files as one. A second call costs nothing until one of the files changes."""
    return once(_read_all, paths, tuple(paths), reading)


def _read_all(paths: tuple[Path, ...], reading: Reading) -> DriverFiles:
    check_size(paths)
    parts: list[DriverFiles] = []
    first_id = 0
    for path in paths:
        with open_table(path, reading) as table:
            parts.append(_read(table, len(parts), first_id))
            first_id += len(table.rows)
            check_same_anchor(table, parts[-1].anchor, parts[0].anchor)
    rows = ShiftRows.join([part.rows for part in parts])
    dirt = tuple(dirt for part in parts for dirt in part.dirt)
    notes = tuple(note for part in parts for note in part.notes)
    return replace(parts[0], rows=rows, names=tuple(path.name for path in paths), dirt=dirt, notes=notes)


def _read(table: Table, file: int, first_id: int) -> DriverFiles:
    columns = Columns(table, ROLES)
    place = Place.find(columns, "lat", "lng", "position") or Place(columns.require("lat"), columns.require("lng"))
    dates = {role: columns.find_date(role) for role in ("start", "end") if columns.find(role) is not None}
    found = {role: columns.find(role) for role in ("id", "speed_kmh", "mileage_limit_km", "group")}
    columns.note_near_misses(("start", "end", "speed_kmh", "mileage_limit_km", "group"))
    table.load([*columns.found.values(), *(at for at in dates.values() if at is not None)])

    position = place.read(table)
    table.drop(np.isnan(position[:, 0]), "no usable position", [place.lat, place.lng])
    start_s, end_s, anchor = _read_hours(table, columns, dates)
    table.check_most_kept()
    speed_kmh = _optional(table, columns, "speed_kmh", KMH)
    table.report(speed_kmh == 0, "a speed of 0, which counts as not recorded")
    group, groups = table.labels("NULL::VARCHAR" if found["group"] is None else f"c{found['group']}")
    rows = ShiftRows(
        id=_ids(table, found["id"], first_id),
        position=position,
        start_s=start_s,
        end_s=end_s,
        speed_kmh=np.where(speed_kmh == 0, np.nan, speed_kmh),
        mileage_limit_km=_optional(table, columns, "mileage_limit_km", KILOMETRES),
        group=np.array([*map(label_key, groups), ""], object)[group],
        file=np.full_like(table.rows, file),
        row=table.rows,
    )
    dirt, notes = tuple(table.dirt), tuple(table.notes)
    return DriverFiles(rows.take(table.kept), (table.path.name,), anchor, columns.names(), dirt, notes)


def label_key(text: str) -> str:
    """One spelling of a label, whatever its case or the keyboard that it was typed on."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")


def _ids(table: Table, column: int | None, first: int) -> NDArray[Any]:
    """`aB1` and `Ab1` may be two drivers or a slip, so they stay apart and are reported."""
    ids = table.ids(column, first)
    if ids.dtype.kind == "i":
        return ids
    texts = [unicodedata.normalize("NFKC", text) for text in ids]
    spellings: dict[str, str] = {}
    alike = np.array([spellings.setdefault(label_key(text), text) != text for text in texts])
    table.report(alike, "an id that differs from another only in case or a full stop, and counts as another driver")
    return np.array(texts, object)


def _read_hours(table: Table, columns: Columns, dates: dict[str, int | None]) -> tuple[Floats, Floats, Anchor]:
    """An empty start or end has a meaning, so one that cannot be read costs its row."""
    times, anchor = read_times(table, columns, dates) if dates else ({}, "start")
    for role, seconds in times.items():
        column = columns.found[role]
        endless = table.floats(f"lower(c{column}) IN ('never', 'inf', 'unlimited')") > 0
        table.drop(
            np.isnan(seconds) & table.filled(column) & ~(endless & (role == "end")), f"no usable {role}", [column]
        )
    if anchor == "start" and not any((seconds > 48).any() for seconds in times.values()):  # hours of the day?
        for role, seconds in times.items():
            check_seconds(table, columns, role, seconds > 0)
    start_s, end_s = (times.get(role, np.full(len(table.rows), np.nan)) for role in ("start", "end"))
    table.drop(end_s <= start_s, "a shift that does not end after it starts", [columns.found[role] for role in times])
    return start_s, end_s, anchor


def _optional(table: Table, columns: Columns, role: str, units: Mapping[str, float]) -> Floats:
    if role not in columns.found:
        return np.full(len(table.rows), np.nan)
    values = measures(table, columns.found[role], units, columns.unit(role, units) or 1, limit=role != "speed_kmh")
    table.report(values < 0, f"a negative {table.names[columns.found[role]]}, which counts as not recorded")
    return np.where(values < 0, np.nan, values)
