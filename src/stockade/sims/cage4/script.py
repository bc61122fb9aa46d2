"""A scripted team. It reads the same view as the learners."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.sims.cage4 import view as v

_WORTH_A_RESTORE = 0.035  # the chance of an intruder, weighted by the stakes and the time left
_PATIENCE = 1.2  # in hundreds of steps, for a new scan to show that a removal worked


def scripted(obs: NDArray[Any], mask: NDArray[np.bool_], first: NDArray[np.bool_]) -> NDArray[Any]:
    """It removes each breach and restores its source. Other hosts it analyses, or else restores on suspicion."""
    rows = obs[..., : v.ROWS * v.FEATURES].reshape(*first.shape, v.ROWS, v.FEATURES)
    hosts, urgency = np.moveaxis(rows[..., 1:, :], -1, 0), np.zeros((*first.shape, v.ROWS, v.OPTIONS), np.float32)
    work, analyses = urgency[..., 1:, :], mask[..., v.OVERDUE * v.OPTIONS + v.ANALYSE, None]
    suspect = np.where(analyses, hosts[v.ROOTED], _risk(hosts) > _WORTH_A_RESTORE)
    work[..., v.RESTORE] = np.maximum(suspect * (4 + 2 * hosts[v.BREACH]), 3 * (hosts[v.ORIGIN] > 0.5))
    work[..., v.REMOVE] = (hosts[v.BREACH] > 0) * (2 + 3 * hosts[v.BREACH])
    work[..., v.ANALYSE] = 0.2 + hosts[v.DOUBT] / 10
    return np.where(mask, urgency.reshape(mask.shape), -1).argmax(-1)  # With nothing to do, the first is to sleep.


def _risk(hosts: NDArray[Any]) -> NDArray[Any]:
    outlasted = hosts[v.OUTLASTS] * np.minimum(hosts[v.SINCE_REMOVAL] / _PATIENCE, 1)
    began = hosts[v.FIRST] * hosts[v.WOKE] * np.where(hosts[v.ORIGIN] > 0.5, 1, 1 - hosts[v.UNTOUCHED])
    stake = (1 + np.maximum(hosts[v.STAKE], hosts[v.NEXT_STAKE])) * (1 - hosts[v.SERVER] / 2)
    return np.maximum(outlasted, began) * stake * (1 - hosts[v.TIME])
