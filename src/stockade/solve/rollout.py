"""Rollout planning for Recovery: try each promising job, let simple policies carry on, and keep what does best."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import Batch
from stockade.sims.recovery import tables as t
from stockade.sims.recovery.policies import redraw_all, score_all
from stockade.sims.recovery.simulations import Recovery, begun, run_on

OWN_CHOICE = -1


class Rollout:
    """With fixed times and no exploits one sample is exact, and the result is never worse than any of `scorers`."""

    def __init__(
        self, simulation: Recovery, scorers: NDArray[np.void], jobs: int, samples: int, hours: float, threads: int = 1
    ) -> None:
        self.scorers, self.samples, self.hours, self.jobs = scorers, samples, hours, jobs
        self.horizon, self.wait = simulation.tables.info["horizon"], simulation.actions - t.KINDS
        self.info = np.array([simulation.tables.info])[0]  # a copy, whose horizon moves
        own = replace(simulation, tables=simulation.tables._replace(info=self.info))
        self.batch = begun(own, range(len(scorers) * (jobs + 2) * samples), threads)
        self.scores, self.leader = np.zeros(self.wait), 0

    def choose(self, live: Batch, seed: int, *, compare_only: bool = False) -> int:
        """An action for the first environment, or `OWN_CHOICE` for that of the policy `leader`, which this updates."""
        batch, count = self.batch, len(self.scorers)
        score_all(live.simulation.tables, live.state, live.buffers, self.scorers[-1], self.scores)
        top = [
            each
            for each in np.argsort(-self.scores, kind="stable")[: self.jobs].tolist()
            if self.scores[each] > -np.inf
        ]
        actions = (
            [OWN_CHOICE] if compare_only else [OWN_CHOICE, *top, *[self.wait] * int(live.buffers.mask[0, 0, self.wait])]
        )
        used = len(actions) * count * self.samples
        batch.restore(live.snapshot(0))
        batch.seed([seed + env % self.samples for env in range(batch.size)])
        if self.samples > 1:
            redraw_all(batch.simulation.tables, batch.state, batch.buffers)
        self.info["horizon"] = min(self.horizon, live.state.clock["now"][0] + self.hours)
        batch.state.clock["now"][used:] = np.inf
        batch.buffers.actions[:used, 0] = np.repeat(actions, count * self.samples)
        run_on(batch, np.resize(self.scorers.repeat(self.samples), batch.size))
        risks = batch.state.clock["risk"][:used].reshape(len(actions) * count, self.samples)
        gains = risks[self.leader] - risks
        # A rival must win by more than luck would give it, and more than rounding.
        margin = 1.5 * gains.std(axis=1) / np.sqrt(max(1, self.samples - 1)) + 1e-10 * risks[self.leader].mean()
        best = int((gains.mean(axis=1) - margin).argmax())
        action, self.leader = divmod(best if gains[best].mean() > margin[best] else self.leader, count)
        return actions[action]

    def advance(self, live: Batch, action: int) -> int:
        """Play one decision, and return its action."""
        live.buffers.actions[:] = action
        run_on(live, self.scorers[[self.leader]], decisions=1)
        return live.buffers.actions.item()
