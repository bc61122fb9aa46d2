"""The kinds of table, and the headers by which each is known."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple


class Layout(NamedTuple):
    """Each column lists its headers, best first. Letter case, spaces and punctuation in a header do not count."""

    kind: str
    title: str
    columns: dict[str, str]
    required: tuple[str, ...]  # Each is one column, or several of which any will do.
    joined: tuple[str, ...] = ()  # the columns that take all their headers' cells, not just the best one's

    def places(self, header: Sequence[str]) -> dict[str, list[int]]:
        keys = [header_key(cell) for cell in header]
        found = {
            column: [at for name in _keys(names) if name in keys for at, key in enumerate(keys) if key == name]
            for column, names in self.columns.items()
        }
        return {column: places for column, places in found.items() if places}

    def fits(self, header: Sequence[str]) -> bool:
        places = self.places(header)
        return len(places) > 1 and all(not places.keys().isdisjoint(each.split("|")) for each in self.required)


def header_key(cell: str) -> str:
    return re.sub(r"\((?!current).*\)$|[\W_]+", "", cell.strip().lower()[:200])


@functools.cache
def _keys(names: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(header_key, names.split(", "))))


def _pairs(firsts: str, seconds: str) -> str:
    return ", ".join(f"{first} {second}" for second in seconds.split(", ") for first in firsts.split(", "))


_NOTE = "note, notes, description, comment, comments, purpose"
_HOST = "host, hostname, hosts, asset, asset name, device, device name, server, server name, computer, computer name"
_IP = "ip address, ip addresses, ip, ips, ip addr, ipv4, ipv4 address, ipv6, ipv6 address, " + _pairs(
    "primary, management, mgmt, private, internal, host", "ip, ip4, ip6, ipv4, ipv6, ip address"
)
_SOURCE, _DESTINATION = "from, source, src", "to, destination, dst, dest, target"
_NAMED, _NUMBERED = "zone, segment, host, hosts, server, vlan", "address, ip, ip address, network, net, subnet, cidr"
_FROM = f"{_SOURCE}, {_pairs(_SOURCE, f'{_NAMED}, {_NUMBERED}')}, client"
_TO = f"{_DESTINATION}, {_pairs(_DESTINATION, f'{_NAMED}, {_NUMBERED}')}"
_SERVICES = (
    _pairs("destination, dst, dest, target, allowed", "port, ports, port range, service, services")
    + ", dport, port, ports, port number, port range, port/protocol, protocol/port, ports/protocols, service/port, "
    "port/service, services, service, allow"
)
_CRITICALITY = "criticality, business criticality, asset criticality, cf_criticality, importance, critical, crown jewel"
_ZONE, _MASK = "zone, zone name, security zone", "netmask, mask, subnet mask, prefix length"
_RANGE = (
    "range, ranges, cidr, cidrs, cidr block, prefix, prefixes, subnet, subnets, network, networks, network address, "
    "ip range, ip ranges, address range"
)

TENABLE = Layout(
    "scan",
    "Tenable CSV",
    {
        "id": "plugin id, plugin, definition.id",
        "title": "plugin name, definition.name, name",
        "host": "ip address, asset.display_ipv4_address, asset.ipv4_addresses, host, asset.name",
        "alias": "dns name, fqdn, asset.display_fqdn, host, asset.host_name, netbios name, netbios",
        "mac": "mac address, asset.display_mac_address",
        "system": "os, asset.operating_system",
        "protocol": "protocol",
        "port": "port",
        "synopsis": "synopsis, definition.synopsis",
        "rating": "risk, severity, risk factor",
        "cvss": "cvss v3.0 base score, cvss v3 base score, cvss3 base score, cvssv3, definition.cvss3.base_score, "
        "cvss v4.0 base score, cvss v4 base score",
        "cvss2": "cvss v2.0 base score, cvss v2 base score, cvss base score, cvss, definition.cvss2.base_score",
        "vector": "cvss v3 vector, cvss3 vector, definition.cvss3.base_vector",
        "vector2": "cvss v2 vector, cvss vector, definition.cvss2.base_vector",
        "cves": "cve, definition.cve",
        "type": "check type, plugin type, definition.type",
        "family": "family, plugin family, definition.family",
        "exploit": "exploit?, exploit available",
        "exploited": "metasploit, core impact, canvas, exploited by malware, definition.exploited_by_malware",
        "tools": "exploit frameworks",
        "references": "xref, cross references",
        "epss": "epss score, definition.epss.score",
        "state": "vulnerability state, state",
    },
    ("id", "host", "rating|cvss|cvss2"),
    ("alias", "exploited"),
)
OPENVAS = Layout(
    "scan",
    "OpenVAS CSV",
    {
        "id": "nvt oid, nvt name",
        "title": "nvt name",
        "host": "ip, hostname",
        "alias": "hostname",
        "protocol": "port protocol",
        "port": "port",
        "synopsis": "summary",
        "rating": "severity",
        "cvss": "cvss",
        "cves": "cves, nvt oid",
        "epss": "max severity epss score",
    },
    ("id", "host", "rating|cvss"),
)
KEV = Layout("kev", "CISA KEV", {"cve": "cveid", "added": "dateadded"}, ("cve", "added"))
EPSS = Layout("epss", "EPSS", {"cve": "cve", "epss": "epss"}, ("cve", "epss"))
MAPPING = Layout("mapping", "Mapping", {"setting": "setting", "value": "value", "found": "found"}, ("setting", "value"))
FINDINGS = Layout(
    "findings",
    "Findings",
    {
        "finding": "finding",
        "gives": "gives",
        "way": "way",
        "probability": "probability",
        "fix effort": "fix effort",
        "note": _NOTE,
        "found": "found",
    },
    ("finding", "gives|way|probability|fix effort"),
)
NEEDS = Layout(
    "needs",
    "Needs",
    {"need": "need, business need", "from": _FROM, "to": _TO, "service": _SERVICES, "value": "value", "note": _NOTE},
    ("need", "from", "to"),
)
ACCOUNTS = Layout(
    "accounts",
    "Accounts",
    {
        "account": "account, account name, shared account, service account, credential, username, user, login",
        "opens": "opens, valid on, works on, used on, shared on, logs in to, admin on, access to, hosts, host, "
        "hostname, hostnames, systems, servers, assets, machines",
        "stored on": "stored on, stores, cached on, saved on, kept on, used from",
        "service": "service, port, protocol",
        "grants": "grants, access, privilege, privileges, level, admin",
    },  # A note on an account is not read, because it may hold the secret.
    ("account", "opens"),
)
FLOWS = Layout(
    "flows",
    "Flows",
    {
        "from": _FROM,
        "to": _TO,
        "from address": _pairs(_SOURCE, _NUMBERED),
        "to address": _pairs(_DESTINATION, _NUMBERED),
        "services": _SERVICES,
        "protocol": "protocol, protocols, proto",
        "action": "action, policy, allowed",
        "enabled": "enabled, active, status",
        "disabled": "disabled",
        "note": _NOTE,
        "found": "found",
    },
    ("from", "to"),
)
HOSTS = Layout(
    "hosts",
    "Hosts",
    {
        "host": _HOST + ", virtual machine, device/vm, parent, name",
        "addresses": _IP + ", addresses, address",
        "zone": "zone, zones, security zone, network zone, segment",
        "value": f"value, asset value, business value, metric, {_CRITICALITY}",
        "system": "system, os, operating system, platform",
        "on internet": "on internet, connected to wan, internet facing, internet exposed, exposed, public",
        "locked": "locked",
        "include": "include, in scope",
        "note": _NOTE + ", role",
        "found": "found",
        "found as": "found as",
        "alias": "dns name, fqdn, dns, alias",
        "status": "status",
    },
    ("host|addresses|alias",),
    ("addresses", "alias"),
)
ZONES = Layout(
    "zones",
    "Zones",
    {
        "range": f"{_RANGE}, address, ip address, ip",
        "zone": f"{_ZONE}, name, vlan name, segment, vlan, role",
        "mask": _MASK,
        "note": _NOTE,
        "found": "found",
        "status": "status",
    },
    ("range",),
)

_OF_OTHER_SCANNERS = {"cve", "cves", "cveid", "cvss", "cvssscore", "qid", "severity", "vulnerability", "pluginid"}


def layout_of(header: Sequence[str]) -> Layout | None:
    keys = set(map(header_key, header))
    layouts = [OPENVAS, TENABLE, KEV, EPSS, MAPPING, FINDINGS]
    if keys.isdisjoint(_OF_OTHER_SCANNERS):  # Read as a list of hosts, such an export would lose its findings.
        layouts += [NEEDS, FLOWS]
        # A list of hosts may name each one's user or subnet, and one of zones may have a name and an address.
        layouts += [ACCOUNTS] * keys.isdisjoint(_keys(_IP))
        layouts.append(ZONES if _lists_zones(keys) else HOSTS)
    return next((layout for layout in layouts if layout.fits(header)), None)


def _lists_zones(keys: set[str]) -> bool:
    def has(names: str) -> bool:
        return any(key in keys for key in _keys(names) if key != "hosts")  # Hosts may be a zone's count of them.

    if has(_IP):
        return has(_ZONE) and has(_MASK) and not has(f"{_HOST}, name, fqdn")
    return has(f"{_RANGE}, {_MASK}") and not has(_HOST)


def is_matrix(header: Sequence[str]) -> bool:
    """Whether it is a grid of flows, whose corner says something like From/To."""
    return any(map(str.strip, header[1:])) and header_key(header[0]) in _keys(_pairs(_SOURCE, _DESTINATION))
