"""The loop that RLD3 and deep dispatching share: play a round of episodes, then make the updates due in it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

import dds
from dds.strategies import networks
from dds.strategies.rld3.episodes import nights_together, step_count
from dds.strategies.rld3.groups import Fleet
from dds.strategies.rld3.settings import HeldLearner

_ROUND = 10  # episodes
_CHECKPOINTS = 20  # about so many in a long training: validating each takes time


class Rounds(ABC):
    losses: tuple[str, ...]
    """The names of what `step` returns."""
    resumable: dict[str, Any]
    """The networks and optimisers that only resuming needs."""

    def __init__(self, learner: HeldLearner, history: dds.History) -> None:
        self.learner, self.history, self.fleet = learner, history, Fleet(history)
        self.device = networks.choose_device(learner.training.device)
        self.generator = networks.seeded(learner.training.seed, learner.training.done, device=self.device)

    @abstractmethod
    def play(self, nights: list[dds.Night], at_random: bool) -> Iterator[dds.Result]:
        """Play nights together, and remember their transitions."""

    @abstractmethod
    def ready(self) -> bool:
        """Whether there is anything to learn from."""

    @abstractmethod
    def step(self) -> torch.Tensor:
        """One update, from a batch of remembered transitions."""

    @abstractmethod
    def playable(self) -> dict[str, Any]:
        """The part of a checkpoint that a scored run needs."""

    def checkpoints(self) -> Iterator[dict[str, Any]]:
        """Train for the remaining episodes. Each checkpoint has the mean losses and scores since the one before."""
        job = self.learner.training
        every = _ROUND * max(job.episodes // (_ROUND * _CHECKPOINTS), 2)
        for first in range(job.done, job.episodes, every):
            span = range(first, min(first + every, job.episodes))
            with networks.one_thread():
                reports = [self._round(span[i : i + _ROUND]) for i in range(0, len(span), _ROUND)]
            means = {name: float(np.mean([report[name] for report in reports])) for name in reports[0]}
            yield self.playable() | networks.to_arrays(self.resumable) | means | {"episode": span.stop}

    def _round(self, episodes: range) -> dict[str, float]:
        plays = nights_together(self.history, episodes, self.learner.explore)
        scores = [result.scores for nights, at_random in plays for result in self.play(nights, at_random)]
        steps, every = step_count(self.history.rules), self.learner.update_every
        count = episodes.stop * steps // every - episodes.start * steps // every if self.ready() else 0
        losses = torch.zeros(len(self.losses), device=self.device)
        for _ in range(count):
            losses += self.step() / count
        return dict(zip(self.losses, losses.tolist(), strict=True)) | {
            f"curve/training_{name}": float(np.mean([each[name] for each in scores]))
            for name in ("served", "reposition_km")
        }
