"""Strategies that are given as Python objects, perhaps from a script or notebook that no worker can import."""

import copy
import hashlib
import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import uuid4

import cloudpickle

from dds.errors import InputError
from dds.kernel.strategy import Strategy

_CLASS_MACHINERY = {"__dict__", "__weakref__", "__slotnames__", "_abc_impl", "__firstlineno__"}
_NEVER_OWN = {"dds", *sys.stdlib_module_names}


@dataclass(frozen=True)
class Given:
    """A strategy object in the place of a `Part`. It pickles with the user's own code that it needs."""

    strategy: Strategy

    def build(self) -> Strategy:
        return self.strategy

    def kind(self) -> type[Strategy]:
        return type(self.strategy)

    def with_options(self, options: dict[str, Any]) -> "Given":
        changed = copy.copy(self.strategy)
        Strategy.__init__(changed, **options)
        return Given(changed)

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            with _by_value(type(self.strategy)):
                return _restored, (cloudpickle.dumps(self.strategy),)
        except Exception as error:
            raise InputError(
                f"{self.strategy!r} cannot be sent to a worker ({error}); make that value in `prepare`, "
                "or pass jobs=1 to run in this process"
            ) from error

    def fingerprint(self) -> str:
        """Of its state and its code. One that cannot be pickled matches no other."""
        buffer = io.BytesIO()
        try:
            with _by_value(type(self.strategy)) as modules:
                _Describer(buffer, {"__main__", *modules}).dump(self.strategy)
        except Exception:
            return uuid4().hex
        return hashlib.sha256(buffer.getvalue()).hexdigest()


def _restored(pickled: bytes) -> Given:
    return Given(pickle.loads(pickled))


class _Describer(cloudpickle.Pickler):  # type: ignore[misc]
    """Never loaded, only hashed. It leaves out the random tag that cloudpickle gives each class in each process."""

    def __init__(self, file: io.BytesIO, own: set[str]) -> None:
        super().__init__(file)
        self.own = own

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and (value.__module__ in self.own or "<" in value.__qualname__):
            members = sorted(item for item in vars(value).items() if item[0] not in _CLASS_MACHINERY)
            return object, (), (value.__qualname__, value.__bases__, members)
        return super().reducer_override(value)


@contextmanager
def _by_value(strategy: type) -> Iterator[set[str]]:
    """Pickle the code itself of the user's modules: the class's own, and those that lie in the same folder."""
    own = {name: path for name, module in list(sys.modules.items()) if (path := _own_file(name, module))}
    homes = {each.__module__ for each in strategy.__mro__}
    folders = {own[name].parent for name in homes & own.keys()} | ({Path.cwd()} if "__main__" in homes else set())
    names = {name for name, path in own.items() if path.parent in folders}
    added = [sys.modules[name] for name in names - cloudpickle.list_registry_pickle_by_value()]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield names
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)


def _own_file(name: str, module: ModuleType) -> Path | None:
    """The source file of a module that is no part of Python, of DDS or of an installed library."""
    fields = getattr(module, "__dict__", {})
    file = str(fields.get("__file__"))
    if name.partition(".")[0] in _NEVER_OWN or fields.get("__name__") != name:
        return None
    return Path(file) if file.endswith(".py") and "-packages" not in file else None
