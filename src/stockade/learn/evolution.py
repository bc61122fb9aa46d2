"""The cross-entropy method, for policies with a few dozen numbers."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

POPULATION, _ELITE = 24, 6
_PACE = 0.6  # how far the distribution moves to the elite

Numbers = NDArray[np.float64]


def evolve(
    loss: Callable[[Numbers, int], Numbers],
    centre: Numbers,
    spread: Numbers,
    generations: int,
    chance: np.random.Generator,
) -> Numbers:
    """`loss` takes a generation's members and its number. It should give them all the same luck."""
    for generation in range(generations):
        noise = chance.standard_normal((POPULATION // 2, len(centre)))
        members = centre + spread * np.vstack([noise, -noise])
        elite = members[np.argsort(loss(members, generation), kind="stable")[:_ELITE]]
        spread = np.sqrt(0.8 * spread**2 + 0.2 * np.square(elite - centre).mean(axis=0))
        centre = centre + _PACE * (1 - 0.6 * generation / generations) * (elite.mean(axis=0) - centre)
    return centre
