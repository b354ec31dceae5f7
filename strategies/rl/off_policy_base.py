"""The options and the play of a learner whose drivers learn from replay, and act once in every `hold`."""

import math
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

import dds
from dds.arrays import Floats
from dds.strategies.rl import rollout

Count = Annotated[int, Field(ge=1)]
CountOrAuto = Count | Literal["auto"]
Whole = Annotated[int, Field(ge=0)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(gt=0, le=1)]
BatchSize = Annotated[int, Field(ge=1, le=16_384)]
Width = Annotated[int, Field(ge=1, le=1024)]


class OffPolicyLearner(dds.Learner):
    """A subclass writes `train` and `load`, and acts with `decide` for one night and `steer` for many."""

    hold: dds.Duration = 120.0  # how long an action lasts; at least one step
    gamma: Share = 0.99  # the discount a step
    hidden: Width = 64  # the width of both hidden layers
    learning_rate: Share = 0.003
    anneal: bool = False  # whether the learning rate falls to 0 over the episodes
    update_rate: Share = 0.01  # τ, for the target networks
    update_every: CountOrAuto = 60  # steps; auto spaces them out, up to 600, to keep to 2,000 updates
    batch: BatchSize = 128  # transitions in an update, for each network
    explore: Whole = 20  # the first episodes, in which actions are random
    together: CountOrAuto = "auto"  # episodes played before their updates are made; auto is 10 to 50
    cuda_graph: bool = False  # on an NVIDIA GPU, replay the update as a CUDA graph

    validation_nights: ClassVar[int] = 10
    needs: ClassVar[tuple[str, ...]] = ("torch",)

    def prepare(self, history: dds.History) -> None:
        self.history, rules = history, history.rules
        self.steps = max(round(min(self.hold, rules.duration_s) / rules.step_s), 1)
        """The whole steps that an action lasts."""
        self.episode_steps = math.ceil(rules.duration_s / rules.step_s)
        self.checkpoint: dict[str, Any] | None = None
        self._turn = -1

    def reposition(self, view: dds.View) -> dds.Moves | None:
        turn = round(view.now_s / view.rules.step_s) // self.steps  # a live service may skip the step that begins it
        due, self._turn = turn != self._turn, turn
        return self.decide(view) if due and len(view.drivers) else None

    def play_validation(self, history: dds.History) -> dict[str, float]:
        ready, batches = self.ready_for(history), rollout.in_batches(history.nights(self.validation_nights))
        return rollout.mean_scores([rollout.play(nights, ready.steps, ready.steer).scores for nights in batches])

    def decide(self, view: dds.View) -> dds.Moves:
        raise NotImplementedError

    def steer(self, nights: dds.VectorSimulation, drivers: Any) -> Floats:
        """See `rollout.Act`."""
        raise NotImplementedError


def unit_km(city: dds.City) -> float:
    """The distance that a network sees as 1: about a quarter of the city's radius."""
    return max(float(city.to_plane(city.centers).std()) / 2, city.edge_km)
