"""Comparing settings, which met the same nights just as their strategies did."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd

from dds.errors import InputError, suggest
from dds.results.comparison import Comparison
from dds.results.setting import Setting
from dds.results.wording import assignments, listed


class Across(Comparison):
    """A comparison whose `strategies` are the labels of `rows`, each a strategy in some setting."""

    def __init__(self, rows: Mapping[str, tuple[Setting, str]], score: str) -> None:
        self.settings = {label: setting for label, (setting, _) in rows.items()}
        first, runs, planned = next(iter(self.settings.values())), [], {}
        for label, (setting, strategy) in rows.items():
            if strategy not in setting.planned:
                raise InputError(f"{setting.label} has no strategy {strategy}; {suggest(strategy, setting.planned)}")
            if setting.nights != first.nights:
                raise InputError(f"{setting.label} and {first.label} played other nights, so they cannot be paired")
            runs.append(setting.finished[setting.finished["strategy"].to_numpy() == strategy].assign(strategy=label))
            planned[label] = setting.planned[strategy]
        finished = pd.concat([each for each in runs if len(each)] or runs, ignore_index=True)
        super().__init__(finished, planned, first.night_count, first.recorded, score)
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
    counts, groups = Counter(each.scenario for each in settings), dict[tuple[object, str], list[Setting]]()
    for setting in settings:
        kind = _demand(setting) if counts[setting.scenario] == 1 else setting.scenario
        groups.setdefault((kind, repr(setting.nights)), []).append(setting)
    return [
        Sweep(group, strategy, score)
        for group in groups.values()
        if group[1:]
        for strategy in group[0].planned
        if all(strategy in each.planned for each in group)
    ]


def _demand(setting: Setting) -> object:
    """Equal for scenarios that are plans for one city: they share a map, any set keys, and each night's orders."""
    if not setting.strategies:
        return setting.scenario
    orders = setting.runs.groupby(["start", "seed"])["orders"].first()
    return id(setting.facts["map"]), repr(setting.changes), tuple(orders.items())
