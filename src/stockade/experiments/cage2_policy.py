"""Defenders of CAGE Challenge 2 that keep a belief, played one observation at a time."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.adapters.cage2_env import Cage2Env
from stockade.adapters.hosted import checked_mask
from stockade.core.errors import InputError
from stockade.core.protocols import Actor
from stockade.experiments.challenge_tasks import CAGE2_VIEW
from stockade.experiments.policy import Policy, StoredPolicy
from stockade.sims.cage2.tables import ACTIONS, OBS_SIZE
from stockade.sims.cage2.view import Watch

_SURPRISED = (
    "None of the challenge's attackers explains this observation, so the policy may defend badly. "
    "Call reset() before each episode, and play every action that act() returns."
)


class Cage2Policy(Policy):
    """It takes the 52 bits and returns one of the 145 actions, here or in CybORG. It needs no mask."""

    _senses: Any

    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        self._first, self._senses = np.ones(1, np.bool_), _BeliefSenses()


class _BeliefSenses:
    def __init__(self) -> None:
        self.watch, self.steps, self.warned = Watch(1), np.zeros(1, np.int64), False

    def sense(self, obs: Any, mask: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        bits = np.asarray(obs, object)
        if bits.shape != (OBS_SIZE,) or not all(bit in (0, 1) for bit in bits):
            raise InputError(f"This is not an observation of CAGE Challenge 2, which is {OBS_SIZE} zeros and ones.")
        if mask is not None and not checked_mask(mask, ACTIONS).all():
            raise InputError("The challenge allows every action, so this policy cannot keep to a mask. Leave it out.")
        seen = self.watch.look(bits.astype(np.float32)[None], self.steps)
        if self.watch.belief.tally["surprises"].item() and not self.warned:
            self.warned = True
            warnings.warn(_SURPRISED, RuntimeWarning, stacklevel=3)
        return seen

    def action(self, chosen: NDArray[Any]) -> int:
        self.steps += 1
        return self.watch.play(chosen).item()


def cage2_policy(stored: StoredPolicy | None, env: Any) -> Cage2Policy:
    """With nothing stored, the script."""
    if env is not None and not isinstance(getattr(env, "unwrapped", None), Cage2Env):
        raise InputError("The policy is for stockade/Cage2-v0. To play it in CybORG, leave out `env`.")
    policy = Cage2Policy(CAGE2_VIEW.actor(stored, None))
    if stored:
        policy.stored = stored
    return policy
