"""Local clocks against absolute time, on the nights when the clocks change too."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from datetime import timezone as fixed_zone
from zoneinfo import ZoneInfo

import numpy as np

from dds.arrays import Floats

DAY_S = 86_400

_EPOCH = datetime(1970, 1, 1)
_QUARTER_S = 900  # clocks change on a quarter of an hour
_NAMED = {  # what people call the zones in which head offices and servers tend to be
    "BST|UK time": "Europe/London",
    "CES?T|MES?Z": "Europe/Berlin",
    "EES?T": "Europe/Athens",
    "MSK|МСК": "Europe/Moscow",
    "E[SD]T|(?-i:ET)|Eastern": "America/New_York",
    "C[SD]T|(?-i:CT)": "America/Chicago",
    "M[SD]T": "America/Denver",
    "P[SD]T|(?-i:PT)|Pacific": "America/Los_Angeles",
    "BRT": "America/Sao_Paulo",
    "IST": "Asia/Kolkata",
    "WIB|ICT": "Asia/Jakarta",
    "SGT|HKT|Beijing|北京时间": "Asia/Shanghai",
    "JST|KST": "Asia/Tokyo",
    "AE[SD]T": "Australia/Sydney",
}
_SPELT = r"UTC[-+]\d[\d:]*|(?:Africa|America|Asia|Australia|Europe|Pacific|US)/[\w/]+"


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


def abbreviations(moment_s: float, timezone: str) -> set[str]:
    """Those of every season, since people write EST all year."""
    return {abbreviation(moment_s + day * DAY_S, timezone) for day in (0, 120, 240)}


def foreign(text: str, timezone: str, moment_s: float) -> str | None:
    """A zone that a text names, and whose clock differs at some moment from that of `timezone`."""
    text = re.sub(r"(?:UTC|GMT) ?(?=[-+])", "UTC", text)
    own = "|".join(map(re.escape, abbreviations(moment_s, timezone)))
    rest = re.sub(f"{_SPELT}|(?i:{own})", "", text)
    named = [name for words, name in _NAMED.items() if re.search(rf"(?i)(?<=[\W_])({words})(\s*[)\]]|$| time)", rest)]
    for name in [*re.findall(_SPELT, text), *named]:
        with suppress(ValueError):
            if np.ptp([absolute_s(np.array([moment_s]), one) for one in (name, timezone)]):
                return name
    return None
