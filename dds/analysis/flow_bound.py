"""The quick bound: drivers who are all alike flow through a network of zones and decisions.

Every driver is as fast as the fastest, a ride between two zones is as short as their closest points allow, and any
driver may go home at any shift's end. Each order and each shift's end is a resource with a price, and for any prices
of at least 0, the resources' worth and the drivers' longest paths add up to a bound. Thousands of drivers who all took
one best path would say little about the prices, so those are found by L-BFGS with the maximum softened.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from dds.analysis.relaxed_night import SLACK_S, Hindsight, Terms, free_at
from dds.arrays import Floats, Ints, Records, record
from dds.compiled import compiled
from dds.space.sphere import EARTH_KM, Spots, vectors_of

_RIDES = 4e5  # arcs between zones, over all decisions
_MOST_ZONES, _MOST_ARCS = 48, 6e6
_EFFORT, _MOST_ROUNDS = 2e8, 300  # arcs looked at over all rounds, which stand for time
_TEMPERATURES = (0.05, 0.01, 0.002)  # in mean gains
_NO_RESOURCE = -1

_ARC = record(tail=np.int32, head=np.int32, resource=np.int32, km=float)


class Network(NamedTuple):
    arcs: Records
    """By tail. Each leads to a node of a lower number, and node 0 is home."""
    supply: Floats
    """By node, the drivers who begin there."""
    capacity: Floats
    """By resource: the jobs, and then the decisions that are some shifts' last."""


def network_bound(night: Hindsight, gain: Floats, km_price: float) -> tuple[float, Floats]:
    """A bound on the jobs' `gain` less the price of empty km, and the jobs' prices that give it."""
    from scipy.optimize import minimize

    best, best_prices = float(gain.sum()), gain
    if (network := _network(night)) is None:
        return best, best_prices
    unit = gain.mean()
    reward = np.append(gain / unit, np.zeros(len(network.capacity) - len(gain)))

    def dual(prices: Floats, temperature: float) -> tuple[float, Floats]:
        total, used = _longest_paths(network, np.append(reward - prices, 0), km_price / unit, temperature)
        return total + float(prices @ network.capacity), network.capacity - used[:-1]

    prices, rounds = reward / 2, int(min(_EFFORT / len(network.arcs), _MOST_ROUNDS) / len(_TEMPERATURES))
    for temperature in _TEMPERATURES:
        options = {"maxfun": rounds, "maxiter": rounds}
        bounds = [(0, None)] * len(prices)
        prices = minimize(dual, prices, (temperature,), "L-BFGS-B", True, bounds=bounds, options=options).x.clip(0)
        if (found := unit * dual(prices, 0.0)[0]) < best:
            best, best_prices = found, unit * prices[: len(gain)]
    return best, best_prices


def _network(night: Hindsight) -> Network | None:
    """None where it would be too large.

    A decision has two nodes in each zone: for drivers who come free there, and for those in reach of its orders.
    """
    jobs, shifts, terms = night
    decisions, windows = int(jobs["last"].max()) + 1, jobs["last"] - jobs["first"] + 1
    if windows.sum() + len(jobs) + 4 * decisions > _MOST_ARCS:
        return None
    wanted = int(np.clip(math.sqrt(_RIDES / decisions), 1, _MOST_ZONES)) if terms.km_factor else 1
    origin, end, straight_km = _zones(jobs["origin"], np.append(jobs["destination"], shifts["start"]), wanted)
    zones, km = len(straight_km), terms.km_factor * straight_km
    destination, start = np.split(end, [len(jobs)])
    reach_km = np.zeros(zones)
    np.maximum.at(reach_km, origin, jobs["reach_km"])
    ride_s = np.maximum(km - reach_km, 0) / (shifts["speed_kmh"].max() * terms.empty_traffic.max()) * 3600
    ride = np.ceil((ride_s - SLACK_S) / terms.step_s).clip(0, decisions).astype(np.intp)
    # One more zone for those who come free: anywhere.
    km, ride = np.vstack([km, np.zeros(zones)]), np.vstack([ride, np.zeros(zones, np.intp)])
    start[shifts["anywhere"]] = zones

    def retired(decision: Ints) -> Ints:
        return decisions - decision

    def in_reach(decision: Ints, zone: Ints) -> Ints:
        return decisions + 1 + (decisions - 1 - decision) * (2 * zones + 1) + zone

    def free(decision: Ints, zone: Ints) -> Ints:
        return in_reach(decision, zone) + zones

    job: Ints = np.repeat(np.arange(len(jobs)), windows)
    matched = np.arange(len(job)) - (windows.cumsum() - windows - jobs["first"])[job]
    done = _free_at_each(terms, jobs, job, matched)
    job, matched, done = (each[done < decisions] for each in (job, matched, done))
    occupied = np.zeros((decisions, zones + 1), bool)
    occupied[done, destination[job]] = occupied[shifts["first"], start] = True
    left, tail, head = (occupied[..., None] & (np.arange(decisions)[:, None, None] + ride < decisions)).nonzero()
    now, zone = np.indices((decisions - 1, zones)).reshape(2, -1)
    ends, ending = np.unique(shifts["last"], return_counts=True)
    # A driver's last job is matched by the shift's end, and may be done after it.
    kinds: list[tuple[Any, ...]] = [
        (in_reach(matched, origin[job]), free(done, destination[job]), job, 0),
        (in_reach(jobs["last"], origin), retired(jobs["first"]), np.arange(len(jobs)), 0),
        (free(left, tail), in_reach(left + ride[tail, head], head), _NO_RESOURCE, km[tail, head]),
        (in_reach(now, zone), in_reach(now + 1, zone), _NO_RESOURCE, 0),
        (retired(np.arange(decisions - 1)), retired(np.arange(1, decisions)), _NO_RESOURCE, 0),
        (retired(ends), 0, len(jobs) + np.arange(len(ends)), 0),
    ]
    # Each shift begins at a node of its own, from which it may also go straight home.
    own = decisions + 1 + decisions * (2 * zones + 1) + np.arange(len(shifts))
    kinds += [(own, free(shifts["first"], start), _NO_RESOURCE, 0), (own, retired(shifts["first"]), _NO_RESOURCE, 0)]
    arcs = np.empty(sum(len(kind[0]) for kind in kinds), _ARC)
    for column, name in enumerate(("tail", "head", "resource", "km")):
        arcs[name] = np.concatenate([np.broadcast_to(kind[column], len(kind[0])) for kind in kinds])
    capacity = np.append(np.ones(len(jobs)), ending).astype(float)
    return Network(arcs[arcs["tail"].argsort(kind="stable")], np.bincount(own).astype(float), capacity)


def _zones(origins: Spots, ends: Spots, wanted: int) -> tuple[Ints, Ints, Floats]:
    """Each origin's zone, each end's zone, and by two zones the shortest line from an end to an origin."""
    from scipy.spatial import KDTree

    starts, stops = (vectors_of(np.ascontiguousarray(each)) for each in (origins, ends))
    points = np.unique(np.vstack([starts, stops]), axis=0)
    centres = KDTree(points[np.random.default_rng(0).permutation(len(points))[:wanted]])
    origin, end = centres.query(starts)[1], centres.query(stops)[1]
    chord = np.full((centres.n, centres.n), 2.0)
    for zone in np.unique(origin):
        np.minimum.at(chord[:, zone], end, KDTree(np.unique(starts[origin == zone], axis=0)).query(stops)[0])
    return origin, end, EARTH_KM * chord


@compiled
def _free_at_each(terms: Terms, jobs: Records, job: Ints, matched: Ints) -> Ints:
    free = np.empty(len(job), np.intp)
    for row in range(len(job)):
        free[row] = free_at(terms, jobs[job[row]], matched[row], 0.0)
    return free


@compiled
def _longest_paths(network: Network, reward: Floats, km_price: float, temperature: float) -> tuple[float, Floats]:
    """The drivers' total, and their use of each resource. Above a `temperature` of 0 each maximum is a log-sum-exp."""
    arcs, supply, _ = network
    value, share = np.full(len(supply), -math.inf), np.zeros(len(arcs))
    value[0], first = 0.0, 0
    while first < len(arcs):
        node, end, best = arcs[first].tail, first, -math.inf
        while end < len(arcs) and arcs[end].tail == node:
            share[end] = reward[arcs[end].resource] - km_price * arcs[end].km + value[arcs[end].head]
            best, end = max(best, share[end]), end + 1
        weight = 0.0
        for arc in range(first, end):
            gap = share[arc] - best
            share[arc] = 1.0 if gap == 0 else math.exp(gap / temperature) if gap > -30 * temperature else 0.0
            weight += share[arc]
        if weight:  # else no way leads home
            value[node] = best + temperature * math.log(weight)
            for arc in range(first, end):
                share[arc] /= weight
        first = end

    total, drivers, used = 0.0, supply.copy(), np.zeros(len(reward))
    for node in range(len(supply)):
        total += supply[node] * value[node] if supply[node] else 0.0
    for arc in range(len(arcs) - 1, -1, -1):
        flow = drivers[arcs[arc].tail] * share[arc]
        drivers[arcs[arc].head] += flow
        used[arcs[arc].resource] += flow
    return total, used
