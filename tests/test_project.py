"""The shape of the source tree, and the package that is built from it."""

import ast
import configparser
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import networkx as nx
import pytest

import dds

ROOT = Path(__file__).parents[1]
STAGES = [
    "space",
    "records",
    "user_code",
    "scenario",
    "kernel",
    "analysis",
    "learning",
    "plugins",
    "live",
    "envs",
    "workers",
    "results",
    "calibrate",
    "report",
    "batch",
    "search",
    "cli",
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("stage", STAGES)
def test_imports_point_only_to_earlier_stages(stage):
    later = {*STAGES[STAGES.index(stage) + 1 :], "strategies"}
    for path in (ROOT / "dds" / stage).rglob("*.py"):
        assert not [
            name for name in imports(path) if name == "dds" or name.split(".")[:2] in [["dds", x] for x in later]
        ]


def test_no_imports_run_in_a_circle():
    paths = [path for top in ("dds", "strategies") for path in (ROOT / top).rglob("[!_]*.py")]
    modules = {".".join(["dds", *path.relative_to(ROOT).with_suffix("").parts]): path for path in paths}
    modules = {name.replace("dds.dds.", "dds."): path for name, path in modules.items()}
    graph = nx.DiGraph()
    for module, path in modules.items():
        imported = {each for name in imports(path) for each in (name, name.rpartition(".")[0])}
        graph.add_edges_from((module, each) for each in imported & modules.keys())
    assert len(graph) > 100
    assert not list(nx.simple_cycles(graph))


def test_built_in_strategies_need_only_the_public_names():
    shared = "strategies", "arrays", "compiled"
    for path in (ROOT / "strategies").rglob("*.py"):
        inner = [name for name in imports(path) if name.startswith("dds.")]
        assert not [name for name in inner if name.split(".")[1] not in (*shared, *dds.__all__)], path


def test_setup_lists_every_package():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    folders = [path.parent for top in ("dds", "strategies", "scenarios") for path in (ROOT / top).rglob("__init__.py")]
    found = {".".join(["dds", *folder.relative_to(ROOT).parts]).replace("dds.dds", "dds") for folder in folders}
    assert set(setup["options"]["packages"].split()) == found


def test_the_sdist_holds_the_docs_and_all_that_the_tests_need(tmp_path):
    source, folders = tmp_path / "source", ("dds", "strategies", "scenarios", "docs", "tests")
    source.mkdir()
    for folder in folders:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for pattern in ("*.md", "*.cfg", "*.toml", "*.txt", "MANIFEST.in", "Makefile"):
        for file in ROOT.glob(pattern):
            shutil.copy(file, source)
    files = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    build = "from setuptools.build_meta import build_sdist; build_sdist('..')"
    subprocess.run([sys.executable, "-P", "-c", build], cwd=source, check=True, capture_output=True)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist:
        assert not files - {name.partition("/")[2] for name in sdist.getnames()}


def test_it_runs_when_installed_from_a_git_url(tmp_path):
    """pip builds a wheel from the URL, so this covers wheels too. Dependencies come from this environment."""
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in ("dds", "strategies", "scenarios"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    for step in ("init -q", "add .", "-c user.name=test -c user.email=test@example.org commit -qm test"):
        subprocess.run(["git", *step.split()], cwd=source, check=True)
    install = ["-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-index", "--target", site]
    subprocess.run([sys.executable, *install, f"git+{source.as_uri()}"], check=True)

    for top, home in {"dds": "dds", "strategies": "dds/strategies", "scenarios": "dds/scenarios"}.items():
        files = [path.relative_to(source / top) for path in (source / top).rglob("*") if path.is_file()]
        assert not [file for file in files if not (site / home / file).exists()]

    def installed_dds(*arguments):
        # -S leaves out the editable install's hook, so only the wheel's copy can be found.
        paths = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
        command = [sys.executable, "-S", site / "bin/dds", *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done

    installed_dds("new", "chase")
    done = installed_dds("run", "manhattan", "-s", "hotspot", "-s", "chase.py", "--seeds", "1", "--jobs", "1")
    assert "Compiling" in done.stderr
    assert len((tmp_path / "results/runs.csv").read_text().splitlines()) == 3
