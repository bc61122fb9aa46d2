"""The one loop of every search: copy a world, descend the trees, play on at random, and credit the way down."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import kernel, rule
from stockade.core.driver import Buffers, Rules
from stockade.core.loops import copy_bytes, fill, opaque, signed, span
from stockade.core.records import record
from stockade.core.streams import Streams, below, scramble, uniform
from stockade.solve.search.tree import NONE, Tree, choose, update, visit

DEEPEST = 256  # steps in a tree
_LONGEST = 100_000  # steps in a simulation, in case they take no time
_BLOCK = 64  # actions of a mask that are counted at once
_MIXER = np.uint64(0xD1342543DE82EF95)

TERMS = record(
    seed="u8",
    played="i8",  # simulations so far
    first_world="i8",
    worlds="i8",
    seat="i8",  # whose choice it is
    steps_left="i8",
    horizon="f8",  # in the simulator's time
    discount="f8",
    exploration="f8",
    memory="f8",
    public="?",  # Every agent sees all that any does.
)
PLAYER = record(
    history="u8",
    least="f8",  # of its returns, whose spread scales exploration
    most="f8",
    side="u4",  # Agents of a side share their rewards.
    plan="u4",
    root="u4",
    searches="?",
    in_tree="?",
)
MOVE = record(node="u4", edge="u4", agent="u4", depth="u4")


class Work(NamedTuple):
    """For A agents. The scratch environment is number 0 of the state and buffers that come with this."""

    terms: Any
    players: NDArray[np.void]  # (A,) PLAYER
    copies: NDArray[np.int64]  # (arrays, 3) the addresses of the first world and of the scratch, and their bytes
    legal: NDArray[np.bool_]  # the true mask of the seat
    words: NDArray[np.uint32]  # (A, observation size) the scratch's observations
    salts: NDArray[np.uint32]
    guide: NDArray[np.float32]  # (keys, actions) positive odds, by `Buffers.keys`; with no columns, all are equal
    plans: NDArray[np.int64]  # (A, plans, steps) for agents that do not search; -1 is a random action
    odds: NDArray[np.float64]  # (A, plans)
    moves: NDArray[np.void]  # MOVE
    gains: NDArray[np.float64]  # (DEEPEST + 1, A) by side; the last row in use holds all that follows the trees
    factors: NDArray[np.float64]  # (DEEPEST + 1,) the discount of each step
    traces: NDArray[np.int64]  # (simulations, steps) what the seat did, if there are steps
    returns: NDArray[np.float64]  # (simulations,) likewise, what it got
    drawn: NDArray[np.int64]  # (simulations,) and its plan


@functools.cache
def search_kernel(rules: Rules) -> Callable[..., None]:
    step, redraw, parts = rules.step, rules.redraw, len(rules.parts)
    holds_luck = redraw is not Rules._field_defaults["redraw"]

    def simulate(tables: Any, state: Any, io: Buffers, tree: Tree, work: Work, count: int) -> None:
        terms = work.terms
        for number in range(count):
            env = opaque(0)
            first_edge = _set_out(io, tree, work)
            redraw(tables, state, io, env)
            depth, steps, moves, time, weight, descending = 0, 0, 0, 0.0, 1.0, True
            while time < terms.horizon and steps < min(terms.steps_left, _LONGEST):
                before = moves
                for agent in range(len(work.players)):
                    moves += _act(io, tree, work, agent, steps, moves, first_edge)
                if steps < work.traces.shape[1]:
                    work.traces[number, steps] = io.actions[0, terms.seat]
                luck = io.streams[0] ^ io.dice[0]
                over = step(tables, state, io, env)
                io.steps[0] += 1
                steps, elapsed = steps + 1, io.elapsed[0]
                # A step that runs past the horizon counts in part, or short steps would look the cheaper.
                share = weight if time + elapsed <= terms.horizon else weight * (terms.horizon - time) / elapsed
                for agent in span(0, len(work.players)):
                    for part in range(parts):
                        work.gains[depth, work.players[agent].side] += share * io.parts[0, agent, part]
                time += elapsed
                factor = 1.0 if terms.discount == 1 else terms.discount**elapsed
                if over:
                    break
                if descending:
                    work.factors[depth], depth = factor, depth + 1
                    fill(work.gains[depth], 0.0)
                    by_chance = holds_luck or io.streams[0] ^ io.dice[0] != luck
                    descending = _look(io, work, by_chance, depth < DEEPEST and (moves > before or not terms.public))
                else:
                    weight *= factor
            _credit(tree, work, depth, moves)
            if work.traces.shape[1]:
                fill(work.traces[number, steps:], -1)
                seat = work.players[terms.seat]
                work.returns[number], work.drawn[number] = work.gains[0, seat.side], seat.plan

    return kernel(simulate, f"search_{rules.name}")


@rule
def _set_out(io: Buffers, tree: Tree, work: Work) -> Any:
    """Choose the seat's first edge, and copy a world.

    The nth try of each first edge meets the same world and luck, so that chance does not decide between them.
    """
    terms, edge = work.terms, NONE
    seat, turn = work.players[terms.seat], terms.played
    terms.played += 1
    io.dice[0] = scramble(~terms.seed + np.uint64(turn))
    if seat.searches:
        seat.root = visit(
            tree, NONE, np.uint64(terms.seat + 1), work.legal, work.guide[_row(io, work, terms.seat)], True
        )
    if seat.searches and seat.root != NONE:
        edge = choose(tree, tree.nodes[seat.root], _exploration(terms, seat), io.dice, 0)
        turn = signed(tree.edges[edge].plays)
    io.streams[0] = scramble(terms.seed + np.uint64(turn))
    io.dice[0] = scramble(~io.streams[0])
    world = terms.first_world + (below(io.dice, 0, terms.worlds) if terms.worlds > 1 else 0)
    for array in range(len(work.copies)):
        size = work.copies[array, 2]
        copy_bytes(work.copies[array, 0] + world * size, work.copies[array, 1], size)
    for agent in range(len(work.players)):
        player = work.players[agent]
        player.in_tree, player.history = player.searches, agent + 1
        if player.searches and agent != terms.seat and not terms.public:
            player.history = scramble(player.history + _view(io, work, agent))
        if work.plans.shape[2]:
            player.plan = _draw(work.odds[agent], work.odds[agent], io.dice)
    fill(work.gains[0], 0.0)
    return edge


@rule
def _act(io: Buffers, tree: Tree, work: Work, agent: int, steps: int, moves: int, first_edge: Any) -> bool:
    """Set an agent's action, and return whether it is a move in its tree. With nothing legal it waits."""
    player, mask, terms = work.players[agent], io.mask[0, agent], work.terms
    legal, node, edge = _count(mask), NONE, first_edge
    if steps == 0 and agent == terms.seat and first_edge != NONE:
        node = player.root
    elif legal and player.in_tree:
        after = work.moves[moves - 1].edge if moves else NONE
        node = visit(tree, after, player.history, mask, work.guide[_row(io, work, agent)], steps == 0)
        player.root, player.in_tree = node if steps == 0 else player.root, node != NONE
        if node != NONE:
            edge = choose(tree, tree.nodes[node], _exploration(terms, player), io.dice, 0)
    if node != NONE:
        move = work.moves[moves]
        move.node, move.edge, move.agent, move.depth = node, edge, agent, steps
        io.actions[0, agent] = tree.edges[edge].action
        return True
    planned = work.plans[agent, player.plan, steps] if steps < work.plans.shape[2] and not player.searches else -1
    if not legal:
        io.actions[0, agent] = len(mask)
    elif 0 <= planned < len(mask) and mask[planned]:
        io.actions[0, agent] = planned
    elif work.guide.shape[1]:
        io.actions[0, agent] = _draw(work.guide[_row(io, work, agent)], mask, io.dice)
    else:
        io.actions[0, agent] = _nth(mask, below(io.dice, 0, legal))
    return False


@rule
def _look(io: Buffers, work: Work, by_chance: bool, may_go_on: bool) -> bool:
    """Add a step to the agents' histories. Returns whether any is still in its tree.

    Where all is public and nothing was left to chance, the actions tell everything.
    """
    public, seen, any_left = work.terms.public, np.uint64(0), False
    for agent in span(0, len(work.players)):
        player = work.players[agent]
        player.in_tree &= may_go_on
        any_left |= player.in_tree
        word = np.uint64(io.actions[0, agent])
        if may_go_on and (by_chance if public else player.in_tree):
            word += scramble(_view(io, work, agent))
        seen = seen * _MIXER + word
        if not public:
            player.history = scramble(player.history) + word
    for agent in span(0, len(work.players) if public else 0):
        work.players[agent].history = scramble(work.players[agent].history) + seen
    return any_left


@rule
def _credit(tree: Tree, work: Work, depth: int, moves: int) -> None:
    for level in range(depth - 1, -1, -1):
        for side in span(0, len(work.players)):
            work.gains[level, side] += work.factors[level] * work.gains[level + 1, side]
    for number in span(0, moves):
        move = work.moves[number]
        player = work.players[move.agent]
        gain = work.gains[move.depth, player.side]
        player.least, player.most = min(player.least, gain), max(player.most, gain)
        update(tree, tree.nodes[move.node], tree.edges[move.edge], gain, work.terms.memory)


@rule
def _exploration(terms: Any, player: Any) -> float:
    """While all returns are equal, any scale will do."""
    return terms.exploration * (player.most - player.least if player.most > player.least else 1.0)


@rule
def _view(io: Buffers, work: Work, agent: int) -> Any:
    """A hash of what an agent sees. A sum of products can be vectorised, which a chain of mixes cannot."""
    words, mask, total = work.words[agent], io.mask[0, agent], io.keys[0, agent]
    for index in span(0, len(mask)):
        total += np.uint64(mask[index]) * np.uint64(work.salts[index]) << np.uint64(29)
    for index in span(0, len(words)):
        total += np.uint64(words[index]) * np.uint64(work.salts[index]) * np.uint64(3)
    return total


@rule
def _row(io: Buffers, work: Work, agent: int) -> Any:
    return min(io.keys[0, agent], np.uint64(len(work.guide) - 1))


@rule
def _draw(odds: Any, allowed: Any, dice: Streams) -> int:
    total, chosen = 0.0, 0
    for index in span(0, len(odds)):
        total += odds[index] if allowed[index] else 0.0
    left = uniform(dice, 0) * total
    for index in span(0, len(odds)):
        if allowed[index] and left >= 0:
            chosen, left = signed(index), left - odds[index]
    return chosen


@rule
def _count(mask: Any) -> int:
    count = np.int32(0)
    for index in span(0, len(mask)):
        count = np.int32(count + mask[index])
    return signed(count)


@rule
def _nth(mask: Any, left: int) -> int:
    start = 0
    while start + _BLOCK < len(mask):
        count = _count(mask[start : start + _BLOCK])
        if count > left:
            break
        start, left = start + _BLOCK, left - count
    chosen = start
    for index in span(start, min(start + _BLOCK, len(mask))):
        left -= mask[index]
        chosen += left >= 0
    return chosen
