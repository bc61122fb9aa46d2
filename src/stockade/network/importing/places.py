"""What the names and addresses in tables of flows, accounts and needs stand for."""

import bisect
import contextlib
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from stockade.core.errors import quote, suggest
from stockade.network.importing import cells
from stockade.network.importing.evidence import Address, Row, address_in
from stockade.network.importing.hosts import Asset
from stockade.network.importing.zones import UNPLACED, Zones
from stockade.network.model import INTERNET

INTERNAL = "internal"
_ANYWHERE = ("any", "all", "*", "0.0.0.0/0", "::/0")
_OUTSIDE = ("wan", "outside", "untrust", "external", "public")


class Place(NamedTuple):
    zone: str
    hosts: tuple[str, ...] = ()  # where it is only some of the zone's


class Places:
    def __init__(self, zones: Zones, assets: Sequence[Asset], former: Collection[str]) -> None:
        """`former` holds the names of hosts that earlier imports had, in lower case."""
        self._former = former
        self.zones, self.members = zones, dict[str, list[str]]({INTERNET: []})
        self._hosts = {alias.lower(): asset for asset in assets for alias in asset.aliases}
        self._hosts |= {asset.name.lower(): asset for asset in assets}
        for asset in assets:
            for zone in asset.zones:
                self.members.setdefault(zone, []).append(asset.name)
        self.inside = [zone for zone in self.members if zone != INTERNET]
        self._zones = {zone.lower(): zone for zone in (*zones.rows, *self.members)}
        self._by_address = sorted(
            ((_order(address), address, asset) for asset in assets for address in asset.addresses), key=lambda e: e[0]
        )
        self.missed: dict[str, None] = {}

    def find(self, row: Row, column: str) -> list[Place]:
        """Zones with no host are left out."""
        text = row.need(column, str)
        words = [text] if text.lower() in self._zones or text.lower() in self._hosts else cells.items(text)
        found = (place for word in words for place in self._word(word, row, column))
        return [place for place in dict.fromkeys(found) if place.zone in self.members]

    def hosts(self, row: Row, column: str) -> list[str]:
        places = self.find(row, column)
        return list(dict.fromkeys(host for zone, hosts in places for host in hosts or self.members[zone]))

    def _word(self, word: str, row: Row, column: str) -> list[Place]:
        key = word.lower()
        if zone := self._zones.get(key):
            outside = zone not in self.members and (key in _OUTSIDE or zone in self.zones.outside)
            return [Place(INTERNET if outside else zone)]
        if asset := self._hosts.get(key):
            return [Place(zone, (asset.name,)) for zone in asset.zones if zone != INTERNET or len(asset.zones) == 1]
        if key in (*_ANYWHERE, INTERNAL, *_OUTSIDE):
            return list(map(Place, [INTERNET] * (key != INTERNAL) + self.inside * (key not in _OUTSIDE)))
        if ends := address_ends(word):
            found = list(self._between(*ends))
            if not found and ends[0].is_global:
                return [Place(INTERNET)]
        elif key.endswith("*"):
            named = (asset.name for name, asset in self._hosts.items() if name.startswith(key[:-1]))
            found = [place for name in dict.fromkeys(named) for place in self._word(name, row, column)]
        elif key in self._former or key == UNPLACED:
            found = []
        elif " " in word and all(
            part in self._zones or part in self._hosts or address_ends(part) for part in key.split()
        ):
            return [place for part in word.split() for place in self._word(part, row, column)]
        else:
            known = [*self._zones.values(), *dict.fromkeys(asset.name for asset in self._hosts.values())]
            remedy = f"{suggest(word, known)} A table of hosts or of zones can add it."
            row.fail(f"{column}: there is no zone or host named {quote(word)}. {remedy}")
        self.missed |= {} if found else {word: None}
        return found

    def _between(self, first: Address, last: Address) -> Iterator[Place]:
        start = bisect.bisect_left(self._by_address, _order(first), key=lambda each: each[0])
        end = bisect.bisect_right(self._by_address, _order(last), key=lambda each: each[0])
        within: dict[str, dict[str, None]] = {}
        for _, address, asset in self._by_address[start:end]:
            own = self.zones.of(address)
            for zone in (
                [own] if own in asset.zones else [each for each in asset.zones if each != INTERNET] or [INTERNET]
            ):
                within.setdefault(zone, {})[asset.name] = None
        for zone, hosts in within.items():
            whole = first != last and len(hosts) == len(self.members[zone])
            yield Place(zone, () if whole else tuple(hosts))


def _order(address: Address) -> tuple[int, int]:
    return address.version, int(address)


def address_ends(word: str) -> tuple[Address, Address] | None:
    """The first and last address of `10.0.1.5`, `10.0.1.0/24` or `10.0.1.5-10.0.1.9`."""
    if address := address_in(word):
        return address, address
    with contextlib.suppress(ValueError):
        block = cells.address_range(word)
        return block[0], block[-1]
    return cells.address_span(word)
