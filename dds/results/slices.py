"""Who gains and who loses: a setting's orders by hour, by area, by named place and by trip length, and its drivers."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import numpy as np

from dds.arrays import Floats, Ints
from dds.results import stats
from dds.results.named_areas import Areas
from dds.results.setting import Setting
from dds.results.slice_counts import HOURS, TOTALS, TRIP_EDGES_KM, take_tallies
from dds.results.stats import Interval
from dds.results.store import Arrays

FEWEST_ORDERS = 20
"""A share of fewer different orders than this, over all nights, gets no interval and no colour."""
RATES = {"response_rate": (1, 0), "on_time_rate": (2, 0), "wait_mean_s": (3, 1)}
"""Each is one of `TOTALS` over another."""
DRIVER_GROUPS = "Worst-paid fifth", "Second fifth", "Middle fifth", "Fourth fifth", "Best-paid fifth", "All drivers"
_BY_RUN = 4  # the first totals are kept run by run, for the intervals

Columns = dict[str, Any]


class Slices:
    """A setting's means per run, over the runs that are compared. What a digest of format 1 does not hold is NaN.

    The baseline is the first strategy, or with `against`, the same one in another setting, under a label.
    """

    def __init__(self, setting: Setting, areas: Areas, against: tuple[str, Setting] | None = None) -> None:
        self.setting, self.areas = setting, areas
        self._sizes = {
            "hour": HOURS,
            "area": len(areas.cells),
            "place": len(areas.places),
            "trip_length": len(TRIP_EDGES_KM),
        }
        self.fewest = FEWEST_ORDERS / max(setting.different_nights, 1)
        """`FEWEST_ORDERS`, as a mean per run."""
        self.hours = (datetime.fromisoformat(setting.first_night[0]).hour + np.arange(HOURS)) % HOURS
        """The hours of the day, from the start."""
        self.means: dict[str, Arrays] = {}
        """By strategy, the digest's other arrays."""
        self.area_hours: dict[str, Floats] = {}
        """By strategy, the orders and the lost orders: two tables of areas by hours."""
        self._earnings: dict[str, list[stats.Sample]] = {}
        self._columns: dict[tuple[str, str], Columns] = {}
        self._baseline_runs: dict[str, Floats] = {}
        self.baseline = against[0] if against else next(iter(setting.strategies), "")
        if against:
            self._read(self.baseline, against[1], setting.strategies[0])
        for strategy in setting.strategies:
            self._read(strategy, setting, strategy)
        self._baseline_runs.clear()

    def columns(self, by: str, strategy: str) -> Columns:
        """For every slice, empty ones too: totals, `RATES`, and their paired differences from the baseline."""
        return self._columns[by, strategy]

    def earnings(self, strategy: str) -> list[tuple[Interval, Interval]]:
        """What drivers make an hour, with its paired difference from the baseline.

        It is for each fifth of the hours on shift, from the worst paid, and then for all. Format 1 has none.
        """
        if not ((own := self._earnings[strategy]) and (baseline := self._earnings[self.baseline])):
            return []
        pairs = zip(own, baseline, strict=True)
        return [(stats.mean(mine), stats.difference(mine, theirs)) for mine, theirs in pairs]

    def rows(self, by: str) -> Ints:
        """The slices that have orders, in the order in which they are shown."""
        if not self.setting.strategies:
            return np.arange(0)
        order = self.hours if by == "hour" else np.arange(self._sizes[by])
        return order[self.columns(by, self.setting.strategies[0])["orders"][order] > 0]

    def tables(self, by: str) -> Iterator[Columns]:
        """Each strategy's part of `by_hour.csv`, `by_area.csv`, `by_trip_length.csv` or `by_earnings.csv`."""
        for strategy in self.setting.strategies:
            if columns := self._of_drivers(strategy) if by == "earnings" else self._of_orders(by, strategy):
                count, names = len(next(iter(columns.values()))), {"strategy": strategy, "baseline": self.baseline}
                yield {key: np.full(count, name, object) for key, name in names.items()} | columns

    def _of_drivers(self, strategy: str) -> Columns:
        if not (earnings := self.earnings(strategy)):
            return {}
        names = [f"hourly{kind}{end}" for kind in ("", "_diff") for end in ("", "_low", "_high")]
        figures = np.reshape(earnings, (len(DRIVER_GROUPS), -1)).T
        return {"drivers": np.array(DRIVER_GROUPS, object)} | dict(zip(names, figures, strict=True))

    def _of_orders(self, by: str, strategy: str) -> Columns:
        rows, (lat, lng) = self.rows(by), self.areas.centers.T
        slices: Columns = {
            "hour": {"hour": np.arange(HOURS)},
            "area": {"area": self.areas.cells, "place": self.areas.names, "lat": lat, "lng": lng},
            "trip_length": {"from_km": TRIP_EDGES_KM, "to_km": np.append(TRIP_EDGES_KM[1:], np.nan)},
        }
        return {name: column[rows] for name, column in (slices[by] | self.columns(by, strategy)).items()}

    def _read(self, label: str, setting: Setting, strategy: str) -> None:
        count, width = setting.run_count(strategy), len(TOTALS)
        totals = {by: np.zeros((width, size)) for by, size in self._sizes.items()}
        by_run = {by: np.zeros((_BY_RUN, size, count), np.float32) for by, size in self._sizes.items()}
        area_hours, others = np.zeros((2, self._sizes["area"], HOURS)), defaultdict[str, Any](float)
        earnings = []
        for run, digest in enumerate(setting.digests(strategy)):
            earnings += [digest["earnings"]] if "earnings" in digest else []
            found = take_tallies(digest)
            area, tally = found["area"]
            found["place"] = self.areas.place[area], tally
            if "hour" in found:
                area_hours[:, area, found["hour"][0]] += tally[0], tally[0] - tally[1]
            for by, (keys, values) in found.items():
                size = self._sizes[by]
                bins = keys + size * np.arange(width)[:, None]
                totals[by] += (total := np.bincount(bins.ravel(), values.ravel(), width * size).reshape(width, size))
                by_run[by][..., run] = total[:_BY_RUN]
            for name, array in digest.items():
                others[name] += array / count
        self.means[label], self.area_hours[label] = dict(others), area_hours / count
        fifths = np.transpose(earnings).astype(float)
        self._earnings[label] = [
            stats.Sample(each.reshape(setting.planned[strategy], -1), self.setting.night_units)
            for each in ([*fifths, fifths.mean(axis=0)] if len(earnings) == count else [])
        ]
        for by, size in self._sizes.items():
            runs = by_run[by].reshape(_BY_RUN, size, setting.planned[strategy], -1)
            columns = dict(zip(TOTALS, totals[by] / count, strict=True))
            del columns["on_time"], columns["waited_s"]
            self._columns[by, label] = columns | self._rates(runs, self._baseline_runs.setdefault(by, runs))

    def _rates(self, runs: Floats, baseline: Floats) -> Columns:
        columns = {}
        for name, (part, whole) in RATES.items():
            own, theirs = (stats.Ratios(each[part], each[whole]) for each in (runs, baseline))
            # Rounding error must not pass for a tiny difference.
            difference, half_width = np.round(stats.ratio_difference(own, theirs, self.setting.night_units), 10)
            half_width[np.minimum(own.mean_whole, theirs.mean_whole) < self.fewest] = np.nan
            columns[name], columns[f"{name}_diff"] = own.values, difference
            columns |= {f"{name}_diff_low": difference - half_width, f"{name}_diff_high": difference + half_width}
        return columns
