import pytest
from batches import CENTER, LEARNER, TOWN, write
from click.testing import CliRunner

from dds.batch import conduct
from dds.batch.workers import InProcess
from dds.cli.main import main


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
    monkeypatch.setattr(conduct, "LocalPool", lambda count: InProcess())
    return run_with_workers
