"""Both strategies over whole nights, on cities of many kinds."""

from dataclasses import replace

import networkx
import numpy as np
import pytest
import shapely
import stories
from maps import DATE_LINE, PENTAGON, Map, street_grid

import dds
from dds.strategies.lp.zones import ZoneMap

both = pytest.mark.parametrize("name", ["max-throughput", "mpc"])
SHORT = {"duration": "3 h", "orders.count": 150, "drivers.shift_start": "0 h"}


def served(night, name):
    return dds.simulate(night, name).scores["served"]


def commute(map_, city, origins, homes, **settings):
    """A night of trips from some places to others, all in km east and north."""

    def places(xy):
        return [{"at": point.tolist(), "spread": "0.3 km"} for point in map_.points(xy)]

    values = {
        "step": "30 s",
        "matching": {"radius": "1.5 km", "inner_radius": "1 km"},
        "travel": {"empty_speed": "25 km/h"},
        "orders": {"count": 60, "origins": places(origins), "destinations": places(homes)},
        "drivers": {"count": 16},
    }
    return map_.load(city | {"resolution": 8}, **values | settings).night()


@both
def test_night_city_serves_half_as_many_again_as_stay(name, night_city):
    nights = [night_city.night(seed) for seed in range(2)]
    assert sum(served(night, name) for night in nights) > 1.5 * sum(served(night, "stay") for night in nights)


@both
def test_a_run_does_not_depend_on_what_ran_before(name):
    scenario = dds.load("night-city", SHORT)
    first = dds.simulate(scenario, name, seed=1).orders
    dds.simulate(scenario, name, seed=2)
    assert dds.simulate(scenario, name, seed=1).orders.equals(first)


@both
@pytest.mark.parametrize("changes", [{"orders.count": 0}, {"drivers.count": 0}, {"drivers.compliance": 0}])
def test_with_no_orders_or_nobody_to_send_nothing_moves(name, changes):
    night = dds.load("night-city", SHORT | changes).night()
    result = dds.simulate(night, name)
    assert result.drivers["reposition_km"].sum() == 0
    assert result.scores["served"] == served(night, "stay")


@both
@pytest.mark.parametrize(
    "changes",
    [
        {"matching.radius": "cell", "matching.inner_radius": None, "step": "10 min", "orders.patience": "unlimited"},
        {"matching.radius": "400 m", "matching.inner_radius": "0 m"},
        {"matching.radius": "0 m", "matching.inner_radius": "0 m"},
        {"matching.radius": "100 km"},
        {"orders.patience": "0 s", "orders.max_wait": "0 s"},
        {"orders.patience": "unlimited", "orders.max_wait": "24 h"},
        {"city.radius": "150 km"},
    ],
    ids=str,
)
def test_odd_rules_do_no_harm(name, changes):
    night = dds.load("night-city", SHORT | changes).night()
    assert served(night, name) >= served(night, "stay")


@both
def test_a_city_of_one_cell(name):
    place = [{"at": list(stories.CENTER)}]
    orders = {"count": 5, "origins": place, "destinations": place}
    scenario = stories.scenario(city__radius="1 m", orders=orders, drivers__count=2)
    assert len(scenario.city.cells) == 1
    assert served(scenario.night(), name) == served(scenario.night(), "stay") > 0


@both
@pytest.mark.parametrize("center", [PENTAGON, DATE_LINE])
def test_awkward_places_on_earth(name, center, tmp_path):
    map_ = Map(tmp_path, center)
    night = commute(map_, map_.circle(8), [(-3, 0)], [(3, 0)])
    assert served(night, name) > 2 * served(night, "stay")


@both
def test_islands_each_keep_their_own_drivers_busy(name, tmp_path):
    map_ = Map(tmp_path)
    islands = map_.geojson(shapely.box(-5, 1.5, 5, 4), shapely.box(-5, -4, 5, -1.5))
    night = commute(map_, {"boundary": islands}, [(-3, 3), (3, -3)], [(3, 3), (-3, -3)])
    assert np.isinf(night.city.travel_km(*map_.points([(0, 3), (0, -3)])))
    assert served(night, name) > 1.5 * served(night, "stay")


@both
def test_one_way_streets(name, tmp_path):
    map_, streets = Map(tmp_path), street_grid(9, 1.0)
    streets.remove_edges_from([(a, b) for a, b in streets.edges if a[0] > b[0] and abs(a[1]) < 3])
    assert networkx.is_strongly_connected(streets)
    night = commute(map_, {"roads": map_.graphml(streets)}, [(-2, 0)], [(2, 0)])
    assert served(night, name) > 1.5 * served(night, "stay")


@both
@pytest.mark.parametrize("history", ["none", "wrong"])
def test_without_a_true_history_it_learns_from_the_night_itself(name, history, tmp_path):
    map_ = Map(tmp_path)
    night, other = (commute(map_, map_.circle(15), [hub], [(0, 0)]) for hub in [(-4, 1), (6, -5)])
    past = other.history if history == "wrong" else replace(other.history, starts=[])
    assert served(replace(night, history=past), name) > 0.8 * served(night, name) > 2 * served(night, "stay")


def test_a_huge_city_has_few_zones_and_fine_ones_where_orders_start():
    night = dds.load("night-city", {"city.radius": "150 km", "orders.count": 5000}).night()
    zones = ZoneMap(night.city, night.rules, night.orders.origin, night.orders.trip_s)
    assert len(night.city.zones(5)) > 3000
    assert len(zones) < 80
    site = zones.sites[zones.of_cell[night.city.cell_of(night.orders.origin)]]
    assert np.mean(night.city.straight_km(site, night.orders.origin) < 5) > 0.95


def test_a_dearer_km_means_less_riding():
    night = dds.load("night-city", SHORT).night()
    km = [dds.simulate(night, f"mpc:km_price={price}").scores["reposition_km"] for price in (0.003, 0.04, 10)]
    assert km[0] > km[1] > km[2] == 0


@pytest.mark.parametrize(
    "typed",
    [
        "mpc:horizon=0min",
        "mpc:horizon=45",
        "mpc:km_price=-1",
        "mpc:km_price=nan",
        "mpc:periods=0",
        "max-throughput:v=inf",
    ],
)
def test_a_bad_option_is_named(typed, night_city):
    with pytest.raises(dds.InputError, match=typed.split(":")[1].split("=")[0]):
        dds.simulate(night_city, typed)
