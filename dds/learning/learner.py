"""A strategy that is trained before it is scored."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from dds.errors import InputError
from dds.kernel.play_night import play
from dds.kernel.simulation import Simulation
from dds.kernel.strategy import Strategy
from dds.learning.model import Checkpoint, Model, read_model
from dds.scenario.night import History


@dataclass(frozen=True)
class Training:
    """What a learner's `train` needs to know of the job at hand."""

    episodes: int
    seed: int = 0
    device: str = "auto"
    done: int = 0
    """Episodes finished before an interruption. When above 0, `load` was given the last checkpoint."""


class Learner(Strategy):
    """A strategy with `train` and `load`. DDS does the validation, resuming, curves and model file.

    `self.training` has `episodes`, `seed`, `device` and `done`; when `done` is above 0, `load` was given the last
    checkpoint. A subclass may set `default_episodes` (100), `validation_nights` (5), and `needs`, such as `("torch",)`.

    A checkpoint is a dict of NumPy arrays and plain values, nested at will. `episode` says how many episodes are done
    (by default, one for each checkpoint). Numbers whose names end in `loss` or begin with `curve/` are drawn on the
    learning curve. Entries whose names begin with `resume/` are kept for resuming only.
    """

    model: str | None = None  # a file from `dds train`, or the name of a bundled model

    default_episodes: ClassVar[int] = 100
    validation_nights: ClassVar[int] = 5
    needs: ClassVar[tuple[str, ...]] = ()
    """Modules from the extra `rl` that it imports when it runs."""

    training = Training(default_episodes)
    _model: Model | None = None
    _learning = False

    def train(self, history: History) -> Iterator[Checkpoint]:
        """Learn from `history`, yielding a checkpoint now and then, until `self.training.episodes` are done."""
        raise NotImplementedError(f"{type(self).__name__} needs a train method")

    def load(self, checkpoint: Checkpoint) -> None:
        """Take on a checkpoint's weights. It is called after `prepare`."""
        raise NotImplementedError(f"{type(self).__name__} needs a load method")

    def validation_score(self, scores: dict[str, float]) -> float:
        """What the best checkpoint has most of, given the mean scores of the validation nights."""
        return scores["served"]

    def play_validation(self, history: History) -> dict[str, float]:
        """Mean scores on the first `validation_nights` of `history`. A learner may have a quicker way to play them."""
        runs = [play(Simulation(night), self).scores for night in history.nights(self.validation_nights)]
        return {name: sum(run[name] for run in runs) / len(runs) for name in runs[0]}

    def with_model(self, model: Model) -> Self:
        """This learner, playing a model that is already read."""
        trained = copy.copy(self)
        trained._model = model
        return trained

    def in_training(self, training: Training) -> Self:
        """A fresh copy that is about to learn. Given to `dds.simulate`, it plays as it stands."""
        trainer = self.fresh_copy()
        vars(trainer).update(training=training, _learning=True)
        return trainer

    def trained_model(self) -> Model | None:
        """The model that it plays, read from its file if need be; None if it has yet to be trained."""
        return self._model or (read_model(Path(self.model)) if self.model else None)

    def ready_for(self, history: History) -> Self:
        if self._learning:
            return self.fresh_copy()
        self.check_installed()
        model = self.trained_model()
        if model is None:
            raise InputError(
                f"{type(self).__name__} has no model; make one with `dds train SCENARIO -s STRATEGY --out m.npz` "
                "and give the option model=m.npz"
            )
        model.check_fits(type(self).__name__, history)
        # The options that it was trained with hold, unless they are given anew.
        taught = copy.copy(self)
        taught.__dict__ = model.options_for(type(self)) | vars(self)
        ready = super(Learner, taught).ready_for(history)
        ready.load(copy.deepcopy(model.checkpoint))
        return ready

    @classmethod
    def check_installed(cls) -> None:
        from importlib.util import find_spec

        if missing := [module for module in cls.needs if find_spec(module) is None]:
            raise InputError(
                f"{cls.__name__} needs {' and '.join(missing)}: in the DDS checkout, run pip install '.[rl]'"
            )
