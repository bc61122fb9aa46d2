"""Cheapest plans to single targets, with some ways ruled out, inside one budget of work."""

import heapq
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stockade.solve.attack_graph import AttackGraph, Flags, Problem

_BUILD_WORK, _BUILD_WORK_A_STEP, _SOLVE_WORK = 50_000, 30, 10_000  # what the Python and NumPy around a search cost


class Plan(NamedTuple):
    ways: list[int]  # each after those that it needs
    cost: float
    lower_bound: float  # equal to `cost` when that is proven least


class Planner:
    """Once `work` is used up, plans are still found, but are no longer proven cheapest."""

    def __init__(self, graph: AttackGraph, work: int) -> None:
        self.graph, self.work = graph, work

    def problem(self, targets: Sequence[int], usable: Flags | None = None) -> Problem:
        flags = np.zeros(len(self.graph.root), np.bool_)
        flags[list(targets)] = True
        problem = self.graph.to_each(flags, usable)
        self.work -= _BUILD_WORK + _BUILD_WORK_A_STEP * len(problem.ways)
        return problem

    def solve(self, problem: Problem, targets: Sequence[int], share: float = 1.0) -> Iterator[Plan | None]:
        """A plan for each target, or None where there is none. Together they may use this share of the work left."""
        reserve = self.work * (1 - share)
        for done, target in enumerate(targets):
            # Most targets need little, so each may borrow from those after it.
            allowance = int((self.work - reserve) / max(1, (len(targets) - done) / 8))
            solution = problem.solver.solve(self.graph.root.item(target), allowance)
            self.work -= _SOLVE_WORK + (solution.work if solution else 0)
            yield solution and self._plan(problem.ways_of(solution.steps), solution.cost, solution.lower_bound)

    def alternatives(self, target: int, cheapest: Plan, count: int) -> list[Plan] | None:
        """Up to `count` further plans, or None if the work ran out before the first.

        Each is the cheapest plan that lacks some approach of every plan before it. An *approach* is one weakness or
        credential used to enter hosts of one site, so another desk or another escalation makes no new plan.
        """
        approach, order = self.graph.way_approach, itertools.count()
        listed, plans = [self._approaches(cheapest)], list[Plan]()
        frontier, tried = [(cheapest.cost, next(order), frozenset[int](), cheapest)], set()
        while frontier and len(plans) < count:
            if self.work <= 0:
                return plans or None
            _, _, banned, plan = heapq.heappop(frontier)
            used = self._approaches(plan)
            repeated = next((each for each in listed if each <= used), None)
            if repeated is None:
                plans.append(plan)
                listed.append(repeated := used)
            for bans in (banned | {each} for each in sorted(repeated) if len(plans) < count):
                if bans not in tried:
                    tried.add(bans)
                    [found] = self.solve(self.problem([target], ~np.isin(approach, list(bans))), [target], share=0.1)
                    if found:
                        heapq.heappush(frontier, (found.cost, next(order), bans, found))
        return plans

    def _approaches(self, plan: Plan) -> frozenset[int]:
        return frozenset(self.graph.way_approach.item(way) for way in plan.ways if not self.graph.way_local[way])

    def _plan(self, ways: list[int], cost: float, lower_bound: float) -> Plan:
        # A plan that is not proven cheapest may pay twice for one way, which is then listed once.
        price = math.fsum(self.graph.way_price[ways])
        return Plan(ways, price, price if lower_bound >= cost else min(price, float(lower_bound)))
