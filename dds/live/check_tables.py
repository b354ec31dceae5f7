"""Checking the tables that a service hands to the dispatcher."""

import math
import re
from collections.abc import Hashable, Mapping
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from dds import limits
from dds.arrays import Bools, Floats, Ints, Points
from dds.errors import InputError, suggest
from dds.space.city import City

UNIX_TIME_S = 1e9
"""A number of seconds from here on is a Unix time, and no time since the start."""
_FAR_KM = 500  # beyond the city's edge
_TRUTHS = {"true": 1, "false": 0}


class GivenTable:
    """A DataFrame, a dict of columns, a list of dicts, or None for no rows. Read its columns, then its `usable_rows`.

    A bad row raises `InputError`, unless there is a list `skipped` for its message.
    """

    def __init__(self, name: str, table: Any, most_rows: int, skipped: list[str] | None = None) -> None:
        self._name, self._skipped = name, skipped
        wanted = f"{name} must be a DataFrame, a dict of columns or a list of dicts"
        self._is_rows = isinstance(table, list | tuple)
        if self._is_rows:
            rows: list[Any] = [{} if row is None else row for row in table]
            for row in (row for row in rows if not isinstance(row, Mapping)):
                raise InputError(f"{wanted}, but has a row of the type {type(row).__name__}")
            table = {key: [row.get(key) for row in rows] for key in {"id", *(key for row in rows for key in row)}}
        if not (table is None or hasattr(table, "keys")):
            raise InputError(f"{wanted}, not {type(table).__name__}")
        self._table = {} if table is None else table
        self._columns = frozenset(self._table.keys())
        self._read: dict[str, Floats] = {}
        self.ids: list[Hashable] = []
        if any(np.size(self._table[column]) for column in self._columns):
            ids = self._column("id")
            self.ids = (ids if isinstance(ids, pd.Series) else pd.Series(ids, dtype=object)).tolist()
        limits.check(len(self), most_rows, f"rows of {name}", "pass only those that matter now")
        self._bad = np.zeros(len(self), bool)

    def __len__(self) -> int:
        return len(self.ids)

    def numbers(
        self,
        column: str,
        default: Floats | float | None = None,
        least: float = -math.inf,
        words: Mapping[str, int] | None = None,
        wanted: str = "",
    ) -> Floats:
        """A column of finite numbers, or of infinite ones too if its default is. With a `default` it may be blank.

        `words` stand for numbers, in any letter case, and `wanted` then says what a cell may hold.
        """
        if not len(self) or (default is not None and column not in self._columns):
            self._read[column] = np.full(len(self), math.nan)
            return np.full(len(self), math.nan if default is None else default, float)
        values, blank = self._parsed(column, words or {})
        usable = np.isfinite(values) & (values >= least)
        if default is not None:
            usable |= blank | (np.isinf(default) & (values == math.inf))
        wanted = wanted or ("a finite number" if least == -math.inf else f"a number from {least:g}")
        self.refuse(~usable, column, f"it must be {wanted}")
        self._read[column] = values = np.where(usable, values, math.nan)
        if column.endswith("_s"):
            is_unix = (values >= UNIX_TIME_S) & (values < math.inf)
            self.refuse(is_unix, column, "that looks like a Unix time; give seconds from the start")
        return values if default is None else np.where(np.isnan(values), default, values)

    def filled(self, column: str) -> Bools:
        """Which rows have a value in a column that has been read."""
        return ~np.isnan(self._read[column])

    def truths(self, column: str) -> Bools:
        """A column that is true where it is blank."""
        return self.numbers(column, 1.0, 0, _TRUTHS, "true or false") > 0

    def points(self, prefix: str, city: City, optional: bool = False) -> Points:
        """The columns `lat` and `lng` after a prefix. Each point must be within some hours of the city."""
        lat, lng = (self.numbers(prefix + axis, math.nan if optional else None) for axis in ("lat", "lng"))
        points = np.column_stack([lat, lng])
        if np.isnan(points).all():
            return points
        self.refuse(np.abs(lat) > 90, f"{prefix}lat", "that is no latitude; are latitude and longitude swapped?")
        self.refuse(np.abs(lng) > 360, f"{prefix}lng", "that is no longitude")
        self.refuse(np.isnan(lat) != np.isnan(lng), f"{prefix}lat", f"give both it and {prefix}lng, or neither")
        far = city.straight_km(points, city.center) > city.radius_km + _FAR_KM
        self.refuse(far, f"{prefix}lat", f"that point is over {_FAR_KM} km from the city")
        return points

    def groups(self, names: list[str | None]) -> Ints:
        """The column `group`: a number from 0, or a name from `drivers.groups`."""
        number = {name: at for at, name in enumerate(names) if name}
        wanted = "a whole number from 0" + f", or one of {', '.join(number)}" * bool(number)
        values = self.numbers("group", 0.0, 0, number, wanted)
        whole = (values < 2**31) & (values == values.round())
        self.refuse(~whole, "group", f"it must be {wanted}")
        return np.where(whole, values, 0).astype(np.intp)

    def refuse(self, bad: Bools, column: str, cause: str) -> None:
        """Reject the `bad` rows for what they have in a column."""
        if bad.any():
            cells = self._cells(column).tolist() if column in self._columns else [None] * len(self)
            for row in bad.nonzero()[0].tolist():
                found = "blank" if pd.isna(cells[row]) is True else f"{cells[row]!r:.60}"
                self._reject(row, f"{column} is {found}; {cause}")

    def usable_rows(self) -> Ints:
        """The rows that are not bad, and no copy of an earlier one."""
        if len(self) and (found := _misnamed(self._columns, tuple(self._read))):
            given, meant = found
            raise InputError(f"{self._name}: {given} would be ignored; rename it to {meant} if it is that, or drop it")
        if not _are_distinct(self.ids):
            self._check_ids()
        return (~self._bad).nonzero()[0]

    def _parsed(self, column: str, words: Mapping[str, int]) -> tuple[Floats, Bools]:
        """A column's numbers, with NaN for anything else, and which cells are blank."""
        cells = self._cells(column)
        if cells.dtype.kind in "Mm":
            raise InputError(f"{self._name}: {column} holds dates or durations; give seconds from the start")
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "fiub":
            values = np.asarray(cells.to_numpy() if isinstance(cells, pd.Series) else cells, float)
            return values, np.isnan(values)

        def meant(cell: Any) -> Any:
            if not isinstance(cell, str):
                return cell
            return words.get(cell, words.get(cell.strip().lower(), cell.strip() or None))

        given = pd.Series([meant(cell) for cell in cells.tolist()], dtype=object)
        return pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=math.nan), given.isna().to_numpy()

    def _column(self, column: str) -> Any:
        if column not in self._columns:
            if self._is_rows and self._skipped is not None:  # the only row of a quiet moment may lack a key
                return [None] * len(self)
            raise InputError(f"{self._name} has no column {column}; {suggest(column, map(str, self._columns))}")
        values = self._table[column]
        if getattr(values, "ndim", 1) > 1:
            raise InputError(f"{self._name}: {column} must be one column, with one value in each row")
        return values

    def _cells(self, column: str) -> Any:
        """An array or a Series."""
        cells = self._column(column)
        if np.isscalar(cells) or cells is None:
            cells = np.full(len(self), cells)
        elif not isinstance(cells, pd.Series | np.ndarray):
            cells = pd.Series(cells)
        if cells.size != len(self):
            raise InputError(f"{self._name}: {column} has {cells.size} rows, but id has {len(self)}")
        return cells

    def _check_ids(self) -> None:
        """Where bad rows are skipped, the last of an id's differing rows holds. If that is bad, none does."""
        seen: dict[Hashable, int] = {}
        values = np.column_stack(list(self._read.values()))
        for row, one in enumerate(self.ids):
            if not pd.api.types.is_hashable(one) or one is None or one is pd.NA or one != one:
                self._reject(row, "an id must be a number, a text or another hashable value, and not blank")
            elif (earlier := seen.setdefault(one, row)) != row:
                if not self._bad[[earlier, row]].any() and np.array_equal(values[earlier], values[row], equal_nan=True):
                    self._bad[row] = True
                else:
                    self._reject(earlier, f"this id is in row {row} too, with other values")
                    seen[one] = row

    def _reject(self, row: int, cause: str) -> None:
        message = f"{self._name}, row {row} (id {self.ids[row]!r:.60}): {cause}"
        if self._skipped is None:
            raise InputError(message)
        if not self._bad[row]:
            self._skipped.append(message)
        self._bad[row] = True


def _are_distinct(ids: list[Hashable]) -> bool:
    """A quick test, which passes only sound ids that each come once."""
    try:
        return len(set(ids)) == len(ids) and not pd.isna(np.fromiter(ids, object, len(ids))).any()
    except TypeError:
        return False


@lru_cache(maxsize=64)
def _misnamed(given: frozenset[Hashable], known: tuple[str, ...]) -> tuple[str, str] | None:
    """A column that looks like a known one which is absent, and that one. Other unknown columns do no harm."""
    for name in sorted(map(str, given - {"id", *known})):
        letters = re.sub(r"[^a-z]", "", name.lower())
        for meant in (each for each in known if each not in given):
            stem = re.sub(r"_(s|km|kmh)$|_", "", meant)
            endings = "(at|in|time)?(s|secs?|seconds|min|minutes)?" if meant.endswith("_s") else "(km|kmh)?"
            is_alike = SequenceMatcher(None, name.lower(), meant).ratio() > 0.88
            if is_alike or re.fullmatch(f"(is|shift)?{stem}{endings}", letters):
                return name, meant
    return None
