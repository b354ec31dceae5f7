"""Each figure of the page's tables: a mean and its paired difference from the baseline, worked out and written once."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from dds.report.words import Wording, number
from dds.results.comparison import Comparison
from dds.results.stats import Interval


class Figure(NamedTuple):
    """The intervals are in the unit that is shown."""

    wording: Wording
    mean: Interval
    difference: Interval
    percent: float = math.nan

    @property
    def side(self) -> str:
        """`better` or `worse` only if the difference's whole interval is on one side of 0."""
        sign = (self.difference.low > 0) - (self.difference.high < 0)
        return ("worse", "unclear", "better")[1 + sign * self.wording.better]

    @property
    def error(self) -> str:
        digits = self.wording.digits if abs(self.mean.value) < 1000 else 0
        return "" if math.isnan(self.mean.high) else f"± {number(self.mean.high - self.mean.value, digits)}"

    @property
    def change(self) -> str:
        return self.wording.number(self.difference.value, signed=True)

    @property
    def span(self) -> str:
        ends = (self.wording.number(end, signed=True) for end in self.difference[1:])
        return "" if math.isnan(self.difference.low) else " to ".join(ends)

    @property
    def relative(self) -> str:
        """Shares change by points, and nothing is a percentage of 0 or of a loss."""
        shown = math.isfinite(self.percent) and not self.wording.unit.startswith("%")
        return f"{number(self.percent, 1, signed=True)}%" * shown

    def for_page(self) -> dict[str, Any]:
        texts = {name: getattr(self, name) for name in ("side", "error", "change", "span", "relative")}
        numbers = {"mean": json_numbers(self.mean, 7), "difference": json_numbers(self.difference)}
        return numbers | texts | {"shown": self.wording.number(self.mean.value)}


class Figures:
    """Of one comparison, whose first row is the baseline."""

    def __init__(self, comparison: Comparison, wordings: dict[str, Wording]) -> None:
        self.comparison = comparison
        self.wordings = {key: each for key, each in wordings.items() if comparison.has_column(key)}
        self._found: dict[tuple[str, str, str], Figure] = {}

    def of(self, row: str, score: str, against: str | None = None) -> Figure:
        against = self.comparison.strategies[0] if against is None else against
        if (key := (row, score, against)) not in self._found:
            wording, mean = self.wordings[score], self.comparison.mean(row, score)
            difference, percent = Interval(math.nan), math.nan
            if row != against and not math.isnan(mean.value):
                difference = self.comparison.difference(row, against, score)
                base = self.comparison.mean(against, score).value
                percent = 100 * difference.value / base if base > 0 and difference.value else math.nan
            self._found[key] = Figure(wording, mean.times(wording.scale), difference.times(wording.scale), percent)
        return self._found[key]

    def for_page(self) -> list[dict[str, Any]]:
        return [
            {"name": row, "figures": {score: self.of(row, score).for_page() for score in self.wordings}}
            for row in self.comparison.rows
        ]


def json_numbers(values: Iterable[float], digits: int = 4) -> list[float | None]:
    """Short JSON numbers, with null for a blank."""
    return [(float(f"{value:.{digits}g}") or 0) if math.isfinite(value) else None for value in values]
