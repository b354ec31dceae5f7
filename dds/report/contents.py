"""What a batch's report says: for each setting and score, the advice, the ranking and the comparison of settings."""

import math
import re
from collections import Counter
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from dds.report import words
from dds.report.advice import Advice, Evidence, advise, change_of
from dds.report.setting_details import earnings_of, worse_off
from dds.report.summary import Summary
from dds.report.table_numbers import Figures, json_numbers
from dds.results.comparison import Comparison
from dds.results.results import Results
from dds.results.search import Search
from dds.results.setting import Setting, first_of_each_scenario
from dds.results.slices import Slices
from dds.results.sweep import Across, Sweep, sweeps_of
from dds.results.verdict import direction
from dds.results.wording import assignments

MOST_ROWS = 600
"""Settings × strategies. Past it the page holds each scenario's first setting, and the best ones."""
MOST_ROWS_WITH_EVERY_SCORE = 150
MOST_CAUSES = 50
_MAIN_SCORES = "served", "response_rate", "on_time_rate", "wait_mean_s", "empty_km", "income", "profit"


class Contents:
    def __init__(self, results: Results) -> None:
        self.results, self.settings = results, _shown(results)
        self._duration_s = max(setting.facts["edges_s"][-1] for setting in self.settings)
        self.wordings = words.wordings(self._scores(), self._duration_s)
        self._figures: dict[Comparison, Figures] = {}
        self._advice: dict[tuple[Comparison, str], Advice] = {}
        self._doubt, self._worse_off = cache(_doubt), cache(partial(_worse_off, results))
        sweeps = results.sweeps if self.settings is results.settings else sweeps_of(self.settings, results.score)
        self._sweeps = [each for each in sweeps if each.strategies]

    def advice(self, setting: Setting, score: str) -> Advice:
        decided = self.decided(setting)
        if (decided, score) not in self._advice:
            first = next(iter(decided.settings.values())) if isinstance(decided, Across) else setting
            evidence = Evidence(self._fit(setting), self._search, decided is not setting, first.scenario)
            advice = self._advice[decided, score] = advise(self._figures_of(decided), score, evidence)
            if isinstance(decided, Across) and advice.baseline:
                _weigh_earnings(advice, self.results.slices(decided.settings[advice.candidate]))
        return self._advice[decided, score]

    def summary(self, setting: Setting, score: str) -> Summary:
        decided = self.decided(setting)
        title = decided.scenario if isinstance(decided, Sweep) else setting.scenario if self._search else setting.label
        advice, losers = self.advice(setting, score), []
        if advice.baseline:
            weighed = decided.settings[advice.candidate] if isinstance(decided, Across) else setting
            strategy = advice.candidate if decided is setting else weighed.strategies[0]
            losers = self._worse_off(weighed, strategy, advice.baseline)
        rows = decided.settings.values() if isinstance(decided, Across) else [setting]
        notes = [note for note in setting.notes if all(note in each.notes for each in rows)]
        return Summary(title, advice, self._figures_of(decided), score, losers, notes)

    def opening(self, score: str) -> Setting:
        """The setting that the page opens on: where the choice is between settings, the one that the advice weighs."""
        first = next((each for each in self.settings if each.rows), self.settings[0])
        if self._search:
            return self.settings[-1]
        if isinstance(decided := self.decided(first), Across):
            return decided.settings.get(self.advice(first, score).candidate, first)
        return first

    def for_page(self) -> dict[str, Any]:
        results = self.results
        across = [(self._search.strategy, self._search.comparison)] if self._search else []
        across += [(sweep.strategy, sweep) for sweep in self._sweeps]
        return {
            "about": results.about,
            "score": results.score,
            "scores": [
                each._asdict() | {"key": key, "change": each.unit_of_change} for key, each in self.wordings.items()
            ],
            "each": words.each_run(self._duration_s),
            "terms": words.TERMS,
            "reasons": list(words.REASONS.values()),
            "settings": list(map(self._setting, self.settings)),
            "opening": {score: self.settings.index(self.opening(score)) for score in self.wordings},
            "left_out": len(results.settings) - len(self.settings),
            "across": [
                self._compared(each)
                | {"strategy": strategy, "settings": [self.settings.index(each.settings[row]) for row in each.rows]}
                for strategy, each in across
            ],
            "search": self._search and _search(self._search, self._duration_s),
            "missing": results.missing,
            "failed": len(results.failures),
            "causes": _causes(results),
        }

    @cached_property
    def _search(self) -> Search | None:
        search = self.results.search
        return search if search and search.comparison.strategies else None

    def _scores(self) -> list[str]:
        """The batch's own, and those that have a value and can tell strategies apart."""
        scores = [key for key in self.results.scores if key not in ("orders", "run_s", "cheating")]
        if sum(len(setting.rows) for setting in self.settings) > MOST_ROWS_WITH_EVERY_SCORE:
            scores = list(_MAIN_SCORES)
        filled = {key for each in self.settings for key, has in each.finished.notna().any().items() if has}
        return list(dict.fromkeys([self.results.score, *(key for key in scores if key in filled)]))

    def decided(self, setting: Setting) -> Comparison:
        """The choice at hand: between strategies or, where there is only one, between settings."""
        if self._search:
            return self._search.comparison
        sweeps = self._sweeps if len(setting.planned) == 1 else []
        return next((sweep for sweep in sweeps if setting in sweep.settings.values()), setting)

    def _fit(self, setting: Setting) -> dict[str, Any] | None:
        """Of a choice between settings, only the first is meant to match the record."""
        if isinstance(decided := self.decided(setting), Across):
            setting = next(iter(decided.settings.values()))
        fit = self.results.fits.get(setting.scenario)
        return fit and {"scenario": setting.scenario} | fit

    def _figures_of(self, comparison: Comparison) -> Figures:
        if comparison not in self._figures:
            self._figures[comparison] = Figures(comparison, self.wordings)
        return self._figures[comparison]

    def _compared(self, comparison: Comparison) -> dict[str, Any]:
        figures = self._figures_of(comparison)
        return {
            "rows": figures.for_page(),
            "rankings": {score: comparison.ranking(score) for score in figures.wordings},
            "verdicts": {score: comparison.headline(score) for score in figures.wordings},
        }

    def _setting(self, setting: Setting) -> dict[str, Any]:
        compared = self._compared(setting)
        return compared | {
            "scenario": setting.scenario,
            "description": setting.description,
            "label": setting.label,
            "changes": [[key, str(value)] for key, value in setting.changes.items()],
            "facts": {key: value for key, value in setting.facts.items() if key != "map"},
            "orders": json_numbers([setting.mean(each, "orders").value for each in setting.strategies[:1]], 7),
            "scope": setting.scope,
            "fit": self._fit(setting),
            "strategies": setting.strategies,
            "descriptions": list(setting.descriptions.items()),
            "families": _families(setting.strategies),
            "advice": {score: vars(self.advice(setting, score)) for score in self.wordings},
            "doubts": {score: self._doubt(self.decided(setting), score) for score in compared["verdicts"]},
        }


def _shown(results: Results) -> list[Setting]:
    def merit(setting: Setting) -> float:
        leaders = setting.contenders()
        return direction(setting.score) * setting.mean(leaders[0], setting.score).value if leaders else -math.inf

    if sum(len(setting.planned) for setting in results.settings) <= MOST_ROWS:
        return results.settings
    firsts = first_of_each_scenario(results.settings)
    best = list(dict.fromkeys([*firsts, *sorted(results.settings, key=merit, reverse=True)]))
    count = np.searchsorted(np.cumsum([len(setting.planned) for setting in best]), MOST_ROWS, "right")
    kept = set(best[: max(int(count), 1)])
    return [setting for setting in results.settings if setting in kept]


def _weigh_earnings(advice: Advice, slices: Slices) -> None:
    """More drivers are paid more in all and less each, and no score says so."""
    if slices.baseline != advice.baseline:
        return
    for figure in earnings_of(slices, slices.setting.strategies[0])[-1:]:
        if figure.side != "unclear":
            change = change_of(figure, figure.mean.value - figure.difference.value)
            (advice.gains if figure.side == "better" else advice.costs).append(change)


def _worse_off(results: Results, setting: Setting, strategy: str, baseline: str) -> list[str]:
    slices = results.slices(setting)
    return worse_off(slices, strategy) if slices.baseline == baseline else []


def _doubt(comparison: Comparison, score: str) -> dict[str, Any] | None:
    if not (doubt := comparison.doubt(score)):
        return None
    outcomes = [
        {"number": each.number, "assumption": each.assumption, "lead": each.lead.text()}
        | {"side": "better" if each.holds else "worse" if each.is_overturned else "unclear"}
        for each in doubt.outcomes
        if each.lead
    ]
    return {"text": doubt.lines()[0], "outcomes": outcomes}


def _search(search: Search, duration_s: float) -> dict[str, Any]:
    """A trade-off curve for each limit. With no limit, the objective against each varied number."""
    goal, trials = search.goal, search.trials
    wordings = words.wordings(goal.scores, duration_s)

    def axis(name: str) -> dict[str, Any]:
        if name not in wordings:
            return {"title": name, "values": json_numbers(search.numbers(name), 7)}
        wording = wordings[name]
        return {"title": f"{wording.name} ({wording.unit})", "values": json_numbers(trials[name] * wording.scale, 7)}

    curves = [
        axis(limit.score)
        | {"front": search.front(limit).index.tolist(), "limit": limit.bound * wordings[limit.score].scale}
        for limit in goal.limits
    ]
    return {
        "headline": search.headline(),
        "findings": search.findings(),
        "objective": axis(goal.objective),
        "curves": curves or [axis(key) for key in search.best if search.numbers(key).notna().any()],
        "labels": [assignments({key: row[key] for key in search.best}) for row in trials.to_dict("records")],
        "meets": trials["meets_limits"].tolist(),
        "winner": search.winner - 1,
    }


def _families(strategies: list[str]) -> list[str]:
    """Strategies that differ in one option's value share a family, which is their name without that value."""
    blanked = {
        name: [name[: value.start()] + name[value.end() :] for value in re.finditer("=[^:+]*", name)]
        for name in strategies
    }
    sharing = Counter(family for families in blanked.values() for family in families)
    return [max([name, *blanked[name]], key=lambda each: max(sharing[each], 1)) for name in strategies]


def _causes(results: Results) -> list[dict[str, Any]]:
    """The first failure of each strategy and cause, and how many runs share it."""
    causes: dict[tuple[str, str], dict[str, Any]] = {}
    for failure in results.failures:
        causes.setdefault((failure.strategy, failure.cause), vars(failure) | {"count": 0})["count"] += 1
    return sorted(causes.values(), key=lambda cause: -cause["count"])[:MOST_CAUSES]
