"""Search trees in flat arrays. A node is one agent's choice after one history, and is found by that history's hash."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import rule
from stockade.core.loops import signed, span
from stockade.core.records import record
from stockade.core.streams import Streams, below, scramble

NONE = np.uint32(0)
_MOST_NODES, _MOST_EDGES = 1 << 21, 1 << 22  # Past these a tree stops growing, and its statistics go on.

NODE = record(key="u8", weight="f8", boldness="f4", first="u4", width="u4", tried="u4")
# Its `weight` is its plays, discounted, and `next` the node that last followed it.
EDGE = record(mean="f8", weight="f8", doubt="f4", prior="f4", plays="u4", action="u4", next="u4")
USED = record(nodes="i8", edges="i8")


class Tree(NamedTuple):
    """Node 0 and edge 0 stand for none."""

    slots: NDArray[np.uint32]  # an open hash table of nodes, at most half full
    nodes: NDArray[np.void]
    edges: NDArray[np.void]  # Those of a node are neighbours, the tried ones first.
    used: Any


def new_tree(nodes: int, actions: int, agents: int) -> Tree:
    nodes = 1 + min(nodes, _MOST_NODES)
    edges = 1 + min(nodes * actions, max(_MOST_EDGES, agents * actions))
    slots = np.zeros(1 << (2 * nodes).bit_length(), np.uint32)
    return Tree(slots, np.zeros(nodes, NODE), np.zeros(edges, EDGE), np.zeros(1, USED)[0])


def clear(tree: Tree) -> None:
    tree.slots.fill(0)
    tree.used["nodes"] = tree.used["edges"] = 1
    tree.edges["next"][0] = NONE


@rule
def visit(tree: Tree, after: Any, key: Any, mask: Any, guide: Any, at_once: bool) -> Any:
    """The node of a history, or NONE. It gets its edges on the second visit, which most histories never have.

    The edge taken just before mostly knows the node, which saves a miss of the cache.
    """
    number = tree.edges[after].next
    if number == NONE or tree.nodes[number].key != key:
        last = np.uint64(len(tree.slots) - 1)
        slot = scramble(key) & last
        while tree.slots[slot] != NONE and tree.nodes[tree.slots[slot]].key != key:
            slot = (slot + np.uint64(1)) & last
        if tree.slots[slot] == NONE:
            if tree.used.nodes == len(tree.nodes):
                return NONE
            tree.edges[after].next = tree.slots[slot] = tree.used.nodes
            fresh = tree.nodes[tree.used.nodes]
            fresh.key, fresh.weight, fresh.width, fresh.tried = key, 0.0, 0, 0
            tree.used.nodes += 1
            if not at_once:
                return NONE
        number = tree.edges[after].next = tree.slots[slot]
    node = tree.nodes[number]
    if node.width == 0 and tree.used.edges + len(mask) <= len(tree.edges):
        _expand(tree, node, mask, guide)
    return number if node.width else NONE


@rule
def _expand(tree: Tree, node: Any, mask: Any, guide: Any) -> None:
    first, width, total = np.uint64(tree.used.edges), np.uint64(0), 0.0
    for action in span(0, len(mask)):
        if mask[action]:
            edge = tree.edges[first + width]
            edge.mean, edge.weight, edge.plays, edge.action, edge.next = 0.0, 0.0, 0, action, NONE
            edge.prior = guide[action] if len(guide) else 1.0
            width, total = width + np.uint64(1), total + edge.prior
    for each in span(first, first + width if len(guide) else first):
        tree.edges[each].prior *= width / total
    node.first, node.width = first, width
    tree.used.edges += signed(width)


@rule
def choose(tree: Tree, node: Any, exploration: float, dice: Streams, env: int) -> Any:
    """An untried edge at random, and after those the one with the highest upper confidence bound."""
    if node.tried < node.width:
        place = signed(node.first) + node.tried
        edge, drawn = tree.edges[place], tree.edges[place + below(dice, env, signed(node.width) - node.tried)]
        edge.action, edge.prior, drawn.action, drawn.prior = drawn.action, drawn.prior, edge.action, edge.prior
        node.tried += 1
        return np.uint32(place)
    bonus, best, highest = exploration * node.boldness, np.uint64(node.first), -np.inf
    for each in span(node.first, node.first + node.width):
        bound = tree.edges[each].mean + bonus * tree.edges[each].doubt
        best, highest = (np.uint64(each), bound) if bound > highest else (best, highest)
    return np.uint32(best)


@rule
def update(tree: Tree, node: Any, edge: Any, gain: float, memory: float) -> None:
    """With a `memory` below 1, each visit discounts all earlier ones (Kocsis and Szepesvari, 2006)."""
    if memory < 1:
        node.weight *= memory
        for each in span(node.first, node.first + node.tried):
            other = tree.edges[each]
            other.weight *= memory
            other.doubt = other.prior / np.sqrt(other.weight)
    node.weight += 1
    node.boldness = np.sqrt(np.log(np.float32(node.weight)))
    edge.weight += 1
    edge.plays += 1
    edge.mean += (gain - edge.mean) / edge.weight
    edge.doubt = edge.prior / np.sqrt(np.float32(edge.weight))
