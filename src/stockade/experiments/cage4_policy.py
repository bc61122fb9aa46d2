"""Teams of CAGE Challenge 4 that keep a memory, played one observation at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.adapters.cage4_env import Cage4Env
from stockade.core.errors import InputError, whole_number
from stockade.experiments.challenge_tasks import CAGE4_ANALYST, CAGE4_VIEW
from stockade.experiments.policy import StoredPolicy, TeamPolicy
from stockade.sims.cage4 import tables as t
from stockade.sims.cage4.view import UNTOLD, Watch


class Cage4Policy(TeamPolicy):
    """It takes the challenge's observations, padded or not, and returns its actions, here or in CybORG.

    With nothing stored it is the script. It needs no masks, and reads none.
    """

    _team: Any

    def __init__(self, stored: StoredPolicy | None, env: Any = None, seed: int | None = 0) -> None:
        inner = getattr(env, "unwrapped", None)
        if env is not None and not isinstance(inner, Cage4Env):
            raise InputError('The policy is for parallel_env("cage4"). To play it in CybORG, leave out `env`.')
        self._stored, self._steps = stored, inner.simulation.steps if inner else t.STEPS
        self._analyses = stored.interface == CAGE4_ANALYST.interface if stored else None
        if stored:
            self.stored = stored
        self._view = CAGE4_ANALYST if self._analyses else CAGE4_VIEW
        self._actor = self._view.actor(stored, None)
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self._actor = self._view.actor(self._stored, whole_number("seed", seed, 0))
        self._team = _MemorySenses(self._steps, self._analyses)
        self._first = self._team.first

    def act(self, obs: Any, mask: Any = None, *, agent: Any = None) -> Any:
        """A lone observation needs no `agent`, because it names its subnet."""
        if agent is None and isinstance(obs, np.ndarray) and obs.ndim == 1 and len(obs) > t.SUBNETS:
            agent = t.AGENT_NAMES[obs[1 + t.ZONE_SUBNETS[:, 0]].argmax()]
        return super().act(obs, mask, agent=agent)


class _MemorySenses:
    """Each defender counts its own steps, so they can be asked together or in turn."""

    names = t.AGENT_NAMES

    def __init__(self, steps: int, analyses: bool | None) -> None:
        """With None, findings are used where they are given."""
        self.analyses, self.findings = analyses, np.full((1, t.DEFENDERS), UNTOLD)
        self.watch, self.now = Watch(1, steps), np.full((1, t.DEFENDERS), -1)
        self.first = np.ones((1, t.DEFENDERS), np.bool_)
        self.obs = np.zeros((1, t.DEFENDERS, t.OBS_SIZE), np.float32)

    def sense(self, seen: Mapping[int, tuple[Any, Any]]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        checked = {seat: _observation(seat, obs) for seat, (obs, _) in seen.items()}
        if self.analyses and any(found == UNTOLD for _, found in checked.values()):
            raise InputError(
                "This team needs the findings of its analyses. Make the environment with analyses=True, "
                "or pass CybORG's observations through stockade.with_findings."
            )
        for seat, (obs, found) in checked.items():
            # The challenge's scoring never says that an episode has begun, but the phase goes back.
            self.now[0, seat] = 0 if obs[0] < self.obs[0, seat, 0] else self.now[0, seat] + 1
            self.obs[0, seat, : len(obs)], self.first[0, seat] = obs, self.now[0, seat] == 0
            self.findings[0, seat] = UNTOLD if self.analyses is False else found
        rows, legal = self.watch.look(self.obs, self.findings, np.maximum(self.now, 0))
        return rows[0], legal[0]

    def action(self, seat: int, chosen: int) -> int:
        return self.watch.play_one(seat, chosen)


def _observation(seat: int, given: Any) -> tuple[NDArray[Any], int]:
    """And any finding that follows it."""
    try:
        obs = np.asarray(given)
    except ValueError:  # It is ragged.
        obs = np.zeros(0)
    found = UNTOLD
    if obs.shape in ((t.OBS_SIZES[seat] + 1,), (t.OBS_SIZE + 1,)) and obs[-1] in range(2 ** len(t.FILES)):
        obs, found = obs[:-1], int(obs[-1])
    if not (
        obs.shape in ((t.OBS_SIZES[seat],), (t.OBS_SIZE,))
        and obs.dtype.kind in "biuf"
        and obs[0] in range(t.PHASES)
        and (obs[1:] == (obs[1:] != 0)).all()
        and obs[1 + t.ZONE_SUBNETS[seat, 0]]
    ):
        raise InputError(
            f"This is not an observation of {t.AGENT_NAMES[seat]} in CAGE Challenge 4, which is the phase and then "
            f"{t.OBS_SIZES[seat] - 1} zeros and ones that begin with its subnet."
        )
    return obs, found
