"""Checking the tables that a service hands to the dispatcher."""

import math
from collections.abc import Hashable
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from dds import limits
from dds.arrays import Bools, Floats, Ints, Points
from dds.errors import InputError, suggest
from dds.space.city import City

_FAR_KM = 500  # beyond the city's edge


class GivenTable:
    """A DataFrame or a dict of columns, or None for no rows. Columns that nobody asks for are ignored."""

    def __init__(self, name: str, table: Any, most_rows: int) -> None:
        self._name = name
        if not (table is None or hasattr(table, "keys") or (isinstance(table, list | tuple) and not table)):
            raise InputError(f"{name} must be a DataFrame or a dict of columns, not {type(table).__name__}")
        self._table = table if hasattr(table, "keys") else {}
        self.ids: list[Hashable] = []
        if any(np.size(self._table[column]) for column in self._table):
            self.ids = pd.Series(self._column("id")).tolist()
        limits.check(len(self.ids), most_rows, f"rows of {name}", "pass only those that matter now")
        self._check_ids()

    def __len__(self) -> int:
        return len(self.ids)

    def numbers(self, column: str, default: Floats | float | None = None, least: float = -math.inf) -> Floats:
        """A column of finite numbers, or of infinite ones too if its default is. With a `default` it may be blank."""
        if not len(self) or (default is not None and column not in self._table):
            return np.full(len(self), math.nan if default is None else default, float)
        given = self._series(column)
        if given.dtype.kind in "Mm":
            raise InputError(f"{self._name}: {column} holds dates or durations; give seconds from the start")
        values = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=math.nan)
        blank = given.isna().to_numpy()
        endless = default is not None and np.isinf(default).any()
        usable = (np.isfinite(values) | (endless & (values == math.inf))) & (values >= least)
        wanted = "a finite number" if least == -math.inf else f"a number from {least:g}"
        self.refuse(~usable & ~(blank & (default is not None)), column, f"it must be {wanted}")
        return values if default is None else np.where(blank, default, values)

    def filled(self, column: str) -> Bools:
        """Which rows have a value in a column."""
        return self._series(column).notna().to_numpy() if column in self._table else np.zeros(len(self), bool)

    def points(self, prefix: str, near: City | None = None, optional: bool = False) -> Points:
        """The columns `lat` and `lng` after a prefix. With `near`, each must be within some hours of that city."""
        lat, lng = (self.numbers(prefix + axis, math.nan if optional else None) for axis in ("lat", "lng"))
        self.refuse(np.abs(lat) > 90, f"{prefix}lat", "that is no latitude; are latitude and longitude swapped?")
        self.refuse(np.abs(lng) > 360, f"{prefix}lng", "that is no longitude")
        self.refuse(np.isnan(lat) != np.isnan(lng), f"{prefix}lat", f"{prefix}lng must be blank where it is, only")
        points = np.column_stack([lat, lng])
        if near:
            far = near.straight_km(points, near.center) > near.radius_km + _FAR_KM
            self.refuse(far, f"{prefix}lat", f"that point is over {_FAR_KM} km from the city")
        return points

    def groups(self, names: list[str | None]) -> Ints:
        """The column `group`: a number from 0, or a name from `drivers.groups`."""
        if not len(self) or "group" not in self._table:
            return np.zeros(len(self), np.intp)
        given = self._series("group").astype(object)
        number = {name: at for at, name in enumerate(names) if name}
        values = pd.to_numeric(given.map(lambda label: number.get(label, label)), errors="coerce").to_numpy(float)
        values = np.where(given.isna(), 0, values)
        wanted = "it must be a whole number from 0" + f", or one of {', '.join(number)}" * bool(number)
        self.refuse(~((values >= 0) & (values < 2**31) & (values == values.round())), "group", wanted)
        return values.astype(np.intp)

    def refuse(self, bad: Bools, column: str, cause: str) -> None:
        """Raise an error for the first of the `bad` rows, if there is one."""
        if bad.any():
            row = int(bad.argmax())
            value = self._series(column).tolist()[row] if column in self._table else None
            self._fail(row, f"{column} is {value!r:.60}; {cause}")

    def _column(self, column: str) -> Any:
        if column not in self._table:
            raise InputError(f"{self._name} has no column {column}; {suggest(column, map(str, self._table))}")
        values = self._table[column]
        if isinstance(values, pd.DataFrame) or (isinstance(values, np.ndarray) and values.ndim > 1):
            raise InputError(f"{self._name}: {column} must be one column, with one value in each row")
        return values

    def _series(self, column: str) -> Any:
        values = self._column(column)
        series = pd.Series([values] * len(self) if np.isscalar(values) or values is None else values)
        if len(series) != len(self):
            raise InputError(f"{self._name}: {column} has {len(series)} rows, but id has {len(self)}")
        return series

    def _check_ids(self) -> None:
        seen: dict[Hashable, int] = {}
        for row, one in enumerate(self.ids):
            if not isinstance(one, Hashable) or one is None or one is pd.NA or one != one:
                self._fail(row, "an id must be a number, a text or another hashable value, and not blank")
            if seen.setdefault(one, row) != row:
                self._fail(row, f"this id is in row {seen[one]} too")

    def _fail(self, row: int, cause: str) -> NoReturn:
        raise InputError(f"{self._name}, row {row} (id {self.ids[row]!r:.60}): {cause}")
