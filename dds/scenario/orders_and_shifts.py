"""A night's orders and shifts, as tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dds.arrays import Bools, Floats, Ints, Points, Table


@dataclass(frozen=True, eq=False)
class Orders(Table):
    """A row per order, by arrival and then by the input's row. Every origin is in the city."""

    id: NDArray[Any]
    placed_s: Floats
    """Before 0 for a booking made before the run."""
    arrived_s: Floats
    """When it can first be matched."""
    due_s: Floats
    origin: Points
    destination: Points
    trip_km: Floats
    trip_s: Floats
    """As recorded, or else in the traffic of its due time."""
    follows_traffic: Bools
    """False for a recorded duration."""
    handover_s: Floats
    """Before the trip; 0 where a recorded duration holds it."""
    fare: Floats
    patience_s: Floats
    """From the due time."""
    cancel_draw: Floats
    """Uniform. The customer cancels after a match if it is below the chance for the quoted wait."""


@dataclass(frozen=True, eq=False)
class Shifts(Table):
    """A row per shift. Each starts at 0 or later, and two of one driver neither overlap nor touch."""

    driver: Ints
    """A row of `Night.driver_ids`."""
    start_s: Floats
    end_s: Floats
    """Infinite for never."""
    position: Points
    group: Ints
    speed_kmh: Floats
    mileage_limit_km: Floats
    move_cost: Floats
    compliance: Floats


def with_new_ids(ids: NDArray[Any], count: int) -> NDArray[Any]:
    """Some ids, followed by `count` more that differ from them."""
    if ids.dtype.kind in "iu":
        return np.concatenate([ids, ids.max(initial=-1) + 1 + np.arange(count)])
    taken = set(ids.tolist())
    free = [name for i in range(len(ids), 2 * len(ids) + count) if (name := f"extra-{i}") not in taken]
    return np.concatenate([ids.astype(object), np.array(free[:count], dtype=object)])
