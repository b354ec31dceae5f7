"""Order dispatching by order-vehicle distribution matching (Zhou and others, 2019)."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

from pydantic import Field

import dds
from dds.strategies.kl.policy import Policy
from dds.strategies.spacetime import refuses


class IL(dds.Learner):
    """Independent Q-learning: idle drivers draw orders by one network's values."""

    discount: Annotated[float, Field(gt=0, lt=1)] = 0.95  # for each period of about 10 minutes
    temperature: Annotated[float, Field(ge=0.001, le=1000)] = 0.05  # of the Boltzmann policy, in mean fares
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.005  # at first; it falls to 0 over the episodes
    replays: Annotated[int, Field(ge=1)] = 6  # past nights learnt from after each episode
    refuse: bool = True  # leave an order that is worth less than waiting; false makes as many matches as it can

    default_episodes: ClassVar[int] = 60
    validation_nights: ClassVar[int] = 10
    needs: ClassVar[tuple[str, ...]] = ("torch",)

    _checkpoint: dict[str, Any] | None = None

    def load(self, checkpoint: dict[str, Any]) -> None:
        refuse = refuses(self, checkpoint)
        self._checkpoint, self.policy = checkpoint, Policy.of_checkpoint(checkpoint, self.temperature, refuse)

    def match(self, view: dds.View) -> dds.Matches | None:
        return self.policy.match(view)

    def train(self, history: dds.History) -> Iterator[dict[str, Any]]:
        return self._train(history, kl_weight=0.0)

    def validation_score(self, scores: dict[str, float]) -> float:
        return scores["income"]

    def _train(self, history: dds.History, kl_weight: float) -> Iterator[dict[str, Any]]:
        from dds.strategies.kl.trainer import Trainer

        if not self.training.done:
            self.policy = Policy.untrained(history, self.discount, self.temperature, self.training.seed, self.refuse)
        trainer = Trainer(self.policy, kl_weight, self.learning_rate, self.replays, self.training.device)
        return trainer.train(history, self.training.episodes, self.training.seed, self._checkpoint)


class KL(IL):
    """Q-learning that also steers the drivers' distribution towards that of the coming orders."""

    kl_weight: Annotated[float, Field(ge=0, le=1000)] = 0.1  # λ

    def train(self, history: dds.History) -> Iterator[dict[str, Any]]:
        return self._train(history, self.kl_weight)
