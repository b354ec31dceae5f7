"""The `fleet` environment: one agent, who sees and steers the whole fleet by zone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from dds.arrays import Floats, Points
from dds.envs import zone_observations
from dds.envs.agent_interface import Controls, any_numbers, decisions_in
from dds.envs.option_checks import check_choice, check_flag, check_positive
from dds.envs.spread_drivers import spread
from dds.envs.vector import WholeFleet
from dds.errors import InputError, RuleError
from dds.kernel.vector_view import Present
from dds.kernel.view import View
from dds.scenario.night import History
from dds.scenario.rules import Rules
from dds.space.sphere import as_points
from dds.space.zones import Zones

_ROOM = 5.0  # a Gaussian policy starts with a spread of 1; clipped to less than this, its best zones would all tie


@dataclass(frozen=True, kw_only=True)
class FleetControls(Controls):
    """The options of `fleet`. A step lasts `every_s`, and a zone is `zone_km` wide, by default the matching radius.

    - `features` are the rows observed. They may also be `due` (drivers), `forecast` (orders) and `revenue`, each over
      all the `horizons_s`. `observation(view, zones)` replaces them with any array.
    - With `scaled`, rows are log(1 + x), weights lie within ±5, and a reward of 1 is a mean step's demand.
    - `flow` fills the `shortest` rides first, or finds the `cheapest` in total. Rides end at a zone's centre, or its
      row of `points`.
    - `matcher` is the strategy that matches.
    """

    every_s: float = 300.0
    features: Sequence[str] = zone_observations.COUNTS
    horizons_s: Sequence[float] = (zone_observations.HORIZON_S,)
    observation: Callable[[View, Zones], ArrayLike] | None = None
    scaled: bool = True
    flow: Literal["shortest", "cheapest"] = "shortest"
    points: ArrayLike | None = None
    matcher: Any = "stay"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive(every_s=self.every_s)
        check_flag(scaled=self.scaled)
        check_choice("flow", self.flow, ("shortest", "cheapest"))
        zone_observations.check(self.features, self.horizons_s)

    @property
    def other_half(self) -> Any:
        return self.matcher

    def decisions(self, rules: Rules) -> int:
        return decisions_in(self.every_s, rules)

    def observe(self, present: Present, histories: Sequence[History]) -> Floats:
        zone_km = self.zone_size_km(present)
        if self.observation:
            return np.array([self.observation(view, view.city.zones(zone_km)) for view in present.views], np.float32)
        return zone_observations.observe(present, zone_km, self.features, self.horizons_s, histories, self.scaled)

    def decide(self, present: Present, actions: ArrayLike) -> Points | None:
        zone_km, weights = self.zone_size_km(present), np.asarray(actions, float)
        count = len(zones := present.city.zones(zone_km))
        if weights.shape != (len(present), count) or not np.isfinite(most := np.abs(weights).max()):
            raise RuleError(f"an action is a finite weight for each of the {count} zones, not {actions!r:.80}")
        if not most:
            return None
        points = zones.centers if self.points is None else as_points(self.points)
        if len(points) != count or not np.isfinite(points).all():
            raise InputError(f"points must be a latitude and longitude for each of the {count} zones")
        return spread(present, zone_km, points, np.ascontiguousarray(np.maximum(weights, 0)), self.flow == "cheapest")

    def spaces(self, present: Present, observation: Floats) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        count = len(present.city.zones(self.zone_size_km(present)))
        low, high = (-_ROOM, _ROOM) if self.scaled else (0.0, 1.0)
        return any_numbers(*observation.shape[1:]), spaces.Box(low, high, (count,), np.float32)


class FleetVectorEnv(WholeFleet[FleetControls]):
    """When `scaled`, a named reward is counted in a mean step's orders, or in their fares."""

    kind = FleetControls

    def _reward_unit(self, reward: str) -> float:
        if not self.controls.scaled:
            return 1.0
        orders, rules = self.nights.first.orders, self.simulation.rules
        share = min(self.controls.decisions(rules) * rules.step_s / rules.duration_s, 1)
        return share * float(len(orders) if reward == "served" else orders.fare.sum()) or 1.0
