"""A search, read back: its trials, and its winner on nights that the search never saw."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dds.kernel.scores import SCORES
from dds.results import wording
from dds.results.comparison import Comparison, Version
from dds.results.setting import Setting
from dds.results.stats import Interval
from dds.results.sweep import Across

CURRENT, BEST = "the current setting", "the best setting"


class Limit(NamedTuple):
    """On the mean of a score over nights."""

    score: str
    at_least: bool
    bound: float

    def __str__(self) -> str:
        return f"{self.score} {'>=' if self.at_least else '<='} {wording.exact_amount(self.score, self.bound)}"

    @property
    def scale(self) -> float:
        return abs(self.bound) or 1.0

    def excess(self, value: Any) -> Any:
        """How far a value is on the wrong side, as a share of the bound. At most 0 meets the limit."""
        return np.round((self.bound - value) / self.scale * (1 if self.at_least else -1), 12)

    def is_clearly_missed(self, mean: Interval) -> bool:
        return not any(self.excess(each) <= 0 for each in mean)


class Goal(NamedTuple):
    objective: str
    """A score, or a varied key."""
    maximize: bool
    limits: list[Limit]

    @property
    def scores(self) -> list[str]:
        names = self.objective, *(limit.score for limit in self.limits)
        return [name for name in dict.fromkeys(names) if name in SCORES]

    def missed(self, comparison: Comparison, row: str) -> list[Limit]:
        """The limits that a row's means are past."""
        return [each for each in self.limits if each.excess(comparison.mean(row, each.score).value) > 0]


class Search:
    """A finished search. `best` has the winner's values, and `comparison` sets it against the current setting."""

    def __init__(self, entry: dict[str, Any], settings: list[Setting], score: str, fits: dict[str, Any]) -> None:
        self._entry, (self._current, self._best) = entry, settings
        self.goal = Goal(entry["objective"], entry["maximize"], [Limit(*each) for each in entry["limits"]])
        self.strategy: str = entry["strategy"]
        self.winner: int = entry["winner"]
        """Its number among the `trials`, from 1. If none met the limits, it is the closest."""
        self.best: dict[str, Any] = entry["best"]
        """The winner's value for each varied key."""
        self.nights: int = entry["nights"]
        """That each trial played."""
        self.comparison = Across({CURRENT: (self._current, self.strategy), BEST: (self._best, self.strategy)}, score)
        """The winner beside the scenario as it is, on the unseen nights."""
        self.winner_alone = Across({BEST: (self._best, self.strategy)}, score)
        searched = self._current.scenario
        fitted = (fits.get(searched) or {}).get("scenario", searched)
        self.baseline_caution = f"The current setting is that of {searched}, not of {fitted}." * (fitted != searched)

    @cached_property
    def trials(self) -> Any:
        """The table behind trials.csv: a row for each setting that was tried, with its means over the same nights."""
        rows = []
        for number, trial in enumerate(self._entry["trials"], 1):
            row = {"trial": number, **trial["values"], "best": number == self.winner}
            row |= {"meets_limits": not trial["failure"] and self._meets(trial["scores"]), "failure": trial["failure"]}
            for name in SCORES:
                value, low, high = trial["scores"].get(name, Interval(np.nan))
                row |= {name: value} | ({f"{name}_low": low, f"{name}_high": high} if name in self.goal.scores else {})
            rows.append(row | {f"{name}_run_off": trial["run_off"].get(name, [np.nan])[0] for name in self.goal.scores})
        return pd.DataFrame(rows)

    def numbers(self, name: str) -> Any:
        """A score or a varied key, as a number for each of the `trials`. A key with no order has NaN."""
        if name not in self.best:
            return self.trials[name]
        at = list(self.best).index(name)
        return pd.Series([trial["numbers"][at] for trial in self._entry["trials"]], dtype=float, name=name)

    def front(self, limit: Limit | None = None) -> Any:
        """The trade-off curve: the `trials` that no other beats in both the objective and one limit's score.

        It is the first limit by default, and the trials must meet the others. The best objective comes first.
        """
        limit = limit or next(iter(self.goal.limits), None)
        sides = pd.DataFrame({"objective": self.numbers(self.goal.objective) * (-1 if self.goal.maximize else 1)})
        sides["excess"] = limit.excess(self.trials[limit.score]) if limit else 0.0
        for other in set(self.goal.limits) - {limit}:
            sides = sides[other.excess(self.trials[other.score][sides.index]) <= 0]
        excess = sides.dropna().sort_values(["objective", "excess"])["excess"]
        return self.trials.loc[excess.index[excess < excess.cummin().shift(fill_value=np.inf)]]

    def confirmed(self, score: str) -> Interval:
        """The interval of the winner's mean score on the unseen nights."""
        return self._best.mean(self.strategy, score) if self._best.strategies else Interval(np.nan)

    @property
    def meets_limits(self) -> bool:
        """Whether the winner met the limits on the unseen nights, or met them in the search and is not refuted."""
        means = {name: self.confirmed(name) for name in self.goal.scores}
        refuted = any(limit.is_clearly_missed(means[limit.score]) for limit in self.goal.limits)
        return bool(self._best.strategies) and (self._meets(means) or (self._met_in_search and not refuted))

    def verdict(self) -> str:
        """The outcome in words, as the command prints it."""
        return "\n".join([self.headline(), *self.findings()])

    def headline(self) -> str:
        values = wording.assignments(self.best)
        tried = f"{wording.counted(len(self.trials), 'setting')} tried with {self.strategy}"
        if self.meets_limits:
            return f"The best of the {tried} is {values}."
        if self._met_in_search:
            return f"The best of the {tried} is not confirmed on other nights: {values}."
        return f"No setting meets the limits. The closest of the {tried} is {values}."

    def findings(self) -> list[str]:
        """What the unseen nights show, and what else one should know before acting on it."""
        if not self._best.strategies:
            return ["It finished none of the nights that were to confirm it."]
        nights, (unit, count) = wording.counted(self._best.night_count, "night"), self._best.unit(self.strategy)
        days = f" of {count} days" * (unit == "day" and count < self._best.night_count)
        lines = [f"On {nights}{days} that the search never saw:"]
        if (objective := self.goal.objective) in SCORES:
            lines.append(f"  {objective} is {wording.amount_with_interval(objective, self.confirmed(objective))}.")
        lines += [f"  {self._limit_line(limit)}" for limit in self.goal.limits]
        if self.comparison.contenders()[:1] == [BEST]:
            lines += [*self._against_current(), *map(as_sentence, self.comparison.cautions())]
        else:  # these say "it", and must not seem to speak of the current setting
            lines += [*map(as_sentence, self.winner_alone.cautions()), *self._against_current()]
        held, missed = self.limits_in_versions()
        if held:
            lines.append(f"The limits are met in {held}. {missed}".strip())
        if ends := self._entry["at_an_end"]:
            lines.append(f"It lies at an end of the range of {wording.listed(ends)}, so a wider range may do better.")
        if failed := [each["failure"] for each in self._entry["trials"] if each["failure"]]:
            lines.append(f"{wording.counted(len(failed), 'trial')} failed and could not win. The first: {failed[0]}")
        return [*lines, self._entry["split"]]

    @property
    def _met_in_search(self) -> bool:
        return self._meets(self._entry["trials"][self.winner - 1]["run_off"])

    def _meets(self, means: dict[str, Any]) -> bool:
        return all(limit.excess(means[limit.score][0]) <= 0 for limit in self.goal.limits)

    def _limit_line(self, limit: Limit) -> str:
        mean = self.confirmed(limit.score)
        met = [limit.excess(each) <= 0 for each in mean]
        chance = ", which may be chance" * (len(set(met)) > 1)
        return f"{limit} is {'met' if met[0] else 'missed'}{chance}: {wording.amount_with_interval(limit.score, mean)}."

    def _against_current(self) -> list[str]:
        if len(self.comparison.contenders()) < 2:
            return []
        lead, lines = self.comparison.lead(BEST, CURRENT), []
        if self.goal.objective in SCORES and lead.difference.value:
            lines.append(as_sentence(f"{lead.text()}."))
        for limit in self.goal.missed(self.comparison, CURRENT):
            value = self.comparison.mean(CURRENT, limit.score).value
            lines.append(f"The current setting misses {limit}, with {wording.amount(limit.score, value)}.")
        return lines + [self.baseline_caution] * bool(self.baseline_caution)

    def limits_in_versions(self) -> tuple[str, str]:
        """In words: in how many other versions the winner meets the limits, and where it misses them by the most.

        Both are empty if there are no limits or no version was played, and the second if none misses.
        """
        versions = [each for each in self._best.versions if each.comparison.strategies]
        if not (versions and self.goal.limits and self._best.strategies):
            return "", ""

        def excess(version: Version) -> float:
            means = ((each, self._best.mean_under(version, self.strategy, each.score)) for each in self.goal.limits)
            return float(np.max([limit.excess(mean) for limit, mean in means]))

        excesses = np.nan_to_num(list(map(excess, versions)), nan=np.inf)
        missed, worst = int((excesses > 0).sum()), versions[excesses.argmax()]
        held = f"{len(versions) - missed} of {wording.counted(len(versions), 'other version')} of this city"
        where = f"They are missed{' by the most' * (missed > 1)} if {worst.assumption}, as in version {worst.number}."
        return held, where * bool(missed)


def as_sentence(line: str) -> str:
    """A strategy's name keeps its case."""
    return line[0].upper() + line[1:] if line.startswith((BEST, CURRENT)) else line
