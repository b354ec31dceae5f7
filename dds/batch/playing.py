"""Playing each run of a plan that the store lacks."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import product
from typing import NamedTuple
from uuid import uuid4

from dds.batch import keys
from dds.batch.folder import TRACE_TABLES, Folder
from dds.batch.plan import PlannedSetting, shared_scenarios
from dds.batch.pool import Job, Pool, Shared
from dds.batch.progress import Progress
from dds.batch.staleness import Revision, Revisions, revised
from dds.batch.worker import Failed
from dds.kernel.play import play
from dds.kernel.simulation import Simulation
from dds.plugins.spec import Spec
from dds.results.digest import Replay, digest
from dds.results.store import Record, RunKey, Store, pack
from dds.scenario.scenario import Scenario
from dds.user_code.file_reads import Reads

_COMMIT_EVERY_S = 0.2  # a commit waits for the disk, which takes longer than a small run


class _Run(NamedTuple):
    key: RunKey
    start: datetime
    strategy: int
    """Its place among the setting's strategies."""
    replay: bool


@dataclass(frozen=True)
class Runs:
    """The runs of a plan whose learners have their models. With no `folder`, only the scores are kept."""

    plan: list[PlannedSetting]
    store: Store
    revisions: Revisions
    folder: Folder | None = None
    trace: bool = False

    def revision(self, setting: PlannedSetting, spec: Spec) -> Revision | None:
        return self.revisions.current(keys.of_strategy(spec), spec, keys.user_files(setting.scenario))

    def strategy_key(self, setting: PlannedSetting, spec: Spec) -> str:
        return revised(keys.of_strategy(spec), self.revision(setting, spec))

    def play(self, batch: int, pool: Pool, progress: Progress, timeout_s: float | None = None) -> None:
        """Save each run as it ends, and each failure under the number of the `batch`."""
        lacking: dict[PlannedSetting, list[_Run]] = {}
        failed = 0
        for setting, run in self._lacking():
            if failures := [half.failure for half in setting.strategies[run.strategy].halves if half.failure]:
                self.store.save_failure(batch, run.key, *failures[0])
                failed += 1
            else:
                lacking.setdefault(setting, []).append(run)
        self.store.commit()
        total = sum(setting.run_count for setting in self.plan) - failed
        if (done := total - sum(map(len, lacking.values()))) and progress.shown:
            progress.say(f"{done:,} of {total:,} runs are done already, or equal to another.")
        committed_s = time.monotonic()
        with progress.counting("Runs", total, done) as advance:
            for ended in pool.run(self._jobs(lacking, timeout_s)) if lacking else ():
                for (key, revision), outcome in ended:
                    self._save(batch, key, revision, outcome)
                if time.monotonic() - committed_s >= _COMMIT_EVERY_S:
                    self.store.commit()
                    committed_s = time.monotonic()
                advance(len(ended))
        self.store.commit()

    def _lacking(self) -> Iterator[tuple[PlannedSetting, _Run]]:
        """Night by night, so that a batch cut short still compares all strategies. Equal runs come once."""
        seeds_of, replays = cache(self._finished), set[RunKey]()
        for setting in self.plan:
            labels, seeds = [spec.label for spec in setting.strategies], setting.experiment.seeds
            strategy_keys = [self.strategy_key(setting, spec) for spec in setting.strategies]
            for start in setting.scenario.starts:
                start_key = setting.start_key(start)
                for seed, (at, strategy_key) in product(seeds, enumerate(strategy_keys)):
                    key, known = RunKey(start_key, strategy_key, seed), seeds_of(start_key, strategy_key)
                    is_shown = setting.keeps_replay and (start, seed) == (setting.scenario.starts[0], seeds[0])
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

    def _jobs(
        self, lacking: dict[PlannedSetting, list[_Run]], timeout_s: float | None
    ) -> Iterator[tuple[tuple[RunKey, Revision | None], Job]]:
        shared, batch = dict[int, Shared](), uuid4()  # a pool may still hold another batch's strategies
        for setting, scenario in zip(lacking, shared_scenarios(lacking), strict=True):
            revisions = [self.revision(setting, spec) for spec in setting.strategies]
            for key, start, at, replay in lacking[setting]:
                spec = setting.strategies[at]
                if at not in shared or shared[at].key != f"{batch} {key.strategy}":
                    shared[at] = Shared(f"strategy {at}", spec, f"{batch} {key.strategy}")
                arguments = spec.label, start, key.seed, bool(self.folder), replay, self.trace
                yield (key, revisions[at]), Job(_play, (scenario, shared[at]), arguments, timeout_s)

    def _save(self, batch: int, key: RunKey, revision: Revision | None, outcome: "Failed | _Played") -> None:
        if isinstance(outcome, Failed):
            self.store.save_failure(batch, key, *outcome)
            return
        self.revisions.note(revision, outcome.reads)
        self.store.save(key, outcome.record)
        if self.folder:
            self.folder.write_trace(key, outcome.trace)


class _Played(NamedTuple):
    record: Record
    trace: dict[str, bytes]
    reads: Reads


def _play(
    scenario: Scenario, spec: Spec, label: str, start: datetime, seed: int, digested: bool, replayed: bool, traced: bool
) -> _Played:
    """A worker's job."""
    replay, trace = Replay() if replayed else None, {}
    with Reads().watching() as reads, spec.isolated() as strategy:
        result = play(Simulation(scenario, seed, start), strategy, label, replay.watch if replay else None)
    if traced:
        from dds.results.safe_csv import as_csv

        trace = {name: as_csv(getattr(result, name)) for name in TRACE_TABLES}
    arrays = pack(digest(result)) if digested else None, pack(replay.arrays(result)) if replay else None
    return _Played(Record(json.dumps(result.scores), *arrays), trace, reads)
