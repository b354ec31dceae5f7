"""A plugin's imports are ordinary ones, and what it changes in its modules stays within one run."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from batches import TOWN, untimed, write

import dds
from dds.plugins.find import find, resolve

MOVER = """
import dds
{top}

class Mover(dds.Strategy):
    {inside}

    def prepare(self, history):
        {prepare}

    def reposition(self, view):
        return dds.Moves(view.drivers.id[: self.count], to=view.city.center)
"""
UNPICKLES = "self.count = pickle.loads(b'chelpers\\nKnob\\n)R.').count"


@pytest.fixture(autouse=True)
def town(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write("town.yaml", TOWN)


def mover(prepare, top="", inside="", name="mover.py"):
    return write(name, MOVER.format(top=top, inside=inside, prepare=prepare))


def count_of(spec):
    with spec.built() as strategy:
        return strategy.ready_for(None).count


@pytest.mark.parametrize(
    "prepare",
    [UNPICKLES, "import helpers; self.count = helpers.Knob.count", "self.count = import_module('helpers').Knob.count"],
)
def test_a_module_beside_a_plugin_is_found_in_every_way_also_where_the_folder_is_not(prepare):
    for folder, count in (("a", 1), ("b", 2)):
        write(f"{folder}/helpers.py", f"class Knob: count = {count}")
        mover(prepare, "import pickle; from importlib import import_module", name=f"{folder}/mover.py")
    a, b = find("a/mover.py"), find("b/mover.py")
    shipped = pickle.dumps(b)
    Path("b").rename("gone")
    assert [count_of(spec) for spec in (a, pickle.loads(shipped), a)] == [1, 2, 1]
    assert not {"helpers", "mover"} & sys.modules.keys()


def test_the_callers_own_module_of_that_name_is_left_as_it_was(monkeypatch):
    monkeypatch.setitem(sys.modules, "helpers", pickle)
    write("helpers.py", "COUNT = 4")
    assert count_of(find(mover("self.count = helpers.COUNT", "import helpers"))) == 4
    assert sys.modules["helpers"] is pickle


@pytest.mark.parametrize("name", ["random.py", "numpy.py", "pytest.py", "my-plan.v2.py"])
def test_a_plugin_of_any_name_hides_no_module(name):
    prepare = "self.count = random.randint(1, 1) + numpy.ndim([]) + len(pytest.__name__)"
    assert count_of(find(mover(prepare, "import random, numpy, pytest", name=name))) == 8


def test_a_strategy_that_is_kept_can_still_import(monkeypatch):
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    write("late_knob.py", "COUNT = 5")
    strategy = resolve(mover("import late_knob; self.count = late_knob.COUNT", name="kept_mover.py"))
    assert pickle.loads(pickle.dumps(strategy)).ready_for(None).count == 5


def test_halves_whose_late_imports_would_mix_are_refused():
    for folder in "ab":
        write(f"{folder}/helpers.py", "COUNT = 1")
        mover("import helpers", name=f"{folder}/mover.py")
    with pytest.raises(dds.InputError, match="both halves have a module helpers"):
        find("a/mover.py+b/mover.py")


@pytest.mark.parametrize(
    ("top", "inside", "prepare"),
    [
        ("", "seen = []", "self.seen.append(1); self.count = len(self.seen)"),
        ("", "", "Mover.runs = getattr(Mover, 'runs', 0) + 1; self.count = self.runs"),
        ("runs = 0", "", "global runs; runs += 1; self.count = runs"),
        ("from helpers import SEEN, note", "", "note(); self.count = len(SEEN)"),
        ("", "", "import helpers; helpers.note(); self.count = len(helpers.SEEN)"),
        ("import numpy; RUNS = numpy.zeros(1, int)", "", "RUNS[0] += 1; self.count = RUNS[0]"),
        ("class Log: pass\nLOG = Log()", "", "vars(LOG)[len(vars(LOG))] = 1; self.count = len(vars(LOG))"),
    ],
)
def test_no_run_sees_what_an_earlier_one_left_in_a_class_or_a_module(town, top, inside, prepare):
    write("helpers.py", "SEEN = []\ndef note(): SEEN.append(1)")
    runs = dds.evaluate(town, [mover(prepare, top, inside), mover("self.count = 1", name="one.py")], 3, jobs=1)
    assert runs["reposition_km"][:3].tolist() == runs["reposition_km"][3:].tolist()


def test_a_class_level_list_gives_the_same_with_one_job_and_with_two(town):
    class Hoarder(dds.Strategy):
        seen = []  # noqa: RUF012

        def prepare(self, history):
            self.seen.append(1)

        def reposition(self, view):
            return dds.Moves(view.drivers.id[: len(self.seen)], to=view.city.center)

    strategies = [Hoarder, mover("self.seen.append(1); self.count = len(self.seen)", inside="seen = []")]
    one, two = (dds.evaluate(town, strategies, 4, jobs=jobs) for jobs in (1, 2))
    assert untimed(one).equals(untimed(two))
    assert one["reposition_km"][:4].tolist() == one["reposition_km"][4:].tolist()


def test_threads_can_play_one_plugin_at_once(town):
    write("helpers.py", "COUNT = 2")
    mover("import helpers, time; time.sleep(0.002); self.count = helpers.COUNT")
    with ThreadPoolExecutor(4) as threads:
        served = list(threads.map(lambda _: dds.simulate(town, "mover.py").scores["served"], range(12)))
    assert len(set(served)) == 1
    assert not {"helpers", "mover"} & sys.modules.keys()


def test_a_file_is_run_once_for_all_its_runs(town):
    mover("self.count = 1", "print('imported', file=open('imports.log', 'a'), flush=True)")
    dds.evaluate(town, "mover.py", 3, jobs=1)
    dds.simulate(town, "mover.py")
    assert Path("imports.log").read_text() == "imported\n"
