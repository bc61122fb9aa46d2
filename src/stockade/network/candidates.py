"""The changes that a plan may be made of."""

from collections.abc import Iterator

from stockade.network import changes as c
from stockade.network.model import ANY_SERVICE, INTERNET, Network
from stockade.network.needs import Reliance


def candidates(network: Network) -> list[c.Change]:
    """Every hardening change that cuts no need and touches nothing locked, alone or with any of the others."""
    reliance = Reliance(network)
    offered = (*_on_hosts(network), *_on_rules(reliance), *_on_credentials(network), *_splits(reliance))
    return [change for change in offered if change.is_allowed(reliance)]


def _on_hosts(network: Network) -> Iterator[c.Change]:
    for name in (*network.hosts, *(group for group, members in network.groups.items() if len(members) > 1)):
        where = (name,)
        hosts = [network.hosts[member] for member in c.expand(network, where)]
        for weakness in dict.fromkeys(each for host in hosts for each in host.weaknesses):
            yield c.Fix.model_construct(weakness=weakness, hosts=where)
        for service in dict.fromkeys(each for host in hosts for each in host.services):
            yield c.StopService.model_construct(service=service, hosts=where)
        for credential in dict.fromkeys(each for host in hosts for each in host.stores):
            yield c.RemoveCredential.model_construct(credential=credential, hosts=where)
        yield c.RemoveHost.model_construct(hosts=where)


def _on_rules(reliance: Reliance) -> Iterator[c.Change]:
    """For each pair of zones: one service, and all that nothing relies on."""
    network = reliance.network
    running = {
        zone: {service for name in members for service in network.hosts[name].services}
        for zone, members in reliance.members.items()
    }
    allowed: dict[tuple[str, str], set[str]] = {}
    for rule in network.firewall:
        for start, end in ((start, end) for start in rule.source for end in rule.to if start != end):
            passing = running[end] if rule.allow == (ANY_SERVICE,) else running[end].intersection(rule.allow)
            allowed.setdefault((start, end), set()).update(passing)
    for (start, end), services in allowed.items():
        singly = [
            c.CloseRule.model_construct(source=(start,), to=(end,), services=(each,)) for each in sorted(services)
        ]
        free = [change for change in singly if change.is_allowed(reliance)]
        yield from free
        if len(free) > 1:
            yield free[0].model_copy(update={"services": tuple(change.services[0] for change in free)})


def _on_credentials(network: Network) -> Iterator[c.Change]:
    return (c.RotateCredential.model_construct(credential=name) for name in network.credentials)


def _splits(reliance: Reliance) -> Iterator[c.Change]:
    """A zone's targets, apart from its other hosts."""
    network = reliance.network
    taken = {name.casefold() for name in (*network.zones, *network.hosts, *network.groups)}
    for zone, members in reliance.members.items():
        targets = tuple(name for name in members if network.hosts[name].is_target)
        if zone != INTERNET and 0 < len(targets) < len(members):
            names = (f"{zone[:180]}-core{f'-{n}' * (n > 1)}" for n in range(1, len(taken) + 2))
            into = next(name for name in names if name.casefold() not in taken)
            taken.add(into.casefold())
            yield c.SplitZone.model_construct(zone=zone, hosts=targets, into=into)
