"""Scores and their intervals as text."""

import math
from collections.abc import Iterable, Mapping

from dds.kernel.scores import SCORES
from dds.results.stats import Interval

VERBS = {"served": "serves", "income": "earns"}
_UNITS = {  # factor, suffix, decimals
    **{unit: (1, f" {unit}", 1) for unit in ("orders", "offers", "s", "km")},
    "share": (100, "%", 1),
    "money": (1, "", 1),
}


def label_of(score: str) -> str:
    return SCORES[score].label if score in SCORES else score


def unit_of(score: str) -> tuple[float, str, int]:
    """The factor, the suffix and the decimals with which a score is shown."""
    return _UNITS.get(SCORES[score].unit if score in SCORES else "", (1, "", 3))


def amount(score: str, value: float) -> str:
    """`91.2%`, or `240.0 s`."""
    factor, suffix, digits = unit_of(score)
    return "blank" if math.isnan(value) else f"{value * factor:,.{digits}f}{suffix}"


def exact_amount(score: str, value: float) -> str:
    """As `amount`, for a number that the user chose: `99.95%` is not rounded."""
    factor, suffix, digits = unit_of(score)
    return f"{value * factor:,.{exact_decimals(value * factor, digits)}f}{suffix}"


def exact_decimals(value: float, least: int) -> int:
    """As many as show a number whole, but at most two more than `least`."""
    return next((each for each in (least, least + 1) if math.isclose(round(value, each), value)), least + 2)


def amount_with_interval(score: str, mean: Interval) -> str:
    factor, _, digits = unit_of(score)
    return amount(score, mean.value) + f" ({span(mean.times(factor), digits)})" * (not math.isnan(mean.value))


def level(score: str, value: float) -> str:
    """What a strategy with this mean does: `serves 212.0 orders a run`."""
    shown = amount(score, value)
    return f"{VERBS[score]} {shown} a run" if score in VERBS else f"has {shown} for {label_of(score)}"


def span(interval: Interval, digits: int) -> str:
    if math.isnan(interval.low):
        return "one run gives no interval"
    if math.isclose(interval.low, interval.high):
        return "the same in every run"
    return f"95% interval {interval.low:,.{digits}f} to {interval.high:,.{digits}f}"


def decimals(values: Iterable[float]) -> int:
    """Enough that a small gain, or a bound just clear of zero, does not read as 0.0."""
    smallest = min((abs(value) for value in values if abs(value) > 0), default=1.0)
    return 1 if smallest >= 0.05 else 2 if smallest >= 0.005 else 3


def listed(items: Iterable[str]) -> str:
    """`a, b and c`."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def assignments(values: Mapping[str, object]) -> str:
    """`drivers.count=40, step=30s`."""
    return ", ".join(f"{key}={value}" for key, value in values.items())
