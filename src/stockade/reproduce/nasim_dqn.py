"""NASim's own DQN agent, as settings for Stockade's: its network, its raw observations, and no masks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.adapters.native import NativeEnvironments, PlainLens
from stockade.core.batch import Batch, Simulation
from stockade.core.protocols import Arrays, Spaces
from stockade.experiments.policy import StoredPolicy
from stockade.experiments.tasks import Task
from stockade.learn.settings import DQNSettings, Settings
from stockade.sims.intrusion.simulations import Intrusion

_ENVS, _ROLLOUT = 16, 8

# One departure: the squared error. With its own Huber loss, NASim's agent does not learn the paper's network.
SETTINGS = DQNSettings(
    horizon=200_000,  # Exploration falls over half of it.
    exploration_start=0.95,
    exploration_end=0.05,
    envs=_ENVS,
    rollout=_ROLLOUT,
    updates=_ENVS * _ROLLOUT,  # one for each step
    batch=32,
    capacity=10_000,
    warm_up=1,
    n_step=1,
    rate=1e-3,
    final_rate=1.0,
    most_gradient=0.0,
    target_rate=0.0,
    target_period=1_000,
    double=False,
    duelling=False,
    masks=False,
)


class RawTask(Task):
    """Columns that are always zero are left out, which changes nothing that a network computes or learns."""

    def __init__(self, simulation: Intrusion) -> None:
        self.simulation = simulation
        rows = simulation.tables.rows[0]
        self.columns = np.flatnonzero(np.vstack([rows != 0, np.arange(rows.shape[1]) < 4]))  # and the last result

    def interface(self, settings: Settings) -> dict[str, Any]:
        return {}

    def environments(
        self, interface: Any, settings: Settings, size: int, seed: int, training: bool
    ) -> NativeEnvironments:
        assert self.simulation
        return NativeEnvironments(self.simulation, _RawLens(self.simulation, self.columns), size, seed)

    def untrained(self, seed: int) -> StoredPolicy:
        """Weights drawn as PyTorch draws them, for the whole observation."""
        assert self.simulation
        chance, weights = np.random.default_rng(seed), Arrays()
        sizes = [len(self.columns), *[SETTINGS.width] * SETTINGS.depth, self.simulation.actions]
        for layer, fan_in in enumerate([self.simulation.obs_shape[0], *sizes[1:-1]]):
            for name, shape in (("weights", sizes[layer : layer + 2]), ("bias", sizes[layer + 1 : layer + 2])):
                weights[f"body.actor.layers.{layer}.{name}"] = (chance.uniform(-1, 1, shape) / fan_in**0.5).astype(
                    np.float32
                )
        return StoredPolicy("dqn", SETTINGS, {}, 0, weights)


class _RawLens(PlainLens):
    def __init__(self, simulation: Simulation, columns: NDArray[np.int64]) -> None:
        self.columns, self.spaces = columns, Spaces((len(columns),), simulation.actions)

    def look(self, batch: Batch) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        return batch.buffers.obs[:, 0].take(self.columns, axis=1), np.ones((batch.size, self.spaces.actions), np.bool_)
