"""Each idle driver as an agent, as in the RLD3 paper: seven actions, 22 numbers seen, and a three-part reward.

Every array has a row for each row of `view.drivers`; given many nights' `present`, it has theirs end to end. Action 0
stays, and actions 1 to 6 ride east, then at every 60° anticlockwise. Sector k of the neighbourhood lies around the
heading of action k + 1.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dds.arrays import Bools, Floats, Ints, Points, Record
from dds.compiled import compiled
from dds.errors import RuleError
from dds.kernel.decisions import Moves
from dds.kernel.state import Market
from dds.kernel.vector_view import Present, market_at, moves_to
from dds.kernel.view import View
from dds.learning import driver_surroundings
from dds.learning.driver_surroundings import LANES, SECTORS
from dds.learning.driver_surroundings import REACH_KM as REACH_KM
from dds.space.compiled_city import Region, cell_of, holds, is_deep_inside
from dds.space.projection import xy_of
from dds.space.sphere import SPOT, Spot, Spots, as_points, axes_at, chord_squared, head, to_spots

STAY, ACTION_COUNT, OBSERVATION_SIZE = 0, 1 + SECTORS, 22
MATCH_REWARD = 50.0  # eq. 3
_EAST, _NORTH = np.cos(np.arange(SECTORS) * math.pi / 3), np.sin(np.arange(SECTORS) * math.pi / 3)

# The columns of an observation.
ORDERS, DRIVERS, NEAREST_KM = slice(0, 6), slice(6, 12), slice(12, 18)
TIME, NORTH_KM, EAST_KM, MOVED_KM = range(18, 22)


def observe(view: View | Present) -> Floats:
    """RLD3's observation (eq. 1), as float32 (drivers, 22). For each of six sectors within 10 km, it has the waiting
    orders, the other idle drivers, and the km to the nearest order (10 with none). Then come the share of the duration
    gone, the km north and east of the city's centre, and the km moved so far.
    """
    return survey(view)[0]


def nearest_km(view: View | Present) -> Floats:
    """The `NEAREST_KM` columns of `observe`, which are far cheaper alone in a large fleet."""
    return _surveyed(view, counting=False)[0][:, NEAREST_KM]


def potential(view: View | Present) -> Floats:
    """Eq. 5: the pull of the waiting orders within 10 km of each driver; 0 with none."""
    present = Present.of(view)
    return (present.kept[potential] if potential in present.kept else _surveyed(present, counting=False)[1]).copy()


def survey(view: View | Present) -> tuple[Floats, Floats]:
    """`observe` and `potential` for the price of one."""
    seen, pull = _surveyed(view, counting=True)
    return seen, pull.copy()


def mask(view: View | Present, steps: int = 1) -> Bools:
    """Which actions are open, as (drivers, 7): staying, and each ride of `steps` steps that ends in the city.

    A driver with no mileage left can only stay. One who is outside the city can stay or head back.
    """
    present = Present.of(view)
    starts, _, rows = present.idle
    allowed = np.empty((len(rows), ACTION_COUNT), bool)
    present.each(_mask, starts, rows, present.city.region, _hours(present, steps), allowed)
    return allowed


def moves(view: View, actions: ArrayLike, steps: int = 1) -> Moves:
    """The moves that carry out an action for each driver, for `steps` steps.

    A ride over the city's edge stops there, and from outside the city every ride leads back.
    """
    return moves_to(view, targets(view, actions, steps))


def targets(view: View | Present, actions: ArrayLike, steps: int = 1) -> Points:
    """`moves` as an array by night and driver, with NaN for a driver who needs no telling."""
    present, chosen = Present.of(view), np.asarray(actions)
    starts, _, rows = present.idle
    if chosen.shape != rows.shape or (len(chosen) and chosen.dtype.kind not in "iu"):
        raise RuleError(f"there must be a whole action for each of {len(rows)} idle drivers, not {actions!r:.80}")
    ends = np.empty((*present.markets.drivers.shape, 2))
    if any(present.each(_aim, starts, rows, present.city.region, _hours(present, steps), chosen.astype(np.intp), ends)):
        raise RuleError("an action must be a number from 0 to 6")
    return ends


def towards(points: ArrayLike, targets: ArrayLike) -> Ints:
    """The action that heads most nearly from each point to the target in the same row."""
    return _towards(to_spots(as_points(points)), to_spots(as_points(targets)))


def reward(before: View, actions: ArrayLike, after: View) -> Floats:
    """Eq. 2 for each driver of `before`. Both views are taken after matching, one decision apart.

    A driver who is no longer idle has no potential.
    """
    ids = before.drivers.id
    pull = np.zeros(len(ids))
    pull[np.isin(ids, after.drivers.id)] = potential(after)[np.isin(after.drivers.id, ids)]
    return reward_of(np.isin(ids, after.busy.id), pull, np.asarray(actions), before.drivers.move_cost)


def reward_of(matched: Bools | Ints | bool, potential: Floats, actions: Ints, move_cost: Floats) -> Floats:
    """Eq. 2 from its parts: the match (eq. 3), the potential (eq. 5) and the cost of a move (eq. 4)."""
    return np.asarray(MATCH_REWARD * matched + potential - move_cost * (actions != STAY))


def _surveyed(view: View | Present, counting: bool) -> tuple[Floats, Floats]:
    """Without `counting`, the `DRIVERS` columns mean nothing."""
    present = Present.of(view)
    starts, _, rows = present.idle
    seen, pull = np.empty((len(rows), OBSERVATION_SIZE), np.float32), np.empty(len(rows))
    sizes = present.markets.drivers.shape[1], present.markets.waiting.shape[1]

    def scratch() -> tuple[Any, ...]:
        return *map(driver_surroundings.new_crowd, sizes), np.zeros(1, driver_surroundings.SURVEY)

    gone = present.now_s / present.rules.duration_s
    present.each(_survey, starts, rows, present.city.center_spot, gone, counting, seen, pull, scratch=scratch)
    present.kept[potential] = pull
    return seen, pull


def _hours(present: Present, steps: int) -> float:
    """What turns a speed into the straight length of a ride."""
    return steps * present.rules.step_s / 3600 / present.city.travel.factor


@compiled(allocates=False)
def _survey(
    markets: Market,
    counts: Ints,
    first: int,
    last: int,
    scratch: Any,
    starts: Ints,
    rows: Ints,
    center: Spots,
    gone: float,
    counting: bool,
    seen: Floats,
    pull: Floats,
) -> None:
    for night in range(first, last):
        own = slice(starts[night], starts[night + 1])
        _survey_night(scratch, market_at(markets, counts, night), rows[own], center[0], counting, seen[own], pull[own])
        for i in range(starts[night], starts[night + 1]):
            seen[i, TIME] = gone


@compiled(inner=True, allocates=False)
def _survey_night(
    scratch: Any, market: Market, rows: Ints, center: Spot, counting: bool, seen: Floats, pull: Floats
) -> None:
    fleet, orders, survey, plane = scratch[0], scratch[1], scratch[2][0], axes_at(center)
    for i in range(len(rows)):
        driver = market.drivers[rows[i]]
        driver_surroundings.put(fleet, i, plane, driver.spot)
        seen[i, EAST_KM], seen[i, NORTH_KM] = xy_of(plane, driver.spot)
        seen[i, MOVED_KM] = driver.moved_km
    for i in range(len(market.waiting)):
        driver_surroundings.put(orders, i, plane, market.origins[market.waiting[i].order])
    frame, order_frame = (
        driver_surroundings.arrange(fleet, len(rows)),
        driver_surroundings.arrange(orders, len(market.waiting)),
    )
    for line in range(frame.lines):
        end = fleet.first[(line + 1) * frame.columns]
        for begin in range(fleet.first[line * frame.columns], end, LANES):
            points = fleet.points[begin : min(begin + LANES, end)]
            for lane in range(len(points)):
                driver_surroundings.place(survey, lane, points[lane], market.drivers[rows[points[lane].row]].spot)
            driver_surroundings.look_around(survey, points, orders, order_frame, True)
            if counting:
                driver_surroundings.look_around(survey, points, fleet, frame, False)
            for lane in range(len(points)):
                pull[points[lane].row] = _write(survey, lane, seen[points[lane].row])


@compiled(inner=True, allocates=False)
def _write(survey: Record, lane: int, seen: Floats) -> float:
    """Fill in one driver's sectors, and return the potential."""
    closest_km = np.float32(REACH_KM)
    for sector in range(SECTORS):
        km = np.sqrt(survey.nearest[sector, lane])
        seen[sector], seen[SECTORS + sector] = survey.orders[sector, lane], survey.drivers[sector, lane]
        seen[2 * SECTORS + sector], closest_km = km, km if km < closest_km else closest_km
    seen[SECTORS] -= 1  # the driver
    return (survey.pull[lane] > 0) / math.sqrt(closest_km + 0.1) + 0.1 * survey.pull[lane]


@compiled
def _mask(
    markets: Market,
    counts: Ints,
    first: int,
    last: int,
    starts: Ints,
    rows: Ints,
    region: Region,
    hours: float,
    allowed: Bools,
) -> None:
    end = np.empty(1, SPOT)[0]
    for night in range(first, last):
        for i in range(starts[night], starts[night + 1]):
            driver = markets.drivers[night, rows[i]]
            can_ride, km = driver.mileage_limit_km > driver.moved_km, driver.speed_kmh * hours
            for action in range(ACTION_COUNT):
                allowed[i, action] = can_ride or action == STAY
            if can_ride and not is_deep_inside(region, driver.spot, km):
                _close_rides(region, driver.spot, km, end, allowed[i])


@compiled(allocates=False)
def _close_rides(region: Region, spot: Spot, km: float, end: Spot, allowed: Bools) -> None:
    back = STAY if holds(region, spot) else _heading(spot, region.centers[cell_of(region, spot)])
    for action in range(1, ACTION_COUNT):
        head(spot, _EAST[action - 1], _NORTH[action - 1], km, end)
        allowed[action] = holds(region, end) if back == STAY else action == back


@compiled
def _aim(
    markets: Market,
    counts: Ints,
    first: int,
    last: int,
    starts: Ints,
    rows: Ints,
    region: Region,
    hours: float,
    actions: Ints,
    ends: Points,
) -> bool:
    """True if an action is out of range."""
    scratch = np.empty(1, SPOT)
    for night in range(first, last):
        for row in range(ends.shape[1]):
            ends[night, row, 0] = ends[night, row, 1] = math.nan
        for i in range(starts[night], starts[night + 1]):
            driver = markets.drivers[night, rows[i]]
            if not 0 <= actions[i] < ACTION_COUNT:
                return True
            if actions[i] != STAY or not math.isnan(driver.target_lat):
                end = _end(region, driver, actions[i], hours, scratch[0])
                ends[night, rows[i], 0], ends[night, rows[i], 1] = end.lat, end.lng
    return False


@compiled(inner=True, allocates=False)
def _end(region: Region, driver: Record, action: int, hours: float, scratch: Spot) -> Spot:
    if action == STAY:
        return driver.spot
    head(driver.spot, _EAST[action - 1], _NORTH[action - 1], driver.speed_kmh * hours, scratch)
    if holds(region, scratch) or holds(region, driver.spot):
        return scratch
    return region.centers[cell_of(region, driver.spot)]


@compiled(inner=True, allocates=False)
def _heading(spot: Spot, target: Spot) -> int:
    east, north = xy_of(axes_at(spot), target)
    return 1 + driver_surroundings.sector_of(east, north) if chord_squared(spot, target) else 1


@compiled
def _towards(spots: Spots, targets: Spots) -> Ints:
    actions = np.empty(len(spots), np.intp)
    for row in range(len(spots)):
        actions[row] = _heading(spots[row], targets[row])
    return actions
