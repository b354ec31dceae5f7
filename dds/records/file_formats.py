"""From the bytes of a file to rows in duckdb: CSV, JSON Lines, Parquet and workbooks, plain, gzipped or zipped."""

import csv
import gzip
import io
import json
import re
import tempfile
import zipfile
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import duckdb
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from dds import limits
from dds.errors import InputError
from dds.records.layout import Reading

FEWER_ROWS = "keep only the days that you need"

_PARQUET, _GZIP, _ZIP, _OLD_EXCEL = b"PAR1", b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_UNREADABLE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError, CalamineError, duckdb.Error)
_DIALECT = """header=false, null_padding=true, parallel=false, quote='"', escape='"', comment=''"""
_NOT_DATA = r"(?i)(^|/)(\.[^./]|__MACOSX|_SUCCESS)|\.(pdf|docx?|png|jpe?g|html?|geojson|ya?ml)$"
_SPARE_COLUMNS = 8
_BLOCK_BYTES = 4_000_000
_REMARK_ROWS, _REMARK_BYTES = 60, 10_000


class NoTable(InputError):
    """A file, sheet or member of an archive holds something other than a table."""


@dataclass(frozen=True)
class Source:
    """Rows that duckdb can query. Text has no names yet: its header is a row like any other."""

    rows: Callable[[], duckdb.DuckDBPyRelation]
    cells: list[str]
    """SQL for each column as text."""
    names: list[str] | None = None
    zoneless: frozenset[str] = field(default_factory=frozenset)
    """Parquet's INT96 timestamps, which do not say whose clock they show."""


@dataclass(frozen=True)
class Part:
    """A whole file, a sheet of a workbook, or a member of a zip archive."""

    name: str
    source: Callable[[duckdb.DuckDBPyConnection, IO[bytes], bool], Source]
    """Takes a database, a scratch file, and whether the first rows will do."""
    is_sheet: bool = False
    remarks: str = ""
    """The text of a part so short that it may be a note about the others."""


@contextmanager
def parts_of(path: Path, reading: Reading) -> Iterator[list[Part]]:
    """The parts of a file, which is known by its first bytes. Whatever makes it unreadable is an InputError."""
    try:
        with ExitStack() as stack:
            magic = _magic(partial(path.open, "rb"))
            archive = stack.enter_context(zipfile.ZipFile(path)) if magic == _ZIP else None
            if magic == _OLD_EXCEL or (archive and _is_workbook(archive)):
                yield _sheets(path, reading)
            elif archive:
                yield [_member(archive, member, reading) for member in _members(archive)]
            else:
                opener = partial(gzip.open if magic.startswith(_GZIP) else open, path, "rb")
                yield [Part("", partial(_source, opener, reading))]
    except UnicodeError:
        cause = f"the text is not {reading.stated.encoding or 'UTF-8'}; name its encoding, such as gbk, cp1252"
        raise InputError(f"{path}: {cause} or utf-16: {reading.advice('encoding', 'gbk')}") from None
    except _UNREADABLE as error:
        if "Query interrupted" in str(error) or isinstance(error, duckdb.InterruptException):  # its word for Ctrl-C
            raise KeyboardInterrupt from None
        raise InputError(f"{path}: cannot be read: {_cause(error)}") from None


@contextmanager
def opened(part: Part, head_only: bool = False) -> Iterator[tuple[duckdb.DuckDBPyConnection, Source]]:
    """A database with a part's rows. The scratch file has no name, so nothing is left however the process ends."""
    offline = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
    with tempfile.TemporaryFile() as scratch, duckdb.connect(config={"threads": "1", **offline}) as db:
        db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET temp_directory = ''")
        yield db, part.source(db, scratch, head_only)


def check_size(paths: Sequence[Path]) -> None:
    """Refuse files that are clearly past a limit once unpacked, from a glance at each."""
    rows = size = 0.0
    for path in paths:
        with suppress(*_UNREADABLE):  # reading it will say what is wrong
            for head, unpacked_bytes in _glances(path):
                size += unpacked_bytes
                rows += 0 if head.startswith(_PARQUET) else head.count(b"\n") * unpacked_bytes / max(len(head), 1)
        limits.check(round(rows, -5), limits.ROWS, f"rows or so, counting to {path.name},", FEWER_ROWS)
        limits.check(size, limits.TABLE_BYTES, f"bytes or so once unpacked, counting to {path.name},", FEWER_ROWS)


def _glances(path: Path) -> Iterator[tuple[bytes, float]]:
    """The first bytes of each table in a file, with its whole size."""
    with path.open("rb") as file:
        head, size = file.read(_BLOCK_BYTES), path.stat().st_size
    if head.startswith(_ZIP):
        with zipfile.ZipFile(path) as archive:
            if _is_workbook(archive):
                size = sum(member.file_size for member in archive.infolist())
                limits.check(size, limits.WORKBOOK_BYTES, f"bytes in {path.name} once unpacked", "save it as CSV")
                return
            for member in _members(archive):
                with archive.open(member) as file:
                    yield file.read(_BLOCK_BYTES // 40), member.file_size
    elif head.startswith(_GZIP):
        unpacker = zlib.decompressobj(zlib.MAX_WBITS | 16)
        text = unpacker.decompress(head, _BLOCK_BYTES)
        yield text, size * len(text) / max(len(head) - len(unpacker.unconsumed_tail or unpacker.unused_data), 1)
    else:
        yield head, size


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    return bool({"[Content_Types].xml", "content.xml"} & set(archive.namelist()))


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    files = (one for one in archive.infolist() if not one.is_dir() and not re.search(_NOT_DATA, one.filename))
    return sorted(files, key=lambda member: member.filename)


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, reading: Reading) -> Part:
    remarks = archive.read(member).decode(errors="replace") if member.file_size < _REMARK_BYTES else ""
    is_note = member.filename.lower().endswith((".txt", ".md"))
    return Part(member.filename, partial(_source, partial(archive.open, member), reading), False, remarks * is_note)


def _sheets(path: Path, reading: Reading) -> list[Part]:
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        shown = [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
        names = [name for name in book.sheet_names if name in shown or name in reading.stated.sheet]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    return [
        Part(one.name, partial(_sheet_source, one), True, str(one.to_python()) if one.height < _REMARK_ROWS else "")
        for one in sheets
    ]


def _sheet_source(sheet: CalamineSheet, db: duckdb.DuckDBPyConnection, scratch: IO[bytes], head_only: bool) -> Source:
    """A sheet is read as the CSV that it would be saved as, so the two cannot come to differ."""
    if not sheet.height:
        raise NoTable("the sheet is empty")
    text = io.TextIOWrapper(scratch, "utf-8", newline="")
    csv.writer(text, lineterminator="\n").writerows(
        [int(cell) if type(cell) is float and cell.is_integer() else cell for cell in row]
        for row in islice(sheet.iter_rows(), _REMARK_ROWS if head_only else None)
    )
    text.detach()
    return _csv_source(db, scratch, ",", sheet.width)


def _source(
    opener: Callable[[], Any], reading: Reading, db: duckdb.DuckDBPyConnection, scratch: IO[bytes], _: bool
) -> Source:
    magic = _magic(opener)
    if magic in (_ZIP, _OLD_EXCEL) or magic.startswith(_GZIP):
        raise InputError("a workbook or an archive inside an archive is not read; unpack it first")
    encoding = "utf-16" if magic[:2] in (BOM_UTF16_LE, BOM_UTF16_BE) else reading.stated.encoding or "utf-8"
    with opener() as file:
        first = _unpack(file, None if magic == _PARQUET else encoding, scratch)
    if magic == _PARQUET:
        return _parquet_source(db, scratch)
    if not first:
        raise NoTable("the file is empty")
    if re.search(rb'(?m)^\[?\s*\{\s*"', first):
        return _json_source(db, scratch)
    # A lenient search splits quoted decimal commas, so it serves only to let the read name a row with a stray quote.
    for strict in ("true", "false"):
        sample = f"{_rewound(scratch)}, {_DIALECT}, all_varchar=true, strict_mode={strict}, sample_size=2048"
        separator, width = db.sql(f"SELECT Delimiter, len(Columns) FROM sniff_csv({sample})").fetchall()[0]
        if width > 1:
            return _csv_source(db, scratch, separator, width)
    raise NoTable("no columns are to be seen; the separator is unusual, or a quote is left open")


def _unpack(file: IO[bytes], encoding: str | None, scratch: IO[bytes]) -> bytes:
    """Copy a file, text as UTF-8, and return how it begins.

    duckdb knows few encodings, reads a cut-off gzip without a word, and does not count blank lines.
    """
    try:
        stream: IO[Any] = io.TextIOWrapper(file, encoding) if encoding else file
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding; try gbk, cp1252 or utf-16") from None
    first, last = b"", b"\n"
    while block := stream.read(_BLOCK_BYTES):
        if encoding:
            block = b" " * (last == b"\n" and block[0] == "\n") + block.removeprefix("\ufeff").encode()
            block = re.sub(rb"\n(?=\n)", b"\n ", block)
        first, last = first or block.lstrip()[:100], block[-1:]
        scratch.write(block)
        limits.check(scratch.tell(), limits.TABLE_BYTES, "bytes or more once unpacked", FEWER_ROWS)
    return first


def _csv_source(db: duckdb.DuckDBPyConnection, scratch: IO[bytes], separator: str, width: int) -> Source:
    limits.check(width, limits.COLUMNS, "columns", "keep only those that you need")
    scratch.seek(0, io.SEEK_END)
    scratch.write(b'\n"null"\n')  # one empty row, at which a quote left open is found out
    columns = dict.fromkeys((f"field{at}" for at in range(width + _SPARE_COLUMNS)), "VARCHAR")
    dialect = f"{_DIALECT}, auto_detect=false, sep={quoted(separator)}, columns={columns}"
    return Source(lambda: db.sql(f"FROM read_csv({_rewound(scratch)}, {dialect})"), list(columns))


def _json_source(db: duckdb.DuckDBPyConnection, scratch: IO[bytes]) -> Source:
    """Values stay as written, where `read_json` would drop the Z of a time. Nested keys are joined by dots."""

    def objects() -> duckdb.DuckDBPyRelation:
        return db.sql(f"SELECT {each} AS json FROM read_json_objects({_rewound(scratch)}, format='auto')")

    def leaves(shape: Any) -> list[tuple[str, str]]:
        """The name and the JSON path of each value. Of a list of stops, the first and the last are read."""
        if isinstance(shape, dict):
            steps = [(key, "." + json.dumps(key, ensure_ascii=False), shape[key]) for key in shape if key]
        elif str(shape).startswith("[{") and re.search("(?i)'(lat|latitude|coordinates)'", str(shape)):
            steps = [("origin", "[0]", shape[0]), ("destination", "[#-1]", shape[0])]
        else:
            return [("", "")]
        return [(f".{key}{name}", step + path) for key, step, inner in steps for name, path in leaves(inner)]

    def lists(shape: Any, path: str) -> list[tuple[str, Any]]:
        """The path of each list of objects, and their shape."""
        if not isinstance(shape, dict):
            return [(path, shape[0])] if str(shape).startswith("[{") else []
        return [one for key in shape for one in lists(shape[key], f"{path}.{json.dumps(key, ensure_ascii=False)}")]

    each = "json"
    text, count = objects().aggregate("json_group_structure(json), count(*)").fetchall()[0]
    shape = json.loads(text)
    if count == len(found := lists(shape, "$")) == 1:  # an API's answer, with the rows under one key
        each, shape = f"unnest((json -> {quoted(found[0][0])})::JSON[])", found[0][1]
    elif count == 1:  # or each under its id, as Firebase saves them
        path = "$"
        while isinstance(shape, dict) and len(shape) == 1:
            path, (shape,) = path + ".*", shape.values()
        if isinstance(shape, dict) and len(shape) >= 20 and all(isinstance(row, dict) for row in shape.values()):
            each = f"unnest(json_extract(json, '{path}.*'))"
        shape = json.loads(objects().aggregate("json_group_structure(json)").fetchall()[0][0])
    paths = leaves(shape)
    limits.check(len(paths), limits.COLUMNS, "keys", "keep only those that you need")
    pointers = (f"${path}" for _, path in paths)
    values = f"json_extract_string(json, [{', '.join(map(quoted, pointers))}]) AS cells"
    cells = [f"cells[{at + 1}]" for at in range(len(paths))]
    return Source(lambda: objects().select(values), cells, [name[1:] for name, _ in paths])


def _parquet_source(db: duckdb.DuckDBPyConnection, scratch: IO[bytes]) -> Source:
    def query(function: str, what: str = "*", where: str = "true") -> duckdb.DuckDBPyRelation:
        return db.sql(f"SELECT {what} FROM {function}({_rewound(scratch)}) WHERE {where}")

    def cells(name: str, sql: str, kind: Any) -> list[tuple[str, str]]:
        if kind.id == "struct":
            return [
                one for key, inner in kind.children for one in cells(f"{name}.{key}", f"{sql}[{quoted(key)}]", inner)
            ]
        text = f"{sql}::DOUBLE::VARCHAR" if kind.id == "float" else f"{sql}::VARCHAR"
        return [(name, f"({text} || ' {units[name]}')" if name in units and kind.id == "bigint" else text)]

    limits.check(query("read_parquet", "count(*)").fetchall()[0][0], limits.ROWS, "rows", FEWER_ROWS)
    # pandas writes a timedelta as an integer, and its unit in metadata of its own.
    units = {
        column["name"]: unit[1]
        for (about,) in query("parquet_kv_metadata", "value", "key = 'pandas'").fetchall()
        for column in json.loads(about).get("columns", [])
        if (unit := re.match(r"(?:timedelta64|duration)\[(\w+)\]", str(column.get("numpy_type"))))
    }
    rows = query("read_parquet")
    columns = zip(rows.columns, rows.types, strict=True)
    names, texts = zip(
        *(one for at, (name, kind) in enumerate(columns) for one in cells(name, f"#{at + 1}", kind)), strict=True
    )
    zoneless = frozenset(name for (name,) in query("parquet_schema", "name", "type = 'INT96'").fetchall())
    return Source(partial(query, "read_parquet"), list(texts), list(names), zoneless)


def quoted(text: str) -> str:
    """Text as an SQL literal."""
    return "'" + text.replace("'", "''") + "'"


def _rewound(scratch: IO[bytes]) -> str:
    """The path by which duckdb can open the scratch file. Only Windows gives it a name, and deletes it itself."""
    scratch.flush()
    scratch.seek(0)
    return quoted(scratch.name if isinstance(scratch.name, str) else f"/dev/fd/{scratch.fileno()}")


def _magic(opener: Callable[[], Any]) -> bytes:
    with opener() as file:
        return bytes(file.read(4))


def _cause(error: Exception) -> str:
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    if isinstance(error, zipfile.BadZipFile):
        return f"it is a damaged zip archive or Excel workbook ({text})"
    if line := re.search(r"CSV Error on Line: (\d+)", text):
        quote = "unterminated quote" in text
        return f"row {line[1]} has " + ("a quote that is not closed" if quote else "too many values, or is too long")
    return re.sub(r"""( in)?( file)? ["']?/dev/fd/\d+["']?""", "", text.splitlines()[0])
