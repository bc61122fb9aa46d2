"""The checked boundary around the compiled search."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import Simulation, new_buffers
from stockade.core.compile import bind
from stockade.core.driver import Buffers
from stockade.core.errors import InputError, amount, whole_number
from stockade.core.streams import seeded_streams
from stockade.solve.search.simulate import DEEPEST, MOVE, PLAYER, TERMS, Work, search_kernel
from stockade.solve.search.tree import NONE, clear, new_tree

_STRIDE = 20_000  # simulations between chances to be interrupted


@dataclass(frozen=True)
class Settings:
    simulations: int = 1_000  # for a decision
    horizon: float = 100.0  # in steps, or in the simulator's own time where its steps differ in length
    discount: float = 1.0
    exploration: float = 0.7  # times the spread of returns
    memory: float = 1.0  # what each visit of a node leaves of the weight of earlier ones

    def __post_init__(self) -> None:
        whole_number("simulations", self.simulations, 1, 10**9)
        amount("exploration", self.exploration)
        for name, most in (("horizon", math.inf), ("discount", 1), ("memory", 1)):
            if not 0 < amount(name, value := getattr(self, name)) <= most:
                raise InputError(f"{name} must be above 0{' and at most 1' * (most == 1)}, not {value!r}.")


class Options(NamedTuple):
    """The actions that an agent tried at the root, best first."""

    actions: NDArray[np.int64]
    values: NDArray[np.float64]  # mean returns
    visits: NDArray[np.float64]


class Searcher:
    """Searches from the environments of `state` and `io`, which it only reads. Callers set the roles in `work`."""

    def __init__(
        self,
        simulation: Simulation,
        state: Any,
        io: Buffers,
        settings: Settings,
        *,
        guide: NDArray[Any] | None = None,
        plans: tuple[int, int, int] = (0, 0, 0),
    ) -> None:
        """`plans` is how many an agent may have, their length, and the most simulations that are traced at once."""
        self.simulation, self.worlds, self.settings, agents = simulation, io, settings, simulation.agents
        own_state = simulation.new_state(1)
        self.own = own = new_buffers(1, agents, simulation.actions, io.obs.shape[2], len(simulation.rules.parts))
        self._pairs = list(zip(_arrays(state, io), _arrays(own_state, own), strict=True))
        if not all(each.flags.c_contiguous and each[:1].nbytes == copy.nbytes for each, copy in self._pairs):
            raise InputError("Search needs a state of contiguous arrays, with the environment as their first axis.")
        copies = [(each.ctypes.data, copy.ctypes.data, copy.nbytes) for each, copy in self._pairs if copy.nbytes]
        terms, players = np.zeros(1, TERMS)[0], np.zeros(agents, PLAYER)
        for name in ("horizon", "discount", "exploration", "memory"):
            terms[name] = getattr(settings, name)
        players["side"] = np.arange(agents)
        count, length, traced = plans
        self.tree = new_tree((settings.simulations + 1) * agents, simulation.actions, agents)
        self.work = Work(
            terms=terms,
            players=players,
            copies=np.array(copies, np.int64),
            legal=np.zeros(simulation.actions, np.bool_),
            words=own.obs[0].view(np.uint32),
            salts=seeded_streams(range(max(own.obs.shape[2], simulation.actions))).astype(np.uint32),
            guide=np.zeros((1, 0), np.float32) if guide is None else np.ascontiguousarray(guide, np.float32),
            plans=np.full((agents, count, length), -1),
            odds=np.ones((agents, count)),
            moves=np.zeros(DEEPEST * agents, MOVE),
            gains=np.zeros((DEEPEST + 1, agents)),
            factors=np.zeros(DEEPEST + 1),
            traces=np.zeros((traced, length), np.int64),
            returns=np.zeros(traced),
            drawn=np.zeros(traced, np.int64),
        )
        fixed = simulation.tables, own_state, own, self.tree, self.work
        self._simulate = bind(search_kernel(simulation.rules), *fixed, then=(0,))

    def begin(self, worlds: range, seed: int) -> None:
        """Forget the trees. Each simulation will start from one of these environments."""
        terms, players = self.work.terms, self.work.players
        terms["first_world"], terms["worlds"], terms["seed"], terms["played"] = worlds.start, len(worlds), seed, 0
        terms["steps_left"] = self.simulation.step_limit - self.worlds.steps[worlds.start]
        players["least"], players["most"], players["root"] = np.inf, -np.inf, NONE
        self.own.keys[0] = self.worlds.keys[worlds.start]
        clear(self.tree)

    def run(self, seat: int, legal: NDArray[np.bool_], simulations: int) -> None:
        self.work.terms["seat"], self.work.legal[:] = seat, legal
        for done in range(0, simulations, _STRIDE):
            self._simulate(min(_STRIDE, simulations - done))

    def options(self, agent: int) -> Options:
        """The most visited action is the best, and the mean settles ties. An agent with nothing legal waits."""
        if (root := self.work.players["root"][agent]) == NONE:
            return Options(np.array([self.simulation.actions]), np.zeros(1), np.zeros(1))
        node = self.tree.nodes[root]
        edges = self.tree.edges[node["first"] : node["first"] + node["tried"]]
        edges = edges[np.lexsort((-edges["mean"], -edges["weight"]))]
        return Options(edges["action"].astype(np.int64), edges["mean"], edges["weight"])


def _arrays(*parts: Any) -> Iterator[NDArray[Any]]:
    """All that a copy of an environment needs. Its luck is left out."""
    for part in parts:
        if isinstance(part, Buffers):
            yield from (part.obs, part.mask, part.keys, part.steps)
        elif isinstance(part, tuple):
            yield from _arrays(*part)
        else:
            yield part
