"""A batch of environments: the checked boundary around the compiled driver."""

import functools
import hashlib
import itertools
import os
import secrets
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stockade.core.compile import bind
from stockade.core.driver import (
    RESET,
    Agent,
    Autoreset,
    Buffers,
    Rules,
    choose_kernel,
    load_actions,
    play_kernel,
    step_kernel,
)
from stockade.core.errors import InputError, whole_number
from stockade.core.streams import scramble, seeded_streams
from stockade.core.team import LEADER, new_board

NO_STEP_LIMIT = 2**62


@dataclass(frozen=True, eq=False)
class Simulation:
    """Rules with the data that they run on: all that a `Batch` needs."""

    rules: Rules
    tables: Any  # a named tuple of arrays that the rules only read
    new_state: Callable[[int], Any]  # a named tuple of arrays for that many environments, the environment first
    agents: int
    actions: int  # an agent's actions are 0 to `actions` - 1, and `actions` itself waits for a step
    obs_shape: tuple[int, ...]
    step_limit: int
    fingerprint: str  # equal for equal tables


class Snapshot(NamedTuple):
    """A copy of some environments, which a batch of the same simulation can continue from."""

    fingerprint: str
    state: Any
    buffers: Buffers


class Batch:
    """Many environments, stepped together in compiled code.

    `reset` and `step` return the same `Buffers` every time: copy what you keep. Environment `i` depends only on its
    own seed and actions, so results are the same for any batch size and any number of threads.
    """

    _player: tuple[Agent, Any, Callable[..., None]] | None = None  # the last to `play`, and its bound kernel

    def __init__(
        self, simulation: Simulation, size: int = 1, *, threads: int = 1, autoreset: Autoreset = Autoreset.SAME_STEP
    ) -> None:
        self.simulation, self._mode = simulation, int(Autoreset(autoreset))
        self.size = size = whole_number("the number of environments", size, 1)
        threads = min(whole_number("threads", threads, 1), size)
        self._shares = list(itertools.pairwise(size * thread // threads for thread in range(threads + 1)))
        self.started = False
        self.state = simulation.new_state(size)
        self.buffers = new_buffers(
            size, simulation.agents, simulation.actions, int(np.prod(simulation.obs_shape)), len(simulation.rules.parts)
        )

    @functools.cached_property
    def advance(self) -> Callable[[int, int, int], None]:
        """The step kernel, called with (first, last, mode). It trusts `buffers.actions`."""
        return bind(step_kernel(self.simulation.rules), *self._arguments(), self.simulation.step_limit, then=(0, 0, 0))

    @functools.cached_property
    def _advance_all(self) -> Callable[[int], None]:
        if len(self._shares) == 1:
            return functools.partial(self.advance, 0, self.size)
        fixed = (*self._arguments(), self.simulation.step_limit, new_board(self._shares))
        work = bind(step_kernel(self.simulation.rules, team=True), *fixed, then=(0, 0))
        helpers: dict[int, Future[None] | None] = dict.fromkeys(range(1, len(self._shares)))

        def lead(mode: int) -> None:
            for member, helper in helpers.items():
                if helper is None or helper.done():
                    helpers[member] = _workers(os.getpid()).submit(work, member, mode)
            work(LEADER, mode)

        return lead

    def seed(self, seed: int | Sequence[int], environments: ArrayLike | slice = slice(None)) -> None:
        """Restart the random streams. One number seeds environment `i` with `seed + i`."""
        if isinstance(seed, Sequence | np.ndarray):
            seeds: Sequence[int] = [whole_number("a seed", each, 0) for each in seed]
        else:
            first = whole_number("seed", seed, 0)
            seeds = range(first, first + self.size)
        if len(seeds) != self.size:
            raise InputError(f"{len(seeds)} seeds were given for {self.size} environments.")
        rows = self._rows(environments)
        streams = seeded_streams(seeds)[rows]
        self.buffers.streams[rows], self.buffers.dice[rows] = streams, scramble(~streams)

    def reset(self, seed: int | Sequence[int] | None = None, environments: ArrayLike | None = None) -> Buffers:
        """Start new episodes in all environments, or only in some once all have been started."""
        some = environments if self.started else None
        if seed is not None:
            self.seed(seed, slice(None) if some is None else some)
        if some is None:
            self._advance_all(RESET)
        else:
            for row in self._rows(some).tolist():
                self.advance(row, row + 1, RESET)
        self.started = True
        return self.buffers

    def step(self, actions: ArrayLike, *, may_wait: bool = True) -> Buffers:
        """Play the joint action, of shape (environments, agents), or (environments,) for a lone agent."""
        if not self.started:
            raise InputError("Call reset() before step().")
        chosen, joint, count = np.asarray(actions), self.buffers.actions, self.simulation.actions + may_wait
        if chosen.shape != joint.shape and (chosen.shape != (self.size,) or joint.shape[1] != 1):
            raise InputError(f"Actions must have shape {joint.shape}, not {chosen.shape}.")
        if chosen.dtype.kind not in "iu":
            raise InputError(f"Actions must be whole numbers, not {chosen.dtype}.")
        if not load_actions(chosen.astype(np.int64, copy=False).ravel(), joint.ravel(), count):
            raise action_out_of_range(chosen[(chosen < 0) | (chosen >= count)][0], count)
        self._advance_all(self._mode)
        return self.buffers

    def choose(self, agent: Agent, memory: Any) -> NDArray[np.int64]:
        """The joint action of a compiled agent. Call it once after every reset and step."""
        if not self.started:
            raise InputError("Call reset() before choose().")
        self.spread(functools.partial(choose_kernel(agent), *self._arguments(), memory))
        return self.buffers.actions

    def play(self, agent: Agent, memory: Any, steps: int = 1) -> Buffers:
        """Play whole episodes with no Python in the loop: one in each environment, and more until `steps` are taken.

        The batch is left at the end of the last episode.
        """
        if self.simulation.step_limit == NO_STEP_LIMIT:
            raise InputError("Whole episodes need a step limit, or they may never end. Set step_limit.")
        if self._player is None or self._player[0] is not agent or self._player[1] is not memory:
            fixed = (*self._arguments(), self.simulation.step_limit, memory)
            self._player = agent, memory, bind(play_kernel(self.simulation.rules, agent), *fixed, then=(0, 0, 0))
        self.spread(self._player[2], steps)
        self.started = True
        return self.buffers

    def snapshot(self, environments: ArrayLike | slice = slice(None)) -> Snapshot:
        if not self.started:
            raise InputError("Call reset() before taking a snapshot.")
        rows = self._rows(environments)
        state = self.state._make(array[rows] for array in self.state)
        return Snapshot(self.simulation.fingerprint, state, Buffers._make(array[rows] for array in self.buffers))

    def restore(self, snapshot: Snapshot, environments: ArrayLike | slice = slice(None), *, luck: bool = False) -> None:
        """Continue from a snapshot. A snapshot of one environment can fill many.

        The random streams run on, so that a planner samples new outcomes. With `luck` they are restored too.
        """
        if not isinstance(snapshot, Snapshot) or snapshot.fingerprint != self.simulation.fingerprint:
            raise InputError("This state was not copied from an environment with the same network and options.")
        rows = self._rows(environments)
        if len(snapshot.buffers.steps) not in (1, len(rows)):
            raise InputError(f"A snapshot of {len(snapshot.buffers.steps)} environments cannot fill {len(rows)}.")
        if not self.started:
            self.reset()
        for array, saved in zip((*self.state, *self.buffers), (*snapshot.state, *snapshot.buffers), strict=True):
            if luck or not (array is self.buffers.streams or array is self.buffers.dice):
                array[rows] = saved

    def __getstate__(self) -> dict[str, Any]:
        # The bound kernel points at this batch's arrays, so a copy binds its own.
        return {name: value for name, value in vars(self).items() if name not in ("advance", "_advance_all", "_player")}

    def _arguments(self) -> tuple[Any, Any, Buffers]:
        return self.simulation.tables, self.state, self.buffers

    def _rows(self, environments: Any) -> NDArray[np.int64]:
        return np.atleast_1d(np.arange(self.size)[environments])

    def spread(self, work: Callable[..., None], *arguments: float) -> None:
        """Call `work` with (first, last, *arguments) for each thread's share of the environments."""
        own, *others = self._shares
        pending = [_workers(os.getpid()).submit(work, *share, *arguments) for share in others]
        try:
            work(*own, *arguments)
        finally:
            for share in pending:
                share.result()


def new_buffers(size: int, agents: int, actions: int, obs_size: int, parts: int) -> Buffers:
    seats = (size, agents)
    first_seed = secrets.randbits(62)
    return Buffers(
        actions=np.zeros(seats, np.int64),
        obs=np.zeros((*seats, obs_size), np.float32),
        final_obs=np.zeros((*seats, obs_size), np.float32),
        mask=np.zeros((*seats, actions), np.bool_),
        keys=np.zeros(seats, np.uint64),
        parts=np.zeros((*seats, parts)),
        rewards=np.zeros(seats),
        returns=np.zeros(seats),
        elapsed=np.ones(size),
        terminated=np.zeros(size, np.bool_),
        truncated=np.zeros(size, np.bool_),
        steps=np.zeros(size, np.int64),
        streams=seeded_streams(range(first_seed, first_seed + size)),
        dice=seeded_streams(range(first_seed - size, first_seed)),
    )


def fingerprint(name: str, tables: Iterable[NDArray[Any]]) -> str:
    digest = hashlib.sha256(name.encode())
    for array in tables:
        for field in [array[name] for name in array.dtype.names or ()] or [array]:  # not their padding
            digest.update(np.ascontiguousarray(field).data)
    return digest.hexdigest()


def action_out_of_range(action: object, count: int) -> InputError:
    return InputError(f"Action {action} is out of range: actions run from 0 to {count - 1}.")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _workers(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(thread_name_prefix="stockade")
