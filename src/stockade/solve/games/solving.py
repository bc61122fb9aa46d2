"""From any source of a game to an equilibrium."""

import os
from dataclasses import dataclass
from pathlib import Path

from stockade.core.errors import InputError, amount, one_of, quote, whole_number
from stockade.core.progress import Progress, silent
from stockade.solve.games.classics import BUILT_IN
from stockade.solve.games.efg import read_efg
from stockade.solve.games.linear_program import solve_program
from stockade.solve.games.protocol import Game
from stockade.solve.games.regret import VARIANTS, RegretMinimiser
from stockade.solve.games.sampling import SAMPLERS, Sampler
from stockade.solve.games.sequence_form import Pair, SequenceForm
from stockade.solve.games.spiel import SpielGame
from stockade.solve.games.strategies import Strategy, named
from stockade.solve.games.tree import MAX_NODES
from stockade.solve.games.walk import walk

METHODS = ("auto", "lp", *VARIANTS, *SAMPLERS)

# Work is counted in entries of the payoff matrix, so that a slow machine gives the same answer.
_SMALL = 100_000  # the work of one iteration, up to which the linear program is the default
_BUDGET = 20_000_000_000
_STRIDE = 200_000_000  # between chances to report progress or be interrupted
# Default targets, as shares of the spread of payoffs.
_TARGET, _SAMPLED_TARGET = 1e-5, 1e-3


@dataclass(frozen=True)
class Solution:
    """Payoffs are the first player's. The game's true value lies between `lower` and `upper`."""

    game: str
    players: tuple[str, str]
    nodes: int
    information_sets: list[int]
    method: str
    iterations: int
    target: float | None
    value: float
    lower: float
    upper: float
    exploitability: float
    strategies: list[Strategy]


def load_game(source: object, *, max_nodes: int = MAX_NODES) -> SequenceForm:
    """Read and check an `.efg` file, a built-in name, a `Game`, or a game of OpenSpiel's. A file wins over a name."""
    max_nodes = whole_number("max_nodes", max_nodes, 1, 2**31 - 1)
    if isinstance(source, SequenceForm):
        return source
    if isinstance(source, str) and source in BUILT_IN and not Path(source).is_file():
        source = BUILT_IN[source]()
    if isinstance(source, str | os.PathLike):
        return SequenceForm(read_efg(Path(source), max_nodes))
    if hasattr(source, "new_initial_state"):
        source = SpielGame(source)
    if isinstance(source, type) or not isinstance(source, Game):
        raise InputError(
            f"{quote(repr(source))} is not a game. Give the path of an .efg file, a game of OpenSpiel's, "
            "or an object with the methods start, node and after."
        )
    return SequenceForm(walk(source, max_nodes))


def solve_game(
    source: object,
    *,
    method: str = "auto",
    target: float | None = None,
    iterations: int | None = None,
    seed: int = 0,
    max_nodes: int = MAX_NODES,
    progress: Progress = silent,
) -> Solution:
    """Find an equilibrium of a two-player constant-sum game, from anything that `load_game` takes.

    It stops at exploitability `target` or after `iterations`, whichever comes first. Without `iterations` a fixed
    amount of work is the limit, and without either the target is a small share of the spread of payoffs.
    """
    one_of("method", method, METHODS)
    seed = whole_number("seed", seed, 0)
    target = None if target is None else amount("target", target)
    if iterations is not None:
        iterations = whole_number("iterations", iterations, 1, 10**15)
        if method == "lp":
            raise InputError("The method lp does not iterate. Leave out iterations, or choose another method.")
    game = load_game(source, max_nodes=max_nodes)
    if target is None and iterations is None:
        target = game.spread * (_SAMPLED_TARGET if method in SAMPLERS else _TARGET)

    if method == "lp" or (method == "auto" and iterations is None and game.work <= _SMALL):
        if behaviours := solve_program(game):
            exact = _solution(game, behaviours, "lp", 0, target)
            # The program's tolerances can lose rare plays, which CFR keeps.
            if method == "lp" or exact.exploitability <= max(target or 0.0, 1e-12 * game.spread):
                return exact
        elif method == "lp":
            raise InputError("The linear program failed on this game's numbers. Use the method dcfr.")
    method = "dcfr" if method == "auto" else method
    solver = Sampler(game, method, seed) if method in SAMPLERS else RegretMinimiser(game, VARIANTS[method])
    _run(solver, target, iterations, progress)
    return _solution(game, solver.average(), method, solver.iterations, target)


def _run(solver: RegretMinimiser | Sampler, target: float | None, iterations: int | None, progress: Progress) -> None:
    game, stride = solver.game, 1
    while True:
        solver.advance(stride)
        cost = solver.work // solver.iterations
        limit = iterations or _BUDGET // cost
        if solver.iterations >= limit:
            return
        if target is not None and game.best_responses(solver.average())[0].exploitability <= target:
            return
        progress("Iterating", solver.iterations, limit)
        # Checks take a small share of the work, and the target is overshot by a twentieth at most.
        stride = max(min(solver.iterations // 20, _STRIDE // cost), 10 * game.work // cost, 1)
        stride = min(stride, limit - solver.iterations)


def _solution(game: SequenceForm, behaviours: Pair, method: str, iterations: int, target: float | None) -> Solution:
    sizes = len(game.tree.mover), [len(sets.parent) for sets in game.sets]
    bounds = game.best_responses(behaviours)[0]
    return Solution(game.name, game.players, *sizes, method, iterations, target, *bounds, named(game, behaviours))
