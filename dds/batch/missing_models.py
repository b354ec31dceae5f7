"""Training, before a batch's runs, every model that it needs and that its folder lacks."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from dds.batch.plan import PlannedSetting, shared_scenario
from dds.batch.staleness import Revision, Revisions, revised
from dds.files import slug, write_atomically
from dds.learning.learner import Learner
from dds.learning.model import read_model
from dds.learning.training import check_device, curve_path, last_path, train
from dds.plugins import run_keys
from dds.plugins.spec import Spec
from dds.results.store import Store
from dds.scenario.scenario import Scenario
from dds.user_code.file_reads import Reads
from dds.workers.pool import Job, Pool, Shared
from dds.workers.progress import Progress
from dds.workers.worker import Failed


@dataclass(frozen=True)
class _Training:
    """One model to train. The name of its `file` holds a key, so two trainings with the same file are equal."""

    file: Path
    episodes: int
    seed: int
    learner: Spec = field(compare=False)
    setting: PlannedSetting = field(compare=False)
    revision: Revision | None = field(compare=False)


@dataclass(frozen=True)
class Trainer:
    """Trains the models that a plan lacks, and keeps them in the folder `models`."""

    models: Path
    store: Store
    revisions: Revisions
    progress: Progress
    device: str = "auto"

    def with_models(self, plan: list[PlannedSetting], pool: Pool) -> list[PlannedSetting]:
        """The plan with a model for each learner, or else with the `failure` of its training."""
        trainings = {
            (setting, spec, half): self._training(setting, spec, half)
            for setting in plan
            for spec in setting.strategies
            for half in spec.halves
            if spec.train and half.needs_training()
        }
        lacking = [each for each in dict.fromkeys(trainings.values()) if not self._is_done(each)]
        failed, read = self._train_all(lacking, pool) if lacking else {}, cache(read_model)

        def trained(setting: PlannedSetting, spec: Spec, half: Spec) -> Spec:
            if not (training := trainings.get((setting, spec, half))):
                return half
            file = last_path(training.file) if spec.train.keep == "last" else training.file
            if failure := failed.get(training):
                return replace(half, key=file.name, failure=(f"its training failed: {failure.cause}", failure.details))
            return run_keys.with_model(half, read(file))

        return [
            replace(each, strategies=[spec.with_halves(partial(trained, each, spec)) for spec in each.strategies])
            for each in plan
        ]

    def _training(self, setting: PlannedSetting, spec: Spec, half: Spec) -> _Training:
        with half.loaded() as kind:
            assert issubclass(kind, Learner) and spec.training_seed is not None
        episodes, seed = spec.train.episodes or kind.default_episodes, spec.training_seed
        revision = self.revisions.current(half.key, half, run_keys.user_files(setting.scenario))
        key = revised(run_keys.fingerprint(half.key, setting.key, episodes, seed), revision)
        file = self.models / f"{slug(kind.__name__).lower()}-seed{seed}-{key[:16]}.npz"
        return _Training(file, episodes, seed, half, setting, revision)

    def _is_done(self, training: _Training) -> bool:
        file = training.file
        return bool(self.store.note(f"trained {file.stem}")) and file.exists() and last_path(file).exists()

    def _train_all(self, trainings: list[_Training], pool: Pool) -> dict[_Training, Failed]:
        for training in trainings:
            if pool.shares_files:
                with training.learner.loaded() as kind:
                    check_device(kind, self.device)
            self.progress.say(
                f"{training.learner.label} has no model, so it is trained first on the history of "
                f"{training.setting.label}: {training.episodes:,} episodes, training seed {training.seed}."
            )
        self.models.mkdir(exist_ok=True)
        self.store.commit()  # a training that is cut short must find its revision again
        failed, episodes_done = {}, dict[_Training, int]()

        def jobs() -> Iterator[tuple[_Training, Job]]:
            for each in trainings:
                episodes_done[each], out = 0, each.file.absolute() if pool.shares_files else Path(each.file.name)
                arguments = out, each.episodes, each.seed, self.device
                yield each, Job(_train, (shared_scenario(each.setting), Shared("learner", each.learner)), arguments)

        with self.progress.counting("Episodes", sum(each.episodes for each in trainings)) as advance:
            for ended in pool.run(jobs()):
                for training, outcome in ended:
                    advance(training.episodes - episodes_done.pop(training))
                    if isinstance(outcome, Failed):
                        failed[training] = outcome
                    else:
                        self._keep(training, *outcome)
                for training, before in episodes_done.items():
                    episodes_done[training] = _episodes_done(training.file)
                    advance(episodes_done[training] - before)
        return failed

    def _keep(self, training: _Training, files: dict[str, bytes], reads: Reads) -> None:
        for name, content in files.items():
            write_atomically(self.models / name, content)
        self.revisions.note(training.revision, reads)
        self.store.save_note(f"trained {training.file.stem}", True)


def _episodes_done(model: Path) -> int:
    with suppress(OSError), curve_path(model).open(encoding="utf-8") as curve:
        return max((int(row["episode"]) for row in csv.DictReader(curve)), default=0)
    return 0


def _train(
    scenario: Scenario, learner: Spec, out: Path, episodes: int, seed: int, device: str
) -> tuple[dict[str, bytes], Reads]:
    """A worker's job. Given a bare name for `out`, as on another machine, it returns the model's files by name.

    The checkpoint that it resumes from does not count as read.
    """
    if not out.is_absolute():
        with TemporaryDirectory() as folder:
            out = folder / out
            _, reads = _train(scenario, learner, out, episodes, seed, device)
            return {path.name: path.read_bytes() for path in (out, last_path(out), curve_path(out))}, reads
    with Reads().watching() as reads, learner.isolated() as strategy:
        assert isinstance(strategy, Learner)
        train(strategy, scenario, out, episodes, seed, device)
    reads.files = {path: digest for path, digest in reads.files.items() if not Path(path).name.startswith(out.stem)}
    return {}, reads
