"""The columns that got no role. Each is shown to be of no use, by its values or its name, or else asked about.

A name that we do not know excuses nothing, so what is asked does not depend on the language of a file.
"""

import re
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np

from dds.arrays import Bools, Floats, Ints
from dds.errors import InputError
from dds.records.column_readers import name_of
from dds.records.detect import time_formats
from dds.records.detect.proposal import FEW, Proposal, known, typical
from dds.records.detect.quantities import decimal_mark, distance_units, take_length
from dds.records.detect.time_evidence import grows_with
from dds.records.detect.time_roles import offers_of
from dds.records.layout import CHAIN, KILOMETRES, ORDER_TIMES, SECONDS, UNREAD, WAITS, Column
from dds.records.numbers import quantities
from dds.records.table import EITHER, JOIN
from dds.records.time_zones import DAY_S
from dds.records.times import read_times
from dds.records.trips import CANCELLED, SERVED, Times, ends_trips, marked_as_booked
from dds.records.words import BOOKING, UNKNOWN, meanings, status_meanings, unit_of, yes_or_no

_MEASURES = {  # the words that keep a name to one of them
    "distance": {"distance", "mileage", "km", "mi", "m"},
    "fare": {"fare", "amount", "paid", "fee", "other"},
    "trip_s": {"duration", "time", "wait", "s", "ms", "min", "h"},
}
_NOT_LENGTHS = {"fare", "amount", "paid", "fee", "other", "distance", "mileage", "km", "mi", "speed", "count", "id"}
_NOT_LENGTHS |= {"zone", "day", "date", "month", "year"}
_DRIVERS = {"driver", "employee", "vehicle"}
_CODES = {UNKNOWN, "flag", "id", "name", "group", "order", "trip", "request", "d"}
_NOT_HOURS = {"other", "request", "due", "duration", "h", "total", "trip"}
_NOT_SHIFTS = {"id", "request", "speed", "other", "break", "amount"}
_MEASURED = {"match_time", "driver_arrival_time", "eta_time"}  # no order depends on these
_WAITS = {  # what a length of time may be, by the role that it would fill and its format
    ("driver_arrival_time", "wait"): "the order to the driver's arrival",
    ("driver_arrival_time", "after_match"): "the match to the driver's arrival",
    ("driver_arrival_time", "before_pickup"): "the driver's arrival until the trip starts",
    ("match_time", "wait"): "the order to the match",
    ("pickup_time", "wait"): "the order to the trip's start",
    ("pickup_time", "after_arrival"): "the driver's arrival to the trip's start",
    ("cancel_time", "wait"): "the order to its cancellation",
    ("due_time", "wait"): "the order to when it is due",
}


class Account:
    """What is asked alike of the columns of trip and driver files."""

    def __init__(self, proposal: Proposal, times: Times) -> None:
        self.proposal, self.table, self.times, self.said = proposal, proposal.table, times, proposal.said
        self.is_large = len(self.table.rows) >= 4 * FEW

    def open(self, *roles: str) -> list[str]:
        return [role for role in roles if self.proposal.is_open(role)]

    def values(self, name: str) -> set[str]:
        return set(self.table.samples(name, most=2000))

    def is_time(self, name: str) -> bool:
        is_spelt = self.proposal.look(name) in ("moment", "clock", "range", "date") or self.proposal.has_clock(name)
        if is_spelt or self.said(name) & {"id", "other", "zone"} or not time_formats.is_numeric(self.proposal, name):
            return is_spelt
        formats = {"unix", "spreadsheet", *(self.proposal.columns[role].format for role in self.times)} - {None}
        return time_formats.number_format(self.proposal, name).get("format") in formats

    def seconds(self, name: str, first: str) -> Floats:
        """A column's times, on the clock of the row's first. They are all NaN where that cannot be told."""
        proposal = self.proposal
        try:
            column = time_formats.describe(proposal, "", name, first)
            layout = replace(proposal.layout(), columns={first: proposal.columns[first], "cancel_time": column})
            times = read_times(self.table, layout, (first, "cancel_time"), report=False)[0]
        except (InputError, KeyError):
            return self.table.nothing
        is_earlier = (times["cancel_time"] - times[first] > 16 * 3600) & (proposal.look(name) == "clock")
        return np.asarray(times["cancel_time"] - DAY_S * is_earlier)

    def is_spare(self, seconds: Floats, first: str) -> bool:
        """Whether a time is of another season than its row, or only repeats one that is read, in any zone."""
        for read_s in self.times.values():
            if len(apart_s := known(abs(seconds - read_s))) >= max(1, 0.98 * len(known(seconds))):
                is_zone = apart_s[0] > 3500 and np.array_equal(np.isnan(seconds), np.isnan(read_s))
                if np.ptp(apart_s) < 61 and (apart_s[0] < 61 or is_zone):
                    return True
        apart_s = known(abs(seconds - self.times.get(first, self.table.nothing)))
        return bool(len(apart_s) and np.median(apart_s) > 30 * DAY_S and np.mean(apart_s < DAY_S) < 0.03)

    def numbers(self, name: str) -> Floats:
        """A column's positive numbers, whatever stands beside them."""
        values = quantities(self.table, Column(name, decimal=decimal_mark(self.table, name)), SECONDS)
        if 2 * np.isfinite(values).sum() < self.table.filled(name).sum():
            digits = f"regexp_extract(replace({self.table.cell(name)}, ',', '.'), '\\d+(\\.\\d+)?')"
            values = self.table.floats(f"try_cast({digits} AS DOUBLE)")
        return np.where(values > 0, values, np.nan)

    def is_known_gap(self, name: str, times: list[Floats]) -> bool:
        """Whether a length only repeats that between two of some times."""
        values = self.numbers(name)
        gaps_s = (later - earlier for earlier, later in combinations(times, 2))
        misses = (known(abs(gap_s / (values * size) - 1)) for gap_s in gaps_s for size in (1, 60))
        return any(len(one) > len(known(values)) / 2 and np.mean(one < 0.1) > 0.7 for one in misses)

    def are_labels(self, name: str) -> bool:
        return len(values := self.values(name)) >= FEW and not any(re.search(r"\d[.,:]\d*[1-9]", one) for one in values)


class OrderAccount(Account):
    """`outcome` is each order's as far as it is known, and -1 for a row that cannot be used."""

    def __init__(self, proposal: Proposal, times: Times, line_km: Floats, outcome: Ints, matched: Bools) -> None:
        super().__init__(proposal, times)
        self.line_km, self.outcome, self.matched = line_km, outcome, matched
        self.served, self.lost = outcome == SERVED, outcome > SERVED
        self.due_s = np.fmax(times["time"], times.get("due_time", self.table.nothing))
        if mark := proposal.columns.get("booked"):
            self.due_s = np.where(marked_as_booked(self.table, mark), self.due_s, times["time"])

    def settle(self) -> None:
        names, proposal = self.proposal.unread(), self.proposal
        timed = {name: self.seconds(name, "time") for name in names if self.is_time(name)}
        timed = {name: seconds for name, seconds in timed.items() if not self._is_length(name, seconds)}
        if "dropoff_time" in self.times:  # which may end the lost orders too
            self._ending(proposal.name("dropoff_time"), self.times["dropoff_time"])
        for name in sorted(timed, key=lambda name: np.nan_to_num(typical(timed[name] - self.due_s))):
            self._date(name) if name in self.proposal.dates else self._time(name, timed[name])
        for name in sorted(names, key=lambda name: len(self.said(name) & {"other", "quote"})) if self.is_large else ():
            if name not in timed and (len(self.values(name)) > 1 or not self.table.filled(name).all()):
                any(ask(name) for ask in (self._measure, self._mark, self._driver, self._outcome, self._length))

    def _is_length(self, name: str, seconds: Floats) -> bool:
        """Whether `0:07:30` is a stopwatch's reading: it is mostly under four hours, and does not follow the orders."""
        is_short = np.mean([bool(re.match(r"0?[0-3]:", text)) for text in self.table.samples(name)]) > 0.8
        gap_s = seconds - self.due_s
        return bool(self.proposal.look(name) == "clock" and is_short and not typical(abs(gap_s - typical(gap_s))) < 900)

    def _ending(self, name: str, seconds: Floats) -> bool:
        """Read the time that ends served and lost orders alike. A planned end would be as late for both."""
        lost_s, served_s = (typical((seconds - self.due_s)[rows]) for rows in (self.lost, self.served))
        if not (self.open("cancel_time") and lost_s > 0 and ends_trips(seconds, self.times["dropoff_time"])):
            return False
        if lost_s < min(1800, 0.8 * served_s):
            self.proposal.take("cancel_time", **replace(self.proposal.columns["dropoff_time"], name=name).given())
        elif self.is_large and lost_s < 1800:
            more = {"If it is only planned": self.proposal.reading.column_advice("dropoff_time", UNREAD)}
            self.proposal.doubt(name, "orders that were not served have this time too", ["cancel_time"], more)
        return True

    def _date(self, name: str) -> None:
        """A date may be that of a time of day which has had to borrow the order's."""
        columns, advice = self.proposal.columns, self.proposal.reading.column_advice
        shared = columns["time"].date
        roles = [role for role in self.times if role != "time" and shared and columns[role].date == shared]
        if shared and "due_time" in roles and not self.said(name) & {"other", "customer", "driver", "business"}:
            days = {f"If it is the day of {role}": advice(role, columns[role].name, date=name) for role in roles}
            self.proposal.doubt(name, f"this looks like a date, and the times take theirs from {shared}", [], days)

    def _time(self, name: str, seconds: Floats) -> None:
        proposal, said = self.proposal, self.said(name)
        is_alike = proposal.look(name) == proposal.look(name_of(proposal.layout(), "dropoff_time") or name)
        if "dropoff_time" in self.times and is_alike and self._ending(name, seconds):
            return
        if self.is_spare(seconds, "time") or (self.is_large and (seconds == seconds[0]).all()):
            return
        fits, offers = self._fitting(seconds), offers_of(said)
        if offers and all(proposal.stated(role).name == UNREAD for role in offers):
            return  # the user has turned down all that its name allows
        roles, more = self.open(*fits), self._lengths(name) if not fits else {}
        if "quote" in said and "eta_time" in roles:
            proposal.take("eta_time", **time_formats.describe(proposal, "eta_time", name, "time").given())
            return
        if offers == {} and (UNKNOWN not in said or "other" in said):  # it is about something else, unless it fits
            roles = [role for role in roles if role not in ("eta_time", "due_time") and not said & {"due", "quote"}]
            roles = self.open("due_time") * self._is_kept_appointment(seconds) + roles
            is_spare = not roles and not more
        elif offers and UNKNOWN not in said and said & time_formats.EVENTS:  # it may be second best for its role
            named = [role for role in offers if offers[role] < 3]
            others = [role for role in roles if role not in ("eta_time", "due_time")]
            roles = [role for role in roles if role in offers] or self.open(*named) or others
            is_first = fits == ["time"] and not said & {"customer", *_DRIVERS}
            is_spare = not (roles or is_first or any(map(self._is_unsure, named)))
        else:
            is_spare = False
        if is_spare:
            return
        if "cancel_time" in fits and "cancel_time" in proposal.columns:
            either = proposal.name("cancel_time") + EITHER + name
            more = {"If it ends other lost orders": proposal.reading.column_advice("cancel_time", either)}
        doubt = "this looks like one of an order's times, and it is not clear which"
        if fits in ([], ["time"]):
            roles = fits + roles
            doubt = "this looks like a time, and does not fit among the order's other times; if it is in another zone "
            doubt += "than they are, state the `timezone` of each"
        is_needed = bool(
            {*roles} - {"time"} & {*(ORDER_TIMES if offers is None or UNKNOWN in said else offers)} - _MEASURED
        )
        roles += [role for role in fits[:1] if role not in roles and role in CHAIN and not proposal.is_given(role)]
        roles = roles or ([] if more else fits or self.open(*ORDER_TIMES))
        roles.sort(key=lambda role: role == "eta_time")  # its name does not say so, and the first is our guess
        proposal.doubt(name, doubt, roles, more, is_needed or (fits == ["time"] and offers is None))

    def _is_kept_appointment(self, seconds: Floats) -> bool:
        """Whether only some orders have a time, long after they were placed, and their drivers come about then."""
        came_s = np.fmin.reduce([self.times.get(role, self.table.nothing) for role in CHAIN[2:4]])
        is_ahead = np.isfinite(seconds).mean() < 0.6 and typical(seconds - self.times["time"]) > 1200
        return bool(is_ahead and typical(abs(came_s - seconds)) < 600)

    def _is_unsure(self, role: str) -> bool:
        """Whether a role went to a column whose name we know only in part, or that may be only a part of it."""
        if role not in self.proposal.columns or self.proposal.is_given(role):
            return False
        return bool(self.said(self.proposal.name(role)) & {UNKNOWN, "base", "fee", "close"})

    def _fitting(self, seconds: Floats) -> list[str]:
        """The roles that some times could fill, open or not, the likeliest first."""
        times, filled, wait_s = self.times, np.isfinite(seconds), typical(seconds - self.due_s)
        lead_s = known(seconds - times["time"])

        def in_order(earlier_s: Floats, later_s: Floats) -> bool:
            return bool(not len(gaps_s := known(later_s - earlier_s)) or np.mean(gaps_s < -60) < 0.1)

        if not len(lead_s):  # it may be the order's time, where only bookings have the one that is read
            return ["time"] * bool(filled.any())
        if not in_order(times["time"], seconds) and np.median(lead_s) <= 0:
            return ["time"] * bool(filled.mean() > 0.9 and not self.proposal.is_given("time"))
        fits, is_ride = [], grows_with(seconds - times.get("pickup_time", self.due_s), self.line_km)
        for at, role in enumerate(CHAIN[1:], 1):
            before = all(in_order(times[one], seconds) for one in CHAIN[1:at] if one in times)
            after = all(in_order(seconds, times[one]) for one in CHAIN[at + 1 :] if one in times)
            is_timely = 0 <= wait_s < 3 * 3600 and filled[self.served].sum() > 0.4 * self.served.sum()
            fits += [role] * bool(before and after and is_timely and is_ride is not (role != "dropoff_time"))
        if "dropoff_time" in fits and {"pickup_time", "trip_s"} <= self.proposal.columns.keys():
            fits.remove("dropoff_time")  # which these two give
        on_lost = (filled & self.lost).sum() > 0.2 * self.lost.sum() if self.lost.any() else filled.mean() < 0.6
        if on_lost and abs(typical((seconds - self.due_s)[self.lost | ~self.lost.any()])) < DAY_S:
            fits.insert(len(fits) * bool(filled.mean() > 0.6), "cancel_time")
        if len(lead_s) and lead_s.max() > 1800 and in_order(seconds, times.get("dropoff_time", seconds)):
            is_likely = np.median(lead_s) > 3600 or np.mean(lead_s <= 1) > 0.3
            fits.insert(0 if is_likely else len(fits), "due_time")
        is_quote = self.open("quoted_wait_s") and 45 < wait_s < 2400 and filled.mean() > 0.4 and not is_ride
        return fits + ["eta_time"] * bool(is_quote)

    def _measure(self, name: str) -> bool:
        """What grows with the length of the trip is its fare, distance or duration, or follows from them."""
        proposal, said, look = self.proposal, self.said(name), self.proposal.look(name)
        stated = [role for role, words in _MEASURES.items() if said & words]
        if (said & {"lat", "lng"} and not stated) or look in ("point", "route"):
            return True
        is_label = said & {"id", "zone", "count"} and not stated and UNKNOWN not in said
        if is_label or (look == "text" and not re.search(r"\d", "".join(self.values(name)))):
            return False
        roles = self.open(*stated or _MEASURES)
        if "fare" in (stated or _MEASURES) and self._rivals_fare(name):
            roles.append("fare")
        if not roles and stated and "trip_s" not in stated:
            return True
        values = self.numbers(name)
        is_full = np.isfinite(values).mean() > 0.4 and not said & {"id", "zone", "count"}
        if (grows := grows_with(values, self.line_km)) is False or not (grows or is_full):
            return False
        units, kmh = distance_units(values, self.line_km), typical(self.line_km / values) * 3600
        fits = {"distance": bool(units), "fare": "other" not in said or "fare" not in proposal.proposed}
        fits["trip_s"] = any(5 < kmh / size < 80 for size in SECONDS.values())
        fits["trip_s"] &= not self.times.keys() >= {"pickup_time", "dropoff_time"}
        roles = [role for role in roles if fits[role]]
        unit = unit_of(name, KILOMETRES) or "".join(units)
        if "distance" in roles and unit in units and [*filter(self._is_distance, proposal.unread())] == [name]:
            proposal.take("distance", name, unit=unit, decimal=decimal_mark(self.table, name))
        elif roles:
            proposal.doubt(name, "this grows with the length of the trip", roles)
        return bool(roles or grows)

    def _rivals_fare(self, name: str) -> bool:
        """Whether a sum is about as large as the fare that is read, which may be a part or hold tips and taxes."""
        own, said = name_of(self.proposal.layout(), "fare"), self.said(name)
        if not own or self.proposal.is_given("fare") or said & {"other", "quote", "driver"}:
            return False
        is_total = "total" in self.said(own) or "fare" not in self.said(own)
        if not ((self._is_unsure("fare") and "base" not in said) or (is_total and said & {UNKNOWN, "base"})):
            return False
        ratios = known(self.numbers(name) / self.numbers(own))
        return bool(len(ratios) and 0.55 < np.median(ratios) < (9 if self._is_unsure("fare") else 1) and np.ptp(ratios))

    def _is_distance(self, name: str) -> bool:
        if not self.said(name) & _MEASURES["distance"] or "quote" in self.said(name):
            return False
        values = self.numbers(name)
        return bool(distance_units(values, self.line_km)) and grows_with(values, self.line_km) is not False

    def _driver(self, name: str) -> bool:
        """Few drivers serve many orders, one at a time, and many of the lost orders have none."""
        said, own = self.said(name), name_of(self.proposal.layout(), "driver")
        may_be = said <= _CODES | _DRIVERS | {"accept", "match", "dispatch"}
        if not self.are_labels(name) or not (may_be or (self.proposal.reading.asks and not own)):
            return False
        codes = self.table.labels(self.table.cell(name))[0] + 1
        if own:
            who = self.table.labels(self.table.cell(own))[0][self.served].astype(np.int64)
            if len(np.unique(who << 32 | codes[self.served])) < min(1.1 * len(np.unique(who)), 0.7 * len(who)):
                return True  # it is something of the driver's, such as a number plate
        if not (self.open("driver") or self._is_unsure("driver")):
            return False
        drivers, lost = Counter(codes[self.served & (codes > 0)]), Counter(codes[self.lost])
        if not said & _DRIVERS and (len(drivers) < 2 * FEW or 4 * max(lost.values(), default=0) < self.lost.sum()):
            return False
        if not said & _DRIVERS and len(drivers) > 0.6 * self.served.sum():
            return False
        if not own and self._is_one_at_a_time(codes):
            self.proposal.take("driver", name)
            return True
        if may_be:
            self.proposal.doubt(name, "this may say who drove", ["driver"], self._lengths(name))
        return may_be

    def _is_one_at_a_time(self, codes: Ints) -> bool:
        """Whether the trips that share a code hardly ever overlap, where by chance many would."""
        end_s = self.times.get("dropoff_time", self.table.nothing)
        start_s = self.times.get("pickup_time", self.due_s)
        rows = np.flatnonzero(self.served & (codes > 0) & np.isfinite(start_s + end_s))

        def overlaps(who: Ints) -> int:
            order = np.lexsort((start_s[rows], who))
            return int(((np.diff(who[order]) == 0) & (start_s[rows[order][1:]] < end_s[rows[order][:-1]] - 60)).sum())

        by_chance = overlaps(np.random.default_rng(0).permutation(codes[rows]))
        return by_chance >= 2 * FEW + 8 * overlaps(codes[rows])

    def _mark(self, name: str) -> bool:
        """A mark of bookings adds nothing where the due times show the same."""
        if len(values := self.values(name)) > FEW or not self.open("booked") or "other" in self.said(name):
            return False
        came_s = np.fmin.reduce([self.times.get(role, self.table.nothing) for role in CHAIN[2:4]])
        ahead = np.fmax(self.due_s, np.nan if "due_time" in self.times else came_s) - self.times["time"] > 2700
        texts, is_named = self.table.texts(name, str), "due" in self.said(name) or re.search(BOOKING, name)
        for value in sorted(values):
            marked = texts == value
            is_worded = re.search(BOOKING, value) or (is_named and yes_or_no(value))
            if is_worded or (ahead.sum() >= FEW and marked[ahead].mean() > 0.9 and marked.mean() < 2 * ahead.mean()):
                if np.mean(marked != (self.due_s > self.times["time"] + 60)) > 0.02 and marked.mean() < 0.9:
                    more = {"If it does": self.proposal.reading.column_advice("booked", name, value=value)}
                    self.proposal.doubt(name, f"{value!r} may mark bookings, which no due time bears out", [], more)
                return True
        return False

    def _outcome(self, name: str) -> bool:
        """What the served orders share and the lost ones do not may tell how those ended."""
        proposal, said, values = self.proposal, self.said(name), self.values(name)
        if proposal.stated("status").name == UNREAD or "other" in said or len(values) > len(self.outcome) / 8:
            return False
        codes, status = self.table.labels(self.table.cell(name))[0] + 1, name_of(proposal.layout(), "status")
        if "statuses" not in proposal.keys and (status or "status" in proposal.proposed):  # their meanings come first
            return False
        if not status and not self.lost.any():  # then only the record of each ride shows that all were served
            is_proven = proposal.columns.keys() & {"dropoff_time", "trip_s"}
            is_worded = any(status_meanings(value) & {"cancelled", "timed_out"} for value in values)
            if is_asked := is_worded or (not is_proven and said <= _CODES - {"id", "group"} and len(values) < 10):
                proposal.doubt(name, "this may be what became of each order", ["status"])
            return is_asked
        if not self.served.any() or np.bincount(codes[self.served]).max() < 0.99 * self.served.sum():
            return False
        untaken, cancelled = self.lost & ~self.matched, self.outcome == CANCELLED
        splits = {"timed_out": untaken} if len(np.unique(self.outcome[untaken])) == 1 else {}
        splits |= {} if (self.lost & self.matched).any() else {"cancelled_after_match": cancelled}
        for meaning, rows in splits.items():
            if rows.sum() - np.bincount(codes[rows]).max(initial=0) >= max(3, rows.sum() / 20):
                status = JOIN.join(filter(None, [status, name]))
                more = {"If it does": proposal.reading.column_advice("status", status)}
                for value, _ in Counter(self.table.texts(status, str)[rows]).most_common(6):
                    more[f"and if {value!r} is {meaning}"] = proposal.reading.advice("statuses", {meaning: [value]})
                proposal.doubt(name, f"this may tell which lost orders are {' or '.join(splits)}", [], more)
                return True
        return False

    def _length(self, name: str) -> bool:
        said, is_number = self.said(name), self.proposal.look(name) == "number"
        if is_number and said & {"decline", "offer", "dispatch", "driver"} and self.open("declines", "offers")[1:]:
            counts = known(self.numbers(name))
            if len(counts) and not (counts % 1).any() and np.median(counts) < 5 and not said & {"other", "flag", "min"}:
                self.proposal.doubt(name, "this may count the drivers who were asked", ["declines", "offers"])
                return True
        if (answers := self._lengths(name)) and self.is_known_gap(name, [self.due_s, *self.times.values()]):
            return True
        role, form = ("pickup_time", "after_arrival") if answers and self._is_handover(name) else _span(name)
        if f"If it runs from {_WAITS.get((role, form))}" in answers:
            self.proposal.take(role, name, format=form)
            take_length(self.proposal, role, (20, 1199), needed=True)
            self.times = read_times(self.table, self.proposal.layout(), ORDER_TIMES, report=False)[0]
        elif answers:
            self.proposal.doubt(name, "this may be a length of time", [], answers)
        return bool(answers)

    def _is_handover(self, name: str) -> bool:
        """Whether a wait is that at the door: every trip has one, and often it is over sooner than the driver came."""
        unit, said = unit_of(name, SECONDS), self.said(name)
        if not unit or "wait" not in said or "quote" in said or "driver_arrival_time" not in self.times:
            return False
        wait_s, came_s = self.numbers(name) * SECONDS[unit], self.times["driver_arrival_time"] - self.due_s
        is_theirs = np.isfinite(wait_s[self.served]).mean() > 0.9 and np.isnan(wait_s[np.isnan(came_s)]).all()
        return bool(is_theirs and typical(wait_s / np.where(came_s > 0, came_s, np.nan)) < 0.6)

    def _lengths(self, name: str) -> dict[str, str]:
        """The open roles that a column could fill as a length of time, which varies widely and is no count."""
        said, advice = self.said(name), self.proposal.reading.column_advice
        is_named = said & {*_MEASURES["trip_s"], "quote", "after"}
        may_be = is_named or not said or said & {UNKNOWN, *time_formats.EVENTS}
        if self.proposal.look(name) not in ("number", "clock") or said & _NOT_LENGTHS or not may_be:
            return {}
        some = known(values := self.numbers(name))
        if len(some) < FEW or np.mean(np.diff(some) > 0) > 0.9:  # as the rows' numbers do
            return {}
        if "h" in said and len(some) > len(known(self.due_s)) / 2:  # the hour of the day, as no usual wait takes hours
            return {}
        if not is_named and (len(set(some)) < 8 or np.percentile(some, 90) < 1.5 * some.min() or typical(some) > 2e6):
            return {}
        filled, roles = np.isfinite(values), ["cancel_time", "due_time"]
        if filled[self.served].sum() > 0.4 * self.served.sum():
            roles = ["match_time", *CHAIN[2:4]] + ["cancel_time"] * bool(filled[self.lost].sum() > self.lost.sum() / 2)
        elif (filled & self.served).any() and self.lost.any():
            roles = ["due_time"]
        had = {*self.proposal.columns, *self.proposal.proposed}
        is_chained = any(column.format in ("wait", "after_match") for column in self.proposal.columns.values())
        is_chained |= "driver_arrival_time" in self.proposal.proposed
        answers = {
            f"If it runs from {span}": advice(role, name, format=form)
            for (role, form), span in sorted(_WAITS.items(), key=lambda one: is_chained and one[0][1] == "wait")
            if role in self.open(*roles) and WAITS[form] in had
        }
        if "match_time" in roles and (said & {UNKNOWN, "quote", "limit"} or not said):
            answers |= {f"If it is {one}": advice(one, name) for one in self.open("quoted_wait_s", "patience_s")}
        return answers


def _span(name: str) -> tuple[str, str]:
    """The role and format of a length that is named by its two ends, as `accept_to_arrive` is; else empty."""
    ends = re.split(r"(?i:[\W_]to[\W_])|(?<=[a-z])(?:To|2)(?=[A-Z])|(?<=\w\w)[至到](?=\w\w)", name)
    roles = [next(iter(offers_of(meanings(end) & time_formats.EVENTS) or [""])) for end in ends]
    return next(((roles[1], form) for form in WAITS if len(roles) == 2 and WAITS[form] == roles[0]), ("", ""))


class ShiftAccount(Account):
    def settle(self) -> None:
        proposal = self.proposal
        is_ended = "length_s" in proposal.columns or (proposal.columns.keys() >= {"status", "start"})
        ends = self.open("start") + self.open("end") * (not is_ended)
        is_planned = ["due" in self.said(proposal.name(role)) for role in self.times] == [False, True]
        for name in proposal.unread():
            said, values = self.said(name), self.values(name)
            is_absence = any("offline" in status_meanings(value) for value in values)
            if is_planned and said & {"h", "duration"} and not said & {"due", "break", "trip"}:
                more = {"If it is": proposal.reading.advice("columns", {"end": UNREAD, "length_s": name})}
                proposal.doubt(name, "this may be how long the shift really lasted", [], more)
            elif self.is_time(name) or self._is_hours(name, ends):
                self._time(name, ends)
            elif "break" in said and self.open("break_s", "break_end")[1:] and np.isfinite(self.numbers(name)).any():
                proposal.doubt(name, "this may be the length of a break, which would fall mid-shift", ["break_s"])
            elif not self.is_large or ("other" in said and not is_absence):
                continue
            elif len(values) < 2 * FEW or is_absence:
                is_plain = UNKNOWN in said and said <= _CODES - {"group", "id"} and len(values) < FEW
                is_varied = len(values) > 1 or not self.table.filled(name).all()
                if self.open("status") and is_varied and (is_plain or "status" in said or is_absence):
                    proposal.doubt(name, "this may say which shifts were worked", ["status"])
            elif said <= _CODES | _DRIVERS and self.are_labels(name) and self._may_be_driver(name):
                proposal.doubt(name, "this may say whose shift it is", ["id"])

    def _is_hours(self, name: str, ends: list[str]) -> bool:
        """Whether plain numbers may be a shift's missing start, end or length."""
        said = self.said(name)
        if not ends or self.proposal.look(name) != "number" or said & _NOT_SHIFTS:
            return False
        is_named = said & {"time", "h", "min", "end", "duration"} or "shift" in name.lower()
        usual = typical(self.numbers(name)) if UNKNOWN in said and self.proposal.reading.asks else np.nan
        return bool(is_named or (ends == ["end"] and any(2 <= usual / size <= 14 for size in (1, 60, 3600))))

    def _time(self, name: str, ends: list[str]) -> None:
        said, look = self.said(name), self.proposal.look(name)
        if name in self.proposal.dates or "id" in said:
            return
        if ends and (not said & {"other", "request"} or (self.proposal.reading.asks and self.is_large)):
            roles = ends + ["length_s"] * (look != "moment" and "end" in ends)
            doubt = f"this looks like a time, and the shifts have no {' or '.join(ends)}"
            self.proposal.doubt(name, doubt, roles[::-1] if look == "number" else roles, needed=True)
        elif look == "clock" and self.is_known_gap(name, [*self.times.values()]):
            return
        elif not (said & _NOT_HOURS or self.is_spare(self.seconds(name, "start"), "start")):
            roles = [*self.open("break_start", "break_end", "break_s"), "start", "end"]
            second = self._second_shift()
            if name not in second:
                self.proposal.doubt(name, "this looks like one more time of a shift", roles)
            elif name == second[0]:
                end = self.proposal.name("end")
                columns = {"end": f"{second[1]} | {end}", "break_start": end, "break_end": name}
                more = {f"If it runs to {second[1]}": self.proposal.reading.advice("columns", columns)}
                self.proposal.doubt(name, "this looks like the start of a second shift", [], more)

    def _second_shift(self) -> list[str]:
        """The start and end of a split shift's second half: two unread times that follow the end, in the same rows."""
        names = [name for name in self.proposal.unread() if self.is_time(name) and name not in self.proposal.dates]
        if len(names) != 2 or "end" not in self.times or not self.open("break_start", "break_end")[1:]:
            return []
        start_s, end_s = (self.seconds(name, "start") for name in names)
        is_paired = np.array_equal(np.isnan(start_s), np.isnan(end_s))
        return names * bool(is_paired and typical(start_s - self.times["end"]) > 0 and typical(end_s - start_s) > 0)

    def _may_be_driver(self, name: str) -> bool:
        """Unless a column is known to name the driver, another may. One that numbers the rows adds nothing."""
        own = name_of(self.proposal.layout(), "id")
        if own and (self.said(own) & {"driver", "employee"} or self.proposal.names_drivers(own)):
            return False
        is_vague = not own or self.said(name) & {"driver", "employee"} or self.said(name) <= {UNKNOWN, "name"}
        if not is_vague and "id" in self.said(name):  # one driver may have several sessions
            is_vague = bool(self.table.repeats(name).any()) and not self.table.repeats(own or name).any()
        return bool(is_vague and not self.proposal.stated("id").name and self.table.filled(name).mean() > 0.9)
