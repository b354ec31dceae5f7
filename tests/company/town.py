"""The company's town, its people's ways, and the orders and shifts of each night. Places are km east + i × km north."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Company:
    """By default a lakeside town: a strip of bars along the shore, a station quarter, and a resort 8 km out."""

    seed: int = 0
    centre: tuple[float, float] = (45.76, 21.23)
    hubs: tuple[tuple[complex, float, float], ...] = (  # the place, its reach in km, and its weight
        (-2.6 + 0.4j, 0.9, 4),
        (-0.6 + 0j, 0.8, 6),
        (1.5 - 0.7j, 1.0, 4),
        (0.8 + 3.4j, 1.1, 2.5),
        (7.6 - 3.1j, 0.9, 1.2),
    )
    scattered: float = 0.14  # the share of orders from anywhere in town
    town_km: float = 9.0
    trip_km: float = 5.5
    opens: datetime = datetime(2025, 9, 1, 20)
    hours: float = 6
    nights: int = 12
    orders: int = 330
    drivers: int = 72
    weekend: tuple[float, float] = (1.35, 1.25)  # times as many orders, and drivers, on Friday and Saturday
    booked: float = 0.06

    step_s: float = 40
    radius_km: float = 3.5
    matcher: str = "closest"  # or oldest, or assignment
    release_s: float = 900
    max_wait_s: float = 720
    answer_s: float = 0  # the longest that an acceptance takes to be recorded

    scooter_kmh: float = 17
    car_kmh: float = 34
    rush: float = 0.25  # how much slower cars are at the worst; scooters suffer half as much
    loading_s: float = 170
    unloading_s: float = 90

    patience_s: float = 330  # the median of a log-logistic
    patience_shape: float = 1.8
    fickle: float = 0.025  # the share who cancel whatever the wait
    tolerance_s: float = 1500  # the wait at which half of the others cancel
    tolerance_shape: float = 2.6
    minds: str = "wait"  # or ride: the customer forgets the time before the match
    choosy: float = 0.04  # the share of offers that drivers decline whatever they are
    too_far_km: float = 7.5  # the ride at which half of the others are declined, for an ordinary fare

    habit: str = "gravity"  # or nearest, home or stay
    linger_s: float = 300
    known_hubs: int = 4  # drivers think only of so many of the first hubs

    def start(self, night):
        return self.opens + timedelta(days=night)

    def degrees(self, place):
        lat, lng = self.centre
        return lat + np.imag(place) / 111.2, lng + np.real(place) / (111.2 * np.cos(np.radians(lat)))

    def place(self, lat, lng):
        return 111.2 * ((lng - self.centre[1]) * np.cos(np.radians(self.centre[0])) + 1j * (lat - self.centre[0]))

    def road_km(self, a, b):
        """Streets are partly a grid, which lies askew."""
        way = (b - a) * np.exp(0.4j)
        return 0.62 * (np.abs(way.real) + np.abs(way.imag)) + 0.5 * np.abs(way)

    def jam(self, time_s):
        """From 0 to 1; worst a third of the way into the night."""
        return np.exp(-(((time_s / 3600 / self.hours - 0.33) / 0.2) ** 2))

    def cancel_chance(self, wait_s):
        odds = (wait_s / self.tolerance_s) ** self.tolerance_shape
        return (self.fickle + odds) / (1 + odds)

    def decline_chance(self, road_km, fare):
        bearable_km = self.too_far_km * (fare / 45) ** 0.3
        return self.choosy + (1 - self.choosy) / (1 + np.exp(5 * (1 - road_km / bearable_km)))

    def near_hub(self, hub, rng):
        place, reach_km, _ = np.array(self.hubs)[hub].T
        return place + reach_km.real * rng.gamma(2, 0.45, np.shape(hub)) * _directions(np.shape(hub), rng)

    def night(self, night):
        """The orders, by when they can first be matched, and the shifts. They are the same in every repeat."""
        rng = np.random.default_rng([self.seed, night])
        more_orders, more_drivers = self.weekend if self.start(night).weekday() in (4, 5) else (1, 1)
        count = rng.poisson(self.orders * more_orders * rng.uniform(0.9, 1.1))
        return self._orders(count, rng), self._shifts(round(self.drivers * more_drivers), rng)

    def _hubs(self, count, rng, known=None):
        weights = np.array([weight for *_, weight in self.hubs[:known]])
        return rng.choice(len(weights), count, p=weights / weights.sum())

    def _orders(self, count, rng):
        anywhere = self.town_km * rng.random(count) ** 0.7 * _directions(count, rng)
        origin = np.where(rng.random(count) < self.scattered, anywhere, self.near_hub(self._hubs(count, rng), rng))
        destination = 0.8 * origin + self.trip_km * rng.gamma(3.5, 1 / 3.5, count) * _directions(count, rng)
        due_s = np.floor(rng.beta(2.0, 2.3, count) * self.hours * 3600)
        placed_s = due_s - np.floor(rng.uniform(1800, 14_400, count)) * (rng.random(count) < self.booked)
        km = self.road_km(origin, destination) * rng.uniform(0.95, 1.08, count)
        orders = pd.DataFrame(
            {
                "placed_s": placed_s,
                "due_s": due_s,
                "open_s": np.maximum(placed_s, due_s - self.release_s),
                "origin": origin,
                "destination": destination,
                "km": km,
                "fare": np.round(18 + 11 * km**0.5 + 0.9 * km),
            }
        )
        return orders.sort_values("open_s", ignore_index=True)

    def _shifts(self, count, rng):
        start_s = np.floor(rng.triangular(-0.05, 0.08, 0.45, count) * self.hours * 3600)
        length_s = np.floor(rng.uniform(0.55, 0.9, count) * self.hours * 3600)
        home = self._hubs(count, rng, self.known_hubs)
        return pd.DataFrame(
            {
                "start_s": start_s,
                "end_s": start_s + length_s,
                "home": home,
                "place": self.near_hub(home, rng) + rng.exponential(0.7, count) * _directions(count, rng),
                "kmh": self.scooter_kmh * rng.uniform(0.85, 1.15, count),
            }
        )


def _directions(shape, rng):
    return np.exp(2j * np.pi * rng.random(shape))
