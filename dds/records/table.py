"""A table as named columns of text, with the account of what was wrong with its rows. duckdb does the bulk work."""

import functools
import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar, cast

import duckdb
import numpy as np
from numpy.typing import NDArray

from dds import limits
from dds.arrays import Bools, Floats, Ints
from dds.errors import InputError
from dds.records.dirt import FIRST_ROWS, Dirt
from dds.records.file_formats import FEWER_ROWS, NoTable, Source, quoted
from dds.records.layout import Question, Reading

JOIN, EITHER, MINUS = " + ", " | ", " - "

_HEAD_ROWS, _HEADER_WITHIN = 2000, 30
_EMPTY = ("", "null", "nan", "nat", "none", "na", "n/a", "#n/a", "<na>", "\\n", "-", "--", "—", "–", "/", "nil", "无")
_STARTS_AS_NUMBER = re.compile(r"[-+(\[$€£¥.]*\d")

Row = tuple[str | None, ...]
Function = TypeVar("Function", bound=Callable[..., Any])


class NoRows(NoTable):
    """There is a header, and nothing under it."""


def remembered(read: Function) -> Function:
    """Keep what `read(table, ...)` gives while the table is open, since detection and reading need the same."""

    @functools.wraps(read)
    def remembering(table: "Table", *arguments: Hashable) -> Any:
        if (read, arguments) not in table.memory:
            table.memory[read, arguments] = read(table, *arguments)
        return table.memory[read, arguments]

    return cast(Function, remembering)


class Table:
    """An open table. `load` the columns that may be needed, then query them in SQL through `cell`.

    `kept` marks the rows not yet dropped, `dirt` says what was wrong, and `notes` what had to be inferred.
    """

    def __init__(
        self, label: str, reading: Reading, db: duckdb.DuckDBPyConnection, source: Source, has_siblings: bool = False
    ) -> None:
        self.reading, self.zoneless, self._db, self._source = reading, source.zoneless, db, source
        self.label = label
        self.has_siblings = has_siblings
        """Whether it is one of several that are read as one."""
        self.dirt: list[Dirt] = []
        self.notes: list[str] = []
        self.memory: dict[Hashable, Any] = {}
        self._causes: dict[str, str] = {}
        self._cells = [_cleaned(cell) for cell in source.cells]
        head = source.rows().select(", ".join(self._cells)).limit(_HEAD_ROWS).fetchall()
        self._above, header, self._short_names = (0, source.names, source.names) if source.names else self._header(head)
        self.remarks = " ".join(cell for row in head[: max(self._above - 1, 0)] for cell in row if cell)
        """Titles and notes that stand above or beside the table."""
        if len(head) < _HEAD_ROWS and not any(map(any, head[self._above :])):
            raise NoRows("there are no rows under the header")
        self.names = _distinct([name.strip() for name in header])
        self._samples = {
            name: [row[at] for row in head[self._above :] if row[at]] for at, name in enumerate(self.names)
        }

    def _header(self, head: list[Row]) -> tuple[int, list[str], list[str]]:
        """How many rows precede the data, the names, and the names without their groups or units.

        The header is the first row with the most words, which passes over titles. A row of groups above it
        joins it where it repeats a name, and so does a row of units or parts below it.
        """
        rows = [[cell or "" for cell in row] for row in head[: _HEADER_WITHIN + 1]]
        words = [sum(bool(cell) and not _STARTS_AS_NUMBER.match(cell) for cell in row) for row in rows]
        if not any(map(any, rows)):
            raise NoTable("the file is empty")
        at = int(np.argmax(words))
        names, named = rows[at], [name for name in rows[at] if name]
        if 2 * words[at] <= len(named) and not self.reading.stated.columns:
            raise NoTable("there is no header; add a first row that names the columns")
        below = rows[at + 1] if at + 1 < len(rows) else []
        if any(below) and below != names and not re.search(r"\d", "".join(below)):
            at, upper, lower = at + 1, names, below
        elif at and words[at - 1] > 1 and len(set(named)) < len(named):
            upper, lower = rows[at - 1], names
        else:
            upper, lower = names, [""] * len(names)
        group, joined = "", []
        for above, own in zip(upper, lower, strict=True):
            group = above or (group if own else "")  # a merged cell has its text in its first column only
            joined.append(f"{group} {own}".strip())
        return at + 1, joined[: max((at + 1 for at, name in enumerate(joined) if name), default=0)], names

    def find(self, name: str) -> str | None:
        """The table's own spelling of a name, or of several with `JOIN`, `EITHER` or `MINUS` between them."""
        for spelling in (str.strip, lambda text: re.sub(r"[\W_]", "", text).lower()):
            for names in (self.names, self._short_names):
                fits = [own for own, one in zip(self.names, names, strict=False) if spelling(one) == spelling(name)]
                if len(fits) == 1:
                    return fits[0]
        mark = _mark(name)
        parts = [self.find(part) for part in name.split(mark)] if mark in name else [None]
        return mark.join(cast(list[str], parts)) if all(parts) else None

    def parts(self, name: str) -> list[str]:
        return [name] if name in self._samples else name.split(_mark(name))

    def samples(self, name: str, most: int = 60) -> list[str]:
        """Some of a column's values, without the empty ones."""
        if name not in self._samples:
            return self.labels(self.cell(name))[1][:most]
        texts, step = self._samples[name], len(self._samples[name]) // most + 1
        return texts[:: step + (step > 1 and step % 2 == 0)]  # an odd step, since rows may come in pairs

    def load(self, names: Iterable[str]) -> None:
        """Read some columns in one pass over the file. Empty rows are passed over."""
        wanted = sorted({self.names.index(part) for name in names for part in self.parts(name)} or {0})
        spilled = " OR ".join([f"{cell} IS NOT NULL" for cell in self._cells[len(self.names) :]] or ["false"])
        cells = ", ".join(f"{self._cells[at]} AS c{at}" for at in wanted)
        self._source.rows().select(f"{cells}, {spilled} AS spilled").limit(limits.ROWS + 2, self._above).create("lines")
        count = len(self._db.table("lines")) - (not self._source.names)  # text ends with an empty row of our own
        limits.check(count, limits.ROWS, f"rows or more in {self.label}", FEWER_ROWS)
        self._db.execute(f"DELETE FROM lines WHERE coalesce({', '.join(f'c{at}' for at in wanted)}) IS NULL")
        self.rows = self.floats("rowid").astype(np.int32) + self._above + 1
        if not len(self.rows):
            raise NoRows("there are no rows under the header")
        for at in wanted if count > _HEAD_ROWS else ():  # the first rows of a sorted file are not typical
            step = max(int(self.filled(self.names[at]).sum()) // _HEAD_ROWS, 1)
            query = f"SELECT c{at} FROM lines WHERE rowid % {step} = 0 AND c{at} IS NOT NULL"
            self._samples[self.names[at]] = [text for (text,) in self._db.execute(query).fetchall()]
        self.nothing: Floats = np.broadcast_to(np.nan, len(self.rows))
        """A column that the table lacks."""
        self.kept = np.ones(len(self.rows), bool)
        advice = "name every column, and quote values that hold the separator"
        self.drop(self.floats("spilled") > 0, "more values than the header has names", advice=advice)

    def cell(self, name: str) -> str:
        """SQL for a loaded column."""
        cells = [f"c{self.names.index(part)}" for part in self.parts(name)]
        if len(cells) > 1 and JOIN in name:
            return " || ' ' || ".join(f"coalesce({cell}, '-')" for cell in cells).join("()")
        if len(cells) > 1 and _mark(name) == MINUS:
            numbers = (f"try_cast(replace({cell}, ',', '.') AS DOUBLE)" for cell in cells)
            return f"round({MINUS.join(numbers)}, 6)::VARCHAR"
        return cells[0] if len(cells) == 1 else f"coalesce({', '.join(cells)})"

    def floats(self, expression: str) -> Floats:
        """Evaluate SQL for each row; NULL becomes NaN."""
        query = f"SELECT coalesce(({expression})::DOUBLE, 'nan') AS value FROM lines"
        return np.asarray(self._db.execute(query).fetchnumpy()["value"], np.float64)

    @remembered
    def labels(self, expression: str) -> tuple[Ints, list[str]]:
        """Evaluate SQL as sorted distinct texts, and each row's index into them; NULL becomes -1."""
        self._db.execute(f"CREATE OR REPLACE TABLE texts AS SELECT {expression} AS text FROM lines")
        distinct = "SELECT DISTINCT text FROM texts WHERE text IS NOT NULL ORDER BY text"
        self._db.execute(f"CREATE OR REPLACE TYPE label AS ENUM ({distinct})")
        (texts,) = self._db.execute("SELECT enum_range(NULL::label)").fetchall()[0]
        if not texts:
            return np.full(len(self.rows), -1, np.int32), []
        codes = self._db.execute("SELECT coalesce(enum_code(text::label)::INT, -1) AS code FROM texts")
        return np.array(codes.fetchnumpy()["code"], np.int32), texts

    def texts(self, name: str | None, spelling: Callable[[str], str]) -> NDArray[Any]:
        """Each row's text in some spelling; empty where there is none, or no column."""
        if name is None:
            return np.broadcast_to(np.array("", object), len(self.rows))
        codes, texts = self.labels(self.cell(name))
        return np.array([*map(spelling, texts), ""], object)[codes]

    def ids(self, name: str | None, first: int) -> NDArray[Any]:
        """The file's ids, as integers if all are plainly so. With no column, row numbers from `first`."""
        if name is None or not self.filled(name).any():
            return first + np.arange(len(self.rows))
        cell = self.cell(name)
        number = f"try_cast({cell} AS BIGINT)"
        whole = (self.floats(f"{number}::VARCHAR = {cell}") > 0)[self.kept].all()
        value = (
            f"coalesce({number}, -1)" if whole else f"coalesce({cell}, 'row-' || (rowid + {first + self._above + 1}))"
        )
        return np.array(self._db.execute(f"SELECT {value} AS id FROM lines").fetchnumpy()["id"])

    @remembered
    def repeats(self, name: str) -> Bools:
        """Rows whose value an earlier row has."""
        firsts = f"SELECT min(rowid) AS first FROM lines GROUP BY {self.cell(name)}"
        first = self._db.execute(firsts).fetchnumpy()["first"] + self._above + 1
        return ~np.isin(self.rows, first) & self.filled(name)

    @remembered
    def filled(self, name: str) -> Bools:
        return self.floats(f"{self.cell(name)} IS NOT NULL") > 0

    def show(self, name: str, where: Bools | None = None) -> str:
        """Quote the first cells that `where` marks, or the first filled ones, with their place, for a message."""
        marked = self.filled(name) if where is None else where
        rows = self.rows[marked][:20] if marked.any() else self.rows[:1]
        ids = ", ".join(str(row - self._above - 1) for row in rows)
        cells = self._db.execute(
            f"SELECT {self.cell(name)} FROM lines WHERE rowid IN ({ids}) ORDER BY rowid"
        ).fetchall()
        first, *others = dict.fromkeys(repr(text[:60]) if text else "nothing" for (text,) in cells)
        return f"row {rows[0]}, column {name}, holds {first}" + f" (then {', '.join(others[:2])})" * bool(others)

    def question(self, name: str, doubt: str, answers: Mapping[str, str]) -> Question:
        """Show a column's values, say what is in doubt, and list the answers, the likeliest first."""
        lines = [f"{self.show(name)}: {doubt}.", *map(", ".join, answers.items())]
        return Question("\n  ".join(lines), [*answers.values()][:1])

    def report(self, where: Bools, reason: str, dropped: bool = False) -> None:
        """Count a fault among the rows still kept."""
        rows = self.rows[where & self.kept]
        if len(rows):
            self.dirt.append(Dirt(self.label, reason, len(rows), tuple(rows[:FIRST_ROWS].tolist()), dropped))

    def drop(self, where: Bools, reason: str, names: Iterable[str] = (), advice: str = "") -> None:
        """Drop rows. Should most rows go, their cells in some columns and the `advice` explain why."""
        if (where & self.kept).any():
            cells = [self.show(name, where & self.kept) for name in dict.fromkeys(names)]
            self._causes[reason] = "; ".join(filter(None, [*cells, advice]))
        self.report(where, reason, dropped=True)
        self.kept &= ~where

    def check_most_kept(self) -> None:
        """Stop, with the commonest cause, if most rows were dropped."""
        if 2 * self.kept.sum() < len(self.kept):
            worst = max((dirt for dirt in self.dirt if dirt.dropped), key=lambda dirt: dirt.count)
            count = f"only {self.kept.sum():,} of {len(self.kept):,} rows can be used"
            raise InputError(f"{count}: {worst.count:,} have {worst.reason}: {self._causes[worst.reason]}")

    def note(self, inferred: str) -> None:
        self.notes.append(f"{self.label}: {inferred}")


def _mark(name: str) -> str:
    return next((mark for mark in (JOIN, EITHER) if mark in name), MINUS)


def _cleaned(cell: str) -> str:
    """SQL for a cell without its padding, and NULL for the ways of writing that there is nothing."""
    tidy = f"{cell} BETWEEN '-0' AND '9~' AND {cell} <> '/' OR {cell} BETWEEN 'A' AND '~' AND strlen({cell}) > 4"
    text = f"trim({cell}, ' ''' || chr(9) || chr(160) || chr(12288))"
    unquoted = f"CASE WHEN prefix({text}, '=\"') THEN trim({text}[2:], '\"') ELSE {text} END"  # ="007" keeps its zeros
    cleaned = f"CASE WHEN lower({text}) NOT IN ({', '.join(map(quoted, _EMPTY))}) THEN {unquoted} END"
    padded = f"suffix({cell}, ' ') OR suffix({cell}, chr(9))"
    return f"CASE WHEN {cell} IS NULL OR ({tidy}) AND NOT ({padded}) THEN {cell} ELSE {cleaned} END"


def _distinct(names: list[str]) -> list[str]:
    """A column with no name, or with that of an earlier one, is known by its number."""
    return [name if name and name not in names[:at] else f"{name} #{at + 1}".strip() for at, name in enumerate(names)]
