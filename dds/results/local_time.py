"""What the local clock showed during a run."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np

from dds.arrays import Floats, Ints

_QUARTER_S = 900  # clocks change on a quarter of an hour


def local_s(start: datetime, timezone: str | None, times_s: Floats) -> Floats:
    """Seconds into a run, as seconds since 1970 on the local clock. NaN stays NaN."""
    zone = ZoneInfo(timezone) if timezone else UTC
    unix_s = start.replace(tzinfo=zone).timestamp() + times_s
    if not timezone:
        return unix_s
    quarters, which = np.unique(np.nan_to_num(unix_s) // _QUARTER_S, return_inverse=True)
    moments = (datetime.fromtimestamp(quarter * _QUARTER_S, zone) for quarter in quarters.tolist())
    return unix_s + np.array([each.replace(tzinfo=UTC).timestamp() - each.timestamp() for each in moments])[which]


def clock_hours(start: datetime, timezone: str | None, times_s: Floats) -> Ints:
    """The hour of the day, from 0 to 23."""
    return (local_s(start, timezone, times_s) // 3600).astype(np.intp) % 24
