"""A NASim scenario, and the network that it describes."""

import re
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from stockade.core.errors import listing
from stockade.network.model import ANY_SERVICE, INTERNET, Denial, Host, Network, Rule, ScanCosts, Weakness, Zone

Address = tuple[int, int]


class Attack(NamedTuple):
    """An exploit of a service, or an escalation through a process. None matches any system or process."""

    through: str | None
    os: str | None
    probability: float
    cost: float
    grants: Literal["user", "root"]


@dataclass(frozen=True)
class Machine:
    os: str | None
    services: tuple[str, ...]
    processes: tuple[str, ...]
    value: float = 0.0
    sensitive: bool = False
    discovery_value: float = 0.0
    firewall: tuple[tuple[Address, tuple[str, ...]], ...] = ()  # services denied to each source


@dataclass(frozen=True)
class Scenario:
    """Subnet 0 is the internet. The order of every list and dict fixes the order of actions and observations."""

    name: str
    subnets: tuple[int, ...]
    topology: tuple[tuple[int, ...], ...]
    os: tuple[str, ...]
    services: tuple[str, ...]
    processes: tuple[str, ...]
    exploits: dict[str, Attack]
    privescs: dict[str, Attack]
    hosts: dict[Address, Machine]
    firewall: dict[tuple[int, int], tuple[str, ...]]
    scan_costs: ScanCosts
    step_limit: int | None
    address_space_bounds: tuple[int, int]
    most_subnets: tuple[int, ...] = ()  # the largest size of each subnet in any draw from the same file
    labels: tuple[str | None, ...] = ()
    file: str | None = None
    dialect: str = "NASim"
    notes: tuple[str, ...] = ()

    @property
    def sensitive_hosts(self) -> dict[Address, float]:
        return {address: host.value for address, host in self.hosts.items() if host.sensitive}

    @property
    def capacity(self) -> tuple[int, ...]:
        """The most hosts that each subnet can have. This fixes the shape of actions and observations."""
        return (self.most_subnets or self.subnets)[1:]

    def network(self, *, as_nasim_runs_it: bool = False) -> Network:
        """The network that the file describes.

        NASim itself ignores host firewalls and the internet's firewall, and `as_nasim_runs_it` does the same.
        """
        weaknesses = self._weaknesses()
        public = {
            subnet: self.topology[subnet][0] or (self.topology[0][subnet] and not as_nasim_runs_it)
            for subnet in range(1, len(self.subnets))
        }
        linked = [[subnet for subnet in public if row[subnet]] for row in self.topology]
        linked[0] = [subnet for subnet in public if public[subnet]]
        labels = dict(enumerate(self.labels))
        return Network.model_construct(
            name=self.name,
            zones={
                zone_name(subnet): Zone.model_construct(
                    sees=tuple(map(zone_name, ends)), description=labels.get(subnet)
                )
                for subnet, ends in enumerate(linked)
            },
            firewall=tuple(
                Rule.model_construct(source=(zone_name(start),), to=(zone_name(end),), allow=allow)
                for start, ends in enumerate(linked)
                for end in ends
                if start != end
                and (allow := (ANY_SERVICE,) if as_nasim_runs_it and not start else self.firewall.get((start, end)))
            ),
            hosts={
                str(address): _host(address, machine, weaknesses, with_firewall=not as_nasim_runs_it)
                for address, machine in self.hosts.items()
            },
            weaknesses=weaknesses,
            scan_costs=self.scan_costs,
            step_limit=self.step_limit,
            file=self.file,
            dialect=self.dialect,
            scenario=self,
            notes=(*self.notes, *self._oddities()),
        )

    def _weaknesses(self) -> dict[str, Weakness]:
        weaknesses: dict[str, Weakness] = {}
        for section, attacks in (("exploits", self.exploits), ("privilege_escalation", self.privescs)):
            for name, attack in attacks.items():
                while name in weaknesses:
                    name += " (local)"
                kind: dict[str, Any] = (
                    {"service": attack.through} if section == "exploits" else {"local": True, "process": attack.through}
                )
                weaknesses[name] = Weakness.model_construct(
                    grants=attack.grants, probability=attack.probability, cost=attack.cost, os=attack.os, **kind
                )
        return weaknesses

    def _oddities(self) -> list[str]:
        links, subnets = self.topology, range(len(self.subnets))
        pairs = [(start, end) for start in subnets for end in subnets if start != end]
        exploited = {attack.through for attack in self.exploits.values()}
        unguarded = [
            (0, subnet)
            for subnet in subnets[1:]
            if links[subnet][0]
            and exploited.difference(self.firewall.get((0, subnet), ())).intersection(
                service for address, host in self.hosts.items() if address[0] == subnet for service in host.services
            )
        ]
        found: dict[str, list[Any]] = {
            "These links run one way only": [(a, b) for a, b in pairs if links[a][b] and not links[b][a]],
            "These firewall entries join subnets that are not linked, and have no effect": [
                (a, b)
                for (a, b), allow in self.firewall.items()
                if allow and a != b and not links[a][b] and (a or not links[b][a])
            ],
            "These links have no firewall entry, so they let nothing through": [
                (a, b) for a, b in pairs if b and links[a][b] and (a, b) not in self.firewall
            ],
            "A zero on the topology's diagonal hides these subnets from their own scan": [
                subnet for subnet in subnets[1:] if not links[subnet][subnet]
            ],
            "NASim ignores the internet's firewall. Here it holds, and stops exploits that work in NASim": unguarded,
            "NASim ignores host firewalls. Here they hold, on": [
                at for at, host in self.hosts.items() if host.firewall
            ],
        }
        return [f"{complaint}: {listing(map(str, items))}." for complaint, items in found.items() if items]


def zone_name(subnet: int) -> str:
    return f"subnet {subnet}" if subnet else INTERNET


def _host(address: Address, machine: Machine, weaknesses: dict[str, Weakness], *, with_firewall: bool) -> Host:
    return Host.model_construct(
        zones=(zone_name(address[0]),),
        os=machine.os,
        services=machine.services,
        processes=machine.processes,
        weaknesses=tuple(
            name
            for name, weakness in weaknesses.items()
            if weakness.os in (None, machine.os)
            and (
                weakness.process in (None, *machine.processes)
                if weakness.local
                else weakness.service in machine.services
            )
        ),
        deny=tuple(
            Denial.model_construct(source=(str(origin) if origin[0] else INTERNET,), services=services)
            for origin, services in machine.firewall
            if with_firewall and services
        ),
        value=machine.value,
        target=None if machine.sensitive == (machine.value > 0) else machine.sensitive,
        discovery_value=machine.discovery_value,
    )


def from_nasim_object(original: Any) -> Scenario:
    """The equal of a `nasim.scenarios.Scenario`, such as one from NASim's own generator."""

    def attacks(definitions: dict[str, dict[str, Any]], through: str) -> dict[str, Attack]:
        return {
            str(name): Attack(
                each[through] and str(each[through]),
                each["os"] and str(each["os"]),
                float(each["prob"]),
                float(each["cost"]),
                "root" if each["access"] == 2 else "user",
            )
            for name, each in definitions.items()
        }

    def present(flags: dict[str, bool]) -> tuple[str, ...]:
        return tuple(name for name, flag in flags.items() if flag)

    return Scenario(
        name=original.name or "scenario",
        subnets=tuple(original.subnets),
        topology=tuple(tuple(map(int, row)) for row in original.topology),
        os=tuple(original.os),
        services=tuple(original.services),
        processes=tuple(original.processes),
        exploits=attacks(original.exploits, "service"),
        privescs=attacks(original.privescs, "process"),
        hosts={
            address: Machine(
                os=next(iter(present(host.os)), None),
                services=present(host.services),
                processes=present(host.processes),
                value=float(host.value),
                sensitive=address in original.sensitive_hosts,
                discovery_value=float(host.discovery_value),
                firewall=tuple((parse_pair(str(origin)), tuple(denied)) for origin, denied in host.firewall.items()),
            )
            for address, host in original.hosts.items()
        },
        firewall={pair: tuple(sorted(map(str, allow))) for pair, allow in original.firewall.items()},
        scan_costs=ScanCosts(
            services=original.service_scan_cost,
            os=original.os_scan_cost,
            sweep=original.subnet_scan_cost,
            processes=original.process_scan_cost,
        ),
        step_limit=original.step_limit,
        address_space_bounds=tuple(original.address_space_bounds),
    )


def parse_pair(text: str) -> Address:
    if not (match := re.fullmatch(r"\s*[(\[]?\s*(\d{1,9})\s*,\s*(\d{1,9})\s*[)\]]?\s*", text)):
        raise ValueError("is not a pair of whole numbers. Write it like (1, 0)")
    return int(match[1]), int(match[2])
