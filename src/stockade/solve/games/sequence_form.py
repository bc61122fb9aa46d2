"""The sequence form: a sparse matrix of payoffs between the players' sequences, and exact best responses on it.

A behaviour holds each sequence's probability at its information set. A plan holds the product along the sequence.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from stockade.core.compile import kernel, rule
from stockade.core.loops import signed, span
from stockade.solve.games.tree import Floats, Indices, TreeBuilder

Pair = tuple[Floats, Floats]


class Side(NamedTuple):
    """A player's information sets, and its payoffs in compressed rows: its own sequences by the other's."""

    first: Indices
    parent: Indices
    row: Indices
    column: Indices
    payoff: Floats


class Bounds(NamedTuple):
    """The first player's payoff under a pair of strategies, and when one or the other player answers best."""

    value: float
    lower: float
    upper: float
    exploitability: float


class SequenceForm:
    """A game that has been read and checked. Its payoffs are held less `middle`, so that an offset costs no digits."""

    def __init__(self, built: TreeBuilder) -> None:
        self.name, self.players, self.sets = built.name, built.players, built.sets
        tree, ends = built.arrays()
        self.spread = float(np.ptp(ends.payoff))
        self.middle = float(ends.payoff.min()) + self.spread / 2
        self.tree = tree._replace(payoff=tree.payoff - self.middle)
        self.sizes = (self.sets[0].first[-1], self.sets[1].first[-1])
        self.matrix = sparse.csr_array((ends.reach * (ends.payoff - self.middle), tuple(ends.sequences.T)), self.sizes)
        self.matrix.eliminate_zeros()
        self.sides = (self._side(0, self.matrix), self._side(1, -self.matrix.T.tocsr()))

    @property
    def work(self) -> int:
        """What one pass for both players costs, in entries of the matrix."""
        return int(2 * self.matrix.nnz + 8 * sum(self.sizes))

    def zeros(self) -> Pair:
        return np.zeros(self.sizes[0]), np.zeros(self.sizes[1])

    def behaviours(self, weights: Pair) -> Pair:
        """In proportion to the positive weights at each information set, and uniform where there is none."""
        behaviours = self.zeros()
        for side, given, behaviour in zip(self.sides, weights, behaviours, strict=True):
            _normalise(side, given, behaviour)
        return behaviours

    def plans(self, behaviours: Pair) -> Pair:
        plans = self.zeros()
        for side, behaviour, plan in zip(self.sides, behaviours, plans, strict=True):
            _realise(side, behaviour, plan)
        return plans

    def best_responses(self, behaviours: Pair) -> tuple[Bounds, Pair]:
        """Also each player's pure best response to the other, as a behaviour."""
        plans, values, answers = self.plans(behaviours), self.zeros(), self.zeros()
        value = _answer(self.sides[0], plans[0], plans[1], values[0], answers[0])
        _answer(self.sides[1], plans[1], plans[0], values[1], answers[1])
        lower, upper = min(-float(values[1][0]), value), max(float(values[0][0]), value)  # in case of rounding
        return Bounds(self.middle + value, self.middle + lower, self.middle + upper, (upper - lower) / 2), answers

    def _side(self, player: int, matrix: sparse.csr_array) -> Side:
        indices = (self.sets[player].first, self.sets[player].parent, matrix.indptr, matrix.indices)
        first, parent, row, column = (np.array(each, np.uint32) for each in indices)
        return Side(first, parent, row, column, matrix.data)


@rule
def match(weights: Floats, behaviour: Floats, start: int, stop: int) -> None:
    """Regret matching at one information set. The two arrays may be the same."""
    total = 0.0
    for sequence in span(start, stop):
        total += max(weights[sequence], 0.0)
    for sequence in span(start, stop):
        behaviour[sequence] = max(weights[sequence], 0.0) / total if total > 0 else 1.0 / (stop - start)


@rule
def realise(side: Side, behaviour: Floats, plan: Floats) -> None:
    plan[0] = 1.0
    for at in range(len(side.parent)):
        reach = plan[side.parent[at]]
        for sequence in span(side.first[at], side.first[at + 1]):
            plan[sequence] = reach * behaviour[sequence]


@rule
def end_values(side: Side, other_plan: Floats, values: Floats) -> None:
    """What each sequence earns from the plays that end with it."""
    for sequence in range(len(values)):
        total = 0.0
        for entry in span(side.row[sequence], side.row[sequence + 1]):
            total += side.payoff[entry] * other_plan[side.column[entry]]
        values[sequence] = total


@kernel
def _normalise(side: Side, weights: Floats, behaviour: Floats) -> None:
    for at in range(len(side.parent)):
        match(weights, behaviour, side.first[at], side.first[at + 1])


@kernel
def _realise(side: Side, behaviour: Floats, plan: Floats) -> None:
    realise(side, behaviour, plan)


@kernel
def _answer(side: Side, plan: Floats, other_plan: Floats, values: Floats, answer: Floats) -> float:
    """Returns what `plan` earns, and leaves in `values[0]` what the best response earns."""
    end_values(side, other_plan, values)
    earned = 0.0
    for sequence in range(len(values)):
        earned += plan[sequence] * values[sequence]
    for at in range(len(side.parent) - 1, -1, -1):
        best = signed(side.first[at])
        for sequence in span(side.first[at], side.first[at + 1]):
            if values[sequence] > values[best]:
                best = signed(sequence)
        answer[best] = 1.0
        values[side.parent[at]] += values[best]
    return earned
