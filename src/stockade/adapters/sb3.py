"""Stockade's native batches as a Stable-Baselines3 `VecEnv`. Needs the `sb3` extra."""

from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv

from stockade.adapters.gymnasium import Observation, SimulatorVectorEnv


class StockadeVecEnv(VecEnv):  # type: ignore[misc]
    """`StockadeVecEnv("stockade/NASim-v0", 64, scenario="small")`. It reports episodes as `Monitor` would."""

    def __init__(self, env_id: str, num_envs: int, **options: Any) -> None:
        made = gymnasium.make_vec(env_id, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **options)
        self.envs = cast(SimulatorVectorEnv, made)
        self._returns, self._lengths = np.zeros(num_envs), np.zeros(num_envs, int)
        super().__init__(num_envs, self.envs.single_observation_space, self.envs.single_action_space)

    def reset(self) -> Observation:
        obs, _ = self.envs.reset(seed=None if self._seeds[0] is None else self._seeds)
        self._reset_seeds()
        self._returns[:] = self._lengths[:] = 0
        return obs

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Observation, NDArray[np.float32], NDArray[np.bool_], list[dict[str, Any]]]:
        obs, rewards, terminated, truncated, info = self.envs.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        ended = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for index in np.flatnonzero(ended):
            infos[index] = {
                "terminal_observation": info["final_obs"][index],
                "TimeLimit.truncated": not terminated[index],
                "episode": {"r": float(self._returns[index]), "l": int(self._lengths[index])},
            }
        self._returns[ended] = self._lengths[ended] = 0
        return obs, rewards.astype(np.float32), ended, infos

    def action_masks(self) -> NDArray[np.bool_]:
        return self.envs.action_masks()

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **keywords: Any) -> list[Any]:
        if method_name not in ("action_masks", "render"):
            raise AttributeError(f"A native batch has no separate environments to call {method_name!r} on.")
        results = getattr(self.envs, method_name)()
        return [None if results is None else results[index] for index in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs.prototype, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"A native batch has no separate environments to set {attr_name!r} on.")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> list[Any]:
        return self.env_method("render")

    def close(self) -> None:
        self.envs.close()
