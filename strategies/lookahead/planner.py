"""Keeps the plan up to date: every few minutes it draws futures, plays them from the present, and learns."""

import math
from typing import NamedTuple

import numpy as np

import dds
from dds.arrays import Floats, Ints, Points
from dds.strategies.lookahead.backward import learn
from dds.strategies.lookahead.forward import Demand, Supply, play
from dds.strategies.lookahead.plan import Plan, Terms, drivers_worth, targets
from dds.strategies.lookahead.sites import Sites

WAIT_PRICE_PER_S = 0.3 / 3600  # the orders that a customer's wait costs
_LEAST_PERIOD_S, _MOST_PERIOD_S = 120.0, 600.0
_FEW_DRIVERS, _FEW_ORDERS = 100, 40  # beyond these (orders in a period), fewer futures give as steady a mean
_FIRST_LOOKS = 8
_SLACK_PERIODS = 30  # so many may pass before the plan drops them


class Look(NamedTuple):
    periods: int
    futures: int
    memory: int
    """How many futures the plan's old figures count as, at most."""
    every: int
    """It is taken at every so many updates."""


_FAR, _MIDDLE, _NEAR = Look(150, 2, 60, 8), Look(24, 4, 24, 2), Look(7, 10, 15, 1)


class Planner:
    """`fare_share` is how much of an order's reward follows its fare."""

    def __init__(self, history: dds.History, view: dds.View, km_price: float, fare_share: float) -> None:
        self._forecast, self._fare_share, rules = history.forecast, fare_share, view.rules
        past = self._forecast.orders if len(self._forecast.orders) else view.recent(view.now_s)
        self.known_orders = len(past)
        """How many orders the sites and the mean fare rest on."""
        self._mean_fare = float(past.fare.sum()) / max(len(past), 1)
        shifts, every = [night.shifts for night in self._forecast.nights], len(past) // 2000 + 1
        speeds = shifts[0].speed_kmh if shifts else np.concatenate([view.drivers.speed_kmh, view.busy.speed_kmh])
        self.speed_kmh = float(speeds.mean()) if len(speeds) else rules.empty_speed_kmh
        busy = [past.origin[::every], past.destination[::every], view.drivers.position[:2000], view.city.center[None]]
        self.sites = Sites(view.city, rules, np.concatenate(busy))
        self._shifts = [(each, self.sites.of(each.position)) for each in shifts]

        # A period gathers the orders that a driver can choose among, so it is a little shorter than their wait.
        wanted_s = np.clip(0.75 * min(rules.patience_s, rules.max_wait_s), _LEAST_PERIOD_S, _MOST_PERIOD_S)
        self.period_s = rules.step_s * max(round(float(wanted_s) / rules.step_s), 1)
        ride_s = 3600 / self.speed_kmh
        self.terms = Terms(rules.step_s / self.period_s, ride_s / self.period_s, WAIT_PRICE_PER_S * ride_s, km_price)
        self._plan = Plan.blank(_FAR.periods + _SLACK_PERIODS + 3, *self.sites.links.ways.shape)
        self._zero_s = self._due_s = view.now_s
        self._updates = self._looks = 0
        self._origins, self._destinations = np.zeros((2, len(self.sites)))

    def update(self, view: dds.View) -> None:
        """Look ahead, if that is due: near often and through many futures, far seldom and through few."""
        if view.now_s < self._due_s:
            return
        self._due_s = view.now_s + self.period_s * 2 / 3
        passed = int(self._periods(view.now_s))
        if passed > _SLACK_PERIODS:
            self._plan, self._zero_s = self._plan.after(passed), self._zero_s + passed * self.period_s
        for _ in range(0 if self._updates else _FIRST_LOOKS):
            self._look(view, _FAR)
        for look in (_FAR, _MIDDLE, _NEAR):
            if self._updates % look.every == 0:
                self._look(view, look)
        self._updates += 1

    def reward(self, fare: Floats) -> Floats:
        """What serving each order counts for: 1 on average."""
        if not self._mean_fare:
            return np.ones(len(fare))
        return 1 - self._fare_share + fare * (self._fare_share / self._mean_fare)

    def worth(self, points: Points, when_s: Floats, end_s: Floats, speed_kmh: Floats) -> Floats:
        """The worth of drivers who are free at `points` at `when_s`, and on shift until `end_s`."""
        plan, times = self._plan, ((when_s - self._zero_s) / self.period_s, (end_s - self._zero_s) / self.period_s)
        tables = self.sites.frame, self.sites.grid, plan.worth, plan.at_origins, plan.at_destinations
        return drivers_worth(*tables, points, *times, self.speed_kmh / speed_kmh)

    def targets(self, view: dds.View) -> Points:
        """Where the plan sends each idle driver: to the next site, or to the driver's own position."""
        period, drivers, sites = int(self._periods(view.now_s) + 0.5), view.drivers, self.sites
        turn = period + int(self._zero_s / self.period_s)
        here = drivers.cell if view.rules.same_cell else sites.of(drivers.position)
        tables = self._plan.heading, sites.links.ways, sites.points, sites.wide
        return targets(*tables, period, turn, drivers.id, here, drivers.position, drivers.target)

    def _periods(self, time_s: float) -> float:
        return (time_s - self._zero_s) / self.period_s

    def _rounded(self, times_s: Floats) -> Ints:
        return ((times_s - self._zero_s) / self.period_s + 0.5).astype(np.intp)

    def _look(self, view: dds.View, look: Look) -> None:
        plan, rules, now = self._plan, view.rules, int(self._periods(view.now_s) + 0.5)
        periods = min(look.periods, max(int(self._periods(rules.duration_s + rules.max_wait_s)) + 2 - now, 1))
        horizon_s = self._zero_s + (now + periods - 0.5) * self.period_s - view.now_s
        self._looks += 1
        supply = self._supply(view, horizon_s)
        load = max(len(supply.site) / _FEW_DRIVERS, len(view.recent(self.period_s)) / _FEW_ORDERS, 1)
        demand = self._demand(view, horizon_s, max(round(look.futures / load), 1), now, periods)
        idle = play(self.sites.links, self.terms, plan, now, demand, supply, 101 * self._looks)
        span = slice(now, now + periods)
        plan.weight[span] += look.futures
        rate = look.futures / np.minimum(plan.weight[span], look.memory + look.futures)
        learn(self.sites.links, self.terms, plan, now, demand, idle, rate, int(rules.max_wait_s / self.period_s) + 2)
        if look is not _NEAR:
            for level, counts, ends in (
                (plan.at_origins, self._origins, demand.origin),
                (plan.at_destinations, self._destinations, demand.destination),
            ):
                counts[:] = 0.9 * counts + np.bincount(ends, minlength=len(counts))
                level[span] = plan.worth[span] @ counts / max(counts.sum(), 1e-9)

    def _supply(self, view: dds.View, horizon_s: float) -> Supply:
        """The drivers on shift, and those who were yet to start at this time of one past night."""
        idle, busy, now_s = view.drivers, view.busy, view.now_s
        site = [self.sites.of(idle.position), self.sites.of(busy.free_at)]
        free_s = [np.full(len(idle), now_s), now_s + busy.free_in_s + view.rules.step_s / 2]
        end_s = [now_s + idle.shift_left_s, now_s + busy.shift_left_s]
        mileage_km = [idle.mileage_left_km, busy.mileage_left_km]
        if self._shifts:
            shifts, sites = self._shifts[self._looks % len(self._shifts)]
            coming = ((shifts.start_s > now_s) & (shifts.start_s < now_s + horizon_s)).nonzero()[0]
            site.append(sites[coming])
            free_s.append(shifts.start_s[coming])
            end_s.append(shifts.end_s[coming])
            mileage_km.append(shifts.mileage_limit_km[coming])
        end = (np.concatenate(end_s) - self._zero_s) / self.period_s
        return Supply(np.concatenate(site), self._rounded(np.concatenate(free_s)), end, np.concatenate(mileage_km))

    def _demand(self, view: dds.View, horizon_s: float, futures: int, now: int, periods: int) -> Demand:
        """In each future, the orders that wait and a draw of those to come, all with a patience drawn afresh."""
        rules, waiting = view.rules, view.orders
        drawn = self._forecast.futures(view, horizon_s, futures, view.rng)
        copy, row = np.indices((futures, len(waiting))).reshape(2, -1)
        origin, destination, arrived_s, due_s, trip_s, fare = (
            np.concatenate([getattr(drawn, name), getattr(waiting, name)[row]])
            for name in ("origin", "destination", "arrived_s", "due_s", "service_s", "fare")
        )
        since_s, until_s = np.maximum(arrived_s, view.now_s), due_s + rules.max_wait_s
        if rules.patience_s < math.inf:
            until_s = np.minimum(
                until_s, np.maximum(since_s, due_s) + view.rng.exponential(rules.patience_s, len(due_s))
            )
        first_s, last_s = np.ceil(since_s / rules.step_s) * rules.step_s, until_s // rules.step_s * rules.step_s
        last = np.where(last_s >= first_s, self._rounded(last_s), -1)
        ahead = np.clip(self._rounded(first_s) - now, 0, periods)
        key = (np.concatenate([drawn.future, copy]) * (periods + 1) + ahead).astype(np.uint16)
        rows = np.argsort(key, kind="stable")
        return Demand(
            starts=key[rows].searchsorted(np.arange(futures * (periods + 1), dtype=np.uint16)).reshape(futures, -1),
            last=last[rows],
            origin=self.sites.of(origin)[rows],
            destination=self.sites.of(destination)[rows],
            trip=trip_s[rows] / self.period_s,
            reward=self.reward(fare[rows]),
            slot=np.full(len(rows), -1),
            extra=np.zeros(len(rows)),
        )
