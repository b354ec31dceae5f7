"""Real worker processes, and what becomes of a batch when they or their parent die."""

import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from batches import CENTER, taken, untimed, wait_for, write

import dds
from dds.batch.plan import make_plan
from dds.batch.run import Options, run_batch
from dds.results.results import Results
from dds.workers.pool import Job, LocalPool, Shared
from dds.workers.progress import Progress

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")
COMMAND = [sys.executable, "-c", "from dds.cli.main import main; main()", "run", "town.yaml", "-j", "1"]

BAD = """
import ctypes, os, signal, sys, time
import dds

class Bad(dds.Strategy):
    how: str = "raise"

    def match(self, view):
        print("a plugin may print")
        if self.how == "hang":
            ctypes.PyDLL(None).sleep(600)
        if self.how == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.how == "exit":
            sys.exit(3)
        if self.how == "vanish":
            os._exit(0)
        return dds.Matches([999], [0]) if self.how == "cheat" else 1 / 0
"""

# Its fourth run holds a lock and hangs in C, where no other thread runs, until a file tells it not to.
STALLING = CENTER.replace(
    "    def reposition",
    """        if len(open("played.log").readlines()) == 4 and not os.path.exists("go"):
            with filelock.FileLock("worker.lock"):
                open("stalled", "w").close()
                ctypes.PyDLL(None).sleep(600)

    def reposition""",
).replace("import dds", "import ctypes, os, filelock, dds")


def test_runs_that_raise_hang_or_crash_cost_only_themselves(run_with_workers):
    strategies = ["-s", write("bad.py", BAD) + ":how=raise,cheat,exit,hang,crash,vanish", "-s", "center.py"]
    result = run_with_workers("town.yaml", *strategies, "--seeds", "1", "--timeout", "1", "-j", "1")
    assert result.exit_code == 1
    causes = pd.read_csv("results/failures.csv")["cause"]
    expected = ["bad.py:18: ZeroDivisionError", "broke a rule", "SystemExit: 3", "after 1 s", "signal 9", "status 0"]
    assert [words in cause and cause in result.stderr for words, cause in zip(expected, causes, strict=True)] == [1] * 6
    assert pd.read_csv("results/runs.csv")["served"].tolist() == [
        dds.simulate("town.yaml", "center.py").scores["served"]
    ]


@pytest.mark.parametrize(("sign", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_an_interrupted_batch_keeps_its_runs_and_leaves_no_worker(run, sign, status):
    from filelock import FileLock

    arguments = ["-s", write("center.py", STALLING), "--seeds", "6"]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as batch:
        try:
            wait_for(lambda: Path("stalled").exists() and len(Results.open("results").runs) == 3)
        finally:
            batch.send_signal(getattr(signal, sign))
        assert "Traceback" not in batch.communicate()[1]
    assert batch.returncode == status
    with FileLock("worker.lock", timeout=60):
        write("go", "")
    assert taken() == 4
    assert run("town.yaml", *arguments).exit_code == 0
    assert taken() == 3
    serial = dds.evaluate("town.yaml", "center.py", 6, jobs=1)
    assert untimed(Results.open("results").runs).equals(untimed(serial))


def test_a_full_disk_loses_no_finished_run(run, monkeypatch):
    import resource

    monkeypatch.setattr("dds.batch.play_plan._COMMIT_EVERY_S", 0)
    arguments = ["town.yaml", "-s", "center.py", "--seeds", "150"]
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, before[1]))
    try:
        result = run(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert result.exit_code == 2
    assert "kept" in result.stderr
    saved = len(Results.open("results").runs)
    assert 0 < saved == taken() - 1
    assert run(*arguments).exit_code == 0
    assert taken() == 150 - saved


def test_a_sweep_over_settings_and_cities_in_workers_equals_a_serial_one(town):
    batch = {"seeds": 2, "sweep": {"city.radius": ["4 km", "5 km"], "drivers.count": [4, 8]}}
    apart, serial = (dds.evaluate(town, ["center.py", "toy.py"], jobs=jobs, **batch) for jobs in (2, 1))
    assert untimed(apart).equals(untimed(serial))


def test_compiling_does_not_count_towards_the_time_limit(town):
    source = """
        import time, numba, dds

        def slow(): ...

        @numba.extending.overload(slow)
        def _():
            time.sleep(1.5)
            return lambda: None

        class Compiles(dds.Strategy):
            def prepare(self, history):
                numba.njit(lambda: slow())()
        """
    assert len(dds.evaluate(town, write("compiles.py", source), 1, jobs=1, timeout_s=1)) == 1


def test_one_pool_serves_many_batches_and_any_function(town):
    with LocalPool(1) as pool:

        def result(function, *shared):
            return next(outcome for ended in pool.run([(0, Job(function, shared))]) for _, outcome in ended)

        process = result(os.getpid)
        for count in (2, 5):
            plan = make_plan([town], ["center.py"], 1, {"orders.count": [count]}, stored=False)
            assert run_batch(plan, pool, Options(), Progress()).runs["orders"].tolist() == [count]
        assert [result(len, Shared("text", text, key)) for text, key in ("a1", ("bb", "1"), ("bb", "2"))] == [1, 1, 2]
        assert result(os.getpid) == process != os.getpid()


def test_a_batch_never_waits_long_for_a_run_so_that_windows_notices_ctrl_c():
    with LocalPool(1) as pool:
        assert next(pool.run([(0, Job(time.sleep, arguments=(600,)))])) == []


def test_a_worker_refuses_a_strategy_whose_installed_source_has_changed(town, monkeypatch):
    write("lib/own_base.py", CENTER)
    monkeypatch.syspath_prepend("lib")
    plan = make_plan([town], [write("mine.py", "import own_base\nclass Mine(own_base.Center): pass")], 1)
    write("lib/own_base.py", CENTER + "# edited")
    with pytest.raises(dds.InputError, match="other source for own_base"):
        pickle.loads(pickle.dumps(plan[0].strategies))


def test_a_worker_loads_no_tables_or_statistics_to_play_a_run():
    code = "import sys, dds.batch.play_plan; print({'pandas', 'scipy.special', 'dds.analysis'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True).strip() == "set()"


def test_a_log_guesses_no_time_left_from_the_start_of_the_workers_and_ends_on_the_total(monkeypatch, capsys):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    with Progress().counting("Runs", 60) as advance:
        for clock[0], count in ((0, 0), (3, 1), (20, 39), (21, 19), (22, 1)):
            advance(count)
    first, second, last = capsys.readouterr().err.splitlines()
    assert (first, last) == ("Runs: 1 of 60", "Runs: 60 of 60")
    assert second.startswith("Runs: 40 of 60, about")
