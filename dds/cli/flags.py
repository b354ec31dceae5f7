"""Reading the flags that several commands share."""

import re
from typing import Any

from dds.errors import InputError


def read_sets(texts: tuple[str, ...]) -> dict[str, list[Any]]:
    """`--set KEY=A,B`, where several values are a sweep."""
    typed = _by_key("--set", texts, "drivers.count=40,50")
    return {key: _values(text) for key, text in typed.items()}


def read_changes(texts: tuple[str, ...], advice: str = "`dds run` sweeps several") -> dict[str, Any]:
    """`--set KEY=VALUE`, for a command that does not sweep."""
    sets = read_sets(texts)
    if swept := [key for key, values in sets.items() if len(values) != 1]:
        raise InputError(f"--set {swept[0]} takes one value here; {advice}")
    return {key: values[0] for key, values in sets.items()}


def read_varied(texts: tuple[str, ...]) -> dict[str, Any]:
    """`--vary KEY=A..B` or `KEY=A,B`. A range stays text."""
    from dds.search.space import is_range

    typed = _by_key("--vary", texts, "matching.radius=1km..8km or step=30s,1min")
    return {key: text if is_range(text) else _values(text) for key, text in typed.items()}


def read_timeout(text: str | None) -> float | None:
    from pydantic import TypeAdapter, ValidationError

    from dds.scenario.units import Duration

    if text is None:
        return None
    try:
        seconds: float = TypeAdapter(Duration).validate_python(f"{text} s" if text[-1:].isdigit() else text)
    except ValidationError:
        seconds = 0
    if not 0 < seconds < 1e6:
        raise InputError(f"--timeout {text}: write a time above 0 and under 10 days, such as 90 or 10min")
    return seconds


def _by_key(flag: str, texts: tuple[str, ...], example: str) -> dict[str, str]:
    typed = {}
    for text in texts:
        key, _, values = (part.strip() for part in text.partition("="))
        if not key or not values:
            raise InputError(f"{flag} {text}: write it as KEY=VALUE, such as {example}")
        if key in typed:
            raise InputError(f"{flag} {key} is given twice; for several values, write {key}=a,b")
        typed[key] = values
    return typed


def _values(text: str) -> list[Any]:
    """Only a list, a mapping or a quoted text can hold a comma of its own."""
    from dds.scenario.yaml_document import read_value

    if text.startswith(("[", "{", '"', "'")):
        return read_value(f"[{text}]")
    return [_value(each) for each in text.split(",") if each.strip()]


def _value(text: str) -> Any:
    """A plain number or quantity needs no YAML parser, which would take seconds over a long sweep."""
    from dds.scenario.yaml_document import read_value

    if plain := re.fullmatch(r"(\d{1,15})(\.\d+)?( ?(s|min|h|m|km|km/h|%))?", text.strip()):
        return plain[0] if plain[3] else float(text) if plain[2] else int(text)
    return read_value(text)
