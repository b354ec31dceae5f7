"""A scenario's service rules, in the units that the kernel uses."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from dds.arrays import Floats, Ints
from dds.scenario.curves import Curve
from dds.scenario.traffic import Traffic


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
    """The scenario's rules, as a view gives them. Call a curve or the traffic with times in seconds."""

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
