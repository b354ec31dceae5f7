"""The city by zone: rows of numbers with a column for each."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from dds.arrays import Floats, Ints, Record, Records, record
from dds.compiled import compiled
from dds.envs.option_checks import check_choice, check_positive
from dds.errors import InputError
from dds.kernel.state import BUSY, NONE, Market
from dds.kernel.vector_view import Present, market_at
from dds.scenario.night import History
from dds.scenario.replaced_forecast import weighted_orders
from dds.space.compiled_city import Region, cell_of
from dds.space.sphere import SPOT, Spot, Spots, set_point

RECENT_S = HORIZON_S = 1800.0

COUNTS = ("waiting", "idle", "busy", "recent", "time")
"""Orders; drivers who are there or heading there; drivers whose job ends there; orders of the last 30 minutes; and the
share of the duration gone."""
AHEAD = ("due", "forecast", "revenue")
"""With a row for each horizon: drivers whose job ends there within it, and the orders and fares to expect in it."""
FEATURES = COUNTS + AHEAD

_WAITING, _IDLE, _BUSY, _RECENT, _TIME, _DUE = range(6)
_ROW_OF_STATUS = np.array([_TIME, _IDLE, _BUSY])  # offline, idle and busy
_ARRIVAL = record(time_s=float, zone=int)  # NONE until it is first counted


def check(features: Sequence[str], horizons_s: Sequence[float]) -> None:
    if np.ndim(features) != 1 or np.ndim(horizons_s) != 1 or not (len(features) and len(horizons_s)):
        raise InputError("features and horizons_s are lists, each of one or more")
    for name in features:
        check_choice("a feature", name, FEATURES)
    for horizon_s in horizons_s:
        check_positive(horizons_s=horizon_s)


def observe(
    present: Present,
    zone_km: float,
    features: Sequence[str],
    horizons_s: Sequence[float],
    histories: Sequence[History],
    scaled: bool = False,
) -> Floats:
    """As (nights, rows, zones). If `scaled`, each number but the time is log(1 + itself)."""
    zones, due_s = present.city.zones(zone_km), np.array(horizons_s if "due" in features else (), float)
    counts = np.empty((len(present), _DUE + len(due_s), len(zones)), np.float32)
    orders, elapsed = _arrivals(present, zone_km), present.now_s / present.rules.duration_s
    where = present.city.region, zones.of_cell
    levels = _levels(max(orders.shape[1], present.markets.drivers.shape[1]).bit_length(), scaled)

    def scratch() -> tuple[Spots, Ints]:
        return new_spot(), np.empty(counts.shape[1:], np.int32)

    present.each(_count, present.arrived_counts, orders, *where, elapsed, due_s, levels, counts, scratch=scratch)
    if tuple(features) == COUNTS:
        return counts
    rows = {name: counts[:, row, None] for row, name in enumerate(COUNTS)} | {"due": counts[:, _DUE:]}
    if "forecast" in features or "revenue" in features:
        night_of = {history: night for night, history in enumerate(histories)}  # many nights may share one
        known = {history: _coming(present, night, history, zone_km, horizons_s) for history, night in night_of.items()}
        known = {history: np.log1p(coming) if scaled else coming for history, coming in known.items()}
        rows["forecast"], rows["revenue"] = np.stack([known[history] for history in histories], axis=1)
    return np.concatenate([rows[name] for name in features], axis=1)


def new_spot() -> Spots:
    return np.empty(1, SPOT)


@compiled(inner=True, allocates=False)
def bound_for(region: Region, driver: Record, scratch: Spot) -> int:
    """The cell of an idle driver's target, or else of the driver."""
    if math.isnan(driver.target_lat):
        return cell_of(region, driver.spot)
    set_point(scratch, driver.target_lat, driver.target_lng)
    return cell_of(region, scratch)


@cache
def _levels(bits: int, scaled: bool) -> Floats:
    """What each count is shown as."""
    counts = np.arange(2**bits, dtype=np.float32)
    return np.log1p(counts) if scaled else counts


def _arrivals(present: Present, zone_km: float) -> Records:
    """By night and order. Counting recent orders from these few bytes spares the cache."""
    if (_arrivals, zone_km) not in present.lasting:
        arrivals = present.lasting[_arrivals, zone_km] = np.empty(present.markets.origins.shape, _ARRIVAL)
        arrivals["time_s"], arrivals["zone"] = present.details[0]["arrived_s"], NONE
    return present.lasting[_arrivals, zone_km]


def _coming(present: Present, night: int, history: History, zone_km: float, horizons_s: Sequence[float]) -> Floats:
    """The orders to expect from now until each horizon, and their fares: (2, horizons, zones).

    They are history's means, unless the scenario replaces the forecast.
    """
    zones = history.city.zones(zone_km)
    coming = np.empty((2, len(horizons_s), len(zones)), np.float32)

    def by_arrival() -> tuple[Floats, Ints, Floats] | None:
        if (known := weighted_orders(history.forecast)) is None:
            return None
        orders, cell, weight = known
        return orders.arrived_s, zones.of_cell[cell].astype(np.int32), np.array([weight, weight * orders.fare])

    if table := history.once((_coming, zone_km), by_arrival):
        arrived_s, zone, amounts = table
        first, *lasts = arrived_s.searchsorted(present.now_s + np.array([0, *horizons_s]), "right")
        for row, last in enumerate(lasts):
            coming[:, row] = [np.bincount(zone[first:last], each, len(zones)) for each in amounts[:, first:last]]
    else:
        view, fare = present.view(night), history.once(_mean_fares, lambda: _mean_fares(history))
        for row, horizon_s in enumerate(horizons_s):
            expected = history.forecast.expected(view, horizon_s)
            coming[:, row] = zones.total(expected), zones.total(expected * fare)
    return coming


def _mean_fares(history: History) -> Floats:
    """Of the past orders from each cell, or of all where a cell had none."""
    cell, fare, cells = history.forecast.origin_cell, history.forecast.orders.fare, len(history.city.cells)
    count = np.bincount(cell, minlength=cells)
    return np.where(count, np.bincount(cell, fare, cells) / count.clip(1), fare.sum() / max(len(fare), 1))


@compiled(allocates=False)
def _count(
    markets: Market,
    counts: Ints,
    first: int,
    last: int,
    scratch: tuple[Spots, Ints],
    arrived: Ints,
    orders: Records,
    region: Region,
    zone_of: Ints,
    elapsed: float,
    due_s: Floats,
    levels: Floats,
    out: Floats,
) -> None:
    spot, tally = scratch[0][0], scratch[1]
    for night in range(first, last):
        market, seen = market_at(markets, counts, night), out[night]
        _fill(seen, np.float32(0))
        _fill(tally, np.int32(0))
        for driver in market.drivers:  # to spare a branch, those who are offline count in the row of the time
            zone = zone_of[bound_for(region, driver, spot)]
            _add(seen, tally, levels, _ROW_OF_STATUS[driver.status], zone)
            for row in range(len(due_s)):
                if driver.status == BUSY and driver.free_s - market.now_s <= due_s[row]:
                    _add(seen, tally, levels, _DUE + row, zone)
        _fill(seen[_TIME], np.float32(elapsed))
        order = arrived[night] - 1
        while order >= 0 and orders[night, order].time_s >= market.now_s - RECENT_S:
            _add(seen, tally, levels, _RECENT, _zone(region, zone_of, orders[night, order], market.origins[order]))
            order -= 1
        for entry in market.waiting:
            order = entry.order
            _add(seen, tally, levels, _WAITING, _zone(region, zone_of, orders[night, order], market.origins[order]))


@compiled(inner=True, allocates=False)
def _zone(region: Region, zone_of: Ints, arrival: Record, origin: Spot) -> int:
    if arrival.zone == NONE:
        arrival.zone = zone_of[cell_of(region, origin)]
    return arrival.zone


@compiled(inner=True, allocates=False)
def _fill(array: Any, value: Any) -> None:
    for place in range(array.size):
        array.flat[place] = value


@compiled(inner=True, allocates=False)
def _add(seen: Floats, tally: Ints, levels: Floats, row: int, zone: int) -> None:
    tally[row, zone] += 1
    seen[row, zone] = levels[tally[row, zone]]
