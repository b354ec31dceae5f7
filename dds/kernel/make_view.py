"""A view built by hand, for a strategy's unit tests."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from dds.arrays import Floats, Points
from dds.errors import InputError, suggest
from dds.kernel.snapshot import OrderBook, Snapshot, driver_list, waiting_list
from dds.kernel.view import View
from dds.scenario.demand import Requests, complete
from dds.scenario.orders_and_shifts import Orders
from dds.scenario.rules import Rules
from dds.scenario.scenario import Scenario
from dds.scenario.streams import Streams
from dds.scenario.yaml_document import Document
from dds.space.sphere import as_points, middle
from dds.space.travel import distance_km

Row = Mapping[str, Any] | Sequence[float]


def make_view(
    orders: Sequence[Row] = (),
    drivers: Sequence[Row] = (),
    busy: Sequence[Row] = (),
    *,
    booked: Sequence[Row] = (),
    now_s: float = 3600.0,
    scenario: Scenario | None = None,
    seed: int = 0,
) -> View:
    """A `View` for a test. Each row is a (latitude, longitude), or a dict of the view's own column names.

    Ids count from 0; bookings follow the waiting orders, and busy drivers the idle ones. `seed` fixes `view.rng`.
    Without a `scenario`, the rules are the default ones and the city is a circle around the points.

    Orders and bookings take `origin`, `destination`, `waited_s` or `due_s`, `trip_s` and `fare`, and are listed oldest
    first. Drivers take `position`, `target`, `speed_kmh`, `group`, `move_cost`, `moved_km`, `mileage_left_km`,
    `shift_left_s` and `idle_s`; busy ones `free_at`, `free_in_s` and `shift_left_s`.
    """
    waiting, later = _Rows(orders, "origin"), _Rows(booked, "origin")
    idle, on_job = _Rows(drivers, "position"), _Rows(busy, "free_at")
    tables = waiting, later, idle, on_job
    scenario = scenario or _around(np.concatenate([rows.points for rows in tables]))
    city, rules = scenario.city, scenario.believed_rules(scenario.starts[0])
    made = Orders.join([_orders(waiting, now_s, scenario, rules), _orders(later, now_s, scenario, rules, True)])
    parts = _drivers(idle, now_s, rules, busy=False), _drivers(on_job, now_s, rules, busy=True)
    fleet = driver_list(city, rules, now_s, {name: np.concatenate([each[name] for each in parts]) for name in parts[0]})
    for rows in tables:
        rows.refuse_unread()
    count = len(waiting)
    new = range(made.arrived_s[:count].searchsorted(now_s - rules.step_s, "right"), count)
    entries, log = waiting_list(np.arange(count), {})
    snapshot = Snapshot(now_s, now_s, OrderBook(city, rules, made), count, new, entries, fleet, log)
    return View(snapshot, np.random.default_rng(seed))


class _Rows:
    def __init__(self, rows: Sequence[Row], point_name: str) -> None:
        if any(np.isscalar(row) for row in rows):
            raise InputError(f"make_view takes a list of rows; write one point as [{tuple(rows)}]")
        self.rows = [row if isinstance(row, Mapping) else {point_name: row} for row in rows]
        self.read: set[str] = set()
        self.points = self.places(point_name, math.nan)
        if np.isnan(self.points).any():
            raise InputError(f"make_view: each row needs its {point_name}")
        if (np.abs(self.points[:, 0]) > 90).any():
            raise InputError(f"make_view: a {point_name} has a latitude past 90; is it (longitude, latitude)?")

    def __len__(self) -> int:
        return len(self.rows)

    def numbers(self, name: str, default: float) -> Floats:
        self.read.add(name)
        return np.array([row.get(name, default) for row in self.rows], float)

    def places(self, name: str, default: Points | float) -> Points:
        self.read.add(name)
        defaults = np.broadcast_to(default, (len(self), 2))
        return as_points([row.get(name, point) for row, point in zip(self.rows, defaults, strict=True)])

    def refuse_unread(self) -> None:
        if unknown := sorted({name for row in self.rows for name in row} - self.read):
            advice = "ids count from 0" if unknown[0] == "id" else suggest(unknown[0], self.read)
            raise InputError(f"make_view: {unknown[0]} cannot be set; {advice}")


def _orders(rows: _Rows, now_s: float, scenario: Scenario, rules: Rules, booked: bool = False) -> Orders:
    due_s = rows.numbers("due_s", math.nan)
    due_s = np.where(np.isnan(due_s), now_s - rows.numbers("waited_s", 0), due_s)
    if booked and (due_s - rules.release_s <= now_s).any():
        raise InputError(f"make_view: a booking's due_s is over {rules.release_s:g} s from now, or it has arrived")
    arrived_s = due_s - rules.release_s if booked else np.minimum(due_s, now_s)
    if (np.diff(arrived_s) < 0).any():
        raise InputError("make_view: list the orders oldest first, as a view does")
    ends = rows.points, rows.places("destination", rows.points)
    recorded = rows.numbers("trip_s", math.nan), rows.numbers("fare", math.nan)
    requests = Requests(np.arange(len(rows)), due_s, *ends, *recorded, math.inf, due_s - np.minimum(due_s, now_s))
    orders = complete(requests, rules, scenario.city, scenario.tariff, Streams(0, None))
    return replace(orders.take(orders.id.argsort()), arrived_s=arrived_s)


def _drivers(rows: _Rows, now_s: float, rules: Rules, busy: bool) -> dict[str, Any]:
    moved_km = rows.numbers("moved_km", 0)
    return {
        "busy": np.full(len(rows), busy),
        "position": rows.points,
        "target": rows.points if busy else rows.places("target", math.nan),
        "group": rows.numbers("group", 0),
        "speed_kmh": rows.numbers("speed_kmh", rules.empty_speed_kmh),
        "moved_km": moved_km,
        "mileage_limit_km": moved_km + rows.numbers("mileage_left_km", math.inf),
        "move_cost": rows.numbers("move_cost", 0),
        "shift_end_s": now_s + rows.numbers("shift_left_s", math.inf),
        "free_s": now_s + rows.numbers("free_in_s", 0) if busy else now_s - rows.numbers("idle_s", 0),
    }


def _around(points: Points) -> Scenario:
    center = middle(points).round(2) if len(points) else np.zeros(2)
    return _empty_city(*center.tolist(), math.ceil(distance_km(points, center).max(initial=0)) + 20)


@cache
def _empty_city(lat: float, lng: float, radius_km: int) -> Scenario:
    values = {
        "name": "hand-made",
        "duration": "10 h",
        "city": {"center": [lat, lng], "radius": f"{radius_km} km"},
        "orders": {"count": 0},
        "drivers": {"count": 0},
    }
    return Scenario(Document(values, {(): "make_view"}))
