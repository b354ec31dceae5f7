"""Every batch and finished run of a results folder, in one SQLite file: a run is there whole or not at all."""

import io
import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from dds.errors import InputError
from dds.files import slug
from dds.results import format_1
from dds.user_code.tracebacks import without_machine_paths

FORMAT = 2
FILE, MANIFEST, EARLIER = "runs.sqlite", "batch.json", "earlier"
BOUND = "bound"  # hindsight bounds are stored like the runs of a strategy with this label
LONG_PICKUPS = "long_pickups"  # a score that only batches of recorded scenarios have
Arrays = dict[str, NDArray[Any]]

_APPLICATION = int.from_bytes(b"DDSr")
_KEY = "start TEXT, strategy TEXT, seed INTEGER"
_WHERE = "WHERE start = ? AND strategy = ?"
_TABLES = (
    f"runs ({_KEY}, scores BLOB, digest BLOB, checksum INTEGER, PRIMARY KEY (start, strategy, seed))",
    f"replays ({_KEY}, replay BLOB, checksum INTEGER, PRIMARY KEY (start, strategy, seed))",
    f"failures (batch INTEGER, {_KEY}, cause TEXT, details TEXT, PRIMARY KEY (batch, start, strategy, seed))",
    "batches (number INTEGER PRIMARY KEY AUTOINCREMENT, identity TEXT, name TEXT, manifest BLOB)",
    "revisions (number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT, about BLOB)",
    "notes (name TEXT PRIMARY KEY, value TEXT)",
)
# A row that fails its checksum counts as absent, so its run is played again.
_WHOLE_RUNS = f"FROM runs {_WHERE} AND checksum = crc32(CAST(scores AS BLOB), CAST(digest AS BLOB))"


class RunKey(NamedTuple):
    """All that a run's outcome depends on: the keys of a scenario on one start and of a strategy, and the seed."""

    start: str
    strategy: str
    seed: int


class StoredRun(NamedTuple):
    """What is kept of a run: its scores as JSON, and packed arrays."""

    scores: str
    digest: bytes | None = None
    replay: bytes | None = None


class StoredBatch(NamedTuple):
    number: int
    identity: str
    name: str


class Store:
    """With no folder it lives in memory. Nothing is kept until `commit`.

    An older format is migrated: in its file when `writing`, and otherwise in memory, so that reading changes nothing.
    """

    def __init__(self, folder: Path | None = None, writing: bool = False) -> None:
        self.path = folder / FILE if folder else None
        if self.path and not writing and not self.path.is_file():
            raise InputError(f"{folder} holds no results; make some with `dds run SCENARIO --out {folder}`")
        with self.explained():
            self._db = _connect(self.path)
            if (writing or not folder) and not self._one("PRAGMA page_count"):
                self._db.execute("BEGIN")
                self._create_tables()
            if self._one("PRAGMA application_id") != _APPLICATION:
                raise InputError(f"{self.path} was not written by DDS; choose another folder")
            if self._one("PRAGMA user_version") > FORMAT:
                raise InputError(f"{self.path} was written by a later DDS; upgrade DDS to read it")
            if self._one("PRAGMA user_version") < FORMAT:
                self._migrate(writing)
            self.commit()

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

    def commit(self) -> None:
        self._db.commit()

    def save(self, key: RunKey, record: StoredRun) -> None:
        run = record.scores.encode(), record.digest
        self._db.execute("REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?)", (*key, *run, _crc32(*run)))
        if record.replay:
            self._db.execute(
                "REPLACE INTO replays VALUES (?, ?, ?, ?, ?)", (*key, record.replay, _crc32(record.replay))
            )

    def seeds(self, start: str, strategy: str) -> set[int]:
        return {seed for (seed,) in self._db.execute(f"SELECT seed {_WHOLE_RUNS}", (start, strategy))}

    def scores(self, start: str, strategy: str) -> Iterator[tuple[int, dict[str, float]]]:
        for seed, text in self._db.execute(f"SELECT seed, scores {_WHOLE_RUNS} ORDER BY seed", (start, strategy)):
            yield seed, json.loads(text)

    def digest(self, key: RunKey) -> Arrays | None:
        return unpack(self._one(f"SELECT digest {_WHOLE_RUNS} AND seed = ?", *key))

    def replay(self, key: RunKey) -> Arrays | None:
        whole = "checksum = crc32(CAST(replay AS BLOB))"
        return unpack(self._one(f"SELECT replay FROM replays {_WHERE} AND seed = ? AND {whole}", *key))

    def save_failure(self, batch: int, key: RunKey, cause: str, details: str) -> None:
        """Tables and pages get passed around, so the texts lose this machine's folders."""
        texts = (without_machine_paths(text).encode(errors="backslashreplace").decode() for text in (cause, details))
        self._db.execute("REPLACE INTO failures VALUES (?, ?, ?, ?, ?, ?)", (batch, *key, *texts))

    def failures(self, batch: int, start: str, strategy: str) -> list[tuple[int, str, str]]:
        query = f"SELECT seed, cause, details FROM failures {_WHERE} AND batch = ? ORDER BY seed"
        return self._db.execute(query, (start, strategy, batch)).fetchall()

    def save_batch(self, number: int | None, identity: str, name: str, manifest: dict[str, Any]) -> int:
        """Begin a batch, or with its `number` begin it again, with no failures. Return the number."""
        row = number, identity, name, _packed(manifest)
        number = self._db.execute("REPLACE INTO batches VALUES (?, ?, ?, ?)", row).lastrowid
        self._db.execute("DELETE FROM failures WHERE batch = ?", (number,))
        self.commit()
        return int(number or 0)

    def update_manifest(self, batch: int, manifest: dict[str, Any]) -> None:
        self._db.execute("UPDATE batches SET manifest = ? WHERE number = ?", (_packed(manifest), batch))
        self.commit()

    def latest_batch(self) -> StoredBatch | None:
        rows = self._db.execute("SELECT number, identity, name FROM batches ORDER BY number DESC LIMIT 1").fetchall()
        return StoredBatch(*rows[0]) if rows else None

    def manifest(self, batch: int) -> dict[str, Any]:
        try:
            return dict(json.loads(zlib.decompress(self._one("SELECT manifest FROM batches WHERE number = ?", batch))))
        except (zlib.error, TypeError):
            raise InputError(f"{self.path} has lost the description of this batch; run its command again") from None

    def new_revision(self, key: str) -> int:
        return int(self._db.execute("INSERT INTO revisions VALUES (NULL, ?, '')", (key,)).lastrowid or 0)

    def save_revision(self, number: int, about: bytes) -> None:
        self._db.execute("UPDATE revisions SET about = ? WHERE number = ?", (about, number))

    def revisions(self, key: str) -> list[bytes]:
        """Newest first."""
        query = "SELECT CAST(about AS BLOB) FROM revisions WHERE key = ? ORDER BY number DESC"
        return [about for (about,) in self._db.execute(query, (key,))]

    def save_note(self, name: str, value: Any) -> None:
        self._db.execute("REPLACE INTO notes VALUES (?, ?)", (name, json.dumps(value)))
        self.commit()

    def note(self, name: str) -> Any:
        return json.loads(self._one("SELECT value FROM notes WHERE name = ?", name) or "null")

    def _create_tables(self) -> None:
        for table in _TABLES:
            self._db.execute(f"CREATE TABLE {table}")
        self._db.execute(f"PRAGMA application_id = {_APPLICATION}")
        self._db.execute(f"PRAGMA user_version = {FORMAT}")

    def _migrate(self, writing: bool) -> None:
        """The new store is made in memory. It then replaces the file's content in one transaction."""
        old, self._db = self._db, _connect(None)
        with closing(old):
            self._create_tables()
            for key, scores, digest, replay in format_1.runs(old):
                self.save(RunKey(*key), StoredRun(scores, pack(digest), pack(replay) if replay else None))
            manifest, notes = format_1.notes(old)
            for name, value in notes.items():
                self.save_note(name, value)
            if manifest:
                number = self.save_batch(None, "", slug(manifest["settings"][0]["scenario"]), manifest)
                for *key, cause, details in format_1.failures(old):
                    self.save_failure(number, RunKey(*key), cause, details)
            self.commit()
            if writing:
                with closing(self._db) as new:
                    self._db = _connect(self.path)
                    new.backup(self._db)

    def _one(self, query: str, *values: Any) -> Any:
        rows = self._db.execute(query, values).fetchall()
        return rows[0][0] if rows else None


def trace_stem(key: RunKey) -> str:
    """The stem of a run's tables, from the folder."""
    return f"traces/{key.start[:12]}-{key.strategy[:12]}-seed{key.seed}"


def pack(arrays: Arrays) -> bytes:
    """Named arrays as a deflated .npy file of one record. As .npz, a digest takes 0.4 ms to write and read back."""
    arrays = {name: np.asarray(array) for name, array in arrays.items()}
    header = _npy_header(tuple((name, array.dtype.str, array.shape) for name, array in arrays.items()))
    return zlib.compress(b"".join([header, *(array.tobytes() for array in arrays.values())]), 1)


def unpack(packed: bytes | None) -> Arrays | None:
    if packed is None:
        return None
    content = bytearray(zlib.decompress(packed))
    start = content.index(b"\n", npy.MAGIC_LEN + 2) + 1  # the header's text follows two bytes with its length
    record = np.ndarray((), _npy_dtype(bytes(content[:start])), content, start)
    return {name: record[name] for name in record.dtype.names or ()}


@lru_cache(maxsize=1024)  # a setting's runs share a few headers, slower to write or parse than their arrays
def _npy_header(fields: tuple[Any, ...]) -> bytes:
    buffer = io.BytesIO()
    npy.write_array_header_1_0(buffer, {"descr": list(fields), "fortran_order": False, "shape": ()})
    return buffer.getvalue()


@lru_cache(maxsize=1024)
def _npy_dtype(header: bytes) -> np.dtype[Any]:
    dtype: np.dtype[Any] = npy.read_array_header_1_0(io.BytesIO(header[npy.MAGIC_LEN :]))[2]
    if dtype.hasobject:
        raise InputError("a stored array holds objects, so DDS did not write it")
    return dtype


def _packed(manifest: dict[str, Any]) -> bytes:
    return zlib.compress(json.dumps(manifest).encode(), 1)


def _connect(path: Path | None) -> sqlite3.Connection:
    db = sqlite3.connect(path or ":memory:", timeout=60, check_same_thread=False)
    db.create_function("crc32", -1, _crc32, deterministic=True)
    return db


def _crc32(*blobs: bytes | None) -> int:
    return zlib.crc32(b"".join(filter(None, blobs)))
