"""DDS against the plain simulator, on random small nights that are written to files."""

import csv
import math
import random
from datetime import datetime, timedelta

import numpy as np
import pytest
from reference import plain

import dds

START = datetime(2024, 6, 7, 23, 50)
CENTERS = [(30.26, 120.17), (39.10, 122.30), (-16.8, 179.999), (64.1, -21.9)]  # with a pentagon and longitude 180
SEEDS = range(60)


class RandomNight:
    """Half of its times fall exactly on decisions, and half of its points on a few shared places."""

    def __init__(self, rng):
        self.rng = rng
        step_s = rng.choice([20, 30, 45])
        self.rules = plain.Rules(
            center=rng.choice(CENTERS),
            city_km=6,
            resolution=7,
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
        )
        self.places = [self.point() for _ in range(5)]
        self.orders = [self.order(row) for row in range(rng.randint(12, 40))]
        self.drivers = [shift for row in range(rng.randint(1, 7)) for shift in self.shifts(row)]
        rng.shuffle(self.drivers)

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
        return {
            "id": f"o{row}",
            "time": self.time_s(-1, 51) if row else 7,
            **dict(zip(["origin_lat", "origin_lng"], origin, strict=True)),
            **dict(zip(["destination_lat", "destination_lng"], destination, strict=True)),
            "trip_s": rng.choice([None, None, 0, 20_000, *(self.time_s(1, 6) for _ in range(6))]),
            "fare": rng.choice([None, -5, 0, 12.5, 20, 31.25, 40]),
            "patience_s": rng.choice([None, 0, self.rules.max_wait_s, self.time_s(0, 12), self.time_s(0, 12)]),
        }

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
                "group": rng.choice(["keen", "keen", "keen", "deaf"]),
            }
            start_s = max(end_s + self.time_s(-2, 5), 1)

    def targets(self, now_s, origins, positions):
        """Stop some drivers, and send some to a place or after the oldest order. Both simulators use this."""
        targets = {}
        for driver, position in positions.items():
            luck = random.Random(f"{now_s:.0f} {driver}")
            choices = [None] * 8 + [position, luck.choice(self.places), *origins[:1]]
            if target := luck.choice(choices):
                targets[driver] = target
        return targets

    def load(self, folder):
        for name, rows in (("orders", self.orders), ("drivers", self.drivers)):
            with (folder / f"{name}.csv").open("w", newline="") as file:
                writer = csv.DictWriter(file, rows[0])
                writer.writeheader()
                for row in rows:
                    times = [key for key in ("time", "start", "end") if row.get(key) is not None]
                    writer.writerow(row | {key: START + timedelta(seconds=row[key]) for key in times})
        rules = self.rules
        radius = "cell" if rules.radius_km is None else f"{rules.radius_km} km"
        (folder / "night.yaml").write_text(f"""
start: {START}
duration: {rules.duration_s} s
step: {rules.step_s} s
city: {{center: {list(rules.center)}, radius: {rules.city_km} km, resolution: {rules.resolution}}}
travel: {{empty_speed: {rules.empty_kmh} km/h, loaded_speed: {rules.loaded_kmh} km/h, detour: {rules.detour}}}
matching: {{radius: {radius}, inner_radius: {rules.inner_km} km}}
fare: {{base: {rules.base}, included: {rules.included_km} km, per_km: {rules.per_km}}}
orders: {{file: orders.csv, patience: unlimited, cancel_after_match: never, max_wait: {rules.max_wait_s} s}}
drivers: {{file: drivers.csv, groups: [{{name: keen}}, {{name: deaf, compliance: 0}}]}}
""")
        return dds.load(folder / "night.yaml")


def play_plainly(night, moving):
    """The orders and drivers at the end, and what a strategy saw of each idle driver at each decision."""
    seen = {}

    def reposition(now_s, waiting, idle):
        for one in idle:
            left = one.shift["limit_km"] - one.shift_km, one.shift["end"] - now_s
            seen[now_s, one.row] = [*one.position, one.shift["kmh"], *left, len(waiting)]
        return night.targets(now_s, [order.origin for order in waiting], {one.row: one.position for one in idle})

    return *plain.simulate(night.rules, night.orders, night.drivers, reposition if moving else None), seen


def play_in_dds(night, moving, folder):
    seen = {}

    class Wander(dds.Strategy):
        def reposition(self, view):
            idle = view.drivers
            columns = [*idle.position.T, idle.speed_kmh, idle.mileage_left_km, idle.shift_left_s]
            for driver, *values in zip(idle.id.tolist(), *columns, strict=True):
                seen[view.now_s, driver] = [*values, len(view.orders)]
            positions = dict(zip(idle.id.tolist(), idle.position.tolist(), strict=True))
            targets = night.targets(view.now_s, view.orders.origin.tolist(), positions)
            return dds.Moves(list(targets), to=list(targets.values())) if targets else None

    return dds.simulate(night.load(folder), Wander() if moving else "stay"), seen


@pytest.mark.parametrize("moving", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_every_order_and_score_agrees(seed, moving, tmp_path):
    rng = random.Random(2 * seed + moving)
    while True:
        night = RandomNight(rng)
        try:
            orders, drivers, expected_seen = play_plainly(night, moving)
            break
        except plain.TieError:
            continue
    result, seen = play_in_dds(night, moving, tmp_path)

    table = result.orders.set_index("id")
    assert sorted(table.index) == sorted(order.id for order in orders)
    table = table.loc[[order.id for order in orders]]
    assert list(table.outcome) == [order.outcome for order in orders]
    assert list(table.driver[table.outcome == "served"]) == [order.driver for order in orders if order.driver]
    for column in ("arrived_s", "matched_s", "picked_up_s", "dropped_off_s", "pickup_km", "fare"):
        expected = [getattr(order, column) for order in orders]
        np.testing.assert_allclose(table[column], expected, rtol=0, atol=1e-6, err_msg=column)

    assert seen.keys() == expected_seen.keys()
    np.testing.assert_allclose([seen[key] for key in expected_seen], list(expected_seen.values()), 0, 1e-8)

    expected = plain.scores(night.rules, orders, drivers)
    assert {name: result.scores[name] for name in expected} == pytest.approx(expected, abs=1e-6, nan_ok=True)
