"""AND/OR graphs: a step needs up to two facts and yields one. Fact 0 holds from the start.

The kernels here bound the cost of the cheapest set of steps that yields a goal.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import kernel, rule
from stockade.core.loops import fill

START = 0
Indices = NDArray[np.int64]
Costs = NDArray[np.float64]


class Graph(NamedTuple):
    first: Indices  # (steps,) a fact that the step needs
    second: Indices  # (steps,) another, or the same again
    effect: Indices
    user_starts: Indices  # `users[user_starts[f] : user_starts[f + 1]]` are the steps that need fact f
    users: Indices
    maker_starts: Indices  # likewise, the steps that yield it
    makers: Indices


class Search(NamedTuple):
    """The results of a search, and its scratch space."""

    distance: Costs  # (facts,)
    supporter: Indices  # (facts,) the step that yields the fact most cheaply, or -1
    last_need: Indices  # (steps,) the costlier of the step's needs, or -1 if it cannot be taken
    flags: Indices  # (facts,)
    keys: Costs  # the heap
    items: Indices


def make_graph(facts: int, first: Indices, second: Indices, effect: Indices) -> Graph:
    def group(by: Indices, steps: Indices) -> tuple[Indices, Indices]:
        return np.concatenate([[0], np.bincount(by, minlength=facts).cumsum()]), steps[np.argsort(by, kind="stable")]

    steps, both = np.arange(len(effect)), np.flatnonzero(first != second)
    users = group(np.concatenate([first, second[both]]), np.concatenate([steps, both]))
    return Graph._make(map(np.ascontiguousarray, (first, second, effect, *users, *group(effect, steps))))


def new_search(graph: Graph) -> Search:
    facts, steps = len(graph.user_starts) - 1, len(graph.effect)
    heap = 2 * steps + facts
    integers = (np.empty(size, np.int64) for size in (facts, steps, facts))
    return Search._make((np.empty(facts), *integers, np.empty(heap), np.empty(heap, np.int64)))


def supporting_steps(graph: Graph, search: Search, goal: int) -> list[int]:
    """The steps behind a goal that a search reached, each after those it needs, one branch at a time."""
    steps, seen, stack = [], {START}, [goal]
    while stack:
        fact = stack.pop()
        if fact < 0:
            steps.append(~fact)
        elif fact not in seen:
            seen.add(fact)
            step = search.supporter.item(fact)
            stack += [~step, graph.first.item(step), graph.second.item(step)]
    return steps


@kernel
def relax(graph: Graph, cost: Costs, additive: bool, search: Search) -> None:
    """Distances by Knuth's extension of Dijkstra's algorithm.

    Taking the larger of a step's two needs gives a lower bound. Their sum counts shared steps twice, and so gives
    an upper bound, whose supporters are a plan.
    """
    find_distances(graph, cost, additive, search)


@kernel
def steps_within(graph: Graph, cost: Costs, bounds: Costs, goal: int, limit: float, search: Search) -> int:
    """Find the steps that a plan costing at most `limit` could use, given lower `bounds` on the facts.

    They are left at the start of `search.last_need`, and their number is returned.
    """
    to_goal, found = search.distance, 0
    fill(to_goal, np.inf)
    to_goal[goal] = 0.0
    size = _push(search, 0, 0.0, goal)
    while size:
        after, fact = search.keys[0], search.items[0]
        size = _pop(search, size)
        if after > to_goal[fact]:
            continue
        for position in range(graph.maker_starts[fact], graph.maker_starts[fact + 1]):
            step = graph.makers[position]
            rest = after + cost[step]
            if max(bounds[graph.first[step]], bounds[graph.second[step]]) + rest <= limit:
                search.last_need[found] = step
                found += 1
                for need in (graph.first[step], graph.second[step]):
                    if rest < to_goal[need]:
                        to_goal[need] = rest
                        size = _push(search, size, rest, need)
    return found


@kernel
def landmark_cut(graph: Graph, cost: Costs, goal: int, enough: float, rounds: int, search: Search) -> tuple[float, int]:
    """The LM-cut lower bound (Helmert and Domshlak, 2009), and the rounds used. It stops early at `enough`.

    Each round finds a set of steps of which every plan has one, and takes their least cost off each. `cost` is left
    holding what remains, and `search` the distances under it.
    """
    bound, used = 0.0, 1
    while True:
        find_distances(graph, cost, False, search)
        if search.distance[goal] == 0 or bound + search.distance[goal] >= enough or used >= rounds:
            return bound + search.distance[goal], used
        _mark_goal_zone(graph, cost, goal, search)
        count = _find_cut(graph, search)
        least = np.inf
        for position in range(count):
            least = min(least, cost[search.items[position]])
        for position in range(count):
            left = cost[search.items[position]] - least
            cost[search.items[position]] = left if left > 1e-12 * least else 0.0
        bound += least
        used += 1


_IN_GOAL_ZONE, _BEFORE_CUT = 1, 2


@rule
def _mark_goal_zone(graph: Graph, cost: Costs, goal: int, search: Search) -> None:
    """The facts from which the goal is free."""
    fill(search.flags, 0)
    search.flags[goal], search.items[0], size = _IN_GOAL_ZONE, goal, 1
    while size:
        size -= 1
        fact = search.items[size]
        for position in range(graph.maker_starts[fact], graph.maker_starts[fact + 1]):
            step = graph.makers[position]
            need = search.last_need[step]
            if cost[step] == 0 and need >= 0 and not search.flags[need]:
                search.flags[need], search.items[size] = _IN_GOAL_ZONE, need
                size += 1


@rule
def _find_cut(graph: Graph, search: Search) -> int:
    """The steps that lead from the start's side into the goal zone. They fill `items` from the front."""
    count, top = 0, len(search.items) - 1  # The stack grows down from the back.
    search.flags[START], search.items[top] = _BEFORE_CUT, START
    while top < len(search.items):
        fact = search.items[top]
        top += 1
        for position in range(graph.user_starts[fact], graph.user_starts[fact + 1]):
            step = graph.users[position]
            effect = graph.effect[step]
            if search.last_need[step] == fact and search.flags[effect] == _IN_GOAL_ZONE:
                search.items[count] = step
                count += 1
            elif search.last_need[step] == fact and not search.flags[effect]:
                top -= 1
                search.flags[effect], search.items[top] = _BEFORE_CUT, effect
    return count


@rule
def find_distances(graph: Graph, cost: Costs, additive: bool, search: Search) -> None:
    distance, settled = search.distance, search.flags
    fill(distance, np.inf)
    fill(search.supporter, -1)
    fill(search.last_need, -1)
    fill(settled, 0)
    distance[START] = 0.0
    size = _push(search, 0, 0.0, START)
    while size:
        fact = search.items[0]
        size = _pop(search, size)
        if settled[fact]:
            continue
        settled[fact] = 1
        for position in range(graph.user_starts[fact], graph.user_starts[fact + 1]):
            step = graph.users[position]
            other = graph.first[step] + graph.second[step] - fact
            if settled[other] and cost[step] < np.inf:
                search.last_need[step] = fact
                total = cost[step] + distance[fact] + (distance[other] if additive and other != fact else 0.0)
                if total < distance[graph.effect[step]]:
                    distance[graph.effect[step]], search.supporter[graph.effect[step]] = total, step
                    size = _push(search, size, total, graph.effect[step])


@rule
def _push(heap: Search, size: int, key: float, item: int) -> int:
    at = size
    while at and heap.keys[(at - 1) >> 1] > key:
        heap.keys[at], heap.items[at] = heap.keys[(at - 1) >> 1], heap.items[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap.keys[at], heap.items[at] = key, item
    return size + 1


@rule
def _pop(heap: Search, size: int) -> int:
    size -= 1
    key, item, at = heap.keys[size], heap.items[size], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and heap.keys[child + 1] < heap.keys[child]
        if heap.keys[child] >= key:
            break
        heap.keys[at], heap.items[at] = heap.keys[child], heap.items[child]
        at = child
    heap.keys[at], heap.items[at] = key, item
    return size
