"""Online TD matching. Places are km east, and a km takes a minute."""

import numpy as np
import pytest
import stories
from stories import at, order, shift

import dds
from dds.strategies.td_match import TDMatch, TiledValues


def value_at(strategy, km):
    return strategy.values.at(strategy.values.tiles(np.array([at(km)])))[0]


def test_a_matched_place_moves_towards_the_weight_and_then_decays():
    strategy = TDMatch(practice=0, learning_rate=0.5, tile="1 km")
    night = stories.night([order(0, 0, 10, fare=40)], [shift(0), shift(-15), shift(0, start_s=600, end_s=1200)])
    strategy.prepare(night.history)
    simulation, values = dds.Simulation(night), {}
    while simulation.advance():
        view = simulation.view()
        simulation.match(strategy.match(view) or dds.Matches([], []))
        values[view.now_s] = value_at(strategy, 0)
    assert values[0] == values[570] == pytest.approx(20)
    assert values[1170] == pytest.approx(20 * 0.9**0.5, rel=0.001)  # ten minutes, at half the rate
    assert value_at(strategy, -15) == 0


def test_a_crowd_never_moves_a_value_past_its_target():
    values = TiledValues(stories.night().city, 1.0)
    tiles = values.tiles(np.array([at(0)] * 500))
    values.learn(tiles, np.full(500, 7.0), 0.025)
    assert values.at(tiles) == pytest.approx(7 * (1 - 0.975**500))


def test_after_practice_it_takes_the_trip_that_ends_near_demand():
    hub = [{"at": list(at(0)), "spread": "100 m"}]
    history = {"orders__count": 60, "orders__origins": hub, "orders__destinations": hub, "drivers__count": 1}
    night = stories.night(
        [order(0, 0, 18, fare=36), order(0, 0, 0, fare=35)], [shift(0)], drivers__places=hub, **history
    )
    first = [dds.simulate(night, name).orders["matched_s"].idxmin() for name in ("td-match:practice=0", "td-match")]
    assert first == [0, 1]


def test_it_weighs_the_chance_of_cancelling():
    orders = [order(0, 4, trip_s=3000, fare=60), order(0, 0.5, trip_s=3000, fare=30)]
    night = stories.night(orders, [shift(0)], orders__cancel_after_match={"1 min": "0%", "4 min": "80%"})
    assert dds.simulate(night, "td-match").orders["matched_s"][1] == 0


def test_it_earns_more_than_batch_and_no_run_changes_the_next(night_city):
    night = night_city.night(1000)
    first, batch, again, _ = (dds.simulate(night, name) for name in ("td-match:practice=5", "batch") * 2)
    assert first.scores["income"] > 1.08 * batch.scores["income"]
    assert again.orders.equals(first.orders)
