"""What a record shows of its service directly, with no simulation.

- `step`: the longest period at which matches bunch.
- `detour`, `loaded_speed`, `traffic`: medians of recorded distance over straight line, and of speed, by hour too.
- `handover`, `release`, `cancel_delay`: the gaps between recorded times. With no arrival times, the pickup's handover
  comes from bookings that were matched early, or is left to the fit.
- `empty_speed`: pickups that began within a minute of a drop-off, where the driver's position is known.
- `patience`, `max_wait`: Kaplan and Meier's estimate, censored at the match, and the wait at which all who are left are
  lost. Where the file cannot tell who had a driver, the fit finds a Weibull curve.
- `cancel_after_match`: the likeliest rising curve, by the quoted wait or else the likely one.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.stats import siegelslopes, trim_mean

from dds.arrays import Bools, Floats, Ints
from dds.calibrate import fitted_curves, outline
from dds.calibrate.long_pickups import recorded_limit_s
from dds.calibrate.moment_search import Prior
from dds.calibrate.recorded_nights import RecordedNights
from dds.calibrate.sourced_value import Estimate, Estimates, Source, duration, speed
from dds.records.trips import TIMED_OUT
from dds.scenario.scenario import Scenario
from dds.space.travel import distance_km

_FEW = 20  # a figure from fewer rows is no better than a guess
_STILL_S = 60  # a driver who is matched this soon after becoming free has hardly moved
_SHORTEST_STEP_S, _LONGEST_STEP_S = 5, 300
_LONGEST_WAIT_S = 3600
_HOURLY_SD = 0.1  # of the log of a speed from hour to hour, before the trips are seen


@dataclass
class Measurements:
    estimates: Estimates = field(default_factory=dict)
    hints: dict[str, Prior] = field(default_factory=dict)
    """For keys that the record only points to. A fit varies these, even where they have an estimate."""
    step_s: float | None = None
    """Where matches keep a rhythm."""


def measure(record: RecordedNights, scenario: Scenario, kept: set[str]) -> Measurements:
    """A value that others rest on is taken from the scenario if it is `kept`, or if the record does not show it."""
    return _Measurer(record, scenario, kept).all()


class _Measurer:
    def __init__(self, record: RecordedNights, scenario: Scenario, kept: set[str]) -> None:
        self.record, self.scenario, self.kept = record, scenario, kept
        self.trips, self.orders, self.shown = record.trips, record.outcomes, record.shown
        self.found = Measurements()
        travel = scenario.settings.travel
        self.detour, self.pickup_handover_s = travel.detour, travel.handover.pickup_s
        self.free_after_s, self.max_wait_s = travel.handover.dropoff_s, scenario.settings.orders.max_wait_s
        self.has_handover = "travel.handover.pickup" in kept
        self.loaded_traffic: dict[int, float] = {}
        self.ride_s: Floats = np.full(len(record), np.nan)
        """As the distance suggests it, where the driver's position is known."""

    def all(self) -> Measurements:
        for step in (self.step, self.loaded, self.handovers, self.release, self.pickups, self.waiting, self.cancelling):
            step()
        return self.found

    def state(self, key: str, value: object, reason: str, source: Source = "measured") -> bool:
        """Whether the value is taken."""
        if key not in self.kept:
            self.found.estimates[key] = Estimate(value, source, reason)
        return key not in self.kept

    def step(self) -> None:
        """The longest period at which matches bunch. Each night may have its own phase."""
        rows = np.flatnonzero(np.isfinite(self.orders.match_s))[-20_000:]
        if len(rows) < 5 * _FEW or self.record.clock_grain_s > 1:
            return
        times_s, night = (self.orders.due_s + self.orders.match_s)[rows], self.record.night[rows]
        counts, periods_s = np.bincount(night), np.arange(_SHORTEST_STEP_S, _LONGEST_STEP_S + 1)

        def bunching(period_s: float) -> float:
            angles = 2 * np.pi * times_s / period_s
            squares = np.bincount(night, np.cos(angles)) ** 2 + np.bincount(night, np.sin(angles)) ** 2
            return float((squares - counts).sum() / (counts * (counts - 1)).sum())

        strengths = np.array([bunching(period_s) for period_s in periods_s.tolist()])
        if strengths.max() > max(0.1, 10 / np.linalg.norm(counts)):
            self.found.step_s = float(periods_s[strengths > strengths.max() / 2].max())
            self.state("step", duration(self.found.step_s), "the rhythm of the matches")
        elif len(waits_s := _known(self.orders.match_s[~self.orders.booked])):
            step_s = np.clip(5 * round(2 * np.median(waits_s) / 5), 10, 60)
            self.state("step", duration(step_s), "matches keep no rhythm, so twice the usual wait for one", "GUESSED")

    def loaded(self) -> None:
        trips, travel = self.trips, self.scenario.settings.travel
        line_km = distance_km(trips.origin, trips.destination)
        on_map = self.scenario.city.travel.ways is not None  # bends then make up much of the ratio
        if np.isfinite(trips.distance_km).sum() >= _FEW and not on_map and (ratio := outline.detour(trips)):
            taken = self.state("travel.detour", ratio, "recorded distance over the straight line")
            self.detour = ratio if taken else self.detour
        timed = (line_km > 0.5) & np.isfinite(trips.trip_s)
        if timed.sum() < _FEW:
            return
        km = self.scenario.city.trip_km(trips.origin[timed], trips.destination[timed], travel.detour)
        km *= self.detour / travel.detour
        log_kmh = np.log(km / trips.trip_s[timed] * 3600)
        if not 1 <= (kmh := math.exp(np.median(log_kmh))) < 150:
            return
        self.state("travel.loaded_speed", speed(kmh), f"the median of {timed.sum():,} trips")
        # Long trips are faster, and some hours have more of them.
        lengths = np.column_stack([np.ones(len(km)), np.log(km)])
        unexplained = log_kmh - lengths @ np.linalg.lstsq(lengths, log_kmh)[0]
        hours = self.record.hours(self.orders.pickup_s)[timed]
        if len(by_hour := _by_hour(hours, unexplained - np.median(unexplained))) > 1:
            self.loaded_traffic = by_hour
            self.state("travel.traffic.loaded", self.timetable(by_hour), "the trips' speeds by hour")

    def handovers(self) -> None:
        orders = self.orders
        loading_s = _known(orders.pickup_s - np.maximum(orders.arrival_s, 0))
        reason = "from the driver's arrival to the trip's start"
        if "arrival_s" not in self.shown:  # the driver of a booking that is matched early is there when it is due
            early = orders.booked & (orders.match_s < -(recorded_limit_s(self.scenario) or math.inf) * 0.8)
            loading_s, reason = _known(orders.pickup_s[early]), "from a booking's due time to its trip's start"
            if len(loading_s) < _FEW and len(likely_s := _known(orders.pickup_s[self.matched_in_time()])):
                loading_s = np.full(len(likely_s), np.median(likely_s))  # some of these drivers came late
        if len(loading_s) >= _FEW:
            self.has_handover = True
            mean_s = float(loading_s.clip(0, np.quantile(loading_s, 0.99)).clip(0).mean())
            if self.state("travel.handover.pickup", duration(mean_s), reason):
                self.pickup_handover_s = mean_s
        if "match_s" in self.shown and len(idle_s := _known(orders.idle_s)) >= 10 * _FEW:
            # A few matches before the drop-off are slips; many mean that drivers get their next job early.
            idle_s = idle_s[idle_s >= 0] if np.mean(idle_s < 0) < 0.02 else idle_s.clip(0)
            least_s = min(float(np.quantile(idle_s, 0.005)), 600)
            if self.state("travel.handover.dropoff", duration(least_s), "the least time from a drop-off to a match"):
                self.free_after_s = least_s

    def matched_in_time(self) -> Bools:
        """The bookings that were matched earlier than it usually takes, from there, to reach and load a customer."""
        orders = self.orders
        taken_s = np.where(orders.booked, np.nan, orders.pickup_s - orders.match_s)
        if not orders.booked.any() or np.isfinite(taken_s).sum() < _FEW:
            return np.zeros(len(orders), bool)
        return orders.booked & (-orders.match_s > fitted_curves.usual_nearby(orders, taken_s))

    def release(self) -> None:
        early_s = -_known(self.orders.match_s[self.orders.booked])
        if len(early_s) >= _FEW and (release_s := np.quantile(early_s, 0.9)) > 0:
            self.state("matching.release", duration(60 * math.ceil(release_s / 60)), "how early bookings are matched")

    def pickups(self) -> None:
        """A driver who is matched just after a drop-off has a known position, which tells the speed and the reach."""
        orders, exact = self.orders, "match_s" in self.shown
        since_s = orders.idle_s - self.free_after_s
        still = (orders.idle_s >= 0) & (since_s <= (max(_STILL_S, self.found.step_s or 0) if exact else 4 * _STILL_S))
        ride_s = orders.reached_s - (orders.match_s if exact else 0)
        timed = still & (ride_s > 0) & (~orders.booked | ("arrival_s" in self.shown))
        if not self.record.has_points or still.sum() < _FEW / 2:
            return
        kmh = None
        if timed.sum() >= _FEW / 2 and np.ptp(orders.from_km[timed]):
            kmh = self.empty_speed(timed, ride_s[timed], sure=exact and timed.sum() >= _FEW)
        if kmh and exact:
            self.ride_s[still] = self.detour * orders.from_km[still] / kmh * 3600
        self.reach(still, since_s, (kmh or 20) / self.detour, exact)

    def empty_speed(self, timed: Bools, ride_s: Floats, sure: bool) -> float | None:
        km = self.detour * self.orders.from_km[timed]
        pace, fixed_s = siegelslopes(ride_s[-1000:], km[-1000:])
        if not 3600 / 150 < pace < 3600:
            return None
        errors = np.abs(ride_s - fixed_s - pace * km) / (np.abs(fixed_s) + pace * km + 60)
        usual = errors <= 6 * np.median(errors)
        if "arrival_s" in self.shown and sure:
            fixed_s = 0.0
        elif self.has_handover and sure:
            fixed_s = self.pickup_handover_s
        else:
            fixed_s = max(np.polyfit(km[usual], ride_s[usual], 1, w=1 / (1 + km[usual]))[1], 0)
        kmh = float(3600 * km[usual].sum() / (ride_s[usual] - fixed_s).sum())
        if not 1 < kmh < 150:
            return None
        if not sure:
            self.found.hints["travel.empty_speed"] = Prior(kmh, 0.12)
            return kmh
        reason = f"{usual.sum():,} pickups that began at a drop-off"
        self.state("travel.empty_speed", speed(kmh), reason)
        if "arrival_s" not in self.shown and not self.has_handover:
            self.state("travel.handover.pickup", duration(fixed_s), reason)
            self.pickup_handover_s = fixed_s
            # The two trade off along the line, so the fit has its say.
            doubt = float(np.std(ride_s[usual] - pace * km[usual]) / np.std(pace * km[usual]) / usual.sum() ** 0.5)
            self.found.hints["travel.empty_speed"] = Prior(kmh, min(doubt + 0.01, 0.3))
            doubt_s = doubt * pace * km.mean() + 10
            self.found.hints["travel.handover.pickup"] = Prior(max(fixed_s, doubt_s), doubt_s / max(fixed_s, doubt_s))
        clear = usual & (km > 0.5) & (ride_s > fixed_s)
        if self.loaded_traffic and clear.sum() >= _FEW:
            log_factor = np.log(km[clear] / (ride_s[clear] - fixed_s) * 3600 / kmh)
            self.empty_traffic(self.record.hours(self.orders.match_s)[timed][clear], log_factor)
        return kmh

    def empty_traffic(self, hours: Ints, log_factor: Floats) -> None:
        """Known pickups are too few for an hour to stand alone, so they tell how closely it follows loaded traffic."""
        loaded = np.array([self.loaded_traffic.get(hour, 0.0) for hour in hours.tolist()])
        usual, log_factor = loaded.mean(), log_factor - log_factor.mean()
        noise = log_factor.var() + 1e-9
        power = ((loaded - usual) @ log_factor + noise) / (np.square(loaded - usual).sum() + noise)
        own = _by_hour(hours, log_factor - power * (loaded - usual), _HOURLY_SD / 3)
        by_hour = {hour: power * (each - usual) + own.get(hour, 0.0) for hour, each in self.loaded_traffic.items()}
        self.state("travel.traffic.empty", self.timetable(by_hour), "those pickups' speeds by hour")

    def reach(self, still: Bools, since_s: Floats, line_kmh: float, exact: bool) -> None:
        """The radius is at least the furthest pickup. Where many are nearly that far, it is hardly more."""
        km = self.orders.from_km[still]
        if not exact:
            self.found.hints["matching.radius"] = Prior(max(float(np.quantile(km, 0.9)), 0.1), 0.2)
            return
        km = km - line_kmh * since_s[still].clip(0) / 3600 / 2  # some had set off
        furthest_km = km[km <= 1.15 * np.quantile(km, 0.97)].max(initial=0.1)
        at_edge = max(((km > 0.85 * furthest_km) & (km <= furthest_km)).sum(), 1)
        gap = min(0.15 / at_edge + 1 / at_edge**2, 0.3)
        self.found.hints["matching.radius"] = Prior(furthest_km * (1 + gap), 0.01 + gap)

    def waiting(self) -> None:
        orders = self.orders.take(~self.orders.booked)
        if "match_s" not in self.shown and "cancel_s" not in self.shown:
            return
        lost = ~orders.accepted & (orders.cancel_s >= 0)
        waits_s = np.where(orders.accepted, orders.match_s, orders.cancel_s)
        if len(known_s := np.sort(waits_s[waits_s >= 0])) < _FEW:
            return
        timed_out = (self.trips.outcome == TIMED_OUT)[~self.orders.booked]
        if limit_s := _time_limit_s(known_s, waits_s[lost], self.found.step_s or self.record.clock_grain_s):
            reason = "when all who still wait are lost"
        else:
            limit_s = min(math.floor(np.quantile(known_s, 0.999) / 300 + 1) * 300, _LONGEST_WAIT_S)
            reason = "covers the recorded waits"
        if self.state("orders.max_wait", duration(limit_s), reason):
            self.max_wait_s = limit_s
        waits_s = np.where(timed_out & np.isnan(waits_s), self.max_wait_s, waits_s)
        gave_up, known = lost & ~timed_out & (waits_s < limit_s - 1), waits_s >= 0
        if {"match_s", "cancel_s"} <= self.shown and gave_up.sum() >= _FEW:
            curve = fitted_curves.patience_curve(waits_s[known], gave_up[known], max(self.max_wait_s, 60))
            self.state("orders.patience", curve, f"{gave_up.sum():,} who gave up, by Kaplan-Meier")
            if "accepted" not in self.shown:  # some of those may have had a driver
                self.found.hints["orders.patience"] = Prior(waits_s[known].sum() / gave_up.sum() + 1, 0.5)

    def cancelling(self) -> None:
        taken = self.orders.accepted
        orders, quoted_s = self.orders.take(taken), self.trips.quoted_wait_s[taken]
        if len(delays_s := _known(orders.cancel_s - orders.match_s)) >= _FEW:
            self.state("orders.cancel_delay", duration(trim_mean(delays_s, 0.02)), "from a match to its cancellation")
        waits_s = orders.arrival_s
        if "arrival_s" not in self.shown:
            waits_s = np.where(np.isnan(quoted_s), orders.pickup_s - self.pickup_handover_s, quoted_s)
        if (cancelled := (~orders.served).sum()) < _FEW or np.isfinite(waits_s[orders.served]).sum() < 5 * _FEW:
            return
        matched_s = np.where(np.isnan(orders.match_s), np.where(orders.booked, -np.inf, 0), orders.match_s)
        rides_s = np.where(orders.served & ~orders.booked, waits_s - matched_s, np.nan)
        if np.isfinite(rides_s).sum() < _FEW:
            return
        rides_s = np.where(
            np.isnan(self.ride_s[taken]), fitted_curves.usual_nearby(orders, rides_s), self.ride_s[taken]
        )
        expected_s, basis = np.maximum(matched_s + rides_s, 0), "likely"
        if min(np.isfinite(quoted_s[rows]).mean() for rows in (orders.served, ~orders.served)) > 0.9:
            expected_s, basis = np.where(np.isnan(quoted_s), expected_s, quoted_s), "quoted"
        curve = fitted_curves.cancelling(orders, np.maximum(waits_s, 0), expected_s)
        self.state("orders.cancel_after_match", curve, f"{cancelled:,} cancellations, by the {basis} wait", "fitted")

    def timetable(self, log_by_hour: dict[int, float]) -> dict[str, float]:
        hours = sorted(log_by_hour, key=lambda hour: (hour - self.scenario.starts[0].hour) % 24)
        return {f"{hour:02}:00": round(math.exp(np.clip(log_by_hour[hour], -3, 3)), 2) for hour in hours}


def _by_hour(hours: Ints, values: Floats, prior_sd: float = _HOURLY_SD) -> dict[int, float]:
    """The median of each hour that has a few values, shrunk towards 0 as far as it may be chance."""
    noise = (1.25 * 1.48 * np.median(np.abs(values - np.median(values)))) ** 2
    counts = np.bincount(hours)
    return {
        hour: float(np.median(values[hours == hour])) / (1 + noise / counts[hour] / prior_sd**2)
        for hour in np.flatnonzero(counts >= _FEW / 4).tolist()
    }


def _time_limit_s(sorted_waits_s: Floats, lost_s: Floats, within_s: float) -> float | None:
    """The first wait at which nearly everyone who is left is lost at once, if there is one."""
    lost_s = np.sort(lost_s[lost_s >= 60])
    at_once = lost_s.searchsorted(lost_s + max(within_s, 5), "right") - lost_s.searchsorted(lost_s)
    left = len(sorted_waits_s) - sorted_waits_s.searchsorted(lost_s)
    first = np.flatnonzero((at_once >= 4) & (at_once >= 0.8 * left))
    return float(np.median(lost_s[first[0] : first[0] + at_once[first[0]]])) if len(first) else None


def _known(values: Floats) -> Floats:
    return values[np.isfinite(values)]
