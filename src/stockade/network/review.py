"""What a network holds, and what in it is legal but probably not meant."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from stockade.core.errors import closest, listing, quote
from stockade.network.model import ANY_SERVICE, INTERNET, Need, Network
from stockade.network.reach import FROM_INTERNET, Reach


@dataclass(frozen=True)
class Summary:
    name: str
    description: str | None
    dialect: str
    hosts: int
    zones: int  # not counting the internet
    targets: int
    honeypots: int
    weaknesses: int
    findings: int  # weaknesses counted once for each host that has them
    other_findings: int  # likewise
    credentials: int
    firewall_rules: int
    needs: int
    assumptions: list[str]
    notes: list[str]


def review(network: Network) -> Summary:
    hosts, reach = network.hosts.values(), Reach(network)
    notes = [*network.notes, *_unmet_needs(network, reach), *_dead_ends(network, reach)]
    if network.dialect == "Stockade":  # NASim files declare their services, and often leave exploits unused.
        notes += [*_stray_services(network), *_unused(network)]
    return Summary(
        name=network.name,
        description=network.description,
        dialect=network.dialect,
        hosts=len(hosts),
        zones=len(network.zones) - 1,
        targets=len(network.targets),
        honeypots=sum(host.value < 0 for host in hosts),
        weaknesses=len(network.weaknesses),
        findings=sum(len(host.weaknesses) for host in hosts),
        other_findings=sum(len(host.other_findings) for host in hosts),
        credentials=len(network.credentials),
        firewall_rules=len(network.firewall),
        needs=len(network.needs),
        assumptions=list(network.assumptions),
        notes=notes,
    )


def _dead_ends(network: Network, reach: Reach) -> Iterator[str]:
    if not network.targets:
        yield "No host is a target, so there is nothing to attack."
    ways_in = (
        weakness.entry or (weakness.service and reach.allows(FROM_INTERNET, destination, weakness.service))
        for host, destination in zip(network.hosts.values(), reach.destination, strict=True)
        for weakness in map(network.weaknesses.__getitem__, host.weaknesses)
    )
    if not any(ways_in):
        yield "No weakness can be reached from the internet, so no attack can start."


def blocked_needs(network: Network, reach: Reach) -> Iterator[tuple[str, str]]:
    """The needs whose service runs but cannot be reached, each with a pair that shows it."""
    for name, need in network.needs.items():
        if _idle(network, need):
            continue
        origins = _one_of_each(network, need.source, reach.source)
        for origin, host in itertools.product(origins, _one_of_each(network, need.to, reach.destination)):
            zones = (origin,) if origin in network.zones else network.hosts[origin].zones
            if not reach.crossing(zones, origin, host, need.service):
                yield name, f"{origin} cannot reach {need.service} on {host}"
                break


def _unmet_needs(network: Network, reach: Reach) -> Iterator[str]:
    for name, need in network.needs.items():
        if idle := _idle(network, need):
            yield f"The need {quote(name)} uses {need.service}, which does not run on {listing(idle)}."
    yield from (f"The need {quote(name)} is blocked: {why}." for name, why in blocked_needs(network, reach))


def _idle(network: Network, need: Need) -> list[str]:
    return [host for host in need.to if need.service not in network.hosts[host].services]


def _one_of_each(network: Network, names: tuple[str, ...], classes: list[int]) -> list[str]:
    if len(names) < 50:
        return list(names)
    class_of: dict[str, int | str] = dict(zip(network.hosts, classes, strict=True))
    return list({class_of.get(name, name): name for name in reversed(names)}.values())


def _stray_services(network: Network) -> Iterator[str]:
    running = {service for host in network.hosts.values() for service in host.services}
    named = [service for rule in network.firewall if rule.to != (INTERNET,) for service in rule.allow]
    named += [service for host in network.hosts.values() for denial in host.deny for service in denial.services]
    strays = sorted(set(named) - running - {ANY_SERVICE})
    guesses = {service: closest(service, sorted(running)) for service in strays[:12]}
    shown = [f"{name} (did you mean {guesses[name]}?)" if guesses.get(name) else name for name in strays]
    if shown:
        yield f"The firewalls name services that no host runs: {listing(shown)}."


def _unused(network: Network) -> Iterator[str]:
    hosts = network.hosts.values()
    for complaint, declared, used in (
        ("No host is in these zones", network.zones, {INTERNET}.union(*(host.zones for host in hosts))),
        ("No host has these weaknesses", network.weaknesses, set[str]().union(*(host.weaknesses for host in hosts))),
        ("No host stores these credentials", network.credentials, set[str]().union(*(host.stores for host in hosts))),
    ):
        if unused := [name for name in declared if name not in used]:
            yield f"{complaint}: {listing(unused)}."
