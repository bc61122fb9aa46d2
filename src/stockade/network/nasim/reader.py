"""From a NASim file to a `Template`: check every address and name."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from stockade.core.errors import closest, listing, quote
from stockade.network.fields import Directory, Record, validate
from stockade.network.model import MAX_HOSTS, ScanCosts
from stockade.network.nasim.file import (
    ALL_SERVICES,
    NO_PROCESS,
    AttackEntry,
    EscalationEntry,
    ExploitEntry,
    HostEntry,
    NasimFile,
)
from stockade.network.nasim.scenario import Address, Attack, Machine, Scenario, parse_pair
from stockade.network.nasim.template import Template
from stockade.network.yaml_tree import Document, Location, plain_key

MAX_SUBNETS = 1_000
Value = TypeVar("Value")

_SECTIONS: dict[str, type[Record]] = {
    "exploits": ExploitEntry,
    "privilege_escalation": EscalationEntry,
    "host_configurations": HostEntry,
}


def is_nasim(document: Document) -> bool:
    keys = set(map(plain_key, document.root))
    return len(keys & {"subnets", "topology", "host_configurations", "sensitive_hosts", "exploits"}) > ("hosts" in keys)


def read_template(document: Document) -> Template:
    _refuse_foreign_keys(document)
    return _Reader(document, validate(NasimFile, document)).template()


def _refuse_foreign_keys(document: Document) -> None:
    """Name all of a fork's keys at once. Ignoring them would simulate another problem than the file's."""
    foreign: dict[str, tuple[Location, type[Record]]] = {}
    for location, model in _keys(document):
        key = plain_key(str(location[-1]))
        if key not in model.file_keys and key not in model.synonyms:
            foreign.setdefault(str(location[-1]), (location, model))
    if foreign:
        key, (location, model) = next(iter(foreign.items()))
        guess = closest(key, model.file_keys) if len(foreign) == 1 else None
        remedy = "They may be a fork's own mechanics, which Stockade does not model. Remove them to load the rest."
        document.fail(
            location,
            f"these keys are not part of NASim, NASimEmu or NASimJax: {listing(map(quote, foreign), 40)}. "
            + (f"Did you mean {quote(guess)}?" if guess else remedy),
        )


def _keys(document: Document) -> Iterator[tuple[Location, type[Record]]]:
    yield from (([key], NasimFile) for key in document.root)
    for section, entries in document.root.items():
        if (model := _SECTIONS.get(plain_key(section))) and isinstance(entries, dict):
            for name, entry in entries.items():
                yield from (([section, name, key], model) for key in (entry if isinstance(entry, dict) else ()))


class _Reader:
    def __init__(self, document: Document, file: NasimFile) -> None:
        self.document, self.file = document, file
        self.notes: list[str] = []
        self.systems = Directory(document, "entry under `os`", file.os)
        self.services = Directory(document, "entry under `services`", file.services)
        self.processes = Directory(document, "entry under `processes`", file.processes)
        # NASimJax lists the internet among the subnets, and gives it a host.
        self.is_jax = len(file.subnets) == len(file.topology) and any(
            key.replace(" ", "") == "(0,0)" for key in file.host_configurations or ()
        )
        self.sizes = [(1, 1), *file.subnets[self.is_jax :]]

    def template(self) -> Template:
        file = self.file
        self._check_shape()
        chances, values = self._sensitive()
        is_emu = bool(chances) or file.host_configurations is None or file.firewall is None
        labels = {self._subnet(key, ["subnet_labels", key]): label for key, label in file.subnet_labels.items()}
        hosts = self._hosts(values)
        fixed = Scenario(
            name=Path(self.document.file).stem,
            subnets=tuple(high for _, high in self.sizes),
            topology=tuple(map(tuple, file.topology)),
            os=file.os,
            services=file.services,
            processes=file.processes,
            exploits={name: self._exploit(name, entry) for name, entry in file.exploits.items()},
            privescs={name: self._escalation(name, entry) for name, entry in file.privilege_escalation.items()},
            hosts=hosts,
            firewall=self._firewall(),
            scan_costs=ScanCosts(
                services=file.service_scan_cost,
                os=file.os_scan_cost,
                sweep=file.subnet_scan_cost,
                processes=file.process_scan_cost,
            ),
            step_limit=file.step_limit,
            address_space_bounds=self._bounds(),
            labels=tuple(labels.get(subnet) for subnet in range(len(self.sizes))),
            file=self.document.file,
            dialect="NASimJax" if self.is_jax else "NASimEmu" if is_emu else "NASim",
            notes=tuple(self.notes),
        )
        tell_tales = self.services.find_all(file.sensitive_services, ["sensitive_services"])
        return Template(fixed, tuple(self.sizes), chances, values, tell_tales)

    def _check_shape(self) -> None:
        count, topology = len(self.sizes), self.file.topology
        if not 1 < count <= MAX_SUBNETS + 1:
            self.document.fail(["subnets"], f"must list from 1 to {MAX_SUBNETS:,} subnets.")
        if (hosts := sum(high for _, high in self.sizes[1:])) > MAX_HOSTS:
            self.document.fail(["subnets"], f"{hosts:,} hosts are more than the limit of {MAX_HOSTS:,}.")
        wanted = f"needs {count}: one for the internet, and one for each of the {count - 1} subnets."
        if len(topology) != count:
            self.document.fail(["topology"], f"has {len(topology)} rows, but {wanted}")
        for position, row in enumerate(topology):
            if len(row) != count:
                self.document.fail(["topology", position], f"has {len(row)} columns, but {wanted}")

    def _bounds(self) -> tuple[int, int]:
        needed = (len(self.sizes), max(high for _, high in self.sizes))
        bounds = self.file.address_space_bounds or needed
        if not (needed[0] <= bounds[0] <= MAX_SUBNETS + 1 and needed[1] <= bounds[1] <= MAX_HOSTS):
            self.document.fail(
                ["address_space_bounds"], f"{bounds} must be from {needed} to {(MAX_SUBNETS + 1, MAX_HOSTS)}."
            )
        return bounds

    def _sensitive(self) -> tuple[dict[int, float], dict[Address, float]]:
        """NASimEmu's chance that a host of each subnet is sensitive, and the values of named hosts."""
        entries = self.file.sensitive_hosts
        chances = {}
        for key in filter(str.isdigit, entries):
            if not 0 <= entries[key] <= 1:
                cause = (
                    f"'{entries[key]:g}' is not a probability. To give one host a value, write ({key}, 0) as the key."
                )
                self.document.fail(["sensitive_hosts", key], cause)
            chances[self._subnet(key, ["sensitive_hosts", key])] = entries[key]
        named = {key: value for key, value in entries.items() if not key.isdigit()}
        values = {address: value for address, value, _ in self._by_address(named, ["sensitive_hosts"])}
        if traps := [str(address) for address, value in values.items() if value < 0]:
            self.notes.append(f"Sensitive hosts with a negative value are honeypots, not targets: {listing(traps)}.")
        return chances, values

    def _hosts(self, values: dict[Address, float]) -> dict[Address, Machine]:
        if self.file.host_configurations is None:
            if not self.file.os:
                self.document.fail(["os"], "is empty, but `host_configurations: _random` draws from it.")
            return {}
        if any(low != high for low, high in self.sizes):
            self.document.fail(["subnets"], "a range of sizes needs `host_configurations: _random`.")
        hosts = {}
        for address, entry, at in self._by_address(self.file.host_configurations, ["host_configurations"], self.is_jax):
            if address[0]:
                hosts[address] = self._machine(entry, values.get(address), at)
        if self.is_jax:
            self.notes.append("NASimJax's host (0, 0) is the attacker's own machine, and is read as the internet.")
        every = [(subnet, host) for subnet, (size, _) in enumerate(self.sizes) if subnet for host in range(size)]
        if missing := [str(address) for address in every if address not in hosts]:
            self.document.fail(["host_configurations"], f"lacks {listing(missing)}. Add them, or correct `subnets`.")
        return hosts

    def _machine(self, entry: HostEntry, sensitive_value: float | None, at: Location) -> Machine:
        if sensitive_value is not None and entry.value not in (None, sensitive_value):
            cause = f"'{entry.value:g}' contradicts {sensitive_value:g} under `sensitive_hosts`. Keep one."
            self.document.fail([*at, "value"], cause)
        processes = [name for name in entry.processes if name in self.processes or not _is_none(name)]
        machine = Machine(
            os=entry.os if entry.os in self.file.os else self._system(entry.os, at),
            services=self.services.find_all(entry.services, [*at, "services"]),
            processes=self.processes.find_all(processes, [*at, "processes"]),
            value=entry.value or 0.0,
            discovery_value=entry.discovery_value,
            firewall=tuple(
                (origin, self._traffic(denied, place))
                for origin, denied, place in self._by_address(entry.firewall, [*at, "firewall"], internet=True)
            ),
        )
        return (
            machine
            if sensitive_value is None
            else replace(machine, value=sensitive_value, sensitive=sensitive_value >= 0)
        )

    def _exploit(self, name: str, entry: ExploitEntry) -> Attack:
        at = ["exploits", name]
        return self._attack(self.services.find(entry.service, [*at, "service"]), entry, at)

    def _escalation(self, name: str, entry: EscalationEntry) -> Attack:
        at, process = ["privilege_escalation", name], entry.process or NO_PROCESS
        needs_none = process == NO_PROCESS or (_is_none(process) and process not in self.file.processes)
        return self._attack(None if needs_none else self.processes.find(process, [*at, "process"]), entry, at)

    def _attack(self, through: str | None, entry: AttackEntry, at: Location) -> Attack:
        return Attack(through, self._system(entry.os, at), entry.prob, entry.cost, entry.access)

    def _system(self, typed: str | None, at: Location) -> str | None:
        return None if typed is None or _is_none(typed) else self.systems.find(typed, [*at, "os"])

    def _firewall(self) -> dict[tuple[int, int], tuple[str, ...]]:
        if self.file.firewall is None:
            rows = enumerate(self.file.topology)
            return {(start, end): self.file.services for start, row in rows for end, link in enumerate(row) if link}
        firewall = {}
        for pair, allow, at in self._by_pair(self.file.firewall, ["firewall"]):
            firewall[self._subnet(pair[0], at), self._subnet(pair[1], at)] = self._traffic(allow, at)
        return firewall

    def _traffic(self, typed: tuple[str, ...], at: Location) -> tuple[str, ...]:
        return self.file.services if ALL_SERVICES in typed else self.services.find_all(typed, at)

    def _subnet(self, typed: Any, at: Location) -> int:
        if not (str(typed).isdecimal() and len(str(typed)) < 10 and int(typed) < len(self.sizes)):
            self.document.fail(at, f"there is no subnet {quote(typed)}. Subnets run from 1 to {len(self.sizes) - 1}.")
        return int(typed)

    def _by_address(
        self, entries: dict[str, Value], location: Location, internet: bool = False
    ) -> Iterator[tuple[Address, Value, Location]]:
        for (subnet, host), entry, at in self._by_pair(entries, location):
            size = self.sizes[self._subnet(subnet, at)][0] if subnet or internet else 0
            if host >= size:
                self.document.fail(at, f"there is no such host: subnet {subnet} has {size}, numbered from 0.")
            yield (subnet, host), entry, at

    def _by_pair(self, entries: dict[str, Value], location: Location) -> Iterator[tuple[Address, Value, Location]]:
        typed_as: dict[Address, str] = {}
        for key, entry in entries.items():
            try:
                pair = parse_pair(key)
            except ValueError as error:
                self.document.fail([*location, key], f"{quote(key)} {error}.")
            if typed_as.setdefault(pair, key) != key:
                self.document.fail(
                    [*location, key], f"duplicate key: it is the same as {quote(typed_as[pair])}. Keep one."
                )
            yield pair, entry, [*location, key]


def _is_none(name: str) -> bool:
    return name.lower() in ("none", NO_PROCESS)
