"""The cheapest set of steps that yields a goal in an AND/OR graph, by branch and bound.

The problem is NP-hard, because branches can share steps. Work is counted in steps visited, not in seconds, so a
result does not depend on the machine.
"""

import heapq
import itertools
import math
from typing import NamedTuple

import numpy as np

from stockade.solve.and_or import (
    START,
    Costs,
    Graph,
    landmark_cut,
    make_graph,
    new_search,
    relax,
    steps_within,
    supporting_steps,
)

_TOLERANCE = 1e-9  # relative
_NODE_WORK = 3_000  # what the Python around one bound costs


class Solution(NamedTuple):
    steps: list[int]
    cost: float
    lower_bound: float  # equal to `cost` when that is proven least
    work: int = 0


class Solver:
    """Solves for one goal at a time, sharing the bounds that hold for all."""

    def __init__(self, graph: Graph, cost: Costs) -> None:
        self.graph, self.cost = graph, cost
        self.lower, self.upper, self.scratch = (new_search(graph) for _ in range(3))
        relax(graph, cost, False, self.lower)
        relax(graph, cost, True, self.upper)

    def reaches(self, goal: int) -> bool:
        return bool(self.lower.distance[goal] < np.inf)

    def solve(self, goal: int, work: int) -> Solution | None:
        if not self.reaches(goal):
            return None
        # A sum of distances can overflow where the lower bound does not.
        search = self.upper if self.upper.distance[goal] < np.inf else self.lower
        steps = supporting_steps(self.graph, search, goal)
        cost, bound = math.fsum(self.cost[steps]), float(self.lower.distance[goal])
        if bound >= cost * (1 - _TOLERANCE):
            return Solution(steps, cost, cost)
        if work <= 0:
            return Solution(steps, cost, bound)
        found = steps_within(self.graph, self.cost, self.lower.distance, goal, cost * (1 + _TOLERANCE), self.scratch)
        kept = self.scratch.last_need[:found].copy()
        ends = [np.array([START, goal]), self.graph.first[kept], self.graph.second[kept], self.graph.effect[kept]]
        facts, renumbered = np.unique(np.concatenate(ends), return_inverse=True)
        part = make_graph(len(facts), *renumbered[2:].reshape(3, -1))
        better = _branch_and_bound(part, self.cost[kept], int(renumbered[1]), cost, work)
        steps = kept[better.steps].tolist() or steps
        return Solution(steps, better.cost, min(better.cost, max(bound, better.lower_bound)), better.work + 20 * found)


def _branch_and_bound(graph: Graph, prices: Costs, goal: int, to_beat: float, work: int) -> Solution:
    """Each branch either bans a step or pays for it. The steps are empty if nothing beats `to_beat`."""
    search, order, spent = new_search(graph), itertools.count(1), 0
    best: list[int] = []
    frontier = [(0.0, 0, 0.0, prices.copy())]
    while frontier and frontier[0][0] < to_beat * (1 - _TOLERANCE) and spent < work:
        inherited, _, paid, cost = heapq.heappop(frontier)
        reduced, enough = cost.copy(), to_beat * (1 - _TOLERANCE) - paid
        bound, rounds = landmark_cut(graph, reduced, goal, enough, (work - spent) // len(cost) + 1, search)
        spent += (rounds + 1) * len(cost) + _NODE_WORK
        if bound >= enough:
            continue
        # A plan with a step costs at least the finished rounds' bound plus what is left of that step's cost.
        hopeless = bound - search.distance[goal] + reduced >= enough
        plan = supporting_steps(graph, search, goal)
        relax(graph, np.where(reduced == 0, cost, np.inf), True, search)
        plans = [plan, supporting_steps(graph, search, goal)] if search.distance[goal] < np.inf else [plan]
        plan = min(plans, key=lambda steps: cost[steps].sum())
        if (price := math.fsum(prices[plan])) < to_beat * (1 - _TOLERANCE):
            best, to_beat = plan, price
        step = max(plan, key=cost.item)
        if (bound := max(inherited, paid + bound)) < to_beat * (1 - _TOLERANCE) and cost[step] > 0:
            with_step = np.where(hopeless, np.inf, cost)
            without = with_step.copy()
            with_step[step], without[step] = 0.0, np.inf
            heapq.heappush(frontier, (bound, -next(order), paid, without))
            heapq.heappush(frontier, (bound, -next(order), paid + cost[step], with_step))
    proven = not frontier or frontier[0][0] >= to_beat * (1 - _TOLERANCE)
    return Solution(best, to_beat, to_beat if proven else frontier[0][0], spent)
