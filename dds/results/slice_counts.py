"""A run's orders counted by slice: how a digest holds them, and how they are read back."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dds.arrays import Floats, Ints
from dds.kernel.scores import REASONS

if TYPE_CHECKING:  # reading needs no compiler, which takes longer to import than a page to write
    from dds.kernel.result import Result

HOURS = 24
TRIP_EDGES_KM = np.array([0, 1, 2, 3, 5, 7, 10, 15, 20, 30, 50])
"""Where each band of trip length begins."""
TOTALS = "orders", "served", "on_time", "waited_s", "income", *(f"lost_{reason}" for reason in REASONS)


def tally(name: str, keys: Ints, result: "Result") -> dict[str, NDArray[Any]]:
    """A column for each of the orders' `keys` that occur.

    The rows of `counts` are the orders served on time, served late, and lost for each of `REASONS`.
    Those of `sums` are the served orders' waits and fares.
    """
    night, served, rows = result.night, result.served, 2 + len(REASONS)
    found, column = np.unique(keys, return_inverse=True)
    outcome = np.where(served, result.quoted_s > night.rules.promise_s + 1e-9, 2 + result.reason)
    counts = np.bincount(outcome * len(found) + column, minlength=rows * len(found)).reshape(rows, -1)
    sums = [np.bincount(column[served], each, len(found)) for each in (result.waits_s, night.orders.fare[served])]
    return {
        f"{name}_keys": found.astype(np.int32),
        f"{name}_counts": counts.astype(np.min_scalar_type(counts.max(initial=0))),
        f"{name}_sums": np.array(sums, np.float32),
    }


def take_tallies(digest: dict[str, NDArray[Any]]) -> dict[str, tuple[Ints, Floats]]:
    """Remove the tallies from a digest, and return them by `area`, `hour` and `trip_length`.

    Each is the slice of each column, and a row for each of `TOTALS`.
    """
    if "area_keys" not in digest:  # format 1 counted only the orders and the losses of each area
        orders, lost = digest.pop("hex_orders"), digest.pop("hex_lost")
        unknown = np.full((len(TOTALS) - 2, len(orders)), np.nan)
        return {"area": (np.arange(len(orders)), np.vstack([orders, orders - lost, unknown]))}

    def totals(name: str) -> Floats:
        counts = digest.pop(f"{name}_counts").astype(float)
        return np.vstack([counts.sum(axis=0), counts[0] + counts[1], counts[0], digest.pop(f"{name}_sums"), counts[2:]])

    (area, hour), both = np.divmod(digest.pop("area_keys"), HOURS), totals("area")
    return {"area": (area, both), "hour": (hour, both), "trip_length": (digest.pop("length_keys"), totals("length"))}
