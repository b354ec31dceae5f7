"""Policy iteration on sites and in periods: `roll_out` plays futures by the plan, and `back_up` improves it by them."""

import math
from typing import NamedTuple

import numpy as np

from dds.arrays import Floats, Ints, Record, Records, record
from dds.compiled import compiled
from dds.strategies.lookahead.sites import Links
from dds.strategies.lookahead.values import Plan, Terms, at_time, deal_way, failure_chances, job_periods, pickup_cost

ORDER = record(
    origin=int,
    destination=int,
    due_s=float,
    first_s=float,  # its first decision
    last_s=float,  # and its last
    last=int,  # the last period in which it waits; a match brings that forward
    service_s=float,
    reward=float,
    draw=float,  # uniform; it decides the cancelling, the declines and whether the driver heeds moves afterwards
    is_forecast=bool,
    # What the rollout finds:
    taken=bool,
    served=bool,
    gain=float,  # the most that a driver could gain by it, when last looked at
    slot=int,  # where in the origin's reach its driver was
    extra=float,  # what that driver gained beyond one who heeds moves and whose shift never ends
    price=float,
)
DRIVER = record(
    site=int,
    free=int,
    end=float,
    mileage_km=float,
    heeds=bool,
    forgone=float,  # the value that the end of the shift cuts off
    ridden_km=float,  # towards the next site
    below=int,  # A site's idle drivers are a stack: its `top`, the one below each, and then -1.
)

_CHOICE = 10  # of the sites with an idle driver, an order tries so many of the nearest
_TURNING, _QUITTING = 0.4, 0.5  # of those on a worse way, the share that one backup turns to the best, or stops
_OPTIMISM = 0.25  # how far a site's value counts on its best way, rather than on the ways that its drivers take
_NOBODY = 0.002  # a share this small counts as none
_FLEET = 1 << 30  # a group past the last has the fleet's curve


class Futures(NamedTuple):
    """Some draws of the coming periods."""

    first_period: int
    orders: Records
    """By future, and then by the first period in which they wait."""
    starts: Ints
    """By future and period ahead: the first row of `orders`."""
    km_s: Floats
    """By period ahead: the time of an empty km, in that period's traffic."""
    compliance: float


@compiled
def roll_out(links: Links, terms: Terms, plan: Plan, futures: Futures, drivers: Records, dealt: Floats) -> Floats:
    """Play each future from `drivers`, note what becomes of its orders, and return the mean idle drivers by period."""
    orders, idle = futures.orders, np.zeros(len(futures.km_s))
    waiting, top, fleet = np.empty(len(orders), np.intp), np.empty(len(links.reach), np.intp), drivers.copy()
    for site in range(len(top)):
        top[site] = -1
    for future in range(len(futures.starts)):
        for row in range(len(fleet)):
            fleet[row] = drivers[row]
            fleet[row].forgone = at_time(plan.at_destinations, fleet[row].end)
        count = 0
        for ahead in range(len(idle)):
            period = futures.first_period + ahead
            count = _gather(
                orders, waiting, count, futures.starts[future, ahead], futures.starts[future, ahead + 1], period
            )
            for row in range(len(fleet)):
                driver = fleet[row]
                if driver.free <= period < driver.end:
                    driver.below, top[driver.site] = top[driver.site], row
            _match(links, terms, plan, futures, period, waiting[:count], fleet, top)
            ride_km = terms.period_s / futures.km_s[ahead]
            idle[ahead] += _ride(links, plan.shares, period, ride_km, fleet, top, dealt) / len(futures.starts)
    return idle


@compiled(inner=True, allocates=False)
def _gather(orders: Records, waiting: Ints, count: int, first: int, stop: int, period: int) -> int:
    """Add the orders from `first` to `stop` to the `count` that waited, drop those that are gone, and count again."""
    kept = 0
    for i in range(count + stop - first):
        row = waiting[i] if i < count else first + i - count
        if orders[row].last >= period:
            waiting[kept] = row
            kept += 1
    return kept


@compiled(inner=True, allocates=False)
def _seen_s(terms: Terms, period: int, order: Record) -> float:
    """When a driver who is idle in `period` sees the order."""
    is_new = order.first_s >= (period - 0.5) * terms.period_s
    return float(order.first_s if is_new else period * terms.period_s)


@compiled(inner=True, allocates=False)
def _chase_range_km(terms: Terms, futures: Futures, period: int, order: Record) -> float:
    """How far a driver can ride towards the order before its customer leaves."""
    return float(max(order.last_s - _seen_s(terms, period, order), 0.0) / futures.km_s[period - futures.first_period])


@compiled(inner=True, allocates=False)
def _offer(
    links: Links, terms: Terms, plan: Plan, futures: Futures, period: int, order: Record, slot: int
) -> tuple[float, float, float, float, float]:
    """An order offered to a driver in a slot of its reach.

    It gives the reward less the pickup's cost, when the driver is free again, the value then, and the two chances.
    """
    waited_s = _seen_s(terms, period, order) - order.due_s
    km = links.pickup_km[order.origin, slot]
    pickup_s = km * futures.km_s[period - futures.first_period]
    when = period + job_periods(terms, waited_s, pickup_s, order.service_s)
    declines, cancels = failure_chances(terms, _FLEET, waited_s, pickup_s)
    reward = order.reward - pickup_cost(terms, waited_s, pickup_s, km)
    return reward, when, at_time(plan.value[:, order.destination], when), declines, cancels


@compiled(allocates=False)
def _match(
    links: Links, terms: Terms, plan: Plan, futures: Futures, period: int, waiting: Ints, fleet: Records, top: Ints
) -> None:
    """Match the greatest gains first, roughly: each sweep lowers a bar, and an order that can clear it does."""
    bar = math.inf
    while bar > 0:
        highest = 0.0
        for row in waiting:
            order = futures.orders[row]
            if not order.taken and (bar == math.inf or order.gain >= bar):
                when, cancels = _choose_driver(links, terms, plan, futures, period, order, fleet, top)
                if order.gain >= bar:
                    driver = fleet[top[links.reach[order.origin, order.slot]]]
                    top[driver.site], driver.free, driver.ridden_km = driver.below, period + 1, 0.0
                    order.taken, order.served, order.last = True, order.draw >= cancels, period
                    if order.served:
                        driver.site, driver.free = order.destination, int(when + 0.5)
                        driver.heeds = _redraw(order.draw, -1) < futures.compliance
            if not order.taken:
                highest = max(highest, order.gain)
        bar = max(0.8 * highest - 0.02, 1e-9) if highest > 1e-9 else 0.0


@compiled(inner=True, allocates=False)
def _choose_driver(
    links: Links, terms: Terms, plan: Plan, futures: Futures, period: int, order: Record, fleet: Records, top: Ints
) -> tuple[float, float]:
    """Note an order's best driver who would accept it. Return when that job ends, and the chance of cancelling."""
    order.gain, chosen, tried = 0.0, (0.0, 0.0), 0
    range_km = _chase_range_km(terms, futures, period, order)
    for slot in range(links.reach.shape[1]):
        site = links.reach[order.origin, slot]
        if site < 0 or tried == _CHOICE:
            break
        if top[site] >= 0:
            driver = fleet[top[site]]
            if links.chase_km[order.origin, slot] > range_km * driver.heeds:
                continue
            reward, when, after, declines, cancels = _offer(links, terms, plan, futures, period, order, slot)
            if driver.below < 0 and _redraw(order.draw, top[site]) < declines:
                continue
            tried += 1
            before = plan.onward[period, site] if driver.heeds else plan.still_onward[period, site]
            change = (max(after - driver.forgone, 0.0) if when < driver.end else 0.0) - max(
                before - driver.forgone, 0.0
            )
            gain = (1 - cancels) * (reward + change)
            if gain > order.gain:
                order.gain, order.slot, chosen = gain, slot, (when, cancels)
                order.extra = (1 - cancels) * (change - after + plan.onward[period, site])
    return chosen


@compiled(inner=True, allocates=False)
def _redraw(draw: float, number: int) -> float:
    """Another uniform draw, made from the later digits of one."""
    mixed = (draw * 7919.37 + 0.31) * (number * 0.7548776662 + 1.37)
    return mixed - int(mixed)


@compiled(inner=True, allocates=False)
def _ride(links: Links, shares: Floats, period: int, ride_km: float, fleet: Records, top: Ints, dealt: Floats) -> int:
    """Empty the stacks, move the idle drivers for one period, and count them."""
    idle = 0
    for driver in fleet:
        if driver.free <= period < driver.end:
            site = driver.site
            top[site] = -1
            idle += 1
            way = deal_way(shares, period, site, dealt) if driver.heeds and driver.mileage_km > 0 else 0
            if way:
                km = links.way_km[site, way]
                driver.ridden_km += ride_km
                if driver.ridden_km >= km / 2:  # past halfway, the next site is the nearer one
                    driver.site, driver.ridden_km = links.ways[site, way], min(driver.ridden_km - km, km / 2)
                    driver.mileage_km -= km
    return idle


@compiled
def back_up(links: Links, terms: Terms, plan: Plan, futures: Futures, rate: Floats, steps: Floats) -> None:
    """Bellman backups, last period first: move each period `rate` of the way to what the played futures say."""
    count, sites = len(futures.starts), len(links.reach)
    best, offered, earned, still_earned = np.empty(sites), np.empty(sites), np.empty(sites), np.empty(sites)
    longest_wait = 0
    for future in range(count):
        for ahead in range(len(rate)):
            for order in futures.orders[futures.starts[future, ahead] : futures.starts[future, ahead + 1]]:
                longest_wait = max(longest_wait, order.last - futures.first_period - ahead)
    for ahead in range(len(rate) - 1, -1, -1):
        period = futures.first_period + ahead
        for site in range(sites):
            plan.still_onward[period, site] = plan.still_onward[period + 1, site] + plan.still_earned[period + 1, site]
            best[site] = plan.onward[period + 1, site] + plan.earned[period + 1, site]
            earned[site] = still_earned[site] = 0.0
        _improve_policy(links, terms, plan, period, best, terms.period_s / futures.km_s[ahead], steps[ahead])
        onward, still_onward = plan.onward[period], plan.still_onward[period]
        for future in range(count):
            first, stop = futures.starts[future, max(ahead - longest_wait, 0)], futures.starts[future, ahead + 1]
            for site in range(sites):
                best[site] = offered[site] = -math.inf
            _best_gains(links, terms, plan, futures, period, futures.orders[first:stop], best, offered)
            for site in range(sites):
                earned[site] += max(best[site], 0.0)
                still_earned[site] += max(best[site] + onward[site] - still_onward[site], 0.0)
        for site in range(sites):
            plan.earned[period, site] += rate[ahead] * (earned[site] / count - plan.earned[period, site])
            plan.still_earned[period, site] += rate[ahead] * (
                still_earned[site] / count - plan.still_earned[period, site]
            )
            heeding, still = (
                onward[site] + plan.earned[period, site],
                still_onward[site] + plan.still_earned[period, site],
            )
            plan.value[period, site] = still + futures.compliance * (heeding - still)


@compiled(allocates=False)
def _best_gains(
    links: Links,
    terms: Terms,
    plan: Plan,
    futures: Futures,
    period: int,
    orders: Records,
    best: Floats,
    offered: Floats,
) -> None:
    """Raise `best` to the most that one more driver at each site gains, over its dual price, by an order of `period`.

    An order's dual price is what the fleet loses without it: nothing if nobody took it, and otherwise its driver's
    gain, less what that driver could have had instead. So the orders taken in this period come after the others.
    """
    for taken_now in range(2):
        for order in orders:
            if order.last < period or (order.taken and order.last == period) != taken_now or not order.is_forecast:
                continue
            if taken_now:
                site = links.reach[order.origin, order.slot]
                reward, _, after, _, cancels = _offer(links, terms, plan, futures, period, order, order.slot)
                gain = (1 - cancels) * (reward + after - plan.onward[period, site]) + order.extra
                order.price = max(gain - max(best[site], 0.0), 0.0)
            range_km = _chase_range_km(terms, futures, period, order)
            for slot in range(links.reach.shape[1]):
                site = links.reach[order.origin, slot]
                if site < 0:
                    break
                if links.chase_km[order.origin, slot] > range_km:
                    continue
                reward, _, after, declines, cancels = _offer(links, terms, plan, futures, period, order, slot)
                gain = (1 - declines) * ((1 - cancels) * (reward + after - plan.onward[period, site]) - order.price)
                if not slot:  # of a crowd at one origin, only the best so far can raise anything
                    if gain <= offered[order.origin]:
                        break
                    offered[order.origin] = gain
                best[site] = max(best[site], gain)


@compiled
def _improve_policy(
    links: Links, terms: Terms, plan: Plan, period: int, later: Floats, ride_km: float, step: float
) -> None:
    """Shift each site's shares towards its best way by the `later` values, and set its onward value.

    `step` is the share of those who stay that a gain of one order sets riding.
    """
    shares, gains = plan.shares[period], np.zeros(links.ways.shape[1])
    for site in range(len(later)):
        best, mean = 0, 0.0
        for way in range(1, len(gains)):
            km = links.way_km[site, way]
            # A way longer than a period's ride gives its share of the gain.
            gains[way] = (later[links.ways[site, way]] - later[site] - terms.km_price * km) * (
                ride_km / max(km, ride_km)
            )
            best = way if gains[way] > gains[best] + 1e-9 else best
        if best or shares[site, 0] < 1:
            flow = shares[site, 0] * min(step * gains[best], _TURNING)
            shares[site, 0] -= flow
            shares[site, best] += flow
            for way in range(1, len(gains)):
                share = shares[site, way]
                if share > 0 and way != best:
                    flow = share if share < _NOBODY else share * (_TURNING if gains[way] > 0 else _QUITTING)
                    shares[site, way] -= flow
                    shares[site, best if gains[way] > 0 else 0] += flow
            for way in range(1, len(gains)):
                mean += shares[site, way] * gains[way]
        plan.onward[period, site] = later[site] + _OPTIMISM * gains[best] + (1 - _OPTIMISM) * mean
