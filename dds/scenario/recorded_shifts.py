"""Recorded drivers: the rows of `drivers.file` as one night's shifts."""

import math
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dds import limits
from dds.arrays import Floats, Ints
from dds.errors import InputError
from dds.records import time_zones
from dds.records.column_readers import label_key
from dds.records.read import DriverFiles, read_shifts
from dds.records.time_zones import DAY_S
from dds.scenario.demand import Demand
from dds.scenario.draw_places import Scatter
from dds.scenario.generated_shifts import at_origins, deal, traits
from dds.scenario.open_files import paths_of, reading_of
from dds.scenario.orders_and_shifts import Orders, Shifts
from dds.scenario.recorded_demand import outside_cause
from dds.scenario.schema import Settings
from dds.scenario.streams import Streams
from dds.scenario.trip_calendar import clock_s

_FAR_KM = 100


class Roster:
    """Rows that share an id are one driver. Drivers keep the order of their first rows."""

    def __init__(self, settings: Settings, demand: Demand) -> None:
        drivers = settings.drivers
        near_s = time_zones.unix_s(demand.starts[0], settings.timezone)
        reading = replace(reading_of(drivers, "drivers", settings.timezone), near_s=near_s)
        files = read_shifts(paths_of(drivers, "drivers"), reading)
        self.dirt, self.notes = list(files.dirt), list(files.notes)
        self.layout, self.unread = files.layouts[0], files.unread
        self._timezone, self._anchor = settings.timezone, files.anchor
        self._horizon_s = demand.duration_s + settings.orders.max_wait_s
        rows = files.rows
        numbers: dict[Any, int] = {}
        driver = np.array([numbers.setdefault(one, len(numbers)) for one in rows.id.tolist()])
        limits.check(len(numbers), limits.DRIVERS, "drivers in drivers.file", "use fewer")
        self._ids = np.array(list(numbers), rows.id.dtype)
        group = self._groups(files, settings, driver)
        columns = traits(settings, group)
        for name in ("speed_kmh", "mileage_limit_km"):
            columns[name] = np.where(np.isnan(getattr(rows, name)), columns[name], getattr(rows, name))
        self._rows = Shifts(driver, rows.start_s, rows.end_s, rows.position, group, **columns)
        self._anywhere = Scatter(None, demand.city, "drivers.file")
        self._check_places(files, demand)
        self._check_days(demand.starts)

    def shifts(
        self, start: datetime, evaluated: datetime, orders: Orders, streams: Streams
    ) -> tuple[NDArray[Any], Shifts]:
        """Who works in a night, and their shifts. A past night that the file lacks gets `evaluated`'s."""
        shifts = self._during(start)
        if start != evaluated and self._anchor == "date":
            usual = self._during(evaluated)
            begun = np.abs(self._rows.start_s - time_zones.unix_s(start, self._timezone)) < DAY_S / 2
            shifts = shifts if begun.any() and 2 * len(shifts) >= len(usual) else usual
        if (unplaced := np.isnan(shifts.position[:, 0])).any():
            shifts.position[unplaced] = at_origins(unplaced.sum(), orders, self._anywhere, streams, "drivers.file")
        working, shifts.driver[:] = np.unique(shifts.driver, return_inverse=True)
        return self._ids[working], shifts

    def _during(self, start: datetime) -> Shifts:
        shifts = self._daily(start) if self._anchor == "midnight" else self._rows.take(np.arange(len(self._rows)))
        begin_s = 0.0 if self._anchor == "start" else time_zones.unix_s(start, self._timezone)
        shifts.start_s[:] = np.fmax(shifts.start_s - begin_s, 0)
        shifts.end_s[:] = np.fmin(shifts.end_s - begin_s, math.inf)
        shifts = _merged(shifts.take(shifts.end_s > 0))  # one that starts after the run may still prolong another
        return shifts.take(shifts.start_s <= self._horizon_s)

    def _daily(self, start: datetime) -> Shifts:
        """Shifts that are only times of day are worked every day. One with a loose end is worked once."""
        days = np.arange(-2, math.ceil(self._horizon_s / DAY_S) + 1)
        rows, day = np.divmod(np.arange(len(self._rows) * len(days)), len(days))
        shifts = self._rows.take(rows)
        day_s = days[day] * DAY_S - clock_s(start)
        from_s, to_s = shifts.start_s + day_s, shifts.end_s + day_s
        earliest_s = min(self._horizon_s - DAY_S, 0)
        wanted = np.where(np.isnan(to_s), from_s >= earliest_s, ~np.isnan(from_s) | ((to_s > 0) & (to_s <= DAY_S)))
        local_s = time_zones.unix_s(start, None)
        shifts.start_s[:], shifts.end_s[:] = (
            time_zones.absolute_s(local_s + s, self._timezone) for s in (from_s, to_s)
        )
        return shifts.take(wanted | (np.isnan(from_s) & np.isnan(to_s)))

    def _groups(self, files: DriverFiles, settings: Settings, driver: Ints) -> Ints:
        """A group of `drivers.groups` by its name or its number from 0; other labels come after those."""
        listed, labels = settings.drivers.groups or [], files.rows.group.tolist()
        if listed and not any(labels):
            return deal(len(self._ids), [group.share for group in listed])[driver]
        distinct = set(labels)
        known = {str(at): at for at in range(len(listed) or 100) if listed or str(at) in distinct}
        known |= {label_key(group.name): at for at, group in enumerate(listed) if group.name}
        others = sorted(distinct - known.keys())
        if listed:
            unknown = np.array([bool(label) and label not in known for label in labels])
            reason = "a group that drivers.groups does not name, so the fleet's values hold"
            self.dirt += files.blame(files.rows.take(unknown), reason, dropped=False)
        known |= {label: max(known.values(), default=-1) + 1 + at for at, label in enumerate(others)}
        return np.array([known[label] for label in labels])

    def _check_places(self, files: DriverFiles, demand: Demand) -> None:
        placed = ~np.isnan(files.rows.position[:, 0])
        if not placed.any():
            return
        city, position = demand.city, files.rows.position[placed]

        def far(points: Floats) -> NDArray[np.bool_]:
            return city.straight_km(points, city.centers[city.cell_of(points)]) > _FAR_KM

        away = far(position)
        if away.mean() > 0.5:
            mirrored = np.abs(position[:, 1]).max() <= 90 and far(position[:, ::-1]).mean() < 0.5
            cause = outside_cause(position, city, bool(mirrored))
            raise InputError(f"drivers.file: {away.sum():,} of {len(away):,} shifts start far from the city: {cause}")
        reason = f"starts over {_FAR_KM} km from the city"
        dropped = np.zeros_like(placed)
        dropped[placed] = away
        self.dirt += files.blame(files.rows.take(dropped), reason)
        self._rows = self._rows.take(~dropped)

    def _check_days(self, starts: list[datetime]) -> None:
        """A night with no drivers is allowed, but not one that the file misses by days."""
        for start in (start for start in starts if not len(self._during(start))):
            self.notes.append(f"No shift of drivers.file falls in the run of {start}.")
            near = (len(self._during(start + timedelta(hours=hours))) for hours in (-12, 12, -24, 24))
            if self._anchor == "date" and not any(near):
                times_s = np.concatenate([self._rows.start_s, self._rows.end_s])
                first, last = (time_zones.local(edge(times_s), self._timezone) for edge in (np.nanmin, np.nanmax))
                raise InputError(f"drivers.file: no shift is near the run of {start}; they go from {first} to {last}")


def _merged(shifts: Shifts) -> Shifts:
    """Join a driver's shifts that overlap or touch. The earliest of them gives the position and the rest."""
    kept: list[int] = []
    driver, start_s, end_s = shifts.driver.tolist(), shifts.start_s.tolist(), shifts.end_s
    for row in np.lexsort((shifts.start_s, shifts.driver)).tolist():
        if kept and driver[kept[-1]] == driver[row] and start_s[row] <= end_s[kept[-1]]:
            end_s[kept[-1]] = max(end_s[kept[-1]], end_s[row])
        else:
            kept.append(row)
    return shifts.take(np.sort(np.array(kept, np.intp)))
