"""Replay buffers. They lie on the networks' device, so drawing a batch needs no transfer."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dds.arrays import Floats, Ints
from dds.strategies.rl.rollout import Rollout

_GROWTH = 3
_MOST_ROWS = 12_000_000  # about 1 GB
_MOST_SHARED_BYTES = 400_000_000


class ReplayBuffer:
    """The latest `capacity` rows of some named columns, on one device. Memory is taken as rows come."""

    def __init__(self, capacity: int, device: torch.device) -> None:
        self.capacity, self.device = capacity, device
        self.added = 0
        """Rows ever added. The n-th of them lies at `n % capacity` until it is overwritten."""
        self.columns: dict[str, Tensor] = {}

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, **columns: Any) -> None:
        """Append arrays of one length, in one transfer each."""
        count = len(next(iter(columns.values())))
        kept = min(count, self.capacity)
        self.added += count
        first = (self.added - kept) % self.capacity
        to_end = min(kept, self.capacity - first)
        for name, array in columns.items():
            values = torch.as_tensor(array[count - kept :], device=self.device)
            column = self.columns.get(name, values[:0])
            if len(column) < len(self):
                old, column = column, values.new_empty((min(_GROWTH * len(self), self.capacity), *values.shape[1:]))
                column[: len(old)] = old
            column[first : first + to_end], column[: kept - to_end] = values[:to_end], values[to_end:]
            self.columns[name] = column

    def take(self, name: str, numbers: Tensor) -> Tensor:
        """One column at some row numbers, which may have any shape."""
        column = self.columns[name]
        return column.index_select(0, numbers.ravel() % self.capacity).view(numbers.shape + column.shape[1:])

    def sample(self, count: int, generator: torch.Generator) -> dict[str, Tensor]:
        """Rows drawn evenly, with replacement."""
        numbers = torch.randint(len(self), (count,), generator=generator, device=self.device)
        return {name: self.take(name, numbers) for name in self.columns}


class Side(NamedTuple):
    """One end of some transitions, as (networks, batch, ...)."""

    own: Tensor
    shared: Tensor


class Batch(NamedTuple):
    now: Side
    action: Tensor
    reward: Tensor
    next: Side
    goes_on: Tensor
    """1, or 0 where the idle spell ends."""
    driver: Tensor


class MultiAgentReplay:
    """The transitions of the latest `size` states, or of as many as fit in memory, in half precision.

    What a state's drivers share is kept once, however many transitions begin or end in it.
    """

    def __init__(self, size: int, network_count: int, shared_size: int, device: torch.device) -> None:
        self._rows = ReplayBuffer(_MOST_ROWS, device)
        self._states = ReplayBuffer(min(size, _MOST_SHARED_BYTES // (2 * shared_size + 8)), device)
        self._device = device
        # For each network, the numbers of its rows, oldest first.
        self._numbers = [torch.zeros(0, dtype=torch.long, device=device)] * network_count
        self._new: list[tuple[int, Tensor]] = []
        self._pool = self._starts = self._sizes = self._numbers[0]

    def add(self, rollout: Rollout, network: Ints, own: Floats, action: Ints, reward: Floats, shared: Floats) -> None:
        """`shared` is by state, and the other arrays are by row."""
        first, links = self._rows.added, np.empty((len(rollout), 4), np.int32)
        links[:, 0] = np.maximum(rollout.following - np.arange(len(rollout)), 0)
        links[:, 1] = (self._states.added + rollout.state) % self._states.capacity
        links[:, 2], links[:, 3] = rollout.driver, action
        self._rows.add(own=_half(own), reward=_half(reward[:, None]), links=links)
        self._states.add(shared=_half(shared), first_row=first + rollout.starts[:-1])
        self._new.append((first, torch.tensor(network.astype(np.int16), device=self._device)))

    def ready(self) -> bool:
        """Take in the rollouts added since the last call. False while there is nothing to draw."""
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
        ahead, state, driver, action = self._rows.take("links", numbers).long().split(1, 2)
        following = numbers + ahead[..., 0]
        now, then = (
            self._side(numbers, state[..., 0]),
            self._side(following, self._rows.take("links", following)[..., 1]),
        )
        return Batch(now, action, self._rows.take("reward", numbers).float(), then, (ahead > 0).float(), driver)

    def _side(self, numbers: Tensor, states: Tensor) -> Side:
        return Side(self._rows.take("own", numbers).float(), self._states.take("shared", states).float())


def _half(array: Floats) -> Tensor:
    """Torch converts many times faster than NumPy."""
    return torch.from_numpy(array).half().clamp_(-60_000, 60_000)
