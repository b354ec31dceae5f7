"""What the report costs: the digest and the replay of a run, and the page of a batch. Times are CPU time."""

import tempfile
import time

import dds
from dds.kernel.play import play
from dds.plugins.find import resolve
from dds.report.page import write_report
from dds.results.digest import Replay, digest
from dds.results.store import pack

CITIES = {
    "night-city": {},
    "night-city-full": {"orders.count": 13_000, "drivers.count": 3000},
    "370,000 orders": {
        "orders.count": 370_000,
        "drivers.count": 6000,
        "duration": "24 h",
        "drivers.shift_length": None,
    },
}


def timed(function, *arguments, **options):
    began_s = time.process_time()
    return function(*arguments, **options), time.process_time() - began_s


def recording_cost(scenario):
    replay, watches_s = Replay(), []
    simulation = dds.Simulation(scenario)
    result, run_s = timed(
        play, simulation, resolve("hotspot"), watch=lambda s: watches_s.append(timed(replay.watch, s)[1])
    )
    digest(result)  # the first one lays out the city's map
    (_, digest_s), (arrays, arrays_s) = timed(digest, result), timed(replay.arrays, result)
    return run_s, 1000 * digest_s, sum(watches_s) + arrays_s, len(pack(arrays)) / 1e6


def main():
    night_city = dds.load("night-city")
    dds.simulate(night_city, "hotspot")
    print(f"{'hotspot on':<18}{'run s':>10}{'digest ms':>10}{'replay s':>10}{'replay MB':>10}")
    for name, changes in CITIES.items():
        print(f"{name:<18}" + "".join(f"{value:>10.2f}" for value in recording_cost(night_city.changed(changes))))
    with tempfile.TemporaryDirectory() as folder:
        dds.evaluate(night_city, "stay", 1000, out=folder, jobs=1)
        path, page_s = timed(write_report, folder)
        print(f"The page of 1,000 runs: {page_s:.2f} s, {path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
