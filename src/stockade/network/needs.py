"""What the business needs rely on, and so what no proposed change may take away."""

import graphlib
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator

from stockade.network.model import Dependency, Need, Network


def dependency_order(dependencies: Iterable[Dependency]) -> list[str]:
    """The hosts that they name, each after all that it depends on."""
    order = graphlib.TopologicalSorter[str]()
    for dependency in dependencies:
        for host in dependency.source:
            order.add(host, *dependency.to)
    return list(order.static_order())


class Reliance:
    """Each mapping says which need, dependency or link relies on its key.

    Every rule that could carry a need counts, so that changes which are harmless alone are harmless together.
    """

    def __init__(self, network: Network) -> None:
        self.network = network
        self.members: dict[str, list[str]] = {zone: [] for zone in network.zones}
        self.holders: dict[str, list[str]] = {name: [] for name in network.credentials}
        for name, host in network.hosts.items():
            for key in host.stores:
                self.holders[key].append(name)
            for zone in host.zones:
                self.members[zone].append(name)
        self.hosts: dict[str, str] = {}
        self.services: dict[tuple[str, str], str] = {}  # by host and service
        self.flows: dict[tuple[str, str], dict[str, str]] = {}  # by the zones left and entered, then by service
        self.copies: dict[tuple[str, str], str] = {}  # by host and the credential that it stores
        self.locked_rules = [rule for rule in network.firewall if rule.locked]
        opening, linked = defaultdict(list), set()
        for name, credential in network.credentials.items():
            for opened in credential.opens:
                opening[opened, credential.service].append(name)
        for link in network.links:
            # Only a host that joins others carries their traffic.
            for ends, others in ((link.source, link.to), (link.to, link.source)):
                for end in ends:
                    if len(others) > 1 or end in linked:
                        self.hosts[end] = f"the links of {end}"
                    linked.add(end)
        for name, need in self._needs():
            clients = self.clients(need)
            starts = self._zones((*need.source, *clients))
            self.hosts |= dict.fromkeys([*clients, *need.to], name)
            self.services |= {(host, need.service): name for host in need.to}
            for pair in itertools.product(starts, self._zones(need.to)):
                self.flows.setdefault(pair, {})[need.service] = name
            keys = {key for host in need.to for key in opening[host, need.service]}
            self.copies |= {
                (host, key): name for host in clients for key in keys.intersection(network.hosts[host].stores)
            }

    def clients(self, need: Need) -> list[str]:
        return [host for name in need.source for host in self.members.get(name, (name,))]

    def _needs(self) -> Iterator[tuple[str, Need]]:
        network = self.network
        yield from ((f"the need {name}", need) for name, need in network.needs.items())
        for each in network.dependencies:
            running = dict.fromkeys(service for host in each.to for service in network.hosts[host].services)
            for service in [each.service] if each.service else running or [""]:
                need = Need.model_construct(source=each.source, to=each.to, service=service)
                yield f"the dependency on {each.to[0]}", need

    def _zones(self, names: tuple[str, ...]) -> set[str]:
        return {
            zone for name in names for zone in ((name,) if name in self.members else self.network.hosts[name].zones)
        }
