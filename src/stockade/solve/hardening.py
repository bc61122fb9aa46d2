"""The risk that sets of changes leave, and the search for the best set. Changes go by their numbers."""

import heapq
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stockade.core.compile import bind
from stockade.core.streams import seeded_streams
from stockade.solve.and_or import Costs
from stockade.solve.annealing import SLACK, anneal, move_to, new_walk, remember
from stockade.solve.cheapest import Solver
from stockade.solve.cut_graph import Cuts
from stockade.solve.risk import AttackerMix

_TARGET_WORK = 2_000_000  # for proving one plan cheapest
_SPELL = 200  # evaluations
_SPELLS = 16  # from hot to cold

Chosen = frozenset[int]


class Outcome(NamedTuple):
    chosen: Chosen
    effort: float
    risk: float
    bundle_costs: Costs
    plans: list[list[int]]  # of bundles, for each target
    costs: Costs  # (targets,)
    losses: Costs
    proven: NDArray[np.bool_]  # whether each plan is known to be cheapest


class Hardening:
    def __init__(self, cuts: Cuts, mix: AttackerMix, untouched: Outcome | None = None) -> None:
        self.cuts, self.mix, self.walk = cuts, mix, new_walk(cuts)
        self._move_to = bind(move_to, cuts, self.walk, then=(self._flags(()), True))
        self.untouched = untouched or self._solve(frozenset(), None)
        for target, plan in enumerate(self.untouched.plans):
            remember(self.walk, target, plan)

    def effort(self, chosen: Iterable[int]) -> float:
        return math.fsum(self.cuts.efforts[list(chosen)])

    def estimate(self, chosen: Iterable[int]) -> float:
        """A fast lower bound on the risk."""
        return self._move_to(self._flags(chosen), True)

    def measure(self, chosen: Iterable[int], near: Outcome | None = None) -> Outcome:
        """Deleting steps makes no plan cheaper, so the plans for a subset of the changes hold where untouched."""
        chosen = frozenset(chosen)
        return self._solve(chosen, near if near and near.chosen <= chosen else self.untouched)

    def is_missed(self, outcome: Outcome, change: int) -> bool:
        """Whether the risk would be higher without one of an outcome's changes."""
        return self._exceeds(outcome.chosen - {change}, outcome.risk)

    def in_order(self, order: Iterable[int], budget: float, points: int) -> list[Outcome]:
        """Take each change that still fits. The outcome is measured at no more than `points` places on the way."""
        taken, spent = [], 0.0
        for change in order:
            if spent + self.cuts.efforts[change] <= budget * SLACK:
                taken.append(change)
                spent += self.cuts.efforts[change]
        outcomes = [self.untouched]
        for count in np.unique(np.linspace(0, len(taken), points + 1).round().astype(int))[1:]:
            outcomes.append(self.measure(taken[:count], outcomes[-1]))
        return outcomes

    def greedy(self, budget: float) -> Iterator[Outcome]:
        """Again and again, the change that fits and removes most risk for its effort, until none removes any."""
        now, efforts = self.untouched, self.cuts.efforts
        price = np.maximum(efforts, 1e-12)
        while True:
            bounds = np.where(now.effort + efforts <= budget * SLACK, self._most_gains(now) / price, 0)
            best, best_rate = None, 0.0
            # Two bounds, a loose and a close one, spare most of the exact measures.
            queue = [(-bound, 0, change) for change, bound in enumerate(bounds.tolist()) if bound > 0]
            heapq.heapify(queue)
            while queue and -queue[0][0] > best_rate:
                _, close, change = heapq.heappop(queue)
                if not close:
                    gain = now.risk - self.estimate(now.chosen | {change})
                    heapq.heappush(queue, (-min(gain / price[change], bounds[change]), 1, change))
                    continue
                outcome = self.measure(now.chosen | {change}, now)
                if outcome.risk * SLACK < now.risk and (rate := (now.risk - outcome.risk) / price[change]) > best_rate:
                    best, best_rate = outcome, rate
            if best is None:
                return
            yield (now := best)

    def best_singles(self, count: int) -> list[int]:
        """The changes that remove most risk alone. Of those that remove the same, only the cheapest."""
        hopeful = np.flatnonzero(self._most_gains(self.untouched)).tolist()
        hopeful.sort(key=lambda change: -self.cuts.efforts[change])
        by_risk = {float(f"{self.measure([change]).risk:.9g}"): change for change in hopeful}
        return [by_risk[risk] for risk in sorted(by_risk) if risk * (1 + 1e-8) < self.untouched.risk][:count]

    def annealed(self, start: Outcome, budget: float, evaluations: int, seed: int) -> Outcome:
        """The best set that a walk finds. After each spell, its best is measured exactly if it may be a record."""
        record, efforts, flags = start, self.cuts.efforts, self._flags(())
        if not len(usual := efforts[(efforts <= budget * SLACK)]):
            return start
        self.walk.streams[:] = seeded_streams([seed])
        for spell in range(-(-evaluations // _SPELL)):
            if spell % _SPELLS == 0:
                self._move_to(self._flags(record.chosen), False)
            scale = min(budget, 2 * record.effort or budget)  # A budget may be far more than can be of use.
            rate = max(self.untouched.risk - record.risk, 0.02 * self.untouched.risk) / max(scale, 1e-12)
            heat = 0.05 * rate * min(scale, 5 * usual.mean()) * 0.1 ** (spell % _SPELLS / _SPELLS)
            if anneal(self.cuts, self.walk, flags, float(budget), rate, heat, _SPELL) * SLACK < record.risk:
                here, outcome = self.walk.place >= 0, self.measure(np.flatnonzero(flags).tolist(), record)
                record = outcome if outcome.risk * SLACK < record.risk else record
                self._move_to(here, False)
        return record

    def ranked(self, outcome: Outcome) -> list[int]:
        """Most urgent first. The least missed goes last, again and again, which keeps together what works together."""
        left, last = sorted(outcome.chosen), list[int]()
        while left:
            risk, price = self.estimate(left), np.maximum(self.cuts.efforts, 1e-12)
            missed = {change: (self.estimate(set(left) - {change}) - risk) / price[change] for change in left}
            left.sort(key=lambda change: (-round(missed[change], 9), change))
            cut = len(left) - max(1, (len(left) - 20) // 4)
            left, last = left[:cut], left[cut:] + last
        return last

    def simplified(self, outcome: Outcome) -> Outcome:
        """The same risk, without changes that do nothing, and with cheaper or narrower ones where they do as well."""
        cuts = self.cuts
        deletes, widths = cuts.deletes, np.diff(cuts.deleted_starts)
        for change in sorted(outcome.chosen, key=lambda each: (-cuts.efforts[each], each)):
            rest, size = outcome.chosen - {change}, (cuts.efforts[change], widths[change])
            inside = np.flatnonzero((deletes @ deletes[[change]].toarray()[0] == widths) & (widths > 0)).tolist()
            smaller = sorted(((cuts.efforts[each], widths[each]), each) for each in inside)
            for trial in (rest, *(rest | {each} for its_size, each in smaller if its_size < size)):
                if not self._exceeds(trial, outcome.risk):
                    outcome = self.measure(trial)
                    break
        return outcome

    def _exceeds(self, chosen: Chosen, risk: float) -> bool:
        return self.estimate(chosen) > risk * SLACK or self.measure(chosen).risk > risk * SLACK

    def _most_gains(self, now: Outcome) -> Costs:
        """For each change, the present loss on the targets whose plan it would make dearer."""
        cuts, (bundles, targets) = self.cuts, (len(now.bundle_costs), len(now.plans))
        self._move_to(self._flags(now.chosen), False)
        steps = np.flatnonzero((self.walk.deletions == 0) & (cuts.price == now.bundle_costs[cuts.bundle]))
        shares = 1 / np.bincount(cuts.bundle[steps], minlength=bundles)[cuts.bundle[steps]]
        cheapest = sparse.csr_array((shares, (steps, cuts.bundle[steps])), shape=(len(cuts.price), bundles))
        owners = np.repeat(np.arange(targets), list(map(len, now.plans)))
        uses = sparse.csr_array((np.ones(len(owners)), (np.concatenate(now.plans), owners)), shape=(bundles, targets))
        return ((cuts.deletes @ cheapest > 1 / SLACK).astype(float) @ uses > 0) @ now.losses

    def _solve(self, chosen: Chosen, subset: Outcome | None) -> Outcome:
        cuts, solver = self.cuts, None
        self._move_to(self._flags(chosen), False)
        prices, count = self.walk.cost.copy(), len(cuts.goals)
        if subset:
            dearer = set(np.flatnonzero(prices != subset.bundle_costs).tolist())
            plans, costs, proven = list(subset.plans), subset.costs.copy(), subset.proven.copy()
        else:
            dearer, plans, costs, proven = set(), [[]] * count, np.zeros(count), np.zeros(count, np.bool_)
        for target, plan in enumerate(plans):
            if not plan or not dearer.isdisjoint(plan):
                solver = solver or Solver(cuts.graph, prices)
                found = solver.solve(cuts.goals.item(target), _TARGET_WORK)
                assert found, "an unknown flaw leads to every target"
                plans[target], costs[target], proven[target] = found.steps, found.cost, found.lower_bound >= found.cost
                remember(self.walk, target, found.steps)
        losses = cuts.stakes * self.mix.willing(costs)
        return Outcome(chosen, self.effort(chosen), math.fsum(losses), prices, plans, costs, losses, proven)

    def _flags(self, chosen: Iterable[int]) -> NDArray[np.bool_]:
        flags = np.zeros(len(self.cuts.efforts), np.bool_)
        flags[list(chosen)] = True
        return flags
