"""The compiled loops that run any simulator: stepping a batch, and whole episodes under a compiled agent."""

import enum
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import kernel, rule
from stockade.core.loops import copy, fill, opaque, span
from stockade.core.streams import Streams
from stockade.core.team import as_team


class Autoreset(enum.IntEnum):
    """What a step does with an episode that has ended."""

    NEVER = 0
    NEXT_STEP = 1  # The following step ignores its action and resets, as Gymnasium expects.
    SAME_STEP = 2  # Reset at once and keep the last observation in `final_obs`, as SB3 expects.


class Buffers(NamedTuple):
    """What agents and simulators exchange, for E environments of A agents. Updated in place."""

    actions: NDArray[np.int64]  # (E, A)
    obs: NDArray[np.float32]  # (E, A, observation size)
    final_obs: NDArray[np.float32]  # as `obs`; valid where a SAME_STEP episode just ended
    mask: NDArray[np.bool_]  # (E, A, actions); True means legal
    keys: NDArray[np.uint64]  # (E, A); a hash of what the agent knows, for tabular learners
    parts: NDArray[np.float64]  # (E, A, parts of the reward)
    rewards: NDArray[np.float64]  # (E, A); the sum of `parts`
    returns: NDArray[np.float64]  # (E, A); the sum of `rewards` over the episode so far
    elapsed: NDArray[np.float64]  # (E,); the time that the step took, by which it is discounted; 1 unless written
    terminated: NDArray[np.bool_]  # (E,)
    truncated: NDArray[np.bool_]  # (E,)
    steps: NDArray[np.int64]  # (E,); taken in this episode
    streams: Streams  # (E,); the simulator's luck
    dice: Streams  # (E,); for compiled agents, so that replaying their actions replays the episode


@rule
def _nothing_drawn(tables: Any, state: Any, io: Buffers, env: int) -> None:
    pass


class Rules(NamedTuple):
    """A simulator. Each rule takes (tables, state, buffers, environment).

    `step` plays `buffers.actions`, writes `buffers.parts`, and returns whether the episode terminated.
    `redraw` replaces any luck to come that the state holds, so that a search on a copy cannot foresee it.
    """

    name: str
    reset: Callable[..., None]
    step: Callable[..., bool]
    parts: tuple[str, ...]  # of the reward
    redraw: Callable[..., None] = _nothing_drawn


class Agent(NamedTuple):
    """A compiled player. Both rules take (tables, state, buffers, memory, environment) and write `buffers.actions`."""

    name: str
    begin: Callable[..., None]  # after a reset
    react: Callable[..., None]  # after every step, the last included


@rule
def _clear_ending(io: Buffers, env: int) -> None:
    io.terminated[env] = io.truncated[env] = False
    for agent in span(0, io.parts.shape[1]):
        io.rewards[env, agent] = 0.0
        fill(io.parts[env, agent], 0.0)


@rule
def _open_episode(io: Buffers, env: int) -> None:
    io.steps[env] = 0
    fill(io.returns[env], 0.0)


@rule
def _close_step(io: Buffers, env: int, terminated: bool, step_limit: int, parts: int) -> bool:
    for each in span(0, io.parts.shape[1]):
        agent, reward = opaque(each), 0.0
        for part in range(parts):
            reward += io.parts[env, agent, part]
        io.rewards[env, agent] = reward
        io.returns[env, agent] += reward
    io.steps[env] += 1
    truncated = io.steps[env] >= step_limit
    io.terminated[env], io.truncated[env] = terminated, truncated
    return terminated | truncated


RESET = -1
"""In place of an `Autoreset`, asks the step kernel to start new episodes."""

_NEXT_STEP, _SAME_STEP = int(Autoreset.NEXT_STEP), int(Autoreset.SAME_STEP)


@functools.cache
def step_kernel(rules: Rules, team: bool = False) -> Callable[..., None]:
    """Advances environments `first` to `last` by one step, or with `team` the shares on a board."""
    reset, step, parts = rules.reset, rules.step, len(rules.parts)

    # Each rule is called from one place, because every call is inlined and compiled again.
    def advance(tables: Any, state: Any, io: Buffers, step_limit: int, first: int, last: int, mode: int) -> None:
        for each in span(first, last):
            env = opaque(each)
            restart = mode == RESET or (mode == _NEXT_STEP and (io.terminated[env] or io.truncated[env]))
            if restart:
                _clear_ending(io, env)
            elif _close_step(io, env, step(tables, state, io, env), step_limit, parts) and mode == _SAME_STEP:
                restart = True
                for agent in range(io.obs.shape[1]):
                    copy(io.obs[env, agent], io.final_obs[env, agent])
            if restart:
                _open_episode(io, env)
                reset(tables, state, io, env)

    return kernel(as_team(rule(advance)), f"team_{rules.name}") if team else kernel(advance, f"step_{rules.name}")


@functools.cache
def play_kernel(rules: Rules, agent: Agent) -> Callable[..., None]:
    """Plays whole episodes in environments `first` to `last`, until each has taken at least `steps` steps."""
    reset, step, begin, react = rules.reset, rules.step, agent.begin, agent.react
    parts = len(rules.parts)

    def play(
        tables: Any, state: Any, io: Buffers, step_limit: int, memory: Any, first: int, last: int, steps: int
    ) -> None:
        for env in span(first, last):
            taken = 0
            while taken < steps:
                _clear_ending(io, env)
                _open_episode(io, env)
                reset(tables, state, io, env)
                begin(tables, state, io, memory, env)
                ended = False
                while not ended:
                    ended = _close_step(io, env, step(tables, state, io, env), step_limit, parts)
                    react(tables, state, io, memory, env)
                taken += io.steps[env]

    return kernel(play, f"play_{rules.name}_{agent.name}")


@functools.cache
def choose_kernel(agent: Agent) -> Callable[..., None]:
    """Lets a compiled agent choose the next actions of a batch that Python steps."""
    begin, react = agent.begin, agent.react

    def choose(tables: Any, state: Any, io: Buffers, memory: Any, first: int, last: int) -> None:
        for env in span(first, last):
            if io.steps[env] == 0:
                begin(tables, state, io, memory, env)
            else:
                react(tables, state, io, memory, env)

    return kernel(choose, f"choose_{agent.name}")


@kernel
def load_actions(chosen: NDArray[np.int64], joint: NDArray[np.int64], count: int) -> bool:
    """Copy actions into the buffers, unless one is not below `count`."""
    highest = np.uint64(0)
    for index in span(0, len(chosen)):
        highest = max(highest, np.uint64(chosen[index]))  # A negative number reads as a huge one.
    if highest >= np.uint64(count):
        return False
    copy(chosen, joint)
    return True
