"""Monte Carlo CFR on the tree. An iteration is one sample for each player in turn.

The other player's moves are drawn from its strategy, so that is where its average is kept.
"""

from typing import NamedTuple

import numpy as np

from stockade.core.compile import kernel, rule
from stockade.core.loops import signed, span
from stockade.core.streams import Streams, seeded_streams, uniform
from stockade.solve.games.sequence_form import Pair, SequenceForm, match
from stockade.solve.games.tree import CHANCE, END, Floats, Indices, Tree

SAMPLERS = ("external-mccfr", "mccfr", "vr-mccfr")

_EXPLORATION = 0.6  # the share of the updated player's moves that outcome sampling draws uniformly
_BASELINE_RATE = 0.5
_VISIT_WORK = 40  # what a visit to a node costs, in entries of the sequence form's matrix


class _Memory(NamedTuple):
    # The first player's sequences, then the second's. In `shares`, the probabilities of chance's moves follow.
    regrets: Floats
    totals: Floats
    shares: Floats
    # These have an entry for each node. Values are the first player's.
    start: Indices  # where its moves are in the arrays above
    values: Floats  # external sampling's latest estimate; outcome sampling's baseline
    visited: Indices
    drawn: Floats  # for each node of `visited`, the probability with which it was drawn
    streams: Streams


class Sampler:
    def __init__(self, game: SequenceForm, method: str, seed: int) -> None:
        self.game, self.method = game, method
        self.iterations = self.work = 0
        tree, nodes, sequences = game.tree, len(game.tree.mover), sum(game.sizes)
        start = np.where(tree.mover == CHANCE, sequences + tree.child, tree.sequence)
        start[tree.mover == 1] += game.sizes[0]
        self._memory = _Memory(
            regrets=np.zeros(sequences),
            totals=np.zeros(sequences),
            shares=np.concatenate([*game.behaviours(game.zeros()), tree.probability]),
            start=start,
            values=np.zeros(nodes),
            visited=np.zeros(nodes, np.uint32),
            drawn=np.zeros(nodes),
            streams=seeded_streams([seed]),
        )

    def advance(self, iterations: int) -> None:
        if self.method == "external-mccfr":
            visits = _sample_externally(self.game.tree, self._memory, iterations)
        else:
            rate = _BASELINE_RATE if self.method == "vr-mccfr" else 0.0
            visits = _sample_outcomes(self.game.tree, self._memory, rate, iterations)
        self.iterations += iterations
        self.work += _VISIT_WORK * visits

    def average(self) -> Pair:
        first, second = np.split(self._memory.totals, self.game.sizes[:1])
        return self.game.behaviours((first, second))


@rule
def _draw(tree: Tree, memory: _Memory, node: int, exploration: float) -> tuple[int, float]:
    """A child and its probability, which is never 0, however the shares round."""
    left, move, drawn = uniform(memory.streams, 0), 0, 1.0
    for option in range(signed(tree.width[node])):
        share = (1.0 - exploration) * memory.shares[memory.start[node] + option] + exploration / tree.width[node]
        if share > 0:
            move, drawn = option, share
            left -= share
            if left < 0:
                break
    return tree.child[node] + move, drawn


@rule
def _accumulate(tree: Tree, memory: _Memory, node: int, weight: float) -> None:
    for sequence in span(memory.start[node], memory.start[node] + tree.width[node]):
        memory.totals[sequence] += weight * memory.shares[sequence]


@rule
def _back_up(tree: Tree, memory: _Memory, node: int, player: int, weight: float) -> float:
    """A node's value from its children's `values`. If it is the player's, its regrets grow by `weight`."""
    start, child, width = signed(memory.start[node]), signed(tree.child[node]), signed(tree.width[node])
    expected = 0.0
    for move in range(width):
        expected += memory.shares[start + move] * memory.values[child + move]
    if tree.mover[node] == player:
        for move in range(width):
            memory.regrets[start + move] += (1 - 2 * player) * weight * (memory.values[child + move] - expected)
        match(memory.regrets, memory.shares, start, start + width)
    return expected


@kernel
def _sample_externally(tree: Tree, memory: _Memory, iterations: int) -> int:
    """Try every move of one player, and draw the rest. A queue stands in for recursion."""
    visited, values, visits = memory.visited, memory.values, 0
    for turn in range(2 * iterations):
        player, head, tail = turn % 2, 0, 1
        while head < tail:
            node = signed(visited[head])
            head += 1
            mover = signed(tree.mover[node])
            if mover == player:
                for move in range(signed(tree.width[node])):
                    visited[tail] = tree.child[node] + move
                    tail += 1
            elif mover != END:
                visited[tail] = _draw(tree, memory, node, 0.0)[0]
                tail += 1
                if mover != CHANCE:
                    _accumulate(tree, memory, node, 1.0)
        visits += tail
        # Going back, `tail` passes over the children of each node in turn.
        for position in range(head - 1, -1, -1):
            node = signed(visited[position])
            if tree.mover[node] == END:
                values[node] = tree.payoff[node]
            elif tree.mover[node] == player:
                tail -= signed(tree.width[node])
                values[node] = _back_up(tree, memory, node, player, 1.0)
            else:
                tail -= 1
                values[node] = values[visited[tail]]
    return visits


@kernel
def _sample_outcomes(tree: Tree, memory: _Memory, rate: float, iterations: int) -> int:
    """Draw one play. Moves not drawn count at their baseline, a running mean for each node that stays 0 at rate 0."""
    visited, baselines, visits = memory.visited, memory.values, 0
    for turn in range(2 * iterations):
        # The others' probabilities cancel between reaching a node and drawing it, which leaves 1 / the player's own.
        player, node, depth, weight = turn % 2, 0, 0, 1.0
        while tree.mover[node] != END:
            mover = signed(tree.mover[node])
            child, drawn = _draw(tree, memory, node, _EXPLORATION if mover == player else 0.0)
            if mover == player:
                weight /= drawn
            elif mover != CHANCE:
                _accumulate(tree, memory, node, weight)
            node, depth = child, depth + 1
            visited[depth], memory.drawn[depth] = node, drawn
        visits += depth + 1
        value = tree.payoff[node]
        for position in range(depth, 0, -1):
            node, child, drawn = signed(visited[position - 1]), signed(visited[position]), memory.drawn[position]
            if tree.mover[node] == player:
                weight *= drawn
            baseline, surprise = baselines[child], value - baselines[child]
            baselines[child] = baseline + surprise / drawn  # the unbiased estimate, for this one backup
            value = _back_up(tree, memory, node, player, weight)
            baselines[child] = baseline + rate * surprise
    return visits
