"""The `dds` command. Each subcommand has a module of its own, and imports heavy libraries only when it runs."""

from importlib import import_module
from typing import Any

import click

from dds.errors import InputError
from dds.version import VERSION

COMMANDS = {
    "run": "run:run",
    "report": "report:report",
    "init": "init:init",
    "check": "check:check",
    "list": "listing:listing",
    "new": "new:new",
    "train": "train:train",
}


class BadInput(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        module, _, function = COMMANDS[name].partition(":")
        command: click.Command = getattr(import_module(f"dds.cli.{module}"), function)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise BadInput(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="dds")
def main() -> None:
    """Which dispatch strategy serves our city best, and how sure are we? Try: dds run night-city"""
