"""Whole nights, in cities of many kinds."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from made_up import layout, misled
from maps import DATE_LINE, PENTAGON, Map, street_grid

import dds

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SHORT = {"duration": "3 h", "orders.count": 150, "drivers.shift_start": "0 h"}


def scores(night, *names):
    return [dds.simulate(night, name).scores for name in names]


def test_it_leads_on_night_city_and_its_dial_trades_orders_for_km(night_city):
    stay, mpc, free, frugal = scores(night_city.night(1000), "stay", "mpc", "lookahead", "lookahead:km_price=0.09")
    assert free["served"] > mpc["served"] + 10
    assert free["served"] > frugal["served"] > 1.4 * stay["served"]
    assert frugal["reposition_km"] < free["reposition_km"] / 2


def relative_rate(result, km):
    """How often the tenth of orders with the most `km` are served, beside all."""
    served = result.orders["outcome"].to_numpy() == "served"
    return served[km >= np.quantile(km, 0.9)].mean() / served.mean()


def test_floors_lift_long_trips_and_outlying_areas(night_city):
    def means(floor):
        rows = []
        for night in map(night_city.night, range(1000, 1005)):
            out_km = night.city.straight_km(night.orders.origin, np.median(night.orders.origin, axis=0))
            run = dds.simulate(night, f"lookahead:long_floor={floor}:outlying_floor={floor}")
            rows.append([relative_rate(run, night.orders.trip_km), relative_rate(run, out_km), run.scores["served"]])
        return np.mean(rows, axis=0)

    (free_long, free_outlying, free_served), (long, outlying, served) = means(0), means(0.9)
    assert free_long < 0.8 < 0.87 < long
    assert outlying > max(free_outlying + 0.1, 0.8)
    assert served > 0.93 * free_served


def test_where_customers_cancel_a_wide_radius_does_no_harm():
    near, wide = (dds.load("night-market", {"matching.radius": radius}).night(1000) for radius in ("4 km", "8 km"))
    (narrow,), (ours, rival) = scores(near, "lookahead"), scores(wide, "lookahead", "hotspot")
    assert ours["served"] > max(narrow["served"] - 5, 1.05 * rival["served"])
    assert ours["cancelled_after_match"] < 0.7 * rival["cancelled_after_match"]


def test_history_from_other_hubs_does_little_harm(night_city):
    stay, ours = scores(misled(night_city, dds.load("night-city", layout(1)), 1000), "stay", "lookahead")
    assert ours["served"] > 1.4 * stay["served"]


def test_with_no_history_a_large_fleet_does_not_ride_about_as_a_herd():
    hotspot, ours = scores(
        dds.load("manhattan", {"duration": "8 h", "orders.cancel_after_match": "never"}).night(), "hotspot", "lookahead"
    )
    assert ours["served"] >= hotspot["served"]
    assert ours["reposition_km"] < 1.5 * hotspot["reposition_km"]


def test_plentiful_drivers_shorten_waits_and_hardly_move():
    stay, ours = scores(dds.load("night-city", SHORT | {"drivers.count": 600}).night(), "stay", "lookahead")
    assert ours["served"] >= stay["served"]
    assert ours["wait_mean_s"] < stay["wait_mean_s"]
    assert ours["reposition_km"] < 0.5


def test_matching_alone_gains_on_new_york(data, request):
    changes = {"orders.file": str(data / "nyc_yellow_2015-01.parquet")}
    night = dds.load(request.config.rootpath / "tests/benchmarks/new_york/nyc-grid.yaml", changes).night()
    nearest, ours = scores(night, "nearest", "lookahead+stay")
    assert ours["served"] > 1.15 * nearest["served"] and ours["income"] > 1.1 * nearest["income"]


def test_a_run_depends_neither_on_earlier_runs_nor_on_orders_yet_to_come():
    scenario = dds.load("night-city", SHORT)
    night = scenario.night(1)
    first = dds.simulate(night, "lookahead").orders
    dds.simulate(scenario, "lookahead", seed=2)
    assert dds.simulate(night, "lookahead").orders.equals(first)
    cut = dds.simulate(replace(night, orders=night.orders.take(night.orders.arrived_s < 5400)), "lookahead").orders
    early = [table[table["matched_s"] < 5400][["id", "driver", "picked_up_s"]] for table in (first, cut)]
    assert len(early[0]) > 30 and early[0].equals(early[1])


@pytest.mark.parametrize("history", [True, False])
@pytest.mark.parametrize("changes", [{"orders.count": 0}, {"drivers.count": 0}])
def test_with_no_orders_or_no_drivers_nothing_moves(changes, history):
    night = dds.load("night-city", SHORT | changes).night()
    night = night if history else replace(night, history=replace(night.history, starts=[]))
    assert dds.simulate(night, "lookahead").drivers["reposition_km"].sum() == 0


@pytest.mark.parametrize(
    "changes",
    [
        {"matching.radius": "cell"},
        {"matching.radius": "cell", "step": "10 min", "orders.patience": "unlimited"},
        {"matching.radius": "400 m"},
        {"matching.radius": "0 m"},
        {"matching.radius": "100 km"},
        {"orders.patience": "0 s", "orders.max_wait": "0 s"},
        {"orders.patience": "unlimited", "orders.max_wait": "20 h", "drivers.count": 5},
        {"step": "2 h", "orders.patience": "unlimited", "orders.max_wait": "3 h"},
        {"duration": "1 min"},
        {"duration": "30 h", "step": "2 min", "drivers.shift_length": None, "drivers.count": 5},
        {"drivers.compliance": 0.5},
        {"drivers.compliance": 0},
        {"drivers.groups": [{"share": 1, "mileage_limit": "0 km"}]},
        {"fare": {"base": 0, "per_km": 0}},
        {"city.resolution": 3},
        {"orders.patience": {"2 min": "10%", "10 min": "60%"}},
        {"orders.bookings": {"share": "100%", "lead": {"mean": "1 h", "sd": "30 min"}}},
        {"orders.cancel_after_match": "100%", "drivers.decline": "50%"},
    ],
    ids=str,
)
def test_under_unusual_rules_it_serves_about_as_many_as_stay_or_more(changes):
    stay, ours = scores(dds.load("night-city", SHORT | changes).night(), "stay", "lookahead")
    assert ours["served"] >= 0.95 * stay["served"]


@pytest.mark.parametrize("kind", ["date line", "pentagon", "wall", "islands", "roads"])
def test_drivers_find_their_way_back_on_any_map(tmp_path, kind):
    map_ = Map(tmp_path, **{"date line": {"center": DATE_LINE}, "pentagon": {"center": PENTAGON}}.get(kind, {}))
    city = map_.circle(7) | {"resolution": 8}
    if kind == "wall":
        city["blocked"] = map_.geojson(shapely.box(-0.5, -9, 0.5, 3))
    elif kind == "islands":
        city["blocked"] = map_.geojson(shapely.box(-9, 1, 9, 2))
    elif kind == "roads":
        city["roads"] = map_.graphml(street_grid(15, 0.8))

    def places(*xy):
        return [{"at": point.tolist(), "spread": "0.3 km"} for point in map_.points(xy)]

    orders = {"count": 60, "origins": places((-3, 0), (-3, 3)), "destinations": places((3, 0), (3, 3))}
    settings = {"matching": {"radius": "1.5 km"}, "travel": {"empty_speed": "25 km/h"}, "drivers": {"count": 16}}
    stay, ours = scores(map_.load(city, step="30 s", orders=orders, **settings).night(), "stay", "lookahead")
    assert ours["served"] > 2.5 * stay["served"]
