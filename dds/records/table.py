"""A CSV or Parquet file as columns of text. duckdb finds the dialect and does the bulk work."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from dds import limits
from dds.arrays import Bools, Floats, Ints
from dds.errors import InputError
from dds.records.dirt import FIRST_ROWS, Dirt
from dds.records.formats import FEWER_ROWS, connect
from dds.records.reading import Reading

_SAMPLE_ROWS = 2000
_HEADER_WITHIN = 30
_EMPTY = "('', 'null', 'nan', 'nat', 'none', 'na', 'n/a', '#n/a', '\\n', '-', '--')"
_STARTS_AS_NUMBER = re.compile(r"[-+(\[$€£¥.]*\d")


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
        rows = self._source.select(f"{cells}, {spilled} AS spilled").limit(limits.ROWS + 2, self._above)
        rows.create("lines")
        count = len(self._db.table("lines")) - self._is_text  # text ends with an empty row of our own
        limits.check(count, limits.ROWS, f"rows or more in {self.path.name}", FEWER_ROWS)
        self._filled = f"FROM lines WHERE coalesce({', '.join(f'c{at}' for at in wanted)}) IS NOT NULL"
        self.rows = self.floats("rowid").astype(np.int32) + self._above + 1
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
        if column is None or not self.filled(column).any():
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


def _as_text(name: str, kind: str) -> str:
    column = '"' + name.replace('"', '""') + '"' + ("::DOUBLE" if kind == "FLOAT" else "")
    text = f"trim({column}::VARCHAR)"
    return f"CASE WHEN strlen({text}) > 4 OR lower({text}) NOT IN {_EMPTY} THEN {text} END"


@contextmanager
def open_table(path: Path, reading: Reading) -> Iterator[Table]:
    """Open a file for the length of a `with` block. Whatever makes it unreadable is an InputError."""
    with connect(path, reading) as (db, source):
        yield Table(path, reading, db, source)
