"""A scripted defender. It reads the same view as a learned one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.sims.cage2 import tables as t
from stockade.sims.cage2 import view as v
from stockade.sims.cage2.attackers import MEANDER

_VALUABLE = t.TENTHS >= 10
_DECOY_NEEDS = {"User2": 9, "Enterprise0": 3, "Enterprise1": 3, "Enterprise2": 1, "Op_Server0": 0.5}
_DECOY_NEED = np.array([_DECOY_NEEDS.get(name, 0) for name in t.HOST_NAMES])
_WELL_GUARDED = 0.3  # an exposure at which restoring a user host costs less than leaving it


def scripted(obs: NDArray[Any], mask: NDArray[np.bool_], first: NDArray[np.bool_]) -> NDArray[Any]:
    """Plays the most urgent choice that is offered."""

    def block(start: int, of: NDArray[Any] = obs) -> NDArray[Any]:
        return of[:, start : start + t.HOSTS]

    removable, root, exposure = block(v.REMOVABLE), block(v.ROOT), block(v.EXPOSURE)
    stuck, urgency = block(v.LASTING) + root, np.zeros(mask.shape, np.float32)
    # Meander never returns to a user host once it has escalated there. B_line does, unless decoys hold it off.
    stays_clean = (obs[:, v.ATTACKER + MEANDER, None] * block(v.ESCALATED) > 0.5) | (exposure < _WELL_GUARDED)
    block(v.RESTORE, urgency)[:] = np.where(_VALUABLE, 100 * stuck * (stuck > 0.3), 5 * (root > 0.7) * stays_clean)
    block(v.REMOVE, urgency)[:] = 14 * removable
    block(v.ANALYSE, urgency)[:] = np.where(_VALUABLE, 20, 2) * (stuck + removable)
    # A decoy counts only if it is there when its host is scanned.
    block(v.DECOY, urgency)[:] = _DECOY_NEED * (1 - block(v.SCANNED)) * exposure * (1 + 3 * block(v.NEXT_SCAN))
    urgency[:, v.SLEEP] = 1e-6
    return np.where(mask, urgency, -1).argmax(axis=1)
