"""`dds example`: an export to try DDS on."""

from importlib.resources import files
from pathlib import Path

import click

from dds.errors import InputError
from dds.files import write_atomically

_NAMES = ("orders.csv.gz", "sessions.csv.gz")


@click.command(short_help="Copy a made-up company's export into this folder.")
def example() -> None:
    """Copy a made-up company's orders and drivers' sessions into this folder, to try `dds init` on."""
    contents = {Path(name): (files("dds.scenarios") / "data" / f"company_{name}").read_bytes() for name in _NAMES}
    try:
        for path, content in contents.items():
            if path.is_symlink() or (path.exists() and path.read_bytes() != content):
                raise InputError(f"{path} exists already, and is left as it is; work in an empty folder")
        for path, content in contents.items():
            write_atomically(path, content)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None
    click.echo(f"Wrote {' and '.join(_NAMES)}. Next: dds init {_NAMES[0]} --drivers {_NAMES[1]}")
