"""Anyone's Gymnasium environment as `Environments` for a learner."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from stockade.adapters.spaces import Translator
from stockade.core.errors import InputError
from stockade.core.protocols import Arrays, Spaces, Step, for_all


class Hosted:
    """Each episode has a seed of its own, so its state is saved as that seed and the actions since, with no pickle."""

    spaces: Spaces

    def __init__(self, size: int, seed: int) -> None:
        self.size, self.seed = size, seed
        self.episodes, self.returns = np.zeros(size, np.int64), np.zeros(size)
        self.histories: list[list[Any]] = [[] for _ in range(size)]
        self._gather([self._start(index) for index in range(size)])

    def step(self, actions: NDArray[Any]) -> Step:
        self.episodes += (over := for_all(self.now.ended))
        return self._gather(
            [
                self._start(index) if ended else self._play(index, action)
                for index, (ended, action) in enumerate(zip(over.tolist(), actions.tolist(), strict=True))
            ]
        )

    def state(self) -> Arrays:
        return {"episodes": self.episodes} | {str(index): np.array(each) for index, each in enumerate(self.histories)}

    def restore(self, state: Arrays) -> None:
        self.episodes[:], results = state["episodes"], []
        for index in range(self.size):
            results.append(self._start(index))
            for action in state[str(index)].tolist():
                if not np.all(results[index][4]):  # An environment that ignores its seed may end sooner than it did.
                    results[index] = self._play(index, action)
        self._gather(results)

    def _start(self, index: int) -> tuple[Any, ...]:
        seed = np.random.SeedSequence([self.seed, index, self.episodes[index]]).generate_state(1).item()
        self.histories[index], self.returns[index] = [], 0.0
        return self._reset(index, seed)

    def _play(self, index: int, action: Any) -> tuple[Any, ...]:
        self.histories[index].append(action)
        return self._advance(index, action)

    def _reset(self, index: int, seed: int) -> tuple[Any, ...]:
        """One environment's part of each field of a `Step`."""
        raise NotImplementedError

    def _advance(self, index: int, action: Any) -> tuple[Any, ...]:
        """The same after an action. It also adds to `returns`."""
        raise NotImplementedError

    def _gather(self, results: list[tuple[Any, ...]]) -> Step:
        step = Step._make(map(np.array, zip(*results, strict=True)))
        if not (np.isfinite(step.reward).all() and np.isfinite(step.obs).all()):
            raise InputError("The environment returned an observation or a reward that is not a finite number.")
        self.now = step._replace(reward=step.reward.astype(np.float32), elapsed=step.elapsed.astype(np.float32))
        return self.now


class HostedEnvironments(Hosted):
    def __init__(
        self, make: Callable[[], gymnasium.Env[Any, Any]], translator: Translator, size: int, seed: int, masks: bool
    ) -> None:
        self.translator, self.spaces = translator, translator.spaces
        self.envs = [make() for _ in range(size)]
        self.uses_masks = masks and not self.spaces.continuous
        self.mask_methods = [
            env.get_wrapper_attr("action_masks") for env in self.envs if env.has_wrapper_attr("action_masks")
        ]
        self.everything = np.ones(self.spaces.actions, np.bool_)
        super().__init__(size, seed)

    def _reset(self, index: int, seed: int) -> tuple[Any, ...]:
        obs, info = self.envs[index].reset(seed=seed)
        return self.translator.features(obs), self._mask(index, obs, info), 0.0, False, False, True, 1.0

    def _advance(self, index: int, action: Any) -> tuple[Any, ...]:
        obs, reward, terminated, truncated, info = self.envs[index].step(self.translator.action(action))
        self.returns[index] += (reward := np.asarray(reward, np.float64).item())
        features, ended = self.translator.features(obs), bool(terminated or truncated)
        return (
            features,
            self._mask(index, obs, info),
            reward,
            bool(terminated),
            ended,
            False,
            info.get("elapsed_hours", 1.0),
        )

    def _mask(self, index: int, obs: Any, info: dict[str, Any]) -> NDArray[np.bool_]:
        if not self.uses_masks:
            return self.everything
        mask = offered_mask(obs, info)
        if mask is None and self.mask_methods:
            mask = self.mask_methods[index]()
        return self.everything if mask is None else checked_mask(mask, self.spaces.actions)


def offered_mask(obs: Any, info: dict[str, Any]) -> Any:
    return info.get("action_mask", obs.get("action_mask") if isinstance(obs, dict) else None)


def checked_mask(mask: Any, actions: int) -> NDArray[np.bool_]:
    """A mask with nothing legal, as at the end of an episode, allows everything."""
    legal = np.array(mask, np.bool_)
    if legal.shape != (actions,):
        raise InputError(
            f"A mask must have one entry for each of the {actions:,} actions, not the shape {legal.shape}."
        )
    return legal | ~legal.any()
