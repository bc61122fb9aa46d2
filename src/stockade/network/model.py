"""The network model. A file has the same shape; `resolve` checks its names and expands its groups."""

import ipaddress
import math
import statistics
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from stockade.core.errors import InputError
from stockade.network.fields import (
    Amount,
    Count,
    Label,
    Labels,
    Name,
    Names,
    Number,
    Positive,
    Probability,
    Record,
    Score,
    lower_case,
    whole,
)

FORMAT_VERSION = 1
INTERNET = "internet"
ANY_SERVICE = "any"
MAX_HOSTS = 100_000
MAX_ZONES = 10_000
MAX_STAFF = 10_000
_USUAL_COST = 2.5  # of one attempt, in units


def _cidr(text: str) -> str:
    try:
        return str(ipaddress.ip_network(text.strip(), strict=False))
    except ValueError:
        raise ValueError("is not an address range. Write it like 10.0.1.0/24") from None


def _any_service(services: tuple[str, ...]) -> tuple[str, ...]:
    return (ANY_SERVICE,) if {ANY_SERVICE, "all", "*"}.intersection(services) else services


Access = Annotated[Literal["user", "root"], BeforeValidator(lower_case)]
Rate = Annotated[Amount, Field(le=1_000)]
Hours = Annotated[Amount, Field(ge=0.001, le=1_000_000)]
Ticks = Annotated[Count, Field(le=100_000)]
Traffic = Annotated[Labels, AfterValidator(_any_service)]


def _both_spellings_of_zone(schema: dict[str, Any]) -> None:
    schema["properties"]["zones"] = schema["properties"]["zone"]
    del schema["required"]
    schema["oneOf"] = [{"required": ["zone"]}, {"required": ["zones"]}]


class Zone(Record):
    """A part of the network inside which all traffic is allowed."""

    cidr: Annotated[str, AfterValidator(_cidr)] | None = None
    description: str | None = None
    sees: Names | None = Field(
        default=None, description="Zones that a sweep from here finds. By default, itself and those its rules lead to."
    )
    locked: bool = Field(default=False, description="It cannot be split.")


class Rule(Record):
    """Traffic that the firewall allows, in one direction."""

    source: Names = Field(alias="from")
    to: Names
    allow: Traffic = Field((), description="Services, or `any`.")
    locked: bool = Field(default=False, description="It cannot be closed.")
    description: str | None = None


class Denial(Record):
    """Traffic that a host's own firewall drops."""

    source: Names = Field(alias="from", description="Zones, hosts or groups.")
    services: Traffic = (ANY_SERVICE,)


class Host(Record):
    """A machine, or with `count` a group of like machines."""

    model_config = Record.model_config | {"json_schema_extra": _both_spellings_of_zone}
    synonyms: ClassVar[dict[str, str]] = {"zones": "zone"}

    zones: Names = Field(alias="zone", description="One zone, or a list for a host with several interfaces.")
    os: Annotated[Name, AfterValidator(str.lower)] | None = None
    count: Count | None = Field(None, description="Makes NAME-1 to NAME-count.")
    services: Labels = ()
    processes: Labels = ()
    weaknesses: Names = ()
    other_findings: Names = Field((), description="What scans found here that gives no access.")
    stores: Names = Field((), description="Credentials that root on this host yields.")
    addresses: Names = Field((), description="IP addresses and other names by which alerts may refer to it.")
    deny: tuple[Denial, ...] = ()
    value: Number = Field(0, description="What root here is worth. Positive makes a target, negative a honeypot.")
    target: bool | None = Field(None, description="Overrides whether a positive value makes this host a target.")
    discovery_value: Amount = Field(0, description="Paid to a simulated attacker whose sweep finds this host.")
    locked: bool = Field(default=False, description="Nothing on it can be changed.")
    exposed: bool | None = Field(
        default=None, description="Overrides whether outsiders can exploit a new vulnerability."
    )
    repair_factor: Positive | None = Field(default=None, description="Multiplies the time that work on it takes.")
    sensor: Probability | None = Field(default=None, description="Overrides `response.sensor`.")
    false_alerts: Probability | None = Field(default=None, description="Overrides `response.users.false_alerts`.")
    description: str | None = None

    @property
    def is_target(self) -> bool:
        return self.value > 0 if self.target is None else self.target


class Weakness(Record):
    """A way to gain access: through a `service`, `local` to a host, or an `entry` that needs nothing."""

    service: Label | None = None
    local: bool = False
    entry: bool = False
    grants: Access
    probability: Probability = Field(description="The chance that one attempt works.")
    cost: Amount = Field(1, description="The attacker's effort for one attempt.")
    os: Annotated[Name, AfterValidator(str.lower)] | None = Field(None, description="The only system that it affects.")
    process: Label | None = Field(None, description="The process that a local weakness lies in.")
    noise: Probability | None = Field(default=None, description="The chance that a perfect sensor reports an attempt.")
    duration: Ticks | None = Field(default=None, description="Of one attempt. By default, its cost.")
    cvss: Score | None = None
    cves: Names = ()
    fix_effort: Amount = Field(1, description="The defender's effort to fix it on one host.")
    locked: bool = Field(default=False, description="It cannot be fixed.")
    source: str | None = Field(None, description="Where it was found. Without this it is reported as an assumption.")
    description: str | None = None

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if (self.service is not None) + self.local + self.entry != 1:
            raise ValueError("needs exactly one of `service: NAME`, `local: true` and `entry: true`")
        if self.process and not self.local:
            raise ValueError("has a `process`, which only a weakness with `local: true` can have")
        return self

    @property
    def kind(self) -> Literal["service", "local", "entry"]:
        return "local" if self.local else "entry" if self.entry else "service"


class OtherFinding(Record):
    """Something that a scan found which gives no access, and so is no attack step."""

    cvss: Score | None = None
    cves: Names = ()
    source: str | None = None
    description: str | None = None


class Credential(Record):
    """A secret that logs in to hosts through a service."""

    service: Label
    opens: Names = Field(description="Hosts or groups.")
    grants: Access
    probability: Probability = 1
    cost: Amount = 1
    locked: bool = Field(default=False, description="It cannot be removed or rotated.")
    source: str | None = None
    description: str | None = None


class Need(Record):
    """Traffic that the business depends on."""

    source: Names = Field(alias="from", description="Zones, hosts or groups.")
    to: Names = Field(description="Hosts or groups.")
    service: Label
    value: Amount = 1
    redundant: bool | None = Field(
        default=None, description="Whether any one of `to` will do. By default, only if they are one group."
    )
    description: str | None = None


class Link(Record):
    """A physical connection, both ways, from each of some assets to each of others."""

    source: Names = Field(alias="from", description="Hosts, groups, or zones for their gateways.")
    to: Names
    description: str | None = None


class Dependency(Record):
    """Hosts that work only while they can reach at least one of some others."""

    source: Names = Field(alias="from", description="Hosts or groups.")
    to: Names = Field(description="Hosts or groups, of which any one will do.")
    service: Label | None = Field(default=None, description="By default, hardening spares every service of `to`.")
    description: str | None = None


class Rates(Record):
    """Events an hour."""

    vulnerability: Rate = Field(default=0.0134, description="In the whole network.")
    exploit: Rate = Field(default=0.0093, description="For each vulnerable, exposed host.")
    outage: Rate = Field(default=0.00036, description="For each asset.")


class RepairHours(Record):
    """Mean times, for an asset whose `repair_factor` is 1."""

    fix: Hours = 4
    reimage: Hours = Field(default=8, description="To fix a compromised host.")
    patch: Hours = 1.5
    isolate: Hours = 0.25
    reconnect: Hours = 0.25


class Operations(Record):
    """What Recovery assumes. With neither staff nor rates, the rates are scaled to keep the staff 80% busy."""

    staff: Annotated[int, Field(ge=0, le=MAX_STAFF), BeforeValidator(whole)] | None = None
    rates: Rates | None = None
    other_hosts: Amount = Field(
        default=0, description="What the hosts that no need or value covers are worth together, as a share of the rest."
    )
    hours: RepairHours = Field(default_factory=RepairHours)
    variation: Annotated[Amount, Field(le=1)] = Field(default=0.5, description="A time's deviation over its mean.")
    burst: Probability = Field(
        default=0.5, description="The share of like hosts that a vulnerability hits besides one."
    )
    largest_burst: Count = Field(
        default=200, description="Among very many like hosts, the share falls to hit this many."
    )


class Noise(Record):
    """The chance that a perfect sensor reports one attempt of each kind."""

    scan: Probability = 0.3
    sweep: Probability = 0.5
    service: Probability = 0.6
    local: Probability = 0.5
    entry: Probability = 0.25
    login: Probability = 0.2


class Users(Record):
    """The chance of each event, on one host in one tick."""

    false_alerts: Probability = 0.01
    restarts: Probability = 0.002
    installs: Probability = 0.001


class JobTicks(Record):
    """How long each job keeps one of the staff busy."""

    analyse: Ticks = 2
    evict: Ticks = 2
    reimage: Ticks = 8
    patch: Ticks = Field(default=8, description="For each unit of the weakness's `fix_effort`.")
    isolate: Ticks = 1
    reconnect: Ticks = 1
    block: Ticks = 1
    unblock: Ticks = 1
    decoy: Ticks = 3
    reset: Ticks = 3
    shuffle: Ticks = 4


class DamageRates(Record):
    """Shares of a host's value or, where it says so, of the mean target's. All but `breach` are for one tick."""

    breach: Amount = Field(default=0.25, description="Each time that a target is rooted.")
    theft: Amount = Field(default=0.02, description="While a rooted target is connected.")
    presence: Amount = Field(default=0.001, description="Of the mean target, for any foothold; twice that for root.")
    downtime: Amount = Field(default=0.01, description="While a host is out of service.")
    disruption: Amount = Field(default=0.002, description="Of the mean target, while any host is out of service.")
    needs: Amount = Field(default=0.02, description="Of the mean target, if the servers of every need were out.")


class Watch(Record):
    """What Response assumes."""

    ticks: Ticks = Field(default=200, description="In an episode.")
    tick_minutes: Annotated[Amount, Field(ge=0.001, le=100_000)] = 15
    staff: Annotated[Count, Field(le=MAX_STAFF)] | None = Field(
        default=None, description="By default one for 20 hosts, and at least 2."
    )
    decoys: Annotated[int, Field(ge=0, le=MAX_HOSTS), BeforeValidator(whole)] | None = Field(
        default=None, description="By default one for 10 hosts, and at least 2."
    )
    service_floor: Probability = Field(default=0, description="No job may take availability below this.")
    sensor: Probability = Field(default=0.9, description="Multiplies the noise of each attempt on a host.")
    analysis: Probability = Field(default=0.9, description="The chance that analysis finds an intruder who is there.")
    deception: Probability = Field(default=0.6, description="The chance that a decoy catches an attack on its host.")
    noise: Noise = Field(default_factory=Noise)
    users: Users = Field(default_factory=Users)
    job_ticks: JobTicks = Field(default_factory=JobTicks)
    damage: DamageRates = Field(default_factory=DamageRates)


class ScanCosts(Record):
    """What an attacker who does not know the network pays to look."""

    services: Amount = 1
    os: Amount = 1
    sweep: Amount = 1
    processes: Amount = 1


class ChangeEfforts(Record):
    """What each kind of change costs the defender, in the unit of `fix_effort`."""

    close_rule: Amount = 1
    stop_service: Amount = Field(default=2, description="For each host.")
    remove_credential: Amount = Field(default=0.5, description="For each host that stores it.")
    rotate_credential: Amount = Field(default=0.5, description="For each host that it opens.")
    split_zone: Amount = 4
    add_host: Amount = 2
    remove_host: Amount = 5
    scale_odds: Amount = 2
    shuffle_addresses: Amount = 1


class AttackerKind(Record):
    """Attackers whose effort is exponentially distributed."""

    share: Positive
    effort: Positive = Field(description="The mean that one will spend on a target.")


class Threat(Record):
    """What the measure of risk assumes. Its efforts and costs are multiples of `unit`."""

    unit: Positive | None = Field(
        default=None, description="By default, the power of ten that suits the weaknesses' costs."
    )
    attackers: dict[Name, AttackerKind] = Field(default={}, description="By default: casual, criminal and determined.")
    unknown_remote: Amount = Field(
        default=200, description="The expected cost of user access through any running service."
    )
    unknown_local: Amount = Field(default=100, description="The expected cost of going from user to root on any host.")
    unknown_entry: Amount = Field(
        default=1000, description="The expected cost of user access on any host, with no path."
    )


class NetworkFile(Record):
    """A Stockade network file."""

    version: Annotated[Literal[1], BeforeValidator(whole)] = 1
    name: Name | None = None
    description: str | None = None
    assumptions: tuple[str, ...] = Field((), description="Sentences that the report shows at its top.")
    zones: dict[Name, Zone] = Field({}, description="`internet` always exists, and attackers start there.")
    firewall: tuple[Rule, ...] = Field((), description="Traffic between zones is denied unless it is listed.")
    hosts: dict[Name, Host]
    weaknesses: dict[Name, Weakness] = {}
    other_findings: dict[Name, OtherFinding] = {}
    credentials: dict[Name, Credential] = {}
    needs: dict[Name, Need] = {}
    links: tuple[Link, ...] = Field((), description="By default each zone has a gateway, and all gateways are joined.")
    dependencies: tuple[Dependency, ...] = ()
    response: Watch = Field(default_factory=Watch)
    recovery: Operations = Field(default_factory=Operations)
    scan_costs: ScanCosts = Field(default_factory=ScanCosts)
    change_efforts: ChangeEfforts = Field(default_factory=ChangeEfforts)
    threat: Threat = Field(default_factory=Threat)
    step_limit: Count | None = Field(None, description="The length of a simulated episode.")


def file_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **NetworkFile.model_json_schema()}


class Network(NetworkFile):
    """A checked network: every name refers to something, groups are expanded, and `internet` is the first zone."""

    name: str
    groups: dict[str, tuple[str, ...]] = {}
    file: str | None = None
    dialect: str = "Stockade"
    notes: tuple[str, ...] = ()  # what the reader assumed or found odd
    need_lines: dict[str, int | None] = {}
    scenario: Any = None  # the NASim scenario that this network was read from

    @property
    def targets(self) -> list[str]:
        return [name for name, host in self.hosts.items() if host.is_target]

    @property
    def cost_unit(self) -> float:
        """A power of ten, so that one finding more or less seldom moves it."""
        costs = [each.cost for each in self.weaknesses.values() if each.cost] or [_USUAL_COST]
        return self.threat.unit or 10.0 ** round(math.log10(max(statistics.median(costs), 1e-30) / _USUAL_COST))

    def members(self, names: Iterable[str]) -> list[str]:
        """The names, with a group's hosts in its place, and each only once."""
        return list(dict.fromkeys(each for name in names for each in self.groups.get(name, (name,))))

    def require_targets(self) -> None:
        if not self.targets:
            remedy = "Give a host a positive `value`" if self.dialect == "Stockade" else "Fill in `sensitive_hosts`"
            raise InputError(f"the network has no target to attack. {remedy}.", file=self.file or self.name)

    def __repr__(self) -> str:
        return f"<Network {self.name!r}: {len(self.hosts)} hosts, {len(self.zones) - 1} zones>"

    __str__ = __repr__
