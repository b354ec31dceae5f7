"""Graph SAC (Gammelli and others): a graph network shares the idle drivers out over the zones."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

import numpy as np

import dds
from dds.arrays import Floats
from dds.strategies.rl.off_policy_base import BatchSize, CountOrAuto, OffPolicyLearner, Share, Weight, Whole, Width


class GraphSAC(OffPolicyLearner):
    """A graph network gives each zone a share of the idle drivers, and the cheapest flow meets those shares."""

    objective: Literal["auto", "served", "income", "profit"] = "auto"  # auto is profit where the scenario states pay
    zone: dds.Distance = 0.0  # the width of a zone; 0 is the matching radius, or wider in a large city
    entropy: Weight = 0.002  # SAC's temperature, for a zone's share of the entropy

    hold: dds.Duration = 240.0
    gamma: Share = 0.9  # the discount for each action
    hidden: Width = 32
    learning_rate: Share = 0.006  # the critics'
    anneal: bool = True
    update_rate: Share = 0.03
    update_every: CountOrAuto = "auto"
    batch: BatchSize = 64
    explore: Whole = 0

    default_episodes: ClassVar[int] = 300
    needs: ClassVar[tuple[str, ...]] = ("torch", "gymnasium", "pettingzoo")

    def train(self, history: dds.History) -> Iterator[dict[str, Any]]:
        from dds.strategies.graph_sac.trainer import Trainer

        return Trainer(self, history).checkpoints()

    def load(self, checkpoint: dict[str, Any]) -> None:
        from dds.strategies.graph_sac.policy import Policy

        self.checkpoint, self.policy = checkpoint, Policy.saved(checkpoint, self)
        self._mover = self.policy.ready_for(self.history)

    def validation_score(self, scores: dict[str, float]) -> float:
        return scores[self.reward(has_pay=not np.isnan(scores["profit"]))]

    def reward(self, has_pay: bool) -> str:
        return self.objective if self.objective != "auto" else "profit" if has_pay else "served"

    def decide(self, view: dds.View) -> dds.Moves:
        moves: dds.Moves = self._mover.reposition(view)
        return moves

    def steer(self, nights: dds.VectorSimulation, drivers: Any) -> Floats:
        controls, present = self.policy.controls, nights.present()
        observations = controls.observe(present, [self.history] * len(nights))
        return np.asarray(controls.decide(present, self.policy.act(observations)))
