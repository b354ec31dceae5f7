"""A strategy's options: its public, annotated class attributes that have a default."""

import inspect
import sys
import typing
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from dds.errors import InputError, suggest
from dds.scenario.validate import problem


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


def checked_option(strategy: type, name: str, value: Any) -> Any:
    """A value as typed, converted to the option's type."""
    if name not in option_types(strategy):
        if isinstance(default := getattr(strategy, name, None), int | float | str):
            line = f"{name}: {type(default).__name__} = {default!r}"
            raise InputError(f"{name} is not an option of {strategy.__name__}; to make it one, declare `{line}`")
        raise InputError(f"{name} is not an option of {strategy.__name__}; {suggest(name, option_types(strategy))}")
    try:
        return _adapter(strategy, name).validate_python(value)
    except ValidationError as error:
        raise InputError(f"option {name} of {strategy.__name__}: {problem(error.errors()[0])}") from None


@cache
def _adapter(strategy: type, name: str) -> TypeAdapter[Any]:
    config = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True)
    return TypeAdapter(option_types(strategy)[name], config=config)
