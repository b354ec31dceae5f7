"""Reactive rebalancing, after Alonso-Mora and others (2017)."""

import numpy as np

import dds
from dds.arrays import Ints, Points
from dds.strategies.match_by_value import MOST_PAIRS

_FEW_PAIRS, _FIRST_CHOICE = 5000, 32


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
    """The rows of as many pairs as paths allow, with the least total distance.

    In a crowd, each of the smaller side chooses among its nearest, and those who lose out among ever more of the rest.
    """
    flip = 1 if len(positions) < len(origins) else -1
    few, many = (positions, origins)[::flip]
    left, right, made = np.arange(len(few)), np.arange(len(many)), [np.empty((2, 0), np.intp)]
    choice = _FIRST_CHOICE
    while len(left) and len(right):
        choice = len(right) if len(left) * len(right) <= _FEW_PAIRS else min(choice, len(right))
        part = left[: max(MOST_PAIRS // choice, 1)]
        near = _nearest(city, few[part], many[right], choice)
        km = city.travel_km(*(few[part, None], many[right[near]])[::flip])
        row, rank = np.isfinite(km).nonzero()
        column = near[row, rank] if choice < len(right) else rank
        chosen = dds.best_pairs(row, column, -km[row, rank], most_pairs=True)
        made.append(np.array([part[row[chosen]], right[column[chosen]]]))
        left = np.delete(left, row[chosen]) if choice < len(right) else left[len(part) :]
        right, choice = np.delete(right, column[chosen]), choice * (2 if len(chosen) < len(part) else 1)
    driver, order = np.hstack(made)[::flip]
    return driver, order


def _nearest(city: dds.City, points: Points, others: Points, count: int) -> Ints:
    """For each point, the rows of its `count` nearest `others` in a straight line; one line if that is all of them."""
    if count == len(others):
        return np.arange(count)[None]
    from scipy.spatial import KDTree

    tree = KDTree(city.to_plane(others), leafsize=64, compact_nodes=False, balanced_tree=False)  # quick to build
    return np.asarray(tree.query(city.to_plane(points), count)[1])
