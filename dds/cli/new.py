"""`dds new`."""

import keyword
import sys
from importlib.resources import files
from pathlib import Path
from string import Template

import click

from dds.errors import InputError


@click.command()
@click.argument("name")
def new(name: str) -> None:
    """Write a working strategy plugin and its test, to edit."""
    folder, module = Path(name).parent, Path(name).name.removesuffix(".py").replace("-", "_")
    if not module.isidentifier() or keyword.iskeyword(module) or not module[0].isalpha():
        raise InputError(f"{name} cannot name a Python module; use letters, digits and underscores, like chase")
    if module in {*sys.stdlib_module_names, "dds", "numpy", "pytest"}:
        raise InputError(f"{module}.py would hide the Python module {module}; try my_{module}")
    paths = {"plugin.txt": folder / f"{module}.py", "plugin_test.txt": folder / f"test_{module}.py"}
    if taken := [path for path in paths.values() if path.exists()]:
        raise InputError(f"{taken[0]} exists already; choose another name")
    words = {"module": module, "Class": module.title().replace("_", "")}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for template, path in paths.items():
            text = Template(files("dds.cli").joinpath(template).read_text("utf-8")).substitute(words)
            path.write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"{error.filename} cannot be written: {error.strerror}") from error
    plugin, test = paths.values()
    click.echo(f"Wrote {plugin} and {test}. Try:")
    click.echo(f"  dds check {plugin}\n  dds run night-city -s stay -s {plugin}\n  pytest {test}")
