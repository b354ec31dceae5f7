"""The description of a batch that its folder keeps. `Results` finds the batch's runs through it."""

import json
import shlex
import sys
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from dds.batch.bound_runs import Bounds
from dds.batch.plan import PlannedSetting
from dds.batch.play_plan import Runs
from dds.plugins import run_keys
from dds.plugins.spec import Spec, description_of
from dds.results.digest import facts
from dds.results.store import FORMAT
from dds.version import VERSION
from dds.workers.progress import Progress


def describe(
    runs: Runs, score: str, progress: Progress, bounds: Bounds | None, search: dict[str, Any] | None
) -> dict[str, Any]:
    """The manifest. Maps and descriptions, which only the report needs, are left out where there is no folder."""
    is_typed = sys.argv[1:2] in (["run"], ["optimize"])
    about = {
        "format": FORMAT,
        "dds": VERSION,
        "created": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC",
        "command": shlex.join(["dds", *sys.argv[1:]])
        if is_typed
        else f"dds.{'optimize' if search else 'evaluate'}(...)",
        "versions": run_keys.versions(),
    }
    settings, maps = [], dict[str, int]()
    with progress.counting("Describing settings", len(runs.plan)) as advance:
        for setting in runs.plan:
            settings.append(entry := describe_setting(setting, runs))
            if bounds:
                entry["bound"] = bounds.key(setting)
            if runs.folder:
                entry["descriptions"] = {spec.label: _description(spec) for spec in setting.strategies}
                entry["facts"] = facts(setting.scenario)
                entry["facts"]["map"] = maps.setdefault(json.dumps(entry["facts"]["map"]), len(maps))
            advance(1)
    manifest = {"about": about, "score": score, "settings": settings, "maps": list(map(json.loads, maps))}
    return manifest | ({"search": as_json(search)} if search else {})


def identity(manifest: dict[str, Any], trace: bool) -> str:
    """Batches with the same identity have the same tables, so the later one resumes the earlier."""
    shown = "label", "description", "seeds", "starts", "strategies", "bound", "uncertain"
    settings = [[each.get(key) for key in shown] for each in manifest["settings"]]
    return run_keys.fingerprint(manifest["score"], trace, settings, manifest.get("search"))


def upgrade(earlier: dict[str, Any], manifest: dict[str, Any]) -> str | None:
    """In words, a change of DDS's version or a core library's between two manifests, after which no run is reused."""
    before, now = ({"DDS": each["about"]["dds"], **each["about"]["versions"]} for each in (earlier, manifest))
    changed = (name for name in now if before.get(name, now[name]) != now[name])
    return next((f"they were played with {name} {before[name]}, and this is {now[name]}" for name in changed), None)


def describe_setting(setting: PlannedSetting, runs: Runs) -> dict[str, Any]:
    scenario = setting.scenario
    return {
        "scenario": setting.experiment.name,
        "label": setting.label,
        "description": scenario.settings.description,
        "changes": setting.changes,
        "sha256": setting.sha256,
        "dirt": list(map(str, scenario.dirt)),
        "notes": scenario.notes,
        "recorded": bool(scenario.settings.orders.file),
        "assumes_cancelling": "cancel_after_match" not in scenario.settings.orders.model_fields_set,
        "pickup_limit_s": setting.pickup_limit_s,
        "uncertain": [as_json(version.changes) for version in setting.versions],
    } | describe_runs(setting, runs)


def describe_runs(setting: PlannedSetting, runs: Runs) -> dict[str, Any]:
    """What finds a setting's runs in the store."""
    return {
        "seeds": setting.seeds,
        "starts": [_start(setting, start) for start in setting.starts],
        "strategies": [
            {
                "strategy": spec.label,
                "training_seed": spec.training_seed,
                "key": runs.strategy_key(setting, spec),
                "models": [
                    f"models/{Path(half.model.name).name}"
                    for half in spec.halves
                    if spec.train and half.model and not half.options.get("model")
                ],
            }
            for spec in setting.strategies
        ],
    }


def as_json(value: Any) -> Any:
    """What was given in Python, as JSON and YAML can hold it."""
    return json.loads(json.dumps(value, default=lambda each: each.tolist() if hasattr(each, "tolist") else str(each)))


@lru_cache(maxsize=256)
def _description(spec: Spec) -> str:
    """The first paragraph of its docstring."""
    if len(spec.halves) == 2:
        first, second = (_description(half) or f"As {half.label} does." for half in spec.halves)
        return f"For orders: {first} For idle drivers: {second}"
    with spec.loaded() as kind:
        return description_of(kind)


def _start(setting: PlannedSetting, start: datetime) -> dict[str, Any]:
    """Seed `n` plays the orders of `days[n % len(days)]`."""
    scenario = setting.scenario
    days = scenario.history(start).starts if scenario.settings.nights == "history" else []
    return {
        "start": str(start),
        "key": setting.start_key(start),
        "days": list(map(str, dict.fromkeys(days or [start]))),
    }
