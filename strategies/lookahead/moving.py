"""Move idle drivers as the plan says, unless an order that waits just out of reach is worth the ride."""

import numpy as np

import dds
from dds.arrays import Ints, Points
from dds.strategies.lookahead.offers import Offers, nearby, whole_steps
from dds.strategies.lookahead.planner import Planner

_NEVER_KM = 1e9  # stands in where no path leads, as a share of infinity may be NaN


def move(view: dds.View, planner: Planner, held: Ints) -> dds.Moves | None:
    """The targets that change. `held` are the ids of orders that need no driver sent."""
    drivers = view.drivers
    to = planner.targets(view)
    if len(view.orders) > len(held):
        row, origin = _chases(view, planner, held)
        to[row] = origin
    now = np.where(np.isnan(drivers.target), drivers.position, drivers.target)
    changed = (to != now).any(axis=1)
    return dds.Moves(drivers.id[changed], to[changed]) if changed.any() else None


def _chases(view: dds.View, planner: Planner, held: Ints) -> tuple[Ints, Points]:
    """The rows of the drivers who should ride towards a waiting order, and its origin."""
    orders, idle, rules = view.orders, view.drivers, view.rules
    reach_km = 0.8 * view.city.edge_km if rules.same_cell else rules.radius_km
    longest_km = min(rules.patience_s, rules.max_wait_s) / 3600 * planner.speed_kmh / rules.detour
    rows = orders.rows(held)
    unheld = np.delete(np.arange(len(orders)), rows[rows >= 0])
    order, row, apart_km = nearby(planner, orders.origin[unheld], idle.position, reach_km + longest_km)
    order = unheld[order]
    beyond = orders.origin_cell[order] != idle.cell[row] if rules.same_cell else apart_km > reach_km
    order, row, apart_km = order[beyond], row[beyond], apart_km[beyond]
    if not len(order):
        return row, np.empty((0, 2))
    here, origin, speed_kmh = idle.position[row], orders.origin[order], idle.speed_kmh[row] * view.traffic
    share = 1 - reach_km / np.maximum(apart_km, 1.001 * reach_km)  # of the way, until the order is in reach
    km = np.minimum(view.city.travel_km(here, origin), _NEVER_KM)
    ride_km, edge = share * km, here + share[:, None] * ((origin - here + 180) % 360 - 180)
    hold_s = np.where(ride_km < idle.mileage_left_km[row], whole_steps(rules, ride_km / speed_kmh * 3600), np.inf)
    offers = Offers(order, row, hold_s, edge, (1 - share) * km, speed_kmh, idle.shift_left_s[row]).in_time(view)
    chance, row = offers.chance(view), offers.driver
    gain = chance * offers.worth_with(view, planner) + (1 - chance) * offers.worth_without(view, planner)
    gain -= planner.terms.km_price * offers.hold_s / 3600 * offers.speed_kmh * (1 + chance) / 2
    next_s = np.full(len(row), view.now_s + planner.period_s)
    gain -= planner.worth(idle.position[row], next_s, view.now_s + offers.shift_left_s, offers.speed_kmh)
    chosen = dds.best_pairs(offers.order, row, gain)
    return row[chosen], orders.origin[offers.order[chosen]]
