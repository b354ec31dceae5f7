"""The columns that trip and driver files read alike: quantities, statuses and drivers' ids."""

import unicodedata

import numpy as np

from dds.arrays import Floats, Ints
from dds.errors import InputError
from dds.records.layout import ANY_OTHER, SIGNS, UNITS, UNREAD, Layout, status_key
from dds.records.numbers import quantities
from dds.records.table import Table

_LIMITS = ("patience_s", "mileage_limit_km")  # these may be unlimited


def name_of(layout: Layout, role: str) -> str | None:
    return layout.columns[role].name if role in layout.columns else None


def quantity(table: Table, layout: Layout, role: str) -> Floats:
    """A role's numbers in the unit that we keep. Cells that hold something else are reported, and give NaN."""
    if (name := name_of(layout, role)) is None:
        return table.nothing
    values = quantities(table, layout.columns[role], UNITS[role])
    values = values if role in _LIMITS else np.where(np.isinf(values), np.nan, values)
    unreadable = np.isnan(values) & table.filled(name)
    if unreadable.sum() > max(table.filled(name).sum() / 2, 1):
        advice = f"to leave it unread, {table.reading.column_advice(role, UNREAD)}"
        raise InputError(f"{table.show(name, unreadable)}, which is not a number, and most rows are alike; {advice}")
    table.report(unreadable, f"{name} is not a number, so it counts as not recorded")
    return values


def not_negative(table: Table, layout: Layout, role: str) -> Floats:
    values = quantity(table, layout, role)
    table.report(values < 0, f"a negative {name_of(layout, role)}, which counts as not recorded")
    return np.where(values < 0, np.nan, values) if role in layout.columns else values


def meanings_of_rows(table: Table, layout: Layout, meanings: tuple[str, ...]) -> Ints:
    """The index in `meanings` of each row's status, or -1 where it has none."""
    listed = ((one, value) for one in meanings for value in layout.statuses.get(one, ()))
    known = {status_key(value): meanings.index(one) for one, value in listed}
    if (name := name_of(layout, "status")) is None:
        return np.full(len(table.rows), -1 if SIGNS & layout.columns.keys() else known.get("", -1))
    codes, texts = table.labels(table.cell(name))
    indices = [known.get(status_key(text), known.get(ANY_OTHER, -1)) for text in texts]
    return np.array([*indices, known.get("", -1)])[codes]


def label_key(text: str) -> str:
    """One spelling of a label, whatever its case or the keyboard that it was typed on."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")
