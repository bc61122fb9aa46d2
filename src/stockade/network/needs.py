"""What the business needs rely on, and so what no proposed change may take away."""

import itertools
from collections import defaultdict

from stockade.network.model import Need, Network


class Reliance:
    """Each mapping gives the name of a need that relies on its key.

    Every rule that could carry a need counts, so that changes which are harmless alone are harmless together.
    """

    def __init__(self, network: Network) -> None:
        self.network = network
        self.members: dict[str, list[str]] = {zone: [] for zone in network.zones}
        for name, host in network.hosts.items():
            for zone in host.zones:
                self.members[zone].append(name)
        self.hosts: dict[str, str] = {}
        self.services: dict[tuple[str, str], str] = {}  # by host and service
        self.flows: dict[tuple[str, str], dict[str, str]] = {}  # by the zones left and entered, then by service
        self.copies: dict[tuple[str, str], str] = {}  # by host and the credential that it stores
        self.locked_rules = [rule for rule in network.firewall if rule.locked]
        opening = defaultdict(list)
        for name, credential in network.credentials.items():
            for opened in credential.opens:
                opening[opened, credential.service].append(name)
        for name, need in network.needs.items():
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

    def _zones(self, names: tuple[str, ...]) -> set[str]:
        return {
            zone for name in names for zone in ((name,) if name in self.members else self.network.hosts[name].zones)
        }
