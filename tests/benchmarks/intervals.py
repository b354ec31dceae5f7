"""How often the intervals hold the truth on simulated nights: python tests/benchmarks/intervals.py

The mean over 400 nights of night-city stands for the truth, and each trial draws a small batch from them.
"""

import numpy as np

import dds
from dds.results import stats

NIGHTS, TRIALS = 400, 4000


def report(runs):
    served = runs.pivot(index="seed", columns="strategy", values="served")
    rng = np.random.default_rng(0)
    print(f"{'against stay':14}{'gain':>8}{'nights':>8}{'difference':>12}{'percent':>9}")
    for name in ("nearest", "hotspot"):
        pair = served[[name, "stay"]].to_numpy(float).T
        a, b = pair.mean(axis=1)
        truths = {stats.difference: a - b, stats.percent: 100 * (a / b - 1)}
        for count in (5, 20):
            held = np.zeros(2)
            for nights in rng.integers(NIGHTS, size=(TRIALS, count)):
                samples = [stats.Sample(values[None, nights], np.arange(count)) for values in pair]
                intervals = {estimate: estimate(*samples) for estimate in truths}
                held += [each.low <= truths[estimate] <= each.high for estimate, each in intervals.items()]
            print(f"{name:14}{a / b - 1:8.1%}{count:8}{held[0] / TRIALS:12.1%}{held[1] / TRIALS:9.1%}")


if __name__ == "__main__":
    report(dds.evaluate("night-city", ["stay", "nearest", "hotspot"], NIGHTS))
