"""The Design stage in plain words, as a chart and as a work list."""

from collections.abc import Iterator

from stockade.core.documents import to_csv
from stockade.core.errors import listing
from stockade.pdrr.citations import Citation
from stockade.pdrr.design import Design
from stockade.pdrr.work_list import Recommendation
from stockade.report.words import Table, count, figure, percent

RIVALS = {
    "greedy": "Greedy, from the same changes",
    "cvss": "Findings by CVSS",
    "probability": "Findings by probability",
    "random": "Findings at random",
}

NO_NEEDS = "The file states no needs, so check that the business can do without what these changes close."


def share_removed(design: Design, risk_after: float) -> str:
    return percent(max(0.0, 1 - risk_after / design.risk_before) if design.risk_before else 0.0)


def summary(design: Design) -> Iterator[str]:
    if not design.changes:
        found = "lowers" if design.optimal else "was found to lower"
        yield f"The risk is {figure(design.risk_before)}. No plan within the budget {found} it."
        return
    removed_share = share_removed(design, design.risk_after)
    yield (
        f"With {count(len(design.changes), 'change')}, at an effort of {figure(design.spent)}, the risk falls from "
        f"{figure(design.risk_before)} to {figure(design.risk_after)}, or by {removed_share}."
    )
    by_cvss = share_removed(design, design.baselines["cvss"].risk_after)
    yield f"The same budget, spent on findings in order of CVSS, removes {by_cvss}."


def optimality(design: Design) -> str:
    if design.optimal:
        return f"No plan within the budget, from the {count(design.candidates, 'allowed change')}, leaves less risk."
    bound = f" None leaves less than {figure(design.risk_bound)}." if design.risk_bound else ""
    return f"It is the best plan found among {count(design.candidates, 'allowed change')}, but not proven so.{bound}"


def removed(change: Recommendation) -> str:
    return figure(change.risk_removed) if change.risk_removed else "with the next"


def provenance(cited: Citation) -> str:
    score = "" if cited.cvss is None else f"CVSS {figure(cited.cvss)}"
    hosts = f"on {count(cited.hosts, 'host')}" * (cited.hosts > 1)
    return " · ".join(filter(None, (cited.source, listing(cited.cves, 2), score, hosts)))


def comparison(design: Design) -> Table:
    rows = [("This plan", design.spent, design.risk_after)]
    rows += [("The best plan that only fixes findings", design.fixes_only.effort, design.fixes_only.risk_after)]
    rows += [
        (label, design.baselines[name].effort, design.baselines[name].risk_after) for name, label in RIVALS.items()
    ]
    cells = [(label, figure(effort), figure(risk), share_removed(design, risk)) for label, effort, risk in rows]
    return Table(f"Within a budget of {figure(design.budget)}", ("Method", "Effort", "Risk left", "Removed"), cells)


def risk_chart(design: Design) -> str:
    from stockade.report.charts import Line, line_chart  # Matplotlib is slow to load, and a terminal needs none.

    curves = {"Best plan for each effort": design.curve} | {
        label: design.baselines[name].curve for name, label in RIVALS.items()
    }
    last = max(curve[-1][0] for curve in curves.values())
    lines = [Line(label, *zip(*curve, (last, curve[-1][1]), strict=True)) for label, curve in curves.items()]
    return line_chart(lines, "Effort", "Risk", steps=True, floor=0)


def work_list_csv(design: Design) -> str:
    header = ["rank", "change", "kind", "subject", "where", "effort", "risk removed", "risk after", "risk if skipped"]
    header += ["helps", "kept", "protects", "evidence", "cves"]
    rows = []
    for rank, each in enumerate(design.changes, 1):
        entry = each.change
        subject = next(
            (entry[key] for key in ("weakness", "service", "credential", "zone", "services") if key in entry), ""
        )
        where = f"{_joined(entry['from'])} to {_joined(entry['to'])}" if "to" in entry else entry.get("hosts", "")
        names = (each.description, entry["change"], _joined(subject), _joined(where))
        numbers = (each.effort, each.risk_removed, each.risk_after, each.risk_if_skipped, each.helps, each.kept)
        rows.append((rank, *names, *numbers, listing(each.protects, 20), each.evidence or "", _joined(list(each.cves))))
    return to_csv(header, rows)


def _joined(names: str | list[str]) -> str:
    return names if isinstance(names, str) else ", ".join(names)
