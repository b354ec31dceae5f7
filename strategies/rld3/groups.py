"""Section 3.2: which drivers share a network, and what a move costs them."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

import dds
from dds.arrays import Floats, Ints
from dds.compiled import compiled

_GROUPS = 5
_CHEAPEST, _DEAREST = 0.1, 1.6  # night-city's move costs, for a fleet that states none
_NO_LIMIT_KM = 1000.0
MOST_NETWORKS = 200
_MOST_ROUNDS = 10  # of K-Means


@dataclass(frozen=True)
class Grouping:
    """Drivers go to `count` networks by their `group`, by their nearest centre of `traits`, in `turn`, or `each`."""

    by: Literal["group", "traits", "turn", "each"]
    count: int
    centers: list[list[float]]

    def of(self, drivers: Any) -> Ints:
        """The network of each row of a table of idle drivers."""
        if self.by == "traits":
            traits = _traits(drivers.speed_kmh, drivers.mileage_left_km + drivers.moved_km)
            return np.asarray(np.square(traits[:, None] - self.centers).sum(axis=2).argmin(axis=1))
        if self.by == "turn":
            return np.asarray(drivers.id % self.count)
        networks: Ints = drivers.group if self.by == "group" else drivers.id
        if networks.max(initial=0) >= self.count:
            kind = "groups" if self.by == "group" else "drivers"
            raise dds.InputError(
                f"the model has a network for each of {self.count} {kind}, and this fleet has more {kind}; "
                f"train it on this fleet, or with groups={_GROUPS} on a fleet without groups"
            )
        return networks


class Fleet:
    """The drivers of the past nights."""

    def __init__(self, history: dds.History) -> None:
        nights = list(history.nights(len(set(history.starts))))
        shifts = type(nights[0].shifts).join([night.shifts for night in nights])
        if not len(shifts):
            raise dds.InputError("there is nobody to train: the past nights have no drivers")
        self.size = max(len(night.driver_ids) for night in nights)
        self._group_count = int(shifts.group.max()) + 1
        self._traits = _traits(shifts.speed_kmh, shifts.mileage_limit_km)
        self._own = self.grouping("auto")
        self._states_costs = self._own.by == "group" or shifts.move_cost.any()

    def grouping(self, wanted: int | str) -> Grouping:
        """The fleet's own groups if they fit; else clusters of speed and mileage limit; else drivers dealt in turn."""
        kinds = len(np.unique(self._traits, axis=0))
        if wanted == "auto":
            wanted = self._group_count if self._group_count > 1 else kinds if 1 < kinds < _GROUPS else _GROUPS
        elif wanted == "each":
            return _checked(Grouping("each", self.size, []))
        count = int(wanted)
        if count == self._group_count > 1:
            return _checked(Grouping("group", count, []))
        if not 1 < count <= kinds:
            return _checked(Grouping("turn", count, []))
        _checked(Grouping("traits", count, []))
        centers = np.tile(self._traits[0], (count, 1))
        k_means(self._traits, centers)
        return Grouping("traits", count, sorted(centers.tolist(), reverse=True))

    def move_cost(self, drivers: Any) -> Floats:
        """Eq. 4's c for each idle driver. Where the scenario gives none, faster drivers pay less."""
        if self._states_costs:
            return np.asarray(drivers.move_cost)
        return _CHEAPEST * (_DEAREST / _CHEAPEST) ** (self._own.of(drivers) / (self._own.count - 1))


def _traits(speed_kmh: Floats, limit_km: Floats) -> Floats:
    """Logarithms, so that a tenth more speed counts as much as a tenth more range."""
    return np.log1p(np.column_stack([speed_kmh, np.minimum(limit_km, _NO_LIMIT_KM)]))


def _checked(grouping: Grouping) -> Grouping:
    if grouping.count > MOST_NETWORKS:
        raise dds.InputError(
            f"{grouping.count} networks are too many to train (at most {MOST_NETWORKS}); try groups={_GROUPS}"
        )
    return grouping


@compiled
def k_means(points: Floats, centers: Floats) -> Ints:
    """Move `centers` by Lloyd's rounds, and return each one's number of points.

    A centre with no points jumps to the point that is worst served, so with few points each has its own.
    """
    nearest, error = np.full(len(points), -1), np.empty(len(points))
    sizes = np.zeros(len(centers), np.intp)
    for _ in range(_MOST_ROUNDS + len(centers)):
        if not _assign(points, centers, nearest):
            break
        sizes[:] = 0
        for cluster in nearest:
            centers[cluster] = 0
            sizes[cluster] += 1
        for row, cluster in enumerate(nearest):
            for axis in range(2):
                centers[cluster, axis] += points[row, axis] / sizes[cluster]
        if sizes.min() == 0:
            for row, cluster in enumerate(nearest):
                error[row] = _squared(points, row, centers, cluster)
            if error.max() > 1e-12:
                empty, worst = sizes.argmin(), error.argmax()
                centers[empty, 0], centers[empty, 1] = points[worst]
    return sizes


@compiled
def _assign(points: Floats, centers: Floats, nearest: Ints) -> bool:
    """Give each point to its nearest centre. True if any changes hands."""
    changed = False
    for row in range(len(points)):
        best, least = 0, np.inf
        for cluster in range(len(centers)):
            squared = _squared(points, row, centers, cluster)
            if squared < least:
                best, least = cluster, squared
        changed |= best != nearest[row]
        nearest[row] = best
    return changed


@compiled
def _squared(points: Floats, row: int, centers: Floats, cluster: int) -> float:
    return float((points[row, 0] - centers[cluster, 0]) ** 2 + (points[row, 1] - centers[cluster, 1]) ** 2)
