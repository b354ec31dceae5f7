import copy

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import FlattenObservation
from pettingzoo.test import parallel_api_test, parallel_seed_test
from stories import at, scenario

import dds
from dds.envs import DriversEnv, FleetEnv, as_strategy


@pytest.fixture(scope="module")
def small(night_city):
    return night_city.changed({"duration": "3 h", "orders.count": 150, "drivers.count": 20, "drivers.compliance": 0.8})


def chase(observations):
    nearest = {name: seen["observation"][dds.agents.NEAREST_KM] for name, seen in observations.items()}
    return {name: 1 + km.argmin() if km.min() < 10 else 0 for name, km in nearest.items()}


def follow_demand(observation):
    return observation[3]


def test_both_pass_their_librarys_checker(small):
    parallel_api_test(DriversEnv(small), num_cycles=400)
    parallel_seed_test(lambda: DriversEnv(small), num_cycles=20)
    check_env(FleetEnv(small), skip_render_check=True)


def test_the_drivers_actions_score_as_they_do_in_simulate(small):
    env = DriversEnv(small, nights="unseen")
    observations, _ = env.reset(seed=2)
    kept = []
    while env.agents:
        observations, _, terminated, truncated, infos = env.step(chase(observations))
        kept.append((observations["driver_1"], copy.deepcopy(observations["driver_1"])))
    assert all(truncated.values())
    assert not any(terminated.values())
    assert infos["driver_0"]["scores"]["reposition_km"] > 1
    assert env.result.orders.equals(dds.simulate(small, as_strategy(chase), seed=2).orders)
    np.testing.assert_equal(*zip(*kept, strict=True))


def test_the_fleets_actions_score_as_they_do_in_simulate_and_rewards_add_up(small):
    env = FleetEnv(small, reward=lambda interval: interval.income - interval.reposition_km)
    observation, _ = env.reset(seed=2)
    total, truncated = 0.0, False
    while not truncated:
        observation, reward, terminated, truncated, info = env.step(follow_demand(observation))
        total += reward
        assert not terminated
    assert total == pytest.approx(info["scores"]["income"] - 20 * info["scores"]["reposition_km"])
    # By default it played history, not the night that seed 2 is scored on.
    assert env.result.orders.equals(dds.simulate(small.history().night(2), as_strategy(follow_demand, env)).orders)
    assert not np.array_equal(env.result.orders.arrived_s, small.night(2).orders.arrived_s)
    with pytest.raises(RuntimeError, match="call reset"):
        env.step(follow_demand(observation))


def test_weights_spread_the_fleet_and_those_on_their_way_count():
    env = FleetEnv(scenario(drivers={"count": 3, "places": [{"at": at(-18)}]}), every_s=30)
    env.reset(seed=0)
    weights = np.zeros(len(env.zones))
    weights[:10] = 0.3
    placed = [env.step(weights)[0][1] for _ in range(5)]
    assert placed[0][:10].sum() == 3
    assert placed[0].max() == 1
    np.testing.assert_equal(placed[0], placed[-1])


def test_the_observation_can_be_replaced(small):
    env = DriversEnv(small, observation=lambda view: view.drivers.position)
    observations, _ = env.reset(seed=0)
    assert observations["driver_3"] in env.observation_space("driver_3")
    assert observations["driver_3"]["observation"].shape == (2,)


def test_without_history_it_says_how_to_give_some():
    with pytest.raises(dds.InputError, match="no history"):
        FleetEnv("manhattan")


def test_what_would_go_wrong_in_silence_is_refused(small):
    with pytest.raises(dds.InputError, match="unwrapped"):
        as_strategy(follow_demand, FlattenObservation(FleetEnv(small)))
    env = DriversEnv(small)
    env.reset(seed=0)
    with pytest.raises(dds.RuleError, match="not an agent"):
        env.step({0: 1})


def test_a_large_fleet_sees_by_tiles_what_it_would_see_whole(monkeypatch):
    orders, drivers = ([at(*km) for km in np.random.default_rng(n).normal(0, 20, (n, 2))] for n in (300, 2000))
    view = dds.make_view(orders, drivers)
    tiled = dds.agents.survey(view)
    monkeypatch.setattr(dds.agents, "_FEW_DRIVERS", 2000)
    np.testing.assert_equal(tiled, dds.agents.survey(view))
