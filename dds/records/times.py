"""Time columns, read as their layout says."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from dds.arrays import Bools, Floats, Ints
from dds.errors import InputError
from dds.records import date_spellings, time_zones
from dds.records.file_formats import quoted
from dds.records.layout import CHAIN, HALVES, NUMBER_FORMATS, SECONDS, UNREAD, WAITS, Column, Layout
from dds.records.numbers import plain_numbers, quantities, spread
from dds.records.table import Table, remembered
from dds.records.time_zones import DAY_S

# What seconds count from: 1970, the midnight of a day that the file does not name, the run's start, or the order.
Anchor = Literal["date", "midnight", "start", "order"]

Labels = tuple[Ints, list[str]]  # as `Table.labels` gives them

_NO_LABELS: Labels = np.array([-1]), []
_ISO = r"(?:19[89]|2[01]\d)\d-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
_ISO_ZONE = r"(?:Z| UTC|[-+]\d\d(?::?\d\d)?)"
_DAY_FIRST = r"^\d{1,4}[-/.]\d\d?[-/.]\d{1,4} "
_MONTH_OF = {28: "2023-02", 29: "2024-02", 30: "2024-04"}  # a month of so many days


@dataclass(frozen=True)
class Cells:
    """A column of text taken apart, before the order of day and month is known. NaN, or -1, where there is none."""

    iso_s: Floats
    """What a cell in ISO 8601 shows, which needs no more work."""
    offset_s: Floats | float
    given: Bools
    clock_s: Floats | float = np.nan
    days: Labels = _NO_LABELS
    zones: Labels = _NO_LABELS
    """Abbreviations, such as EDT."""


@dataclass(frozen=True)
class Shown:
    """What a column shows, in seconds, before any time zone is applied."""

    seconds: Floats
    anchor: Anchor
    given: Bools
    """The cell holds something other than a way of saying never."""
    offset_s: Floats | float = np.nan
    zones: Labels = _NO_LABELS

    def absolute(self) -> Bools:
        """The rows that name their own zone."""
        return ~np.isnan(self.seconds) & (_marked(self.zones, bool) | ~np.isnan(self.offset_s))


def _marked(labels: Labels, test: Callable[[str], bool]) -> Bools:
    return np.array([*map(test, labels[1]), False])[labels[0]]


def read_times(
    table: Table, layout: Layout, roles: tuple[str, ...], report: bool = True
) -> tuple[dict[str, Floats], Anchor]:
    """The seconds of each of `roles` that the layout has, NaN for an empty or unreadable cell.

    The first role is a row's earliest event, and the others follow it past midnight or a change of clocks.
    """
    columns = {role: layout.columns[role] for role in roles if role in layout.columns}
    times: dict[str, Floats] = {}
    anchors: dict[str, Anchor] = {}
    first = earlier = table.nothing  # as the first event's clock shows them
    for role, column in columns.items():
        one = shown(table, column, layout.date_format)
        anchor, first_s = next(iter(anchors.values()), None), next(iter(times.values()), None)
        if one.anchor == "order" and first_s is not None:
            times[role] = one.seconds + times.get(WAITS[str(column.format)], first_s)
            continue
        if anchor and (one.anchor == "midnight" or column.date):
            one = _following(one, first if role in ("match_time", "cancel_time") else earlier, anchor)
        if not np.isnan(one.seconds).all():
            anchors[role] = one.anchor
        times[role] = absolute(table, column, one, first_s, report)
        first = first if anchor else one.seconds
        earlier = np.fmax(earlier, one.seconds) if not anchor or role == "due_time" else earlier
    if len(set(anchors.values())) > 1:
        values = "; ".join(table.show(columns[role].name) for role in anchors)
        advice = table.reading.column_advice(list(anchors)[-1], UNREAD)
        raise InputError(f"the times are not of one kind: {values}; to leave one unread, {advice}")
    if "due_time" in times and columns["time"].date_of:
        next_day = shown(table, columns["due_time"], layout.date_format).seconds < first - 3600
        times = {role: seconds - DAY_S * next_day for role, seconds in times.items()}
    times = _from_due_time(times, columns)
    for role in (role for role in times if columns[role].format == "before_pickup"):
        times[role] = times.get("pickup_time", table.nothing) - shown(table, columns[role], layout.date_format).seconds
    return times, next(iter(anchors.values()), "date")


def _from_due_time(times: dict[str, Floats], columns: dict[str, Column]) -> dict[str, Floats]:
    """Waits count from a booking's due time, if counting from the order has most drivers come long before it."""
    waits: list[str] = []
    for role in (role for role in times if role != "due_time"):
        waits += [role] * (WAITS.get(columns[role].format or "") in ("time", *waits))
    came = next((role for role in (*CHAIN[2:], "match_time", "cancel_time") if role in waits), None)
    if not came or "due_time" not in times:
        return times
    lead_s = np.fmax(times["due_time"] - times["time"], 0)
    early_s = (times["due_time"] - times[came])[lead_s > 3600]
    if (early_s > 1800).sum() <= (early_s <= 1800).sum():
        return times
    return times | {role: times[role] + lead_s for role in waits}


@remembered
def shown(table: Table, column: Column, date_format: str | None) -> Shown:
    date_format = column.format if "%" in (column.format or "") else date_format
    if column.format in NUMBER_FORMATS:
        one = _from_numbers(table, column)
    else:
        one = _from_text(cells(table, column.name, column.format, date_format), date_format)
    if column.empty:
        filled = table.floats(f"{table.cell(column.name)} <> {quoted(column.empty)}") > 0
        one = replace(one, seconds=np.where(filled, one.seconds, np.nan), given=one.given & filled)
    if column.date and one.anchor == "midnight":
        late = one.seconds < date_spellings.clock(column.day_starts or "0:00")[0]
        one = replace(one, seconds=days_s(table, column.date, date_format) + one.seconds + DAY_S * late, anchor="date")
    return replace(one, offset_s=np.nan, zones=_NO_LABELS) if column.timezone else one


def cells(table: Table, name: str, half: str | None = None, date_format: str | None = None) -> Cells:
    return _cells(table, name, half if half in HALVES else None, date_format if "%M" in (date_format or "") else None)


@remembered
def _cells(table: Table, name: str, half: str | None, date_format: str | None) -> Cells:
    cell, filled = table.cell(name), table.filled(name)
    naive = f"CASE WHEN regexp_full_match({cell}, '{_ISO}') THEN epoch(try_cast({cell} AS TIMESTAMP)) END"
    iso_s = table.floats(naive)
    if not (np.isnan(iso_s) & filled).any():
        return Cells(iso_s, np.nan, filled)
    zoned = f"regexp_full_match({cell}, '{_ISO}{_ISO_ZONE}') AND try_cast({cell} AS TIMESTAMPTZ) IS NOT NULL"
    offset_s = table.floats(f"CASE WHEN {zoned} THEN epoch({cell}::TIMESTAMPTZ) END")
    if not np.isnan(offset_s).all():
        wall_s = table.floats(f"epoch(try_cast(regexp_extract({cell}, '^{_ISO}') AS TIMESTAMP))")
        iso_s, offset_s = np.where(np.isnan(offset_s), iso_s, wall_s), np.round(wall_s - offset_s)
    # Python reads each distinct spelling once. There are few, if a date that comes first is split off.
    rest = f"CASE WHEN NOT ({zoned}) AND {naive} IS NULL THEN {cell} END" if np.isfinite(iso_s).any() else cell
    has_day = f"regexp_matches({cell}, '{_DAY_FIRST}\\d\\d?:')"
    day_codes, days = table.labels(f"CASE WHEN {has_day} THEN split_part({rest}, ' ', 1) END")
    codes, texts = table.labels(f"CASE WHEN {has_day} THEN substr({rest}, instr({cell}, ' ') + 1) ELSE {rest} END")
    if half:
        texts = [_half(text, half) for text in texts]
    parts = [date_spellings.split(text, date_format) for text in texts]
    read = [date_spellings.clock(clock) for _, clock, _ in parts]
    never = _marked((codes, texts), date_spellings.is_never) | _marked((day_codes, days), date_spellings.is_never)
    codes = np.where(never, -1, codes)
    day_codes = np.where(codes < 0, -1, np.where(day_codes < 0, codes + len(days), day_codes))
    days = days + [day if any(map(str.isdecimal, day)) else "" for day, _, _ in parts]  # a weekday is no date
    clock_s = spread([one[0] + part[2] for one, part in zip(read, parts, strict=True)], codes)
    bare = _marked((day_codes, days), lambda day: 0 < len(day) < 20) & _marked((codes, texts), lambda t: ":" not in t)
    return Cells(
        iso_s,
        np.where(codes < 0, offset_s, spread([one[1] for one in read], codes)),
        filled & ~never,
        np.where(bare & np.isnan(clock_s), 0, clock_s),  # spreadsheets leave out 00:00
        _distinct(day_codes, days),
        _distinct(codes, [one[2] for one in read]),
    )


def _distinct(codes: Ints, texts: list[str]) -> Labels:
    """The same labels, each once and none empty."""
    index = {text: at for at, text in enumerate(dict.fromkeys(filter(None, texts)))}
    return np.array([*(index.get(text, -1) for text in texts), -1], np.int32)[codes], list(index)


def _half(cell: str, half: str) -> str:
    """One end of `20-02`, `2000-0200` or `8pm-2am`, as a time of day."""
    if not (both := date_spellings.RANGE.match(cell)):
        return cell
    text = both[HALVES.index(half) + 1]
    digits = text.strip().replace(".", "")
    return text if not digits.isdecimal() else f"{digits}:00" if len(digits) < 3 else f"{digits[:-2]}:{digits[-2:]}"


def days_s(table: Table, name: str, date_format: str | None) -> Floats:
    """The midnight of each row's date. Bare days of the month are placed in a month of our own."""
    own = cells(table, name, None, date_format)
    codes, days = own.days
    if days and all(day.isdecimal() and int(day) <= 31 for day in days):
        numbers = sorted(set(map(int, days)))
        month = np.datetime64(_MONTH_OF.get(numbers[-1], "2024-01"))
        gaps = np.diff(numbers, prepend=numbers[0])
        turn = numbers[gaps.argmax()] if numbers[0] == 1 and numbers[-1] >= 28 and gaps.max() > 7 else 0
        days = [f"{month + (int(day) < turn)}-{day}" for day in days]
    return np.where(np.isnan(own.iso_s), _spelt_days_s((codes, days), date_format), own.iso_s // DAY_S * DAY_S)


def _spelt_days_s(days: Labels, date_format: str | None) -> Floats:
    order = date_spellings.order_of(date_format or "") or "ymd"
    return spread([date_spellings.day_s(day, order, date_format) for day in days[1]], days[0])


def _from_text(own: Cells, date_format: str | None) -> Shown:
    if isinstance(own.clock_s, float):
        return Shown(own.iso_s, "date", own.given)
    dated = (own.days[0] >= 0) | ~np.isnan(own.iso_s)
    if 2 * dated.sum() < np.isfinite(own.clock_s).sum():
        return Shown(np.where(dated, np.nan, own.clock_s), "midnight", own.given, own.offset_s)
    seconds = np.where(np.isnan(own.iso_s), _spelt_days_s(own.days, date_format) + own.clock_s, own.iso_s)
    return Shown(seconds, "date", own.given, own.offset_s, own.zones)


def _from_numbers(table: Table, column: Column) -> Shown:
    given, size = table.filled(column.name), SECONDS[column.unit or "s"]
    if column.format in WAITS:
        return Shown(quantities(table, column, SECONDS), "order", given)
    numbers = plain_numbers(table, column.name)
    if column.format in ("unix", "spreadsheet"):
        unix = column.format == "unix"
        seconds = numbers / round(1 / size, 9) if unix else np.round((numbers - date_spellings.SERIAL_1970) * DAY_S)
        seconds = np.where((seconds > 3e8) & (seconds < 7e9), seconds, np.nan)
        return Shown(seconds, "date", given & ~(numbers <= 0), 0.0 if unix else np.nan)
    if column.format in ("hhmm", "hhmmss"):
        digits = np.round(numbers * 100) if np.nanmax(numbers, initial=0) < 48 else numbers  # 20.30
        digits = digits * 100 if column.format == "hhmm" else digits
        hours, minutes, rest = digits // 10_000, digits // 100 % 100, digits % 100
        valid = (hours >= 0) & (hours < 48) & (minutes < 60) & (rest < 60)
        return Shown(np.where(valid, hours * 3600 + minutes * 60 + rest, np.nan), "midnight", given)
    seconds = np.where(np.abs(numbers * size) < 1e9, numbers * size, np.nan)
    on_the_clock = column.format == "clock" or bool(column.date)
    return Shown(np.round(seconds) if size > 60 else seconds, "midnight" if on_the_clock else "start", given)


def _following(one: Shown, earlier_s: Floats, anchor: Anchor) -> Shown:
    """A time of day falls on the earlier event's day, unless it has its own, or past midnight on the next."""
    if one.anchor == "midnight" and anchor != "start":
        one = replace(one, seconds=one.seconds % DAY_S + np.nan_to_num(earlier_s) // DAY_S * DAY_S, anchor=anchor)
    return replace(one, seconds=one.seconds + DAY_S * (one.seconds < earlier_s - 3600))


def absolute(table: Table, column: Column, one: Shown, earlier_s: Floats | None = None, report: bool = False) -> Floats:
    """Unix times or, for a city with no time zone, what its clocks show. `earlier_s` tells a repeated hour apart."""
    city, marked = table.reading.timezone, one.absolute()
    timezone = city if column.timezone in (None, "local") else column.timezone
    if city is None and (marked.any() or timezone):
        raise InputError(
            f"{table.show(column.name, marked if marked.any() else None)}: times that are not local need the "
            f"city's time zone; if that is New York's, {table.reading.advice('timezone', 'America/New_York')}"
        )
    if one.anchor == "midnight" and (marked.any() or timezone != city):
        raise InputError(f"{table.show(column.name)}: a time of day in another zone needs a date; add one")
    if timezone is None or one.anchor != "date":
        return one.seconds
    fixed = ~np.isnan(one.offset_s) & marked
    if (fixed | np.isnan(one.seconds)).all():
        return one.seconds - one.offset_s
    first_s, second_s = (time_zones.absolute_s(one.seconds, timezone, fold) for fold in (0, 1))
    seconds = np.where(fixed, one.seconds - one.offset_s, first_s)
    if one.zones[1]:
        seasons = time_zones.abbreviations(float(np.nanmedian(first_s)), timezone)
        if (foreign := _marked(one.zones, lambda zone: zone not in seasons)).any():
            advice = "state the `timezone` of that column, which may be `local`"
            raise InputError(f"{table.show(column.name, foreign)}, which is not the time of {timezone}; {advice}")
        for row in np.flatnonzero(marked & ~fixed & (second_s > first_s)):
            if time_zones.abbreviation(second_s[row], timezone) == one.zones[1][one.zones[0][row]]:
                seconds[row] = second_s[row]
    repeated = (second_s > first_s) & ~marked
    table.report(report & (second_s < first_s) & ~fixed, f"{column.name} is in the hour that the clocks skip")
    if earlier_s is not None:
        return np.where(repeated & (first_s < earlier_s), second_s, seconds)
    # A file in order of time shows the second pass through the hour by its one step back.
    rows = np.flatnonzero(repeated)
    steps = np.diff(first_s[rows])
    if (steps < 0).sum() == 1 and steps.min() < -1200 and len(rows) > 5:
        second_pass = rows[steps.argmin() + 1 :]
        seconds[second_pass] = second_s[second_pass]
    else:
        table.report(report & repeated, f"{column.name} is in the hour that the clocks repeat; taken as the first")
    return seconds
