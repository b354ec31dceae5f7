"""The description of a batch that its folder keeps. `Results` finds the batch's runs through it."""

import platform
import shlex
import sys
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from dds.batch.plan import Stage
from dds.results.digest import facts
from dds.results.store import FORMAT
from dds.version import VERSION

_LIBRARIES = ("numpy", "scipy", "numba", "simpy", "h3", "duckdb", "pandas", "pulp", "highspy", "torch")


def describe(plan: list[Stage], score: str, stored: bool) -> dict[str, Any]:
    about = {
        "format": FORMAT,
        "dds": VERSION,
        "created": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC",
        "command": shlex.join(["dds", *sys.argv[1:]]) if sys.argv[1:2] == ["run"] else "dds.evaluate(...)",
        "versions": _versions() if stored else {},
    }
    settings = [_setting(stage) | {"facts": facts(stage.scenario) if stored else {}} for stage in plan]
    return {"about": about, "score": score, "settings": settings}


def _setting(stage: Stage) -> dict[str, Any]:
    scenario = stage.scenario
    return {
        "scenario": stage.name,
        "label": stage.label,
        "description": scenario.settings.description,
        "changes": stage.changes,
        "values": {key: value for key, value in scenario.document.values.items() if key not in ("strategies", "seeds")},
        "sha256": stage.sha256,
        "dirt": list(map(str, scenario.dirt)),
        "notes": scenario.notes,
        "recorded": bool(scenario.settings.orders.file),
        "seeds": stage.seeds,
        "worlds": [_world(stage, start) for start in scenario.starts],
        "players": [
            {
                "strategy": player.label,
                "training_seed": player.training_seed,
                "key": player.key,
                "models": [f"models/{lesson.files[lesson.keep]}" for lesson in player.lessons.values()],
            }
            for player in stage.players
        ],
    }


def _world(stage: Stage, start: datetime) -> dict[str, Any]:
    """Seed `n` plays the orders of `days[n % len(days)]`."""
    scenario = stage.scenario
    days = scenario.history(start).starts if scenario.settings.nights == "history" else []
    return {"start": str(start), "key": stage.world(start), "days": list(map(str, dict.fromkeys(days or [start])))}


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
