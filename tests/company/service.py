"""One night of the company, a step at a time, under its own dispatch or under one from outside."""

import numpy as np
from scipy.optimize import linear_sum_assignment

EVENTS = ["accepted_s", "quote_s", "arrived_s", "started_s", "finished_s", "cancelled_s", "driver"]


def play(company, night, repeat=0, dispatcher=None, follow=1.0):
    """The night's orders, with a column for each of `EVENTS`, `declines` and `completed`.

    A `dispatcher` has the methods `decide` and `declined` of `dds.Dispatcher`, and counts time from
    `company.start(night)`. The share `follow` of the drivers make the moves that it advises, and no others. The rest
    keep their own habit.
    """
    service = _Service(company, night, repeat, dispatcher, follow)
    for now_s in np.arange(0, company.hours * 3600 + company.max_wait_s, company.step_s):
        service.step(now_s)
    orders = service.table.assign(**service.events, declines=service.refused.sum(axis=1))
    orders["completed"] = orders.finished_s.notna()
    orders["cancelled_s"] = np.where(orders.accepted_s.isna(), service.leaves_s, orders.cancelled_s)
    return orders


def completed_share(company, nights, repeats=1, dispatcher_for=lambda night: None, follow=1.0):
    """Over some nights. `dispatcher_for` makes a new outside dispatcher for each."""
    played = [play(company, n, repeat, dispatcher_for(n), follow) for n in nights for repeat in range(repeats)]
    return np.concatenate([orders.completed for orders in played]).mean()


class _Service:
    def __init__(self, company, night, repeat, dispatcher, follow):
        self.company, self.dispatcher = company, dispatcher
        self.rng = rng = np.random.default_rng([company.seed, night, repeat, 1])
        self.table, shifts = company.night(night)
        self.orders = self.table.to_records(index=False).view(np.ndarray)
        self.shifts = shifts.to_records(index=False).view(np.ndarray)
        count, fleet = len(self.orders), len(shifts)

        patience_s = company.patience_s * np.exp(rng.logistic(size=count) / company.patience_shape)
        self.leaves_s = self.orders["due_s"] + np.minimum(np.ceil(patience_s), company.max_wait_s)
        self.whim = rng.random(count)
        self.events = {name: np.full(count, np.nan) for name in EVENTS}
        self.unmatched, self.refused = np.ones(count, bool), np.zeros((count, fleet), bool)
        self.told = np.zeros(count, bool)

        self.place, self.target = self.shifts["place"].copy(), np.full(fleet, np.nan, complex)
        self.free_s = self.shifts["start_s"].copy()
        self.restless_s = self.free_s + company.linger_s * rng.uniform(0.5, 1.5, fleet)
        self.follows = (rng.random(fleet) < follow) & (dispatcher is not None)

    def step(self, now_s):
        on_shift = (self.shifts["start_s"] <= now_s) & (now_s < self.shifts["end_s"])
        idle = on_shift & (self.free_s <= now_s)
        waits = self.unmatched & (now_s <= self.leaves_s)
        kmh = self.shifts["kmh"] * (1 - self.company.rush / 2 * self.company.jam(now_s))
        if self.dispatcher:
            pairs = self.ask(now_s, waits, on_shift)
        else:
            pairs = self.own_pairs(np.flatnonzero(waits & (self.orders["open_s"] <= now_s)), np.flatnonzero(idle))
        for order, driver in pairs:
            assert waits[order] and idle[driver]
            idle[driver] = not self.offer(now_s, order, driver, kmh[driver])
        for driver in np.flatnonzero(idle & ~self.follows & (self.restless_s <= now_s)):
            self.target[driver], self.restless_s[driver] = self.habit(driver), np.inf
        self.ride(np.flatnonzero(idle & ~np.isnan(self.target)), kmh)

    def own_pairs(self, orders, drivers):
        if not (len(orders) and len(drivers)):
            return []
        km = np.abs(self.orders["origin"][orders, None] - self.place[drivers])
        km[(km > self.company.radius_km) | self.refused[orders][:, drivers]] = far = 1e6
        if self.company.matcher == "assignment":
            return [(orders[i], drivers[j]) for i, j in zip(*linear_sum_assignment(km), strict=True) if km[i, j] < far]
        pairs = []
        while (nearest := km.min(axis=1)).min() < far:
            i = nearest.argmin() if self.company.matcher == "closest" else (nearest < far).argmax()
            j = km[i].argmin()
            pairs.append((orders[i], drivers[j]))
            km[i] = km[:, j] = far
        return pairs

    def ask(self, now_s, waits, on_shift):
        """Show the outside dispatcher the orders that are open or new, and take its matches and its advice."""
        degrees, placed = self.company.degrees, self.orders["placed_s"] <= now_s
        ids, drivers = np.flatnonzero(placed & (waits | ~self.told)), np.flatnonzero(on_shift)
        self.told, shown = placed, self.orders[ids]
        orders = {"id": ids, "time_s": shown["placed_s"], "due_s": shown["due_s"], "fare": shown["fare"]}
        orders["waiting"] = waits[ids]
        for end in ("origin", "destination"):
            orders[f"{end}_lat"], orders[f"{end}_lng"] = degrees(shown[end])
        fleet = {"id": drivers, "free_s": self.free_s[drivers], "end_s": self.shifts["end_s"][drivers]}
        fleet["lat"], fleet["lng"] = degrees(self.place[drivers])
        target = np.where(np.isnan(self.target), complex(np.nan, np.nan), self.target)
        fleet["target_lat"], fleet["target_lng"] = degrees(target[drivers])
        plan = self.dispatcher.decide(now_s, orders, fleet)
        for driver, lat, lng in zip(plan.moves["driver"], plan.moves["lat"], plan.moves["lng"], strict=True):
            if self.follows[driver]:
                self.target[driver] = self.company.place(lat, lng)
        return list(zip(plan.matches["order"], plan.matches["driver"], strict=True))

    def offer(self, now_s, order, driver, kmh):
        """Whether the driver takes it."""
        company, rng, job = self.company, self.rng, self.orders[order]
        km = company.road_km(self.place[driver], job["origin"])
        if self.refused[order, driver] or rng.random() < company.decline_chance(km, job["fare"]):
            self.refused[order, driver] = True
            if self.dispatcher:
                self.dispatcher.declined(order, driver)
            return False
        accepted_s = now_s + company.answer_s * rng.uniform(0.2, 1)
        expected_s = km / kmh * 3600
        ride_s = 10 + expected_s * rng.uniform(0.88, 1.12)
        quote_s = max(now_s + expected_s - job["due_s"], 0)
        events = {"accepted_s": accepted_s, "quote_s": quote_s, "driver": driver}
        minded_s = quote_s if company.minds == "wait" else min(quote_s, expected_s)
        if self.whim[order] < company.cancel_chance(minded_s):
            after_s = min(15 + rng.exponential(130), ride_s)
            events["cancelled_s"] = self.free_s[driver] = accepted_s + after_s
            self.place[driver] += (job["origin"] - self.place[driver]) * after_s / ride_s
        else:
            started_s = max(accepted_s + ride_s, job["due_s"]) + company.loading_s * rng.gamma(4, 0.25)
            car_kmh = company.car_kmh * (1 - company.rush * company.jam(started_s)) * rng.uniform(0.85, 1.15)
            finished_s = started_s + 30 + job["km"] / car_kmh * 3600
            events |= {"arrived_s": accepted_s + ride_s, "started_s": started_s, "finished_s": finished_s}
            self.place[driver] = job["destination"]
            self.free_s[driver] = finished_s + company.unloading_s * rng.uniform(0.7, 1.3)
        for name, value in events.items():
            self.events[name][order] = value
        self.unmatched[order], self.target[driver] = False, np.nan
        self.restless_s[driver] = self.free_s[driver] + company.linger_s * rng.uniform(0.5, 1.5)
        return True

    def habit(self, driver):
        """Where a driver with no work rides, to wait there."""
        company = self.company
        if company.habit == "stay":
            return np.nan
        place, _, weight = np.array(company.hubs[: company.known_hubs]).T
        km = np.abs(place - self.place[driver])
        pull = weight.real / (1 + km) ** 2
        hub = {
            "nearest": km.argmin(),
            "home": self.shifts["home"][driver],
            "gravity": np.searchsorted(np.cumsum(pull), self.rng.random() * pull.sum()),
        }[company.habit]
        return company.near_hub(hub, self.rng)

    def ride(self, drivers, kmh):
        place, target = self.place[drivers], self.target[drivers]
        share = kmh[drivers] * self.company.step_s / 3600 / np.maximum(self.company.road_km(place, target), 1e-9)
        self.place[drivers] += (target - place) * np.minimum(share, 1)
        self.target[drivers[share >= 1]] = np.nan
