"""Tables as CSV files that are safe to open in a spreadsheet."""

import re
from typing import Any

from pandas.api.types import is_numeric_dtype

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")


def as_csv(table: Any) -> bytes:
    """Text that a spreadsheet would take for a formula gets an apostrophe before it."""
    texts = {name: table[name].map(_inert) for name in table if not is_numeric_dtype(table[name])}
    table = table.assign(**texts).rename(columns=_inert)
    return str(table.to_csv(index=False, lineterminator="\r\n")).encode(errors="backslashreplace")


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
