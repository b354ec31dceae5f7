"""Reactive rebalancing, after Alonso-Mora and others (2017)."""

import numpy as np

import dds
from dds.arrays import Ints, Points
from dds.strategies.match_by_value import MOST_PAIRS


class Rebalance(dds.Strategy):
    """At each decision, send a standing driver to each order that found nobody, for the least total distance."""

    def reposition(self, view: dds.View) -> dds.Moves | None:
        orders, drivers = view.orders, view.drivers
        if not (len(orders) and len(drivers)):
            return None
        standing = (np.isnan(drivers.target[:, 0]) & (drivers.mileage_left_km > 0)).nonzero()[0]
        driver, order = closest_pairs(view.city, drivers.position[standing], orders.origin)
        return dds.Moves(drivers.id[standing[driver]], to=orders.origin[order])


def closest_pairs(city: dds.City, positions: Points, origins: Points) -> tuple[Ints, Ints]:
    """The rows of as many pairs as paths allow, with the least total distance. A crowd is paired a part at a time."""
    drivers, orders, made = np.arange(len(positions)), np.arange(len(origins)), [np.empty((2, 0), np.intp)]
    while len(drivers) and len(orders):
        size, few_drivers = max(MOST_PAIRS // max(len(drivers), len(orders)), 1), len(drivers) < len(orders)
        left, right = (drivers[:size], orders) if few_drivers else (drivers, orders[:size])
        km = city.travel_km(positions[left, None], origins[right])
        row, column = np.isfinite(km).nonzero()
        chosen = dds.best_pairs(row, column, -km[row, column], most_pairs=True)
        made.append(np.array([left[row[chosen]], right[column[chosen]]]))
        drivers = drivers[size:] if few_drivers else np.delete(drivers, row[chosen])
        orders = np.delete(orders, column[chosen]) if few_drivers else orders[size:]
    driver, order = np.hstack(made)
    return driver, order
