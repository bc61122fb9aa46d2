"""The defender of CAGE Challenge 2 as a learner sees it: through its belief, and paid as the challenge scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import Batch
from stockade.core.protocols import Spaces
from stockade.sims.cage2.simulations import LENGTHS
from stockade.sims.cage2.view import CHOICES, FEATURES, Watch

BELIEF_SPACES = Spaces((FEATURES,), CHOICES)


class BeliefLens:
    spaces = BELIEF_SPACES

    def __init__(self, size: int) -> None:
        self.watch = Watch(size)

    def look(self, batch: Batch) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        return self.watch.look(batch.buffers.obs[:, 0], batch.buffers.steps == 0)

    def play(self, batch: Batch, actions: NDArray[Any]) -> NDArray[Any]:
        """The challenge adds up episodes of several lengths, so an early step counts several times."""
        io = batch.step(self.watch.play(actions))
        return io.rewards[:, 0] * (len(LENGTHS) - np.searchsorted(LENGTHS[:-1], io.steps))
