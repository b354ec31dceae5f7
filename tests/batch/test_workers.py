"""Real worker processes, and what becomes of a batch when they or their parent die."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from batches import CENTER, taken, untimed, write

import dds
from dds.results.results import Results

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")
COMMAND = [sys.executable, "-c", "from dds.cli.main import main; main()", "run", "town.yaml", "-j", "1"]

BAD = """
import os, signal, sys, time
import dds

class Bad(dds.Strategy):
    how: str = "raise"

    def match(self, view):
        print("a plugin may print")
        if self.how == "hang":
            time.sleep(600)
        if self.how == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.how == "exit":
            sys.exit(3)
        return dds.Matches([999], [0]) if self.how == "cheat" else 1 / 0
"""

# Its fourth run holds a lock and hangs, until a file tells it not to.
STALLING = CENTER.replace(
    "    def reposition",
    """        if len(open("played.log").readlines()) == 4 and not os.path.exists("go"):
            with filelock.FileLock("worker.lock"):
                open("stalled", "w").close()
                time.sleep(600)

    def reposition""",
).replace("import dds", "import os, time, filelock, dds")


def wait_for(condition):
    deadline_s = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.05)


def test_runs_that_raise_hang_or_crash_cost_only_themselves(run_with_workers):
    strategies = ["-s", write("bad.py", BAD) + ":how=raise,cheat,exit,hang,crash", "-s", "center.py"]
    result = run_with_workers("town.yaml", *strategies, "--seeds", "1", "--timeout", "3", "-j", "1")
    assert result.exit_code == 1
    causes = pd.read_csv("results/failures.csv")["cause"]
    expected = ["bad.py:16: ZeroDivisionError", "broke a rule", "SystemExit: 3", "after 3 s", "signal 9"]
    assert [words in cause and cause in result.stderr for words, cause in zip(expected, causes, strict=True)] == [1] * 5
    assert pd.read_csv("results/runs.csv")["served"].tolist() == [
        dds.simulate("town.yaml", "center.py").scores["served"]
    ]


@pytest.mark.parametrize(("sign", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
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


def test_a_full_disk_loses_no_finished_run(run):
    import resource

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
