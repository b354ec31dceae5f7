"""The report of a batch. Python gathers the numbers, and the page's scripts draw them."""

import math
import re
from collections import Counter
from os import PathLike
from pathlib import Path
from typing import Any

from dds.report.document import write_document
from dds.report.replays import pack_replays
from dds.results.results import Results, Setting
from dds.results.slices import Slices
from dds.results.stats import Interval

FILE = "report.html"
SCRIPTS = ("names.js", "scores.js", "cost.js", "sweep.js", "hours.js", "maps.js", "replay.js", "notes.js", "page.js")
SCORES = (
    *("served", "response_rate", "income", "wait_mean_s", "wait_p90_s"),
    *("pickup_km", "reposition_km", "utilisation", "income_gini"),
)
MOST_CAUSES = 50
MOST_MAP_VALUES = 500_000  # about 1.5 MB


def write_report(folder: Results | str | PathLike[str]) -> Path:
    """Write report.html in a results folder, from what the folder holds, and return its path."""
    results = folder if isinstance(folder, Results) else Results.open(folder)
    maps: list[dict[str, Any]] = []
    settings = [_setting(setting, results.slices(setting), maps) for setting in results.settings]
    _drop_late_maps(settings)
    data = {
        "about": results.about,
        "score": results.score if results.score in SCORES else SCORES[0],
        "settings": settings,
        "maps": maps,
        "replays": pack_replays(results.settings),
        "missing": results.missing,
        "failed": len(results.failures),
        "causes": _causes(results),
    }
    title = ", ".join(dict.fromkeys(setting["scenario"] for setting in settings))
    summary = "\n".join(f"{setting['label']}: {setting['verdict']}" for setting in settings)
    write_document(results.folder / FILE, f"{title}: DDS report", "page.html", SCRIPTS, data, summary)
    return results.folder / FILE


def _setting(setting: Setting, slices: Slices, maps: list[dict[str, Any]]) -> dict[str, Any]:
    """Settings that share a city share an entry of `maps`."""
    if setting.facts["map"] not in maps:
        maps.append(setting.facts["map"])
    ranking, families = setting.ranking(), _families(setting.strategies)
    rows = [_row(setting, slices, strategy, families[strategy]) for strategy in ranking]
    # All strategies met the same orders and shifts.
    shared = [{name: row["digest"].pop(name) for name in ("orders", "hex_orders", "on_shift")} for row in rows]
    return {
        "scenario": setting.scenario,
        "description": setting.description,
        "label": setting.label,
        "changes": [[key, str(value)] for key, value in setting.changes.items()],
        "facts": setting.facts | {"map": maps.index(setting.facts["map"])},
        "verdict": setting.headline(),
        "scope": [*setting.cautions(), *setting.scope],
        "strategies": setting.strategies,
        "rows": rows,
        "shared": shared[0] if shared else None,
        "lead": _lead(setting, ranking[0], ranking[1]) if ranking[1:] else None,
    }


def _lead(setting: Setting, leader: str, second: str) -> dict[str, list[float | None]]:
    return {score: _interval(setting.difference(leader, second, score)) for score in SCORES}


def _row(setting: Setting, slices: Slices, strategy: str, family: str) -> dict[str, Any]:
    baseline = setting.strategies[0]
    return {
        "name": strategy,
        "family": family,
        "means": {score: _interval(setting.mean(strategy, score)) for score in SCORES},
        "gains": {score: _interval(setting.percent(strategy, baseline, score)) for score in SCORES},
        "digest": _mean_digest(slices, strategy),
    }


def _mean_digest(slices: Slices, strategy: str) -> dict[str, list[float]]:
    areas = slices.columns("area", strategy)
    means = slices.means[strategy] | {"hex_orders": areas["orders"], "hex_lost": areas["orders"] - areas["served"]}
    # A plain 0 is the shortest JSON, and most hexagons hold it.
    return {name: [value or 0 for value in mean.round(4).tolist()] for name, mean in means.items()}


def _drop_late_maps(settings: list[dict[str, Any]]) -> None:
    """Keep the page of a wide sweep small. Each scenario's first setting keeps its map."""
    room, scenarios = MOST_MAP_VALUES, set()
    for setting in settings:
        room -= sum(len(row["digest"]["hex_lost"]) for row in setting["rows"])
        if room < 0 and setting["scenario"] in scenarios and setting["rows"]:
            del setting["shared"]["hex_orders"]
            for row in setting["rows"]:
                del row["digest"]["hex_lost"]
        scenarios.add(setting["scenario"])


def _families(strategies: list[str]) -> dict[str, str]:
    """Strategies that differ in one option's value share a family, which is their name without that value."""
    blanked = {
        name: [name[: value.start()] + name[value.end() :] for value in re.finditer("=[^:+]*", name)]
        for name in strategies
    }
    sharing = Counter(family for families in blanked.values() for family in families)
    return {name: max([name, *blanked[name]], key=lambda each: max(sharing[each], 1)) for name in strategies}


def _interval(interval: Interval) -> list[float | None]:
    return [float(f"{value:.9g}") if math.isfinite(value) else None for value in interval]


def _causes(results: Results) -> list[dict[str, Any]]:
    """The first failure of each strategy and cause, and how many runs share it."""
    causes: dict[tuple[str, str], dict[str, Any]] = {}
    for failure in results.failures:
        causes.setdefault((failure.strategy, failure.cause), vars(failure) | {"count": 0})["count"] += 1
    return sorted(causes.values(), key=lambda cause: -cause["count"])[:MOST_CAUSES]
