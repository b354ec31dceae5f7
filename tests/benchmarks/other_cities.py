"""Orders served and km per driver away from night-city's own settings, and with history from another city.

python tests/benchmarks/other_cities.py [SEEDS]
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

import dds

sys.path.insert(0, str(Path(__file__).parents[1]))
from made_up import layout, misled

STRATEGIES = ("stay", "hotspot", "mpc", "lookahead")
WIDE = {"orders.count": 2000, "drivers.count": 250, "matching.radius": "3 km"}
CHANGES = {
    "other hubs and homes": layout(12),
    "100 km wide, radius 3 km": layout(13, radius_km=50, hubs=30, homes=80) | WIDE,
    "10 km wide, 20 drivers": layout(14, radius_km=5) | {"city.resolution": 8, "drivers.count": 20},
    "10 drivers": {"drivers.count": 10},
    "600 drivers all night": {"drivers.count": 600, "drivers.shift_start": None, "drivers.shift_length": None},
    "compliance 0.5": {"drivers.compliance": 0.5},
    "radius: cell": {"matching.radius": "cell"},
}


def cell(night, strategy, seeds):
    scores = [dds.simulate(night(seed), strategy).scores for seed in range(seeds)]
    served, km = np.mean([(each["served"], each["reposition_km"]) for each in scores], axis=0)
    return f"{served:.0f} at {km:.1f} km"


if __name__ == "__main__":
    seeds = int(sys.argv[1]) if sys.argv[1:] else 5
    nights = {"history from other hubs": partial(misled, dds.load("night-city"), dds.load("night-city", layout(11)))}
    nights |= {name: dds.load("night-city", changes).night for name, changes in CHANGES.items()}
    print(f"{'':<26}" + "".join(f"{name:>18}" for name in STRATEGIES))
    for name, night in nights.items():
        print(f"{name:<26}" + "".join(f"{cell(night, each, seeds):>18}" for each in STRATEGIES), flush=True)
