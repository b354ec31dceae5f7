"""A results folder while a batch writes to it. Only one batch may, and only to names that are ours."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from ruamel.yaml import YAML

from dds.batch.fingerprints import fingerprint
from dds.batch.plan import Stage
from dds.batch.players import slug
from dds.errors import InputError
from dds.files import write_atomically
from dds.plugins.find import Part
from dds.results import store
from dds.results.store import RunKey, Store

OUTPUTS = ("runs.csv", "summary.csv", "report.html", "batch.json")
FAILURES = "failures.csv"


class Folder:
    def __init__(self, path: Path, runs: Store) -> None:
        self.path, self.store = path, runs

    @classmethod
    @contextmanager
    def claimed(cls, path: Path) -> Iterator["Folder"]:
        """Hold the folder for one batch. A fault of the disk in that time is an InputError."""
        try:
            if not (path / store.FILE).exists():
                _refuse_others(path, [*OUTPUTS, FAILURES])
            path.mkdir(parents=True, exist_ok=True)
            with FileLock(path / ".dds.lock", timeout=0):
                runs = Store(path, create=True)
                with runs.explained():
                    _refuse_others(path, [] if runs.note(FAILURES) else [FAILURES])
                    yield cls(path, runs)
        except Timeout:
            raise InputError(f"another batch is writing to {path}; wait for it, or choose another --out") from None
        except OSError as error:
            raise InputError(
                f"{path} cannot be written: {error.strerror or error}. Finished runs are kept, and the same command "
                "resumes"
            ) from error

    def write(self, name: str, content: bytes) -> None:
        path = self.path / name
        if not (path.is_file() and path.read_bytes() == content):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)

    def write_failures(self, content: bytes | None) -> None:
        """This file comes and goes, so the store notes when it is ours."""
        if content:
            self.store.save_note(FAILURES, True)
            self.write(FAILURES, content)
        elif self.store.note(FAILURES):
            (self.path / FAILURES).unlink(missing_ok=True)
            self.store.save_note(FAILURES, False)

    def record(self, manifest: dict[str, Any], stages: list[Stage]) -> None:
        """Write down what the batch is made of: batch.json, each scenario in full, and the plugin files."""
        for stage, entry in zip(stages, manifest["settings"], strict=True):
            text = io.BytesIO()
            YAML(typ="safe", pure=True).dump(entry["values"], text)
            entry["resolved"] = f"inputs/{slug(stage.label)}-{fingerprint(stage.key, entry['values'])[:16]}.yaml"
            self.write(entry["resolved"], text.getvalue())
            for player, listed in zip(stage.players, entry["players"], strict=True):
                listed["files"] = [name for half in player.halves for name in self._keep_sources(half.part)]
        self.store.save_note("batch", manifest)
        brief = [{key: value for key, value in entry.items() if key != "facts"} for entry in manifest["settings"]]
        text_of = json.dumps(manifest | {"settings": brief}, indent=1)
        self.write("batch.json", text_of.encode())

    def _keep_sources(self, part: object) -> list[str]:
        if not (isinstance(part, Part) and part.plugin.file):
            return []
        sources = part.plugin.file.sources()
        home = f"inputs/{slug(part.plugin.file.path.stem)}-{fingerprint(sources)[:16]}"
        for name, source in sources.items():
            self.write(f"{home}/{name}", source.encode())
        return [f"{home}/{name}" for name in sources]


def _refuse_others(folder: Path, names: list[str]) -> None:
    for path in (folder / name for name in names):
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} is not part of a DDS batch; move it, or choose another --out")


def trace_name(key: RunKey) -> str:
    """The stem of a run's tables, from the folder."""
    return f"traces/{key.world[:12]}-{key.player[:12]}-seed{key.seed}"
