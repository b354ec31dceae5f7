"""A played night as the learner keeps it, and its TD targets."""

from dataclasses import dataclass
from typing import Self

import numpy as np

import dds
from dds.arrays import Bools, Floats, Ints
from dds.compiled import compiled
from dds.strategies.kl.policy import Inputs, Policy
from dds.strategies.spacetime import Episode, play


@dataclass(frozen=True, eq=False)
class Experience:
    """A state is a period and a zone, numbered period × zones + zone. Rows are actions: orders by state, then waits.

    It holds the states that had drivers, and those that their actions lead to.
    """

    inputs: Inputs
    state: Ints
    next_state: Ints
    reward: Floats
    discount: Floats
    taken: Bools
    order_rows: int
    drivers: Ints
    """By state, with a last period of zeros."""
    orders: Ints

    @classmethod
    def record(cls, night: dds.Night, policy: Policy) -> Self:
        """Play a night with `policy`."""
        grid = policy.grid
        orders: list[Inputs] = []
        waits: dict[int, Inputs] = {}

        def match(view: dds.View) -> dds.Matches | None:
            (numbers, indexes), count = policy.inputs(view), len(view.orders)
            orders.append((numbers[:count].copy(), indexes[:count].copy()))
            waits[min(int(grid.period(grid.now(view))), grid.periods - 1)] = numbers[count:], indexes[count:]
            return policy.match(view, (numbers, indexes))

        episode = play(night, grid, match)
        sighted = [np.concatenate(part)[episode.sighting] for part in zip(*orders, strict=True)]
        # The last period has no decision if no order is left. Waiting in it is worth nothing in any case.
        by_period = (waits.get(period, waits[0]) for period in range(grid.periods))
        numbers, indexes = map(np.concatenate, zip(sighted, *by_period, strict=True))
        numbers[-grid.zones :, -1] = 0
        return cls.of_episode(episode, (numbers, indexes), policy.mean_fare, policy.discount)

    @classmethod
    def of_episode(cls, episode: Episode, inputs: Inputs, mean_fare: float, discount: float) -> Self:
        """`inputs` has the episode's rows and then a wait for every state."""
        zones, every = episode.idle.shape[1], np.arange(episode.idle.size)
        drivers = np.append(episode.drivers, np.zeros(zones, np.intp))
        state = np.concatenate([episode.period * zones + episode.zone, every])
        next_state = np.concatenate([episode.free * zones + episode.destination, every + zones])
        wanted = drivers > 0
        wanted[next_state[wanted[state]]] = True
        kept, count = wanted[state], len(episode.period)
        return cls(
            inputs=(inputs[0][kept], inputs[1][kept]),
            state=state[kept],
            next_state=next_state[kept],
            reward=np.append(episode.fare / mean_fare, np.zeros(len(every)))[kept],
            discount=discount ** np.append(episode.length, np.ones(len(every)))[kept],
            taken=np.append(episode.taken, episode.idle > 0)[kept],
            order_rows=int(kept[:count].sum()),
            drivers=drivers,
            orders=np.bincount(state[:count], minlength=len(drivers)),
        )

    def targets(self, q: Floats, temperature: float, refuse: bool = False) -> Floats:
        """Each action's reward, plus the policy's discounted mean Q where the driver is next free.

        An action that nobody took is known just as well, but its driver would have been one more there.
        """
        among, one_more = (self._values(q, count, temperature, refuse) for count in (self.drivers, self.drivers + 1))
        joined = self.taken & (self.drivers[self.next_state] > 0)
        return self.reward + self.discount * np.where(joined, among[self.next_state], one_more[self.next_state])

    def _values(self, q: Floats, drivers: Ints, temperature: float, refuse: bool) -> Floats:
        """The mean Q of a state's drivers: some draw its orders, and the rest wait, as do those who `refuse`."""
        state, order_q = self.state[: self.order_rows], q[: self.order_rows]
        values = np.zeros(len(drivers))
        values[self.state[self.order_rows :]] = q[self.order_rows :]
        gain = chances(order_q / temperature, state, drivers) * (order_q - values[state])
        gain = gain.clip(0) if refuse else gain
        return values + np.bincount(state, gain, len(drivers)) / np.maximum(drivers, 1)


@compiled
def chances(logits: Floats, state: Ints, drivers: Ints) -> Floats:
    """Each order's chance of being drawn by one of its state's drivers. Orders of one state lie together.

    It is drivers × softmax(logits), except that an order is drawn once at most: one whose chance would pass 1
    is certain, and the other drivers share the other orders.
    """
    chance, first = np.zeros(len(logits)), 0
    while first < len(logits):
        end = first + 1
        while end < len(logits) and state[end] == state[first]:
            end += 1
        left = drivers[state[first]]
        if left >= end - first:
            chance[first:end] = 1
        elif left:
            rows = first + np.argsort(-logits[first:end])
            tail = np.ones(len(rows))  # the weight of each order and all worse ones, over its own
            for k in range(len(rows) - 2, -1, -1):
                tail[k] += tail[k + 1] * np.exp(logits[rows[k + 1]] - logits[rows[k]])
            best = 0
            while left > tail[best]:
                chance[rows[best]] = 1
                best, left = best + 1, left - 1
            for row in rows[best:]:
                chance[row] = left * np.exp(logits[row] - logits[rows[best]]) / tail[best]
        first = end
    return chance
