import json
from enum import Enum
from typing import ClassVar

import numpy as np
import pytest
from click.testing import CliRunner
from stories import at, scenario

import dds
from dds.cli.main import main
from dds.learning.model import Model, read_model, write_model
from dds.learning.training import curve_path, last_path, train

TOY = scenario(
    orders={"count": 30, "origins": [{"at": at(10)}], "destinations": [{"at": at(10)}]},
    drivers={"count": 3, "places": [{"at": at(-10)}]},
)


class Guess(dds.Learner):
    """Tries a place to wait in each episode. The third is the right one."""

    places: list[float] = [-10, 0, 10, -5, -15]  # noqa: RUF012
    default_episodes = 5
    validation_nights = 1
    stop_at: ClassVar[int | None] = None

    def train(self, history):
        for episode in range(self.training.done, self.training.episodes):
            if episode == self.stop_at:
                raise KeyboardInterrupt
            self.steps = getattr(self, "steps", 0) + 1
            yield {"to": np.array(at(self.places[episode])), "resume/steps": self.steps, "loss": 1 / self.steps}

    def load(self, checkpoint):
        self.to, self.steps = checkpoint["to"], checkpoint.get("resume/steps")

    def reposition(self, view):
        return dds.Moves(view.drivers.id, self.to)


@pytest.fixture
def out(tmp_path):
    return train(Guess(), TOY, tmp_path / "guess.npz")


def test_the_best_model_and_the_last_are_kept(out):
    assert (read_model(out).about["episode"], read_model(last_path(out)).about["episode"]) == (3, 5)
    assert dds.simulate(TOY, Guess(model=str(out))).scores["served"] > 15
    assert dds.simulate(TOY, Guess(model=str(last_path(out)))).scores["served"] == 0
    assert "resume/steps" not in read_model(out).checkpoint


def test_an_interrupted_training_resumes_to_the_same_curve(out, tmp_path, monkeypatch):
    monkeypatch.setattr(Guess, "stop_at", 4)
    with pytest.raises(KeyboardInterrupt):
        train(Guess(), TOY, tmp_path / "again.npz")
    monkeypatch.setattr(Guess, "stop_at", None)
    rows = []
    again = train(Guess(), TOY, tmp_path / "again.npz", progress=rows.append)
    assert [row["episode"] for row in rows] == [5]
    assert curve_path(again).read_text() == curve_path(out).read_text()
    assert read_model(again).about["episode"] == 3


def test_another_training_moves_the_old_model_aside(out):
    before = out.read_bytes()
    train(Guess(), TOY, out, seed=1)
    assert out.with_name("guess.old1.npz").read_bytes() == before
    assert read_model(out).about["seed"] == 1


def test_a_file_that_is_no_model_is_never_overwritten(tmp_path):
    (tmp_path / "trips.csv").write_text("precious")
    with pytest.raises(dds.InputError, match="not a DDS model"):
        train(Guess(), TOY, tmp_path / "trips.csv")
    assert (tmp_path / "trips.csv").read_text() == "precious"


def test_a_model_for_another_city_or_none_at_all_is_refused(out, night_city):
    with pytest.raises(dds.InputError, match="another city"):
        dds.simulate(night_city, Guess(model=str(out)))
    with pytest.raises(dds.InputError, match="dds train"):
        dds.simulate(TOY, Guess())


@pytest.mark.parametrize(
    "damage", [lambda data: data[:200], lambda data: b"", lambda data: data.replace(b"Guess", b"Gu3ss")]
)
def test_a_damaged_model_is_refused(out, damage):
    out.write_bytes(damage(out.read_bytes()))
    with pytest.raises(dds.InputError, match="damaged"):
        read_model(out)


def rewritten(out, header=None, **arrays):
    with np.load(out) as archive:
        entries = dict(archive)
    text = json.dumps(json.loads(entries["dds.json"].tobytes()) | (header or {}))
    np.savez(out, **entries | {"dds.json": np.frombuffer(text.encode(), np.uint8)} | arrays)
    return out


def test_a_pickle_in_a_model_is_not_loaded_and_a_newer_format_is_named(out):
    with pytest.raises(dds.InputError, match="upgrade DDS"):
        read_model(rewritten(out, {"format": 2}))
    with pytest.raises(dds.InputError, match="damaged"):
        read_model(rewritten(out, {"format": 1}, array0=np.array([{}], dtype=object)))


def test_without_history_it_says_how_to_give_some(tmp_path):
    with pytest.raises(dds.InputError, match=r"no history.*`history`"):
        train(Guess(), dds.load("manhattan"), tmp_path / "m.npz")


def test_a_third_partys_learner_trains_and_is_checked_from_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mean.py").write_text(
        "import dds\n"
        "class Mean(dds.Learner):\n"
        "    def train(self, history):\n"
        "        for night in history.nights():\n"
        "            yield {'to': night.orders.origin.mean(axis=0)}\n"
        "    def load(self, checkpoint):\n"
        "        self.to = checkpoint['to']\n"
        "    def reposition(self, view):\n"
        "        return dds.Moves(view.drivers.id, self.to)\n"
    )
    done = CliRunner().invoke(main, ["train", "night-city", "-s", "mean.py", "--out", "m.npz", "--episodes", "2"])
    assert done.exit_code == 0, done.output
    assert {"m.npz", "m.last.npz", "m.curve.csv", "m.curve.html"} <= {path.name for path in tmp_path.iterdir()}
    assert dds.simulate("night-city", "mean.py:model=m.npz").scores["served"] > 260
    again = ["train", "night-city", "-s", "mean.py", "--out", "m.npz", "--episodes", "2"]
    assert "already trained" in CliRunner().invoke(main, again).output
    assert "another training" in CliRunner().invoke(main, [*again, "--set", "drivers.speed=9km/h"]).output
    assert CliRunner().invoke(main, ["check", "mean.py"]).exit_code == 0
    assert CliRunner().invoke(main, ["train", "night-city", "-s", "stay"]).exit_code == 2


def test_train_from_python_calls_back_and_gives_a_model_that_plays(tmp_path):
    def stop_at_two(row):
        if row["episode"] == 2:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        dds.train(TOY, Guess, out=tmp_path / "m.npz", on_checkpoint=stop_at_two)
    rows = []
    model = dds.train(TOY, Guess, episodes=4, out=tmp_path / "m.npz", on_checkpoint=rows.append)
    assert [row["episode"] for row in rows] == [3, 4]
    assert (model.episode, model.score, len(model.curve)) == (3, rows[0]["score"], 4)
    served = dds.simulate(TOY, model).scores["served"]
    assert served == dds.simulate(TOY, Guess(model=str(model))).scores["served"] > 15
    assert dds.evaluate(TOY, [model], seeds=1, jobs=1).served.tolist() == [served]
    for wrong in ({"strategy": "stay"}, {"strategy": Guess, "episodes": 0}, {"strategy": Guess, "seed": -1}):
        with pytest.raises(dds.InputError):
            dds.train(TOY, out=tmp_path / "n.npz", **wrong)


class Side(Enum):
    WEST, EAST = -10, 10


class Nested(dds.Learner):
    side: Side = Side.WEST
    default_episodes = validation_nights = 1
    weights: ClassVar = {"table": {(1, 2): 3.5, 7: [np.arange(3.0)]}, "plain": {"array": 0}}

    def train(self, history):
        yield self.weights | {"curve/own": dds.simulate(history.night(0), self).scores["served"]}

    def load(self, checkpoint):
        np.testing.assert_equal({name: checkpoint[name] for name in self.weights}, self.weights)

    def reposition(self, view):
        return dds.Moves(view.drivers.id, at(self.side.value))


def test_a_model_comes_back_as_it_was_with_its_options(tmp_path):
    out = train(Nested(side="east"), TOY, tmp_path / "m.npz")
    assert read_model(out).about["curve"][0]["own"] > 15
    assert dds.simulate(TOY, Nested(model=str(out))).scores["served"] > 15


def test_a_checkpoint_that_cannot_be_kept_is_refused_by_name(tmp_path):
    with pytest.raises(dds.InputError, match="'net' holds a object"):
        write_model(tmp_path / "m.npz", Model({"net": [object()]}, {}))


@pytest.fixture
def four_days(tmp_path):
    rows = [f"2024-06-0{day} 00:{minute}:00,0.0{day},30.0{minute},0,30" for day in (3, 4, 5, 6) for minute in (10, 20)]
    for name in ("trips.csv", "copy.csv"):
        (tmp_path / name).write_text("\n".join(["time,origin_lat,origin_lng,destination_lat,destination_lng", *rows]))
    return lambda day, **more: scenario(start=f"2024-06-0{day}", orders={"file": tmp_path / "trips.csv"}, **more)


def test_a_model_is_not_scored_on_a_day_that_it_learnt_from(four_days, tmp_path):
    trained = Guess(model=str(train(Guess(), four_days(5), tmp_path / "m.npz", episodes=1)))
    assert dds.simulate(four_days(6), trained).scores["orders"] == 2
    with pytest.raises(dds.InputError, match="trained on the orders of 2024-06-04"):
        dds.simulate(four_days(4), trained)


def test_a_history_file_does_not_give_away_the_evaluated_night(four_days, tmp_path):
    (tmp_path / "copy.csv").write_text("\n".join((tmp_path / "copy.csv").read_text().splitlines()[::2]))  # a sample
    loaded = four_days(4, history=tmp_path / "copy.csv")
    assert [start.day for start in loaded.history().starts] == [3, 5, 6]
    assert "left out" in loaded.notes[-1]
