"""Play possible futures by the plan, on sites and in periods, to see who would take each order."""

import math
from typing import NamedTuple

import numpy as np

from dds.arrays import Floats, Ints
from dds.compiled import compiled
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


class _Fleet(NamedTuple):
    """The drivers during one future. A site's idle ones are a stack: its `top`, then the one `below` each, then -1."""

    site: Ints
    free: Ints
    end: Floats
    forgone: Floats
    mileage_km: Floats
    ridden_km: Floats
    below: Ints
    top: Ints


@compiled
def play(links: Links, terms: Terms, plan: Plan, now: int, demand: Demand, supply: Supply, turn: int) -> Floats:
    """Fill in the matches of `demand`, and return the mean number of drivers left idle in each period."""
    futures, periods = len(demand.starts), demand.starts.shape[1] - 1
    idle, waiting, bound = np.zeros(periods), np.empty(len(demand.last), np.intp), np.zeros(len(demand.last))
    for future in range(futures):
        fleet, count = _fleet(supply, plan.at_destinations, len(links.reach)), 0
        for ahead in range(periods):
            period, first, stop = now + ahead, demand.starts[future, ahead], demand.starts[future, ahead + 1]
            count = _gather(waiting, count, first, stop, demand.last, period)
            _stack(fleet, period)
            _match(links, terms, plan, period, demand, waiting[:count], bound, fleet)
            idle[ahead] += _ride(links, terms, plan.heading, period, fleet, turn + future * periods + period) / futures
    return idle


@compiled
def _fleet(supply: Supply, at_destinations: Floats, sites: int) -> _Fleet:
    size = len(supply.site)
    site, free, below = np.empty(size, np.intp), np.empty(size, np.intp), np.empty(size, np.intp)
    forgone, mileage_km, top = np.zeros(size), np.zeros(size), np.empty(sites, np.intp)
    for driver in range(size):  # loops compile far sooner than array expressions
        site[driver], free[driver] = supply.site[driver], supply.free[driver]
        forgone[driver], mileage_km[driver] = level_at(at_destinations, supply.end[driver]), supply.mileage_km[driver]
    for each in range(sites):
        top[each] = -1
    return _Fleet(site, free, supply.end, forgone, mileage_km, np.zeros(size), below, top)


@compiled
def _gather(waiting: Ints, count: int, first: int, stop: int, last: Ints, period: int) -> int:
    """Add the orders from `first` to `stop` to the `count` that waited, drop those that are gone, and count again."""
    kept = 0
    for i in range(count + stop - first):
        order = waiting[i] if i < count else first + i - count
        if last[order] >= period:
            waiting[kept] = order
            kept += 1
    return kept


@compiled
def _stack(fleet: _Fleet, period: int) -> None:
    for driver in range(len(fleet.site)):
        if fleet.free[driver] <= period < fleet.end[driver]:
            fleet.below[driver], fleet.top[fleet.site[driver]] = fleet.top[fleet.site[driver]], driver


@compiled
def _ride(links: Links, terms: Terms, heading: Floats, period: int, fleet: _Fleet, turn: int) -> int:
    """Empty the stacks, move the idle drivers for one period, and count them."""
    idle = 0
    for driver in range(len(fleet.site)):
        if fleet.free[driver] <= period < fleet.end[driver]:
            here = fleet.site[driver]
            fleet.top[here] = -1
            idle += 1
            way = way_of(heading, period, here, driver, turn)
            if way and fleet.mileage_km[driver] > 0:
                km, ridden_km = links.way_km[here, way], fleet.ridden_km[driver] + 1 / terms.per_km
                if ridden_km >= km / 2:  # past halfway, the next site is the nearer one
                    fleet.site[driver], ridden_km = links.ways[here, way], min(ridden_km - km, km / 2)
                    fleet.mileage_km[driver] -= km
                fleet.ridden_km[driver] = ridden_km
    return idle


@compiled
def _match(
    links: Links, terms: Terms, plan: Plan, period: int, demand: Demand, waiting: Ints, bound: Floats, fleet: _Fleet
) -> None:
    """Match the greatest gains first, roughly: each sweep lowers a bar, and an order that can clear it does.

    `bound` is the most that each waiting order could gain when it was last looked at.
    """
    bar = math.inf
    while bar > 0:
        highest = 0.0
        for i in range(len(waiting)):
            if bar == math.inf or bound[i] >= bar:
                order, origin = waiting[i], demand.origin[waiting[i]]
                best, best_slot, best_when, best_extra = 0.0, 0, 0.0, 0.0
                for slot in range(links.reach.shape[1]):
                    here = links.reach[origin, slot]
                    if here < 0:
                        break
                    driver = fleet.top[here]
                    if driver >= 0:
                        km, forgone = links.pickup_km[origin, slot], fleet.forgone[driver]
                        when = period + job_periods(terms.step, km * terms.per_km + demand.trip[order])
                        then, onward = worth_at(plan.worth, demand.destination[order], when), plan.onward[period, here]
                        change = max(then - forgone, 0.0) if when < fleet.end[driver] else 0.0
                        change -= max(onward - forgone, 0.0)
                        gain = demand.reward[order] - terms.pickup_price * km + change
                        if gain > best:
                            best, best_slot, best_when, best_extra = gain, slot, when, change - then + onward
                if best >= bar:
                    taker = fleet.top[links.reach[origin, best_slot]]
                    fleet.top[fleet.site[taker]] = fleet.below[taker]
                    fleet.site[taker], fleet.free[taker] = demand.destination[order], int(best_when + 0.5)
                    demand.last[order], demand.slot[order], demand.extra[order] = period, best_slot, best_extra
                    best = 0.0
                bound[i] = best
            highest = max(highest, bound[i])
        bar = max(0.8 * highest - 0.02, 1e-9) if highest > 1e-9 else 0.0
