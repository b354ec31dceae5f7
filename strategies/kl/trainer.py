"""Learning Q from replayed nights: loss = TD error + λ × KL(orders ‖ drivers)."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

import dds
from dds.arrays import Floats, Ints
from dds.strategies.kl.experience import Experience, chances
from dds.strategies.kl.policy import Policy, outlook
from dds.strategies.rl import networks
from dds.strategies.spacetime import training_night

KEPT_NIGHTS = 20
KEPT_ORDERS = 2_000_000  # so fewer nights of a very large city
CHECKPOINTS = 3
BATCH_PERIODS = 12
SMOOTHING = 0.5  # drivers added to every zone, so that an empty one with orders has a finite divergence


def divergence(orders: Tensor, drivers: Tensor, smoothing: float = SMOOTHING) -> Tensor:
    """KL(orders ‖ drivers) for each row of two tables of counts by zone. A row with no orders gives 0."""
    p = orders / orders.sum(dim=1, keepdim=True).clamp(min=1)
    n = drivers + smoothing
    return (torch.xlogy(p, p) - p * torch.log(n / n.sum(dim=1, keepdim=True))).sum(dim=1)


def _rows_at(table: Tensor, at: Tensor) -> Tensor:
    """`index_select` is the quicker, but on a GPU its gradient is added up in no fixed order, as `index_add` is."""
    return table.index_select(0, at) if table.is_cpu else table[at]


class Trainer:
    """It changes `policy` in place."""

    def __init__(self, policy: Policy, kl_weight: float, learning_rate: float, replays: int, device: str) -> None:
        self.policy, self.kl_weight, self.learning_rate, self.replays = policy, kl_weight, learning_rate, replays
        self.device = networks.choose_device(device)
        self.network = torch.nn.ParameterDict({name: self._tensor(w) for name, w in policy.weights.items()})
        self.adam = networks.Adam(self.network, learning_rate)

    def train(
        self, history: dds.History, episodes: int, seed: int, resumed: dict[str, Any] | None
    ) -> Iterator[dict[str, Any]]:
        """Play a night, then learn from some of the latest. Resuming plays those again, as no checkpoint holds them."""
        done, optimiser = resumed["episode"] if resumed else 0, {"resume/adam": self.adam}
        if resumed:
            networks.from_arrays(optimiser, resumed)
        kept = int(np.clip(KEPT_ORDERS // (len(history.night(0).orders) + 1), 1, KEPT_NIGHTS))

        def played(episode: int) -> Experience:
            return Experience.record(training_night(history, seed, episode), self.policy)

        nights, reports = deque(map(played, range(done)[-kept:]), kept), []
        for episode in range(done, episodes):
            rng = np.random.default_rng([seed, episode])
            nights.append(played(episode))
            self.adam.rate = self.learning_rate * (1 - episode / episodes)
            with networks.one_thread():
                errors = [self.learn(nights[i], rng) for i in rng.integers(len(nights), size=self.replays)]
                reports.append((sum(errors) / len(errors), self._measured_divergence(nights[-1])))
            if (episodes - 1 - episode) % max(episodes // CHECKPOINTS, 1) == 0:
                td_loss, measured = np.mean(reports, axis=0).tolist()
                report = {"episode": episode + 1, "td_loss": td_loss, "curve/divergence": measured}
                yield self.policy.checkpoint() | networks.to_arrays(optimiser) | report
                reports = []

    def learn(self, night: Experience, rng: np.random.Generator) -> float:
        """One pass over a night, a few periods at a time, towards targets fixed at its start. Gives the TD error."""
        with torch.no_grad():
            q = self.q(night, np.arange(len(night.state))).cpu().double().numpy()
        targets = night.targets(q, self.policy.temperature, self.policy.refuse)
        grid = self.policy.grid
        batch_count = max(grid.periods // BATCH_PERIODS, 1)
        batch = (rng.permutation(grid.periods) % batch_count)[night.state // grid.zones]
        batch[night.drivers[night.state] == 0] = -1
        errors = []
        for rows in (np.flatnonzero(batch == number) for number in range(batch_count)):
            if len(rows):
                td_error, loss = self.loss(night, rows, targets)
                self.adam.minimise(loss)
                errors.append(td_error.detach())
        self.policy.weights = {name: w.detach().cpu().numpy().copy() for name, w in self.network.items()}
        return float(torch.stack(errors).mean()) if errors else 0.0

    def loss(self, night: Experience, rows: Ints, targets: Floats) -> tuple[Tensor, Tensor]:
        """The TD error and the whole loss, over the rows of some whole states."""
        q = self.q(night, rows)
        td_error = torch.nn.functional.mse_loss(q, self._tensor(targets[rows]))
        orders = rows[rows < night.order_rows]
        if not (self.kl_weight and len(orders)):
            return td_error, td_error
        drawn = self.drawn(q[: len(orders)] / self.policy.temperature, night.state[orders], night.drivers)
        if self.policy.refuse:
            wait = len(orders) + night.state[rows[len(orders) :]].searchsorted(night.state[orders])
            drawn = drawn * (q[: len(orders)] > q[self._tensor(wait)])
        periods = len(np.unique(night.state[rows] // self.policy.grid.zones))
        return td_error, td_error + self.kl_weight * self.divergence_after(night, orders, drawn) / periods

    def drawn(self, logits: Tensor, state: Ints, drivers: Ints) -> Tensor:
        """`chances` with its gradient, which is a softmax's among the orders that are not certain."""
        chance = chances(logits.detach().cpu().double().numpy(), state, drivers)
        certain = chance == 1
        uncertain, group = self._tensor(chance * ~certain), self._tensor(np.unique(state, return_inverse=True)[1])

        def per_state(values: Tensor) -> Tensor:
            return _rows_at(torch.zeros_like(values).index_put((group,), values, accumulate=True), group)

        weight = uncertain * torch.exp(logits - logits.detach())
        return self._tensor(certain) + weight * per_state(uncertain) / per_state(weight).clamp(min=1e-6)

    def divergence_after(self, night: Experience, rows: Ints, drawn: Tensor) -> Tensor:
        """The total divergence of the periods that some orders end in, were they `drawn` and all else as played."""
        zones = self.policy.grid.zones
        period, zone = np.divmod(night.next_state[rows], zones)
        periods, slot = np.unique(period, return_inverse=True)
        orders, drivers = (counts.reshape(-1, zones)[periods] for counts in (night.orders, night.drivers))
        np.subtract.at(drivers, (slot, zone), night.taken[rows])
        others = self._tensor(np.maximum(drivers, 0.0).ravel())  # a driver may go off shift instead of coming free
        expected = others.index_put((self._tensor(slot * zones + zone),), drawn, accumulate=True)
        return divergence(self._tensor(orders), expected.view(-1, zones)).sum()

    def _measured_divergence(self, night: Experience) -> float:
        orders, drivers = (self._tensor(n).view(-1, self.policy.grid.zones) for n in (night.orders, night.drivers))
        return float(divergence(orders, drivers).mean())

    def q(self, night: Experience, rows: Ints) -> Tensor:
        numbers, indexes = (self._tensor(part[rows]) for part in night.inputs)
        ahead: Tensor = outlook(dict(self.network), numbers, indexes, _rows_at)
        return self._tensor(night.reward[rows]) + self._tensor(night.discount[rows]) * ahead

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.tensor(array, dtype=torch.float32 if array.dtype.kind == "f" else None, device=self.device)
