"""What a dispatcher remembers of a service between calls, and the snapshots that it makes of the tables."""

import math
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dds import limits
from dds.arrays import Bools, Floats, Ints
from dds.errors import InputError
from dds.kernel.snapshot import OrderBook, Snapshot, driver_list, waiting_list
from dds.live.check_tables import GivenTable
from dds.scenario.demand import Requests, complete
from dds.scenario.generated_shifts import traits
from dds.scenario.orders_and_shifts import Orders
from dds.scenario.rules import Rules
from dds.scenario.scenario import Scenario
from dds.scenario.streams import Streams

_SKEW_S = 60  # by which the clock that stamps orders may run ahead


class Report(NamedTuple):
    """The two tables of one call, checked. Times are the caller's."""

    now_s: float
    order_ids: list[Hashable]
    requests: Requests
    waiting: Bools
    driver_ids: list[Hashable]
    drivers: dict[str, Any]
    """Columns for `driver_list`. An idle driver's `free_s` is NaN where `idle_s` was not given."""


def read_report(scenario: Scenario, now_s: float, orders: Any, drivers: Any, skipped: list[str] | None) -> Report:
    """Raises `InputError` for a table that cannot be used, and for a bad row unless `skipped` takes its message."""
    of_orders = _read_orders(GivenTable("orders", orders, limits.ORDERS, skipped), scenario, now_s)
    of_drivers = _read_drivers(GivenTable("drivers", drivers, limits.DRIVERS, skipped), scenario, now_s)
    return Report(now_s, *of_orders, *of_drivers)


def _read_orders(table: GivenTable, scenario: Scenario, now_s: float) -> tuple[list[Hashable], Requests, Bools]:
    placed_s = table.numbers("time_s")
    table.refuse(placed_s > now_s + _SKEW_S, "time_s", f"now_s is only {now_s:g}. A booking's time goes in due_s")
    placed_s = np.minimum(placed_s, now_s)
    due_s = np.fmax(table.numbers("due_s", math.nan), placed_s)
    origin, destination = table.points("origin_", scenario.city), table.points("destination_", scenario.city)
    trip_s, fare = table.numbers("trip_s", math.nan, least=0), table.numbers("fare", math.nan, least=0)
    waiting, rows = table.truths("waiting"), table.usable_rows()
    columns = due_s[rows], origin[rows], destination[rows], trip_s[rows], fare[rows]
    requests = Requests(np.arange(len(rows)), *columns, patience_s=math.inf, lead_s=(due_s - placed_s)[rows])
    return [table.ids[row] for row in rows.tolist()], requests, waiting[rows]


def _read_drivers(fleet: GivenTable, scenario: Scenario, now_s: float) -> tuple[list[Hashable], dict[str, Any]]:
    group = fleet.groups([each.name for each in scenario.settings.drivers.groups or []])
    usual, moved_km = traits(scenario.settings, group), fleet.numbers("moved_km", 0.0, least=0)
    free_s, idle_s = fleet.numbers("free_s", math.nan), fleet.numbers("idle_s", math.nan, least=0)
    speed_kmh = fleet.numbers("speed_kmh", usual["speed_kmh"])
    fleet.refuse(speed_kmh <= 0, "speed_kmh", "it must be above 0")
    left_km = np.maximum(fleet.numbers("mileage_left_km", math.inf), 0)  # a real driver may overrun the limit
    unstated = ~fleet.filled("mileage_left_km")
    columns = {
        "busy": free_s > now_s,
        "position": fleet.points("", scenario.city),
        "target": fleet.points("target_", scenario.city, optional=True),
        "group": group,
        "speed_kmh": speed_kmh,
        "moved_km": moved_km,
        "mileage_limit_km": np.where(unstated, np.maximum(usual["mileage_limit_km"], moved_km), moved_km + left_km),
        "move_cost": usual["move_cost"],
        "shift_end_s": fleet.numbers("end_s", math.inf),
        "free_s": np.where(free_s > now_s, free_s, now_s - idle_s),
    }
    rows = fleet.usable_rows()
    return [fleet.ids[row] for row in rows.tolist()], {name: column[rows] for name, column in columns.items()}


class Numbering:
    """Whole numbers from 0 for the caller's ids, which is what strategies work with."""

    def __init__(self, known: list[Hashable]) -> None:
        self.ids = list(known)
        self._numbers = {one: number for number, one in enumerate(known)}

    def numbers(self, ids: list[Hashable]) -> Ints:
        for one in ids:
            if self._numbers.setdefault(one, len(self.ids)) == len(self.ids):
                self.ids.append(one)
        return np.array([self._numbers[one] for one in ids], np.intp)

    def given(self, numbers: Ints) -> list[Hashable]:
        return [self.ids[number] for number in numbers.tolist()]


class Service:
    """The orders that have come tonight, who has declined what, and since when each driver is idle."""

    def __init__(self, scenario: Scenario, driver_ids: list[Hashable]) -> None:
        """A driver of `driver_ids` has the number that a simulation would give."""
        self._scenario = scenario
        self.drivers, self.orders = Numbering(driver_ids), Numbering([])
        self.declined: dict[Hashable, set[Hashable]] = {}
        self._free_s: dict[Hashable, float] = {}
        self._order_ids: set[Hashable] = set()
        self._driver_ids: set[Hashable] = set()
        """Those of the latest report."""

    def begin_night(self, rules: Rules, offset_s: float, since_s: float) -> None:
        """Forget the orders so far. `offset_s` turns the caller's time into the night's, and `since_s` may be NaN."""
        self.rules, self._offset_s, self._since_s = rules, offset_s, since_s
        self.orders, self._arrived = Numbering([]), np.arange(0)
        self._known: list[Orders] = []
        self.declined = {order: self.declined[order] for order in self._order_ids if order in self.declined}

    def snapshot(self, report: Report) -> Snapshot:
        """Take in a report."""
        now_s, city = report.now_s + self._offset_s, self._scenario.city
        numbers = self.orders.numbers(report.order_ids)
        orders = self._all_orders(report, numbers, now_s)
        arrived = int(orders.arrived_s.searchsorted(now_s, "right"))
        waits = np.isin(orders.id[:arrived], numbers[report.waiting])
        new = (~np.isin(orders.id[:arrived], self._arrived)).nonzero()[0]
        self._known, self._arrived = [orders], orders.id[:arrived]
        self._order_ids, self._driver_ids = set(report.order_ids), set(report.driver_ids)
        if math.isnan(self._since_s):  # rows of orders that are over tell of the time before the first call
            self._since_s = float(orders.arrived_s[:arrived][~waits].min(initial=now_s))

        ids, columns = self._driver_columns(report)
        row_of = {one: row for row, one in enumerate(ids)} if self.declined else {}
        declined = {
            place: [row_of[driver] for driver in self.declined[order] if driver in row_of]
            for place, order in enumerate(self.orders.given(orders.id[:arrived][waits]))
            if order in self.declined
        }
        waiting, log = waiting_list(waits.nonzero()[0], declined)
        book, drivers = OrderBook(city, self.rules, orders, orders.id), driver_list(city, self.rules, now_s, columns)
        return Snapshot(now_s, self._since_s, book, arrived, new, waiting, drivers, log)

    def note_decline(self, order: Hashable, driver: Hashable) -> None:
        """An unknown id may be from before a restart, so it is refused only where it is plainly another id."""
        fits_swapped = driver in self._order_ids and order in self._driver_ids
        if fits_swapped and driver not in self._driver_ids and order not in self.orders.ids:
            raise InputError(f"declined takes the order and then the driver, but {order!r} is a driver")
        for what, one, known in (("order", order, self._order_ids), ("driver", driver, self._driver_ids)):
            if one not in known:
                for alike in (each for each in known if str(each) == str(one)):
                    raise InputError(f"declined: no {what} has the id {one!r}; the tables have it as {alike!r}")
        self.declined.setdefault(order, set()).add(driver)

    def note_jobs(self, snapshot: Snapshot) -> None:
        """Remember when each driver is free, for a service that does not say how long they have been idle."""
        drivers = snapshot.drivers
        self._free_s = dict(
            zip(self.drivers.given(drivers["id"]), (drivers["free_s"] - self._offset_s).tolist(), strict=True)
        )

    def _all_orders(self, report: Report, numbers: Ints, now_s: float) -> Orders:
        """Tonight's orders by arrival. The report's rows replace what was known of them."""
        requests = replace(report.requests, id=numbers, due_s=report.requests.due_s + self._offset_s)
        given = complete(requests, self.rules, self._scenario.city, self._scenario.tariff, Streams(0, None))
        given.arrived_s[np.abs(given.arrived_s - now_s) < 1e-9] = now_s
        withdrawn = (given.arrived_s > now_s) & np.isin(given.id, numbers[~report.waiting])
        earlier = [known.take(~np.isin(known.id, numbers)) for known in self._known]
        orders = Orders.join([*earlier, given.take(~withdrawn)])
        return orders.take(orders.arrived_s.argsort(kind="stable"))

    def _driver_columns(self, report: Report) -> tuple[list[Hashable], dict[str, Any]]:
        """Those who can work, by id if ids are whole numbers, and otherwise as the report lists them."""
        ids, columns = report.driver_ids, dict(report.drivers)
        last_free_s: Floats = np.array([self._free_s.get(one, math.inf) for one in ids])
        columns["free_s"] = np.where(
            np.isnan(columns["free_s"]), np.minimum(last_free_s, report.now_s), columns["free_s"]
        )
        rows = (columns["busy"] | (columns["shift_end_s"] > report.now_s)).nonzero()[0].tolist()
        if all(isinstance(one, int | np.integer) for one in ids):
            rows.sort(key=ids.__getitem__)
        ids, columns = [ids[row] for row in rows], {name: column[rows] for name, column in columns.items()}
        for name in ("free_s", "shift_end_s"):
            columns[name] += self._offset_s
        return ids, columns | {"id": self.drivers.numbers(ids)}
