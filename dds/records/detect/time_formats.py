"""How the values of a time column are written: their format, their unit, their day and their time zone."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from dds.arrays import Floats
from dds.errors import InputError
from dds.records import date_spellings, time_zones
from dds.records.detect.proposal import FEW, Proposal, known, typical
from dds.records.layout import NUMBER_FORMATS, SECONDS, UNREAD, Column, Question
from dds.records.numbers import plain_numbers
from dds.records.table import JOIN, Table
from dds.records.time_zones import DAY_S
from dds.records.times import cells, days_s, shown
from dds.records.words import UNKNOWN, meanings, unit_of

EVENTS = {"request", "due", "accept", "match", "dispatch", "cancel", "arrival", "pickup", "dropoff"}
EVENTS |= {"start", "end", "complete", "close", "origin", "destination", "online", "offline"}

_CLOSED_S = 5 * 3600  # a pause so long lies between two nights


def describe(
    proposal: Proposal, role: str, name: str, first_role: str, assumed: dict[str, str] | None = None
) -> Column:
    """How a column's times are written, were it to play `role`. What the user has stated for that role wins.

    Numbers that prove no format take the `assumed` one, else what is stated for `first_role`, else are a count.
    """
    stated, first = proposal.stated(role), proposal.stated(first_role)
    keys = (stated.given() if stated.name in ("", name) else {}) | {"name": name}
    if "format" not in keys and is_numeric(proposal, name):
        proven = number_format(proposal, name)
        if "unit" in keys and proven.get("format") != "unix":
            proven = {}
        elif not proven and not unit_of(name, SECONDS) and (first.unit or first.format in NUMBER_FORMATS):
            proven = {"format": "count"} | Column(unit=first.unit, format=first.format).given()
        keys = (proven or assumed or _count_format(proposal, role, name, keys.get("unit"))) | keys
    undated = proposal.look(name) in ("clock", "range") or keys.get("format") in ("hhmm", "hhmmss", "clock", "count")
    date = keys.get("date") or (_find_date(proposal, name) if undated else None)
    if proposal.is_orders and role != first_role and "empty" not in keys and (filler := _filler(proposal, name)):
        keys["empty"] = filler
    timezone = keys.get("timezone") or _zone_of(proposal, name)
    if first.timezone == "local" and _is_marked(proposal, first.name or name) and _is_marked(proposal, name):
        timezone = timezone or ("local" if "utc" not in proposal.said(name) else None)  # one false mark shows all
    return replace(Column(**keys), date=None if date == UNREAD else date, timezone=timezone)


def _filler(proposal: Proposal, name: str) -> str | None:
    """A midnight that is far commoner than any other time, and of no day or another year, stands for none."""
    (text, count), *others = Counter(proposal.table.samples(name, most=2000)).most_common(10) or [("", 0)]
    day, clock, _ = date_spellings.split(text)
    if not others or count <= 4 * others[0][1] or date_spellings.clock(clock)[0] != 0 or date_spellings.is_never(text):
        return None
    same_year = any(year in other for year in re.findall(r"\d{4}", day) or [day[-2:]] for other, _ in others)
    return None if day and same_year else text


def is_numeric(proposal: Proposal, name: str) -> bool:
    return proposal.look(name) in ("number", "unix") and "%M" not in (proposal.reading.stated.date_format or "")


def number_format(proposal: Proposal, name: str) -> dict[str, str]:
    """The format and unit that a column of numbers proves by its values; empty if it may be a plain count."""
    numbers, samples = plain_numbers(proposal.table, name), proposal.table.samples(name)
    positive, stated = numbers[numbers > 0], proposal.reading.stated.date_format
    usual, unit = typical(positive), unit_of(name, SECONDS)
    if usual > 3e8:
        return {"format": "unix", "unit": ("s", "ms", "us", "ns")[min(int(np.log10(usual / 3e8) / 3), 3)]}
    if stated == "spreadsheet" and usual > 2:
        return {"format": "spreadsheet"}
    if not len(positive) or stated == "seconds" or (unit and unit not in ("h", "day")):
        return {}
    whole = np.mean(positive % 1 == 0)
    if 36_526 < usual < 54_789 and whole < 0.5 and np.ptp(np.percentile(positive, [5, 95])) < 2000:
        return {"format": "spreadsheet"}  # the years 2000 to 2049
    if positive.max() < 2 and whole < 0.5 and any(re.search(r"[.,]\d{4}", text) for text in samples):
        return {"format": "clock", "unit": "day"}
    for form, scale in (("hhmm", 1), ("hhmmss", 100)):
        fits = whole == 1 and positive.max() < 3000 * scale and (positive % 100 < 60).all()
        padded = any(re.fullmatch(rf"0\d{{{len(form) - 1}}}", text) for text in samples)
        varied = len(np.unique(positive[positive > 100 * scale] % 100)) >= 12  # by chance, one in 500 at most
        if fits and (positive // scale % 100 < 60).all() and (padded or varied):
            return {"format": form}
    return {}


def _count_format(proposal: Proposal, role: str, name: str, unit: str | None) -> dict[str, str]:
    """Plain numbers count from the start. In a scenario they are seconds, unless the values speak against that."""
    reading, numbers = proposal.reading, plain_numbers(proposal.table, name)
    unit = unit or unit_of(name, SECONDS) or ("s" if reading.stated.date_format == "seconds" else None)
    if proposal.is_orders:
        largest, fractional = np.nanmax(numbers, initial=0), np.mean(numbers % 1 > 0) > 0.5
        doubtful = fractional and ((largest <= 48 and len(numbers) >= 20) or 36_526 < typical(numbers) < 54_789)
    else:
        names = [proposal.name(one) for one in ("start", "end") if one in proposal.columns]
        ends = [plain_numbers(proposal.table, one) for one in names]
        largest = np.nanmax(ends, initial=0)
        doubtful = largest <= 48
        if unit == "h" and doubtful and not proposal.stated(role).unit and (reading.asks or (ends[-1] < ends[0]).any()):
            unit = None  # they may be hours of the day
    if unit or not largest or not (reading.asks or doubtful or largest > 1e7 or _find_date(proposal, name)):
        return {"format": "count", "unit": unit or "s"}
    words = {"s": "seconds", "min": "minutes", "h": "hours"}
    readings = {f"{word} from the run's start": {"unit": unit} for unit, word in words.items()}
    readings |= {"hours of the day, as 20.5 is 20:30": {"format": "clock", "unit": "h"}} if largest <= 48 else {}
    readings |= {"times of day, as 2030 or 20.30 is 20:30": {"format": "hhmm"}} if largest < 4800 else {}
    answers = {f"If these are {one}": reading.column_advice(role, name, **keys) for one, keys in readings.items()}
    raise proposal.table.question(name, "a number that could mean several things, so it needs a unit", answers)


def _find_date(proposal: Proposal, name: str) -> str | None:
    """The column with the day of a column that has only the time of day: its event's own, or else the row's."""
    if (stated := proposal.stated("date").name) == UNREAD:
        return None
    dates = {one: proposal.said(one) for one in [*proposal.dates, *filter(None, [stated])]}
    dates = {one: said - {"time"} | {"date"} if "time" in said else said for one, said in dates.items()}  # `due_dt`
    dates = {one: said for one, said in dates.items() if said & {"date", "day", "business"}}
    dates = {one: said for one, said in dates.items() if ("utc" in said) == ("utc" in proposal.said(name))} or dates
    events = proposal.said(name) & EVENTS
    own = [one for one, said in dates.items() if events and said & EVENTS == events]
    own = own or [one for one in dates if _subject(one) == _subject(name) != set()]
    if not own and not (filled := proposal.table.filled(name)).all():  # a date that only the same rows have
        own = [one for one in proposal.dates if np.array_equal(proposal.table.filled(one), filled)]
    if len(own) == 1:
        return _with_month(proposal, own[0])
    if stated:
        return stated
    dates = {one: said - {"day", "business"} | {"date"} for one, said in dates.items()}
    dates = {one: dates[one] for one in dates if _covers(proposal, one, name)}
    groups = proposal.ranked("date", "request|order date, date, pickup|start|origin|due date", dates)
    if groups and len(best := proposal.distinct(groups[0])) > 1:
        raise proposal.either("date", best)
    if groups:
        return _with_month(proposal, best[0])
    unnamed = [one for one in proposal.dates if proposal.said(one) - {"date", "day"} == {UNKNOWN}]
    return unnamed[0] if len(unnamed) == 1 and len(set(proposal.table.samples(unnamed[0]))) == 1 else None


def _subject(name: str) -> set[str]:
    """The words of a name, known or not, other than those for a date or a time."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|日期|时间", " ", name).lower())
    return {word for word in words if meanings(word) - {"date", "time"}}


def _covers(proposal: Proposal, date: str, name: str) -> bool:
    """Whether nearly every row with a time of day has a date, as that of a later event would not."""
    lacking = proposal.table.filled(name) & ~proposal.table.filled(date)
    return bool(lacking.sum() <= max(FEW, len(lacking) / 50) or not proposal.said(date) & EVENTS)


def check_undated(proposal: Proposal, role: str) -> None:
    """Times of day are one night only if no column is left that may tell days apart."""
    if not proposal.is_open("date") or proposal.shown(proposal.columns[role]).anchor != "midnight":
        return
    for name in proposal.free():
        may_be_day = name in proposal.dates or proposal.said(name) & {"day", "date"}
        if may_be_day and len(set(proposal.table.samples(name))) > 1:
            answers = {"If it does": proposal.reading.column_advice("date", name)}
            answers["If the file is one night"] = proposal.reading.column_advice("date", UNREAD)
            raise proposal.table.question(name, f"the times have no date, and column {name} may hold it", answers)


def _with_month(proposal: Proposal, day: str) -> str:
    """A day of the month, joined to the columns of its year and month if there are such."""
    subject = proposal.said(day) - {"day", "date"}
    said = {proposal.said(name): name for name in proposal.free()}
    found = {unit: said[subject | {unit}] for unit in ("year", "month") if subject | {unit} in said}
    if proposal.look(day) != "number" or "month" not in found:
        return day
    return JOIN.join([*found.values(), day])


def find_day_order(proposal: Proposal, columns: list[Column]) -> None:
    """The order of day, month and year that reads the most days or, of equals, keeps a night together."""
    table, stated = proposal.table, proposal.reading.stated.date_format
    if stated and stated not in ("seconds", "spreadsheet"):
        if not date_spellings.order_of(stated):
            raise InputError(f"date_format {stated!r} does not place day, month and year, as '%d/%m/%Y' does")
        return
    names = [one.date or str(one.name) for one in columns if one.date or one.format not in NUMBER_FORMATS]
    names = [name for name in dict.fromkeys(names) if cells(table, name).days[1]]
    if not names:
        return
    days = {
        form: np.concatenate([days_s(table, name, form) for name in names]) for form in date_spellings.ORDERS.values()
    }
    unread = {form: np.isnan(one).sum() for form, one in days.items()}
    best = min(days, key=unread.__getitem__)
    tied = [form for form in days if unread[form] == unread[best] and not np.array_equal(days[form], days[best], True)]
    if tied[-1:] == [year_first := date_spellings.ORDERS["ymd"]] and _span_s(days[best]) < _span_s(days[year_first]):
        tied.pop()  # which would make years of the days
    if any(JOIN in name for name in names):
        best, tied = date_spellings.ORDERS["ymd"], []
    elif len(left := [form for form in (best, *tied) if tied and _runs_past_midnight(proposal, columns, form)]) == 1:
        best, tied = left[0], []
        table.note(f"dates are read as {best}, since only then does a night run on past midnight")
    elif len(left := [form for form in (best, *tied) if tied and _is_near(proposal, names, days[form])]) == 1:
        best, tied = left[0], []
        table.note(f"dates are read as {best}, since only then are they those of the orders")
    elif tied == [date_spellings.ORDERS["mdy"]] and all("." in day for day in cells(table, names[0]).days[1]):
        tied = []
        table.note("dates with full stops are read with the day first")
    read = ~np.isnan(days[best])
    for other in (form for form in days if form != best):
        only_other = ~read & ~np.isnan(days[other])
        if other in tied or (only_other.sum() > max(1, read.sum() / 100) and "%y" not in best + other):
            where = (read & (days[best] != days[other]) if other in tied else only_other).reshape(len(names), -1)
            at = int(where.any(axis=1).argmax())
            advice = proposal.reading.advice("date_format", best)
            raise Question(
                f"{table.show(names[at], where[at])}, and the dates are ambiguous: {best} and {other} "
                f"{'both fit' if other in tied else 'each fit some rows'}; "
                f"if the first is right, {advice}",
                [advice],
            )
    if not np.array_equal(days[best], days[date_spellings.ORDERS["ymd"]], True):
        proposal.keys["date_format"] = best


def _span_s(days: Floats) -> float:
    return float(np.nanmax(days) - np.nanmin(days))


def _is_near(proposal: Proposal, names: list[str], days: Floats) -> bool:
    """Whether some of the days in doubt are beside the orders of the shifts, or the cells that are real dates."""
    iso_s = np.concatenate([cells(proposal.table, name).iso_s for name in names])
    return bool((abs(days[np.isnan(iso_s)] - (proposal.reading.near_s or typical(iso_s))) < 2 * DAY_S).any())


def _runs_past_midnight(proposal: Proposal, columns: list[Column], form: str) -> bool:
    """Whether some rows' events fall on two days and within hours, or the whole file does."""
    times = [one.seconds for column in columns if (one := shown(proposal.table, column, form)).anchor == "date"]
    if not times or np.isnan(times).all():
        return False
    first_s, last_s = np.fmin.reduce(times), np.fmax.reduce(times)
    if len(rows := np.flatnonzero(last_s // DAY_S > first_s // DAY_S)):
        return bool((last_s - first_s)[rows].min() < _CLOSED_S)
    return bool(np.nanmax(last_s) - np.nanmin(first_s) < DAY_S - _CLOSED_S)


def find_day_start(proposal: Proposal, role: str) -> None:
    """Whether a date is the night's, so that its small hours belong to the next day, or the calendar's."""
    column = proposal.columns[role]
    if not column.date or column.day_starts:
        return
    seconds = proposal.shown(column).seconds
    day, clock_s = np.divmod(seconds[~np.isnan(seconds)], DAY_S)
    quiet = np.unique(clock_s)
    if len(quiet) < 2 or np.nanmax(proposal.shown(replace(column, date=None)).seconds) >= DAY_S:
        return
    pause_s, reopens_s = np.diff(quiet).max(), quiet[np.diff(quiet).argmax() + 1]
    if pause_s < _CLOSED_S or reopens_s - pause_s > 10 * 3600 or DAY_S - quiet[-1] + quiet[0] > pause_s:
        return
    early, day_starts = clock_s < reopens_s, f"{(reopens_s - pause_s / 2) // 3600:02.0f}:00"
    steps = np.sign(np.diff(seconds[~np.isnan(seconds)]))
    forward = np.sign(steps.sum())
    in_order = len(steps) >= FEW - 1 and (steps == -forward).mean() < 0.25
    turns = (np.diff(day) == 0) & (np.diff(early.astype(int)) != 0)
    if not early[day == day.min()].any() and early[day == day.max()].all():
        return  # the last date has only small hours, so it is the calendar's
    nightly = in_order and turns.any() and (steps[turns] == -forward).mean() > 0.5
    nightly |= not proposal.is_orders and day.min() == day.max()  # a roster with one date is that night's
    if nightly or "business" in proposal.said(column.date) or re.search("(?i)shift|service|schicht|班次", column.date):
        proposal.take(role, day_starts=day_starts)
    elif proposal.reading.asks and turns.any() and (day.min() == day.max() or not in_order):
        answers = {
            f"If it falls on {meaning}": proposal.reading.column_advice(role, column.name, day_starts=starts)
            for meaning, starts in (("the morning after its date", day_starts), ("its date", "00:00"))
        }
        doubt = f"a time after midnight may belong to the night of {column.date}, or to that calendar day"
        raise proposal.table.question(column.name, doubt, answers)


def find_date_of(proposal: Proposal) -> None:
    """Whether the date of a booking past midnight is that of its due time. The rows around it tell."""
    placed, due = proposal.columns["time"], proposal.columns.get("due_time")
    if not due or not placed.date or placed.date != due.date or "request" in proposal.said(placed.date):
        return
    placed_s, due_s = proposal.shown(placed).seconds, proposal.shown(due).seconds
    rows = np.flatnonzero((due_s < placed_s - 3600)[1:]) + 1
    before_s = np.array([placed_s, np.fmax(due_s, placed_s) - DAY_S])[:, rows - 1]
    apart_s = np.array([placed_s, due_s])[:, rows] - before_s
    as_placed, as_due = (np.fmin(*abs(apart_s - shift_s)) for shift_s in (0, DAY_S))
    if "due" in proposal.said(placed.date) or typical(as_due) < typical(as_placed):
        proposal.take("time", date_of="due_time")


def _is_marked(proposal: Proposal, name: str) -> bool:
    marks = (date_spellings.clock(date_spellings.split(text)[1])[1:] for text in proposal.table.samples(name, most=5))
    return proposal.look(name) == "unix" or any(zone or not np.isnan(offset_s) for offset_s, zone in marks)


def _zone_of(proposal: Proposal, name: str) -> str | None:
    """The zone of times that name none themselves: that in the column's name, or else the file's."""
    if offset := re.search(r"(?i)(?:utc|gmt)\s*([-+])\s*(1[0-4]|0?\d)(:?[0-5]\d)?", name):
        return f"UTC{offset[1]}{offset[2]}{offset[3] or ''}" if proposal.reading.timezone else None
    if _is_marked(proposal, name):
        return None
    said = proposal.said(name)
    return "UTC" if "utc" in said else None if "local" in said else proposal.reading.stated.times_in


def without_twins(proposal: Proposal, columns: dict[str, Column]) -> dict[str, Column]:
    """Keep one, local if possible, of the columns that give one event in two zones or spellings."""

    def subject(name: str) -> frozenset[str]:
        return proposal.said(name) - {"utc", "local", "time", "date", "s", "ms"}

    def is_utc(name: str) -> bool:
        return columns[name].format == "unix" or "utc" in proposal.said(name)

    kept: dict[str, Column] = {}
    false_z = False
    for name in sorted(columns, key=is_utc):
        seconds = proposal.shown(columns[name]).seconds
        for twin in (proposal.shown(kept[other]) for other in kept if subject(other) == subject(name)):
            apart_s = twin.seconds - seconds
            spare_s = (apart_s + 60) % 900 - 60 if is_utc(name) else apart_s  # zones differ by quarters of an hour
            if (np.isnan(apart_s) == np.isnan(seconds)).all() and not (np.abs(spare_s) >= 60).any():
                false_z |= bool(abs(typical(apart_s)) > 60 and np.any(twin.offset_s == 0))
                break
        else:
            kept[name] = columns[name]
    local = {name: replace(one, timezone="local") for name, one in kept.items() if false_z and not is_utc(name)}
    return {name: local.get(name, kept[name]) for name in columns if name in kept}


def check_rounding(table: Table, column: Column) -> None:
    if column.format != "unix" or not len(seconds := known(shown(table, column, None).seconds)):
        return
    exponent = any("e" in text.lower() for text in table.samples(column.name)) and not (seconds % 1000).any()
    if exponent or (len(seconds) >= 2 * FEW and not (seconds % 100).any() and (seconds % 300).any()):
        raise InputError(
            f"{table.show(column.name)}: a spreadsheet has rounded these times to a few digits, and the rest is "
            "lost; export the file again, and do not save it from a spreadsheet on the way"
        )


def check_zone(proposal: Proposal, role: str) -> None:
    """Ask where there is a sign that a column's clock is not the one that its cells suggest."""
    column, reading = proposal.columns[role], proposal.reading
    if column.timezone:
        return
    foreign = _foreign_zone(proposal, column)
    doubt = f"the file seems to name the time of {foreign}" if foreign else _doubt_of_zone(proposal, column)
    if not doubt:
        return
    answers = {}
    for zone in (foreign or "UTC", "local"):
        own = reading.column_advice(role, column.name, timezone=zone)
        answers[f"If they are {zone}"] = (
            own if proposal.shown(column).absolute().any() else reading.advice("times_in", zone)
        )
    raise proposal.table.question(column.name, doubt, answers)


def _foreign_zone(proposal: Proposal, column: Column) -> str | None:
    """A zone with another clock than the city's, as a head office's has, in a column's name or the file's notes."""
    city, one = proposal.reading.timezone, proposal.shown(column)
    if not city or one.anchor != "date" or one.absolute().any() or np.isnan(moment_s := typical(one.seconds)):
        return None
    return time_zones.foreign(column.name, city, moment_s) or time_zones.foreign(_remarks(proposal), city, moment_s)


def _zone_cells(proposal: Proposal) -> list[str]:
    names = [name for name in proposal.free("text") if re.search("(?i)time.?zone|^tz$|时区", name)]
    return [proposal.table.samples(name)[0] for name in names]


def _remarks(proposal: Proposal) -> str:
    """What the file says beside its rows, without the time of the export itself."""
    return re.sub(r"\d:\d\d\s*[A-Z]{2,4}\b", "", " ".join([proposal.table.remarks, *_zone_cells(proposal)]))


def _doubt_of_zone(proposal: Proposal, column: Column) -> str | None:
    table, name, one = proposal.table, column.name, proposal.shown(column)
    if "local" in proposal.said(name):
        false_z = column.format != "unix" and np.any(one.offset_s == 0)
        return "its name says local time, and its values say UTC" if false_z else None
    if name in table.zoneless:
        return "an INT96 timestamp does not say whose clock it shows; Spark writes UTC, and Impala local time"
    if one.anchor != "date" or one.absolute().any():
        return None
    if re.search(r"(?i)\b(UTC|GMT)\b(?!\s*[-+]\s*0?[1-9])", _remarks(proposal)):
        return "these times name no zone, and a note in the file speaks of UTC"
    if _zone_cells(proposal) and proposal.reading.asks and typical(abs(one.seconds % DAY_S - 11 * 3600)) < 6 * 3600:
        return "a time zone stands in a column of its own, and these times may be in that zone or in UTC"
    return None
