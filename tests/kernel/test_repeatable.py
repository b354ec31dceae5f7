"""A run depends on its night and its strategy, and on nothing that came before it or lies around it."""

import gc
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from stories import at, matcher, night, order, scenario, shift

import dds
from dds.results.digest import digest
from dds.results.hex_map import hex_map_of
from dds.results.slice_counts import HOURS


def test_ties_fall_the_same_way_whatever_the_hash_seed_and_the_number_of_workers(tmp_path):
    trips = "".join(f"o{i},2024-06-07 18:00:00,0.01,30,0.02,30\n" for i in range(20))
    (tmp_path / "o.csv").write_text("id,time,origin_lat,origin_lng,destination_lat,destination_lng\n" + trips)
    (tmp_path / "d.csv").write_text("id,lat,lng\n" + "".join(f"{name},0.01,30.035\n" for name in "edcba"))
    (tmp_path / "s.yaml").write_text("orders: {file: o.csv}\ndrivers: {file: d.csv}")
    tables = []
    for jobs in "12":
        command = f"run s.yaml -s stay -s batch --seeds 2 --trace -j {jobs} --out {jobs}".split()
        program = [sys.executable, "-c", "from dds.cli.main import main; main()"]
        subprocess.run(program + command, cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": jobs}, check=True)
        tables.append({path.name: path.read_text() for path in (tmp_path / jobs / "traces").iterdir()})
    assert len(tables[0]) == 8
    assert tables[0] == tables[1]


def test_memory_is_flat_over_many_episodes():
    small = scenario(duration="10 min", orders__count=30, drivers__count=5)

    def held_after(seeds):
        for seed in seeds:
            dds.simulate(small, seed=seed)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    dds.simulate(small)
    tracemalloc.start()
    try:
        before, after = held_after(range(20)), held_after(range(20, 270))
    finally:
        tracemalloc.stop()
    assert after - before < 50_000


def test_a_decision_searches_what_is_open_and_not_what_is_past():
    sizes = []
    days_s = np.arange(14) * 86_400.0
    orders = [order(day_s + 60 * minute) for day_s in days_s for minute in range(20)]
    shifts = [shift(start_s=day_s, end_s=day_s + 3600) for day_s in days_s for _ in range(3)]

    def searching(view):
        grid, market = view.search_space()
        matches = dds.ab_circle(view)
        sizes.append(len(market.waiting) and len(market.waiting) + grid.frame["count"][0])
        return matches

    assert dds.simulate(night(orders, shifts, duration="14 d"), matcher(searching)).scores["served"] == 280
    assert max(sizes) == 4


def test_a_strategy_cannot_spoil_the_forecast_for_the_next(night_city):
    forecast = night_city.history().forecast
    for shared in (forecast.orders.arrived_s, forecast.origin_cell, forecast.nights[0].shifts.start_s):
        with pytest.raises(ValueError, match="read-only"):
            shared[:] = 0


def test_nan_is_outside_the_city_however_often_the_city_has_been_asked():
    city = scenario().city
    for _ in range(3):
        assert list(city.contains([(np.nan, np.nan), at(0)])) == [False, True]
        city.locate(np.tile(at(0), (40_000, 1)))


def test_the_reports_map_counts_orders_in_the_zones_that_a_strategy_sees(night_city):
    zones, seen = night_city.city.zones(6), []
    result = dds.simulate(night_city, matcher(lambda view: seen.extend(zones.of_cell[view.arrived.origin_cell])))
    hex_map, counted = hex_map_of(night_city.city), digest(result)
    by_hexagon = np.bincount(counted["area_keys"] // HOURS, counted["area_counts"].sum(0), hex_map.of_cell.max() + 1)
    drawn = by_hexagon[hex_map.of_cell]
    assert list(zones.total(drawn)) == list(np.bincount(seen, minlength=len(zones)))
