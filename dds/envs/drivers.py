"""The PettingZoo environment: an agent for each driver."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from dds.arrays import Floats, Ints
from dds.envs.episode import Episode, Nights, Source, Which, box_like
from dds.errors import RuleError
from dds.kernel.decisions import Moves
from dds.kernel.result import Result
from dds.kernel.view import View
from dds.learning import agents

Observations = dict[str, dict[str, Any]]


def agent_names(drivers: Any) -> list[str]:
    return list(map(_name, drivers))


@cache
def _name(driver: int) -> str:
    return f"driver_{driver}"


@dataclass(frozen=True)
class DriverControls:
    """Between a view and the agents: the same in the environment and in `as_strategy`."""

    observation: Callable[[View], Floats] = agents.observe
    decisions = 1

    def observe(self, view: View, count: int | None = None) -> Observations:
        """What the idle drivers see. With `count`, drivers 0 to `count` − 1: the rest see zeros and can only stay."""
        ids = view.drivers.id
        seen, mask = np.array(self.observation(view), np.float32), agents.mask(view).astype(np.int8)
        if count is not None:
            idle_seen, idle_mask = seen, mask
            seen = np.zeros((count, *idle_seen.shape[1:]), np.float32)
            mask = np.zeros((count, agents.ACTION_COUNT), np.int8)
            seen[ids], mask[ids], mask[:, agents.STAY] = idle_seen, idle_mask, 1
        names = agent_names(ids.tolist() if count is None else range(count))
        rows = zip(names, seen, mask, strict=True)
        return {name: {"observation": row, "action_mask": allowed} for name, row, allowed in rows}

    def chosen(self, view: View, actions: Mapping[str, int]) -> Ints:
        """An action for each idle driver. One who is left out stays."""
        if not str(first := next(iter(actions), "driver_0")).startswith("driver_"):
            raise RuleError(f"{first!r} is not an agent; they are driver_0, driver_1 and so on")
        return np.array([actions.get(name, agents.STAY) for name in agent_names(view.drivers.id.tolist())])

    def moves(self, view: View, actions: Mapping[str, int]) -> Moves:
        return agents.moves(view, self.chosen(view, actions))


class DriversEnv(ParallelEnv):  # type: ignore[misc]
    """Every driver is an agent for the whole night, and a step is one decision. Only idle drivers' actions count.

    `observation(view)` gives a row for each idle driver, and `reward(before, actions, after)` a number for each
    idle driver of `before`. The clock ends an episode, so it is truncated and never terminated.
    """

    metadata = {"name": "dds_drivers_v0", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def __init__(
        self,
        scenario: Source,
        nights: Which = "history",
        observation: Callable[[View], Floats] = agents.observe,
        reward: Callable[[View, Ints, View], Floats] = agents.reward,
    ) -> None:
        self.nights, self.controls, self._reward = Nights(scenario, nights), DriverControls(observation), reward
        self._episode = Episode(self.nights[0])
        most = max(len(self.nights[day].driver_ids) for day in range(self.nights.day_count))
        self.possible_agents: list[str] = agent_names(range(most))
        self.agents: list[str] = []
        self._example = self.controls.observe(self._episode.view, most or 1)["driver_0"]["observation"]
        self._spaces: dict[str, tuple[spaces.Dict, spaces.Space[Any]]] = {}

    @property
    def result(self) -> Result | None:
        """The night's result, once the episode is over."""
        return self._episode.result

    def observation_space(self, agent: str) -> spaces.Dict:
        return self._spaces_of(agent)[0]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._spaces_of(agent)[1]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Observations, dict[str, Any]]:
        self._episode = Episode(self.nights.next(seed))
        self.agents = self.possible_agents[: len(self._episode.simulation.night.driver_ids)]
        return self.controls.observe(self._episode.view, len(self.agents)), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, int]) -> tuple[dict[str, Any], ...]:
        episode, names, before = self._episode, self.agents, self._episode.view
        chosen = self.controls.chosen(before, actions)
        episode.step(agents.moves(before, chosen))
        rewards = np.zeros(len(names))
        rewards[before.drivers.id] = self._reward(before, chosen, episode.view)
        self.agents = [] if episode.result else names
        return (
            self.controls.observe(episode.view, len(names)),
            dict(zip(names, rewards.tolist(), strict=True)),
            dict.fromkeys(names, False),
            dict.fromkeys(names, bool(episode.result)),
            {name: episode.info() for name in names},
        )

    def _spaces_of(self, agent: str) -> tuple[spaces.Dict, spaces.Space[Any]]:
        if agent not in self._spaces:
            mask = spaces.Box(0, 1, (agents.ACTION_COUNT,), np.int8)
            seen = spaces.Dict({"observation": box_like(self._example), "action_mask": mask})
            self._spaces[agent] = seen, spaces.Discrete(agents.ACTION_COUNT)
        return self._spaces[agent]
