"""The actors: an observation goes through its group's network, and Gumbel-softmax picks the action (Figure 2)."""

from dataclasses import asdict
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

import dds
from dds import agents
from dds.arrays import Bools, Floats, Ints
from dds.compiled import compiled
from dds.strategies.rl.networks import MLP, from_arrays, one_thread, seeded, to_arrays
from dds.strategies.rld3.groups import Grouping

_NEVER = -1e9  # the logit of a masked action
_LOGS = np.log1p(np.arange(256, dtype=np.float32)) / 2


class Policy:
    """One actor for each group. `unit_km` is the distance that the networks see as 1."""

    def __init__(self, grouping: Grouping, unit_km: float, hidden: int, generator: torch.Generator) -> None:
        self.grouping, self.unit_km, self.generator = grouping, unit_km, generator
        self.actor = MLP([agents.OBSERVATION_SIZE, hidden, hidden, agents.ACTION_COUNT], generator, grouping.count)
        self._seeded_by_run = False

    @classmethod
    def saved(cls, checkpoint: dict[str, Any], hidden: int) -> Self:
        """A checkpoint's policy, on the CPU."""
        policy = cls(Grouping(**checkpoint["grouping"]), checkpoint["unit_km"], hidden, seeded(0))
        from_arrays({"actor": policy.actor}, checkpoint)
        return policy

    def checkpoint(self) -> dict[str, Any]:
        return to_arrays({"actor": self.actor}) | {"grouping": asdict(self.grouping), "unit_km": self.unit_km}

    def act(self, view: dds.View, steps: int) -> Ints:
        """The idle drivers' actions in a scored run. Sampling stays on: it is what spreads a group out."""
        if not self._seeded_by_run:
            self.generator, self._seeded_by_run = seeded(int(view.rng.integers(2**63))), True
        return self.choose(view, view.drivers, steps)

    def choose(self, present: Any, drivers: Any, steps: int) -> Ints:
        """Actions for the idle `drivers` of a view, or of many nights' present."""
        with one_thread():
            inputs = scaled(agents.observe(present), agents.mask(present, steps), self.unit_km)
            return self.sample(inputs, self.grouping.of(drivers))

    @torch.inference_mode()
    def sample(self, inputs: Floats, networks: Ints, at_random: bool = False) -> Ints:
        """An allowed action for each row that is `scaled`, from the actor of its network. It makes one transfer."""
        dealt, slots = _by_network(inputs, networks, self.grouping.count)
        seen, allowed = parts_of(torch.from_numpy(dealt).to(self.generator.device))
        logits = torch.zeros_like(allowed) if at_random else self.actor(seen)
        return np.asarray(perturbed(masked(logits, allowed), self.generator).argmax(2).cpu().numpy()[networks, slots])


def parts_of(inputs: Tensor) -> tuple[Tensor, Tensor]:
    """The observation and the mask, from rows that begin with the one and end with the other."""
    return inputs[..., : agents.OBSERVATION_SIZE], inputs[..., -agents.ACTION_COUNT :]


def masked(logits: Tensor, allowed: Tensor) -> Tensor:
    """`allowed` is 1 or 0."""
    return logits.add(1 - allowed, alpha=_NEVER)


def perturbed(logits: Tensor, generator: torch.Generator) -> Tensor:
    """Logits plus Gumbel noise: the largest is a draw from their softmax."""
    uniform = torch.rand(logits.shape, generator=generator, device=logits.device)
    return logits - uniform.clamp_(min=1e-20).log_().neg_().log_()


def one_hot(actions: Tensor) -> Tensor:
    return torch.zeros((*actions.shape[:-1], agents.ACTION_COUNT), device=actions.device).scatter_(-1, actions, 1.0)


def softmax(logits: Tensor) -> Tensor:
    """Over the actions. Torch is several times quicker when so short an axis is not the last."""
    return logits.mT.softmax(-2).mT


def gumbel_softmax(logits: Tensor, generator: torch.Generator) -> Tensor:
    """A one-hot draw, with the gradient of its relaxation at temperature 1."""
    noisy = perturbed(logits, generator)
    soft = softmax(noisy)
    return one_hot(noisy.argmax(-1, keepdim=True)) + soft - soft.detach()


@compiled
def scaled(observations: Floats, allowed: Bools, unit_km: float) -> Floats:
    """Observations as numbers near 1, which are 0 for an empty sector, and then the mask."""
    inputs = np.empty((len(observations), agents.OBSERVATION_SIZE + agents.ACTION_COUNT), np.float32)
    for row in range(len(inputs)):
        raw, seen = observations[row], inputs[row]
        for column in range(12):
            count = int(raw[column])
            seen[column] = _LOGS[count] if count < len(_LOGS) else np.log1p(raw[column]) / 2
        for column in range(12, agents.TIME):
            seen[column] = 2 * (1 - raw[column] / agents.REACH_KM)
        seen[agents.TIME] = 4 * raw[agents.TIME] - 2
        seen[agents.NORTH_KM] = raw[agents.NORTH_KM] / unit_km
        seen[agents.EAST_KM] = raw[agents.EAST_KM] / unit_km
        seen[agents.MOVED_KM] = raw[agents.MOVED_KM] / (5 * unit_km)
        for action in range(agents.ACTION_COUNT):
            seen[agents.OBSERVATION_SIZE + action] = allowed[row, action]
    return inputs


@compiled
def _by_network(inputs: Floats, networks: Ints, count: int) -> tuple[Floats, Ints]:
    """The rows dealt to their networks and padded, as (networks, most rows, columns), and each row's place there."""
    sizes, slots = np.zeros(count, np.intp), np.empty(len(networks), np.intp)
    for row, network in enumerate(networks):
        slots[row] = sizes[network]
        sizes[network] += 1
    dealt = np.zeros((count, sizes.max(), inputs.shape[1]), np.float32)
    for row, network in enumerate(networks):
        for column in range(inputs.shape[1]):
            dealt[network, slots[row], column] = inputs[row, column]
    return dealt, slots
