"""Matching: the assignment of greatest expected gain, among idle drivers and those who are about to be."""

import numpy as np

import dds
from dds.arrays import Floats, Ints, Records
from dds.strategies.lookahead.offer_gains import CHOICE, OFFER, appraise, best_offers, new_offers, whole_steps
from dds.strategies.lookahead.planner import Planner
from dds.strategies.lookahead.sites import nearby

_SOON_S = 300.0  # a busy driver takes part if free within so long
_MOST_NEAREST, _MOST_PAIRS = 72, 40_000
_BYTES = np.dtype((np.void, OFFER.itemsize))  # NumPy joins plain bytes far quicker than records


def match(view: dds.View, planner: Planner) -> tuple[dds.Matches | None, Ints]:
    """The matches to make now, and the ids of the orders that are held for a later one."""
    orders, idle = view.orders, view.drivers
    nearest = min(len(orders) + CHOICE, _MOST_NEAREST, max(_MOST_PAIRS // len(orders), CHOICE))
    pairs = view.pairs(nearest=nearest)
    if not len(pairs):
        return None, np.arange(0)
    offers = _idle_offers(view, planner, pairs.order, pairs.driver, pairs.pickup_km)
    if (later := _later_offers(view, planner)) is not None:
        offers = _joined(offers, later)
    gain = _gain(view, planner, offers)
    if nearest < min(len(orders), len(idle)):
        more = _crowd_offers(view, planner, offers["order"], gain)
        gain, offers = np.append(gain, _gain(view, planner, more)), _joined(offers, more)
    chosen = offers.take(best_offers(offers, gain))
    if not len(chosen):
        return None, np.arange(0)
    ids, now = orders.id[chosen["order"]], chosen["hold_s"] == 0
    planner.objective.note_offers(ids[now], chosen["success"][now])
    return dds.Matches(ids[now], chosen["driver"][now]), ids[~now]


def _gain(view: dds.View, planner: Planner, offers: Records) -> Floats:
    return np.asarray(appraise(view, planner, offers) * (offers["taken"] - offers["passed"]))


def _joined(some: Records, more: Records) -> Records:
    return np.concatenate([some.view(_BYTES), more.view(_BYTES)]).view(OFFER)


def _idle_offers(view: dds.View, planner: Planner, order: Ints, row: Ints, km: Floats) -> Records:
    idle = view.drivers
    position = view.city.centers[idle.cell] if view.rules.same_cell else idle.position
    return new_offers(order, idle, row, position[row], km, planner.roster.heeds(view)[row])


def _crowd_offers(view: dds.View, planner: Planner, order: Ints, gain: Floats) -> Records:
    """The orders of a crowd share their nearest drivers, so each gets one more to itself, the most gainful first."""
    best = np.zeros(len(view.orders))
    np.maximum.at(best, order, gain)
    spread = dds.closest_first(view, priority=best)
    order, row = view.orders.rows(spread.order_ids), view.drivers.rows(spread.driver_ids)
    return _idle_offers(view, planner, order, row, view.pickup_km(order, row))


def _later_offers(view: dds.View, planner: Planner) -> Records | None:
    """To the busy drivers who will soon come free in reach of an order."""
    busy, origin, rules = view.busy, view.orders.origin, view.rules
    soon = (busy.free_in_s < _SOON_S).nonzero()[0]
    if not len(soon) or rules.same_cell or rules.step_s > _SOON_S:
        return None
    order, row, _ = nearby(planner.sites.grid, origin.copy(), busy.free_at[soon], 0.0, rules.radius_km, CHOICE)
    if not len(order):
        return None
    row = soon[row]
    km = np.minimum(view.city.travel_km(busy.free_at[row], origin[order]), 1e4)
    offers = new_offers(order, busy, row, busy.free_at[row], km, planner.roster.compliance)
    offers["hold_s"] = whole_steps(rules, busy.free_in_s[row])
    return offers
