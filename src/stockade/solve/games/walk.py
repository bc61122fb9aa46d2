"""Lists the tree of a game that is written in Python."""

import bisect
import itertools
import random
from collections.abc import Iterator, Sequence
from typing import Any

from stockade.core.errors import InputError, quote
from stockade.solve.games.protocol import Chance, Decision, End, Game, Node
from stockade.solve.games.tree import MAX_DEPTH, TOO_DEEP, TreeBuilder, too_large

_SAMPLE = 128  # nodes of each depth, for the estimate of size
_DOUBT = 2  # An estimate must pass the limit by this factor. Nearer to it, the count decides.


def walk(game: Game, max_nodes: int) -> TreeBuilder:
    _refuse_if_vast(game, max_nodes)
    builder = TreeBuilder(max_nodes)
    builder.name = str(getattr(game, "name", type(game).__name__))
    builder.players = getattr(game, "players", builder.players)
    states: list[Any] = [game.start()]
    untried: list[Iterator[Any]] = []
    path: list[Any] = []
    while True:
        node = game.node(states[-1])
        try:
            untried.append(iter(_actions(node)))
            _add(builder, node)
        except InputError as error:
            where = f"After the moves {quote(' '.join(map(str, path)))}" if path else "At the start"
            raise InputError(f"{where}: {error.cause}") from None
        if builder.complete:
            return builder
        while (action := next(untried[-1], untried)) is untried:  # None may be an action.
            del untried[-1], states[-1], path[-1]
        path.append(action)
        states.append(game.after(states[-1], action))


def _actions(node: Node) -> Sequence[Any]:
    if isinstance(node, End):
        return ()
    if isinstance(node, Decision):
        return node.actions
    if isinstance(node, Chance):
        return list(node.probabilities)
    raise InputError(f"A game's node() must return a Decision, a Chance or an End, not {quote(repr(node))}.")


def _add(builder: TreeBuilder, node: Node) -> None:
    if isinstance(node, End):
        first = _number(node.first)
        builder.pay(first, -first if node.second is None else _number(node.second))
        builder.end()
    elif isinstance(node, Chance):
        builder.chance([_number(each) for each in node.probabilities.values()])
    elif node.player in (0, 1):
        builder.decision(int(node.player), str(node.information), tuple(map(str, node.actions)))
    else:
        raise InputError(f"The player must be 0 or 1, not {node.player!r}. Only games of two players can be solved.")


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"A payoff or probability must be a number, not {quote(repr(value))}.") from None


def _refuse_if_vast(game: Game, max_nodes: int) -> None:
    """Estimate the size from a sample of each depth, since counting up to the limit would take many seconds."""
    draws = random.Random(0)
    states, total, level = [game.start()], 1.0, 1.0
    for _ in range(MAX_DEPTH + 1):
        actions = [_actions(game.node(state)) for state in states]
        starts = [0, *itertools.accumulate(map(len, actions))]
        if not starts[-1]:
            return
        level *= starts[-1] / len(states)
        total += level
        if total > _DOUBT * max_nodes:
            raise InputError(too_large(f"by estimate over {int(float(f'{total:.1e}')):,}", max_nodes))
        picks = draws.sample(range(starts[-1]), min(starts[-1], _SAMPLE))
        owners = [bisect.bisect(starts, pick) - 1 for pick in picks]
        states = [
            game.after(states[at], actions[at][pick - starts[at]]) for at, pick in zip(owners, picks, strict=True)
        ]
    raise InputError(TOO_DEEP)
