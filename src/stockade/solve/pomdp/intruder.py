"""An attacker who knows a small network's layout, but not which of its listed weaknesses are really there."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from stockade.core.errors import InputError, amount
from stockade.network.model import Network, Weakness
from stockade.network.reach import FROM_INTERNET, Reach, numbered
from stockade.solve.attack_graph import AttackGraph, Way
from stockade.solve.pomdp.model import Pomdp

MAX_STATES = 4_000
_LEVELS = {"user": 1, "root": 2}
_STOPPED = None

Access = tuple[int, ...]  # by host
State = tuple[int, Access] | None  # the bits of the weaknesses that are there, and the access held


def intruder_pomdp(network: Network, *, prior: float = 0.5, discount: float = 0.99) -> Pomdp:
    """Each weakness is on its host with the chance `prior`.

    A scan shows which a host has, and an attack only whether it worked. The attacker may stop at any time.
    """
    network.require_targets()
    if not (0 < amount("The prior", prior) <= 1 and amount("The discount", discount) < 1):
        raise InputError("The prior must be above 0 and at most 1, and the discount below 1.")
    world = _World(network)
    flaws = len(world.bits) if prior < 1 else 0
    if flaws > math.log2(MAX_STATES):
        raise world.too_large()
    everything, outside = (1 << len(world.bits)) - 1, (0,) * len(network.hosts)
    starts = {
        (everything ^ lacks, outside): prior ** (flaws - lacks.bit_count()) * (1 - prior) ** lacks.bit_count()
        for lacks in range(1 << flaws)
    }
    states: list[State] = [_STOPPED, *starts]
    numbers, names = (
        numbered(states),
        ["stop", *(f"scan {host}" for host in world.scanned), *(f"{way.name} on {way.host}" for way in world.ways)],
    )
    steps = []
    for state in states:  # The list grows as states are found.
        for action, (after, chance, reward) in enumerate(world.outcomes(state)):
            if after not in numbers:
                numbers[after] = len(states)
                states.append(after)
            steps.append((action, numbers[state], numbers[after], chance, reward))
        if len(states) > MAX_STATES:
            raise world.too_large()
    table = np.array(steps).reshape(len(states), len(names), -1)
    moves, every = [], np.arange(len(states))
    for _, _, after, chance, _ in table.transpose(1, 2, 0):
        ends = np.tile(every, 2), np.concatenate([after.astype(np.int64), every])
        moves.append(csr_array((np.concatenate([chance, 1 - chance]), ends), shape=(len(states),) * 2))
    seen = np.array([list(world.sights(state)) for state in states]).T
    shown = np.array([np.unique(each, return_inverse=True)[1] for each in seen])
    signals = (shown[:, None, :] == np.arange(shown.max() + 1)[:, None]).astype(np.float64)
    start = np.array([starts.get(state, 0.0) if state else 0.0 for state in states])
    return Pomdp(names, discount, start, moves, signals, np.ascontiguousarray(table[..., 4].T))


class _World:
    def __init__(self, network: Network) -> None:
        self.network, self.reach, self.ways = network, Reach(network), AttackGraph(network).ways
        self.hosts, self.numbers = list(network.hosts.values()), numbered(network.hosts)
        self.bits = numbered((way.host, way.name) for way in self.ways if isinstance(way.using, Weakness))
        self.scanned: dict[str, int] = {}  # the bits of each host
        for (host, _), bit in self.bits.items():
            self.scanned[host] = self.scanned.get(host, 0) | 1 << bit

    def outcomes(self, state: State) -> Iterator[tuple[State, float, float]]:
        """For each action: the state if it works, the chance of that, and the expected reward."""
        if state is _STOPPED:
            yield from itertools.repeat((state, 1.0, 0.0), 1 + len(self.scanned) + len(self.ways))
            return
        yield _STOPPED, 1.0, 0.0
        yield from itertools.repeat((state, 1.0, -self.network.scan_costs.services), len(self.scanned))
        there, access = state
        for way in self.ways:
            host, level = self.numbers[way.host], _LEVELS[way.using.grants]
            if access[host] < level and self._works(way, there, access):
                prize = self.hosts[host].value * (level == _LEVELS["root"])
                after = (*access[:host], level, *access[host + 1 :])
                yield (there, after), way.using.probability, way.using.probability * prize - way.using.cost
            else:
                yield state, 1.0, -way.using.cost

    def sights(self, state: State) -> Iterator[int]:
        """What each action shows on arriving in this state."""
        there, access = state or (0, (0,) * len(self.hosts))
        yield 0
        yield from (there & bits for bits in self.scanned.values())
        yield from (access[self.numbers[way.host]] for way in self.ways)

    def _works(self, way: Way, there: int, access: Access) -> bool:
        host, reach = self.numbers[way.host], self.reach
        if isinstance(way.using, Weakness):
            if not there >> self.bits[way.host, way.name] & 1 or (way.using.local and not access[host]):
                return False
        elif not any(
            level == _LEVELS["root"] and way.name in each.stores for each, level in zip(self.hosts, access, strict=True)
        ):
            return False
        sources = [FROM_INTERNET, *itertools.compress(reach.source, access)]
        service = way.using.service
        return service is None or any(reach.allows(source, reach.destination[host], service) for source in sources)

    def too_large(self) -> InputError:
        return InputError(
            f"is too large to solve as a POMDP: its {len(self.bits):,} weaknesses and its footholds make more than "
            f"{MAX_STATES:,} states, which is the limit. Use `stockade pentest`, or keep to about 7 weaknesses.",
            file=self.network.file or self.network.name,
        )
