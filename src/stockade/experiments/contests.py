"""`contest` with its opponent given by name."""

import os
from typing import Any

from stockade.adapters.contest_env import ContestEnv
from stockade.core.errors import InputError
from stockade.experiments.contest_policy import SCRIPTED_DEFENDERS, DefenderPolicy
from stockade.experiments.policy import Policy, TeamPolicy, load_policy
from stockade.sims.contest.scripts import SCRIPTS


def contest_env(*, side: str = "both", opponent: Any = None, **options: Any) -> ContestEnv:
    if side == "attackers" and (opponent is None or (isinstance(opponent, str) and opponent in SCRIPTED_DEFENDERS)):
        opponent = DefenderPolicy(SCRIPTED_DEFENDERS[opponent or "playbook"])
    elif isinstance(opponent, str | os.PathLike) and (side == "attackers" or _is_stored(opponent)):
        opponent = load_policy(opponent)
    if isinstance(opponent, TeamPolicy):
        opponent = _Playing(opponent)
    elif isinstance(opponent, Policy) and not (side == "attackers" and callable(opponent)):
        seats = "defenders" if side == "attackers" else "attackers"
        raise InputError(f"That policy cannot play the {seats} of a contest. Train one with side={seats}.")
    return ContestEnv(side=side, opponent=opponent, **options)


def _is_stored(opponent: str | os.PathLike[str]) -> bool:
    return opponent not in SCRIPTS and os.path.lexists(opponent)


class _Playing:
    """A team's policy as an opponent."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    def reset(self, seed: int) -> None:
        self.policy.reset(seed)

    def __call__(self, agent: str, seen: dict[str, Any]) -> int:
        return self.policy.act(seen, agent=agent)
