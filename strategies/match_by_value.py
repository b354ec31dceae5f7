"""Matching by the value of each pair, in memory that grows with a crowd and not with its square."""

from collections.abc import Callable

import numpy as np

import dds
from dds.arrays import Floats

SPARE_DRIVERS = 16  # how many more drivers an order considers than its neighbours could use up
MOST_PAIRS = 200_000
TIE_PRICE = 1e-6  # of a km, so that a tie goes to a match, and then to the shorter pickup


def best_matches(
    view: dds.View, gain: Callable[[dds.Pairs], Floats], refuse: bool = True, crowd: int | None = None
) -> dds.Matches | None:
    """The assignment of greatest total `gain`. Unless it may `refuse`, it first makes as many matches as it can.

    An order considers only its nearest drivers: a few more than the `crowd` of orders that may want the same ones,
    by default those of the busiest cell. Where that is still too many pairs, the orders that lose out take the
    closest drivers left.
    """
    if not (len(view.orders) and len(view.drivers)):
        return None
    wanted = min((crowd or np.bincount(view.orders.origin_cell).max()) + SPARE_DRIVERS, len(view.drivers))
    allowed = max(MOST_PAIRS // len(view.orders), SPARE_DRIVERS)
    pairs = view.pairs(nearest=min(wanted, allowed))
    if not len(pairs):
        return dds.Matches(pairs.order, pairs.driver)
    value = gain(pairs) + TIE_PRICE * (pairs.pickup_km.max() + 1 - pairs.pickup_km)
    if refuse and value.max() <= 0:
        return dds.Matches(pairs.order[:0], pairs.driver[:0])
    best = dds.assign(view, value, pairs, most_orders=not refuse)
    if wanted <= allowed:
        return best
    welcome = view.orders.id[pairs.order[value > (0 if refuse else -np.inf)]]
    closest = dds.closest_first(view)
    orders, drivers = np.asarray(closest.order_ids), np.asarray(closest.driver_ids)
    free = np.isin(orders, welcome) & ~np.isin(orders, best.order_ids) & ~np.isin(drivers, best.driver_ids)
    return dds.Matches(np.append(best.order_ids, orders[free]), np.append(best.driver_ids, drivers[free]))
