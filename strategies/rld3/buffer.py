"""The replay buffer. A state is kept once, however many drivers' transitions begin or end in it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dds import agents
from dds.strategies.networks import Replay
from dds.strategies.rld3.policy import one_hot
from dds.strategies.rld3.rollout import Episode

_MOST_ROWS = 12_000_000  # about 1 GB
_MOST_SHARED_BYTES = 400_000_000


class Side(NamedTuple):
    """One end of some transitions, as (networks, batch, ...)."""

    own: Tensor
    allowed: Tensor
    shared: Tensor


class Batch(NamedTuple):
    now: Side
    action: Tensor
    reward: Tensor
    next: Side
    goes_on: Tensor
    """1, or 0 where the idle spell ends."""
    driver: Tensor


class Buffer:
    """The latest `size` states, or as many as fit in memory, in half precision."""

    def __init__(self, size: int, network_count: int, shared_size: int, device: torch.device) -> None:
        self._rows = Replay(_MOST_ROWS, device)
        self._states = Replay(min(size, _MOST_SHARED_BYTES // (2 * shared_size + 8)), device)
        self._device = device
        # For each network, the numbers of its rows, oldest first.
        self._numbers = [torch.zeros(0, dtype=torch.long, device=device)] * network_count
        self._new: list[tuple[int, Tensor]] = []
        self._pool = self._starts = self._sizes = self._numbers[0]

    def add(self, episode: Episode, reward_scale: float) -> None:
        rows, first = episode.rows, self._rows.added
        ahead = np.where(episode.following >= 0, episode.following - np.arange(len(rows)), 0)
        values = [episode.own, rows.allowed, rows.action, episode.reward * reward_scale]
        state = (self._states.added + episode.decision) % self._states.capacity
        self._rows.add(
            values=_half(np.column_stack(values)), links=np.column_stack([ahead, state, rows.driver]).astype(np.int32)
        )
        first_rows = first + np.searchsorted(episode.decision, np.arange(len(episode.shared)))
        self._states.add(shared=_half(episode.shared), first_row=first_rows)
        self._new.append((first, torch.tensor(rows.network, device=self._device)))

    def ready(self) -> bool:
        """Take in the episodes added since the last call. False while there is nothing to draw."""
        if self._new:
            oldest_state = torch.tensor(self._states.added - len(self._states), device=self._device)
            oldest = max(int(self._states.take("first_row", oldest_state)), self._rows.added - len(self._rows))
            first, networks = self._new[0][0], torch.cat([each for _, each in self._new])
            sizes = networks.bincount(minlength=len(self._numbers)).tolist()
            news = (first + networks.argsort(stable=True)).split(sizes)
            pairs = [
                [each[int(torch.searchsorted(each, oldest)) :] for each in pair]
                for pair in zip(self._numbers, news, strict=True)
            ]
            sizes = [len(old) + len(new) for old, new in pairs]
            self._pool, self._new = torch.cat([each for pair in pairs for each in pair]), []
            self._numbers = list(self._pool.split(sizes))
            self._sizes = torch.tensor(sizes, device=self._device)[:, None]
            self._starts = self._sizes.cumsum(0) - self._sizes
            # A network whose drivers have never been idle learns from everybody's rows.
            self._starts[self._sizes == 0], self._sizes[self._sizes == 0] = 0, len(self._pool)
        return bool(len(self._pool))

    def sample(self, size: int, generator: torch.Generator) -> Batch:
        """For each network, `size` transitions of its own drivers."""
        draws = torch.randint(2**62, (len(self._numbers), size), generator=generator, device=self._device)
        numbers = self._pool[self._starts + draws % self._sizes]
        ahead, state, driver = self._rows.take("links", numbers).long().unbind(2)
        goes_on = ahead > 0
        now, action, reward = self._side(numbers, state)
        following, _, _ = self._side(numbers + ahead, state + goes_on)
        return Batch(now, one_hot(action.long()), reward, following, goes_on[..., None].float(), driver)

    def _side(self, numbers: Tensor, states: Tensor) -> tuple[Side, Tensor, Tensor]:
        values = self._rows.take("values", numbers).float()
        own, allowed, action, reward = values.split(
            [values.shape[2] - agents.ACTION_COUNT - 2, agents.ACTION_COUNT, 1, 1], 2
        )
        return Side(own, allowed, self._states.take("shared", states).float()), action, reward


def _half(array: np.ndarray) -> np.ndarray:
    """Torch converts many times faster than NumPy."""
    return torch.from_numpy(array).clamp(-60_000, 60_000).half().numpy()
