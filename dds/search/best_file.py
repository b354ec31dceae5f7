"""The winner of a search, as a scenario file that extends the one that was searched."""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from dds.batch.manifest import as_json
from dds.batch.plan import Experiment
from dds.batch.uncertain_versions import versions_in
from dds.batch.write_scenario import ScenarioWriter, as_yaml
from dds.errors import InputError
from dds.files import relative, resolved, write_atomically
from dds.kernel.strategy import Strategy
from dds.scenario.load import bundled, load_document
from dds.scenario.yaml_document import CURVES


class BestFile(ScenarioWriter):
    """It replaces only a file that a search wrote, and that nobody has edited since."""

    def __init__(self, path: Path, base: Experiment) -> None:
        self._file = path
        if any(isinstance(half.source, Strategy) for half in base.strategies[0].halves):
            raise InputError(f"{path} cannot name a strategy that is given as a class or an object; name its .py file")
        if path.resolve() in {source[0] for source in base.document.sources.values() if isinstance(source, tuple)}:
            raise InputError(f"{path} is part of the scenario that is searched; choose another --out")
        if path.suffix.lower() not in (".yaml", ".yml") or path.is_dir():
            raise InputError(f"--out names a scenario, such as best.yaml; for a folder, use --results {path}")
        self._check_replaceable()
        parent = base.document.file()
        assert parent
        self._parent, self._untuned = load_document(parent), base.strategies
        self._extends = next((name for name, file in bundled().items() if file == parent), self._path(str(parent)))

    def write(self, best: Experiment, description: str) -> None:
        changes = _difference(self._parent.values, best.document.values)
        changes = {key: value for key, value in changes.items() if key not in ("strategies", "seeds", "uncertain")}
        inherited = versions_in(self._parent.without_doubt_of(changes), self._untuned)
        versions = [each.changes for each in versions_in(best.document, best.strategies)]
        if versions != [each.changes for each in inherited]:
            changes["uncertain"] = versions or None
        values = {"extends": self._extends, "description": description} | self.with_paths("", as_json(changes))
        values |= {"strategies": as_json(list(map(self.entry, best.strategies))), "seeds": self.seeds(best.seeds)}
        body = as_yaml(values)
        self._check_replaceable()
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._file, _header(body) + body)
        except OSError as error:
            raise InputError(
                f"{self._file} cannot be written: {error.strerror}. The runs are kept, so another --out takes no time"
            ) from error

    def _check_replaceable(self) -> None:
        with suppress(OSError):
            first, _, body = self._file.read_bytes().partition(b"\n")
            if first + b"\n" != _header(body):
                raise InputError(f"{self._file} is not as a search left it; move it, or choose another --out")

    def _path(self, typed: str) -> str:
        return relative(resolved(Path.cwd(), typed), self._file.resolve().parent)


def _header(body: bytes) -> bytes:
    return f"# Written by dds optimize, which replaces it unless it is edited ({zlib.crc32(body):08x}).\n".encode()


def _difference(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """What a file that extends `old` must state to be `new`."""
    changes = dict[str, Any].fromkeys(key for key in old if key not in new)
    for key, value in new.items():
        if value != old.get(key):
            merges = isinstance(value, dict) and isinstance(old.get(key), dict) and key not in CURVES
            changes[key] = _difference(old[key], value) if merges else value
    return changes
