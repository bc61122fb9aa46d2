"""From networks to `Tables`. All that sets NASim's behaviour apart is decided here, not in the rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.errors import InputError
from stockade.core.records import Lists
from stockade.network.model import Network, Weakness
from stockade.network.reach import Reach, credentials_opening, numbered, services_of
from stockade.sims.intrusion import tables as t

MAX_CELLS = 50_000_000  # networks x hosts x moves, or x columns
SCAN_NAMES = ("service scan", "OS scan", "sweep", "process scan")
LOGIN_NAMES = ("log in as user", "log in as root")

_GRANTS = {"user": t.USER, "root": t.ROOT}
_KINDS = {"service": t.REMOTE, "local": t.LOCAL, "entry": t.ENTRY}
_BARRED = {"service": t.HIDDEN, "local": t.HIDDEN | t.OUTSIDE, "entry": 0}
_SHOWN_BY = {
    "service": t.KNOWS_SERVICES,
    "local": t.KNOWS_PROCESSES,
    "entry": t.ALWAYS,
}  # Who can be phished is public.
SCAN_RULES = (  # the fact that each gains, the facts that bar it, and those that make it needless
    (t.KNOWS_SERVICES, t.HIDDEN, 0),
    (t.KNOWS_OS, t.HIDDEN, 0),
    (t.SWEPT, t.HIDDEN | t.OUTSIDE, 0),
    (t.KNOWS_PROCESSES, t.HIDDEN | t.OUTSIDE, t.ROOT),
)
_LOGIN_CLUES = (t.HIDDEN | t.USER | t.NO_USER_KEY, t.HIDDEN | t.ROOT | t.NO_ROOT_KEY)


@dataclass(frozen=True)
class Vocabulary:
    """The names behind a pool's moves and columns. A name has the same number in every network of the pool."""

    hosts: int
    systems: dict[str, int]
    services: dict[str, int]
    processes: dict[str, int]
    weaknesses: dict[str, int]
    has_logins: bool
    sites: tuple[tuple[str, ...], ...] = ()  # only where the networks are versions of one

    @classmethod
    def of(cls, networks: Sequence[Network]) -> "Vocabulary":
        """Sorted, so that the order of columns says nothing about which host runs what."""
        hosts = [host for network in networks for host in network.hosts.values()]
        weaknesses = [weakness for network in networks for weakness in network.weaknesses.values()]
        lists = {tuple(network.weaknesses) for network in networks}
        return cls(
            hosts=max(len(network.hosts) for network in networks),
            systems=numbered(sorted(filter(None, {host.os for host in hosts} | {each.os for each in weaknesses}))),
            services=numbered(sorted({name for network in networks for name in services_of(network)})),
            processes=numbered(sorted({name for host in hosts for name in host.processes})),
            weaknesses=numbered(lists.pop() if len(lists) == 1 else sorted(set().union(*lists))),
            has_logins=any(network.credentials for network in networks),
        )

    @property
    def moves(self) -> tuple[str, ...]:
        return (*SCAN_NAMES, *self.weaknesses, *(LOGIN_NAMES if self.has_logins else ()))

    @property
    def traits(self) -> int:
        return len(self.systems) + len(self.services) + len(self.processes)


def lower(networks: Sequence[Network], words: Vocabulary, first_trait: int, **settings: Any) -> t.Tables:
    """Tables whose rows leave `first_trait` columns to the observer. `settings` are fields of `INFO`."""
    cells = len(networks) * words.hosts * max(len(words.moves), first_trait + words.traits)
    if cells > MAX_CELLS:
        raise InputError(
            f"{len(networks):,} network(s) of {words.hosts:,} hosts and {len(words.moves):,} moves a host need "
            f"{cells:,} table cells, and the simulator's limit is {MAX_CELLS:,}. Let hosts share weaknesses.",
            file=networks[0].file,
        )
    lowered = [_Lowering(network, words, settings).tables(first_trait) for network in networks]
    return t.Tables(*map(stack_padded, zip(*lowered, strict=True)))


def stack_padded(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    stacked = np.zeros((len(arrays), *map(max, zip(*(array.shape for array in arrays), strict=True))), arrays[0].dtype)
    for index, array in enumerate(arrays):
        stacked[(slice(index, index + 1), *map(slice, array.shape))] = array
    return stacked


class _Lowering:
    def __init__(self, network: Network, words: Vocabulary, settings: dict[str, Any]) -> None:
        self.network, self.words, self.settings = network, words, settings
        self.reach = Reach(network, words.sites)
        self.service_words = len(self.reach.services) // 32 + 1
        self.host_numbers = numbered(network.hosts)
        self._list = Lists()

    def tables(self, first_trait: int) -> t.Tables:
        words, network = self.words, self.network
        rows = self._rows(first_trait)
        service_column = first_trait + len(words.systems)
        moves, proofs, clues = self._moves(rows[:, first_trait:service_column], rows[:, service_column:])
        hosts, credentials, places = self._hosts(), self._credentials(), self._places()
        info = np.zeros((), t.INFO)
        for name, value in {
            "targets": len(network.targets),
            "contacts": self._list(np.flatnonzero(hosts["staffed"]).tolist()),
            "service_words": self.service_words,
            "first_login": t.SCANS + len(words.weaknesses),
            "os_column": first_trait,
            "service_column": service_column,
            "process_column": service_column + len(words.services),
            **self.settings,
        }.items():
            info[name] = value
        lists = np.array(self._list.numbers, np.uint32)
        ease = (moves["probability"] / np.maximum(moves["probability"] + moves["cost"], 1e-30)).astype(np.float32)
        return t.Tables(info, hosts, moves, proofs, ease, clues, credentials, places, lists, rows, rows[:0])

    def _rows(self, first_trait: int) -> NDArray[np.float32]:
        words = self.words
        rows = np.zeros((words.hosts, first_trait + words.traits), np.float32)
        for row, host in zip(rows, self.network.hosts.values(), strict=False):
            offset = first_trait
            for names, columns in (
                ([host.os] if host.os else [], words.systems),
                (host.services, words.services),
                (host.processes, words.processes),
            ):
                for name in names:
                    row[offset + columns[name]] = 1
                offset += len(columns)
        return rows

    def _moves(self, systems: NDArray[np.float32], services: NDArray[np.float32]) -> tuple[NDArray[Any], ...]:
        network, words, costs = self.network, self.words, self.network.scan_costs
        moves = np.zeros(len(words.moves), t.MOVE)
        moves[:] = (0, 1, t.LOCAL, 0, t.ROOT, _BARRED["local"])  # a weakness that only other networks of the pool have
        proofs = np.zeros(len(moves), np.uint16)
        clues = np.full((words.hosts, len(moves)), t.ALWAYS, np.uint16)
        for scan, cost in enumerate((costs.services, costs.os, costs.sweep, costs.processes)):
            gains, barred, needless = SCAN_RULES[scan]
            moves[scan], clues[:, scan] = (1, cost, scan, 0, gains, barred), t.APPLIES | gains | barred | needless
        if words.has_logins:
            moves[-2:], clues[:, -2:] = (
                [(1, 1, t.LOGIN, 0, level, t.HIDDEN) for level in (t.USER, t.ROOT)],
                _LOGIN_CLUES,
            )
        for number, host in enumerate(network.hosts.values()):
            for name in host.weaknesses:
                clues[number, t.SCANS + words.weaknesses[name]] = t.APPLIES
        for name, weakness in network.weaknesses.items():
            move = t.SCANS + words.weaknesses[name]
            service = self.reach.services[weakness.service] if weakness.service else 0
            kind, gains = weakness.kind, _GRANTS[weakness.grants]
            moves[move] = (weakness.probability, weakness.cost, _KINDS[kind], service, gains, _BARRED[kind])
            proofs[move], clues[:, move] = self._clues(weakness, clues[:, move] == t.APPLIES, systems, services)
        clues[len(network.hosts) :] = t.ALWAYS
        return moves, proofs, clues

    def _clues(
        self,
        weakness: Weakness,
        applies: NDArray[np.bool_],
        systems: NDArray[np.float32],
        services: NDArray[np.float32],
    ) -> tuple[int, NDArray[Any]]:
        """A weakness's proof, and its clue on each host."""
        needs, scan = _BARRED[weakness.kind], _SHOWN_BY[weakness.kind]
        if weakness.probability == 0:
            needs |= t.OUTSIDE if weakness.service and self.settings.get("sure_when_owned") else t.ALWAYS
        clues = np.where(applies, t.APPLIES, scan) | needs | _GRANTS[weakness.grants]
        if weakness.os is None or weakness.entry:
            return scan, clues
        wrong_os = systems[:, self.words.systems[weakness.os]] == 0
        clues[wrong_os] |= t.KNOWS_OS
        if weakness.service:  # A service scan alone cannot rule out a weakness of a running service on another system.
            clues[wrong_os & (services[:, self.words.services[weakness.service]] == 1)] &= ~scan
        return scan | t.KNOWS_OS, clues

    def _hosts(self) -> NDArray[np.void]:
        network, reach = self.network, self.reach
        zones, credentials = numbered(network.zones), numbered(network.credentials)
        opened_by = credentials_opening(network)
        records = [
            (
                *(host.value, host.discovery_value, zones[host.zones[0]]),
                *(reach.site[number], reach.source[number], reach.destination[number]),
                self._list(credentials[key] for key in host.stores if network.credentials[key].probability),
                self._list(credentials[key] for key in opened_by.get(name, ())),
                (0, 0),
                host.is_target,
                any(network.weaknesses[weakness].entry for weakness in host.weaknesses),
            )
            for number, (name, host) in enumerate(network.hosts.items())
        ]
        return np.array(records + [(0,) * len(records[0])] * (self.words.hosts - len(records)), t.HOST)

    def _credentials(self) -> NDArray[np.void]:
        records = [
            (
                *(each.probability, each.cost, self.reach.services[each.service], _GRANTS[each.grants]),
                self._list(map(self.host_numbers.__getitem__, each.opens)),
            )
            for each in self.network.credentials.values()
        ]
        return np.array(records, t.CREDENTIAL)

    def _places(self) -> NDArray[np.void]:
        zones, words = numbered(self.network.zones), self.service_words
        members: list[list[int]] = [[] for _ in zones]
        for number, host in enumerate(self.network.hosts.values()):
            for zone in host.zones:
                members[zones[zone]].append(number)
        places = np.zeros(max(len(zones), len(self.reach.flows), len(self.reach.sites)), t.PLACE)
        places["members"][: len(zones)] = list(map(self._list, members))
        places["sees"][: len(self.reach.sees)] = [self._list(map(zones.__getitem__, seen)) for seen in self.reach.sees]
        places["flows"][: len(self.reach.flows)] = [
            self._list(
                item
                for destination, bits in row.items()
                for word in range(words)
                if (part := bits >> 32 * word & 0xFFFFFFFF)
                for item in (destination * words + word, part)
            )
            for row in self.reach.flows
        ]
        return places
