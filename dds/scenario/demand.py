"""What every source of orders offers, and the filling in of what a source leaves out."""

import math
from datetime import datetime
from typing import Protocol

import numpy as np

from dds import limits
from dds.arrays import Floats
from dds.records.dirt import Dirt
from dds.scenario.chance import Chance
from dds.scenario.night import Orders
from dds.scenario.schema import Settings, Tariff
from dds.space.city import City
from dds.space.travel import distance_km

ASSUMED_TARIFF = {"base": 35, "included": "7 km", "per_km": 4}
ASSUMED_TARIFF_NOTE = "Income rests on an assumed tariff (35, and 4 a km past 7 km); set `fare` to use yours."


class Demand(Protocol):
    """A source of orders. It holds all that it has read, and pickles."""

    city: City
    starts: list[datetime]
    """The local start of each evaluated night."""
    duration_s: float
    dirt: list[Dirt]
    notes: list[str]
    """Assumptions that output must mention."""

    def orders(self, start: datetime, chance: Chance) -> Orders:
        """The orders of the night that begins at `start`, one of `starts` or of `past_starts`."""

    def past_starts(self, start: datetime) -> list[datetime]:
        """The starts of the nights that a run beginning at `start` may learn from, oldest first."""


def complete(
    orders: Orders,
    settings: Settings,
    city: City,
    chance: Chance,
    tariff: Tariff | None = None,
    waited_s: Floats | float = 0.0,
) -> Orders:
    """Fill in each `trip_s`, `fare` and `patience_s` that is NaN, and sort by arrival.

    `tariff` serves where the scenario states none. A drawn patience is added to `waited_s`.
    """
    limits.check(len(orders), limits.ORDERS, "orders in one run", "shorten the duration or lower the demand")
    km = city.travel_km(orders.origin, orders.destination)
    if (cut_off := np.isinf(km)).any():  # the customer knows a way that our map lacks
        km[cut_off] = settings.travel.detour * distance_km(orders.origin[cut_off], orders.destination[cut_off])
    tariff = settings.fare or tariff or Tariff.model_validate(ASSUMED_TARIFF)
    mean_s = settings.orders.patience_s
    drawn_s = mean_s if mean_s == math.inf else chance.rng("patience").exponential(mean_s, len(orders))
    filled = Orders(
        orders.id,
        orders.arrived_s,
        orders.origin,
        orders.destination,
        _or(orders.trip_s, km / settings.travel.loaded_speed_kmh * 3600),
        _or(orders.fare, tariff.base + tariff.per_km * np.maximum(km - tariff.included_km, 0)),
        _or(orders.patience_s, waited_s + drawn_s),
    )
    return filled.take(np.argsort(orders.arrived_s, kind="stable"))


def _or(recorded: Floats, otherwise: Floats | float) -> Floats:
    return np.where(np.isnan(recorded), otherwise, recorded)
