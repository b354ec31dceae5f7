"""RLD3 and its baselines: settings of one trainer. Torch is imported only when one of them runs."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

import dds
from dds import agents
from dds.strategies.rld3.episodes import held_steps

Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(gt=0, le=1)]
Batch = Annotated[int, Field(ge=1, le=16_384)]
Width = Annotated[int, Field(ge=1, le=1024)]
Groups = Count | Literal["auto", "each"]
Others = Literal["groups", "neighbours", "everyone", "nobody"]

PAPER = {
    "hold": "0 s",
    "gamma": 0.95,
    "learning_rate": 0.01,
    "batch": 512,
    "explore": 100,
    "reward_scale": 1.0,
    "cost_weight": 1.0,
    "potential_weight": 1.0,
}
"""Where the paper's settings differ from the defaults."""


class HeldLearner(dds.Learner):
    """What RLD3 and deep dispatching have in common: they learn from replay, and decide once in every `hold`."""

    hold: dds.Duration = 120.0  # how long an action lasts; at least one step
    cost_weight: Weight = 0.1  # multiplies every driver's move cost
    gamma: Share = 0.99  # the discount a step
    hidden: Width = 64  # the width of both hidden layers
    learning_rate: Share = 0.003
    update_rate: Share = 0.01  # τ, for the target networks
    update_every: Count = 60  # steps
    batch: Batch = 128  # transitions in an update, for each network
    explore: Whole = 20  # the first episodes, in which actions are random

    validation_nights: ClassVar[int] = 10
    needs: ClassVar[tuple[str, ...]] = ("torch",)

    def prepare(self, history: dds.History) -> None:
        self.history = history
        self.steps = held_steps(self.hold, history.rules)
        self._hold = -1
        self.checkpoint: dict[str, Any] | None = None

    def reposition(self, view: dds.View) -> dds.Moves | None:
        hold = round(view.now_s / view.rules.step_s) // self.steps  # a live service may skip the step that begins it
        due, self._hold = hold != self._hold, hold
        return self.decide(view) if due and len(view.drivers) else None

    def decide(self, view: dds.View) -> dds.Moves:
        raise NotImplementedError


class RLD3(HeldLearner):
    """Grouped actor-critics that steer each idle driver, from the paper on designated driver dispatch."""

    paper: bool = False  # the paper's settings, for every option that is not given
    groups: Groups = "auto"  # how many networks: auto is one for each of the fleet's groups, each is one a driver
    others: Others = "groups"  # whose actions the critic sees
    window: Whole = 60  # the steps over which the groups' actions are averaged
    clusters: Annotated[int, Field(ge=0, le=100)] = 5  # the state encoder's k; 0 turns it off
    potential: bool = True  # whether waiting orders nearby are rewarded
    potential_weight: Weight = 0.1
    novelty: Weight = 0.0  # the mean bonus a step from random network distillation
    reward_scale: Share = 0.02  # multiplies the whole reward
    smoothness: Weight = 0.01  # λ, the weight of a change of action
    logit_penalty: Weight = 0.001
    replay: Count = 1_200_000  # the states that are kept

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


class DDPG(RLD3):
    """Independent learners: each driver's critic sees only its own observation and action."""

    groups: Groups = "each"
    others: Others = "nobody"
    clusters: Annotated[int, Field(ge=0, le=100)] = 0
    potential: bool = False
    smoothness: Weight = 0.0
    batch: Batch = 64


class MADDPG(DDPG):
    """A learner for each driver, whose critic sees everyone's observations and actions."""

    others: Others = "everyone"


class MADDPGRND(MADDPG):
    """MADDPG with a bonus for seeing something new, from random network distillation."""

    novelty: Weight = 0.1


class MAMFRL(DDPG):
    """A learner for each driver, whose critic sees the mean action of the drivers nearby."""

    others: Others = "neighbours"
