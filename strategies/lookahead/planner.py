"""Keeps the plan up to date: every few minutes it draws futures, rolls them out from the present, and backs them up."""

import math
from typing import Any, NamedTuple

import numpy as np

import dds
from dds.arrays import Floats, Ints, Points, Records
from dds.strategies.lookahead.driver_memory import Roster
from dds.strategies.lookahead.objective import Objective
from dds.strategies.lookahead.rollout import DRIVER, ORDER, Futures, back_up, roll_out
from dds.strategies.lookahead.sites import Sites
from dds.strategies.lookahead.values import Plan, Terms


class Look(NamedTuple):
    periods: int
    futures: int
    memory: int
    """The most futures that the plan so far counts as, beside this look's."""


_FAR, _MIDDLE, _NEAR = Look(150, 3, 75), Look(20, 7, 60), Look(10, 12, 45)
_CYCLE = _FAR, _NEAR, _MIDDLE, _NEAR, _MIDDLE, _NEAR, _MIDDLE, _NEAR
_FIRST_LOOKS = 8
_PRIOR_FUTURES = 20.0  # the blank plan counts as so many, or the first values would swing
_PERIOD_PATIENCES, _LEAST_PERIOD_S, _MOST_PERIOD_S = 0.75, 120.0, 600.0
_SLACK_PERIODS = 30  # the plan is moved up once so many of its periods have passed
# A night with more drivers, or more orders a period, is played in fewer futures and more often.
_FEW_DRIVERS, _FEW_ORDERS = 100, 40
_GAP_PERIODS, _LEAST_GAP_PERIODS = 2 / 3, 0.2
_CROWD, _LEAST_STEP = 800.0, 2.5  # the step is 1 with so many idle drivers, but for its least
_LEAST_ORDERS = 10
_CHASE_PERIODS = 1.5  # the longest chase in a future
_BOOKING_LEAD_S = 600.0  # in a future, a booking is matched no sooner before it is due


class Planner:
    def __init__(self, history: dds.History, view: dds.View, past: Any, objective: Objective, roster: Roster) -> None:
        """`past` is a table of the orders to lay out the sites by."""
        self._forecast, self.objective, self.roster, rules = history.forecast, objective, roster, view.rules
        shifts, every = [night.shifts for night in self._forecast.nights], len(past) // 4000 + 1
        speeds = shifts[0].speed_kmh if shifts else np.concatenate([view.drivers.speed_kmh, view.busy.speed_kmh])
        self.speed_kmh = float(speeds.mean() if len(speeds) else rules.empty_speed_kmh)
        wanted_s = np.clip(_PERIOD_PATIENCES * min(rules.patience_s, rules.max_wait_s), _LEAST_PERIOD_S, _MOST_PERIOD_S)
        self.period_s = float(rules.step_s * max(round(float(wanted_s) / rules.step_s), 1))
        ends = [past.origin[::every], past.destination[::every], view.drivers.position[:2000], view.city.center[None]]
        ride_km = self.speed_kmh * self.period_s / 3600
        chase_km = _CHASE_PERIODS * ride_km if roster.is_moved and rules.max_wait_s >= rules.step_s else 0.0
        self.sites = Sites(view.city, rules, np.concatenate(ends), past.origin, ride_km, chase_km)
        self.spread_km = float(view.city.straight_km(ends[1], objective.middle).sum()) / max(len(ends[1]), 1)
        """How far from the middle a trip ends, on average."""
        self.terms = Terms.of(rules, self.period_s, objective.prices.empty_km, objective.prices.late)
        self.plan = Plan.blank(_FAR.periods + _SLACK_PERIODS + 3, *self.sites.links.ways.shape)
        self.dealt = view.rng.random(len(self.sites))
        """By site, the state of `deal_way`."""
        self._shifts = [(each, self.sites.of(each.position)) for each in shifts]
        self._zero_s = self._due_s = view.now_s
        self._looks, self._trip_ends = 0, np.zeros((2, len(self.sites)))

    def update(self, view: dds.View) -> None:
        if view.now_s < self._due_s:
            return
        passed = int(self.periods(view.now_s))
        if passed > _SLACK_PERIODS:
            self.plan, self._zero_s = self.plan.after(passed), self._zero_s + passed * self.period_s
        fleet = len(view.drivers) + len(view.busy)
        load = max(fleet / _FEW_DRIVERS, len(view.recent(self.period_s)) / _FEW_ORDERS, 1)
        for _ in range(0 if self._looks else _FIRST_LOOKS):
            self._look(view, _FAR, load)
        self._due_s = max(self._due_s, view.now_s - view.rules.step_s)
        while self._due_s <= view.now_s:
            self._look(view, _CYCLE[self._looks % len(_CYCLE)], load)
            self._due_s += self.period_s * max(_GAP_PERIODS / load, _LEAST_GAP_PERIODS)

    def periods(self, time_s: Any) -> Any:
        """A time or an array of times, in periods from the plan's first."""
        return (time_s - self._zero_s) / self.period_s

    def _rounded(self, times_s: Floats) -> Ints:
        return np.asarray(self.periods(times_s) + 0.5).astype(np.intp)

    def _look(self, view: dds.View, look: Look, load: float) -> None:
        plan, rules, now = self.plan, view.rules, int(self.periods(view.now_s) + 0.5)
        periods = min(look.periods, max(int(self.periods(rules.duration_s + rules.max_wait_s)) + 2 - now, 1))
        horizon_s = self._zero_s + (now + periods - 0.5) * self.period_s - view.now_s
        self._looks += 1
        drivers = self._drivers(view, horizon_s)
        count = max(round(look.futures / max(load, len(drivers) / _FEW_DRIVERS)), 1)
        futures, origin, destination = self._futures(view, horizon_s, count, now, periods)
        idle = roll_out(self.sites.links, self.terms, plan, futures, drivers, self.dealt)
        span, orders = slice(now, now + periods), futures.orders
        plan.futures[span] += count
        rate = count / np.minimum(_PRIOR_FUTURES + plan.futures[span], look.memory + count)
        back_up(self.sites.links, self.terms, plan, futures, rate, self._steps(view, futures, idle))
        levels = {"origin": plan.at_origins, "destination": plan.at_destinations}
        for (name, level), counts in zip(levels.items(), self._trip_ends, strict=True):
            counts[:] = 0.97 * counts + np.bincount(orders[name], minlength=len(counts))
            level[span] = plan.value[span] @ counts / max(counts.sum(), 1e-9)
        if look is _FAR and self.roster.is_matched:
            new, served = orders["is_forecast"] / count, orders["served"] / count
            self.objective.update_duals(view, origin, destination, new, served)

    def _steps(self, view: dds.View, futures: Futures, idle: Floats) -> Floats:
        """By period ahead, the share of standing drivers that one backup sets riding for a gain of one order.

        A value is that of one more driver, so a crowd that all followed it would overshoot. The step is small where
        many are idle, and smaller still where they outnumber the orders of the next hour.
        """
        drawn, first = np.diff(futures.starts).mean(axis=0).cumsum() - len(view.orders), np.arange(len(idle))
        so_far = np.append(0, drawn.clip(0))
        stop = np.minimum(first + math.ceil(3600 / self.period_s), len(idle))
        orders_an_hour = (so_far[stop] - so_far[first]) / (stop - first) * 3600 / self.period_s
        if not len(self._forecast.orders):  # a rate from the first few orders is no ground to move a fleet on
            orders_an_hour = orders_an_hour * (len(view.recent(math.inf)) >= _LEAST_ORDERS)
        needed = np.minimum(orders_an_hour / (idle + 1), 1)
        return np.asarray(np.maximum(_CROWD / (idle + 1), _LEAST_STEP) * needed**3)

    def _drivers(self, view: dds.View, horizon_s: float) -> Records:
        """Those on shift, and those who were yet to start on one past night."""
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
        drivers = np.zeros(sum(map(len, site)), DRIVER)
        drivers["site"], drivers["free"] = np.concatenate(site), self._rounded(np.concatenate(free_s))
        drivers["end"], drivers["mileage_km"] = self.periods(np.concatenate(end_s)), np.concatenate(mileage_km)
        heeds = np.full(len(drivers), self.roster.compliance)
        heeds[: len(idle)] = self.roster.heeds(view)
        drivers["heeds"] = view.rng.random(len(drivers)) < heeds
        return drivers

    def _futures(
        self, view: dds.View, horizon_s: float, count: int, now: int, periods: int
    ) -> tuple[Futures, Points, Points]:
        """Draws of the forecast, each with the orders that wait; and their orders' origins and destinations."""
        rules, waiting = view.rules, view.orders
        drawn = self._forecast.futures(view, horizon_s, count, view.rng)
        copy, row = np.indices((count, len(waiting))).reshape(2, -1)
        origin, destination, arrived_s, due_s, service_s, fare = (
            np.concatenate([getattr(drawn, name), getattr(waiting, name)[row]])
            for name in ("origin", "destination", "arrived_s", "due_s", "service_s", "fare")
        )
        since_s = np.maximum(arrived_s, due_s - _BOOKING_LEAD_S)
        first_s = np.where(since_s > view.now_s, np.ceil(since_s / rules.step_s) * rules.step_s, view.now_s)
        patience_s = _draw_patience_s(rules, np.maximum(view.now_s - due_s, 0), view.rng)
        until_s = due_s + np.minimum(patience_s, rules.max_wait_s)
        orders = np.zeros(len(due_s), ORDER)
        last_s = first_s + np.floor((until_s - first_s) / rules.step_s) * rules.step_s
        orders["last"] = np.where(last_s >= first_s, self._rounded(last_s), -1)
        orders["origin"], orders["destination"] = self.sites.of(origin), self.sites.of(destination)
        orders["due_s"], orders["first_s"] = due_s - self._zero_s, first_s - self._zero_s
        orders["last_s"] = last_s - self._zero_s
        orders["service_s"], orders["draw"] = service_s, view.rng.random(len(due_s))
        orders["reward"] = self.objective.reward(origin, destination, fare)
        orders["is_forecast"][: len(drawn)] = True
        ahead = np.clip(self._rounded(first_s) - now, 0, periods)
        key = (np.concatenate([drawn.future, copy]) * (periods + 1) + ahead).astype(np.uint16)
        rows = np.argsort(key, kind="stable")
        starts = key[rows].searchsorted(np.arange(count * (periods + 1), dtype=np.uint16)).reshape(count, -1)
        traffic = rules.empty_traffic(self._zero_s + (now + np.arange(periods)) * self.period_s)
        futures = Futures(now, orders.take(rows), starts, 3600 / (self.speed_kmh * traffic), self.roster.compliance)
        return futures, origin.take(rows, axis=0), destination.take(rows, axis=0)


def _draw_patience_s(rules: dds.Rules, waited_s: Floats, rng: np.random.Generator) -> Floats:
    """For customers who are known to have waited so long."""
    if curve := rules.patience_curve:
        return np.maximum(curve.time_of(rng.uniform(curve(waited_s) * (waited_s > 0), 1)), waited_s)
    return waited_s + (rng.exponential(rules.patience_s, len(waited_s)) if rules.patience_s < math.inf else math.inf)
