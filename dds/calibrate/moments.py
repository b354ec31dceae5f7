"""The counts on which a simulation must agree with the record. Totals alone leave too much open."""

import numpy as np
from numpy.typing import ArrayLike

from dds.arrays import Bools, Floats, Ints
from dds.calibrate.order_outcomes import Outcomes, Remoteness
from dds.calibrate.recorded_nights import RecordedNights

_BANDS = [0.4, 0.65, 0.8, 0.9, 0.96]
_PERIODS = [0.1, 0.3, 0.5, 0.7, 0.9]
_LENGTHS = [0.2, 0.5, 0.75, 0.9, 0.98]
_TOTAL_WEIGHT = 3.0
_ROUGHNESS = 0.08  # the share by which a count other than a total may be off, however many orders there are


class Moments:
    """Counts one night's orders by outcome, place, time and wait, as far as the record shows each."""

    def __init__(self, record: RecordedNights, step_s: float, has_rhythm: bool, from_s: float) -> None:
        """Orders that are due before `from_s` are not counted."""
        orders = record.outcomes.take(record.outcomes.due_s >= from_s)
        self.shown, self._from_s, self._step_s, self._has_rhythm = record.shown, from_s, step_s, has_rhythm
        self._remoteness = Remoteness(orders.origin, _BANDS)
        self._periods_s = np.quantile(orders.due_s, _PERIODS)
        self._late_s = max(step_s, record.clock_grain_s) * np.array([1, 2, 6] if has_rhythm else [2, 6])
        self._edges = {name: _edges(values) for name, values in self._lengths(orders).items()}
        self._links = record.has_points

    def count(self, orders: Outcomes) -> Floats:
        """The first two are totals: the orders that were lost, and those that no driver took."""
        late = self._late_s.searchsorted(np.nan_to_num(self._decisions_s(orders)) - 0.5)
        counted = orders.due_s >= self._from_s
        orders, late = orders.take(counted), late[counted]
        band, period = self._remoteness.band(orders.origin), self._periods_s.searchsorted(orders.due_s)
        lost, untaken = ~orders.served, ~orders.accepted
        lengths = {name: _bins(values, self._edges[name]) for name, values in self._lengths(orders).items()}
        long, short = lengths["ride"] >= 3, (lengths["ride"] >= 0) & (lengths["ride"] <= 1)
        bands, periods = len(_BANDS) + 1, len(_PERIODS) + 1
        counts: list[ArrayLike] = [
            [lost.sum(), untaken.sum()],
            *(_tally(band, rows, bands) for rows in (untaken, late > 0, long, short, orders.declines > 0)),
            *(_tally(period, rows, periods) for rows in (untaken, late > 0, long)),
            _tally(band // 2, lost & ~untaken, bands // 2),
            _tally(late - 1, late > 0, len(self._late_s)),
            _tally(lengths["ride"] // 2, (late > 0) & (lengths["ride"] >= 0), 3),
            _tally(lengths["ride"] // 2, (orders.declines > 0) & (lengths["ride"] >= 0), 3),
            [(orders.declines > 1).sum(), (lost & orders.booked).sum()],
            *(_tally(lengths[name], lengths[name] >= 0, len(_LENGTHS) + 1) for name in ("ride", "cancel")),
        ]
        if self._links:
            idle, far = lengths["idle"], lengths["from"]
            counts += [_tally(idle, idle >= 0, 6), _tally(idle.clip(0, 2), (far >= 2) & (idle >= 0), 3)]
            counts += [_tally(idle.clip(0, 2), (far == 0) & (idle >= 0), 3)]
        return np.hstack(counts).astype(float)

    def _lengths(self, orders: Outcomes) -> dict[str, Floats]:
        at_once = np.where(orders.booked, np.nan, 0)
        return {
            "ride": at_once + orders.reached_s - (orders.match_s if "match_s" in self.shown else 0),
            "cancel": at_once + np.where(orders.accepted, np.nan, orders.cancel_s),
            "idle": orders.idle_s,
            "from": orders.from_km,
        }

    def _decisions_s(self, orders: Outcomes) -> Floats:
        """Each wait until the decision that matched it. A real driver takes some seconds more to accept."""
        waits_s = np.where(orders.booked, np.nan, orders.match_s)
        if not self._has_rhythm or np.isnan(waits_s).all():
            return waits_s
        turns = np.exp(2j * np.pi * (orders.due_s + waits_s) / self._step_s)
        waits_s = waits_s - np.angle(turns * np.nanmean(turns).conjugate()) / (2 * np.pi) * self._step_s
        return waits_s - np.clip(np.nanquantile(waits_s, 0.01), 0, self._step_s)


def misses(simulated: Floats, recorded: Floats) -> Floats:
    """The difference of two counts after Anscombe's transform, which gives any Poisson count a variance of 1."""
    return 2 * (np.sqrt(simulated + 3 / 8) - np.sqrt(recorded + 3 / 8))


def weights(recorded: Floats) -> Floats:
    """From each group's counts, what turns a mean of the groups' `misses` into standard errors."""
    details = np.sqrt(len(recorded) / (1 + _ROUGHNESS**2 * recorded.sum(axis=0)))
    return np.concatenate([np.full(2, _TOTAL_WEIGHT * len(recorded) ** 0.5), details[2:]])


def _edges(values: Floats) -> Floats:
    return np.nanquantile(values, _LENGTHS) if np.isfinite(values).any() else np.zeros(len(_LENGTHS))


def _bins(values: Floats, edges: Floats) -> Ints:
    """−1 for a value that is not known."""
    return np.where(np.isnan(values), -1, edges.searchsorted(values))


def _tally(kinds: Ints, rows: Bools, count: int) -> Ints:
    return np.bincount(kinds[rows], minlength=count)
