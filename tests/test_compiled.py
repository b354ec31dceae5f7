"""The cache of machine code."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dds

ASK = "from dds.space.travel import distance_km; print(round(float(distance_km((0, 0), (0, 1)))))"


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(Path(dds.__file__).parent, tmp_path / "dds", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def run(folder, code, **env):
    done = subprocess.run(
        [sys.executable, "-Bc", code], cwd=folder, env=os.environ | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_an_edit_to_a_function_in_another_file_is_not_hidden_by_the_cache(copy):
    assert run(copy, ASK) == "111"
    assert list(copy.glob("dds/__pycache__/**/travel._each_km*.nbc"))
    sphere = copy / "dds/space/sphere.py"
    sphere.write_text(sphere.read_text("utf-8").replace("return 2 * EARTH_KM", "return 4 * EARTH_KM"), "utf-8")
    assert run(copy, ASK) == "222"


def test_it_runs_where_no_cache_can_be_written(copy):
    for folder in (copy / "dds", copy / "dds/space"):
        (folder / "__pycache__").touch()  # a file in the way stops root too
    (copy / "home").touch()
    assert run(copy, ASK, HOME=str(copy / "home"), XDG_CACHE_HOME="") == "111"
    assert not list(copy.rglob("*.nbc"))


def test_the_kernel_gives_the_same_result_as_plain_python(tmp_path):
    code = "import dds; run = dds.simulate(dds.load('night-market', {'duration': '1 h'}), 'hotspot')"
    code += "; print(run.orders.round(6).to_csv())"
    assert run(tmp_path, code, NUMBA_DISABLE_JIT="1") == run(tmp_path, code)
