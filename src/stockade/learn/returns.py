"""Returns over time-major arrays. Entry t describes the step from moment t to moment t + 1.

A discount is 0 where the episode terminated. Where it was only truncated the discount stands, and `ended` alone stops
a return from running into the next episode.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def lambda_returns(rewards: Array, discounts: Array, ended: Array, next_values: Array, trace_decay: float) -> Array:
    """TD(lambda) targets. Less the values, they are the generalised advantages of Schulman et al. (2016)."""
    carried = np.where(ended, 0, trace_decay * discounts).astype(rewards.dtype)
    carried[-1] = 0
    returns = rewards + (discounts - carried) * next_values
    for time in reversed(range(len(returns) - 1)):
        returns[time] += carried[time] * returns[time + 1]
    return returns


def n_step_returns(rewards: Array, discounts: Array, ended: Array, steps: int) -> tuple[Array, Array, Array]:
    """For each of the first T - steps + 1 moments: the discounted rewards, the discount left, and the steps taken."""
    starts = len(rewards) - steps + 1
    total, discount = np.zeros_like(rewards[:starts]), np.ones_like(discounts[:starts])
    taken, running = np.zeros(total.shape, np.int32), np.ones(total.shape, np.bool_)
    for ahead in (slice(step, step + starts) for step in range(steps)):
        total += running * discount * rewards[ahead]
        discount = np.where(running, discount * discounts[ahead], discount)
        taken += running
        running &= ~ended[ahead]
    return total, discount, taken
