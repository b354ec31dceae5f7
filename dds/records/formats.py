"""Opening CSV, gzip and Parquet in duckdb, and saying why a file will not open."""

import glob
import gzip
import re
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from dds import limits
from dds.errors import InputError
from dds.records.reading import Reading

FEWER_ROWS = "keep only the days that you need"

_PARQUET, _GZIP, _ZIP = b"PAR1", b"\x1f\x8b", b"PK\x03\x04"
_UNREADABLE = (OSError, EOFError, zlib.error, duckdb.Error)
_DIALECT = """header=false, null_padding=true, parallel=false, quote='"', escape='"', comment=''"""
_SPARE_COLUMNS = 8
_GLANCE_BYTES = 4_000_000


@contextmanager
def connect(path: Path, reading: Reading) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    """A database, and the SQL that reads the file in it. A CSV's header comes as a row like any other."""
    with tempfile.TemporaryDirectory(prefix="dds-") as scratch:
        settings = {"threads": "1", "memory_limit": "1GB", "temp_directory": scratch}
        offline = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
        try:
            with duckdb.connect(config={**settings, **offline}) as db:
                db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
                yield db, _source(db, path, reading, Path(scratch))
        except UnicodeError:
            cause = f"the text is not {reading.encoding or 'UTF-8'}; name its encoding, such as gbk, cp1252"
            raise InputError(f"{path}: {cause} or utf-16: {reading.advice('encoding', 'gbk')}") from None
        except _UNREADABLE as error:
            raise InputError(f"{path}: cannot be read as CSV or Parquet: {_cause(error)}") from None


def check_size(paths: Sequence[Path]) -> None:
    """Refuse files that are clearly past the limit on rows, from a glance at each."""
    rows = 0.0
    for path in paths:
        with suppress(*_UNREADABLE):  # reading it will say what is wrong
            rows += _estimate_rows(path)
        limits.check(round(rows, -5), limits.ROWS, f"rows or so, counting to {path.name},", FEWER_ROWS)


def _estimate_rows(path: Path) -> float:
    with path.open("rb") as file:
        head = file.read(_GLANCE_BYTES)
    if head.startswith(_PARQUET):
        with duckdb.connect() as db:
            return float(db.execute(f"SELECT count(*) FROM read_parquet({_literal(path)})").fetchall()[0][0])
    seen = len(head)
    if head.startswith(_GZIP):
        unpacker = zlib.decompressobj(zlib.MAX_WBITS | 16)
        head = unpacker.decompress(head, _GLANCE_BYTES)
        seen -= len(unpacker.unconsumed_tail or unpacker.unused_data)
    return head.count(b"\n") * path.stat().st_size / max(seen, 1)


def quoted(text: str) -> str:
    """Text as an SQL literal."""
    return "'" + text.replace("'", "''") + "'"


def _source(db: duckdb.DuckDBPyConnection, path: Path, reading: Reading, scratch: Path) -> str:
    """A file is known by its first bytes, and not by its name."""
    magic = _magic(path)
    if magic == _ZIP:
        raise InputError(f"{path}: this is a zip archive or an Excel workbook; unzip it, or save it as CSV")
    if magic == _PARQUET:
        return f"read_parquet({_literal(path)})"
    copy = scratch / "rows.csv"
    _copy_text(path, reading.encoding or "utf-8", copy)
    # Only the search for the separator is lenient. A lenient read lets an open quote swallow rows.
    lenient = f"{_literal(copy)}, {_DIALECT}, all_varchar=true, strict_mode=false, sample_size=2048"
    separator, width = db.sql(f"SELECT Delimiter, len(Columns) FROM sniff_csv({lenient})").fetchall()[0]
    if width == 1:
        raise InputError(f"{path}: no columns are to be seen; the separator is unusual, or a quote is left open")
    with copy.open("a") as out:
        out.write('\n"null"\n')  # one empty row, at which a quote left open is found out
    columns = dict.fromkeys((f"field{at}" for at in range(width + _SPARE_COLUMNS)), "VARCHAR")
    found = f"auto_detect=false, sep={quoted(separator)}, columns={columns}"
    return f"read_csv({_literal(copy)}, {_DIALECT}, {found})"


def _copy_text(path: Path, encoding: str, copy: Path) -> None:
    """duckdb knows few encodings, reads a cut-off gzip without a word, and does not count blank lines."""
    opener = gzip.open if _magic(path).startswith(_GZIP) else open
    try:
        with opener(path, "rt", encoding=encoding) as text, copy.open("w", encoding="utf-8") as out:
            out.writelines(" \n" if line == "\n" else line for line in text)
    except LookupError:
        raise InputError(f"{path}: {encoding!r} is not an encoding; try gbk, cp1252 or utf-16") from None
    if not copy.stat().st_size:
        raise InputError(f"{path}: the file is empty")


def _cause(error: Exception) -> str:
    text = getattr(error, "strerror", None) or str(error)
    if line := re.search(r"CSV Error on Line: (\d+)", text):
        quote = "unterminated quote" in text
        return f"row {line[1]} has " + ("a quote that is not closed" if quote else "too many values, or is too long")
    return text.splitlines()[0]


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _literal(path: Path) -> str:
    """Arguments for duckdb in which no character or folder name means anything."""
    return f"{quoted(glob.escape(str(path.resolve())))}, hive_partitioning=false"
