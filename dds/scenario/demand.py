"""What every source of orders offers, and the filling in of what a source leaves out."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from dds import limits
from dds.arrays import Bools, Floats, Ints, Points
from dds.records.dirt import Dirt
from dds.scenario.orders_and_shifts import Orders
from dds.scenario.rules import Rules
from dds.scenario.schema import Tariff
from dds.scenario.streams import Streams
from dds.space.city import City

ASSUMED_TARIFF = {"base": 35, "included": "7 km", "per_km": 4}
_ASSUMED = Tariff.model_validate(ASSUMED_TARIFF)
ASSUMED_TARIFF_NOTE = "Income rests on an assumed tariff (35, and 4 a km past 7 km); set `fare` to use yours."


@dataclass(frozen=True, eq=False)
class Requests:
    """Orders as a source gives them. NaN means not recorded, and one value stands for all."""

    id: NDArray[Any]
    due_s: Floats
    origin: Points
    destination: Points
    trip_s: Floats | float = math.nan
    fare: Floats | float = math.nan
    patience_s: Floats | float = math.nan
    lead_s: Floats | float = 0.0
    """How long before it is due it was placed."""
    waited_s: Floats | float = 0.0
    """How long the customer is known to have been patient."""
    holds_handover: Bools | bool = False
    """Whether a recorded `trip_s` includes the handover at the pickup."""
    file_row: Ints | None = None
    """What orders bookings that arrive together, if not their places here."""


class Demand(Protocol):
    """A source of orders. It holds all that it has read, and pickles."""

    city: City
    starts: list[datetime]
    """The local start of each evaluated night."""
    duration_s: float
    tariff: Tariff | None
    """Fitted to recorded fares, where the scenario states none."""
    dirt: list[Dirt]
    notes: list[str]
    """Assumptions that output must mention."""

    def requests(self, start: datetime, streams: Streams) -> Requests:
        """The orders of the night that begins at `start`, one of `starts` or of `past_starts`."""

    def past_starts(self, start: datetime) -> list[datetime]:
        """The starts of the nights that a run beginning at `start` may learn from, oldest first."""


def complete(requests: Requests, rules: Rules, city: City, tariff: Tariff | None, streams: Streams) -> Orders:
    """Fill in what is not recorded, draw each customer's patience and cancelling, and sort by arrival."""
    count, due_s = len(requests.id), requests.due_s
    limits.check(count, limits.ORDERS, "orders in one run", "shorten the duration or lower the demand")
    km = city.trip_km(requests.origin, requests.destination, rules.detour)
    tariff = tariff or _ASSUMED
    follows_traffic = np.full(count, np.isnan(requests.trip_s))
    placed_s = due_s - requests.lead_s
    orders = Orders(
        id=requests.id,
        placed_s=placed_s,
        arrived_s=arrival_s(placed_s, due_s, rules),
        due_s=due_s,
        origin=requests.origin,
        destination=requests.destination,
        trip_km=km,
        trip_s=_or(requests.trip_s, km / (rules.loaded_speed_kmh * rules.loaded_traffic(due_s)) * 3600),
        follows_traffic=follows_traffic,
        handover_s=np.where(requests.holds_handover & ~follows_traffic, 0.0, rules.pickup_handover_s),
        fare=_or(requests.fare, tariff.base + tariff.per_km * np.maximum(km - tariff.included_km, 0)),
        patience_s=_or(requests.patience_s, draw_patience_s(rules, np.full(count, requests.waited_s, float), streams)),
        cancel_draw=streams.rng("cancelling").random(count) if rules.cancel_after_match else np.ones(count),
    )
    if requests.file_row is not None and np.any(requests.lead_s):
        return orders.take(np.lexsort((requests.file_row, orders.arrived_s)))
    if (orders.arrived_s[1:] >= orders.arrived_s[:-1]).all():
        return orders
    return orders.take(np.argsort(orders.arrived_s, kind="stable"))


def arrival_s(placed_s: Floats, due_s: Floats, rules: Rules) -> Floats:
    """When each order can first be matched. Only one that is due before the run can arrive before it."""
    return np.maximum(np.maximum(placed_s, due_s - rules.release_s), np.minimum(due_s, 0))


def draw_patience_s(rules: Rules, waited_s: Floats, streams: Streams) -> Floats:
    """A patience for each customer, given that they have lasted `waited_s`."""
    if (curve := rules.patience_curve) is not None:
        lasted = np.where(waited_s > 0, curve(waited_s), 0)
        drawn_s = curve.time_of(lasted + (1 - lasted) * streams.rng("patience").random(len(waited_s)))
        return np.where(lasted < 1, drawn_s, waited_s)
    if rules.patience_s == math.inf:
        return np.full(len(waited_s), math.inf)
    return waited_s + streams.rng("patience").exponential(rules.patience_s, len(waited_s))


def _or(recorded: Floats | float, otherwise: Floats) -> Floats:
    return otherwise if recorded is math.nan else np.where(np.isnan(recorded), otherwise, recorded)
