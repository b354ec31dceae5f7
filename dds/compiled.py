"""Compiling with numba, with a cache that is never stale.

numba keys its cache on a function's own file, so a change to a function or constant in another file would leave old
machine code in use. Here each module gets a folder named by a hash of all the source that it can reach.
"""

import hashlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
import numpy as np

from dds.version import VERSION

Function = TypeVar("Function", bound=Callable[..., Any])

_KEPT_VERSIONS = 4  # of each module, since several Pythons or installations may share a cache
_IMPORT = re.compile(rb"^ *(?:import (dds[\w.]*)|from (dds[\w.]*) import (\([^)]*|.*))", re.MULTILINE)
_entry_points: dict[tuple[Any, ...], Any] = {}


@overload
def compiled(function: Function, /) -> Function: ...
@overload
def compiled(*, inner: bool = False, allocates: bool = True, **options: Any) -> Callable[[Function], Function]: ...
def compiled(function: Any = None, /, *, inner: bool = False, allocates: bool = True, **options: Any) -> Any:
    """`numba.njit`, cached, without the GIL, and dividing by zero as NumPy does.

    An `inner` function can be called only by other compiled ones, and is quicker to compile. One that never
    `allocates` an array keeps no reference counts, which would otherwise double the time of the kernel's loops. So no
    array may be returned from a function of one kind to a compiled function of the other.
    """
    if function is None:
        return partial(compiled, inner=inner, allocates=allocates, **options)
    flags: Any = {"nogil": True, "error_model": "numpy", "_nrt": allocates}
    flags |= {"no_cfunc_wrapper": True, "no_cpython_wrapper": inner, "forceinline": inner} | options
    folder, config = _cache_folder(function.__module__), vars(numba.config)
    usual, config["CACHE_DIR"] = config["CACHE_DIR"], str(folder)
    try:
        dispatcher: Any = numba.njit(cache=folder is not None, **flags)(function)
    finally:
        config["CACHE_DIR"] = usual
    if typed_call := getattr(dispatcher, "get_call_template", None):
        # numba would compile a function once more for each constant that a compiled caller passes to it.
        dispatcher.get_call_template = lambda types, named: typed_call(tuple(map(numba.types.unliteral, types)), named)
    return dispatcher


def unchecked(function: Function, *arguments: Any) -> Function:
    """A compiled function's machine code for arguments like these, which is far quicker to call with many arrays.

    It checks no types, so its arguments must come from DDS's own code, with the same types inside each class.
    """
    key = (function, *map(type, arguments))
    if key not in _entry_points:
        compile_for = getattr(function, "compile", lambda types: function)  # none under NUMBA_DISABLE_JIT
        _entry_points[key] = compile_for(tuple(map(numba.typeof, arguments)))
    return _entry_points[key]


def is_cached(function: Any) -> bool:
    """Whether calling a compiled function needs no compiling. So it is, too, under `NUMBA_DISABLE_JIT`."""
    if not hasattr(function, "stats") or function.signatures:
        return True
    folder = function.stats.cache_path
    return bool(folder and any(Path(folder).glob(f"*.{function.__name__}-*.nbi")))


@cache
def _cache_folder(module: str) -> Path | None:
    """A folder for one module's machine code, or None where nothing can be written."""
    digest = hashlib.sha256(f"{VERSION} {sys.version} {numba.__version__} {np.__version__}".encode())
    for name in sorted(_reachable(module, {__name__})):
        digest.update(_source(name))
    for root in _cache_roots():
        with suppress(OSError):
            folder = root / f"{module}-{digest.hexdigest()[:16]}"
            if not folder.exists():
                folder.mkdir(0o755, parents=True, exist_ok=True)
                versions = sorted(root.glob(f"{module}-*"), key=lambda each: each.stat().st_mtime)
                for old in versions[:-_KEPT_VERSIONS]:
                    shutil.rmtree(old, ignore_errors=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def _cache_roots() -> list[Path]:
    """The cache holds pickles, so a folder that other users can write, such as /tmp, is never chosen for it."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (no home is no error)
    chosen = vars(numba.config)["CACHE_DIR"]
    roots = [Path(chosen).absolute()] if chosen else [Path(__file__).parent / "__pycache__", Path(home)]
    return [root / "dds-compiled" for root in roots if root.is_absolute()]


def _reachable(module: str, found: set[str]) -> set[str]:
    """Add a module to `found`, with each module that it imports from DDS, and theirs in turn."""
    found.add(module)
    for name in _imports(module):
        if name not in found:
            _reachable(name, found)
    return found


@cache
def _imports(module: str) -> set[str]:
    """What is imported from a package may be a module too."""
    found = set[str]()
    for whole, parent, names in _IMPORT.findall(_source(module)):
        found.add(name := (whole or parent).decode())
        if _path(name).is_dir():
            found.update(f"{name}.{member}" for member in re.findall(r"\w+", names.decode()))
    return found


@cache
def _source(module: str) -> bytes:
    """The text of a module of DDS; empty for a name that is no module."""
    path = _path(module)
    return b"".join(file.read_bytes() for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file())


@cache
def _path(module: str) -> Path:
    """A package's folder, or a module's file without its suffix."""
    top = "dds.strategies" if module.startswith("dds.strategies") else "dds"
    return Path(import_module(top).__path__[0], *module.split(".")[top.count(".") + 1 :])
