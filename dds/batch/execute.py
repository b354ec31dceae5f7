"""Playing each run of a plan that the store lacks."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from pathlib import Path

from dds.batch.folder import Folder, trace_name
from dds.batch.jobs import TABLES, Shipping, Wanted, play_run
from dds.batch.manifest import describe
from dds.batch.plan import Stage
from dds.batch.players import Player
from dds.batch.progress import Meter
from dds.batch.serving import Failed, Job
from dds.batch.workers import Pool
from dds.results.store import Record, RunKey, Store


@dataclass(frozen=True)
class Batch:
    """With no `folder`, only the scores are kept."""

    plan: list[Stage]
    store: Store
    folder: Folder | None
    meter: Meter
    trace: bool = False
    timeout_s: float | None = None

    def record(self, score: str) -> None:
        """Make this the folder's latest batch."""
        self.store.forget_failures()
        manifest = describe(self.plan, score, stored=bool(self.folder))
        if self.folder:
            self.folder.record(manifest, self.plan)
        else:
            self.store.save_note("batch", manifest)

    def play(self, pool: Pool, untrained: dict[str, Failed]) -> None:
        """Each run is saved as it ends. `untrained` has the trainings that failed, by name."""
        total = sum(stage.run_count for stage in self.plan)
        self._fail_untrained(untrained)
        count = sum(1 for _ in self._lacking())
        if count < total and self.meter.shown and not untrained:
            self.meter.say(f"{total - count:,} of {total:,} runs are done already, or equal to another.")
        if not count:
            return
        with self.meter.counting("Runs", total, total - count):
            for burst in pool.run(self._jobs(pool), lambda key, news: None):
                for key, outcome in burst:
                    self._save(key, outcome)
                self.store.commit()
                self.meter.advance(len(burst))

    def _fail_untrained(self, untrained: dict[str, Failed]) -> None:
        for stage in self.plan:
            for player in stage.players:
                for failed in (untrained[each.name] for each in player.lessons.values() if each.name in untrained):
                    for start, seed in product(stage.scenario.starts, stage.seeds):
                        key = RunKey(stage.world(start), player.key, seed)
                        self.store.save_failure(key, f"its training failed: {failed.cause}", failed.details)
        self.store.commit()

    def _lacking(self) -> Iterator[tuple[RunKey, Stage, Player, datetime, Wanted]]:
        """Night by night, so that a batch cut short still compares all strategies. Equal runs come once."""
        planned: dict[tuple[str, str], set[int]] = {}
        replays: set[RunKey] = set()
        for stage in self.plan:
            players = [player for player in stage.players if player.ready]
            for start in stage.scenario.starts:
                world = stage.world(start)
                for pair in {(world, player.key) for player in players} - planned.keys():
                    planned[pair] = self._finished(*pair)
                for seed, player in product(stage.seeds, players):
                    key = RunKey(world, player.key, seed)
                    first = bool(self.folder) and stage.leads and (start, seed) == stage.first_night
                    replay = first and stage.stands_for_label(player) and key not in replays
                    if replay := replay and not self.store.has_replay(key):
                        replays.add(key)
                    if replay or seed not in planned[world, player.key]:
                        planned[world, player.key].add(seed)
                        yield key, stage, player, start, Wanted(bool(self.folder), replay, self.trace)

    def _finished(self, world: str, player: str) -> set[int]:
        seeds = self.store.seeds(world, player)
        if not (self.folder and self.trace):
            return seeds
        stems = {seed: self.folder.path / trace_name(RunKey(world, player, seed)) for seed in seeds}
        return {seed for seed, stem in stems.items() if all(Path(f"{stem}.{name}.csv").exists() for name in TABLES)}

    def _jobs(self, pool: Pool) -> Iterator[tuple[RunKey, Job]]:
        shipping = Shipping(pool)
        for key, stage, player, start, wanted in self._lacking():
            arguments = (player.label, start, key.seed, wanted)
            yield key, Job(play_run, shipping.parcels(stage, player.key, player), arguments, self.timeout_s)

    def _save(self, key: RunKey, outcome: Record | Failed) -> None:
        if isinstance(outcome, Failed):
            self.store.save_failure(key, outcome.cause, outcome.details)
            return
        self.store.save(key, outcome)
        if self.folder and outcome.tables:
            for name, content in outcome.tables.items():
                self.folder.write(f"{trace_name(key)}.{name}.csv", content)
