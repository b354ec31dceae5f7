"""Each idle driver as an agent, as in the RLD3 paper: seven actions, 22 numbers seen, and a three-part reward.

Every array has a row for each row of `view.drivers`. Action 0 stays, and actions 1 to 6 ride east, then at every
60° anticlockwise. Sector k of the neighbourhood lies around the heading of action k + 1.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from dds.arrays import Bools, Floats, Ints, Points
from dds.compiled import compiled
from dds.errors import RuleError
from dds.kernel.decisions import Moves
from dds.kernel.view import View
from dds.learning import sectors
from dds.learning.sectors import REACH_KM as REACH_KM
from dds.learning.sectors import SECTORS
from dds.space.city import City
from dds.space.sphere import Spot, Spots, as_points, to_spots

STAY, ACTION_COUNT, OBSERVATION_SIZE = 0, 1 + SECTORS, 22
MATCH_REWARD = 50.0  # eq. 3
_FEW_DRIVERS = 1500  # up to here, looking at everyone is quicker than finding who is near

# The columns of an observation.
ORDERS, DRIVERS, NEAREST_KM = slice(0, 6), slice(6, 12), slice(12, 18)
TIME, NORTH_KM, EAST_KM, MOVED_KM = range(18, 22)


def observe(view: View) -> Floats:
    """Eq. 1, as float32 (drivers, 22).

    For each sector within 10 km: the waiting orders, the other idle drivers, and the km to the nearest order (10
    with none). Then the share of the duration gone, km north and east of the city's centre, and km moved so far.
    """
    return survey(view)[0]


def nearest_km(view: View) -> Floats:
    """The `NEAREST_KM` columns of `observe`, which are far cheaper alone in a large fleet."""
    return _surveyed(view, counting=False)[0][:, NEAREST_KM]


def potential(view: View) -> Floats:
    """Eq. 5: the pull of the waiting orders within 10 km of each driver; 0 with none."""
    return _surveyed(view, counting=False)[1]


def survey(view: View) -> tuple[Floats, Floats]:
    """`observe` and `potential` for the price of one."""
    return _surveyed(view, counting=True)


def mask(view: View, steps: int = 1) -> Bools:
    """Which actions are open, as (drivers, 7): staying, and each ride of `steps` steps that ends in the city.

    A driver with no mileage left can only stay. One who is outside the city can stay or head back.
    """
    drivers = view.drivers
    allowed = view.city.contains(_all_ends(drivers.spots, drivers.speed_kmh, _hours(view, steps)))
    if not allowed.all():
        outside = ~allowed[:, STAY]
        if outside.any():
            back = _nearest_centers(view.city, drivers.position[outside])
            allowed[outside] = np.eye(ACTION_COUNT, dtype=bool)[towards(drivers.position[outside], back)]
            allowed[:, STAY] = True
    allowed[drivers.mileage_left_km <= 0, 1:] = False
    return allowed


def moves(view: View, actions: ArrayLike, steps: int = 1) -> Moves:
    """The moves that carry out an action for each driver, for `steps` steps.

    A ride over the city's edge stops there, and from outside the city every ride leads back.
    """
    drivers, chosen = view.drivers, np.asarray(actions)
    if chosen.shape != (len(drivers),) or (len(chosen) and chosen.dtype.kind not in "iu"):
        raise RuleError(f"there must be a whole action for each of {len(drivers)} idle drivers, not {actions!r:.80}")
    spots, hours = drivers.spots, _hours(view, steps)
    rows, ends = _chosen_ends(spots, drivers.speed_kmh, hours, chosen.astype(np.intp), drivers.target)
    if len(rows) and not (inside := view.city.contains(ends)).all():
        lost = ~inside & (chosen[rows] != STAY) & ~view.city.contains(drivers.position[rows])
        ends[lost] = _nearest_centers(view.city, drivers.position[rows[lost]])
    return Moves(drivers.id[rows], ends)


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


def reward_of(matched: Bools, potential: Floats, actions: Ints, move_cost: Floats) -> Floats:
    """Eq. 2 from its parts: the match (eq. 3), the potential (eq. 5) and the cost of a move (eq. 4)."""
    return np.asarray(MATCH_REWARD * matched + potential - move_cost * (actions != STAY))


def _surveyed(view: View, counting: bool) -> tuple[Floats, Floats]:
    """Without `counting`, the `DRIVERS` columns mean nothing."""
    drivers, orders, moved_km = view.drivers.spots, view.orders.spots, view.drivers.moved_km
    fleet, clock = drivers if counting else drivers[:0], (_center(view.city), view.now_s / view.rules.duration_s)
    if len(drivers) <= _FEW_DRIVERS:
        return _survey(drivers, fleet, orders, *clock, moved_km)
    seen, pull = np.empty((len(drivers), OBSERVATION_SIZE), np.float32), np.empty(len(drivers))
    for rows, near_fleet, near_orders in sectors.tiles(drivers, fleet, orders):
        seen[rows], pull[rows] = _survey(drivers[rows], near_fleet, near_orders, *clock, moved_km[rows])
    return seen, pull


def _hours(view: View, steps: int) -> float:
    """What turns a speed into the straight length of a ride."""
    return steps * view.rules.step_s / 3600 / view.city.travel.factor


def _nearest_centers(city: City, points: Points) -> Points:
    return city.centers[city.cell_of(points)]


@lru_cache(maxsize=4)
def _center(city: City) -> Spot:
    return to_spots(as_points(city.center))[0]


@compiled
def _survey(
    drivers: Spots, fleet: Spots, orders: Spots, center: Spot, elapsed: float, moved_km: Floats
) -> tuple[Floats, Floats]:
    seen = np.empty((len(drivers), OBSERVATION_SIZE), np.float32)
    pull = sectors.survey_orders(drivers, orders, seen[:, :SECTORS], seen[:, 2 * SECTORS : TIME])
    sectors.count_drivers(drivers, fleet, seen[:, SECTORS : 2 * SECTORS])
    for row in range(len(drivers)):
        seen[row, EAST_KM], seen[row, NORTH_KM] = sectors.offset_km(center, drivers[row])
        seen[row, TIME], seen[row, MOVED_KM] = elapsed, moved_km[row]
    return seen, pull


@compiled
def _end(spot: Spot, action: int, km: float, out: Points) -> None:
    if action == STAY:
        out[0], out[1] = spot.lat, spot.lng
    else:
        sectors.ride_end(spot, action - 1, km, out)


@compiled
def _all_ends(spots: Spots, speed_kmh: Floats, hours: float) -> Points:
    ends = np.empty((len(spots), ACTION_COUNT, 2))
    for row in range(len(spots)):
        for action in range(ACTION_COUNT):
            _end(spots[row], action, speed_kmh[row] * hours, ends[row, action])
    return ends


@compiled
def _chosen_ends(spots: Spots, speed_kmh: Floats, hours: float, actions: Ints, targets: Points) -> tuple[Ints, Points]:
    """The rows that need telling, which are those that ride or must stop, and where each goes."""
    rows, ends, count = np.empty(len(spots), np.intp), np.empty((len(spots), 2)), 0
    for row, action in enumerate(actions):
        if not 0 <= action < ACTION_COUNT:
            raise RuleError("an action must be a number from 0 to 6")
        if action != STAY or not np.isnan(targets[row, 0]):
            _end(spots[row], action, speed_kmh[row] * hours, ends[count])
            rows[count] = row
            count += 1
    return rows[:count], ends[:count]


@compiled
def _towards(spots: Spots, targets: Spots) -> Ints:
    actions = np.empty(len(spots), np.intp)
    for row in range(len(spots)):
        actions[row] = 1 + sectors.sector_of(*sectors.offset_km(spots[row], targets[row]))
    return actions
