import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import dds
from dds.cli.main import main
from dds.plugins.find import find, find_all, installed, resolve

PLAIN = [name for name in installed() if not find(name).is_learner()]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(main, arguments)


def test_a_new_plugin_passes_its_own_tests_and_is_never_overwritten():
    assert run("new", "my-chase").exit_code == 0
    tests = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)
    assert "3 passed" in tests.stdout
    Path("my_chase.py").write_text("mine")
    assert run("new", "my_chase").exit_code == 2
    assert Path("my_chase.py").read_text() == "mine"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return dds.Moves(view.drivers.id, view.orders.origin[0])", "bad.py:5: IndexError"),
        ("return dds.Moves([0], view.city.center)", "driver 0 is not idle"),
        ("return dds.Moves(view.drivers.id, random.choice(view.city.centers))", "view.rng only"),
        ("view.drivers.position[:] = 0", "read-only"),
    ],
)
def test_check_says_which_rule_a_plugin_breaks(body, message):
    Path("bad.py").write_text(
        f"import random\nimport dds\nclass Bad(dds.Strategy):\n    def reposition(self, view):\n        {body}\n"
    )
    checked = run("check", "bad.py")
    assert checked.exit_code == 1
    assert message in checked.output


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def (", "bad.py:1: SyntaxError"),
        ("import dds\nimport nowhere", "bad.py:2: ModuleNotFoundError"),
        ("raise SystemExit", "bad.py:1: SystemExit"),
        ("x = 1", "defines no subclass"),
        ("import dds\nclass A(dds.Strategy): pass\nclass B(dds.Strategy): pass", "write bad.py:A or bad.py:B"),
    ],
)
def test_a_file_that_is_no_plugin_is_bad_input(source, message):
    Path("bad.py").write_text(source)
    checked = run("check", "bad.py")
    assert checked.exit_code == 2
    assert message in checked.output


@pytest.mark.parametrize(
    ("method", "message"),
    [("repositon(self, view)", "did you mean reposition?"), ("prepare(self)", "def prepare(self, history)")],
)
def test_check_finds_a_method_that_would_never_run(method, message):
    Path("bad.py").write_text(f"import dds\nclass Bad(dds.Strategy):\n    def {method}: pass\n")
    checked = run("check", "bad.py")
    assert checked.exit_code == 1
    assert message in checked.output


@pytest.mark.parametrize(
    "batch", ["strategies: [{use: mpc, horizn: 4 min}]", "sweep: {drivers.cont: [1]}", "seeds: -1"]
)
def test_check_refuses_a_batch_that_run_would(batch):
    Path("a.yaml").write_text(f"extends: night-city\n{batch}")
    checked = run("check", "a.yaml")
    assert checked.exit_code == 2
    assert "a.yaml:2" in checked.output


@pytest.mark.parametrize("name", PLAIN)
def test_the_built_in_strategies_keep_the_rules(name):
    short = {"duration": "2 h", "orders.count": 150, "drivers.count": 30, "drivers.shift_start": "5 min"}
    assert dds.check_strategy(name, dds.load("night-market", short)) is None


def test_list_shows_strategies_options_and_scenarios():
    listed = run("list").output
    assert all(name in listed for name in [*installed(), "night-city-full", "manhattan", "after=3min"])
    assert "cannot be loaded" not in listed


def loaded_modules(code):
    code += "; import sys; print(*sys.modules)"
    return set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split())


def test_help_imports_nothing_heavy_and_list_no_solver_or_torch():
    invoke = "from dds.cli.main import main; main([{!r}], standalone_mode=False)".format
    assert not loaded_modules(invoke("--help")) & {"numpy", "pydantic", "rich"}
    assert not loaded_modules(invoke("list")) & {"torch", "pulp", "highspy", "plotly", "duckdb"}


@pytest.mark.parametrize(
    "source",
    [
        "@dataclass\nclass A(dds.Strategy):\n  k: float = 1\n  def __post_init__(self): self.twice = 2 * self.k",
        "class A(dds.Strategy):\n  k: float = 1\n  def __init__(self, **others): self.twice = 2 * self.k",
        "class A(dds.Strategy):\n  k: float = 1\n  def __init__(self, k=1): self.twice = 2 * k",
        "@dataclass(frozen=True)\nclass A(dds.Strategy):\n  k: float = 1\n  twice = property(lambda self: 2 * self.k)",
    ],
)
def test_an_option_reaches_a_constructor_of_the_plugins_own(source):
    Path("a.py").write_text(f"import dds\nfrom dataclasses import dataclass\n{source}")
    assert resolve("a.py:k=4").twice == 8


def test_options_of_any_type_can_be_typed():
    Path("a.py").write_text(
        "import dds, enum, typing\nLevel = enum.Enum('Level', 'LOW HIGH')\nclass A(dds.Strategy):\n"
        "  k: typing.Literal[1, 2] = 1\n  level: Level = Level.LOW\n  groups: list[int] = []\n  cap: float | None = 1"
    )
    built = resolve("a.py:k=2:level=high:groups=[1,2]:cap=none")
    assert (built.k, built.level.name, built.groups, built.cap) == (2, "HIGH", [1, 2], None)
    assert [resolve(spec.label).groups for spec in find_all("a.py:groups=3,[],[1,2]")] == [[3], [], [1, 2]]
