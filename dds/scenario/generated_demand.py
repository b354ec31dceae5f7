"""Demand that is drawn: from a profile and places, or by the user's own function."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from dds import limits
from dds.errors import InputError, suggest
from dds.records.dirt import Dirt
from dds.scenario.demand import ASSUMED_TARIFF_NOTE, Requests
from dds.scenario.draw_places import Scatter, pick, running_shares
from dds.scenario.geography import build_city
from dds.scenario.schema import Settings, Tariff
from dds.scenario.streams import Streams
from dds.user_code.importing import UserFile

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
        self.tariff: Tariff | None = None
        self.dirt: list[Dirt] = []
        self.notes = [] if settings.fare else [ASSUMED_TARIFF_NOTE]
        self.count = round((settings.orders.count or 0) * settings.orders.scale)
        limits.check(self.count, limits.ORDERS, "orders in one run", "lower orders.scale")
        self._profile = running_shares(np.array(settings.orders.profile))
        self.origins = Scatter(settings.orders.origins, self.city, "orders.origins")
        self.destinations = Scatter(settings.orders.destinations, self.city, "orders.destinations")

    def past_starts(self, start: datetime) -> list[datetime]:
        return [start] * PAST_NIGHTS

    def requests(self, start: datetime, streams: Streams) -> Requests:
        requests, bookings = self._draw(streams), self.settings.orders.bookings
        if bookings is None:
            return requests
        count, rng = len(requests.id), streams.rng("bookings")
        booked, lead_s = rng.random(count) < bookings.share, rng.normal(bookings.lead.mean_s, bookings.lead.sd_s, count)
        return replace(requests, lead_s=np.where(booked, np.maximum(lead_s, 0), requests.lead_s))

    def _draw(self, streams: Streams) -> Requests:
        slice_draw, within = streams.rng("times").random((2, self.count))
        due_s = (pick(self._profile, slice_draw) + within) * (self.duration_s / len(self._profile))
        due_s.sort()
        origin = self.origins.draw(self.count, streams)
        destination = self.destinations.draw_near(origin, self.settings.orders.distance_decay_km, streams)
        return Requests(np.arange(self.count), due_s, origin, destination)


class Scripted(Generated):
    """Orders from `orders.generator`, a function that returns columns by name with `time` in seconds."""

    REQUIRED = ("time", "origin_lat", "origin_lng", "destination_lat", "destination_lng")
    OPTIONAL = ("trip_s", "fare", "patience_s", "due_time")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        path, _, self.function = str(settings.orders.generator).rpartition(":")
        if not path.endswith(".py"):
            raise InputError("orders.generator: write it as file.py:function")
        self.file = UserFile.read(Path(path))
        with self.file.imported() as module:
            names = [name for name, value in vars(module).items() if callable(value)]
        if self.function not in names:
            raise InputError(f"orders.generator: {path} has no {self.function}; {suggest(self.function, names)}")
        first = self._call(Streams(0, self.starts[0]))
        if not np.isnan(first.fare).any():
            self.notes = []
        if dropped := len(first.id) - len(self._kept(first).id):
            self.notes.append(
                f"{self.function} draws orders outside the city or the hours, which are dropped: "
                f"{dropped} of {len(first.id)} with seed 0."
            )

    def _draw(self, streams: Streams) -> Requests:
        return self._kept(self._call(streams))

    def _kept(self, drawn: Requests) -> Requests:
        kept = (drawn.due_s >= 0) & (drawn.due_s < self.duration_s) & self.city.contains(drawn.origin)
        return replace(drawn, **{name: column[kept] for name, column in vars(drawn).items() if np.ndim(column)})

    def _call(self, streams: Streams) -> Requests:
        try:
            with self.file.imported() as module:
                function = getattr(module, self.function)
                table = function(self.city, self.duration_s, streams.rng("generator"), **self.settings.orders.options)
            if not hasattr(table, "keys"):
                raise ValueError(f"{self.function} must return a dict or DataFrame of columns, not {table!r:.40}")
            return self._requests_of(dict(table))
        except Exception as error:
            raise InputError(f"orders.generator: {self.file.explain(error)}") from error

    def _requests_of(self, table: dict[str, Any]) -> Requests:
        known = {*self.REQUIRED, *self.OPTIONAL, "id"}
        if unknown := sorted(table.keys() - known):
            raise ValueError(f"{unknown[0]} is not a column; {suggest(unknown[0], known)}")
        if missing := [name for name in self.REQUIRED if name not in table]:
            raise ValueError(f"{self.function} must return the columns {', '.join(missing)} too")
        count = len(table["time"])
        columns = np.empty((len(self.REQUIRED + self.OPTIONAL), count))
        for column, name in zip(columns, self.REQUIRED + self.OPTIONAL, strict=True):
            column[:] = table.get(name, np.nan)
        required, optional, (due_s,) = np.split(columns, [len(self.REQUIRED), -1])
        if not np.isfinite(required).all() or (np.abs(required[[1, 3]]) > 90).any():
            raise ValueError("each order needs a finite time, and latitudes within 90")
        if (optional < 0).any() or np.isinf(optional[:2]).any():
            raise ValueError("trip_s, fare and patience_s cannot be negative, and only patience_s can be infinite")
        ids = np.broadcast_to(table.get("id", np.arange(count)), count)
        due_s = np.fmax(due_s, required[0])
        trip_s, fare, patience_s = optional
        return Requests(ids, due_s, required[1:3].T, required[3:5].T, trip_s, fare, patience_s, due_s - required[0])
