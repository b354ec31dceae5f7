"""What the values of an order's time columns show, whatever their names: their order, spacing and gaps."""

import functools

import numpy as np

from dds.arrays import Bools, Floats
from dds.records.detect.proposal import ENOUGH, FEW, Proposal, known
from dds.records.layout import Column
from dds.records.time_zones import DAY_S
from dds.records.times import absolute
from dds.records.trips import LONGEST_WAIT_S

_AHEAD_S = 1800  # a booking is made at least so long before it is due
_APART_S = 60 * DAY_S  # times usually so far apart are not of one order


class Evidence:
    """Compares time columns, given by name, on an even sample of the rows."""

    def __init__(self, proposal: Proposal, columns: dict[str, Column], line_km: Floats) -> None:
        self._proposal, self._columns = proposal, columns
        self._rows = slice(None, None, len(line_km) // ENOUGH + 1)
        self._line_km = line_km[self._rows]
        self._seconds = functools.cache(self._absolute_s)
        self.gap_s = functools.cache(self._gap_s)
        self.follows = functools.cache(self._follows)

    def _absolute_s(self, name: str) -> Floats:
        column = self._columns[name]
        return absolute(self._proposal.table, column, self._proposal.shown(column))[self._rows]

    def _gap_s(self, earlier: str, later: str) -> Floats:
        """How long after one column's time the other's comes, in each row. Without dates, the nearer way round."""
        first, second = (self._proposal.shown(self._columns[name]) for name in (earlier, later))
        anchors, date = {first.anchor, second.anchor}, self._columns[later].date
        if "order" in anchors and len(anchors) > 1:  # a wait since the order can be compared only with another
            return 0 * (first.seconds + second.seconds)[self._rows]
        if "midnight" in anchors or (date and date == self._columns[earlier].date):
            return ((second.seconds - first.seconds)[self._rows] + DAY_S / 3) % DAY_S - DAY_S / 3
        return self._seconds(later) - self._seconds(earlier)

    def _follows(self, earlier: str, later: str) -> bool | None:
        """Whether one time comes after another, as a rule. None where only a few rows speak against it."""
        gap_s = known(self.gap_s(earlier, later))
        first, second = (self._proposal.shown(self._columns[name]).seconds[self._rows] for name in (earlier, later))
        cut_s = 59 * ((first % 60 > 0).any() and not (second % 60 > 0).any())  # only the later one has lost its seconds
        if not len(gap_s) or (np.mean(gap_s < -60) < 0.3 and -cut_s <= np.median(gap_s) < _APART_S):
            return True
        return False if len(gap_s) >= FEW else None

    def filled(self, name: str) -> Bools:
        return ~np.isnan(self._proposal.shown(self._columns[name]).seconds[self._rows])

    def is_plan(self, placed: str, name: str, dropoff: str | None) -> bool:
        """Whether a time lies ahead even in orders that were never ridden, so that it cannot be what happened."""
        unridden = ~self.filled(dropoff) & self.filled(placed) if dropoff else np.zeros(len(self._line_km), bool)
        enough = unridden.sum() >= max(3, len(unridden) / 30)
        return bool(enough and np.mean(self.gap_s(placed, name)[unridden] > 60) > 0.9)

    def is_booking(self, placed: str, name: str, dropoff: str | None) -> bool:
        """Whether a column holds the times that customers asked for. Some are far ahead, and any others at once."""
        lead_s = known(self.gap_s(placed, name))
        if not len(lead_s) or lead_s.max() <= _AHEAD_S or not self.follows(placed, name):
            return False
        at_once = self.filled(name).mean() > 0.95 and np.mean(lead_s <= 60) > 0.3
        sparse = dropoff and self.filled(name).sum() < self.filled(dropoff).sum() / 2 and self.follows(name, dropoff)
        return bool(np.median(lead_s) > LONGEST_WAIT_S or at_once or sparse or self.is_plan(placed, name, dropoff))

    def is_round(self, placed: str, name: str) -> bool:
        """Whether the times that lie well ahead are on the five minutes, as people choose them."""
        ahead_s = self._proposal.shown(self._columns[name]).seconds[self._rows][self.gap_s(placed, name) > 120]
        return bool(len(ahead_s) >= FEW and np.mean(ahead_s % 300 == 0) > 0.9)

    def is_ride(self, earlier: str, later: str) -> bool | None:
        return grows_with(self.gap_s(earlier, later), self._line_km)


def grows_with(values: Floats, line_km: Floats) -> bool | None:
    """Whether values grow with the length of the trip. None if that is unclear."""
    rows = np.flatnonzero(~np.isnan(values + line_km))[:ENOUGH]
    if len(rows) < FEW or not np.ptp(line_km[rows]):
        return None
    ranks = [one[rows].argsort().argsort() for one in (values, line_km)]
    correlation = np.asarray(np.corrcoef(ranks))[0, 1] if np.ptp(values[rows]) else 0
    if correlation > 0.3 + 1 / np.sqrt(len(rows)):
        return True
    return False if len(rows) >= 4 * FEW and correlation < 0.3 else None
