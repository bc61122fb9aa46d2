"""A game's tree in flat arrays, checked node by node as it is read."""

import math
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.errors import InputError, listing, quote

Floats = NDArray[np.float64]
Indices = NDArray[np.uint32]

CHANCE, END = 2, 3  # movers, after players 0 and 1
MAX_NODES = 5_000_000
MAX_CHARACTERS = 500_000_000  # in the names of information sets, which grow with the depth of most games
MAX_DEPTH = 10_000
MAX_PAYOFF = 1e15
ROUNDING = 1e-5  # Probabilities are often saved with six decimals.


@dataclass
class InformationSets:
    """One player's. A sequence is an action at one of them, and sequence 0 stands for no action yet.

    Set `i` owns the sequences from `first[i]` up to `first[i + 1]`, and follows the earlier sequence `parent[i]`.
    """

    numbers: dict[str, int] = field(default_factory=dict)
    actions: list[tuple[str, ...]] = field(default_factory=list)
    first: list[int] = field(default_factory=lambda: [1])
    parent: list[int] = field(default_factory=list)


class Tree(NamedTuple):
    """Each array has an entry for each node. The root is node 0, and the children of a node are neighbours."""

    mover: NDArray[np.uint8]
    child: Indices  # the first
    width: Indices  # how many children
    sequence: Indices  # of a decision's first action
    probability: Floats  # of chance's move to this node
    payoff: Floats  # the first player's, at an end


class Ends(NamedTuple):
    """For each end: the players' last sequences, (ends, 2); chance's share of reaching it; and the first's payoff."""

    sequences: Indices
    reach: Floats
    payoff: Floats


# Where a node goes: its parent, the probability of the last move and of all chance's moves, and both last sequences.
_Slot = tuple[int, float, float, int, int]


def too_large(size: str, limit: int) -> str:
    return (
        f"The game is too large for memory: it has {size} nodes, and the limit is {limit:,}. "
        "Make it smaller, or raise max_nodes (--max-nodes) if there is 1 GB for each two million."
    )


TOO_DEEP = f"The game is too deep: a play lasts more than {MAX_DEPTH:,} moves. Make every play end sooner."


class TreeBuilder:
    """Takes each node before its subtrees, and refuses the first one that makes the game unsolvable.

    A `place` is the reader's own mark of a node. Only for a refusal is it turned into a line, by `line_of`.
    """

    def __init__(self, max_nodes: int, file: str | None = None, line_of: Callable[[int], int] | None = None) -> None:
        self.name, self.players = "Game", ("Player 1", "Player 2")
        self.sets = (InformationSets(), InformationSets())
        self.place = 0
        self._max_nodes, self._file, self._line_of = max_nodes, file, line_of
        self._slot: _Slot | None = (-1, 1.0, 1.0, 0, 0)
        self._open: list[tuple[Iterator[_Slot], tuple[float, float]]] = []
        self._paid, self._largest = (0.0, 0.0), 0.0
        self._first_end: tuple[float, int] | None = None
        self._set_places = (array("q"), array("q"))
        self._promised, self._characters_left = 1, MAX_CHARACTERS * max(1, max_nodes / MAX_NODES)
        self._nodes, self._probabilities = array("q"), array("d")
        self._end_sequences, self._end_numbers = array("q"), array("d")

    @property
    def complete(self) -> bool:
        return self._slot is None

    def refusal(self, cause: str) -> InputError:
        return InputError(cause, file=self._file, line=self._line_of(self.place) if self._line_of else None)

    def pay(self, first: float, second: float) -> None:
        """Add to the payoffs of every play through the next node."""
        if not (abs(first) <= MAX_PAYOFF and abs(second) <= MAX_PAYOFF):
            raise self.refusal(f"Payoffs must be numbers between -1e15 and 1e15, not {first:g} and {second:g}.")
        self._paid = (self._paid[0] + first, self._paid[1] + second)
        self._largest = max(self._largest, abs(first), abs(second))

    def decision(self, player: int, information: str, actions: tuple[str, ...]) -> None:
        assert self._slot
        _, _, reach, *last = self._slot
        sets = self.sets[player]
        number = sets.numbers.setdefault(information, len(sets.parent))
        if number == len(sets.parent):
            sets.actions.append(actions)
            sets.first.append(sets.first[-1] + len(actions))
            sets.parent.append(last[player])
            self._set_places[player].append(self.place)
            self._characters_left -= len(information)
            if self._characters_left < 0:
                raise self.refusal(
                    "The game is too large for memory: the names of its information sets are too long. "
                    "Shorten them, make the game smaller, or raise max_nodes (--max-nodes)."
                )
        elif sets.actions[number] != actions or sets.parent[number] != last[player]:
            raise self._mismatch(player, information, actions)
        own = range(sets.first[number], sets.first[number + 1])
        node = self._add(player, len(own), own.start)
        if player == 0:
            self._descend((node, 1.0, reach, sequence, last[1]) for sequence in own)
        else:
            self._descend((node, 1.0, reach, last[0], sequence) for sequence in own)

    def chance(self, probabilities: Sequence[float], typed: Sequence[str] = ()) -> None:
        assert self._slot
        _, _, reach, first, second = self._slot
        node = self._add(CHANCE, len(probabilities), 0)
        total = math.fsum(probabilities) if all(0 <= each <= 1e15 for each in probabilities) else None
        if total is None or abs(total - 1) > ROUNDING:
            shown = listing(each[:40] for each in typed or map(str, probabilities))
            if total is None:
                raise self.refusal(f"Probabilities must be from 0 to 1, not {shown}.")
            raise self.refusal(
                f"The probabilities {shown} do not sum to 1, but to {total:.9g}. "
                "Correct them, with fractions such as 1/3 where decimals are not exact."
            )
        self._descend((node, each / total, reach * each / total, first, second) for each in probabilities)

    def end(self) -> None:
        assert self._slot
        first, second = self._paid
        total, place = self._first_end = self._first_end or (first + second, self.place)
        if abs(first + second - total) > 1e-12 * self._largest:
            raise self.refusal(
                f"The game is not constant-sum: the payoffs {first:.15g} and {second:.15g} add up to "
                f"{first + second:.15g}, but those of the first play{self._on_line(place)} to {total:.15g}. "
                "Only zero-sum and constant-sum games can be solved, so make every total the same."
            )
        self._end_sequences.extend(self._slot[3:])
        self._end_numbers.extend((self._slot[2], first))
        self._add(END, 0, 0)
        self._advance()

    def arrays(self) -> tuple[Tree, Ends]:
        parent, mover, width, sequence = np.array(self._nodes).reshape(-1, 4).T
        reach, end_payoff = np.array(self._end_numbers).reshape(-1, 2).T
        payoff = np.zeros(len(mover))
        payoff[mover == END] = end_payoff
        # Sorted by parent, siblings are neighbours, and their families come in the order in which parents were read.
        order, child = np.argsort(parent, kind="stable"), 1 + np.cumsum(width) - width
        tree = Tree(
            mover[order].astype(np.uint8),
            child[order].astype(np.uint32),
            width[order].astype(np.uint32),
            sequence[order].astype(np.uint32),
            np.array(self._probabilities)[order],
            payoff[order],
        )
        return tree, Ends(np.array(self._end_sequences, np.uint32).reshape(-1, 2), reach, end_payoff)

    def _add(self, mover: int, width: int, sequence: int) -> int:
        assert self._slot
        if not width and mover != END:
            raise self.refusal("A node has no actions. Give it one, or make it an end of the game.")
        self._promised += width
        if self._promised > self._max_nodes:
            raise self.refusal(too_large(f"at least {self._promised:,}", self._max_nodes))
        self._nodes.extend((self._slot[0], mover, width, sequence))
        self._probabilities.append(self._slot[1])
        return len(self._probabilities) - 1

    def _descend(self, slots: Iterator[_Slot]) -> None:
        if len(self._open) == MAX_DEPTH:
            raise self.refusal(TOO_DEEP)
        self._open.append((slots, self._paid))
        self._advance()

    def _advance(self) -> None:
        self._slot = None
        while self._open:
            slots, self._paid = self._open[-1]
            self._slot = next(slots, None)
            if self._slot:
                return
            self._open.pop()

    def _on_line(self, place: int) -> str:
        return f" (line {self._line_of(place)})" if self._line_of else ""

    def _mismatch(self, player: int, information: str, actions: tuple[str, ...]) -> InputError:
        number = self.sets[player].numbers[information]
        known, before = self.sets[player].actions[number], self._on_line(self._set_places[player][number])
        subject = f"information set {quote(information)} of {quote(self.players[player])}"
        if known != actions:
            return self.refusal(
                f"The {subject} has the actions {listing(map(quote, actions))}, but at its first node{before} "
                f"{listing(map(quote, known))}. Give all its nodes the same actions, in the same order."
            )
        return self.refusal(
            f"The game lacks perfect recall: the player reaches {subject} after other moves or knowledge of its own "
            f"than at the set's first node{before}. Split the set, so that no player forgets what it did or knew."
        )
