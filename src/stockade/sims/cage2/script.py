"""A scripted defender. It reads the same view as a learned one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.sims.cage2 import tables as t
from stockade.sims.cage2 import view as v
from stockade.sims.cage2.attackers import MEANDER

_VALUABLE = t.TENTHS >= 10


def scripted(obs: NDArray[Any], mask: NDArray[np.bool_], first: NDArray[np.bool_]) -> NDArray[Any]:
    """Plays the most urgent choice that is offered."""

    def block(start: int) -> NDArray[Any]:
        return obs[:, start : start + t.HOSTS]

    stuck, meander = block(v.LASTING) + block(v.ROOT), obs[:, v.ATTACKER + MEANDER, None]
    held = stuck + block(v.REMOVABLE)
    urgency = np.zeros(mask.shape, np.float32)
    # Meander never returns to a user host once it has escalated there. B_line always does, so it is left its own.
    abandoned = meander * block(v.ROOT) * block(v.ESCALATED)
    urgency[:, v.RESTORE : v.RESTORE + t.HOSTS] = np.where(
        _VALUABLE, 100 * stuck * (stuck > 0.3), 5 * (abandoned > 0.5)
    )
    urgency[:, v.REMOVE : v.REMOVE + t.HOSTS] = 4 * block(v.REMOVABLE)
    urgency[:, v.ANALYSE : v.ANALYSE + t.HOSTS] = np.where(_VALUABLE, 20, 2) * held
    # A decoy counts only once it has been scanned.
    unseen = (1 - block(v.SCANNED)) * block(v.EXPOSURE)
    urgency[:, v.DECOY : v.DECOY + t.HOSTS] = unseen * (_NEED + 8 * block(v.NEXT_SCAN) * (_NEED > 0))
    urgency[:, v.SLEEP] = 1e-6
    return np.where(mask, urgency, -1).argmax(axis=1)


_NEED = np.array(
    [
        {"Enterprise0": 3, "Enterprise1": 3, "Enterprise2": 1, "Op_Server0": 0.5, "User2": 4}.get(name, 0)
        for name in t.HOST_NAMES
    ]
)
