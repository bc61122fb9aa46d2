"""The firewall, credentials and needs of the network: the Flows, Accounts and Needs sheets."""

import itertools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from stockade.core.errors import listing
from stockade.network.importing import cells
from stockade.network.importing.evidence import Log, Row, Source, one_line, rows_of
from stockade.network.importing.hosts import Asset
from stockade.network.importing.places import INTERNAL, Place, Places, address_ends
from stockade.network.importing.services import PROTOCOLS, Services, Span, one_service, spans
from stockade.network.importing.workbook import FOUND, SHEETS, Workbook
from stockade.network.model import ANY_SERVICE, INTERNET

UNKNOWN = "unknown"
ASSUMED_RULE = "Assumed, because nobody described this traffic"
_EVERYTHING = {Span(protocol, 1, 65_535) for protocol in PROTOCOLS[:2]}
_SWITCHED_OFF = ("no", "n", "false", "0", "off", "disabled", "disable", "inactive")

Entry = dict[str, Any]


class Firewall:
    """A flow to or from single hosts is kept exact by a second zone that holds only them."""

    def __init__(
        self, sources: Sequence[Source], places: Places, services: Services, workbook: Workbook, log: Log
    ) -> None:
        self.places, self.services, self.workbook = places, services, workbook
        self._small_zones: dict[Place, str] = {}
        self._also_in: dict[str, list[str]] = {}
        self._allowed: dict[tuple[str, str], set[str]] = {}
        self._origins: dict[tuple[str, str], list[str]] = {}
        self._described: set[tuple[str, str]] = set()
        self._assumed: dict[tuple[str, str], None] = {}
        self._denied: set[tuple[str, str]] = set()
        self._past_denials: list[str] = []
        self._portless: list[str] = []
        stated = list(_in_force(rows_of(sources, "flows"), log))
        for row in workbook.settle("flows", [*stated, *self._unknowns(stated)], self._key):
            self._add(row)
        self._assumed = {pair: None for pair in self._assumed if pair not in self._described}

    def zones(self) -> dict[str, Entry]:
        return {zone: {"description": "Hosts that a flow names singly"} for zone in self._small_zones.values()}

    def small_zones_of(self, host: str) -> list[str]:
        return self._also_in.get(host, [])

    def assumptions(self) -> Iterator[str]:
        for outside, what in ((True, "from the internet into"), (False, "from other zones into")):
            if open_to := dict.fromkeys(end for start, end in self._assumed if (start == INTERNET) == outside):
                yield f"Nobody described traffic {what} {listing(open_to, 4)}, so all of it is allowed."
        if self._described:
            yield "Where flows were described, no other traffic passes between the zones."
        if self._portless:
            yield f"Flows that name no port are taken to allow all: {listing(self._portless, 2)}."
        if self._past_denials:
            yield f"Flows are allowed in full, whatever a row above them denies: {listing(self._past_denials, 2)}."

    def rules(self) -> list[Entry]:
        rules = [
            {
                "from": [start],
                "to": [end],
                "allow": sorted(allow),
                "description": f"Allowed by {listing(dict.fromkeys(self._origins[start, end]), 3)}",
            }
            for (start, end), allow in self._allowed.items()
        ]
        starts: dict[str, list[str]] = {}
        for start, end in self._assumed:
            starts.setdefault(end, []).append(start)
        for end, names in starts.items():
            # `any` keeps the rule the same when next month's scan finds a new zone.
            names = ["any"] if len(names) == len(self.places.inside) and not self._small_zones else names
            rules.append({"from": names, "to": [end], "allow": [ANY_SERVICE], "description": ASSUMED_RULE})
        return rules

    def _unknowns(self, stated: Iterable[Row]) -> Iterator[Row]:
        """Rows for the zones that no table of flows mentions."""
        places = self.places
        mentioned = {place.zone for row in stated for end in ("from", "to") for place in places.find(row, end)}
        for zone in (zone for zone in places.inside if zone not in mentioned):
            pairs = [(INTERNET, zone)] + [(INTERNAL, zone)] * (len(places.inside) > 1)
            for start, end in pairs + [(zone, INTERNAL)] * bool(mentioned - {INTERNET}):
                found = "Nobody has described this traffic, so all of it is taken to be allowed."
                yield Row(str(self.workbook.path), None, {"from": start, "to": end, "services": UNKNOWN, FOUND: found})

    def _key(self, row: Row) -> Hashable:
        """An unknown flow is the same one after its zone is given a name."""
        ends = [row.text("from"), row.text("to")]
        if row.text("services").lower() == UNKNOWN:
            ends = [self.places.zones.renamed.get(end, end) for end in ends]
        return tuple(text.lower() for text in (*ends, *map(row.text, ("services", "protocol", "action"))))

    def _add(self, row: Row) -> None:
        pairs = itertools.product(self.places.find(row, "from"), self.places.find(row, "to"))
        crossing = [(start, end) for start, end in pairs if end.zone not in (start.zone, INTERNET)]
        if row.text("services").lower() == UNKNOWN:
            self._assumed |= {(start.zone, end.zone): None for start, end in crossing}
            return
        if "services" in row.cells:
            wanted = row.need("services", lambda text: spans(text, row.text("protocol")))
        else:  # The column Protocol may name the service.
            wanted = row.need("protocol", spans) if "protocol" in row.cells else spans(ANY_SERVICE)
        names = {ANY_SERVICE} if _EVERYTHING.issubset(wanted) else self.services.within(wanted)
        between = {(start.zone, end.zone) for start, end in crossing}
        self._described |= between
        if row.read("action", cells.permits) is False:
            self._denied |= between
        elif names and crossing:
            self._portless += [_origin(row)] * row.cells.keys().isdisjoint(("services", "protocol"))
            self._past_denials += [_origin(row)] * bool(between & self._denied)
            for start, end in crossing:
                pair = self._zone(start), self._zone(end)
                self._allowed.setdefault(pair, set()).update(names)
                self._origins.setdefault(pair, []).append(_origin(row))

    def _zone(self, place: Place) -> str:
        if not place.hosts or place.zone == INTERNET or len(place.hosts) == len(self.places.members[place.zone]):
            return place.zone
        if place not in self._small_zones:
            name = f"{place.zone[:60]}/{listing(place.hosts, 1)[:120]}"
            taken = name in self._small_zones.values() or name in self.places.members
            self._small_zones[place] = name + f" ({len(self._small_zones)})" * taken
            for host in place.hosts:
                self._also_in.setdefault(host, []).append(self._small_zones[place])
        return self._small_zones[place]


def _in_force(rows: Iterable[Row], log: Log) -> Iterator[Row]:
    """Without the rules that are switched off. Where a rule has both a zone and addresses, the addresses say more."""
    off = []
    for row in rows:
        if row.text("enabled").lower() in _SWITCHED_OFF or cells.is_set(row.text("disabled")):
            off.append(_origin(row))
            continue
        kept = {column: text for column, text in row.cells.items() if column in SHEETS["flows"].widths}
        for end in ("from", "to"):
            typed = row.text(f"{end} address")
            if typed and all(address_ends(each) and not each.endswith("/0") for each in cells.items(typed)):
                kept[end] = typed
        yield row._replace(cells=kept)
    log.skipped += [f"Rules that are switched off: {listing(off, 4)}."] * bool(off)


def credentials(
    sources: Sequence[Source], places: Places, assets: Sequence[Asset], workbook: Workbook
) -> tuple[dict[str, Entry], dict[str, list[str]]]:
    """Also returns what each host stores. Rows with the same account, service and access are one credential."""
    windows = {
        asset.name
        for asset in assets
        if asset.family == "windows" or (not asset.family and ("tcp", 445) in asset.ports)
    }
    found: dict[str, dict[tuple[str, str], dict[str, None]]] = {}
    holders: dict[str, dict[str, None]] = {}
    origins: dict[str, Row] = {}
    for row in workbook.settle("accounts", rows_of(sources, "accounts"), _whole_row):
        name, opens = (
            origins.setdefault(row.need("account", one_line).lower(), row).text("account"),
            places.hosts(row, "opens"),
        )
        service, grants = row.read("service", one_service), row.read("grants", cells.access) or "root"
        for host in opens:
            way = service or ("smb" if host in windows else "ssh"), grants
            found.setdefault(name, {}).setdefault(way, {})[host] = None
        holders.setdefault(name, {}).update(
            dict.fromkeys(places.hosts(row, "stored on") if "stored on" in row.cells else opens)
        )
    entries, stores = {}, dict[str, list[str]]()
    for name, ways in found.items():
        row = origins[one_line(name).lower()]
        for (service, grants), opened in ways.items():
            key = one_line(name) + f" ({grants} over {service})" * (len(ways) > 1)
            entries[key] = {"service": service, "opens": list(opened), "grants": grants, "source": _origin(row)}
            for host in holders[name]:
                stores.setdefault(host, []).append(key)
    return entries, stores


def needs(sources: Sequence[Source], places: Places, workbook: Workbook) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for row in workbook.settle("needs", rows_of(sources, "needs"), _whole_row):
        name, service = row.need("need", one_line), row.need("service", one_service)
        clients = [each for zone, hosts in places.find(row, "from") for each in hosts or [zone]]
        if clients and (servers := places.hosts(row, "to")):
            entry = {"from": clients, "to": servers, "service": service, "value": row.read("value", cells.worth)}
            entries[f"{name} ({len(entries) + 1})" if name in entries else name] = entry
    return entries


def _whole_row(row: Row) -> Hashable:
    return frozenset(cell for cell in row.cells.items() if cell[0] != "note")


def _origin(row: Row) -> str:
    return f"{Path(row.file).name}, line {row.line}"
