"""Graph SAC, on a town whose orders all come from one corner of a zone, far from the drivers."""

import numpy as np
import pytest
import stories
from stories import at

import dds
from dds.learning.model import read_model
from dds.learning.training import last_path, train
from dds.strategies.graph_sac import GraphSAC

pytest.importorskip("torch")


def town(**changes):
    values = {
        "duration": "40 min",
        "step": "2 min",
        "city__radius": "5 km",
        "matching": {"radius": "0.4 km", "inner_radius": "0.4 km"},
        "travel__empty_speed": "60 km/h",
        "travel__loaded_speed": "120 km/h",
        "orders": {
            "count": 200,
            "origins": [{"at": list(at(3)), "spread": "0.05 km"}],
            "destinations": [{"at": list(at(-3)), "spread": "1 km"}],
            "max_wait": "2 min",
        },
        "drivers": {"count": 30, "places": [{"at": list(at(-3)), "spread": "1 km"}]},
    }
    return stories.scenario(**values | changes)


def trained(scenario, path, episodes, **options):
    return dds.train(scenario, GraphSAC(hidden=16, batch=32, learning_rate=0.01, **options), episodes, path)


def test_it_learns_to_send_drivers_to_the_orders(tmp_path):
    model = trained(town(), tmp_path / "m.npz", 60, update_every=4)
    even = dds.envs.as_strategy(lambda seen: np.ones(seen.shape[1]), dds.envs.Env(town(), **options_of(model)))
    served = [dds.simulate(town(), strategy).scores["served"] for strategy in (model, even)]
    assert served[0] > 3 * served[1] > 0


def options_of(model):
    return model.ready_for(town().history()).policy.options


def test_where_riding_costs_more_than_it_earns_it_learns_to_ride_less(tmp_path):
    dear = town(pay={"share": "0%", "per_empty_km": 30})
    models = [trained(dear, tmp_path / f"{aim}.npz", 60, update_every=4, objective=aim) for aim in ("auto", "served")]
    thrifty, eager = (dds.simulate(dear, model).scores for model in models)
    assert thrifty["reposition_km"] < eager["reposition_km"] / 2
    assert thrifty["profit"] > eager["profit"]


def test_validation_on_the_loop_scores_as_scored_runs_do(tmp_path):
    learner, history = trained(town(), tmp_path / "m.npz", 1).learner, town().history().validation
    scores, one_by_one = learner.play_validation(history), dds.Learner.play_validation(learner, history)
    assert scores["reposition_km"] > 0
    assert scores == pytest.approx({name: one_by_one[name] for name in scores}, nan_ok=True)


def test_training_repeats_itself_and_resumes(tmp_path):
    first, second = (
        read_model(last_path(train(GraphSAC(), town(), tmp_path / name, 2))) for name in ("a.npz", "b.npz")
    )
    np.testing.assert_equal(first.checkpoint, second.checkpoint)
    resumed = read_model(last_path(train(GraphSAC(), town(), tmp_path / "a.npz", 4)))
    assert [row["episode"] for row in resumed.about["curve"]] == [2, 4]


@pytest.mark.parametrize("changes", [{"orders__count": 0}, {"drivers__shift_start": {"mean": "2 h", "sd": "0 s"}}])
def test_training_survives_nights_with_no_orders_or_no_idle_drivers(changes, tmp_path):
    assert dds.simulate(town(**changes), trained(town(**changes), tmp_path / "m.npz", 2)).scores["served"] == 0


def test_profit_needs_pay_and_points_need_a_row_for_each_zone(tmp_path):
    with pytest.raises(dds.InputError, match="states no `pay`"):
        trained(town(), tmp_path / "m.npz", 1, objective="profit")
    envs = dds.envs.make_vec(town(), points=[at(0)])
    envs.reset()
    with pytest.raises(dds.InputError, match="for each of the"):
        envs.step(np.ones(envs.action_space.shape))
