"""The single environments, and policies as strategies."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import FlattenObservation
from pettingzoo.test import parallel_api_test, parallel_seed_test
from stories import at, night, order, scenario, shift

import dds
from dds.envs import DriversEnv, Env, FleetEnv, as_strategy
from dds.user_code.tracebacks import error_line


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
    for actions in ({0: 1}, {"driver_0": 1, "drivr_1": 1}, {"driver_0": 1, "driver_20": 1}):
        with pytest.raises(dds.RuleError, match="not an agent"):
            env.step(actions)


def test_mistakes_in_making_a_strategy_are_named(small):
    class Forgetful(dds.envs.Policy):
        def act(self, observation):
            return observation["observation"]

    class Unloaded(dds.envs.Policy):
        def load(self, path):
            self.act_on = np.load(path).dot

        def act(self, observation):
            return self.act_on(observation)

    class Uncalled(Forgetful):
        controls = dds.envs.MatchingControls

    for strategy, kind, words in [
        (Forgetful, IndexError, "set `controls`"),
        (Unloaded, AttributeError, "model=FILE"),
        (Uncalled, dds.InputError, "MatchingControls()"),
        (as_strategy(follow_demand), KeyError, "its environment"),
    ]:
        with pytest.raises(kind) as raised:
            dds.simulate(small, strategy)
        assert words in error_line(raised.value)
    for arguments, words in [([Forgetful()], "a function"), ([chase, dds.envs.DriverControls()], "trained in")]:
        with pytest.raises(dds.InputError, match=words):
            as_strategy(*arguments)
    with pytest.raises(dds.InputError, match="night, not nights"):
        Env(small).reset(options={"nights": [small.night()]})


@pytest.mark.parametrize("kind", ["Fleet", "Drivers", "Matching"])
def test_each_kind_is_registered_and_passes_the_checker(small, kind):
    env = gymnasium.make(f"dds/{kind}-v0", scenario=small)
    check_env(env.unwrapped, skip_render_check=True)
    assert env.unwrapped.state() in env.unwrapped.state_space
    envs = gymnasium.make_vec(f"dds/{kind}-v0", 3, scenario=small)
    assert envs.reset(seed=0)[0] in envs.observation_space
    assert len(envs.simulation) == 3


def test_every_match_is_paid_once_though_its_driver_was_never_seen_idle():
    made = night([order(0, trip_s=100), order(10, trip_s=100), order(3599), order(3599.5)], [shift()])
    env = DriversEnv(scenario(drivers__count=1), potential_weight=0)
    env.reset(options={"night": made})
    paid = []
    while env.agents:
        paid.append(env.step({})[1]["driver_0"])
    assert (paid[0], paid[3], paid[-1], sum(paid)) == (50, 50, 100, 200)


class Restless:
    """It counts its calls and draws for every agent, so one call or one agent more or less changes all that follows."""

    def reset(self, rng):
        self.rng, self.calls = rng, 0

    def __call__(self, observations):
        self.calls += 1
        return {name: (self.calls // 9 + self.rng.integers(2)) % 7 for name in observations}


def test_a_policy_with_a_memory_and_a_stream_scores_as_in_the_environment(small):
    crowded = small.changed({"orders.count": 900})
    env, policy = DriversEnv(crowded, nights="unseen", hold_s=60, matcher="nearest"), Restless()
    observations, _ = env.reset(seed=1)
    policy.reset(env.policy_rng)
    nobody_idle = 0
    while env.agents:
        nobody_idle += not any(seen["action_mask"][1:].any() for seen in observations.values())
        observations = env.step(policy(observations))[0]
    assert nobody_idle
    for _ in range(2):
        assert env.result.orders.equals(dds.simulate(crowded, as_strategy(policy, env), seed=1).orders)


def test_a_policy_in_a_file_takes_its_model_as_an_option(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.py").write_text(
        "import numpy as np, dds\n"
        "class Table(dds.envs.Policy):\n"
        "    controls = dds.envs.FleetControls(zone_km=8)\n"
        "    def load(self, path):\n"
        "        self.weights = np.load(path)\n"
        "    def act(self, observation):\n"
        "        return self.weights * (observation[3] > 0)\n"
    )
    env = Env(small, "fleet", "unseen", zone_km=8)
    np.save("weights.npy", weights := np.random.default_rng(0).random(len(env.zones)))
    observation, _ = env.reset(seed=0)
    while not env.result:
        observation = env.step(weights * (observation[3] > 0))[0]
    assert env.result.orders.equals(dds.simulate(small, "table.py:model=weights.npy").orders)
    with pytest.raises(dds.InputError, match="no such model file"):
        dds.simulate(small, "table.py:model=wieghts.npy")


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
@pytest.mark.parametrize(("kind", "policy"), [(FleetEnv, follow_demand), (DriversEnv, chase)])
def test_a_copy_of_an_environment_plays_on_as_the_original_does(small, clone, kind, policy):
    def play_on(env, observation, steps=10**6):
        while steps and not env.result:
            observation, steps = env.step(policy(observation))[0], steps - 1
        return observation

    env = kind(small)
    observation = play_on(env, env.reset(seed=1)[0], 20)
    twin = clone(env)
    play_on(env, observation)
    assert not twin.result
    play_on(twin, observation)
    assert twin.result.orders.equals(env.result.orders)
    np.testing.assert_equal(twin.reset(), env.reset())


def test_what_a_wrapper_writes_in_a_large_fleets_infos_is_gone_by_the_next_step():
    env = dds.envs.DriversEnv(dds.load("night-city", {"drivers.count": 2100}))
    env.reset(seed=0)
    env.step({})[4]["driver_7"]["note"] = 1
    assert env.step({})[4] == {agent: {} for agent in env.agents}
