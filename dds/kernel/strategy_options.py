"""A strategy's options: its public, annotated class attributes that have a default."""

import inspect
import sys
import typing
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from dds.errors import InputError, suggest
from dds.scenario.to_settings import problem
from dds.scenario.yaml_document import read_value


def option_types(strategy: type) -> dict[str, Any]:
    """Each option's annotation, base classes first."""
    types = {}
    for owner in reversed(strategy.__mro__):
        for name, annotation in inspect.get_annotations(owner).items():
            if name.startswith("_") or not hasattr(strategy, name):
                continue
            if isinstance(annotation, str):
                try:
                    annotation = eval(annotation, vars(sys.modules[owner.__module__]))
                except NameError:  # a type imported only for the type checker
                    annotation = Any
            if typing.ClassVar not in (annotation, typing.get_origin(annotation)):
                types[name] = annotation
    return types


def option_values(strategy: object) -> dict[str, Any]:
    """Each option's value, given or by default."""
    return {name: getattr(strategy, name) for name in option_types(type(strategy))}


def checked_option(strategy: type, name: str, value: Any) -> Any:
    """A value as typed, converted to the option's type."""
    if name not in option_types(strategy):
        raise InputError(f"{name} is not an option of {strategy.__name__}; {_advice(strategy, name)}")
    faults = []
    for reading in _readings(value, option_types(strategy)[name]):
        try:
            return _adapter(strategy, name).validate_python(reading)
        except ValidationError as error:
            faults.append(error.errors()[0])
    raise InputError(f"option {name} of {strategy.__name__}: {problem(faults[0])}")


def _readings(value: Any, annotation: Any) -> Iterator[Any]:
    """What a value may mean. On the command line all is text: `2`, `[1,2]`, `none`, or an enum's name."""
    yield value
    if isinstance(value, str):
        for kind in (annotation, *typing.get_args(annotation)):
            yield from (each for key, each in getattr(kind, "__members__", {}).items() if key.lower() == value.lower())
        with suppress(InputError):
            read = None if value.lower() == "none" else read_value(value)
            yield from (read, [read])


def _advice(strategy: type, name: str) -> str:
    parameter = inspect.signature(strategy).parameters.get(name)
    default = parameter.default if parameter else getattr(strategy, name, None)
    if isinstance(default, int | float | str):
        return f"to make it one, declare `{name}: {type(default).__name__} = {default!r}` in the class"
    return suggest(name, option_types(strategy))


@cache
def _adapter(strategy: type, name: str) -> TypeAdapter[Any]:
    config = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True)
    return TypeAdapter(option_types(strategy)[name], config=config)
