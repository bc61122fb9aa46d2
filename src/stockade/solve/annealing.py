"""Simulated annealing over sets of changes, in compiled code.

A plan found in one pass may miss steps that its branches could share, and a search would exploit that. So each target
also has a memory of plans that were proven cheapest for other sets, and the attacker takes the best that it knows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import kernel, rule
from stockade.core.loops import copy, signed, span
from stockade.core.records import record
from stockade.core.streams import Streams, below, seeded_streams, uniform
from stockade.solve.and_or import START, Costs, Indices, Search, find_distances, new_search
from stockade.solve.cut_graph import Cuts

SLACK = 1 + 1e-9  # for efforts such as 0.1, whose sums are not exact
_LONGEST_CHAIN = 12
_MEMORY, _LONGEST_PLAN = 48, 31  # for each target
_TALLY = record(effort="f8", chosen="i8", logged="i8", stamp="i8")


class Walk(NamedTuple):
    """A set of changes, and the plans that are left to the attacker."""

    tally: Any
    place: Indices  # (changes,) where each is in `chosen`, or -1
    chosen: Indices
    log: Indices  # the changes flipped since the last accepted move
    deletions: Indices  # (steps,) by how many of the chosen
    cost: Costs  # (bundles,)
    losses: Costs  # (targets,)
    search: Search
    seen: Indices  # (facts,) stamps
    stack: Indices
    plans: Indices  # (targets, _LONGEST_PLAN + 1); each is its length, then its bundles
    memory: Indices  # (targets, _MEMORY, _LONGEST_PLAN + 1)
    kept_plans: Indices  # as they were after the last accepted move
    kept_losses: Costs
    streams: Streams


def new_walk(cuts: Cuts) -> Walk:
    changes, facts, targets = len(cuts.efforts), len(cuts.graph.user_starts) - 1, len(cuts.goals)
    return Walk._make(
        (
            np.zeros(1, _TALLY)[0],
            np.full(changes, -1),
            *(np.zeros(size, np.int64) for size in (changes, 2 * changes + 2, len(cuts.price))),
            cuts.price[cuts.bundle_starts[:-1]],
            np.zeros(targets),
            new_search(cuts.graph),
            *(np.zeros(size, np.int64) for size in (facts, 2 * facts + 2)),
            *(np.zeros((targets, *depth, _LONGEST_PLAN + 1), np.int64) for depth in ((), (_MEMORY,), ())),
            np.zeros(targets),
            seeded_streams([0]),
        )
    )


def remember(walk: Walk, target: int, plan: list[int]) -> None:
    """The plan goes first, and the one longest unused is forgotten."""
    if len(plan) <= _LONGEST_PLAN:
        memory, row = walk.memory[target], np.zeros(_LONGEST_PLAN + 1, np.int64)
        row[: len(plan) + 1] = [len(plan), *sorted(plan)]
        last = next(iter(np.flatnonzero((memory == row).all(axis=1))), _MEMORY - 1)
        memory[1 : last + 1] = memory[:last]
        memory[0] = row


@kernel
def move_to(cuts: Cuts, walk: Walk, wanted: NDArray[np.bool_], estimate: bool) -> float:
    """Choose just these changes. With `estimate`, returns a lower bound on their risk."""
    for change in span(0, len(wanted)):
        if wanted[change] != (walk.place[change] >= 0):
            _flip(cuts, walk, signed(change))
    return _estimate(cuts, walk) if estimate else 0.0


@kernel
def anneal(
    cuts: Cuts, walk: Walk, best: NDArray[np.bool_], budget: float, rate: float, heat: float, evaluations: int
) -> float:
    """Leaves the best set seen within the budget in `best`, and returns its estimated risk.

    `rate` is roughly the risk that a unit of effort removes. The walk may overspend, at a price.

    A move drops changes, or cuts one target's plan, or both. Where the cut is refused it may go on to cut the next
    plan too, which finds changes that help only together.
    """
    tally, links, least = walk.tally, 0, np.inf
    energy, target, threshold = np.inf, -1, np.inf
    for _ in range(evaluations):
        risk = _estimate(cuts, walk)
        if tally.effort <= budget * SLACK and risk * SLACK < least:
            least = risk
            for change in span(0, len(best)):
                best[change] = walk.place[change] >= 0
        fresh = risk + rate * (0.35 * tally.effort + 0.9 * max(0.0, tally.effort - budget))
        if fresh <= threshold:
            energy, tally.logged = fresh, 0
            for each in span(0, len(walk.plans)):
                _copy_plan(walk.plans[each], walk.kept_plans[each])
            copy(walk.losses, walk.kept_losses)
        elif target >= 0 and links < _LONGEST_CHAIN and uniform(walk.streams, 0) < 0.7:
            links += 1
            if _cut(cuts, walk, walk.plans[target], 1.4 * budget):
                continue
        threshold, links = energy - heat * np.log(1 - uniform(walk.streams, 0)), 0
        for _ in range(20):
            _undo(cuts, walk)
            roll, target = uniform(walk.streams, 0), -1
            while tally.chosen and roll < 0.55 and (not tally.logged or uniform(walk.streams, 0) < 0.3):
                _flip_logged(cuts, walk, walk.chosen[below(walk.streams, 0, tally.chosen)])
            if roll < 0.25 and tally.logged:
                break
            target = _draw_target(walk)
            if _cut(cuts, walk, walk.kept_plans[target], 1.4 * budget):
                break
    _undo(cuts, walk)
    return least


@rule
def _flip(cuts: Cuts, walk: Walk, change: int) -> None:
    tally, adding = walk.tally, walk.place[change] < 0
    if adding:
        walk.place[change], walk.chosen[tally.chosen] = tally.chosen, change
    else:
        last = walk.chosen[tally.chosen - 1]
        walk.chosen[walk.place[change]], walk.place[last] = last, walk.place[change]
        walk.place[change] = -1
    sign = 1 if adding else -1
    tally.chosen += sign
    tally.effort = max(0.0, tally.effort + sign * cuts.efforts[change]) if tally.chosen else 0.0
    for position in span(cuts.deleted_starts[change], cuts.deleted_starts[change + 1]):
        walk.deletions[cuts.deleted[position]] += sign
        bundle = cuts.bundle[cuts.deleted[position]]
        step, end = cuts.bundle_starts[bundle], cuts.bundle_starts[bundle + 1]
        while step < end and walk.deletions[step]:
            step += 1
        walk.cost[bundle] = cuts.price[step] if step < end else np.inf


@rule
def _flip_logged(cuts: Cuts, walk: Walk, change: int) -> None:
    """A move drops before it adds, so no change is flipped more than twice."""
    walk.log[walk.tally.logged] = change
    walk.tally.logged += 1
    _flip(cuts, walk, change)


@rule
def _undo(cuts: Cuts, walk: Walk) -> None:
    while walk.tally.logged:
        walk.tally.logged -= 1
        _flip(cuts, walk, walk.log[walk.tally.logged])


@rule
def _estimate(cuts: Cuts, walk: Walk) -> float:
    find_distances(cuts.graph, walk.cost, False, walk.search)
    risk = 0.0
    for target in range(len(cuts.goals)):
        cost, willing = _recall(cuts, walk, target, _trace(cuts, walk, target)), 0.0
        for kind in span(0, len(cuts.shares)):
            willing += cuts.shares[kind] * np.exp(-cost / cuts.means[kind])
        walk.losses[target] = cuts.stakes[target] * willing
        risk += walk.losses[target]
    return risk


@rule
def _trace(cuts: Cuts, walk: Walk, target: int) -> float:
    """Note the plan that the last search found, or as much of it as fits, and return its cost."""
    walk.tally.stamp += 1
    plan, height, cost = walk.plans[target], 1, 0.0
    walk.seen[START], walk.stack[0], plan[0] = walk.tally.stamp, cuts.goals[target], 0
    while height:
        height -= 1
        fact = walk.stack[height]
        if walk.seen[fact] != walk.tally.stamp:
            bundle = walk.search.supporter[fact]
            walk.seen[fact], plan[0] = walk.tally.stamp, min(plan[0] + 1, _LONGEST_PLAN)
            walk.stack[height], walk.stack[height + 1] = cuts.graph.first[bundle], cuts.graph.second[bundle]
            plan[plan[0]], height, cost = bundle, height + 2, cost + walk.cost[bundle]
    return cost


@rule
def _recall(cuts: Cuts, walk: Walk, target: int, cost: float) -> float:
    """Switch to any remembered plan that is cheaper."""
    for slot in span(0, _MEMORY):
        plan, total = walk.memory[target, slot], 0.0
        if not plan[0] or cost <= walk.search.distance[cuts.goals[target]] * SLACK:
            break
        for position in span(1, 1 + plan[0]):
            total += walk.cost[np.uint64(plan[position])]
        if total < cost:
            cost = total
            _copy_plan(plan, walk.plans[target])
    return cost


@rule
def _copy_plan(source: Indices, target: Indices) -> None:
    for position in span(0, 1 + source[0]):
        target[position] = source[position]


@rule
def _draw_target(walk: Walk) -> int:
    total = 0.0
    for loss in walk.kept_losses:
        total += loss
    left, target = uniform(walk.streams, 0) * total, 0
    while target < len(walk.losses) - 1 and left >= walk.kept_losses[target]:
        left -= walk.kept_losses[target]
        target += 1
    return target


@rule
def _cut(cuts: Cuts, walk: Walk, plan: Indices, most: float) -> bool:
    """Add changes that make one bundle of a target's plan dearer, and return whether `most` effort allowed it."""
    bundle, weights = -1, 0.0
    for position in span(1, 1 + plan[0]):
        each = plan[position]
        effort = _least_effort(cuts, walk, each, most)
        if walk.cost[each] + effort < np.inf:
            weight = 1 / (effort + 0.05 * most + 1e-12)
            weights += weight
            bundle = each if uniform(walk.streams, 0) * weights <= weight else bundle
    if bundle < 0:
        return False
    level = walk.cost[bundle]
    for step in range(cuts.bundle_starts[bundle], cuts.bundle_starts[bundle + 1]):
        if cuts.price[step] > level:
            break
        if not walk.deletions[step]:
            change, weights = -1, 0.0
            for position in span(cuts.deleter_starts[step], cuts.deleter_starts[step + 1]):
                each = cuts.deleters[position]
                if walk.tally.effort + cuts.efforts[each] <= most * SLACK:
                    weight = 1 / (cuts.efforts[each] + 0.05 * most + 1e-12)
                    weights += weight
                    change = each if uniform(walk.streams, 0) * weights <= weight else change
            if change < 0:
                return False
            _flip_logged(cuts, walk, change)
    return True


@rule
def _least_effort(cuts: Cuts, walk: Walk, bundle: int, most: float) -> float:
    """Roughly what it takes to delete a bundle's cheapest steps, or infinity if one of them is out of reach."""
    total = 0.0
    for step in range(cuts.bundle_starts[bundle], cuts.bundle_starts[bundle + 1]):
        if cuts.price[step] > walk.cost[bundle]:
            break
        if not walk.deletions[step]:
            least = np.inf
            for position in span(cuts.deleter_starts[step], cuts.deleter_starts[step + 1]):
                least = min(least, cuts.efforts[cuts.deleters[position]])
            total += least if walk.tally.effort + least <= most * SLACK else np.inf
    return total
