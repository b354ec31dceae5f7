"""Recorded shifts, read as a layout says. A row is a shift, or an entry in a log of drivers' states."""

import unicodedata
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dds import arrays
from dds.arrays import Bools, Floats, Ints, Points
from dds.errors import InputError
from dds.records.column_readers import label_key, meanings_of_rows, name_of, not_negative
from dds.records.layout import SHIFT_STATUSES, Layout, id_key
from dds.records.places import columns_of, read_place
from dds.records.table import Table
from dds.records.times import Anchor, read_times, shown

_TOUCHING_S = 1  # a state may end at 20:04:59 and the next begin at 20:05:00


@dataclass(frozen=True, eq=False)
class ShiftRows(arrays.Table):
    """The usable rows of driver files, in their order. NaN means not recorded."""

    id: NDArray[Any]  # the file's own, else the row's number from 0
    driver: NDArray[Any]  # the id as text that equals `Trips.driver`; empty if none
    position: Points
    start_s: Floats
    end_s: Floats
    speed_kmh: Floats
    mileage_limit_km: Floats
    group: NDArray[Any]  # as `label_key` spells it; may be empty
    file: Ints
    row: Ints


def read_rows(table: Table, layout: Layout, file: int, first_id: int) -> tuple[ShiftRows, Anchor]:
    """Every row of a table, and what its times count from. The rows that are shifts are marked in `table.kept`."""
    start_s, end_s, anchor = _read_hours(table, layout)
    position = read_place(table, layout, "position")
    driver = table.texts(name_of(layout, "id"), id_key)
    is_shift = np.ones(len(start_s), bool)
    if "status" in layout.columns:
        is_shift, start_s, end_s, position = _from_states(table, layout, driver, start_s, end_s, position, anchor)
    if names := [column.name for column in columns_of(layout, "position")]:
        table.drop(is_shift & np.isnan(position[:, 0]), "no usable position", names)
    else:
        table.note("no positions are read, so drivers start as generated ones do, at the origins of random orders")
    names = [name for role in ("start", "end", "length_s") if (name := name_of(layout, role))]
    table.drop(is_shift & (end_s <= start_s), "a shift that does not end after it starts", names)
    table.check_most_kept()
    table.kept &= is_shift
    if not table.kept.any():
        raise InputError(f"{table.show(str(name_of(layout, 'status')))}, and no driver is ever online")
    speed_kmh = not_negative(table, layout, "speed_kmh")
    table.report(speed_kmh == 0, "a speed of 0, which counts as not recorded")
    rows = ShiftRows(
        id=_ids(table, name_of(layout, "id"), first_id),
        driver=driver,
        position=position,
        start_s=start_s,
        end_s=end_s,
        speed_kmh=np.where(speed_kmh == 0, np.nan, speed_kmh),
        mileage_limit_km=not_negative(table, layout, "mileage_limit_km"),
        group=table.texts(name_of(layout, "group"), label_key),
        file=np.full_like(table.rows, file),
        row=table.rows,
    )
    return rows, anchor


def without_breaks(table: Table, layout: Layout, rows: ShiftRows) -> ShiftRows:
    """The usable rows, and two for a shift with a break. One known only by its length is taken mid-shift."""
    times = read_times(table, layout, ("start", "break_start", "break_end"), report=False)[0]
    length_s = not_negative(table, layout, "break_s")
    from_s = times.get("break_start", (rows.start_s + rows.end_s - length_s) / 2)
    to_s = times.get("break_end", from_s + length_s)
    split = table.kept & (rows.start_s < from_s) & (from_s < to_s) & ~(to_s >= rows.end_s)
    before = replace(rows, end_s=np.where(split, from_s, rows.end_s)).take(table.kept)
    return ShiftRows.join([before, replace(rows, start_s=to_s).take(split)]) if split.any() else before


def _read_hours(table: Table, layout: Layout) -> tuple[Floats, Floats, Anchor]:
    """An empty start or end has a meaning, so one that cannot be read costs its row."""
    times, anchor = read_times(table, layout, ("start", "end"))
    for role, seconds in times.items():
        column = layout.columns[role]
        unreadable = np.isnan(seconds) & shown(table, column, layout.date_format).given
        table.drop(unreadable, f"no usable {role}", [column.name])
    start_s, end_s = (times.get(role, table.nothing) for role in ("start", "end"))
    length_s = not_negative(table, layout, "length_s")
    end_s = np.where(np.isnan(end_s), (start_s if "start" in times else 0) + length_s, end_s)
    return start_s, end_s, anchor if times else "start"


def _from_states(
    table: Table, layout: Layout, driver: NDArray[Any], start_s: Floats, end_s: Floats, position: Points, anchor: Anchor
) -> tuple[Bools, Floats, Floats, Points]:
    """Join each driver's unbroken states online into a shift, which the first of their rows stands for.

    Where a log has no ends, a state lasts until that driver's next row, or until the log's last.
    """
    online = meanings_of_rows(table, layout, SHIFT_STATUSES) != SHIFT_STATUSES.index("offline")
    rows = np.flatnonzero(table.kept)
    if "id" not in layout.columns or np.isnan(start_s[rows]).all():
        return online, start_s, end_s, position
    if anchor == "midnight":  # the night begins after the longest pause
        clock_s = np.unique(start_s[rows])
        late_s = 86_400 * (start_s < clock_s[np.nanargmax(np.diff(clock_s, prepend=np.nanmax(clock_s) - 86_400))])
        start_s, end_s = start_s + late_s, end_s + late_s
    who = np.unique(driver.astype(str), return_inverse=True)[1]
    rows = rows[np.lexsort((online[rows], start_s[rows], who[rows]))]
    same = np.append(who[rows][1:] == who[rows][:-1], False)
    next_s, end_s = np.where(same, np.roll(start_s[rows], -1), np.nan), end_s.copy()
    if not {"end", "length_s"} & layout.columns.keys():
        end_s[rows] = np.where(same, next_s, np.nanmax(start_s[rows]) + _TOUCHING_S)
        table.report(online & np.isin(np.arange(len(online)), rows[~same]), "still online when the log ends")
    goes_on = online[rows] & np.roll(online[rows], -1) & (np.abs(next_s - end_s[rows]) <= _TOUCHING_S)
    firsts = np.flatnonzero(~np.roll(goes_on, 1))
    end_s[rows[firsts]] = end_s[rows[~goes_on]]
    located = np.where(np.isnan(position[rows, 0]), len(rows), np.arange(len(rows)))
    located = np.minimum.reduceat(located, firsts)  # a log may give a position only now and then
    position = position.copy()
    position[rows[firsts]] = position[rows[np.where(located < len(rows), located, firsts)]]
    return online & np.isin(np.arange(len(online)), rows[firsts]), start_s, end_s, position


def _ids(table: Table, name: str | None, first: int) -> NDArray[Any]:
    """`aB1` and `Ab1` may be two drivers or a slip, so they stay apart and are reported."""
    ids = table.ids(name, first)
    if ids.dtype.kind == "i":
        return ids
    texts = [unicodedata.normalize("NFKC", text) for text in ids]
    spellings: dict[str, str] = {}
    alike = np.array([spellings.setdefault(label_key(text), text) != text for text in texts])
    table.report(alike, "an id that differs from another only in case or a full stop, and counts as another driver")
    return np.array(texts, object)
