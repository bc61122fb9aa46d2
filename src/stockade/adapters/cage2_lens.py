"""The defender of CAGE Challenge 2 as a learner sees it: through its belief, and paid as the challenge scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.adapters.native import NativeEnvironments
from stockade.core.batch import Batch, Simulation
from stockade.core.protocols import Arrays, Spaces, Step, prefixed
from stockade.sims.cage2.simulations import LENGTHS
from stockade.sims.cage2.view import CHOICES, FEATURES, Watch

BELIEF_SPACES = Spaces((FEATURES,), CHOICES)


class BeliefLens:
    spaces = BELIEF_SPACES

    def __init__(self, size: int) -> None:
        self.watch = Watch(size)

    def look(self, batch: Batch) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        return self.watch.look(batch.buffers.obs[:, 0], batch.buffers.steps)

    def play(self, batch: Batch, actions: NDArray[Any]) -> NDArray[Any]:
        """The challenge adds up episodes of several lengths, so an early step counts several times."""
        io = batch.step(self.watch.play(actions))
        return io.rewards[:, 0] * (len(LENGTHS) - np.searchsorted(LENGTHS[:-1], io.steps))


class BeliefEnvironments(NativeEnvironments):
    """The beliefs are saved with the environments, so that a run resumes exactly."""

    lens: BeliefLens

    def __init__(self, simulation: Simulation, size: int, seed: int) -> None:
        super().__init__(simulation, BeliefLens(size), size, seed)

    def _arrays(self) -> Arrays:
        return super()._arrays() | prefixed("belief", self.lens.watch.belief._asdict())

    def _look(self, reward: NDArray[Any]) -> Step:
        """Nothing is scored after the longest episode, so a sacrifice must repay itself by then."""
        now = super()._look(reward)
        self.now = now._replace(terminated=now.ended & (self.batch.buffers.steps == LENGTHS[-1]))
        return self.now
