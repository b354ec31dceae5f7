"""CPU time and memory of training, validation included: `python tests/benchmarks/training.py`.

With `--full`, the paper's whole protocol of 1,000 episodes, which takes minutes.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import dds
from dds.learning.training import train
from dds.strategies.deep_dispatch import DeepDispatch
from dds.strategies.rld3 import DDPG, MADDPG, RLD3

QUICK = [
    ("night-city", RLD3(), 40),
    ("night-city", RLD3(paper=True, explore=10), 40),
    ("night-city", DeepDispatch(), 40),
    ("night-city", DDPG(), 20),
    ("night-city", MADDPG(), 10),
    ("night-city-full", RLD3(explore=1), 2),
]
FULL = [("night-city", RLD3(paper=True), 1000)]


def seconds_to_train(name, learner, episodes):
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        train(learner, dds.load(name), Path(folder, "model.npz"), episodes, device="cpu")
        return time.process_time() - began


if __name__ == "__main__":
    for learner in (RLD3(), DeepDispatch()):  # imports and compiles
        seconds_to_train("night-city", learner, 1)
    print(f"{'scenario':16} {'episodes':>8} {'CPU s':>7} {'s each':>7} {'peak MB':>8}  learner")
    for name, learner, episodes in FULL if "--full" in sys.argv else QUICK:
        seconds = seconds_to_train(name, learner, episodes)
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        label = type(learner).__name__ + ", the paper's settings" * getattr(learner, "paper", False)
        print(f"{name:16} {episodes:8} {seconds:7.1f} {seconds / episodes:7.2f} {peak_mb:8}  {label}", flush=True)
