"""Which settings to try next.

A standing is a row of the objective and then how far each limit is passed. Less is better, and NaN is no result.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice, product

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from scipy.interpolate import RBFInterpolator

from dds.arrays import Floats, Ints
from dds.search.space import Axis, Point

ROUND = 4  # trials at a time. It does not follow the workers, so that the result does not either
_MOST_ASKED = 20
_CANDIDATES = 2000
_MOST_FITTED = 200  # trials; a fit takes the cube of their number
_REACHES = (0.15, 0.04)  # of an axis; a trial of each round goes to each


def ranked(standings: Floats) -> Ints:
    """The rows, best first: by how far they pass the limits, then by the objective, then by the room left."""
    known = np.nan_to_num(standings, nan=np.inf)
    excesses = known[:, 1:]
    return np.lexsort((excesses.sum(axis=1), known[:, 0], np.maximum(excesses, 0).sum(axis=1), np.isinf(known[:, 0])))


def propose(axes: list[Axis], tried: list[Point], standings: Floats, seed: int) -> list[Point]:
    """A round of untried points. After a random start, Optuna explores and a fitted surface closes in on the leader.

    On a smooth cost of four keys under a limit, 48 trials ended 13% above the optimum with Optuna alone, and 2% so.
    """
    rng, seen = np.random.default_rng([seed, len(tried)]), set(tried)
    startup = ROUND * max(math.ceil((len(axes) + 1) / 2), 2)
    everything = product(*(range(len(axis.values)) for axis in axes))

    def untried(points: Iterator[Point], count: int) -> list[Point]:
        chosen: list[Point] = []
        while len(chosen) < count and (point := next((each for each in points if each not in seen), None)):
            chosen.append(point)
            seen.add(point)
        return chosen

    near = []
    if len(tried) >= startup:
        for points in _near_the_leader(axes, tried, standings, rng):
            near += untried(points, 1)
    with _quiet():
        far = islice(_from_optuna(axes, tried, standings, startup, int(rng.integers(2**32))), _MOST_ASKED)
        random = map(tuple, rng.integers([len(axis.values) for axis in axes], size=(_MOST_ASKED, len(axes))).tolist())
        return near + untried(chain(far, random, everything), ROUND - len(near))


def _from_optuna(axes: list[Axis], tried: list[Point], standings: Floats, startup: int, seed: int) -> Iterator[Point]:
    """The study is made anew for each round, since a run-off changes the standing of earlier trials."""
    space: dict[str, BaseDistribution] = {
        axis.key: IntDistribution(0, len(axis.values) - 1)
        if axis.numbers
        else CategoricalDistribution(range(len(axis.values)))
        for axis in axes
    }
    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=startup, multivariate=True)
    )
    for point, standing in zip(tried, standings, strict=True):
        value, *excesses = np.nan_to_num(standing, nan=np.inf).tolist()
        limits = {str(at): excess for at, excess in enumerate(excesses)}
        params = dict(zip(space, point, strict=True))
        study.add_trial(optuna.trial.create_trial(params=params, distributions=space, value=value, constraints=limits))
    while True:
        params = study.ask(space).params
        yield tuple(params[key] for key in space)


def _near_the_leader(
    axes: list[Axis], tried: list[Point], standings: Floats, rng: np.random.Generator
) -> Iterator[Iterator[Point]]:
    """For each reach, random steps from the leader, best first by a radial basis function through the trials."""
    scored = np.isfinite(standings).all(axis=1)
    points, standings, sizes = np.array(tried)[scored], standings[scored], np.array([len(a.values) for a in axes])
    if len(points) < 2:
        return
    leader, ordered = points[ranked(standings)[0]], np.array([bool(axis.numbers) for axis in axes])

    def placed(points: Ints) -> Floats:
        columns = zip(points.T, sizes, ordered, strict=True)
        return np.column_stack([at / (n - 1) if o else at[:, None] == np.arange(n) for at, n, o in columns])

    nearest = np.argsort(np.square(placed(points) - placed(leader[None])).sum(axis=1), kind="stable")[:_MOST_FITTED]
    surface = RBFInterpolator(
        placed(points[nearest]), standings[nearest], kernel="multiquadric", epsilon=1.5, smoothing=1e-3
    )
    for reach in _REACHES:
        steps = rng.normal(0, np.maximum(reach * sizes, 0.6), (_CANDIDATES, len(axes)))
        others = np.where(rng.random(steps.shape) < reach, rng.integers(sizes, size=steps.shape), leader)
        candidates = np.where(ordered, np.clip(leader + steps.round(), 0, sizes - 1), others).astype(int)
        yield map(tuple, candidates[ranked(surface(placed(candidates)))].tolist())


@contextmanager
def _quiet() -> Iterator[None]:
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(before)
