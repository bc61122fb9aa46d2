"""One of Stockade's simulators as `Environments` for a learner."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import Batch, Simulation
from stockade.core.driver import Autoreset
from stockade.core.protocols import Arrays, Spaces, Step, fill_from, plain, prefixed


class Lens(Protocol):
    """What a learner sees of a batch, and how it is paid."""

    spaces: Spaces

    def look(self, batch: Batch) -> tuple[NDArray[Any], NDArray[np.bool_]]: ...

    def play(self, batch: Batch, actions: NDArray[Any]) -> NDArray[Any]:
        """Step the batch with actions chosen from the last look, and return the reward."""


class PlainLens:
    def __init__(self, simulation: Simulation) -> None:
        self.spaces = Spaces((int(np.prod(simulation.obs_shape)),), simulation.actions)

    def look(self, batch: Batch) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        return batch.buffers.obs[:, 0].copy(), batch.buffers.mask[:, 0].copy()

    def play(self, batch: Batch, actions: NDArray[Any]) -> NDArray[Any]:
        return batch.step(actions).rewards[:, 0]


class NativeEnvironments:
    def __init__(self, simulation: Simulation, lens: Lens, size: int, seed: int, threads: int = 1) -> None:
        self.batch = Batch(simulation, size, threads=threads, autoreset=Autoreset.NEXT_STEP)
        self.lens, self.spaces, self.size = lens, lens.spaces, size
        self.returns = self.batch.reset(seed).returns[:, 0]
        self._look(np.zeros((size, self.spaces.agents) if self.spaces.agents else size))

    def step(self, actions: NDArray[Any]) -> Step:
        return self._look(self.lens.play(self.batch, actions))

    def state(self) -> Arrays:
        return plain(self._arrays()) | {"reward": self.now.reward}

    def restore(self, state: Arrays) -> None:
        fill_from(state, self._arrays())
        self._look(state["reward"])

    def _arrays(self) -> Arrays:
        return prefixed("state", self.batch.state._asdict()) | prefixed("buffers", self.batch.buffers._asdict())

    def _look(self, reward: NDArray[Any]) -> Step:
        io = self.batch.buffers
        ended, first = io.terminated | io.truncated, io.steps == 0
        outcome: list[Any] = [io.terminated.copy(), ended, first, io.elapsed.astype(np.float32)]
        if self.spaces.agents:
            outcome = [np.repeat(each[:, None], self.spaces.agents, 1) for each in outcome]
        obs, mask = self.lens.look(self.batch)
        self.now = Step(obs, mask, reward.astype(np.float32), *outcome)
        return self.now
