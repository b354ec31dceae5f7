"""A min-cost flow over stations and periods, solved again and again, that chooses both orders and moves."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

import dds
from dds.arrays import Floats, Ints, Points
from dds.strategies.lp.compliance import Compliance
from dds.strategies.lp.flow_nodes import Stations
from dds.strategies.lp.highs_model import Coefficients, Program, Solver
from dds.strategies.match_by_value import best_matches

_DRAWN_ORDERS, _MOST_DRAWS = 8000, 48  # the expected demand is the mean of some futures
_EMPTY_PRICE = 0.05  # the least price, in mean orders, of the distance that a driver rides in the time of a typical job
_DELAY_MARKUP = 1.01  # a ride costs so much more for each period that it is put off, so that a tie goes to leaving now
# Spare drivers come in tiers, each this many standard deviations of the demand, with the chance that they are needed.
_TIER_SIZE, _TIER_CHANCE = 0.7, np.array([0.36, 0.15, 0.04])
_ENOUGH_ORDERS = 2000  # to place stations by


class Flow(dds.Strategy):
    """Plan the fleet's trips and rides as one flow, match by its shadow prices, and carry out the first rides."""

    objective: Literal["orders", "income", "profit"] = "orders"
    periods: Annotated[int, Field(ge=2, le=48)] = 8  # in the horizon; each is about a quarter of a typical job
    discount: Annotated[float, Field(gt=0, le=1)] = 0.95  # what an order is worth for coming a period later
    trust: Annotated[float, Field(ge=0, le=1)] = 0.7  # the weight of the shadow prices against an order's own worth

    def prepare(self, history: dds.History) -> None:
        self.city, self.rules, self.forecast, pay = history.city, history.rules, history.forecast, history.rules.pay
        if self.objective == "profit" and pay is None:
            raise dds.InputError("flow:objective=profit needs the drivers' pay; add `pay` to the scenario")
        self._kept, self._km_cost = 1.0, 0.0
        if pay and self.objective == "profit":
            self._kept, self._km_cost = 1 - pay.share, pay.per_empty_km
        self._compliance, self._draws = Compliance(), 4
        self._priced_s = self._moved_s = self._review_s = -math.inf
        self._laid_out_by = 0
        if len(past := self.forecast.orders):
            starts = self.forecast.nights[0].shifts.position
            stations = history.once(Stations, lambda: Stations(self.city, self.rules, past, starts))
            self._use(stations, history.once((type(self), self.periods), lambda: self.formulate(stations)), past.fare)

    def formulate(self, stations: Stations) -> Program:
        """At each station and period, no more drivers leave, with an order or empty, than have come."""
        from pulp import lpSum

        program, count = Program("flow"), len(stations)
        trip = program.variables("trip", self.periods, count, count)
        ride = program.variables("ride", self.periods, count, count)
        spare = program.variables("spare", self.periods, count, len(_TIER_CHANCE))

        def drivers(t: int, i: int) -> object:
            come = list(spare[t - 1, i]) if t else []
            for block, lags in ((trip, stations.trip_periods), (ride, stations.ride_periods)):
                come += [block[t - lag, j, i] for j, lag in enumerate(lags[:, i]) if lag <= t]
            return lpSum([*trip[t, i], *ride[t, i], *spare[t, i]]) <= lpSum(come)

        program.constrain("drivers", (drivers(t, i) for t, i in np.ndindex(self.periods, count)))
        return program

    def coefficients(self, view: dds.View, matched: bool) -> Coefficients:
        """The program's numbers before this decision's matching, or once it is `matched`."""
        stations, (demand, reward) = self.stations, self._demand(view, matched)
        t, joined, orders = (
            np.arange(self.periods)[:, None, None],
            np.isfinite(stations.km),
            demand.sum(2, keepdims=True),
        )
        net = self.discount**t * (reward - self._km_cost * stations.pickup_km * demand)
        return Coefficients(
            objective={
                "trip": net / np.maximum(demand, 1e-9),
                "ride": -self._km_price * _DELAY_MARKUP**t * np.where(joined, stations.km, 0),
                "spare": _TIER_CHANCE * net.sum(2, keepdims=True) / np.maximum(orders, 1e-9),
            },
            upper={
                "trip": demand,
                "ride": np.where(joined, np.inf, 0),
                "spare": _TIER_SIZE * np.sqrt(orders) * (t > 0),
            },
            rhs={"drivers": self._supply(view).ravel()},
        )

    def match(self, view: dds.View) -> dds.Matches | None:
        orders, drivers = view.orders, view.drivers
        if not (len(orders) and len(drivers)):
            return None
        self._review_stations(view)
        if self._is_stale(view, self._priced_s):
            self._solve(view, matched=False)
        idle = self._value(view, *self._whereabouts(view), drivers.shift_left_s)
        reward, destination = self._reward(orders.fare), self.stations.of(orders.destination)

        def gain(pairs: dds.Pairs) -> Floats:
            after = self._value(view, destination[pairs.order], pairs.job_s, drivers.shift_left_s[pairs.driver])
            net = reward[pairs.order] - self._km_cost * pairs.pickup_km
            return pairs.success * (net + self.trust * (after - idle[pairs.driver]))

        return best_matches(view, gain)

    def reposition(self, view: dds.View) -> dds.Moves | None:
        self._review_stations(view)
        if not (len(view.drivers) and hasattr(self, "stations") and self._is_stale(view, self._moved_s)):
            return None
        self._moved_s = view.now_s
        target = self._targets(view, self._solve(view, matched=True))
        moves = dds.Moves(view.drivers.id[target >= 0], to=self.stations.sites[target[target >= 0]])
        self._compliance.note(view, moves)
        return moves

    def _is_stale(self, view: dds.View, since_s: float) -> bool:
        return view.now_s - since_s >= max(self.stations.period_s - view.rules.step_s, view.rules.step_s) / 2

    def _solve(self, view: dds.View, matched: bool) -> Ints:
        """Keep the shadow prices, and give the number of drivers who ride now between each two stations."""
        coefficients, count = self.coefficients(view, matched), len(self.stations)
        rides = self.solver.solve(coefficients)["ride"][0] * (1 - np.eye(count))
        self._prices = np.vstack([self.solver.duals("drivers").reshape(-1, count), np.zeros((2, count))])
        self._priced_s = view.now_s
        return whole_drivers(rides, np.asarray(coefficients.rhs["drivers"])[:count])

    def _demand(self, view: dds.View, matched: bool) -> tuple[Floats, Floats]:
        """By period, origin and destination: the orders expected, and their total reward.

        The orders that wait are the first period's. Once matching is over, those that will last are the second's.
        """
        stations, rules, waiting = self.stations, view.rules, view.orders
        drawn = self.forecast.futures(view, (self.periods - 1) * stations.period_s, self._draws, view.rng)
        lasts = waiting.waited_s + max(stations.period_s / 2, rules.step_s) <= rules.max_wait_s
        patient = np.exp(-(stations.period_s + waiting.waited_s.clip(max=0)).clip(0) / max(rules.patience_s, 1e-9))
        weight = np.append(np.full(len(drawn), 1 / self._draws), lasts * patient if matched else np.ones(len(waiting)))
        self._draws = int(np.clip(_DRAWN_ORDERS * self._draws / (len(drawn) + 1), 1, _MOST_DRAWS))
        # A booking needs its driver only in time to be fetched.
        early_s = (drawn.due_s - stations.period_s - view.now_s).clip(drawn.arrived_s - view.now_s)
        period = np.append(stations.periods(early_s).clip(1, self.periods - 1), np.full(len(waiting), int(matched)))
        tail = stations.of(np.vstack([drawn.origin, waiting.origin]))
        head = stations.of(np.vstack([drawn.destination, waiting.destination]))
        shape = self.periods, len(stations), len(stations)
        arc, reward = (
            np.ravel_multi_index((period, tail, head), shape),
            self._reward(np.append(drawn.fare, waiting.fare)),
        )
        orders, total = (np.bincount(arc, each, math.prod(shape)).reshape(shape) for each in (weight, weight * reward))
        return orders.astype(float), total.astype(float)

    def _supply(self, view: dds.View) -> Floats:
        """By period and station, the idle drivers as they come in reach, and the busy ones as they come free."""
        stations, busy, (station, ready_s) = self.stations, view.busy, self._whereabouts(view)
        supply, stays = np.zeros((self.periods + 1, len(stations))), busy.free_in_s < busy.shift_left_s
        period = np.append(stations.periods(ready_s), stations.periods(busy.free_in_s[stays]).clip(1))
        np.add.at(supply, (period.clip(max=self.periods), np.append(station, stations.of(busy.free_at[stays]))), 1)
        return supply[:-1]

    def _whereabouts(self, view: dds.View) -> tuple[Ints, Floats]:
        """Each idle driver's station, or that of the target, and the ride until it is in reach."""
        drivers = view.drivers
        station = self.stations.of(np.where(np.isnan(drivers.target), drivers.position, drivers.target))
        km = view.city.travel_km(drivers.position, self.stations.sites[station]) - self.stations.reach_km
        return station, (km / (drivers.speed_kmh * view.traffic) * 3600).clip(0, 1e9)

    def _value(self, view: dds.View, station: Ints, in_s: Floats, shift_left_s: Floats) -> Floats:
        """The shadow price of a driver who is at a station so long from now, less what lies past the shift's end."""
        period_s, age_s, prices = self.stations.period_s, view.now_s - self._priced_s, self._prices
        in_s = self.stations.next_decision_s(in_s)
        period, share = np.divmod(np.minimum((age_s + in_s) / period_s, self.periods), 1)
        before, after = (prices[period.astype(np.intp) + later, station] for later in (0, 1))
        lost = np.interp((age_s + shift_left_s) / period_s, np.arange(len(prices)), prices.mean(axis=1))
        return np.maximum(before + share * (after - before) - lost, 0) * (in_s < shift_left_s)

    def _targets(self, view: dds.View, rides: Ints) -> Ints:
        """The station that each idle driver is sent to, or −1. Each flow takes the nearest who can get there."""
        drivers, stations, (station, ready_s) = view.drivers, self.stations, self._whereabouts(view)
        range_km = np.minimum(drivers.mileage_left_km, drivers.shift_left_s / 3600 * drivers.speed_kmh)
        range_km = np.where((range_km > 1e-6) & ~self._compliance.ignoring(view), range_km + stations.reach_km, 0)
        present, own_km = stations.periods(ready_s) == 0, view.city.travel_km(drivers.position, stations.sites[station])
        # One who stands out of reach of any station comes in, if that pays.
        pays = self._value(view, station, ready_s, drivers.shift_left_s) > self._km_price * own_km
        target = np.where((ready_s > 0) & np.isnan(drivers.target[:, 0]) & (own_km < range_km) & pays, station, -1)
        for tail, head in zip(*rides.nonzero(), strict=True):
            rows = (present & (station == tail)).nonzero()[0]
            km = view.city.travel_km(drivers.position[rows], stations.sites[head])
            nearest = km.argsort(kind="stable")
            sent = rows[nearest[km[nearest] < range_km[rows[nearest]]][: rides[tail, head]]]
            target[sent], present[sent] = head, False
        return target

    def _reward(self, fare: Floats) -> Floats:
        return np.ones(len(fare)) if self.objective == "orders" else self._kept * fare

    def _review_stations(self, view: dds.View) -> None:
        """Where history is missing or proves wrong, place stations by the run's own orders, anew as they treble."""
        if view.now_s < self._review_s:
            return
        orders: Any = view.recent(math.inf)
        follows_history = hasattr(self, "stations") and not self._laid_out_by
        if follows_history and self.stations.cover(orders.origin[-_ENOUGH_ORDERS:]):
            self._review_s = view.now_s + self.stations.job_s
        elif len(orders) > 3 * self._laid_out_by:
            starts: Points = np.vstack([view.drivers.position, view.busy.free_at])
            stations, self._laid_out_by = Stations(self.city, self.rules, orders, starts), len(orders)
            self._use(stations, self.formulate(stations), orders.fare)
            self._review_s = math.inf if len(orders) >= _ENOUGH_ORDERS else view.now_s + stations.period_s

    def _use(self, stations: Stations, program: Program, fares: Floats) -> None:
        self.stations, self.solver, self._priced_s = stations, Solver(program), -math.inf
        job_km = stations.job_s / 3600 * stations.speed_kmh
        self._km_price = max(self._km_cost, _EMPTY_PRICE * float(self._reward(fares).mean()) / job_km, 1e-4)


def whole_drivers(rides: Floats, idle: Floats) -> Ints:
    """Round each station's row of flows by the largest remainders. Those of its `idle` drivers who stay count too."""
    flows = np.column_stack([idle - rides.sum(axis=1), rides]).clip(0) + 1e-6
    whole = np.floor(flows)
    rank = (whole - flows).argsort(axis=1, kind="stable").argsort(axis=1)
    return (whole + (rank < (idle - whole.sum(axis=1))[:, None]))[:, 1:].astype(np.intp)
