"""The scenario keys that name a file of orders or drivers, and state its layout."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dds.records.layout import Column, Layout, known_clock, status_key
from dds.scenario.value_types import OneOrMore, Section

LAYOUT = {"columns", "statuses", "ignore", "coordinates", "times_in", "date_format", "encoding", "sheet"}
READING = LAYOUT | {"file", "zones", "sample"}
"""The keys that have an effect only beside `file`."""

Files = Annotated[list[Path], OneOrMore, Field(min_length=1)]  # each may be a glob
Text = Annotated[str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)]
Texts = Annotated[list[Text], OneOrMore]
System = Annotated[
    Literal["wgs84", "gcj02", "bd09"], BeforeValidator(lambda name: str(name).lower().replace("-", "").replace(" ", ""))
]


class TableFile(Section):
    file: Files | None = None
    columns: dict[str, Annotated[Any, AfterValidator(lambda written: Column.of(written).given())]] = Field(
        default_factory=dict
    )
    statuses: dict[str, Texts] = Field(default_factory=dict)
    ignore: Texts = Field(default_factory=list)
    coordinates: System | None = None
    times_in: Annotated[str | None, AfterValidator(known_clock)] = None
    date_format: str | None = None
    encoding: str | None = None
    sheet: Texts = Field(default_factory=list)

    @model_validator(mode="after")
    def _one_meaning_each(self) -> Self:
        meanings: dict[str, str] = {}
        for meaning, values in self.statuses.items():
            for value in values:
                if meanings.setdefault(status_key(value), meaning) != meaning:
                    raise ValueError(f"statuses lists {value} as both {meanings[status_key(value)]} and {meaning}")
        return self

    def layout(self) -> Layout:
        return Layout(
            {role: Column(**keys) for role, keys in self.columns.items()},
            {meaning: tuple(values) for meaning, values in self.statuses.items()},
            tuple(self.ignore),
            self.coordinates,
            self.times_in,
            self.date_format,
            self.encoding,
            tuple(self.sheet),
        )


class TripFile(TableFile):
    zones: Path | None = None
