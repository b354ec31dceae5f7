"""Playing nights in step on the compiled loop, so that one pass through a network serves them all."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import dds
from dds.arrays import Floats, Ints
from dds.compiled import compiled

_DRIVERS_TOGETHER = 5000  # past this, playing nights together saves no time and costs memory

Act = Callable[[dds.VectorSimulation, Any], Floats]
"""From the nights and their table of idle drivers, which may be empty, to the targets for `VectorSimulation.steer`."""


@dataclass(frozen=True, eq=False)
class Rollout:
    """A row for each idle driver at each decision, in the order in which `act` saw them.

    A state is a night at a decision, numbered decision × nights + night. Rows go by state, and then by driver.
    """

    scores: dict[str, Floats]
    """By night."""
    nights: int
    starts: Ints
    """State s has the rows from `starts[s]` to `starts[s + 1]`."""
    state: Ints
    driver: Ints
    matches: Ints
    """The orders that the driver serves before it next acts, so also those matched straight after a drop-off."""
    following: Ints
    """The same driver's next row, or -1 where the idle spell ends, by a match or with the shift or the night."""

    def __len__(self) -> int:
        return len(self.state)


def play(nights: list[dds.Night], steps: int, act: Act) -> Rollout:
    """Play nights to their ends under the AB-circle, and let `act` move the drivers once in every `steps` steps."""
    simulation, log = dds.VectorSimulation(nights, threads=1), list[tuple[Ints, Ints, Ints]]()
    simulation.advance()
    while simulation.repositioning:
        drivers: Any = simulation.drivers
        night, driver = drivers.night, drivers.id
        log.append((len(log) * len(nights) + night, driver, simulation.so_far("served")[night, driver]))
        simulation.steer(act(simulation, drivers))
        simulation.advance(steps)
    scores, (state, driver, served) = simulation.scores(), map(np.concatenate, zip(*log, strict=True))
    starts = state.searchsorted(np.arange(len(log) * len(nights) + 1))
    return Rollout(
        scores, len(nights), starts, state, driver, *_linked(state, driver, served, simulation.so_far("served"))
    )


def in_batches(nights: Iterable[dds.Night]) -> Iterator[list[dds.Night]]:
    """Lists of nights that are worth playing together."""
    batch, drivers = list[dds.Night](), 0
    for night in nights:
        batch.append(night)
        if (drivers := drivers + len(night.driver_ids)) >= _DRIVERS_TOGETHER:
            yield batch
            batch, drivers = [], 0
    if batch:
        yield batch


def mean_scores(batches: list[dict[str, Floats]]) -> dict[str, float]:
    return {name: float(np.concatenate([scores[name] for scores in batches]).mean()) for name in batches[0]}


@compiled
def _linked(state: Ints, driver: Ints, served: Ints, served_at_end: Ints) -> tuple[Ints, Ints]:
    """`Rollout.matches` and `following`, from the orders that each row's driver had served so far."""
    nights, later = len(served_at_end), np.full(served_at_end.shape, -1)
    matches, following = np.empty(len(state), np.intp), np.empty(len(state), np.intp)
    for row in range(len(state) - 1, -1, -1):
        night, i = state[row] % nights, driver[row]
        after, later[night, i] = later[night, i], row
        matches[row] = (served[after] if after >= 0 else served_at_end[night, i]) - served[row]
        following[row] = after if after >= 0 and state[after] == state[row] + nights and not matches[row] else -1
    return matches, following
