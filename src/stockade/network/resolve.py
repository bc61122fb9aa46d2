"""From a Stockade file to a `Network`: check every name, and expand groups."""

import graphlib
import itertools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from stockade.core.errors import listing, quote
from stockade.network.fields import Directory, validate, whole
from stockade.network.model import (
    FORMAT_VERSION,
    INTERNET,
    MAX_HOSTS,
    MAX_ZONES,
    Credential,
    Dependency,
    Host,
    Need,
    Network,
    NetworkFile,
    Rule,
    Zone,
)
from stockade.network.needs import dependency_order
from stockade.network.yaml_tree import Document, Location, plain_key

MAX_REFERENCES = 5_000_000  # entries of all lists, once groups and `any` are expanded
ANY_ZONE = ("any", "all", "*")


def resolve(document: Document) -> Network:
    check_version(document, FORMAT_VERSION)
    return _Resolver(document, validate(NetworkFile, document)).network()


def resolve_host(name: str, host: Host, network: Network, document: Document, at: Location) -> Host:
    """A host to be added to a network."""
    return _Resolver(document, network, network.groups).host(name, host, at)


def check_version(document: Document, version: int) -> None:
    """Before anything else, because a later format may have keys that this one would call unknown."""
    for key, typed in document.root.items():
        if plain_key(key) == "version" and typed is not None:
            try:
                known = whole(typed) == version
            except ValueError:
                known = False
            if not known:
                document.fail(
                    [key],
                    f"{quote(typed)} is not a format that this release reads. "
                    f"Write `version: {version}`, or upgrade Stockade.",
                )


class _Resolver:
    def __init__(self, document: Document, file: NetworkFile, groups: dict[str, tuple[str, ...]] | None = None) -> None:
        self.document, self.file = document, file
        self.references = 0
        self.implied: dict[str, None] = {}
        self.zones = {INTERNET: Zone()} | {
            INTERNET if name.lower() == INTERNET else name: zone for name, zone in file.zones.items()
        }
        if len(self.zones) > MAX_ZONES + 1:
            document.fail(["zones"], f"there are more than {MAX_ZONES:,} zones, which is the limit.")
        self.members = self._expand_groups() | (groups or {})
        self.zone_names = Directory(document, "zone", self.zones)
        self.weakness_names = Directory(document, "weakness", file.weaknesses)
        self.finding_names = Directory(document, "other finding", file.other_findings)
        self.credential_names = Directory(document, "credential", file.credentials)
        hosts = [*self.members, *(name for names in self.members.values() for name in names)]
        self.host_names = Directory(document, "host", hosts)
        self.source_names = Directory(document, "zone or host", [*self.zones, *hosts])

    def network(self) -> Network:
        file = self.file
        hosts: dict[str, Host] = {}
        for name, host in file.hosts.items():
            hosts |= dict.fromkeys(self.members[name], self.host(name, host, ("hosts", name)))
            if host.count and host.addresses:
                hosts |= self._addressed(name, hosts[self.members[name][0]])
        credentials = {name: self._credential(name, each, hosts) for name, each in file.credentials.items()}
        changes: dict[str, Any] = {
            "name": file.name or Path(self.document.file).stem,
            "zones": {name: self._zone(name, zone) for name, zone in self.zones.items()},
            "firewall": tuple(self._rule(position, rule) for position, rule in enumerate(file.firewall)),
            "hosts": hosts,
            "credentials": credentials,
            "needs": {name: self._need(name, need) for name, need in file.needs.items()},
            "need_lines": {name: self.document.line(["needs", name]) for name in file.needs},
            "links": tuple(self._joining(each, ("links", at), self._sources) for at, each in enumerate(file.links)),
            "dependencies": self._dependencies(),
            "groups": {name: self.members[name] for name, host in file.hosts.items() if host.count},
            "file": self.document.file,
        }
        if self.implied:
            changes["notes"] = (
                "These services are taken to be running, because a weakness or credential uses them, "
                f"though the host does not list them: {listing(self.implied)}.",
            )
        return Network.model_construct(**dict(file) | changes)

    def _expand_groups(self) -> dict[str, tuple[str, ...]]:
        if not self.file.hosts:
            self.document.fail(["hosts"], "is empty. Describe at least one host.")
        total = 0
        for name, host in self.file.hosts.items():
            total += host.count or 1
            if total > MAX_HOSTS:
                count = quote(host.count or 1)
                self.document.fail(
                    ["hosts", name, "count"], f"{count} takes the network past the limit of {MAX_HOSTS:,} hosts."
                )
        members = {}
        for name, host in self.file.hosts.items():
            members[name] = tuple(f"{name}-{n}" for n in range(1, host.count + 1)) if host.count else (name,)
            if host.count and (clash := next((each for each in members[name] if each in self.file.hosts), None)):
                self.document.fail(["hosts", clash], f"the `count` of {quote(name)} makes this name too. Rename one.")
        return members

    def _addressed(self, group: str, host: Host) -> dict[str, Host]:
        members = self.members[group]
        if len(host.addresses) != len(members):
            cause = f"lists {len(host.addresses)} for a `count` of {len(members)}. Give one for each host, in order."
            self.document.fail(["hosts", group, "addresses"], cause)
        return {
            name: host.model_copy(update={"addresses": (each,)})
            for name, each in zip(members, host.addresses, strict=True)
        }

    def _zone(self, name: str, zone: Zone) -> Zone:
        if zone.sees is None:
            return zone
        return zone.model_copy(update={"sees": self.zone_names.find_all(zone.sees, ["zones", name, "sees"])})

    def _rule(self, position: int, rule: Rule) -> Rule:
        ends = {}
        for field, key, typed in (("source", "from", rule.source), ("to", "to", rule.to)):
            if any(name.lower() in ANY_ZONE and name not in self.zone_names for name in typed):
                ends[field] = tuple(self.zones)
            else:
                ends[field] = self.zone_names.find_all(typed, ["firewall", position, key])
        self._spend(len(ends["source"]) * len(ends["to"]), ["firewall", position])
        return rule.model_copy(update=ends)

    def host(self, name: str, host: Host, at: Location) -> Host:
        if not host.zones:
            self.document.fail([*at, "zone"], "is empty. Name the zone that this host is in.")
        weaknesses = self.weakness_names.find_all(host.weaknesses, (*at, "weaknesses"))
        services, processes = host.services, host.processes
        for weakness_name in weaknesses:
            weakness = self.file.weaknesses[weakness_name]
            if weakness.os not in (None, host.os):
                self.document.fail(
                    [*at, "weaknesses"], f"{quote(weakness_name)} affects only `os: {weakness.os}`. Correct either."
                )
            if weakness.service:
                services = self._running(name, services, weakness.service)
            if weakness.process and weakness.process not in processes:
                processes += (weakness.process,)
        deny = tuple(
            denial.model_copy(update={"source": self._sources(denial.source, (*at, "deny", position, "from"))})
            for position, denial in enumerate(host.deny)
        )
        lists = (weaknesses, services, processes, host.stores, host.other_findings)
        self._spend((host.count or 1) * sum(map(len, lists)), at)
        return host.model_copy(
            update={
                "count": None,
                "zones": self.zone_names.find_all(host.zones, (*at, "zone")),
                "services": services,
                "processes": processes,
                "weaknesses": weaknesses,
                "other_findings": self.finding_names.find_all(host.other_findings, (*at, "other_findings")),
                "stores": self.credential_names.find_all(host.stores, (*at, "stores")),
                "deny": deny,
            }
        )

    def _credential(self, name: str, credential: Credential, hosts: dict[str, Host]) -> Credential:
        opens = self._hosts(credential.opens, ("credentials", name, "opens"))
        for opened in opens:
            if credential.service not in hosts[opened].services:
                services = self._running(opened, hosts[opened].services, credential.service)
                hosts[opened] = hosts[opened].model_copy(update={"services": services})
        return credential.model_copy(update={"opens": opens})

    def _need(self, name: str, need: Need) -> Need:
        source = self._sources(need.source, ("needs", name, "from"))
        servers = self._hosts(need.to, ("needs", name, "to"))
        one_group = len(need.to) == 1 and len(servers) > 1
        redundant = one_group or None if need.redundant is None else need.redundant
        return need.model_copy(update={"source": source, "to": servers, "redundant": redundant})

    def _joining(self, record: Any, at: Location, find: Callable[..., tuple[str, ...]]) -> Any:
        ends = {"source": find(record.source, (*at, "from")), "to": find(record.to, (*at, "to"))}
        if not all(ends.values()):
            self.document.fail(at, "needs at least one name under both `from` and `to`.")
        self._spend(len(ends["source"]) * len(ends["to"]), at)
        return record.model_copy(update=ends)

    def _dependencies(self) -> tuple[Dependency, ...]:
        found = [
            self._joining(each, ("dependencies", at), self._hosts) for at, each in enumerate(self.file.dependencies)
        ]
        try:
            dependency_order(found)
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            steps = set(itertools.pairwise(cycle))
            last = max(at for at, each in enumerate(found) if any(a in each.source and b in each.to for a, b in steps))
            shown = " → ".join(cycle if len(cycle) < 12 else [*cycle[:10], "...", cycle[-1]])
            self.document.fail(["dependencies", last], f"closes a dependency cycle: {shown}. Remove one of its steps.")
        return tuple(found)

    def _running(self, host: str, services: tuple[str, ...], service: str) -> tuple[str, ...]:
        if service in services:
            return services
        self.implied[f"{service} on {host}"] = None
        return (*services, service)

    def _hosts(self, typed: Iterable[str], location: Location) -> tuple[str, ...]:
        return self._without_groups(self.host_names.find_all(typed, location), location)

    def _sources(self, typed: Iterable[str], location: Location) -> tuple[str, ...]:
        names = self.source_names.find_all(typed, location)
        expanded = self._without_groups(names, location)
        for name in (*names, *expanded):
            if name in self.zones and name in self.host_names.names:
                self.document.fail(location, f"{quote(name)} is both a zone and a host. Rename one.")
        return expanded

    def _without_groups(self, names: Iterable[str], location: Location) -> tuple[str, ...]:
        expanded = tuple(dict.fromkeys(member for name in names for member in self.members.get(name, (name,))))
        self._spend(len(expanded), location)
        return expanded

    def _spend(self, references: int, location: Location) -> None:
        self.references += references
        if self.references > MAX_REFERENCES:
            self.document.fail(
                location, f"with groups expanded, the lists pass the limit of {MAX_REFERENCES:,} entries."
            )
