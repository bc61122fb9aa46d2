"""Which zone an address is in."""

import ipaddress
import re
from collections.abc import Iterable, Iterator

from stockade.core.errors import quote
from stockade.network.importing import cells
from stockade.network.importing.cells import Range
from stockade.network.importing.evidence import Address, Row, one_line
from stockade.network.model import INTERNET

UNPLACED = "unplaced"  # for hosts with no address
MOST_ASSUMED = 256  # Beyond this many, the ranges that are assumed are made wider.


class Zones:
    """An address is in the narrowest range that has a name or, failing that, in the narrowest that has none."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self.ranges: dict[Range, str] = {}
        self.rows: dict[str, list[Row]] = {}
        self.unnamed: set[str] = set()
        self.outside: set[str] = set()  # those whose range is every address, which is a way to name the internet
        self._names = {INTERNET: INTERNET}
        for row in rows:
            block, given = row.read("range", cells.address_range), one_line(row.text("zone"))
            if given or block:
                self.rows.setdefault(zone := self.name(given or str(block)), []).append(row)
            if block and not block.prefixlen:
                self.outside.add(zone)
            elif block:
                self.ranges[block] = zone
                self.unnamed.update([zone] * (not given))
        self.renamed = {str(block): zone for block, zone in self.ranges.items()}
        self._tiers: dict[tuple[bool, int, int], dict[int, str]] = {}  # by the count of bits that vary, and the version
        for block, zone in self.ranges.items():
            free = block.max_prefixlen - block.prefixlen
            tier = self._tiers.setdefault((zone in self.unnamed, free, block.version), {})
            tier[int(block.network_address) >> free] = zone
        self._tiers = dict(sorted(self._tiers.items()))

    def name(self, typed: str) -> str:
        """A zone is spelled as it first was."""
        return self._names.setdefault(typed.lower(), typed)

    def of(self, address: Address) -> str | None:
        for (_, free, version), zones in self._tiers.items():
            if version == address.version and (zone := zones.get(int(address) >> free)):
                return zone
        return None

    def sole_range(self, zone: str) -> str | None:
        blocks = [row.text("range") for row in self.rows.get(zone, ()) if "range" in row.cells]
        return str(cells.address_range(blocks[0])) if len(blocks) == 1 else None

    def assume(self, address: Address) -> str:
        """A zone for an address that is in none."""
        [block] = assumed_ranges([address])
        self.unnamed.add(self.ranges.setdefault(block, self.name(str(block))))
        return self.ranges[block]


def zone_rows(rows: Iterable[Row]) -> Iterator[Row]:
    """One for each range, however the table spells it."""
    for row in rows:
        kept = {column: text for column, text in row.cells.items() if column in ("zone", "note")}
        for text in cells.items(re.sub(r"(/\d+) ", r"\1,", row.text("range"))):
            yield from (row._replace(cells=kept | {"range": str(block)}) for block in _blocks(text, row))
        if "range" not in row.cells and "zone" in kept:
            yield row._replace(cells=kept)


def _blocks(text: str, row: Row) -> Iterable[Range]:
    if ends := cells.address_span(text):
        return ipaddress.summarize_address_range(*ends)
    if text.lower() in ("any", "*"):
        text = "0.0.0.0/0"
    elif "/" not in text and " " not in text:
        if "mask" not in row.cells:
            row.fail(f"range: {quote(text)} has no length. Write it like 10.0.1.0/24, or add a column Netmask.")
        text += f"/{row.text('mask')}"
    return [row._replace(cells={"range": text}).need("range", cells.address_range)]


def assumed_ranges(addresses: Iterable[Address]) -> list[Range]:
    """A /24 around each address, or a /64."""
    blocks = {(each.version, int(each) >> (8 if each.version == 4 else 64)) for each in addresses}
    wider = next(bits for bits in range(65) if len({(v, start >> bits) for v, start in blocks}) <= MOST_ASSUMED)
    return [
        ipaddress.IPv4Network((start << 8 + wider, max(0, 24 - wider)))
        if version == 4
        else ipaddress.IPv6Network((start << 64 + wider, 64 - wider))
        for version, start in sorted({(version, start >> wider) for version, start in blocks})
    ]
