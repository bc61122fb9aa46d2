"""Random scenarios with the distribution of NASim's generator (Schwartz and Kurniawati, 2019).

Draws are made in NASim's order from NumPy's frozen legacy stream, so a seed gives NASim's hosts and exploits for
that seed. Its firewalls can differ, because NASim's depend on Python's hash seed.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal, TypeVar

import numpy as np
from pydantic import Field

from stockade.core.errors import InputError
from stockade.network.fields import Amount, Count, Number, Probability, Record, validate
from stockade.network.model import ScanCosts
from stockade.network.nasim.scenario import Address, Attack, Machine, Scenario
from stockade.network.yaml_tree import Document

Item = TypeVar("Item")
Positive = Annotated[Number, Field(gt=0)]
Size = Annotated[Count, Field(le=1000)]
Odds = Literal["mixed", "uniform"] | list[Probability] | Probability

_DMZ, _SENSITIVE, _FIRST_USER = 1, 2, 3
_USER_SUBNET_SIZE = 5
_RETRIES = 1000


class Settings(Record):
    """NASim's arguments, with its defaults."""

    num_hosts: Annotated[Count, Field(ge=3, le=5000)]
    num_services: Size
    num_os: Size = 2
    num_processes: Size = 2
    num_exploits: Size | None = None
    num_privescs: Size | None = None
    r_sensitive: Positive = 10
    r_user: Positive = 10
    exploit_cost: Amount = 1
    exploit_probs: Odds = 1.0
    privesc_cost: Amount = 1
    privesc_probs: Odds = 1.0
    service_scan_cost: Amount = 1
    os_scan_cost: Amount = 1
    subnet_scan_cost: Amount = 1
    process_scan_cost: Amount = 1
    uniform: bool = False
    alpha_h: Positive = 2.0
    alpha_v: Positive = 2.0
    lambda_v: Annotated[Positive, Field(le=1000)] = 1.0
    restrictiveness: Count = 5
    random_goal: bool = False
    base_host_value: Number = 1
    host_discovery_value: Amount = 1
    seed: Annotated[int, Field(ge=0)] = 0
    name: str | None = None
    step_limit: Count | None = None
    address_space_bounds: tuple[Count, Count] | None = None


def generate_scenario(num_hosts: int, num_services: int, **settings: object) -> Scenario:
    """A scenario from the arguments of `nasim.generate`. A misspelt argument is an error."""
    # NASim reads a probability of None as "draw it", where a file would read it as "the default".
    drawn = {key: "uniform" for key in ("exploit_probs", "privesc_probs") if settings.get(key, 0) is None}
    arguments = {"num_hosts": num_hosts, "num_services": num_services, **settings, **drawn}
    return _Generator(validate(Settings, Document("generate_scenario", arguments))).scenario()


class _Generator:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.stream = np.random.RandomState(settings.seed % 2**32)
        self.systems = tuple(f"os_{n}" for n in range(settings.num_os))
        self.services = tuple(f"srv_{n}" for n in range(settings.num_services))
        self.processes = tuple(f"proc_{n}" for n in range(settings.num_processes))
        edge, inner = math.ceil(settings.num_hosts / 40), math.ceil(settings.num_hosts / 41)
        full, rest = divmod(settings.num_hosts - edge - inner, _USER_SUBNET_SIZE)
        self.subnets = (1, edge, inner, *[_USER_SUBNET_SIZE] * full, *[rest][: rest > 0])
        self.exploits = self._exploits(settings.num_exploits or settings.num_services)
        self.privescs = self._privescs(settings.num_privescs or settings.num_processes)

    def scenario(self) -> Scenario:
        settings = self.settings
        needed = (len(self.subnets), max(self.subnets))
        bounds = settings.address_space_bounds or needed
        if bounds[0] < needed[0] or bounds[1] < needed[1]:
            raise InputError(f"address_space_bounds must be at least {needed}, not {bounds}.")
        hosts = self._hosts()
        self._make_solvable(hosts)
        subnets = range(len(self.subnets))
        topology = tuple(tuple(int(_linked(start, end)) for end in subnets) for start in subnets)
        return Scenario(
            name=settings.name or f"gen_H{settings.num_hosts}_E{len(self.exploits)}_S{settings.num_services}",
            subnets=self.subnets,
            topology=topology,
            os=self.systems,
            services=self.services,
            processes=self.processes,
            exploits=self.exploits,
            privescs=self.privescs,
            hosts=hosts,
            firewall=self._firewall(hosts, topology),
            scan_costs=ScanCosts(
                services=settings.service_scan_cost,
                os=settings.os_scan_cost,
                sweep=settings.subnet_scan_cost,
                processes=settings.process_scan_cost,
            ),
            step_limit=settings.step_limit,
            address_space_bounds=bounds,
            notes=(f"This scenario is generated. This is the draw for seed {settings.seed}.",),
        )

    def _pick(self, items: Sequence[Item]) -> Item:
        return items[self.stream.randint(len(items))]

    def _probabilities(self, count: int, odds: Odds) -> list[float]:
        if odds == "uniform":
            return self.stream.random_sample(count).tolist()
        if odds == "mixed":
            levels, weights = ([0.6, 0.9], [0.5, 0.5]) if count == 1 else ([0.3, 0.6, 0.9], [0.2, 0.4, 0.4])
            return self.stream.choice(levels, count, p=weights).tolist()
        if isinstance(odds, list) and len(odds) != count:
            raise InputError(f"{len(odds)} probabilities were given for {count} attacks.")
        return odds if isinstance(odds, list) else [float(odds)] * count

    def _exploits(self, count: int) -> dict[str, Attack]:
        if count > (most := len(self.services) * (len(self.systems) + 1)):
            raise InputError(f"num_exploits is {count}, but these services and systems allow only {most}.")
        odds = self._probabilities(count, self.settings.exploit_probs)
        exploits: dict[str, Attack] = {}
        while len(exploits) < count:
            service, os, root = self._pick(self.services), self._pick((*self.systems, None)), self._pick((False, True))
            attack = Attack(service, os, odds[len(exploits)], self.settings.exploit_cost, "root" if root else "user")
            exploits.setdefault(_attack_name("e", attack), attack)
        return exploits

    def _privescs(self, count: int) -> dict[str, Attack]:
        odds = self._probabilities(count, self.settings.privesc_probs)
        choices = (*self.systems, None)
        for _ in range(_RETRIES):
            forced: list[str | None] = [None] if count < len(self.systems) else []
            systems = forced + [self._pick(choices) for _ in range(count - len(forced))]
            covers_all = None in systems or set(systems) == set(self.systems)
            if covers_all and max(map(systems.count, systems)) <= len(self.processes):
                break
        else:
            raise InputError(f"num_privescs is {count}, which is too many for {len(self.processes)} processes.")
        privescs: dict[str, Attack] = {}
        while (made := len(privescs)) < count:
            attack = Attack(self._pick(self.processes), systems[made], odds[made], self.settings.privesc_cost, "root")
            privescs.setdefault(_attack_name("pe", attack), attack)
        return privescs

    def _hosts(self) -> dict[Address, Machine]:
        settings = self.settings
        goal = (len(self.subnets) - 1, self.subnets[-1] - 1)
        if settings.random_goal:
            subnet = self._pick(range(_FIRST_USER, len(self.subnets)))
            goal = (subnet, self._pick(range(self.subnets[subnet])))
        values = {(_SENSITIVE, 0): settings.r_sensitive, goal: settings.r_user}
        addresses = [(subnet, host) for subnet, size in enumerate(self.subnets) if subnet for host in range(size)]
        machines = (
            [self._uniform_machine() for _ in addresses] if settings.uniform else self._correlated(len(addresses))
        )
        return {
            address: replace(
                machine,
                value=values.get(address, settings.base_host_value),
                sensitive=address in values,
                discovery_value=settings.host_discovery_value,
            )
            for address, machine in zip(addresses, machines, strict=True)
        }

    def _uniform_machine(self) -> Machine:
        services, processes = self._any_subset(self.services), self._any_subset(self.processes)
        return Machine(self._pick(self.systems), services, processes)

    def _any_subset(self, names: tuple[str, ...]) -> tuple[str, ...]:
        if len(names) > 60:
            raise InputError("uniform=True allows at most 60 services and 60 processes.")
        absent = self._pick(range(2 ** len(names) - 1))
        return tuple(name for bit, name in enumerate(names) if not absent >> bit & 1)

    def _correlated(self, count: int) -> list[Machine]:
        """A nested Dirichlet process: a host tends to copy an earlier one, and a new one to reuse earlier parts."""
        machines: list[Machine] = []
        systems: list[str] = []
        services: list[str] = []
        processes: list[str] = []
        for made in range(count):
            if self._is_new(made, self.settings.alpha_h):
                # NASim weighs the system as if there were no earlier ones.
                fresh = not systems or self._is_new(0, self.settings.alpha_v, always_draw=True)
                systems.append(self._pick(self.systems if fresh else systems))
                machines.append(
                    Machine(systems[-1], self._parts(self.services, services), self._parts(self.processes, processes))
                )
            else:
                machines.append(self._pick(machines))
        return machines

    def _is_new(self, earlier: int, alpha: float, always_draw: bool = False) -> bool:
        if not earlier and not always_draw:
            return True
        return self.stream.rand() < (alpha / (alpha + earlier - 1) if alpha + earlier != 1 else 1)

    def _parts(self, names: tuple[str, ...], used: list[str]) -> tuple[str, ...]:
        count = max(self.stream.poisson(self.settings.lambda_v), 1)
        for made in range(count):
            used.append(self._pick(names if self._is_new(made, self.settings.alpha_v) else used))
        return tuple(dict.fromkeys(used[-count:]))

    def _exploits_of(self, host: Machine) -> list[Attack]:
        return [each for each in self.exploits.values() if each.through in host.services and each.os in (None, host.os)]

    def _escalations_for(self, host: Machine) -> list[Attack]:
        return [each for each in self.privescs.values() if each.os in (None, host.os)]

    def _make_solvable(self, hosts: dict[Address, Machine]) -> None:
        """Give each target a way to root, and each subnet a host that can be entered."""
        entered = set()
        for address, host in hosts.items():
            exploits = self._exploits_of(host)
            escalates = any(each.through in host.processes for each in self._escalations_for(host))
            if host.sensitive and not any(escalates or each.grants == "root" for each in exploits):
                hosts[address] = self._weakened(host)
            if exploits or host.sensitive:
                entered.add(address[0])
        for subnet in sorted(set(range(1, len(self.subnets))) - entered):
            address = (subnet, self._pick(range(self.subnets[subnet])))
            hosts[address] = self._weakened(hosts[address])

    def _weakened(self, host: Machine) -> Machine:
        exploit = self._pick(list(self.exploits.values()))
        host = replace(host, os=exploit.os or host.os, services=_with(host.services, exploit.through))
        if host.sensitive and exploit.grants != "root":  # Every system has an escalation.
            host = replace(host, processes=_with(host.processes, self._pick(self._escalations_for(host)).through))
        return host

    def _firewall(
        self, hosts: dict[Address, Machine], topology: tuple[tuple[int, ...], ...]
    ) -> dict[tuple[int, int], tuple[str, ...]]:
        exploitable: list[set[str]] = [set() for _ in self.subnets]
        for (subnet, _), host in hosts.items():
            exploitable[subnet].update(str(each.through) for each in self._exploits_of(host))
        firewall = {}
        for start, row in enumerate(topology):
            for end in (end for end, link in enumerate(row) if link and end != start):
                if min(start, end) >= _FIRST_USER:
                    firewall[start, end] = self.services
                else:
                    shuffled = self.stream.permutation(sorted(exploitable[end])).tolist()
                    firewall[start, end] = tuple(shuffled[: self.settings.restrictiveness])
        return firewall


def _linked(start: int, end: int) -> bool:
    """The edge, the sensitive subnet and the first user subnet form a triangle. User subnets form a binary tree."""
    low, high = sorted((start, end))
    if high <= _FIRST_USER:
        return low > 0 or high <= _DMZ
    return low == high or low - _FIRST_USER == (high - _FIRST_USER - 1) // 2


def _attack_name(prefix: str, attack: Attack) -> str:
    return "_".join(filter(None, (prefix, attack.through, attack.os)))


def _with(names: tuple[str, ...], name: str | None) -> tuple[str, ...]:
    return names if name is None or name in names else (*names, name)
