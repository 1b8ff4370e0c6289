"""A vector env in the form that Stable-Baselines3 takes."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv

from pycosim.envs.gym import VectorEnv
from pycosim.errors import InputError
from pycosim.errors.arguments import checked


@checked
class Sb3VecEnv(VecEnv):
    """A pycosim vector env as a `VecEnv` of Stable-Baselines3.

    It takes the env over, and switches it to resetting within the step that ends an episode.
    """

    def __init__(self, envs: Any) -> None:
        if not isinstance(envs, VectorEnv):
            raise InputError("Sb3VecEnv takes a pycosim vector env from gymnasium.make_vec, with no wrappers.")
        self.envs = envs
        envs.autoreset_mode = envs.metadata["autoreset_mode"] = AutoresetMode.SAME_STEP
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> np.ndarray:
        observations, _ = self.envs.reset(seed=self._seeds)
        self._reset_seeds()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for i in np.flatnonzero(terminated | truncated):
            infos[i] = {"terminal_observation": info["final_obs"][i], "TimeLimit.truncated": not terminated[i]}
            if "failure" in info and info["_failure"][i]:
                infos[i]["failure"] = info["failure"][i]
        return observations, rewards.astype(np.float32), terminated | truncated, infos

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise InputError("These envs share their settings, which are fixed. Make new envs with the value you want.")

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **keywords: Any) -> list[Any]:
        raise InputError("These envs are one object. Call the method on `.envs`.")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
