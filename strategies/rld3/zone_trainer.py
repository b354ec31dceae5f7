"""Deep dispatching's training: double Q-learning on the idle drivers' transitions."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

import dds
from dds import agents
from dds.arrays import Floats, Ints
from dds.strategies import networks
from dds.strategies.deep_dispatch import DeepDispatch
from dds.strategies.rld3 import episodes
from dds.strategies.rld3.rounds import Rounds
from dds.strategies.rld3.zone_policy import ZonePolicy, zone_size_km

_REPLAY = 500_000  # transitions

Log = list[tuple[Ints, Ints, Floats, Floats, Ints]]  # decision, driver, move cost, what was seen, choice


class ZoneTrainer(Rounds):
    losses = ("loss",)

    def __init__(self, settings: DeepDispatch, history: dds.History) -> None:
        super().__init__(settings, history)
        self.settings = settings
        self.policy = ZonePolicy(history, zone_size_km(history), settings.horizon, settings.hidden, self.generator)
        self.q, self.target = self.policy.q, networks.target_of(self.policy.q)
        self.adam = networks.Adam(self.q, settings.learning_rate)
        self.replay = networks.Replay(_REPLAY, self.device)
        self.resumable = {"resume/target": self.target, "resume/adam": self.adam}
        if settings.checkpoint:
            networks.from_arrays(self.resumable | {"q": self.q}, settings.checkpoint)

    def playable(self) -> dict[str, Any]:
        return self.policy.checkpoint()

    def ready(self) -> bool:
        return len(self.replay) > 0

    def step(self) -> Tensor:
        batch = self.replay.sample(self.settings.batch, self.generator)
        with torch.no_grad():
            best = self.q(batch["next"]).argmax(1, keepdim=True)
            y = batch["reward"] + batch["discount"] * self.target(batch["next"].take_along_dim(best, 1))[:, 0, 0]
        loss: Tensor = (self.q(batch["chosen"])[:, 0] - y).square().mean()
        self.adam.minimise(loss)
        networks.soft_update(self.target, self.q, self.settings.update_rate)
        return loss.detach()

    def play(self, nights: list[dds.Night], at_random: bool) -> Iterator[dds.Result]:
        steps, epsilon = self.settings.steps, 1.0 if at_random else self.settings.epsilon
        logs: list[Log] = [[] for _ in nights]

        def decide(decision: int, views: dict[int, dds.View]) -> list[dds.Moves]:
            moves, answers = [], self.policy.choose(list(views.values()), epsilon)
            for (number, view), (seen, choices) in zip(views.items(), answers, strict=True):
                cost = self.fleet.move_cost(view)
                logs[number].append((np.full(len(cost), decision), view.drivers.id, cost, seen, choices))
                moves.append(self.policy.moves(view, choices))
            return moves

        for simulation, log in zip(episodes.play_together(nights, steps, decide), logs, strict=True):
            yield simulation.result()
            if log:
                self._remember(simulation, log)

    def _remember(self, simulation: dds.Simulation, log: Log) -> None:
        """The reward is the match and the move cost, in units of one match."""
        settings = self.settings
        decision, driver, cost, seen, choice = map(np.concatenate, zip(*log, strict=True))
        matched, following = episodes.outcomes(simulation, settings.steps, decision, driver)
        reward = agents.reward_of(matched, np.zeros(len(cost)), choice, settings.steps * settings.cost_weight * cost)
        self.replay.add(
            chosen=seen[np.arange(len(seen)), choice],
            next=seen[following],
            reward=(reward / agents.MATCH_REWARD).astype(np.float32),
            discount=(settings.gamma**settings.steps * (following >= 0)).astype(np.float32),
        )
