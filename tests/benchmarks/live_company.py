"""The share of orders that a strategy completes when it dispatches the made-up company live, and what DDS predicts.

python tests/benchmarks/live_company.py FOLDER [STRATEGY@KM ...]

The company's export and its fit are made in FOLDER, unless it has them.
"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import dds

sys.path.insert(0, str(Path(__file__).parents[1]))
from company import Company, completed_share, export

COMPANY, REPEATS = Company(), 3


def fitted(folder):
    if not (folder / "city.yaml").exists():
        folder.mkdir(exist_ok=True)
        orders, shifts = export(COMPANY, folder)
        command = [Path(sys.executable).with_name("dds"), "init", orders.name, "--drivers", shifts.name]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "city.yaml"


def shares(path, strategy, km):
    """The true share and the predicted one. `today` is the company's own dispatch."""
    city = dds.load(path, {"matching.radius": f"{km} km"})
    nights = [(start - COMPANY.opens + pd.Timedelta("12h")).days for start in city.starts]

    def dispatcher(night):
        return None if strategy == "today" else dds.Dispatcher(city, strategy, start=COMPANY.start(night))

    truth = completed_share(replace(COMPANY, radius_km=km), nights, REPEATS, dispatcher)
    runs = dds.evaluate(city, [strategy], seeds=2, jobs=1, uncertain=False)
    return truth, np.sum(runs.served) / np.sum(runs.orders)


if __name__ == "__main__":
    path = fitted(Path(sys.argv[1]))
    for case in sys.argv[2:] or ["today@3.5", "today@8", "lookahead@2", "lookahead@3.5", "lookahead@8"]:
        strategy, _, km = case.rpartition("@")
        truth, predicted = shares(path, strategy, float(km))
        print(f"| `{strategy}` | {km} | {truth:.1%} | {predicted:.1%} |", flush=True)
