"""Soft actor-critic (Haarnoja and others 2018) in the `fleet` environment."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Dirichlet

import dds
from dds import envs
from dds.arrays import Floats
from dds.strategies.graph_sac import GraphSAC
from dds.strategies.graph_sac.policy import IDLE, ROWS, Policy, layout_of
from dds.strategies.rl import networks
from dds.strategies.rl.networks import MLP, Adam
from dds.strategies.rl.replay import ReplayBuffer
from dds.strategies.rl.trainer import OffPolicyTrainer

_REPLAY = 30_000  # transitions
_ACTION_ROWS = 3
_OUTPUT_PENALTY = 0.005  # on the square of the actor's output, to keep it from saturating
_ACTOR_PACE = 0.15  # of the critics' learning rate, so that the actor does not follow their first errors far


class Trainer(OffPolicyTrainer):
    losses = "critic_loss", "actor_loss"

    def __init__(self, settings: GraphSAC, history: dds.History) -> None:
        super().__init__(settings, history, fewest_steps=4 * settings.steps)
        self.settings, resumed, hidden = settings, settings.checkpoint, settings.hidden
        layout = resumed["layout"] if resumed else layout_of(history, settings.zone)
        self.policy, self.replay = Policy(settings, layout, self.generator), ReplayBuffer(_REPLAY, self.device)
        self.critics = MLP([3 * (ROWS + _ACTION_ROWS), hidden, hidden, 1], self.generator, stack=2)
        self.targets = networks.target_of(self.critics)
        self.actor_adam = Adam(self.policy.actor, _ACTOR_PACE * settings.learning_rate)
        self.critic_adam = Adam(self.critics, settings.learning_rate)
        names = "critics", "targets", "actor_adam", "critic_adam"
        self.resumable = {f"resume/{name}": getattr(self, name) for name in names}
        if resumed:
            networks.from_arrays(self.resumable | {"actor": self.policy.actor}, resumed)

        self._reward, self._envs = settings.reward(bool(history.rules.pay)), dict[int, Any]()
        orders = history.night(0).orders
        demand = float(len(orders) if self._reward == "served" else orders.fare.sum())
        self._reward_unit = demand * settings.steps / settings.episode_steps or 1.0

    def playable(self) -> dict[str, Any]:
        return self.policy.checkpoint()

    def ready(self) -> bool:
        return len(self.replay) > 0

    @torch.no_grad()
    def play(self, nights: list[dds.Night], at_random: bool) -> dict[str, Floats]:
        if len(nights) not in self._envs:
            options = self.policy.options | {"reward": self._reward}
            self._envs[len(nights)] = envs.make_vec(self.history, "fleet", len(nights), "history", 1, **options)
        vector = self._envs[len(nights)]
        now = self.policy.counts(vector.reset(options={"nights": nights})[0])
        while not vector.is_over:
            concentration, _ = self.policy.concentration(now)
            shares = self._drawn(torch.ones_like(concentration) if at_random else concentration)
            observations, rewards, _, over, info = vector.step(shares.cpu().numpy())
            then, reward = self.policy.counts(observations), (rewards / self._reward_unit).astype(np.float32)
            self.replay.add(now=now, shares=shares, reward=reward, next=then, goes_on=(~over).astype(np.float32))
            now = then
        return dict(info["scores"])

    def update(self) -> Tensor:
        settings, batch = self.settings, self.replay.sample(self.settings.batch, self.generator)
        with torch.no_grad():
            y = batch["reward"] + settings.gamma * batch["goes_on"] * self._soft_value(self.targets, batch["next"])
        critic_loss = (self._q(self.critics, batch["now"], batch["shares"]) - y).square().mean()
        self.critic_adam.minimise(critic_loss)
        actor_loss = -self._soft_value(self.critics, batch["now"]).mean()
        self.actor_adam.minimise(actor_loss)
        networks.soft_update(self.targets, self.critics, settings.update_rate)
        return torch.stack([critic_loss, actor_loss]).detach()

    def _soft_value(self, critics: MLP, counts: Tensor) -> Tensor:
        """The lesser critic's Q of a new draw, with the policy's entropy as a bonus."""
        concentration, output = self.policy.concentration(counts)
        distribution: Any = Dirichlet(concentration, validate_args=False)
        entropy: Tensor = distribution.entropy() / concentration.shape[1]
        bonus = self.settings.entropy * entropy - _OUTPUT_PENALTY * output.square().mean(1)
        return self._q(critics, counts, self._drawn(concentration)).amin(0) + bonus

    def _q(self, critics: MLP, counts: Tensor, shares: Tensor) -> Tensor:
        """By critic and row: a sum over the zones. Each sees the drivers that it is to have, to gain and to lose."""
        idle = counts[..., IDLE]
        wanted = shares * idle.sum(1, keepdim=True)
        action = torch.stack([wanted.log1p(), (wanted - idle).relu(), (idle - wanted).relu()], 2)
        nodes = self.policy.convolved(torch.cat([counts.log1p(), action], 2))
        values: Tensor = critics(nodes.flatten(0, 1).expand(2, -1, -1))
        return values.view(2, *idle.shape).sum(2) / idle.shape[1] ** 0.5

    def _drawn(self, concentration: Tensor) -> Tensor:
        """A Dirichlet draw with its gradient. `Dirichlet.rsample` would use torch's global stream."""
        gamma = torch._standard_gamma(concentration, self.generator)
        return gamma / gamma.sum(-1, keepdim=True)
