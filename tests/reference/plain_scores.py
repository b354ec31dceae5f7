"""The drivers' totals and the scores of a night that the plain simulator has played."""

import math
import statistics

from reference.plain import km


def mean(values):
    return statistics.fmean(values) if values else math.nan


def on_shift_s(driver, from_s, to_s):
    return sum(max(min(shift["end"], to_s) - max(shift["start"], from_s), 0) for shift in driver.shifts)


def ways_home_km(rules, driver):
    shifts = [shift for shift in driver.shifts if shift["start"] < rules.duration_s]
    return [km(shift.get("finished_at", driver.position), shift["began_at"]) * rules.detour for shift in shifts]


def pay(terms, totals):
    if terms is None:
        return math.nan
    terms = {"share": 0.8, "hourly": 0, "guarantee": 0, "per_empty_km": 0} | terms
    hours, empty_km = totals["on_shift_s"] / 3600, totals["pickup_km"] + totals["reposition_km"]
    earned = terms["share"] * totals["income"] + terms["hourly"] * hours
    return max(earned, terms["guarantee"] * hours) + terms["per_empty_km"] * empty_km


def totals(rules, driver):
    served = [job for job in driver.jobs if job.outcome == "served"]
    trips = [(job.trip_start_s, min(job.dropped_off_s, rules.duration_s)) for job in served]
    jobs = [(job.matched_s, job.freed_s) for job in driver.jobs]
    sums = {
        "served": len(served),
        "income": sum(job.fare for job in served),
        "on_shift_s": on_shift_s(driver, 0, rules.duration_s),
        "carrying_s": sum(on_shift_s(driver, *trip) for trip in trips),
        "pickup_km": sum(job.pickup_km for job in driver.jobs),
        "reposition_km": driver.moved_km,
        "overtime_s": sum(to_s - from_s - on_shift_s(driver, from_s, to_s) for from_s, to_s in jobs),
    }
    return sums | {"home_km": mean(ways_home_km(rules, driver)), "pay": pay(rules.pay, sums)}


def scores(rules, orders, drivers):
    fleet = [totals(rules, driver) for driver in drivers]

    def column(name):
        return [one[name] for one in fleet]

    served = [order for order in orders if order.outcome == "served"]
    waits_s = [max(order.picked_up_s - order.due_s, 0) for order in served]
    longest = sorted(orders, key=lambda order: -order.trip_km)[: math.ceil(len(orders) / 10)]
    income, worked_s = sum(order.fare for order in served), sum(column("on_shift_s"))
    rates = [one["income"] / one["on_shift_s"] for one in fleet if one["on_shift_s"]]
    gaps = [abs(a - b) for a in rates for b in rates]
    return {
        "orders": len(orders),
        "served": len(served),
        "cancelled": sum(order.outcome == "cancelled" for order in orders),
        "timed_out": sum(order.outcome == "timed_out" for order in orders),
        "matched": sum(order.driver is not None for order in orders),
        "cancelled_after_match": sum(order.reason == "cancelled_after_match" for order in orders),
        "declined": sum(len(order.declined_by) for order in orders),
        "response_rate": mean([order.outcome == "served" for order in orders]),
        "on_time_rate": sum(wait_s <= rules.promise_s for wait_s in waits_s) / len(orders) if orders else math.nan,
        "long_trip_rate": mean([order.outcome == "served" for order in longest]),
        "income": income,
        "pay": sum(column("pay")),
        "profit": income - sum(column("pay")),
        "wait_mean_s": mean(waits_s),
        "wait_p90_s": statistics.quantiles(waits_s, n=10, method="inclusive")[8] if served[1:] else mean(waits_s),
        "pickup_km": mean([order.pickup_km for order in served]),
        "reposition_km": mean(column("reposition_km")),
        "empty_km": mean(column("reposition_km")) + mean(column("pickup_km")),
        "overtime_s": mean(column("overtime_s")),
        "home_km": mean([way_km for driver in drivers for way_km in ways_home_km(rules, driver)]),
        "utilisation": sum(column("carrying_s")) / worked_s if worked_s else math.nan,
        "income_gini": mean(gaps) / (2 * mean(rates)) if sum(rates) else math.nan,
    }
