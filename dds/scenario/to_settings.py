"""From a document to settings, with each fault told in the user's terms."""

import typing
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from dds.errors import InputError, suggest
from dds.scenario.schema import Settings
from dds.scenario.yaml_document import Document, Key

_MOST_SHOWN = 8


def validate(document: Document) -> Settings:
    try:
        return Settings.model_validate(document.values)
    except ValidationError as error:
        # A misspelt key also leaves a required one missing, and is the better clue.
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")[:_MOST_SHOWN]
        raise InputError("\n".join(_told(fault, document) for fault in faults)) from None


def problem(fault: ErrorDetails) -> str:
    """What is wrong with a value, without saying where it stands."""
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    expected = {"model_type": "should hold keys and values", "tuple_type": "should be [latitude, longitude]"}
    wanted = expected.get(fault["type"], fault["msg"].removeprefix("Input ").replace("a valid ", "a "))
    return f"{wanted.replace('a integer', 'a whole number')}, but is {fault['input']!r:.80}"


def _told(fault: ErrorDetails, document: Document) -> str:
    key = fault["loc"]
    if key[-1:] == (0,) and key not in document.sources:  # one value that stands for a list of one
        key = key[:-1]
    where, dotted = document.where(*key), ".".join(map(str, key))
    if fault["type"] == "extra_forbidden":
        return f"{where}: {dotted} is not a setting; {suggest(str(key[-1]), _keys_at(key[:-1]))}"
    if fault["type"] == "missing":
        return f"{where}: {dotted} is missing"
    return ": ".join(filter(None, (where, dotted, problem(fault))))


def _keys_at(key: Key) -> list[str]:
    """The keys that the section at `key` accepts."""
    section: type[BaseModel] = Settings
    for name in key:
        for field in section.model_fields.values():
            if field.alias == name:
                section = _sections(field.annotation)[0]
    return [str(field.alias) for field in section.model_fields.values()] + ([] if key else ["extends"])


def _sections(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [section for inner in typing.get_args(annotation) for section in _sections(inner)]
