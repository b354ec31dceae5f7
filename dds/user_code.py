"""Python files that users supply: strategy plugins and demand generators."""

import hashlib
import linecache
import os
import sys
import traceback
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

from dds.errors import InputError, RuleError

_LIBRARIES = (str(Path(__file__).parent) + os.sep, str(Path(os.__file__).parent))


@dataclass(frozen=True)
class UserFile:
    """A Python file with its source, so that it can be run where the file cannot be seen."""

    path: Path
    source: str

    @classmethod
    def read(cls, path: Path) -> "UserFile":
        try:
            return cls(path.resolve(), decode_source(path.read_bytes()))
        except (OSError, SyntaxError, UnicodeError) as error:
            raise InputError(f"{path} cannot be read: {error}") from error

    def module(self) -> ModuleType:
        """Run the source, once in each process."""
        return self.run("dds_user_" + hashlib.sha256(f"{self.path}{self.source}".encode()).hexdigest()[:16], {})

    def run(self, name: str, namespace: dict[str, Any]) -> ModuleType:
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            vars(module).update(namespace)
            try:
                self.run_in(module)
            except (Exception, SystemExit) as error:
                del sys.modules[name]
                raise InputError(self.explain(error)) from error
        return sys.modules[name]

    def run_in(self, module: ModuleType) -> None:
        file = module.__file__ = str(self.path)
        linecache.cache[file] = (len(self.source), None, self.source.splitlines(keepends=True), file)
        exec(compile(self.source, file, "exec"), vars(module))

    def explain(self, error: BaseException) -> str:
        """One line on an exception, with the last line of this file that it passed through."""
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(self.path)]
        line = lines[-1] if lines else getattr(error, "lineno", 1)
        return f"{self.path}:{line}: {type(error).__name__}: {error}"


def blame(error: BaseException) -> str:
    """One line on an error, with the last place in the user's code that it passed through."""
    if isinstance(error, InputError | RuleError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if not f.filename.startswith(_LIBRARIES) and "-packages" not in f.filename]
    frame = ([f for f in own if f.filename.endswith(".py")] or own or frames)[-1]
    message = str(error).strip().partition("\n")[0][:300]
    return ": ".join(filter(None, [f"{Path(frame.filename).name}:{frame.lineno}", type(error).__name__, message]))
