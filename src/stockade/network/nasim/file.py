"""The shape of a NASim file, with what the NASimEmu and NASimJax dialects add."""

import re
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from stockade.network.fields import Amount, Count, Name, Names, Number, Probability, Record, as_list, lower_case, whole
from stockade.network.nasim.scenario import parse_pair

NO_PROCESS = "~"  # NASimEmu declares a blank process, for escalations that need none.
RANDOM_HOSTS, OPEN_FIREWALL, ALL_SERVICES = "_random", "_subnets", "_all"


def _access(value: Any) -> Any:
    return {"1": "user", "2": "root"}.get(str(value), lower_case(value))


def _size_range(value: Any) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d+)\s*-\s*(\d+)\s*", str(value))
    low, high = (whole(match[1]), whole(match[2])) if match else (whole(value),) * 2
    if not 1 <= low <= high:
        raise ValueError("must be a size of at least 1, or a range such as 2-5")
    return low, high


def _link(value: Any) -> int:
    if value not in ("0", "1", "0.0", "1.0", "0.", "1."):
        raise ValueError("must be 1 (linked) or 0 (not linked)")
    return int(value[0])


def _pair(value: Any) -> tuple[int, int]:
    return parse_pair(", ".join(map(str, value)) if isinstance(value, list) else str(value))


def _with_blank_process(value: Any) -> list[Any]:
    return [NO_PROCESS if item is None else item for item in as_list(value)]


def _unless(keyword: str) -> BeforeValidator:
    """The section is None where the file has `keyword` in its place."""
    return BeforeValidator(lambda value: None if lower_case(value) == keyword else value)


Access = Annotated[Literal["user", "root"], BeforeValidator(_access)]
Processes = Annotated[Names, BeforeValidator(_with_blank_process)]


class AttackEntry(Record):
    synonyms: ClassVar[dict[str, str]] = {"probability": "prob"}

    os: Name | None = None
    prob: Probability
    cost: Amount
    access: Access


class ExploitEntry(AttackEntry):
    service: Name


class EscalationEntry(AttackEntry):
    process: Name | None = None


class HostEntry(Record):
    os: Name | None = None
    services: Names = ()
    processes: Processes = ()
    firewall: dict[str, Names] = {}
    value: Number | None = None
    discovery_value: Amount = 0


class NasimFile(Record):
    subnets: Annotated[list[Annotated[tuple[int, int], BeforeValidator(_size_range)]], BeforeValidator(as_list)]
    topology: list[list[Annotated[int, BeforeValidator(_link)]]]
    sensitive_hosts: dict[str, Number] = {}
    os: Names = ()
    services: Names
    processes: Processes = ()
    exploits: dict[Name, ExploitEntry] = {}
    privilege_escalation: dict[Name, EscalationEntry] = {}
    service_scan_cost: Amount
    os_scan_cost: Amount
    subnet_scan_cost: Amount
    process_scan_cost: Amount
    host_configurations: Annotated[dict[str, HostEntry] | None, _unless(RANDOM_HOSTS)]
    firewall: Annotated[dict[str, Names] | None, _unless(OPEN_FIREWALL)] = Field(default_factory=dict)
    step_limit: Count | None = None
    address_space_bounds: Annotated[tuple[int, int], BeforeValidator(_pair)] | None = None
    subnet_labels: dict[str, Name] = {}
    sensitive_services: Names = ()
