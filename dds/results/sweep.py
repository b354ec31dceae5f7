"""Comparing settings, which met the same nights just as their strategies did."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd

from dds.errors import InputError, suggest
from dds.results.comparison import Comparison
from dds.results.setting import Setting, first_of_each_scenario, shared_seeds
from dds.results.wording import assignments, listed


class Across(Comparison):
    """A comparison whose `strategies` are the labels of `rows`, each a strategy in a setting, on their shared seeds."""

    def __init__(self, rows: Mapping[str, tuple[Setting, str]], score: str) -> None:
        self.settings = {label: setting for label, (setting, _) in rows.items()}
        self.seeds = shared_seeds(self.settings.values())
        first, runs, planned = next(iter(self.settings.values())), [], {}
        for label, (setting, strategy) in rows.items():
            if strategy not in setting.planned:
                raise InputError(f"{setting.label} has no strategy {strategy}; {suggest(strategy, setting.planned)}")
            if not self.seeds:
                names = listed(each.label for each in self.settings.values())
                raise InputError(f"{names} played other nights, so they cannot be paired")
            own = setting.on_seeds(self.seeds).finished
            runs.append(own[own["strategy"].to_numpy() == strategy].assign(strategy=label))
            planned[label] = setting.planned[strategy]
        finished = pd.concat([each for each in runs if len(each)] or runs, ignore_index=True)
        super().__init__(finished, planned, len(first.days) * len(self.seeds), first.recorded, score)
        self.assumes_cancelling = any(each.assumes_cancelling for each in self.settings.values())
        self.pickup_limit_s = first.pickup_limit_s
        if contenders := {label: rows[label] for label in self.contenders()}:
            self._add_versions(contenders)

    def _add_versions(self, rows: Mapping[str, tuple[Setting, str]]) -> None:
        """Those that every row has played."""
        played = {
            label: {
                version.number: (under, strategy)
                for version, under in zip(setting.versions, setting.under_versions, strict=True)
                if strategy in under.planned
            }
            for label, (setting, strategy) in rows.items()
        }
        self.versions = [
            version._replace(comparison=Across({label: played[label][version.number] for label in rows}, self.score))
            for version in self.settings[next(iter(rows))].versions
            if all(version.number in each for each in played.values())
            and shared_seeds(each[version.number][0] for each in played.values())
        ]
        self.version_count = min(self.settings[label].version_count for label in rows)


class Sweep(Across):
    """One strategy in a scenario's settings. Each is labelled by the values that differ: `matching.radius=3km`.

    Or it is one strategy in several scenarios with the same orders, each labelled by its name.
    """

    def __init__(self, settings: list[Setting], strategy: str, score: str) -> None:
        self.scenario = listed(dict.fromkeys(each.scenario for each in settings))
        self.strategy, first = strategy, settings[0].changes
        self.keys = [key for key in first if any(each.changes[key] != first[key] for each in settings)]
        self.fixed = {key: value for key, value in first.items() if key not in self.keys}
        labels = (assignments({key: each.changes[key] for key in self.keys}) or each.scenario for each in settings)
        super().__init__({label: (each, strategy) for label, each in zip(labels, settings, strict=True)}, score)


def sweeps_of(settings: list[Setting], score: str) -> list[Sweep]:
    """A swept `start` or `nights` gives other nights, so each of its values has sweeps of its own."""
    counts, groups = Counter(each.scenario for each in settings), dict[object, list[Setting]]()
    for setting in settings:
        if counts[setting.scenario] > 1:
            groups.setdefault((setting.scenario, repr(setting.days)), []).append(setting)
        else:
            plans = (group for key, group in groups.items() if key is group[0] and not _obstacle([*group, setting]))
            (next(plans, None) or groups.setdefault(setting, [])).append(setting)
    return [
        Sweep(group, strategy, score)
        for group in groups.values()
        if group[1:]
        for strategy in group[0].planned
        if all(strategy in each.planned for each in group)
    ]


def not_compared(settings: list[Setting], sweeps: list[Sweep]) -> list[str]:
    """For each later scenario on the first one's map that is compared with no other, a sentence that says why."""
    first, *others = first_of_each_scenario(settings)
    counts = Counter(each.scenario for each in settings)
    paired = {each for sweep in sweeps if not sweep.keys for each in sweep.settings.values()}
    lines = []
    for each in others:
        if each not in paired and each.facts.get("map") is first.facts.get("map"):
            is_swept = counts[each.scenario] + counts[first.scenario] > 2
            why = "one of them is swept" if is_swept else _obstacle([first, each])
            why = why or "no strategy is in every scenario; name one with -s"
            lines.append(f"{each.scenario} is not compared with {first.scenario}, since {why}.")
    return lines


def _obstacle(settings: list[Setting]) -> str:
    """Why the last is no plan for the others' city. Plans share a map, any set keys, and each night's orders."""
    first, last = settings[0], settings[-1]
    if not (first.strategies and last.strategies):
        return "too few runs finished"
    if first.facts["map"] is not last.facts["map"] or first.changes != last.changes:
        return "their maps or their set keys differ"
    if not (seeds := shared_seeds(settings)):
        return "they play other days" if first.days != last.days else "they share no seed; give --seeds"
    own, theirs = (
        each.runs[each.runs["seed"].isin(seeds)].groupby(["start", "seed"])["orders"].first() for each in (first, last)
    )
    return "" if own.equals(theirs) else "their orders differ"
