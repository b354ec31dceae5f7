"""A slow, plain simulator, written from the rules alone. It shares no code with DDS.

It takes the rows of an order file and a driver file as dicts, with times in seconds from the start and None for
an empty cell. It has no event queue: at each decision it works out what has happened since the one before.
It draws nothing. An order's row brings its `cancel_draw`, and its `decline_draws` by driver's id.
"""

import itertools
import math
from dataclasses import dataclass, field

import h3

km = h3.great_circle_distance
DAY_S = 24 * 3600
MICROMETRE_KM = 1e-9  # distances this close count as equal


class TieError(Exception):
    """The rules allow more than one outcome, or rounding decides between them."""


@dataclass
class Rules:
    """A curve is {seconds: chance}, and traffic is {second of the day: factor}. Empty ones have no effect."""

    center: tuple
    city_km: float  # no order may start near this rim, where the shape of the cells decides
    resolution: int
    start_of_day_s: float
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
    release_s: float = 20 * 60
    promise_s: float = 15 * 60
    cancel: dict = field(default_factory=dict)
    cancel_delay_s: float = 2 * 60
    decline: dict = field(default_factory=dict)
    decline_by_group: dict = field(default_factory=dict)
    pickup_handover_s: float = 0
    dropoff_handover_s: float = 0
    empty_traffic: dict = field(default_factory=dict)
    loaded_traffic: dict = field(default_factory=dict)
    pay: dict | None = None

    def factor(self, traffic, time_s):
        if not traffic:
            return 1
        begun = [since_s for since_s in traffic if since_s <= (self.start_of_day_s + time_s) % DAY_S]
        return traffic[max(begun or traffic)]


@dataclass(eq=False)
class Order:
    id: str
    placed_s: float
    due_s: float
    arrived_s: float
    origin: tuple
    destination: tuple
    trip_km: float
    recorded_s: float | None
    handover_s: float  # at the pickup; 0 where the recorded duration holds it
    fare: float
    patience_s: float
    cancel_draw: float
    decline_draws: dict
    declined_by: list = field(default_factory=list)  # a driver's id for each offer declined
    was_in_reach: bool = False
    outcome: str | None = None
    reason: str | None = None
    driver: str | None = None
    offer: "Offer | None" = None  # the one that was accepted
    matched_s: float = math.nan
    quoted_s: float = math.nan
    picked_up_s: float = math.nan
    trip_start_s: float = math.nan
    dropped_off_s: float = math.nan
    gave_up_s: float = math.nan
    freed_s: float = math.nan
    pickup_km: float = math.nan  # as ridden


@dataclass(eq=False)
class Driver:
    id: str
    row: int
    shifts: list
    shift: dict | None = None  # the latest to have begun
    position: tuple | None = None  # on a job, where it will end
    target: tuple | None = None
    free_s: float = -math.inf
    move_kmh: float = math.nan
    shift_km: float = 0.0
    moved_km: float = 0.0
    jobs: list = field(default_factory=list)

    def idle(self, now_s):
        return self.shift is not None and self.free_s <= now_s < self.shift["end"]


class Offer:
    """The job as it is planned if this driver takes this order now."""

    def __init__(self, rules, order, driver, now_s):
        self.pickup_km = km(driver.position, order.origin) * rules.detour
        self.pickup_s = self.pickup_km / (driver.shift["kmh"] * rules.factor(rules.empty_traffic, now_s)) * 3600
        self.picked_up_s = on_clock(now_s + self.pickup_s)
        self.quoted_s = max(self.picked_up_s - order.due_s, 0)
        self.trip_start_s = max(self.picked_up_s, order.due_s) + order.handover_s
        loaded_kmh = rules.loaded_kmh * rules.factor(rules.loaded_traffic, self.trip_start_s)
        trip_s = order.trip_km / loaded_kmh * 3600 if order.recorded_s is None else order.recorded_s
        self.dropped_off_s = on_clock(self.trip_start_s + trip_s)
        self.freed_s = self.dropped_off_s + rules.dropoff_handover_s
        self.decline_chance = chance(rules.decline_by_group.get(driver.shift["group"], rules.decline), self.pickup_s)
        self.cancel_chance = chance(rules.cancel, self.quoted_s)


def on_clock(time_s):
    """Riding out for whole steps and back again ends on a decision, not a rounding error away from it."""
    return round(time_s, 7)


def chance(curve, time_s):
    points = sorted(curve.items()) or [(0, 0)]
    if time_s <= points[0][0]:
        return points[0][1]
    for (from_s, low), (to_s, high) in itertools.pairwise(points):
        if time_s < to_s:
            return low + (high - low) * (time_s - from_s) / (to_s - from_s)
    return points[-1][1]


def simulate(rules, orders, drivers, match, reposition):
    """Play a night, and leave what happened in its orders and drivers.

    Both functions take (now_s, waiting orders, idle drivers). `match` returns (order, driver) pairs, and
    `reposition` returns {driver's row: target}.
    """
    for decision in itertools.count():
        now_s = decision * rules.step_s
        for driver in drivers:
            ride(rules, driver, now_s - rules.step_s, now_s)
            begin_shifts(driver, now_s)
        for order in orders:
            give_up(rules, order, now_s)
        if now_s >= rules.duration_s and all(order.outcome for order in orders):
            return

        queue = waiting(orders, now_s)
        idle = [driver for driver in drivers if driver.idle(now_s)]
        for order in queue:
            order.was_in_reach |= any(within(rules, order, driver) for driver in idle)
        for order, driver in match(now_s, queue, idle):
            if offer(rules, order, driver, now_s):
                idle.remove(driver)
        if now_s < rules.duration_s:
            targets = reposition(now_s, waiting(orders, now_s), idle)
            for driver in idle:
                if driver.row in targets and driver.shift["group"] != "deaf":
                    send(rules, driver, targets[driver.row], now_s)


def waiting(orders, now_s):
    return [order for order in orders if not order.outcome and order.arrived_s <= now_s]


def read_orders(rules, rows):
    orders = []
    for row in rows:
        origin = row["origin_lat"], row["origin_lng"]
        destination = row["destination_lat"], row["destination_lng"]
        placed_s = row["time"]
        due_s = placed_s if row["due_time"] is None else max(row["due_time"], placed_s)
        arrived_s = max(placed_s, due_s - rules.release_s, 0)
        if not 0 <= due_s < rules.duration_s or km(origin, rules.center) > rules.city_km:
            continue
        if row["cancel_time"] is not None:
            if row["cancel_time"] < arrived_s:
                continue
            shown_s = max(row["cancel_time"] - due_s, 0)
            row = row | {"patience_s": shown_s, "fare": None, "trip_s": None, "dropoff_time": None}
        trip_km, fare = km(origin, destination) * rules.detour, row["fare"]
        if fare is None or fare < 0:
            fare = rules.base + rules.per_km * max(trip_km - rules.included_km, 0)
        patience_s = math.inf if row["patience_s"] is None else row["patience_s"]
        trip = origin, destination, trip_km, *recorded_duration(rules, row)
        draws = row["cancel_draw"], row["decline_draws"]
        orders.append(Order(row["id"], placed_s, due_s, arrived_s, *trip, fare, patience_s, *draws))
    return sorted(orders, key=lambda order: order.arrived_s)


def recorded_duration(rules, row):
    """The trip's recorded time or None, and the handover that is still to come before it."""
    trip_s, handover_s = row.get("trip_s"), rules.pickup_handover_s
    if row.get("dropoff_time") is not None:
        began = next(column for column in ("pickup_time", "driver_arrival_time", "time") if column in row)
        trip_s = row["dropoff_time"] - row[began]
        handover_s = handover_s if began == "pickup_time" else 0
    usable = trip_s is not None and 0 < trip_s <= 3 * 3600
    return (trip_s, handover_s) if usable else (None, rules.pickup_handover_s)


def read_drivers(rules, rows):
    """A shift that starts after the last moment at which an order could wait is no part of the run."""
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
        driver.shifts = [shift for shift in merged if shift["start"] <= rules.duration_s + rules.max_wait_s]
    return list(drivers.values())


def begin_shifts(driver, now_s):
    for shift in driver.shifts:
        if shift["start"] <= now_s and (driver.shift is None or shift["start"] > driver.shift["start"]):
            if driver.shift:
                driver.shift["finished_at"] = driver.position
            driver.shift, driver.shift_km, driver.target = shift, 0.0, None
            if driver.free_s <= shift["start"]:  # one who is still on a job cannot be anywhere else
                driver.position = shift["position"]
            shift["began_at"] = driver.position


def give_up(rules, order, now_s):
    deadline_s = order.due_s + min(order.patience_s, rules.max_wait_s)
    if not order.outcome and deadline_s < now_s:
        order.outcome = "cancelled" if order.patience_s < rules.max_wait_s else "timed_out"
        order.gave_up_s = deadline_s
        order.reason = "declined" if order.declined_by else "passed_by" if order.was_in_reach else "nobody_in_reach"


def offer(rules, order, driver, now_s):
    """Offer an order to a driver, and say whether the driver took it."""
    plan = Offer(rules, order, driver, now_s)
    if driver.id in order.declined_by or order.decline_draws[driver.id] < plan.decline_chance:
        order.declined_by.append(driver.id)
        return False
    order.driver, order.offer, order.matched_s, order.quoted_s = driver.id, plan, now_s, plan.quoted_s
    if order.cancel_draw < plan.cancel_chance:
        order.outcome, order.reason = "cancelled", "cancelled_after_match"
        order.gave_up_s = order.freed_s = min(now_s + rules.cancel_delay_s, plan.picked_up_s)
        if order.gave_up_s == plan.picked_up_s:
            order.pickup_km, driver.position = plan.pickup_km, order.origin
        else:
            share = rules.cancel_delay_s / plan.pickup_s
            order.pickup_km, driver.position = share * plan.pickup_km, slerp(driver.position, order.origin, share)
    else:
        order.outcome, order.pickup_km, driver.position = "served", plan.pickup_km, order.destination
        order.picked_up_s, order.trip_start_s = plan.picked_up_s, plan.trip_start_s
        order.dropped_off_s, order.freed_s = plan.dropped_off_s, plan.freed_s
    driver.free_s, driver.target = order.freed_s, None
    driver.jobs.append(order)
    return True


def send(rules, driver, target, now_s):
    if driver.target is None or tuple(target) != driver.target:
        driver.target = tuple(target)
        driver.move_kmh = driver.shift["kmh"] * rules.factor(rules.empty_traffic, now_s)


def ride(rules, driver, from_s, to_s):
    if driver.target is None:
        return
    stop_s = min(driver.shift["end"], rules.duration_s)
    whole_km = km(driver.position, driver.target) * rules.detour
    left_km = driver.shift["limit_km"] - driver.shift_km
    ridden_km = min((min(to_s, stop_s) - from_s) * driver.move_kmh / 3600, left_km, whole_km)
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


def within(rules, order, driver, limit_km=math.inf):
    if rules.radius_km is None:
        return len({h3.latlng_to_cell(*at, rules.resolution) for at in (order.origin, driver.position)}) == 1
    return km(order.origin, driver.position) <= min(limit_km, rules.radius_km) + MICROMETRE_KM
