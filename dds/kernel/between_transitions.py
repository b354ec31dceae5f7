"""What compiled code cannot do for itself, so that each scheduler does it between transitions: draw, and ask H3."""

from collections.abc import Sequence

import numpy as np

from dds.arrays import Floats, Records
from dds.kernel.state import IDLE
from dds.scenario.night import Night
from dds.space.city import City
from dds.space.sphere import UNKNOWN_CELL, points_of


def with_compliance_draws(draws: Floats, nights: Sequence[Night], spells: int) -> Floats:
    """A state's `compliance_draws` with a row for each night, and enough of them for so many idle spells."""
    _, known, drivers = draws.shape
    more = range(known, spells + known // 2 + 4)
    drawn = [[night.fleet_streams.rng("compliance", spell).random(drivers) for spell in more] for night in nights]
    return np.concatenate([draws, drawn], axis=1)


def ask_for_cells(drivers: Records, city: City) -> None:
    """Let H3 place the drivers whom `find_cells` found on an edge."""
    spots = drivers["spot"]
    unsure = (spots["cell"] == UNKNOWN_CELL) & (drivers["status"] == IDLE)
    spots["cell"][unsure] = city.locate(points_of(spots[unsure]))
