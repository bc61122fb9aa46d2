"""What changed between two assessments, from their `report.json` files."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from stockade.core.errors import InputError
from stockade.core.files import read_limited
from stockade.network.register import Entry, Register

MAX_BYTES = 512 << 20


class _Part(BaseModel):
    """The keys of a report that are compared. Others are ignored, so that later releases may add to them."""

    model_config = ConfigDict(allow_inf_nan=False)


class _Network(_Part):
    name: str
    hosts: int
    targets: int
    findings: int
    other_findings: int = 0
    assumptions: list[str] = []


class _Step(_Part):
    host: str
    using: str


class _Target(_Part):
    host: str
    value: float
    expected_cost: float | None
    path: list[_Step]


class _Pentest(_Part):
    targets: list[_Target]


class _Change(_Part):
    description: str


class _Design(_Part):
    effort: str
    budget: float
    risk_before: float
    risk_after: float
    changes: list[_Change]
    threat: dict[str, Any]


class _Policy(_Part):
    damage: float | None = None
    risk: float | None = None


class _Stage(_Part):
    policies: dict[str, _Policy]


class StoredReport(_Part):
    version: Literal[1]
    network: _Network
    pentest: _Pentest
    design: _Design
    response: _Stage | None = None
    recovery: _Stage | None = None
    inventory: Register | None = None


@dataclass(frozen=True)
class Measure:
    before: float | None
    after: float | None


@dataclass(frozen=True)
class TargetChange:
    host: str
    change: (
        str  # newly reachable, easier, new target, another path, new value, harder, out of reach or no longer a target
    )
    cost_before: float | None
    cost_after: float | None
    route: list[str]  # the hosts on its cheapest plan now


@dataclass(frozen=True)
class FindingChange:
    name: str
    description: str | None
    cvss: float | None
    gives: str
    hosts: list[str]


@dataclass(frozen=True)
class Comparison:
    """The lists of hosts and findings are None where a report is from before they were stored."""

    before: str
    after: str
    network: str
    measures: dict[str, Measure]
    targets: list[TargetChange]  # those that changed, worst first
    hosts_added: list[str] | None
    hosts_removed: list[str] | None
    findings_new: list[FindingChange] | None
    findings_fixed: list[FindingChange] | None  # gone from hosts that are still there
    work_new: list[str]
    work_still: list[str]
    work_gone: list[str]
    assumptions_added: list[str]
    assumptions_dropped: list[str]
    cautions: list[str]  # why the figures may not be comparable


def read_report(path: Path) -> StoredReport:
    try:
        return StoredReport.model_validate_json(read_limited(path, MAX_BYTES))
    except ValidationError as error:
        fault = error.errors()[0]
    if fault["loc"] == ("version",) and fault["type"] != "missing":
        raise InputError("is in a format that this release does not read. Upgrade Stockade.", file=str(path))
    place = " > ".join(map(str, fault["loc"])) + ": " * bool(fault["loc"])
    cause = f"is not a whole report.json ({place}{fault['msg']}). Give a folder that `stockade assess` wrote."
    raise InputError(cause, file=str(path))


def compare_reports(before: Path, after: Path) -> Comparison:
    old, new = read_report(before), read_report(after)
    was, now = _measures(old), _measures(new)
    hosts: tuple[list[str] | None, list[str] | None] = None, None
    findings: tuple[list[FindingChange] | None, list[FindingChange] | None] = None, None
    if old.inventory and new.inventory:
        hosts = _not_in(new.inventory.hosts, old.inventory.hosts), _not_in(old.inventory.hosts, new.inventory.hosts)
        findings = _lacking(new.inventory, old.inventory, []), _lacking(old.inventory, new.inventory, hosts[1] or [])
    old_work, new_work = ([change.description for change in each.design.changes] for each in (old, new))
    return Comparison(
        str(before),
        str(after),
        new.network.name,
        {name: Measure(was[name], now[name]) for name in now},
        _targets(old, new),
        *hosts,
        *findings,
        work_new=_not_in(new_work, old_work),
        work_still=[each for each in new_work if each in old_work],
        work_gone=_not_in(old_work, new_work),
        assumptions_added=_not_in(new.network.assumptions, old.network.assumptions),
        assumptions_dropped=_not_in(old.network.assumptions, new.network.assumptions),
        cautions=list(_cautions(old, new)),
    )


def _measures(report: StoredReport) -> dict[str, float | None]:
    learned = [stage.policies.get("learned") if stage else None for stage in (report.response, report.recovery)]
    return {
        "risk": report.design.risk_before,
        "risk_after_plan": report.design.risk_after,
        "targets": report.network.targets,
        "targets_reachable": sum(target.expected_cost is not None for target in report.pentest.targets),
        "hosts": report.network.hosts,
        "findings": report.network.findings,
        "other_findings": report.network.other_findings,
        "response_damage": learned[0].damage if learned[0] else None,
        "recovery_risk": learned[1].risk if learned[1] else None,
    }


def _not_in(items: list[str], others: list[str]) -> list[str]:
    known = set(others)
    return [item for item in items if item not in known]


def _lacking(these: Register, those: Register, ignored: list[str]) -> list[FindingChange]:
    """A finding that was only renamed, or mapped anew, is known by its description."""

    def labels(entry: Entry) -> list[str]:
        return [entry.name, entry.description or entry.name]

    having: dict[str, set[str]] = {}
    for entry in those.findings:
        for label in labels(entry):
            having.setdefault(label, set()).update(entry.hosts)
    changes, left_out = [], set(ignored)
    for entry in these.findings:
        known = [left_out, *(having.get(label, set()) for label in labels(entry))]
        if hosts := [host for host in entry.hosts if not any(host in each for each in known)]:
            changes.append(FindingChange(entry.name, entry.description, entry.cvss, entry.gives, hosts))
    return changes


_ORDER = (
    *("newly reachable", "easier", "new target", "another path"),
    *("new value", "harder", "out of reach", "no longer a target"),
)


def _targets(old: StoredReport, new: StoredReport) -> list[TargetChange]:
    was, now = ({target.host: target for target in each.pentest.targets} for each in (old, new))
    changes = []
    for host in now | was:
        first, second = was.get(host), now.get(host)
        if change := _target_change(first, second):
            costs = (each.expected_cost if each else None for each in (first, second))
            route = list(dict.fromkeys(step.host for step in second.path)) if second else []
            changes.append(TargetChange(host, change, next(costs), next(costs), route))
    return sorted(changes, key=lambda each: _ORDER.index(each.change))


def _target_change(old: _Target | None, new: _Target | None) -> str | None:
    if not old or not new:
        return "new target" if new else "no longer a target"
    if old.expected_cost is None or new.expected_cost is None:
        if old.expected_cost != new.expected_cost:
            return "newly reachable" if old.expected_cost is None else "out of reach"
    elif not math.isclose(old.expected_cost, new.expected_cost):
        return "easier" if new.expected_cost < old.expected_cost else "harder"
    return "another path" if old.path != new.path else "new value" if old.value != new.value else None


def _cautions(old: StoredReport, new: StoredReport) -> Iterator[str]:
    stakes = [{target.host: target.value for target in each.pentest.targets} for each in (old, new)]
    if stakes[0] != stakes[1]:
        yield "The targets or their values differ, so part of the change in risk comes from that."
    if old.design.threat != new.design.threat:
        yield "The two assume different attackers or units of cost, so their risks are on different scales."
    if old.design.budget != new.design.budget:
        yield f"The budgets differ: {old.design.budget:g} and {new.design.budget:g}."
    if old.design.effort != new.design.effort:
        yield f"The efforts differ: {old.design.effort} and {new.design.effort}."
    if not old.inventory or not new.inventory:
        yield "A report does not list its hosts and findings, so they are not compared. Assess that network again."
