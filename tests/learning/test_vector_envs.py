"""The vector environments, against views, brute force, and the strategies that are made from them."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from stories import at, mover, night, order, scenario, shift

import dds
from dds.envs import PAIR_FEATURES, MatchingControls, Policy, as_strategy, make_vec
from dds.envs.spread_drivers import cheapest_flow
from dds.scenario.replaced_forecast import ForecastChoice
from dds.strategies.hotspot import Hotspot

COLUMN = {name: column for column, name in enumerate(PAIR_FEATURES)}


@pytest.fixture(scope="module")
def market():
    changes = {"duration": "2 h", "orders.count": 120, "drivers.count": 25, "drivers.shift_start": {"mean": "10 min"}}
    return dds.load("night-market", changes | {"pay.per_empty_km": 0.3, "drivers.compliance": 0.8})


def follow(seen):
    return seen[:, 3]


def chase(seen):
    km = seen["observation"][..., dds.agents.NEAREST_KM]
    return np.where(km.min(axis=-1) < 10, 1 + km.argmin(axis=-1), 0)


def likeliest(seen):
    return seen["observation"][..., COLUMN["success"]] - 0.6


CASES = [
    ("fleet", follow, {}),
    ("fleet", follow, {"flow": "cheapest", "matcher": "highest-fare", "every_s": 420}),
    ("drivers", chase, {"hold_s": 120}),
    ("drivers", chase, {"padded": False}),
    ("matching", likeliest, {"mover": "hotspot"}),
    ("matching", likeliest, {"padded": False, "most_orders": True}),
]


def play(envs, policy, **reset):
    """The sum of the rewards, and the infos."""
    seen, total, infos = envs.reset(**reset)[0], 0, []
    while not envs.is_over:
        seen, reward, terminated, truncated, info = envs.step(policy(seen))
        assert (terminated.any(), truncated.all()) == (False, envs.is_over)
        total, infos = total + reward, [*infos, info]
    return total, infos


@pytest.mark.parametrize(("kind", "policy", "options"), CASES)
def test_each_night_scores_as_its_policy_does_as_a_strategy(market, kind, policy, options):
    envs = make_vec(market, kind, 3, "unseen", threads=2, **options)
    scores = play(envs, policy, seed=4)[1][-1]["scores"]
    for env in range(3):
        result = dds.simulate(market, as_strategy(policy, envs), seed=4 + env)
        assert result.orders.equals(envs.result(env).orders)
        assert result.scores["profit"] == pytest.approx(scores["profit"][env])
    assert (scores["served"] > 10).all()
    assert scores["reposition_km"].all() or options.get("most_orders")


@pytest.mark.parametrize(("kind", "policy", "options"), CASES[::2])
def test_a_policy_decides_for_a_live_service_with_its_own_ids(market, kind, policy, options):
    strategy = as_strategy(policy, make_vec(market, kind, **options))
    points = pd.DataFrame(market.city.offset(market.city.center, [0, 1, 7], 0), columns=["lat", "lng"])
    origin = points[::2].add_prefix("origin_").join(points[::2].add_prefix("destination_"))
    orders = origin.assign(id=["a", "b"], time_s=590)
    plan = dds.Dispatcher(market, strategy).decide(600, orders, points.iloc[[1, 1, 1]].assign(id=["x", "y", "z"]))
    assert plan.matches.order.tolist() == ["a"]
    assert set(plan.moves.driver) <= {"x", "y", "z"} - set(plan.matches.driver)
    assert len(plan.moves) or kind == "matching"


@pytest.mark.parametrize("reward", ["served", "income", "profit"])
@pytest.mark.parametrize(("kind", "policy"), [("fleet", follow), ("matching", likeliest)])
def test_the_rewards_add_up_to_the_score(market, kind, policy, reward):
    envs = make_vec(market, kind, 2, reward=reward)
    total, infos = play(envs, policy, seed=0)
    assert total * envs.reward_unit == pytest.approx(infos[-1]["scores"][reward])


def test_each_driver_is_paid_for_each_order_served(market):
    envs = make_vec(market, "drivers", 2, hold_s=150, potential_weight=0, cost_weight=0)
    total, infos = play(envs, chase, seed=0)
    served = [envs.result(env).drivers.served for env in range(2)]
    np.testing.assert_equal(sum(info["matches"] for info in infos), served)
    np.testing.assert_equal(sum(info["rewards"] for info in infos), np.multiply(served, 50))
    assert total.tolist() == (50 * infos[-1]["scores"]["served"]).tolist()


def test_the_drivers_reward_is_the_papers_for_those_who_were_idle(market):
    ours = make_vec(market, "drivers", 2)
    theirs = make_vec(market, "drivers", 2, reward=lambda *step: dds.agents.reward(*step))
    seen, _ = ours.reset(seed=0)
    theirs.reset(seed=0)
    for _ in range(150):
        idle, expected = seen["idle"] == 1, theirs.step(chase(seen))[-1]["rewards"]
        seen, *_, info = ours.step(chase(seen))
        np.testing.assert_allclose(info["rewards"][idle], expected[idle], atol=1e-6)


@pytest.mark.parametrize("kind", ["fleet", "drivers"])
def test_all_zeros_moves_nobody_and_the_next_step_begins_new_nights(market, kind):
    envs = make_vec(market, kind, 2)
    zeros = np.zeros(envs.action_space.shape, envs.action_space.dtype)
    play(envs, lambda seen: zeros, seed=0)
    assert envs.result(1).orders.equals(dds.simulate(market.history().night(1)).orders)
    seen, reward, _, truncated, _ = envs.step(zeros)
    assert (seen in envs.observation_space, reward.any(), truncated.any(), envs.simulation.now_s) == (True, 0, 0, 0)
    alone = make_vec(market, kind)
    alone.reset(seed=1)
    alone.reset()
    assert alone.simulation.nights[0].streams == envs.simulation.nights[1].streams != market.history().night(1).streams


def test_gymnasiums_wrappers_work(market):
    envs = DictInfoToList(RecordEpisodeStatistics(make_vec(market, "fleet", 2, scaled=False)))
    envs.reset(seed=0)
    for _ in range(24):
        infos = envs.step(envs.action_space.sample())[-1]
    assert [info["episode"]["r"] for info in infos] == [info["scores"]["served"] for info in infos]


def test_the_zones_features_are_what_a_view_and_history_say(market):
    features, horizons_s = ["waiting", "idle", "busy", "recent", "time", "due", "revenue"], [600, 1800]
    envs = make_vec(market, "fleet", 2, features=features, horizons_s=horizons_s)
    seen, _ = envs.reset(seed=0)
    for _ in range(12):
        seen = envs.step(follow(seen))[0]
    view, zones, past = envs.simulation.view(1), envs.zones, envs.simulation.nights[1].history.forecast

    def total(points, weights=None):
        return np.bincount(zones.of_cell[view.city.cell_of(points)], weights, len(zones))

    drivers, busy, ahead_s = view.drivers, view.busy, past.orders.arrived_s - view.now_s
    bound = np.where(np.isnan(drivers.target), drivers.position, drivers.target)
    expected = [*map(total, (view.orders.origin, bound, busy.free_at, view.recent(1800).origin)), [0.5] * len(zones)]
    expected += [total(busy.free_at, busy.free_in_s <= each) for each in horizons_s]
    expected += [
        total(past.orders.origin, past.orders.fare * (ahead_s > 0) * (ahead_s <= each) / 20) for each in horizons_s
    ]
    assert all(np.any(row) for row in expected)
    np.testing.assert_allclose(envs.state(features, horizons_s)[1], expected, rtol=1e-6)
    np.testing.assert_allclose(np.delete(seen[1], 4, 0), np.log1p(np.delete(expected, 4, 0)), rtol=1e-6)
    km = view.city.straight_km(*zones.centers[envs.adjacency])
    assert set(envs.adjacency[0]) == set(range(len(zones)))
    assert km.max() < 2 * view.rules.radius_km


class Level(dds.Forecast):
    def expected(self, view, horizon_s, after_s=0):
        return np.full(len(self.city.cells), horizon_s / 3600)


def test_the_zones_forecast_is_the_scenarios(market):
    def first_hour(night):
        envs = make_vec(market, "fleet", zone_km=3, features=["forecast", "revenue"], horizons_s=[3600], scaled=False)
        return envs.reset(options={"nights": [night]})[0][0]

    made, zones = market.night(0), market.city.zones(3)
    usual, perfect, noisy, own = (
        first_hour(choice.given_to(made))
        for choice in (ForecastChoice(), ForecastChoice("perfect"), ForecastChoice(noise=1), ForecastChoice(Level))
    )
    coming = made.orders.take((made.orders.arrived_s > 0) & (made.orders.arrived_s <= 3600))
    zone = zones.of_cell[market.city.cell_of(coming.origin)]
    np.testing.assert_allclose(perfect, [np.bincount(zone, each, len(zones)) for each in (None, coming.fare)], 1e-6)

    view, some = dds.make_view(now_s=0, scenario=market), usual[0] > 0
    exact, misled = (
        zones.total(night.history.forecast.expected(view, 3600))[some]
        for night in (made, ForecastChoice(noise=1).given_to(made))
    )
    np.testing.assert_allclose(noisy[:, some] / usual[:, some], [misled / exact] * 2, 1e-5)

    fares = made.history.forecast.orders.fare
    np.testing.assert_allclose(own[0], np.bincount(zones.of_cell))
    assert (own[1] / own[0] >= fares.min() - 1e-3).all() and (own[1] / own[0] <= fares.max()).all()


def test_a_perfect_forecast_is_cheating_and_reaches_only_unseen_nights(market):
    perfect, options = market.changed({"forecast": "perfect"}), {"features": ["forecast"]}
    envs = make_vec(perfect, "fleet", 2, "unseen", **options)
    assert play(envs, lambda seen: seen[:, 0], seed=0)[1][-1]["scores"]["cheating"].all()
    strategy = as_strategy(lambda seen: seen[:, 0], envs)
    assert envs.result(1).orders.equals(dds.simulate(perfect, strategy, seed=1).orders)
    assert not envs.result(1).orders.equals(dds.simulate(market, strategy, seed=1).orders)
    np.testing.assert_equal(*(make_vec(each, **options).reset(seed=0) for each in (perfect, market)))


@given(st.integers(0, 10**6))
def test_the_cheapest_flow_is_scipys_assignment_of_single_drivers(seed):
    rng = np.random.default_rng(seed)
    supply, demand = rng.integers(1, 5, rng.integers(1, 7)), rng.integers(1, 5, rng.integers(1, 7))
    km = np.where(rng.random((len(supply), len(demand))) < 0.2, np.inf, rng.integers(1, 9, (len(supply), len(demand))))
    flow = cheapest_flow(km, supply.copy(), demand.copy())
    single = np.minimum(km, 1e6).repeat(supply, 0).repeat(demand, 1)
    best = single[linear_sum_assignment(single)]
    assert (flow.sum(), (flow * np.minimum(km, 1e6)).sum()) == ((best < 1e6).sum(), best[best < 1e6].sum())
    assert flow.min() >= 0 and (flow.sum(1) <= supply).all() and (flow.sum(0) <= demand).all()


def test_drivers_can_be_sent_to_any_target(market):
    envs = make_vec(market, "drivers", 2, "unseen", padded=False, action="target", observation=None)
    play(envs, lambda seen: np.tile(market.city.center, (len(seen["driver"]), 1)), seed=0)
    expected = dds.simulate(market, mover(lambda view: dds.Moves(view.drivers.id, view.city.center)), seed=1)
    assert envs.result(1).orders.equals(expected.orders)


def test_the_pairs_are_a_views(market):
    envs, compared = make_vec(market, "matching", 2, padded=False, nearest=99), 0
    seen, _ = envs.reset(seed=0)
    for _ in range(120):
        view, own = envs.simulation.view(1), seen["night"] == 1
        pairs = view.pairs()
        pairs = pairs.take(np.lexsort((pairs.driver, pairs.pickup_km, pairs.order)))
        assert seen["order"][own].tolist() == view.orders.id[pairs.order].tolist()
        assert seen["driver"][own].tolist() == view.drivers.id[pairs.driver].tolist()
        expected = {name: getattr(pairs, name) for name in PAIR_FEATURES[:5]}
        expected |= {name: getattr(view.orders, name)[pairs.order] for name in ("fare", "waited_s")}
        expected["idle_s"] = view.drivers.idle_s[pairs.driver]
        expected["destination_north_km"] = view.city.to_plane(view.orders.destination[pairs.order])[:, 1]
        for name, values in expected.items():
            np.testing.assert_allclose(seen["observation"][own, COLUMN[name]], values, 1e-4, 1e-4, err_msg=name)
        seen, compared = envs.step(likeliest(seen))[0], compared + len(pairs)
    assert compared > 100


def test_the_weights_decide_the_assignment_and_a_crowd_keeps_each_orders_nearest():
    made = night([order(km=0), order(km=1), order(km=2)], [shift(0.1), shift(1.1), shift(2.1)])
    envs = make_vec(scenario(), "matching", size=4)
    seen, _ = envs.reset(options={"nights": [made]})
    assert list(zip(seen["order"][0], seen["driver"][0], strict=True)) == [(0, 0), (0, 1), (1, 1), (2, 2)]
    assert envs.step([[0.4, 1, 0.5, 0]])[1] == 1
    assert envs.simulation.busy.id.tolist() == [1]


class Nearest(Policy):
    controls = MatchingControls()

    def act(self, observation):
        self.record(width=len(observation["mask"]))
        return 10 - observation["observation"][..., COLUMN["pickup_km"]]


def test_a_policy_with_its_environments_options_sees_as_many_pairs():
    crowded = dds.load(
        "night-city", {"duration": "10 min", "orders.count": 300, "drivers.count": 300, "drivers.shift_start": "0 s"}
    )
    envs = make_vec(crowded, "matching", nights="unseen")
    play(envs, Nearest().act, seed=0)
    result = dds.simulate(crowded, Nearest())
    assert result.scores["width"] == envs.single_action_space.shape[0] == 8 * 60
    assert result.orders.equals(envs.result(0).orders)

    first = crowded.night(0)
    without_history = dds.simulate(replace(first, history=replace(first.history, starts=[])), Nearest())
    unpadded = as_strategy(lambda seen: 10 - seen["observation"][:, 0], make_vec(crowded, "matching", padded=False))
    assert without_history.orders.equals(dds.simulate(first, unpadded).orders)


def test_a_policy_plays_only_on_its_own_side_of_a_sum(market):
    follower = as_strategy(follow, make_vec(market, "fleet"))
    for misplaced, words in [(Hotspot() + Nearest(), "only matches"), (follower + Hotspot(), "only repositions")]:
        with pytest.raises(dds.InputError, match=words):
            dds.simulate(market, misplaced)
    with pytest.raises(dds.InputError, match="only matches"):
        make_vec(market, "matching", mover=Nearest())

    envs = make_vec(market, "matching", nights="unseen", mover=follower)
    play(envs, Nearest().act, seed=0)
    both = dds.simulate(market, Nearest() + follower)
    assert both.orders.equals(envs.result(0).orders)
    assert both.scores["width"] == envs.single_action_space.shape[0]


@pytest.mark.parametrize(("kind", "policy"), [("fleet", follow), ("matching", likeliest)])
def test_an_action_may_be_a_tensor_with_a_gradient(market, kind, policy):
    import torch

    def network(seen):
        return torch.tensor(policy(seen), requires_grad=True)

    envs, env = make_vec(market, kind, nights="unseen"), dds.envs.Env(market, kind, "unseen")
    expected = dds.simulate(market, as_strategy(policy, envs)).orders
    play(envs, network, seed=0)
    assert envs.result(0).orders.equals(expected)
    assert dds.simulate(market, as_strategy(network, envs)).orders.equals(expected)
    env.reset(seed=0)
    ones = torch.ones(env.action_space.shape, requires_grad=True)
    assert env.step(ones)[1] >= 0
    assert dds.simulate(market, as_strategy(lambda _: ones, env)).scores["served"] > 0


class Choosy(Policy, dds.Learner):
    """Its training seed is the longest pickup that it takes, in km, less one."""

    controls = MatchingControls()
    default_episodes = validation_nights = 1

    def train(self, history):
        yield {"km": self.training.seed + 1}

    def load(self, checkpoint):
        self.km = checkpoint["km"]

    def act(self, observation):
        return self.km - observation["observation"][..., COLUMN["pickup_km"]]


def test_a_policy_may_be_a_learner(market, tmp_path):
    dds.train(market, Choosy, out=tmp_path / "choosy.npz", seed=1)
    assert 1 < dds.simulate(market, Choosy(model=str(tmp_path / "choosy.npz"))).orders.pickup_km.max() < 2
    with pytest.raises(dds.InputError, match="name the policy first"):
        type("Backwards", (dds.Learner, Policy), {})


@pytest.mark.parametrize("kind", ["fleet", "drivers", "matching"])
@pytest.mark.parametrize("returned", [None, np.nan, np.zeros(99)])
def test_a_reward_that_is_no_number_is_refused(market, kind, returned):
    envs = make_vec(market, kind, reward=lambda *_: returned)
    envs.reset(seed=0)
    with pytest.raises(dds.RuleError, match="reward must return a finite number"):
        envs.step(envs.action_space.sample())


def test_bad_options_and_actions_are_named(market):
    for kind, options, words in [
        ("flet", {}, "fleet"),
        ("fleet", {"zone": 3}, "zone_km"),
        ("fleet", {"num_envs": 0}, "num_envs"),
        ("fleet", {"threads": 0}, "threads"),
        ("fleet", {"every_s": "5 min"}, "every_s"),
        ("fleet", {"features": ["revenu"]}, "revenue"),
        ("fleet", {"features": "idle"}, "lists"),
        ("fleet", {"nights": "test"}, "nights"),
        ("fleet", {"matcher": "neerest"}, "nearest"),
        ("drivers", {"size": 3}, "size"),
        ("matching", {"reward": "fares"}, "reward"),
        ("fleet", {"every_s": None}, "every_s"),
        ("drivers", {"padded": "no"}, "True or False"),
        ("matching", {"nearest": None}, "nearest"),
        ("matching", {"size": 2.5}, "whole number"),
    ]:
        with pytest.raises(dds.InputError, match=words):
            make_vec(market, kind, **options)
    with pytest.raises(dds.InputError, match="pay"):
        make_vec(scenario(), reward="profit")
    for kind in ("fleet", "drivers", "matching"):
        envs = make_vec(scenario(orders__count=500, drivers={"count": 3, "places": [{"at": at(0)}]}), kind, 2)
        with pytest.raises(RuntimeError, match="reset"):
            envs.step(envs.action_space.sample())
        with pytest.raises(dds.InputError, match="seed"):
            envs.reset(seed=[1])
        for options, words in [({"nights": [0, 1]}, "seed="), ({"night": None}, "only nights")]:
            with pytest.raises(dds.InputError, match=words):
                envs.reset(options=options)
        envs.reset(seed=0)
        with pytest.raises(dds.RuleError):
            envs.step(envs.single_action_space.sample())


def test_the_manuals_ppo_trains_and_plays_as_a_strategy(tmp_path, monkeypatch):
    pytest.importorskip("stable_baselines3")
    page = (Path(__file__).parents[2] / "docs/how-to/environments.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    Path("ppo.py").write_text(page.split("# ppo.py\n")[1].split("```")[0].replace("3_000_000", "1"))
    trained = runpy.run_path("ppo.py", run_name="__main__")["ppo"]
    assert [episode["l"] for episode in trained.ep_info_buffer] == [120] * 64
    assert dds.simulate("night-city", "ppo.py:model=ppo.zip").scores["reposition_km"] > 0
