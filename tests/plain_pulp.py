"""A program solved the plain way, by writing its coefficients into the PuLP problem and calling `solve`."""

import numpy as np
import pulp

import dds


def entries(blocks, given):
    for name, values in given.items():
        yield from zip(blocks[name].flat, np.broadcast_to(values, blocks[name].shape).ravel().tolist(), strict=True)


def solve_plainly(program, coefficients):
    """The best objective. It changes `program`, so pass one that is freshly stated."""
    problem = program.problem
    problem.setObjective(
        pulp.lpSum(gain * variable for variable, gain in entries(program.columns, coefficients.objective))
    )
    for variable, most in entries(program.columns, coefficients.upper):
        if most < np.inf:
            variable.upBound = most
    for block, limits in coefficients.rhs.items():
        for n, limit in enumerate(np.broadcast_to(limits, program.rows[block].shape).tolist()):
            problem.get_constraint_by_name(f"{block}_{n}").changeRHS(limit)
    problem.solve(pulp.HiGHS(msg=False))
    assert problem.solverModel.getModelStatus().name == "kOptimal"
    return problem.objective.value()


def objective(coefficients, solution):
    return sum((solution[name] * gain).sum() for name, gain in coefficients.objective.items())


def plans(kind, night):
    """Play a night, and return the strategy with the coefficients and the solution of each plan."""
    strategy, simulation, made = kind.ready_for(night.history), dds.Simulation(night), []
    solve = strategy.solver.solve

    def watched(coefficients):
        made.append((coefficients, solve(coefficients)))
        return made[-1][1]

    strategy.solver.solve = watched
    while simulation.advance() and simulation.repositioning:
        simulation.match()
        simulation.move(strategy.reposition(simulation.view()))
    return strategy, made
