"""One night, ready to play: its rules, orders and shifts, with everything drawn."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dds.arrays import Floats, Ints, Points, Table
from dds.scenario.chance import Chance
from dds.space.city import City

if TYPE_CHECKING:
    from dds.scenario.history import History


@dataclass(frozen=True)
class Rules:
    """The service rules, which every strategy may know."""

    start: datetime
    """Local time."""
    duration_s: float
    step_s: float
    radius_km: float
    """The longest straight line between a matched pair. With `same_cell`, the width of a cell."""
    inner_radius_km: float
    same_cell: bool
    max_wait_s: float
    patience_s: float
    """The mean; infinite when unlimited."""
    empty_speed_kmh: float
    loaded_speed_kmh: float
    detour: float


@dataclass(frozen=True, eq=False)
class Orders(Table):
    """A row per order, by arrival and then by the input's row. Every origin is in the city."""

    id: NDArray[Any]
    arrived_s: Floats
    origin: Points
    destination: Points
    trip_s: Floats
    fare: Floats
    patience_s: Floats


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


@dataclass(frozen=True, eq=False)
class Night:
    city: City
    rules: Rules
    orders: Orders
    shifts: Shifts
    driver_ids: NDArray[Any]
    """What results call each driver. Every driver has at least one shift."""
    chance: Chance
    fleet_chance: Chance
    """Differs from `chance` when `drivers.seed` pins the fleet."""
    history: "History" = field(repr=False)

    @property
    def deadline_s(self) -> Floats:
        """When each order gives up, if it has not been matched."""
        return self.orders.arrived_s + np.minimum(self.orders.patience_s, self.rules.max_wait_s)
