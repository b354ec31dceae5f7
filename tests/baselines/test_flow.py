"""The min-cost flow. Places are km east, and a km takes a minute."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
import stories
from maps import Map
from stories import at, order, shift

import dds
from dds.strategies.flow import whole_drivers

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SHORT = {"duration": "1 h", "step": "2 min", "orders.count": 50, "drivers.shift_start": "0 h"}


def trips(count, origin_km, destination_km):
    origins, destinations = ([{"at": list(at(km)), "spread": "100 m"}] for km in (origin_km, destination_km))
    return {"orders__count": count, "orders__origins": origins, "orders__destinations": destinations}


def test_drivers_ride_back_to_where_orders_start():
    night = stories.night(shifts=[shift(0)] * 8, **trips(20, 0, 12))
    stay, flow = (dds.simulate(night, name).scores["served"] for name in ("stay", "flow"))
    assert stay == 8 and flow >= 14


@pytest.mark.parametrize(("objective", "taken"), [("orders", 0), ("income", 1)])
def test_the_objective_decides_between_a_short_trip_and_a_dear_one(objective, taken):
    orders = [order(0, trip_s=120, fare=35), order(0, trip_s=1500, fare=900)]
    night = stories.night(orders, [shift(0)], **trips(60, 0, 2))
    assert dds.simulate(night, f"flow:objective={objective}").orders["matched_s"][taken] == 0


def test_for_profit_no_ride_is_made_that_costs_more_than_a_fare():
    night = stories.night(shifts=[shift(12)] * 4, pay={"share": "0%", "per_empty_km": 50}, **trips(20, 0, 12))
    km = [dds.simulate(night, f"flow:objective={name}").scores["reposition_km"] for name in ("income", "profit")]
    assert km[0] > km[1] == 0


def test_profit_needs_pay():
    with pytest.raises(dds.InputError, match="add `pay`"):
        dds.simulate("night-city", "flow:objective=profit")


@pytest.mark.parametrize("seed", range(5))
def test_rounding_sends_no_more_drivers_than_there_are(seed):
    rng = np.random.default_rng(seed)
    idle = rng.integers(0, 9, 6)
    rides = rng.dirichlet(np.ones(7), 6)[:, 1:] * idle[:, None]
    whole = whole_drivers(rides, idle)
    assert (whole.sum(axis=1) <= idle).all() and (np.abs(whole - rides) < 1).all()


@pytest.mark.parametrize("name", ["flow", "td-match:practice=2", "rebalance", "mpc"])
@pytest.mark.parametrize(
    "changes",
    [
        {"orders.count": 0},
        {"drivers.count": 0},
        {"matching.radius": "cell"},
        {"matching.radius": "0 m"},
        {"orders.patience": "0 s", "orders.max_wait": "0 s"},
        {"orders.bookings": {"share": "100%", "lead": {"mean": "1 h", "sd": "30 min"}}},
        {"drivers.compliance": 0.5},
        "no history",
    ],
    ids=str,
)
def test_odd_rules_do_little_harm(name, changes):
    night = dds.load("night-market", SHORT | ({} if changes == "no history" else changes)).night()
    night = replace(night, history=replace(night.history, starts=[])) if changes == "no history" else night
    assert dds.simulate(night, name).scores["served"] >= 0.8 * dds.simulate(night, "stay").scores["served"]


@pytest.mark.parametrize("name", ["flow", "rebalance"])
def test_islands_each_keep_their_own_drivers_busy(name, tmp_path):
    map_ = Map(tmp_path)
    islands = map_.geojson(shapely.box(-5, 1.5, 5, 4), shapely.box(-5, -4, 5, -1.5))
    origins, homes = (
        [{"at": point.tolist(), "spread": "0.3 km"} for point in map_.points([(-x, 3), (x, -3)])] for x in (3, -3)
    )
    settings = {"matching": {"radius": "1.5 km"}, "travel": {"empty_speed": "25 km/h"}, "drivers": {"count": 16}}
    orders = {"count": 60, "origins": origins, "destinations": homes}
    night = map_.load({"boundary": islands, "resolution": 8}, step="1 min", orders=orders, **settings).night()
    assert dds.simulate(night, name).scores["served"] > 1.5 * dds.simulate(night, "stay").scores["served"]
