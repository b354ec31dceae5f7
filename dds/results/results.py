"""A batch of a results folder, read back: its runs, its comparisons and its failures."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, product
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from dds.errors import InputError
from dds.kernel.scores import RUN_COLUMNS, SCORES
from dds.results.comparison import BOUND, Comparison
from dds.results.failures import Failure
from dds.results.store import EARLIER, FILE, MANIFEST, Arrays, RunKey, Store

_RUN = ("strategy", "training_seed", "start", "seed", "day", "start_key", "strategy_key")


class Setting(Comparison):
    """One scenario with one choice of the swept values. `entry` is its part of the manifest of the `batch`."""

    def __init__(self, entry: dict[str, Any], store: Store, batch: int, score: str) -> None:
        self._entry, self._store = entry, store
        self.scenario: str = entry["scenario"]
        self.description: str = entry["description"]
        self.label: str = entry["label"]
        self.changes: dict[str, Any] = entry["changes"]
        self.facts: dict[str, Any] = entry.get("facts", {})
        self.dirt: list[str] = entry["dirt"]
        self.notes: list[str] = entry["notes"]
        self.first_night: tuple[str, int] = (entry["starts"][0]["start"], entry["seeds"][0])
        self.failures: list[Failure] = []
        self.finished = self._read(batch)
        """Every finished run, also of nights that another strategy failed on."""
        self.scores: list[str] = list(self.finished.columns[len(_RUN) :])
        """The names of the scores, with any that the strategies recorded."""
        nights = len(entry["starts"]) * len(entry["seeds"])
        self.missing = nights * (len(entry["strategies"]) + ("bound" in entry)) - len(self.finished)
        planned = Counter(each["strategy"] for each in entry["strategies"])
        super().__init__(self.finished, planned, nights, entry["recorded"], score, "bound" in entry)

    @property
    def scope(self) -> list[str]:
        trained = [each["strategy"] for each in self._entry["strategies"] if each["models"]]
        once = [label for label in self.strategies if trained.count(label) == 1]
        caveat = f"One trained model stands for {', '.join(once)}: training again may give another result."
        return super().scope + [caveat] * bool(once)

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


class Results:
    """A store's latest batch, or the one with the number `batch`, whose tables and page are in `folder`."""

    def __init__(self, store: Store, batch: int | None = None, folder: Path | None = None) -> None:
        self.folder = folder or (store.path.parent if store.path else Path())
        with store.explained():
            if not (latest := store.latest_batch()):
                raise InputError(f"{self.folder} holds no runs yet; run the batch again to resume it")
            manifest = store.manifest(batch := batch or latest.number)
            self.about: dict[str, Any] = manifest["about"]
            self.score: str = manifest["score"]
            self.settings = [Setting(entry, store, batch, self.score) for entry in manifest["settings"]]
        for setting in self.settings:
            if setting.facts:
                setting.facts["map"] = manifest["maps"][setting.facts["map"]]
        self.failures = [failure for setting in self.settings for failure in setting.failures]
        self.missing = sum(setting.missing for setting in self.settings)
        """How many of the planned runs failed, or have not been played."""
        self.swept = list(dict.fromkeys(key for setting in self.settings for key in setting.changes))
        self.scores = list(dict.fromkeys(name for setting in self.settings for name in setting.scores))

    @classmethod
    def open(cls, folder: str | PathLike[str]) -> "Results":
        """The latest batch of a results folder, or given one of the folders in its `earlier/`, that batch."""
        folder = Path(folder)
        if folder.resolve().parent.name != EARLIER or (folder / FILE).exists():
            return cls(Store(folder))
        try:
            batch = json.loads((folder / MANIFEST).read_bytes())["about"].get("batch", 1)  # format 1 knew only one
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"{folder / MANIFEST} does not say which batch this is: {error}") from error
        return cls(Store(folder.resolve().parents[1]), batch, folder)

    @cached_property
    def runs(self) -> Any:
        """The table behind runs.csv."""
        return self.runs_with()

    def runs_with(self, *more: str) -> Any:
        """`runs`, with `start_key`, `strategy_key` or `day` if they are asked for."""
        tables = [setting.finished.assign(**self._place(setting)) for setting in self.settings]
        runs = pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
        runs["training_seed"] = runs["training_seed"].astype("Int64")
        trained = ["training_seed"] if runs["training_seed"].notna().any() else []
        swept = map(self._column, self.swept)
        return runs[["scenario", "strategy", "start", "seed", *trained, *swept, *self.scores, *more]]

    @cached_property
    def summary(self) -> Any:
        """The table behind summary.csv."""
        rows = [
            self._place(setting) | _summary_row(setting, label) for setting in self.settings for label in setting.rows
        ]
        return pd.DataFrame(rows, columns=None if rows else ["scenario", "strategy"])

    def _place(self, setting: Setting) -> dict[str, Any]:
        return {"scenario": setting.scenario} | {self._column(key): setting.changes.get(key) for key in self.swept}

    def _column(self, swept: str) -> str:
        return f"sweep.{swept}" if swept in RUN_COLUMNS or swept in self.scores else swept


def _summary_row(setting: Setting, label: str) -> dict[str, Any]:
    baseline = setting.strategies[0]
    unit, units = setting.unit(label)
    row: dict[str, Any] = {"strategy": label, "baseline": baseline, "runs": setting.run_count(label)}
    row |= {"unit": unit, "units": units}
    for score in setting.scores:
        estimates = {
            score: setting.mean(label, score),
            f"{score}_diff": setting.difference(label, baseline, score),
            f"{score}_pct": setting.percent(label, baseline, score),
        }
        for name, interval in estimates.items():
            row |= {name: interval.value, f"{name}_low": interval.low, f"{name}_high": interval.high}
    return row
