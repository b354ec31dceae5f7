"""What a user may say about how to read a file, and the memory that lets each file be read once."""

import functools
import shlex
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from dds.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Reading:
    """The settings of one file. `section` is the scenario key that holds them, for messages."""

    section: str = "orders"
    columns: tuple[tuple[str, str], ...] = ()  # (our name, the file's)
    encoding: str | None = None
    date_format: str | None = None
    timezone: str | None = None

    def advice(self, key: str, value: str) -> str:
        """Say how to give a setting, both in a scenario and to `dds init`."""
        if key == "timezone":
            return f"write `timezone: {value}` in the scenario (dds init: --timezone {value})"
        line = f'write `{self.section}.{key}: "{value}"` in the scenario'
        if self.section == "history":
            return line
        return f"{line} (dds init: --{key.replace('_', '-')} '{value}')"

    def column_advice(self, role: str, name: str) -> str:
        line = f"write `{self.section}.columns: {{{role}: {name}}}` in the scenario"
        flag = shlex.quote(f"{'drivers.' if self.section == 'drivers' else ''}{role}={name}")
        return line if self.section == "history" else f"{line} (dds init: --column {flag})"


def once(read: Callable[..., T], paths: Sequence[Path], *settings: Hashable) -> T:
    """Return `read(*settings)`, which is called again only when one of `paths` has changed."""
    result: T = _remembered(read, tuple(map(_version, paths)), settings)
    return result


def _version(path: Path) -> tuple[Path, int, int, int]:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    return path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.lru_cache(maxsize=8)
def _remembered(read: Callable[..., Any], versions: Hashable, settings: tuple[Hashable, ...]) -> Any:
    return read(*settings)
