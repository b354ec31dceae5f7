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

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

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


def standard_error(a: Sample) -> float:
    """Of the mean, from the chance in the nights. NaN where one unit is all there is."""
    nights = a.scored()
    if not nights.any():
        return math.nan
    return float(np.sqrt(_variance_of_mean(a.values[:, nights].mean(axis=0), a.units[nights])[0]))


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


class Ratios:
    """For each of many slices, a total over another. Each table has a row per training seed and a column per night."""

    def __init__(self, parts: Floats, wholes: Floats) -> None:
        self.wholes, self.mean_whole = wholes, wholes.mean(axis=(1, 2), dtype=float)
        scale = 1 / np.where(self.mean_whole > 0, self.mean_whole, np.nan)
        self.values: Floats = parts.mean(axis=(1, 2), dtype=float) * scale
        self.errors: Floats = (parts - self.values[:, None, None] * wholes) * scale[:, None, None]
        """What each run adds to the ratio, by the delta method."""


def ratio_difference(a: Ratios, b: Ratios, units: Ints) -> tuple[Floats, Floats]:
    """a − b in each slice, paired by night, and the half-width of its interval: NaN where one unit holds it all."""
    seen = np.minimum(*(np.count_nonzero(_unit_totals(each.wholes.sum(axis=1), units), axis=1) for each in (a, b)))
    return a.values - b.values, np.where(seen > 1, _half_width([a.errors, -b.errors], units), np.nan)


def _around(value: float, half_width: Floats) -> Interval:
    return Interval(float(value), float(value - half_width), float(value + half_width))


def _half_width(terms: list[Floats], units: Ints) -> Floats:
    """For the mean of a sum of tables, whose rows (training seeds) and columns (nights) are both samples.

    Each source of chance has its own t quantile, and the half-widths add in squares, which errs on the wide side.
    Tables may be stacked, one for each slice.
    """
    by_night = sum((term.mean(axis=-2) for term in terms), np.zeros(len(units)))
    night_variance, night_count = _variance_of_mean(by_night, units)
    trained = [term for term in terms if term.shape[-2] > 1]
    if not trained:
        return _t(night_count) * np.sqrt(night_variance)
    if len(trained) == 2 and trained[0].shape == trained[1].shape:
        trained = [trained[0] + trained[1]]  # equal seeds drew equal training nights, so they pair
    square = np.zeros(())
    for term in trained:
        count = term.shape[-2]
        square = square + _t(count) ** 2 * term.mean(axis=-1).var(axis=-1, ddof=1) / count
        # What is particular to one model on one night is in both variances, and must count once.
        particular = _variance_of_mean(term - term.mean(axis=-2, keepdims=True), units)[0].sum(axis=-1)
        night_variance = night_variance - particular / (count * (count - 1))
    return np.sqrt(square + np.where(night_variance > 0, _t(night_count) ** 2 * night_variance, 0))


def _variance_of_mean(values: Floats, units: Ints) -> tuple[Floats, int]:
    """Along the last axis, with the number of units. Where those are equal in size, it is s² / n of their means."""
    totals = _unit_totals(values - values.sum(axis=-1, keepdims=True) / len(units), units)
    count = totals.shape[-1]
    return np.vecdot(totals, totals) * (count / (count - 1) / len(units) ** 2 if count > 1 else math.nan), count


def _unit_totals(values: Floats, units: Ints) -> Floats:
    sizes = np.bincount(units)
    if sizes.max() == 1:
        return values
    return np.add.reduceat(values[..., units.argsort()], (sizes.cumsum() - sizes)[sizes > 0], axis=-1)


def _t(count: int) -> float:
    return float(stdtrit(count - 1, 0.975))
