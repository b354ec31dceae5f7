"""A loaded scenario, which makes nights."""

import math
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from dds import limits
from dds.errors import InputError
from dds.records.dirt import Dirt
from dds.scenario.curves import NEVER, Curve
from dds.scenario.demand import Demand, complete
from dds.scenario.generated_demand import Generated, Scripted
from dds.scenario.generated_shifts import DrawnWave
from dds.scenario.night import History, Night
from dds.scenario.orders_and_shifts import Shifts, with_new_ids
from dds.scenario.replaced_forecast import ForecastChoice
from dds.scenario.rules import Pay, Rules
from dds.scenario.schema import Settings, Tariff
from dds.scenario.streams import Streams
from dds.scenario.to_settings import validate
from dds.scenario.traffic import Traffic
from dds.scenario.units import read_local_time
from dds.scenario.yaml_document import Document
from dds.space.city import City


class Scenario:
    """What `dds.load` returns. It has `name`, `city` and `starts`, and pickles with all the data that it read."""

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
            self.forecast = ForecastChoice.read(**dict(settings.forecast))
            decisions = (self.duration_s + settings.orders.max_wait_s) / settings.step_s
            limits.check(decisions, limits.DECISIONS, "decisions in one run", "raise step or shorten duration")
        except InputError as error:
            raise InputError(self._placed(str(error))) from error
        self._histories: dict[datetime, History] = {}
        self._rules: dict[datetime, Rules] = {}
        self._believed: Settings | None = None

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
        notes = self.demand.notes + (self.roster.notes if self.roster else []) + self.forecast.notes
        if "cancel_after_match" not in self.settings.orders.model_fields_set:
            notes.append(
                f"Cancelling after a match is assumed, by the quoted wait: {self.settings.orders.cancel_after_match}; "
                "set `orders.cancel_after_match` to your own curve, or to never."
            )
        return notes

    @property
    def tariff(self) -> Tariff | None:
        """What prices an order with no fare of its own; None for the assumed one."""
        return self.settings.fare or self.demand.tariff

    def changed(self, changes: Mapping[str, Any]) -> "Scenario":
        """This scenario with other values for some dotted keys: `{"drivers.count": 60}`."""
        return Scenario(self.document.changed(changes)) if changes else self

    def version(self, changes: Mapping[str, Any]) -> "Scenario":
        """Like `changed`, but strategies are still told this scenario's curves of cancelling and declining."""
        version = Scenario(self.document.changed(changes))
        version._believed = self._believed or self.settings
        return version

    def night(self, seed: int = 0, start: datetime | str | None = None) -> Night:
        """The night that a seed gives, on one of `starts` (by default the first)."""
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"a seed is a whole number from 0, not {seed!r}")
        start = self._known(start)
        if self.settings.nights == "history":
            return self.forecast.given_to(self._history(start).night(int(seed)))
        streams = Streams(int(seed), start)
        order_streams = streams.pinned(self.settings.orders.seed)
        night = self._night(self.demand, order_streams, streams, start, start, self._history(start))
        return self.forecast.given_to(night)

    def history(self, start: datetime | str | None = None) -> History:
        """What a run that begins at `start` may learn from."""
        return self._history(self._known(start))

    def _history(self, start: datetime) -> History:
        if start not in self._histories:
            past = self._past_demand.past_starts(start), not isinstance(self._past_demand, Generated)
            makers = partial(self._past, start), self.believed_rules
            self._histories[start] = History(self.city, self.believed_rules(start), *past, *makers)
        return self._histories[start]

    def history_for(self, start: datetime) -> History:
        """`history` for a night that begins at the same time of day as one of `starts`, on any date."""
        if start in self.starts:
            return self.history(start)
        like = max(each for each in self.starts if each.time() == start.time())
        return replace(self.history(like), rules=self.believed_rules(start))

    def rules(self, start: datetime) -> Rules:
        """The rules of a run that begins at `start`."""
        if start not in self._rules:
            self._rules[start] = _rules(self.settings, self.city, start, self.duration_s)
        return self._rules[start]

    def believed_rules(self, start: datetime) -> Rules:
        """The rules as strategies are told them: `rules`, but for a `version`."""
        if (told := self._believed) is None:
            return self.rules(start)
        curves = {"cancel_after_match": told.orders.cancel_after_match, "decline_by_group": _decline_by_group(told)}
        return replace(self.rules(start), **curves)  # type: ignore[arg-type]

    def _open_fleet(self) -> None:
        drivers = self.settings.drivers
        waves = {"drivers": drivers} | {f"drivers.extra.{i}": wave for i, wave in enumerate(drivers.extra)}
        self._waves = [DrawnWave(wave, key, self.settings, self.demand) for key, wave in waves.items()]
        self.roster = None
        if drivers.file:
            from dds.scenario.recorded_shifts import Roster

            self.roster = Roster(self.settings, self.demand)

    def _past(self, evaluated: datetime, start: datetime, streams: Streams, history: History) -> Night:
        return self._night(self._past_demand, streams, streams, start, evaluated, history)

    def _night(
        self,
        demand: Demand,
        order_streams: Streams,
        streams: Streams,
        start: datetime,
        evaluated: datetime,
        history: History,
    ) -> Night:
        rules, tariff = self.rules(start), self.settings.fare or demand.tariff
        orders = complete(demand.requests(start, order_streams), rules, self.city, tariff, order_streams)
        fleet_streams = streams.pinned(self.settings.drivers.seed)
        ids, parts = np.arange(0), []
        if self.roster:
            ids, recorded = self.roster.shifts(start, evaluated, orders, fleet_streams)
            parts.append(recorded)
        for wave in self._waves:
            parts.append(wave.shifts(len(ids), start, orders, fleet_streams))
            ids = with_new_ids(ids, wave.wave.count)
        shifts = Shifts.join(parts) if self.roster or len(parts) > 1 else parts[0]
        believed = self.believed_rules(start) if self._believed else None
        return Night(self.city, rules, orders, shifts, ids, streams, fleet_streams, history, believed)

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


def _rules(settings: Settings, city: City, start: datetime, duration_s: float) -> Rules:
    orders, travel, matching = settings.orders, settings.travel, settings.matching
    same_cell = matching.radius_km == math.inf
    radius_km = city.cell_width_km if same_cell else matching.radius_km
    patience, run = orders.patience_s, (start, settings.timezone, duration_s + orders.max_wait_s)
    return Rules(
        start=start,
        duration_s=duration_s,
        step_s=settings.step_s,
        radius_km=radius_km,
        inner_radius_km=radius_km if same_cell else min(matching.inner_radius_km, radius_km),
        same_cell=same_cell,
        max_wait_s=orders.max_wait_s,
        patience_s=patience.exponential_mean_s(orders.max_wait_s) if isinstance(patience, Curve) else patience,
        patience_curve=patience if isinstance(patience, Curve) else None,
        empty_speed_kmh=travel.empty_speed_kmh,
        loaded_speed_kmh=travel.loaded_speed_kmh,
        detour=travel.detour,
        release_s=matching.release_s,
        promise_s=orders.promise_s,
        cancel_after_match=orders.cancel_after_match,
        cancel_delay_s=orders.cancel_delay_s,
        decline_by_group=_decline_by_group(settings),
        pickup_handover_s=travel.handover.pickup_s,
        dropoff_handover_s=travel.handover.dropoff_s,
        empty_traffic=Traffic.of_run(travel.traffic.empty, *run),
        loaded_traffic=Traffic.of_run(travel.traffic.loaded, *run),
        pay=Pay(**dict(settings.pay)) if settings.pay else None,
    )


def _decline_by_group(settings: Settings) -> tuple[Curve, ...]:
    fleet = settings.drivers.decline or NEVER
    return *(fleet if group.decline is None else group.decline for group in settings.drivers.groups or []), fleet


def _open_demand(settings: Settings) -> tuple[Demand, Demand]:
    """The source of the evaluated nights, and the source of history."""
    if settings.orders.file or settings.history:
        from dds.scenario.recorded_demand import RecordedDemand

    demand: Demand
    if settings.orders.file:
        demand = RecordedDemand(settings)
    else:
        demand = Scripted(settings) if settings.orders.generator else Generated(settings)
    return demand, RecordedDemand(settings, demand) if settings.history else demand
