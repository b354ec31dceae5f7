"""Off-policy training in rounds: play some episodes together, and then make the updates that fell due in them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

import dds
from dds.arrays import Floats
from dds.strategies.rl import networks, rollout
from dds.strategies.rl.off_policy_base import OffPolicyLearner

_CHECKPOINTS, _FEWEST_BETWEEN = 10, 20  # about so many in a long training, and the episodes between two in a short one
_ROUNDS, _TOGETHER = 20, (10, 50)  # for `together=auto`
_UPDATES, _MOST_STEPS = 2000, 600  # for `update_every=auto`


class OffPolicyTrainer(ABC):
    losses: tuple[str, ...]
    """The names of what `update` returns."""
    resumable: dict[str, Any]
    """The networks and optimisers that only resuming needs."""

    def __init__(self, learner: OffPolicyLearner, history: dds.History, fewest_steps: int = 60) -> None:
        """`fewest_steps` is what `update_every=auto` means in a short training."""
        self.learner, self.history, job = learner, history, learner.training
        self.device = networks.choose_device(job.device)
        self.generator = networks.seeded(job.seed, job.done, device=self.device)
        self._together = _or_auto(learner.together, job.episodes // _ROUNDS, _TOGETHER)
        steps = job.episodes * learner.episode_steps
        self._every = _or_auto(learner.update_every, steps // _UPDATES, (fewest_steps, _MOST_STEPS))

    @abstractmethod
    def play(self, nights: list[dds.Night], at_random: bool) -> dict[str, Floats]:
        """Play nights together, remember their transitions, and give their scores."""

    @abstractmethod
    def ready(self) -> bool:
        """Whether there is anything to learn from."""

    @abstractmethod
    def update(self) -> torch.Tensor:
        """One update, from a batch of remembered transitions. It must suit `networks.repeat`."""

    @abstractmethod
    def playable(self) -> dict[str, Any]:
        """The part of a checkpoint that a scored run needs."""

    def checkpoints(self) -> Iterator[dict[str, Any]]:
        """Train for the remaining episodes. Each checkpoint has the mean losses and scores since the one before."""
        job, size = self.learner.training, self._together
        between = size * max(max(job.episodes // _CHECKPOINTS, _FEWEST_BETWEEN) // size, 1)
        for first in range(job.done, job.episodes, between):
            span = range(first, min(first + between, job.episodes))
            with networks.one_thread():
                reports = [self._round(span[i : i + size]) for i in range(0, len(span), size)]
            means = {name: float(np.mean([report[name] for report in reports])) for name in reports[0]}
            yield self.playable() | networks.to_arrays(self.resumable) | means | {"episode": span.stop}

    def _round(self, episodes: range) -> dict[str, float]:
        learner, exploring = self.learner, max(self.learner.explore - episodes.start, 0)
        played = [
            self.play(nights, at_random)
            for part, at_random in ((episodes[:exploring], True), (episodes[exploring:], False))
            for nights in rollout.in_batches(map(self.history.night, part))
        ]
        for part in self.resumable.values():
            if learner.anneal and isinstance(part, networks.Adam):
                part.rate = part.first_rate * (1 - episodes.start / learner.training.episodes)
        made, due = (episode * learner.episode_steps // self._every for episode in (episodes.start, episodes.stop))
        losses = [0.0] * len(self.losses)
        if due > made and self.ready():
            losses = networks.repeat(self.update, due - made, self.generator, learner.cuda_graph).tolist()
        scores = rollout.mean_scores(played)
        return dict(zip(self.losses, losses, strict=True)) | {
            f"curve/training_{name}": scores[name] for name in ("served", "reposition_km")
        }


def _or_auto(given: int | str, wanted: int, limits: tuple[int, int]) -> int:
    return int(np.clip(wanted, *limits) if given == "auto" else given)
