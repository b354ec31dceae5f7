"""Every key of a scenario, with its default. In YAML a key drops its unit: `step_s` is written `step`."""

import math
import re
from datetime import time
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dds import limits
from dds.scenario.curves import CurveValue, Patience, read_curve
from dds.scenario.file_keys import READING, TableFile, TripFile
from dds.scenario.traffic import TimetableValue
from dds.scenario.units import Distance, Duration, LocalTime, Mileage, Reach, Speed
from dds.scenario.value_types import Amount, Number, OneOrMore, Point, Section, Share, Weighted, Whole

GENERATING = {
    "orders": {"count", "profile", "origins", "destinations", "distance_decay", "bookings", "generator", "options"},
    "drivers": {"count", "places", "shift_start", "shift_length", "groups"},
}
ASSUMED_CANCELLING = read_curve({"0 min": "3%", "6 min": "12%", "30 min": "50%", "60 min": "90%"})


def known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name} is not an IANA time zone such as America/New_York") from None


def _from_percent(value: Any) -> Any:
    percent = re.fullmatch(r"\s*(\d+\.?\d*)\s*%\s*", str(value))
    return float(percent[1]) / 100 if percent else value


class Place(Section):
    at: Point
    spread_km: Distance = 0.0
    weight: Amount = 1.0


Places = Annotated[list[Place], Weighted]


class CitySettings(Section):
    center: Point | None = None
    radius_km: Distance | None = Field(None, gt=0, le=2000)
    resolution: Whole = Field(7, le=15)
    boundary: Path | None = None
    blocked: Path | None = None
    roads: Path | None = None

    @model_validator(mode="after")
    def _whole_circle(self) -> Self:
        if (self.center is None) != (self.radius_km is None):
            raise ValueError("needs center and radius together")
        return self


class Handover(Section):
    pickup_s: Duration = 0.0
    dropoff_s: Duration = 0.0


class TrafficSettings(Section):
    empty: TimetableValue = ()
    loaded: TimetableValue = ()


class TravelSettings(Section):
    empty_speed_kmh: Speed = 15.0
    loaded_speed_kmh: Speed = 30.0
    detour: Number = Field(1.3, ge=1)
    handover: Handover = Field(default_factory=Handover)
    traffic: TrafficSettings = Field(default_factory=TrafficSettings)


class MatchingSettings(Section):
    radius_km: Reach = 5.0  # infinite for `cell`
    inner_radius_km: Distance = 3.0
    release_s: Duration = 1200.0


class Tariff(Section):
    base: Amount = 0.0
    included_km: Distance = 0.0
    per_km: Amount = 0.0


class PaySettings(Section):
    share: Share = 0.8
    hourly: Amount = 0.0
    guarantee: Amount = 0.0
    per_empty_km: Amount = 0.0


class Normal(Section):
    """A length of time drawn for each driver or order. `6 h` is short for `{mean: 6 h}`."""

    mean_s: Duration
    sd_s: Duration = 0.0

    @model_validator(mode="before")
    @classmethod
    def _from_one_value(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"mean": value}


class Bookings(Section):
    share: Share
    lead: Normal


class OrderSettings(TripFile):
    count: Whole | None = Field(None, le=limits.ORDERS)
    profile: Annotated[list[Amount], Weighted] = Field(default_factory=lambda: [1.0])
    origins: Places | None = None
    destinations: Places | None = None
    distance_decay_km: Distance = Field(math.inf, gt=0)
    bookings: Bookings | None = None
    generator: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    sample: Whole | None = None
    scale: Amount = 1.0
    patience_s: Patience = 480.0
    max_wait_s: Duration = Field(900.0, le=limits.DURATION_S)
    cancel_after_match: CurveValue = ASSUMED_CANCELLING
    cancel_delay_s: Duration = 120.0
    promise_s: Duration = 900.0
    seed: Whole | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        given = [key for key in ("file", "count", "generator") if getattr(self, key) is not None]
        if len(given) != 1:
            raise ValueError(f"needs exactly one of file, count and generator, but has {' and '.join(given) or 'none'}")
        keys = {type(self).model_fields[name].alias for name in self.model_fields_set}
        unused = {
            "file": GENERATING["orders"],
            "count": READING | {"options"},
            "generator": READING | GENERATING["orders"] - {"generator", "options", "bookings"} | {"scale"},
        }
        if stray := sorted(keys & unused[given[0]], key=str):
            raise ValueError(f"{stray[0]} has no effect beside {given[0]}; remove it")
        return self


class ShiftStart(Normal):
    """Counted from the run's start, or from when the clock shows `at`."""

    mean_s: Duration = 0.0
    at: time | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_one_value(cls, value: Any) -> Any:
        fields = dict(value) if isinstance(value, dict) else {"mean": value}
        if re.fullmatch(r"\d\d?:\d\d", str(fields.get("mean"))):
            fields["at"] = fields.pop("mean").zfill(5)
        return fields


class Wave(Section):
    count: Whole = Field(le=limits.DRIVERS)
    places: Places | None = None
    shift_start: ShiftStart | None = None
    shift_length: Normal | None = None


class Traits(Section):
    """What tells drivers apart. A group's value wins over the fleet's."""

    speed_kmh: Speed | None = None
    mileage_limit_km: Mileage | None = None
    move_cost: Amount | None = None
    compliance: Share | None = None
    decline: CurveValue | None = None


class Group(Traits):
    name: str | None = None
    share: Amount = 1.0


class DriverSettings(Wave, Traits, TableFile):
    count: Whole = Field(0, le=limits.DRIVERS)
    groups: Annotated[list[Group], Weighted] | None = None
    extra: Annotated[list[Wave], OneOrMore] = Field(default_factory=list)
    seed: Whole | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.file is None) == ("count" not in self.model_fields_set):
            raise ValueError("needs exactly one of file and count")
        source, unused = ("file", GENERATING["drivers"] - {"groups"}) if self.file else ("count", READING)
        if stray := sorted(self.model_fields_set & unused):
            raise ValueError(f"{stray[0]} has no effect beside {source}; remove it")
        total = self.count + sum(wave.count for wave in self.extra)
        limits.check(total, limits.DRIVERS, "drivers", "use fewer")
        return self


class ForecastSettings(Section):
    """`perfect` is short for `{use: perfect}`."""

    use: str = "history"
    noise: Annotated[Amount, BeforeValidator(_from_percent), Field(le=10)] = 0.0
    options: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_one_value(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"use": value}


class Settings(Section):
    name: str
    description: str = ""
    start: Annotated[list[LocalTime], OneOrMore, Field(min_length=1)] | None = None
    timezone: Annotated[str, AfterValidator(known_zone)] | None = None
    duration_s: Duration | None = Field(None, gt=0, le=limits.DURATION_S)
    step_s: Duration = Field(30.0, gt=0)
    city: CitySettings = Field(default_factory=CitySettings)
    travel: TravelSettings = Field(default_factory=TravelSettings)
    matching: MatchingSettings = Field(default_factory=MatchingSettings)
    fare: Tariff | None = None
    pay: PaySettings | None = None
    orders: OrderSettings
    drivers: DriverSettings
    history: Annotated[TripFile, BeforeValidator(lambda v: v if isinstance(v, dict) else {"file": v})] | None = None
    forecast: ForecastSettings = Field(default_factory=ForecastSettings)
    nights: Literal["unseen", "history"] = "unseen"
    # The batch. `dds.batch` gives these their meaning.
    strategies: Annotated[list[Any], OneOrMore] = Field(default_factory=list)
    seeds: Any = None
    sweep: dict[str, Annotated[list[Any], OneOrMore, Field(min_length=1)]] = Field(default_factory=dict)
    uncertain: list[dict[str, Any]] = Field(default_factory=list)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.start and len(set(self.start)) < len(self.start):
            raise ValueError("start lists the same time twice")
        if self.history and not self.history.file:
            raise ValueError("history needs a file")
        if not self.orders.file and self.duration_s is None:
            raise ValueError("generated orders need a duration, such as `duration: 10 h`")
        if not (self.orders.file or self.city.center or self.city.boundary or self.city.roads):
            raise ValueError("generated orders need a city: its center and radius, a boundary, or roads")
        return self
