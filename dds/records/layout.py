"""A layout: which column of a file is what, and how its values are to be read. It is plain data, as in a scenario."""

import json
import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from dds.errors import InputError, suggest
from dds.records import time_zones

# The size of each unit in the one that we keep.
SECONDS = {"s": 1.0, "min": 60.0, "h": 3600.0, "day": 86_400.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
KILOMETRES = {"km": 1.0, "m": 0.001, "mi": 1.609344}
KMH = {"kmh": 1.0, "mph": 1.609344}
DEGREES = {"degree": 1.0, "e5": 1e-5, "e6": 1e-6, "e7": 1e-7}
MONEY = {"whole": 1.0, "cent": 0.01, "thousandth": 1e-3, "millionth": 1e-6}

# The roles that a column can play, each with the units that it may come in.
ORDER_TIMES = ("time", "due_time", "match_time", "driver_arrival_time", "pickup_time", "dropoff_time", "cancel_time")
CHAIN = ("time", "match_time", "driver_arrival_time", "pickup_time", "dropoff_time")  # these come in this order
ORDER_ROLES: dict[str, Mapping[str, float]] = {
    "id": {},
    **dict.fromkeys((*ORDER_TIMES, "eta_time"), SECONDS),
    **{role: {} for role in ("date", "booked")},
    **{end + part: DEGREES for end in ("origin", "destination") for part in ("_lat", "_lng", "")},
    **{role: {} for role in ("route", "origin_zone", "destination_zone", "zone_id")},
    **dict.fromkeys(("trip_s", "patience_s", "quoted_wait_s"), SECONDS),
    "fare": MONEY,
    "distance": KILOMETRES,
    **{role: {} for role in ("status", "driver", "declines", "offers")},
}
SHIFT_ROLES: dict[str, Mapping[str, float]] = {
    "id": {},
    **dict.fromkeys(("lat", "lng", "position"), DEGREES),
    **dict.fromkeys(("start", "end", "length_s", "break_start", "break_end", "break_s"), SECONDS),
    "speed_kmh": KMH,
    "mileage_limit_km": KILOMETRES,
    **{role: {} for role in ("date", "status", "group")},
}
UNITS = ORDER_ROLES | SHIFT_ROLES
SIGNS = {"pickup_time", "dropoff_time", "trip_s", "fare", "distance"}  # only an order that was ridden has these
BY_OUTCOME = {*SIGNS, *ORDER_TIMES[2:], "status", "driver"}  # a table of one outcome may have no column for these

ORDER_STATUSES = ("served", "cancelled", "timed_out", "ignored", "cancelled_after_match")
SHIFT_STATUSES = ("online", "offline")
ANY_OTHER = "*"  # among the statuses: every value that is not listed
UNREAD = "none"  # as a column's name: the file has nothing for this role

WAITS = {"wait": "time", "after_match": "match_time", "after_arrival": "driver_arrival_time"}  # what each counts from
WAITS["before_pickup"] = "pickup_time"
NUMBER_FORMATS = ("unix", "spreadsheet", "hhmm", "hhmmss", "clock", "count", *WAITS)
HALVES = ("from", "to")  # the formats for a cell such as 20:00-02:00


@dataclass(frozen=True)
class Column:
    """The column for one role. None means the plain reading or, in what a user states, that it is left open."""

    name: str = ""
    """`a + b` joins the cells of two columns, `a | b` takes the first that is filled, and `a - b` subtracts."""
    unit: str | None = None
    format: str | None = None
    """Of a time: one of `NUMBER_FORMATS` or `HALVES`, or a `date_format` for this column alone."""
    timezone: str | None = None
    """Whose clock a time shows, whatever its cells say; `local` is the city's."""
    date: str | None = None
    """The column with the day, where this one has only the time of day."""
    day_starts: str | None = None
    """Times of day before this one fall on the day after their date."""
    date_of: str | None = None
    """`due_time`, where the row's date is the day for which an order was booked."""
    empty: str | None = None
    """What stands in a time's cell where there is none, such as 00:00:00."""
    order: str | None = None
    """Of a point: `lat_lng` or `lng_lat`."""
    decimal: str | None = None
    value: str | None = None
    """Of `booked`: what marks a booking, if that is no plain yes."""

    @staticmethod
    def of(written: Any) -> "Column":
        """A column as a scenario states it: a name, or keys and values. A fault is a ValueError."""
        keys = written if isinstance(written, dict) else {"name": written}
        known = [each.name for each in fields(Column)]
        for key, value in keys.items():
            if key not in known:
                raise ValueError(f"{key} is not a setting of a column; {suggest(key, known)}")
            if not isinstance(value, str | int | float):
                raise ValueError(f"{key} should be one word or name, but is {value!r:.80}")
        column = Column(**{key: str(value) for key, value in keys.items()})
        formats = () if "%" in (column.format or "") else (*NUMBER_FORMATS, *HALVES)
        allowed = {"format": formats, "date_of": ("due_time",), "order": ("lat_lng", "lng_lat"), "decimal": (".", ",")}
        for key, choices in allowed.items():
            if choices and key in keys and keys[key] not in choices:
                raise ValueError(f"{key} cannot be {keys[key]}; {suggest(str(keys[key]), choices)}")
        if column.day_starts and not re.fullmatch(r"([01]?\d|2[0-3]):[0-5]\d", column.day_starts):
            raise ValueError(f'day_starts should be a time of day such as "12:00", but is {column.day_starts}')
        known_clock(column.timezone)
        return column

    def given(self) -> dict[str, str]:
        return {key: value for key, value in asdict(self).items() if value}


@dataclass(frozen=True, unsafe_hash=True)
class Layout:
    """All that it takes to read one file. What a user states may be any part of it."""

    columns: Mapping[str, Column] = field(default_factory=dict, hash=False)
    statuses: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    """The file's values for each meaning."""
    ignore: tuple[str, ...] = ()
    """Columns that are neither read nor asked about."""
    coordinates: str | None = None
    times_in: str | None = None
    """The time zone of the times that name none; `local` is the city's."""
    date_format: str | None = None
    encoding: str | None = None
    sheet: tuple[str, ...] = ()
    """Of a workbook, or the files of a zip archive."""

    def names(self) -> list[str]:
        """The columns of the file that are read."""
        columns = (one for role, one in self.columns.items() if role != "zone_id")  # a field of the zone file
        return [name for one in columns for name in (one.name, one.date) if name and name.lower() != UNREAD]

    def written(self) -> dict[str, Any]:
        """The keys of a scenario that state this layout."""
        columns = {role: one.name if one == Column(one.name) else one.given() for role, one in self.columns.items()}
        own = {"columns": columns, "sheet": self.sheet[0] if len(self.sheet) == 1 else self.sheet}
        keys = ("sheet", "encoding", "date_format", "times_in", "coordinates", "columns", "statuses", "ignore")
        return {key: value for key in keys if (value := own.get(key, getattr(self, key)))}


def common(layouts: list[Layout], stated: Layout) -> Layout:
    """What holds for all of several files, beside what was stated. The rest can be found again in each."""
    first, *others = layouts
    keys = {key: value for key, value in vars(first).items() if all(vars(other)[key] == value for other in others)}
    columns = {role: one for role, one in first.columns.items() if all(one == x.columns.get(role) for x in others)}
    keys["columns"] = columns | {role: one for role, one in stated.columns.items() if role not in columns}
    meanings: dict[str, dict[str, str]] = {}  # of each status, with a spelling of it
    for meaning, values in (pair for layout in layouts for pair in layout.statuses.items()):
        for value in values:
            meanings.setdefault(status_key(value), {})[meaning] = value
    agreed = [pair for one in meanings.values() if len(one) == 1 for pair in one.items()]
    keys["statuses"] = {meaning: tuple(value for one, value in agreed if one == meaning) for meaning, _ in agreed}
    return replace(stated, **keys)


class Advice(str):
    """How to give a setting, in words. It keeps the setting, and the flags that give it to `dds init`."""

    setting: dict[str, Any]
    flags: list[str]


class Question(InputError):
    """A doubt that the user can settle. `proposed` are the likeliest answers."""

    def __init__(self, text: str, proposed: Iterable[str] = ()) -> None:
        super().__init__(text)
        self.proposed = [one for one in proposed if isinstance(one, Advice)]


@dataclass(frozen=True)
class Reading:
    """What a user has said about a file."""

    section: str = "orders"
    """The scenario's key that names the file."""
    stated: Layout = Layout()
    timezone: str | None = None
    """The city's."""
    asks: bool = False
    """Whether to ask, as `dds init` does, where a scenario takes the documented default."""
    near_s: float | None = None
    """Of drivers: a time among the orders, which tells the day of a shift from its month."""
    orders_in: str | None = None
    """Of drivers: the orders' system of coordinates."""
    drivers: frozenset[str] = frozenset()
    """Of drivers: those whom the orders name."""

    def advice(self, key: str, value: Any) -> str:
        """Say how to give a setting, both in a scenario and to `dds init`."""
        if key == "timezone":
            return f"write `timezone: {value}` in the scenario (dds init: --timezone {value})"
        if key == "columns" and all(isinstance(name, str) for name in value.values()):
            prefix = "drivers." * (self.section == "drivers")
            flags = [word for role, name in value.items() for word in ("--column", f"{prefix}{role}={name}")]
        elif key in ("encoding", "date_format", "zones") and self.section != "drivers":
            flags = [f"--{key.replace('_', '-')}", value]
        else:
            flags = ["--set", f"{self.section}.{key}={as_yaml(value)}"]
        line = f"write `{self.section}.{key}: {as_yaml(value)}` in the scenario"
        advice = Advice(line if self.section == "history" else f"{line} (dds init: {shlex.join(flags)})")
        advice.setting, advice.flags = {self.section: {key: value}}, flags
        return advice

    def column_advice(self, role: str, name: str, **details: str) -> str:
        return self.advice("columns", {role: {"name": name, **details} if details else name})


def known_clock(timezone: str | None) -> str | None:
    """The time zone of a file or a column, if it is one. Any other name is a ValueError."""
    if timezone and timezone != "local":
        time_zones.zone(timezone)
    return timezone


def status_key(text: str) -> str:
    """One spelling of a status, whatever its case and the marks between its words."""
    return re.sub(r"(?<=\w)[\s_-]+", " ", id_key(text).casefold())


def id_key(text: str) -> str:
    """One spelling of an id, whatever a spreadsheet has done to it: 007, 7 and 7.0 are the same."""
    return re.sub(r"^0*(\d+)(\.0*)?$", r"\1", unicodedata.normalize("NFKC", text).strip())


def as_yaml(value: Any) -> str:
    """Text, or lists and mappings of it, on one line that YAML reads back the same."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {as_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_yaml, value)) + "]"
    plain = re.fullmatch(r"([^\W\d]|\.*/)([\w./ +-]*[\w.])?|0|[1-9][0-9]{0,8}", value)
    if plain and value.lower() not in ("null", "true", "false"):
        return str(value)
    return json.dumps(value, ensure_ascii=not value.isprintable())
