"""A Dask scheduler and two workers on loopback, which cannot see the batch's files."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from batches import CENTER, LEARNER, trips, untimed, wait_for, write
from filelock import FileLock

import dds
from dds.batch.plan import make_plan
from dds.batch.run import Options, open_pool, run_batch
from dds.workers.progress import Progress

distributed = pytest.importorskip("distributed")

# The first run on the cluster kills the Dask worker that it runs under.
FATAL = CENTER.replace("import dds", "import contextlib, os, dds, knobs").replace(
    "    def reposition",
    """        with contextlib.suppress(KeyError, FileExistsError):
            os.mkdir(os.environ["STRUCK"])
            os.kill(os.getppid(), 9)
            os._exit(1)
        self.count = knobs.COUNT

    def reposition""",
)


@pytest.fixture
def cluster(town, tmp_path):
    with ExitStack() as stack:
        options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
        options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # its health check, with no dashboard
        scheduler = stack.enter_context(distributed.LocalCluster(n_workers=0, processes=True, **options))
        workers = []
        for number in (1, 2):
            home = tmp_path / f"machine{number}"
            home.mkdir()
            command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
            command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command += ["--no-nanny", "--nthreads", "1", "--local-directory", str(home)]
            environment = os.environ | {"STRUCK": str(tmp_path / "struck")}
            worker = subprocess.Popen(command, cwd=home, env=environment, stderr=subprocess.DEVNULL)
            stack.enter_context(worker)
            stack.callback(worker.kill)
            workers.append(worker)
        scheduler.wait_for_workers(2, timeout=120)
        yield scheduler.scheduler_address, workers


def test_a_cluster_that_loses_a_worker_gives_a_serial_runs_results(cluster):
    address, workers = cluster
    write("own/trips.csv", trips([1, 2, 3]))
    write("own/knobs.py", "COUNT = 1")
    day = "orders: {file: trips.csv}\ndrivers: {count: 3}\nstart: 2024-03-03 20:00\nduration: 30 min"
    batch = (
        [write("own/day.yaml", day)],
        [write("own/fatal.py", FATAL) + ":every=1min,2min", write("own/toy.py", LEARNER)],
        12,
    )
    serial = dds.evaluate(*batch, jobs=1)
    plan = make_plan(*batch)
    shutil.rmtree("own")
    with open_pool(Progress(), cluster=address) as pool:
        results = run_batch(plan, pool, Options(Path("results")), Progress())
    assert {worker.poll() for worker in workers} == {-9, None}
    assert not results.failures
    assert untimed(results.runs).equals(untimed(serial))
    assert len(list(Path("results/models").glob("*.npz"))) == 2


def test_runs_that_read_a_file_on_a_cluster_are_reused_only_on_the_users_word(run, played, monkeypatch):
    monkeypatch.setattr("dds.workers.pool.Pool.shares_files", False)
    write("center.py", CENTER.replace("= 3", "= int(open('count').read())"))
    write("count", "1")
    assert [played(), played(), played("--reuse")] == [2, 2, 0]


def test_a_run_that_hangs_ends_when_its_command_is_killed(cluster, tmp_path):
    source = f"""
        import ctypes, filelock, dds

        class Hangs(dds.Strategy):
            def prepare(self, history):
                with filelock.FileLock({str(tmp_path / "worker.lock")!r}):
                    open({str(tmp_path / "stalled")!r}, "w").close()
                    ctypes.PyDLL(None).sleep(600)
        """
    command = [sys.executable, "-c", "from dds.cli.main import main; main()", "run", "town.yaml", "--seeds", "1"]
    with subprocess.Popen([*command, "-s", write("hangs.py", source), "--cluster", cluster[0]]) as batch:
        try:
            wait_for(Path("stalled").exists)
        finally:
            batch.kill()
    with FileLock("worker.lock", timeout=60):
        assert [worker.poll() for worker in cluster[1]] == [None, None]


def test_a_scheduler_that_is_not_there(run_with_workers, monkeypatch):
    monkeypatch.setattr("dds.workers.cluster._CONNECT_S", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = run_with_workers("town.yaml", "-s", "stay", "--cluster", f"127.0.0.1:{deaf.getsockname()[1]}")
    assert result.exit_code == 2
    assert "no Dask scheduler answers at 127.0.0.1" in result.stderr
