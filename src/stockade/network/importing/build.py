"""From all that was read, and the workbook, to the content of a network file."""

from collections.abc import Sequence
from typing import Any

from stockade.core.errors import InputError, listing, quote
from stockade.network.fields import validate
from stockade.network.importing import traffic
from stockade.network.importing.evidence import Log, Source
from stockade.network.importing.findings import Findings
from stockade.network.importing.hosts import Asset, settle_hosts, settle_zones
from stockade.network.importing.identity import machines
from stockade.network.importing.places import Places
from stockade.network.importing.workbook import Workbook
from stockade.network.model import INTERNET, MAX_HOSTS, MAX_ZONES, Host, NetworkFile
from stockade.network.resolve import MAX_REFERENCES
from stockade.network.yaml_tree import Document


def build(
    name: str, sources: Sequence[Source], workbook: Workbook, former: set[str], log: Log
) -> tuple[list[Asset], NetworkFile]:
    """It adds these hosts' names to `former`."""
    found = machines(sources, workbook.last_drafts.get("hosts", ()), log)
    former.update(label.lower() for each in found for label in (each.key, *each.names))
    zones = settle_zones(sources, found, workbook, log)
    if not (assets := settle_hosts(found, zones, workbook, log)):
        read = listing(f"{source.file} ({source.format}; records: {source.records:,})" for source in sources)
        raise InputError(f"There is no host in {read or 'the files: none was given'}. Add a scan, or a table of hosts.")
    places, findings = Places(zones, assets, former), Findings(sources, assets, workbook)
    firewall = traffic.Firewall(sources, places, findings.services, workbook, log)
    credentials, stores = traffic.credentials(sources, places, assets, workbook)
    logins = {host for each in credentials.values() if each["grants"] == "user" for host in each["opens"]}
    hosts = {
        each.name: _host(each, findings, firewall.small_zones_of(each.name), stores.get(each.name, []), logins)
        for each in assets
    }
    tree = {
        "name": name or None,
        "zones": {zone: {"cidr": zones.sole_range(zone)} for zone in places.inside} | firewall.zones(),
        "firewall": firewall.rules(),
        "hosts": hosts,
        "weaknesses": dict(sorted(findings.weaknesses.items())),
        "other_findings": dict(sorted(findings.others.items())),
        "credentials": credentials,
        "needs": traffic.needs(sources, places, workbook),
        "recovery": {"other_hosts": 1},
        "threat": {"unit": 1},  # fixed, so that one month's risk can be compared with the next
    }
    log.assumed[:0] = firewall.assumptions()
    findings.report(log)
    if not credentials and len(assets) > 1:
        log.assumed.append("Nobody listed shared accounts, so none is modelled. Any that exist open more paths.")
    if places.missed:
        log.skipped.append(f"What the tables name, but no host now has: {listing(places.missed)}.")
    network = validate(NetworkFile, Document(str(workbook.path), tree | {"assumptions": log.assumed}))
    _check(network)
    return assets, network


def _host(asset: Asset, findings: Findings, small_zones: list[str], stores: list[str], logins: set[str]) -> Host:
    """Its names were checked as they were read, and checking each again would cost as much as all the rest."""
    weaknesses, others = findings.on(asset, asset.name in logins)
    aliases = {alias.lower(): alias for alias in asset.aliases if alias.lower() != asset.name.lower()}
    given: dict[str, Any] = {
        "zones": (*asset.zones, *small_zones),
        "os": asset.family,
        "services": tuple(dict.fromkeys(filter(None, map(findings.services.names.get, sorted(asset.ports))))),
        "weaknesses": tuple(weaknesses),
        "other_findings": tuple(others),
        "stores": tuple(stores),
        "addresses": tuple(dict.fromkeys([*map(str, asset.addresses), *aliases.values()])),
        "value": asset.value,
        "locked": asset.locked,
        "description": asset.note,
    }
    return Host.model_construct(**{key: value for key, value in given.items() if value})


def _check(network: NetworkFile) -> None:
    """What `resolve` would refuse, without the memory that it takes."""
    clients = {name for need in network.needs.values() for name in need.source}
    if clash := clients & network.hosts.keys() & {INTERNET, *network.zones}:
        raise InputError(f"{quote(min(clash))} is both a zone and a host, so a need cannot name it. Rename one.")
    lists = sum(len(each.weaknesses) + len(each.other_findings) + len(each.services) for each in network.hosts.values())
    for what, number, most in (
        ("hosts", len(network.hosts), MAX_HOSTS),
        ("zones", len(network.zones), MAX_ZONES),
        ("findings and open ports", lists, MAX_REFERENCES // 2),  # The rest is for the file's other values.
    ):
        if number > most:
            raise InputError(f"The files hold {number:,} {what}, and the limit is {most:,}. Import one site at a time.")
