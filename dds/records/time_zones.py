"""Local clocks against absolute time, on the nights when the clocks change too."""

import re
from datetime import datetime, timedelta, tzinfo
from datetime import timezone as fixed_zone
from zoneinfo import ZoneInfo

import numpy as np

from dds.arrays import Floats

DAY_S = 86_400

_EPOCH = datetime(1970, 1, 1)
_QUARTER_S = 900  # clocks change on a quarter of an hour


def zone(name: str) -> tzinfo:
    """An IANA zone, or a fixed offset such as `UTC+05:30`. Any other name is a ValueError."""
    if offset := re.fullmatch(r"UTC([-+])(1[0-4]|0?\d)(?::?([0-5]\d))?", name):
        return fixed_zone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name} is not local, UTC, an offset such as UTC+8 or a zone such as Asia/Shanghai") from None


def absolute_s(local_s: Floats, timezone: str | None, fold: int = 0) -> Floats:
    """Unix times of what a local clock showed. In an hour that repeats, `fold=1` takes the second pass.

    With no zone the clock never changes, and is taken as UTC.
    """
    if timezone is None:
        return local_s
    clock = zone(timezone)
    quarters, which = np.unique(np.nan_to_num(local_s) // _QUARTER_S, return_inverse=True)
    shown = (_EPOCH + timedelta(seconds=quarter * _QUARTER_S) for quarter in quarters)
    offsets = [clock.utcoffset(moment.replace(fold=fold)) or timedelta() for moment in shown]
    return np.asarray(local_s - np.array([offset.total_seconds() for offset in offsets])[which])


def local(moment_s: float, timezone: str | None) -> datetime:
    """What the local clock showed at a Unix time."""
    return datetime.fromtimestamp(moment_s, ZoneInfo(timezone or "UTC")).replace(tzinfo=None)


def unix_s(shown: datetime, timezone: str | None) -> float:
    """The Unix time of a moment, which is local unless it says otherwise."""
    return (shown if shown.tzinfo else shown.replace(tzinfo=ZoneInfo(timezone or "UTC"))).timestamp()


def abbreviation(moment_s: float, timezone: str) -> str:
    return datetime.fromtimestamp(moment_s, ZoneInfo(timezone)).tzname() or ""
