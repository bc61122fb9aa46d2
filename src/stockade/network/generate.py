"""Enterprise networks drawn from a seed. `docs/generator.md` gives the model."""

import itertools
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from stockade.core.errors import whole_number
from stockade.network.model import INTERNET, MAX_HOSTS, Network
from stockade.network.resolve import resolve
from stockade.network.roles import ENTRIES, LOCAL_FLAWS, LOGIN_SERVICE, ROLES, SERVICES, STAFFED, SYSTEMS, TIER_ROLES
from stockade.network.yaml_tree import Document

MIN_HOSTS = 5
DIVISION_SIZE = 250  # hosts that share a DMZ, an application tier and a data tier
OFFICE_SIZE = 40
_SHARES = {"dmz": 0.05, "apps": 0.13, "data": 0.06, "management": 0.04}
_LOGINS = ("ssh", "rdp")


def generate_between(fewest: int, most: int, seed: int) -> Network:
    """A network whose size is drawn evenly from a range."""
    fewest = whole_number("hosts", fewest, MIN_HOSTS, MAX_HOSTS)
    return generate_network(
        random.Random(seed).randint(fewest, whole_number("hosts", most, fewest, MAX_HOSTS)), seed=seed
    )


def generate_network(hosts: int, *, seed: int = 0) -> Network:
    """A network of exactly this many hosts, in which every target can be reached."""
    hosts, seed = whole_number("hosts", hosts, MIN_HOSTS, MAX_HOSTS), whole_number("seed", seed, 0)
    return resolve(Document(f"enterprise-{hosts}", _Enterprise(hosts, seed).file()))


def thin_some(networks: Sequence[Network], share: float, seed: int) -> list[Network]:
    """About this share of them lose a random part of their weaknesses, as hardened networks have."""
    chance, thinned = random.Random(seed), []
    for network in networks:
        kept = chance.uniform(0.3, 0.9) if chance.random() < share else 1.0
        hosts = {
            name: host.model_copy(
                update={"weaknesses": tuple(each for each in host.weaknesses if chance.random() < kept)}
            )
            for name, host in network.hosts.items()
        }
        thinned.append(network.model_copy(update={"hosts": hosts}))
    return thinned


@dataclass(eq=False)
class _Host:
    name: str
    role: str
    zones: list[str]
    os: str
    services: list[str]
    weaknesses: list[str] = field(default_factory=list)
    stores: list[str] = field(default_factory=list)
    value: int = 0


class _Enterprise:
    def __init__(self, size: int, seed: int) -> None:
        self.size, self.seed = size, seed
        self.chance = random.Random(f"{size} {seed}")
        self.weaknesses = self._catalogue()
        self.zones: dict[str, list[_Host]] = {}
        self.rules: dict[str, dict[str, list[str]]] = {}  # by destination, then by source
        self.credentials: dict[str, dict[str, Any]] = {}
        self.needs: dict[str, dict[str, Any]] = {}
        self.serial = {role: itertools.count(1) for role in ROLES}

    def file(self) -> dict[str, Any]:
        count = -(-self.size // DIVISION_SIZE)
        divisions: list[dict[str, list[str]]] = []
        for number, size in enumerate(_split(self.size, count), 1):
            division = self._division(size, f"-{number}" if count > 1 else "")
            self._connect(division)
            self._link_to_earlier(division, divisions)
            self._issue_credentials(division)
            self._make_solvable(division)
            divisions.append(division)
        hosts = [host for members in self.zones.values() for host in members]
        return {
            "name": f"Enterprise of {self.size} hosts (seed {self.seed})",
            "zones": {zone: {} for zone in self.zones},
            "firewall": [
                {"from": start, "to": end, "allow": allow}
                for end in self.rules
                for start, allow in self.rules[end].items()
            ],
            "hosts": {
                host.name: {
                    key: getattr(host, key) for key in ("zones", "os", "services", "weaknesses", "stores", "value")
                }
                for host in hosts
            },
            "weaknesses": self.weaknesses,  # even the unused, so that all networks have the same moves and columns
            "credentials": self.credentials,
            "needs": self.needs,
        }

    def _catalogue(self) -> dict[str, dict[str, Any]]:
        kinds: dict[str, dict[str, Any]] = {name: {"entry": True, "grants": "user"} for name in ENTRIES}
        for service in SERVICES:
            kinds[f"{service}-misconfigured"] = {"service": service, "grants": "user"}
            kinds[f"{service}-unpatched"] = {"service": service, "grants": "root"}
        for os, flaw in itertools.product(SYSTEMS, LOCAL_FLAWS):
            kinds[f"{os}-{flaw}"] = {"local": True, "grants": "root", "os": os}
        for entry in kinds.values():
            # Every kind draws from one distribution. Severity follows ease loosely, and location not at all.
            ease = self.chance.random()
            low, high = (0.02, 0.12) if "entry" in entry else (0.1, 0.9)
            entry["probability"] = round(low + ease * (high - low), 2)
            entry["cost"] = self.chance.randint(1, 2 if "entry" in entry else 4)
            entry["cvss"] = round(min(10.0, max(2.0, self.chance.gauss(5.5 + 3 * ease, 1.3))), 1)
            entry["fix_effort"] = self.chance.choice((0.5, 1, 1, 2))
        return kinds

    def _division(self, size: int, suffix: str) -> dict[str, list[str]]:
        """Fill one division's zones, and return their names by tier."""
        counts = {tier: max(1, round(size * share * self.chance.uniform(0.7, 1.3))) for tier, share in _SHARES.items()}
        counts["office"] = size - sum(counts.values())
        division = {}
        for tier, roles in TIER_ROLES.items():
            parts = -(-counts[tier] // OFFICE_SIZE) + (counts[tier] >= 12) if tier == "office" else 1
            division[tier] = [tier + suffix + ("-" + "abcdefghij"[part] if parts > 1 else "") for part in range(parts)]
            for zone, members in zip(division[tier], _split(counts[tier], parts), strict=True):
                drawn = [*roles[: min(members, 3)], *self.chance.choices(roles, k=max(0, members - 3))]
                self.zones[zone] = [self._host(role, zone) for role in drawn]
                self.chance.shuffle(self.zones[zone])
        databases = [host for host in self._hosts(division, "data") if host.role != "backup"]
        if not any(host.value for host in databases):
            self.chance.choice(databases).value = 100
        return division

    def _host(self, role_name: str, zone: str) -> _Host:
        role, chance = ROLES[role_name], self.chance
        os = chance.choice(role.systems)
        services = [LOGIN_SERVICE[os], *role.usual, *(name for name in role.optional if chance.random() < 0.3)]
        host = _Host(f"{role_name}-{next(self.serial[role_name])}", role_name, [zone], os, services)
        neglect = chance.betavariate(2, 5)  # How far behind this host is: the same draw in every tier.
        for service in services:
            host.weaknesses += self._some([f"{service}-misconfigured"], 0.7 * neglect)
            host.weaknesses += self._some([f"{service}-unpatched"], 0.3 * neglect)
        host.weaknesses += self._some([f"{os}-{flaw}" for flaw in LOCAL_FLAWS], 1.2 * neglect)
        host.weaknesses += self._some(ENTRIES, 0.5 if role_name in STAFFED else 0)
        if chance.random() < role.target_chance:
            host.value = chance.choice(role.values)
        return host

    def _connect(self, division: dict[str, list[str]]) -> None:
        [dmz], [apps], [data], [management] = (division[tier] for tier in ("dmz", "apps", "data", "management"))
        self._allow(INTERNET, dmz, ("https", "smtp", "vpn"), ("http", "ftp"), "public")
        self._allow(dmz, apps, ("api",), ("https", "ldap", "smb"), "portal")
        self._allow(apps, data, ("postgres", "mssql"), ("backup", "nfs"), "records")
        for office in division["office"]:
            self._allow(office, apps, ("api", "smb", "ldap"), ("https", "http", "nfs"), "work")
            self._allow(office, dmz, ("https", "smtp"))
            self._allow(office, management, (), (*_LOGINS, "https"))
            self._allow(office, data, (), ("postgres", "mssql"), odds=0.1)
            self._allow(dmz, office, (), _LOGINS, odds=0.15)
        for near, far in itertools.permutations(division["office"], 2):
            self._allow(near, far, (), ("smb", "ipp"), odds=0.15)
        self._allow(self.chance.choice(division["office"]), management, _LOGINS)
        for zone in (dmz, apps, data, *division["office"]):
            self._allow(management, zone, _LOGINS, ("snmp",))
        for host in self.zones[data]:
            if host.role == "backup" and self.chance.random() < 0.3:
                host.zones.append(apps)

    def _link_to_earlier(self, division: dict[str, list[str]], earlier: list[dict[str, list[str]]]) -> None:
        for other in self.chance.sample(earlier, min(2, len(earlier))):
            for start, end in ((division, other), (other, division)):
                self._allow(start["apps"][0], end["apps"][0], ("api",), ("ldap", "smb"))
                self._allow(start["management"][0], end["management"][0], (), _LOGINS)

    def _allow(
        self,
        start: str,
        end: str,
        usual: Sequence[str],
        optional: Sequence[str] = (),
        need: str = "",
        odds: float = 0.3,
    ) -> None:
        running = {service for host in self.zones[end] for service in host.services}
        allow = [service for service in (*usual, *self._some(optional, odds)) if service in running]
        if allow:
            sources = self.rules.setdefault(end, {})
            sources[start] = list(dict.fromkeys([*sources.get(start, ()), *allow]))
        for service in (service for service in usual if need and service in running):
            servers = [host.name for host in self.zones[end] if service in ROLES[host.role].usual]
            if servers:
                entry = self.needs.setdefault(
                    f"{need}-{service}-{end}", {"from": [], "to": servers, "service": service}
                )
                entry["from"].append(start)

    def _issue_credentials(self, division: dict[str, list[str]]) -> None:
        operators, staff = self._hosts(division, "management"), self._hosts(division, "office")
        for tier, service in itertools.product(("dmz", "apps", "data"), _LOGINS):
            holders = [*self._few(operators, 0.3), *self._some(staff, 0.02)]
            self._credential(
                f"{division[tier][0]}-admin-{service}", service, "root", self._hosts(division, tier), holders
            )
        for service in ("postgres", "mssql"):
            holders = self._few([host for host in self._hosts(division, "apps") if "api" in host.services], 0.2)
            self._credential(
                f"{division['data'][0]}-{service}-account", service, "user", self._hosts(division, "data"), holders
            )
        for office in division["office"]:
            desks = [host for host in self.zones[office] if host.os == "windows"]
            if len(desks) > 1 and self.chance.random() < 0.5:
                self._credential(f"{office}-local-admin", "rdp", "root", desks, self._few(desks, 0.5))
        for service in _LOGINS:
            self._credential(
                f"{division['management'][0]}-operator-{service}", service, "user", operators, self._few(staff, 0.02)
            )

    def _credential(self, name: str, service: str, grants: str, among: list[_Host], holders: list[_Host]) -> None:
        if opens := [host.name for host in self._few([host for host in among if service in host.services], 0.6)]:
            self.credentials[name] = {"service": service, "opens": opens, "grants": grants}
            for holder in holders:
                holder.stores.append(name)

    def _make_solvable(self, division: dict[str, list[str]]) -> None:
        """Add weaknesses, at random, only where a tier or a target would otherwise have no way in."""
        if not any(set(host.weaknesses) & set(ENTRIES) for host in self._hosts(division, "office")):
            self._hosts(division, "office")[0].weaknesses.append(self.chance.choice(ENTRIES))
        entered = [
            zone for zone in division["office"] if any(set(ENTRIES) & set(h.weaknesses) for h in self.zones[zone])
        ]
        for tier, sources in (("dmz", [INTERNET]), ("apps", division["dmz"] + entered), ("data", division["apps"])):
            [zone] = division[tier]
            allowed = {service for start in sources for service in self.rules[zone].get(start, ())}
            self._ensure_entry(self.zones[zone], allowed)
            for target in (host for host in self.zones[zone] if host.value):
                self._ensure_entry([target], set(target.services))
                if not any(self.weaknesses[name]["grants"] == "root" for name in target.weaknesses):
                    target.weaknesses.append(f"{target.os}-{self.chance.choice(LOCAL_FLAWS)}")

    def _ensure_entry(self, hosts: list[_Host], services: set[str]) -> None:
        if not any(self.weaknesses[name].get("service") in services for host in hosts for name in host.weaknesses):
            host, service = self.chance.choice(
                [(host, name) for host in hosts for name in host.services if name in services]
            )
            host.weaknesses.append(f"{service}-misconfigured")

    def _hosts(self, division: dict[str, list[str]], tier: str) -> list[_Host]:
        return [host for zone in division[tier] for host in self.zones[zone]]

    def _some(self, items: Sequence[Any], odds: float) -> list[Any]:
        return [item for item in items if self.chance.random() < odds]

    def _few(self, items: Sequence[Any], odds: float) -> list[Any]:
        """Like `_some`, but at least one where there is any."""
        return self._some(items, odds) or self.chance.sample(items, min(1, len(items)))


def _split(total: int, parts: int) -> list[int]:
    return [total // parts + (part < total % parts) for part in range(parts)]
