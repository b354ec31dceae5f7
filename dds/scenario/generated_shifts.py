"""Generated drivers: where and when their shifts begin, and which group each is in."""

import math
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from dds.arrays import Floats, Ints
from dds.scenario.demand import Demand
from dds.scenario.draw_places import Scatter
from dds.scenario.orders_and_shifts import Orders, Shifts
from dds.scenario.schema import Group, Normal, Settings, Wave
from dds.scenario.streams import Streams

_JUST_BEFORE_S = 3600.0


class DrawnWave:
    """`drivers.count` or one of `drivers.extra`. A larger count keeps the smaller one's drivers."""

    def __init__(self, wave: Wave, key: str, settings: Settings, demand: Demand) -> None:
        self.wave, self.key, self.settings, self.duration_s = wave, key, settings, demand.duration_s
        self.scatter = Scatter(wave.places, demand.city, f"{key}.places")
        group = deal(wave.count, [group.share for group in settings.drivers.groups or [Group()]])
        self._traits: dict[str, Any] = {"group": group, **traits(settings, group)}

    def shifts(self, first_driver: int, start: datetime, orders: Orders, streams: Streams) -> Shifts:
        count = self.wave.count
        if self.wave.places:
            position = self.scatter.draw(count, streams)
        else:
            position = at_origins(count, orders, self.scatter, streams, self.key)
        start_s = self._starts_s(start, streams)
        end_s = start_s + np.maximum(self._draw_s(self.wave.shift_length, "length", streams, math.inf), 0)
        start_s, end_s = np.maximum(start_s, 0), np.maximum(end_s, 0)
        driver = first_driver + np.arange(count)
        return Shifts(driver, start_s, end_s, position, **{name: each.copy() for name, each in self._traits.items()})

    def _draw_s(self, normal: Normal | None, part: str, streams: Streams, missing_s: float) -> Floats:
        if normal is None:
            return np.full(self.wave.count, missing_s)
        return streams.rng(f"{self.key}.{part}").normal(normal.mean_s, normal.sd_s, self.wave.count)

    def _starts_s(self, start: datetime, streams: Streams) -> Floats:
        """A shift that starts by the clock may have begun before the run, and then ends that much sooner."""
        drawn_s = self._draw_s(self.wave.shift_start, "start", streams, 0.0)
        if self.wave.shift_start is None or self.wave.shift_start.at is None:
            return np.maximum(drawn_s, 0)
        begins = start.replace(tzinfo=ZoneInfo(self.settings.timezone or "UTC"))
        at = datetime.combine(begins, self.wave.shift_start.at, begins.tzinfo)
        days = (-1, 0) if at > begins else (0, 1)
        last_s, next_s = ((at + timedelta(days=day)).timestamp() - begins.timestamp() for day in days)
        return drawn_s + (last_s if last_s > -_JUST_BEFORE_S or next_s >= self.duration_s else next_s)


def at_origins(count: int, orders: Orders, otherwise: Scatter, streams: Streams, key: str) -> Floats:
    """Where drivers with no stated place begin: at the origins of orders drawn at random, if the night has any."""
    if not len(orders):
        return otherwise.draw(count, streams)
    return orders.origin[(streams.rng(key).random(count) * len(orders)).astype(np.intp)]


def deal(count: int, shares: list[float]) -> Ints:
    """Deal drivers to groups in turn (Sainte-Laguë), so that the first n are in proportion for every n."""
    parts = np.array(shares) / sum(shares)
    turns = [(np.arange(math.ceil(part * (count + len(parts)))) + 0.5) / part for part in parts]
    groups = np.repeat(np.arange(len(parts)), [len(each) for each in turns])
    return groups[np.argsort(np.concatenate(turns), kind="stable")[:count]]


def traits(settings: Settings, group: Ints) -> dict[str, Floats]:
    """The `Shifts` columns that follow from a driver's group. A group that is not listed has the fleet's."""
    defaults = {
        "speed_kmh": settings.travel.empty_speed_kmh,
        "mileage_limit_km": math.inf,
        "move_cost": 0.0,
        "compliance": 1.0,
    }
    groups = [*(settings.drivers.groups or []), Group()]
    columns = {}
    for name, default in defaults.items():
        choices = [(getattr(each, name), getattr(settings.drivers, name), default) for each in groups]
        values = np.array([next(value for value in choice if value is not None) for choice in choices], float)
        columns[name] = values[np.minimum(group, len(groups) - 1)]
    return columns
