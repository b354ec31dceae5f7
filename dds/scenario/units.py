"""Quantities as people write them (`8 min`, `15 km/h`, `3 mi`), read into seconds, km and km/h."""

import math
import re
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import product
from typing import Annotated, Any

from pydantic import BeforeValidator, Field


def _table(*rows: tuple[str, float]) -> dict[str, float]:
    return {name: size for names, size in rows for name in names.split()}


SECONDS = _table(
    ("s sec secs second seconds", 1),
    ("min mins minute minutes", 60),
    ("h hr hrs hour hours", 3600),
    ("d day days", 86400),
)
KM = _table(
    ("km kilometre kilometres kilometer kilometers", 1),
    ("m metre metres meter meters", 0.001),
    ("mi mile miles", 1.609344),
    ("ft foot feet", 0.0003048),
)
KMH = _table(("km/h kmh kph km/hr kmph", 1), ("mph mi/h", 1.609344), ("m/s", 3.6))

_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_TIMES = (" %H:%M:%S", " %H:%M", "", " %I:%M %p", " %I:%M:%S %p")
_TERM = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([a-z/]+)\s*")


def read_quantity(value: Any, units: dict[str, float], example: str, unbounded: str | None = None) -> float:
    """Read one term, or a sum such as `1 h 30 min`. The word `unbounded` stands for infinity."""
    text = str(value).strip().lower()
    if text == unbounded:
        return math.inf
    terms = _TERM.findall(text)
    if terms and not _TERM.sub("", text) and all(unit in units for _, unit in terms):
        total = sum(float(number) * units[unit] for number, unit in terms)
        if math.isfinite(total):
            return total
    if text.startswith("-"):
        raise ValueError(f"cannot be negative, but is {value}")
    fault = "needs a unit" if isinstance(value, int | float) else "is not understood"
    raise ValueError(f"{value} {fault}; write it like {example}" + (f", or {unbounded}" if unbounded else ""))


def read_local_time(value: Any) -> datetime:
    """Read a date with or without a time. The year comes first or the month is named, so nothing is ambiguous."""
    text = re.sub(r"[-/.,\s]+|(?<=\d)T", " ", str(value)).strip()
    for date, time in product(_DATES, _TIMES):
        with suppress(ValueError):
            return datetime.strptime(text, date + time)
    raise ValueError(f"{value} is not a real local date and time; write it like 2024-06-07 18:00, with no offset")


def _reader(units: dict[str, float], example: str, unbounded: str | None = None) -> BeforeValidator:
    return BeforeValidator(partial(read_quantity, units=units, example=example, unbounded=unbounded))


Duration = Annotated[float, _reader(SECONDS, "30 s, 8 min or 2 h")]
"""Written with a unit, held in seconds."""
Distance = Annotated[float, _reader(KM, "5 km, 800 m or 3 mi")]
"""Written with a unit, held in km."""
Speed = Annotated[float, Field(gt=0), _reader(KMH, "15 km/h or 10 mph")]
Mileage = Annotated[float, _reader(KM, "40 km", "unlimited")]
Reach = Annotated[float, _reader(KM, "5 km", "cell")]
LocalTime = Annotated[datetime, BeforeValidator(read_local_time)]
