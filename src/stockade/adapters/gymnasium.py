"""Any simulation of one agent as a Gymnasium environment, single or natively vectorised."""

import functools
import operator
import secrets
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from stockade.core.batch import Batch, Simulation, Snapshot, action_out_of_range
from stockade.core.driver import Autoreset
from stockade.core.errors import InputError, quote, suggest

Observation = NDArray[np.float32]
Frame = str | NDArray[np.uint8]

_AUTORESET = {
    AutoresetMode.NEXT_STEP: Autoreset.NEXT_STEP,
    AutoresetMode.SAME_STEP: Autoreset.SAME_STEP,
    AutoresetMode.DISABLED: Autoreset.NEVER,
}


class _Shortcuts(NamedTuple):
    """A lone environment's buffers. A memoryview hands over Python scalars faster than an array does."""

    advance: Callable[[], None]
    action: memoryview
    reward: "memoryview[float]"
    terminated: "memoryview[bool]"
    truncated: "memoryview[bool]"
    obs: Observation
    mask: NDArray[np.int8]


class SimulatorEnv(gymnasium.Env[Observation, Any]):
    """A subclass sets the spaces, and may add to `info` and `draw`."""

    metadata: dict[str, Any] = {"render_modes": ["human", "ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012
    flat_actions = True
    renders_every_step = True  # in `human` mode

    def __init__(self, simulation: Simulation, render_mode: str | None) -> None:
        if render_mode is not None and render_mode not in self.metadata["render_modes"]:
            raise InputError(
                f"There is no render mode {quote(render_mode)}. {suggest(render_mode, self.metadata['render_modes'])}"
            )
        self.simulation, self.render_mode = simulation, render_mode
        self.batch = Batch(simulation, autoreset=Autoreset.NEVER)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=None if seed is None else operator.index(seed))
        self.batch.reset(seed)
        if self.render_mode == "human" and self.renders_every_step:
            self.render()
        return self._fast.obs.copy(), {"action_mask": self._fast.mask.copy()} if self.flat_actions else {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        advance, chosen, reward, terminated, truncated, obs, mask = self._fast
        plain = type(action) is int and self.flat_actions and 0 <= action < len(mask)
        chosen[0] = action if plain else self.action_number(action)
        advance()
        info = self.info()
        if self.flat_actions:
            info["action_mask"] = mask.copy()
        if self.render_mode == "human" and self.renders_every_step:
            self.render()
        return obs.copy(), reward[0], terminated[0], truncated[0], info

    def action_masks(self) -> NDArray[np.bool_]:
        """True for each action that is not known to be pointless."""
        self.require_flat_actions()
        return self._fast.mask.astype(np.bool_)

    def get_state(self) -> Snapshot:
        return self.batch.snapshot()

    def set_state(self, state: Snapshot, *, luck: bool = False) -> Observation:
        """Continue from a copied state, and return its observation. With `luck`, the rolls repeat too."""
        self.batch.restore(state, luck=luck)
        return self._fast.obs.copy()

    def render(self) -> Any:
        return self.show(self.batch, 0)

    def show(self, batch: Batch, index: int) -> Frame | None:
        if self.render_mode is None:
            return None
        if not batch.started:
            raise gymnasium.error.ResetNeeded("Call reset() before render().")
        frame = self.draw(batch, index, picture=self.render_mode == "rgb_array")
        if self.render_mode != "human":
            return frame
        print(frame)
        return None

    def action_number(self, action: Any) -> int:
        """One action of the action space, checked, as the simulator numbers it."""
        try:
            number = operator.index(action)
        except TypeError:
            raise InputError(f"An action must be a whole number, not {action!r}.") from None
        if not 0 <= number < self.simulation.actions:
            raise action_out_of_range(number, self.simulation.actions)
        return number

    def step_many(self, batch: Batch, actions: Any) -> None:
        batch.step(actions, may_wait=False)

    def require_flat_actions(self) -> None:
        if not self.flat_actions:
            raise InputError("Action masks need flat_actions=True.")

    def info(self) -> dict[str, Any]:
        """What the last step did."""
        return {}

    def vector_info(self, batch: Batch) -> dict[str, Any]:
        return {}

    def draw(self, batch: Batch, index: int, *, picture: bool) -> Frame:
        raise NotImplementedError

    @functools.cached_property
    def _fast(self) -> _Shortcuts:
        if not self.batch.started:
            raise gymnasium.error.ResetNeeded("Call reset() first.")
        io = self.batch.buffers
        scalars: list[Any] = [array.ravel().data for array in (io.actions, io.rewards, io.terminated, io.truncated)]
        advance = functools.partial(self.batch.advance, 0, 1, int(Autoreset.NEVER))
        return _Shortcuts._make(
            (advance, *scalars, io.obs.reshape(self.simulation.obs_shape), io.mask.ravel().view(np.int8))
        )

    def __getstate__(self) -> dict[str, Any]:
        # Cached views point at this environment's arrays, so a copy makes its own.
        cached = functools.cached_property
        return {
            name: value for name, value in vars(self).items() if not isinstance(getattr(type(self), name, None), cached)
        }


class SimulatorVectorEnv(VectorEnv[Observation, Any, NDArray[Any]]):
    """Many environments in one compiled batch. A subclass names the single environment, which takes the options."""

    single: ClassVar[Callable[..., SimulatorEnv]]

    def __init__(
        self,
        num_envs: int = 1,
        *arguments: Any,
        threads: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        if max_episode_steps is not None:
            options["step_limit"] = max_episode_steps
        self.prototype = prototype = type(self).single(*arguments, **options)
        self.metadata = prototype.metadata | {"autoreset_mode": AutoresetMode(autoreset_mode)}
        self.batch = Batch(
            prototype.simulation, num_envs, threads=threads, autoreset=_AUTORESET[AutoresetMode(autoreset_mode)]
        )
        self.num_envs, self.render_mode = self.batch.size, prototype.render_mode
        self.single_observation_space, self.single_action_space = prototype.observation_space, prototype.action_space
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._keeps_final = self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
        self._shape = (self.num_envs, *prototype.simulation.obs_shape)

    @functools.cached_property
    def observation_space(self) -> gymnasium.Space[Any]:  # type: ignore[override]
        # Made when asked for, because its bounds take several times the memory of the observations.
        return batch_space(self.single_observation_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """`options={"reset_mask": ...}` resets only some environments."""
        seeds: Any = seed
        if isinstance(seed, Sequence | np.ndarray):
            seeds = [secrets.randbits(62) if each is None else each for each in seed]
        elif seed is not None:
            super().reset(seed=operator.index(seed))
        self.batch.reset(seeds, (options or {}).get("reset_mask"))
        return self.batch.buffers.obs.reshape(self._shape).copy(), self._info()

    def step(self, actions: Any) -> tuple[Observation, NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        self.prototype.step_many(self.batch, actions)
        io, info = self.batch.buffers, self._info()
        if self._keeps_final and (ended := io.terminated | io.truncated).any():
            final = np.full(self.num_envs, None, object)
            for index in np.flatnonzero(ended):
                final[index] = io.final_obs[index].reshape(self._shape[1:]).copy()
            info |= {"final_obs": final, "_final_obs": ended, "final_info": {}, "_final_info": ended.copy()}
        return (
            io.obs.reshape(self._shape).copy(),
            io.rewards[:, 0].copy(),
            io.terminated.copy(),
            io.truncated.copy(),
            info,
        )

    def action_masks(self) -> NDArray[np.bool_]:
        self.prototype.require_flat_actions()
        return self.batch.buffers.mask[:, 0].copy()

    def render(self) -> Any:
        frames = tuple(self.prototype.show(self.batch, index) for index in range(self.num_envs))
        return None if frames[0] is None else frames

    def _info(self) -> dict[str, Any]:
        if not self.prototype.flat_actions:
            return {}
        masks = {"action_mask": self.action_masks().view(np.int8), "_action_mask": np.ones(self.num_envs, np.bool_)}
        return masks | self.prototype.vector_info(self.batch)
