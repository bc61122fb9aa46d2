"""`stockade/Attack-v0`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from stockade.adapters.gymnasium import SimulatorVectorEnv
from stockade.adapters.intrusion_env import IntrusionEnv
from stockade.network.load import Source
from stockade.sims.intrusion.observe_attack import DEPTH, ZONE, column_names
from stockade.sims.intrusion.simulations import attack_simulation
from stockade.sims.intrusion.state import OUTCOMES


class AttackEnv(IntrusionEnv):
    """A blind attacker on any network.

    Observation: float32 (hosts, columns), all that the attacker has found out. `columns` names the columns.
    Action: `host * len(moves) + move`.
    Reward: a host's value at root, plus any discovery value, less the move's cost.
    Ending: terminated when every target is taken or no move is left; truncated at the step limit.
    """

    def __init__(
        self,
        network: Source | Sequence[Source] = "clinic",
        *,
        pool: int | None = None,
        seed: int = 0,
        step_limit: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        simulation = attack_simulation(network, pool=pool, seed=seed, step_limit=step_limit)
        super().__init__(simulation, render_mode)
        self.moves, self.columns = simulation.words.moves, column_names(simulation.words)
        high = np.ones(simulation.obs_shape, np.float32)
        high[:, ZONE : DEPTH + 1] = simulation.words.hosts + 1
        self.observation_space = spaces.Box(-1, high, dtype=np.float32)
        self.action_space = spaces.Discrete(simulation.actions)

    @property
    def hosts(self) -> list[str]:
        """The name of each row in this episode."""
        return list(self.simulation.networks[self.batch.state.episodes["network"][0]].hosts)

    def action(self, host: str, move: str) -> int:
        return self.simulation.action(host, move, self.batch.state.episodes["network"][0])

    def info(self) -> dict[str, Any]:
        outcome, _, _, _, _, (value, discovery, cost) = self._last
        return {"outcome": OUTCOMES[outcome[0]], "value": value, "discovery": discovery, "cost": -cost}


class AttackVectorEnv(SimulatorVectorEnv):
    single = AttackEnv
