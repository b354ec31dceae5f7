"""CPU time of one run of each strategy that needs no training, set-up included.

python tests/benchmarks/strategies.py [STRATEGY ...]
"""

import sys
import time
from pathlib import Path

import numpy as np

import dds

sys.path.insert(0, str(Path(__file__).parents[1]))
from made_up import layout

RULES = ["stay", "nearest", "batch", "highest-fare", "hotspot", "random-walk"]
TENFOLD = layout(0, radius_km=63, hubs=100, homes=200) | {"orders.count": 130_000, "drivers.count": 30_000}
SCENARIOS = {
    "night-city": ("night-city", {}, 5),
    "night-city-full": ("night-city-full", {}, 1),
    "ten times that": ("night-city-full", TENFOLD, 1),
}


def run_s(strategy, name, changes, seed):
    """From a fresh scenario, so that the run pays for its history, its forecast and its own set-up."""
    scenario = dds.load(name, changes)
    began_s = time.process_time()
    dds.simulate(scenario, strategy, seed)
    return time.process_time() - began_s


if __name__ == "__main__":
    print(f"{'seconds a run':<16}" + "".join(f"{label:>18}" for label in SCENARIOS))
    for strategy in sys.argv[1:] or [*RULES, "rebalance", "td-match", "max-throughput", "mpc", "lookahead"]:
        dds.simulate("night-city", strategy)  # imports and compiled code
        times = [
            np.median([run_s(strategy, name, changes, seed) for seed in range(seeds)])
            for name, changes, seeds in SCENARIOS.values()
        ]
        print(f"{strategy:<16}" + "".join(f"{each:>18.2f}" for each in times), flush=True)
