"""Who can talk to whom: the one reading of zones and firewalls that simulators and solvers share."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from stockade.core.errors import InputError
from stockade.network.model import ANY_SERVICE, INTERNET, Network

MAX_FLOWS = 2_000_000
FROM_INTERNET = 0  # the site and the source that an attacker holds from the start

Key = TypeVar("Key", bound=Hashable)


def numbered(keys: Iterable[Key]) -> dict[Key, int]:
    """Distinct keys, numbered in order of first appearance."""
    return {key: number for number, key in enumerate(dict.fromkeys(keys))}


def services_of(network: Network) -> list[str]:
    """Every service that a host runs or that an attack could be aimed at."""
    aimed_at = [each.service for each in network.weaknesses.values() if each.service]
    aimed_at += [each.service for each in network.credentials.values()]
    return list(numbered([*(service for host in network.hosts.values() for service in host.services), *aimed_at]))


def credentials_opening(network: Network) -> dict[str, list[str]]:
    """For each host, the credentials that can open it, in the order that an attacker tries them: cheapest first."""
    opened_by: dict[str, list[str]] = {}
    usable = [(each.cost / each.probability, name) for name, each in network.credentials.items() if each.probability]
    for _, name in sorted(usable):
        for host in network.credentials[name].opens:
            opened_by.setdefault(host, []).append(name)
    return opened_by


class Reach:
    """Hosts sorted into classes that the firewalls cannot tell apart, and the traffic allowed between classes.

    A *site* is a set of zones. A *source* is a site and the host firewalls that name the host. A *destination* is a
    site and the host's own firewall. So neither several interfaces nor host firewalls need a rule of their own.
    `site`, `source` and `destination` give each host's class; `flows[source][destination]` is a bit set of services.
    """

    def __init__(self, network: Network, first_sites: Sequence[tuple[str, ...]] = ()) -> None:
        """`first_sites` lets versions of a network number their sites alike."""
        self.network = network
        self.services = numbered(services_of(network))
        hosts = network.hosts
        # Members of a group share one tuple of denials, which can be long, so it is hashed once.
        denials_by_identity = {id(host.deny): host.deny for host in hosts.values()}
        firewalls = numbered(denials_by_identity.values())
        firewall_of = {identity: firewalls[deny] for identity, deny in denials_by_identity.items()}
        denials = numbered(denial for deny in firewalls for denial in deny)
        named_in: dict[str, set[int]] = {}
        for denial, number in denials.items():
            for name in denial.source:
                named_in.setdefault(name, set()).add(number)

        zone_order = numbered(network.zones)
        sites = [tuple(sorted(host.zones, key=zone_order.__getitem__)) for host in hosts.values()]
        sources = [
            (site, frozenset(() if name in network.zones else named_in.get(name, ())))
            for site, name in zip(sites, hosts, strict=True)
        ]
        destinations = [(site, firewall_of[id(host.deny)]) for site, host in zip(sites, hosts.values(), strict=True)]
        self.sites = numbered([(INTERNET,), *first_sites, *sites])
        self._sources = numbered([((INTERNET,), frozenset()), *sources])
        self._destinations = numbered(destinations)
        self.site = [self.sites[key] for key in sites]
        self.source = [self._sources[key] for key in sources]
        self.destination = [self._destinations[key] for key in destinations]
        self.destinations = len(self._destinations)

        self._named_in = named_in
        self._drops = [[(denials[denial], self._bits(denial.services)) for denial in deny] for deny in firewalls]
        self._allowed = self._zone_traffic()
        self.flows = self._class_traffic()
        self.sees = [self._seen_from(site) for site in self.sites]

    def allows(self, source: int, destination: int, service: str) -> bool:
        return service in self.services and bool(self.flows[source].get(destination, 0) >> self.services[service] & 1)

    def crossing(self, zones: Iterable[str], origin: str | None, host: str, service: str) -> tuple[str, str] | None:
        """The pair of zones through which a service is reached from `zones`, or from the host `origin` in them."""
        target, bit = self.network.hosts[host], 1 << self.services[service]
        drops = [denial.source for denial in target.deny if self._bits(denial.services) & bit]
        named = origin not in self.network.zones and any(origin in names for names in drops)
        pairs = [
            (start, end)
            for start in zones
            for end in target.zones
            if self._allowed[start].get(end, 0) & bit and not named and not any(start in names for names in drops)
        ]
        return min(pairs, key=lambda pair: pair[0] != pair[1], default=None)  # One zone needs no rule.

    def _bits(self, names: tuple[str, ...]) -> int:
        if names == (ANY_SERVICE,):
            return (1 << len(self.services)) - 1
        return sum(1 << self.services[name] for name in set(names) if name in self.services)

    def _zone_traffic(self) -> dict[str, dict[str, int]]:
        allowed = {zone: {zone: self._bits((ANY_SERVICE,))} for zone in self.network.zones}
        for rule in self.network.firewall:
            bits = self._bits(rule.allow)
            for start in rule.source if rule.allow else ():
                for end in rule.to:
                    allowed[start][end] = allowed[start].get(end, 0) | bits
        return allowed

    def _class_traffic(self) -> list[dict[int, int]]:
        flows: list[dict[int, int]] = [{} for _ in self._sources]
        for source, _, _, destination, bits in self.passages():
            flows[source][destination] = flows[source].get(destination, 0) | bits
        return flows

    def passages(self) -> Iterator[tuple[int, str, str, int, int]]:
        """Each source, zone that it leaves, zone that it enters, destination, and bit set of services let through."""
        inside: dict[str, list[tuple[int, int]]] = {zone: [] for zone in self.network.zones}
        for (site, firewall), destination in self._destinations.items():
            for zone in site:
                inside[zone].append((destination, firewall))
        fan_out = {start: sum(len(inside[end]) for end in ends) for start, ends in self._allowed.items()}
        if sum(fan_out[zone] for site, _ in self._sources for zone in site) > MAX_FLOWS:
            raise InputError(
                f"the zones and host firewalls make more than {MAX_FLOWS:,} distinct flows, which is the limit. "
                "Merge like zones, or name zones in place of single hosts under `deny`.",
                file=self.network.file,
            )
        for (site, named), source in self._sources.items():
            for start in site:
                dropped_by = named.union(self._named_in.get(start, ()))
                for end, allowed in self._allowed[start].items():
                    for destination, firewall in inside[end]:
                        bits = allowed
                        for denial, dropped in self._drops[firewall]:
                            if denial in dropped_by:
                                bits &= ~dropped
                        if bits:
                            yield source, start, end, destination, bits

    def _seen_from(self, site: tuple[str, ...]) -> list[str]:
        seen = (self._allowed[zone] if (sees := self.network.zones[zone].sees) is None else sees for zone in site)
        return list(numbered(zone for zones in seen for zone in zones))
