"""The row `bound` of a batch: each night's hindsight bound, worked out by the workers and stored like a run."""

import copy
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from dds.batch.plan import PlannedSetting, shared_scenario
from dds.batch.play_plan import Runs
from dds.batch.staleness import Revision, revised
from dds.errors import InputError
from dds.plugins import run_keys
from dds.plugins.find import find
from dds.results.store import BOUND, RunKey, StoredRun
from dds.scenario.replaced_forecast import ForecastChoice
from dds.scenario.scenario import Scenario
from dds.scenario.schema import ForecastSettings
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
        """Save each bound that the store lacks, and each failure under the number of the `batch`.

        A bound does not depend on the forecast. It is stored for the night with history's, and copied to the others.
        """
        store, wanted = self.runs.store, dict[RunKey, set[RunKey]]()
        lacking = dict[PlannedSetting, list[tuple[RunKey, datetime]]]()
        for setting in self.runs.plan:
            own_key, usual = self.key(setting), self._with_usual_forecast(setting)
            for start in setting.starts:
                start_key, usual_key = setting.start_key(start), usual.start_key(start)
                done, known = store.seeds(start_key, own_key), dict(store.scores(usual_key, own_key))
                for seed in (seed for seed in setting.seeds if seed not in done):
                    key, source = RunKey(start_key, own_key, seed), RunKey(usual_key, own_key, seed)
                    if seed in known:
                        store.save(key, StoredRun(json.dumps(known[seed])))
                        continue
                    if source not in wanted:
                        lacking.setdefault(setting, []).append((source, start))
                    wanted.setdefault(source, {source}).add(key)
        store.commit()

        def jobs() -> Iterator[tuple[tuple[RunKey, Revision | None], Job]]:
            for setting in lacking:
                scenario = shared_scenario(setting)
                for key, start in lacking[setting]:
                    yield (key, self._revision(setting)), Job(_bound, (scenario,), (start, key.seed, self._score))

        with progress.counting("Bounds", len(wanted)) as advance:
            for ended in pool.run(jobs()) if lacking else ():
                for (source, revision), outcome in ended:
                    for key in wanted[source]:
                        if isinstance(outcome, Failed):
                            store.save_failure(batch, key, *outcome)
                        else:
                            self.runs.revisions.note(revision, outcome[1])
                            store.save(key, outcome[0])
                store.commit()
                advance(len(ended))

    def _with_usual_forecast(self, setting: PlannedSetting) -> PlannedSetting:
        """Good for its keys only. A lone setting that is not stored shares nothing, and its files may be gone."""
        if not (self.runs.store.path or setting.changes):
            return setting
        scenario = copy.copy(setting.scenario)
        scenario.settings = scenario.settings.model_copy(update={"forecast": ForecastSettings()})
        scenario.forecast = ForecastChoice()
        return replace(setting, key=run_keys.of_scenario(scenario))

    @property
    def _score(self) -> str:
        return "served" if self.score == "response_rate" else self.score

    @property
    def _plain_key(self) -> str:
        return run_keys.fingerprint(BOUND, self._score)

    def _revision(self, setting: PlannedSetting) -> Revision | None:
        """The night may depend on what a generator reads."""
        if not (generator := run_keys.generator_of(setting.scenario)):
            return None
        return self.runs.revisions.current(self._plain_key, replace(find("stay"), label=BOUND), [generator])


def _bound(scenario: Scenario, start: datetime, seed: int, score: str) -> tuple[StoredRun, Reads]:
    """A worker's job."""
    from dds.analysis.bound import bound

    with Reads().watching() as reads:
        night = scenario.night(seed, start)
    scores = {"orders": len(night.orders), score: bound(night, score=score)}
    if score == "served" and len(night.orders):
        scores["response_rate"] = scores["served"] / len(night.orders)
    return StoredRun(json.dumps(scores)), reads
