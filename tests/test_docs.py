"""Every example in the docs runs, each page from top to bottom in an empty folder.

A `python` block is run, and so is each `dds` line of an `sh` block. A block whose first line is `# NAME.EXT` is saved
under that name instead. Commands that take minutes or need your own data stand in `console` blocks, and only their
flags are checked.
"""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

import dds
from dds.cli.main import COMMANDS, main
from dds.scenario import schema

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def commands(text):
    lines = (line.removeprefix("$ ") for line in text.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("dds ")]


def script_of(page):
    steps = []
    for language, text in blocks(page):
        if name := re.match(r"# (\S+\.(py|yaml|csv|geojson))\n", text):
            body = text if name[2] in ("py", "yaml") else text[name.end() :]
            steps.append(f"Path({name[1]!r}).write_text({body!r}, 'utf-8')")
        elif language == "python":
            steps.append(text)
        elif language == "sh":
            steps += [f"assert not _dds({line!r}, standalone_mode=False), {line!r}" for line in commands(text)]
    return steps and "\n".join(["from pathlib import Path", "from dds.cli.main import main as _dds", *steps])


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    (tmp_path / "page.py").write_text(script_of(page), "utf-8")
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@each_page
def test_every_command_shown_has_real_flags(page):
    for name, *arguments in (line for _, text in blocks(page) for line in commands(text) if line[0] != "--help"):
        command = main.get_command(click.Context(main), name)
        flags = {flag for parameter in command.params for flag in parameter.opts + parameter.secondary_opts}
        assert {word.split("=")[0] for word in arguments if word.startswith("-")} <= flags


@each_page
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_reference_has_every_key_score_column_command_and_name():
    def words(name):
        return set(re.findall(r"\w+", (ROOT / "docs/reference" / name).read_text("utf-8")))

    sections = [each for each in vars(schema).values() if isinstance(each, type) and issubclass(each, schema.Section)]
    assert {field.alias for section in sections for field in section.model_fields.values()} <= words("scenarios.md")
    result = dds.simulate("night-city")
    assert {*result.scores, *result.orders, *result.drivers} <= words("results.md")
    assert set(COMMANDS) <= words("commands.md")
    assert {*dds.__all__, *dds.envs.__all__} <= words("python.md")


@pytest.mark.parametrize("name", COMMANDS)
def test_help_explains_every_flag(name):
    command = main.get_command(click.Context(main), name)
    assert not [each.name for each in command.params if isinstance(each, click.Option) and not each.help]


def test_the_python_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs/write_python_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run: python docs/write_python_reference.py"
