"""The strategies of one scenario setting, compared on the same nights."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dds.errors import InputError, suggest
from dds.kernel.scores import SCORES
from dds.results import stats, wording
from dds.results.stats import Interval, Sample
from dds.results.store import BOUND, LONG_PICKUPS
from dds.results.verdict import ASSUMED_CANCELLING, Doubt, Lead, LongPickups, Outcome, direction, trade_off_lines

WATCHED = {"served": 0, "on_time_rate": 0, "income": 0, "long_trip_rate": 0, "wait_mean_s": 10}
"""The scores in which a leader should not be worse unremarked, each with the least percentage that is worth a remark.

Serving the orders that others lose lengthens the mean wait a little, though no customer is worse off.
"""
_MOST_LONG_PICKUPS = 0.02


class Version(NamedTuple):
    """One entry of `uncertain`, with the comparison of the strategies that played it."""

    number: int
    assumption: str
    changes: dict[str, Any]
    comparison: "Comparison"


class Comparison:
    """`finished` has a row per run: `strategy`, `training_seed`, `start`, `seed`, `day`, and the scores.

    `planned` gives each strategy's number of models (1 if it is not trained), each to play `nights` nights.
    If it is `bounded`, the runs of the strategy `bound` are hindsight bounds on `score`, and take no part in rankings.
    """

    versions: Sequence[Version] = ()
    version_count = 0
    """How many were to be played."""
    assumes_cancelling = False
    pickup_limit_s: float | None = None
    """The ride to a pickup that 99 in 100 recorded ones were under."""

    def __init__(
        self, finished: Any, planned: dict[str, int], nights: int, recorded: bool, score: str, bounded: bool = False
    ) -> None:
        self.score, self.planned, self.night_count, self.recorded = score, planned, nights, recorded
        night = finished.groupby(["start", "seed"]).ngroup().to_numpy()
        found = finished.groupby("strategy", sort=False).indices
        rows = {label: found.get(label, np.arange(0)) for label in planned}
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
        self._means: dict[tuple[str, str], Interval] = {}
        bounds = np.flatnonzero((finished["strategy"].to_numpy() == BOUND) & shared[night])
        if bounded and len(bounds) == self._shared_count > 0:
            self._rows[BOUND] = bounds
        self.rows = list(self._rows)
        """`strategies`, and then `bound` if every compared night has one."""

    @cached_property
    def runs(self) -> Any:
        """The runs that are compared: those of the nights that every strategy in `strategies` finished."""
        return self._finished.iloc[np.concatenate([np.arange(0), *(self._rows[each] for each in self.strategies)])]

    @cached_property
    def cheats(self) -> bool:
        """Whether a strategy had a perfect forecast."""
        return self.has_column("cheating") and bool((self._finished["cheating"] == 1).any())

    def has_column(self, score: str) -> bool:
        return score in self._finished

    def run_count(self, strategy: str) -> int:
        return len(self._rows[strategy])

    def mean(self, strategy: str, score: str) -> Interval:
        """The interval of a strategy's mean score."""
        if (strategy, score) not in self._means:
            self._means[strategy, score] = stats.mean(self._sample(strategy, score))
        return self._means[strategy, score]

    def standard_error(self, strategy: str, score: str) -> float:
        """Of that mean. The seeds of one recorded day count as one unit, where there are several days."""
        return stats.standard_error(self._sample(strategy, score))

    def mean_under(self, version: Version, strategy: str, score: str) -> float:
        """A version's mean score, corrected for how much easier its few nights are than all of them."""
        mean = version.comparison.mean(strategy, score).value
        shared = self._on_nights_of(version)
        if strategy not in shared.strategies:
            return mean
        return mean + self.mean(strategy, score).value - shared.mean(strategy, score).value

    def difference(self, a: str, b: str, score: str) -> Interval:
        """The interval of a − b, paired by night."""
        return stats.difference(self._sample(a, score), self._sample(b, score))

    def percent(self, a: str, b: str, score: str) -> Interval:
        """That difference in percent of b's mean: 9.1 for 9.1%."""
        return stats.percent(self._sample(a, score), self._sample(b, score))

    def unit(self, strategy: str) -> tuple[str, int]:
        """What a strategy's intervals count as independent, and how many of them there are."""
        if self.planned.get(strategy, 1) > 1:
            return "training seed", self.planned[strategy]
        return ("day", self._day_count) if self._day_count > 1 else ("seed", self._shared_count)

    def ranking(self, score: str | None = None) -> list[str]:
        """The strategies, best first, or highest first where neither way is better. Equals keep their order."""
        score = score or self.score
        means = {label: direction(score) * self.mean(label, score).value for label in self.strategies}
        return sorted(means, key=lambda label: math.inf if math.isnan(means[label]) else -means[label])

    def contenders(self, score: str | None = None) -> list[str]:
        """The leader, the runner-up and the baseline, each once, and only if it has a value for the score."""
        score = score or self.score
        scored = [each for each in self.ranking(score) if not math.isnan(self.mean(each, score).value)]
        return [each for place, each in enumerate(scored) if place < 2 or each == self.strategies[0]]

    def lead(self, a: str, b: str, score: str | None = None) -> Lead:
        """How much better a is than b."""
        score = score or self.score
        sign = direction(score)
        return Lead(a, b, score, self.difference(a, b, score).times(sign), self.percent(a, b, score).times(sign))

    def verdict(self, score: str | None = None) -> str:
        """The headline and then the cautions, a line each."""
        return "\n".join([self.headline(score), *self.cautions(score)])

    def headline(self, score: str | None = None) -> str:
        """The leader against the runner-up, in a sentence."""
        return "Cheating, with a perfect forecast: " * self.cheats + self._headline(score or self.score)

    def cautions(self, score: str | None = None) -> list[str]:
        """What else one should know before acting on the headline."""
        if not self.contenders(score):
            return []
        doubt, long_pickups = self.doubt(score), self.long_pickups(score)
        lines = [*trade_off_lines(self.trade_offs(score)), *(doubt.lines() if doubt else [])]
        if untried := self.version_count - (len(doubt.outcomes) if doubt else 0):
            lines.append(f"It is untested in {untried} of {wording.counted(self.version_count, 'other version')}.")
        return lines + ([long_pickups.text()] if long_pickups else []) + [ASSUMED_CANCELLING] * self.assumes_cancelling

    def trade_offs(self, score: str | None = None) -> list[Lead]:
        """For each of `WATCHED` in which the leader is clearly behind a contender, its lead over the best of them."""
        leader, *rivals = self.contenders(score) or [""]
        found = []
        for watched in [each for each in WATCHED if each in self._finished]:
            leads = [self.lead(leader, rival, watched) for rival in rivals]
            if clear := [
                each for each in leads if each.difference.high < 0 and not -each.percent.value < WATCHED[watched]
            ]:
                found.append(min(clear, key=lambda each: each.difference.value))
        return found

    def long_pickups(self, score: str | None = None) -> LongPickups | None:
        """The leader's, if it has more than twice the record's share of them."""
        if not (self.pickup_limit_s and LONG_PICKUPS in self._finished and (contenders := self.contenders(score))):
            return None
        orders, served = (self.mean(contenders[0], name).value for name in (LONG_PICKUPS, "served"))
        if not orders > _MOST_LONG_PICKUPS * served:
            return None
        return LongPickups(contenders[0], self.pickup_limit_s, orders, orders / served)

    def doubt(self, score: str | None = None) -> Doubt | None:
        """The leader under each of the `versions` that all contenders have played, if there is one."""
        score = score or self.score
        leader, *rivals = self.contenders(score) or [""]
        versions = [each for each in self.versions if each.comparison._has_scored([leader, *rivals], score)]
        if not versions:
            return None
        leads = [{rival: each.comparison.lead(leader, rival, score) for rival in rivals} for each in versions]
        in_percent = all(self.lead(leader, rival, score).suits_percent for rival in rivals[:1]) and not any(
            math.isnan(lead.percent.value) for each in leads for lead in each.values()
        )
        baseline, outcomes, unit = self.strategies[0], [], ""
        for (number, assumption, changes, comparison), by_rival in zip(versions, leads, strict=True):
            mean = comparison.mean(leader, score)
            value, over_baseline, least = mean.value, math.nan, None
            if by_rival:
                least = min(by_rival.values(), key=lambda lead: lead.difference.value)
                (value, *_), unit = least.gain(in_percent)
                over_baseline = by_rival[baseline].gain(in_percent)[0].value if baseline in by_rival else math.nan
            outcomes.append(
                Outcome(number, assumption, changes, mean, value, over_baseline, least, value > 0 or not least)
            )
        outcomes.sort(key=lambda each: each.value * (1 if rivals else direction(score)))
        held = sum(each.holds for each in outcomes)
        values, over = [each.value for each in outcomes], [each.over_baseline for each in outcomes]
        is_clear = all(self.lead(leader, rival, score).is_clear for rival in rivals[:1])
        shared, unchanged = self._on_nights_of(versions[0]), math.nan
        if rivals and shared._has_scored([leader, rivals[0]], score):
            unchanged = shared.lead(leader, rivals[0], score).gain(in_percent)[0].value
        ranges = min(values), max(values), baseline, min(over), max(over)
        return Doubt(leader, rivals, score, unit, outcomes, held, *ranges, is_clear, unchanged)

    def _on_nights_of(self, version: Version) -> "Comparison":
        """The scenario's own runs of a version's nights. It compares no strategies unless it has all of them."""
        nights = version.comparison.runs[["start", "seed"]].drop_duplicates()
        runs = self.runs.merge(nights)
        is_whole = len(runs) == len(nights) * sum(self.planned[each] for each in self.strategies)
        return Comparison(runs if is_whole else runs[:0], self.planned, len(nights), self.recorded, self.score)

    def _has_scored(self, strategies: list[str], score: str) -> bool:
        return all(each in self.strategies and not math.isnan(self.mean(each, score).value) for each in strategies)

    def _headline(self, score: str) -> str:
        if not self.strategies:
            return "No night was finished by every strategy, so there is nothing to compare."
        if not (contenders := self.contenders(score)):
            return f"No run has a value for {wording.label_of(score)}, so there is nothing to compare."
        leader, mean = contenders[0], self.mean(contenders[0], score)
        if len(contenders) == 1:
            factor, _, digits = wording.unit_of(score)
            return f"{leader} {wording.level(score, mean.value)} ({wording.span(mean.times(factor), digits)})."
        lead = self.lead(leader, contenders[1], score)
        if not lead.difference.value and not lead.difference.high > 0:
            return f"{leader} and {lead.rival} tie: each {wording.level(score, mean.value)}."
        return "No clear winner: " * (lead.difference.low <= 0) + f"{lead.text()}."

    @property
    def scope(self) -> list[str]:
        """What the intervals rest on, and what was left out of them."""
        lines = [self._basis()] if self.strategies else []
        if trained := [label for label in self.strategies if self.planned[label] > 1]:
            counts = ", ".join(f"{label} ({self.planned[label]})" for label in trained)
            lines.append(f"Training seeds are the unit for {counts}.")
        if self.strategies and self._shared_count < self.night_count:
            lines.append(
                f"Only the {self._shared_count} of {self.night_count} nights that all these strategies finished "
                "are compared."
            )
        if left_out := [label for label in self.planned if label not in self.strategies]:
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
        if self.recorded:
            return f"Paired on {self._shared_count} seeds of one recorded day, so this speaks for that day only."
        return f"Paired on {self._shared_count} generated nights."

    def _sample(self, strategy: str, score: str) -> Sample:
        if score not in self._columns:
            if score not in self._finished:
                raise InputError(f"{score} is not a score; {suggest(score, SCORES)}")
            self._columns[score] = self._finished[score].to_numpy(float)
        if strategy not in self._rows:
            raise InputError(f"{strategy} is not compared here; {suggest(strategy, self._rows)}")
        values = self._columns[score][self._rows[strategy]]
        return Sample(values.reshape(self.planned.get(strategy, 1), -1), self._units)
