"""Training and playing the learned matchers: `python tests/benchmarks/matching.py`. New York needs DDS_DATA.

The targets are 5 minutes for a training, and 1 s for a day of nyc-grid under a trained `kl`.
"""

import os
import tempfile
import time
from pathlib import Path

import dds
from dds.learning.training import train
from dds.strategies.kl import KL
from dds.strategies.mdp import MDP

LARGE = {"duration": "1 h", "orders.count": 20_000, "drivers.count": 5_000, "drivers.shift_start": "0 s"}


def cases():
    """Each case's name, its scenario, and its episodes (None for the default)."""
    yield "particles-medium", dds.load("particles-medium"), None
    if folder := os.environ.get("DDS_DATA"):
        trips = Path(folder).resolve() / "nyc_yellow_2015-01.parquet"
        yield "nyc-grid", dds.load(Path(__file__).parent / "new_york/nyc-grid.yaml", {"orders.file": str(trips)}), None
    yield "5,000 drivers, 1 h, 5 km", dds.load("night-city", LARGE), 1


def cpu_s(work, *arguments):
    began_s = time.process_time()
    work(*arguments)
    return time.process_time() - began_s


def main():
    print(f"{'CPU':<26}{'strategy':>9}{'episodes':>10}{'train s':>9}{'play s':>8}{'nearest s':>11}")
    with tempfile.TemporaryDirectory() as scratch:
        for name, scenario, episodes in cases():
            plain_s = min(cpu_s(dds.simulate, scenario, "nearest") for _ in range(2))
            for kind in (MDP, KL):
                out = Path(scratch) / f"{name} {kind.__name__}.npz"
                train_s = cpu_s(train, kind(), scenario, out, episodes, 0, "cpu")
                play_s = cpu_s(dds.simulate, scenario, kind(model=str(out)))
                row = f"{episodes or kind.default_episodes:>10}{train_s:>9.1f}{play_s:>8.2f}{plain_s:>11.2f}"
                print(f"{name:<26}{kind.__name__.lower():>9}{row}", flush=True)


if __name__ == "__main__":
    main()
