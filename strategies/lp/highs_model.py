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
class Coefficients:
    """What changes between solves, by the name of a block. Each broadcasts to its block's shape."""

    objective: Mapping[str, ArrayLike]
    """The variables' coefficients in the objective; 0 for a block left out."""
    upper: Mapping[str, ArrayLike]
    """The variables' upper bounds; none for a block left out."""
    rhs: Mapping[str, ArrayLike]
    """The constraints' right-hand sides; 0 for a block left out."""


class Program:
    """Maximise objective · x, where 0 ≤ x ≤ upper and each constraint's sum is at most its right-hand side.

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
        """A new block of PuLP constraints `a <= b`. `Coefficients.rhs` is added to each `b`."""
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
        self._objective, self._upper = _flat(program.columns, {}, 0), _flat(program.columns, {}, np.inf)
        self._rhs = _flat(program.rows, {}, 0)
        self.highs: Any = highspy.Highs()  # type: ignore[no-untyped-call]  # its stubs lack changeRowsBounds
        for option, value in _OPTIONS.items():
            self.highs.setOptionValue(option, value)
        self.highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
        self.highs.addVars(len(self._upper), np.zeros(len(self._upper)), self._upper)
        starts, columns, values = program.matrix
        self.highs.addRows(len(starts), self._rhs - np.inf, self._rhs, len(values), starts, columns, values)

    def __getstate__(self) -> dict[str, Any]:
        """HiGHS does not pickle, so the last coefficients and basis stand for it."""
        basis = self.highs.getBasis()
        statuses = [list(map(int, each)) for each in (basis.col_status, basis.row_status)] if basis.valid else None
        return {"program": self._program, "coefficients": (self._objective, self._upper, self._rhs), "basis": statuses}

    def __setstate__(self, state: dict[str, Any]) -> None:
        import highspy

        Solver.__init__(self, state["program"])
        self._change(*state["coefficients"])
        if state["basis"]:
            basis = highspy.HighsBasis()
            basis.col_status, basis.row_status = (list(map(highspy.HighsBasisStatus, each)) for each in state["basis"])
            basis.valid, basis.alien = True, False
            self.highs.setBasis(basis)

    def solve(self, coefficients: Coefficients) -> dict[str, Floats]:
        """The best value of each block of variables. Raises `RuntimeError` if HiGHS finds none."""
        columns, rows = self._program.columns, self._program.rows
        self._change(
            _flat(columns, coefficients.objective, 0),
            _flat(columns, coefficients.upper, np.inf),
            _flat(rows, coefficients.rhs, 0),
        )
        # Only the basis carries over, as it does in a pickle. HiGHS's other memory would choose among equal optima.
        basis = self.highs.getBasis()
        self.highs.clearSolver()
        if basis.valid:
            self.highs.setBasis(basis)
        self.highs.run()
        if (status := self.highs.getModelStatus()) != self._optimal:
            name, cause = self._program.problem.name, self.highs.modelStatusToString(status)
            raise RuntimeError(f"HiGHS found no solution to the {name} program; its status is: {cause}")
        values = np.fromiter(self.highs.getSolution().col_value, float, len(self._objective))
        return _blocks(self._program.columns, values)

    def duals(self, name: str) -> Floats:
        """The last solve's shadow prices for a block of constraints: what one more on each right-hand side gains."""
        return _blocks(self._program.rows, np.array(self.highs.getSolution().row_dual))[name]

    def _change(self, objective: NDArray[Any], upper: NDArray[Any], rhs: NDArray[Any]) -> None:
        """Tell HiGHS the coefficients that differ from the last solve's."""
        if not np.isfinite(objective).all() or np.isnan(upper).any() or np.isnan(rhs).any():
            raise ValueError("a program's objective must be finite, and none of its bounds NaN")
        new = _changed(objective, self._objective)
        self.highs.changeColsCost(len(new), new, objective[new])
        new = _changed(upper, self._upper)
        self.highs.changeColsBounds(len(new), new, np.zeros(len(new)), upper[new])
        new = _changed(rhs, self._rhs)
        self.highs.changeRowsBounds(len(new), new, np.full(len(new), -np.inf), rhs[new])
        self._objective, self._upper, self._rhs = objective, upper, rhs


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
