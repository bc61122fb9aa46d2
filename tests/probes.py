"""Tiny environments whose values are known."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Corridor(gymnasium.Env):
    """Four cells. Stepping on pays 1 at the end, leaving pays 0.3 at once, and a third action pays 9 but is masked."""

    observation_space, action_space = spaces.Discrete(5), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return 0, {"action_mask": [1, 1, 0]}

    def step(self, action):
        self.cell += action == 0
        reward = (float(self.cell == 4), 0.3, 9.0)[action]
        return self.cell, reward, action > 0 or self.cell == 4, False, {"action_mask": [1, 1, 0]}


class Annuity(gymnasium.Env):
    """Staying pays 1 for ever, so at a discount of 0.8 it is worth 5, though a time limit cuts every step.

    Selling pays 3 and ends it. A learner that takes truncation for an ending sells.
    """

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return np.ones(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), 3.0 if action else 1.0, bool(action), not action, {}


class Reminder(gymnasium.Env):
    """A cue is shown once, and repeating it three steps later pays 1. With no memory the best mean is a half."""

    observation_space, action_space = spaces.Tuple([spaces.Discrete(3), spaces.Discrete(4)]), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.time = int(self.np_random.integers(2)), 0
        return (self.cue, 0), {}

    def step(self, action):
        self.time += 1
        return (2, self.time), float(self.time == 3 and action == self.cue), self.time == 3, False, {}


class Dial(gymnasium.Env):
    """The best action is 10 + 4 x, where x is shown."""

    observation_space, action_space = spaces.Dict({"x": spaces.Box(-1, 1, (1,))}), spaces.Box(5, 15, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.obs = {"x": self.np_random.uniform(-1, 1, 1).astype(np.float32)}
        return self.obs, {}

    def step(self, action):
        return self.obs, -abs(action[0] - 10 - 4 * self.obs["x"][0]), True, False, {}


class Cliff(gymnasium.Env):
    """A sure 1, or a ledge on which one action pays 2 and the other -20. A learner that counts its own slips stays."""

    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.on_ledge = False
        return 0, {}

    def step(self, action):
        if self.on_ledge:
            return 1, (2.0, -20.0)[action], True, False, {}
        self.on_ledge = bool(action)
        return action, 1.0 - action, not action, False, {}
