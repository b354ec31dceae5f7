"""A stored run is used again only while everything that users' code read for it is as it was."""

import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from batches import CENTER, LEARNER, TOWN, taken, write

import dds
from dds.plugins import run_keys

GENERATOR = """
import numpy as np
import shape

def orders(city, duration_s, rng):
    count, (lat, lng) = shape.count(), city.center
    same = {"origin_lat": lat, "origin_lng": lng, "destination_lat": lat + 0.01, "destination_lng": lng}
    return {"time": rng.random(count) * duration_s} | {name: np.full(count, value) for name, value in same.items()}
"""


def counting(expression, imports="os"):
    """CENTER, moving as many drivers as an expression says in each run."""
    source = CENTER.replace("import dds", f"import dds, {imports}")
    return write(
        "mine.py", source.replace("\n    def reposition", f"        self.count = {expression}\n\n    def reposition")
    )


def moves(played, *arguments, strategy="mine.py"):
    """How many runs the command played, and whether drivers moved in them."""
    return played(*arguments, strategy=strategy), bool(pd.read_csv("results/runs.csv")["reposition_km"].any())


@pytest.mark.parametrize("runner", ["run", "run_with_workers"])
def test_retrained_weights_give_new_scores(runner, request):
    run = request.getfixturevalue(runner)
    pytest.importorskip("pettingzoo")
    source = """
        import numpy as np
        import dds.envs

        action = np.load("weig" + "hts.npy")
        policy = dds.envs.as_strategy(lambda seen: dict.fromkeys(seen, int(action)))
        """
    moved_km = []
    for action in (0, 3):
        np.save("weights.npy", action)
        result = run("town.yaml", "-s", write("policy.py", source), "--seeds", "1", "-j", "1")
        moved_km.append(pd.read_csv("results/runs.csv")["reposition_km"][0])
    assert moved_km[0] == 0 < moved_km[1]
    assert "weights.npy has changed" in result.stderr


@pytest.mark.parametrize(
    ("expression", "file"),
    [
        ("int(open(os.path.join('data', 'count')).read())", "data/count"),
        ("int(os.read(os.open('count', os.O_RDONLY), 9))", "count"),
        ("int(__import__('numpy').loadtxt('count'))", "count"),
        ("int(open(os.path.dirname(__file__) + '/count').read())", "count"),
    ],
)
def test_any_file_that_a_plugin_opens_counts_by_its_content(played, expression, file):
    counting(expression)
    for content, expected in (("0", (2, False)), ("0", (0, False)), ("4", (2, True)), ("0", (0, False))):
        write(file, content)
        assert moves(played) == expected


@pytest.mark.parametrize("expression", ["len(os.listdir('models'))", "int(os.path.exists('models/best.npy'))"])
def test_a_file_that_appears_counts(played, expression):
    counting(expression)
    Path("models").mkdir()
    assert [moves(played), moves(played)] == [(2, False), (0, False)]
    write("models/best.npy", "")
    assert moves(played) == (2, True)


def test_files_in_a_list_of_options_count_even_if_never_opened_in_python(played):
    write("center.py", CENTER.replace("count: int", "tables: list[str] = []\n    count: int"))
    for content, count in (("1", 2), ("1", 0), ("2", 2)):
        assert played(strategy=f"center.py:tables=[{write('a', '0')},{write('b', content)}]") == count


def test_an_environment_variable_that_a_plugin_names_counts(played, monkeypatch):
    counting("int(os.environ['MOVERS'])")
    for value, expected in (("0", (2, False)), ("0", (0, False)), ("3", (2, True))):
        monkeypatch.setenv("MOVERS", value)
        assert moves(played) == expected


def test_what_a_plugin_only_writes_does_not_count(played):
    scratch = "(folder := tempfile.TemporaryDirectory()) and open(folder.name + '/a', 'w').close() or 3"
    counting(f"open('last.txt', 'w').write(str(os.urandom(8))) and {scratch}", "os, tempfile")
    assert [played(strategy="mine.py") for _ in range(2)] == [2, 0]


def test_a_copied_project_is_not_vouched_for_by_the_original(played, monkeypatch):
    write("a/count", "0")
    write("b/count", "3")
    home, counts = Path.cwd(), []
    counting("int(open('count').read())")
    for folder in "ab":
        monkeypatch.chdir(home / folder)
        counts.append(played("--out", "../results", scenario="../town.yaml", strategy="../mine.py"))
    assert counts == [2, 2]


def test_two_plugins_of_one_source_each_read_their_own_folder(played):
    source = Path(counting("int(open(os.path.dirname(__file__) + '/count').read())")).read_text()
    for folder, count in (("a", "0"), ("b", "3")):
        write(f"{folder}/mine.py", source)
        write(f"{folder}/count", count)
    assert [played("-s", "b/mine.py", strategy="a/mine.py") for _ in range(2)] == [4, 0]
    assert (pd.read_csv("results/runs.csv")["reposition_km"] > 0).tolist() == [False, False, True, True]


@pytest.mark.parametrize(
    ("expression", "imports", "reason"),
    [
        ("subprocess.call([sys.executable, '-S', '-c', ''])", "subprocess, sys", "it runs another program"),
        ("len(duckdb.sql('select 1').fetchall())", "duckdb", "it uses duckdb"),
        ("len(greenlet.__name__)", "greenlet", "the compiled library greenlet"),
    ],
)
def test_what_cannot_be_watched_is_played_again_unless_the_user_vouches(run, played, expression, imports, reason):
    pytest.importorskip(imports.split(",")[0])
    assert played(strategy=counting(expression, imports)) == 2
    assert reason in run("town.yaml", "-s", "mine.py", "--seeds", "2").stderr
    assert [taken(), played("--reuse", strategy="mine.py")] == [2, 0]


def test_an_upgrade_of_a_library_plays_again(played, monkeypatch):
    def install(version):
        write("site-packages/knob.py", "COUNT = 1")
        write("site-packages/knob-1.dist-info/METADATA", f"Name: knob\nVersion: {version}")
        write("site-packages/knob-1.dist-info/RECORD", "knob.py,,")

    install("1.0")
    monkeypatch.syspath_prepend("site-packages")
    counting("knob.COUNT", "knob")
    assert [played(strategy="mine.py") for _ in range(2)] == [2, 0]
    install("1.1")
    assert played(strategy="mine.py") == 2
    del sys.modules["knob"]
    monkeypatch.setattr(run_keys, "versions", lambda: {"numpy": "99"})
    monkeypatch.setattr(run_keys, "of_simulator", run_keys.of_simulator.__wrapped__)
    assert played(strategy="mine.py") == 2


def test_an_object_from_python_is_watched_too(town):
    class Lazy(dds.Strategy):
        def reposition(self, view):
            return dds.Moves(view.drivers.id[: int(Path("count").read_text())], to=view.city.center)

    moved = []
    for count in "030":
        write("count", count)
        moved.append(dds.evaluate(town, Lazy, 1, jobs=1, out="results")["reposition_km"][0] > 0)
    assert moved == [False, True, False]


def test_a_learner_is_trained_again_when_a_file_that_it_learnt_from_changes(run):
    write("toy.py", LEARNER.replace("self.training.seed +", "int(open('count').read()) +"))
    for content, count in (("1", 1), ("1", 0), ("2", 1)):
        write("count", content)
        assert run("town.yaml", "-s", "toy.py", "--seeds", "1").exit_code == 0
        assert taken("trained.log") == count


def test_a_generator_imports_the_modules_beside_it_and_they_and_its_files_count(run):
    write("study/demand.py", GENERATOR)
    write("study/drawn.yaml", TOWN.replace("count: 40", "generator: 'demand.py:orders'"))
    counts = []
    for count, extra in (("7", ""), ("9", ""), ("9", " + 1")):
        write("count", count)
        write("study/shape.py", f"def count(): return int(open('count').read()){extra}")
        run("study/drawn.yaml", "-s", "stay", "--seeds", "1")
        counts.append(pd.read_csv("results/runs.csv")["orders"][0])
    assert counts == [7, 9, 10]
    shipped = pickle.dumps(dds.load("study/drawn.yaml"))
    os.rename("study", "gone")  # noqa: PTH104
    assert len(pickle.loads(shipped).night().orders) == 10
