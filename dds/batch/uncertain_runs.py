"""The second part of a batch: each setting's leader, runner-up and baseline play its `uncertain` versions."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from dds.batch import manifest
from dds.batch.play_plan import Runs
from dds.batch.uncertain_versions import distinct
from dds.results.setting import Setting
from dds.results.wording import counted, listed
from dds.scenario.curves import NEVER, Curve
from dds.scenario.scenario import Scenario
from dds.workers.progress import Progress

_AT_ONCE = 48  # versions, each of which holds its recorded nights
_WORDS = {  # key: what it means, when lower, when higher
    "orders.patience": ("customers are {} patient", "less", "more"),
    "orders.cancel_after_match": ("customers cancel {} after a match", "less", "more"),
    "orders.max_wait": ("orders time out {}", "sooner", "later"),
    "orders.count": ("there are {} orders", "fewer", "more"),
    "orders.scale": ("there are {} orders", "fewer", "more"),
    "drivers.count": ("there are {} drivers", "fewer", "more"),
    "drivers.decline": ("drivers decline {} offers", "fewer", "more"),
    "drivers.compliance": ("drivers follow advice {} often", "less", "more"),
    "travel.empty_speed": ("drivers ride {}", "slower", "faster"),
    "travel.loaded_speed": ("trips are {}", "slower", "faster"),
    "travel.detour": ("roads are {} direct", "more", "less"),
    "travel.handover.pickup": ("the handover at a pickup is {}", "shorter", "longer"),
    "travel.handover.dropoff": ("the handover at a drop-off is {}", "shorter", "longer"),
    "matching.radius": ("the matching radius is {}", "smaller", "larger"),
}
_CROSSING = {
    "orders.cancel_after_match": "customers cancel after a match by another curve",
    "drivers.decline": "drivers decline offers by another curve",
}
_MOST_NAMED = 3
_TIMES_S = np.arange(0, 3601, 60)


def play_versions(runs: Runs, batch: int, described: dict[str, Any], progress: Progress) -> None:
    """Each setting of the manifest `described` gains its `versions`."""
    asked, total = [], 0
    for setting, entry in zip(runs.plan, described["settings"], strict=True):
        labels = Setting(entry, runs.store, batch, described["score"]).contenders() if setting.versions else []
        versions = distinct(version.among(labels) for version in setting.versions) if labels else []
        entry["uncertain"], entry["versions"] = [manifest.as_json(version.changes) for version in versions], []
        asked += [(setting, entry, version, labels) for version in versions]
        strategies = sum(spec.label in labels for spec in setting.strategies)
        total += len(versions) * strategies * len(setting.starts) * len(setting.version_seeds)
    try:
        with progress.counting("Runs of other versions", total) as advance:
            for first in range(0, len(asked), _AT_ONCE):
                plan = []
                for setting, entry, version, labels in asked[first : first + _AT_ONCE]:
                    plan.append(played := setting.under(version, labels))
                    about = {
                        "number": version.number,
                        "assumption": in_words(version.changes, setting.scenario, played.scenario),
                        "changes": manifest.as_json(version.changes),
                    }
                    entry["versions"].append(about | manifest.describe_runs(played, runs))
                replace(runs, plan=plan, trace=False).play(batch, advance)
    finally:
        runs.store.update_manifest(batch, described)


def in_words(changes: Mapping[str, Any], main: Scenario, version: Scenario) -> str:
    """What a version assumes, in words that follow "if".

    Of many changes only the first is named: a refit moves every value, and lists first the one that it held.
    """
    named = _MOST_NAMED if len(changes) <= _MOST_NAMED else 1
    phrases = [_phrase(key, changes[key], main, version) for key in list(changes)[:named]]
    return listed(phrases) + f", with {counted(len(changes) - named, 'other change')}" * (len(changes) > named)


def _phrase(key: str, value: Any, main: Scenario, version: Scenario) -> str:
    name, _, option = key.rpartition(":")
    is_plain = not isinstance(value, dict | list | None)
    if key in _WORDS and (change := _change(key, _setting(main, key), _setting(version, key))):
        (pattern, lower, higher), (is_higher, from_s) = _WORDS[key], change
        since = f" when the pickup is over {from_s / 60:.0f} min away" * bool(from_s)
        return pattern.format(higher if is_higher else lower) + since + f" ({value})" * is_plain
    if key in _CROSSING:
        return _CROSSING[key]
    if name:
        return f"{name} plays with {option}={value}"
    return f"{key} is {value if is_plain else 'not set' if value is None else 'different'}"


def _change(key: str, old: Any, new: Any) -> tuple[bool, float] | None:
    """Whether it is higher, and for a curve from what time on. None if it is neither higher nor lower."""
    if key == "orders.patience":  # a curve of it is the share who have given up
        old, new = (each if isinstance(each, float) else (1 - each(_TIMES_S)).sum() * 60 for each in (old, new))
    if isinstance(old, Curve) or isinstance(new, Curve):
        gaps = (new or NEVER)(_TIMES_S) - (old or NEVER)(_TIMES_S)
        differs = np.flatnonzero(np.abs(gaps) > 0.002)
        if not len(differs) or abs(gaps.sum()) < 0.8 * np.abs(gaps).sum():  # the curves cross
            return None
        from_s = float(_TIMES_S[max(differs[0] - 1, 0)])
        return bool(gaps.sum() > 0), from_s * (from_s >= 300)
    old, new = (1.0 if each is None and key == "drivers.compliance" else each for each in (old, new))
    is_cell = key == "matching.radius" and np.inf in (old, new)
    return None if old is None or new is None or old == new or is_cell else (bool(new > old), 0)


def _setting(scenario: Scenario, dotted: str) -> Any:
    value: Any = scenario.settings
    for alias in dotted.split("."):
        value = next(getattr(value, name) for name, field in type(value).model_fields.items() if field.alias == alias)
    return value
