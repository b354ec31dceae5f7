"""What a search may vary: scenario keys and strategy options, each over a range or some choices."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dds.batch.plan import as_cell
from dds.errors import InputError
from dds.scenario.units import KM, KMH, SECONDS

Point = tuple[int, ...]
"""A setting, as the place of its value on each axis."""

_QUANTITY = re.compile(r"\s*(-?(?:\d{1,15}(?:\.\d+)?|\.\d+)(?:e[-+]?\d\d?)?)\s*([a-z/%]*)\s*", re.IGNORECASE)
_CLOCK = re.compile(r"\s*([01]?\d|2[0-4]):([0-5]\d)\s*")
_STEPS = 200  # at most, in a range
_CLOCK_STEP_MIN, _DAY_MIN = 5, 24 * 60


@dataclass(frozen=True)
class Axis:
    key: str
    values: list[Any]
    """As a scenario would state them."""
    numbers: list[float] | None = None
    """Rising, in one unit, where the values have an order."""
    is_range: bool = False


def is_range(given: Any) -> bool:
    return isinstance(given, str) and bool(re.fullmatch(r"[^,\[{]*[\w%]\s*\.\.(?![/\\])[^,]*", given))


def read_axis(key: str, given: Any, takes: Callable[[Any], bool]) -> Axis:
    """`given` is a range such as `1km..8km`, or a list of choices. `takes` says whether a value is valid."""
    if is_range(given):
        low, _, high = given.partition("..")
        axis = _clock_axis(key, low, high) or _range_axis(key, low, high, takes)
    elif isinstance(given, tuple) and len(given) == 2:
        raise InputError(f'{key}: write a range as "{given[0]}..{given[1]}", or two choices as a list')
    else:
        is_one = isinstance(given, str | dict) or not isinstance(given, Iterable)
        axis = _choices(key, [given] if is_one else list({as_cell(each): each for each in given}.values()))
    if len(axis.values) < 2:
        raise InputError(f"{key} needs a range such as 1km..8km, or several choices, but has {given!r:.60}")
    return axis


def _choices(key: str, values: list[Any]) -> Axis:
    if quantities := _in_one_unit(values):
        order = np.argsort(quantities[0])
        return Axis(key, [values[at] for at in order], [quantities[0][at] for at in order])
    return Axis(key, values)


def _clock_axis(key: str, low: str, high: str) -> Axis | None:
    """It may pass midnight."""
    ends = [60 * int(match[1]) + int(match[2]) for end in (low, high) if (match := _CLOCK.fullmatch(end))]
    if len(ends) < 2:
        return None
    last = ends[1] + _DAY_MIN * (ends[1] < ends[0])
    minutes = [*range(ends[0], last, _CLOCK_STEP_MIN), last]
    return Axis(key, [f"{each // 60 % 24:02}:{each % 60:02}" for each in minutes], [m / 60 for m in minutes], True)


def _range_axis(key: str, low_text: str, high_text: str, takes: Callable[[Any], bool]) -> Axis:
    if not (quantities := _in_one_unit([low_text, high_text])):
        raise InputError(f"{key}: {low_text}..{high_text} is not a range such as 40..80, 1km..8km or 18:00..23:00")
    (low, high), unit = quantities
    if low > high:
        raise InputError(f"{key}: write the lower end first, as {high_text.strip()}..{low_text.strip()}")
    is_whole = not unit and low.is_integer() and high.is_integer() and not takes(low + 0.5)
    numbers = _round_numbers(low, high, is_whole) if low < high else [low]
    written = [int(each) if each.is_integer() else each for each in numbers]
    return Axis(key, [f"{each}{' ' * (unit != '%')}{unit}" if unit else each for each in written], numbers, True)


def _round_numbers(low: float, high: float, is_whole: bool) -> list[float]:
    """Both ends, and numbers between that people would write. They thin out if the range spans a factor of ten."""
    if low > 0 and high >= 10 * low:
        between = np.geomspace(low, high, _STEPS)
        numbers = [float(round(each) if is_whole else f"{each:.2g}") for each in between]
    else:
        finest = 10.0 ** math.floor(math.log10((high - low) / _STEPS))
        step = next(size * finest for size in (1, 2, 5, 10) if (high - low) / (size * finest) <= _STEPS)
        step = max(step, 1.0) if is_whole else step
        numbers = [float(f"{count * step:.12g}") for count in range(math.ceil(low / step), math.ceil(high / step))]
    return sorted({low, high, *(each for each in numbers if low < each < high)})


def _in_one_unit(values: list[Any]) -> tuple[list[float], str] | None:
    """The values in the last unit that one of them has, if all are quantities of a kind. `1..8km` needs only one."""
    found = [(float(match[1]), match[2].lower()) for each in values if (match := _QUANTITY.fullmatch(str(each)))]
    if len(found) < len(values):
        return None
    units = [unit for _, unit in found if unit] or [""]
    sizes = next((each for each in (SECONDS, KM, KMH) if each.keys() >= set(units)), {units[-1]: 1.0})
    if not sizes.keys() >= set(units):
        return None
    last = units[-1]
    return [float(f"{number * sizes[unit or last] / sizes[last]:.12g}") for number, unit in found], last
