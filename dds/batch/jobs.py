"""What a worker is asked to do: play a run, or train a model."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dds.batch.digest import Replay, digest
from dds.batch.players import Lesson, Player
from dds.batch.store import Record, pack
from dds.kernel.play import play
from dds.kernel.simulation import Simulation
from dds.learning.learner import Learner
from dds.learning.training import curve_path, last_path, train
from dds.scenario.scenario import Scenario

TABLES = ("orders", "drivers")


@dataclass(frozen=True)
class Wanted:
    """What is kept of a run, beside its scores."""

    digest: bool = False
    replay: bool = False
    tables: bool = False


def play_run(
    tell: Any, scenario: Scenario, player: Player, label: str, start: datetime, seed: int, wanted: Wanted
) -> Record:
    replay = Replay() if wanted.replay else None
    result = play(Simulation(scenario, seed, start), player.strategy, label, replay.watch if replay else None)
    tables = None
    if wanted.tables:
        from dds.batch.tables import as_csv

        tables = {name: as_csv(getattr(result, name)) for name in TABLES}
    return Record(
        json.dumps(result.scores),
        pack(digest(result)) if wanted.digest else None,
        pack(replay.arrays(result)) if replay else None,
        tables,
    )


def train_model(
    tell: Callable[[Any], None], scenario: Scenario, lesson: Lesson, out: Path | None, device: str
) -> dict[str, bytes]:
    """Train into `out`. With none, as on another machine, return the files by name."""
    if out:
        learner = lesson.half.build()
        assert isinstance(learner, Learner)
        train(learner, scenario, out, lesson.episodes, lesson.seed, device, lambda row: tell(row["episode"]))
        return {}
    with TemporaryDirectory() as folder:
        out = Path(folder) / lesson.files["best"]
        train_model(tell, scenario, lesson, out, device)
        return {path.name: path.read_bytes() for path in (out, last_path(out), curve_path(out))}
