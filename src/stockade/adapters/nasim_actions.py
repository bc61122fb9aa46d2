"""NASim's two action spaces."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from stockade.core.errors import InputError
from stockade.network.nasim.file import NO_PROCESS
from stockade.network.nasim.scenario import Address
from stockade.sims.intrusion import tables as t
from stockade.sims.intrusion.simulations import Intrusion

_SCAN_NAMES = ("service_scan", "os_scan", "subnet_scan", "process_scan")
_EXPLOIT, _ESCALATE, _FIRST_SCAN = range(3)  # the first parameter


@dataclass(frozen=True)
class Action:
    """An action in NASim's terms. `step` accepts one in place of its number."""

    number: int
    name: str
    target: Address
    cost: float
    prob: float

    def __index__(self) -> int:
        return self.number

    def __str__(self) -> str:
        return f"{self.name}: target={self.target}, cost={self.cost:.2f}, prob={self.prob:.2f}"


def describe(simulation: Intrusion, number: int, network: int = 0) -> Action:
    host, move = divmod(number, len(simulation.words.moves))
    addresses = list(simulation.scenarios[network].hosts)
    if host >= len(addresses):
        return Action(number, "noop", (1, 0), 0.0, 1.0)
    name = _SCAN_NAMES[move] if move < t.SCANS else simulation.words.moves[move]
    entry = simulation.tables.moves[network, move]
    return Action(number, name, addresses[host], float(entry["cost"]), float(entry["probability"]))


class FlatActions(spaces.Discrete[np.int64]):
    """For each host in file order: four scans, the exploits, then the escalations."""

    def __init__(self, simulation: Intrusion) -> None:
        super().__init__(simulation.actions)
        self.simulation = simulation

    def get_action(self, number: int) -> Action:
        return describe(self.simulation, range(self.simulation.actions)[number])


class ParameterisedActions(spaces.MultiDiscrete):
    """(kind, subnet - 1, host, system + 1 or 0 for any, service, process).

    As in NASim, a host past the end of its subnet wraps around, and an undefined attack is a free wait.
    """

    def __init__(self, simulation: Intrusion) -> None:
        words, scenarios = simulation.words, simulation.scenarios
        subnets, largest = np.max([(len(each.capacity), max(each.capacity)) for each in scenarios], axis=0)
        attack_shape = (len(words.systems) + 1, max(1, len(words.services)), max(1, len(words.processes)))
        super().__init__([_FIRST_SCAN + t.SCANS, subnets, largest, *attack_shape])
        self.simulation, wait = simulation, simulation.actions
        self._first_action = np.full((len(scenarios), subnets, largest), wait)
        self._move = np.full((len(scenarios), self.nvec[0], *attack_shape), wait)
        self._move[:, _FIRST_SCAN:] = np.arange(t.SCANS)[:, None, None, None]
        for first_action, move, scenario, network in zip(
            self._first_action, self._move, scenarios, simulation.networks, strict=True
        ):
            for row, (subnet, host) in enumerate(scenario.hosts):
                first_action[subnet - 1, host :: scenario.subnets[subnet]] = row * len(words.moves)
            # The first definition wins, and an escalation that needs no process fills what is left.
            last_first = list(network.weaknesses.items())[::-1]
            for name, attack in sorted(last_first, key=lambda each: each[1].process is not None):
                system = 0 if attack.os is None else words.systems[attack.os] + 1
                process = words.processes.get(attack.process or NO_PROCESS, slice(None))
                place = (
                    (_EXPLOIT, system, words.services[attack.service])
                    if attack.service
                    else (_ESCALATE, system, slice(None), process)
                )
                move[place] = t.SCANS + words.weaknesses[name]
        self._limits = self.nvec.tolist()

    def get_action(self, vector: Any) -> Action:
        return describe(self.simulation, self.number(vector, 0))

    def number(self, vector: Any, network: int) -> int:
        """One action, as the simulator numbers it."""
        values = vector.tolist() if isinstance(vector, np.ndarray) else vector
        try:
            kind, subnet, host, system, service, process = values
            if min(values) >= 0:
                start = self._first_action.item(network, subnet, host)
                return min(start + self._move.item(network, kind, system, service, process), self.simulation.actions)
        except (TypeError, ValueError, IndexError, OverflowError):
            pass
        raise self._not_an_action(vector)

    def numbers(self, vectors: Any, networks: NDArray[Any]) -> NDArray[np.int64]:
        """`number` for a batch."""
        vectors = np.asarray(vectors)
        if vectors.shape != (len(networks), len(self.nvec)) or vectors.dtype.kind not in "iu":
            raise InputError(f"Actions must be whole numbers of shape {(len(networks), len(self.nvec))}.")
        if (wrong := (vectors < 0) | (vectors >= self.nvec)).any():
            raise self._not_an_action(vectors[wrong.any(axis=1)][0])
        kind, subnet, host, system, service, process = vectors.T
        numbers = self._first_action[networks, subnet, host] + self._move[networks, kind, system, service, process]
        return np.minimum(numbers, self.simulation.actions)

    def _not_an_action(self, vector: Any) -> InputError:
        return InputError(
            f"Action {vector!r} is out of range: it must be six whole numbers from 0, below {self._limits}."
        )
