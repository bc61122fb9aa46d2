"""The attackers' oracle: for each target, the plan that gains most against a mixture of placements.

A plan's gain is a weighted sum of products over its steps: the chances of passing each placement, and of each kind of
attacker being willing to go on. Those are the *lanes*. The search runs back from the target, depth first, and its bound
lets each lane finish by its own best way.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import kernel, rule
from stockade.core.loops import fill, span
from stockade.solve.and_or import START, Costs, Graph, Indices, make_graph, new_search, relax
from stockade.solve.attack_graph import NO_WAY, AttackGraph, Problem
from stockade.solve.placement.devices import Devices, Placement
from stockade.solve.risk import AttackerMix

_TINY = 1e-300  # in place of 0, which has no logarithm
_OPEN = -1


class Plan(NamedTuple):
    target: int
    willing: float  # the share of attackers who will pay for it
    misses: tuple[tuple[int, float], ...]  # each device that could catch it, and the chance that it does not


class Answer(NamedTuple):
    plans: list[Plan]  # each better than what was known for its target
    most: Costs  # (targets,) No plan takes a greater share of the target.
    work: int


class _Lanes(NamedTuple):
    placements: int  # The first lanes are theirs.
    weights: Costs  # (lanes,)
    factors: Costs  # (steps, lanes)
    best: Costs  # (facts, lanes) No way to a fact keeps more of a lane.


class _Stack(NamedTuple):
    """A level for each fact that the plan needs so far. The four tables of lanes have a row for each level's start."""

    fact: Indices
    parent: Indices
    cursor: Indices  # among the fact's makers
    step: Indices
    closed_by: Indices  # the level whose step completed this one's needs, or _OPEN
    level_of: Indices  # (facts,) or -1
    kept: Costs  # by the steps chosen
    spine: Costs  # by those between this fact and the target
    most: Costs  # by any completion
    held: Costs  # by the hardest of the completed facts, which later steps may use for nothing
    plan: Indices


class Evader:
    def __init__(self, graph: AttackGraph, devices: Devices, mix: AttackerMix, targets: list[int]) -> None:
        self.devices, self.mix, self.goals = devices, mix, graph.root[targets]
        flags = np.zeros(len(graph.root), np.bool_)
        flags[targets] = True
        self.problem: Problem = graph.to_each(flags, merged=False)

    def answer(self, placements: list[Placement], shares: Costs, known: Costs, slack: float, work: int) -> Answer:
        """Plans that beat the `known` share of each target. One that does so by less than `slack` may be missed."""
        placed = self.devices.flags(placements)
        steps = self._undominated(placed.sum(axis=1) > 0)
        whole, ways, costs = self.problem.solver.graph, self.problem.ways[steps, 0], self.problem.solver.cost[steps]
        graph = make_graph(len(whole.user_starts) - 1, whole.first[steps], whole.second[steps], whole.effect[steps])
        passing = np.where(placed[self.devices.watching[ways]], self.devices.missing[ways][..., None], 1.0).prod(axis=1)
        factors = np.maximum(np.hstack([passing, np.exp(-costs[:, None] / self.mix.efforts)]), _TINY)
        lanes = _Lanes(len(placements), np.append(shares, self.mix.shares), factors, _best_ways(graph, factors))
        graph = _hopeful_first(graph, lanes)
        stack, plans, most, spent = _new_stack(lanes), [], known.copy(), factors.size
        for target, goal in enumerate(self.goals.tolist()):
            # Most targets need little, so each may borrow from those after it.
            allowance = int((work - spent) / max(1, (len(self.goals) - target) / 8))
            length, most[target], used = _search(graph, lanes, goal, known[target], 1 + slack, allowance, stack)
            spent += used
            if length:
                plans.append(self._plan(target, steps[stack.plan[:length]]))
        return Answer(plans, most, spent)

    def _undominated(self, in_use: NDArray[np.bool_]) -> Indices:
        """Of steps with the same needs and effect, drop each that a cheaper, no louder one past no honeypot replaces.

        That merges like hosts. Such steps enter one zone, and come in order of cost.
        """
        graph, ways = self.problem.solver.graph, self.problem.ways[:, 0]
        ends = np.stack([graph.first, graph.second, graph.effect])
        group = np.append(0, (ends[:, 1:] != ends[:, :-1]).any(axis=0).cumsum())
        sensor, honeypot = np.where(in_use[self.devices.watching[ways]], self.devices.missing[ways], 1.0).T
        zones = np.where(ways == NO_WAY, 0, self.devices.watching[ways, 0])
        rank = np.unique(sensor, return_inverse=True)[1]
        quiet = np.append(0, ((group[1:] != group[:-1]) | (zones[1:] != zones[:-1])).cumsum()) * len(ways) + rank
        rival = np.maximum.accumulate(np.where(honeypot == 1, quiet, -1))
        return np.flatnonzero(quiet > np.append(-1, rival[:-1]))

    def _plan(self, target: int, steps: Indices) -> Plan:
        ways, misses = self.problem.ways[steps, 0], dict[int, float]()
        watching, missing = self.devices.watching[ways].ravel().tolist(), self.devices.missing[ways].ravel().tolist()
        for device, miss in sorted(zip(watching, missing, strict=True)):
            if miss < 1:
                misses[device] = misses.get(device, 1.0) * miss
        willing = self.mix.willing(np.sort(self.problem.solver.cost[steps]).sum())
        return Plan(target, float(willing), tuple(misses.items()))


def _best_ways(graph: Graph, factors: Costs) -> Costs:
    search, best = new_search(graph), np.empty((len(graph.user_starts) - 1, factors.shape[1]))
    for lane, hazards in enumerate(np.ascontiguousarray(-np.log(factors).T)):
        relax(graph, hazards, False, search)
        best[:, lane] = np.exp(-search.distance)
    return best


def _hopeful_first(graph: Graph, lanes: _Lanes) -> Graph:
    weighted = lanes.factors * np.minimum(lanes.best[graph.first], lanes.best[graph.second]) * lanes.weights
    hope = weighted[:, : lanes.placements].sum(axis=1) * weighted[:, lanes.placements :].sum(axis=1)
    return graph._replace(makers=np.lexsort((-hope, graph.effect)))


def _new_stack(lanes: _Lanes) -> _Stack:
    levels = len(lanes.best) + 1
    whole = [np.full(levels, -1) for _ in range(6)]
    return _Stack._make((*whole, *np.empty((4, levels, len(lanes.weights))), np.empty(levels, np.int64)))


@kernel
def _search(
    graph: Graph, lanes: _Lanes, goal: int, known: float, margin: float, work: int, stack: _Stack
) -> tuple[int, float, int]:
    """The length of a better plan, left in `stack.plan`, or 0; the most that any plan gains; and the work done."""
    for table in (stack.kept, stack.spine, stack.most, stack.held):
        fill(table[0], 1.0)
    _open(graph, stack, 0, goal, -1)
    level, length, dropped, spent = 0, 0, 0.0, 0
    while level >= 0:
        _reopen(stack, level)
        fact, position = stack.fact[level], stack.cursor[level]
        if position == graph.maker_starts[fact + 1]:
            stack.level_of[fact] = -1
            level -= 1
            continue
        stack.cursor[level] += 1
        step = stack.step[level] = graph.makers[position]
        if _is_pending(stack, graph.first[step]) or _is_pending(stack, graph.second[step]):
            continue
        need, owner = _next_need(graph, stack, level)
        gain = _extend(graph, lanes, stack, level, need, owner)
        spent += len(lanes.weights) + 16
        if need == START and gain > known * (1 + 1e-9):
            known, length = gain, level + 1
            for each in range(length):
                stack.plan[each] = stack.step[each]
        elif need == START or gain <= known * margin or (spent > work and known > 0):
            dropped = max(dropped, gain)
        else:
            level += 1
            _open(graph, stack, level, need, owner)
    return length, max(known, dropped), spent


@rule
def _open(graph: Graph, stack: _Stack, level: int, fact: int, parent: int) -> None:
    stack.fact[level], stack.parent[level], stack.closed_by[level] = fact, parent, _OPEN
    stack.cursor[level], stack.level_of[fact] = graph.maker_starts[fact], level


@rule
def _reopen(stack: _Stack, level: int) -> None:
    """Undo what this level's last step completed."""
    at = level
    while at >= 0 and stack.closed_by[at] == level:
        stack.closed_by[at] = _OPEN
        at = stack.parent[at]


@rule
def _is_pending(stack: _Stack, fact: int) -> bool:
    """Such a fact waits for the step in hand, which therefore cannot use it."""
    return stack.level_of[fact] >= 0 and stack.closed_by[stack.level_of[fact]] == _OPEN


@rule
def _next_need(graph: Graph, stack: _Stack, level: int) -> tuple[int, int]:
    """Close the levels that are complete. Returns the next fact and the level that needs it, or START if none is left.

    A credential goes before its port, since stealing it mostly opens the port too.
    """
    at = level
    while at >= 0:
        for need in (graph.second[stack.step[at]], graph.first[stack.step[at]]):
            if need != START and stack.level_of[need] < 0:
                return need, at
        stack.closed_by[at] = level
        at = stack.parent[at]
    return START, at


@rule
def _extend(graph: Graph, lanes: _Lanes, stack: _Stack, level: int, need: int, owner: int) -> float:
    """Fill the next level's lanes. Returns a bound on the gain, which for a whole plan is the gain."""
    step, below = stack.step[level], level + 1
    factors, held, most = lanes.factors[step], stack.held[below], stack.most[below]
    first, second = lanes.best[graph.first[step]], lanes.best[graph.second[step]]
    for lane in span(0, len(factors)):
        stack.kept[below, lane], held[lane] = stack.kept[level, lane] * factors[lane], stack.held[level, lane]
        most[lane] = min(
            stack.most[level, lane], stack.spine[level, lane] * factors[lane] * min(first[lane], second[lane])
        )
    at = level
    while at != owner:
        for lane in span(0, len(factors)):
            held[lane] = max(min(held[lane], lanes.best[stack.fact[at], lane]), _TINY)
        at = stack.parent[at]
    above = max(owner, 0)
    for lane in span(0, len(factors)):
        stack.spine[below, lane] = stack.spine[above, lane] * lanes.factors[stack.step[above], lane]
        most[lane] = min(most[lane], stack.kept[below, lane] * min(1.0, lanes.best[need, lane] / held[lane]))
    passing = willing = 0.0
    for lane in span(0, lanes.placements):
        passing += lanes.weights[lane] * most[lane]
    for lane in span(lanes.placements, len(factors)):
        willing += lanes.weights[lane] * most[lane]
    return passing * willing
