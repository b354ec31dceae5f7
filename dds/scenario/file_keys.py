"""The scenario keys that name a file of orders or drivers, and say how to read it."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from dds.scenario.values import OneOrMore, Section

READING = {"file", "columns", "encoding", "date_format", "zones", "sample"}
"""The keys that have an effect only beside `file`."""

Files = Annotated[list[Path], OneOrMore, Field(min_length=1)]  # each may be a glob


class TableFile(Section):
    file: Files | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    encoding: str | None = None
    date_format: str | None = None


class TripFile(TableFile):
    zones: Path | None = None
