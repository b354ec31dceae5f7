"""Which scenario is meant to match the record. A plan that extends it is meant to differ."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from dds.calibrate.yaml_editing import Editor
from dds.errors import InputError
from dds.files import resolved
from dds.scenario.file_keys import READING
from dds.scenario.load import load_document
from dds.scenario.scenario import Scenario
from dds.scenario.yaml_document import Document, read_document


def fitted_scenario(document: Document) -> Scenario | None:
    """Of a scenario and those that it extends, the nearest that was calibrated, or else the first to read its record.

    It is None if none of them is whole, as when a sweep gives a value that they lack.
    """
    sharing = takewhile(lambda each: _record(each) == _record(document), _files(document))
    for each in reversed([document, *sharing]):
        with suppress(InputError):
            return Scenario(each)
    return None


def _files(document: Document) -> Iterator[Document]:
    """Its file with no overrides, and then each that it extends, up to one that was calibrated or is gone."""
    source: Path | str | None = document.file()
    with suppress(InputError, OSError, UnicodeError):
        while source:
            yield (document := load_document(source))
            file = document.file()
            if not file or not (name := read_document(file).values.get("extends")) or _is_calibrated(file):
                return
            source = path if (path := resolved(file.parent, str(name))).is_file() else str(name)


def _is_calibrated(file: Path) -> bool:
    """By the mark on its first version. A single value may have been copied into a plan with its mark."""
    return Editor(file.read_text("utf-8-sig"), str(file)).mark(("uncertain", 0)).startswith(("fitted", "GUESSED"))


def _record(document: Document) -> list[Any]:
    """The trip file, and how it is read."""
    orders = document.values.get("orders")
    layout = {key: orders.get(key) for key in READING - {"sample"}} if isinstance(orders, dict) else None
    return [layout, document.values.get("timezone")]
