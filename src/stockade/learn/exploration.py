"""Exploration outside compiled code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def stray(best: NDArray[Any], mask: NDArray[np.bool_], epsilon: float, chance: np.random.Generator) -> NDArray[Any]:
    """Replace each action, with this chance, by any legal one. `best` is changed in place."""
    straying = chance.random(best.shape) < epsilon
    legal = mask[straying].cumsum(-1)
    best[straying] = (legal > chance.random((len(legal), 1)) * legal[:, -1:]).argmax(-1)
    return best
