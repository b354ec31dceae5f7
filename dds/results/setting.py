"""One setting of a stored batch: a scenario with one choice of the swept values."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, product
from typing import Any

import pandas as pd

from dds.arrays import Ints
from dds.kernel.scores import SCORES
from dds.results.comparison import Comparison, Version
from dds.results.failures import Failure
from dds.results.store import BOUND, Arrays, RunKey, Store

_RUN = ("strategy", "training_seed", "start", "seed", "day", "start_key", "strategy_key")


class Setting(Comparison):
    """The strategies of one setting, compared. An interval has a `value`, a `low` and a `high`."""

    def __init__(self, entry: dict[str, Any], store: Store, batch: int, score: str) -> None:
        self._entry, self._store, self._batch = entry, store, batch
        self.scenario: str = entry["scenario"]
        self.description: str = entry["description"]
        self.label: str = entry["label"]
        self.changes: dict[str, Any] = entry["changes"]
        self.facts: dict[str, Any] = entry.get("facts", {})
        self.descriptions: dict[str, str] = entry.get("descriptions", {})
        """What each strategy does, from its docstring."""
        self.dirt: list[str] = entry["dirt"]
        self.notes: list[str] = entry["notes"]
        self.first_night: tuple[str, int] = (entry["starts"][0]["start"], entry["seeds"][0])
        self.failures: list[Failure] = []
        self.finished = self._read(batch)
        """Every finished run, also of nights that another strategy failed on."""
        self.scores: list[str] = list(self.finished.columns[len(_RUN) :])
        """The names of the scores, with any that the strategies recorded."""
        nights = len(entry["starts"]) * len(entry["seeds"])
        self.days = [(each["start"], *each["days"]) for each in entry["starts"]]
        """Settings with equal days can be compared night by night, on the seeds that they share."""
        self.seeds: list[int] = entry["seeds"]
        self.missing = nights * (len(entry["strategies"]) + ("bound" in entry)) - len(self.finished)
        planned = Counter(each["strategy"] for each in entry["strategies"])
        super().__init__(self.finished, planned, nights, entry["recorded"], score, "bound" in entry)
        self.assumes_cancelling = entry.get("assumes_cancelling", False)
        self.pickup_limit_s = entry.get("pickup_limit_s")
        self.under_versions = [
            Setting(_version_entry(entry, each), store, batch, score) for each in entry.get("versions", [])
        ]
        """This setting under each of its `versions`."""
        self.versions = [
            Version(each["number"], each["assumption"], each["changes"], played)
            for each, played in zip(entry.get("versions", []), self.under_versions, strict=True)
        ]
        self.version_count = len(entry.get("uncertain", []))

    @property
    def scope(self) -> list[str]:
        trained = [each["strategy"] for each in self._entry["strategies"] if each["models"]]
        once = [label for label in self.strategies if trained.count(label) == 1]
        caveat = f"One trained model stands for {', '.join(once)}: training again may give another result."
        return super().scope + [caveat] * bool(once)

    @property
    def night_units(self) -> Ints:
        """For each compared night, its independent unit."""
        return self._units

    @property
    def different_nights(self) -> int:
        """How many of the compared nights have orders of their own: the seeds of a recorded day share theirs."""
        return self._day_count if self.recorded else self._shared_count

    def on_seeds(self, seeds: list[int]) -> "Setting":
        """This setting with only some of its seeds, and without its versions. With all of them, it is itself."""
        if len(seeds) == len(self.seeds):
            return self
        return Setting(self._entry | {"seeds": seeds, "versions": []}, self._store, self._batch, self.score)

    def digests(self, strategy: str) -> Iterator[Arrays]:
        """The digest of each of a strategy's compared runs."""
        runs = self.runs[self.runs["strategy"] == strategy]
        for key in zip(runs["start_key"], runs["strategy_key"], runs["seed"].tolist(), strict=True):
            if (digest := self._store.digest(RunKey(*key))) is not None:
                yield digest

    def replay(self, strategy: str) -> Arrays | None:
        """`first_night` as a strategy played it. Only the first setting of each scenario is sure to have it."""
        key = next(each["key"] for each in self._entry["strategies"] if each["strategy"] == strategy)
        return self._store.replay(RunKey(self._entry["starts"][0]["key"], key, self.first_night[1]))

    def _read(self, batch: int) -> Any:
        runs, scores, seeds = [], [], set(self._entry["seeds"])
        bound = [{"strategy": BOUND, "training_seed": None, "key": self._entry.get("bound")}] * ("bound" in self._entry)
        for strategy, start in product(self._entry["strategies"] + bound, self._entry["starts"]):
            label, training_seed, days = strategy["strategy"], strategy["training_seed"], start["days"]
            keys = start["key"], strategy["key"]
            for seed, scored in self._store.scores(*keys):
                if seed in seeds:
                    runs.append((label, training_seed, start["start"], seed, days[seed % len(days)], *keys))
                    scores.append(scored)
            self.failures += [
                Failure(self.label, label, start["start"], seed, training_seed, cause, details)
                for seed, cause, details in self._store.failures(batch, *keys)
                if seed in seeds
            ]
        names = list(dict.fromkeys(chain(SCORES, *scores)))
        rows = [
            (*run, *(scored.get(name, math.nan) for name in names)) for run, scored in zip(runs, scores, strict=True)
        ]
        return pd.DataFrame(rows, columns=[*_RUN, *names])


def first_of_each_scenario(settings: list[Setting]) -> list[Setting]:
    firsts: dict[str, Setting] = {}
    for setting in settings:
        firsts.setdefault(setting.scenario, setting)
    return list(firsts.values())


def shared_seeds(settings: Iterable[Setting]) -> list[int]:
    """Those on which all the settings played the same days."""
    first, *others = settings
    if any(each.days != first.days for each in others):
        return []
    return sorted(set(first.seeds).intersection(*(each.seeds for each in others)))


def _version_entry(setting: dict[str, Any], version: dict[str, Any]) -> dict[str, Any]:
    inherited = {key: setting[key] for key in ("scenario", "description", "changes", "dirt", "notes", "recorded")}
    return version | inherited | {"label": f"{setting['label']}, version {version['number']}"}
