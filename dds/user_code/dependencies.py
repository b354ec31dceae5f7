"""Following import statements, to find all the source and the libraries that some code depends on."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import metadata
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from dds.user_code.tracebacks import is_installed

CORE_LIBRARIES = (
    *("numpy", "scipy", "numba", "simpy", "h3", "shapely", "networkx"),
    *("duckdb", "pandas", "pulp", "highspy", "torch"),
)
"""Those that DDS and its strategies compute with. Their versions are part of every run's key."""

# Compiled libraries that open files through Python, where it can be watched, but for the calls in `_OPENS_UNSEEN`.
_WATCHABLE = {*CORE_LIBRARIES, "dds-sim", "jax", "matplotlib", "ortools", "pydantic", "pyyaml", "scikit-learn"}
_OPENS_UNSEEN = re.compile(rb"\b(jit\.load|read_hdf|readModel|duckdb|multiprocessing|ProcessPoolExecutor)\b")


class Source(NamedTuple):
    path: Path
    text: bytes


@dataclass
class Code:
    """What some code is made of. Sources go by module name."""

    local: dict[str, Source] = field(default_factory=dict)
    """The modules in the folder of a user's file, which travel with it."""
    installed: dict[str, Source] = field(default_factory=dict)
    """The modules that each process imports for itself: built-in strategies, and the user's own packages."""
    libraries: dict[str, str] = field(default_factory=dict)
    """A hash of each distribution's version and files, but for the core ones."""
    strings: set[str] = field(default_factory=set)
    """Its string constants, which may name files or environment variables."""
    unseen: str = ""
    """How it could read a file without DDS seeing it, if it could."""

    def follow(self, names: Iterable[str], folder: Path | None = None, package: str = "") -> "Code":
        """Add the named modules and all that they import. Of the libraries, only `package` is followed inside."""
        waiting, seen, libraries = list(names), set(), set()
        while waiting:
            name = waiting.pop()
            top = name.partition(".")[0]
            if name in seen or name in self.local or is_core(name):
                continue
            seen.add(name)
            waiting.append(name.rpartition(".")[0])
            is_local = bool(folder and _is_in(top, folder))
            path = _file_of(folder.joinpath(*name.split("."))) if folder and is_local else locate(name)
            if not is_local and top != "dds" and is_library(top):
                libraries.add(top)
                path = path if top == package else None
            if path and path.suffix != ".py":
                self.unseen = f"it uses the compiled module {name}"
            elif path:
                waiting += self.add(name, Source(path, path.read_bytes()), is_local)
        self._add_libraries(libraries)
        return self

    def add(self, name: str, source: Source, is_local: bool) -> tuple[str, ...]:
        """Add one module, and return the names that it imports."""
        (self.local if is_local else self.installed)[name] = source
        imported, strings = _parsed(source.text, name if source.path.stem == "__init__" else name.rpartition(".")[0])
        self.strings |= strings
        if not name.startswith("dds.") and (found := _OPENS_UNSEEN.search(source.text)):
            self.unseen = f"it uses {found[0].decode()}"
        return imported

    def _add_libraries(self, modules: set[str]) -> None:
        """Add the distributions that hold these top-level modules, and all that those require."""
        holders = _distributions(frozenset(modules))
        waiting = [name for module in modules for name in holders.get(module, [])]
        while waiting:
            name = re.sub(r"[-_.]+", "-", waiting.pop().lower())
            if name in self.libraries or name in ("dds-sim", *CORE_LIBRARIES):
                continue
            with suppress(metadata.PackageNotFoundError):  # it is required on another platform
                library = metadata.distribution(name)
                files = library.read_text("RECORD") or ""
                self.libraries[name] = hashlib.sha256(f"{library.version} {files}".encode()).hexdigest()
                if name not in _WATCHABLE:
                    if re.search(r"\.(so|pyd),", files):
                        self.unseen = f"it uses the compiled library {name}"
                    needs = [each for each in library.requires or [] if "extra" not in each.partition(";")[2]]
                    waiting += [re.split(r"[^\w.-]", each)[0] for each in needs]
        if strays := modules - holders.keys():
            self.unseen = f"it uses {min(strays)}, which has no version"


def is_core(name: str) -> bool:
    """Whether a module belongs to Python, to a core library, or to DDS apart from its strategies."""
    top = name.partition(".")[0]
    if top == "dds":
        return not name.startswith("dds.strategies.")
    return top in sys.stdlib_module_names or top in CORE_LIBRARIES or top in ("", "__main__")


def is_library(top: str) -> bool:
    """Whether a top-level name is taken by Python, DDS or an installed library."""
    return is_core(top) or is_installed(_base_of(top))


def locate(name: str) -> Path | None:
    """The file of an importable module, found without running it."""
    top = "dds.strategies" if name.startswith("dds.") else name.partition(".")[0]
    base = _base_of(top)
    return base and _file_of(base.joinpath(*name.removeprefix(top).split(".")))


def _base_of(top: str) -> Path | None:
    """A package's folder, or a module's file without its suffix."""
    with suppress(ImportError, ValueError, AttributeError):
        if spec := find_spec(top):
            if folders := list(spec.submodule_search_locations or []):
                return Path(folders[0])
            return Path(spec.origin).with_name(top) if spec.origin else None
    return None


def _file_of(base: Path) -> Path | None:
    paths = [base / "__init__.py", *(Path(f"{base}{suffix}") for suffix in (*EXTENSION_SUFFIXES, ".py"))]
    return next(filter(Path.is_file, paths), None)


def _is_in(top: str, folder: Path) -> bool:
    """As in Python, a folder with no `__init__.py` is a package only where there is no library of its name."""
    return top != "dds" and bool(_file_of(folder / top) or ((folder / top).is_dir() and not is_library(top)))


@lru_cache(maxsize=32)  # it reads the file list of every installed library
def _distributions(modules: frozenset[str]) -> dict[str, list[str]]:
    return dict(metadata.packages_distributions()) if modules else {}


@lru_cache(maxsize=256)
def _parsed(text: bytes, package: str) -> tuple[tuple[str, ...], frozenset[str]]:
    """Every name that an import statement, also one inside a function, may mean as a module; and every string."""
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError):  # running the file reports it
        return (), frozenset()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            base = package.rsplit(".", node.level - 1)[0] if node.level else ""
            names += [".".join(filter(None, [base, node.module, alias.name])) for alias in node.names]
    strings = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return tuple(names), frozenset(strings)
