"""What stands between the nights and an agent: the same in an environment and in the strategy made from it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import spaces

from dds.envs.nights import Nights
from dds.errors import InputError, suggest
from dds.kernel.vector_view import Present
from dds.scenario.night import History
from dds.scenario.rules import Rules


@dataclass(frozen=True, kw_only=True)
class Controls(ABC):
    """An environment's options for observing and acting. Observations and actions have a row for each night."""

    zone_km: float | None = None
    """By default the matching radius."""

    matches: ClassVar[bool] = False
    """Whether the agent matches. Otherwise it repositions."""

    def __post_init__(self) -> None:
        check_positive(zone_km=self.zone_km)

    @property
    @abstractmethod
    def other_half(self) -> Any:
        """The strategy that does what the agent does not."""

    def fitted(self, nights: Nights) -> Self:
        """With the options that depend on the scenario filled in, so that a policy meets the same shapes on another."""
        return replace(self, zone_km=self.zone_km or max(nights.first.rules.radius_km, nights.first.city.edge_km))

    def zone_size_km(self, present: Present) -> float:
        return self.zone_km or max(present.rules.radius_km, present.city.edge_km)

    def decisions(self, rules: Rules) -> int:
        """From one action to the next."""
        return 1

    @abstractmethod
    def observe(self, present: Present, histories: Sequence[History]) -> Any: ...

    @abstractmethod
    def decide(self, present: Present, actions: Any) -> Any:
        """The targets for `VectorSimulation.steer`, or the arguments of its `offer`."""

    @abstractmethod
    def spaces(self, present: Present, observation: Any) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        """One night's observation space and action space, given an example."""


def decisions_in(time_s: float, rules: Rules) -> int:
    return max(round(min(time_s, rules.duration_s) / rules.step_s), 1)


def any_numbers(*shape: int, dtype: Any = np.float32) -> spaces.Box:
    """Gymnasium's checker warns of infinite bounds."""
    most = (np.finfo if np.issubdtype(dtype, np.floating) else np.iinfo)(dtype).max // 2
    return spaces.Box(-most, most, shape, dtype)


def rows_of(**columns: spaces.Space[Any]) -> spaces.Dict:
    """The space of arrays with any number of rows."""
    return spaces.Dict({name: spaces.Sequence(space, stack=True) for name, space in columns.items()})


def check_positive(**values: Any) -> None:
    for name, value in values.items():
        if value is not None and not (isinstance(value, Real) and 0 < float(value) < math.inf):
            raise InputError(f"{name} must be a number above 0, not {value!r}")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} cannot be {value!r}; {suggest(str(value), choices)}")
