"""`dds.evaluate`, with strategies that exist only as objects."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest
from batches import taken, trips, write

import dds
from dds.batch.evaluate import RunsFailed


class Few(dds.Strategy):
    count: int = 2

    def reposition(self, view):
        if self.count < 0 and view.rng.random() < 0.02:
            raise LookupError("no such driver")
        return dds.Moves(view.drivers.id[: self.count], to=view.city.center)


def test_names_classes_and_objects_and_nothing_is_written(town):
    before, locked = sorted(Path().rglob("*")), Few(count=5)
    locked.lock = threading.Lock()
    twin = Few(count=5)
    strategies = ["stay", Few, twin, locked, Few(count=1) + Few(count=3)]
    locked.fresh_copy = lambda: twin
    runs = dds.evaluate(dds.load(town), strategies, range(2), jobs=1)
    labels = ["stay", "Few", "Few(count=5)", "Few(count=5) (2)", "Few(count=1) + Few(count=3)"]
    assert runs["strategy"].unique().tolist() == labels
    assert runs["income"][5] == dds.simulate(town, twin, seed=1).scores["income"]
    assert sorted(Path().rglob("*")) == before
    with pytest.raises(dds.InputError, match="jobs=1"):
        dds.evaluate(town, locked, 2)


def test_labels_sweeps_and_training_need_no_folder(town):
    strategies = {"few": {"use": Few, "sweep": {"count": [0, 1]}}, "learnt": "toy.py"}
    runs = dds.evaluate(town, strategies, 1, sweep={"orders.count": range(10, 30, 10)}, jobs=1)
    assert runs["strategy"].tolist() == ["few:count=0", "few:count=1", "learnt"] * 2
    assert runs["orders"].equals(runs["orders.count"])
    assert not list(Path().rglob("*.npz"))


def test_a_loaded_scenario_needs_its_files_no_more(town):
    write("trips.csv", trips([1]))
    scenario = dds.load(write("day.yaml", "orders: {file: trips.csv}\ndrivers: {count: 2}"))
    Path("trips.csv").unlink()
    assert dds.evaluate(scenario, "stay", 1, jobs=1)["orders"].tolist() == [10]


def test_failures_are_raised_with_the_runs_that_finished(town):
    with pytest.raises(RunsFailed, match=r"test_evaluate.py:\d+: LookupError: no such driver") as raised:
        dds.evaluate(town, ["stay", Few(count=-1)], 8, jobs=1)
    assert 8 < len(raised.value.runs) == 16 - len(raised.value.failures)


def test_a_script_needs_no_main_guard_and_resumes(town):
    write("knobs.py", "def count(): return 2")
    script = """
        import dds, knobs
        print("once")

        class Mine(dds.Strategy):
            def prepare(self, history):
                super().prepare(history)
                print("run", file=open("played.log", "a"), flush=True)

            def reposition(self, view):
                return dds.Moves(view.drivers.id[: knobs.count()], to=view.city.center)

        dds.evaluate("town.yaml", Mine, 2, out="out", timeout_s=None, jobs=JOBS)
        """
    for jobs, count in ((2, 2), (1, 0)):
        command = [sys.executable, write("script.py", script.replace("JOBS", str(jobs)))]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONHASHSEED": str(jobs)})
        assert (done.stdout, done.stderr, taken()) == ("once\n", "", count)
    assert pd.read_csv("out/runs.csv")["income"][1] == pytest.approx(dds.simulate(town, Few(), 1).scores["income"])
