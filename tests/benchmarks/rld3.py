"""`dds train` beside release 0.1, start-up included: `python tests/benchmarks/rld3.py [--old PYTHON] [--gpu]`.

By default it trains `rld3` on night-city with three seeds. That should take an eighth of 0.1's CPU time, and serve
within 1% of it. With `--gpu` it trains the paper's whole schedule on each device, in about ten minutes. The aim
there is a tenth of 0.1's wall time and a fifth of the CPU's. It also trains some learners twice, for the same weights.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import dds
from dds.learning.model import read_model
from dds.learning.training import last_path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--old", help="the Python of an installation of 0.1")
parser.add_argument("--gpu", nargs="?", const="cuda", metavar="DEVICE")
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--episodes", type=int, default=1000)
ARGUMENTS, SCENARIO = parser.parse_args(), dds.load("night-city")


def train(python, strategy, device="cpu", seed=0, episodes=ARGUMENTS.episodes):
    """CPU seconds, wall seconds, and the best model and the last."""
    with tempfile.TemporaryDirectory() as folder:
        command = f"train night-city -s {strategy} --device {device} --seed {seed} --episodes {episodes} --out m.npz"
        program, began = [python, "-c", "from dds.cli.main import main; main()"], np.array(os.times())
        one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
        subprocess.run(program + command.split(), cwd=folder, env=one_thread, check=True, stdout=subprocess.DEVNULL)
        _, _, user_s, system_s, wall_s = np.array(os.times()) - began
        best = Path(folder, "m.npz")
        return user_s + system_s, wall_s, read_model(best), read_model(last_path(best))


def row(label, python, strategy, device="cpu", seeds=(0,)):
    """Print the mean times, and the orders that each seed's model serves on 100 unseen nights."""
    from dds.strategies.rld3 import RLD3

    train(python, strategy, device, episodes=1)  # compiles
    cpu_s, wall_s, models, _ = zip(*(train(python, strategy, device, seed) for seed in seeds), strict=True)
    served = [
        np.mean([dds.simulate(SCENARIO, RLD3().with_model(model), seed).scores["served"] for seed in range(100)])
        for model in models
    ]
    print(f"{label:12} {np.mean(cpu_s):7.1f} {np.mean(wall_s):7.1f} {np.mean(served):7.1f}", *served, flush=True)


def repeats(strategy, device):
    first, second = (
        train(sys.executable, strategy, device, episodes=min(ARGUMENTS.episodes, 20))[3].checkpoint for _ in range(2)
    )
    return all(np.array_equal(value, second[name]) for name, value in first.items() if isinstance(value, np.ndarray))


print(f"{'':12} {'CPU s':>7} {'wall s':>7} {'served':>7}")
if gpu := ARGUMENTS.gpu:
    row("GPU", sys.executable, "rld3:paper=true", gpu)
    row("GPU, graph", sys.executable, "rld3:paper=true:cuda_graph=true", gpu)
    row("CPU", sys.executable, "rld3:paper=true")
    if ARGUMENTS.old:
        row("0.1, CPU", ARGUMENTS.old, "rld3:paper=true")
    for name in ("rld3", "rld3:cuda_graph=true", "deep-dispatch:cuda_graph=true", "kl"):
        print(name, "gives the same weights twice:", repeats(name, gpu), flush=True)
else:
    row("now", sys.executable, "rld3", seeds=range(ARGUMENTS.seeds))
    if ARGUMENTS.old:
        row("0.1", ARGUMENTS.old, "rld3", seeds=range(ARGUMENTS.seeds))
