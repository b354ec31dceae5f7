"""The updates of section 3.5. Every group's networks are updated at once, as one stack."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

import dds
from dds import agents
from dds.strategies import networks
from dds.strategies.networks import MLP, Adam
from dds.strategies.rld3 import episodes
from dds.strategies.rld3.buffer import Batch, Buffer, Side
from dds.strategies.rld3.policy import Policy, gumbel_softmax, masked, one_hot, perturbed, softmax
from dds.strategies.rld3.rollout import Rollout
from dds.strategies.rld3.rounds import Rounds
from dds.strategies.rld3.settings import RLD3

_MOST_DRIVERS_SEEN = 100  # by a critic that sees everyone: the weights grow with the square of the fleet
_NOVELTY_FEATURES = 16


class Trainer(Rounds):
    losses = "critic_loss", "actor_loss"

    def __init__(self, settings: RLD3, history: dds.History) -> None:
        super().__init__(settings, history)
        self.settings = settings
        if settings.others == "everyone" and self.fleet.size > _MOST_DRIVERS_SEEN:
            raise dds.InputError(
                f"a critic that sees everyone can be trained for at most {_MOST_DRIVERS_SEEN} drivers, "
                f"not {self.fleet.size}; rld3 takes any number"
            )
        grouping = self.fleet.grouping(settings.groups)
        self.policy = Policy(grouping, episodes.unit_km(history.city), settings.hidden, self.generator)
        self.rollout = Rollout(settings, self.fleet, self.policy)
        self.buffer = Buffer(settings.replay, grouping.count, self.rollout.shared_size, self.device)

        self.actor = self.policy.actor
        self.critic = self._network(self.rollout.own_size + agents.ACTION_COUNT + self.rollout.shared_size, 1)
        self.target_actor, self.target_critic = networks.target_of(self.actor), networks.target_of(self.critic)
        self.actor_adam, self.critic_adam = (Adam(each, settings.learning_rate) for each in (self.actor, self.critic))
        names = ["critic", "target_actor", "target_critic", "actor_adam", "critic_adam"]
        if settings.novelty:
            self.riddle, self.guess = (self._network(agents.OBSERVATION_SIZE, _NOVELTY_FEATURES) for _ in range(2))
            self.guess_adam = Adam(self.guess, settings.learning_rate)
            names += ["riddle", "guess", "guess_adam"]
        self.resumable = {f"resume/{name}": getattr(self, name) for name in names}
        if settings.checkpoint:
            networks.from_arrays(self.resumable | {"actor": self.actor}, settings.checkpoint)

    def playable(self) -> dict[str, Any]:
        return self.policy.checkpoint()

    def play(self, nights: list[dds.Night], at_random: bool) -> Iterator[dds.Result]:
        for result, episode in self.rollout.play(nights, at_random):
            if episode:
                self.buffer.add(episode, self.settings.reward_scale)
            yield result

    def ready(self) -> bool:
        return self.buffer.ready()

    def step(self) -> Tensor:
        """Lines 9 to 13 of Algorithm 1."""
        batch = self.buffer.sample(self.settings.batch, self.generator)
        settings, now = self.settings, batch.now
        if settings.others == "everyone":
            self._hide_own_action(batch)
        reward = batch.reward + self._novelty(batch) if settings.novelty else batch.reward

        # Eq. 8
        with torch.no_grad():
            next_logits = masked(self.target_actor(_observation(batch.next)), batch.next.allowed)
            next_action = one_hot(perturbed(next_logits, self.generator).argmax(2, keepdim=True))
            y = reward + settings.gamma**settings.steps * batch.goes_on * _q(
                self.target_critic, batch.next, next_action
            )
        critic_loss = (_q(self.critic, now, batch.action) - y).square().mean()
        self.critic_adam.minimise(critic_loss)

        # Eq. 9, with eq. 8's H(a, a′): among the critic's terms it would have no gradient.
        raw = self.actor(_observation(now))
        logits = masked(raw, now.allowed)
        actor_loss = -_q(self.critic, now, gumbel_softmax(logits, self.generator)).mean()
        penalty = settings.logit_penalty * raw.square().mean()
        if settings.smoothness:
            change = torch.linalg.vector_norm(softmax(logits) - softmax(next_logits), dim=2, keepdim=True)
            penalty = penalty + settings.smoothness * (batch.goes_on * change).mean()
        self.actor_adam.minimise(actor_loss + settings.reward_scale * penalty)

        networks.soft_update(self.target_actor, self.actor, settings.update_rate)
        networks.soft_update(self.target_critic, self.critic, settings.update_rate)
        return torch.stack([critic_loss, actor_loss]).detach()

    def _network(self, inputs: int, outputs: int) -> MLP:
        hidden = self.settings.hidden
        return MLP([inputs, hidden, hidden, outputs], self.generator, self.policy.grouping.count)

    def _hide_own_action(self, batch: Batch) -> None:
        """The joint input holds the action that was taken, which would drown the one that the actor proposes."""
        width = agents.OBSERVATION_SIZE + agents.ACTION_COUNT
        columns = batch.driver[..., None] * width + torch.arange(
            agents.OBSERVATION_SIZE, width, device=batch.driver.device
        )
        for side in (batch.now, batch.next):
            side.shared.scatter_(2, columns, 0.0)

    def _novelty(self, batch: Batch) -> Tensor:
        """Random network distillation: a bonus for next observations whose random features are badly guessed."""
        seen, settings = _observation(batch.next), self.settings
        error = (self.guess(seen) - self.riddle(seen).detach()).square().mean(2, keepdim=True)
        self.guess_adam.minimise(error.mean())
        surprise = error.detach() / (error.detach().mean(1, keepdim=True) + 1e-12)
        return settings.novelty * settings.steps * settings.reward_scale * batch.goes_on * surprise


def _observation(side: Side) -> Tensor:
    return side.own[..., : agents.OBSERVATION_SIZE]


def _q(critic: MLP, side: Side, action: Tensor) -> Tensor:
    """Q(o, encode(s), a, g)."""
    return critic.joined([side.own, action, side.shared])
