"""The defenders of CAGE Challenge 4 as learners see them: through their memories, and each paid for its own zone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.adapters.native import NativeEnvironments
from stockade.core.batch import Batch
from stockade.core.protocols import Arrays, Spaces, prefixed
from stockade.sims.cage4.hindsight import HIDDEN, reveal
from stockade.sims.cage4.simulations import Cage4
from stockade.sims.cage4.tables import DEFENDERS
from stockade.sims.cage4.view import CHOICES, FEATURES, ROWS, SLEEP, UNTOLD, Watch

MEMORY_SPACES = Spaces((ROWS, FEATURES), CHOICES, agents=DEFENDERS, hidden=HIDDEN)


class MemoryLens:
    spaces = MEMORY_SPACES

    def __init__(self, simulation: Cage4, size: int, analyses: bool) -> None:
        self.watch, self.analyses = Watch(size, simulation.steps, HIDDEN), analyses

    def look(self, batch: Batch) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        io, findings = batch.buffers, batch.state.findings
        findings = findings if self.analyses else np.full(findings.shape, UNTOLD)
        rows, legal = self.watch.look(io.obs, findings, np.repeat(io.steps[:, None], DEFENDERS, 1))
        reveal(batch.state, self.watch.memory, rows)
        return rows, legal

    def play(self, batch: Batch, actions: NDArray[Any]) -> NDArray[Any]:
        """The shares add up to the team's reward, less the impacts among contractors, which nobody can prevent."""
        batch.step(self.watch.play(actions))
        return -batch.state.clock["blame"][:, :DEFENDERS]


class MemoryEnvironments(NativeEnvironments):
    """The memories are saved with the environments, so that a run resumes exactly."""

    lens: MemoryLens

    def __init__(self, simulation: Cage4, size: int, seed: int, analyses: bool = False) -> None:
        super().__init__(simulation, MemoryLens(simulation, size, analyses), size, seed)

    def stagger(self) -> None:
        """Spread the environments over an episode, so that every round of training meets every phase."""
        steps = self.batch.simulation.step_limit - 1
        starts = np.arange(self.size) * steps // self.size
        for step in range(starts[-1]):
            self.step(np.full((self.size, DEFENDERS), SLEEP))
            self.batch.reset(environments=np.flatnonzero(starts == step + 1))
            self._look(self.now.reward)

    def _arrays(self) -> Arrays:
        return super()._arrays() | prefixed("memory", self.lens.watch.memory._asdict())
