"""A results folder while a batch writes to it. One batch writes at a time, and replaces no file of the user's."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dds.errors import InputError
from dds.files import write_atomically
from dds.results import store
from dds.results.store import EARLIER, MANIFEST, RunKey, Store, trace_stem

_SLICED = "by_hour.csv", "by_area.csv", "by_trip_length.csv", "by_earnings.csv"
OUTPUTS = (MANIFEST, "runs.csv", "summary.csv", "uncertain.csv", "trials.csv", "failures.csv", "report.html", *_SLICED)
"""The files that describe one batch."""
TRACE_TABLES = ("orders", "drivers")


class Folder:
    def __init__(self, path: Path, runs: Store) -> None:
        self.path, self.store = path, runs

    @classmethod
    @contextmanager
    def claimed(cls, path: Path) -> Iterator["Folder"]:
        """Hold the folder for one batch. A fault of the disk in that time is an InputError."""
        try:
            if not (path / store.FILE).exists():
                _refuse_others(path, ours=[])
            path.mkdir(parents=True, exist_ok=True)
            with FileLock(path / ".dds.lock", timeout=0):
                runs = Store(path, writing=True)
                with runs.explained():
                    _refuse_others(path, runs.note("outputs") or [])
                    yield cls(path, runs)
        except Timeout:
            raise InputError(f"another batch is writing to {path}; wait for it, or choose another --out") from None
        except OSError as error:
            raise InputError(
                f"{path} cannot be written: {error.strerror or error}. Finished runs are kept, and the same command "
                "resumes"
            ) from error

    def set_aside(self, name: str) -> Path | None:
        """Move the latest batch's files, if there are any, to a folder of their own."""
        if not (
            files := [path for output in self.store.note("outputs") or [] if (path := self.path / output).exists()]
        ):
            return None
        homes = (self.path / EARLIER / (name + f"-{number}" * (number > 1)) for number in count(1))
        home = next(each for each in homes if not any((each / file.name).exists() for file in files))
        home.mkdir(parents=True, exist_ok=True)
        for file in files:
            file.rename(home / file.name)
        return home

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        """Write batch.json, without what only the report needs."""
        brief = {key: value for key, value in manifest.items() if key not in ("maps", "search")}
        brief["settings"] = [{k: v for k, v in setting.items() if k != "facts"} for setting in manifest["settings"]]
        self.write_outputs({MANIFEST: json.dumps(brief, indent=1).encode()})

    def write_outputs(self, contents: Mapping[str, bytes | None]) -> None:
        """Write some of `OUTPUTS`, and remove those with no content. The store notes which of the names are ours."""
        ours = {"report.html", *(self.store.note("outputs") or [])}
        written = {name: content for name, content in contents.items() if content}
        self.store.save_note("outputs", sorted(ours | written.keys()))
        for name, content in written.items():
            self.write(name, content)
        for name in (removed := ours & contents.keys() - written.keys()):
            (self.path / name).unlink(missing_ok=True)
        self.store.save_note("outputs", sorted(ours - removed | written.keys()))

    def write(self, name: str, content: bytes) -> None:
        path = self.path / name
        if not (path.is_file() and path.read_bytes() == content):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)

    def write_trace(self, key: RunKey, tables: dict[str, bytes]) -> None:
        for name, content in tables.items():
            self.write(f"{trace_stem(key)}.{name}.csv", content)

    def has_trace(self, key: RunKey) -> bool:
        return all((self.path / f"{trace_stem(key)}.{name}.csv").exists() for name in TRACE_TABLES)


def _refuse_others(folder: Path, ours: list[str]) -> None:
    for path in (folder / name for name in OUTPUTS if name not in ours):
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} is not part of a DDS batch; move it, or choose another --out")
