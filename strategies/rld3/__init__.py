"""RLD3 and its baselines, as settings of one trainer (Table 3). Torch is imported only when one of them runs.

Beside the paper: `groups` is section 3.2, `policy` Figure 2, `critic` eqs. 6 and 7 and the state encoder, and
`trainer` Algorithm 1. The observation, the actions and the reward are `dds.agents`.
"""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

import dds
from dds import agents
from dds.arrays import Floats
from dds.strategies.rl.off_policy_base import BatchSize, Count, CountOrAuto, OffPolicyLearner, Share, Weight, Whole

Groups = Count | Literal["auto", "each"]
Others = Literal["groups", "neighbours", "everyone", "nobody"]

PAPER = {
    "hold": "0 s",
    "gamma": 0.95,
    "anneal": False,
    "update_rate": 0.01,
    "update_every": 60,
    "together": 10,
    "batch": 512,
    "explore": 100,
    "replay": 1_200_000,
    "logit_penalty": 0.001,
    "reward_scale": 1.0,
    "cost_weight": 1.0,
    "potential_weight": 1.0,
}
"""Where the paper's settings differ from the defaults."""


class RLD3(OffPolicyLearner):
    """Grouped actor-critics that steer each idle driver, from the paper on designated driver dispatch."""

    paper: bool = False  # the paper's settings, for every option that is not given
    groups: Groups = "auto"  # how many networks: auto is one for each of the fleet's groups, each is one a driver
    others: Others = "groups"  # whose actions the critic sees
    window: Whole = 60  # the steps over which the groups' actions are averaged
    clusters: Annotated[int, Field(ge=0, le=100)] = 5  # the state encoder's k; 0 turns it off
    potential: bool = True  # whether waiting orders nearby are rewarded
    potential_weight: Weight = 0.1
    cost_weight: Weight = 0.05  # multiplies every driver's move cost
    novelty: Weight = 0.0  # the mean bonus a step from random network distillation
    reward_scale: Share = 0.02  # multiplies the whole reward
    smoothness: Weight = 0.01  # λ, the weight of a change of action
    logit_penalty: Weight = 0.005
    replay: Count = 40_000  # the states that are kept

    # These suit a tenth of the paper's updates.
    hold: dds.Duration = 180.0
    gamma: Share = 0.98
    learning_rate: Share = 0.01
    anneal: bool = True
    update_rate: Share = 0.05
    update_every: CountOrAuto = "auto"

    default_episodes: ClassVar[int] = 1000

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if self.paper:
            super().__init__(**PAPER | options)

    def train(self, history: dds.History) -> Iterator[dict[str, Any]]:
        from dds.strategies.rld3.trainer import Trainer

        return Trainer(self, history).checkpoints()

    def load(self, checkpoint: dict[str, Any]) -> None:
        from dds.strategies.rld3.policy import Policy

        self.checkpoint = checkpoint
        self.policy = Policy.saved(checkpoint, self.hidden)

    def decide(self, view: dds.View) -> dds.Moves:
        return agents.moves(view, self.policy.act(view, self.steps), self.steps)

    def steer(self, nights: dds.VectorSimulation, drivers: Any) -> Floats:
        present = nights.present()
        return agents.targets(present, self.policy.choose(present, drivers, self.steps), self.steps)


class DDPG(RLD3):
    """Independent learners: each driver's critic sees only its own observation and action."""

    groups: Groups = "each"
    others: Others = "nobody"
    clusters: Annotated[int, Field(ge=0, le=100)] = 0
    potential: bool = False
    smoothness: Weight = 0.0
    update_every: CountOrAuto = 60
    batch: BatchSize = 64


class MADDPG(DDPG):
    """A learner for each driver, whose critic sees everyone's observations and actions."""

    others: Others = "everyone"


class MADDPGRND(MADDPG):
    """MADDPG with a bonus for seeing something new, from random network distillation."""

    novelty: Weight = 0.1


class MAMFRL(DDPG):
    """A learner for each driver, whose critic sees the mean action of the drivers nearby."""

    others: Others = "neighbours"
