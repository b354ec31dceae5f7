"""Section 3.4's encode(s): where the waiting orders or the idle drivers are, in a fixed number of numbers."""

import numpy as np

from dds.arrays import Floats, Ints
from dds.compiled import compiled

_MOST_ROUNDS = 10


@compiled
def encode(points: Floats, starts: Ints, k: int) -> Floats:
    """(decisions, k, 3): the two coordinates and the size of each cluster of `points[starts[t] : starts[t + 1]]`.

    Clusters are listed by their first coordinate, and empty ones come last, as zeros. Each decision's K-Means
    starts from the centres of the one before.
    """
    codes = np.zeros((len(starts) - 1, k, 3), np.float32)
    centers = np.zeros((k, 2))
    for t in range(len(codes) if k else 0):
        sizes, listed = k_means(points[starts[t] : starts[t + 1]], centers), 0
        for cluster in np.argsort(centers[:, 0]):
            if sizes[cluster]:
                codes[t, listed, 0], codes[t, listed, 1] = centers[cluster]
                codes[t, listed, 2] = sizes[cluster]
                listed += 1
    return codes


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
