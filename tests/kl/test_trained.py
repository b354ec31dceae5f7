"""The three learners, from training to a scored run."""

import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
import shapely
from maps import Map
from stories import scenario

import dds
from dds.learning.model import read_model
from dds.learning.training import last_path, train
from dds.strategies.kl import IL, KL
from dds.strategies.mdp import MDP

needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="needs the extra rl")
each_learner = pytest.mark.parametrize("kind", [MDP, pytest.param(KL, marks=needs_torch)])
SMALL = {"side": 5, "spread": 1, "steps": 24, "per_step": 60}


@pytest.fixture(scope="module")
def particles():
    changes = {f"orders.options.{name}": value for name, value in SMALL.items()}
    return dds.load("particles-low", changes | {"duration": "4 h", "drivers.count": 25, "city.radius": "9 km"})


def trained(learner, world, folder, episodes, seed=0):
    return type(learner)(model=str(train(learner, world, folder / "model.npz", episodes, seed, "cpu")))


def mean(world, strategy, score):
    return np.mean([dds.simulate(world, strategy, seed).scores[score] for seed in range(8)])


@each_learner
def test_it_learns_to_beat_the_plain_rules(kind, particles, tmp_path):
    learner = trained(kind(), particles, tmp_path, 40)
    for score in ("income", "served"):
        assert mean(particles, learner, score) > 1.05 * mean(particles, "nearest", score)
        assert mean(particles, learner, score) > mean(particles, "highest-fare", score)


@needs_torch
def test_a_heavy_kl_term_lowers_the_measured_divergence(particles, tmp_path):
    def measured(weight):
        out = train(KL(kl_weight=weight), particles, tmp_path / f"{weight}.npz", 21)
        return read_model(last_path(out)).checkpoint["curve/divergence"]

    assert measured(3) < measured(0)


def learnt(learner, world, folder, seed):
    checkpoint = read_model(train(learner, world, folder / f"{learner}{seed}.npz", 1, seed)).checkpoint
    return checkpoint["values" if isinstance(learner, MDP) else "q/out"].tolist()


@needs_torch
def test_il_is_kl_without_its_term(particles, tmp_path):
    il, without, kl = (learnt(each, particles, tmp_path, 0) for each in (IL(), KL(kl_weight=0), KL()))
    assert il == without != kl


@each_learner
def test_each_training_seed_gives_another_model(kind, particles, tmp_path):
    assert learnt(kind(), particles, tmp_path, 0) != learnt(kind(), particles, tmp_path, 1)


@each_learner
def test_training_goes_on_from_its_last_checkpoint(kind, particles, tmp_path):
    out, said = train(kind(), particles, tmp_path / "model.npz", 1), []
    train(kind(), particles, out, 2, say=said.append)
    assert said == ["Resuming after episode 1"]
    assert [row["episode"] for row in read_model(last_path(out)).about["curve"]] == [1, 2]


@each_learner
@pytest.mark.parametrize(
    "changes",
    [
        {"drivers__count": 0},
        {"orders__count": 0},
        {"fare": {"base": 0}},
        {"duration": "10 s"},
        {"step": "25 min"},
        {"step": "70 s", "drivers__shift_start": "20 min", "drivers__shift_length": "15 min"},
        {"city__radius": "1 m"},
        {"drivers__count": 3000},
    ],
    ids=str,
)
def test_it_trains_and_plays_on_odd_scenarios(kind, changes, tmp_path):
    world = scenario(**{"orders__count": 30, "drivers__count": 5, "step": "2 min", "city__radius": "6 km"} | changes)
    learner = trained(kind(), world, tmp_path, 1)
    assert all(np.isfinite(value).all() for value in learner.trained_model().checkpoint.values())
    served, plain = (dds.simulate(world, each).scores["served"] for each in (learner, "batch"))
    assert served == pytest.approx(plain, rel=0.35)


@each_learner
@pytest.mark.parametrize("mover", ["mpc", "lookahead"])
def test_it_matches_while_another_strategy_repositions(kind, mover, tmp_path):
    world = dds.load("night-city", {"duration": "1 h", "orders.count": 60, "drivers.shift_start": "0 s"})
    model = trained(kind(), world, tmp_path, 1).model
    alone, joined = (dds.simulate(world, f"{kind.__name__.lower()}:model={model}{end}") for end in ("", f"+{mover}"))
    assert alone.scores["reposition_km"] == 0 < joined.scores["reposition_km"]


def test_the_modules_import_without_torch():
    code = "import sys, dds.strategies.kl, dds.strategies.mdp; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@each_learner
def test_it_trains_and_plays_where_a_river_parts_the_city(kind, tmp_path):
    land = Map(tmp_path)
    city = land.circle(5) | {"blocked": land.geojson(shapely.box(-1.5, -20, 1.5, 20)), "resolution": 8}
    world = land.load(city, duration="1 h", step="2 min", orders={"count": 30}, drivers={"count": 10})
    assert dds.simulate(world, trained(kind(), world, tmp_path, 1)).scores["served"] > 0
