"""The time columns of a file as absolute seconds. One order of day and month serves them all."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from dds.arrays import Bools, Floats, Ints
from dds.records import clocks, spelling
from dds.records.columns import Columns
from dds.records.formats import quoted
from dds.records.numbers import SECONDS, spread
from dds.records.spelling import DAY_S
from dds.records.table import Table

# What a file's seconds count from: 1970, the midnight of a day that it does not name, or the run's start.
Anchor = Literal["date", "midnight", "start"]

_ISO = r"'(19[89]|2[01]\d)\d-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?'"
_CLOCK = r"'[T_\s,]*((上午|下午)?\s*\d{1,2}[:：时]\d.*)$'"
_FRACTION = r"'(:\d\d:\d\d)[.,](\d+)'"
_COMPACT = r"'^((?:19|20)\d\d[01]\d[0-3]\d)[T _]?([0-2]\d)([0-5]\d)([0-5]\d)?(Z?)$', '\1 \2:\3:\4\5'"
_SERIAL_1970 = 25_569  # a spreadsheet counts days from 30 December 1899
_NUMBER_FORMATS = ("seconds", "spreadsheet")


@dataclass(frozen=True)
class _Text:
    """A column taken apart, before the order of day and month is known."""

    column: int
    iso_s: Floats  # the usual spelling, which needs no more work
    numbers: Floats
    clocks: tuple[Ints, list[str]]  # to the second, so that there are few spellings to read
    fraction_s: Floats | float
    days: tuple[Ints, list[str]]
    day_column: int


@dataclass(frozen=True)
class _Shown:
    """What a column shows, in seconds; the offset from UTC or the zone's abbreviation where it adds one."""

    seconds: Floats
    anchor: Anchor
    offset_s: Floats
    abbreviations: tuple[Ints, list[str]] | None = None


def read_times(table: Table, columns: Columns, dates: dict[str, int | None]) -> tuple[dict[str, Floats], Anchor]:
    """Read the roles in `dates`, each with the column that holds its day where that stands apart.

    The first role is a row's earliest event, and the others follow it past midnight or a change of clocks.
    An empty or unreadable cell gives NaN.
    """
    texts = {role: _take_apart(table, columns.found[role], date) for role, date in dates.items()}
    order = _day_order(table, list(texts.values()))
    first, *later = dates
    shown = {role: _show(table, columns, role, text, order) for role, text in texts.items()}
    for role in later:
        if shown[role].anchor == "midnight" or texts[role].day_column == texts[first].day_column:
            shown[role] = _following(shown[role], shown[first])
    anchors = {role: one.anchor for role, one in shown.items() if not np.isnan(one.seconds).all()}
    if len(set(anchors.values())) > 1:
        values = (table.show(texts[role].column, ~np.isnan(shown[role].seconds)) for role in anchors)
        advice = table.reading.column_advice(later[-1], "none")
        raise table.error(f"the times are not of one kind: {'; '.join(values)}; to leave one unread, {advice}")
    if "midnight" in anchors.values():
        columns.check_undated()
    times = {first: _absolute(table, texts[first].column, shown[first], None)}
    times |= {role: _absolute(table, texts[role].column, shown[role], times[first]) for role in later}
    return times, next(iter(anchors.values()), "date")


def check_same_anchor(table: Table, anchor: Anchor, first: Anchor) -> None:
    if anchor != first:
        raise table.error("its times and the first file's do not count from the same moment; give both dates")


def check_seconds(table: Table, columns: Columns, role: str, doubtful: Bools) -> None:
    """Refuse numbers that may not be seconds, unless the column's name or the user says what they are."""
    if doubtful.any() and not columns.unit(role, SECONDS) and table.reading.date_format != "seconds":
        raise table.error(
            f"{table.show(columns.found[role], doubtful)}, a number that could mean several things; write times "
            f"as 2024-06-07 22:30, or if these are seconds, {table.reading.advice('date_format', 'seconds')}"
        )


def _take_apart(table: Table, column: int, date: int | None) -> _Text:
    cell = f"c{column}"
    iso_s = table.floats(f"CASE WHEN regexp_full_match({cell}, {_ISO}) THEN epoch(try_cast({cell} AS TIMESTAMP)) END")
    if not (np.isnan(iso_s) & table.filled(column)).any():
        nothing: tuple[Ints, list[str]] = np.full(len(iso_s), -1, np.int32), []
        return _Text(column, iso_s, np.full(len(iso_s), np.nan), nothing, 0.0, nothing, column)
    text = f"regexp_replace({_formatted(table, cell)}, {_COMPACT})"
    numbers = table.floats(f"try_cast(replace({text}, ',', '.') AS DOUBLE)")
    words = f"CASE WHEN try_cast(replace({text}, ',', '.') AS DOUBLE) IS NULL THEN {text} END"
    times_of_day = table.labels(rf"nullif(regexp_extract(regexp_replace({words}, {_FRACTION}, '\1'), {_CLOCK}, 1), '')")
    fraction_s = table.floats(f"'0.' || regexp_extract({text}, {_FRACTION}, 2) || '0'")
    day = words if date is None else f"CASE WHEN {cell} IS NOT NULL THEN c{date} END"
    days = table.labels(f"nullif(regexp_replace({day}, {_CLOCK}, ''), '')")
    return _Text(column, iso_s, numbers, times_of_day, fraction_s, days, column if date is None else date)


def _formatted(table: Table, cell: str) -> str:
    """SQL that respells what fits the user's whole `date_format`, for layouts that we would not make out."""
    stated = table.reading.date_format or ""
    if "%M" not in stated:
        return cell
    iso = "'%Y-%m-%d %H:%M:%S.%f" + ("Z'" if "%z" in stated else "'")
    return f"coalesce(strftime(try_strptime({cell}, {quoted(stated)}), {iso}), {cell})"


def _day_order(table: Table, texts: list[_Text]) -> str:
    """The order that reads the most days. Two that read them equally well, but differently, are an error."""
    stated = table.reading.date_format
    if stated and stated not in _NUMBER_FORMATS:
        if order := spelling.order_of(stated):
            return order
        raise table.error(f"date_format {stated!r} does not place day, month and year, as '%d/%m/%Y' does")
    days = {order: np.concatenate([_days(text, order) for text in texts]) for order in spelling.ORDERS}
    best, *others = sorted(days, key=lambda order: np.isnan(days[order]).sum())
    read = ~np.isnan(days[best])
    for other in others:
        only_other = ~read & ~np.isnan(days[other])
        differ = read & (days[best] != days[other])
        tied = np.isnan(days[other]).sum() == (~read).sum() and differ.any()
        if tied or (only_other.sum() > max(1, read.sum() / 100) and {best, other} == {"dmy", "mdy"}):
            where = (differ if tied else only_other).reshape(len(texts), -1)
            at = int(where.any(axis=1).argmax())
            formats = spelling.ORDERS[best], spelling.ORDERS[other]
            raise table.error(
                f"{table.show(texts[at].day_column, where[at])}, and the dates are ambiguous: "
                f"{' and '.join(formats)} {'both fit' if tied else 'each fit some rows'}; "
                "if the first is right, " + table.reading.advice("date_format", formats[0])
            )
    return best


def _days(text: _Text, order: str) -> Floats:
    codes, days = text.days
    return spread([spelling.day_s(day, order) for day in days], codes)


def _show(table: Table, columns: Columns, role: str, text: _Text, order: str) -> _Shown:
    codes, spellings = text.clocks
    if np.isfinite(text.numbers).sum() > (codes >= 0).sum():
        return _show_numbers(table, columns, role, text, order)
    read = [spelling.clock(one) for one in spellings]
    clock_s, offset_s = spread([one[0] for one in read], codes), spread([one[1] for one in read], codes)
    clock_s += text.fraction_s
    if columns.means(role, "utc"):
        offset_s = np.nan_to_num(offset_s)
    abbreviations = codes, [one[2] for one in read]
    day_s = _days(text, order)
    dated = ~np.isnan(day_s) | ((text.days[0] >= 0) & (codes >= 0))  # a word such as "never" is no date
    if 2 * dated.sum() < (codes >= 0).sum():
        return _Shown(np.where(text.days[0] < 0, clock_s, np.nan), "midnight", offset_s)
    bare = ~np.isnan(day_s) & (codes < 0)
    if bare.sum() > (codes >= 0).sum() and table.reading.section == "orders":
        raise table.error(f"{table.show(text.column, bare)}, which has no time of day, and most rows are alike")
    if text.day_column == text.column:
        clock_s[bare] = 0  # spreadsheets leave out 00:00
    return _Shown(np.where(np.isnan(text.iso_s), day_s + clock_s, text.iso_s), "date", offset_s, abbreviations)


def _show_numbers(table: Table, columns: Columns, role: str, text: _Text, order: str) -> _Shown:
    """Unix times in any power of a thousand, a spreadsheet's days, or a count from the start."""
    numbers = np.where(np.abs(text.numbers) < 1e20, text.numbers, np.nan)
    local = np.full(len(numbers), np.nan)
    positive = numbers[numbers > 0]
    usual = float(np.median(positive)) if len(positive) else 0.0
    unit, stated = columns.unit(role, SECONDS), table.reading.date_format
    if usual > 3e8:
        seconds = numbers / 1000 ** np.floor(np.log10(usual / 3e8) / 3)
        return _Shown(np.where((seconds > 3e8) & (seconds < 7e9), seconds, np.nan), "date", np.zeros(len(local)))
    serial = 36_526 < usual < 54_789 and np.mean(positive % 1 > 0) > 0.5 and not unit  # the years 2000 to 2049
    if stated == "spreadsheet" or (serial and stated != "seconds" and np.ptp(np.percentile(positive, [5, 95])) < 2000):
        seconds = np.round((numbers - _SERIAL_1970) * DAY_S)
        return _Shown(np.where((seconds > 3e8) & (seconds < 7e9), seconds, np.nan), "date", local)
    dated = text.day_column != text.column
    if serial or dated or usual > 1e7:
        check_seconds(table, columns, role, numbers > 0)
    seconds = np.where(np.abs(numbers) < 1e9, numbers, np.nan) * (unit or 1)
    return _Shown(_days(text, order) + seconds, "date", local) if dated else _Shown(seconds, "start", local)


def _following(shown: _Shown, first: _Shown) -> _Shown:
    """A time of day that has no day of its own falls on the first event's, or past midnight on the next."""
    if shown.anchor == "midnight" and first.anchor == "date" and not np.isnan(first.seconds).all():
        shown = replace(shown, seconds=shown.seconds + first.seconds // DAY_S * DAY_S, anchor="date")
    return replace(shown, seconds=shown.seconds + DAY_S * (shown.seconds < first.seconds - 3600))


def _absolute(table: Table, column: int, shown: _Shown, earlier_s: Floats | None) -> Floats:
    timezone = table.reading.timezone
    if shown.anchor != "date":
        return shown.seconds
    fixed = ~np.isnan(shown.offset_s) & ~np.isnan(shown.seconds)
    codes, names = shown.abbreviations or (np.full(len(fixed), -1, np.int32), [])
    named = np.array([*map(bool, names), False])[codes]
    if timezone is None:
        if (fixed | named).any():
            raise table.error(
                f"{table.show(column, fixed | named)}: Unix times and times with an offset from UTC need the "
                f"city's time zone; {table.reading.advice('timezone', 'America/New_York')}"
            )
        return shown.seconds
    first_s, second_s = (clocks.absolute_s(shown.seconds, timezone, fold) for fold in (0, 1))
    seconds = np.where(fixed, shown.seconds - shown.offset_s, first_s)
    for row in np.flatnonzero(named & ~np.isnan(seconds)):
        fits = (s for s in (first_s[row], second_s[row]) if clocks.abbreviation(s, timezone) == names[codes[row]])
        seconds[row] = next(fits, np.nan)
    repeated = (second_s > first_s) & ~fixed & ~named
    table.report((second_s < first_s) & ~fixed, f"{table.names[column]} is in the hour that the clocks skip")
    if earlier_s is not None:
        return np.where(repeated & (first_s < earlier_s), second_s, seconds)
    # A file in order of time shows the second pass through the hour by its one step back.
    rows = np.flatnonzero(repeated)
    steps = np.diff(first_s[rows])
    if (steps < 0).sum() == 1 and steps.min() < -1200 and len(rows) > 5:
        second_pass = rows[steps.argmin() + 1 :]
        seconds[second_pass] = second_s[second_pass]
    else:
        table.report(repeated, f"{table.names[column]} is in the hour that the clocks repeat; taken as the first")
    return seconds
