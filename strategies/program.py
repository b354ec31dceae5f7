"""A linear program that is stated once in PuLP, and solved again and again in a kept HiGHS model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dds.arrays import Floats

# Simplex without presolve starts from the last basis, and ends on a corner, where flows are whole.
_OPTIONS: dict[str, bool | str] = {"output_flag": False, "presolve": "off", "solver": "simplex"}


@dataclass(frozen=True)
class Numbers:
    """What changes between solves, by the name of a block. Each broadcasts to its block's shape."""

    gain: Mapping[str, ArrayLike]
    """The variables' coefficients in the objective; 0 for a block left out."""
    most: Mapping[str, ArrayLike]
    """The variables' upper bounds; none for a block left out."""
    limit: Mapping[str, ArrayLike]
    """The constraints' right-hand sides; 0 for a block left out."""


class Program:
    """Maximise gain · x, where 0 ≤ x ≤ most and each constraint's sum is at most its limit.

    It holds the shape alone, so runs may share it.
    """

    def __init__(self, name: str) -> None:
        import pulp

        self.problem = pulp.LpProblem(name, pulp.LpMaximize)
        self.columns: dict[str, NDArray[Any]] = {}
        self.rows: dict[str, NDArray[Any]] = {}

    def variables(self, name: str, *shape: int) -> NDArray[Any]:
        """A new block of PuLP variables, as an array."""
        made = (self.problem.add_variable(f"{name}_{n}", 0) for n in range(np.prod(shape)))
        self.columns[name] = np.fromiter(made, object).reshape(shape)
        return self.columns[name]

    def constrain(self, name: str, constraints: Iterable[Any]) -> None:
        """A new block of PuLP constraints `a <= b`. `Numbers.limit` is added to each `b`."""
        self.rows[name] = np.fromiter(constraints, object)
        for n, constraint in enumerate(self.rows[name]):
            self.problem.add(constraint, f"{name}_{n}")

    @cached_property
    def matrix(self) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]:
        """The constraints as compressed rows (starts, columns, coefficients), in the order stated."""
        variables = (variable for block in self.columns.values() for variable in block.flat)
        column = {variable.name: n for n, variable in enumerate(variables)}
        rows = [row for block in self.rows.values() for row in block]
        return (
            np.cumsum([0, *map(len, rows)], dtype=np.int32)[:-1],
            np.array([column[variable.name] for row in rows for variable, _ in row.items()], np.int32),
            np.array([value for row in rows for value in row.values()], float),
        )


class Solver:
    """One HiGHS model of a program. Each solve starts from the last, so runs must never share it."""

    def __init__(self, program: Program) -> None:
        import highspy

        self._program, self._optimal = program, highspy.HighsModelStatus.kOptimal
        self._gain, self._most = _flat(program.columns, {}, 0), _flat(program.columns, {}, np.inf)
        self._limit = _flat(program.rows, {}, 0)
        self.highs: Any = highspy.Highs()  # type: ignore[no-untyped-call]  # its stubs lack changeRowsBounds
        for option, value in _OPTIONS.items():
            self.highs.setOptionValue(option, value)
        self.highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
        self.highs.addVars(len(self._most), np.zeros(len(self._most)), self._most)
        starts, columns, values = program.matrix
        self.highs.addRows(len(starts), self._limit - np.inf, self._limit, len(values), starts, columns, values)

    def __getstate__(self) -> dict[str, Any]:
        """HiGHS does not pickle, so the last numbers and basis stand for it."""
        basis = self.highs.getBasis()
        statuses = [list(map(int, each)) for each in (basis.col_status, basis.row_status)] if basis.valid else None
        return {"program": self._program, "numbers": (self._gain, self._most, self._limit), "basis": statuses}

    def __setstate__(self, state: dict[str, Any]) -> None:
        import highspy

        Solver.__init__(self, state["program"])
        self._change(*state["numbers"])
        if state["basis"]:
            basis = highspy.HighsBasis()
            basis.col_status, basis.row_status = (list(map(highspy.HighsBasisStatus, each)) for each in state["basis"])
            basis.valid, basis.alien = True, False
            self.highs.setBasis(basis)

    def solve(self, numbers: Numbers) -> dict[str, Floats]:
        """The best value of each block of variables. Raises `RuntimeError` if HiGHS finds none."""
        columns, rows = self._program.columns, self._program.rows
        self._change(
            _flat(columns, numbers.gain, 0), _flat(columns, numbers.most, np.inf), _flat(rows, numbers.limit, 0)
        )
        self.highs.run()
        if (status := self.highs.getModelStatus()) != self._optimal:
            name, cause = self._program.problem.name, self.highs.modelStatusToString(status)
            raise RuntimeError(f"HiGHS found no solution to the {name} program; its status is: {cause}")
        values = np.fromiter(self.highs.getSolution().col_value, float, len(self._gain))
        return _blocks(self._program.columns, values)

    def _change(self, gain: NDArray[Any], most: NDArray[Any], limit: NDArray[Any]) -> None:
        """Tell HiGHS the numbers that differ from the last solve's."""
        if not np.isfinite(gain).all() or np.isnan(most).any() or np.isnan(limit).any():
            raise ValueError("a program's gains must be finite, and none of its bounds NaN")
        new = _changed(gain, self._gain)
        self.highs.changeColsCost(len(new), new, gain[new])
        new = _changed(most, self._most)
        self.highs.changeColsBounds(len(new), new, np.zeros(len(new)), most[new])
        new = _changed(limit, self._limit)
        self.highs.changeRowsBounds(len(new), new, np.full(len(new), -np.inf), limit[new])
        self._gain, self._most, self._limit = gain, most, limit


def _changed(new: NDArray[Any], old: NDArray[Any]) -> NDArray[np.int32]:
    return (new != old).nonzero()[0].astype(np.int32)


def _blocks(blocks: Mapping[str, NDArray[Any]], flat: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Views of `flat`, one in the shape of each block."""
    views, start = {}, 0
    for name, block in blocks.items():
        views[name] = flat[start : start + block.size].reshape(block.shape)
        start += block.size
    return views


def _flat(blocks: Mapping[str, NDArray[Any]], given: Mapping[str, ArrayLike], default: float) -> NDArray[Any]:
    flat = np.full(sum(block.size for block in blocks.values()), default, float)
    views = _blocks(blocks, flat)
    for name, values in given.items():
        views[name][...] = values
    return flat
