"""Design: what do we change?"""

from dataclasses import dataclass

import numpy as np

from stockade.core.progress import Progress
from stockade.network.model import Network
from stockade.pdrr.confirm import Confirmation, confirm
from stockade.pdrr.effort import Effort
from stockade.pdrr.pentest import Survey, survey
from stockade.pdrr.placement import Placements, place
from stockade.pdrr.plan_search import SPREAD, PlanSearch
from stockade.pdrr.work_list import Recommendation, work_list
from stockade.solve.annealing import SLACK
from stockade.solve.hardening import Outcome
from stockade.solve.risk import AttackerMix

DEFAULT_BUDGET = 10.0

Curve = list[tuple[float, float]]
"""Effort, and the risk left once it is spent."""


@dataclass(frozen=True)
class Rival:
    risk_after: float
    effort: float
    curve: Curve
    changes: list[str]


@dataclass(frozen=True)
class TargetRisk:
    """Its costs allow for unknown flaws."""

    host: str
    value: float
    cost_before: float
    cost_after: float
    risk_before: float
    risk_after: float


@dataclass(frozen=True)
class Stability:
    variations: int
    spread: float
    least_removed: float  # shares of the risk
    median_removed: float
    most_removed: float


@dataclass(frozen=True)
class Design:
    network: str
    effort: str
    seed: int
    budget: float
    spent: float
    risk_before: float
    risk_after: float
    risk_bound: float | None  # No plan within the budget leaves less. None on a large network.
    optimal: bool
    exact: bool  # whether every attack plan behind the two risks is proven cheapest
    needs: int  # that the file states, and so that the plan spares
    candidates: int  # the changes that were allowed and affordable
    changes: list[Recommendation]
    curve: Curve  # of the best plan found for each effort
    baselines: dict[str, Rival]
    fixes_only: Rival
    targets: list[TargetRisk]  # riskiest first
    threat: AttackerMix
    stability: Stability | None
    confirmation: dict[str, Confirmation]
    hardened: Survey
    placement: Placements | None  # on the hardened network; None with no devices


def find_plan(
    network: Network, budget: float, devices: int | None, work: Effort, seed: int, progress: Progress
) -> tuple[Design, Network]:
    """Also returns the hardened network."""
    progress("Trying each change", 0, 1)
    search = PlanSearch(network, budget, work, seed, progress)
    (plan, bound), before = search.best(), search.exact.untouched
    order = search.exact.ranked(plan)
    stages = search.exact.in_order(order, np.inf, len(order))
    variations, fixes, after = search.variations(plan.chosen), search.best_fixes(), stages[-1]
    progress("Writing the work list", 0, 1)
    changes, hardened = work_list(search, list(zip(order, stages[1:], strict=True)), variations)
    left = survey(hardened, work)
    removed = [each.removed for each in variations]
    columns = (search.exact.cuts.stakes, before.costs, after.costs, before.losses, after.losses)
    targets = map(TargetRisk, network.targets, *(column.tolist() for column in columns))
    front = search.frontier([*stages, *search.greedy])
    return Design(
        network=network.name,
        effort=work.name,
        seed=seed,
        budget=float(budget),
        spent=after.effort,
        risk_before=before.risk,
        risk_after=after.risk,
        risk_bound=None if bound is None else min(bound, after.risk),
        optimal=not search.changes or (bound is not None and after.risk <= bound * SLACK),
        exact=bool(before.proven.all() and after.proven.all()),
        needs=len(network.needs),
        candidates=len(search.changes),
        changes=changes,
        curve=_curve(front),
        baselines=_baselines(search),
        fixes_only=_rival(search, search.exact.in_order(search.exact.ranked(fixes), np.inf, len(fixes.chosen))),
        targets=sorted(targets, key=lambda each: -each.risk_before),
        threat=search.graph.mix,
        stability=Stability(len(removed), SPREAD, *np.quantile(removed, [0, 0.5, 1]).tolist()) if removed else None,
        confirmation=confirm([(network, survey(network, work)), (hardened, left)], work, seed, progress)
        if changes and work.confirms
        else {},
        hardened=left,
        placement=None if devices == 0 else place(hardened, devices, work, seed, progress),
    ), hardened


def _baselines(search: PlanSearch) -> dict[str, Rival]:
    search.progress("Following the baselines", 0, 1)
    weaknesses, shuffles = search.network.weaknesses, search.findings_at_random()
    efforts = np.linspace(0, max(each[-1].effort for each in shuffles), 6)
    risks = np.mean([np.interp(efforts, *np.array(_curve(each)).T) for each in shuffles], axis=0).tolist()
    return {
        "cvss": _rival(search, search.findings_in_order(lambda fix: weaknesses[fix.weakness].cvss or 0.0)),
        "probability": _rival(search, search.findings_in_order(lambda fix: weaknesses[fix.weakness].probability)),
        "random": Rival(risks[-1], efforts.item(-1), list(zip(efforts.tolist(), risks, strict=True)), []),
        "greedy": _rival(search, search.greedy),
    }


def _rival(search: PlanSearch, stages: list[Outcome]) -> Rival:
    order = dict.fromkeys(change for stage in stages for change in sorted(stage.chosen))
    return Rival(stages[-1].risk, stages[-1].effort, _curve(stages), [str(search.changes[each]) for each in order])


def _curve(stages: list[Outcome]) -> Curve:
    return [(stage.effort, stage.risk) for stage in stages]
