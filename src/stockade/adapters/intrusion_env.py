"""What the two attack environments share."""

import functools
from typing import Any

from stockade.adapters.gymnasium import Frame, SimulatorEnv
from stockade.core.batch import Batch
from stockade.sims.intrusion.render import render_picture, render_text
from stockade.sims.intrusion.simulations import Intrusion


class IntrusionEnv(SimulatorEnv):
    simulation: Intrusion

    def goal_reached(self, state: Any = None) -> bool:
        """Whether every target is taken, now or in a copied state."""
        return bool(self.batch.started and (state or self.batch).state.episodes["targets_left"][0] == 0)

    def draw(self, batch: Batch, index: int, *, picture: bool) -> Frame:
        return (render_picture if picture else render_text)(self.simulation, batch.state, index)

    @functools.cached_property
    def _last(self) -> tuple[Any, ...]:
        """Views of the last outcome, host and move, whether it was a wait, the network, and the reward's parts."""
        state = self.batch.state
        seat = [state.seats[name][0].data for name in ("outcome", "host", "move", "waited")]
        return (*seat, state.episodes["network"].data, self.batch.buffers.parts[0, 0].data)
