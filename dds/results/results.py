"""The latest batch of a results folder, read back: its runs, its comparisons and its failures."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from dds.errors import InputError
from dds.results.comparison import Comparison
from dds.results.failures import Failure
from dds.results.store import Arrays, RunKey, Store

SCORES = (
    *("orders", "served", "cancelled", "timed_out", "response_rate", "income", "wait_mean_s", "wait_p90_s"),
    *("pickup_km", "reposition_km", "utilisation", "income_gini", "strategy_s", "run_s"),
)
_RUN = ("strategy", "training_seed", "start", "seed")


class Setting(Comparison):
    """One scenario with one choice of the swept values. `entry` is its part of the batch's manifest."""

    def __init__(self, entry: dict[str, Any], store: Store, score: str) -> None:
        self._entry, self._store = entry, store
        self.scenario: str = entry["scenario"]
        self.description: str = entry["description"]
        self.label: str = entry["label"]
        self.changes: dict[str, Any] = entry["changes"]
        self.values: dict[str, Any] = entry["values"]
        self.facts: dict[str, Any] = entry["facts"]
        self.dirt: list[str] = entry["dirt"]
        self.notes: list[str] = entry["notes"]
        self.first_night: tuple[str, int] = (entry["worlds"][0]["start"], entry["seeds"][0])
        self.failures: list[Failure] = []
        self.finished = self._read()
        """Every finished run, also of nights that another strategy failed on."""
        planned: dict[str, int] = {}
        for player in entry["players"]:
            planned[player["strategy"]] = planned.get(player["strategy"], 0) + 1
        nights = len(entry["worlds"]) * len(entry["seeds"])
        self.missing = nights * len(entry["players"]) - len(self.finished)
        super().__init__(self.finished, planned, nights, entry["recorded"], score)

    @property
    def scope(self) -> list[str]:
        trained = [each["strategy"] for each in self._entry["players"] if each["models"]]
        once = [label for label in self.strategies if trained.count(label) == 1]
        caveat = f"One trained model stands for {', '.join(once)}: training again may give another result."
        return super().scope + [caveat] * bool(once)

    def digests(self, strategy: str) -> Iterator[Arrays]:
        """The digest of each of a strategy's compared runs."""
        runs = self.runs[self.runs["strategy"] == strategy]
        for key in zip(runs["world"], runs["player"], runs["seed"].tolist(), strict=True):
            if (digest := self._store.digest(RunKey(*key))) is not None:
                yield digest

    def replay(self, strategy: str) -> Arrays | None:
        """`first_night` as a strategy played it. Only the first setting of each scenario is sure to have it."""
        player = next(each for each in self._entry["players"] if each["strategy"] == strategy)
        return self._store.replay(RunKey(self._entry["worlds"][0]["key"], player["key"], self.first_night[1]))

    def _read(self) -> Any:
        rows, seeds = [], set(self._entry["seeds"])
        for player, world in product(self._entry["players"], self._entry["worlds"]):
            label, training_seed, days = player["strategy"], player["training_seed"], world["days"]
            keys = world["key"], player["key"]
            for seed, scores in self._store.scores(*keys):
                if seed in seeds:
                    run = (label, training_seed, world["start"], seed, days[seed % len(days)])
                    rows.append((*run, *keys, *map(scores.get, SCORES)))
            self.failures += [
                Failure(self.label, label, world["start"], seed, training_seed, cause, details)
                for seed, cause, details in self._store.failures(*keys)
                if seed in seeds
            ]
        return pd.DataFrame(rows, columns=[*_RUN, "day", "world", "player", *SCORES])


class Results:
    def __init__(self, store: Store) -> None:
        self.folder = store.path.parent if store.path else Path()
        with store.explained():
            manifest = store.note("batch")
            if manifest is None:
                raise InputError(f"{self.folder} holds no runs yet; run the batch again to resume it")
            self.about: dict[str, Any] = manifest["about"]
            self.score: str = manifest["score"]
            self.settings = [Setting(entry, store, self.score) for entry in manifest["settings"]]
        self.failures = [failure for setting in self.settings for failure in setting.failures]
        self.missing = sum(setting.missing for setting in self.settings)
        """How many of the planned runs failed, or have not been played."""
        self.swept = list(dict.fromkeys(key for setting in self.settings for key in setting.changes))

    @classmethod
    def open(cls, folder: str | PathLike[str]) -> "Results":
        return cls(Store(Path(folder)))

    @cached_property
    def runs(self) -> Any:
        """The table behind runs.csv."""
        return self.runs_with()

    def runs_with(self, *more: str) -> Any:
        """`runs`, with `world` and `player` (the fingerprints) or `day` if they are asked for."""
        tables = [setting.finished.assign(**self._place(setting)) for setting in self.settings]
        runs = pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
        runs["training_seed"] = runs["training_seed"].astype("Int64")
        trained = ["training_seed"] if runs["training_seed"].notna().any() else []
        swept = map(_column, self.swept)
        return runs[["scenario", "strategy", "start", "seed", *trained, *swept, *SCORES, *more]]

    @cached_property
    def summary(self) -> Any:
        """The table behind summary.csv."""
        rows = [
            self._place(setting) | _summary_row(setting, label)
            for setting in self.settings
            for label in setting.strategies
        ]
        return pd.DataFrame(rows, columns=None if rows else ["scenario", "strategy"])

    def _place(self, setting: Setting) -> dict[str, Any]:
        return {"scenario": setting.scenario} | {_column(key): setting.changes.get(key) for key in self.swept}


def _column(swept: str) -> str:
    return f"sweep.{swept}" if swept in _RUN or swept in SCORES else swept


def _summary_row(setting: Setting, label: str) -> dict[str, Any]:
    baseline = setting.strategies[0]
    unit, units = setting.unit(label)
    row: dict[str, Any] = {"strategy": label, "baseline": baseline, "runs": setting.run_count(label)}
    row |= {"unit": unit, "units": units}
    for score in SCORES:
        estimates = {
            score: setting.mean(label, score),
            f"{score}_diff": setting.difference(label, baseline, score),
            f"{score}_pct": setting.percent(label, baseline, score),
        }
        for name, interval in estimates.items():
            row |= {name: interval.value, f"{name}_low": interval.low, f"{name}_high": interval.high}
    return row
