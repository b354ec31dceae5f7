"""Match for the greatest total gain in worth, which may mean passing an order by or holding it for a busy driver."""

import numpy as np

import dds
from dds.arrays import Ints
from dds.strategies.lookahead.offers import Offers, nearby, whole_steps
from dds.strategies.lookahead.planner import Planner

_SPARE_CHOICE, _MOST_CHOICE = 8, 72  # of idle drivers, for each order
_SOON_S = 300.0


def match(view: dds.View, planner: Planner) -> tuple[dds.Matches, Ints]:
    """The matches, and the ids of the orders that are held for a driver who is about to come free."""
    parts = _from_idle(view) + _from_busy(view, planner)
    if not parts:
        return dds.Matches([], []), np.arange(0)
    offers = Offers(*map(np.concatenate, zip(*parts, strict=True))) if len(parts) > 1 else parts[0]
    gain = offers.chance(view) * (offers.worth_with(view, planner) - offers.worth_without(view, planner))
    chosen = dds.best_pairs(offers.order, offers.driver, gain)
    orders, held = view.orders.id[offers.order[chosen]], offers.hold_s[chosen] > 0
    return dds.Matches(orders[~held], offers.driver[chosen][~held]), orders[held]


def _from_idle(view: dds.View) -> list[Offers]:
    pairs, idle = view.pairs(nearest=min(len(view.orders) + _SPARE_CHOICE, _MOST_CHOICE)), view.drivers
    if not len(pairs):
        return []
    position, row = view.city.centers[idle.cell] if view.rules.same_cell else idle.position, pairs.driver
    terms = pairs.pickup_km, idle.speed_kmh[row], idle.shift_left_s[row]
    return [Offers(pairs.order, idle.id[row], np.zeros(len(row)), position[row], *terms)]


def _from_busy(view: dds.View, planner: Planner) -> list[Offers]:
    orders, busy, rules = view.orders, view.busy, view.rules
    soon = (busy.free_in_s < _SOON_S).nonzero()[0]
    if not len(soon) or rules.same_cell or rules.step_s > _SOON_S:
        return []
    order, row, _ = nearby(planner, orders.origin, busy.free_at[soon], rules.radius_km)
    if not len(order):
        return []
    row = soon[row]
    km = view.city.travel_km(busy.free_at[row], orders.origin[order])
    hold_s = np.where(np.isfinite(km), whole_steps(rules, busy.free_in_s[row]), np.inf)
    offers = Offers(order, busy.id[row], hold_s, busy.free_at[row], km, busy.speed_kmh[row], busy.shift_left_s[row])
    return [offers.in_time(view)]
