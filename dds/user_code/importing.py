"""Importing a user's Python file, with the modules beside it, also on a machine that cannot see them."""

import hashlib
import linecache
import pkgutil
import sys
import threading
import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from dds.errors import InputError
from dds.user_code.dependencies import Code, Source, is_library
from dds.user_code.file_reads import Reads
from dds.user_code.shared_state import SavedState, namespaces_of

_MOST_SPARE_BYTES = 2_000_000


@dataclass(eq=False)
class UserFile:
    """A plugin or a generator. It holds its source, so an edit does not reach a batch that has begun."""

    path: Path
    name: str
    """Its name as a module."""
    code: Code
    folder_names: set[str]
    """The top-level names that are imported from its folder."""
    spare: dict[str, Source] | None = field(default=None, repr=False)
    """Once it is pickled, the rest of its folder's modules, which a pickle or `importlib` may ask for."""

    @classmethod
    def read(cls, path: Path) -> "UserFile":
        code, stem = Code(), path.stem.replace(".", "_")
        name = f"dds_user_{stem}" if is_library(stem) else stem
        try:
            path = path.resolve()
            imported = code.add(name, Source(path, path.read_bytes()), is_local=True)
            code.follow([each for each in imported if each.partition(".")[0] != stem], path.parent)
            code.follow([each for each in imported if each.partition(".")[0] == stem != name])
        except OSError as error:
            raise InputError(f"{error.filename} cannot be read: {error.strerror}") from error
        names = {each.name for each in pkgutil.iter_modules([str(path.parent)]) if not is_library(each.name)}
        file = cls(path, name, code, names | {each.partition(".")[0] for each in code.local})
        file._find_importer()
        return file

    def __getstate__(self) -> dict[str, Any]:
        self.spare = dict(self._spare_modules()) if self.spare is None else self.spare
        return {name: value for name, value in vars(self).items() if name != "_importer"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._find_importer()

    @contextmanager
    def imported(self) -> Iterator[ModuleType]:
        """The module, with its folder's modules importable by their plain names until the block ends.

        It is run once in a process, and again only if a file that it read has changed. What earlier blocks changed in
        those modules and their classes is undone first.
        """
        with self._importer.installed(), self._importer.reads.watching_user_code():
            try:
                module = import_module(self.name)
            except (Exception, SystemExit) as error:
                raise InputError(self.explain(error)) from error
            yield module

    def stay_imported(self) -> None:
        """Keep its folder's modules importable, for an object that is used outside any `imported` block.

        The program keeps those that it imported from that folder itself, unless this file imports them too.
        """
        self._importer.stays = True
        self._importer.install(self._left_to_the_program())

    @contextmanager
    def importable(self) -> Iterator[None]:
        """`stay_imported` until the block ends, for a program that goes on with modules of its own."""
        with self._importer.installed(self._left_to_the_program(), afresh=False):
            yield

    def explain(self, error: BaseException) -> str:
        """One line on an exception, with the last line of this file that it passed through."""
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(self.path)]
        line = lines[-1] if lines else getattr(error, "lineno", 1)
        return f"{self.path}:{line}: {type(error).__name__}: {error}"

    def _left_to_the_program(self) -> set[str]:
        others = self.folder_names - {name.partition(".")[0] for name in self.code.local}
        files = {name: getattr(sys.modules.get(name), "__file__", None) for name in others}
        return {name for name, file in files.items() if file and Path(file).resolve().is_relative_to(self.path.parent)}

    def _find_importer(self) -> None:
        known = _importers.get(self.path)
        if not known or known.file.code.local != self.code.local or known.reads.changed():
            known = _importers[self.path] = _Importer(self)
        self._importer, known.file = known, self

    def _spare_modules(self) -> Iterator[tuple[str, Source]]:
        folder, room = self.path.parent, _MOST_SPARE_BYTES
        tops = sorted(folder / name for name in self.folder_names)
        for path in [*(Path(f"{top}.py") for top in tops), *(path for top in tops for path in top.rglob("*.py"))]:
            with suppress(OSError):
                if (room := room - path.stat().st_size) < 0:
                    return
                name = ".".join(path.relative_to(folder).with_suffix("").parts).removesuffix(".__init__")
                yield name, Source(path, path.read_bytes())


class _Importer(MetaPathFinder, Loader):
    """Finds and runs one file's modules. They are in `sys.modules` only while it is installed, so two plugins may
    each have a `helpers.py`, and no file in the folder can hide a module of Python's."""

    def __init__(self, file: UserFile) -> None:
        self.file, self.reads, self.stays = file, Reads(), False
        self._modules: dict[str, ModuleType] = {}
        self._saved: list[SavedState] = []
        self._importing: list[ModuleType] = []
        self._blocks = 0

    def install(self, left: Collection[str] = ()) -> dict[str, ModuleType]:
        """Take over the folder's names but those `left`, and return the modules that had them."""
        names = self.file.folder_names.difference(left)
        taken = {name for name in names if name in sys.modules and not self._has_loaded(name)}
        others = [name for name in list(sys.modules) if name.partition(".")[0] in taken] if taken else []
        displaced = {name: sys.modules.pop(name) for name in others}
        sys.modules.update({name: each for name, each in self._modules.items() if name.partition(".")[0] not in left})
        sys.meta_path = [self, *self._other_finders()]  # a new list, since another thread may be going through the old
        return displaced

    @contextmanager
    def installed(self, left: Collection[str] = (), afresh: bool = True) -> Iterator[None]:
        """Blocks may nest, or overlap in threads. The first, if it is `afresh`, undoes what earlier ones changed."""
        with _installing:
            displaced = self.install(left)
            for saved in self._saved if afresh and not self._blocks else []:
                saved.restore()
            self._blocks += 1
        try:
            yield
        finally:
            with _installing:
                self._blocks -= 1
                if not (self._blocks or self.stays):
                    sys.meta_path = self._other_finders()
                    for name in filter(self._has_loaded, self._modules):
                        del sys.modules[name]
                sys.modules.update(displaced)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in self.file.folder_names:
            return None
        sources, folder = (self.file.spare or {}) | self.file.code.local, self.file.path.parent
        if name in sources:
            file = sources[name].path
            locations = [str(file.parent)] if file.stem == "__init__" else None
            return spec_from_file_location(name, file, loader=self, submodule_search_locations=locations)
        if any(other.startswith(f"{name}.") for other in sources):  # a folder with no __init__.py
            package = ModuleSpec(name, self)
            package.submodule_search_locations = [str(folder.joinpath(*name.split(".")))]
            return package
        found = PathFinder.find_spec(name, path or [str(folder)])
        if found and str(found.origin).endswith(".py"):
            found.loader = self
        return found

    def exec_module(self, module: ModuleType) -> None:
        first = len(self._importing)
        self._importing.append(module)
        try:
            if file := getattr(module, "__file__", None):
                text = decode_source(self._text(module.__name__, file))
                linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
                exec(compile(text, file, "exec", dont_inherit=True), vars(module))
            self._modules[module.__name__] = module
        finally:
            if not first:  # until now, one module may still have been filling another
                done, self._importing = self._importing, []
                self._saved.append(SavedState(space for each in done for space in namespaces_of(vars(each))))

    def _other_finders(self) -> list[Any]:
        return [finder for finder in sys.meta_path if finder is not self]

    def _has_loaded(self, name: str) -> bool:
        return getattr(sys.modules.get(name), "__loader__", None) is self

    def _text(self, name: str, file: str) -> bytes:
        if name in self.file.code.local:
            return self.file.code.local[name].text
        text = self.file.spare[name].text if self.file.spare and name in self.file.spare else Path(file).read_bytes()
        self.reads.files[file] = hashlib.sha256(text).hexdigest()
        return text


_importers: dict[Path, _Importer] = {}
_installing = threading.RLock()
