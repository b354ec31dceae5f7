"""A batch of a results folder, read back: its runs, its comparisons and its failures."""

import json
from collections.abc import Mapping
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dds.errors import InputError
from dds.kernel.scores import RUN_COLUMNS
from dds.results.named_areas import Areas
from dds.results.search import Search
from dds.results.setting import Setting
from dds.results.slices import Slices
from dds.results.store import EARLIER, FILE, MANIFEST, RunKey, Store, trace_stem
from dds.results.sweep import Across, Sweep, sweeps_of

SLICED = "hour", "area", "trip_length", "earnings"


class Results:
    """A stored batch, from `Results.open`.

    `runs`, `summary` and `uncertain` are the DataFrames behind those CSV files. `settings` has a `Setting` for each
    scenario and swept value, `sweeps` compares those, and `search` is the `Search` that the batch confirms, if any.
    """

    def __init__(self, store: Store, batch: int | None = None, folder: Path | None = None) -> None:
        self._home = store.path.parent if store.path else Path()
        self.folder = folder or self._home
        with store.explained():
            if not (latest := store.latest_batch()):
                raise InputError(f"{self.folder} holds no runs yet; run the batch again to resume it")
            manifest = store.manifest(batch := batch or latest.number)
            self.about: dict[str, Any] = manifest["about"]
            self.score: str = manifest["score"]
            self.fits: dict[str, Any] = manifest.get("fits", {})
            """By scenario, the record beside the simulation, where its files record outcomes."""
            self.settings = [Setting(entry, store, batch, self.score) for entry in manifest["settings"]]
        for setting in self.settings:
            if setting.facts:
                setting.facts["map"] = manifest["maps"][setting.facts["map"]]
        played = [each for setting in self.settings for each in (setting, *setting.under_versions)]
        self.failures = [failure for setting in played for failure in setting.failures]
        self.missing = sum(setting.missing for setting in played)
        """How many of the planned runs failed, or have not been played."""
        self.swept = list(dict.fromkeys(key for setting in self.settings for key in setting.changes))
        self.scores = list(dict.fromkeys(name for setting in self.settings for name in setting.scores))
        areas: dict[int, Areas] = {}

        @lru_cache(maxsize=32)  # the tables and the page both ask, and those of a wide sweep would fill the memory
        def slices(setting: Setting) -> Slices:
            if id(drawing := setting.facts["map"]) not in areas:
                areas[id(drawing)] = Areas(drawing)
            own, against = self._paired(setting)
            return Slices(own, areas[id(drawing)], against)

        self.slices = slices
        self.search = Search(manifest["search"], self.settings, self.score, self.fits) if "search" in manifest else None
        """The search whose winner this batch confirms, if `dds optimize` ran it."""

    @classmethod
    def open(cls, folder: str | PathLike[str]) -> "Results":
        """Read the latest batch of a results folder, or one of the folders in its `earlier/`."""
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
        return self._table([setting.finished.assign(**self._place(setting)) for setting in self.settings], [], more)

    @cached_property
    def uncertain(self) -> Any:
        """The table behind uncertain.csv: the runs under other versions of each scenario."""
        about = ["version", "assumption", "changes"]
        tables = [
            played.finished.assign(
                **self._place(setting),
                version=version.number,
                assumption=version.assumption,
                changes=json.dumps(version.changes, ensure_ascii=False),
            )
            for setting in self.settings
            for version, played in zip(setting.versions, setting.under_versions, strict=True)
        ]
        return self._table(tables or [pd.DataFrame(columns=["training_seed"])], about, ())

    @cached_property
    def sweeps(self) -> list[Sweep]:
        """For each strategy of each swept scenario, its settings compared night by night."""
        return [] if self.search else sweeps_of(self.settings, self.score)

    def compare(self, rows: Mapping[str, tuple[Setting, str]]) -> Across:
        """Strategies of any settings that share nights, under labels of your own. The first is the baseline."""
        return Across(rows, self.score)

    @cached_property
    def summary(self) -> Any:
        """The table behind summary.csv."""
        rows = [
            self._place(setting) | _summary_row(setting, label) for setting in self.settings for label in setting.rows
        ]
        return pd.DataFrame(rows, columns=None if rows else ["scenario", "strategy"])

    @cached_property
    def sliced(self) -> dict[str, Any]:
        """The tables behind the `by_` files, such as by_hour.csv, under their names without `.csv`."""
        parts: dict[str, list[dict[str, Any]]] = {by: [] for by in SLICED}
        for setting in self.settings:
            slices, place = self.slices(setting), self._place(setting)
            for by in SLICED:
                for part in slices.tables(by):
                    parts[by].append({key: _repeated(place[key], len(part["strategy"])) for key in place} | part)
        return {f"by_{by}": _joined(each) for by, each in parts.items()}

    def traces(self, table: str = "orders") -> Any:
        """The `orders` or `drivers` of all the runs of a batch with `--trace`, as one DataFrame."""
        runs = self.runs.drop(columns=self.scores).assign(trace=self.trace_stems()).dropna(subset="trace")
        paths = {stem: self._home / f"{stem}.{table}.csv" for stem in runs["trace"]}
        if not (paths and all(path.is_file() for path in paths.values())):
            raise InputError(f"{self.folder} lacks traces of {table}; `dds run --trace` keeps orders and drivers")
        traces = pd.concat(pd.read_csv(path).assign(trace=stem) for stem, path in paths.items())
        return runs.merge(traces, on="trace", suffixes=("_of_run", ""))

    def trace_stems(self) -> list[str | None]:
        """For each row of `runs`, the path of its traces in the folder, without the suffix. A bound has none."""
        runs = self.runs_with("start_key", "strategy_key")
        keys = map(RunKey, runs["start_key"], runs["strategy_key"], runs["seed"])
        return [trace_stem(key) if played else None for key, played in zip(keys, runs["run_s"].notna(), strict=True)]

    @cached_property
    def _choices(self) -> dict[Setting, Across]:
        """Where a setting has one strategy, the choice is between it and other settings."""
        choices: list[Across] = [self.search.comparison] if self.search else list(self.sweeps)
        return {
            setting: choice
            for choice in choices
            for setting in choice.settings.values()
            if choice.strategies and len(setting.planned) == 1
        }

    def _paired(self, setting: Setting) -> tuple[Setting, tuple[str, Setting] | None]:
        """It and the labelled baseline of that choice, on their shared seeds, if they have the same map and nights."""
        if not ((choice := self._choices.get(setting)) and setting.strategies):
            return setting, None
        first = choice.settings[label := choice.strategies[0]]
        if first is setting or first.facts["map"] is not setting.facts["map"]:
            return setting, None
        pair = [each.on_seeds(choice.seeds) for each in (setting, first)]
        own, theirs = (
            each.runs[each.runs["strategy"] == setting.strategies[0]][["start", "seed"]].to_numpy().tolist()
            for each in pair
        )
        return (pair[0], (label, pair[1])) if own and own == theirs else (setting, None)

    def _table(self, tables: list[Any], about: list[str], more: tuple[str, ...]) -> Any:
        runs = pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
        runs["training_seed"] = runs["training_seed"].astype("Int64")
        trained = ["training_seed"] if runs["training_seed"].notna().any() else []
        swept = map(self._column, self.swept)
        return runs.reindex(
            columns=["scenario", "strategy", "start", "seed", *trained, *swept, *about, *self.scores, *more]
        )

    def _place(self, setting: Setting) -> dict[str, Any]:
        return {"scenario": setting.scenario} | {self._column(key): setting.changes.get(key) for key in self.swept}

    def _column(self, swept: str) -> str:
        return f"sweep.{swept}" if swept in RUN_COLUMNS or swept in self.scores else swept


def _repeated(value: Any, count: int) -> Any:
    """Also a list or a mapping, which a sweep may set."""
    column = np.empty(count, object)
    column.fill(value)
    return column


def _joined(parts: list[dict[str, Any]]) -> Any:
    if not parts:
        return pd.DataFrame(columns=["scenario", "strategy"])
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]}).infer_objects()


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
