"""The RLD3 paper's simplest baseline."""

import numpy as np

import dds
from dds import agents


class RandomWalk(dds.Strategy):
    """Ride towards the nearest waiting order within 10 km, and otherwise stay or ride at random."""

    oriented: bool = True  # false ignores the orders

    def reposition(self, view: dds.View) -> dds.Moves | None:
        if not len(view.drivers):
            return None
        allowed = agents.mask(view)
        appeal = view.rng.random(allowed.shape)
        if self.oriented and len(view.orders):
            nearest_km = agents.nearest_km(view)
            appeal[:, 1:] = np.where(nearest_km < agents.REACH_KM, 1 + agents.REACH_KM - nearest_km, appeal[:, 1:])
        return agents.moves(view, np.where(allowed, appeal, -1).argmax(axis=1))
