"""Playing each run of a plan that the store lacks."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import product
from typing import NamedTuple
from uuid import uuid4

from dds.batch.plan import PlannedSetting, shared_scenario
from dds.batch.results_folder import Folder
from dds.batch.staleness import Revision, Revisions, revised
from dds.calibrate.long_pickups import long_pickups
from dds.kernel.play_night import play
from dds.kernel.simulation import Simulation
from dds.plugins import run_keys
from dds.plugins.spec import Spec
from dds.results.digest import digest
from dds.results.replay import Replay
from dds.results.store import LONG_PICKUPS, RunKey, Store, StoredRun, pack, trace_stem
from dds.scenario.scenario import Scenario
from dds.user_code.file_reads import Reads
from dds.workers.pool import Job, Pool, Shared
from dds.workers.worker import Failed

_COMMIT_EVERY_S = 0.2  # a commit waits for the disk, which takes longer than a small run


class _Run(NamedTuple):
    key: RunKey
    start: datetime
    strategy: int
    """Its place among the setting's strategies."""
    replay: bool


Unplayed = dict[PlannedSetting, list[_Run]]


@dataclass(frozen=True)
class Runs:
    """The runs of a plan whose learners have their models. With no `folder`, only the scores are kept."""

    plan: list[PlannedSetting]
    store: Store
    revisions: Revisions
    pool: Pool
    folder: Folder | None = None
    trace: bool = False
    timeout_s: float | None = None

    @property
    def count(self) -> int:
        return sum(setting.run_count for setting in self.plan)

    def revision(self, setting: PlannedSetting, spec: Spec) -> Revision | None:
        return self.revisions.current(run_keys.of_strategy(spec), spec, run_keys.user_files(setting.scenario))

    def strategy_key(self, setting: PlannedSetting, spec: Spec) -> str:
        return revised(run_keys.of_strategy(spec), self.revision(setting, spec))

    def unplayed(self, batch: int) -> tuple[Unplayed, int]:
        """What is to be played, and how many runs are done. Those of a failed training fail here, under the `batch`."""
        unplayed, done = Unplayed(), self.count
        for setting, run in self._unplayed():
            done -= 1
            if failures := [half.failure for half in setting.strategies[run.strategy].halves if half.failure]:
                self.store.save_failure(batch, run.key, *failures[0])
            else:
                unplayed.setdefault(setting, []).append(run)
        self.store.commit()
        return unplayed, done

    def play(self, batch: int, advance: Callable[[int], None], unplayed: Unplayed | None = None) -> None:
        """Save each run as it ends, and each failure under the number of the `batch`."""
        if unplayed is None:
            unplayed, done = self.unplayed(batch)
            advance(done)
        committed_s = time.monotonic()
        for ended in self.pool.run(self._jobs(unplayed)) if unplayed else ():
            for (key, revision), outcome in ended:
                self._save(batch, key, revision, outcome)
            if time.monotonic() - committed_s >= _COMMIT_EVERY_S:
                self.store.commit()
                committed_s = time.monotonic()
            advance(len(ended))
        self.store.commit()

    def _unplayed(self) -> Iterator[tuple[PlannedSetting, _Run]]:
        """Night by night, so that a batch cut short still compares all strategies. Equal runs come once."""
        seeds_of, replays = cache(self._finished), set[RunKey]()
        for setting in self.plan:
            labels = [spec.label for spec in setting.strategies]
            strategy_keys = [self.strategy_key(setting, spec) for spec in setting.strategies]
            for start in setting.starts:
                start_key = setting.start_key(start)
                for seed, (at, strategy_key) in product(setting.seeds, enumerate(strategy_keys)):
                    key, known = RunKey(start_key, strategy_key, seed), seeds_of(start_key, strategy_key)
                    is_shown = setting.keeps_replay and (start, seed) == (setting.starts[0], setting.seeds[0])
                    replay = (
                        is_shown and at == labels.index(labels[at]) and not (key in replays or self.store.replay(key))
                    )
                    if replay:
                        replays.add(key)
                    if replay or seed not in known:
                        known.add(seed)
                        yield setting, _Run(key, start, at, replay)

    def _finished(self, start_key: str, strategy_key: str) -> set[int]:
        seeds = self.store.seeds(start_key, strategy_key)
        if self.folder and self.trace:
            return {seed for seed in seeds if self.folder.has_trace(RunKey(start_key, strategy_key, seed))}
        return seeds

    def _jobs(self, unplayed: Unplayed) -> Iterator[tuple[tuple[RunKey, Revision | None], Job]]:
        shared, batch = dict[int, Shared](), uuid4()  # a pool may still hold another batch's strategies
        for setting, runs in unplayed.items():
            scenario = shared_scenario(setting)
            revisions = [self.revision(setting, spec) for spec in setting.strategies]
            for key, start, at, replay in runs:
                spec = setting.strategies[at]
                if at not in shared or shared[at].key != f"{batch} {key.strategy}":
                    shared[at] = Shared(f"strategy {at}", spec, f"{batch} {key.strategy}")
                kept = _Kept(bool(self.folder), replay, trace_stem(key) * self.trace, setting.pickup_limit_s)
                job = Job(_play, (scenario, shared[at]), (spec.label, start, key.seed, kept), self.timeout_s)
                yield (key, revisions[at]), job

    def _save(self, batch: int, key: RunKey, revision: Revision | None, outcome: "Failed | _Played") -> None:
        if isinstance(outcome, Failed):
            self.store.save_failure(batch, key, *outcome)
            return
        self.revisions.note(revision, outcome.reads)
        self.store.save(key, outcome.record)
        if self.folder:
            self.folder.write_trace(key, outcome.trace)


class _Kept(NamedTuple):
    """What is kept of a run beside its scores."""

    digest: bool
    replay: bool
    trace: str
    """The stem of its trace files, or empty if none are kept."""
    pickup_limit_s: float | None


class _Played(NamedTuple):
    record: StoredRun
    trace: dict[str, bytes]
    reads: Reads


def _play(scenario: Scenario, spec: Spec, label: str, start: datetime, seed: int, kept: _Kept) -> _Played:
    """A worker's job."""
    replay, trace, timezone = Replay() if kept.replay else None, {}, scenario.settings.timezone
    with Reads().watching() as reads, spec.isolated() as strategy:
        result = play(Simulation(scenario, seed, start), strategy, label, replay.watch if replay else None)
    if kept.trace:
        from dds.results.safe_csv import as_csv
        from dds.results.traces import trace_tables

        trace = {name: as_csv(table) for name, table in trace_tables(result, timezone, kept.trace).items()}
    scores = result.scores | ({LONG_PICKUPS: long_pickups(result, kept.pickup_limit_s)} if kept.pickup_limit_s else {})
    arrays = pack(digest(result, timezone)) if kept.digest else None, pack(replay.arrays(result)) if replay else None
    return _Played(StoredRun(json.dumps(scores), *arrays), trace, reads)
