"""The same command redoes exactly the runs whose inputs changed."""

import shutil
from pathlib import Path

import pandas as pd
from batches import CENTER, LEARNER, TOWN, taken, trips, write

from dds.plugins import run_keys


def test_only_what_changed_is_played_again(played, monkeypatch):
    assert played() == 2
    first = Path("results/runs.csv").read_bytes()
    assert played(seeds="3") == 1
    assert played(strategy="center.py:count=3:every=1min") == 0
    assert played(strategy="center.py:count=3,4") == 2
    assert played("--set", "drivers.count=6,7") == 2
    write("renamed.yaml", TOWN + "description: The same town  # and a comment")
    assert played(scenario="renamed.yaml") == 0
    write("center.py", CENTER.replace("= 3", "= 3  # edited"))
    assert played() == 2
    write("center.py", CENTER)
    assert played() == 0
    assert Path("results/runs.csv").read_bytes() == first
    monkeypatch.setattr(run_keys, "VERSION", "99")
    assert played() == 2


def test_a_trip_file_counts_by_its_content_wherever_it_lies(played):
    write("a/trips.csv", trips([1]))
    write("a/day.yaml", "orders: {file: '*.csv'}\ndrivers: {count: 2}")
    assert played(scenario="a/day.yaml") == 2
    shutil.move("a", "b")
    assert played(scenario="b/day.yaml") == 0
    write("b/trips.csv", trips([2]))
    assert played(scenario="b/day.yaml") == 2


def test_a_plugins_siblings_count_and_two_of_one_name_do_not_mix(played):
    for folder, count in (("a", 0), ("b", 6)):
        write(f"{folder}/mine.py", CENTER.replace("import dds", "import dds\nimport knobs").replace("3", "knobs.COUNT"))
        write(f"{folder}/knobs.py", "from parts.numbers import COUNT")
        write(f"{folder}/parts/numbers.py", "from .deep import COUNT")
        write(f"{folder}/parts/deep.py", f"COUNT = {count}")
    assert played("-s", "b/mine.py", strategy="a/mine.py") == 4
    assert (pd.read_csv("results/runs.csv")["reposition_km"] > 0).tolist() == [False, False, True, True]
    write("a/unused.py", "raise SystemExit")
    write("b/parts/deep.py", "COUNT = 5")
    assert played("-s", "b/mine.py", strategy="a/mine.py") == 2


def test_a_file_that_an_option_names_counts(played):
    write("center.py", CENTER.replace("count: int", "table: str = ''\n    count: int"))
    for content, count in (("1", 2), ("1", 0), ("2", 2)):
        write("weights.txt", content)
        assert played(strategy="center.py:table=weights.txt") == count


def test_a_model_is_trained_once_for_all_experiments_in_a_folder(run):
    entry = "extends: town.yaml\nseeds: 2\nstrategies: [stay, {use: %s, train: {episodes: 3, seeds: 2, keep: %s}}]\n"
    assert "toy.py has no model, so it is trained first" in run(write("best.yaml", entry % ("toy.py", "best"))).stderr
    best = pd.read_csv("results/runs.csv")
    assert taken("trained.log") == 2
    assert best["training_seed"].fillna(-1).tolist() == [-1, -1, 0, 0, 1, 1]
    assert pd.read_csv("results/summary.csv")["unit"].tolist() == ["seed", "training seed"]
    run(write("last.yaml", entry % ("nearest+toy.py:rate=1", "last") + "sweep: {nights: [unseen, history]}"))
    assert taken("trained.log") == 0
    assert pd.read_csv("results/runs.csv")["reposition_km"][2] > best["reposition_km"][2] == 0
    run("best.yaml")
    assert pd.read_csv("results/runs.csv").equals(best)
    write("toy.py", LEARNER + "# edited")
    run("best.yaml")
    assert taken("trained.log") == 2


def test_a_named_model_lies_beside_its_scenario_and_counts_by_its_weights(run):
    run(write("e.yaml", "extends: town.yaml\nseeds: 1\nstrategies: [{use: toy.py, train: {keep: last}}]"))
    write("study/e.yaml", "extends: ../town.yaml\nseeds: 1\nstrategies: ['../toy.py:model=m.npz']")
    moved_km = []
    for model in sorted(Path("results/models").glob("*.npz"), key=lambda path: len(path.name)):
        shutil.copy(model, "study/m.npz")
        run("study/e.yaml")
        moved_km.append(pd.read_csv("results/runs.csv")["reposition_km"][0])
    assert moved_km[0] == 0 < moved_km[1]


def test_a_training_that_was_cut_short_goes_on_and_is_then_done(run):
    stop = "if episode and not os.path.exists('go'): raise KeyboardInterrupt"
    write("toy.py", LEARNER.replace("import dds", "import dds, os").replace("yield", f"{stop}\n            yield"))
    arguments = ["town.yaml", "-s", "toy.py", "--seeds", "1"]
    assert run(*arguments).exit_code == 130
    write("go", "")
    assert [run(*arguments).exit_code for _ in range(2)] == [0, 0]
    assert taken("trained.log") == 2
    assert len(list(Path("results/models").glob("*.npz"))) == 2


def test_a_failed_training_costs_only_its_own_runs(run):
    result = run("town.yaml", "-s", "toy.py:rate=-1", "-s", "stay", "--seeds", "2")
    assert result.exit_code == 1
    assert "its training failed: toy.py:11: ArithmeticError: it diverged" in result.stderr
    assert pd.read_csv("results/summary.csv")["strategy"].tolist() == ["stay"]
    assert run("town.yaml", "-s", "stay", "--seeds", "2").exit_code == 0
    assert not Path("results/failures.csv").exists()


def test_a_file_may_hold_a_ready_made_strategy_which_counts_by_its_state(played):
    write("made.py", "from center import Center\nmine = Center(count=int(open('count.txt').read()))")
    for text, count in (("1", 2), ("1", 0), ("2", 2)):
        write("count.txt", text)
        assert played(strategy="made.py:every=2min") == count
