"""The searches behind a hardening plan: the plan itself, its rivals, and the plan under other odds."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np

from stockade.core.batch import usable_cores
from stockade.core.progress import Progress
from stockade.core.streams import derive_seed
from stockade.network import changes as c
from stockade.network.candidates import candidates
from stockade.network.model import Network
from stockade.pdrr.effort import Effort
from stockade.solve.annealing import SLACK
from stockade.solve.cut_graph import CutGraph, Cuts
from stockade.solve.hardening import Chosen, Hardening, Outcome
from stockade.solve.interdiction import prove

SPREAD = 1.5  # the factor on the odds that is one standard deviation
POINTS = 10  # on a baseline's curve
_WALKS = 4
_SHUFFLES = 10
_LARGE = 1_500  # bundles; on a larger graph there are fewer trials

Item = TypeVar("Item")
Result = TypeVar("Result")


class Variation(NamedTuple):
    """A plan under other odds."""

    removed: float  # the share of the risk
    helping: Chosen  # its changes that would be missed
    best: Chosen  # the best set found for those odds, starting from the plan


class PlanSearch:
    """Each walk has a `Hardening` of its own, so that no result depends on the number of threads."""

    def __init__(self, network: Network, budget: float, effort: Effort, seed: int, progress: Progress) -> None:
        self.network, self.budget, self.effort, self.seed, self.progress = network, budget, effort, seed, progress
        self.changes = [each for each in candidates(network) if each.effort_on(network) <= budget * SLACK]
        self.graph = CutGraph(network, self.changes)
        self.exact = Hardening(self.graph.cuts(), self.graph.mix)
        self.bundles = len(self.exact.cuts.graph.effect)
        self.trials = int(effort.trials * min(1.0, _LARGE / self.bundles))
        self.greedy = [self.exact.untouched, *self.exact.greedy(budget)]

    def best(self) -> tuple[Outcome, float | None]:
        """The plan, and a bound on the risk of any plan where a proof was tried."""
        return self._best(self.exact, self.greedy[-1], self.trials, "Searching for a plan")

    def best_fixes(self) -> Outcome:
        """The best plan that only fixes findings."""
        is_fix = np.array([isinstance(change, c.Fix) for change in self.changes], np.bool_)
        hardening = self._fresh(self.exact.cuts._replace(efforts=np.where(is_fix, self.graph.efforts, np.inf)))
        start = [hardening.untouched, *hardening.greedy(self.budget)][-1]
        return self._best(hardening, start, self.trials // 4, "Searching among fixes alone")[0]

    def frontier(self, known: Sequence[Outcome]) -> list[Outcome]:
        """The best plans found for smaller budgets, starting from those known."""

        def search(share: float) -> Outcome:
            fitting = [each for each in known if each.effort <= share * self.budget * SLACK]
            start = min(fitting, key=lambda each: each.risk)
            return self._walk(self.exact.cuts, start, share * self.budget, self.trials // 12, f"share {share}")

        front: list[Outcome] = []
        found = self._each("Planning for smaller budgets", search, (0.2, 0.4, 0.6, 0.8))
        for outcome in sorted([*known, *found], key=lambda each: (each.effort, each.risk)):
            front += [outcome] if not front or outcome.risk * SLACK < front[-1].risk else []
        return front

    def findings_in_order(self, score: Callable[[c.Fix], float]) -> list[Outcome]:
        """Highest score first, and among equals on the most valuable host first."""
        hosts = self.network.hosts
        ranks = {number: (-score(fix), -hosts[fix.hosts[0]].value) for number, fix in self._findings("ties", 0)}
        return self.exact.in_order(sorted(ranks, key=ranks.__getitem__), self.budget, POINTS)

    def findings_at_random(self) -> list[list[Outcome]]:
        orders = ([number for number, _ in self._findings("random", draw)] for draw in range(_SHUFFLES))
        return [self.exact.in_order(order, self.budget, POINTS // 2) for order in orders]

    def variations(self, plan: Chosen) -> list[Variation]:
        def vary(draw: int) -> Variation:
            seed = derive_seed(self.seed, f"odds {draw}")
            hardening = Hardening(self.graph.cuts(np.random.default_rng(seed), SPREAD), self.graph.mix)
            whole, outcome = hardening.untouched.risk, hardening.measure(plan)
            helping = frozenset(change for change in plan if hardening.is_missed(outcome, change))
            best = hardening.annealed(outcome, self.budget, self.trials // 20, seed)
            return Variation(1 - outcome.risk / whole if whole else 0.0, helping, hardening.simplified(best).chosen)

        return self._each("Varying the odds", vary, range(self.effort.variations if plan else 0))

    def _best(self, hardening: Hardening, start: Outcome, trials: int, task: str) -> tuple[Outcome, float | None]:
        def walk(number: int) -> Outcome:
            return self._walk(hardening.cuts, start, self.budget, trials // _WALKS, f"walk {number}")

        best, bound = min(self._each(task, walk, range(_WALKS)), key=lambda each: each.risk), None
        if self.bundles <= self.effort.proof_bundles:
            best, bound = prove(hardening, best, self.budget, self.effort.proof_work)
        return hardening.measure(self._grouped(hardening.simplified(best).chosen)), bound

    def _walk(self, cuts: Cuts, start: Outcome, budget: float, trials: int, purpose: str) -> Outcome:
        return self._fresh(cuts).annealed(start, budget, trials, derive_seed(self.seed, purpose))

    def _fresh(self, cuts: Cuts) -> Hardening:
        return Hardening(cuts, self.graph.mix, self.exact.untouched)

    def _grouped(self, chosen: Chosen) -> Chosen:
        """One change to a group, in place of the same change to each of its hosts."""
        made = {str(self.changes[number]): number for number in chosen}
        for number, change in enumerate(self.changes):
            if (
                isinstance(change, c.Fix | c.StopService | c.RemoveCredential)
                and change.hosts[0] in self.network.groups
            ):
                parts = [str(change.model_copy(update={"hosts": (host,)})) for host in change.affected(self.network)]
                if all(part in made for part in parts):
                    chosen = chosen - {made[part] for part in parts} | {number}
        return chosen

    def _findings(self, purpose: str, draw: int) -> list[tuple[int, c.Fix]]:
        """The fixes of one weakness on one host, shuffled."""
        fixes = [
            (number, change)
            for number, change in enumerate(self.changes)
            if isinstance(change, c.Fix) and change.hosts[0] in self.network.hosts
        ]
        chance = np.random.default_rng(derive_seed(self.seed, f"{purpose} {draw}"))
        return [fixes[index] for index in chance.permutation(len(fixes))]

    def _each(self, task: str, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        items, results = list(items), list[Result]()
        pool = ThreadPoolExecutor(min(usable_cores(), _WALKS))
        try:
            self.progress(task, 0, len(items))
            for result in pool.map(work, items):
                results.append(result)
                self.progress(task, len(results), len(items))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return results
