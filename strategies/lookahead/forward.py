"""Play possible futures by the plan, on sites and in periods, to see who would take each order."""

import math
from typing import NamedTuple

import numba
import numpy as np

from dds.arrays import Floats, Ints
from dds.strategies.lookahead.plan import Plan, Terms, job_periods, level_at, way_of, worth_at
from dds.strategies.lookahead.sites import Links


class Demand(NamedTuple):
    """The orders of some futures, by future and then by the first period in which they wait."""

    starts: Ints
    """By future and period from now: the first row."""
    last: Ints
    """The last period in which the order waits. A match brings it forward."""
    origin: Ints
    destination: Ints
    trip: Floats
    reward: Floats
    slot: Ints
    """Where in the origin's reach its driver was, or -1 while it has none."""
    extra: Floats
    """What that driver gained beyond one whose shift never ends."""


class Supply(NamedTuple):
    """A row per driver, as every future begins."""

    site: Ints
    free: Ints
    end: Floats
    mileage_km: Floats


@numba.njit(cache=True)
def play(links: Links, terms: Terms, plan: Plan, now: int, demand: Demand, supply: Supply, turn: int) -> Floats:
    """Fill in the matches of `demand`, and return the mean number of drivers left idle in each period."""
    futures, periods, size = len(demand.starts), demand.starts.shape[1] - 1, len(supply.site)
    idle, waiting, bound = np.zeros(periods), np.empty(len(demand.last), np.intp), np.zeros(len(demand.last))
    site, free, below = np.empty(size, np.intp), np.empty(size, np.intp), np.empty(size, np.intp)
    mileage_km, ridden_km, forgone = np.zeros(size), np.zeros(size), np.zeros(size)
    top = np.empty(len(links.reach), np.intp)  # a site's idle drivers are a stack: its top, then `below` each
    for each in range(len(top)):
        top[each] = -1
    for future in range(futures):
        for driver in range(size):
            site[driver], free[driver] = supply.site[driver], supply.free[driver]
            mileage_km[driver], ridden_km[driver] = supply.mileage_km[driver], 0.0
            forgone[driver] = level_at(plan.at_destinations, supply.end[driver])
        count = 0
        for period in range(now, now + periods):
            for order in range(demand.starts[future, period - now], demand.starts[future, period - now + 1]):
                waiting[count] = order
                count += 1
            kept = 0
            for i in range(count):
                if demand.last[waiting[i]] >= period:
                    waiting[kept], bound[kept] = waiting[i], math.inf
                    kept += 1
            count = kept
            for driver in range(size):
                if free[driver] <= period < supply.end[driver]:
                    below[driver], top[site[driver]] = top[site[driver]], driver
            _match(
                links, terms, plan, period, demand, waiting, bound, count, top, below, site, free, supply.end, forgone
            )
            for driver in range(size):
                if free[driver] <= period < supply.end[driver]:
                    here = site[driver]
                    top[here] = -1
                    idle[period - now] += 1 / futures
                    way = way_of(plan.heading, period, here, driver, turn + future * periods + period)
                    if way and mileage_km[driver] > 0:
                        km = links.way_km[here, way]
                        ridden_km[driver] += 1 / terms.per_km
                        if ridden_km[driver] >= km / 2:  # past halfway, the next site is the nearer one
                            site[driver], ridden_km[driver] = links.ways[here, way], min(ridden_km[driver] - km, km / 2)
                            mileage_km[driver] -= km
    return idle


@numba.njit(cache=True)
def _match(
    links: Links,
    terms: Terms,
    plan: Plan,
    period: int,
    demand: Demand,
    waiting: Ints,
    bound: Floats,
    count: int,
    top: Ints,
    below: Ints,
    site: Ints,
    free: Ints,
    end: Floats,
    forgone: Floats,
) -> None:
    """Match the greatest gains first, roughly: each sweep lowers a bar, and an order that can clear it does.

    `bound` is the most that each waiting order could gain when it was last looked at.
    """
    bar = math.inf
    while bar > 0:
        highest = 0.0
        for i in range(count):
            if bound[i] >= bar:
                order, origin = waiting[i], demand.origin[waiting[i]]
                best, best_slot, best_when, best_extra = 0.0, 0, 0.0, 0.0
                for slot in range(links.reach.shape[1]):
                    here = links.reach[origin, slot]
                    if here < 0:
                        break
                    driver = top[here]
                    if driver >= 0:
                        km = links.pickup_km[origin, slot]
                        when = period + job_periods(terms.step, km * terms.per_km + demand.trip[order])
                        then, onward = worth_at(plan.worth, demand.destination[order], when), plan.onward[period, here]
                        change = max(then - forgone[driver], 0.0) if when < end[driver] else 0.0
                        change -= max(onward - forgone[driver], 0.0)
                        gain = demand.reward[order] - terms.pickup_price * km + change
                        if gain > best:
                            best, best_slot, best_when, best_extra = gain, slot, when, change - then + onward
                if best >= bar:
                    taker = top[links.reach[origin, best_slot]]
                    top[site[taker]] = below[taker]
                    site[taker], free[taker] = demand.destination[order], int(best_when + 0.5)
                    demand.last[order], demand.slot[order], demand.extra[order] = period, best_slot, best_extra
                    best = 0.0
                bound[i] = best
            highest = max(highest, bound[i])
        bar = max(0.8 * highest - 0.02, 1e-9) if highest > 1e-9 else 0.0
