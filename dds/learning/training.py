"""Training any learner: validation, the best model and the last, the learning curve, and resuming."""

import csv
import hashlib
import io
import math
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from pydantic_core import PydanticSerializationError, to_jsonable_python

from dds.errors import InputError
from dds.files import write_atomically
from dds.kernel.strategy_options import option_types, option_values
from dds.learning.learner import Learner, Training
from dds.learning.model import Checkpoint, Model, describe_city, read_model, write_model
from dds.scenario.scenario import Scenario

Row = dict[str, float]
_VALIDATED = ("served", "response_rate", "income", "reposition_km")


def last_path(out: Path) -> Path:
    """Where the last model lies, beside the best one."""
    return out.with_suffix(".last.npz")


def curve_path(out: Path) -> Path:
    return out.with_suffix(".curve.csv")


def plot_path(out: Path) -> Path:
    return out.with_suffix(".curve.html")


def check_device(learner: type, device: str) -> None:
    """Refuse a device that torch cannot compute on here, if the learner uses torch."""
    if device not in ("auto", "cpu") and "torch" in getattr(learner, "needs", ()):
        import torch

        try:
            torch.ones(1, device=device).cpu()
        except Exception:  # each backend has an error of its own
            raise InputError(f"torch cannot use the device {device!r} here; try auto, cpu or cuda") from None


def train(
    learner: Learner,
    scenario: Scenario,
    out: Path,
    episodes: int | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Callable[[Row], object] | None = None,
    say: Callable[[str], None] | None = None,
    source: str = "",
) -> Path:
    """Train on the scenario's history and write the best model to `out`. `progress` gets each row of the curve,
    with its validation `score`.

    The same call resumes, or goes on to more episodes. Another training's files at `out` are renamed, never lost.
    `source` stands for the learner's code and the scenario's content: when it changes, this is another training.
    """
    learner.check_installed()
    check_device(type(learner), device)
    if learner.model:
        raise InputError(f"training makes a model, so leave out the option model={learner.model}")
    episodes = learner.default_episodes if episodes is None else episodes
    job = _Job(learner, scenario, Path(out), episodes, seed, source)
    try:
        job.out.parent.mkdir(parents=True, exist_ok=True)
        (lock := job.out.with_name(f".{job.out.name}.lock")).touch()
        with FileLock(lock, timeout=0):
            job.run(device, progress or (lambda row: None), say or (lambda text: None))
    except Timeout:
        raise InputError(f"another training is writing to {out}") from None
    except OSError as error:
        if not str(error.filename).startswith(str(job.out.parent)):
            raise
        raise InputError(f"{out} cannot be written: {error.strerror} ({error.filename})") from error
    return job.out


class _Job:
    def __init__(self, learner: Learner, scenario: Scenario, out: Path, episodes: int, seed: int, source: str) -> None:
        self.learner, self.out, self.episodes, self.seed = learner, out, episodes, seed
        self.history = scenario.history()
        self.history.require()
        self.about = {
            "strategy": type(learner).__name__,
            "options": _plain_options(learner),
            "scenario": scenario.name,
            "city": describe_city(scenario.city),
            "days": [str(day) for day in self.history.starts if day != self.history.rules.start],
            "seed": seed,
            "episodes": episodes,
            "identity": _identity(learner, seed, source),
        }
        self.curve: list[Row] = []
        self.best_score = -math.inf

    def run(self, device: str, progress: Callable[[Row], object], say: Callable[[str], None]) -> None:
        last = self._resumable(say)
        done = last.about["episode"] if last else 0
        if last and (done >= self.episodes or last.about.get("ended") == self.episodes):
            say(f"{self.out} is already trained")
            return
        trainer = self.learner.in_training(Training(self.episodes, self.seed, device, done))
        trainer.prepare(self.history.training)
        if last:
            say(f"Resuming after episode {done}")
            trainer.load(last.checkpoint)
        for checkpoint in trainer.train(self.history.training):
            if not isinstance(checkpoint, dict):
                raise InputError(f"{self.about['strategy']}.train must yield dicts, not {type(checkpoint).__name__}")
            done = int(checkpoint.get("episode", done + 1))
            last = self._keep(checkpoint, done)
            progress(self.curve[-1] | {"score": last.about["score"]})
            if done >= self.episodes:
                return
        if last is None:
            raise InputError(f"{self.about['strategy']}.train yielded no checkpoint")
        write_model(last_path(self.out), Model(last.checkpoint, last.about | {"ended": self.episodes}))

    def _resumable(self, say: Callable[[str], None]) -> Model | None:
        """The last model of this same training, if there is one."""
        best, last = (read_model(path) if path.exists() else None for path in (self.out, last_path(self.out)))
        if best and last and self._is_ours(best) and self._is_ours(last):
            self.curve, self.best_score = last.about["curve"], best.about["score"]
            return last
        if best or last:
            names = (self.out.with_stem(f"{self.out.stem}.old{number}") for number in count(1))
            aside = next(name for name in names if not (name.exists() or last_path(name).exists()))
            for path_of in (Path, last_path, curve_path, plot_path):
                with suppress(FileNotFoundError):
                    path_of(self.out).rename(path_of(aside))
            say(f"{self.out} held another training, which is now {aside}")
        return None

    def _is_ours(self, model: Model) -> bool:
        episodes = min(model.about["episode"], model.about["episodes"])
        return bool(model.about["identity"] == self.about["identity"] and episodes <= self.episodes)

    def _keep(self, checkpoint: Checkpoint, episode: int) -> Model:
        """Validate a checkpoint, and write it as the last model and, if it is, as the best."""
        trained = self.learner.with_model(Model(checkpoint, self.about).playable())
        scores = trained.play_validation(self.history.validation)
        score = float(np.nan_to_num(self.learner.validation_score(scores), nan=-np.finfo(float).max))
        self.curve.append({"episode": episode} | {name: scores[name] for name in _VALIDATED} | _drawn(checkpoint))
        last = Model(checkpoint, self.about | {"episode": episode, "score": score, "curve": self.curve})
        if score > self.best_score:
            self.best_score = score
            write_model(self.out, last.playable())
        write_model(last_path(self.out), last)
        write_atomically(curve_path(self.out), _as_csv(self.curve))
        return last


def _drawn(checkpoint: Checkpoint) -> Row:
    """The numbers that a learner wants on the curve."""
    return {
        name.removeprefix("curve/"): float(value)
        for name, value in checkpoint.items()
        if (name.endswith("loss") or name.startswith("curve/")) and isinstance(value, Real)
    }


def _as_csv(curve: list[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in curve for name in row)))
    writer.writeheader()
    writer.writerows(curve)
    return text.getvalue().encode()


def _plain_options(learner: Learner) -> dict[str, Any]:
    options = {}
    for name in option_types(type(learner)).keys() - {"model"}:
        with suppress(PydanticSerializationError):  # an object given from Python must be given again
            options[name] = to_jsonable_python(getattr(learner, name))
    return dict(sorted(options.items()))


def _identity(learner: Learner, seed: int, source: str) -> str:
    return hashlib.sha256(f"{option_values(learner)}{seed}{source}".encode()).hexdigest()
