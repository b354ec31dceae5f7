"""Matching by a table of values over time and place (Xu and others, 2018)."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

import dds
from dds.arrays import Floats, Ints
from dds.strategies.spacetime import Episode, Grid, play, refuses, training_night

ROUND_NIGHTS = 20


class MDP(dds.Learner):
    """Prefer the orders that pay well and leave drivers where and when they are worth most."""

    discount: Annotated[float, Field(gt=0, le=1)] = 0.95  # for each period of about 10 minutes
    refuse: bool = True  # leave an order that is worth less than waiting; false makes as many matches as it can

    default_episodes: ClassVar[int] = 120

    def prepare(self, history: dds.History) -> None:
        self.grid = Grid.over(history.city, history.rules)
        self.values = np.zeros((self.grid.periods + 1, self.grid.zones))

    def load(self, checkpoint: dict[str, Any]) -> None:
        self.grid, self.values = Grid.of_checkpoint(checkpoint), checkpoint["values"]
        self.refuse = refuses(self, checkpoint)

    def validation_score(self, scores: dict[str, float]) -> float:
        return scores["income"]

    def train(self, history: dds.History) -> Iterator[dict[str, Any]]:
        """Play a round of nights with the table so far, value them, and average that into the table."""
        for first in range(self.training.done, self.training.episodes, ROUND_NIGHTS):
            done = min(first + ROUND_NIGHTS, self.training.episodes)
            nights = (training_night(history, self.training.seed, episode) for episode in range(first, done))
            episodes = [play(night, self.grid, self.match) for night in nights]
            # Replacing the table would send everyone to the places that were empty last round.
            change = (backward_induction(episodes, self.discount) - self.values) * (len(episodes) / done)
            self.values = self.values + change
            report = {"episode": done, "curve/value_change": float(np.abs(change).mean())}
            yield asdict(self.grid) | {"values": self.values, "refuse": self.refuse} | report

    def match(self, view: dds.View) -> dds.Matches | None:
        if not (len(view.orders) and len(view.drivers)):
            return None
        grid, now = self.grid, self.grid.now(view)
        destination = grid.zone_of_cell[view.orders.destination_cell]

        def worth(order: Ints, length: Floats) -> Floats:
            return view.orders.fare[order] + self._value(now, length, destination[order])

        one_step = grid.length(np.zeros(1), view.rules)
        return grid.match(view, worth, self._value(now, one_step, np.arange(grid.zones)), self.refuse)

    def _value(self, now: float, later: Floats, zone: Ints) -> Floats:
        """What it is worth now to be free in `zone` so many periods later. Between periods it is linear."""
        time = np.minimum(now + later, self.grid.periods)
        period = np.minimum(time.astype(np.intp), self.grid.periods - 1)
        before, after = self.values[period, zone], self.values[period + 1, zone]
        return np.asarray(self.discount**later * (before + (time - period) * (after - before)))


def backward_induction(episodes: Sequence[Episode], discount: float) -> Floats:
    """The mean discounted income of a free driver, by period and zone, with a last row of zeros.

    Where no driver was ever seen, the value is that of waiting for the next period.
    """
    jobs = [(e.period, e.zone, e.destination, e.free, e.fare, e.length) for e in episodes]
    taken = np.concatenate([episode.taken for episode in episodes])
    period, zone, destination, free, fare, length = (
        np.concatenate(column)[taken] for column in zip(*jobs, strict=True)
    )
    drivers = np.sum([episode.drivers for episode in episodes], axis=0)
    periods, zones = drivers.shape
    values = np.zeros((periods + 1, zones))
    by_period = np.split(np.argsort(period), np.bincount(period, minlength=periods).cumsum())
    for now in reversed(range(periods)):
        job, waiting = by_period[now], discount * values[now + 1]
        gain = fare[job] + discount ** length[job] * values[free[job], destination[job]] - waiting[zone[job]]
        values[now] = waiting + np.bincount(zone[job], gain, zones) / np.maximum(drivers[now], 1)
    return values
