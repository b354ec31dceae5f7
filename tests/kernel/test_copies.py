"""Copies, pickles and forks of a night."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest
from stories import night, order, shift

import dds


@pytest.fixture(scope="module")
def market():
    return dds.load("night-market", {"drivers.compliance": 0.8})


def play_on(simulation, until_s=np.inf):
    while simulation.now_s < until_s and simulation.advance():
        simulation.match()
        view = simulation.view()
        if view.now_s % 600 == 0:
            simulation.move(dds.Moves(view.drivers.id, view.city.offset(view.city.center, *view.rng.normal(0, 3, 2))))
    return simulation


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_plays_on_as_the_original_does(market, clone):
    simulation = play_on(dds.Simulation(market), 3 * 3600)
    twin, view = clone(simulation), clone(simulation.view())
    before = view.drivers.id.tolist(), simulation.view().drivers.position.tolist()
    ours, theirs = play_on(simulation).result(), play_on(twin).result()
    assert ours.orders.equals(theirs.orders)
    assert ours.drivers.equals(theirs.drivers)
    assert (view.drivers.id.tolist(), view.drivers.position.tolist()) == before


def test_result_plays_the_decision_that_is_open():
    simulation = dds.Simulation(night([order(patience_s=0)], [shift()]))
    simulation.advance()
    assert simulation.result().scores["served"] == 1


def test_a_night_or_a_simulation_refuses_a_seed(night_city):
    for drawn in (night_city.night(), dds.Simulation(night_city)):
        with pytest.raises(dds.InputError, match="takes no seed"):
            dds.simulate(drawn, seed=3)


def test_a_fork_has_the_same_present_and_leaves_the_original_alone(market):
    simulation = play_on(dds.Simulation(market), 2 * 3600)
    untouched, fork = copy.copy(simulation), simulation.fork(seed=1)
    for table, names in {
        "orders": "id origin",
        "drivers": "id position target",
        "busy": "id free_in_s",
        "booked": "due_s fare",
    }.items():
        for name in names.split():
            np.testing.assert_allclose(*(getattr(getattr(each.view(), table), name) for each in (simulation, fork)))
    result = dds.simulate(fork, "hotspot")
    assert result.orders.equals(dds.simulate(simulation.fork(seed=1), "hotspot").orders)
    assert result.orders.equals(dds.simulate(fork, "hotspot").orders)
    assert not result.orders.equals(dds.simulate(simulation.fork(seed=2), "hotspot").orders)
    assert len(result.drivers) == 80
    assert result.orders.id.is_unique
    assert simulation.result().orders.equals(untouched.result().orders)


def test_a_fork_knows_nothing_of_the_true_future(market):
    true, now_s = market.night(), 2 * 3600
    waits = np.isin(np.arange(500), play_on(dds.Simulation(true), now_s).view().orders.id)
    later, orders, shifts = true.orders.placed_s > now_s, true.orders, true.shifts
    other = replace(
        true,
        orders=replace(
            orders,
            origin=np.where(later[:, None], true.city.center, orders.origin),
            patience_s=np.where(waits | (orders.arrived_s > now_s), 9e9, orders.patience_s),
            cancel_draw=np.where(waits | (orders.arrived_s > now_s), 0, orders.cancel_draw),
        ),
        shifts=replace(shifts, end_s=np.where(shifts.start_s > now_s, np.inf, shifts.end_s)),
    )
    one, two = (play_on(dds.Simulation(each), now_s).fork().result() for each in (true, other))
    assert one.orders.equals(two.orders)


def test_a_customer_who_could_still_cancel_decides_anew_in_each_fork():
    simulation = dds.Simulation(night([order(km=4)], [shift()], orders__cancel_after_match="50%"))
    outcomes = {}
    while simulation.advance() and simulation.now_s <= 120:
        simulation.match()
        outcomes[simulation.now_s] = {simulation.fork(seed).result().scores["served"] for seed in range(12)}
    assert (outcomes[0], outcomes[90], len(outcomes[120])) == ({0, 1}, {0, 1}, 1)


def test_forks_serve_about_as_many_as_nights_do(market):
    forks = [play_on(dds.Simulation(market, seed), 3600).fork(seed).result().scores for seed in range(25)]
    nights = [play_on(dds.Simulation(market, seed), 3600).result().scores for seed in range(25)]
    for name in ("orders", "served", "cancelled_after_match"):
        assert np.mean([run[name] for run in forks]) == pytest.approx(np.mean([run[name] for run in nights]), rel=0.08)


def test_a_view_made_by_hand_gets_the_forecast_of_a_real_one(night_city):
    real, forecast = play_on(dds.Simulation(night_city), 3 * 3600).view(), night_city.history().forecast
    made = dds.make_view(real.orders.origin, real.drivers.position, now_s=real.now_s, scenario=night_city)
    assert forecast.expected(made, 3600).sum() == pytest.approx(forecast.expected(real, 3600).sum(), rel=0.05)
