"""A results folder loses no batch, repeats any, and mends itself."""

import io
import json
import shlex
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from batches import CENTER, LEARNER, trips, untimed, write
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import dds
from dds.batch.results_folder import Folder
from dds.report.page import write_report
from dds.results.store import pack, unpack
from dds.user_code.tracebacks import without_machine_paths

BROKEN = "import dds\nclass Broken(dds.Strategy):\n  def prepare(self, history): open(__file__ + '.lost')"


def contents(folder):
    return {
        path.name: path.read_bytes() for path in Path(folder).iterdir() if path.suffix in (".csv", ".html", ".json")
    }


def test_an_earlier_batch_stays_whole_even_if_the_next_one_fails(run):
    run("town.yaml", "-s", "stay", "-s", "center.py", "--seeds", "3")
    first, runs = contents("results"), dds.Results.open("results").runs
    failed = run("town.yaml", "-s", write("broken.py", BROKEN))
    assert failed.exit_code == 1
    assert str(Path("results/earlier/001-town")) in failed.stderr
    assert contents("results/earlier/001-town") == first
    run("town.yaml", "-s", "stay")
    assert dds.Results.open("results/earlier/001-town").runs.equals(runs)
    assert len(dds.Results.open("results/earlier/002-town").failures) == 10
    assert write_report("results/earlier/001-town").read_bytes() == first["report.html"]
    assert sorted(contents("results")) == sorted(first)


def test_resuming_a_batch_makes_no_earlier_one(played):
    assert [played(), played()] == [2, 0]
    assert not Path("results/earlier").exists()


def test_an_earlier_batch_keeps_the_scores_of_the_weights_that_it_had(run):
    write("center.py", CENTER.replace("= 3", "= int(open('count').read())"))
    for count in "03":
        write("count", count)
        run("town.yaml", "-s", "center.py", "--seeds", "1")
    earlier, latest = (dds.Results.open(each).runs for each in ("results/earlier/001-town", "results"))
    assert earlier["reposition_km"][0] == 0 < latest["reposition_km"][0]


def test_one_command_repeats_a_batch_after_the_project_has_moved(run, monkeypatch):
    write("project/data/trips 1.csv", trips([1, 2, 3]))
    write("project/plugins/mine.py", CENTER.replace("import dds", "import dds, knobs").replace("3", "knobs.COUNT"))
    write("project/plugins/knobs.py", "COUNT = 1")
    write("project/beside.py", CENTER.replace("3", "int(open(__file__ + '.txt').read())"))
    write("project/beside.py.txt", "2")
    write("project/toy.py", LEARNER)
    write("project/study/day.yaml", "orders: {file: ../data/*.csv}\ndrivers: {count: 3}\nstart: 2024-03-03 20:00")
    monkeypatch.chdir("project")
    strategies = ["stay", "plugins/mine.py:every=2min+plugins/mine.py:count=1,2", "beside.py", "toy.py"]
    arguments = ["study/day.yaml", "town.yaml", *(f"-s{each}" for each in strategies), "--seeds", "3,7"]
    shutil.copy("../town.yaml", ".")
    assert run(*arguments, "--set", "drivers.count=4,2", "--score", "income").exit_code == 0
    first = pd.read_csv("results/runs.csv")
    monkeypatch.chdir("..")
    shutil.move("project", "moved")
    write("moved/plugins/knobs.py", "raise SystemExit")
    monkeypatch.chdir("moved")
    manifest = json.loads(Path("results/batch.json").read_text())
    assert manifest["about"]["versions"]["numpy"] == np.__version__
    assert run(*shlex.split(manifest["repeat"])[2:], "--out", "again").exit_code == 0
    assert untimed(pd.read_csv("again/runs.csv")).equals(untimed(first))
    assert dds.Results.open("again").score == "income"


def test_a_bundled_scenario_is_repeated_without_the_installation_it_came_from(run):
    run("particles-low", "-s", "stay", "--seeds", "1", "--set", "orders.options.per_step=1")
    (inputs,) = Path("results/inputs").glob("*.yaml")
    assert str(Path(dds.__file__).parents[1]) not in inputs.read_text()
    assert dds.evaluate(inputs, jobs=1)["income"][0] == pytest.approx(pd.read_csv("results/runs.csv")["income"][0])


@pytest.mark.parametrize(
    "damage",
    [
        "runs SET digest = substr(digest, 1, 40)",
        "runs SET scores = replace(scores, '40', '41')",
        "runs SET scores = CAST(x'ff00' AS TEXT)",
        "replays SET replay = x'00'",
    ],
)
def test_a_damaged_run_is_played_again(played, damage):
    played()
    whole = untimed(dds.Results.open("results").runs)
    with closing(sqlite3.connect("results/runs.sqlite")) as store, store:
        store.execute(f"UPDATE {damage} WHERE seed = 0")
    assert write_report("results").is_file()
    assert played() == 1
    assert untimed(dds.Results.open("results").runs).equals(whole)


def test_a_damaged_description_is_written_again(played):
    played()
    with closing(sqlite3.connect("results/runs.sqlite")) as store, store:
        store.execute("UPDATE batches SET manifest = x'00'")
    with pytest.raises(dds.InputError, match="run its command again"):
        dds.Results.open("results")
    assert played() == 0
    assert len(dds.Results.open("results").runs) == 2


@given(
    st.dictionaries(
        st.sampled_from("abc"),
        arrays.arrays(st.sampled_from(["u2", "i4", "f4", "?"]), arrays.array_shapes(min_dims=0, min_side=0)),
        min_size=1,
    )
)
def test_packed_arrays_come_back_as_they_were(named):
    back = unpack(pack(named))
    assert list(back) == list(named) == list(np.load(io.BytesIO(zlib.decompress(pack(named)))).dtype.names)
    for name, array in named.items():
        np.testing.assert_array_equal(back[name], array, strict=True)


def test_a_failure_names_no_folder_of_this_machine(run, tmp_path, monkeypatch):
    write("my plugins/broken.py", BROKEN)
    write("work/town.yaml", "extends: ../town.yaml")
    monkeypatch.chdir("work")
    run("town.yaml", "-s", "../my plugins/broken.py", "--seeds", "1")
    for name in ("failures.csv", "report.html"):
        text = Path("results", name).read_text("utf-8")
        assert "broken.py.lost" in text
        assert not [folder for folder in (tmp_path, Path(dds.__file__).parents[1]) if str(folder) in text]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('File "/home/ana b/env/lib/site-packages/numpy/lib/io.py", line 3', 'File "numpy/lib/io.py", line 3'),
        (r"No such file: 'C:\\Users\\Ana\\w.npy'", "No such file: 'w.npy'"),
        ("/srv/trips/a.csv cannot be read", "a.csv cannot be read"),
        ("x = a / b + c/d/e  # 15 km/h, '/'", "x = a / b + c/d/e  # 15 km/h, '/'"),
    ],
)
def test_paths_are_shortened_and_other_text_is_not(text, shown):
    assert without_machine_paths(text) == shown


@pytest.mark.parametrize("name", ["runs.csv", "report.html", "runs.sqlite", "failures.csv"])
def test_a_file_that_is_not_ours_is_never_replaced(run, name):
    write(f"results/{name}", "my own work, which is longer than the header of a database" * 9)
    result = run("town.yaml", "-s", "stay")
    assert result.exit_code == 2
    assert name in result.stderr
    assert Path(f"results/{name}").read_text().startswith("my own work")


def test_other_files_are_left_alone(played):
    names = [write(f"results/{name}", "mine") for name in ("notes.txt", "models/mine.npz", "traces/a.csv")]
    played("--trace", "-s", "toy.py")
    played()
    assert [Path(name).read_text() for name in names] == ["mine"] * 3


def test_a_second_batch_is_turned_away(run):
    with Folder.claimed(Path("results")):
        result = run("town.yaml", "-s", "stay")
    assert result.exit_code == 2
    assert "another batch is writing" in result.stderr


def test_a_later_format_is_refused(played):
    played()
    with closing(sqlite3.connect("results/runs.sqlite")) as store:
        store.execute("PRAGMA user_version = 99")
    with pytest.raises(dds.InputError, match="upgrade DDS"):
        dds.Results.open("results")
