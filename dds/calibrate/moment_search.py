"""Finding the numbers at which a noisy simulation gives the recorded moments.

Each round plays many points around the best so far, regresses the moments on them, and solves the regression; then it
narrows the next round's spread. An optimiser that is run on the simulator itself stalls on the noise.
Numbers are handled as z: the log of each over its prior's median, in prior standard deviations.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import norm, qmc

from dds.arrays import Floats, Ints

ROUNDS = 5
_NARROWING = 0.65  # the least that a round leaves of the last one's spread, in any direction
_WIDER = 3.0  # the spread is not narrowed below this many times what the record leaves open
_REACH = 2.0  # how many spreads a regression is trusted beyond its points' middle
_WIDEST = 3.5


class Prior(NamedTuple):
    """A log-normal prior on a positive number."""

    median: float
    log_sd: float


Play = Callable[[Floats, Ints], Floats]
"""From points, and the group of nights to play each on, to a row of misses for each: simulated less recorded."""


@dataclass(frozen=True)
class ResponseSurface:
    """The misses near a point, in standard errors, as a plane."""

    middle: Floats
    spread: Floats
    """A square root of the covariance of the points that it was drawn through."""
    misses: Floats
    slopes: Floats

    def at(self, z: Floats) -> Floats:
        return self.misses + (z - self.middle) @ self.slopes

    def best(self, held: Mapping[int, float] | None = None) -> Floats:
        """The posterior mode, given those of its numbers that are `held`."""
        z, unspread = self.middle.copy(), np.linalg.inv(self.spread)
        z[list(held or {})] = list((held or {}).values())
        free = np.setdiff1d(np.arange(len(z)), list(held or {}))

        def residuals(values: Floats) -> Floats:
            z[free] = values
            beyond = np.linalg.norm(unspread @ (z - self.middle)) - _REACH
            return np.concatenate([_softened(self.at(z)), z, [3 * max(beyond, 0)]])

        if len(free):
            z[free] = least_squares(residuals, z[free]).x
        return z.clip(-_WIDEST, _WIDEST)

    def covariance(self, z: Floats) -> Floats:
        """The posterior covariance at a point, given the priors and the moments."""
        return np.linalg.inv(np.eye(len(z)) + self.slopes / np.hypot(1, self.at(z)) @ self.slopes.T)


def search(play: Play, starts: Floats, groups: int, points: int) -> ResponseSurface:
    """Begin at the best of some `starts`, play `ROUNDS` rounds of so many points, and return the last regression."""
    tried = play(starts.repeat(groups, axis=0), np.tile(np.arange(groups), len(starts)))
    middle = starts[np.square(_softened(tried.reshape(len(starts), groups, -1).mean(axis=1))).sum(axis=1).argmin()]
    dimensions = len(middle)
    spread: Floats = np.eye(dimensions)
    group = np.tile(np.arange(points) % groups, ROUNDS)
    played, misses = np.empty((0, dimensions)), list[Floats]()
    for done in range(1, ROUNDS + 1):
        steps = norm.ppf(qmc.LatinHypercube(dimensions, rng=done).random(points))
        new = (middle + steps @ spread.T).clip(-_WIDEST, _WIDEST)
        played, misses = np.vstack([played, new]), [*misses, play(new, group[:points])]
        far = np.square(np.linalg.solve(spread, (played - middle).T)).sum(axis=0) / dimensions
        weights = np.minimum(1.5 / far, 1) ** 3
        surface = _regression(played - middle, group[: len(played)], np.vstack(misses), weights, middle, spread)
        middle = surface.best()
        spread = _narrowed(spread, surface.covariance(middle))
    return surface


def _softened(misses: Floats) -> Floats:
    """Their squares are the soft L1 loss, so a moment that the model cannot match does not drag the others along."""
    return misses * np.sqrt(2 / (1 + np.hypot(1, misses)))


def _regression(
    steps: Floats, group: Ints, misses: Floats, weights: Floats, middle: Floats, spread: Floats
) -> ResponseSurface:
    """Each group of nights has a level of its own. A slope that is within its own noise is shrunk towards 0."""
    groups, root = group.max() + 1, np.sqrt(weights)[:, None]
    terms = np.hstack([np.eye(groups)[group], steps])
    solver = np.linalg.pinv(terms * root) * root.T
    fitted = solver @ misses
    noise = np.average(np.square(misses - terms @ fitted), axis=0, weights=weights)
    slopes, by_chance = fitted[groups:], np.square(solver[groups:]).sum(axis=1)[:, None] * noise
    slopes = slopes * np.maximum(1 - by_chance / np.maximum(slopes**2, 1e-12), 0) ** 0.5
    levels = [
        np.average((misses - steps @ slopes)[group == g], axis=0, weights=weights[group == g]) for g in range(groups)
    ]
    return ResponseSurface(middle, spread, np.mean(levels, axis=0), slopes)


def _narrowed(spread: Floats, covariance: Floats) -> Floats:
    unspread = np.linalg.inv(spread)
    variances, axes = np.linalg.eigh(unspread @ covariance @ unspread.T)
    return spread @ axes * np.clip(_WIDER * np.sqrt(variances), _NARROWING, 0.85)
