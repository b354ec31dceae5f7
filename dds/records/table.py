"""A CSV or Parquet file as columns of text. duckdb finds the dialect and does the bulk work."""

import glob
import gzip
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from dds import limits
from dds.arrays import Bools, Floats, Ints
from dds.errors import InputError
from dds.records.dirt import FIRST_ROWS, Dirt
from dds.records.reading import Reading

_SAMPLE_ROWS = 2000
_HEADER_WITHIN = 30
_EMPTY = "('', 'null', 'nan', 'nat', 'none', 'na', 'n/a', '#n/a', '\\n', '-', '--')"
_STARTS_AS_NUMBER = re.compile(r"[-+(\[$€£¥.]*\d")
_CSV = (
    "all_varchar=true, header=false, strict_mode=false, null_padding=true, parallel=false, "
    """quote='"', escape='"', comment='', sample_size=4096"""
)
_UNREADABLE = (OSError, EOFError, zlib.error, duckdb.Error)
_PARQUET, _GZIP = b"PAR1", b"\x1f\x8b"
FEWER_ROWS = "keep only the days that you need"


class Table:
    """An open file. Columns go by position; `load` those that are needed, then query them in SQL as `c3`.

    It also keeps the account of the reading: `kept` marks the rows not yet dropped, `dirt` says what was
    wrong, and `notes` what had to be inferred.
    """

    def __init__(self, path: Path, reading: Reading, db: duckdb.DuckDBPyConnection, source: str) -> None:
        self.path, self.reading, self._db = path, reading, db
        self.dirt: list[Dirt] = []
        self.notes: list[str] = []
        self._causes: dict[str, str] = {}
        self._source = db.sql(f"FROM {source}")
        self._is_text = source.startswith("read_csv")
        fields = zip(self._source.columns, map(str, self._source.types), strict=True)
        self._cells = [_as_text(name, kind) for name, kind in fields]
        head = self._source.select(", ".join(self._cells)).limit(_SAMPLE_ROWS).fetchall()
        self._above = self._find_header(head) + 1 if self._is_text else 0
        header = head[self._above - 1] if self._is_text else self._source.columns
        self.names = [(name or "").strip() for name in header]
        self._head = head[self._above :]

    def _find_header(self, head: list[tuple[str | None, ...]]) -> int:
        """The header is the first row with the most words, which passes over titles and comments."""
        rows = [[cell for cell in row if cell] for row in head[:_HEADER_WITHIN]]
        words = [sum(not _STARTS_AS_NUMBER.match(cell) for cell in row) for row in rows]
        if not any(rows):
            raise self.error("the file is empty")
        header = int(np.argmax(words))
        if 2 * words[header] <= len(rows[header]) and not self.reading.columns:
            raise self.error("there is no header; add a first row that names the columns")
        return header

    def samples(self, column: int) -> list[str]:
        """Some of a column's first values, without the empty ones."""
        return [row[column] for row in self._head if row[column]][:50]

    def load(self, columns: Iterable[int]) -> None:
        """Read `columns` in one pass over the file. Empty rows are passed over."""
        width = max((at + 1 for at, name in enumerate(self.names) if name), default=0)
        spilled = " OR ".join([f"{cell} IS NOT NULL" for cell in self._cells[width:]] or ["false"])
        wanted = sorted(set(columns))
        cells = ", ".join(f"{self._cells[at]} AS c{at}" for at in wanted)
        rows = self._source.select(f"{cells}, {spilled} AS spilled").limit(limits.ROWS + 1, self._above)
        rows.create("lines")
        self._filled = f"FROM lines WHERE coalesce({', '.join(f'c{at}' for at in wanted)}) IS NOT NULL"
        self.rows = self.floats("rowid").astype(np.int32) + self._above + 1
        limits.check(len(self.rows), limits.ROWS, f"rows in {self.path.name}", FEWER_ROWS)
        if not len(self.rows):
            raise self.error("there are no rows under the header")
        self.kept = np.ones(len(self.rows), bool)
        advice = "name every column, and quote values that hold the separator"
        self.drop(self.floats("spilled") > 0, "more values than the header has names", advice=advice)

    def floats(self, expression: str) -> Floats:
        """Evaluate SQL for each row; NULL becomes NaN."""
        query = f"SELECT coalesce(({expression})::DOUBLE, 'nan') AS value {self._filled}"
        return np.array(self._db.execute(query).fetchnumpy()["value"], np.float64)

    def labels(self, expression: str) -> tuple[Ints, list[str]]:
        """Evaluate SQL as sorted distinct texts, and each row's index into them; NULL becomes -1."""
        self._db.execute(f"CREATE OR REPLACE TABLE texts AS SELECT {expression} AS text {self._filled}")
        distinct = "SELECT DISTINCT text FROM texts WHERE text IS NOT NULL ORDER BY text"
        self._db.execute(f"CREATE OR REPLACE TYPE label AS ENUM ({distinct})")
        (texts,) = self._db.execute("SELECT enum_range(NULL::label)").fetchall()[0]
        if not texts:
            return np.full(len(self.rows), -1, np.int32), []
        codes = self._db.execute("SELECT coalesce(enum_code(text::label)::INT, -1) AS code FROM texts")
        return np.array(codes.fetchnumpy()["code"], np.int32), texts

    def ids(self, column: int | None, first: int) -> NDArray[Any]:
        """The file's ids, as integers if all are plainly so. With no column, row numbers from `first`."""
        if column is None:
            return first + np.arange(len(self.rows))
        cell, number = f"c{column}", f"try_cast(c{column} AS BIGINT)"
        whole = (self.floats(f"{number}::VARCHAR = {cell}") > 0)[self.kept].all()
        unnamed = f"'row-' || (rowid + {first + self._above + 1})"
        value = f"coalesce({number}, -1)" if whole else f"coalesce({cell}, {unnamed})"
        return np.array(self._db.execute(f"SELECT {value} AS id {self._filled}").fetchnumpy()["id"])

    def repeats(self, column: int) -> Bools:
        """Rows whose value an earlier row has."""
        firsts = f"SELECT min(rowid) AS first FROM lines GROUP BY c{column}"
        first = self._db.execute(firsts).fetchnumpy()["first"] + self._above + 1
        return ~np.isin(self.rows, first) & self.filled(column)

    def filled(self, column: int) -> Bools:
        return self.floats(f"c{column} IS NOT NULL") > 0

    def show(self, column: int, where: Bools) -> str:
        """Quote the first cell that `where` marks, with its place, for a message."""
        row = int(self.rows[where.argmax()])
        query = f"SELECT c{column} FROM lines WHERE rowid = {row - self._above - 1}"
        text = self._db.execute(query).fetchall()[0][0]
        return f"row {row}, column {self.names[column]}, " + (f"holds {text[:60]!r}" if text else "is empty")

    def report(self, where: Bools, reason: str, dropped: bool = False) -> None:
        """Count a fault among the rows still kept."""
        rows = self.rows[where & self.kept]
        if len(rows):
            first = tuple(rows[:FIRST_ROWS].tolist())
            self.dirt.append(Dirt(self.path.name, reason, len(rows), first, dropped))

    def drop(self, where: Bools, reason: str, columns: Iterable[int] = (), advice: str = "") -> None:
        """Drop rows. Should most rows go, their cells in `columns` and the `advice` explain why."""
        if (where & self.kept).any():
            cells = [self.show(column, where & self.kept) for column in dict.fromkeys(columns)]
            self._causes[reason] = "; ".join(filter(None, [*cells, advice]))
        self.report(where, reason, dropped=True)
        self.kept &= ~where

    def check_most_kept(self) -> None:
        """Stop, with the commonest cause, if most rows were dropped."""
        if 2 * self.kept.sum() < len(self.kept):
            worst = max((dirt for dirt in self.dirt if dirt.dropped), key=lambda dirt: dirt.count)
            count = f"only {self.kept.sum():,} of {len(self.kept):,} rows can be used"
            raise self.error(f"{count}: {worst.count:,} have {worst.reason}: {self._causes[worst.reason]}")

    def note(self, inferred: str) -> None:
        self.notes.append(f"{self.path.name}: {inferred}")

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}: {cause}")


def quoted(text: str) -> str:
    """Text as an SQL literal."""
    return "'" + text.replace("'", "''") + "'"


def _as_text(name: str, kind: str) -> str:
    column = '"' + name.replace('"', '""') + '"' + ("::DOUBLE" if kind == "FLOAT" else "")
    text = f"trim({column}::VARCHAR)"
    return f"CASE WHEN strlen({text}) > 4 OR lower({text}) NOT IN {_EMPTY} THEN {text} END"


@contextmanager
def open_table(path: Path, reading: Reading) -> Iterator[Table]:
    """Open a file for the length of a `with` block. Whatever makes it unreadable is an InputError."""
    with tempfile.TemporaryDirectory(prefix="dds-") as scratch:
        settings = {"threads": 1, "memory_limit": "1GB", "temp_directory": scratch}
        offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        try:
            with duckdb.connect(config={**settings, **offline}) as db:  # type: ignore[dict-item]
                db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
                yield Table(path, reading, db, _source(path, reading, Path(scratch)))
        except UnicodeError:
            cause = f"the text is not {reading.encoding or 'UTF-8'}; name its encoding, such as gbk, cp1252"
            raise InputError(f"{path}: {cause} or utf-16: {reading.advice('encoding', 'gbk')}") from None
        except _UNREADABLE as error:
            cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
            raise InputError(f"{path}: cannot be read as CSV or Parquet: {cause}") from None


def _source(path: Path, reading: Reading, scratch: Path) -> str:
    """The SQL that reads the file, which is known by its first bytes and not by its name."""
    magic = _magic(path)
    if magic == b"PK\x03\x04":
        raise InputError(f"{path}: this is a zip archive or an Excel workbook; unzip it, or save it as CSV")
    if magic == _PARQUET:
        return f"read_parquet({_literal(path)})"
    # duckdb knows few encodings, and reads a cut-off gzip without a word, so it is given a plain copy.
    copy = scratch / "rows.csv"
    opener = gzip.open if magic.startswith(_GZIP) else open
    try:
        with (
            opener(path, "rt", encoding=reading.encoding or "utf-8") as text,
            copy.open("w", encoding="utf-8") as out,
        ):
            shutil.copyfileobj(text, out)
    except LookupError:
        raise InputError(
            f"{path}: {reading.encoding!r} is not an encoding; try gbk, cp1252 or utf-16"
        ) from None
    return f"read_csv({_literal(copy)}, {_CSV})"


def check_size(paths: Sequence[Path]) -> None:
    """Refuse files that are clearly past the limit on rows, from a glance at each."""
    rows = 0.0
    for path in paths:
        with suppress(*_UNREADABLE), path.open("rb") as raw:  # reading it will say what is wrong
            if (magic := _magic(path)) == _PARQUET:
                rows += duckdb.sql(f"SELECT count(*) FROM read_parquet({_literal(path)})").fetchall()[0][0]
            else:
                head = (gzip.GzipFile(fileobj=raw) if magic.startswith(_GZIP) else raw).read(4_000_000)
                rows += head.count(b"\n") * path.stat().st_size / max(raw.tell(), 1)
        limits.check(round(rows, -6), limits.ROWS, f"rows or so, counting to {path.name},", FEWER_ROWS)


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _literal(path: Path) -> str:
    """Arguments for duckdb in which no character or folder name means anything."""
    return f"{quoted(glob.escape(str(path.resolve())))}, hive_partitioning=false"
