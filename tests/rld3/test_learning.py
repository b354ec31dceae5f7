"""Every learner, on a toy city whose orders all come from one hotspot that is out of the drivers' reach."""

import subprocess
import sys
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
import stories
from hypothesis import given
from hypothesis import strategies as st
from stories import at

import dds
from dds.learning.learner import Training
from dds.learning.model import read_model
from dds.learning.training import last_path, train
from dds.strategies.deep_dispatch import DeepDispatch
from dds.strategies.rld3 import DDPG, MADDPG, MADDPGRND, MAMFRL, RLD3

torch = pytest.importorskip("torch")
QUICK = {"hidden": 32, "batch": 64, "learning_rate": 0.005, "update_every": 3, "update_rate": 0.05, "explore": 20}


def toy(**changes):
    values = {
        "duration": "40 min",
        "step": "1 min",
        "city__radius": "7 km",
        "matching": {"radius": "3 km", "inner_radius": "2 km"},
        "travel__empty_speed": "30 km/h",
        "travel__loaded_speed": "120 km/h",
        "orders": {
            "count": 40,
            "origins": [{"at": list(at(3)), "spread": "0.3 km"}],
            "destinations": [{"at": list(at(-3)), "spread": "1.5 km"}],
            "max_wait": "2 min",
        },
        "drivers": {"count": 3, "places": [{"at": list(at(-3)), "spread": "1.5 km"}], "move_cost": 0.1},
    }
    return stories.scenario(**values | changes)


def served(scenario, strategy):
    return np.mean([dds.simulate(scenario, strategy, seed=seed).scores["served"] for seed in range(5)])


def trainer_of(learner, scenario, episodes=10):
    learner.training = Training(episodes, device="cpu")
    learner.prepare(scenario.history())
    package = "rld3" if isinstance(learner, RLD3) else "deep_dispatch"
    return import_module(f"dds.strategies.{package}.trainer").Trainer(learner, scenario.history())


@pytest.mark.parametrize("kind", [RLD3, DDPG, MADDPG, MADDPGRND, MAMFRL, DeepDispatch])
def test_every_learner_finds_the_hotspot(kind, tmp_path):
    options = QUICK | {"hold": "2 min", "gamma": 0.9} | ({"groups": 1} if kind is RLD3 else {})
    model = train(kind(**options), toy(), tmp_path / "m.npz", episodes=60)
    assert served(toy(), kind(model=str(model))) > 2 * served(toy(), "random-walk:oriented=false") + 2


def test_the_papers_settings_are_one_option_away_and_yield_to_those_given():
    paper = RLD3(paper=True, batch=32)
    assert (paper.hold, paper.gamma, paper.learning_rate, paper.explore, paper.batch) == (0, 0.95, 0.01, 100, 32)
    assert (paper.window, paper.update_every, paper.update_rate, paper.replay) == (60, 60, 0.01, 1_200_000)


def test_the_paper_has_20000_updates_and_the_defaults_a_tenth_of_them(night_city):
    def updates(learner, episodes):
        trainer, made = trainer_of(learner, night_city, episodes), []
        trainer.play = lambda nights, at_random: dict.fromkeys(["served", "reposition_km"], np.zeros(1))
        trainer.history, trainer.ready = SimpleNamespace(night=lambda number: night), lambda: True
        trainer.update = lambda: made.append(1) or torch.zeros(2)
        assert list(trainer.checkpoints())[-1]["episode"] == episodes
        return len(made)

    night = night_city.night(0)
    assert [updates(RLD3(paper=True), 1000), updates(RLD3(), 1000), updates(RLD3(), 45)] == [20_000, 2000, 900]


def test_training_rewards_are_those_of_the_drivers_environment():
    trainer, night, added = trainer_of(RLD3(paper=True), toy()), toy().history().night(0), []
    trainer.replay.add = lambda *parts: added.extend(parts)
    trainer.play([night], at_random=True)
    played, _, _, action, reward, _ = added
    envs, paid = dds.envs.make_vec(toy(), "drivers", padded=False), np.zeros(3)
    envs.reset(options={"nights": [night]})
    for state in range(39):
        paid += envs.step(action[played.state == state])[-1]["rewards"][0]
    last = envs.step(action[played.state == 39])[-1]
    paid += 50 * last["matches"][0]
    assert last["scores"]["served"] == played.matches.sum() > 0
    reward = np.where(played.state < 39, reward, 50 * played.matches)
    assert np.bincount(played.driver, reward) == pytest.approx(paid)


def test_the_replay_gives_each_network_whole_transitions_of_its_own_drivers_and_forgets_the_oldest():
    history = toy().history()
    trainer = trainer_of(RLD3(groups="each", others="everyone", clusters=0, hold="0 s", replay=140), toy())
    for number in range(4):
        trainer.reward = lambda played, *_, number=number: np.full(len(played), 50.0 * number)
        trainer.play([history.night(number), history.night(4 + number)], at_random=True)
        assert trainer.ready()
    batch = trainer.replay.sample(500, trainer.generator)
    assert batch.reward.unique().tolist() == [2, 3]
    for driver in range(3):
        assert (batch.driver[driver] == driver).all()
        for side in (batch.now, batch.next):
            seen = side.shared[driver].view(500, 3, 29)[:, driver, :22]
            torch.testing.assert_close(3 * seen, side.own[driver, :, :22], rtol=2e-3, atol=1e-6)  # half precision
    later = (batch.next.own - batch.now.own)[..., dds.agents.TIME]
    assert later.numpy() == pytest.approx(0.1 * batch.goes_on[..., 0].numpy(), abs=0.01)


@given(st.integers(1, 20), st.lists(st.integers(0, 30), min_size=1, max_size=8))
def test_a_replay_keeps_the_latest_rows_and_takes_memory_as_they_come(capacity, counts):
    from dds.strategies.rl.replay import ReplayBuffer

    replay = ReplayBuffer(capacity, torch.device("cpu"))
    for count in counts:
        replay.add(number=replay.added + np.arange(count))
        kept = torch.arange(replay.added - len(replay), replay.added)
        assert torch.equal(replay.take("number", kept), kept)
        assert len(replay.columns["number"]) <= 3 * len(replay)


@pytest.mark.parametrize("kind", [RLD3, MADDPGRND, MAMFRL, DeepDispatch])
def test_an_update_could_be_replayed_as_a_cuda_graph(kind):
    """A graph repeats the operations that it saw once, on the same tensors, so a trace of one update stands for it."""
    from torch.fx.experimental.proxy_tensor import make_fx

    def weights_after(replayed):
        trainer = trainer_of(kind(hidden=8, batch=8), toy())
        trainer.play([toy().history().night(0)], at_random=True)
        assert trainer.ready()
        update = make_fx(lambda: trainer.update())() if replayed else trainer.update  # a trace cannot wait for a value
        losses = [update().tolist() for _ in range(4 - replayed)]
        return losses[-1], trainer.playable()

    np.testing.assert_equal(weights_after(True), weights_after(False))


@pytest.mark.parametrize("kind", [RLD3, DeepDispatch])
def test_validation_on_the_loop_scores_as_scored_runs_do(kind, tmp_path):
    model = read_model(train(kind(hidden=8, batch=8), toy(), tmp_path / "m.npz", 1))
    for name in model.checkpoint:
        if name.startswith("actor/layers.2"):
            model.checkpoint[name] *= 1e8  # so that no choice is left to chance
    learner, history = kind().with_model(model), toy().history().validation
    scores, one_by_one = learner.play_validation(history), dds.Learner.play_validation(learner, history)
    assert scores["reposition_km"] > 0
    assert scores == pytest.approx({name: one_by_one[name] for name in scores}, nan_ok=True)


def test_actions_are_drawn_from_the_softmax_of_the_allowed_logits():
    from dds.strategies.rl.networks import seeded
    from dds.strategies.rld3.policy import gumbel_softmax, masked

    logits = torch.tensor([1.0, 2, 3, 4, 50, 50, 50]).log().expand(1, 20_000, 7)
    draws = gumbel_softmax(masked(logits, torch.tensor([1.0, 1, 1, 1, 0, 0, 0])), seeded(0))
    assert draws.mean(1)[0].tolist() == pytest.approx([0.1, 0.2, 0.3, 0.4, 0, 0, 0], abs=0.01)


def test_stacked_networks_and_adam_agree_with_torchs_own():
    from dds.strategies.rl.networks import MLP, Adam, seeded

    stack, x = MLP([3, 4, 2], seeded(0), stack=2), torch.randn(2, 9, 3, generator=seeded(1))
    plain = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.GELU(), torch.nn.Linear(4, 2))
    for theirs, ours in zip(plain[::2], stack.layers, strict=True):
        theirs.load_state_dict({"weight": ours.weight[1].T, "bias": ours.bias[1, 0]})
    adam, reference = Adam(stack, 0.01), torch.optim.Adam(plain.parameters(), 0.01)
    for _ in range(5):
        adam.minimise(stack.joined([x[..., :1], x[..., 1:]]).square().sum())
        reference.zero_grad()
        plain(x[1]).square().sum().backward()
        reference.step()
    assert torch.allclose(stack(x)[1], plain(x[1]), atol=1e-5)


def test_deep_dispatch_counts_each_driver_it_sends_before_the_next_chooses():
    from dds.strategies.deep_dispatch.policy import Policy
    from dds.strategies.rl.networks import seeded

    scenario, rng = toy(city__radius="20 km"), np.random.default_rng(0)
    policy = Policy(scenario.history(), 2.5, 1800, 8, seeded(0))
    policy.q = lambda features: -features[..., :1] + 0.01 * features[..., 10:11]  # shun supply, and go far
    view = dds.make_view(drivers=[at(*km) for km in rng.normal(0, 4, (150, 2))], scenario=scenario, now_s=0)
    forced = np.where(rng.random(150) < 0.2, rng.integers(7, size=150), -1)
    seen, choices = policy.choose(view, view.drivers, forced)

    zones = policy.map.zones.of_cell[view.drivers.cell]
    for turn, targets in enumerate(policy.map.targets[zones]):
        supply = policy.map.near[np.delete(zones, turn)][:, targets].sum(axis=0)
        assert np.expm1(seen[turn, :, :2]) == pytest.approx(supply, rel=1e-5)
        assert choices[turn] == (policy.q(seen[turn]).argmax() if forced[turn] < 0 else forced[turn])
        zones[turn] = targets[choices[turn]]


@pytest.mark.parametrize("kind", [MADDPGRND, DeepDispatch])
def test_training_repeats_itself_and_resumes_with_its_optimisers(kind, tmp_path):
    learner = kind(hidden=8, batch=8, update_every=20)
    first, second = (read_model(last_path(train(learner, toy(), tmp_path / name, 3))) for name in ("a.npz", "b.npz"))
    assert all(np.array_equal(value, second.checkpoint[name]) for name, value in first.checkpoint.items())
    resumed = read_model(last_path(train(learner, toy(), tmp_path / "a.npz", 5)))
    assert [row["episode"] for row in resumed.about["curve"]] == [3, 5]
    counts = [value for name, value in resumed.checkpoint.items() if "adam" in name and not value.shape]
    assert set(map(int, counts)) == {5 * 40 // 20}


@pytest.mark.parametrize("kind", [RLD3, DeepDispatch])
@pytest.mark.parametrize("changes", [{"orders__count": 0}, {"drivers__shift_start": {"mean": "2 h", "sd": "0 s"}}])
def test_training_survives_nights_with_no_orders_or_no_idle_drivers(kind, changes, tmp_path):
    model = train(kind(hidden=8, batch=8, update_every=20), toy(**changes), tmp_path / "m.npz", 2)
    assert served(toy(**changes), kind(model=str(model))) == 0


def test_the_bundled_model_beats_staying_and_takes_any_fleet(night_city):
    result = dds.simulate(night_city, "rld3:model=night-city", seed=0)
    assert result.scores["served"] > 1.4 * dds.simulate(night_city, "stay", seed=0).scores["served"]
    assert dds.simulate(night_city, "rld3:model=night-city", seed=0).orders.equals(result.orders)
    larger = dds.load("night-city", {"drivers.count": 80})
    assert dds.simulate(larger, "rld3:model=night-city", seed=0).scores["served"] > result.scores["served"]


def test_a_model_that_does_not_fit_its_options_is_refused(night_city):
    with pytest.raises(dds.InputError, match="does not fit these options"):
        dds.simulate(night_city, "rld3:model=night-city:hidden=8")


def test_a_device_that_is_not_there_is_refused(tmp_path):
    with pytest.raises(dds.InputError, match="try auto, cpu or cuda"):
        train(RLD3(), toy(), tmp_path / "m.npz", 1, device="abacus")


def test_the_learners_are_listed_without_torch():
    code = "import sys, dds.strategies.deep_dispatch, dds.strategies.rld3; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
