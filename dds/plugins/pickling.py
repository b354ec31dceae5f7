"""Pickling a strategy object with the user's code that it needs, which may be in a script or a notebook."""

import dis
import hashlib
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any
from uuid import uuid4

import cloudpickle

from dds.errors import InputError
from dds.kernel.strategy import Strategy
from dds.user_code.dependencies import Code
from dds.user_code.tracebacks import is_users

_CLASS_MACHINERY = {"__dict__", "__weakref__", "__slotnames__", "_abc_impl", "__firstlineno__"}


def dumps(strategy: Strategy) -> bytes:
    try:
        with _by_value(type(strategy)):
            return bytes(cloudpickle.dumps(strategy))
    except Exception as error:
        raise InputError(
            f"{strategy!r} cannot be sent to a worker ({error}); make that value in `prepare`, "
            "or pass jobs=1 to run in this process"
        ) from error


def describe(strategy: Strategy) -> tuple[str, Code]:
    """A hash of an object's state and own code, and the other code that it uses. An unpicklable one matches none."""
    buffer = io.BytesIO()
    with _by_value(type(strategy)) as own:
        describer = _Describer(buffer, {"__main__", *own})
        try:
            describer.dump(strategy)
        except Exception:
            buffer.write(uuid4().bytes)
    code = Code(strings=describer.strings).follow(describer.modules, package=type(strategy).__module__.split(".")[0])
    return hashlib.sha256(buffer.getvalue()).hexdigest(), code


class _Describer(cloudpickle.Pickler):  # type: ignore[misc]
    """Never loaded, only hashed. It leaves out the random tag that cloudpickle gives each class in each process."""

    def __init__(self, file: io.BytesIO, own: set[str]) -> None:
        super().__init__(file)
        self.own, self.modules, self.strings = own, set[str](), set[str]()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            self.strings |= {each for each in value.co_consts if isinstance(each, str)}
            self.modules |= {each.argval for each in dis.get_instructions(value) if each.opname == "IMPORT_NAME"}
        elif isinstance(value, ModuleType | type | FunctionType):
            self.modules.add(str(value.__name__ if isinstance(value, ModuleType) else value.__module__))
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
    fields = getattr(module, "__dict__", {})
    file = str(fields.get("__file__"))
    is_own = fields.get("__name__") == name and not name.startswith("dds.") and file.endswith(".py") and is_users(file)
    return Path(file) if is_own else None
