"""What the report costs: the digest and the replay of a run, and the tables and page of a batch.

Times are CPU time, but for those until Chromium has painted the advice and drawn all the page.
"""

import shutil
import tempfile
import time

from playwright.sync_api import sync_playwright

import dds
from dds.kernel.play_night import play
from dds.plugins.find import resolve
from dds.report.page import write_report
from dds.results.digest import digest
from dds.results.replay import Replay
from dds.results.safe_csv import as_csv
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
SMALL, FULL = {"orders.count": 100, "step": "2 min"}, CITIES["night-city-full"] | {"step": "1 min"}
BATCHES = {  # changes, strategies, seeds, sweep
    "4 strategies": ({}, ["stay", "nearest", "batch", "hotspot"], 10, None),
    "1,000 runs": ({}, "stay", 1000, None),
    "1,000 settings": (SMALL, "stay", 1, {"drivers.count": list(range(1, 51)), "orders.count": list(range(81, 101))}),
    "a fine, full city": (FULL | {"city.resolution": 9}, dict.fromkeys("abcde", "random-walk"), 1, None),
}
WATCH = """new MutationObserver((_, observer) => {
    if (!document.getElementById("action")?.textContent) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => (window.adviceMs = performance.now())));
}).observe(document, {childList: true, subtree: true})"""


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


def opening_s(path):
    with sync_playwright() as driver, driver.chromium.launch(executable_path=shutil.which("chromium")) as browser:
        page = browser.new_page()
        page.set_content("<h1>The browser has started</h1>")
        page.screenshot()
        page.add_init_script(WATCH)
        page.goto(path.as_uri())
        page.wait_for_selector("[aria-busy=false]")
        return [each / 1000 for each in page.evaluate("[adviceMs, performance.now()]")]


def main():
    night_city = dds.load("night-city")
    dds.simulate(night_city, "hotspot")
    print(f"{'hotspot on':<18}{'run s':>10}{'digest ms':>10}{'replay s':>10}{'replay MB':>10}")
    for name, changes in CITIES.items():
        print(f"{name:<18}" + "".join(f"{value:>10.2f}" for value in recording_cost(night_city.changed(changes))))
    print(f"\n{'the page of':<18}{'tables s':>10}{'page s':>10}{'MB':>10}{'advice s':>10}{'all s':>10}")
    for name, (changes, strategies, seeds, sweep) in BATCHES.items():
        with tempfile.TemporaryDirectory() as folder:
            dds.evaluate(night_city.changed(changes), strategies, seeds, sweep=sweep, out=folder, jobs=1)
            _, tables_s = timed(lambda: [as_csv(each.round(6)) for each in dds.Results.open(folder).sliced.values()])
            path, page_s = timed(write_report, folder)
            figures = tables_s, page_s, path.stat().st_size / 1e6, *opening_s(path)
            print(f"{name:<18}" + "".join(f"{value:>10.2f}" for value in figures), flush=True)


if __name__ == "__main__":
    main()
