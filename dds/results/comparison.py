"""The strategies of one scenario setting, compared on the same nights."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dds.errors import InputError, suggest
from dds.kernel.scores import SCORES
from dds.results import stats
from dds.results.stats import Interval, Sample

BOUND = "bound"
_VERBS = {"served": "serves", "income": "earns"}
_UNITS = {  # factor, suffix, decimals
    **{unit: (1, f" {unit}", 1) for unit in ("orders", "offers", "s", "km")},
    "share": (100, "%", 1),
    "money": (1, "", 1),
}


class Comparison:
    """`finished` has a row per run: `strategy`, `training_seed`, `start`, `seed`, `day`, and the scores.

    `planned` gives each strategy's number of models (1 if it is not trained), each to play `nights` nights.
    If it is `bounded`, the runs of the strategy `bound` are hindsight bounds on `score`, and take no part in rankings.
    """

    def __init__(
        self, finished: Any, planned: dict[str, int], nights: int, recorded: bool, score: str, bounded: bool = False
    ) -> None:
        self.score, self._planned, self._nights, self._recorded = score, planned, nights, recorded
        night = finished.groupby(["start", "seed"]).ngroup().to_numpy()
        rows = {label: np.flatnonzero(finished["strategy"].to_numpy() == label) for label in planned}
        whole = {label: np.bincount(night[rows[label]], minlength=nights) == planned[label] for label in rows}
        # One strategy that fails on most nights must not take those nights from all the others.
        enough = max(min(nights / 2, max(each.sum() for each in whole.values())), 1)
        self.strategies = [label for label in planned if whole[label].sum() >= enough]
        shared = np.all([whole[label] for label in self.strategies] or [np.zeros(nights, bool)], axis=0)
        if not shared.any():
            self.strategies = []
        kept = [rows[label][shared[night[rows[label]]]] for label in self.strategies]
        self._rows = dict(zip(self.strategies, kept, strict=True))
        self._finished, self._shared_count = finished, int(shared.sum())
        days = pd.factorize(finished["day"].to_numpy()[kept[0][: self._shared_count]] if kept else np.arange(0))[0]
        self._day_count = int(days.max(initial=-1)) + 1 if recorded else 1  # generated nights are all independent
        self._units = days if self._day_count > 1 else np.arange(self._shared_count)
        self._columns: dict[str, Any] = {}
        bounds = np.flatnonzero((finished["strategy"].to_numpy() == BOUND) & shared[night])
        if bounded and len(bounds) == self._shared_count > 0:
            self._rows[BOUND] = bounds
        self.rows = list(self._rows)
        """`strategies`, and then `bound` if every compared night has one."""

    @cached_property
    def runs(self) -> Any:
        """The runs that are compared: those of the nights that every strategy in `strategies` finished."""
        return self._finished.iloc[np.concatenate([np.arange(0), *(self._rows[each] for each in self.strategies)])]

    def run_count(self, strategy: str) -> int:
        return len(self._rows[strategy])

    def mean(self, strategy: str, score: str) -> Interval:
        return stats.mean(self._sample(strategy, score))

    def difference(self, a: str, b: str, score: str) -> Interval:
        """a − b, paired by night."""
        return stats.difference(self._sample(a, score), self._sample(b, score))

    def percent(self, a: str, b: str, score: str) -> Interval:
        """How far a's mean is above b's: 9.1 for 9.1%."""
        return stats.percent(self._sample(a, score), self._sample(b, score))

    def unit(self, strategy: str) -> tuple[str, int]:
        """What a strategy's intervals count as independent, and how many of them there are."""
        if self._planned.get(strategy, 1) > 1:
            return "training seed", self._planned[strategy]
        return ("day", self._day_count) if self._day_count > 1 else ("seed", self._shared_count)

    def ranking(self, score: str | None = None) -> list[str]:
        """The strategies, best first, or highest first where neither way is better. Equals keep their order."""
        score = score or self.score
        means = {label: _sign(score) * self.mean(label, score).value for label in self.strategies}
        return sorted(means, key=lambda label: math.inf if math.isnan(means[label]) else -means[label])

    def verdict(self, score: str | None = None) -> str:
        """The leader against the runner-up, in a sentence."""
        cheating = "cheating" in self._finished and (self._finished["cheating"] == 1).any()
        return "Cheating, with a perfect forecast: " * bool(cheating) + self._verdict(score or self.score)

    def _verdict(self, score: str) -> str:
        if not self.strategies:
            return "No night was finished by every strategy, so there is nothing to compare."
        label, unit = (SCORES[score].label, SCORES[score].unit) if score in SCORES else (score, "")
        ranking = [each for each in self.ranking(score) if not math.isnan(self.mean(each, score).value)]
        if not ranking:
            return f"No run has a value for {label}, so there is nothing to compare."
        scale, suffix, digits = _UNITS.get(unit, (1, "", 3))
        mean = _times(self.mean(ranking[0], score), scale)
        value = f"{mean.value:,.{digits}f}{suffix}"
        level = f"{_VERBS[score]} {value} a run" if score in _VERBS else f"has {value} for {label}"
        if len(ranking) == 1:
            return f"{ranking[0]} {level} ({_range(mean, digits)})."
        leader, second = ranking[:2]
        gain, size = _times(self.percent(leader, second, score), _sign(score)), "%"
        difference = _times(self.difference(leader, second, score), _sign(score) * scale)
        # A percentage of a small and uncertain mean can blur a difference that is clear, so the difference decides.
        if unit == "share" or math.isnan(gain.value) or (gain.low > 0) != (difference.low > 0):
            gain, size = difference, " points" if unit == "share" else suffix
        if not gain.value and not gain.high > gain.low:
            return f"{leader} and {second} tie: each {level}."
        digits = _digits(gain)
        lead = f"{gain.value:,.{digits}f}{size}"
        if score in _VERBS:
            claim = f"{leader} {_VERBS[score]} {lead} more than {second}"
        else:
            claim = f"{leader} is {lead} {'above' if _sign(score) > 0 else 'below'} {second} in {label}"
        if gain.low <= 0:
            return f"No clear winner: {claim}, which may be chance ({_range(gain, digits)})."
        return f"{claim} ({_range(gain, digits)})."

    @property
    def scope(self) -> list[str]:
        """What the intervals rest on, and what was left out of them."""
        lines = [self._basis()] if self.strategies else []
        if trained := [label for label in self.strategies if self._planned[label] > 1]:
            counts = ", ".join(f"{label} ({self._planned[label]})" for label in trained)
            lines.append(f"Training seeds are the unit for {counts}.")
        if self.strategies and self._shared_count < self._nights:
            lines.append(
                f"Only the {self._shared_count} of {self._nights} nights that all these strategies finished "
                "are compared."
            )
        if left_out := [label for label in self._planned if label not in self.strategies]:
            lines.append(f"Left out, with too few finished runs: {', '.join(left_out)}.")
        if self.rows != self.strategies and (most := self.mean(BOUND, self.score).value) > 0:
            leader = self.ranking()[0]
            share = self.mean(leader, self.score).value / most
            lines.append(f"No strategy can pass the bound, even with hindsight; {leader} reaches {share:.1%} of it.")
        return lines

    def _basis(self) -> str:
        if self._day_count > 1:
            return f"Paired on {self._shared_count} nights of {self._day_count} days; days are the unit."
        if self._shared_count == 1:
            return "One night only, which says nothing of how nights vary; run more seeds."
        if self._recorded:
            return f"Paired on {self._shared_count} seeds of one recorded day, so this speaks for that day only."
        return f"Paired on {self._shared_count} generated nights."

    def _sample(self, strategy: str, score: str) -> Sample:
        if score not in self._columns:
            if score not in self._finished:
                raise InputError(f"{score} is not a score; {suggest(score, SCORES)}")
            self._columns[score] = self._finished[score].to_numpy(float)
        values = self._columns[score][self._rows[strategy]]
        return Sample(values.reshape(self._planned.get(strategy, 1), -1), self._units)


def _sign(score: str) -> int:
    return -1 if score in SCORES and SCORES[score].better < 0 else 1


def _times(interval: Interval, factor: float) -> Interval:
    value, *ends = (factor * each + 0.0 for each in interval)  # adding 0 turns -0 into 0
    return Interval(value, *sorted(ends))


def _digits(gain: Interval) -> int:
    """Enough decimals that a small gain, or a bound just clear of zero, does not read as 0.0."""
    smallest = min((abs(value) for value in gain if abs(value) > 0), default=1.0)
    return 1 if smallest >= 0.05 else 2 if smallest >= 0.005 else 3


def _range(interval: Interval, digits: int) -> str:
    if math.isnan(interval.low):
        return "one run gives no interval"
    return f"95% interval {interval.low:,.{digits}f} to {interval.high:,.{digits}f}"
