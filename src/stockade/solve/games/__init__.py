"""Two-player constant-sum games of imperfect information."""

from stockade.solve.games.classics import Kuhn, Leduc, LiarsDice
from stockade.solve.games.protocol import Chance, Decision, End, Game
from stockade.solve.games.security import FlipIt, Inspection, PeriodicFlipIt, RepeatedMatrix
from stockade.solve.games.solving import METHODS, Solution, load_game, solve_game
from stockade.solve.games.strategies import Score, score

__all__ = [
    "METHODS",
    "Chance",
    "Decision",
    "End",
    "FlipIt",
    "Game",
    "Inspection",
    "Kuhn",
    "Leduc",
    "LiarsDice",
    "PeriodicFlipIt",
    "RepeatedMatrix",
    "Score",
    "Solution",
    "load_game",
    "score",
    "solve_game",
]
