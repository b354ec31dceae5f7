"""Many nights in step, as a Gymnasium vector environment. Each kind adds its controls and its reward."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dds.arrays import Floats, Ints
from dds.envs import zone_observations
from dds.envs.agent_interface import Controls, any_numbers, detached
from dds.envs.nights import Nights, Seeds, Source, Which
from dds.envs.option_checks import check_choice, check_count
from dds.errors import InputError, RuleError, suggest
from dds.kernel.result import Result
from dds.kernel.strategy import Strategy, halves, overrides
from dds.kernel.vector import VectorSimulation
from dds.kernel.vector_view import Present
from dds.kernel.view import View
from dds.plugins.find import resolve
from dds.scenario.night import Night

Kind = TypeVar("Kind", bound=Controls)
Step = tuple[Any, Floats, Any, Any, dict[str, Any]]

NOT_BEGUN = "no episode has begun; call reset"


class VectorNights(VectorEnv[Any, Any, Any], Generic[Kind], ABC):
    """What `make_vec` returns. It has `zones` and `is_over`, and can be copied and pickled.

    All the nights begin and end together. The clock ends them, so they are truncated and never terminated. The step
    after the last one ignores its actions and begins new nights.
    """

    kind: ClassVar[type[Any]]
    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # noqa: RUF012

    def __init__(self, scenario: Source, num_envs: int, nights: Which, threads: int | None, **options: Any) -> None:
        check_count(num_envs=num_envs)
        if options.pop("render_mode", None):  # libraries that ask for one try again without it after a TypeError
            raise TypeError("there is no render_mode; `dds report` replays a run")
        known = [field.name for field in fields(self.kind)]
        for name in options.keys() - known:
            raise InputError(f"{name} is not an option of this environment; {suggest(name, [*known, 'reward'])}")
        self.num_envs, self.nights = int(num_envs), Nights(scenario, nights, num_envs)
        self.simulation = VectorSimulation([self.nights.first], threads)
        self.controls: Kind = self.kind(**options).fitted(self.nights)
        self._other = halves(resolve(self.controls.other_half))[self.controls.matches]

        self._begin([self.nights.first])
        self.single_observation_space, self.single_action_space = self.controls.spaces(self._now, self._observe())
        self.observation_space, self.action_space = map(
            self._batched, (self.single_observation_space, self.single_action_space)
        )
        self.zones = self.simulation.city.zones(self.controls.zone_size_km(self.nights))
        self.single_state_space = any_numbers(len(zone_observations.COUNTS), len(self.zones))
        self.is_over: bool | None = None
        """None until the first reset."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_present": None}

    @property
    def adjacency(self) -> Ints:
        """The zones that `city.graph` joins: two rows, with a column for each direction."""
        return self.simulation.city.adjacent(self.zones.of_cell)

    def reset(self, *, seed: Seeds = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """`seed` may list each row's night; `options={"nights": [...]}` gives `Night`s."""
        options = dict(options or {})
        if not np.all(options.pop("reset_mask", True)):
            raise InputError("the nights are played in step, so they can only be reset together")
        for name in options.keys() - {"nights"}:
            raise InputError(f"{name} is not an option of reset; it takes only nights")
        nights = self._checked(options["nights"]) if options else self.nights.next(seed)
        self._begin(nights)
        self.is_over = False
        return self._observe(), {}

    def step(self, actions: Any) -> Step:
        never = np.zeros(self.num_envs, bool)
        if self.is_over is None:
            raise RuntimeError(NOT_BEGUN)
        if self.is_over:
            return self.reset()[0], np.zeros(self.num_envs), never, never.copy(), {}
        actions = detached(actions)
        decided = self.controls.decide(self._now, actions)
        reward_of = self._reward_for(actions, decided)
        self.is_over = not self._go_on(decided)
        observation = self._observe()
        rewards, info = reward_of()
        if self.is_over:
            info["scores"] = self.simulation.scores()
            if any(cheating := [history.cheating for history in self._histories]):
                info["scores"]["cheating"] = np.array(cheating, int)
        return observation, rewards, never, np.full(self.num_envs, self.is_over), info

    def state(
        self,
        features: Sequence[str] = zone_observations.COUNTS,
        horizons_s: Sequence[float] = (zone_observations.HORIZON_S,),
    ) -> Floats:
        """The whole city as (nights, rows, zones), for a central critic. The arguments are as in `FleetControls`."""
        zone_observations.check(features, horizons_s)
        return zone_observations.observe(
            self._now, self.controls.zone_size_km(self._now), features, horizons_s, self._histories
        )

    def result(self, env: int) -> Result | None:
        """The `Result` of the night in row `env`, once the episode is over."""
        return self.simulation.result(env) if self.is_over else None

    def policy_rng(self, env: int) -> np.random.Generator:
        """The random stream that a policy is given on this night, when it plays as a strategy."""
        return self.simulation.rng(env, self.controls.matches)

    @abstractmethod
    def _reward_for(self, actions: Any, decided: Any) -> Callable[[], tuple[Floats, dict[str, Any]]]:
        """Called before the nights move on. What it returns is called after, and gives the rewards and the info."""

    @property
    def _now(self) -> Present:
        if self._present is None:
            self._present: Present | None = self.simulation.present()
        return self._present

    def _checked(self, given: Any) -> list[Night]:
        nights = list(given) if isinstance(given, Iterable) else [given]
        if not all(isinstance(night, Night) for night in nights):
            raise InputError("nights must be such as scenario.night(0); give their numbers as reset(seed=[...])")
        if len(nights) != self.num_envs or any(night.city.cells != self.simulation.city.cells for night in nights):
            raise InputError(f"nights must be {self.num_envs} nights of this environment's city")
        return nights

    def _observe(self) -> Any:
        return self.controls.observe(self._now, self._histories)

    def _gain(self, name: str, by_driver: bool = False) -> Any:
        """Of one of `VectorSimulation.so_far`'s numbers, since it was last asked for."""
        so_far = self.simulation.so_far(name) if by_driver else self.simulation.so_far(name).sum(axis=1)
        before, self._paid[name] = self._paid.get(name, 0), so_far
        return so_far - before

    def _finish(self) -> None:
        """Once the episode is over, play out the orders that still wait. The rewards of its last step include them."""
        if self.is_over:
            while self._others and not self.controls.matches and self._decide_next():
                pass
            self.simulation.finish()
            self._present = None

    def _begin(self, nights: list[Night]) -> None:
        self.simulation.restart(nights)
        self._paid: dict[str, Floats] = {}
        self._histories, self._others = [night.history for night in nights], dict[int, Strategy]()
        if overrides(self._other, "reposition" if self.controls.matches else "match"):
            by_day = sorted(range(len(nights)), key=lambda env: nights[env].rules.start)  # a day's forecast is reused
            for env in by_day:
                self._others[env] = self._other.ready_for(nights[env].history).as_half(not self.controls.matches)
        self._decide_next()

    def _go_on(self, decided: Any) -> bool:
        """Act, and run on to where the agent next acts. False if there is no such place."""
        simulation = self.simulation
        if self.controls.matches:
            simulation.offer(*decided)
            if self._others and simulation.repositioning:
                simulation.move([self._others[env].reposition(simulation.view(env)) for env in range(len(simulation))])
            return self._decide_next()
        if decided is not None:
            simulation.steer(decided)
        decisions = self.controls.decisions(simulation.rules)
        for _ in range(decisions if self._others else 1):
            if simulation.repositioning:
                self._decide_next(1 if self._others else decisions)
        return simulation.repositioning

    def _decide_next(self, decisions: int = 1) -> bool:
        """Advance, and make the matches unless they are the agent's."""
        simulation, self._present = self.simulation, None
        going = simulation.advance(decisions, match=not (self.controls.matches or self._others))
        if self._others and not self.controls.matches:
            simulation.match([self._others[env].match(simulation.view(env)) for env in range(len(simulation))])
        return going

    def _batched(self, space: spaces.Space[Any]) -> spaces.Space[Any]:
        """Arrays that have any number of rows hold all the nights' already."""
        parts = space.values() if isinstance(space, spaces.Dict) else [space]
        return space if isinstance(next(iter(parts)), spaces.Sequence) else batch_space(space, self.num_envs)


def checked_rewards(returned: Any, count: int) -> Floats:
    """What a user's reward function returned, as `count` numbers. One number stands for all."""
    rewards = np.asarray(returned, float)
    if rewards.shape not in ((), (1,), (count,)) or not np.isfinite(rewards).all():
        wanted = "a finite number" + f", or one for each of {count} idle drivers" * (count != 1)
        raise RuleError(f"reward must return {wanted}, not {returned!r:.80}")
    return np.full(count, rewards)


@dataclass(frozen=True)
class Interval:
    """What happened from one action to the next. The intervals of an episode add up to its scores."""

    before: View
    after: View
    served: int
    income: float
    reposition_km: float
    """Of the whole fleet."""
    profit: float
    """Blank where the scenario states no pay."""


class WholeFleet(VectorNights[Kind]):
    """One reward for each night: `served`, `income`, `profit`, or what a function makes of an `Interval`."""

    def __init__(self, *given: Any, reward: str | Callable[[Interval], float] = "served", **options: Any) -> None:
        if not callable(reward):
            check_choice("reward", reward, ("served", "income", "profit"))
        super().__init__(*given, **options)
        if reward == "profit" and not self.simulation.rules.pay:
            raise InputError("the reward is profit, but the scenario states no `pay`")
        self._reward = reward
        self.reward_unit = 1.0 if callable(reward) else self._reward_unit(reward)
        """What a reward of 1 stands for."""

    def _reward_unit(self, reward: str) -> float:
        return 1.0

    def _reward_for(self, actions: Any, decided: Any) -> Callable[[], tuple[Floats, dict[str, Any]]]:
        reward = self._reward
        before = self._now.views if callable(reward) else []

        def rewards() -> tuple[Floats, dict[str, Any]]:
            after = self._now.views if callable(reward) else []
            self._finish()
            if not callable(reward):
                return self._gain(reward) / self.reward_unit, {}
            gains = [self._gain("served"), self._gain("income"), self._gain("reposition_km")]
            gains.append(self._gain("profit") if self.simulation.rules.pay else np.full(self.num_envs, np.nan))
            parts = zip(before, after, *(each.tolist() for each in gains), strict=True)
            return np.concatenate([checked_rewards(reward(Interval(*each)), 1) for each in parts]), {}

        return rewards
