"""What both environments share: choosing nights, and stepping the kernel between actions."""

from os import PathLike
from typing import Any, Literal

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from dds.errors import InputError
from dds.kernel.decisions import Moves
from dds.kernel.result import Result
from dds.kernel.simulation import Simulation
from dds.scenario.load import load
from dds.scenario.night import Night
from dds.scenario.scenario import Scenario

Source = Scenario | str | PathLike[str]
Which = Literal["history", "unseen"]


class Nights:
    """A seed names a night. Each later reset without one draws the next night from that seed."""

    def __init__(self, scenario: Source, which: Which) -> None:
        if which not in ("history", "unseen"):
            raise InputError(f"nights is 'history' or 'unseen', not {which!r}")
        self.scenario = scenario if isinstance(scenario, Scenario) else load(scenario)
        self.which = which
        self.day_count = len(set(self.scenario.history().starts if which == "history" else self.scenario.starts))
        self._rng = np.random.default_rng()

    def __getitem__(self, seed: int) -> Night:
        if self.which == "history":
            return self.scenario.history().night(seed)
        return self.scenario.night(seed, self.scenario.starts[seed % self.day_count])

    def next(self, seed: int | None) -> Night:
        if seed is None:
            return self[int(self._rng.integers(2**31))]
        self._rng = np.random.default_rng(seed)
        return self[seed]


class Episode:
    """One night, paused after the matching of a decision."""

    def __init__(self, night: Night) -> None:
        self.simulation = Simulation(night)
        self.result: Result | None = None
        self._go_on(1)

    def step(self, moves: Moves | None, decisions: int = 1) -> None:
        """Move, and go on for some decisions. At the end of the duration, finish the night and set `result`."""
        if self.result:
            raise RuntimeError("the episode is over; call reset")
        self.simulation.move(moves)
        self._go_on(decisions)
        if not self.simulation.repositioning:
            self.result = self.simulation.result()

    def info(self) -> dict[str, Any]:
        """The scores, once there are some. Compute times and blanks are left out, so that equal runs compare equal."""
        if self.result is None:
            return {}
        scores = self.result.scores.items()
        return {"scores": {k: v for k, v in scores if k not in ("strategy_s", "run_s") and not np.isnan(v)}}

    def _go_on(self, decisions: int) -> None:
        for _ in range(decisions):
            if self.simulation.advance():
                self.simulation.match()
            if not self.simulation.repositioning:
                break
        self.view = self.simulation.view()


def box_like(example: ArrayLike) -> Box:
    """The space of any float32 arrays of an example's shape."""
    most = float(np.finfo(np.float32).max) / 2
    return Box(-most, most, np.shape(example), np.float32)
