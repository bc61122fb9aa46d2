"""Playing a frozen policy."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.protocols import Actor, Environments, for_all

Watcher = Callable[[NDArray[np.bool_]], None]
"""Called after each step, with the environments whose first episode took that step."""


def play_once(environments: Environments, actor: Actor, watch: Watcher | None = None) -> NDArray[np.float64]:
    """The true return of each environment's first episode. Taking the first to end would favour short ones."""
    running, returns = np.ones(environments.size, np.bool_), np.zeros(environments.size)
    while running.any():
        now = environments.now
        ended = for_all(environments.step(actor(now.obs, now.mask, now.first)).ended)
        returns[running] = environments.returns[running]
        if watch:
            watch(running)
        running = running & ~ended
    return returns


class RandomActor:
    def __init__(self, seed: int, *, continuous: bool) -> None:
        self.chance, self.continuous = np.random.default_rng(seed), continuous

    def __call__(self, obs: NDArray[Any], mask: NDArray[np.bool_], first: NDArray[np.bool_]) -> NDArray[Any]:
        rolls = self.chance.uniform(-1, 1, mask.shape)
        return rolls if self.continuous else np.where(mask, rolls, -2).argmax(axis=-1)
