"""How far `dds init` and then `dds run`, unedited, miss the completed share of companies whose truth is known.

python tests/benchmarks/companies.py [COMPANY ...]

A company is `example` (the bundled export), `lakeside` (tests/company), `large` (3,000 drivers), or a number that draws
one at random. After a colon comes what its export lacks or adds, one of EXPORTS: `23:bare`.
"""

import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

import dds

sys.path.insert(0, str(Path(__file__).parents[1]))
from company import Company, completed_share, export
from company.export import RARE

DDS = Path(sys.executable).with_name("dds")
EXAMPLE_TRUTH = {2: 0.813, 3: 0.863, 5: 0.880, 8: 0.882}  # means of six repeats in the simulator that made it
EXPORTS = {  # the columns left out
    "": RARE,
    "rich": (),
    "no-shifts": RARE,
    "no-arrivals": (*RARE, "driver_arrival_time"),
    "bare": (*RARE, "driver", "match_time", "driver_arrival_time"),
    "bare-no-shifts": (*RARE, "driver", "match_time", "driver_arrival_time"),
}
USUAL = ["example", "lakeside", "large", "21", "22", "23", "24", "23:no-shifts", "18"]
USUAL += ["12:no-arrivals", "9:bare", "20:bare-no-shifts"]


def large():
    rng = np.random.default_rng(0)
    hubs = tuple((complex(*rng.normal(0, 9, 2)), rng.uniform(0.7, 1.8), rng.uniform(1, 6)) for _ in range(40))
    sizes = {"orders": 22_000, "drivers": 3000, "hours": 10, "nights": 3, "weekend": (1, 1)}
    return Company(hubs=hubs, known_hubs=40, town_km=25, step_s=30, radius_km=3, **sizes)


def varied(seed):
    """A company with another map, size, dispatcher and people."""
    rng = np.random.default_rng([seed, 7])
    between, one_of = rng.uniform, lambda *choices: choices[rng.integers(len(choices))]
    core, outlying, width_km = rng.integers(2, 7), rng.integers(0, 4), between(1.5, 4)
    hubs = [(complex(*rng.normal(0, width_km, 2)), between(0.5, 1.4), between(2, 6)) for _ in range(core)]
    hubs += [
        (between(6, 12) * np.exp(6.3j * rng.random()), between(0.5, 1.2), between(0.5, 1.5)) for _ in range(outlying)
    ]
    orders, hours, trip_km = one_of(250, 400, 600, 1000), one_of(6, 8, 10), between(4, 8)
    return Company(
        seed=seed,
        centre=(between(-40, 55), between(-120, 140)),
        hubs=tuple(hubs),
        scattered=between(0.04, 0.25),
        town_km=between(7, 14),
        trip_km=trip_km,
        opens=datetime(2025, 9, int(rng.integers(1, 8)), one_of(18, 19, 20)),
        hours=hours,
        nights=one_of(9, 14, 14, 21),
        orders=orders,
        drivers=round(orders / hours * (0.45 + 0.15 * trip_km) * between(0.8, 1.35)),
        weekend=one_of((1, 1), (1.35, 1.25), (1.4, 1.1)),
        booked=one_of(0, 0.05, 0.12),
        step_s=one_of(15, 20, 30, 30, 45, 60),
        radius_km=one_of(2, 2.5, 3, 3, 4, 5),
        matcher=one_of("closest", "closest", "oldest", "assignment"),
        release_s=one_of(600, 1200, 1800),
        max_wait_s=one_of(480, 600, 900, 1200),
        answer_s=one_of(0, 0, 12),
        scooter_kmh=between(12, 24),
        car_kmh=between(26, 42),
        rush=between(0, 0.4),
        loading_s=between(60, 300),
        unloading_s=between(0, 180),
        patience_s=between(180, 600),
        patience_shape=between(1.2, 2.5),
        fickle=between(0.005, 0.06),
        tolerance_s=between(900, 2400),
        tolerance_shape=between(1.5, 3.5),
        minds=one_of("wait", "wait", "ride"),
        choosy=between(0, 0.15),
        too_far_km=between(4.5, 12),
        habit=one_of("gravity", "gravity", "nearest", "nearest", "nearest", "home", "stay"),
        linger_s=one_of(60, 180, 300, 600),
        known_hubs=int(core + one_of(0, 0, outlying)),
    )


def command(folder, *arguments):
    """Run `dds`, and give its seconds of CPU, workers included, and on the clock."""

    def now():
        return np.array([sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()])

    before = now()
    subprocess.run([DDS, *map(str, arguments)], cwd=folder, check=True, capture_output=True)
    return now() - before


def trial(name, folder):
    which, _, kind = name.partition(":")
    if which == "example":
        command(folder, "example")
        company, orders, shifts = None, "orders.csv.gz", "sessions.csv.gz"
    else:
        company = large() if which == "large" else Company() if which == "lakeside" else varied(int(which))
        orders, shifts = export(company, folder, EXPORTS[kind])
    cpu_s, clock_s = command(folder, "init", orders, *([] if "no-shifts" in kind else ["--drivers", shifts]))
    city, truth = dds.load(folder / "city.yaml"), EXAMPLE_TRUTH
    if company:
        nights = [(start - company.opens + pd.Timedelta("12h")).days for start in city.starts]
        repeats, radii_km = np.clip(2000 // company.orders, 1, 6), sorted({2, company.radius_km, 5, 8})
        truth = {km: completed_share(replace(company, radius_km=km), nights, repeats) for km in radii_km}
    sweep = ",".join(f"{km}km" for km in truth)
    command(folder, "run", "city.yaml", "-s", "today", "--set", f"matching.radius={sweep}")
    totals = pd.read_csv(folder / "results/runs.csv").groupby("matching.radius")[["served", "orders"]].sum()
    misses = {km: totals.served[f"{km}km"] / totals.orders[f"{km}km"] - share for km, share in truth.items()}
    cells = ", ".join(f"{km} km {truth[km]:.1%} {100 * miss:+.1f}" for km, miss in misses.items())
    radius_km = city.settings.matching.radius_km
    print(f"{name:<14} {cells}; radius {radius_km:g} km; init {cpu_s:.0f} s of CPU, {clock_s:.0f} s", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or USUAL:
        with tempfile.TemporaryDirectory() as folder:
            trial(name, Path(folder))
