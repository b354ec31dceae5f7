"""CPU time of `max-throughput` and `mpc`, and of the kept HiGHS model against stating each plan afresh in PuLP.

python tests/benchmarks/programs.py
"""

import sys
import time
from pathlib import Path

import numpy as np

import dds
from dds.strategies.lp.highs_model import Solver
from dds.strategies.max_throughput import MaxThroughput
from dds.strategies.mpc import MPC

sys.path.insert(0, str(Path(__file__).parents[1]))
from plain_pulp import plans, solve_plainly

KINDS = {"max-throughput": MaxThroughput, "mpc": MPC}
LARGE = {"city.radius": "70 km", "city.resolution": 8, "drivers.count": 6000, "orders.count": 26000}
SCENARIOS = {
    "night-city": ("night-city", {}, 5),
    "night-city-full": ("night-city-full", {}, 2),
    "6,000 drivers, 70 km": ("night-city-full", LARGE, 1),
    "manhattan": ("manhattan", {}, 1),
}


def cpu_s(work, *arguments):
    began_s = time.process_time()
    work(*arguments)
    return time.process_time() - began_s


def run_s(name, changes, strategy, seeds):
    """The mean of runs that each start from a fresh scenario, so that each pays for its forecast, zones and program."""
    return np.mean([cpu_s(dds.simulate, dds.load(name, changes), strategy, seed) for seed in range(seeds)])


def solve_ms(kind):
    """A plan's time in the kept model, over a night, and rebuilt, over every tenth plan of it."""
    strategy, made = plans(kind(), dds.load("night-city").night(0))
    solver = Solver(strategy.formulate(strategy.zones))
    kept = [cpu_s(solver.solve, coefficients) for coefficients, _ in made]
    rebuilt = [cpu_s(lambda n: solve_plainly(strategy.formulate(strategy.zones), n), n) for n, _ in made[::10]]
    return solver.highs.getNumCol(), len(made), 1000 * np.mean(kept), 1000 * np.mean(rebuilt)


def main():
    for strategy in KINDS:
        dds.simulate("night-city", strategy)  # imports and compiled code
    print(f"{'seconds a run, with set-up':<28}" + "".join(f"{name:>16}" for name in KINDS))
    for label, (name, changes, seeds) in SCENARIOS.items():
        print(f"{label:<28}" + "".join(f"{run_s(name, changes, each, seeds):>16.2f}" for each in KINDS), flush=True)
    print(f"\n{'a night-city plan':<20}{'variables':>10}{'plans':>8}{'kept ms':>10}{'rebuilt ms':>12}{'ratio':>8}")
    for name, kind in KINDS.items():
        variables, count, kept_ms, rebuilt_ms = solve_ms(kind)
        print(f"{name:<20}{variables:>10}{count:>8}{kept_ms:>10.2f}{rebuilt_ms:>12.1f}{rebuilt_ms / kept_ms:>7.0f}×")


if __name__ == "__main__":
    main()
