import pytest
from batches import CENTER, LEARNER, TOWN, taken, write
from click.testing import CliRunner

from dds.cli.main import main
from dds.workers.pool import Pool


@pytest.fixture
def town(tmp_path, monkeypatch):
    """A working folder with town.yaml, center.py and toy.py."""
    monkeypatch.chdir(tmp_path)
    write("center.py", CENTER)
    write("toy.py", LEARNER)
    return write("town.yaml", TOWN)


@pytest.fixture
def run_with_workers(town):
    return lambda *arguments: CliRunner().invoke(main, ["run", *arguments], catch_exceptions=False)


@pytest.fixture
def run(run_with_workers, monkeypatch):
    """`dds run` in this process, which spares a second or two for each worker."""
    monkeypatch.setattr("dds.batch.run.LocalPool", lambda count: Pool())
    return run_with_workers


@pytest.fixture
def played(run):
    """Run a command that must succeed, and say how many runs of center.py it played."""

    def count(*arguments, scenario="town.yaml", strategy="center.py", seeds="2"):
        assert run(scenario, "-s", strategy, "--seeds", seeds, *arguments).exit_code == 0
        return taken()

    return count
