"""One night at a time, for Gymnasium and for PettingZoo. Each is a vector environment with one row."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import repeat
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray
from pettingzoo import ParallelEnv

from dds.arrays import Floats, Ints, read_only
from dds.envs.agent_interface import any_numbers, detached, row_of
from dds.envs.kinds import make_vec
from dds.envs.nights import Source, Which
from dds.envs.vector import NOT_BEGUN, Interval, Step, VectorNights
from dds.errors import InputError, RuleError
from dds.kernel.result import Result
from dds.kernel.view import View
from dds.learning import agents
from dds.space.zones import Zones

Observations = dict[str, dict[str, Any]]

_MOST_OWN_ZEROS = 2000  # agents; in a larger fleet those who are not idle share read-only zeros, which halves the time


class _OneNight:
    def __init__(self, scenario: Source, kind: str, nights: Which, **options: Any) -> None:
        self.vector: VectorNights[Any] = make_vec(scenario, kind, 1, nights, **options)
        self.controls, self.zones = self.vector.controls, self.vector.zones
        self.state_space = self.vector.single_state_space
        self._result: Result | None = None

    @property
    def result(self) -> Result | None:
        """The night's result, once the episode is over."""
        self._result = self._result or self.vector.result(0)
        return self._result

    @property
    def policy_rng(self) -> np.random.Generator:
        """The random stream that a policy is given on this night, when it plays as a strategy."""
        return self.vector.policy_rng(0)

    def state(self) -> Floats:
        """The whole city, as the five rows by zone that `FleetEnv` observes."""
        return self.vector.state()[0]

    def _reset(self, seed: int | None, options: Any) -> Any:
        options = options or {}  # PettingZoo's checker passes a key of its own, so others cannot be refused
        if "nights" in options:
            raise InputError("a single environment's reset takes the option night, not nights")
        self._result = None
        return self.vector.reset(seed=seed, options={"nights": [options["night"]]} if "night" in options else None)[0]

    def _step(self, actions: Any) -> Step:
        if self.vector.is_over:
            raise RuntimeError("the episode is over; call reset")
        step = self.vector.step(actions)
        if "scores" in step[-1]:  # without blanks, so that equal runs compare equal
            step[-1]["scores"] = {name: each.item() for name, each in step[-1]["scores"].items() if not np.isnan(each)}
        return step


class Env(_OneNight, gymnasium.Env[Any, Any]):
    """One night of any kind of `make_vec`, as a Gymnasium environment.

    It is registered as `dds.envs:dds/Fleet-v0`, and likewise `Drivers` and `Matching`.
    """

    def __init__(
        self, scenario: Source = "night-city", kind: str = "fleet", nights: Which = "training", **options: Any
    ):
        super().__init__(scenario, kind, nights, **options)
        self.observation_space = self.vector.single_observation_space
        self.action_space = self.vector.single_action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """`options={"night": night}` plays a given night."""
        super().reset(seed=seed)
        return of_one(self.controls, self._reset(seed, options)), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, _, truncated, info = self._step(for_one(self.controls, detached(action)))
        info = {name: value if name == "scores" else value[0] for name, value in info.items()}
        return of_one(self.controls, observation), float(reward[0]), False, bool(truncated[0]), info


class FleetEnv(Env):
    """The `fleet` environment in raw units: counts, weights from 0 to 1, and orders served."""

    def __init__(
        self,
        scenario: Source,
        nights: Which = "history",
        observation: Callable[[View, Zones], ArrayLike] | None = None,
        reward: str | Callable[[Interval], float] = "served",
        zone_km: float | None = None,
        every_s: float = 300.0,
        **options: Any,
    ) -> None:
        given = {"observation": observation, "reward": reward, "zone_km": zone_km, "every_s": every_s, "scaled": False}
        super().__init__(scenario, "fleet", nights, **given | options)


class DriversEnv(_OneNight, ParallelEnv):  # type: ignore[misc]
    """The `drivers` environment for PettingZoo's parallel API.

    `driver_0`, `driver_1` and so on are agents all night. One who is not idle sees zeros and can only stay.
    """

    metadata = {"name": "dds_drivers_v0", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def __init__(
        self,
        scenario: Source,
        nights: Which = "history",
        observation: Callable[[View], Floats] = agents.observe,
        reward: Callable[[View, Ints, View], Floats] = agents.reward,
        **options: Any,
    ) -> None:
        if fixed := sorted(options.keys() & {"padded", "action"}):
            raise InputError(f"DriversEnv has no option {fixed[0]}; make_vec has")
        super().__init__(scenario, "drivers", nights, observation=observation, reward=reward, padded=False, **options)
        self.possible_agents, self.agents = list(_names(self.vector.nights.most[1])[1]), list[str]()
        self._shape = self.vector.single_observation_space["observation"].feature_space.shape  # type: ignore[index]
        self._spaces: dict[str, tuple[spaces.Dict, spaces.Space[Any]]] = {}

    def observation_space(self, agent: str) -> spaces.Dict:
        return self._spaces_of(agent)[0]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._spaces_of(agent)[1]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Observations, dict[str, Any]]:
        seen = self._reset(seed, options)
        self.agents, self._idle = list(_names(self.vector.simulation.driver_count)[1]), seen["driver"]
        self._no, self._infos = dict.fromkeys(self.agents, False), dict[str, Any]()
        return by_agent(seen, len(self.agents)), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, int]) -> tuple[dict[str, Any], ...]:
        if self.vector.is_over is None:
            raise RuntimeError(NOT_BEGUN)
        names = self._no
        seen, _, _, (truncated,), info = self._step(of_idle_agents(actions, self._idle, len(self.possible_agents)))
        self._idle, paid, (all_names, rewards) = seen["driver"], info["rewards"][0].nonzero()[0], _names(len(names))
        rewards = rewards.copy()
        rewards.update(zip(all_names[paid].tolist(), info["rewards"][0, paid].tolist(), strict=True))
        if truncated:
            self.agents, infos = [], {name: {"scores": info["scores"].copy()} for name in names}
            return by_agent(seen, len(names)), rewards, names.copy(), dict.fromkeys(names, True), infos
        # Making a large fleet's empty dicts would take a sixth of the time, so they serve until one is written to.
        if len(names) <= _MOST_OWN_ZEROS or not self._infos or any(self._infos.values()):
            self._infos = {name: {} for name in names}
        return by_agent(seen, len(names)), rewards, names.copy(), names.copy(), self._infos.copy()

    def _spaces_of(self, agent: str) -> tuple[spaces.Dict, spaces.Space[Any]]:
        if agent not in self._spaces:
            mask = spaces.Box(0, 1, (agents.ACTION_COUNT,), np.int8)
            seen = spaces.Dict({"observation": any_numbers(*self._shape), "action_mask": mask})
            self._spaces[agent] = seen, spaces.Discrete(agents.ACTION_COUNT)
        return self._spaces[agent]


def of_one(controls: Any, observation: Any) -> Any:
    """The observation of a vector of one night, without its first axis."""
    return row_of(observation, 0) if getattr(controls, "padded", True) else observation


def for_one(controls: Any, action: Any) -> Any:
    return np.asarray(action)[None] if getattr(controls, "padded", True) else action


@lru_cache(maxsize=4)
def _names(count: int) -> tuple[NDArray[Any], dict[str, Any]]:
    """The agents' names as an array, and as the keys of a dict to copy, which is far quicker than filling a new one."""
    names = [f"driver_{row}" for row in range(count)]
    return np.array(names, object), dict.fromkeys(names, 0.0)


def by_agent(seen: dict[str, Any], count: int) -> Observations:
    """From rows of the idle drivers to a dict of all. The others see zeros and can only stay."""
    names, observations = _names(count)[0], _names(count)[1].copy()
    resting = np.delete(names, seen["driver"]).tolist()
    size = len(resting) if count <= _MOST_OWN_ZEROS else 1
    zeros, stay = (
        np.zeros((size, *seen["observation"].shape[1:]), np.float32),
        np.zeros((size, agents.ACTION_COUNT), np.int8),
    )
    stay[:, agents.STAY] = 1
    blanks = (zeros, stay) if count <= _MOST_OWN_ZEROS else (repeat(read_only(zeros[0])), repeat(read_only(stay[0])))
    for part in ((resting, *blanks), (names[seen["driver"]].tolist(), seen["observation"], seen["action_mask"])):
        for name, row, allowed in zip(*part, strict=False):
            observations[name] = {"observation": row, "action_mask": allowed}
    return observations


def of_idle_agents(actions: Mapping[str, int], idle: Ints, count: int) -> Ints:
    """An action for each idle driver. One who is left out stays."""
    names, known = _names(count)
    if not isinstance(actions, Mapping):
        raise RuleError(f"the actions are a dict by agent, not {actions!r:.80}")
    if not actions.keys() <= known.keys():
        stray = next(name for name in actions if name not in known)
        raise RuleError(f"{stray!r} is not an agent; they are driver_0 to driver_{count - 1}")
    return np.array(list(map(actions.get, names[idle].tolist(), repeat(agents.STAY))))
