"""What a real driver gains by a real order, by the plan's values. Matching and chasing both choose by it."""

import math
from typing import Any

import numpy as np

import dds
from dds.arrays import Floats, Ints, Points, Record, Records, record
from dds.compiled import compiled
from dds.strategies.lookahead.planner import Planner
from dds.strategies.lookahead.sites import Grid, on_grid
from dds.strategies.lookahead.values import Plan, Terms, at_time, failure_chances, job_periods, pickup_cost

OFFER = record(
    order=int,  # a row of the waiting orders
    driver=int,  # an id
    hold_s=float,  # until the match can be made
    pickup_km=float,
    position=(float, 2),  # the driver's, by then
    speed_kmh=float,
    shift_left_s=float,
    group=int,
    heeds=float,
    # What `appraise` finds:
    success=float,
    taken=float,  # the reward, less the costs, plus the driver's value after the job
    passed=float,  # the driver's value without it
)
CHOICE = 8  # an order considers so many of the drivers who are not yet free or not yet in reach

_PART = 400  # orders, taken by their best gains
_SURE_BONUS = 0.06  # a real order is surer than the forecast ones that it is weighed against
_HOLD_PRICE = 0.2 / 3600  # of each second for which a customer who is due is kept waiting for a match
_BOOKING_MARGIN_S = 120.0  # a booking is held until its driver would be only so early
_BOOKING_HAZARD = 1 / 1800  # a second: that a driver who is kept for a booking is lost to it
_HOLD_RISK = 2.0  # the chance that a held customer leaves counts double, since the driver may fall through too
_EMPTY_SHARE = 0.55  # how much of a driver's value depends on riding speed
_LAST_JOB_S = 1800.0  # with so long left in a shift, the chance of no further job is 1/e


def new_offers(order: Ints, drivers: Any, row: Ints, position: Points, km: Floats, heeds: Floats | float) -> Records:
    """Rows of the waiting orders, each with a `row` of the idle or the busy `drivers`."""
    offers = np.zeros(len(order), OFFER)
    offers["order"], offers["position"], offers["pickup_km"], offers["heeds"] = order, position, km, heeds
    offers["driver"], offers["group"] = drivers.id[row], drivers.group[row]
    offers["speed_kmh"], offers["shift_left_s"] = drivers.speed_kmh[row], drivers.shift_left_s[row]
    return offers


def whole_steps(rules: dds.Rules, length_s: Floats) -> Floats:
    return np.asarray(np.maximum(np.ceil(length_s / rules.step_s), 1) * rules.step_s)


def appraise(view: dds.View, planner: Planner, offers: Records) -> Floats:
    """Fill in what the offers are worth, and return the chance that each ends in a trip."""
    orders, rules = view.orders, view.rules
    destination = view.city.centers[orders.destination_cell] if rules.same_cell else orders.destination.copy()
    reward = planner.objective.reward(orders.origin, orders.destination, orders.fare)
    values = planner.sites.grid, planner.terms, planner.plan, planner.periods(view.now_s), planner.speed_kmh
    _appraise(*values, offers, orders.waited_s, orders.service_s, reward + _SURE_BONUS, destination, view.traffic)
    if planner.objective.prices.home_km:
        row, pickup_s = offers["order"], offers["pickup_km"] / (offers["speed_kmh"] * view.traffic) * 3600
        job_s = np.maximum(offers["hold_s"] + pickup_s, -orders.waited_s[row]) + orders.service_s[row]
        offers["taken"] -= home_cost(view, planner, offers, orders.destination[row], job_s)
        offers["passed"] -= home_cost(view, planner, offers, offers["position"], offers["hold_s"])
    return offers["success"] * _lasts(view, offers) if offers["hold_s"].any() else offers["success"]


def best_offers(offers: Records, gain: Floats) -> Ints:
    """The rows of the greatest total gain, with no order or driver twice. A crowd is assigned a part at a time."""
    order, driver, rows = offers["order"], offers["driver"], np.flatnonzero(gain > 0)
    if len(rows) <= _PART or order.max() < _PART:
        return rows[dds.best_pairs(order[rows], driver[rows], gain[rows])] if len(rows) else rows
    best, is_free, chosen = np.zeros(order.max() + 1), np.ones(driver.max() + 1, bool), []
    np.maximum.at(best, order, gain)
    rows = rows[np.lexsort((order[rows], -best[order[rows]]))]
    firsts = np.flatnonzero(np.diff(order[rows]))[_PART - 1 :: _PART] + 1
    for every in np.split(rows, firsts):
        part = every[is_free[driver[every]]]
        chosen.append(part[dds.best_pairs(order[part], driver[part], gain[part])])
        is_free[driver[chosen[-1]]] = False
    return np.concatenate(chosen)


def staying(view: dds.View, planner: Planner, offers: Records, position: Points) -> Floats:
    """The value of each offer's driver at `position`, with no order for now. It leaves out the way home."""
    values = planner.sites.grid, planner.terms, planner.plan, planner.periods(view.now_s), planner.speed_kmh
    return _staying(*values, offers, position)


def _lasts(view: dds.View, offers: Records) -> Floats:
    """The chance that the match can still be made when the hold is over."""
    rules, hold_s, waited_s = view.rules, offers["hold_s"], view.orders.waited_s[offers["order"]]
    then_s = waited_s + hold_s
    at_risk_s = np.maximum(then_s, 0) - np.maximum(waited_s, 0)
    if curve := rules.patience_curve:
        patient = (1 - curve(then_s)) / np.maximum(1 - curve(waited_s), 1e-9)
    else:
        patient = np.exp(-at_risk_s / max(rules.patience_s, 1e-9))
    in_time = (then_s <= rules.max_wait_s) & (hold_s < offers["shift_left_s"])
    return np.where(hold_s > 0, in_time * patient**_HOLD_RISK * np.exp((at_risk_s - hold_s) * _BOOKING_HAZARD), 1)


def home_cost(view: dds.View, planner: Planner, offers: Records, place: Points, in_s: Floats | float) -> Floats:
    """The price of each driver's being at `place` so long from now, and not at the usual end of a job."""
    home, objective = planner.roster.home(offers["driver"]), planner.objective
    usual_km = np.hypot(view.city.straight_km(home, objective.middle), planner.spread_km)
    is_last = np.exp(-np.maximum(offers["shift_left_s"] - in_s, 0) / _LAST_JOB_S)
    further_km = (view.city.straight_km(place, home) - usual_km) * view.rules.detour
    return np.asarray(objective.prices.home_km * is_last * further_km)


@compiled(allocates=False)
def _appraise(
    grid: Grid,
    terms: Terms,
    plan: Plan,
    now: float,
    usual_kmh: float,
    offers: Records,
    waited_s: Floats,
    service_s: Floats,
    reward: Floats,
    destination: Points,
    traffic: float,
) -> None:
    for offer in offers:
        order, slowness = offer.order, usual_kmh / offer.speed_kmh
        pickup_s = offer.pickup_km / (offer.speed_kmh * traffic) * 3600
        spare_s = min(-waited_s[order] - pickup_s - _BOOKING_MARGIN_S, offer.shift_left_s - terms.step_s)
        offer.hold_s = max(offer.hold_s, math.floor(spare_s / terms.step_s) * terms.step_s)
        then_s = waited_s[order] + offer.hold_s
        start, end = now + offer.hold_s / terms.period_s, now + offer.shift_left_s / terms.period_s
        when = start + job_periods(terms, then_s, pickup_s, service_s[order])
        after = _between(grid, plan.value, destination[order, 0], destination[order, 1], when)
        cost = pickup_cost(terms, then_s, pickup_s, offer.pickup_km)
        cost += _HOLD_PRICE * (max(then_s, 0.0) - max(waited_s[order], 0.0))
        offer.taken = reward[order] - cost + _own_value(plan, after, when, end, slowness)
        offer.passed = _passing(grid, plan, offer, offer.position[0], offer.position[1], start, end, slowness)
        declines, cancels = failure_chances(terms, offer.group, then_s, pickup_s)
        offer.success = (1 - declines) * (1 - cancels)


@compiled
def _staying(grid: Grid, terms: Terms, plan: Plan, now: float, usual_kmh: float, offers: Records, at: Points) -> Floats:
    value = np.empty(len(offers))
    for i in range(len(offers)):
        end, slowness = now + offers[i].shift_left_s / terms.period_s, usual_kmh / offers[i].speed_kmh
        value[i] = _passing(grid, plan, offers[i], at[i, 0], at[i, 1], now, end, slowness)
    return value


@compiled(inner=True, allocates=False)
def _passing(
    grid: Grid, plan: Plan, offer: Record, lat: float, lng: float, start: float, end: float, slowness: float
) -> float:
    """The value of a driver who takes no order in the period from `start`."""
    usual = _between(grid, plan.onward, lat, lng, start)
    if offer.heeds < 1:
        usual += (1 - offer.heeds) * (_between(grid, plan.still_onward, lat, lng, start) - usual)
    return _own_value(plan, usual, start + 1, end, slowness)


@compiled(inner=True, allocates=False)
def _own_value(plan: Plan, usual: float, when: float, end: float, slowness: float) -> float:
    """The `usual` value, for a driver whose shift has an `end`. A slow one loses more by being far out."""
    if when >= end:
        return 0.0
    left = usual - (slowness - 1) * (at_time(plan.at_origins, when) - usual) - at_time(plan.at_destinations, end)
    return max(left, 0.0) / (1 + _EMPTY_SHARE * (slowness - 1))


@compiled(inner=True, allocates=False)
def _between(grid: Grid, table: Floats, lat: float, lng: float, when: float) -> float:
    """A table by period and site, interpolated in time and between the four nodes around a point."""
    y, x = on_grid(grid, lat, lng)
    total = 0.0
    for row in range(int(y), int(y) + 2):
        for column in range(int(x), int(x) + 2):
            total += (1 - abs(y - row)) * (1 - abs(x - column)) * at_time(table[:, grid.site[row, column]], when)
    return total
