"""`stockade/Defence-v0`."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from stockade.adapters.contest_env import ContestEnv, defender_space
from stockade.adapters.gymnasium import Frame, SimulatorEnv, SimulatorVectorEnv
from stockade.core.batch import Batch
from stockade.core.errors import InputError
from stockade.network.load import Source
from stockade.sims.contest.picture import COLUMNS
from stockade.sims.contest.render import render_text
from stockade.sims.contest.simulations import Attackers, Contest, contest_simulation

_AGENT = "defender_0"


class DefenceEnv(SimulatorEnv):
    """One central defender against scripted attackers.

    Observation: float32 (1 + hosts, columns): a header, and what is known of each host.
    Action: `row * 12 + order`. Action 0 waits, as does any outside the mask.
    Reward: minus the damage of the tick.
    Ending: truncated after `ticks`.
    """

    metadata = SimulatorEnv.metadata | {"render_modes": ["human", "ansi"]}
    simulation: Contest
    native_defence = True

    def __init__(
        self,
        network: Source | Sequence[Source] = "clinic",
        *,
        opponent: Any = "scripted",
        attackers: Attackers = 1,
        ticks: int | None = None,
        pool: int | None = None,
        seed: int = 0,
        step_limit: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        ticks = step_limit if ticks is None else ticks
        contest = contest_simulation(
            network, attackers=attackers, script=opponent or "scripted", ticks=ticks, pool=pool, seed=seed
        )
        super().__init__(contest, render_mode)
        self.columns, self.observation_space = COLUMNS, defender_space(contest.rows)
        self.action_space = spaces.Discrete(contest.actions)

    @property
    def hosts(self) -> list[str]:
        """The name of each row after the first, in this episode."""
        return self.simulation.territory(0, self.batch.state.tally["network"][0])

    def action(self, host: str, order: str) -> int:
        return self.simulation.order(host, order, 0, self.batch.state.tally["network"][0])

    def info(self) -> dict[str, Any]:
        return {"damage": -self.batch.buffers.returns.item()}

    def draw(self, batch: Batch, index: int, *, picture: bool) -> Frame:
        return render_text(self.simulation, batch, index)


class DefenceVectorEnv(SimulatorVectorEnv):
    single = DefenceEnv

    def __init__(self, *arguments: Any, **options: Any) -> None:
        if _has_python_parts(options):
            raise InputError("A reward, observation or opponent in Python needs vectorization_mode='sync'.")
        super().__init__(*arguments, **options)


class CustomDefenceEnv(gymnasium.Env[Any, int]):
    """The same, with a reward, an observation or an opponent written in Python."""

    metadata = DefenceEnv.metadata

    def __init__(self, network: Source | Sequence[Source] = "clinic", **options: Any) -> None:
        self.contest = contest = ContestEnv(network, side="defenders", defenders=1, **options)
        both: Any = contest.observation_space(_AGENT)
        self.observation_space, self.action_space = both["observation"], contest.action_space(_AGENT)
        self.render_mode = contest.render_mode

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self._unpack(*(each[_AGENT] for each in self.contest.reset(seed)))

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        seen, reward, terminated, truncated, info = (each[_AGENT] for each in self.contest.step({_AGENT: action}))
        obs, info = self._unpack(seen, info)
        return obs, reward, terminated, truncated, info

    def action_masks(self) -> Any:
        return self._mask.astype(np.bool_)

    def render(self) -> Any:
        return self.contest.render()

    def _unpack(self, seen: dict[str, Any], info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        self._mask = seen["action_mask"].copy()
        return seen["observation"], info | {"action_mask": seen["action_mask"]}


def defence_env(*arguments: Any, **options: Any) -> gymnasium.Env[Any, Any]:
    return (CustomDefenceEnv if _has_python_parts(options) else DefenceEnv)(*arguments, **options)


defence_env.metadata = DefenceEnv.metadata  # type: ignore[attr-defined]  # Gymnasium reads the render modes here.


def _has_python_parts(options: dict[str, Any]) -> bool:
    return callable(options.get("opponent")) or "reward" in options or "observation" in options
