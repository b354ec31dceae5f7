"""Repositioning, compiled: a driver's place follows from where and when the leg began."""

import math

from dds.arrays import Bools, Floats, Ints
from dds.compiled import compiled
from dds.kernel.book import UNKNOWN_CELL
from dds.kernel.reach import SLACK_KM
from dds.space.sphere import CELL, LAT, LNG, SPOT_SIZE, Spots
from dds.space.travel import travel_km
from dds.space.ways import Nodes, along

# A driver's state is a row of floats. The first six come with each shift.
SPEED_KMH, LIMIT_KM, SHIFT_END_S, GROUP, MOVE_COST, MOVED_KM = range(6)
TARGET_LAT, TARGET_LNG, FREE_S, LEG_START_S, LEG_KM, MOVED_BEFORE_KM = range(6, 12)
SHIFT_COLUMNS, STATE_SIZE = 6, 12
FROM, TO = 0, 1  # the two spots of a leg


@compiled
def ride(
    drivers: Ints,
    now_s: float,
    spots: Spots,
    state: Floats,
    legs: Spots,
    moving: Bools,
    nodes: Nodes | None,
    next_node: Ints,
) -> None:
    """Bring moving drivers to where they are at `now_s`, and stop those who arrive or reach their limit."""
    for driver in drivers:
        own = state[driver]
        allowed_km = own[LIMIT_KM] - own[MOVED_BEFORE_KM]
        km = min(own[SPEED_KMH] * (now_s - own[LEG_START_S]) / 3600, own[LEG_KM], allowed_km)
        own[MOVED_KM] = min(own[MOVED_BEFORE_KM] + km, own[LIMIT_KM])
        if km >= own[LEG_KM] - SLACK_KM:
            for column in range(SPOT_SIZE):
                spots[driver, column] = legs[driver, TO, column]
        else:
            along(nodes, next_node, legs[driver, FROM], legs[driver, TO], km / own[LEG_KM], spots[driver])
        spots[driver, CELL] = UNKNOWN_CELL
        if km >= min(own[LEG_KM], allowed_km) - SLACK_KM:
            moving[driver], own[TARGET_LAT], own[TARGET_LNG] = False, math.nan, math.nan


@compiled
def steer(
    drivers: Ints,
    targets: Spots,
    now_s: float,
    spots: Spots,
    state: Floats,
    legs: Spots,
    moving: Bools,
    factor: float,
    extra_km: Floats,
) -> None:
    """Begin a leg for each driver whose target is new. One who is there already, or cannot go, stops."""
    for i, driver in enumerate(drivers):
        own, target = state[driver], targets[i]
        if own[TARGET_LAT] == target[LAT] and own[TARGET_LNG] == target[LNG]:
            continue
        km = travel_km(factor, extra_km, spots[driver], target)
        moving[driver] = SLACK_KM < km < math.inf and own[LIMIT_KM] - own[MOVED_KM] > SLACK_KM
        own[TARGET_LAT], own[TARGET_LNG] = (target[LAT], target[LNG]) if moving[driver] else (math.nan, math.nan)
        own[LEG_START_S], own[LEG_KM], own[MOVED_BEFORE_KM] = now_s, km, own[MOVED_KM]
        for column in range(SPOT_SIZE):
            legs[driver, FROM, column], legs[driver, TO, column] = spots[driver, column], target[column]
