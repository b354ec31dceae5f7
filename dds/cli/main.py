"""The `dds` command. Each subcommand has a module of its own, and imports heavy libraries only when it runs."""

import io
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from threading import current_thread, main_thread
from typing import Any

import click

from dds.errors import InputError
from dds.version import VERSION

COMMANDS = {
    "run": "run:run",
    "optimize": "optimize:optimize",
    "report": "report:report",
    "example": "example:example",
    "init": "init:init",
    "calibrate": "calibrate:calibrate",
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
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")  # a pipe may have an encoding with few characters
        try:
            with _ending_on_signals():
                return super().invoke(ctx)
        except InputError as error:
            raise BadInput(str(error)) from error


@contextmanager
def _ending_on_signals() -> Iterator[None]:
    """Each signal acts as Ctrl-C does, so every `finally` block runs. The exit status is 128 plus its number."""
    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    with ExitStack() as undo:
        for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if current_thread() is main_thread() else ():
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) not in (signal.SIG_IGN, None):  # nohup ignores SIGHUP
                undo.callback(signal.signal, number, signal.signal(number, interrupt))
        try:
            yield
        except BaseException as error:  # a library may have turned the interrupt into an error of its own
            if not (received or isinstance(error, KeyboardInterrupt)):
                raise
            with suppress(OSError):  # after SIGHUP there is no terminal
                click.echo("Interrupted.", err=True)
            raise SystemExit(128 + (received or [signal.SIGINT])[0]) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="dds")
def main() -> None:
    """Which dispatch strategy serves our city best, and how sure are we? Try: dds run night-city"""
