"""The row `bound` of a batch: each night's hindsight bound, worked out by the workers and stored like a run."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import product

from dds.batch.plan import PlannedSetting, shared_scenario
from dds.batch.play_plan import Runs
from dds.batch.staleness import Revision, revised
from dds.errors import InputError
from dds.plugins import run_keys
from dds.plugins.find import find
from dds.results.store import BOUND, RunKey, StoredRun
from dds.scenario.scenario import Scenario
from dds.user_code.file_reads import Reads
from dds.workers.pool import Job, Pool
from dds.workers.progress import Progress
from dds.workers.worker import Failed


def check_bounded(plan: list[PlannedSetting], score: str) -> None:
    from dds.analysis.bound import BOUNDED_SCORES

    if score not in BOUNDED_SCORES:
        raise InputError(f"--bound: there is no bound on {score}; use --score with one of {', '.join(BOUNDED_SCORES)}")
    if any(spec.label == BOUND for setting in plan for spec in setting.strategies):
        raise InputError(f"--bound adds the row {BOUND}, so give the strategy of that name another `name`")


@dataclass(frozen=True)
class Bounds:
    """The bounds on one `score`, for the nights of some `runs`."""

    runs: Runs
    score: str

    def key(self, setting: PlannedSetting) -> str:
        """The key under which the store keeps a setting's bounds, as if they were a strategy's runs."""
        return revised(self._plain_key, self._revision(setting))

    def work_out(self, batch: int, pool: Pool, progress: Progress) -> None:
        """Save each bound that the store lacks, and each failure under the number of the `batch`."""
        store, lacking, seen = self.runs.store, dict[PlannedSetting, list[tuple[RunKey, datetime]]](), set[RunKey]()
        for setting in self.runs.plan:
            own_key = self.key(setting)
            stored = {start: store.seeds(setting.start_key(start), own_key) for start in setting.starts}
            for start, seed in product(stored, setting.seeds):
                if seed not in stored[start] and (key := RunKey(setting.start_key(start), own_key, seed)) not in seen:
                    seen.add(key)
                    lacking.setdefault(setting, []).append((key, start))

        def jobs() -> Iterator[tuple[tuple[RunKey, Revision | None], Job]]:
            for setting in lacking:
                scenario = shared_scenario(setting)
                for key, start in lacking[setting]:
                    yield (key, self._revision(setting)), Job(_bound, (scenario,), (start, key.seed, self._score))

        with progress.counting("Bounds", len(seen)) as advance:
            for ended in pool.run(jobs()) if lacking else ():
                for (key, revision), outcome in ended:
                    if isinstance(outcome, Failed):
                        store.save_failure(batch, key, *outcome)
                    else:
                        self.runs.revisions.note(revision, outcome[1])
                        store.save(key, outcome[0])
                store.commit()
                advance(len(ended))

    @property
    def _score(self) -> str:
        return "served" if self.score == "response_rate" else self.score

    @property
    def _plain_key(self) -> str:
        return run_keys.fingerprint(BOUND, self._score)

    def _revision(self, setting: PlannedSetting) -> Revision | None:
        """The night may depend on what a generator reads."""
        files = run_keys.user_files(setting.scenario)
        return (
            self.runs.revisions.current(self._plain_key, replace(find("stay"), label=BOUND), files) if files else None
        )


def _bound(scenario: Scenario, start: datetime, seed: int, score: str) -> tuple[StoredRun, Reads]:
    """A worker's job."""
    from dds.analysis.bound import bound

    with Reads().watching() as reads:
        night = scenario.night(seed, start)
    scores = {"orders": len(night.orders), score: bound(night, score=score)}
    if score == "served" and len(night.orders):
        scores["response_rate"] = scores["served"] / len(night.orders)
    return StoredRun(json.dumps(scores)), reads
