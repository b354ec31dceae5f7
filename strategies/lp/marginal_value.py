"""What one more driver is worth to a zone: the chance that one more order comes."""

from functools import cache

import numpy as np

from dds.arrays import Floats

_DEVIATIONS = np.array([-1.4, -0.6, 0.2, 1.0, 1.8, 2.6])  # where the tiers end, in standard deviations from the mean
TIERS = len(_DEVIATIONS)
_LEAST, _MOST, _RATIO = 1e-3, 1e7, 1.01  # the table's means


def tiers(expected: Floats, parts: Floats | float = 1.0) -> tuple[Floats, Floats]:
    """Drivers in tiers of falling worth, along a new last axis: how many each tier holds, and their mean chance.

    The k-th driver's chance is P(N ≥ k), where N is Poisson with the `expected` mean, taken to the nearest 1%.
    With few orders each tier is one driver. A zone of several `parts` shares its orders evenly among them.
    """
    size, chance = _table()
    mean = np.clip(expected / parts, _LEAST, _MOST)
    row = np.rint(np.log(mean / _LEAST) / np.log(_RATIO)).astype(np.intp)
    return size[row] * np.expand_dims(parts, -1), chance[row]


@cache
def _table() -> tuple[Floats, Floats]:
    from scipy.special import pdtrc

    mean = _LEAST * _RATIO ** np.arange(np.log(_MOST / _LEAST) / np.log(_RATIO) + 1)[:, None]
    rank = np.arange(1, TIERS + 1)
    ends = rank + np.maximum.accumulate(np.maximum(np.rint(mean + _DEVIATIONS * np.sqrt(mean)) - rank, 0), axis=1)
    served = mean * (1 - pdtrc(ends - 1, mean)) + ends * pdtrc(ends, mean)  # E min(N, end)
    size = np.diff(ends, prepend=0)
    chance = np.diff(served, prepend=0) / size
    chance[0] = 0  # the first row stands for no orders at all
    return size, chance
