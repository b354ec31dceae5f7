"""The curves of a fit: patience, and the chance that an offer is cancelled or declined."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.stats import CensoredData, ecdf

from dds.arrays import Bools, Floats
from dds.calibrate.estimate import duration, percent
from dds.calibrate.outcomes import Outcomes
from dds.calibrate.search import Prior
from dds.scenario.curves import Curve
from dds.space.projection import to_plane

CANCELLING = (Prior(0.03, 1.3), Prior(0.1, 1.3), Prior(2, 0.35))
DECLINING = (Prior(0.03, 1.3), Prior(0.1, 1.3), Prior(1.8, 0.35))
"""Of `rising`'s three numbers."""

_POINTS_S = 60.0 * np.array([0, 3, 6, 10, 15, 20, 30, 45, 60])
_MOST = 0.99
_STEEPEST_TAIL = 2
_NEIGHBOURS = 25
_GROUPS = [0.1, 0.3, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98]


def rising(time_s: Floats, base: float, at_10_min: float, power: float) -> Floats:
    """A chance that starts at about `base`, and has gained about `at_10_min` by then."""
    return np.minimum(-np.expm1(-base - at_10_min * (time_s / 600) ** power), _MOST)


def rising_curve(*numbers: float) -> dict[str, str]:
    return written(_POINTS_S, rising(_POINTS_S, *numbers))


def written(times_s: Floats | Sequence[float], chances: Floats) -> dict[str, str]:
    """A curve as a scenario states it, less the points after it has levelled off."""
    shares = [percent(chance) for chance in chances]
    points = zip(times_s, shares[: shares.index(shares[-1]) + 1], strict=False)
    return {duration(time_s) if time_s else "0 min": share for time_s, share in points}


def with_tail(curve: Curve, from_s: float, factor: float, least: Sequence[Prior] = ()) -> dict[str, str]:
    """The same curve up to `from_s`, and past that one whose cumulative hazard grows `factor` times as fast.

    With `least`, it grows at least `factor` times as fast as that of the `rising` curve at those priors' medians.
    """
    from_s = 60 * round(from_s / 60)
    times_s = np.unique([*curve.times_s, from_s, *(_POINTS_S[from_s < _POINTS_S] if least else ())])
    within = _hazard(curve(np.minimum(times_s, from_s)))
    growth = _hazard(curve(times_s)) - within
    if least:
        usual, known = (rising(at_s, *(each.median for each in least)) for at_s in (times_s, np.array([from_s])))
        growth = np.maximum(growth, _hazard(usual) - _hazard(known))
    return written(times_s, np.minimum(-np.expm1(-within - factor * growth), _MOST))


def _hazard(chances: Floats) -> Floats:
    return -np.log1p(-np.minimum(chances, _MOST))


def patience_curve(waits_s: Floats, gave_up: Bools, max_wait_s: float) -> dict[str, str]:
    """Kaplan and Meier's estimate, for which a match only shows that the customer would have waited longer."""
    times_s = np.unique(np.round(max_wait_s * np.array([0, 0.04, 0.1, 0.2, 0.3, 0.45, 0.65, 1]) / 10) * 10)
    shares = ecdf(CensoredData.right_censored(waits_s, ~gave_up)).cdf.evaluate(times_s)
    return written(times_s, np.where(times_s > 0, shares, 0))


def cancelling(accepted: Outcomes, waits_s: Floats, expected_s: Floats) -> dict[str, str]:
    """The likeliest `rising` curve, from the waits of the served orders and a rough guess at every order's.

    A file seldom tells the wait that made a customer cancel. But among orders that are alike, each served one stands
    for c / (1 − c) cancelled ones with its wait, if c is the chance for that wait. So the orders are grouped by
    their expected wait, and the curve is the one that gives each group its recorded share of cancellations.
    """
    group = np.unique(np.quantile(expected_s, _GROUPS)).searchsorted(expected_s)
    timed = accepted.served & np.isfinite(waits_s)
    known, served, cancelled = (np.bincount(group, rows) for rows in (timed, accepted.served, ~accepted.served))
    medians, sds = np.array(CANCELLING).T

    def surprise(z: Floats) -> float:
        chance = rising(waits_s[timed], *medians * np.exp(sds * z))
        odds = np.bincount(group[timed], chance / (1 - chance), len(known))[known > 0] / known[known > 0]
        return float(z @ z / 2 + (served + cancelled)[known > 0] @ np.log1p(odds) - cancelled[known > 0] @ np.log(odds))

    numbers = medians * np.exp(sds * minimize(surprise, np.zeros(3), bounds=[(-5, 5)] * 3).x)
    # A high power describes a bend within the record, and would run away beyond it.
    edge_s, power = max(float(np.quantile(waits_s[timed], 0.99)), 60), numbers[2]
    beyond = (np.maximum(_POINTS_S / edge_s, 1) ** min(power, _STEEPEST_TAIL) - 1) / min(power, _STEEPEST_TAIL)
    return written(_POINTS_S, rising(np.minimum(_POINTS_S, edge_s) * (1 + power * beyond) ** (1 / power), *numbers))


def usual_nearby(orders: Outcomes, values: Floats) -> Floats:
    """For each order, the mean of the known values of the other orders that start nearest to it."""
    plane, known = to_plane(orders.origin, orders.origin[0]), np.flatnonzero(np.isfinite(values))
    near = known[KDTree(plane[known]).query(plane, range(1, min(_NEIGHBOURS, len(known)) + 1))[1]]
    return np.mean(values[near], axis=1, where=near != np.arange(len(orders))[:, None])
