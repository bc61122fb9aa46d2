"""The routes that a simulated attacker really took."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from stockade.network.model import Network
from stockade.network.reach import FROM_INTERNET, Reach, credentials_opening, numbered

MOST_ROUTES = 3


class Gain(NamedTuple):
    """A successful attack on a host."""

    host: int
    using: str | None  # the weakness, or None for a login
    grants_root: bool


@dataclass(frozen=True)
class Hop:
    zone: str
    using: str  # the weakness or credential that first entered it
    stolen_in: str | None  # the zone where that credential was found


@dataclass(frozen=True)
class Route:
    share: float  # of the episodes that took the target
    hops: tuple[Hop, ...]
    last: Hop  # into the target itself


class RouteFinder:
    def __init__(self, network: Network) -> None:
        self.network, self.reach, self.names = network, Reach(network), list(network.hosts)
        self.opened_by = credentials_opening(network)

    def commonest(self, episodes: Iterable[list[Gain]], targets: list[str]) -> dict[str, list[Route]]:
        numbers = numbered(self.names)
        tallies = {numbers[name]: Counter[tuple[tuple[Hop, ...], Hop]]() for name in targets}
        for gains in episodes:
            routes = self._trace(gains)
            for host in {gain.host for gain in gains if gain.grants_root}.intersection(tallies):
                tallies[host][routes[host]] += 1
        return {
            self.names[host]: [Route(count / tally.total(), *route) for route, count in tally.most_common(MOST_ROUTES)]
            for host, tally in tallies.items()
        }

    def _trace(self, gains: list[Gain]) -> dict[int, tuple[tuple[Hop, ...], Hop]]:
        """How each host was first entered. An attack is credited to the earliest foothold that it could come from."""
        held: dict[int, tuple[Hop, ...]] = {FROM_INTERNET: ()}  # by class of source
        routes, keys = {}, dict[str, str]()
        for gain in gains:
            host = self.network.hosts[self.names[gain.host]]
            if gain.host not in routes:
                using, hops = next(
                    (name, hops)
                    for name, service in self._means(gain, keys)
                    for source, hops in held.items()
                    if service is None or self.reach.allows(source, self.reach.destination[gain.host], service)
                )
                last = Hop(host.zones[0], using, None if gain.using else keys[using])
                if not hops or hops[-1].zone not in host.zones:
                    hops += (last,)
                routes[gain.host] = hops, last
                held.setdefault(self.reach.source[gain.host], hops)
            if gain.grants_root:
                keys = dict.fromkeys(host.stores, host.zones[0]) | keys
        return routes

    def _means(self, gain: Gain, keys: dict[str, str]) -> list[tuple[str, str | None]]:
        if gain.using is not None:
            return [(gain.using, self.network.weaknesses[gain.using].service)]
        credentials = {
            name: self.network.credentials[name] for name in self.opened_by[self.names[gain.host]] if name in keys
        }
        return [
            (name, each.service) for name, each in credentials.items() if (each.grants == "root") == gain.grants_root
        ]
