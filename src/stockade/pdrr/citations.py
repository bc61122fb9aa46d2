"""What a change answers: the findings, accounts and rules that it takes from the attacker."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from stockade.network import changes as c
from stockade.network.model import ANY_SERVICE, Credential, Network, Weakness

MOST_CITED = 3


@dataclass(frozen=True)
class Citation:
    kind: str  # weakness, credential or rule
    name: str
    description: str | None
    source: str | None  # where a weakness or credential was found; None makes it an assumption
    cves: tuple[str, ...] = ()
    cvss: float | None = None
    hosts: int = 0  # that have the weakness, among those that the change shields


def citations(change: c.Change, network: Network) -> list[Citation]:
    """Empty where a change guards only against unknown flaws."""
    match change:
        case c.Fix():
            return [_cited(change.weakness, network.weaknesses[change.weakness], len(change.affected(network)))]
        case c.RemoveCredential() | c.RotateCredential():
            return [_cited(change.credential, network.credentials[change.credential], 0)]
        case c.StopService():
            return _reached(network, change.affected(network), (change.service,))
        case c.SplitZone():
            return _reached(network, c.expand(network, change.hosts), (ANY_SERVICE,))
        case c.RemoveHost():
            return _reached(network, c.expand(network, change.hosts), None)
        case c.CloseRule():
            rules = dict.fromkeys(rule.description for rule in network.firewall if change.narrows(rule))
            behind = (name for name, host in network.hosts.items() if not set(host.zones).isdisjoint(change.to))
            cited = [Citation("rule", "firewall", text, None) for text in rules if text]
            return cited[:1] + _reached(network, behind, change.services)
    return []


def _reached(network: Network, hosts: Iterable[str], services: tuple[str, ...] | None) -> list[Citation]:
    """The ways into these hosts through those services, or with None all ways: those into targets first."""
    counts, on_targets, inside = Counter[tuple[bool, str]](), set[tuple[bool, str]](), set(hosts)
    ways = [((False, name), host) for host in inside for name in network.hosts[host].weaknesses]
    ways += [
        ((True, name), host) for name, each in network.credentials.items() for host in inside.intersection(each.opens)
    ]

    def record(key: tuple[bool, str]) -> Weakness | Credential:
        return network.credentials[key[1]] if key[0] else network.weaknesses[key[1]]

    for key, host in ways:
        service = record(key).service
        if record(key).probability and (
            services is None or (service and services[0] == ANY_SERVICE) or service in services
        ):
            counts[key] += 1
            on_targets.update([key] * network.hosts[host].is_target)
    ranked = sorted(counts, key=lambda key: (key not in on_targets, record(key).cost / record(key).probability, key))
    return [_cited(key[1], record(key), counts[key]) for key in ranked[:MOST_CITED]]


def _cited(name: str, record: Weakness | Credential, hosts: int) -> Citation:
    if isinstance(record, Credential):
        return Citation("credential", name, record.description, record.source, hosts=hosts)
    return Citation("weakness", name, record.description, record.source, record.cves, record.cvss, hosts)
