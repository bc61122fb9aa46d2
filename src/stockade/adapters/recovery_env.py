"""`stockade/Recovery-v0`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from stockade.adapters.gymnasium import Frame, SimulatorEnv, SimulatorVectorEnv
from stockade.core.batch import Batch
from stockade.core.errors import one_of, whole_number
from stockade.network.assets import Assets
from stockade.network.incident import CONDITIONS, IncidentSource, load_incident
from stockade.network.load import Source, load_network
from stockade.sims.recovery import tables as t
from stockade.sims.recovery.observe import COLUMNS
from stockade.sims.recovery.simulations import EVERY_ACTION, YEAR, Estate


class RecoveryEnv(SimulatorEnv):
    """Whoever gives the staff their next jobs.

    Observation: float32 (assets + 1, columns). The last row holds the free share of the staff, and both damages.
    Action: `asset * 4 + kind`, for fix, patch, isolate and reconnect. `wait` waits, as does any illegal action.
    Reward: minus the integral of risk until the next decision, or with `reward="drop"` the fall in risk.
    Ending: terminated after `hours`, or once an incident is cleared.
    """

    metadata = SimulatorEnv.metadata | {"render_modes": ["human", "ansi"]}

    def __init__(
        self,
        network: Source = "clinic",
        *,
        incident: IncidentSource | None = None,
        staff: int | None = None,
        hours: float = YEAR,
        actions: Sequence[str] = EVERY_ACTION,
        reward: str = "integral",
        discount: float = 1.0,
        seed: int = 0,
        step_limit: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        estate = Estate(Assets(load_network(network, seed=seed)))
        scenario = estate.usual if incident is None else estate.after(load_incident(incident, estate.assets))
        options: dict[str, Any] = {"hours": hours, "actions": actions, "reward": reward, "discount": discount}
        simulation = estate.simulation(
            replace(scenario, **options, staff=scenario.staff if staff is None else staff), observed=True
        )
        if step_limit is not None:
            simulation = replace(
                simulation, step_limit=whole_number("step_limit", step_limit, 1, simulation.step_limit)
            )
        super().__init__(simulation, render_mode)
        self.assets, self.columns, self.wait = estate.assets.names, COLUMNS, simulation.actions - t.KINDS
        high = np.ones(simulation.obs_shape, np.float32)
        high[-1, 1:3] = len(self.assets) + 1
        self.observation_space = spaces.Box(0, high + 1e-3, dtype=np.float32)
        self.action_space = spaces.Discrete(simulation.actions)

    def action(self, asset: str, kind: str) -> int:
        return one_of("asset", asset, self.assets) * t.KINDS + one_of("action", kind, t.ACTIONS)

    def info(self) -> dict[str, Any]:
        clock = self.batch.state.clock
        return {
            "elapsed_hours": self.batch.buffers.elapsed.item(),
            "hours": clock["now"].item(),
            "risk": clock["risk"].item(),
        }

    def vector_info(self, batch: Batch) -> dict[str, Any]:
        return {"elapsed_hours": batch.buffers.elapsed.copy(), "_elapsed_hours": np.ones(batch.size, np.bool_)}

    def draw(self, batch: Batch, index: int, *, picture: bool) -> Frame:
        clock, lines = batch.state.clock[index], []
        for name, status in zip(self.assets, batch.state.assets[index], strict=False):
            words = [word for bit, word in enumerate(CONDITIONS) if status["flags"] >> bit & 1]
            lines += [f"{name}: {', '.join(words + ['in hand'] * int(status['busy']))}"] * bool(words)
        return "\n".join([f"hour {clock['now']:,.1f}, {clock['free']} free, risk so far {clock['risk']:,.2f}", *lines])


class RecoveryVectorEnv(SimulatorVectorEnv):
    single = RecoveryEnv
