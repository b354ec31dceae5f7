"""Match by gain: an order's reward, plus the driver's worth after the job, less the driver's worth without it."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

import dds
from dds.arrays import Floats, Ints, Points
from dds.strategies.lookahead.planner import WAIT_PRICE_PER_S, Planner
from dds.strategies.lookahead.sites import Sites

_LEAST_CHOICE, _MOST_CHOICE = 8, 72  # idle drivers that an order chooses among
_SOON_S, _SOON_CHOICE = 300.0, 6  # an order may be held for one of so many busy drivers who are free this soon


class Offers(NamedTuple):
    """A row per pair of a waiting order and a driver who is idle, or will be in `hold_s`."""

    order: Ints
    driver: Ints
    """A row of the idle drivers, with the busy ones numbered on from there."""
    pickup_km: Floats
    hold_s: Floats
    position: Points
    speed_kmh: Floats
    shift_left_s: Floats


def match(view: dds.View, planner: Planner) -> dds.Matches | None:
    """The assignment with the greatest total gain. An order that it gives to a busy driver goes on waiting."""
    pairs, idle = view.pairs(nearest=min(len(view.orders) + _LEAST_CHOICE, _MOST_CHOICE)), view.drivers
    if not len(pairs):
        return None
    position = view.city.centers[idle.cell] if view.rules.same_cell else idle.position
    traits = (column[pairs.driver] for column in (position, idle.speed_kmh, idle.shift_left_s))
    offers = Offers(pairs.order, pairs.driver, pairs.pickup_km, np.zeros(len(pairs)), *traits)
    if later := _later_offers(view, planner.sites):
        offers = Offers(*map(np.concatenate, zip(offers, later, strict=True)))
    chosen = dds.best_pairs(offers.order, offers.driver, _gains(view, planner, offers))
    chosen = chosen[chosen < len(pairs)]
    return dds.Matches(view.orders.id[pairs.order[chosen]], idle.id[pairs.driver[chosen]])


def _later_offers(view: dds.View, sites: Sites) -> Offers | None:
    """The busy drivers who come free within reach of an order before it times out."""
    orders, busy, rules, city = view.orders, view.busy, view.rules, view.city
    if rules.same_cell or rules.step_s > _SOON_S:
        return None
    soon = (busy.free_in_s < np.minimum(busy.shift_left_s, _SOON_S)).nonzero()[0]
    if not len(soon):
        return None
    tree = KDTree(sites.flat(busy.free_at[soon]))
    apart_km, nearest = tree.query(sites.flat(orders.origin), _SOON_CHOICE, distance_upper_bound=rules.radius_km)
    order, rank = np.isfinite(apart_km).nonzero()
    driver = soon[nearest[order, rank]]
    hold_s = np.maximum(np.ceil(busy.free_in_s[driver] / rules.step_s), 1) * rules.step_s
    position = busy.free_at[driver]
    km = city.travel_km(position, orders.origin[order])
    usable = np.isfinite(km) & (orders.waited_s[order] + hold_s <= rules.max_wait_s)
    columns = order, len(view.drivers) + driver, km, hold_s, position, busy.speed_kmh[driver], busy.shift_left_s[driver]
    return Offers(*(column[usable] for column in columns))


def _gains(view: dds.View, planner: Planner, offers: Offers) -> Floats:
    orders, rules, order = view.orders, view.rules, offers.order
    destination = view.city.centers[orders.destination_cell] if rules.same_cell else orders.destination
    pickup_s = offers.pickup_km / offers.speed_kmh * 3600
    job_s = np.maximum(np.ceil((pickup_s + orders.trip_s[order]) / rules.step_s) * rules.step_s, planner.period_s)
    matched_s, end_s = view.now_s + offers.hold_s, view.now_s + offers.shift_left_s
    after = planner.worth(destination[order], matched_s + job_s, end_s, offers.speed_kmh)
    # The plan's worth now counts these very orders, so the worth without them is that of the next period.
    without = planner.worth(offers.position, matched_s + planner.period_s, end_s, offers.speed_kmh)
    gain = planner.reward(orders.fare)[order] - WAIT_PRICE_PER_S * (offers.hold_s + pickup_s) + after - without
    return np.asarray(gain * np.exp(-offers.hold_s / max(rules.patience_s, 1e-9)))
