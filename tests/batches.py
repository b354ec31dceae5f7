"""A tiny scenario and some plugins, for the tests of batches."""

import time
from pathlib import Path
from textwrap import dedent

TOWN = """
duration: 30 min
step: 60 s
city: {center: [30.26, 120.17], radius: 4 km}
matching: {radius: 1.5 km, inner_radius: 1 km}
fare: {base: 10, per_km: 2}
orders: {count: 40}
drivers: {count: 6}
"""

# It notes each run in a file, so that a test can tell which runs were played.
CENTER = """
import dds

class Center(dds.Strategy):
    count: int = 3
    every: dds.Duration = 60

    def prepare(self, history):
        with open("played.log", "a") as log:
            log.write("run\\n")

    def reposition(self, view):
        return dds.Moves(view.drivers.id[: self.count], to=view.city.center)
"""

LEARNER = """
import numpy as np
import dds

class Toy(dds.Learner):
    rate: float = 1
    default_episodes, validation_nights = 2, 1

    def train(self, history):
        if self.rate < 0:
            raise ArithmeticError("it diverged")
        with open("trained.log", "a") as log:
            log.write("training\\n")
        for episode in range(self.training.done, self.training.episodes):
            yield {"movers": np.array([self.training.seed + 2 * episode])}

    def load(self, checkpoint):
        self.movers = checkpoint["movers"][0]

    def validation_score(self, scores):
        return -scores["reposition_km"]

    def reposition(self, view):
        return dds.Moves(view.drivers.id[: self.movers], to=view.city.center)
"""


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(dedent(text))
    return name


def taken(log="played.log"):
    """How many lines a log has gained since this was last asked."""
    path = Path(log)
    count = len(path.read_text().splitlines()) if path.exists() else 0
    path.unlink(missing_ok=True)
    return count


def untimed(runs):
    return runs.drop(columns=["strategy_s", "run_s"])


def trips(days, hour=20):
    """A trip file with ten orders on each of some days of March."""
    rows = [
        f"2024-03-{day:02} {hour}:{2 * i:02}:1{i},{30.25 + i * day % 7 / 300:.4f},120.17,30.26,{120.16 + i / 500:.4f}"
        for day in days
        for i in range(10)
    ]
    return "\n".join(["time,origin_lat,origin_lng,destination_lat,destination_lng", *rows])


def wait_for(condition):
    deadline_s = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.05)
