"""Numbers as people write them: with currency signs, units, decimal commas and grouped thousands."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np

from dds.arrays import Floats, Ints
from dds.records.layout import MONEY, SECONDS, Column
from dds.records.table import Table, remembered
from dds.records.words import unit_of

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₫฿₱₪₦]|[A-Z]{3}|[元円원đ]|kr\.?|zł|Kč|Ft|Rs\.?|Rp\.?|R[MS]?|TL|руб\.?|Fr\.|S/)"
AMOUNT = re.compile(rf"([-+(]?){_CURRENCY}?(-?)([\d.,]*\d)[.,]?{_CURRENCY}?([-)]?)([^\d]*)")
_DEGREES = re.compile(r"([-+(]?)([NSEW]?)(\d+\.?\d*)(?:°(?:(\d+\.?\d*)′(?:(\d+\.?\d*)(?:\"|′′)?)?)?)?([-)]?)([NSEW]?)")
_STOPWATCH = re.compile(r"(?:(\d+)(?:days?,?|\.))?(\d+):(\d\d):(\d\d(?:\.\d+)?)")
_TERM = re.compile(r"(\d+(?:\.\d+)?)([^\d.,]+)")
_ENDLESS = ("inf", "infinity", "unlimited")


def spread(values: Sequence[float] | Floats, codes: Ints) -> Floats:
    """Give each row the value of its label, and NaN to a row with none."""
    return np.append(values, math.nan)[codes]


def plain(text: str) -> str:
    return re.sub(r"[\s'’]", "", unicodedata.normalize("NFKC", text)).replace("−", "-").replace("–", "-")


@remembered
def plain_numbers(table: Table, name: str) -> Floats:
    """A column of degrees or of times as numbers. Neither has thousands, so a lone comma is decimal."""
    cell = table.cell(name)
    quick = f"try_cast(replace({cell}, ',', '.') AS DOUBLE)"
    values = table.floats(quick)
    if (np.isnan(values) & table.filled(name)).any():
        codes, texts = table.labels(f"CASE WHEN {quick} IS NULL THEN {cell} END")
        values = np.where(codes < 0, values, spread([degrees(text) for text in texts], codes))
    return np.where(np.abs(values) < 1e20, values, np.nan)


def degrees(text: str) -> float:
    if not (match := _DEGREES.fullmatch(plain(text.replace("'", "′").replace(",", ".")))):
        return math.nan
    value = sum(float(part or 0) / 60**at for at, part in enumerate(match.group(3, 4, 5)))
    return -value if {"-", "(", "S", "W"} & set(match.groups()) else value


def quantities(table: Table, column: Column, units: Mapping[str, float]) -> Floats:
    """A column in the base of `units`. A unit in the cell wins over the column's. `unlimited` is infinite."""
    values, sizes = amounts(table, column.name, column.decimal or ".", tuple(units.items()))
    values = values * np.where(np.isnan(sizes), units.get(column.unit or "", 1), sizes)
    return np.round(values) if column.unit == "day" else values


@remembered
def amounts(table: Table, name: str, mark: str, units: tuple[tuple[str, float], ...]) -> tuple[Floats, Floats | float]:
    """A column's numbers, and the size of the unit written beside each. Either is NaN where there is none."""
    if mark == "." and is_plain(table, name):
        return _cast(table, name), math.nan
    codes, texts = table.labels(table.cell(name))
    read = [_amount(plain(text), mark, dict(units)) for text in texts]
    return spread([value for value, _ in read], codes), spread([size for _, size in read], codes)


@remembered
def _cast(table: Table, name: str) -> Floats:
    return table.floats(f"try_cast({table.cell(name)} AS DOUBLE)")


def is_plain(table: Table, name: str) -> bool:
    """Whether every cell is a number as a program writes it, or empty."""
    return bool((np.isfinite(_cast(table, name)) == table.filled(name)).all())


def _amount(text: str, mark: str, units: Mapping[str, float]) -> tuple[float, float]:
    if text.lower() in _ENDLESS:
        return math.inf, math.nan
    if re.fullmatch(r"-?\d+([.,]\d+)?[eE][-+]?\d{1,2}", text):
        return float(text.replace(",", ".")), math.nan
    if units == SECONDS and (length := _length(text)):
        return length
    if not (match := AMOUNT.fullmatch(text)):
        return math.nan, math.nan
    before, minus, digits, after, unit = match.groups()
    group = "," if mark == "." else "."
    if re.fullmatch(rf"\d{{1,3}}([{group}]\d{{2,3}})*[{group}]\d{{3}}([{mark}]\d+)?", digits):
        digits = digits.replace(group, "")
    size = units.get(unit_of(unit, units) or "", math.nan)
    is_currency = units == MONEY and len(unit) > 1
    if not re.fullmatch(r"\d*[.,]?\d+", digits) or (unit and math.isnan(size) and not is_currency):
        return math.nan, math.nan
    return (-1 if {"-", "("} & {before, minus, after} else 1) * float(digits.replace(",", ".")), size


def _length(text: str) -> tuple[float, float] | None:
    """`0 days 00:19:00`, `1h 5min` and `PT19M` are so many seconds. `19:30` is 19.5 of the column's unit."""
    if watch := _STOPWATCH.fullmatch(text):
        return int(watch[1] or 0) * 86_400 + int(watch[2]) * 3600 + int(watch[3]) * 60 + float(watch[4]), 1.0
    if short := re.fullmatch(r"(\d+):([0-5]\d(?:\.\d+)?)", text):
        return int(short[1]) + float(short[2]) / 60, math.nan
    terms = re.sub(r"^P(0D)?T|,(?=\d+\D)(?<=\D,)", "", text)
    sizes = [(float(number), SECONDS.get(unit_of(unit, SECONDS) or "")) for number, unit in _TERM.findall(terms)]
    if _TERM.sub("", terms) or not all(size for _, size in sizes) or (len(sizes) < 2 and terms == text):
        return None
    return sum(number * (size or 0) for number, size in sizes), 1.0
