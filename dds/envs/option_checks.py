"""Checks of an environment's options. Each raises an `InputError` that names the option."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from dds.errors import InputError, suggest


def check_positive(**values: Any) -> None:
    for name, value in values.items():
        if not (isinstance(value, Real) and 0 < float(value) < math.inf):
            raise InputError(f"{name} must be a number above 0, not {value!r}")


def check_count(**values: Any) -> None:
    for name, value in values.items():
        if not (isinstance(value, Integral) and int(value) > 0):
            raise InputError(f"{name} must be a whole number from 1, not {value!r}")


def check_flag(**values: Any) -> None:
    for name, value in values.items():
        if not isinstance(value, bool | np.bool_):
            raise InputError(f"{name} must be True or False, not {value!r}")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} cannot be {value!r}; {suggest(str(value), choices)}")


def given(**values: Any) -> dict[str, Any]:
    """Without those that are None, for options where that is the default."""
    return {name: value for name, value in values.items() if value is not None}
