"""Deep dispatching (Liu and others 2022): one Q-network sends idle drivers, one after another, to nearby zones."""

from collections.abc import Iterator
from typing import Any, ClassVar

import dds
from dds.strategies.rld3.settings import Batch, HeldLearner, Share


class DeepDispatch(HeldLearner):
    """One Q-network, fed supply and demand, sends idle drivers in turn and updates the supply after each."""

    hold: dds.Duration = 300.0  # how long a driver rides towards a zone before choosing again
    horizon: dds.Duration = 1800.0  # how far ahead expected demand counts
    batch: Batch = 256
    epsilon: Share = 0.05  # the share of random targets in later episodes

    default_episodes: ClassVar[int] = 300

    def train(self, history: dds.History) -> Iterator[dict[str, Any]]:
        from dds.strategies.rld3.zone_trainer import ZoneTrainer

        return ZoneTrainer(self, history).checkpoints()

    def load(self, checkpoint: dict[str, Any]) -> None:
        from dds.strategies.rld3.zone_policy import ZonePolicy

        self.checkpoint = checkpoint
        self.policy = ZonePolicy.saved(checkpoint, self.history, self.horizon, self.hidden)

    def decide(self, view: dds.View) -> dds.Moves:
        return self.policy.act(view)
