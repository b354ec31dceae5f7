"""What a batch keeps for the report, beside the scores: a digest of each run and the facts of each setting."""

import math
from datetime import UTC
from functools import lru_cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from dds.arrays import Floats
from dds.kernel.result import Result
from dds.results.hex_map import HexMap, hex_map_of
from dds.results.local_time import clock_hours
from dds.results.slice_counts import HOURS, TRIP_EDGES_KM, tally
from dds.scenario.rules import Rules
from dds.scenario.scenario import Scenario

WAIT_BIN_S, WAIT_BINS = 30, 181  # the last bin holds every wait of 90 minutes or more
PERIODS_S = (300, 900, 3600, 6 * 3600, 86_400, 7 * 86_400)


def digest(result: Result, timezone: str | None = None) -> dict[str, NDArray[Any]]:
    """Small arrays that add up over the runs of one setting.

    Per period: `orders` and `lost` by due time, and the mean number of drivers `on_shift` and `on_job`.
    Per half minute: the served orders' `waits`. Per driver: the `empty_km` of pickups and repositioning together.
    Per fifth of the hours on shift, from the worst paid: the `earnings` an hour, which are fares if no pay is stated.
    And two tallies: `length` by band of trip length, and `area` by the origin's hexagon × `HOURS` + the hour it is due.
    """
    night, served = result.night, result.served
    edges_s, hex_map = period_edges_s(night.rules.duration_s), hex_map_of(night.city)
    periods = len(edges_s) - 1
    period = edges_s[1:-1].searchsorted(night.orders.due_s, "right")
    hexagon = hex_map.of_cell[night.city.cell_of(night.orders.origin)]
    hour = clock_hours(night.rules.start, timezone, night.orders.due_s)
    free_s = result.ended_s + night.rules.dropoff_handover_s * served
    return {
        "empty_km": np.array([result.empty_km.sum() / max(len(night.driver_ids), 1)]),
        "orders": _count(period, periods),
        "lost": _count(period[~served], periods),
        "on_shift": _mean_open(night.shifts.start_s, night.shifts.end_s, edges_s),
        "on_job": _mean_open(result.matched_s[result.matched], free_s[result.matched], edges_s),
        "waits": _count(np.minimum(result.waits_s / WAIT_BIN_S, WAIT_BINS - 1).astype(np.intp), WAIT_BINS),
        "earnings": _by_fifth(result.pay if night.rules.pay else result.income, result.on_shift_s / 3600),
        **tally("length", TRIP_EDGES_KM[1:].searchsorted(night.orders.trip_km, "right"), result),
        **tally("area", hexagon * HOURS + hour, result),
    }


def facts(scenario: Scenario) -> dict[str, Any]:
    """What the report says about a setting, and what it needs to draw the digests, as JSON values."""
    settings = scenario.settings
    zone = ZoneInfo(settings.timezone) if settings.timezone else UTC
    maps = settings.city.boundary, settings.city.blocked, settings.city.roads, settings.orders.zones
    return {
        "assumptions": _assumptions(scenario),
        "notes": list(scenario.notes),
        "dirt": [vars(dirt) | {"rows": list(dirt.rows)} for dirt in scenario.dirt],
        "recorded": bool(settings.orders.file or settings.drivers.file),
        "timezone": settings.timezone or "UTC",
        "unix_starts_s": [start.replace(tzinfo=zone).timestamp() for start in scenario.starts],
        "edges_s": period_edges_s(scenario.duration_s).tolist(),
        "wait_bin_s": WAIT_BIN_S,
        "map": _drawing(hex_map_of(scenario.city), maps, settings.orders.encoding),
    }


def period_edges_s(duration_s: float) -> Floats:
    """A run cut into hours, or into shorter or longer periods where hours would be too few or too many."""
    most = (12, 16, 400, 400, 400, math.inf)
    period_s = next(each for each, count in zip(PERIODS_S, most, strict=True) if duration_s <= each * count)
    return np.append(np.arange(0, duration_s, period_s, dtype=float), duration_s)


@lru_cache(maxsize=4)
def _drawing(hex_map: HexMap, maps: tuple[Path | None, ...], encoding: str | None) -> dict[str, Any]:
    if not any(maps):
        return hex_map.drawing()
    from dds.results.basemap import basemap

    boundary, blocked, roads, zones = maps
    return hex_map.drawing() | basemap(hex_map, boundary, blocked, roads, zones, encoding)


def _by_fifth(earned: Floats, hours: Floats) -> Floats:
    earned, hours = earned[hours > 0], hours[hours > 0]
    if not len(hours):
        return np.zeros(5)
    order = np.argsort(earned / hours)
    running_hours, running = (np.append(0, each[order].cumsum()) for each in (hours, earned))
    return np.diff(np.interp(np.arange(6) / 5 * running_hours[-1], running_hours, running)) * 5 / running_hours[-1]


def _count(bins: NDArray[Any], size: int) -> NDArray[np.int32]:
    return np.bincount(bins, minlength=size).astype(np.int32)


def _mean_open(starts_s: Floats, ends_s: Floats, edges_s: Floats) -> Floats:
    """The mean number of spans that are open in each period."""
    times_s = np.minimum(np.concatenate([starts_s, ends_s]), edges_s[-1])
    sign = np.repeat([1.0, -1.0], len(starts_s))
    period, size = edges_s[1:-1].searchsorted(times_s, "right"), len(edges_s) - 1
    change = np.bincount(period, sign, size)
    within_s = np.bincount(period, sign * (edges_s[period + 1] - times_s), size)
    return np.asarray(change.cumsum() - change + within_s / np.diff(edges_s), np.float32)


def _assumptions(scenario: Scenario) -> dict[str, str]:
    settings, rules, city = scenario.settings, scenario.rules(scenario.starts[0]), scenario.city
    starts = [f"{start:%Y-%m-%d %H:%M}" for start in scenario.starts]
    when = starts[0] if len(starts) == 1 else f"each of {len(starts)} starts, {min(starts)} to {max(starts)}"
    reach = "in the same cell" if rules.same_cell else f"within {rules.radius_km:g} km"
    patience = f"after {rules.patience_s / 60:.3g} min on average" if rules.patience_s < math.inf else "never"
    recorded = ", unless the file says otherwise" * bool(settings.orders.file)
    return {
        "Hours": f"{rules.duration_s / 3600:.4g} h from {when}" + f" ({settings.timezone})" * bool(settings.timezone),
        "City": f"{len(city.cells):,} hexagons about {city.edge_km * math.sqrt(3):.2g} km across, "
        f"around {city.center[0]:.3f}, {city.center[1]:.3f}",
        "Orders": _orders(scenario),
        "Drivers": _drivers(scenario),
        "Matching": f"Every {rules.step_s:g} s, with a driver {reach}",
        "Customers": f"Unmatched, they cancel {patience}{recorded}. "
        f"An order is lost after {rules.max_wait_s / 60:.3g} min at the latest",
        "Offers": _offers(rules),
        "Travel": _travel(scenario),
        "Fares": _fares(scenario),
    }


def _orders(scenario: Scenario) -> str:
    orders = scenario.settings.orders
    if orders.file:
        source = "Recorded in " + ", ".join(path.name for path in orders.file)
    else:
        source = "Drawn by your generator" if orders.generator else f"{orders.count:,} drawn at random"
    sample = "" if orders.sample is None else f", a sample of {orders.sample:,}"
    return source + sample + f", scaled by {orders.scale:g}" * (orders.scale != 1)


def _drivers(scenario: Scenario) -> str:
    drivers = scenario.settings.drivers
    files = ", ".join(path.name for path in drivers.file or [])
    extra = sum(wave.count for wave in drivers.extra)
    shares = {each.compliance for each in [drivers, *(drivers.groups or [])]} - {None, 1.0}
    listed = " or ".join(sorted(f"{share:.0%}" for share in shares))
    heed = f"some follow advice to move in only {listed} of idle spells" if shares else "all follow advice to move"
    source = f"Recorded in {files}" if files else f"{drivers.count:,}"
    return source + f", and {extra:,} extra" * bool(extra) + f"; {heed}"


def _offers(rules: Rules) -> str:
    declining = " or ".join(dict.fromkeys(map(str, rules.decline_by_group)))
    return (
        f"The chance that a driver declines, by the ride to the pickup: {declining}. "
        f"The chance that a matched customer cancels, by the quoted wait: {rules.cancel_after_match}"
    )


def _travel(scenario: Scenario) -> str:
    settings = scenario.settings
    travel, drivers = settings.travel, settings.drivers
    fleet_kmh = drivers.speed_kmh or travel.empty_speed_kmh
    speeds = [group.speed_kmh or fleet_kmh for group in drivers.groups or []] or [fleet_kmh]
    empty = " to ".join(f"{speed:.3g}" for speed in sorted({min(speeds), max(speeds)}))
    way = "along the roads" if settings.city.roads else f"over {travel.detour:g} × the straight line"
    recorded = ", where the files give no speed or duration" * bool(settings.orders.file or drivers.file)
    traffic = "; slower or faster by the hour" * bool(travel.traffic.empty or travel.traffic.loaded)
    minutes = [f"{length_s / 60:.3g} min" for length_s in (travel.handover.pickup_s, travel.handover.dropoff_s)]
    handovers = f"; {minutes[0]} at the pickup and {minutes[1]} at the drop-off" * (minutes != ["0 min"] * 2)
    speed = f"{empty} km/h empty and {travel.loaded_speed_kmh:.3g} km/h with a customer"
    return f"{speed}, {way}{recorded}{traffic}{handovers}"


def _fares(scenario: Scenario) -> str:
    fare, recorded = scenario.settings.fare, bool(scenario.settings.orders.file)
    if fare is None:
        return "As recorded, or as the notes say" if recorded else "As the notes say"
    past = f" past {fare.included_km:g} km" * bool(fare.included_km)
    return "As recorded, or else " * recorded + f"{fare.base:g} plus {fare.per_km:g} a km{past}"
