"""Deep dispatching (Liu and others 2022): one Q-network sends idle drivers, one after another, to nearby zones."""

from collections.abc import Iterator
from typing import Any, ClassVar

import dds
from dds.strategies.rld3.episodes import held_steps
from dds.strategies.rld3.settings import Batch, Count, Share, Weight, Whole, Width


class DeepDispatch(dds.Learner):
    """One Q-network, fed supply and demand, sends idle drivers in turn and updates the supply after each."""

    hold: dds.Duration = 300.0  # how long a driver rides towards a zone before choosing again
    horizon: dds.Duration = 1800.0  # how far ahead expected demand counts
    cost_weight: Weight = 0.1  # multiplies every driver's move cost
    gamma: Share = 0.99  # the discount a step
    hidden: Width = 64  # the width of both hidden layers
    learning_rate: Share = 0.003
    update_rate: Share = 0.01  # τ, for the target network
    update_every: Count = 60  # steps
    batch: Batch = 256
    explore: Whole = 20  # the first episodes, in which targets are random
    epsilon: Share = 0.05  # the share of random targets in later episodes

    default_episodes: ClassVar[int] = 300
    validation_nights: ClassVar[int] = 10
    needs: ClassVar[tuple[str, ...]] = ("torch",)

    def prepare(self, history: dds.History) -> None:
        self.history = history
        self.steps = held_steps(self.hold, history.rules)
        self.checkpoint: dict[str, Any] | None = None

    def train(self, history: dds.History) -> Iterator[dict[str, Any]]:
        from dds.strategies.rld3.zone_trainer import ZoneTrainer

        return ZoneTrainer(self, history).checkpoints()

    def load(self, checkpoint: dict[str, Any]) -> None:
        from dds.strategies.rld3.zone_policy import ZonePolicy

        self.checkpoint = checkpoint
        self.policy = ZonePolicy.saved(checkpoint, self.history, self.horizon, self.hidden)

    def reposition(self, view: dds.View) -> dds.Moves | None:
        if round(view.now_s / view.rules.step_s) % self.steps or not len(view.drivers):
            return None
        return self.policy.act(view)
