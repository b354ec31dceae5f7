"""The curves of a fit: patience, and the chance that an offer is cancelled or declined."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.stats import CensoredData, ecdf

from dds.arrays import Bools, Floats, Ints
from dds.calibrate.moment_search import Prior
from dds.calibrate.order_outcomes import Outcomes
from dds.calibrate.sourced_value import duration, percent
from dds.scenario.curves import Curve
from dds.space.projection import to_plane

CANCELLING = (Prior(0.03, 1.3), Prior(0.1, 1.3), Prior(2, 0.35))
DECLINING = (Prior(0.03, 1.3), Prior(0.1, 1.3), Prior(1.8, 0.35))
"""The priors of `rising`'s three numbers."""

_POINTS_S = 60.0 * np.array([0, 3, 6, 10, 15, 20, 30, 45, 60])
_PATIENCE_POINTS_S = 60.0 * np.array([0, 0.5, 1, 2, 4, 6, 10, 15, 30, 60])
_MOST = 0.99
_STEEPEST_TAIL = 2
_NEIGHBOURS = 25
_RIDE_GROUPS, _DELAY_GROUPS = [0.1, 0.3, 0.5, 0.65, 0.8, 0.9, 0.97], [0.75, 0.9]
_FORGIVING = 2  # the log-likelihood that it takes to believe that none of the time before a match counts


def rising(time_s: Floats, base: float, at_10_min: float, power: float) -> Floats:
    """A chance that starts at about `base`, and has gained about `at_10_min` by then."""
    return np.minimum(-np.expm1(-base - at_10_min * (time_s / 600) ** power), _MOST)


def rising_curve(*numbers: float) -> dict[str, str]:
    return written(_POINTS_S, rising(_POINTS_S, *numbers))


def written(times_s: Floats, chances: Floats | Sequence[float]) -> dict[str, str]:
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


def weibull_patience(scale_s: float, shape: float) -> dict[str, str]:
    """With a shape above 1, few give up at once. An exponential would lose them however near a driver is."""
    return written(_PATIENCE_POINTS_S, rising(_PATIENCE_POINTS_S, 0, (600 / scale_s) ** shape, shape))


def cancelling(accepted: Outcomes, waits_s: Floats, expected_s: Floats) -> dict[str, str]:
    """The likeliest `rising` curve, from the waits of the served orders and a rough guess at every order's.

    A file seldom tells the wait that made a customer cancel. But among orders that are alike, each served one stands
    for c / (1 − c) cancelled ones with its wait, if c is the chance for that wait. So the orders are grouped by
    their expected ride and their time to the match, and the curve is the one that gives each group its recorded
    share of cancellations.

    Customers may forgive part of the time before the match. Where that time is long, a curve of the whole wait would
    come out too flat, and flatter long pickups. So the part is fitted too, and the curve keeps the steepness that
    rides show. It is then moved later, until whole waits give the recorded number of cancellations.
    """
    before_s = np.nan_to_num(accepted.match_s).clip(0)
    rides, delays = _ranks(expected_s - before_s, _RIDE_GROUPS), _ranks(before_s, _DELAY_GROUPS)
    group, timed = rides * (len(_DELAY_GROUPS) + 1) + delays, accepted.served & np.isfinite(waits_s)
    known, served, cancelled = (np.bincount(group, rows) for rows in (timed, accepted.served, ~accepted.served))
    waits_s, before_s, seen = waits_s[timed], before_s[timed], known > 0
    medians, sds = np.array(CANCELLING).T

    def odds(minded_s: Floats, numbers: Floats) -> Floats:
        chance = rising(minded_s.clip(0), *numbers)
        return np.bincount(group[timed], chance / (1 - chance), len(known))[seen] / known[seen]

    def negative_log_posterior(x: Floats) -> float:
        z, forgiven = x[:3], x[3]
        each = odds(waits_s - forgiven * before_s, medians * np.exp(sds * z))
        prior = z @ z / 2 + _FORGIVING * forgiven
        return float(prior + (served + cancelled)[seen] @ np.log1p(each) - cancelled[seen] @ np.log(each))

    best = minimize(negative_log_posterior, np.zeros(4), bounds=[*[(-5, 5)] * 3, (0, 1)]).x
    numbers, minded_s = medians * np.exp(sds * best[:3]), (waits_s - best[3] * before_s).clip(0)
    edge_s, power = max(float(np.quantile(minded_s, 0.99)), 60), numbers[2]

    def curve(time_s: Floats) -> Floats:
        """A high power describes a bend within the record, and would run away beyond it."""
        beyond = (np.maximum(time_s / edge_s, 1) ** min(power, _STEEPEST_TAIL) - 1) / min(power, _STEEPEST_TAIL)
        return rising(time_s.clip(0, edge_s) * (1 + power * beyond) ** (1 / power), *numbers)

    stands_for = 1 / (1 - curve(minded_s))
    shifts_s = np.linspace(0, (waits_s - minded_s).max(), 100)
    gaps = [abs(stands_for @ (curve(waits_s - shift_s) - curve(minded_s))) for shift_s in shifts_s]
    return written(_POINTS_S, curve(_POINTS_S - shifts_s[np.argmin(gaps)]))


def _ranks(values: Floats, shares: list[float]) -> Ints:
    return np.unique(np.quantile(values, shares)).searchsorted(values)


def usual_nearby(orders: Outcomes, values: Floats) -> Floats:
    """For each order, the mean of the known values of the other orders that start nearest to it."""
    plane, known = to_plane(orders.origin, orders.origin[0]), np.flatnonzero(np.isfinite(values))
    near = known[KDTree(plane[known]).query(plane, range(1, min(_NEIGHBOURS, len(known)) + 1))[1]]
    return np.mean(values[near], axis=1, where=near != np.arange(len(orders))[:, None])
