"""One night, ready to play: its rules, orders and shifts, with everything drawn."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dds.arrays import Bools, Floats, Ints, Points, Table
from dds.scenario.curves import Curve
from dds.scenario.streams import Streams
from dds.scenario.traffic import Traffic
from dds.space.city import City

if TYPE_CHECKING:
    from dds.scenario.history import History


@dataclass(frozen=True)
class Pay:
    """A driver gets max(`share` × fares + `hourly` × hours, `guarantee` × hours) + `per_empty_km` × km ridden empty."""

    share: float
    hourly: float
    guarantee: float
    per_empty_km: float

    def of(self, fares: Floats, on_shift_s: Floats, empty_km: Floats) -> Floats:
        """The pay of each driver."""
        hours = on_shift_s / 3600
        return (
            np.maximum(self.share * fares + self.hourly * hours, self.guarantee * hours) + self.per_empty_km * empty_km
        )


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
    """The mean; infinite when unlimited. For a curve, the mean of the exponential that loses as many by `max_wait`."""
    patience_curve: Curve | None
    empty_speed_kmh: float
    loaded_speed_kmh: float
    detour: float
    release_s: float
    """How long before it is due a booking can be matched."""
    promise_s: float
    """The longest wait that counts as on time."""
    cancel_after_match: Curve
    """By the quoted wait."""
    cancel_delay_s: float
    decline_by_group: tuple[Curve, ...]
    """By the ride to the pickup. The last is the fleet's, and holds for every further group."""
    pickup_handover_s: float
    dropoff_handover_s: float
    empty_traffic: Traffic
    loaded_traffic: Traffic
    pay: Pay | None

    @property
    def decline(self) -> Curve:
        """The fleet's curve. A group may have its own."""
        return self.decline_by_group[-1]

    def deadline_s(self, due_s: Floats, patience_s: Floats) -> Floats:
        return due_s + np.minimum(patience_s, self.max_wait_s)

    def success(self, pickup_s: Floats, quoted_s: Floats, group: Ints) -> Floats:
        """The chance that each offer is accepted and not cancelled."""
        declined = self.decline(pickup_s)
        for number, curve in enumerate(self.decline_by_group[:-1]):
            if curve != self.decline:
                declined = np.where(group == number, curve(pickup_s), declined)
        return (1 - declined) * (1 - self.cancel_after_match(quoted_s))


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


@dataclass(frozen=True, eq=False)
class Night:
    city: City
    rules: Rules
    orders: Orders
    shifts: Shifts
    driver_ids: NDArray[Any]
    """What results call each driver. Every driver has at least one shift."""
    streams: Streams
    fleet_streams: Streams
    """Differs from `streams` when `drivers.seed` pins the fleet."""
    history: "History" = field(repr=False)
    believed_rules: Rules | None = None
    """What strategies are told in place of `rules`, under a version of a scenario that nobody would know of."""

    @property
    def deadline_s(self) -> Floats:
        """When each order gives up, if it has not been matched."""
        return self.rules.deadline_s(self.orders.due_s, self.orders.patience_s)


def with_new_ids(ids: NDArray[Any], count: int) -> NDArray[Any]:
    """Some ids, followed by `count` more that differ from them."""
    if ids.dtype.kind in "iu":
        return np.concatenate([ids, ids.max(initial=-1) + 1 + np.arange(count)])
    taken = set(ids.tolist())
    free = [name for i in range(len(ids), 2 * len(ids) + count) if (name := f"extra-{i}") not in taken]
    return np.concatenate([ids.astype(object), np.array(free[:count], dtype=object)])
