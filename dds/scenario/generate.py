"""Demand that is drawn: from a profile and places, or by the user's own function."""

from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from dds import limits
from dds.errors import InputError, suggest
from dds.records.dirt import Dirt
from dds.scenario.chance import Chance
from dds.scenario.demand import ASSUMED_TARIFF_NOTE, complete
from dds.scenario.geography import build_city
from dds.scenario.night import Orders
from dds.scenario.places import Scatter, pick
from dds.scenario.schema import Settings
from dds.user_code import UserFile

DEFAULT_START = datetime(2024, 1, 1)
PAST_NIGHTS = 20


class Generated:
    """`orders.count` orders a night, by `profile`, `origins` and `destinations`."""

    def __init__(self, settings: Settings) -> None:
        assert settings.duration_s is not None
        self.settings = settings
        self.city = build_city(settings)
        self.starts = settings.start or [DEFAULT_START]
        self.duration_s = settings.duration_s
        self.dirt: list[Dirt] = []
        self.notes = [] if settings.fare else [ASSUMED_TARIFF_NOTE]
        self.count = round((settings.orders.count or 0) * settings.orders.scale)
        limits.check(self.count, limits.ORDERS, "orders in one run", "lower orders.scale")
        self.origins = Scatter(settings.orders.origins, self.city, "orders.origins")
        self.destinations = Scatter(settings.orders.destinations, self.city, "orders.destinations")

    def past_starts(self, start: datetime) -> list[datetime]:
        return [start] * PAST_NIGHTS

    def orders(self, start: datetime, chance: Chance) -> Orders:
        return complete(self._draw(chance), self.settings, self.city, chance)

    def _draw(self, chance: Chance) -> Orders:
        profile = np.array(self.settings.orders.profile)
        slice_luck, within = chance.rng("times").random((2, self.count))
        arrived_s = np.sort((pick(profile, slice_luck) + within) * (self.duration_s / len(profile)))
        origin = self.origins.draw(self.count, chance)
        destination = self.destinations.draw_near(origin, self.settings.orders.distance_decay_km, chance)
        unknown = np.full(self.count, np.nan)
        return Orders(np.arange(self.count), arrived_s, origin, destination, unknown, unknown, unknown)


class Scripted(Generated):
    """Orders from `orders.generator`, a function that returns columns by name with `time` in seconds."""

    REQUIRED = ("time", "origin_lat", "origin_lng", "destination_lat", "destination_lng")
    OPTIONAL = ("trip_s", "fare", "patience_s")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        path, _, self.function = str(settings.orders.generator).rpartition(":")
        if not path.endswith(".py"):
            raise InputError("orders.generator: write it as file.py:function")
        self.file = UserFile.read(Path(path))
        names = [name for name, value in vars(self.file.module()).items() if callable(value)]
        if self.function not in names:
            raise InputError(f"orders.generator: {path} has no {self.function}; {suggest(self.function, names)}")
        first = self._call(Chance(0, self.starts[0]))
        if not np.isnan(first.fare).any():
            self.notes = []
        if dropped := len(first) - len(self._kept(first)):
            self.notes.append(
                f"{self.function} draws orders outside the city or the hours, which are dropped: "
                f"{dropped} of {len(first)} with seed 0."
            )

    def _draw(self, chance: Chance) -> Orders:
        return self._kept(self._call(chance))

    def _kept(self, orders: Orders) -> Orders:
        in_hours = (orders.arrived_s >= 0) & (orders.arrived_s < self.duration_s)
        return orders.take(in_hours & self.city.contains(orders.origin))

    def _call(self, chance: Chance) -> Orders:
        function = getattr(self.file.module(), self.function)
        try:
            table = function(self.city, self.duration_s, chance.rng("generator"), **self.settings.orders.options)
            if not hasattr(table, "keys"):
                raise ValueError(f"{self.function} must return a dict or DataFrame of columns, not {table!r:.40}")
            return self._orders_of(dict(table))
        except Exception as error:
            raise InputError(f"orders.generator: {self.file.explain(error)}") from error

    def _orders_of(self, table: dict[str, Any]) -> Orders:
        known = {*self.REQUIRED, *self.OPTIONAL, "id"}
        if unknown := sorted(table.keys() - known):
            raise ValueError(f"{unknown[0]} is not a column; {suggest(unknown[0], known)}")
        if missing := [name for name in self.REQUIRED if name not in table]:
            raise ValueError(f"{self.function} must return the columns {', '.join(missing)} too")
        count = len(table["time"])
        columns = np.empty((len(self.REQUIRED + self.OPTIONAL), count))
        for column, name in zip(columns, self.REQUIRED + self.OPTIONAL, strict=True):
            column[:] = table.get(name, np.nan)
        required, optional = np.split(columns, [len(self.REQUIRED)])
        if not np.isfinite(required).all() or (np.abs(required[[1, 3]]) > 90).any():
            raise ValueError("each order needs a finite time, and latitudes within 90")
        if (optional < 0).any() or np.isinf(optional[:2]).any():
            raise ValueError("trip_s, fare and patience_s cannot be negative, and only patience_s can be infinite")
        ids = np.broadcast_to(table.get("id", np.arange(count)), count)
        return Orders(ids, required[0], required[1:3].T, required[3:5].T, *optional)
