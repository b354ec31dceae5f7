"""What is remembered of each driver: where the shift began, and whether moves are heeded."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import dds
from dds.arrays import Bools, Floats, Ints, Points

_PRIOR_SPELLS = 20  # history's compliance counts as so many of tonight's idle spells


def grown(by_id: NDArray[Any], ids: Ints) -> NDArray[Any]:
    """An array with a row for each of `ids`. New rows hold zeros."""
    if not len(ids) or (most := int(ids.max())) < len(by_id):
        return by_id
    return np.concatenate([by_id, np.zeros((2 * most + 1 - len(by_id), *by_id.shape[1:]), by_id.dtype)])


class Roster:
    """A driver heeds every move of an idle spell or none, so the first move of a spell shows which."""

    def __init__(self, history: dds.History) -> None:
        self.is_matched, self.is_moved = False, True
        """By this strategy, which may be only one half of a pair."""
        past = np.concatenate([[], *(night.shifts.compliance for night in history.forecast.nights)])
        self._heeded, self._asked = _PRIOR_SPELLS * float(past.mean() if len(past) else 1), _PRIOR_SPELLS
        self._answered_s, self._heeds = np.zeros(0), np.zeros(0, bool)
        self._sent: Ints = np.arange(0)
        self._sent_from: Points = np.empty((0, 2))
        self._sent_s, self._home, self._end_s = 0.0, np.zeros((0, 2)), np.zeros(0)

    @property
    def compliance(self) -> float:
        """The share of idle spells in which moves are heeded."""
        return self._heeded / self._asked if self.is_moved else 0.0

    def heeds(self, view: dds.View) -> Floats:
        """The chance that each idle driver would ride if sent."""
        idle = view.drivers
        chance = (idle.mileage_left_km > 1e-6) * self.compliance
        if 0 < self.compliance < 1:
            known = self._has_answered(view) & (chance > 0)
            chance[known] = self._heeds[idle.id[known]]
        return chance

    def note_moves(self, view: dds.View, rows: Ints) -> None:
        """These idle drivers are being sent somewhere."""
        rows = rows[~self._has_answered(view)[rows]]
        self._sent, self._sent_s, self._sent_from = view.drivers.id[rows], view.now_s, view.drivers.position[rows]

    def watch(self, view: dds.View) -> None:
        """See who of those last sent has set out."""
        if len(self._sent) and view.now_s > self._sent_s:
            idle, rows = view.drivers, view.drivers.rows(self._sent)
            ids, sent_from, rows = self._sent[rows >= 0], self._sent_from[rows >= 0], rows[rows >= 0]
            heeds = (idle.position[rows] != sent_from).any(axis=1) | ~np.isnan(idle.target[rows, 0])
            self._heeds[ids], self._answered_s[ids], self._sent = heeds, view.now_s, ids[:0]
            self._heeded, self._asked = self._heeded + int(heeds.sum()), self._asked + len(ids)

    def note_homes(self, view: dds.View) -> None:
        """Home is where a driver is first seen in a shift, or where the job ends of one who is first seen busy."""
        for drivers, points in ((view.drivers, view.drivers.position), (view.busy, view.busy.free_at)):
            ids = drivers.id
            self._home, self._end_s = grown(self._home, ids), grown(self._end_s, ids)
            new = (self._end_s[ids] <= view.now_s) & (drivers.shift_left_s > 0)
            self._home[ids[new]], self._end_s[ids] = points[new], view.now_s + drivers.shift_left_s

    def home(self, ids: Ints) -> Points:
        return self._home[ids]

    def _has_answered(self, view: dds.View) -> Bools:
        ids = view.drivers.id
        self._answered_s, self._heeds = grown(self._answered_s, ids), grown(self._heeds, ids)
        return self._answered_s[ids] > view.now_s - view.drivers.idle_s + 1e-3
