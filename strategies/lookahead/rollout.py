import math
from typing import NamedTuple

import numba
import numpy as np

from .sites import on_grid


class Terms(NamedTuple):
    step_s: float
    period_s: float
    s_per_km: float
    pickup_price: float
    km_price: float
    hind: float
    own: float


@numba.njit(cache=True, inline="always")
def at(worth, site, when):
    when = min(when, worth.shape[1] - 1.001)
    k = int(when)
    return worth[site, k] + (when - k) * (worth[site, k + 1] - worth[site, k])


@numba.njit(cache=True, inline="always")
def freed(terms, job_s):
    """Periods until the driver's next decision."""
    if terms.period_s == terms.step_s:
        return max(math.ceil(job_s / terms.step_s), 1) * 1.0
    return max((job_s + terms.step_s / 2) / terms.period_s, 1.0)


@numba.njit(cache=True)
def play(m, terms, worth, rest, heading, urge, k0, k1, starts, first, last, origin, dest, trip_s, reward,
         site, free, end, forgone, left_km, shy, luck, taken, slot_of, bonus):
    head, below = np.full(len(worth), -1), np.full(len(site), -1)
    waiting, bound, count = np.full(len(first), -1), np.zeros(len(first)), 0
    for k in range(k0, k1):
        for o in range(starts[k - k0], starts[k - k0 + 1]):
            waiting[count] = o
            count += 1
        idle, kept = 0, 0
        for i in range(count):
            o = waiting[i]
            if last[o] >= k:
                waiting[kept], bound[kept] = o, math.inf
                kept += 1
        count = kept
        for d in range(len(site)):
            if free[d] <= k < end[d]:
                below[d], head[site[d]] = head[site[d]], d
                idle += 1
        bar = math.inf
        while idle and bar > 0:
            top = 0.0
            for i in range(count):
                o = waiting[i]
                if bound[i] >= bar:
                    best, best_slot, best_when, best_bonus = 0.0, -1, 0.0, 0.0
                    for slot in range(m.reach.shape[1]):
                        s = m.reach[origin[o], slot]
                        if s < 0:
                            break
                        d = head[s]
                        if d >= 0:
                            km = m.pickup_km[origin[o], slot]
                            when = k + freed(terms, km * terms.s_per_km + trip_s[o])
                            then = at(worth, dest[o], when)
                            change = (max(then - forgone[d], 0.0) if when < end[d] else 0.0) - max(rest[s, k] - forgone[d], 0.0)
                            gain = reward[o] - terms.pickup_price * km + change
                            if gain > best:
                                best, best_slot, best_when, best_bonus = gain, slot, when, change - then + rest[s, k]
                    bound[i] = best
                    if best >= bar:
                        s = m.reach[origin[o], best_slot]
                        d = head[s]
                        head[s], site[d], free[d] = below[d], dest[o], int(best_when + 0.5)
                        taken[o], slot_of[o], bonus[o], last[o], bound[i] = k, best_slot, best_bonus, k, 0.0
                        idle -= 1
                top = max(top, bound[i])
            bar = max(0.8 * top - 0.02, 1e-9) if top > 1e-9 else 0.0
        for i in range(count):
            if taken[waiting[i]] == k:
                waiting[i] = -1
        kept = 0
        for i in range(count):
            if waiting[i] >= 0:
                waiting[kept] = waiting[i]
                kept += 1
        count = kept
        for d in range(len(site)):
            if free[d] <= k < end[d]:
                s = site[d]
                head[s] = -1
                if urge[s, k] > shy[d] and left_km[d] > 0:
                    km = m.way_km[s, heading[s, k]]
                    luck[d] += terms.period_s / terms.s_per_km
                    if luck[d] >= km / 2:
                        site[d], luck[d] = m.ways[s, heading[s, k]], min(luck[d] - km, km / 2)
                        left_km[d] -= km


@numba.njit(cache=True)
def learn(m, terms, worth, rest, earned, heading, urge, k0, k1, rate, starts, first, last, origin, dest, trip_s, reward,
          taken, slot_of, bonus, span):
    sites, futures = len(worth), len(starts)
    best, total, price, later = np.zeros(sites), np.zeros(sites), np.zeros(len(first)), np.zeros(sites)
    for k in range(k1 - 1, k0 - 1, -1):
        for s in range(sites):
            later[s] = worth[s, k + 1]
        ride_km = terms.period_s / terms.s_per_km
        for s in range(sites):
            most, way = 0.0, 0
            for slot in range(1, m.ways.shape[1]):
                km = m.way_km[s, slot]
                gain = later[m.ways[s, slot]] - later[s] - terms.km_price * km
                if gain > most:
                    gain *= min(ride_km / km, 1.0)
                    if gain > most:
                        most, way = gain, slot
            rest[s, k], heading[s, k], urge[s, k], total[s] = later[s] + most, way, most / ride_km, 0.0
        for f in range(futures):
            for stage in range(2):
                for o in range(starts[f, max(k - k0 - span, 0)], starts[f, k - k0 + 1]):
                    if last[o] < k or (taken[o] == k) != stage:
                        continue
                    z = origin[o]
                    if stage:
                        s, km = m.reach[z, slot_of[o]], m.pickup_km[z, slot_of[o]]
                        then = at(worth, dest[o], k + freed(terms, km * terms.s_per_km + trip_s[o]))
                        price[o] = max(reward[o] - terms.pickup_price * km + then - rest[s, k] + bonus[o] - best[s], 0.0) * (1 - terms.own)
                    net = reward[o] - price[o] * (1.0 if stage else terms.hind)
                    for slot in range(m.reach.shape[1]):
                        s = m.reach[z, slot]
                        if s < 0:
                            break
                        km = m.pickup_km[z, slot]
                        then = at(worth, dest[o], k + freed(terms, km * terms.s_per_km + trip_s[o]))
                        best[s] = max(best[s], net - terms.pickup_price * km + then - rest[s, k])
            for s in range(sites):
                total[s] += best[s]
                best[s] = 0.0
        for s in range(sites):
            earned[s, k] += rate[k - k0] * (total[s] / futures - earned[s, k])
            worth[s, k] = rest[s, k] + earned[s, k]


@numba.njit(cache=True)
def blend(frame, grid, worth, points, when):
    out = np.empty(len(points))
    for i in range(len(points)):
        y, x = on_grid(frame, grid, points[i, 0], points[i, 1])
        r, c = int(y), int(x)
        y, x = y - r, x - c
        out[i] = (1 - y) * ((1 - x) * at(worth, grid[r, c], when[i]) + x * at(worth, grid[r, c + 1], when[i])) + y * (
            (1 - x) * at(worth, grid[r + 1, c], when[i]) + x * at(worth, grid[r + 1, c + 1], when[i]))
    return out
