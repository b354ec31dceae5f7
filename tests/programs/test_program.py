"""The kept HiGHS model, and the worth of a zone's drivers."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain_pulp import objective, plans, solve_plainly
from scipy.stats import poisson

import dds
from dds.strategies.lp.highs_model import Coefficients, Program, Solver
from dds.strategies.lp.marginal_value import tiers
from dds.strategies.lp.supply_and_moves import round_flows
from dds.strategies.max_throughput import MaxThroughput
from dds.strategies.mpc import MPC


def knapsack(count=2):
    program = Program("knapsack")
    take = program.variables("take", count)
    program.constrain("weight", [sum((n + 1) * each for n, each in enumerate(take)) <= 0])
    return program


def test_each_kind_of_number_changes_the_answer():
    solver = Solver(knapsack())

    def taken(gain, most, limit):
        return solver.solve(Coefficients({"take": gain}, {"take": most}, {"weight": limit}))["take"].tolist()

    assert taken([1, 1], np.inf, 4) == [4, 0]
    assert taken([1, 3], np.inf, 4) == [0, 2]
    assert taken([1, 3], [9, 1], 4) == [2, 1]
    assert taken([1, 3], [9, 1], 7) == [5, 1]
    assert taken([1, 1], np.inf, 4) == [4, 0]


def test_variables_keep_their_places_though_pulp_sorts_them_by_name():
    gain = np.eye(12)[10]
    taken = Solver(knapsack(12)).solve(Coefficients({"take": gain}, {}, {"weight": 22}))["take"]
    assert taken == pytest.approx(2 * gain)


@pytest.mark.parametrize(("limit", "status"), [(-1, "Infeasible"), (np.inf, "Unbounded")])
def test_no_value_is_read_from_a_solver_that_has_none(limit, status):
    solver = Solver(knapsack())
    solver.solve(Coefficients({"take": 1}, {}, {"weight": 4}))
    with pytest.raises(RuntimeError, match=f"knapsack.*{status}"):
        solver.solve(Coefficients({"take": 1}, {}, {"weight": limit}))


@pytest.mark.parametrize("kind", [MaxThroughput, MPC])
def test_a_run_fails_with_the_status_of_a_solver_that_stops(kind, night_city):
    class Stopped(kind):
        def prepare(self, history):
            super().prepare(history)
            self.solver.highs.setOptionValue("simplex_iteration_limit", 0)

    with pytest.raises(RuntimeError, match="Iteration limit"):
        dds.simulate(night_city, Stopped())


def test_a_nan_never_reaches_the_solver():
    with pytest.raises(ValueError, match="finite"):
        Solver(knapsack()).solve(Coefficients({"take": [1, np.nan]}, {}, {}))


@pytest.mark.parametrize("kind", [MaxThroughput, MPC])
def test_the_kept_model_agrees_with_plain_pulp_all_night_and_moves_whole_drivers(kind, night_city):
    strategy, made = plans(kind(), night_city.night(1000))
    assert len(made) > 100
    for coefficients, solution in made[:: len(made) // 6]:
        plainly = solve_plainly(strategy.formulate(strategy.zones), coefficients)
        assert objective(coefficients, solution) == pytest.approx(plainly, abs=1e-5)
    rides = np.array([solution["ride"] for _, solution in made])
    assert rides.sum() > 100
    assert np.abs(rides - rides.round()).max() < 1e-6


def test_no_solver_is_imported_until_a_run_needs_one():
    code = (
        "import sys, dds.strategies.mpc, dds.strategies.max_throughput; print({'pulp', 'highspy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_rounding_loses_no_driver():
    assert round_flows(np.full(10, 0.3)).sum() == 3
    assert round_flows(np.array([0.99999, -1e-9, 2.00001, 0])).tolist() == [1, 0, 2, 0]


@given(st.lists(st.floats(0, 50), min_size=1, max_size=30))
def test_rounding_keeps_each_flow_and_the_total_close(flows):
    rounded = round_flows(np.array(flows))
    assert (np.abs(rounded - flows) <= 1 + 1e-9).all()
    assert abs(rounded.sum() - sum(flows)) <= 0.5 + 1e-9


@given(st.floats(-2, 4))
def test_a_tier_is_worth_the_mean_chance_that_its_drivers_get_an_order(exponent):
    mean = 1e-3 * 1.01 ** round(np.log(10**exponent / 1e-3) / np.log(1.01))
    size, chance = tiers(np.array(mean))
    each = poisson.sf(np.arange(size.sum()), mean)
    assert chance == pytest.approx([part.mean() for part in np.split(each, size.cumsum()[:-1].astype(int))], abs=1e-7)
    assert size @ chance == pytest.approx(mean, rel=0.005)


def test_a_zone_of_three_parts_is_worth_three_small_zones():
    size, chance = tiers(np.array([0.9, 0.3, 0]), np.array([3, 1, 1]))
    assert size[:, 0].tolist() == [3, 1, 1]
    assert chance[:, 0] == pytest.approx([1 - np.exp(-0.3), 1 - np.exp(-0.3), 0], rel=0.01)
