"""A view built by hand, for a strategy's unit tests."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from dds.arrays import Floats, Points
from dds.errors import InputError, suggest
from dds.kernel import riding
from dds.kernel.book import Book
from dds.kernel.clock import DECISION, Clock, tick
from dds.kernel.fleet import Fleet
from dds.kernel.view import View, World
from dds.scenario.demand import Requests, complete
from dds.scenario.document import Document
from dds.scenario.night import Shifts
from dds.scenario.scenario import Scenario
from dds.space.sphere import as_points, middle
from dds.space.travel import distance_km

Row = Mapping[str, Any] | Sequence[float]


def make_view(
    orders: Sequence[Row] = (),
    drivers: Sequence[Row] = (),
    busy: Sequence[Row] = (),
    *,
    now_s: float = 3600.0,
    scenario: Scenario | None = None,
    seed: int = 0,
) -> View:
    """A view of the given rows: each is a (latitude, longitude), or a dict of the view's own field names.

    Orders take `origin`, `destination`, `waited_s`, `trip_s` and `fare`, and are listed oldest first. Drivers take
    `position`, `target`, `speed_kmh`, `group`, `move_cost`, `moved_km`, `mileage_left_km` and `shift_left_s`; busy ones
    `free_at`, `free_in_s` and `shift_left_s`. Ids count from 0, and busy drivers follow the idle ones.
    Without a `scenario`, the rules are the default ones and the city is a circle around the points.
    """
    waiting, idle, on_job = _Rows(orders, "origin"), _Rows(drivers, "position"), _Rows(busy, "free_at")
    scenario = scenario or _around(np.concatenate([waiting.points, idle.points, on_job.points]))
    night = scenario.night(seed)
    requests = _orders(waiting, now_s)
    shifts = Shifts.join([_shifts(idle, 0, now_s, scenario), _shifts(on_job, len(idle), now_s, scenario)])
    made = complete(requests, night.rules, scenario.city, scenario.tariff, night.streams)
    night = replace(night, orders=made, shifts=shifts, driver_ids=shifts.driver)

    clock = Clock()
    book, fleet = Book(night, clock), Fleet(night, clock)
    book.waiting, book.arrived_count = dict.fromkeys(range(len(made))), len(made)
    fleet.open()
    clock.run_before(tick(0, DECISION))
    fleet.state[: len(idle), riding.MOVED_KM] = idle.numbers("moved_km", 0)
    fleet.state[: len(idle), riding.TARGET_LAT : riding.TARGET_LNG + 1] = idle.places("target", math.nan)
    fleet.state[len(idle) :, riding.FREE_S] = now_s + on_job.numbers("free_in_s", 0)
    fleet.idle[len(idle) :], fleet.busy[len(idle) :] = False, True
    for rows in (waiting, idle, on_job):
        rows.refuse_unread()
    book.seen_count = int(np.searchsorted(made.arrived_s, now_s - night.rules.step_s, "right"))
    return View(World(night.city, night.rules, book, fleet), now_s, np.random.default_rng(seed))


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


def _orders(rows: _Rows, now_s: float) -> Requests:
    arrived_s = now_s - rows.numbers("waited_s", 0)
    if (np.diff(arrived_s) < 0).any():
        raise InputError("make_view: list the orders oldest first, as a view does")
    recorded = rows.numbers("trip_s", math.nan), rows.numbers("fare", math.nan), np.full(len(rows), math.inf)
    return Requests(np.arange(len(rows)), arrived_s, rows.points, rows.places("destination", rows.points), *recorded)


def _shifts(rows: _Rows, first_id: int, now_s: float, scenario: Scenario) -> Shifts:
    return Shifts(
        driver=first_id + np.arange(len(rows)),
        start_s=np.zeros(len(rows)),
        end_s=now_s + rows.numbers("shift_left_s", math.inf),
        position=rows.points,
        group=rows.numbers("group", 0).astype(np.intp),
        speed_kmh=rows.numbers("speed_kmh", scenario.settings.travel.empty_speed_kmh),
        mileage_limit_km=rows.numbers("moved_km", 0) + rows.numbers("mileage_left_km", math.inf),
        move_cost=rows.numbers("move_cost", 0),
        compliance=np.ones(len(rows)),
    )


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
