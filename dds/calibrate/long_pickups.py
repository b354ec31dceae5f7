"""How long the recorded rides to a pickup were, and how often a run goes past that."""

import numpy as np

from dds.kernel.result import Result
from dds.scenario.scenario import Scenario

_FEWEST = 100  # for the longest in a hundred to mean something
_MOST_NIGHTS = 60


def recorded_limit_s(scenario: Scenario) -> float | None:
    """The ride that 99 in 100 recorded pickups were under, in history or else on the evaluated nights."""
    if not scenario.settings.orders.file:
        return None
    from dds.records.trips import Trips
    from dds.scenario.recorded_demand import RecordedDemand

    replay = scenario.demand
    assert isinstance(replay, RecordedDemand)
    for starts in filter(None, [replay.past_starts(scenario.starts[0]), scenario.starts]):
        trips = Trips.join([replay.recorded(start) for start in starts[-_MOST_NIGHTS:]])
        handover_s = scenario.settings.travel.handover.pickup_s
        reached_s = np.where(np.isnan(trips.driver_arrival_s), trips.pickup_s - handover_s, trips.driver_arrival_s)
        rides_s = reached_s - np.nan_to_num(trips.match_s)  # with no time of the match, the whole wait stands for it
        rides_s = rides_s[np.isfinite(rides_s) & (trips.lead_s == 0)]
        if len(rides_s) >= _FEWEST and np.median(rides_s) > 0:
            return float(np.quantile(rides_s, 0.99))
    return None


def long_pickups(result: Result, limit_s: float) -> int:
    """The orders served after a longer ride than the limit. Bookings do not count, here or in the record."""
    orders = result.night.orders
    return int(np.count_nonzero((result.picked_up_s - result.matched_s > limit_s) & (orders.placed_s >= orders.due_s)))
