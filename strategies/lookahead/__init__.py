"""Lookahead."""

import math
from typing import Literal

import numpy as np

import dds

from . import rollout, sites
from .tune import T


class Lookahead(dds.Strategy):
    """Match and move by what a driver is worth at each place and time, learnt by playing possible futures."""

    km_price: float = 0.018
    objective: Literal["orders", "income"] = "orders"

    def prepare(self, history):
        self.forecast, self.rules, self.city = history.forecast, history.rules, history.city
        self.map, self.moves, self.due = None, False, 0.0

    def _open(self, view):
        r, past = self.rules, self.forecast.orders
        every = max(len(past) // 2000, 1)
        busy = np.concatenate([past.origin[::every], past.destination[::every], view.drivers.position, view.orders.origin, [self.city.center]])
        self.map, self.points = sites.build(self.city, r, busy)
        self.period = r.step_s * max(round(max(T["period"] * min(r.patience_s, r.max_wait_s), 120) / r.step_s), 1)
        self.K = int((r.duration_s + r.max_wait_s) / self.period) + 2
        shape = len(self.points), self.K + 2
        self.worth, self.rest, self.earned, self.urge = np.zeros((4, *shape))
        self.heading = np.zeros(shape, np.intp)
        self.seen = np.zeros(self.K + 2)
        self.forgone = np.zeros(self.K + 2)
        self.ks = np.arange(self.K + 2.0)
        self.unit = past.fare.mean() if len(past) else 1
        self.pickup_price = T["wait"] / (r.radius_km * r.detour)
        self.shifts = [(n.shifts.start_s, n.shifts.end_s, self._sites(n.shifts.position), n.shifts.mileage_limit_km) for n in self.forecast.nights]
        self.shy = view.rng.random(1024) * T["shy"]
        self.rounds = 0
        self.homes = np.zeros(len(self.points))

    def _sites(self, points):
        return sites.sites_of(self.map.frame, self.map.grid, np.array(points))

    def _reward(self, fare):
        return fare / self.unit if self.objective == "income" else np.ones(len(fare))

    def _plan(self, view):
        if view.now_s < self.due:
            return
        first = self.map is None
        if first:
            self._open(view)
        self.due = view.now_s + self.period * T["every"]
        for _ in range(4 if first else 1):
            self._learn(view, T["long"], T["nlong"], T["mlong"])
        if T["nshort"]:
            self._learn(view, T["short"], T["nshort"], T["memory"])

    def _learn(self, view, horizon_s, count, memory):
        r, P, rng, now = self.rules, self.period, view.rng, view.now_s
        fleet = len(view.drivers) + len(view.busy)
        F = max(round(count * min(1, 100 / max(fleet, 1))), 1)
        k0 = int(now / P + 0.5)
        k1 = min(k0 + max(int(horizon_s / P), 2), self.K)
        fut = self.forecast.futures(view, (k1 - 0.5) * P - now, F, rng)
        w = view.orders
        tile = lambda a: np.concatenate([a] * F)
        future = np.concatenate([fut.future, np.repeat(np.arange(F), len(w))])
        arrived = np.concatenate([fut.arrived_s, tile(w.arrived_s)])
        since = np.maximum(arrived, now)
        patience = rng.exponential(r.patience_s, len(future)) if r.patience_s < math.inf else math.inf
        deadline = np.minimum(since + patience, arrived + r.max_wait_s)
        a, b = np.ceil(since / r.step_s), np.floor(deadline / r.step_s)
        first = np.minimum((a * (r.step_s / P) + 0.5).astype(np.intp), k1)
        last = np.where(b >= a, (b * (r.step_s / P) + 0.5).astype(np.intp), -1)
        n = k1 - k0 + 1
        key = future * n + first - k0
        order = np.argsort(key.astype(np.uint16), kind="stable")
        starts = key[order].searchsorted(np.arange(F * n)).reshape(F, n)
        origin = np.concatenate([self._sites(fut.origin), tile(self._sites(w.origin))])[order]
        dest = np.concatenate([self._sites(fut.destination), tile(self._sites(w.destination))])[order]
        trip = np.concatenate([fut.trip_s, tile(w.trip_s)])[order]
        reward = self._reward(np.concatenate([fut.fare, tile(w.fare)])[order])
        first, last = first[order], last[order]
        taken, slot, bonus = np.full(len(key), -1), np.zeros(len(key), np.intp), np.zeros(len(key))
        d, bz = view.drivers, view.busy
        site = self._sites(np.concatenate([d.position, bz.free_at]))
        free = np.concatenate([np.full(len(d), now), now + bz.free_in_s + r.step_s / 2])
        end = now + np.concatenate([d.shift_left_s, bz.shift_left_s])
        left = np.concatenate([d.mileage_left_km, bz.mileage_left_km])
        if self.shifts:
            self.rounds += 1
            st, en, si, mi = self.shifts[self.rounds % len(self.shifts)]
            new = (st > now) & (st < now + horizon_s)
            site, free, end, left = (np.concatenate([x, y[new]]) for x, y in ((site, si), (free, st), (end, en), (left, mi)))
        free, end = (free / P + 0.5).astype(np.intp), end / P
        forgone = np.interp(end, self.ks, self.forgone)
        terms = rollout.Terms(r.step_s, P, 3600 / r.empty_speed_kmh, self.pickup_price, self.km_price if self.moves else 1e9, T["hind"], T["own"])
        orders = first, last, origin, dest, trip, reward
        luck = rng.random((3, F, len(site)))
        for f in range(F):
            fr = np.where(luck[2, f] < T["drop"], 10**6, free) if T["drop"] else free.copy()
            rollout.play(self.map, terms, self.worth, self.rest, self.heading, self.urge, k0, k1, starts[f], *orders,
                         site.copy(), fr, end, forgone, left.copy(), luck[0, f] * T["shy"], luck[1, f] - 0.5, taken, slot, bonus)
        self.seen[k0:k1] += count
        rate = count / np.minimum(self.seen[k0:k1], memory + count)
        rollout.learn(self.map, terms, self.worth, self.rest, self.earned, self.heading, self.urge, k0, k1, rate, starts, *orders, taken, slot, bonus, int(r.max_wait_s / P) + 2)
        if horizon_s == T["long"]:
            self.homes = 0.9 * self.homes + np.bincount(dest, minlength=len(self.homes))
            self.forgone[k0:k1] = np.maximum(self.homes @ self.worth[:, k0:k1] / max(self.homes.sum(), 1e-9) - T["end"], 0)

    def _worth(self, points, when_s):
        return rollout.blend(self.map.frame, self.map.grid, self.worth, points, when_s / self.period)

    def match(self, view):
        if not len(view.orders):
            return None
        self._plan(view)
        pairs = view.pairs(nearest=len(view.orders) + 8)
        if not len(pairs):
            return None
        r, o, d, now, P = self.rules, view.orders, view.drivers, view.now_s, self.period
        order, driver, km = pairs.order, pairs.driver, pairs.pickup_km
        job_s = pairs.pickup_s + o.trip_s[order]
        end, here, ready = now + d.shift_left_s, d.position, np.full(len(d), now)
        to, chance = o.destination, np.ones(len(order))
        if r.same_cell:
            to, here = self.points[o.destination_cell], self.points[d.cell]
        elif T["busy"]:
            b = view.busy
            soon = ((b.free_in_s < np.minimum(T["busy"], b.shift_left_s))).nonzero()[0]
            if len(soon):
                at_ = b.free_at[soon]
                wait = b.free_in_s[soon] + r.step_s / 2
                i, j = ((self.city.straight_km(at_, o.origin[:, None]) < r.radius_km) & (wait + o.waited_s[:, None] < r.max_wait_s)).nonzero()
                k2 = self.city.travel_km(at_[j], o.origin[i])
                order, driver, km = np.concatenate([order, i]), np.concatenate([driver, len(d) + j]), np.concatenate([km, k2])
                job_s = np.concatenate([job_s, k2 / b.speed_kmh[soon][j] * 3600 + o.trip_s[i]])
                end, here, ready = np.concatenate([end, now + b.shift_left_s[soon]]), np.concatenate([here, at_]), np.concatenate([ready, now + wait])
                chance = np.concatenate([chance, np.exp(-wait[j] / r.patience_s)])
        forgone = np.interp(end / P, self.ks, self.forgone)
        when = ready[driver] + np.maximum(np.ceil(job_s / r.step_s), 1) * r.step_s
        then = np.maximum(self._worth(to[order], when) - forgone[driver], 0) * (when < end[driver])
        stay = np.maximum(self._worth(np.array(here), ready + r.step_s + T["lag"] * (P - r.step_s)) - forgone, 0) * (ready + r.step_s < end)
        gain = (self._reward(o.fare)[order] - self.pickup_price * km + then - stay[driver] + T["bias"]) * chance
        chosen = dds.best_pairs(order, driver, gain)
        chosen = chosen[chosen < len(pairs)]
        return dds.Matches(o.id[order[chosen]], d.id[driver[chosen]])

    def reposition(self, view):
        self.moves = True
        self._plan(view)
        d, P, r = view.drivers, self.period, self.rules
        if not len(d):
            return None
        here = np.array(d.position)
        site = self._sites(here)
        k = min(int(view.now_s / P + 0.5), self.K)
        moving = ~np.isnan(d.target[:, 0])
        need = self.shy[d.id % 1024] + np.where(moving, 0, T["keep"] * self.km_price)
        if T["mile"]:
            need = need + T["mile"] * np.maximum(np.minimum(d.shift_left_s, r.duration_s - view.now_s) / 3600 * 5 / (d.mileage_left_km + 1) - 1, 0)
        go = (self.urge[site, k] > need) & (d.shift_left_s > T["endmove"])
        to = np.where(go[:, None], self.points[self.map.ways[site, self.heading[site, k]]], here)
        act = go | moving
        return dds.Moves(d.id[act], to[act])
