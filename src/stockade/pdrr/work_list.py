"""A plan's changes, in order, each with its effect, evidence and stability."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stockade.network import changes as c
from stockade.network.model import Network
from stockade.network.write import network_diff
from stockade.pdrr.citations import Citation, citations
from stockade.pdrr.plan_search import PlanSearch, Variation
from stockade.solve.annealing import SLACK
from stockade.solve.hardening import Outcome

MOST_DIFFS = 100


@dataclass(frozen=True)
class Recommendation:
    description: str
    change: dict[str, Any]  # as a file of changes holds it
    effort: float
    risk_removed: float  # after those before it; 0 where it works only with the next
    risk_after: float
    risk_if_skipped: float  # what the whole plan would lose without it
    protects: list[str]  # the targets that it would lose on, most first
    helps: float  # the share of the variations of the odds in which it would be missed
    kept: float  # the share in which the search keeps it
    citations: list[Citation]
    evidence: str | None  # where those were found
    cves: tuple[str, ...]
    diff: str | None  # None far down a long list


def work_list(
    search: PlanSearch, steps: Sequence[tuple[int, Outcome]], variations: Sequence[Variation]
) -> tuple[list[Recommendation], Network]:
    """From each change with the outcome so far. Also returns the hardened network."""
    network, exact, targets = search.network, search.exact, search.network.targets
    items, risk, splits = list[Recommendation](), exact.untouched.risk, dict[str, str]()
    for number, outcome in steps:
        change, plan = _after_splits(search.changes[number], splits), steps[-1][1]
        if isinstance(change, c.SplitZone):
            splits[change.zone] = change.into
        without, changed = exact.measure(plan.chosen - {number}), change.apply(network)
        lost, cited = without.losses - plan.losses, citations(change, network)
        items.append(
            Recommendation(
                description=str(change),
                change=change.entry(),
                effort=exact.effort([number]),
                risk_removed=risk - outcome.risk if outcome.risk * SLACK < risk else 0.0,
                risk_after=outcome.risk,
                risk_if_skipped=without.risk - plan.risk,
                protects=[
                    targets[each]
                    for each in np.argsort(-lost, kind="stable")
                    if without.losses[each] > plan.losses[each] * SLACK
                ],
                helps=float(np.mean([number in each.helping for each in variations])),
                kept=float(np.mean([number in each.best for each in variations])),
                citations=cited,
                evidence="; ".join(dict.fromkeys(each.source for each in cited if each.source)) or None,
                cves=tuple(dict.fromkeys(cve for each in cited for cve in each.cves)),
                diff=network_diff(network, changed) if len(items) < MOST_DIFFS else None,
            )
        )
        network, risk = changed, outcome.risk
    return items, network


def _after_splits(change: c.Change, splits: dict[str, str]) -> c.Change:
    """A rule that was chosen for a whole zone must be closed for both of its halves."""
    if not isinstance(change, c.CloseRule):
        return change
    ends = {"source": change.source, "to": change.to}
    return change.model_copy(
        update={end: (*zones, *(splits[z] for z in zones if z in splits)) for end, zones in ends.items()}
    )
