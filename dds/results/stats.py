"""95% intervals for means, paired differences and percentages, on the unit that is really independent."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from dds.arrays import Bools, Floats, Ints


class Interval(NamedTuple):
    """An estimate with its 95% interval. `low` and `high` are NaN where one unit is all there is."""

    value: float
    low: float = math.nan
    high: float = math.nan

    def times(self, factor: float) -> "Interval":
        value, *ends = (factor * each + 0.0 for each in self)  # adding 0 turns -0 into 0
        return Interval(value, *sorted(ends))


@dataclass(frozen=True)
class Sample:
    """One score of one strategy: a row per training seed (one, if it is not trained) and a column per night."""

    values: Floats
    units: Ints
    """For each night, its independent unit: the day where there are several, else the night itself."""

    def scored(self) -> Bools:
        """The nights on which the score is not blank."""
        return np.asarray(~np.isnan(self.values).any(axis=0))


def mean(a: Sample) -> Interval:
    nights = a.scored()
    if not nights.any():
        return Interval(math.nan)
    values = a.values[:, nights]
    return _around(values.mean(), _half_width([values], a.units[nights]))


def difference(a: Sample, b: Sample) -> Interval:
    """The mean of a − b, night by night."""
    nights = a.scored() & b.scored()
    if not nights.any():
        return Interval(math.nan)
    x, y = a.values[:, nights], b.values[:, nights]
    return _around(x.mean() - y.mean(), _half_width([x, -y], a.units[nights]))


def percent(a: Sample, b: Sample) -> Interval:
    """How far a's mean is above b's, in percent. The delta method allows for b's mean being uncertain too."""
    nights = a.scored() & b.scored()
    x, y = a.values[:, nights], b.values[:, nights]
    if not nights.any() or not y.mean():
        return Interval(math.nan)
    ratio = x.mean() / y.mean()
    above = (ratio - 1) * np.sign(y.mean())  # a profit can be below 0
    return _around(100 * above, 100 * _half_width([x, -ratio * y], a.units[nights]) / abs(y.mean()))


def _around(value: float, half_width: float) -> Interval:
    return Interval(float(value), float(value - half_width), float(value + half_width))


def _half_width(terms: list[Floats], units: Ints) -> float:
    """For the mean of a sum of tables, whose rows (training seeds) and columns (nights) are both samples.

    Each source of chance has its own t quantile, and the half-widths add in squares, which errs on the wide side.
    """
    by_night = sum((term.mean(axis=0) for term in terms), np.zeros(len(units)))
    night_variance, night_count = _variance_of_mean(by_night, units)
    trained = [term for term in terms if len(term) > 1]
    if not trained:
        return _t(night_count) * math.sqrt(night_variance)
    if len(trained) == 2 and len(trained[0]) == len(trained[1]):
        trained = [trained[0] + trained[1]]  # equal seeds drew equal training nights, so they pair
    square = 0.0
    for term in trained:
        square += _t(len(term)) ** 2 * term.mean(axis=1).var(ddof=1) / len(term)
        # What is particular to one model on one night is in both variances, and must count once.
        particular = sum(_variance_of_mean(row, units)[0] for row in term - term.mean(axis=0))
        night_variance -= particular / (len(term) * (len(term) - 1))
    if night_variance > 0:
        square += _t(night_count) ** 2 * night_variance
    return math.sqrt(square)


def _variance_of_mean(values: Floats, units: Ints) -> tuple[float, int]:
    """With the number of units. Where units are equal in size, this is the usual s² / n of their means."""
    count = np.count_nonzero(np.bincount(units))
    if count < 2:
        return math.nan, int(count)
    totals = np.bincount(units, values - values.mean())
    return float(totals @ totals * count / (count - 1) / len(values) ** 2), int(count)


def _t(count: int) -> float:
    return float(stdtrit(count - 1, 0.975))
