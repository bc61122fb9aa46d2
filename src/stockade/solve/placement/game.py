"""The placement game, solved by the double oracle of McMahan, Gordon and Blum (2003).

As in the measure of risk, each target is attacked alone, so its attackers choose their own plan.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from stockade.core.progress import Progress
from stockade.network.model import Network
from stockade.solve.and_or import Costs, Indices
from stockade.solve.attack_graph import AttackGraph
from stockade.solve.matrix_games import solve_matrix
from stockade.solve.placement.covering import Covering
from stockade.solve.placement.devices import Devices, Placement
from stockade.solve.placement.evasion import Evader, Plan
from stockade.solve.risk import AttackerMix, stakes, with_unknown_flaws

_STARTS = 8  # of the defender's local search, in a round
_CELL_WORK = 2_000  # what a cell of the linear program costs, beside a lane of the attackers' search


class Policy(NamedTuple):
    placements: list[Placement]
    shares: Costs
    risk: float  # No attackers who know the shares take more.


class Solved(NamedTuple):
    policy: Policy
    least: float  # No policy leaves less risk.
    rounds: int

    @property
    def gap(self) -> float:
        return max(0.0, 1 - self.least / self.policy.risk) if self.policy.risk else 0.0


class PlacementGame:
    """It keeps every plan that it finds, so each answer starts from the best known."""

    def __init__(self, network: Network, slack: float, work: int) -> None:
        """Each answer of the attackers may use `work`, and each oracle may be off by `slack`."""
        mix = AttackerMix.of(network)
        graph = AttackGraph(with_unknown_flaws(network, mix))
        self.devices, self.stakes, self.slack, self.work = Devices(graph), stakes(network), slack, work
        self.targets = [graph.host_numbers[name] for name in network.targets]
        self.evader = Evader(graph, self.devices, mix, self.targets)
        self.plans: list[Plan] = []
        self.spent = 0
        self.unguarded = self.judge([()], np.ones(1))
        self.cheapest = list(self.plans)

    def judge(self, placements: list[Placement], shares: Costs) -> Policy:
        """Against one placement the search is quick, and needs no slack."""
        known = np.zeros(len(self.stakes))
        np.maximum.at(known, self._aims(), np.einsum("s,sp->p", shares, self._takings(placements)))
        answer = self.evader.answer(placements, shares, known, self.slack * (len(shares) > 1), self.work)
        self.plans += answer.plans
        self.spent += answer.work
        return Policy(placements, shares, float((self.stakes * answer.most).sum()))

    def solve(self, count: int, starts: list[Policy], gap: float, work: int, progress: Progress) -> Solved:
        """Stops at the `gap`, or once the `work` is done. The result is no worse than any of `starts`."""
        solved = Solved(min([self.unguarded, *starts], key=lambda policy: policy.risk), 0.0, 0)
        pool, began = list(solved.policy.placements), self.spent
        while solved.gap > gap:
            progress("Placing honeypots and sensors", min(self.spent - began, work), work)
            plans, aims, losses = list(self.plans), self._aims(), self._takings(pool) * self.stakes[self._aims()]
            value, shares, attacks = solve_matrix(losses, aims)
            self.spent += _CELL_WORK * losses.size
            used = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
            policy = self.judge([pool[each] for each in used], shares[used])
            covering = Covering(plans, attacks * self.stakes[aims] * [plan.willing for plan in plans], count)
            answers = dict(map(covering.improve, [(), *policy.placements[:_STARTS]]))
            best, least = min(solved.policy, policy, key=lambda each: each.risk), solved.least
            fresh = [each for each, loss in answers.items() if loss < value * (1 - 1e-9) and each not in pool]
            last = self.spent - began >= work
            settled = not fresh and len(plans) == len(self.plans)
            if last or settled or min(answers.values()) >= best.risk * (1 - gap):
                proven, bound = covering.prove(self.slack)
                least, fresh = max(least, bound), fresh + [proven] * (proven not in (*pool, *fresh))
            solved, pool = Solved(best, least, solved.rounds + 1), pool + fresh
            if last or (settled and not fresh):
                break
        return solved

    def best_fixed(self, starts: list[Policy], tries: int) -> Policy:
        """A placement to leave in place, where attackers will learn of it, by exchanges among those of `starts`."""
        candidates = [placement for policy in starts for placement in policy.placements]
        devices = sorted({device for placement in candidates for device in placement})
        best = min((each for each in (self.unguarded, *starts) if len(each.shares) == 1), key=lambda each: each.risk)
        for _ in range(tries):
            [kept] = best.placements
            moved = [tuple(sorted({*kept, new} - {old})) for old in kept for new in devices if new not in kept]
            taken = np.zeros((len(self.stakes), len(tried := candidates + moved)))
            np.maximum.at(taken, self._aims(), self._takings(tried).T)
            least = np.einsum("t,ts->s", self.stakes, taken)
            if least.min() >= best.risk * (1 - 1e-9):
                break
            best = min(best, self.judge([tried[least.argmin()]], np.ones(1)), key=lambda each: each.risk)
        return best

    def _aims(self) -> Indices:
        return np.array([plan.target for plan in self.plans], np.int64)

    def _takings(self, placements: list[Placement]) -> Costs:
        """Of shape (placements, plans): the share of its target that a plan takes."""
        entries = [(row, *each) for row, plan in enumerate(self.plans) for each in plan.misses]
        rows, devices, misses = np.array(entries).reshape(-1, 3).T
        shape = len(self.plans), len(self.devices.all)
        logs = sparse.csr_array((np.log(np.maximum(misses, 1e-300)), (rows.astype(int), devices.astype(int))), shape)
        return np.exp(logs @ self.devices.flags(placements)).T * [plan.willing for plan in self.plans]
