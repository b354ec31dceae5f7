"""A night as it is known afterwards, under rules that are never stricter than the kernel's.

The relaxed driver heeds every move, has no mileage limit, and may ride at any time. So whatever a cancelled job does
for a driver, a move does too, and such jobs are left out. Being free earlier is never worse. Time is counted in
decisions: decision k is at k × step.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from dds.arrays import Floats, Record, Records, record
from dds.compiled import compiled
from dds.kernel.compiled_curves import Curves
from dds.kernel.snapshot import curves_of
from dds.scenario.night import Night
from dds.space.sphere import SPOT, to_spots

SLACK_S, SLACK_KM = 1e-5, 1e-7  # rounding must never cost the relaxed driver a job

JOB = record(
    order=int,  # its row in the night
    first=int,  # the decisions at which it can be matched
    last=int,
    origin=SPOT,
    destination=SPOT,
    reach_km=float,  # no driver who is further from the origin can be matched
    due_s=float,
    latest_s=float,  # the customer cancels if the driver will reach the origin later
    handover_s=float,
    trip_s=float,  # with no traffic, if it follows traffic
    follows_traffic=bool,
)
SHIFT = record(
    driver=int,
    group=int,
    first=int,  # the decisions at which it can be matched
    last=int,
    start=SPOT,
    anywhere=bool,  # it may begin where a job of the driver's last shift ends
    speed_kmh=float,
)


class Terms(NamedTuple):
    step_s: float
    km_factor: float
    """The fewest km ridden for a km of straight line."""
    dropoff_handover_s: float
    empty_from_s: Floats
    empty_traffic: Floats
    loaded_from_s: Floats
    loaded_traffic: Floats
    curves: Curves
    decline_key: Any
    """An unsigned 64-bit integer."""


class Hindsight(NamedTuple):
    jobs: Records
    """The orders that some driver might serve, by their last decision."""
    shifts: Records
    """Those that hold a decision at which some order waits."""
    terms: Terms


def hindsight(night: Night) -> Hindsight:
    rules, travel = night.rules, night.city.travel
    # On a map a driver's position is fitted to the way, and a ride that is broken off may end further from its start
    # than its km allow. No distance is then certain.
    km_factor = travel.factor if travel.ways is None else 0.0
    traffic = [(each.starts_s, each.factors) for each in (rules.empty_traffic, rules.loaded_traffic)]
    empty, loaded = ((np.array(from_s, float), np.array(factors, float)) for from_s, factors in traffic)
    key = np.uint64(night.streams.key("declining") % 2**64)
    terms = Terms(
        float(rules.step_s), float(km_factor), float(rules.dropoff_handover_s), *empty, *loaded, curves_of(rules), key
    )
    jobs = _jobs(night, km_factor)
    shifts = _shifts(night, int(jobs["last"].max(initial=-1)))
    return Hindsight(jobs, shifts, terms)


@compiled(inner=True, allocates=False)
def next_decision(terms: Terms, time_s: float) -> int:
    """The first decision that is not before `time_s`."""
    return math.ceil((time_s - SLACK_S) / terms.step_s)


@compiled(inner=True, allocates=False)
def free_at(terms: Terms, job: Record, matched: int, reached_s: float) -> int:
    """The first decision at which a driver can be free who is `matched` then, and at the origin by `reached_s`.

    A trip keeps the speed of its start, so one that starts later, in lighter traffic, may end sooner.
    """
    start_s = max(max(reached_s, matched * terms.step_s), job.due_s) + job.handover_s
    end_s, pieces = start_s + job.trip_s, len(terms.loaded_from_s)
    if job.follows_traffic:
        end_s = math.inf
        for piece in range(_piece_at(terms.loaded_from_s, start_s - SLACK_S), pieces):
            if terms.loaded_from_s[piece] >= end_s:
                break
            end_s = min(end_s, max(start_s, terms.loaded_from_s[piece]) + job.trip_s / terms.loaded_traffic[piece])
    return max(next_decision(terms, end_s + terms.dropoff_handover_s), matched + 1)


@compiled(inner=True, allocates=False)
def lightest_traffic(terms: Terms, first: int, last: int) -> float:
    """The greatest factor on the speed of an empty leg that starts between two decisions."""
    piece = _piece_at(terms.empty_from_s, first * terms.step_s - SLACK_S)
    factor = terms.empty_traffic[piece]
    while piece + 1 < len(terms.empty_from_s) and terms.empty_from_s[piece + 1] <= last * terms.step_s + SLACK_S:
        piece += 1
        factor = max(factor, terms.empty_traffic[piece])
    return factor


@compiled(inner=True, allocates=False)
def _piece_at(from_s: Floats, time_s: float) -> int:
    low, high = 0, len(from_s)
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if from_s[middle] <= time_s else (low, middle)
    return low


def _jobs(night: Night, km_factor: float) -> Records:
    city, rules, orders = night.city, night.rules, night.orders
    jobs = np.zeros(len(orders), JOB)
    jobs["order"], jobs["origin"] = np.arange(len(orders)), to_spots(np.array(orders.origin, float))
    jobs["destination"] = to_spots(np.array(orders.destination, float))
    jobs["due_s"], jobs["handover_s"] = orders.due_s, orders.handover_s
    jobs["follows_traffic"] = orders.follows_traffic
    jobs["trip_s"] = orders.trip_s * np.where(orders.follows_traffic, rules.loaded_traffic(orders.due_s), 1)
    jobs["latest_s"] = orders.due_s + rules.cancel_after_match.time_of(orders.cancel_draw) + SLACK_S
    jobs["first"] = np.ceil((orders.arrived_s - SLACK_S) / rules.step_s)
    jobs["last"] = np.floor(np.minimum(night.deadline_s + SLACK_S, jobs["latest_s"]) / rules.step_s)
    radius_km: Floats | float = rules.radius_km
    if rules.same_cell and len(orders):  # no point of a cell is over half its width from its centre
        radius_km = rules.radius_km / 2 + city.straight_km(orders.origin, city.centers[city.cell_of(orders.origin)])
    jobs["reach_km"] = km_factor * radius_km + SLACK_KM
    jobs = jobs[(jobs["first"] <= jobs["last"]) & (orders.cancel_draw >= rules.cancel_after_match(0))]
    return jobs[jobs["last"].argsort(kind="stable")]


def _shifts(night: Night, last_decision: int) -> Records:
    step_s, given = night.rules.step_s, night.shifts.take(np.lexsort((night.shifts.start_s, night.shifts.driver)))
    shifts = np.zeros(len(given), SHIFT)
    shifts["driver"], shifts["group"], shifts["speed_kmh"] = given.driver, given.group, given.speed_kmh
    shifts["start"], shifts["first"] = (
        to_spots(np.array(given.position, float)),
        np.ceil((given.start_s - SLACK_S) / step_s),
    )
    last = np.minimum(np.floor((given.end_s + SLACK_S) / step_s), last_decision)
    shifts["last"] = last - (np.rint(last * step_s * 1e9) >= np.rint(given.end_s * 1e9))  # a shift excludes its end
    if (again := np.diff(given.driver) == 0).any():
        shifts["anywhere"][1:] = again & (given.start_s[1:] - given.end_s[:-1] <= _longest_job_s(night) + SLACK_S)
    return shifts[shifts["first"] <= shifts["last"]]


def _longest_job_s(night: Night) -> float:
    """No driver is busy for longer after a match."""
    rules, orders, travel = night.rules, night.orders, night.city.travel
    pickup_km = travel.factor * rules.radius_km + travel.extra_km.max(where=np.isfinite(travel.extra_km), initial=0)
    pickup_s = pickup_km / (night.shifts.speed_kmh.min() * min(rules.empty_traffic.factors)) * 3600
    slowdown = max(rules.loaded_traffic.factors) / min(rules.loaded_traffic.factors)
    service_s = (orders.handover_s + slowdown * orders.trip_s).max(initial=0) + rules.dropoff_handover_s
    return float(max(pickup_s, (orders.due_s - orders.arrived_s).max(initial=0)) + service_s)
