"""What a worker is asked to do: play a run, or train a model."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dds.batch.plan import Stage
from dds.batch.players import Lesson, Player
from dds.batch.serving import Parcel
from dds.batch.workers import Pool
from dds.kernel.play import play
from dds.kernel.simulation import Simulation
from dds.learning.learner import Learner
from dds.learning.training import curve_path, last_path, train
from dds.results.digest import Replay, digest
from dds.results.store import Record, pack
from dds.scenario.scenario import Scenario
from dds.space.city import City

TABLES = ("orders", "drivers")


@dataclass(frozen=True)
class Wanted:
    """What is kept of a run, beside its scores."""

    digest: bool = False
    replay: bool = False
    tables: bool = False


class Shipping:
    """Packs each job's city, setting, and player or lesson. A city with a map is large, and settings share it."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._stage: Stage | None = None
        self._own: dict[str, Parcel] = {}

    def parcels(self, stage: Stage, key: str, value: Player | Lesson) -> tuple[Parcel, ...]:
        city = stage.scenario.city
        if self._stage is None or self._stage.scenario.city is not city:
            self._city = self._pool.parcel(f"city {id(city)}", city)
        if self._stage is not stage:
            self._setting = self._pool.parcel(f"setting {id(stage.scenario)}", stage.scenario, city)
            self._stage, self._own = stage, {}
        if key not in self._own:
            self._own[key] = self._pool.parcel(key, value)
        return self._city, self._setting, self._own[key]


def play_run(
    tell: Any, city: City, scenario: Scenario, player: Player, label: str, start: datetime, seed: int, wanted: Wanted
) -> Record:
    replay = Replay() if wanted.replay else None
    result = play(Simulation(scenario, seed, start), player.strategy, label, replay.watch if replay else None)
    tables = None
    if wanted.tables:
        from dds.results.tables import as_csv

        tables = {name: as_csv(getattr(result, name)) for name in TABLES}
    return Record(
        json.dumps(result.scores),
        pack(digest(result)) if wanted.digest else None,
        pack(replay.arrays(result)) if replay else None,
        tables,
    )


def train_model(
    tell: Callable[[Any], None], city: City, scenario: Scenario, lesson: Lesson, out: Path | None, device: str
) -> dict[str, bytes]:
    """Train into `out`. With none, as on another machine, return the files by name."""
    if out:
        learner = lesson.half.build()
        assert isinstance(learner, Learner)
        train(learner, scenario, out, lesson.episodes, lesson.seed, device, lambda row: tell(row["episode"]))
        return {}
    with TemporaryDirectory() as folder:
        out = Path(folder) / lesson.files["best"]
        train_model(tell, city, scenario, lesson, out, device)
        return {path.name: path.read_bytes() for path in (out, last_path(out), curve_path(out))}
