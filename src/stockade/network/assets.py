"""A network as Recovery sees it: assets that can fail, the links between them, and what the business needs of them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from stockade.core.errors import InputError, quote
from stockade.network.model import INTERNET, Network
from stockade.network.needs import Reliance, dependency_order
from stockade.network.reach import Reach, numbered
from stockade.network.review import blocked_needs

MAX_ROUTERS = 2_000  # hosts and gateways that `links` joins to more than one other


class Demand(NamedTuple):
    """A need. Its value is shared evenly among its pairs of client and server, or if redundant among its clients."""

    name: str
    value: float
    clients: list[int]
    servers: list[int]
    redundant: bool


class Assets:
    """Hosts, then gateways, and last the internet, which never fails. By default it stands for the backbone too.

    A *router* passes traffic on. Any other asset hangs on one router, or without `links` on each of its gateways.
    """

    def __init__(self, network: Network) -> None:
        self.network, hosts = network, network.hosts
        self.members = Reliance(network).members
        linked = {name for link in network.links for name in link.source + link.to}
        zones = [
            zone
            for zone, members in self.members.items()
            if zone != INTERNET and (zone in linked if network.links else members)
        ]
        self.gateways = {zone: len(hosts) + number for number, zone in enumerate(zones)}
        self.names = [*hosts, *(_unused(f"{zone} gateway", network) for zone in zones)]
        self.numbers, self.internet = numbered(self.names), len(self.names)
        self._places = self.gateways | {INTERNET: self.internet}
        self.neighbours: list[list[int]] = [[] for _ in range(self.internet + 1)]  # among routers
        self.hangs_on: list[list[int]] = [[] for _ in self.neighbours]  # A router hangs on itself.
        self._wire(linked)
        self.routers = [asset for asset, on in enumerate(self.hangs_on) if on == [asset]]
        self.depends_on: list[list[tuple[int, ...]]] = [[] for _ in self.neighbours]  # any one of each tuple
        for dependency in network.dependencies:
            choices = tuple(map(self.numbers.__getitem__, dependency.to))
            for host in dependency.source:
                self.depends_on[self.numbers[host]].append(choices)
        ordered = map(self.numbers.__getitem__, dependency_order(network.dependencies))
        self.order = list(dict.fromkeys([*ordered, *range(self.internet + 1)]))  # each after what it depends on
        self.demands = self._stated() if network.needs else self._derived()
        self.demands += self._of_other_hosts()
        self._check_paths()

    def _wire(self, linked: set[str]) -> None:
        network, places = self.network, self._places
        if not network.links:
            pairs = {(gateway, self.internet) for gateway in self.gateways.values()}
            for number, host in enumerate(network.hosts.values()):
                self.hangs_on[number] = [places[zone] for zone in host.zones]
        else:
            ends = self.numbers | places
            pairs = {(ends[a], ends[b]) for link in network.links for a in link.source for b in link.to if a != b}
            for number, (name, host) in enumerate(network.hosts.items()):
                if name not in linked:
                    pairs |= {(number, places[zone]) for zone in [each for each in host.zones if each in places][:1]}
        for a, b in sorted(pairs | {pair[::-1] for pair in pairs}):
            self.neighbours[a].append(b)
        for asset, others in enumerate(self.neighbours):
            if asset < len(network.hosts) and len(others) == 1 and len(self.neighbours[others[0]]) > 1:
                self.hangs_on[asset] = others
        self.hangs_on = [on or [asset] for asset, on in enumerate(self.hangs_on)]
        self.neighbours = [
            [other for other in others if self.hangs_on[other] == [other]] * (self.hangs_on[asset] == [asset])
            for asset, others in enumerate(self.neighbours)
        ]
        if network.links and sum(map(bool, self.neighbours)) > MAX_ROUTERS:
            raise self._error(
                f"`links` makes more than {MAX_ROUTERS:,} routers, which is the limit. Link zones instead."
            )

    def _stated(self) -> list[Demand]:
        demands = []
        for name, need in self.network.needs.items():
            clients = [each for source in need.source for each in self._clients(source)]
            servers = [self.numbers[host] for host in need.to]
            if clients and servers:
                demands.append(Demand(name, need.value, list(dict.fromkeys(clients)), servers, bool(need.redundant)))
        return demands

    def _derived(self) -> list[Demand]:
        """With no needs, a host's value is what it is worth to have it, and the router that it hangs on, working."""
        return [
            Demand(name, host.value, [number], [number], False)
            for number, (name, host) in enumerate(self.network.hosts.items())
            if host.value > 0
        ]

    def _of_other_hosts(self) -> list[Demand]:
        """Otherwise it would cost nothing to isolate them for ever."""
        covered = {asset for demand in self.demands for asset in demand.clients + demand.servers}
        others = [number for number in range(len(self.network.hosts)) if number not in covered]
        value = self.network.recovery.other_hosts * sum(demand.value for demand in self.demands)
        return [Demand("other hosts", value, others, [self.internet], False)] if value and others else []

    def _clients(self, name: str) -> list[int]:
        if name == INTERNET:
            return [self.internet]
        return [self.numbers[host] for host in self.members.get(name, [name])]

    def _check_paths(self) -> None:
        network, size = self.network, self.internet + 1
        if not any(demand.value for demand in self.demands):
            raise self._error("nothing has a value to protect. Add `needs`, or give a host a positive `value`.")
        if not network.links:
            for name, why in blocked_needs(network, Reach(network)):
                raise self._error(
                    f"the need {quote(name)} has no path: {why}. Add a firewall rule, or correct it.", name
                )
            return
        pairs = [(asset, other) for asset in range(size) for other in self.neighbours[asset] + self.hangs_on[asset]]
        graph = sparse.coo_array((np.ones(len(pairs)), tuple(np.array(pairs).T)), shape=(size, size))
        part, names = connected_components(graph, directed=False)[1], [*self.names, INTERNET]
        joined = [(f"the need {quote(each.name)}", each.name, each.clients + each.servers) for each in self.demands]
        joined += [("a dependency", "", [asset, *each]) for asset in range(size) for each in self.depends_on[asset]]
        for what, need, assets in joined:
            if (apart := next((each for each in assets if part[each] != part[assets[0]]), None)) is not None:
                raise self._error(
                    f"{what} has no path: no links join {names[assets[0]]} to {names[apart]}. Add one.", need
                )

    def _error(self, cause: str, need: str = "") -> InputError:
        return InputError(cause, file=self.network.file or self.network.name, line=self.network.need_lines.get(need))


def _unused(name: str, network: Network) -> str:
    while name in network.hosts or name in network.groups:
        name += "'"
    return name
