"""The tabular agent as a `Learner` and as an `Actor`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import Batch, new_buffers
from stockade.core.driver import choose_kernel
from stockade.core.protocols import Arrays, Environments, Round, fill_from, plain, prefixed, under
from stockade.learn.settings import TabularSettings
from stockade.learn.tabular import TABULAR, new_table


class TableLearner:
    def __init__(self, actions: int, settings: TabularSettings) -> None:
        self.table = new_table(settings, 1, actions)

    def weights(self, least_visits: int = 0) -> Arrays:
        """The states in order, and their action values. An action that was never tried has none."""
        table = self.table
        slots = np.flatnonzero(table.rows[0])
        slots = slots[table.visits[0, table.rows[0, slots]].sum(axis=(1, 2)) >= least_visits]
        slots = slots[np.argsort(table.keys[0, slots])]
        rows = table.rows[0, slots]
        values = table.values[0, rows].mean(axis=1) + np.float32(table.learner["initial_value"][0])
        return {"keys": table.keys[0, slots], "values": np.where(table.visits[0, rows].any(axis=1), values, -np.inf)}

    def state(self) -> Arrays:
        table, used = self.table, self.table.learner["rows"][0] + 1
        return plain(table._replace(values=table.values[:, :used], visits=table.visits[:, :used])._asdict())

    def restore(self, state: Arrays) -> None:
        fill_from(state, self.table._asdict())


class CompiledTableLearner(TableLearner):
    """On one of Stockade's simulators, with no Python in the loop."""

    def __init__(self, batch: Batch, settings: TabularSettings) -> None:
        super().__init__(batch.simulation.actions, settings)
        self.batch, self.round_steps = batch, max(1000, settings.horizon // 100)

    def learn(self, steps: int, chance: np.random.Generator) -> Round:
        learner = self.table.learner
        learner["episodes"] = learner["total_return"] = 0
        learner["steps"] = steps
        self.batch.seed(int(chance.integers(2**62)))
        self.batch.play(TABULAR, self.table, self.round_steps)
        return Round(learner["steps"].item() - steps, learner["episodes"].item(), learner["total_return"].item())


class HostedTableLearner(TableLearner):
    """On one environment that Python steps, whose observation is a key."""

    def __init__(self, environments: Environments, settings: TabularSettings) -> None:
        super().__init__(environments.spaces.actions, settings)
        self.environments, self.io = environments, new_buffers(1, 1, environments.spaces.actions, 0, 0)

    def learn(self, steps: int, chance: np.random.Generator) -> Round:
        io, tally, choose = self.io, Round(), choose_kernel(TABULAR)
        io.dice[:] = chance.integers(2**63)
        for _ in range(1000):
            now = self.environments.now
            io.keys[:], io.mask[:], io.rewards[:] = now.obs, now.mask, now.reward
            io.terminated[:], io.steps[:], io.elapsed[:] = now.terminated, ~now.first, now.elapsed
            choose(None, None, io, self.table, 0, 1)
            tally.play(self.environments, io.actions[:, 0])
        return tally

    def state(self) -> Arrays:
        return super().state() | prefixed("environments", self.environments.state())

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        self.environments.restore(under("environments", state))


class TableActor:
    """Plays the legal action of highest value, or any legal action where none has been tried."""

    def __init__(self, weights: Arrays) -> None:
        self.keys, self.values, self.chance = weights["keys"], weights["values"], np.random.default_rng(0)

    def __call__(self, obs: NDArray[Any], mask: NDArray[np.bool_], first: NDArray[np.bool_]) -> NDArray[Any]:
        rows = np.minimum(np.searchsorted(self.keys, obs[:, 0]), len(self.keys) - 1)
        values = np.where(mask & (self.keys[rows] == obs[:, 0])[:, None], self.values[rows], -np.inf)
        best = mask & (values == values.max(axis=1, keepdims=True))
        return (best * (1 + self.chance.random(best.shape))).argmax(axis=1)
