"""Stockade's PettingZoo environments, by name."""

from typing import Any

from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec

from stockade.adapters.cage4_env import Cage4Env
from stockade.core.errors import one_of
from stockade.experiments.contests import contest_env

_MAKERS: dict[str, Any] = {"contest": contest_env, "cage4": Cage4Env}


def parallel_env(name: str, **options: Any) -> ParallelEnv[str, Any, Any]:
    """All agents act at once."""
    one_of("environment", name, list(_MAKERS))
    return _MAKERS[name](**options)


def aec_env(name: str, **options: Any) -> AECEnv[str, Any, Any]:
    """Agents choose in turn, and the tick is played when the last has chosen. Nobody sees an earlier choice."""
    return parallel_to_aec(parallel_env(name, **options))
