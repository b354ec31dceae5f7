"""The `drivers` environment: each idle driver acts for itself, as in the RLD3 paper."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from dds.arrays import Floats, Ints, Points
from dds.envs.agent_interface import Controls, any_numbers, any_rows, decisions_in
from dds.envs.nights import Nights
from dds.envs.option_checks import check_choice, check_count, check_flag, check_positive, given
from dds.envs.vector import VectorNights, checked_rewards
from dds.errors import InputError, RuleError
from dds.kernel.decisions import check_targets
from dds.kernel.vector_view import Present
from dds.kernel.view import View
from dds.learning import agents
from dds.scenario.night import History, Night
from dds.scenario.rules import Rules
from dds.space.sphere import points_of


@dataclass(frozen=True, kw_only=True)
class DriverControls(Controls):
    """The options of `drivers`. An action lasts `hold_s`, by default one decision, and `matcher` matches.

    `observation(view)` gives a row for each idle driver. With `action="target"`, an action is a latitude and longitude.
    With `padded`, arrays have `size` drivers for each night; without, a row for each idle driver of all nights, and the
    column `night`.
    """

    hold_s: float | None = None
    padded: bool = True
    size: int | None = None
    """The drivers in a padded row; by default the most that any night has."""
    observation: Callable[[View], Floats] | None = agents.observe
    """A row for each idle driver. None gives no columns, for an agent that reads `envs.simulation` itself."""
    action: Literal["heading", "target"] = "heading"
    """One of `dds.agents`' seven, or a (latitude, longitude) with NaN for no change."""
    matcher: Any = "stay"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive(**given(hold_s=self.hold_s))
        check_count(**given(size=self.size))
        check_flag(padded=self.padded)
        check_choice("action", self.action, ("heading", "target"))

    @property
    def other_half(self) -> Any:
        return self.matcher

    def fitted(self, nights: Nights) -> Self:
        return replace(super().fitted(nights), size=self.size or max(nights.most[1], 1))

    def decisions(self, rules: Rules) -> int:
        return decisions_in(self.hold_s or 0, rules)

    def observe(self, present: Present, histories: Sequence[History]) -> dict[str, Any]:
        night = present.idle[1]
        if self.observation is agents.observe:
            seen = agents.observe(present)
        elif self.observation:
            seen = np.concatenate([self.observation(view) for view in present.views], dtype=np.float32)
        else:
            seen = np.empty((len(night), 0), np.float32)
        if len(seen) != len(night):
            raise RuleError(f"observation must give a row for each of {len(night)} idle drivers, but gives {len(seen)}")
        columns: dict[str, NDArray[Any]] = {"observation": seen}
        if self.action == "heading":
            columns["action_mask"] = agents.mask(present, self.decisions(present.rules)).view(np.int8)
        if not self.padded:
            return columns | {"night": night.copy(), "driver": present.idle_ids.copy()}
        columns = {
            name: self.by_driver(present, rows)
            for name, rows in (columns | {"idle": np.ones(len(night), np.int8)}).items()
        }
        if self.action == "heading":
            columns["action_mask"][..., agents.STAY] = 1
        return columns

    def decide(self, present: Present, actions: ArrayLike) -> Points:
        chosen, (_, night, driver) = self.of_idle(present, actions), present.idle
        if self.action == "heading":
            return agents.targets(present, chosen, self.decisions(present.rules))
        targets = np.full((*present.markets.drivers.shape, 2), np.nan)
        targets[night, driver] = chosen
        return check_targets(targets)

    def of_idle(self, present: Present, actions: ArrayLike) -> NDArray[Any]:
        """The idle drivers' actions."""
        chosen, night = np.asarray(actions), present.idle[1]
        rows = (len(present), self.width(present)) if self.padded else (len(night),)
        if chosen.shape != (shape := (*rows, 2) if self.action == "target" else rows):
            raise RuleError(f"the actions must have the shape {shape}, not {chosen.shape}")
        return chosen[night, present.idle_ids] if self.padded else chosen

    def by_driver(self, present: Present, rows: NDArray[Any]) -> NDArray[Any]:
        """Rows of the idle drivers, in an array by night and driver that is 0 for the others."""
        width = self.width(present)
        padded = np.zeros((len(present) * width, *rows.shape[1:]), rows.dtype)
        padded[present.idle[1] * width + present.idle_ids] = rows
        return padded.reshape(len(present), width, *rows.shape[1:])

    def width(self, present: Present) -> int:
        return max(present.id_count, self.size or 0 if self.padded else 0)

    def spaces(self, present: Present, observation: Any) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        rows = (self.width(present),) if self.padded else ()
        columns = {"observation": any_numbers(*rows, *observation["observation"].shape[1 + self.padded :])}
        action: spaces.Space[Any] = spaces.Box(
            np.full((*rows, 2), [-90, -180]), np.full((*rows, 2), [90, 180]), dtype=float
        )
        if self.action == "heading":
            columns["action_mask"] = spaces.Box(0, 1, (*rows, agents.ACTION_COUNT), np.int8)
            action = (
                spaces.MultiDiscrete(np.full(rows, agents.ACTION_COUNT))
                if rows
                else spaces.Discrete(agents.ACTION_COUNT)
            )
        if self.padded:
            return spaces.Dict(**columns, idle=spaces.Box(0, 1, rows, np.int8)), action  # type: ignore[arg-type]
        number = any_numbers(dtype=np.intp)
        return any_rows(**columns, night=number, driver=number), spaces.Sequence(action, stack=True)


class DriversVectorEnv(VectorNights[DriverControls]):
    """A night's reward is the sum of its drivers'. `info` has their `rewards` and `matches`, by night and driver.

    A match is paid to its driver in the step in which it is made, idle at its start or not, and is taken back if the
    customer cancels. A held action earns its potential, and pays its cost, for each of its decisions.
    """

    kind = DriverControls

    def __init__(
        self,
        *arguments: Any,
        reward: Callable[[View, Ints, View], Floats] = agents.reward,
        potential_weight: float = 1.0,
        cost_weight: float = 1.0,
        **options: Any,
    ) -> None:
        if not callable(reward):
            raise InputError(f"the drivers' reward is a function of (before, actions, after), not {reward!r}")
        super().__init__(*arguments, **options)
        self._reward, self._potential_weight, self._cost_weight = reward, float(potential_weight), float(cost_weight)

    def _begin(self, nights: list[Night]) -> None:
        if self.controls.padded and max(len(night.driver_ids) for night in nights) > (size := self.controls.size or 0):
            raise InputError(f"the environment is made for {size} drivers, and a night has more; raise `size`")
        super()._begin(nights)

    def _reward_for(self, actions: Any, decided: Points) -> Callable[[], tuple[Floats, dict[str, Any]]]:
        before, is_default = self._now, self._reward is agents.reward
        chosen, steps = self.controls.of_idle(before, actions), self.controls.decisions(before.rules)
        views, cost = [] if is_default else before.views, steps * self._cost_weight * before.idle_field("move_cost")
        if self.controls.action == "target":
            moves = ~np.isnan(chosen[:, 0]) & (chosen != points_of(before.idle_field("spot"))).any(axis=1)
        else:
            moves = chosen

        def rewards() -> tuple[Floats, dict[str, Any]]:
            if is_default:
                own = agents.reward_of(False, steps * self._potential(before), moves, cost)
            else:
                parts = zip(views, np.split(chosen, before.idle[0][1:-1]), self._now.views, strict=True)
                own = np.concatenate([checked_rewards(self._reward(*each), len(each[1])) for each in parts])
            self._finish()
            paid, gained = self.controls.by_driver(before, own), self._gain("served", by_driver=True)
            matches = np.zeros(paid.shape, int)
            matches[:, : gained.shape[1]] = gained
            if is_default:
                paid += agents.MATCH_REWARD * matches
            return paid.sum(axis=1), {"rewards": paid, "matches": matches}

        return rewards

    def _potential(self, before: Present) -> Floats:
        """That of the drivers who were idle `before`, where they are now. It is 0 for one who is no longer idle."""
        pull = np.zeros(before.markets.drivers.size)
        if self._potential_weight:
            pull[self._now.idle_places] = self._potential_weight * agents.potential(self._now)
        return pull[before.idle_places]
