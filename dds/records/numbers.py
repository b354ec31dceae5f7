"""Numbers as people write them: with currency signs, units, decimal commas and grouped thousands."""

import math
import re
import unicodedata
from collections.abc import Mapping

import numpy as np

from dds.arrays import Floats, Ints
from dds.records.table import Table
from dds.records.words import meanings

SECONDS = {"s": 1.0, "ms": 0.001, "min": 60.0, "h": 3600.0}
KILOMETRES = {"km": 1.0, "m": 0.001, "mi": 1.609344}
KMH = {"kmh": 1.0, "mph": 1.609344}

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₫฿₱₪₦]|[A-Z]{3}|元|円|kr\.?|zł|Kč|Ft|Rs\.?|Rp)"
_AMOUNT = re.compile(rf"([-+(]?){_CURRENCY}?(-?)([\d.,]*\d)[.,]?{_CURRENCY}?([-)]?)([^\d]*)")
_DEGREES = re.compile(r"([-+(]?)([NSEW]?)(\d+\.?\d*)°?([-)]?)([NSEW]?)")
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_STOPWATCH = re.compile(r"(\d+):(\d\d):(\d\d(?:\.\d+)?)")


def spread(values: list[float], codes: Ints) -> Floats:
    """Give each row the value of its label, and NaN to a row with none."""
    return np.array([*values, math.nan])[codes]


def degrees(table: Table, expression: str) -> Floats:
    """Latitudes or longitudes, NaN where unreadable. They have no thousands, so a comma is decimal."""
    quick = f"try_cast(replace({expression}, ',', '.') AS DOUBLE)"
    values = table.floats(quick)
    if np.isnan(values).any():
        codes, texts = table.labels(f"CASE WHEN {quick} IS NULL THEN {expression} END")
        values = np.where(codes < 0, values, spread([_degrees(text) for text in texts], codes))
    return np.where(np.isfinite(values), values, np.nan)


def _degrees(text: str) -> float:
    if not (match := _DEGREES.fullmatch(_plain(text).replace(",", "."))):
        return math.nan
    negative = {"-", "(", "S", "W"} & set(match.groups())
    return -float(match[3]) if negative else float(match[3])


def amounts(
    table: Table, column: int, units: Mapping[str, float] | None = None, cell: str = ""
) -> tuple[Floats, Floats]:
    """A column's numbers, and the size of the unit written beside each: NaN where there is none.

    Cells that hold something else are reported, and give NaN. `cell` is SQL to read in the column's place.
    """
    cell = cell or f"c{column}"
    plain = table.floats(f"CASE WHEN {cell} IS NULL THEN 'inf' ELSE try_cast({cell} AS DOUBLE) END")
    if not np.isnan(plain).any() and not _has_decimal_commas(table):
        values, sizes = np.where(np.isfinite(plain), plain, np.nan), np.full(len(plain), np.nan)
    else:
        codes, texts = table.labels(cell)
        mark = _decimal_mark(table, texts)
        read = [_amount(_plain(text), mark, units or {}) for text in texts]
        values, sizes = spread([value for value, _ in read], codes), spread([size for _, size in read], codes)
    filled = table.filled(column)
    unreadable = np.isnan(values) & filled
    if unreadable.sum() > max(filled.sum() / 2, 1):
        raise table.error(f"{table.show(column, unreadable)}, which is not a number, and most rows are alike")
    table.report(unreadable, f"{table.names[column]} is not a number, so it counts as not recorded")
    return values, sizes


def measures(table: Table, column: int, units: Mapping[str, float], unit: float, limit: bool = False) -> Floats:
    """A column in the base of `units`, and by default written in `unit`. A `limit` may be `unlimited`."""
    endless = f"lower(c{column}) IN ('inf', 'infinity', 'unlimited')" if limit else "false"
    values, sizes = amounts(table, column, units, f"(CASE WHEN {endless} THEN '0' ELSE c{column} END)")
    values[table.floats(endless) > 0] = np.inf
    return values * np.where(np.isnan(sizes), unit, sizes)


def _plain(text: str) -> str:
    return re.sub(r"[\s'’]", "", unicodedata.normalize("NFKC", text)).replace("−", "-").replace("–", "-")


def _has_decimal_commas(table: Table) -> bool:
    cells = (text for column in range(len(table.names)) for text in table.samples(column))
    return any(re.fullmatch(r"-?\d{1,3},\d{4,}", text) for text in cells)


def _decimal_mark(table: Table, texts: list[str]) -> str:
    """The mark that the column's values show. Where all are like 1,234, it is the coordinates' mark."""
    votes = {".": 0, ",": 0}
    for text in texts:
        match = _AMOUNT.fullmatch(_plain(text))
        if match and not _EITHER_MARK.fullmatch(match[3]) and (marks := re.findall("[.,]", match[3])):
            votes[marks[-1]] += 1 if marks.count(marks[-1]) == 1 else -1
    if votes["."] == votes[","]:
        return "," if _has_decimal_commas(table) else "."
    return max(votes, key=votes.__getitem__)


def _amount(text: str, mark: str, units: Mapping[str, float]) -> tuple[float, float]:
    if units is SECONDS and (watch := _STOPWATCH.fullmatch(text)):
        return int(watch[1]) * 3600 + int(watch[2]) * 60 + float(watch[3]), 1.0
    if re.fullmatch(r"-?\d+([.,]\d+)?[eE][-+]?\d{1,2}", text):
        return float(text.replace(",", ".")), math.nan
    if not (match := _AMOUNT.fullmatch(text)):
        return math.nan, math.nan
    before, minus, digits, after, unit = match.groups()
    group = "," if mark == "." else "."
    if re.fullmatch(rf"\d{{1,3}}([{group}]\d{{2,3}})*[{group}]\d{{3}}([{mark}]\d+)?", digits):
        digits = digits.replace(group, "")
    said = min(meanings(unit), default="")
    if not re.fullmatch(r"\d*[.,]?\d+", digits) or (unit and said not in units):
        return math.nan, math.nan
    sign = -1 if {"-", "("} & {before, minus, after} else 1
    return sign * float(digits.replace(",", ".")), units.get(said, math.nan)
