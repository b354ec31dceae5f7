"""Moving idle drivers: by the plan's shares, towards an order that waits out of reach, or home."""

import math

import numpy as np

import dds
from dds.arrays import Floats, Ints, Points
from dds.strategies.lookahead.driver_memory import grown
from dds.strategies.lookahead.offer_gains import (
    CHOICE,
    appraise,
    best_offers,
    home_cost,
    new_offers,
    staying,
    whole_steps,
)
from dds.strategies.lookahead.planner import Planner
from dds.strategies.lookahead.sites import nearby
from dds.strategies.lookahead.values import deal_ways

_REVIEW_PERIODS = 0.6  # so often every idle driver is dealt a way anew


class Mover:
    """Between reviews, only those get a new way who have come free or have reached the end of the last."""

    def __init__(self) -> None:
        self._last_s, self._review_s, self._arrival_s = -math.inf, -math.inf, np.zeros(0)

    def move(self, view: dds.View, planner: Planner, held: Ints) -> dds.Moves | None:
        """`held` are the ids of the orders that already have a driver in view."""
        idle, roster = view.drivers, planner.roster
        roster.watch(view)
        heeds = roster.heeds(view)
        due, has_unheld = self._due(view, planner, heeds), len(view.orders) > len(held)
        if not (len(due) or has_unheld):
            return None
        bound_for = np.where(np.isnan(idle.target), idle.position, idle.target)
        to = bound_for.copy()
        if len(due):
            to[due] = self._deal(view, planner, due)
            if planner.objective.prices.home_km:
                row = _homeward(view, planner, due)
                to[row] = roster.home(idle.id[row])
        if has_unheld:
            row, origin = _chases(view, planner, held, heeds)
            to[row], self._arrival_s[idle.id[row]] = origin, view.now_s
        changed = (to != bound_for).any(axis=1).nonzero()[0]
        if not len(changed):
            return None
        roster.note_moves(view, changed[(to[changed] != idle.position[changed]).any(axis=1)])
        return dds.Moves(idle.id[changed], to[changed])

    def _due(self, view: dds.View, planner: Planner, heeds: Floats) -> Ints:
        idle, now_s = view.drivers, view.now_s
        self._arrival_s = grown(self._arrival_s, idle.id)
        due = (idle.idle_s < now_s - self._last_s) | (self._arrival_s[idle.id] <= now_s)
        if now_s >= self._review_s:
            due[:], self._review_s = True, now_s + _REVIEW_PERIODS * planner.period_s
        self._last_s = now_s
        return np.flatnonzero(due & (heeds > 0))

    def _deal(self, view: dds.View, planner: Planner, rows: Ints) -> Points:
        """Each driver's target by the plan. One who is to stay rides on only to the site that is already the target."""
        idle, sites, position = view.drivers, planner.sites, view.drivers.position[rows]
        here = idle.cell[rows] if view.rules.same_cell else sites.of(position)
        way = deal_ways(planner.plan.shares, int(planner.periods(view.now_s) + 0.5), here, planner.dealt)
        way[idle.shift_left_s[rows] < planner.period_s] = 0
        goal = sites.points[sites.links.ways[here, way]]
        ride_s = view.travel_s(position, goal, idle.speed_kmh[rows])
        self._arrival_s[idle.id[rows]] = np.where(way > 0, view.now_s + ride_s, np.inf)
        rides = (way > 0) | (goal == idle.target[rows]).all(axis=1)
        return np.where(rides[:, None], goal, position)


def _homeward(view: dds.View, planner: Planner, rows: Ints) -> Ints:
    """Those whose shift is over before they could be home, and who gain more by the ride than by another job."""
    idle, prices, position = view.drivers, planner.objective.prices, view.drivers.position[rows]
    km = view.city.travel_km(position, planner.roster.home(idle.id[rows]))
    range_km = (idle.shift_left_s * idle.speed_kmh)[rows] * view.traffic / 3600
    offers = new_offers(rows, idle, rows, position, km, 1.0)
    gain = (prices.home_km - prices.empty_km) * np.minimum(np.minimum(range_km, km), idle.mileage_left_km[rows])
    return rows[np.isfinite(km) & (range_km < km) & (gain > staying(view, planner, offers, position))]


def _chases(view: dds.View, planner: Planner, held: Ints, heeds: Floats) -> tuple[Ints, Points]:
    """At most one driver for each order that waits out of reach, and its origin."""
    orders, idle, rules, able = view.orders, view.drivers, view.rules, heeds.nonzero()[0]
    reach_km = 0.8 * view.city.edge_km if rules.same_cell else rules.radius_km
    longest_km = min(rules.patience_s, rules.max_wait_s) / 3600 * planner.speed_kmh / rules.detour
    rows = np.flatnonzero(~np.isin(orders.id, held)) if len(held) else np.arange(len(orders))
    limits_km = 0.0 if rules.same_cell else reach_km, reach_km + longest_km
    order, row, apart_km = nearby(planner.sites.grid, orders.origin[rows], idle.position[able], *limits_km, CHOICE)
    order, row = rows[order], able[row]
    if rules.same_cell:
        beyond = orders.origin_cell[order] != idle.cell[row]
        order, row, apart_km = order[beyond], row[beyond], apart_km[beyond]
    if not len(order):
        return row, np.empty((0, 2))
    here, origin = idle.position[row], orders.origin[order]
    share = 1 - reach_km / np.maximum(apart_km, 1.001 * reach_km + 1e-9)  # of the way, until the order is in reach
    km = np.minimum(view.city.travel_km(here, origin), 1e4)
    ride_km, edge = share * km, here + share[:, None] * ((origin - here + 180) % 360 - 180)
    offers = new_offers(order, idle, row, edge, km - ride_km, 1.0)
    offers["hold_s"] = whole_steps(rules, ride_km / (offers["speed_kmh"] * view.traffic) * 3600)
    chance = appraise(view, planner, offers)
    gain = offers["passed"] + chance * (offers["taken"] - offers["passed"]) - staying(view, planner, offers, here)
    if planner.objective.prices.home_km:
        gain += home_cost(view, planner, offers, here, 0.0)
    gain -= planner.terms.km_price * ride_km * (1 + chance) / 2  # a chase that fails is given up halfway
    # One who is on the way keeps a chase that pays anyone. Those further out have less to lose, and would take turns.
    best = np.zeros(len(orders))
    np.maximum.at(best, order, gain)
    gain = np.where((best[order] > 0) & (idle.target[row] == origin).all(axis=1), best[order] + 1, gain)
    chosen = best_offers(offers, gain * heeds[row] * ((chance > 0) & (ride_km < idle.mileage_left_km[row])))
    return row[chosen], orders.origin[order[chosen]]
