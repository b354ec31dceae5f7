"""Watching which files users' code reads, so that its stored runs are reused only while those files stay the same.

Python reports every file that it opens to an audit hook. `dependencies.py` tells what could open one unseen.
"""

import hashlib
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any

from dds.user_code.tracebacks import is_installed, is_users

_FILE_EVENTS = {"open", "sqlite3.connect", "os.listdir", "os.scandir"}
_UNSEEN_EVENTS = {
    **dict.fromkeys(["subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn"], "it runs another program"),
    **dict.fromkeys(["socket.connect", "socket.sendto"], "it uses the network"),
    "os.fork": "it starts another process",
    "ctypes.dlopen": "it loads a compiled library",
}
_NOT_DATA = re.compile(
    r"^/(proc|sys|dev(?!/shm))/|python\d+\.zip$|__pycache__|dds-compiled|\.nb[ic]\b"
)  # the last are numba's
_SETTLED_S = 2  # a file's times tick coarsely, so they vouch only for a file that is older than this

_watchers: list["Reads"] = []
_hook = threading.local()


@dataclass(eq=False)
class Reads:
    """What some code has done with files, by absolute path."""

    files: dict[str, str] = field(default_factory=dict)
    """The digest that each file or folder had when it was read."""
    logs: set[str] = field(default_factory=set)
    """Files that it appended to. They are its output, even if it reads them too."""
    written: set[str] = field(default_factory=set)
    """Other files that it has just written."""
    unseen: str = ""
    """How it may have read something that DDS could not see, if it may have."""

    @contextmanager
    def watching(self) -> Iterator["Reads"]:
        """Note what is read within the block.

        Code may keep what it read earlier, so the blocks around this one are told of all that is noted here.
        """
        _watchers.append(self)
        try:
            yield self
        finally:
            _watchers.remove(self)
            for path in self.written & self.files.keys():
                if not Path(path).exists():  # a temporary file of its own
                    del self.files[path]
            for outer in _watchers:
                outer.files |= self.files
                outer.logs |= self.logs
                outer.unseen = outer.unseen or self.unseen

    @contextmanager
    def watching_user_code(self) -> Iterator[None]:
        """The same, for a `Reads` that lasts as long as the code is loaded. Nothing is watched until the first."""
        _add_hook()
        with self.watching():
            yield
        self.written.clear()

    def changed(self) -> str | None:
        """A file that is no longer as it was read, if there is one."""
        paths = sorted(self.files.keys() - self.logs)
        return next((path for path in paths if file_digest(path) != self.files[path]), None)


def file_digest(path: str | Path) -> str:
    """The SHA-256 of a file, or of the names in a folder. It is empty where there is neither."""
    with suppress(OSError, ValueError):
        path = Path(path)
        if path.is_dir():
            return hashlib.sha256(ascii(sorted({*os.listdir(path)} - {"__pycache__"})).encode()).hexdigest()  # noqa: PTH208
        if path.is_file():
            status = path.stat()
            settled = time.time() - max(status.st_mtime, status.st_ctime) > _SETTLED_S
            version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            return (_sha256 if settled else _sha256.__wrapped__)(path.absolute(), version)
    return ""


@lru_cache(maxsize=4096)
def _sha256(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _add_hook() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watchers or not (event in _FILE_EVENTS or event in _UNSEEN_EVENTS) or getattr(_hook, "busy", False):
        return
    _hook.busy = True  # taking a digest opens the file too
    try:
        caller = sys._getframe().f_back
        if event in _FILE_EVENTS:
            _note_file(event, arguments, caller)
        elif _is_users_doing(event, caller):
            for reads in _watchers:
                reads.unseen = _UNSEEN_EVENTS[event]
    finally:
        _hook.busy = False


def _note_file(event: str, arguments: tuple[Any, ...], caller: FrameType | None) -> None:
    if not isinstance(name := arguments[0] or ".", str | bytes | os.PathLike):  # a file that is open already
        return
    if event.startswith("os.") and caller and "importlib" in caller.f_globals.get("__name__", ""):
        return  # a search for a module
    path = os.path.abspath(os.fsdecode(name).removeprefix("file:").partition("?mode=")[0])  # noqa: PTH100
    with suppress(ValueError):
        path = source_from_cache(path)
    if not is_users(path) or _NOT_DATA.search(path):
        return
    flags = arguments[2] if event == "open" else os.O_RDONLY
    if flags & (os.O_WRONLY | os.O_CREAT):
        for reads in _watchers:
            (reads.logs if flags & os.O_APPEND else reads.written).add(path)
    elif event != "open" or not os.path.isdir(path):  # noqa: PTH112
        digest = file_digest(path)
        for reads in _watchers:
            reads.files[path] = digest


def _is_users_doing(event: str, frame: FrameType | None) -> bool:
    """Libraries load compiled code, and look round the machine while they are imported. Neither brings in data."""
    while frame and event == "ctypes.dlopen":
        if not frame.f_globals.get("__name__", "").startswith(("ctypes", "numpy.ctypeslib")):
            return is_users(frame.f_code.co_filename)
        frame = frame.f_back
    while frame and not is_users(frame.f_code.co_filename):  # beyond the user's code lies whatever hosts DDS
        code = frame.f_code
        if code.co_name == "<module>" and is_installed(code.co_filename) and frame.f_globals["__name__"] != "__main__":
            return False
        frame = frame.f_back
    return True
