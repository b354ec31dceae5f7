"""Random small nights, full of coincidences, as rows for the plain simulator and as files for DDS."""

import csv
import json
import math
import random
from datetime import datetime, timedelta

from reference import plain

import dds

START = datetime(2024, 6, 7, 23, 50)
CENTERS = [(30.26, 120.17), (39.10, 122.30), (-16.8, 179.999), (64.1, -21.9)]  # with a pentagon and longitude 180
MARKET = ["bookings", "declines", "cancelling", "handovers", "traffic", "patience", "pay"]


class RandomNight:
    """Half of its times fall exactly on decisions, and half of its points on a few shared places.

    `market` names the rules of `MARKET` that are switched on.
    """

    def __init__(self, rng, market):
        self.rng, self.market = rng, market
        step_s = rng.choice([20, 30, 45])
        self.rules = plain.Rules(
            center=rng.choice(CENTERS),
            city_km=6,
            resolution=7,
            start_of_day_s=START.hour * 3600 + START.minute * 60,
            duration_s=step_s * 50 + rng.choice([0, 0, 7]),
            step_s=step_s,
            max_wait_s=rng.choice([0, 4 * step_s, 10 * step_s, 10 * step_s, 333]),
            radius_km=rng.choice([None, 1, 2.5, 2.5, 10]),
            inner_km=rng.choice([0, 0.3, 1, 3]),
            empty_kmh=rng.choice([15, 60]),
            loaded_kmh=80,
            detour=rng.choice([1, 1.3]),
            base=10,
            included_km=1,
            per_km=2.5,
            promise_s=rng.choice([0, 2 * step_s, 200, 900]),
        )
        self.switch_on(self.rules)
        self.patience = rng.choice(["4 min", curve_text(self.curve(least=2))]) if "patience" in market else "unlimited"
        self.timed_from = rng.choice(
            [None, "pickup_time", "driver_arrival_time", None if "bookings" in market else "time"]
        )
        self.places = [self.point() for _ in range(5)]
        self.orders = [self.order(row) for row in range(rng.randint(12, 40))]
        self.drivers = [shift for row in range(rng.randint(1, 7)) for shift in self.shifts(row)]
        rng.shuffle(self.drivers)

    def switch_on(self, rules):
        rng = self.rng
        if "bookings" in self.market:
            rules.release_s = rng.choice([0, self.time_s(1, 4), self.time_s(4, 12), 1200])
        if "declines" in self.market:
            rules.decline = rng.choice([{}, *(self.curve() for _ in range(4))])
            rules.decline_by_group = {"picky": rng.choice([{}, *(self.curve() for _ in range(4))])}
        if "cancelling" in self.market:
            rules.cancel = self.curve()
            rules.cancel_delay_s = rng.choice([0, 120, 120, self.time_s(1, 3), self.time_s(1, 10)])
        if "handovers" in self.market:
            rules.pickup_handover_s, rules.dropoff_handover_s = self.time_s(0, 2), self.time_s(0, 2)
        if "traffic" in self.market:
            rules.empty_traffic, rules.loaded_traffic = self.traffic(), self.traffic()
        if "pay" in self.market:
            terms = {"share": rng.choice([0, 0.5, 1]), "hourly": 30, "guarantee": 150, "per_empty_km": 0.7}
            rules.pay = dict(rng.sample(sorted(terms.items()), rng.randint(1, 4)))

    def curve(self, least=1):
        count = self.rng.randint(least, 3)
        chances = self.rng.choices([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1], k=count)
        return dict(zip(sorted(self.rng.sample(range(0, 600, 30), count)), sorted(chances), strict=True))

    def traffic(self):
        """Most change every few minutes, on both sides of midnight."""
        minutes = self.rng.sample(range(-3, 40), self.rng.choice([1, 8, 16, 30]))
        times_s = [(self.rules.start_of_day_s + 60 * minute) % plain.DAY_S for minute in minutes]
        return {time_s: self.rng.choice([0.5, 0.8, 1, 1.25, 2]) for time_s in times_s}

    def point(self, north_km=0):
        lat, lng = self.rules.center
        east, north = self.rng.uniform(-2, 2), north_km + self.rng.uniform(-2, 2)
        lng += east / 111 / math.cos(math.radians(lat))
        return round(lat + north / 111, 6), round((lng + 180) % 360 - 180, 6)

    def place(self, outside=0.0):
        if self.rng.random() < outside:
            return self.point(north_km=13)
        return self.rng.choice(self.places) if self.rng.random() < 0.6 else self.point()

    def time_s(self, first, last):
        """A time between two decisions' numbers."""
        step_s = self.rules.step_s
        return self.rng.randint(first, last) * step_s + self.rng.choice([0, self.rng.randrange(step_s)])

    def order(self, row):
        rng, origin = self.rng, self.place(outside=0.04)
        destination = origin if rng.random() < 0.1 else self.place(outside=0.04)
        time_s = self.time_s(-1, 51) if row else 7
        booked = "bookings" in self.market and row and rng.random() < 0.5
        placed_s = time_s - self.time_s(-2, 20) if booked else time_s
        columns = {
            "id": f"o{row}",
            "time": placed_s,
            "due_time": time_s if booked else None,
            **dict(zip(["origin_lat", "origin_lng"], origin, strict=True)),
            **dict(zip(["destination_lat", "destination_lng"], destination, strict=True)),
            **self.duration(max(placed_s, time_s)),
            "fare": rng.choice([None, -5, 0, 12.5, 20, 31.25, 40]),
            "patience_s": rng.choice([None, None, 0, self.rules.max_wait_s, self.time_s(0, 12), self.time_s(0, 12)]),
            "status": "served",
            "cancel_time": None,
        }
        if booked and rng.random() < 0.2:
            columns |= dict.fromkeys(columns.keys() & {"driver_arrival_time", "pickup_time", "dropoff_time"})
            columns |= {"status": "cancelled", "cancel_time": placed_s + self.time_s(0, 20), "patience_s": None}
        return columns

    def duration(self, due_s):
        """The columns that record a trip's duration: a number, or the times at which it began and ended."""
        trip_s = self.rng.choice([None, None, None, 0, 20_000, *(self.time_s(1, 6) for _ in range(6))])
        if not self.timed_from:
            return {"trip_s": trip_s}
        began_s = due_s if self.timed_from == "time" else due_s + self.time_s(1, 6)
        return {self.timed_from: began_s, "dropoff_time": None if trip_s is None else began_s + trip_s}

    def shifts(self, row):
        rng, start_s = self.rng, self.time_s(-5, 25)
        for number in range(rng.choice([1, 1, 2, 3])):
            end_s = max(start_s, 0) + self.time_s(1, 25)
            yield {
                "id": f"d{row}",
                **dict(zip(["lat", "lng"], self.place(), strict=True)),
                "start": None if not number and rng.random() < 0.3 else start_s,
                "end": None if rng.random() < 0.3 else end_s,
                "speed_kmh": rng.choice([None, 25, 90]),
                "mileage_limit_km": rng.choice([None, None, 0, 0.7, 3]),
                "group": rng.choice(["keen", "keen", "picky", "deaf"]),
            }
            start_s = max(end_s + self.time_s(-2, 5), 1)

    def targets(self, now_s, origins, positions):
        """Stop some drivers, and send some to a place or after the oldest order. Both simulators use this."""
        targets = {}
        for driver, position in positions.items():
            luck = random.Random(f"{now_s:.0f} {driver}")
            haunt = self.places[driver % len(self.places)]  # so that a target is often sent again
            choices = [None] * 8 + [position, haunt, haunt, haunt, luck.choice(self.places), *origins[:1]]
            if target := luck.choice(choices):
                targets[driver] = target
        return targets

    def load(self, folder):
        rules = self.rules
        write_rows(folder / "drivers.csv", self.drivers)
        write_rows(folder / "orders.csv", self.orders)
        own_curves = {name: {"decline": curve_text(curve)} for name, curve in rules.decline_by_group.items()}
        keys = {
            "start": str(START),
            "duration": f"{rules.duration_s} s",
            "step": f"{rules.step_s} s",
            "city": {"center": rules.center, "radius": f"{rules.city_km} km", "resolution": rules.resolution},
            "travel": {
                "empty_speed": f"{rules.empty_kmh} km/h",
                "loaded_speed": f"{rules.loaded_kmh} km/h",
                "detour": rules.detour,
            },
            "matching": {
                "radius": "cell" if rules.radius_km is None else f"{rules.radius_km} km",
                "inner_radius": f"{rules.inner_km} km",
            },
            "fare": {"base": rules.base, "included": f"{rules.included_km} km", "per_km": rules.per_km},
            "orders": {
                "file": "orders.csv",
                "columns": {name: name for name in self.orders[0]},  # the values are too wild to be told apart
                "patience": self.patience,
                "max_wait": f"{rules.max_wait_s} s",
                "cancel_after_match": curve_text(rules.cancel),
            },
            "drivers": {
                "file": "drivers.csv",
                "groups": [
                    {"name": "keen"},
                    {"name": "deaf", "compliance": 0},
                    {"name": "picky", **own_curves.get("picky", {})},
                ],
            },
        }
        # A key that has its default value is left out, so the defaults are checked too.
        for section, key, value_s, default_s in [
            ("matching", "release", rules.release_s, 1200),
            ("orders", "cancel_delay", rules.cancel_delay_s, 120),
            ("orders", "promise", rules.promise_s, 900),
        ]:
            if value_s != default_s:
                keys[section][key] = f"{value_s} s"
        if "declines" in self.market:
            keys["drivers"]["decline"] = curve_text(rules.decline)
        if "handovers" in self.market:
            handover = {"pickup": f"{rules.pickup_handover_s} s", "dropoff": f"{rules.dropoff_handover_s} s"}
            keys["travel"]["handover"] = handover
        if "traffic" in self.market:
            traffic = {"empty": traffic_text(rules.empty_traffic), "loaded": traffic_text(rules.loaded_traffic)}
            keys["travel"]["traffic"] = traffic
        if "pay" in self.market:
            keys["pay"] = rules.pay
        (folder / "night.yaml").write_text(json.dumps(keys))
        return dds.load(folder / "night.yaml")


def curve_text(curve):
    if len(curve) == 1:
        return next(iter(curve.values()))
    return {f"{time_s} s": chance for time_s, chance in curve.items()} or "never"


def traffic_text(traffic):
    return {f"{time_s // 3600:02}:{time_s // 60 % 60:02}": factor for time_s, factor in traffic.items()}


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        for row in rows:
            times = [key for key in row if key.endswith(("time", "start", "end")) and row[key] is not None]
            writer.writerow(row | {key: START + timedelta(seconds=row[key]) for key in times})
