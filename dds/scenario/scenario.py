"""A loaded scenario, which makes nights."""

import math
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from dds import limits
from dds.errors import InputError
from dds.records.dirt import Dirt
from dds.scenario.chance import Chance
from dds.scenario.demand import Demand
from dds.scenario.document import Document
from dds.scenario.fleet import DrawnWave
from dds.scenario.generate import Generated, Scripted
from dds.scenario.history import History
from dds.scenario.night import Night, Rules, Shifts
from dds.scenario.schema import Settings
from dds.scenario.units import read_local_time
from dds.scenario.validate import validate


class Scenario:
    """Settings, with every file that they name already read. It pickles, and needs no file after that."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.settings = settings = validate(document)
        self.name = settings.name
        try:
            self.demand, self._past_demand = _open_demand(settings)
            self.city = self.demand.city
            self.starts = self.demand.starts
            self.duration_s = self.demand.duration_s
            self._open_fleet()
            decisions = (self.duration_s + settings.orders.max_wait_s) / settings.step_s
            limits.check(decisions, limits.DECISIONS, "decisions in one run", "raise step or shorten duration")
        except InputError as error:
            raise InputError(self._placed(str(error))) from error
        self._histories: dict[datetime, History] = {}

    def __repr__(self) -> str:
        return f"<Scenario {self.name}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_histories": {}}

    @property
    def dirt(self) -> list[Dirt]:
        """The rows of the files that were dropped or mended, by reason."""
        fleet = self.roster.dirt if self.roster else []
        return list(dict.fromkeys([*self.demand.dirt, *self._past_demand.dirt, *fleet]))

    @property
    def notes(self) -> list[str]:
        """Assumptions that output must mention."""
        return self.demand.notes + (self.roster.notes if self.roster else [])

    def changed(self, changes: Mapping[str, Any]) -> "Scenario":
        """This scenario with other values for some dotted keys: `{"drivers.count": 60}`."""
        return Scenario(self.document.changed(changes)) if changes else self

    def night(self, seed: int = 0, start: datetime | str | None = None) -> Night:
        """The night that a seed gives, on one of `starts` (by default the first)."""
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"a seed is a whole number from 0, not {seed!r}")
        start = self._known(start)
        if self.settings.nights == "history":
            return self.history(start).night(int(seed))
        chance = Chance(int(seed), start)
        return self._night(self.demand, chance.pinned(self.settings.orders.seed), chance, start, start)

    def history(self, start: datetime | str | None = None) -> History:
        """What a run that begins at `start` may learn from."""
        start = self._known(start)
        if start not in self._histories:
            past_starts = self._past_demand.past_starts(start)
            self._histories[start] = History(self.city, self.rules(start), past_starts, partial(self._past, start))
        return self._histories[start]

    def rules(self, start: datetime) -> Rules:
        settings = self.settings
        same_cell = settings.matching.radius_km == math.inf
        radius_km = self.city.cell_width_km if same_cell else settings.matching.radius_km
        return Rules(
            start=start,
            duration_s=self.duration_s,
            step_s=settings.step_s,
            radius_km=radius_km,
            inner_radius_km=radius_km if same_cell else min(settings.matching.inner_radius_km, radius_km),
            same_cell=same_cell,
            max_wait_s=settings.orders.max_wait_s,
            patience_s=settings.orders.patience_s,
            empty_speed_kmh=settings.travel.empty_speed_kmh,
            loaded_speed_kmh=settings.travel.loaded_speed_kmh,
            detour=settings.travel.detour,
        )

    def _open_fleet(self) -> None:
        drivers = self.settings.drivers
        waves = {"drivers": drivers} | {f"drivers.extra.{i}": wave for i, wave in enumerate(drivers.extra)}
        self._waves = [DrawnWave(wave, key, self.settings, self.demand) for key, wave in waves.items()]
        self.roster = None
        if drivers.file:
            from dds.scenario.roster import Roster

            self.roster = Roster(self.settings, self.demand)

    def _past(self, evaluated: datetime, start: datetime, chance: Chance) -> Night:
        return self._night(self._past_demand, chance, chance, start, evaluated)

    def _night(
        self, demand: Demand, order_chance: Chance, chance: Chance, start: datetime, evaluated: datetime
    ) -> Night:
        orders = demand.orders(start, order_chance)
        fleet_chance = chance.pinned(self.settings.drivers.seed)
        ids, parts = np.arange(0), []
        if self.roster:
            ids, recorded = self.roster.shifts(start, evaluated)
            parts.append(recorded)
        for wave in self._waves:
            parts.append(wave.shifts(len(ids), start, orders, fleet_chance))
            ids = _with_new_ids(ids, wave.wave.count)
        shifts = Shifts.join(parts)
        return Night(self.city, self.rules(start), orders, shifts, ids, chance, fleet_chance, self.history(evaluated))

    def _known(self, start: datetime | str | None) -> datetime:
        try:
            time = self.starts[0] if start is None else read_local_time(start)
        except ValueError as error:
            raise InputError(f"start: {error}") from None
        if time not in self.starts:
            raise InputError(f"{self.name} has no start {time}; it has {', '.join(map(str, self.starts))}")
        return time

    def _placed(self, message: str) -> str:
        """Add the file and line to a message that begins with a key."""
        key = tuple(int(part) if part.isdecimal() else part for part in message.partition(": ")[0].split("."))
        return f"{self.document.where(*key)}: {message}" if key[:1] in self.document.sources else message


def _open_demand(settings: Settings) -> tuple[Demand, Demand]:
    """The source of the evaluated nights, and the source of history."""
    if settings.orders.file or settings.history:
        from dds.scenario.replay import Replay

    demand: Demand
    if settings.orders.file:
        demand = Replay(settings)
    else:
        demand = Scripted(settings) if settings.orders.generator else Generated(settings)
    return demand, Replay(settings, demand) if settings.history else demand


def _with_new_ids(ids: np.ndarray[Any, Any], count: int) -> np.ndarray[Any, Any]:
    """Add ids for generated drivers that no recorded driver has."""
    if ids.dtype.kind in "iu":
        return np.concatenate([ids, ids.max(initial=-1) + 1 + np.arange(count)])
    taken = set(ids.tolist())
    free = [name for i in range(len(ids), 2 * len(ids) + count) if (name := f"extra-{i}") not in taken]
    return np.concatenate([ids.astype(object), np.array(free[:count], dtype=object)])
