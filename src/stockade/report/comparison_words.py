"""A comparison of two assessments in plain words and tables."""

from collections.abc import Iterator

from stockade.core.errors import listing
from stockade.pdrr.comparison import Comparison, FindingChange
from stockade.report.words import Table, count, figure, percent

MEASURES = {
    "risk": "Risk",
    "risk_after_plan": "Risk after the work list",
    "targets": "Targets",
    "targets_reachable": "Targets within reach",
    "hosts": "Hosts",
    "findings": "Findings that give access",
    "other_findings": "Other findings",
    "response_damage": "Damage with the learned defender",
    "recovery_risk": "Risk with the recommended repairs",
}


def summary(result: Comparison) -> Iterator[str]:
    before, after = result.measures["risk"].before or 0.0, result.measures["risk"].after or 0.0
    if figure(before) == figure(after):
        yield f"The risk is unchanged, at {figure(after)}."
    else:
        share = f", or by {percent(abs(after / before - 1))}" if before else ""
        yield f"The risk {'rose' if after > before else 'fell'} from {figure(before)} to {figure(after)}{share}."
    for change, lead in (("newly reachable", "Newly within reach"), ("out of reach", "Now out of reach")):
        if hosts := [each.host for each in result.targets if each.change == change]:
            yield f"{lead}: {listing(hosts, 6)}."
    if result.findings_new is not None and result.findings_fixed is not None:
        new, fixed = (sum(len(each.hosts) for each in side) for side in (result.findings_new, result.findings_fixed))
        yield f"{count(new, 'finding')} appeared, and {fixed:,} went from hosts that are still there."
    if result.hosts_added:
        yield f"New hosts: {listing(result.hosts_added, 6)}."
    if result.hosts_removed:
        yield f"Hosts that are gone, whose findings do not count as fixed: {listing(result.hosts_removed, 6)}."


def tables(result: Comparison, most: int) -> Iterator[tuple[Table, tuple[int, ...]]]:
    """Each that has rows, with its columns of numbers."""
    measures = [(MEASURES[name], _cell(each.before), _cell(each.after)) for name, each in result.measures.items()]
    targets = [
        (each.host, each.change, _cell(each.cost_before), _cell(each.cost_after), " → ".join(each.route))
        for each in result.targets
    ]
    work = {"new": result.work_new, "still to do": result.work_still, "no longer listed": result.work_gone}
    assumptions = {"new": result.assumptions_added, "dropped": result.assumptions_dropped}
    for (title, header, rows), numbers in (
        (Table("In figures", ("Measure", "Before", "After"), measures), (1, 2)),
        (
            Table("Targets that changed", ("Target", "Change", "Cost before", "Cost after", "Route now"), targets),
            (2, 3),
        ),
        (_findings("New findings", result.findings_new), (1,)),
        (_findings("Findings that went", result.findings_fixed), (1,)),
        (Table("The work list", ("Status", "Change"), _labelled(work)), ()),
        (Table("Assumptions", ("Status", "Assumption"), _labelled(assumptions)), ()),
    ):
        if rows:
            yield (
                Table(title + f": the first {most:,} of {len(rows):,}" * (len(rows) > most), header, rows[:most]),
                numbers,
            )


def _findings(title: str, changes: list[FindingChange] | None) -> Table:
    rows = [
        (each.description or each.name, _cell(each.cvss), each.gives, listing(each.hosts, 3)) for each in changes or ()
    ]
    return Table(title, ("Finding", "CVSS", "Gives", "Hosts"), rows)


def _labelled(lists: dict[str, list[str]]) -> list[tuple[str, str]]:
    return [(label, item) for label, items in lists.items() for item in items]


def _cell(number: float | None) -> str:
    return "-" if number is None else figure(number)
