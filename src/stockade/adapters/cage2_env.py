"""`stockade/Cage2-v0`."""

from typing import Any

import numpy as np
from gymnasium import spaces

from stockade.adapters.gymnasium import Frame, SimulatorEnv, SimulatorVectorEnv
from stockade.core.batch import Batch
from stockade.core.errors import one_of
from stockade.sims.cage2 import tables as t
from stockade.sims.cage2.simulations import LENGTHS, MIXED, cage2_simulation

_ACTIVITIES = {t.SCAN: "scan", t.EXPLOIT: "exploit"}
_ALERTS = {t.UNKNOWN: "unknown", t.BREACHED: "user", t.PRIVILEGED: "privileged"}


class Cage2Env(SimulatorEnv):
    """The defender of CAGE Challenge 2, as CybORG's `ChallengeWrapper` presents it.

    Observation: 52 bits as float32. Each host has two for its activity in the last step, and two for its alert.
    Action: one of the 145 in `action_names`. All are always allowed.
    Reward: minus the worth of the hosts where the attacker has root, 10 while the service is down, and 1 a restore.
    Ending: truncated after `steps`, or after `step_limit`, which is the other environments' name for it.
    """

    metadata = SimulatorEnv.metadata | {"render_modes": ["human", "ansi"]}
    hosts, action_names = t.HOST_NAMES, t.ACTION_NAMES

    def __init__(
        self,
        red: str = MIXED,
        steps: int = LENGTHS[-1],
        *,
        step_limit: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(cage2_simulation(red, steps if step_limit is None else step_limit), render_mode)
        self.observation_space = spaces.Box(0, 1, (t.OBS_SIZE,), np.float32)
        self.action_space: Any = spaces.Discrete(t.ACTIONS)

    def action(self, name: str) -> int:
        """The number of an action such as `Restore User1`."""
        return one_of("action", name, t.ACTION_NAMES)

    def draw(self, batch: Batch, index: int, *, picture: bool) -> Frame:
        """Only what the defender sees."""
        io = batch.buffers
        lines = [f"step {io.steps[index]}, return {io.returns[index, 0]:z.1f}"]
        for name, (activity, alert) in zip(t.HOST_NAMES, io.obs[index].reshape(-1, 2, 2) @ (2, 1), strict=True):
            if activity or alert:
                lines.append(
                    f"{name}: activity {_ACTIVITIES.get(activity, 'none')}, alert {_ALERTS.get(alert, 'none')}"
                )
        return "\n".join(lines)


class Cage2VectorEnv(SimulatorVectorEnv):
    single = Cage2Env
