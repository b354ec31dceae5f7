"""The compiled loop against SimPy, order by order, under every rule, on every kind of map and on any threads."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import example, given, settings
from hypothesis import strategies as st
from maps import DATE_LINE, Map, street_grid
from stories import at, night, order, shift

import dds

RULES = {
    "orders.cancel_after_match": ["never", {"0 min": "10%", "10 min": "80%"}],
    "orders.cancel_delay": ["0 s", "2 min"],
    "orders.bookings": [None, {"share": "30%", "lead": {"mean": "30 min", "sd": "20 min"}}],
    "orders.patience": ["unlimited", "3 min", {"1 min": "20%", "6 min": "70%"}],
    "orders.max_wait": ["0 s", "4 min", "15 min"],
    "drivers.decline": ["never", {"1 min": "10%", "8 min": "70%"}, "97%"],
    "drivers.compliance": [1, 0.6],
    "drivers.mileage_limit": [None, "2 km"],
    "drivers.shift_length": [None, {"mean": "40 min", "sd": "20 min"}],
    "travel.handover": [{}, {"pickup": "1 min", "dropoff": "45 s"}],
    "travel.traffic": [{}, {"empty": {"00:10": 0.6, "00:40": 1.3}, "loaded": {"00:20": 0.5, "00:50": 1}}],
    "matching.radius": ["cell", "1 km", "3 km"],
    "matching.inner_radius": ["0 km", "0.7 km"],
    "step": ["30 s", "47 s"],
    "pay": [None, {"share": "70%", "guarantee": 30, "per_empty_km": 0.5}],
}


@pytest.fixture(scope="module")
def cities(tmp_path_factory):
    town, island = Map(tmp_path_factory.mktemp("maps")), Map(tmp_path_factory.mktemp("maps"), DATE_LINE)
    river = town.geojson(shapely.box(-0.1, -9, 0.1, 0.8))
    cities = {
        "open": town.load(town.circle(2.5) | {"resolution": 8}),
        "water": town.load(town.circle(2) | {"blocked": river, "resolution": 8}),
        "boundary": island.load({"boundary": island.geojson(shapely.box(-2, -1, 2, 1)), "resolution": 8}),
        "roads": town.load({"roads": town.graphml(street_grid(6, 0.7)), "resolution": 8}),
    }
    fleet = {"count": 7, "shift_start": {"mean": "5 min", "sd": "10 min"}}
    return {
        name: each.changed({"duration": "1 h", "orders.count": 45, "drivers": fleet}) for name, each in cities.items()
    }


def wander(view):
    """To centres, so that rides run along cells' edges, and to points that may be far outside."""
    drivers, luck = view.drivers, view.rng
    centers = view.city.centers[luck.integers(len(view.city.centers), size=len(drivers))]
    anywhere = view.city.offset(centers, *luck.normal(0, 3, (2, len(drivers))))
    sent = luck.random(len(drivers)) < 0.6
    return dds.Moves(drivers.id[sent], np.where(luck.random((len(drivers), 1)) < 0.6, centers, anywhere)[sent])


def on_simpy(drawn, every, own_matches):
    simulation, decision = dds.Simulation(drawn), 0
    while simulation.advance():
        simulation.match(dds.closest_first(simulation.view()) if own_matches else None)
        if every and decision % every == 0 and simulation.repositioning:
            simulation.move(wander(simulation.view()))
        decision += 1
    return simulation.result()


def on_the_loop(nights, every, own_matches, threads, until_s=np.inf):
    many = nights if isinstance(nights, dds.VectorSimulation) else dds.VectorSimulation(nights, threads)
    while (every or own_matches) and many.now_s < until_s:
        if not many.advance(1 if own_matches or many.decision < 0 else every, match=not own_matches):
            break
        if own_matches:
            many.match([dds.closest_first(many.view(i)) for i in range(len(many))])
        if every and many.decision % every == 0 and many.repositioning:
            many.move([wander(many.view(i)) for i in range(len(many))])
    return many


def assert_same(many, expected):
    scores = many.scores()
    for i, theirs in enumerate(expected):
        ours = many.result(i)
        assert ours.orders.equals(theirs.orders)
        assert ours.drivers.equals(theirs.drivers)
        assert {name: each[i] for name, each in scores.items()} == pytest.approx(
            {name: theirs.scores[name] for name in theirs.scores.keys() - {"strategy_s", "run_s"}}, nan_ok=True
        )


@pytest.mark.parametrize("city", ["open", "water", "boundary", "roads"])
@settings(max_examples=20)
@given(seed=st.integers(0, 10**6))
@example(seed=240)  # pairs must share a cell, and a rider is on the edge of one while an order waits
def test_the_loop_agrees_with_simpy(cities, city, seed):
    luck = np.random.default_rng(seed)
    scenario = cities[city].changed({key: values[luck.integers(len(values))] for key, values in RULES.items()})
    nights = [scenario.night(seed + i) for i in range(3)]
    # Nights of other sizes, so that the shorter ones are padded.
    nights[1] = replace(nights[1], orders=nights[1].orders.take(slice(luck.integers(45))))
    kept = luck.integers(7)
    nights[2] = replace(nights[2], shifts=nights[2].shifts.take(slice(kept)), driver_ids=np.arange(kept))
    every, own_matches, threads = luck.choice([0, 2, 5]), luck.random() < 0.25, luck.integers(1, 4)
    assert_same(
        on_the_loop(nights, every, own_matches, threads), [on_simpy(each, every, own_matches) for each in nights]
    )


def test_it_agrees_on_a_market_of_some_size():
    nights = [dds.load("night-market", {"orders.count": 2500, "drivers.count": 500, "duration": "2 h"}).night()]
    assert_same(on_the_loop(nights, 8, False, 1), [on_simpy(nights[0], 8, False)])


@pytest.mark.parametrize("limit", [None, "6 km"])
def test_it_agrees_where_most_riders_are_far_from_every_order(night_city, limit):
    scenario = night_city.changed({"drivers.groups": None, "drivers.mileage_limit": limit, "matching.radius": "3 km"})
    nights = [scenario.night(seed) for seed in range(3)]
    assert_same(on_the_loop(nights, 30, False, 1), [on_simpy(each, 30, False) for each in nights])


def test_it_agrees_where_a_driver_has_several_shifts_and_where_the_log_must_grow():
    shifts = [shift(end_s=100, driver=0), shift(2, start_s=200, end_s=900, driver=0), shift(3, start_s=50, driver=1)]
    orders = [order(90, trip_s=400), order(500, km=3)]
    made = night(orders, shifts)
    assert_same(
        dds.VectorSimulation([made, replace(made, shifts=made.shifts.take(slice(1, None)))]), [dds.simulate(made)]
    )
    fussy = night(orders, [shift()] * 60, drivers__decline="100%")
    assert dds.simulate(fussy).scores["declined"] > 50
    assert_same(dds.VectorSimulation([fussy] * 2, threads=2), [dds.simulate(fussy)] * 2)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_plays_on_as_the_original_does(cities, clone):
    scenario = cities["open"].changed({"drivers.compliance": 0.7, "drivers.decline": "20%"})
    nights = [scenario.night(seed) for seed in range(2)]
    many = on_the_loop(nights, 5, False, 2, until_s=1500)
    for each in (clone(many), many):
        assert_same(on_the_loop(each, 5, False, 2), [on_simpy(drawn, 5, False) for drawn in nights])


def test_its_tables_are_the_views_end_to_end(night_city):
    many = dds.VectorSimulation([night_city.night(seed) for seed in range(3)])
    many.advance(400)
    columns = {"drivers": "id position cell idle_s", "busy": "id free_cell free_in_s", "orders": "id origin waited_s"}
    for name, listed in columns.items():
        table, parts = getattr(many, name), [getattr(many.view(i), name) for i in range(3)]
        assert np.bincount(table.night).tolist() == list(map(len, parts))
        for column in listed.split():
            np.testing.assert_equal(getattr(table, column), np.concatenate([getattr(each, column) for each in parts]))


def test_what_breaks_a_rule_is_refused(night_city):
    made = night([order(km=9)], [shift()])
    many = dds.VectorSimulation([made])
    many.advance(match=False)
    with pytest.raises(dds.RuleError, match="out of reach"):
        many.match([dds.Matches([0], [0])])
    with pytest.raises(dds.RuleError, match="not idle"):
        many.move([dds.Moves([5], at(0))])
    for targets in (np.zeros((1, 2, 2)), np.array([[[120.0, 30.0]]]), np.array([[[0, np.nan]]])):
        with pytest.raises(dds.RuleError, match="target"):
            many.move(targets)
    for nights in ([], [made, night_city.night()]):
        with pytest.raises(dds.InputError, match="nights"):
            dds.VectorSimulation(nights)
