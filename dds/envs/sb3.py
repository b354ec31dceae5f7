"""A vector environment in the form that Stable-Baselines3 takes."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from dds.envs.agent_interface import row_of
from dds.envs.vector import VectorNights


class Sb3VecEnv(VecEnv):
    """It begins new nights in the step that ends the last ones. A night's end is final: no value follows it."""

    def __init__(self, envs: VectorNights[Any]) -> None:
        self.envs, self._returns, self._length = envs, np.zeros(envs.num_envs), 0
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        observations, _ = self.envs.reset(seed=self._seeds)
        self._returns, self._length = np.zeros(self.num_envs), 0
        self._reset_seeds()
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Any, Any, list[dict[str, Any]]]:
        observations, rewards, _, over, info = self.envs.step(self._actions)
        self._returns, self._length = self._returns + rewards, self._length + 1
        if not self.envs.is_over:
            return observations, rewards, over, [{} for _ in over]
        infos = [
            {
                "terminal_observation": row_of(observations, env),
                "episode": {"r": total, "l": self._length},
                "scores": row_of(info["scores"], env),
            }
            for env, total in enumerate(self._returns)
        ]
        return self.reset(), rewards, over, infos

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.envs, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **named: Any) -> list[Any]:
        raise NotImplementedError("the nights are no separate environments; call the method on `envs`")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
