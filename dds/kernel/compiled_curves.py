"""A night's curves and traffic in the form that compiled code reads, and the times of a job that follow from them."""

from typing import NamedTuple

import numpy as np

from dds.arrays import Bools, Floats, Ints
from dds.compiled import compiled
from dds.scenario.traffic import ROUNDING_S

# The numbers of the curves. A group's curve of declining is DECLINING + the group.
CANCELLING, EMPTY_TRAFFIC, LOADED_TRAFFIC, DECLINING = range(4)


class Curves(NamedTuple):
    """The points of all curves, end to end."""

    first: Ints
    """By curve, where its points begin."""
    time_s: Floats
    value: Floats


@compiled(inner=True, allocates=False)
def chance_at(curves: Curves, curve: int, time_s: float) -> float:
    """The chance that a curve gives. A group past the last curve has the last."""
    curve = curve if curve < len(curves.first) - 1 else len(curves.first) - 2
    point = _last_point(curves, curve, time_s)
    if time_s <= curves.time_s[point] or point + 1 == curves.first[curve + 1]:
        return curves.value[point]
    slope = (curves.value[point + 1] - curves.value[point]) / (curves.time_s[point + 1] - curves.time_s[point])
    return curves.value[point] + slope * (time_s - curves.time_s[point])


@compiled(inner=True, allocates=False)
def factor_at(curves: Curves, traffic: int, time_s: float) -> float:
    return curves.value[_last_point(curves, traffic, time_s + ROUNDING_S)]


@compiled(inner=True, allocates=False)
def trip_times(
    curves: Curves, reached_s: float, due_s: float, handover_s: float, trip_s: float, follows_traffic: bool
) -> tuple[float, float]:
    """When a trip begins and ends, if its driver reaches the origin at `reached_s`."""
    start_s = (reached_s if reached_s > due_s else due_s) + handover_s
    if follows_traffic:
        trip_s *= factor_at(curves, LOADED_TRAFFIC, due_s) / factor_at(curves, LOADED_TRAFFIC, start_s)
    return start_s, start_s + trip_s


@compiled
def dropoff_times(
    curves: Curves, reached_s: Floats, due_s: Floats, handover_s: Floats, trip_s: Floats, follows_traffic: Bools
) -> Floats:
    """The end of `trip_times`, row by row."""
    ends_s = np.empty(len(reached_s))
    for i in range(len(ends_s)):
        ends_s[i] = trip_times(curves, reached_s[i], due_s[i], handover_s[i], trip_s[i], follows_traffic[i])[1]
    return ends_s


@compiled(inner=True, allocates=False)
def _last_point(curves: Curves, curve: int, time_s: float) -> int:
    """A curve's last point that is not after `time_s`, or else its first."""
    low, high = curves.first[curve], curves.first[curve + 1]
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if curves.time_s[middle] <= time_s else (low, middle)
    return low
