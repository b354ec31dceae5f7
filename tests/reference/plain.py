"""A slow, plain simulator, written from the rules alone. It shares no code with DDS.

It takes the rows of an order file and a driver file as dicts, with times in seconds from the start and None for
an empty cell. It has no event queue: at each decision it works out what has happened since the one before.
"""

import itertools
import math
import statistics
from dataclasses import dataclass, field

import h3

km = h3.great_circle_distance


class TieError(Exception):
    """The rules allow more than one outcome, or rounding decides between them."""


@dataclass
class Rules:
    center: tuple
    city_km: float  # no order may start near this rim, where the shape of the cells decides
    resolution: int
    duration_s: float
    step_s: float
    max_wait_s: float
    radius_km: float | None  # None for `cell`
    inner_km: float
    empty_kmh: float
    loaded_kmh: float
    detour: float
    base: float
    included_km: float
    per_km: float


@dataclass
class Order:
    id: str
    arrived_s: float
    origin: tuple
    destination: tuple
    trip_s: float
    fare: float
    patience_s: float
    outcome: str | None = None
    driver: str | None = None
    matched_s: float = math.nan
    picked_up_s: float = math.nan
    dropped_off_s: float = math.nan
    pickup_km: float = math.nan


@dataclass
class Driver:
    id: str
    row: int
    shifts: list
    shift: dict | None = None  # the latest to have begun
    position: tuple | None = None
    target: tuple | None = None
    free_s: float = -math.inf
    shift_km: float = 0.0
    moved_km: float = 0.0
    jobs: list = field(default_factory=list)

    def idle(self, now_s):
        return self.shift is not None and self.free_s <= now_s < self.shift["end"]


def simulate(rules, order_rows, driver_rows, reposition=None):
    """Play a night. `reposition(now_s, waiting orders, idle drivers)` returns {driver's row: target}."""
    orders = read_orders(rules, order_rows)
    drivers = read_drivers(rules, driver_rows)
    decisions = itertools.count()
    while True:
        now_s = next(decisions) * rules.step_s
        for driver in drivers:
            ride(rules, driver, now_s - rules.step_s, now_s)
            begin_shifts(driver, now_s)
        for order in orders:
            if not order.outcome and order.arrived_s + min(order.patience_s, rules.max_wait_s) < now_s:
                order.outcome = "cancelled" if order.patience_s < rules.max_wait_s else "timed_out"
        if now_s >= rules.duration_s and all(order.outcome for order in orders):
            return orders, drivers
        waiting = [order for order in orders if not order.outcome and order.arrived_s <= now_s]
        idle = [driver for driver in drivers if driver.idle(now_s)]
        for order, driver in ab_circle(rules, waiting, idle):
            serve(rules, order, driver, now_s)
            waiting.remove(order)
            idle.remove(driver)
        if reposition and now_s < rules.duration_s:
            targets = reposition(now_s, waiting, idle)
            for driver in idle:
                if driver.row in targets and driver.shift["group"] != "deaf":
                    driver.target = targets[driver.row]


def read_orders(rules, rows):
    orders = []
    for row in rows:
        origin = row["origin_lat"], row["origin_lng"]
        destination = row["destination_lat"], row["destination_lng"]
        trip_km, trip_s, fare = km(origin, destination) * rules.detour, row["trip_s"], row["fare"]
        if trip_s is None or not 0 < trip_s <= 3 * 3600:
            trip_s = trip_km / rules.loaded_kmh * 3600
        if fare is None or fare < 0:
            fare = rules.base + rules.per_km * max(trip_km - rules.included_km, 0)
        patience_s = math.inf if row["patience_s"] is None else row["patience_s"]
        if 0 <= row["time"] < rules.duration_s and km(origin, rules.center) <= rules.city_km:
            orders.append(Order(row["id"], row["time"], origin, destination, trip_s, fare, patience_s))
    return sorted(orders, key=lambda order: order.arrived_s)


def read_drivers(rules, rows):
    drivers = {}
    for row in rows:
        shift = {
            "start": max(row["start"] or 0, 0),
            "end": math.inf if row["end"] is None else row["end"],
            "position": (row["lat"], row["lng"]),
            "kmh": row["speed_kmh"] or rules.empty_kmh,
            "limit_km": math.inf if row["mileage_limit_km"] is None else row["mileage_limit_km"],
            "group": row["group"],
        }
        drivers.setdefault(row["id"], Driver(row["id"], len(drivers), [])).shifts.append(shift)
    for driver in drivers.values():
        merged = []
        for shift in sorted(driver.shifts, key=lambda shift: shift["start"]):
            if merged and shift["start"] <= merged[-1]["end"]:
                merged[-1]["end"] = max(merged[-1]["end"], shift["end"])
            else:
                merged.append(shift)
        driver.shifts = merged
    return list(drivers.values())


def begin_shifts(driver, now_s):
    for shift in driver.shifts:
        if shift["start"] <= now_s and (driver.shift is None or shift["start"] > driver.shift["start"]):
            driver.shift, driver.shift_km, driver.target = shift, 0.0, None
            if driver.free_s <= shift["start"]:  # one who is still on a job cannot be anywhere else
                driver.position = shift["position"]


def ride(rules, driver, from_s, to_s):
    if driver.target is None:
        return
    stop_s = min(driver.shift["end"], rules.duration_s)
    whole_km = km(driver.position, driver.target) * rules.detour
    left_km = driver.shift["limit_km"] - driver.shift_km
    ridden_km = min((min(to_s, stop_s) - from_s) * driver.shift["kmh"] / 3600, left_km, whole_km)
    driver.shift_km += ridden_km
    driver.moved_km += ridden_km
    arrived = ridden_km == whole_km
    driver.position = driver.target if arrived else slerp(driver.position, driver.target, ridden_km / whole_km)
    if arrived or ridden_km == left_km or stop_s <= to_s:
        driver.target = None


def slerp(a, b, share):
    """The point `share` of the way along the great circle."""
    if share <= 0:
        return a
    angle = km(a, b, unit="rads")
    x = y = z = 0.0
    for point, part in ((a, 1 - share), (b, share)):
        lat, lng = map(math.radians, point)
        weight = math.sin(part * angle) / math.sin(angle)
        x += weight * math.cos(lat) * math.cos(lng)
        y += weight * math.cos(lat) * math.sin(lng)
        z += weight * math.sin(lat)
    return math.degrees(math.atan2(z, math.hypot(x, y))), math.degrees(math.atan2(y, x))


def ab_circle(rules, waiting, idle):
    def within(order, driver, limit_km):
        if rules.radius_km is None:
            return len({h3.latlng_to_cell(*at, rules.resolution) for at in (order.origin, driver.position)}) == 1
        return km(order.origin, driver.position) <= min(limit_km, rules.radius_km)

    pairs, rest, free = [], [], list(idle)
    for order in waiting:
        near = [(km(order.origin, one.position), one) for one in free if within(order, one, rules.inner_km)]
        if not near:
            rest.append(order)
            continue
        least_km, driver = min(near, key=lambda pair: pair[0])
        close = [one for away_km, one in near if away_km < least_km + 1e-9]
        if any(one.position != driver.position or one.target != driver.target for one in close):
            raise TieError
        pairs.append((order, driver))
        free.remove(driver)

    options = [
        (-len(chosen), sum(km(order.origin, driver.position) for order, driver in chosen), chosen)
        for chosen in assignments(rest, free, lambda order, driver: within(order, driver, math.inf))
    ]
    best, *others = sorted(options, key=lambda option: option[:2])
    if others and others[0][0] == best[0] and others[0][1] < best[1] + 1e-9:
        raise TieError
    return pairs + best[2]


def assignments(orders, drivers, allowed):
    """Every way to give some of the orders a driver each."""
    if not orders:
        yield []
        return
    yield from assignments(orders[1:], drivers, allowed)
    for driver in drivers:
        if allowed(orders[0], driver):
            for others in assignments(orders[1:], [one for one in drivers if one is not driver], allowed):
                yield [(orders[0], driver), *others]


def serve(rules, order, driver, now_s):
    order.outcome, order.driver, order.matched_s = "served", driver.id, now_s
    order.pickup_km = km(driver.position, order.origin) * rules.detour
    order.picked_up_s = now_s + order.pickup_km / driver.shift["kmh"] * 3600
    order.dropped_off_s = order.picked_up_s + order.trip_s
    driver.position, driver.target = order.destination, None
    driver.free_s = round(order.dropped_off_s, 7)  # riding out for whole steps and back again ends on a decision
    driver.jobs.append(order)


def scores(rules, orders, drivers):
    def mean(values):
        return statistics.fmean(values) if values else math.nan

    def on_shift_s(driver, from_s=0.0, to_s=math.inf):
        ends = [(max(shift["start"], from_s), min(shift["end"], to_s, rules.duration_s)) for shift in driver.shifts]
        return sum(max(end - start, 0) for start, end in ends)

    served = [order for order in orders if order.outcome == "served"]
    waits_s = [order.picked_up_s - order.arrived_s for order in served]
    carrying_s = sum(on_shift_s(one, job.picked_up_s, job.dropped_off_s) for one in drivers for job in one.jobs)
    worked_s = sum(map(on_shift_s, drivers))
    rates = [sum(job.fare for job in one.jobs) / on_shift_s(one) for one in drivers if on_shift_s(one)]
    gaps = [abs(a - b) for a in rates for b in rates]
    return {
        "orders": len(orders),
        "served": len(served),
        "cancelled": sum(order.outcome == "cancelled" for order in orders),
        "timed_out": sum(order.outcome == "timed_out" for order in orders),
        "response_rate": mean([order.outcome == "served" for order in orders]),
        "income": sum(order.fare for order in served),
        "wait_mean_s": mean(waits_s),
        "wait_p90_s": statistics.quantiles(waits_s, n=10, method="inclusive")[8] if served[1:] else mean(waits_s),
        "pickup_km": mean([order.pickup_km for order in served]),
        "reposition_km": mean([driver.moved_km for driver in drivers]),
        "utilisation": carrying_s / worked_s if worked_s else math.nan,
        "income_gini": mean(gaps) / (2 * mean(rates)) if sum(rates) else math.nan,
    }
