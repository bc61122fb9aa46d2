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
# Beside a lane of the attackers' search, what a cell costs: in the linear program, and to work out.
_CELL_WORK, _TAKING_WORK = 1_000, 20
_MOST_CELLS = 10_000_000  # of the exchanges that are weighed at once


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
        self.spent, self._logs = 0, sparse.csr_array((0, len(self.devices.all)))  # of each plan's misses
        self._aims: Indices = np.zeros(0, np.int64)
        self._willing = np.zeros(0)
        self.unguarded = self.judge([()], np.ones(1))
        self.cheapest = self.plans

    def judge(self, placements: list[Placement], shares: Costs) -> Policy:
        """Against one placement the search is quick, and needs no slack."""
        [known] = self._most_taken(np.einsum("s,sp->p", shares, self._takings(placements))[None])
        answer = self.evader.answer(placements, shares, known, self.slack * (len(shares) > 1), self.work)
        self._learn(answer.plans)
        self.spent += answer.work
        return Policy(placements, shares, float((self.stakes * answer.most).sum()))

    def solve(self, count: int, starts: list[Policy], gap: float, work: int, progress: Progress) -> Solved:
        """Stops at the `gap`, or once the `work` is done. The result is no worse than any of `starts`."""
        solved = Solved(min([self.unguarded, *starts], key=lambda policy: policy.risk), 0.0, 0)
        pool, began = list(solved.policy.placements), self.spent
        while solved.gap > gap:
            progress("Placing honeypots and sensors", min(self.spent - began, work), work)
            plans, aims, losses = self.plans, self._aims, self._takings(pool) * self.stakes[self._aims]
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

    def best_fixed(self, starts: list[Policy], work: int) -> Policy:
        """A placement to leave in place, where attackers will learn of it, by exchanges among those of `starts`."""
        candidates, until = [placement for policy in starts for placement in policy.placements], self.spent + work
        devices = sorted({device for placement in candidates for device in placement})
        best = min((each for each in (self.unguarded, *starts) if len(each.shares) == 1), key=lambda each: each.risk)
        judged, [kept] = set[Placement](), best.placements
        while self.spent < until:
            moved = [tuple(sorted({*kept, new} - {old})) for old in kept for new in devices if new not in kept]
            tried = [*candidates, *moved][: max(1, _MOST_CELLS // max(1, len(self.plans)))]
            least = np.einsum("t,st->s", self.stakes, self._most_taken(self._takings(tried)))
            if least.min() >= best.risk * (1 - 1e-9) or tried[least.argmin()] in judged:
                break
            judged.add(tried[least.argmin()])
            best = min(best, self.judge([tried[least.argmin()]], np.ones(1)), key=lambda each: each.risk)
            [kept] = best.placements
        return best

    def _learn(self, plans: list[Plan]) -> None:
        entries = [(row, *each) for row, plan in enumerate(plans) for each in plan.misses]
        rows, devices, misses = np.array(entries).reshape(-1, 3).T
        shape = len(plans), len(self.devices.all)
        logs = sparse.csr_array((np.log(np.maximum(misses, 1e-300)), (rows.astype(int), devices.astype(int))), shape)
        self.plans, self._logs = self.plans + plans, sparse.vstack([self._logs, logs], format="csr")
        self._aims = np.append(self._aims, np.array([plan.target for plan in plans], np.int64))
        self._willing = np.append(self._willing, [plan.willing for plan in plans])

    def _takings(self, placements: list[Placement]) -> Costs:
        """Of shape (placements, plans): the share of its target that a plan takes."""
        self.spent += _TAKING_WORK * len(placements) * len(self.plans)
        used = sorted({device for placement in placements for device in placement})
        return np.exp(self._logs[:, used] @ self.devices.flags(placements)[used]).T * self._willing

    def _most_taken(self, takings: Costs) -> Costs:
        """The same by target, for its best plan."""
        most = np.zeros((len(takings), len(self.stakes)))
        order = np.argsort(self._aims, kind="stable")
        targets, starts = np.unique(self._aims[order], return_index=True)
        most[:, targets] = np.maximum.reduceat(takings[:, order], starts, axis=1) if len(order) else 0
        return most
