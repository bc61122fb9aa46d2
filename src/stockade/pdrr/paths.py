"""Plans in the words of the network file."""

from dataclasses import dataclass

from stockade.network.model import INTERNET, Credential
from stockade.solve.attack_graph import AttackGraph, Way


@dataclass(frozen=True)
class Step:
    host: str
    zone: str
    kind: str  # entry, service, local or credential
    using: str  # the weakness or credential
    service: str | None
    origin: str | None  # the foothold that it is made from, or None for the internet
    origin_zone: str
    stolen_from: str | None  # the host that yielded the credential
    grants: str
    probability: float
    cost: float
    expected_cost: float
    source: str | None  # where it was found; None makes it an assumption
    description: str | None
    cves: tuple[str, ...]
    cvss: float | None


def describe(graph: AttackGraph, ways: list[int]) -> list[Step]:
    """The steps of a plan whose ways come each after those that it needs."""
    steps: list[Step] = []
    for way in map(graph.ways.__getitem__, ways):
        using = way.using
        origin, origin_zone, zone = _position(graph, way, steps)
        is_credential = isinstance(using, Credential)
        steps.append(
            Step(
                host=way.host,
                zone=zone,
                kind=way.kind,
                using=way.name,
                service=using.service,
                origin=origin,
                origin_zone=origin_zone,
                stolen_from=_holder(graph, way.name, steps) if is_credential else None,
                grants=using.grants,
                probability=using.probability,
                cost=using.cost,
                expected_cost=way.price,
                source=using.source,
                description=using.description,
                cves=() if isinstance(using, Credential) else using.cves,
                cvss=None if isinstance(using, Credential) else using.cvss,
            )
        )
    return steps


def _position(graph: AttackGraph, way: Way, before: list[Step]) -> tuple[str | None, str, str]:
    """The origin, its zone and the zone entered. Taking the latest foothold that will do makes a plan a chain."""
    hosts = graph.network.hosts
    if way.kind == "local":
        zone = next(step.zone for step in before if step.host == way.host)
        return way.host, zone, zone
    if way.using.service is None:
        return None, INTERNET, hosts[way.host].zones[0]
    return next(
        (origin, *crossing)
        for origin in (*(step.host for step in reversed(before)), None)
        if (
            crossing := graph.reach.crossing(
                hosts[origin].zones if origin else [INTERNET], origin, way.host, way.using.service
            )
        )
    )


def _holder(graph: AttackGraph, credential: str, before: list[Step]) -> str:
    hosts = graph.network.hosts
    return next(step.host for step in before if step.grants == "root" and credential in hosts[step.host].stores)
