"""A POMDP with S states, A actions and Z observations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Pomdp:
    actions: list[str]
    discount: float
    start: Numbers  # (S,)
    moves: list[Any]  # for each action, a sparse (S, S) of the chances from each state to each
    signals: Numbers  # (A, Z, S) the chance of each observation, by the state arrived in
    rewards: Numbers  # (A, S) expected
    costs: bool = False  # whether the source spoke of costs, of which `rewards` are the negatives
