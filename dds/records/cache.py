"""The memory that lets a process read each file once."""

import functools
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from dds.errors import InputError

T = TypeVar("T")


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
