"""Write the order tables of many nights with the new rules off, or compare them with another release's.

OLD_PYTHON tests/benchmarks/order_tables.py old.pickle
python tests/benchmarks/order_tables.py old.pickle   # the file exists, so this compares

The maps are in the folder that DDS_DATA names.
"""

import os
import pickle
import sys
from pathlib import Path

import pandas as pd

import dds

GEO = Path(os.environ["DDS_DATA"], "geo")
NEVER = {} if dds.__version__.startswith("0.1") else {"orders.cancel_after_match": "never"}
SAMPLE = {"orders.sample": 1500, "drivers.count": 40}
NIGHTS = [
    ("night-city", {}, 100),
    ("night-city", {"drivers.compliance": 0.6, "drivers.count": 120, "drivers.places": None}, 20),
    ("night-city", {"matching.radius": "cell", "step": "2 min"}, 20),
    ("night-city-full", {}, 2),
    ("manhattan", SAMPLE, 18),
    ("manhattan", SAMPLE | {"city.roads": GEO / "manhattan_drive.graphml"}, 20),
    ("manhattan", SAMPLE | {"city.boundary": GEO / "manhattan_island.geojson"}, 20),
]


def tables():
    for number, (name, changes, seeds) in enumerate(NIGHTS):
        scenario = dds.load(name, changes | NEVER)
        for seed in range(seeds):
            for strategy in ("stay", "nearest", "hotspot"):
                yield (number, seed, strategy), dds.simulate(scenario, strategy, seed).orders


def differs(old, new):
    try:
        pd.testing.assert_frame_equal(old, new[old.columns], rtol=0, atol=1e-6)
    except AssertionError:
        return True
    return False


path = Path(sys.argv[1])
if path.exists():
    old = pickle.loads(path.read_bytes())
    different = [key for key, table in tables() if differs(old[key], table)]
    print(f"{len(different)} of {len(old)} runs differ: {different}")
else:
    path.write_bytes(pickle.dumps(dict(tables())))
