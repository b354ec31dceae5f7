"""A Dask scheduler and two workers on loopback, which cannot see the batch's files."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from batches import CENTER, LEARNER, trips, untimed, write

import dds
from dds.batch import conduct
from dds.batch.plan import make_plan
from dds.batch.progress import Meter

distributed = pytest.importorskip("distributed")

# On the doomed machine it kills the Dask worker that it runs under. The batch's first two runs go to both machines.
FATAL = CENTER.replace("import dds", "import os, dds, knobs").replace(
    "    def reposition",
    """        if os.environ.get("DOOMED"):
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
        for doomed in ("1", ""):
            home = tmp_path / f"machine{doomed}"
            home.mkdir()
            command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
            command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command += ["--no-nanny", "--nthreads", "1", "--local-directory", str(home)]
            worker = subprocess.Popen(command, cwd=home, env=os.environ | {"DOOMED": doomed}, stderr=subprocess.DEVNULL)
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
    results = conduct.conduct(plan, conduct.Options(Path("results"), cluster=address), Meter())
    assert [worker.poll() for worker in workers] == [-9, None]
    assert not results.failures
    assert untimed(results.runs).equals(untimed(serial))
    assert len(list(Path("results/models").glob("*.npz"))) == 2


def test_a_scheduler_that_is_not_there(run_with_workers, monkeypatch):
    monkeypatch.setattr("dds.batch.cluster._CONNECT_S", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = run_with_workers("town.yaml", "-s", "stay", "--cluster", f"127.0.0.1:{deaf.getsockname()[1]}")
    assert result.exit_code == 2
    assert "no Dask scheduler answers at 127.0.0.1" in result.stderr
