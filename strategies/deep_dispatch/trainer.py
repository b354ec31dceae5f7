"""Deep dispatching's training: double Q-learning on the idle drivers' transitions."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

import dds
from dds import agents
from dds.arrays import Floats, Ints
from dds.strategies.deep_dispatch import DeepDispatch
from dds.strategies.deep_dispatch.policy import TARGETS, Policy, zone_size_km
from dds.strategies.rl import networks, rollout
from dds.strategies.rl.replay import ReplayBuffer
from dds.strategies.rl.trainer import OffPolicyTrainer
from dds.strategies.rld3.groups import Fleet

_REPLAY = 500_000  # transitions


class Trainer(OffPolicyTrainer):
    losses = ("loss",)

    def __init__(self, settings: DeepDispatch, history: dds.History) -> None:
        super().__init__(settings, history)
        self.settings, self.fleet = settings, Fleet(history)
        self.rng = np.random.default_rng([settings.training.seed, settings.training.done])
        self.policy = Policy(history, zone_size_km(history), settings.horizon, settings.hidden, self.generator)
        self.q, self.target = self.policy.q, networks.target_of(self.policy.q)
        self.adam = networks.Adam(self.q, settings.learning_rate)
        self.replay = ReplayBuffer(_REPLAY, self.device)
        self.resumable = {"resume/target": self.target, "resume/adam": self.adam}
        if settings.checkpoint:
            networks.from_arrays(self.resumable | {"q": self.q}, settings.checkpoint)

    def playable(self) -> dict[str, Any]:
        return self.policy.checkpoint()

    def ready(self) -> bool:
        return len(self.replay) > 0

    def update(self) -> Tensor:
        batch = self.replay.sample(self.settings.batch, self.generator)
        with torch.no_grad():
            best = self.q(batch["next"]).argmax(1, keepdim=True)
            y = batch["reward"] + batch["discount"] * self.target(batch["next"].take_along_dim(best, 1))[:, 0, 0]
        loss: Tensor = (self.q(batch["chosen"])[:, 0] - y).square().mean()
        self.adam.minimise(loss)
        networks.soft_update(self.target, self.q, self.settings.update_rate)
        return loss.detach()[None]

    def play(self, nights: list[dds.Night], at_random: bool) -> dict[str, Floats]:
        """The reward is the match and the move cost, in units of one match."""
        settings, log = self.settings, list[tuple[Floats, Floats, Ints]]()

        def act(simulation: dds.VectorSimulation, drivers: Any) -> Floats:
            exploring = self.rng.random(len(drivers)) < (1 if at_random else settings.epsilon)
            given = np.where(exploring, self.rng.integers(TARGETS, size=len(drivers)), -1)
            seen, choices = self.policy.choose(simulation, drivers, given)
            log.append((self.fleet.move_cost(drivers), seen, choices))
            return self.policy.targets(simulation, drivers, choices)

        played = rollout.play(nights, settings.steps, act)
        cost, seen, choice = map(np.concatenate, zip(*log, strict=True))
        cost = settings.steps * settings.cost_weight * cost
        reward = agents.reward_of(played.matches, np.zeros(len(cost)), choice, cost)
        # Rows go by time, so with too many to keep, the latest would be those of the nights' last hours alone.
        rows = np.sort(self.rng.permutation(len(played))[:_REPLAY])
        self.replay.add(
            chosen=seen[rows, choice[rows]],
            next=seen[played.following[rows]],
            reward=(reward[rows] / agents.MATCH_REWARD).astype(np.float32),
            discount=(settings.gamma**settings.steps * (played.following[rows] >= 0)).astype(np.float32),
        )
        return played.scores
