"""Every learner, on a toy city whose orders all come from one hotspot that is out of the drivers' reach."""

import subprocess
import sys

import numpy as np
import pytest
import stories
from stories import at

import dds
from dds.learning.learner import Training
from dds.learning.model import read_model
from dds.learning.training import last_path, train
from dds.strategies.deep_dispatch import DeepDispatch
from dds.strategies.rld3.settings import DDPG, MADDPG, MADDPGRND, MAMFRL, RLD3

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


def trainer_of(learner, scenario):
    from dds.strategies.rld3.trainer import Trainer

    learner.training = Training(10)
    learner.prepare(scenario.history())
    return Trainer(learner, scenario.history())


@pytest.mark.parametrize("kind", [RLD3, DDPG, MADDPG, MADDPGRND, MAMFRL, DeepDispatch])
def test_every_learner_finds_the_hotspot(kind, tmp_path):
    options = QUICK | {"hold": "2 min", "gamma": 0.9} | ({"groups": 1} if kind is RLD3 else {})
    model = train(kind(**options), toy(), tmp_path / "m.npz", episodes=60)
    assert served(toy(), kind(model=str(model))) > 2 * served(toy(), "random-walk:oriented=false") + 2


def test_the_papers_settings_are_one_option_away_and_yield_to_those_given():
    paper = RLD3(paper=True, batch=32)
    assert (paper.hold, paper.gamma, paper.learning_rate, paper.explore, paper.batch) == (0, 0.95, 0.01, 100, 32)
    assert (paper.window, paper.update_every, paper.update_rate, paper.replay) == (60, 60, 0.01, 1_200_000)


def test_training_rewards_are_those_of_dds_agents():
    scenario = toy()
    trainer = trainer_of(RLD3(paper=True), scenario)
    [(result, episode)] = trainer.rollout.play([scenario.history().night(0)], at_random=True)
    simulation, rewards, before, actions = dds.Simulation(scenario.history().night(0)), [], None, None
    while simulation.advance():
        simulation.match()
        view = simulation.view()
        if before:
            rewards += dds.agents.reward(before, actions, view).tolist()
        if not simulation.repositioning:
            break
        before, actions = view, episode.rows.action[episode.decision == round(view.now_s / 60)]
        simulation.move(dds.agents.moves(view, actions))
    assert simulation.result().scores["served"] == result.scores["served"] > 0
    before_the_end = np.count_nonzero(episode.decision < 39)
    assert episode.reward[:before_the_end] == pytest.approx(rewards[:before_the_end])


def test_the_buffer_gives_each_network_whole_transitions_of_its_own_drivers_and_forgets_the_oldest():
    scenario = toy()
    trainer = trainer_of(RLD3(groups="each", others="everyone", clusters=0, hold="0 s", replay=70), scenario)
    for number in range(4):
        [(_, episode)] = trainer.rollout.play([scenario.history().night(number)], at_random=True)
        episode.reward[:] = number
        trainer.buffer.add(episode, 1.0)
        assert trainer.buffer.ready()
    batch = trainer.buffer.sample(500, trainer.generator)
    assert batch.reward.unique().tolist() == [2, 3]
    for driver in range(3):
        assert (batch.driver[driver] == driver).all()
        for side in (batch.now, batch.next):
            assert torch.equal(side.shared[driver].view(500, 3, 29)[:, driver, :22], side.own[driver])
    later = (batch.next.own - batch.now.own)[..., dds.agents.TIME]
    assert later.numpy() == pytest.approx(0.1 * batch.goes_on[..., 0].numpy(), abs=0.01)


def test_actions_are_drawn_from_the_softmax_of_the_allowed_logits():
    from dds.strategies.networks import seeded
    from dds.strategies.rld3.policy import gumbel_softmax, masked

    logits = torch.tensor([1.0, 2, 3, 4, 50, 50, 50]).log().expand(1, 20_000, 7)
    draws = gumbel_softmax(masked(logits, torch.tensor([1.0, 1, 1, 1, 0, 0, 0])), seeded(0))
    assert draws.mean(1)[0].tolist() == pytest.approx([0.1, 0.2, 0.3, 0.4, 0, 0, 0], abs=0.01)


def test_stacked_networks_and_adam_agree_with_torchs_own():
    from dds.strategies.networks import MLP, Adam, seeded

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
    from dds.strategies.networks import seeded
    from dds.strategies.rld3.zone_policy import ZonePolicy

    scenario = toy(city__radius="20 km")
    policy = ZonePolicy(scenario.history(), 2.5, 1800, 8, seeded(0))
    policy.q = lambda features: -features[..., :1] + 0.01 * features[..., 10:11]  # shun supply, and go far
    [(seen, choices)] = policy.choose([dds.make_view(drivers=[at(0)] * 6, scenario=scenario, now_s=0)])
    assert np.expm1(seen[0, :, 0]) == pytest.approx([5] * 7)
    assert len(set(choices.tolist())) > 1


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
    code = "import sys, dds.strategies.deep_dispatch, dds.strategies.rld3.settings; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
