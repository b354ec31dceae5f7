"""The page's words: what each score is called and means, the terms that it explains, and how numbers are written."""

import math
from typing import NamedTuple

from dds.kernel.scores import SCORES

CUSTOMERS, DRIVERS, COMPANY, OTHERS = "Customers", "Drivers", "The company", "Other figures"


class Wording(NamedTuple):
    group: str
    name: str
    unit: str
    """`{each}` stands for `a night`."""
    digits: int
    meaning: str
    scale: float = 1
    better: int = 0

    def number(self, value: float, signed: bool = False) -> str:
        """A scaled value. A difference gets the digits that it needs not to read as 0."""
        digits = self.digits if abs(value) < 1000 else 0
        while signed and value and not round(value, digits) and digits < self.digits + 2:
            digits += 1
        return number(value, digits, signed)

    def amount(self, value: float) -> str:
        return self.number(value) + "%" * self.unit.startswith("%")

    @property
    def unit_of_change(self) -> str:
        return "points" if self.unit.startswith("%") else self.unit


_WORDINGS = {
    "served": (CUSTOMERS, "Orders served", "{each}", 1, "Orders that ended with the customer at the destination."),
    "response_rate": (CUSTOMERS, "Share served", "%", 1, "Orders served, out of all orders."),
    "on_time_rate": (
        *(CUSTOMERS, "Share on time", "%", 1),
        "Orders served within the promised wait, out of all orders. A lost order is never on time.",
    ),
    "long_trip_rate": (CUSTOMERS, "Long trips served", "%", 1, "The share served of the longest tenth of trips."),
    "wait_mean_s": (
        *(CUSTOMERS, "Mean wait", "min", 1),
        "Until the driver arrives, over served orders only. Losing the hard orders can make it look better.",
    ),
    "wait_p90_s": (
        *(CUSTOMERS, "Wait of 9 in 10 served", "min", 1),
        "Nine in ten served orders waited less than this. Lost orders do not count.",
    ),
    "cancelled_after_match": (
        *(CUSTOMERS, "Cancelled after a match", "{each}", 1),
        "Orders that a driver accepted and the customer then cancelled.",
    ),
    "empty_km": (DRIVERS, "Empty riding", "km a driver", 1, "With no customer: to pickups, and repositioning."),
    "reposition_km": (DRIVERS, "Repositioning", "km a driver", 1, "Riding while idle, to be nearer the next order."),
    "pickup_km": (DRIVERS, "Ride to a pickup", "km an order", 2, "From the driver to the customer, if served."),
    "overtime_s": (DRIVERS, "Overtime", "min a driver", 1, "Time on a job after the shift has ended."),
    "home_km": (DRIVERS, "Distance from home", "km a shift", 1, "From where a shift ends to where it began."),
    "utilisation": (DRIVERS, "Time carrying", "% of a shift", 1, "The share of a shift spent with a customer."),
    "income_gini": (
        *(DRIVERS, "Unequal fares", "on the Gini scale", 2),
        "How unevenly drivers take fares, hour for hour: 0 if all take the same, and near 1 if one takes everything.",
    ),
    "income": (COMPANY, "Income", "{each}", 0, "The fares of all served orders, in the fares' currency."),
    "pay": (COMPANY, "Pay to drivers", "{each}", 0, "What all drivers are paid, which is a cost to the company."),
    "profit": (COMPANY, "Profit", "{each}", 0, "Income, less the pay to drivers. No other cost is counted."),
    "matched": (OTHERS, "Orders matched", "{each}", 1, "Orders that a driver accepted, also if they were cancelled."),
    "cancelled": (OTHERS, "Orders cancelled", "{each}", 1, "Orders that the customer gave up, matched or not."),
    "timed_out": (OTHERS, "Orders timed out", "{each}", 1, "Orders with no driver after the longest allowed wait."),
    "declined": (OTHERS, "Offers declined", "{each}", 1, "Offers of an order that a driver turned down."),
    "long_pickups": (OTHERS, "Very long pickups", "{each}", 1, "Longer than 99 in 100 recorded ones."),
    "strategy_s": (OTHERS, "Computing time", "s {each}", 2, "The time that the strategy takes to decide."),
}
_SCALES = {"%": 100, "min": 1 / 60}

TERMS = {
    "95% interval": "Nights differ by chance, so each figure is an estimate. A range made this way holds the true "
    "value 19 times in 20. It covers chance only, and not a wrong assumption.",
    "paired": "Every strategy met the same orders and drivers, and differences are taken night by night. So a "
    "difference can be clear even where two strategies' own intervals overlap.",
    "clearly": "The whole 95% interval of the difference is on one side of zero, so chance is an unlikely cause.",
    "points": "Percentage points: from 70% to 75% is 5 points.",
    "version": "This city under other assumptions that the evidence allows, such as less patient customers.",
    "bound": "A result that no strategy can pass, even one that knows every order beforehand. The best that is "
    "possible may lie well below it.",
    "AB-circle": "Orders, oldest first, take the nearest idle driver in a small circle. The rest are shared out in a "
    "wider one, to serve the most with the least riding.",
    "seed": "The number that fixes the random draws of one simulated night.",
    "setting": "The scenario with one choice of the values that were varied.",
    "Gini": "A measure of inequality: 0 if all take the same, and near 1 if one takes everything.",
}
REASONS = {
    "nobody_in_reach": ("Nobody in reach", "No idle driver was near enough while the order waited."),
    "passed_by": ("Passed by", "An idle driver was near enough, but was given another order or held back."),
    "declined": ("Declined", "A driver turned it down, and no other took it."),
    "cancelled_after_match": ("Cancelled after a match", "A driver accepted, and the customer then cancelled."),
}


def wordings(scores: list[str], duration_s: float) -> dict[str, Wording]:
    """In the order in which they are shown."""
    found = {}
    for key in [*(each for each in _WORDINGS if each in scores), *(each for each in scores if each not in _WORDINGS)]:
        name, meaning = (SCORES[key].label.capitalize(), "") if key in SCORES else (key, "Recorded by the strategy.")
        group, name, unit, digits, meaning = _WORDINGS.get(key, (OTHERS, name, "", 2, meaning))
        scale, better = _SCALES.get(unit.split(" ")[0], 1), SCORES[key].better if key in SCORES else 0
        found[key] = Wording(group, name, unit.format(each=each_run(duration_s)), digits, meaning, scale, better)
    return found


def each_run(duration_s: float) -> str:
    return "a night" if duration_s <= 16 * 3600 else "a day" if duration_s <= 24 * 3600 else "a run"


def number(value: float, digits: int = 0, signed: bool = False) -> str:
    if not math.isfinite(value):
        return "–"
    return f"{value:{'+' if signed and round(value, digits) else ''}z,.{digits}f}".replace("-", "−")
