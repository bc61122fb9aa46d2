"""The defenders of a contest as a learner sees them: through the size-free view, paid in units of the mean target."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import Batch
from stockade.core.protocols import Spaces
from stockade.sims.contest import view
from stockade.sims.contest.simulations import Contest
from stockade.sims.contest.tables import KINDS


def defender_spaces(team: int) -> Spaces:
    """A `team` of 0 is a lone agent, for the learners that have no axis of agents."""
    return Spaces((view.ROWS, view.FEATURES), view.ROWS * KINDS, agents=team, hidden=view.HIDDEN * bool(team))


def shown(seen: view.View, spaces: Spaces) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Without an axis of agents, each defender counts as an environment."""
    if spaces.agents:
        return seen.obs, seen.mask
    return seen.obs[..., : spaces.features].reshape(-1, *spaces.obs_shape), seen.mask.reshape(-1, spaces.actions)


class ContestLens:
    def __init__(self, simulation: Contest, *, team: bool = True) -> None:
        self.simulation, self.spaces = simulation, defender_spaces(simulation.defenders * team)

    def look(self, batch: Batch) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        self.view = view.view_of(batch.buffers.obs, batch.buffers.mask, self.simulation.rows)
        view.reveal(self.simulation.tables, batch.state, batch.buffers.obs, self.view)
        return shown(self.view, self.spaces)

    def play(self, batch: Batch, actions: NDArray[Any]) -> NDArray[Any]:
        units = self.simulation.tables.grounds.terms["unit"][batch.state.tally["network"]]
        return (batch.step(self.view.actions(actions)).rewards / units[:, None]).reshape(actions.shape)
