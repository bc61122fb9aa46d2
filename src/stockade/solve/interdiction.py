"""Proof that a set of changes is best, by constraint generation.

An integer program picks the changes that do best against the attack plans seen so far, which bounds the risk from
below. The plans that get past that pick are added, until the bound meets the best set measured.
"""

import itertools

import numpy as np
from scipy import optimize, sparse

from stockade.solve.annealing import SLACK
from stockade.solve.hardening import Chosen, Hardening, Outcome

_TOLERANCE = 1e-7  # relative
_MOST_NODES = 2_000

Link = tuple[int, float]  # a bundle, at no more than a price


def prove(hardening: Hardening, best: Outcome, budget: float, work: int) -> tuple[Outcome, float]:
    """The best outcome found, and a risk that no set within the budget can go below. Work counts the programs' rows."""
    program, bound = _Program(hardening, budget), 0.0
    for outcome in (hardening.untouched, best, hardening.measure(np.flatnonzero(program.affordable).tolist())):
        program.learn(outcome)
    while bound < best.risk * (1 - _TOLERANCE) and (work := work - len(program.least)) > 0:
        chosen, least = program.solve()
        bound, outcome = max(bound, least), hardening.measure(chosen)
        if outcome.risk * SLACK < best.risk and outcome.effort <= budget * SLACK:
            best = outcome
        if not program.learn(outcome):
            break
    return best, best.risk if bound >= best.risk * (1 - _TOLERANCE) else bound


class _Program:
    """Every row says that a sum of terms is at least some number."""

    def __init__(self, hardening: Hardening, budget: float) -> None:
        self.cuts, self.budget, self.scale = hardening.cuts, budget, 1e4 / max(hardening.untouched.risk, 1e-300)
        self.affordable = self.cuts.efforts <= budget * SLACK
        self.columns: dict[object, int] = {}  # a change by its number, a link, or a target's plan
        self.terms: list[tuple[int, int, float]] = []
        self.least: list[float] = []
        self.losses: list[dict[int, float]] = [{} for _ in self.cuts.goals]  # by the column of the plan

    def learn(self, outcome: Outcome) -> bool:
        """Returns whether any plan was new."""
        known = len(self.columns)
        for target, plan in enumerate(outcome.plans):
            links = frozenset((bundle, outcome.bundle_costs.item(bundle)) for bundle in plan)
            if (target, links) not in self.columns:
                column = self._column((target, links))  # It is 1 if this plan, or a cheaper one, is left.
                self.losses[target][column] = outcome.losses[target]
                broken = [each for link in sorted(links) if (each := self._broken(link)) is not None]
                self._row(dict.fromkeys([column, *broken], 1.0), 1)
        return len(self.columns) > known

    def solve(self) -> tuple[Chosen, float]:
        changes = {key: column for key, column in self.columns.items() if isinstance(key, int)}
        objective, terms, least = np.zeros(len(self.columns)), list(self.terms), list(self.least)
        for losses in self.losses:
            order = sorted(losses, key=lambda column: -losses[column])
            objective[order] = -np.diff([*map(losses.__getitem__, order), 0.0]) * self.scale
            for cheaper, dearer in itertools.pairwise(order):
                terms += [(len(least), dearer, 1.0), (len(least), cheaper, -1.0)]
                least.append(0)
        terms += [(len(least), column, -self.cuts.efforts[change]) for change, column in changes.items()]
        least.append(-self.budget * SLACK)
        rows, columns, weights = zip(*terms, strict=True)
        matrix = sparse.csr_array((weights, (rows, columns)), shape=(len(least), len(objective)))
        whole = np.zeros(len(objective))
        whole[list(changes.values())] = 1
        result = optimize.milp(
            objective,
            integrality=whole,
            bounds=optimize.Bounds(0, 1),
            constraints=optimize.LinearConstraint(matrix, lb=least),
            options={"mip_rel_gap": 0, "node_limit": _MOST_NODES},
        )
        if result.x is None:
            return frozenset(), 0.0
        bound = result.fun if result.status == 0 else result.mip_dual_bound
        return frozenset(change for change, column in changes.items() if result.x[column] > 0.5), bound / self.scale

    def _broken(self, link: Link) -> int | None:
        """A column that can be 1 only if each step of the link is deleted, or None if that cannot be afforded."""
        if link not in self.columns:
            cuts, (bundle, price) = self.cuts, link
            steps = range(cuts.bundle_starts[bundle], cuts.bundle_starts[bundle + 1])
            lists = [
                cuts.deleters[cuts.deleter_starts[s] : cuts.deleter_starts[s + 1]]
                for s in steps
                if cuts.price[s] <= price
            ]
            if not all(self.affordable[each].any() for each in lists):
                return None
            column = self._column(link)
            for each in lists:
                self._row(
                    {self._column(change): 1.0 for change in each[self.affordable[each]].tolist()} | {column: -1.0}, 0
                )
        return self.columns[link]

    def _column(self, key: object) -> int:
        return self.columns.setdefault(key, len(self.columns))

    def _row(self, weights: dict[int, float], least: float) -> None:
        self.terms += [(len(self.least), column, weight) for column, weight in weights.items()]
        self.least.append(least)
