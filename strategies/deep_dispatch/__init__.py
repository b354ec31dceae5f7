"""Deep dispatching (Liu and others 2022): one Q-network sends idle drivers, one after another, to nearby zones."""

from collections.abc import Iterator
from typing import Any, ClassVar

import dds
from dds.arrays import Floats
from dds.strategies.rl.off_policy_base import BatchSize, OffPolicyLearner, Share, Weight


class DeepDispatch(OffPolicyLearner):
    """One Q-network, fed supply and demand, sends idle drivers in turn and updates the supply after each."""

    hold: dds.Duration = 300.0  # how long a driver rides towards a zone before choosing again
    horizon: dds.Duration = 1800.0  # how far ahead expected demand counts
    cost_weight: Weight = 0.1  # multiplies every driver's move cost
    batch: BatchSize = 256
    epsilon: Share = 0.05  # the share of random targets in later episodes

    default_episodes: ClassVar[int] = 300

    def train(self, history: dds.History) -> Iterator[dict[str, Any]]:
        from dds.strategies.deep_dispatch.trainer import Trainer

        return Trainer(self, history).checkpoints()

    def load(self, checkpoint: dict[str, Any]) -> None:
        from dds.strategies.deep_dispatch.policy import Policy

        self.checkpoint = checkpoint
        self.policy = Policy.saved(checkpoint, self.history, self.horizon, self.hidden)

    def decide(self, view: dds.View) -> dds.Moves:
        return dds.Moves(view.drivers.id, self.policy.points(view.drivers, self.policy.choose(view, view.drivers)[1]))

    def steer(self, nights: dds.VectorSimulation, drivers: Any) -> Floats:
        return self.policy.targets(nights, drivers, self.policy.choose(nights, drivers)[1])
