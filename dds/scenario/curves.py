"""Curves: the chance of something, such as a customer cancelling, by a length of time."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import PlainSerializer, PlainValidator

from dds.arrays import Floats
from dds.scenario.units import SECONDS, read_quantity

_EXAMPLE = "{2 min: 4%, 10 min: 12%}"


@dataclass(frozen=True)
class Curve:
    """It is linear between its points, level before the first and after the last, and never falls."""

    times_s: tuple[float, ...] = (0.0,)
    chances: tuple[float, ...] = (0.0,)

    def __call__(self, time_s: ArrayLike) -> Floats:
        return np.interp(np.asarray(time_s), self.times_s, self.chances)

    def __bool__(self) -> bool:
        """False for `never`."""
        return self.chances[-1] > 0

    def __str__(self) -> str:
        """As a scenario would state it."""
        shares = [f"{100 * chance:.4g}%" for chance in self.chances]
        if self.chances[0] == self.chances[-1]:
            return shares[0] if self else "never"
        return (
            "{" + ", ".join(f"{s / 60:.4g} min: {share}" for s, share in zip(self.times_s, shares, strict=True)) + "}"
        )

    def time_of(self, chance: Floats) -> Floats:
        """The first time at which the curve is above each chance; infinite where it never is."""
        times_s, chances = np.array([0, 0, *self.times_s]), np.array([0, self.chances[0], *self.chances])
        after = np.minimum(chances.searchsorted(chance, "right"), len(chances) - 1)
        rise = np.maximum(chances[after] - chances[after - 1], 1e-300)
        found_s = times_s[after - 1] + np.minimum((chance - chances[after - 1]) / rise, 1) * np.diff(times_s)[after - 1]
        return np.where(chance < chances[-1], found_s, math.inf)

    def exponential_mean_s(self, until_s: float) -> float:
        """The mean of the exponential that reaches the same chance at `until_s`.

        No exponential reaches 100%, so a curve that does gives its own mean.
        """
        chance = float(self(until_s))
        if chance == 1:
            times_s = np.array([0, *self.times_s])
            return float(np.trapezoid(1 - self(times_s), times_s))
        return -until_s / math.log1p(-chance) if chance else math.inf


NEVER = Curve()


def read_share(value: Any) -> float:
    """Read a share written as `8%` or as `0.08`."""
    number = re.fullmatch(r"\s*(-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(%?)\s*", str(value))
    if not number:
        raise ValueError(f"{value} is not a share; write it like 8% or 0.08")
    share = float(number[1]) / (100 if number[2] else 1)
    if not 0 <= share <= 1:
        advice = f"; did you mean {value}%?" if 1 < share <= 100 and not number[2] else ""
        raise ValueError(f"should be from 0 to 1, or 0% to 100%, but is {value}{advice}")
    return share


def read_curve(value: Any) -> Curve:
    """Read `{2 min: 4%, 10 min: 12%}`, one chance, or `never`."""
    if isinstance(value, Curve):
        return value
    if not isinstance(value, dict):
        if str(value).strip().lower() == "never":
            return NEVER
        if not re.fullmatch(r"[\d.e\s%+-]+", str(value)):
            raise ValueError(f"{value} is not a curve; write it like {_EXAMPLE}, as one chance, or as never")
        return Curve(chances=(read_share(value),))
    if not value:
        raise ValueError(f"a curve needs at least one point, like {_EXAMPLE}")
    points = sorted((read_quantity(key, SECONDS, "2 min"), read_share(value[key]), str(key)) for key in value)
    for (time_s, chance, name), (later_s, later_chance, later_name) in pairwise(points):
        if later_s == time_s:
            raise ValueError(f"{name} and {later_name} are the same time")
        if later_chance < chance:
            raise ValueError(f"a curve never falls, but this one does from {name} to {later_name}")
    times_s, chances, _ = zip(*points, strict=True)
    return Curve(times_s, chances)


def _read_patience(value: Any) -> float | Curve:
    if isinstance(value, dict | Curve) or re.search(r"%|never", str(value).lower()):
        return read_curve(value)
    return read_quantity(value, SECONDS, f"8 min, as a curve like {_EXAMPLE}", "unlimited")


def _stored(value: float | Curve) -> Any:
    return [value.times_s, value.chances] if isinstance(value, Curve) else repr(value)


CurveValue = Annotated[Curve, PlainValidator(read_curve), PlainSerializer(_stored)]
Patience = Annotated[float | Curve, PlainValidator(_read_patience), PlainSerializer(_stored)]
"""The mean of an exponential, in seconds, or the share who have given up by each time."""
