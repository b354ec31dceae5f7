"""Noticing the drivers who ignore moves, so that a planner sends others in their place."""

import numpy as np

import dds
from dds.arrays import Bools


class Compliance:
    """Where each driver stood when last sent off from a standstill."""

    def __init__(self) -> None:
        self._sent_from: dict[int, list[float]] = {}

    def note(self, view: dds.View, moves: dds.Moves) -> None:
        rows = view.drivers.rows(moves.driver_ids)
        rows = rows[np.isnan(view.drivers.target[rows, 0])]
        self._sent_from.update(zip(view.drivers.id[rows].tolist(), view.drivers.position[rows].tolist(), strict=True))

    def ignoring(self, view: dds.View) -> Bools:
        """By idle driver, whether they were sent somewhere and have not stirred since."""
        drivers, ignores = view.drivers, np.zeros(len(view.drivers), bool)
        if self._sent_from:
            sent = np.fromiter(self._sent_from, np.intp)
            rows = drivers.rows(sent)
            unmoved = (drivers.position[rows] == list(self._sent_from.values())).all(axis=1)
            ignores[rows[(rows >= 0) & unmoved]] = True
            self._sent_from = {driver: self._sent_from[driver] for driver in drivers.id[ignores].tolist()}
        return ignores
