"""Algorithm 1: play with the actors, then make the updates of section 3.5. All groups' networks run as one stack."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

import dds
from dds import agents
from dds.arrays import Floats, Ints
from dds.strategies.rl import networks, rollout
from dds.strategies.rl.networks import MLP, Adam
from dds.strategies.rl.off_policy_base import unit_km
from dds.strategies.rl.replay import Batch, MultiAgentReplay, Side
from dds.strategies.rl.trainer import OffPolicyTrainer
from dds.strategies.rld3 import RLD3
from dds.strategies.rld3.critic import CriticInputs
from dds.strategies.rld3.groups import Fleet
from dds.strategies.rld3.policy import Policy, gumbel_softmax, masked, one_hot, parts_of, perturbed, scaled, softmax

_NOVELTY_FEATURES = 16


class Trainer(OffPolicyTrainer):
    losses = "critic_loss", "actor_loss"

    def __init__(self, settings: RLD3, history: dds.History) -> None:
        super().__init__(settings, history)
        self.settings, self.fleet = settings, Fleet(history)
        grouping = self.fleet.grouping(settings.groups)
        self.inputs = CriticInputs(settings, grouping.count, self.fleet.size)
        self.policy = Policy(grouping, unit_km(history.city), settings.hidden, self.generator)
        self.replay = MultiAgentReplay(settings.replay, grouping.count, self.inputs.shared_size, self.device)

        self.actor = self.policy.actor
        self.critic = self._network(self.inputs.own_size + agents.ACTION_COUNT + self.inputs.shared_size, 1)
        self.target_actor, self.target_critic = networks.target_of(self.actor), networks.target_of(self.critic)
        self.actor_adam, self.critic_adam = (Adam(each, settings.learning_rate) for each in (self.actor, self.critic))
        names = ["critic", "target_actor", "target_critic", "actor_adam", "critic_adam"]
        if settings.novelty:
            self.features, self.predictor = (self._network(agents.OBSERVATION_SIZE, _NOVELTY_FEATURES) for _ in "ab")
            self.predictor_adam = Adam(self.predictor, settings.learning_rate)
            names += ["features", "predictor", "predictor_adam"]
        self.resumable = {f"resume/{name}": getattr(self, name) for name in names}
        if settings.checkpoint:
            networks.from_arrays(self.resumable | {"actor": self.actor}, settings.checkpoint)

    def playable(self) -> dict[str, Any]:
        return self.policy.checkpoint()

    def ready(self) -> bool:
        return self.replay.ready()

    def play(self, nights: list[dds.Night], at_random: bool) -> dict[str, Floats]:
        """Lines 2 to 7."""
        settings, policy, log = self.settings, self.policy, list[tuple[Any, ...]]()

        def act(simulation: dds.VectorSimulation, drivers: Any) -> Floats:
            present, network = simulation.present(), policy.grouping.of(drivers)
            observation, potential = agents.survey(present)
            inputs = scaled(observation, agents.mask(present, settings.steps), policy.unit_km)
            action = policy.sample(inputs, network, at_random)
            orders: Any = simulation.orders
            waiting = len(log) * len(nights) + orders.night, orders.origin
            log.append((network, inputs, action, potential, self.fleet.move_cost(drivers), *waiting))
            return agents.targets(present, action, settings.steps)

        played = rollout.play(nights, settings.steps, act)
        network, inputs, action, potential, cost, order_state, origin = map(np.concatenate, zip(*log, strict=True))
        if len(played):
            origin = self.history.city.to_plane(origin) / policy.unit_km
            own, shared = self.inputs.of(played, network, inputs, action, order_state, origin, policy.unit_km)
            reward = settings.reward_scale * self.reward(played, action, potential, cost)
            self.replay.add(played, network, own, action, reward, shared)
        return played.scores

    def reward(self, played: rollout.Rollout, action: Ints, potential: Floats, cost: Floats) -> Floats:
        """Eq. 2. An action that is held pays its cost, and earns its potential, for each of its steps."""
        settings, following = self.settings, played.following
        pull = np.where(following >= 0, potential[following], 0) * (settings.potential * settings.potential_weight)
        return agents.reward_of(
            played.matches, settings.steps * pull, action, settings.steps * settings.cost_weight * cost
        )

    def update(self) -> Tensor:
        """Lines 9 to 13."""
        settings, batch = self.settings, self.replay.sample(self.settings.batch, self.generator)
        (seen, allowed), (next_seen, next_allowed) = parts_of(batch.now.own), parts_of(batch.next.own)
        if settings.others == "everyone":
            _hide_own_action(batch)
        reward = batch.reward + batch.goes_on * self._novelty(next_seen) if settings.novelty else batch.reward

        # Eq. 8
        with torch.no_grad():
            next_logits = masked(self.target_actor(next_seen), next_allowed)
            next_action = one_hot(perturbed(next_logits, self.generator).argmax(2, keepdim=True))
            discount = settings.gamma**settings.steps * batch.goes_on
            y = reward + discount * _q(self.target_critic, batch.next, next_action)
        critic_loss = (_q(self.critic, batch.now, one_hot(batch.action)) - y).square().mean()
        self.critic_adam.minimise(critic_loss)

        # Eq. 9, with eq. 8's H(a, a′): among the critic's terms it would have no gradient.
        raw = self.actor(seen)
        logits = masked(raw, allowed)
        actor_loss = -_q(self.critic, batch.now, gumbel_softmax(logits, self.generator)).mean()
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

    def _novelty(self, seen: Tensor) -> Tensor:
        """Random network distillation: a bonus for observations whose random features are badly predicted."""
        error: Tensor = (self.predictor(seen) - self.features(seen).detach()).square().mean(2, keepdim=True)
        self.predictor_adam.minimise(error.mean())
        surprise = error.detach() / (error.detach().mean(1, keepdim=True) + 1e-12)
        return self.settings.novelty * self.settings.steps * self.settings.reward_scale * surprise


def _q(critic: MLP, side: Side, action: Tensor) -> Tensor:
    """Q(o, encode(s), a, g). The critic is not shown the mask."""
    return critic.joined([side.own[..., : -agents.ACTION_COUNT], action, side.shared])


def _hide_own_action(batch: Batch) -> None:
    """The joint input holds the action that was taken, which would drown the one that the actor proposes."""
    width = agents.OBSERVATION_SIZE + agents.ACTION_COUNT
    columns = batch.driver * width + torch.arange(agents.OBSERVATION_SIZE, width, device=batch.driver.device)
    for side in (batch.now, batch.next):
        side.shared.scatter_(2, columns, 0.0)
