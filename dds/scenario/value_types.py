"""The kinds of value that scenario keys take, and the base of every section."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from dds.scenario.curves import read_share


def _on_earth(point: tuple[float, float]) -> tuple[float, float]:
    if abs(point[0]) > 90 or abs(point[1]) > 180:
        swapped = abs(point[1]) <= 90 and abs(point[0]) <= 180
        advice = f"; are they swapped? Try {list(point[::-1])}" if swapped else ""
        raise ValueError(f"{list(point)} is not a [latitude, longitude]{advice}")
    return point


def _unquoted(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"-?\d+(\.\d+)?", value.strip()):
        return float(value) if "." in value else int(value)
    return value


def _some_weight(weights: list[Any]) -> list[Any]:
    if not any(getattr(item, "weight", getattr(item, "share", item)) for item in weights):
        raise ValueError("needs at least one entry with a weight above 0")
    return weights


OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Weighted = AfterValidator(_some_weight)
Unquoted = BeforeValidator(_unquoted)
Number = Annotated[float, Field(strict=True, allow_inf_nan=False), Unquoted]
Amount = Annotated[Number, Field(ge=0)]
Share = Annotated[float, BeforeValidator(read_share)]
Whole = Annotated[int, Field(strict=True, ge=0), Unquoted]
Point = Annotated[tuple[Number, Number], AfterValidator(_on_earth)]


class Section(BaseModel):
    """In YAML a key drops its unit: `step_s` is written `step`. A price keeps it: `per_km`."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        defer_build=True,
        ser_json_inf_nan="strings",
        alias_generator=lambda name: name if name.startswith("per_") else re.sub(r"_(s|km|kmh)$", "", name),
    )
