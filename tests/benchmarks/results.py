"""The tables of docs/explanation/results.md: `lookahead` against its strongest rival, and what else each one costs.

python tests/benchmarks/results.py TABLE[=FILE] ...

`company` takes the scenario that `dds init` fits to `dds example`, `nyc-taxi` and `nyc-grid` take the trip file, and
`zones` takes any scenario with `pay`.
"""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import dds
from dds.results.stats import Sample, percent

PLANNERS = ["max-throughput", "mpc"]
RIVALS = ["hotspot", *PLANNERS, "td-match:refuse=false+mpc", "flow"]
NEW_YORK = Path(__file__).with_name("new_york")


def table(scenario, seeds, rivals, ours=("lookahead",), score="served", split=False):
    """Print a row for each strategy, and the leads of the first of `ours`. The unit is the day if there are several."""
    nights = [scenario.night(seed, start) for start in scenario.starts for seed in range(seeds)]
    units = np.arange(len(nights)) // (seeds if len(scenario.starts) > 1 else 1)

    @cache
    def runs(name):
        return pd.DataFrame([dds.simulate(night, name).scores for night in nights])

    def lead(a, b):
        value, low, high = percent(*(Sample(runs(name)[score].to_numpy(float)[None], units) for name in (a, b)))
        return f"{value:+.1f}% ({low:.1f} to {high:.1f})"

    print(f"\n{scenario.name} at {nights[0].rules.radius_km:g} km, {len(nights)} nights")
    print(f"| strategy | {score} | share | income | on time | long trips | wait, min | km |")
    for name in (*rivals, *ours):
        mean = runs(name).mean(numeric_only=True)
        cells = f"{mean[score]:,.1f} | {mean.response_rate:.1%} | {mean.income:,.0f} | {mean.on_time_rate:.1%}"
        cells += f" | {mean.long_trip_rate / mean.response_rate:.2f} | {mean.wait_mean_s / 60:.1f}"
        print(f"| `{name}` | {cells} | {mean.reposition_km:.1f} |", flush=True)
    best, *others = sorted(rivals, key=lambda name: -runs(name)[score].mean())
    for name in (best, *others):
        print(f"lead over {name}: {lead(ours[0], name)}", flush=True)
    if split:
        print(f"by moving alone, both with the AB-circle: {lead('stay+lookahead', 'stay+' + best.split('+')[-1])}")


def at_radii(source, radii_km, seeds, rivals, split_km=None):
    for km in radii_km:
        table(dds.load(source, {"matching.radius": f"{km} km"}), seeds, rivals, split=km == split_km)


def new_york(name, trips):
    return dds.load(NEW_YORK / f"{name}.yaml", {"orders.file": str(Path(trips).absolute())})


TABLES = {
    "night-city": lambda: table(
        dds.load("night-city"),
        20,
        ["stay", "td-match", "rebalance", *RIVALS],
        ["lookahead", "lookahead:long_floor=0"],
        split=True,
    ),
    "night-market": lambda: at_radii("night-market", [2, 3, 5, 8], 10, RIVALS, split_km=5),
    "company": lambda file: (
        at_radii(file, [2], 20, PLANNERS),
        at_radii(file, [3, 5, 8], 10, PLANNERS),
        at_radii(file, [2, 8], 4, [name for name in RIVALS if name not in PLANNERS]),
    ),
    "night-city-full": lambda: table(dds.load("night-city-full"), 3, ["hotspot", *PLANNERS]),
    "nyc-taxi": lambda file: table(new_york("nyc-taxi", file), 1, ["hotspot", "rebalance", *PLANNERS], split=True),
    "nyc-grid": lambda file: table(new_york("nyc-grid", file), 2, ["nearest", "td-match"], ["lookahead+stay"]),
    "zones": lambda file: table(
        dds.load(file), 1, ["highest-fare+mpc", "flow:objective=profit"], ["lookahead:objective=profit"], "profit"
    ),
}

if __name__ == "__main__":
    for typed in sys.argv[1:]:
        name, *file = typed.split("=", 1)
        TABLES[name](*file)
