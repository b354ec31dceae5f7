"""The order and driver tables that `--trace` keeps: a run's own, with local times, cells and a key to join on."""

from typing import Any

import h3.api.basic_int as h3
import numpy as np
import pandas as pd

from dds.kernel.result import Result
from dds.results.hex_map import hex_map_of
from dds.results.local_time import clock_hours, local_s
from dds.space.cells import cells_at

_ORDER_TIMES = "placed", "due", "arrived", "matched", "picked_up", "trip_start", "dropped_off", "gave_up"


def trace_tables(result: Result, timezone: str | None, trace: str) -> dict[str, Any]:
    """`trace` is the run's value in that column of runs.csv. `hour` and `area` are as in the sliced tables."""
    night, city = result.night, result.night.city

    def local_times(table: Any, names: tuple[str, ...]) -> dict[str, Any]:
        times_s = {name: table[f"{name}_s"].replace(np.inf, np.nan).to_numpy(float) for name in names}
        shown_s = {name: np.floor(local_s(night.rules.start, timezone, each)) for name, each in times_s.items()}
        return {
            f"{name}_at": pd.to_datetime(each, unit="s").strftime("%Y-%m-%d %H:%M:%S") for name, each in shown_s.items()
        }

    def cells(points: Any) -> list[str]:
        return list(map(h3.int_to_str, cells_at(points, city.resolution)))

    hex_map, origins = hex_map_of(city), city.cell_of(night.orders.origin)
    orders = result.orders.assign(
        **local_times(result.orders, _ORDER_TIMES),
        hour=clock_hours(night.rules.start, timezone, night.orders.due_s),
        origin_cell=np.array(city.cells)[origins],
        destination_cell=cells(night.orders.destination),
        area=hex_map.hexes[hex_map.of_cell[origins]],
        trace=trace,
    )
    drivers = result.drivers.assign(
        **local_times(result.drivers, ("start", "end")),
        cell=cells(result.drivers[["lat", "lng"]].to_numpy()),
        trace=trace,
    )
    return {"orders": orders, "drivers": drivers}
