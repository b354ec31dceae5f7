"""How long `Dispatcher.decide` takes with `lookahead`, 3,000 drivers and 200 waiting orders: `python .../live.py`.

Each call of a night gets its 200 latest orders, and a fleet of which half is busy, as DataFrames with text ids.
"""

import time

import numpy as np
import pandas as pd

import dds

WAITING = 200

scenario, rng = dds.load("night-city-full"), np.random.default_rng(0)
night = scenario.night(0)
orders, fleet = night.orders, len(night.driver_ids)
table = pd.DataFrame({"id": [f"order-{each}" for each in orders.id], "time_s": orders.placed_s})
table[["origin_lat", "origin_lng", "destination_lat", "destination_lng"]] = np.c_[orders.origin, orders.destination]
drivers = pd.DataFrame({"id": [f"driver-{each}" for each in range(fleet)]})

live, times_ms = dds.Dispatcher(scenario, "lookahead"), []
for now_s in np.arange(np.ceil(orders.placed_s[WAITING]), night.rules.duration_s, night.rules.step_s):
    drivers[["lat", "lng"]] = rng.choice(orders.destination, fleet)
    drivers["free_s"] = now_s + rng.uniform(-1200, 1200, fleet)
    waiting = table[table.time_s <= now_s].tail(WAITING)
    began_s = time.perf_counter()
    live.decide(now_s, waiting, drivers)
    times_ms.append(1000 * (time.perf_counter() - began_s))
median, slow, slowest = np.percentile(times_ms, [50, 99, 100])
print(f"{len(times_ms)} calls, in wall ms: median {median:.0f}, 99th percentile {slow:.0f}, slowest {slowest:.0f}")
