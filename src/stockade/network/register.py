"""Every finding with the hosts that have it: what a report lists, and what two reports are compared on."""

from collections import defaultdict
from dataclasses import dataclass

from stockade.network.model import Network, OtherFinding, Weakness


@dataclass(frozen=True)
class Entry:
    name: str
    description: str | None
    source: str | None
    cvss: float | None
    cves: tuple[str, ...]
    gives: str  # root, user or none
    way: str | None  # its service, or local or entry
    hosts: list[str]


@dataclass(frozen=True)
class Register:
    hosts: list[str]
    findings: list[Entry]  # those that give access first, and then by CVSS


def register(network: Network) -> Register:
    weak, other = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for name, host in network.hosts.items():
        for having, names in ((weak, host.weaknesses), (other, host.other_findings)):
            for each in names:
                having[each].append(name)
    entries = [_entry(name, network.weaknesses[name], hosts) for name, hosts in weak.items()]
    entries += [_entry(name, network.other_findings[name], hosts) for name, hosts in other.items()]
    entries.sort(key=lambda each: (each.gives == "none", -(each.cvss or 0), -len(each.hosts), each.name))
    return Register(list(network.hosts), entries)


def _entry(name: str, record: Weakness | OtherFinding, hosts: list[str]) -> Entry:
    gives, way = (record.grants, record.service or record.kind) if isinstance(record, Weakness) else ("none", None)
    return Entry(name, record.description, record.source, record.cvss, record.cves, gives, way, hosts)
