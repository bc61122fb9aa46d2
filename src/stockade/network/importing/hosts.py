"""The hosts of the network: the Zones and Hosts sheets, drafted and then read back."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from stockade.core.errors import listing
from stockade.network.importing import cells
from stockade.network.importing.evidence import Address, Log, Port, Row, Sighting, Source, address_in, one_line, rows_of
from stockade.network.importing.identity import Machine, first_name, in_use
from stockade.network.importing.workbook import FOUND, Cells, Workbook
from stockade.network.importing.zones import UNPLACED, Zones, assumed_ranges, zone_rows
from stockade.network.model import INTERNET

LEAST_TARGETS, MOST_TARGETS = 10, 50  # where they are guessed
_USUAL_VALUE = 10.0
_ROLES = (  # with the ports of which all must be open
    ("a domain controller", 100.0, [{88, 389}, {88, 636}, {3268}]),
    ("a database", 50.0, [{1433}, {1521}, {3306}, {5432}, {27017}]),
    ("a hypervisor", 50.0, [{902, 443}, {8006}]),
)
_FAMILIES = {
    "windows": "windows",
    "linux": "linux|ubuntu|debian|centos|red ?hat|rhel|suse|fedora|rocky|alma",
    "macos": "mac ?os|darwin",
}


@dataclass(slots=True)
class Asset:
    name: str
    addresses: list[Address] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    zones: list[str] = field(default_factory=list)
    value: float | None = None
    system: str = ""
    locked: bool = False
    note: str = ""
    scans: list[tuple[Source, Sighting]] = field(default_factory=list)

    @property
    def ports(self) -> set[Port]:
        return set[Port]().union(*(each.ports for _, each in self.scans))

    @property
    def family(self) -> str | None:
        text = self.system.lower()
        return next((name for name, signs in _FAMILIES.items() if re.search(signs, text)), text[:40].strip() or None)


def settle_zones(sources: Iterable[Source], found: Sequence[Machine], workbook: Workbook, log: Log) -> Zones:
    draft = list(zone_rows(in_use(rows_of(sources, "zones"), log)))
    stated = Zones(draft)
    placed = (machine for machine in found if not any("zone" in row.cells for row in machine.rows))
    addresses = [address for machine in placed for address in _inner(machine) if not stated.of(address)]
    draft += [Row(str(workbook.path), None, {"range": str(block)}) for block in assumed_ranges(addresses)]
    counts = Counter(map(Zones(draft).of, (address for machine in found for address in _inner(machine))))
    for row in draft:
        row.cells[FOUND] = f"Addresses in the zone: {counts[row.text('zone') or row.text('range')]:,}"
    return Zones(
        workbook.settle("zones", draft, lambda row: row.read("range", cells.address_range) or row.text("zone"))
    )


def _inner(machine: Machine) -> list[Address]:
    """Without the addresses of its interfaces on the internet."""
    facing = (row for row in machine.rows if row.read("on internet", cells.yes_or_no))
    outer = {address for row in facing for address in row.read("addresses", cells.addresses) or ()}
    parsed = ((text, address_in(text)) for text in machine.addresses)
    return [address for text, address in parsed if address and not (text in outer and address.is_global)]


def settle_hosts(found: Sequence[Machine], zones: Zones, workbook: Workbook, log: Log) -> list[Asset]:
    guesses = _guesses(found)
    by_key = {machine.key.lower(): machine for machine in found}
    labels = {label.lower(): machine.key.lower() for machine in found for label in (*machine.names, *machine.addresses)}
    last = {row["host"].lower(): row["found as"].lower() for row in workbook.last_drafts.get("hosts", ())}

    def key(row: Row) -> str:
        """A row that the user adds may be a host that a scan finds."""
        typed = [row.text("host").lower(), *(row.read("addresses", cells.addresses) or ())]
        known = (labels.get(each) or last.get(each) for each in typed)
        return row.text("found as").lower() or next(filter(None, known), typed[0])

    valued = any("value" in row.cells for machine in found for row in machine.rows)
    draft = (_draft(each, zones, None if valued else guesses.get(each.key), workbook) for each in found)
    assets: dict[str, Asset] = {}
    left_out, guessed = [], dict[str, tuple[float, str]]()
    for row in workbook.settle("hosts", draft, key):
        machine = by_key.pop(key(row), None)
        name = one_line(row.text("host")) or (machine.key if machine else row.need("addresses", cells.addresses)[0])
        if row.read("include", cells.yes_or_no) is False:
            left_out.append(name)
            continue
        asset = assets.setdefault(name.lower(), Asset(name))
        _describe(asset, row, zones)
        if machine:
            asset.scans += [each for each in machine.seen if each[0].kind == "scan"]
            asset.aliases += [machine.key, *machine.names]
            guessed |= {name.lower(): guesses[machine.key]} if machine.key in guesses else {}
    if left_out:
        log.skipped.append(f"Hosts that you left out: {listing(left_out)}.")
    _finish(assets, guessed, zones, log)
    return list(assets.values())


def _draft(machine: Machine, zones: Zones, guess: tuple[float, str] | None, workbook: Workbook) -> Row:
    rows = machine.rows
    values = [value for row in rows if (value := row.read("value", cells.worth)) is not None]
    systems = [row.text("system") for row in rows] + [each.system for _, each in machine.seen]
    stated = [zone for row in rows for zone in cells.items(row.text("zone"))]
    placed = dict.fromkeys(filter(None, map(zones.of, _inner(machine))))
    scans = [each for source, each in machine.seen if source.kind == "scan"]
    ports, findings = ({item for each in scans for item in getattr(each, name)} for name in ("ports", "findings"))
    facts = [f"In {', '.join(placed)}."] * bool(placed and not stated)
    facts.append(f"Open ports: {len(ports):,}. Findings: {len(findings):,}." if scans else "In no scan.")
    facts += [f"Guessed value: {guess[0]:g}, as {guess[1]}."] if guess else []
    draft: Cells = {
        "host": first_name(machine),
        "addresses": ", ".join(machine.addresses),
        "value": cells.number_text(max(values)) if values else "",
        "zone": ", ".join(dict.fromkeys(map(one_line, stated))),
        "system": one_line(next(filter(None, systems), "")),
        "on internet": "yes" * any(row.read("on internet", cells.yes_or_no) for row in rows),
        "locked": "yes" * any(row.read("locked", cells.yes_or_no) for row in rows),
        "include": "no" * any(row.read("include", cells.yes_or_no) is False for row in rows),
        "note": one_line(next(filter(None, (row.text("note") for row in rows)), "")),
        FOUND: " ".join(facts),
        "found as": machine.key,
    }
    place = rows[0] if rows else Row(str(workbook.path), None, {})
    return place._replace(cells={name: text for name, text in draft.items() if text})


def _describe(asset: Asset, row: Row, zones: Zones) -> None:
    addresses = list(filter(None, map(address_in, row.read("addresses", cells.addresses) or ())))
    facing = row.read("on internet", cells.yes_or_no)
    stated = [zones.name(zone) for zone in map(one_line, cells.items(row.text("zone"))) if zone]
    inner = [each for each in addresses if zones.of(each) or not (facing and each.is_global)]
    placed = stated or [zones.of(each) or zones.assume(each) for each in inner]
    asset.addresses = list(dict.fromkeys(asset.addresses + addresses))
    asset.zones = list(dict.fromkeys([*asset.zones, *placed, *[INTERNET] * bool(facing)]))
    if (value := row.read("value", cells.worth)) is not None:
        asset.value = max(value, asset.value or 0.0)
    asset.system, asset.note = asset.system or one_line(row.text("system")), asset.note or one_line(row.text("note"))
    asset.locked |= bool(row.read("locked", cells.yes_or_no))


def _finish(assets: dict[str, Asset], guessed: dict[str, tuple[float, str]], zones: Zones, log: Log) -> None:
    for asset in assets.values():
        asset.zones = asset.zones or [zones.name(UNPLACED)]
    if not any(asset.value for asset in assets.values()):
        guessed = {name: guess for name, guess in guessed.items() if assets[name].value is None}
        for name, (value, _) in guessed.items():
            assets[name].value = value
        shown = listing((assets[name].name for name in sorted(guessed, key=lambda name: -guessed[name][0])), 5)
        log.assumed += [f"Nobody said which hosts matter, so the targets are guesses: {shown}."] * bool(guessed)
    used = dict.fromkeys(zone for asset in assets.values() for zone in asset.zones)
    if unnamed := [zone for zone in used if zone in zones.unnamed]:
        log.assumed.append(f"Nobody named their zones, so each of these ranges is taken as one: {listing(unnamed, 4)}.")
    if lost := [asset.name for asset in assets.values() if asset.zones == [UNPLACED]]:
        log.assumed.append(f"With no valid address or zone, these hosts share one zone: {listing(lost, 5)}.")
    if facing := [asset.name for asset in assets.values() if INTERNET in asset.zones]:
        log.assumed.append(f"These hosts are on the internet, so it reaches all their ports: {listing(facing, 5)}.")
    if unseen := [asset.name for asset in assets.values() if not asset.scans]:
        log.assumed.append(f"No scan covers these hosts, so their weaknesses are unknown: {listing(unseen, 5)}.")


def _guesses(found: Sequence[Machine]) -> dict[str, tuple[float, str]]:
    """Hosts in a role that usually matters, and then those with most open ports."""
    ports = {
        each.key: {n for _, seen in each.seen for protocol, n in seen.ports if protocol == "tcp"} for each in found
    }
    guesses: dict[str, tuple[float, str]] = {}
    busiest = sorted(ports, key=lambda key: -len(ports[key]))
    for role, value, signs in _ROLES:
        for key in busiest:
            if len(guesses) < MOST_TARGETS and any(sign <= ports[key] for sign in signs):
                guesses.setdefault(key, (value, role))
    for key in busiest[: LEAST_TARGETS * 2]:
        if len(guesses) < LEAST_TARGETS:
            guesses.setdefault(key, (_USUAL_VALUE, "one of the hosts with most open ports"))
    return guesses
