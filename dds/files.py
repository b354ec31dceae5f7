"""Paths as users type them, and writing a file so that it is there whole or not at all."""

import os
import re
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path`. A crash or a full disk leaves the old file as it was."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def resolved(folder: Path, typed: str) -> Path:
    """A path as a user typed it, from `folder`. A leading `~` is a home folder where there is such a one."""
    return folder / os.path.expanduser(typed)  # noqa: PTH111 (pathlib's raises for a file called ~trips.csv)


def relative(path: Path, folder: Path) -> str:
    """A path as a file in `folder` would state it. One on another drive stays absolute."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:
        return str(path)


def slug(text: str) -> str:
    """A name from a user, made safe as part of a file's name."""
    return re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:40] or "x"
