"""What holds for every command: signals, odd terminals, and bad settings of the machine."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import click
import pytest
from batches import TOWN, write
from click.testing import CliRunner

from dds.cli import report
from dds.cli.flags import read_sets
from dds.cli.main import main
from dds.scenario.yaml_document import read_value


@pytest.fixture(autouse=True)
def town(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write("town.yaml", TOWN)


@pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")
@pytest.mark.parametrize("disguised", [False, True])
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129)])
def test_a_signal_ends_any_command_through_its_finally_blocks(monkeypatch, name, status, disguised):
    def work():
        try:
            signal.raise_signal(number)
        except KeyboardInterrupt:
            if disguised:  # as DuckDB does
                raise RuntimeError("Query interrupted") from None
            raise
        finally:
            write("tidied", "")

    number = getattr(signal, name)
    monkeypatch.setattr(report, "report", click.Command("report", callback=work))
    before = signal.signal(number, signal.SIG_DFL)
    try:
        result = CliRunner().invoke(main, ["report"], catch_exceptions=False)
        assert signal.getsignal(number) == signal.SIG_DFL
    finally:
        signal.signal(number, before)
    assert (result.exit_code, result.stderr) == (status, "Interrupted.\n")
    assert Path("tidied").exists()


@pytest.mark.parametrize("encoding", ["cp1252", "cp874"])
def test_output_survives_a_narrow_encoding(monkeypatch, encoding):
    monkeypatch.setattr("dds.batch.run.LocalPool", lambda count: sys.modules["dds.workers.pool"].Pool())
    Path("town.yaml").write_text(TOWN + "description: 杭州 − ×", "utf-8")
    for command in ("run town.yaml -s stay --seeds 2", "check town.yaml", "list"):
        result = CliRunner(charset=encoding).invoke(main, command.split(), catch_exceptions=False)
        assert result.exit_code == 0
        assert "list" in command or "\\u676d" in result.stdout


def test_it_runs_without_compiling_and_beside_files_named_as_pythons_own():
    for name in ("signal", "multiprocessing", "pickle", "random", "loky"):
        write(f"{name}.py", "raise SystemExit('the working folder was imported from')")
    write("still.py", "import dds, signal\nclass Still(dds.Strategy):\n  def prepare(self, history): import wave")
    write("wave.py", "raise SystemExit")
    command = [sys.executable, "-P", "-c", "from dds.cli.main import main; main()", "run", "town.yaml", "-j", "1"]
    command += ["-s", "hotspot", "-s", "still.py", "--seeds", "1"]
    done = subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "imported from" not in done.stderr


@pytest.mark.parametrize("device", ["cuda:99", "gpu", "meta", "hpu"])
@pytest.mark.parametrize("command", ["run", "train"])
def test_an_unusable_device_is_bad_input(command, device):
    pytest.importorskip("torch")
    result = CliRunner().invoke(main, [command, "town.yaml", "-s", "kl", "--device", device])
    assert result.exit_code == 2
    assert f"cannot use the device '{device}'" in result.stderr


def test_swept_values_mean_what_they_would_in_a_file():
    values = ["7", "007", "2.50", "3km", "1.5 km", "15km/h", "40%", "1e3", "0x1f", "0b1", "0xf", "1.e", "true", "-2"]
    (swept,) = read_sets(("key=" + ",".join(values),)).values()
    assert list(map(repr, swept)) == [repr(read_value(value)) for value in values]
