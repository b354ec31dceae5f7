"""What stands between the nights and an agent: the same in an environment and in the strategy made from it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import spaces

from dds.envs.nights import Nights
from dds.envs.option_checks import check_positive, given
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
        check_positive(**given(zone_km=self.zone_km))

    @property
    @abstractmethod
    def other_half(self) -> Any:
        """The strategy that does what the agent does not."""

    def fitted(self, nights: Nights) -> Self:
        """With the options that depend on the scenario filled in, so that a policy meets the same shapes on another."""
        return replace(self, zone_km=self.zone_size_km(nights))

    def zone_size_km(self, where: Nights | Present) -> float:
        return self.zone_km or max(where.rules.radius_km, where.city.edge_km)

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


def detached(actions: Any) -> Any:
    """NumPy cannot read a torch tensor that has a gradient or lies on a GPU."""
    return actions.detach().cpu() if hasattr(actions, "detach") else actions


def row_of(arrays: Any, night: int) -> Any:
    """One night's part of an array, or of a dict of them."""
    return {name: rows[night] for name, rows in arrays.items()} if isinstance(arrays, dict) else arrays[night]


def any_rows(**columns: spaces.Space[Any]) -> spaces.Dict:
    """The space of arrays with any number of rows."""
    return spaces.Dict({name: spaces.Sequence(space, stack=True) for name, space in columns.items()})
