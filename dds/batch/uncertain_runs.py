"""The second part of a batch: each setting's leader, runner-up and baseline play its `uncertain` versions."""

from dataclasses import replace
from typing import Any

from dds.batch import manifest
from dds.batch.assumption_words import in_words
from dds.batch.play_plan import Runs
from dds.batch.progress import Progress
from dds.batch.uncertain_versions import distinct
from dds.results.setting import Setting

_AT_ONCE = 48  # versions, each of which holds its recorded nights


def play_versions(runs: Runs, batch: int, described: dict[str, Any], progress: Progress) -> None:
    """Each setting of the manifest `described` gains its `versions`."""
    asked, total = [], 0
    for setting, entry in zip(runs.plan, described["settings"], strict=True):
        labels = Setting(entry, runs.store, batch, described["score"]).contenders() if setting.versions else []
        versions = distinct(version.among(labels) for version in setting.versions) if labels else []
        entry["uncertain"], entry["versions"] = [manifest.plain(version.changes) for version in versions], []
        asked += [(setting, entry, version, labels) for version in versions]
        players = sum(spec.label in labels for spec in setting.strategies)
        total += len(versions) * players * len(setting.starts) * len(setting.version_seeds)
    try:
        with progress.counting("Runs of other versions", total) as advance:
            for first in range(0, len(asked), _AT_ONCE):
                plan = []
                for setting, entry, version, labels in asked[first : first + _AT_ONCE]:
                    plan.append(played := setting.under(version, labels))
                    about = {
                        "number": version.number,
                        "assumption": in_words(version.changes, setting.scenario, played.scenario),
                        "changes": manifest.plain(version.changes),
                    }
                    entry["versions"].append(about | manifest.describe_runs(played, runs))
                replace(runs, plan=plan, trace=False).play(batch, advance)
    finally:
        runs.store.update_manifest(batch, described)
