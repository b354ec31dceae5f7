"""Every finished run of a results folder, in one SQLite file: a run is there whole or not at all."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dds.errors import InputError

FORMAT = 1
FILE = "runs.sqlite"
Arrays = dict[str, NDArray[Any]]

_APPLICATION = int.from_bytes(b"DDSr")
_KEY = "world TEXT, player TEXT, seed INTEGER"
_WHERE = "WHERE world = ? AND player = ?"
_TABLES = f"""
    BEGIN;
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = {FORMAT};
    CREATE TABLE runs ({_KEY}, scores TEXT, digest BLOB, PRIMARY KEY (world, player, seed));
    CREATE TABLE replays ({_KEY}, replay BLOB, PRIMARY KEY (world, player, seed));
    CREATE TABLE failures ({_KEY}, cause TEXT, details TEXT, PRIMARY KEY (world, player, seed));
    CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT);
    COMMIT;
"""


class RunKey(NamedTuple):
    """All that a run's outcome depends on: the fingerprints of a scenario on one start and of a strategy."""

    world: str
    player: str
    seed: int


@dataclass(frozen=True)
class Record:
    """What a worker sends back from a run. The arrays are packed."""

    scores: str
    digest: bytes | None = None
    replay: bytes | None = None
    tables: dict[str, bytes] | None = None


class Store:
    """With no folder it lives in memory. Nothing is kept until `commit`."""

    def __init__(self, folder: Path | None = None, create: bool = False) -> None:
        self.path = folder / FILE if folder else None
        if self.path and not create and not self.path.is_file():
            raise InputError(f"{folder} holds no results; make some with `dds run SCENARIO --out {folder}`")
        with self.explained():
            self._db = sqlite3.connect(self.path or ":memory:", timeout=60, check_same_thread=False)
            if (create or not folder) and not self._one("PRAGMA page_count"):
                self._db.executescript(_TABLES)
            if self._one("PRAGMA application_id") != _APPLICATION:
                raise InputError(f"{self.path} was not written by DDS; choose another folder")
            if self._one("PRAGMA user_version") > FORMAT:
                raise InputError(f"{self.path} was written by a later DDS; upgrade DDS to read it")

    def __del__(self) -> None:
        if hasattr(self, "_db"):
            self._db.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a full disk or a damaged file into a message."""
        try:
            yield
        except sqlite3.OperationalError as error:
            raise InputError(f"{self.path} cannot be used: {error}. The runs saved so far are kept") from error
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path} is damaged, or was not written by DDS: {error}") from error

    def save(self, key: RunKey, record: Record) -> None:
        self._db.execute("REPLACE INTO runs VALUES (?, ?, ?, ?, ?)", (*key, record.scores, record.digest))
        if record.replay:
            self._db.execute("REPLACE INTO replays VALUES (?, ?, ?, ?)", (*key, record.replay))

    def save_failure(self, key: RunKey, cause: str, details: str) -> None:
        self._db.execute("REPLACE INTO failures VALUES (?, ?, ?, ?, ?)", (*key, cause, details))

    def forget_failures(self) -> None:
        self._db.execute("DELETE FROM failures")

    def save_note(self, name: str, value: Any) -> None:
        self._db.execute("REPLACE INTO notes VALUES (?, ?)", (name, json.dumps(value)))
        self.commit()

    def commit(self) -> None:
        self._db.commit()

    def note(self, name: str) -> Any:
        return json.loads(self._one("SELECT value FROM notes WHERE name = ?", name) or "null")

    def seeds(self, world: str, player: str) -> set[int]:
        return {seed for (seed,) in self._db.execute(f"SELECT seed FROM runs {_WHERE}", (world, player))}

    def scores(self, world: str, player: str) -> Iterator[tuple[int, dict[str, float]]]:
        for seed, text in self._db.execute(f"SELECT seed, scores FROM runs {_WHERE}", (world, player)):
            yield seed, json.loads(text)

    def failures(self, world: str, player: str) -> list[tuple[int, str, str]]:
        query = f"SELECT seed, cause, details FROM failures {_WHERE} ORDER BY seed"
        return self._db.execute(query, (world, player)).fetchall()

    def digest(self, key: RunKey) -> Arrays | None:
        return unpack(self._one(f"SELECT digest FROM runs {_WHERE} AND seed = ?", *key))

    def replay(self, key: RunKey) -> Arrays | None:
        return unpack(self._one(f"SELECT replay FROM replays {_WHERE} AND seed = ?", *key))

    def has_replay(self, key: RunKey) -> bool:
        return bool(self._one(f"SELECT 1 FROM replays {_WHERE} AND seed = ?", *key))

    def _one(self, query: str, *values: Any) -> Any:
        rows = self._db.execute(query, values).fetchall()
        return rows[0][0] if rows else None


def pack(arrays: Arrays) -> bytes:
    """A line of JSON, then the arrays' bytes, deflated. For small arrays it is ten times quicker than .npz."""
    arrays = {name: np.asarray(array) for name, array in arrays.items()}
    header = json.dumps([[name, array.dtype.str, array.shape] for name, array in arrays.items()])
    return zlib.compress(b"".join([header.encode(), b"\n", *(a.tobytes() for a in arrays.values())]), 1)


def unpack(packed: bytes | None) -> Arrays | None:
    if packed is None:
        return None
    header, _, body = bytearray(zlib.decompress(packed)).partition(b"\n")
    arrays, offset = {}, 0
    for name, dtype, shape in json.loads(header):
        if np.dtype(dtype).hasobject:
            raise InputError(f"the stored array {name} holds objects, so DDS did not write it")
        arrays[name] = np.ndarray(shape, dtype, body, offset)
        offset += arrays[name].nbytes
    return arrays
