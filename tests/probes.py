"""Tiny environments whose values are known."""

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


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


class Game(ParallelEnv):
    """`seats` holds each agent's observation space and action space."""

    metadata, render_mode = {"name": "game"}, None

    def __init__(self):
        self.possible_agents = list(self.seats)

    def observation_space(self, agent):
        return self.seats[agent][0]

    def action_space(self, agent):
        return self.seats[agent][1]

    def reset(self, seed=None, options=None):
        self.agents, self.time = self.possible_agents[:], 0
        self.deal(np.random.default_rng(seed))
        return self.look(), self.infos()

    def step(self, actions):
        assert set(actions) == set(self.agents)
        assert all(self.action_space(agent).contains(action) for agent, action in actions.items())
        rewards, leavers = self.play(**actions)
        self.time += 1
        result = (
            self.look(),
            dict(zip(self.agents, rewards, strict=True)),
            {agent: agent in leavers for agent in self.agents},
            dict.fromkeys(self.agents, False),
            self.infos(),
        )
        self.agents = [agent for agent in self.agents if agent not in leavers]
        return result

    def infos(self):
        return {agent: {} for agent in self.agents}


class Relay(Game):
    """Two unlike agents each see a cue, and both are paid 1 for each cue repeated. Then the scout leaves.

    The runner's third action pays both 1.2 and ends it, but going on earns it 2 for the other cue. Its fourth action is
    masked. Only the state shows a coin, which adds or takes 0.5. The best mean return is (2 + 4) / 2.
    """

    seats = {  # noqa: RUF012
        "scout": (spaces.Discrete(2), spaces.Discrete(2, start=5)),
        "runner": (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3)]), spaces.Discrete(4)),
    }

    def deal(self, chance):
        *self.cues, self.coin = chance.integers(2, size=3).tolist()

    def look(self):
        seen = {"scout": self.cues[0], "runner": (self.cues[1], self.time)}
        return {agent: seen[agent] for agent in self.agents}

    def infos(self):
        return super().infos() | {"runner": {"action_mask": [1, 1, 1, 0]}}

    def state(self):
        return np.array([*self.cues, self.coin, self.time])

    def play(self, runner, scout=None):
        assert runner != 3
        if self.time:
            return [2.0 * (runner == 1 - self.cues[1])], ["runner"]
        pay = (scout - 5 == self.cues[0]) + (1.2 if runner == 2 else runner == self.cues[1]) + self.coin - 0.5
        return [pay, pay], self.agents if runner == 2 else ["scout"]


class TwoStep(Game):
    """Rashid et al. (2018), section 5. The first agent picks a game: a sure 7, or 8 if both play 1 and else 0 or 1."""

    seats = dict.fromkeys(("one", "two"), (spaces.Discrete(3), spaces.Discrete(2)))

    def deal(self, chance):
        self.place = 0

    def look(self):
        return dict.fromkeys(self.agents, self.place)

    def play(self, one, two):
        if not self.place:
            self.place = 1 + one
            return [0, 0], []
        return [7 if self.place == 1 else (0, 1, 8)[one + two]] * 2, self.agents


class Duopoly(Game):
    """Cournot's game. The price is a shown demand less both outputs, so rivals each make a third of the demand.

    Partners would each make a quarter. One firm has a second, idle dial, so that the other's actions are padded.
    """

    seats = {  # noqa: RUF012
        "one": (spaces.Box(2, 3, (1,)), spaces.Box(0, 1.5, (1,))),
        "two": (spaces.Box(2, 3, (1,)), spaces.Box(0, 1.5, (2,))),
    }

    def deal(self, chance):
        self.demand = chance.uniform(2, 3, 1).astype(np.float32)

    def look(self):
        return dict.fromkeys(self.agents, self.demand)

    def play(self, one, two):
        price = self.demand[0] - one[0] - two[0]
        return [price * one[0], price * two[0]], self.agents


class Recital(Game):
    """Each agent is shown a cue once, and both are paid 1 for each that is repeated a step later."""

    seats = dict.fromkeys(("one", "two"), (spaces.Discrete(3), spaces.Discrete(2)))

    def deal(self, chance):
        self.cues = chance.integers(2, size=2).tolist()

    def look(self):
        return dict(zip(self.agents, [2, 2] if self.time else self.cues, strict=True))

    def play(self, one, two):
        return [self.time * ((one == self.cues[0]) + (two == self.cues[1]))] * 2, self.agents * self.time
