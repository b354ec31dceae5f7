"""Reading trip and driver files: open each, propose its layout, read by that, check the result, and join them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from dds import limits
from dds.arrays import Bools
from dds.errors import InputError, suggest
from dds.records import date_spellings, plausibility, shifts, trips
from dds.records.cache import once
from dds.records.column_readers import name_of
from dds.records.detect import orders as detect_orders
from dds.records.detect import shifts as detect_shifts
from dds.records.detect.places import is_wanted
from dds.records.dirt import FIRST_ROWS, Dirt
from dds.records.file_formats import FEWER_ROWS, NoTable, Part, check_size, opened, parts_of
from dds.records.layout import (
    BY_OUTCOME,
    ORDER_ROLES,
    ORDER_STATUSES,
    SHIFT_ROLES,
    SIGNS,
    UNREAD,
    Layout,
    Question,
    Reading,
)
from dds.records.shifts import ShiftRows
from dds.records.table import NoRows, Table
from dds.records.times import Anchor, cells
from dds.records.trips import Trips
from dds.records.words import UNKNOWN, meanings
from dds.records.zones import Zones

Rows = TypeVar("Rows", Trips, ShiftRows)


@dataclass
class Files(Generic[Rows]):
    """The usable rows of some files, and all that was learnt in reading them."""

    rows: Rows
    names: list[str]
    layouts: list[Layout]
    anchor: Anchor
    count: int = 0
    """Of the rows that were read, usable or not."""
    grain_s: float = 0
    """What the times were rounded to, if that would make bursts."""
    zones: Zones | None = None
    unread: list[str] = field(default_factory=list)
    dirt: list[Dirt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def blame(self, rows: Rows, reason: str, dropped: bool = True) -> list[Dirt]:
        """Records of a fault that is found in some of these rows, one for each file."""
        by_file = {self.names[at]: np.sort(rows.row[rows.file == at]).tolist() for at in np.unique(rows.file)}
        return [Dirt(name, reason, len(own), tuple(own[:FIRST_ROWS]), dropped) for name, own in by_file.items()]


TripFiles = Files[Trips]
DriverFiles = Files[ShiftRows]


def read_trips(paths: Sequence[Path], reading: Reading, zones: Path | None = None) -> TripFiles:
    """Read trip files as one. A second call costs nothing until one of the files changes."""
    return once(_read_trips, [*paths, zones] if zones else paths, tuple(paths), reading, zones)


def read_shifts(paths: Sequence[Path], reading: Reading) -> DriverFiles:
    """Read driver files as one. A second call costs nothing until one of the files changes."""
    return once(_read_shifts, paths, tuple(paths), reading)


def check_one_clock(orders: TripFiles, drivers: DriverFiles, of_orders: Reading, of_drivers: Reading) -> None:
    """Ask if a trip file and a driver file seem to be in different time zones, unless the latter's is stated."""
    if of_drivers.stated.times_in or not orders.anchor == drivers.anchor == "date":
        return
    if hours := plausibility.hours_apart(orders.rows, drivers.rows):
        raise InputError(
            f"drivers take their orders on shift only if the orders' times are moved by about {hours:+g} h, so the two "
            "files seem to be in different time zones.\n"
            f"  If the shifts are in UTC, {of_drivers.advice('times_in', 'UTC')}\n"
            f"  If the orders are, {of_orders.advice('times_in', 'UTC')}\n"
            f"  If both files are local, {of_drivers.advice('times_in', 'local')}"
        )


def _read_trips(paths: tuple[Path, ...], reading: Reading, zone_path: Path | None) -> TripFiles:
    def read(table: Table, earlier: list[TripFiles]) -> TripFiles:
        layout, zones = detect_orders.propose(table, zone_path, earlier[-1].zones if earlier else None)
        plausibility.check_order_times(table, layout)
        rows, anchor, grain_s = trips.read_rows(table, layout, zones, len(earlier), sum(one.count for one in earlier))
        rows = rows if table.kept.all() else rows.take(table.kept)
        plausibility.check_trips(table, layout, rows)
        if anchor != "date":
            meaning = "a count from the start" if anchor == "start" else "times of day in one night"
            table.note(f"{name_of(layout, 'time')} gives no dates, and is read as {meaning}")
        return Files(rows, [table.label], [layout], anchor, grain_s=grain_s, zones=zones)

    def marks(rows: Trips, with_ids: bool) -> list[NDArray[Any]]:
        with_ids = with_ids and not _numbers_rows(rows)
        rest = [rows.id] if with_ids else [*rows.destination.T, rows.fare, rows.trip_s]
        return [rows.time_s, *rows.origin.T, *rest]

    files = _joined(_read_each(paths, reading, read), marks)
    _check_outcomes_apart(files, reading)
    return files


def _numbers_rows(rows: Trips) -> bool:
    """Whether the ids of some file only count its rows, and so differ for an order that two files have."""
    ids = (rows.id[rows.file == at][:FIRST_ROWS].astype(str).tolist() for at in np.unique(rows.file))
    return any(first == [str(start + at) for at in range(len(first))] for first in ids for start in (0, 1))


def _check_outcomes_apart(files: TripFiles, reading: Reading) -> None:
    """A table that records no trips, beside one of the same hours that does, may be the orders that were lost."""
    rows, ridden = files.rows, [at for at, one in enumerate(files.layouts) if SIGNS & one.columns.keys()]
    if len(ridden) in (0, len(files.layouts)) or any("" in values for values in reading.stated.statuses.values()):
        return
    span_s = rows.time_s[np.isin(rows.file, ridden)]
    during = (rows.time_s > span_s.min(initial=np.inf)) & (rows.time_s < span_s.max(initial=-np.inf))
    for at, layout in enumerate(files.layouts):
        own = (rows.file == at) & (rows.outcome == trips.SERVED)
        if at not in ridden and "status" not in layout.columns and 2 * (own & during).sum() > own.sum():
            cases = (f"  If they were {one}, {reading.advice('statuses', {one: ['']})}" for one in ORDER_STATUSES[:3])
            doubt = f"{files.names[at]}: unlike the others of the same hours, these orders show no trip and no status."
            raise InputError("\n".join([doubt, *cases]))


def _read_shifts(paths: tuple[Path, ...], reading: Reading) -> DriverFiles:
    def read(table: Table, earlier: list[DriverFiles]) -> DriverFiles:
        layout = detect_shifts.propose(table)
        rows, anchor = shifts.read_rows(table, layout, len(earlier), sum(one.count for one in earlier))
        rows = shifts.without_breaks(table, layout, rows)
        plausibility.check_shifts(table, layout, rows)
        return Files(rows, [table.label], [layout], anchor)

    def marks(rows: ShiftRows, with_ids: bool) -> list[NDArray[Any]]:
        return [rows.start_s, rows.end_s, *rows.position.T, *[rows.id] * with_ids]

    return _joined(_read_each(paths, reading, read), marks)


def _read_each(
    paths: tuple[Path, ...], reading: Reading, read: Callable[[Table, list[Files[Rows]]], Files[Rows]]
) -> list[Files[Rows]]:
    """Read every table of every file. One with a header and no rows is passed over, if another has some."""
    check_size(paths)
    found: list[Files[Rows]] = []
    notes, known, empty = list[str](), set[str](), None
    for path in paths:
        with parts_of(path, reading) as parts:
            with _placed(str(path)):
                chosen = _chosen(parts, reading)
            if len(parts) > 1 or parts[0].is_sheet:
                others = ", ".join(part.name for part in parts if part not in chosen)
                names = "sheet " * parts[0].is_sheet + ", ".join(part.name for part in chosen)
                notes.append(f"{path.name}: read {names}" + f", and not {others}" * bool(others))
            for part in chosen:
                within = f" [{part.name}]" * (len(chosen) > 1)
                try:
                    with _placed(f"{path}{within}"), opened(part) as (db, source):
                        table = Table(path.name + within, reading, db, source, len(paths) > 1 or len(chosen) > 1)
                        table.remarks += " ".join(other.remarks for other in parts if other not in chosen)
                        known.update(table.names, filter(table.find, reading.stated.names()))
                        found.append(_accounted(table, read(table, found), found))
                except NoRows as error:
                    notes.append(f"{path.name}{within}: there are no rows under the header")
                    empty = error
                    continue
                if len(parts) > 1 and part.is_sheet:
                    found[-1].layouts = [replace(found[-1].layouts[0], sheet=tuple(one.name for one in chosen))]
                limits.check(sum(one.count for one in found), limits.ROWS, "rows", FEWER_ROWS)
    if empty and not found:
        raise empty
    for role, column in reading.stated.columns.items():
        if role in BY_OUTCOME and column.name.lower() not in ("", UNREAD) and column.name not in known:
            raise InputError(f"no file has the column {column.name}, given for {role}; {suggest(column.name, known)}")
    found[0].notes[:0] = notes
    return found


@contextmanager
def _placed(place: str) -> Iterator[None]:
    """Begin the message of any fault with the file that it is in."""
    try:
        yield
    except InputError as error:
        error.args = (f"{place}: {error}",)
        raise


def _chosen(parts: list[Part], reading: Reading) -> list[Part]:
    """The sheets or members that are stated, or else hold the right kind of table. Several sheets are a question."""
    names = [part.name for part in parts]
    if not parts:
        raise InputError("there is nothing in it")
    if reading.stated.sheet and names != [""]:
        if missing := [name for name in reading.stated.sheet if name not in names]:
            raise InputError(f"there is no sheet {missing[0]}; {suggest(missing[0], names)}")
        return [part for part in parts if part.name in reading.stated.sheet]
    if len(parts) == 1:
        return parts
    tables = {part.name: _glance(part, reading) for part in parts}
    chosen = [part for part in parts if tables[part.name]] or [part for part in parts if tables[part.name] is False]
    if len(chosen) == 1 or (any(tables.values()) and not parts[0].is_sheet):
        return chosen
    names = [part.name for part in chosen] or names
    raise Question(
        f"the {reading.section} could be in {' or '.join(names)}; to choose one, {reading.advice('sheet', names[0])}\n"
        f"  To read them all, {reading.advice('sheet', names)}",
        [reading.advice("sheet", names)],
    )


def _glance(part: Part, reading: Reading) -> bool | None:
    """Whether a part holds the right kind of table; None if it holds no table at all."""
    try:
        with opened(part, head_only=True) as (db, source):
            table = Table(part.name, reading, db, source, has_siblings=True)
            needed = Layout({role: one for role, one in reading.stated.columns.items() if role not in BY_OUTCOME})
            if len(table.names) < 2 or not all(map(table.find, needed.names())):
                return None
            return is_wanted(table) or (False if len(table.names) > 2 else None)
    except NoTable:
        return None


def _accounted(table: Table, files: Files[Rows], earlier: list[Files[Rows]]) -> Files[Rows]:
    """Add what the table has counted, and list the columns that were not read."""
    if earlier and files.anchor != earlier[0].anchor:
        raise InputError("its times and the first file's do not count from the same moment; give both dates")
    layout, reading = files.layouts[0], table.reading
    used = {part for name in layout.names() for part in table.parts(name)}
    unread = [name for name in table.names if name not in used and table.samples(name)]
    roles = SHIFT_ROLES if reading.section == "drivers" else ORDER_ROLES
    lacking = [role for role in roles if role not in layout.columns and role not in reading.stated.columns]
    for name in (name for name in unread if UNKNOWN in meanings(name) and name not in layout.ignore):
        if not reading.asks and "." not in name and (close := get_close_matches(name.lower(), lacking, 1, 0.75)):
            table.note(f"column {name} is not read; if it means {close[0]}, {reading.column_advice(close[0], name)}")
    first = layout.columns.get("time") or layout.columns.get("start")
    if first and files.anchor == "date" and (first.date or not first.format):
        days = cells(table, first.date or first.name).days[1]
        if days and not any(map(date_spellings.has_year, days)):
            table.note(f"{first.date or first.name} gives no year, so its days are placed in {date_spellings.NO_YEAR}")
    return replace(files, count=len(table.rows), unread=unread, dirt=table.dirt, notes=table.notes)


def _joined(parts: list[Files[Rows]], marks: Callable[[Rows, bool], list[NDArray[Any]]]) -> Files[Rows]:
    """One of several, without the rows that an earlier file has too."""
    if len(parts) == 1:
        return parts[0]
    rows = type(parts[0].rows).join([part.rows for part in parts])
    files = Files(
        rows,
        [name for part in parts for name in part.names],
        [layout for part in parts for layout in part.layouts],
        parts[0].anchor,
        sum(part.count for part in parts),
        min(part.grain_s for part in parts),
        parts[-1].zones,
        list(dict.fromkeys(name for part in parts for name in part.unread)),
        [dirt for part in parts for dirt in part.dirt],
        [note for part in parts for note in part.notes],
    )
    repeats = _in_earlier_file(rows.file, marks(rows, all("id" in layout.columns for layout in files.layouts)))
    files.dirt += files.blame(rows.take(repeats), "repeats a row of an earlier file")
    return replace(files, rows=rows.take(~repeats))


def _in_earlier_file(file: NDArray[Any], marks: list[NDArray[Any]]) -> Bools:
    import pandas

    columns = {at: mark.astype(str) if mark.dtype == object else mark for at, mark in enumerate(marks)}
    groups = pandas.DataFrame(columns).assign(file=file).groupby(list(columns), dropna=False, sort=False)
    return np.asarray(file > groups["file"].transform("first"))
