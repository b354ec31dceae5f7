"""Learn from played futures, last period first: what would one more driver have added at each site?"""

import numpy as np

from dds.arrays import Floats
from dds.compiled import compiled
from dds.strategies.lookahead.forward import Demand
from dds.strategies.lookahead.plan import Plan, Terms, job_periods, worth_at
from dds.strategies.lookahead.sites import Links

# Worth is that of one more driver, so a crowd that all followed it would overshoot, and then swing back.
# The more drivers are idle, the greater the gain that it takes to set them all riding, and the slower they turn.
_SMALL_CROWD = 30.0
_SMALL_CROWD_GAIN, _MOST_GAIN = 0.12, 5.0
_LEAST_TURNING, _QUITTING = 0.3, 0.4
_NOBODY = 0.002  # a share this small counts as none


@compiled
def learn(
    links: Links, terms: Terms, plan: Plan, now: int, demand: Demand, idle: Floats, rate: Floats, longest_wait: int
) -> None:
    """Move each period of the plan `rate` of the way to what `demand`'s futures say."""
    futures, sites = len(demand.starts), len(links.reach)
    price, best, total = np.zeros(len(demand.last)), np.zeros(sites), np.zeros(sites)
    for ahead in range(len(rate) - 1, -1, -1):
        period = now + ahead
        _steer(links, terms, plan, period, idle[ahead])
        for future in range(futures):
            first, stop = demand.starts[future, max(ahead - longest_wait, 0)], demand.starts[future, ahead + 1]
            _offer(links, terms, plan, period, demand, first, stop, price, best)
            for site in range(sites):
                total[site] += best[site]
                best[site] = 0.0
        for site in range(sites):
            plan.earned[period, site] += rate[ahead] * (total[site] / futures - plan.earned[period, site])
            plan.worth[period, site] = plan.onward[period, site] + plan.earned[period, site]
            total[site] = 0.0


@compiled
def _offer(
    links: Links,
    terms: Terms,
    plan: Plan,
    period: int,
    demand: Demand,
    first: int,
    stop: int,
    price: Floats,
    best: Floats,
) -> None:
    """Raise `best` to the most that one more driver at each site gains from an order that waits in `period`.

    An order's price is what the fleet loses without it: nothing if nobody took it, and otherwise its driver's gain,
    less what that driver could have had instead. So the orders taken in this period are priced after the others.
    """
    for taken_now in range(2):
        for order in range(first, stop):
            taker = demand.slot[order]
            if demand.last[order] < period or (taker >= 0 and demand.last[order] == period) != taken_now:
                continue
            origin, destination, trip = demand.origin[order], demand.destination[order], demand.trip[order]
            for turn in range(-taken_now, links.reach.shape[1]):
                slot = taker if turn < 0 else turn
                site, km = links.reach[origin, slot], links.pickup_km[origin, slot]
                if site < 0:
                    break
                then = worth_at(plan.worth, destination, period + job_periods(terms.step, km * terms.per_km + trip))
                gain = demand.reward[order] - terms.pickup_price * km + then - plan.onward[period, site]
                if turn < 0:
                    price[order] = max(gain + demand.extra[order] - best[site], 0.0)
                else:
                    best[site] = max(best[site], gain - price[order])


@compiled
def _steer(links: Links, terms: Terms, plan: Plan, period: int, idle: float) -> None:
    """Set each site's onward worth by its best way, and shift its drivers' shares towards that way."""
    crowd = (idle + 1) / _SMALL_CROWD
    full_gain, turning = min(_SMALL_CROWD_GAIN * crowd**2, _MOST_GAIN), max(min(1 / crowd, 1.0), _LEAST_TURNING)
    worth, heading, gains = plan.worth, plan.heading, np.zeros(links.ways.shape[1])
    for site in range(len(links.ways)):
        staying, most, best = worth[period + 1, site], 1e-9, 0
        for way in range(1, len(gains)):
            km = links.way_km[site, way]
            gains[way] = worth[period + 1, links.ways[site, way]] - staying - terms.km_price * km
            if gains[way] > most:
                gain = gains[way] / max(km * terms.per_km, 1.0)  # the part of it that one period's ride gets
                if gain > most:
                    most, best = gain, way
        plan.onward[period, site] = staying + (most if best else 0.0)
        for way in range(1, len(gains)):
            share = heading[period, site, way]
            if share > 0 and way != best:
                flow = share if share < _NOBODY else share * (turning if gains[way] > 0 else _QUITTING)
                heading[period, site, way] -= flow
                heading[period, site, best if gains[way] > 0 else 0] += flow
        if best:
            flow = heading[period, site, 0] * min(most / full_gain, turning)
            heading[period, site, 0] -= flow
            heading[period, site, best] += flow
