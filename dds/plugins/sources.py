"""The source files behind a strategy, so that an edit is noticed and a plugin runs where its files are not."""

import ast
import builtins
import hashlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from dds.user_code import UserFile


@dataclass(frozen=True)
class PluginFile(UserFile):
    """A plugin's file, with the modules of its folder that it imports.

    Those are imported under a private name, so two plugins may each have a `helpers.py` of their own.
    """

    siblings: dict[str, UserFile] = field(default_factory=dict, hash=False)

    @classmethod
    def read(cls, path: Path) -> "PluginFile":
        file = UserFile.read(path)

        def wanted(name: str) -> bool:
            return name.partition(".")[0] not in {"dds", file.path.stem, *sys.stdlib_module_names}

        return cls(file.path, file.source, _reachable({"": file}, file.path.parent, wanted))

    def sources(self) -> dict[str, str]:
        """Each file's text, by its path from the plugin's folder."""
        files = [self, *self.siblings.values()]
        return {file.path.relative_to(self.path.parent).as_posix(): file.source for file in files}

    def module(self) -> ModuleType:
        if not self.siblings:
            return super().module()
        package = "dds_user_" + hashlib.sha256(f"{self.path}{self.sources()}".encode()).hexdigest()[:16]
        if not any(isinstance(finder, _Folder) and finder.package == package for finder in sys.meta_path):
            sys.meta_path.insert(0, _Folder(package, self.siblings))
        folder = next(each for each in sys.meta_path if isinstance(each, _Folder) and each.package == package)
        return self.run(f"{package}_plugin", folder.namespace)


class _Folder(MetaPathFinder, Loader):
    """Serves a plugin's siblings from memory, as the modules of one private package."""

    def __init__(self, package: str, files: dict[str, UserFile]) -> None:
        self.package = package
        self.files = {f"{package}.{name}": file for name, file in files.items()}
        self.names = {parent for name in self.files for parent in _with_parents(name)}
        self.namespace = {"__builtins__": vars(builtins) | {"__import__": self._import}}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.names:
            return None
        return ModuleSpec(name, self, is_package=name not in self.files or self.files[name].path.stem == "__init__")

    def exec_module(self, module: ModuleType) -> None:
        if file := self.files.get(module.__name__):
            vars(module).update(self.namespace)
            file.run_in(module)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        top = f"{self.package}.{name.partition('.')[0]}"
        if level or top not in self.names:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[top]


def module_sources(name: str) -> dict[str, str]:
    """The source of an imported module, and of all that it imports from its own package.

    The core of DDS is left out, since its version stands for it.
    """
    package = "dds.strategies" if name.startswith("dds.strategies.") else name.partition(".")[0]
    path = Path(getattr(sys.modules.get(name), "__file__", None) or "")
    if package == "dds" or package in sys.stdlib_module_names or path.suffix != ".py" or not path.is_file():
        return {}
    first = {name: UserFile.read(path)}
    files = first
    if folders := list(getattr(sys.modules.get(package), "__path__", [])):
        depth = package.count(".") + 1
        files = first | _reachable(first, Path(folders[0]), lambda other: f"{other}.".startswith(f"{package}."), depth)
    return {module: file.source for module, file in files.items()}


def _reachable(
    first: dict[str, UserFile], folder: Path, wanted: Callable[[str], bool], depth: int = 0
) -> dict[str, UserFile]:
    """The modules that `first` leads to. A module's name, less `depth` parts, is its path from `folder`."""
    found: dict[str, UserFile] = {}
    waiting = list(first.items())
    while waiting:
        name, file = waiting.pop()
        package = name if file.path.stem == "__init__" else name.rpartition(".")[0]
        for other in filter(wanted, _imports(file.source, package)):
            stem = folder.joinpath(*other.split(".")[depth:])
            paths = [path for path in (stem / "__init__.py", Path(f"{stem}.py")) if path.is_file()]
            if paths and other not in found:
                found[other] = UserFile(paths[0], UserFile.read(paths[0]).source)
                waiting.append((other, found[other]))
    return dict(sorted(found.items()))


@lru_cache(maxsize=256)
def _imports(source: str, package: str) -> tuple[str, ...]:
    """Every name that an import statement, also one inside a function, may mean as a module."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # running the file reports it
        return ()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            base = package.rsplit(".", node.level - 1)[0] if node.level else ""
            names += [".".join(filter(None, [base, node.module, alias.name])) for alias in node.names]
    return tuple(dict.fromkeys(parent for name in names for parent in _with_parents(name)))


def _with_parents(name: str) -> Iterator[str]:
    parts = name.split(".")
    return (".".join(parts[: count + 1]) for count in range(len(parts)))
