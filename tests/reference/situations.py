"""Names for the situations that the rules speak of, as they came up in a night that the plain simulator played."""

from reference import plain, plain_scores


def situations(play):
    """Pairs of a situation's name and whether it came up, for each order, job, move and driver."""
    rules = play.rules
    kept = {order.id for order in play.orders}
    for row in play.night.orders:
        if row["cancel_time"] is not None and 0 <= row["time"] < row["due_time"] < rules.duration_s:
            yield "booking cancelled before it arrived", row["cancel_time"] < row["due_time"] - rules.release_s
            yield "booking cancelled before it was due", row["id"] in kept and row["cancel_time"] < row["due_time"]
    for order in play.orders:
        yield from of_order(rules, order).items()
    for driver in play.drivers:
        yield from of_pay(rules, plain_scores.totals(rules, driver)).items()
        for job in driver.jobs:
            yield from of_job(rules, job, driver).items()
    for move in play.moves:
        yield from of_move(rules, *move).items()


def of_order(rules, order):
    booked, declines = order.placed_s < order.due_s, order.declined_by
    return {
        "booking placed before the run": booked and order.placed_s < 0,
        "booking held until its release": order.arrived_s > max(order.placed_s, 0),
        "booking placed after its release": booked and order.placed_s > max(order.due_s - rules.release_s, 0),
        "booking given up": order.arrived_s < order.due_s and order.driver is None,
        "declined, then taken by another": declines and order.driver,
        "declined by several": len(set(declines)) > 1,
        "declined again by the same driver": len(set(declines)) < len(declines),
        "lost as declined": order.reason == "declined",
        "lost as passed by": order.reason == "passed_by",
        "lost with nobody in reach": order.reason == "nobody_in_reach",
        "out of patience": order.outcome == "cancelled" and order.driver is None,
        "timed out": order.outcome == "timed_out",
    }


def of_job(rules, job, driver):
    served, plan = job.outcome == "served", job.offer
    cancelled, booked = not served, job.placed_s < job.due_s

    def changes(traffic, from_s, to_s):
        return rules.factor(traffic, from_s) != rules.factor(traffic, to_s)

    def during(edge):
        return any(job.matched_s < shift[edge] < job.freed_s for shift in driver.shifts)

    timed = served and job.recorded_s is None and job.trip_km
    return {
        "cancelled at the match": cancelled and job.gave_up_s == job.matched_s,
        "cancelled on the way": cancelled and job.matched_s < job.gave_up_s < plan.picked_up_s,
        "cancelled at the origin": cancelled and job.matched_s < job.gave_up_s == plan.picked_up_s,
        "cancelled at a later decision": cancelled
        and job.gave_up_s > job.matched_s
        and not job.gave_up_s % rules.step_s,
        "cancelled after a match, before it was due": cancelled and job.gave_up_s < job.due_s,
        "cancelled after the shift's end": cancelled and during("end"),
        "driver early for a booking": served and job.picked_up_s < job.due_s,
        "driver late for a booking": served and booked and job.picked_up_s > job.due_s,
        "served later than promised": served and job.quoted_s > rules.promise_s,
        "served just as promised": served and job.quoted_s == rules.promise_s,
        "both handovers": served and job.handover_s and rules.dropoff_handover_s,
        "a recorded duration holds the handover": served and job.handover_s < rules.pickup_handover_s,
        "traffic changes on the way to a pickup": served
        and changes(rules.empty_traffic, job.matched_s, job.picked_up_s),
        "traffic changes in the handover": timed
        and changes(rules.loaded_traffic, job.trip_start_s - job.handover_s, job.trip_start_s),
        "traffic changes on a trip": timed and changes(rules.loaded_traffic, job.trip_start_s, job.dropped_off_s),
        "recorded duration in traffic": served
        and job.recorded_s
        and rules.factor(rules.loaded_traffic, job.trip_start_s) != 1,
        "job across a shift's end": during("end"),
        "job into the next shift": during("start"),
        "job across the run's end": job.matched_s < rules.duration_s < job.freed_s,
        "matched after the run's end": job.matched_s >= rules.duration_s,
        "taken under a group's own curve": plan.decline_chance != plain.chance(rules.decline, plan.pickup_s),
    }


def of_move(rules, now_s, driver, sent_to, declined):
    changed = driver.move_kmh != driver.shift["kmh"] * rules.factor(rules.empty_traffic, now_s)
    far = plain.km(driver.position, driver.target) > 0.1
    return {
        "traffic changes on a move": far and changed,
        "the same target again, in other traffic": far and changed and sent_to == driver.target,
        "a new target, in other traffic": changed and sent_to not in (None, driver.target, driver.position),
        "declined on a move": far and declined and sent_to is None,
    }


def of_pay(rules, totals):
    if rules.pay is None:
        return {}
    unguaranteed = plain_scores.pay(rules.pay | {"guarantee": 0}, totals)
    return {
        "paid the guarantee": totals["pay"] > unguaranteed,
        "paid above the guarantee": "guarantee" in rules.pay and totals["pay"] == unguaranteed,
        "paid by the hour": "hourly" in rules.pay and totals["pay"] == unguaranteed,
        "paid for repositioning": "per_empty_km" in rules.pay and totals["reposition_km"],
    }
