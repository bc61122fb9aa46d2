"""Games of simultaneous moves: the second player moves without seeing what the first has just done."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stockade.core.errors import InputError, amount, quote, whole_number
from stockade.solve.games.protocol import Decision, End, Node

_Moves = tuple[Any, ...]
_Inspected = tuple[int, tuple[int, ...], _Moves]  # the period, those inspected before it, and the moves in it


class _Simultaneous:
    """A state is the moves so far, the first player's and the second's in turn."""

    def start(self) -> _Moves:
        return ()

    def after(self, state: _Moves, action: Any) -> _Moves:
        return (*state, action)


def _rounds(moves: _Moves) -> list[tuple[Any, Any]]:
    """The rounds that both players have finished."""
    return list(zip(moves[::2], moves[1::2], strict=False))


class RepeatedMatrix(_Simultaneous):
    """The first player picks a row and earns the entry, summed over the rounds. Both see each finished round."""

    name, players = "Repeated matrix game", ("Row", "Column")

    def __init__(self, payoffs: ArrayLike, rounds: int = 1) -> None:
        self.rounds = whole_number("rounds", rounds, 1)
        try:
            self.payoffs = np.array(payoffs, np.float64)
        except (TypeError, ValueError):
            self.payoffs = np.empty(0)
        if self.payoffs.ndim != 2 or not self.payoffs.size:
            raise InputError(f"payoffs must be rows of numbers, all of one length, not {quote(payoffs)}.")

    def node(self, state: _Moves) -> Node:
        played, player = _rounds(state), len(state) % 2
        if len(played) == self.rounds:
            return End(sum(self.payoffs[cell] for cell in played))
        seen = " ".join(f"{row},{column}" for row, column in played)
        return Decision(player, seen or "start", range(self.payoffs.shape[player]))


class Inspection:
    """Dresher's game. A violation earns the inspector 1 in a period that it inspects, and -1 in any other.

    A violation ends the game, and none earns 0. The violator sees each inspection afterwards.
    """

    name, players = "Inspection game", ("Inspector", "Violator")

    def __init__(self, periods: int, inspections: int) -> None:
        self.periods = whole_number("periods", periods, 1)
        self.inspections = whole_number("inspections", inspections, 0, periods)

    def start(self) -> _Inspected:
        return 1, (), ()

    def node(self, state: _Inspected) -> Node:
        period, inspected, moves = state
        if len(moves) == 2:
            return End(1 if moves[0] == "inspect" else -1)
        if period > self.periods:
            return End(0)
        seen = f"period {period}" + "".join(f", inspected {each}" for each in inspected)
        if moves:
            return Decision(1, seen, ("comply", "violate"))
        return Decision(0, seen, ("wait", "inspect") if len(inspected) < self.inspections else ("wait",))

    def after(self, state: _Inspected, action: str) -> _Inspected:
        period, inspected, moves = state
        if action == "comply":
            return period + 1, (*inspected, period) if moves[0] == "inspect" else inspected, ()
        return period, inspected, (*moves, action)


class _Takeover(_Simultaneous):
    """A player of FlipIt earns its share of the time in control, less its cost times its rate of moves.

    That is not constant-sum. Crediting each player with the other's costs makes it so, and changes no best response,
    because neither sees the other's moves, and so neither can affect them.
    """

    players = ("Defender", "Attacker")

    def __init__(self, costs: Sequence[float]) -> None:
        if not isinstance(costs, Sequence) or len(costs) != 2:
            raise InputError(f"costs must be the defender's and the attacker's cost of a move, not {quote(costs)}.")
        self.costs = (amount("A cost", costs[0]), amount("A cost", costs[1]))

    def _end(self, share: float, defender_rate: float, attacker_rate: float) -> End:
        first = share - self.costs[0] * defender_rate + self.costs[1] * attacker_rate
        return End(first, 1 - first)


class FlipIt(_Takeover):
    """In each tick, either player may pay to take control. The defender starts with it, and wins ties.

    Neither learns anything during play, so each may follow any schedule but cannot adapt.
    """

    def __init__(self, ticks: int, costs: Sequence[float]) -> None:
        super().__init__(costs)
        self.ticks = whole_number("ticks", ticks, 1)

    def node(self, state: _Moves) -> Node:
        if len(state) < 2 * self.ticks:
            player = len(state) % 2
            return Decision(player, " ".join(state[player::2]) or "start", ("wait", "flip"))
        holds, held = True, 0
        for defender, attacker in _rounds(state):
            holds = defender == "flip" or (holds and attacker != "flip")
            held += holds
        return self._end(held / self.ticks, *(state[player::2].count("flip") / self.ticks for player in (0, 1)))


class PeriodicFlipIt(_Takeover):
    """Each player picks one of `rates`, and moves at that rate for ever, with a random phase."""

    name = "Periodic FlipIt"

    def __init__(self, rates: Sequence[float], costs: Sequence[float]) -> None:
        super().__init__(costs)
        self.rates = sorted({amount("A rate", rate) for rate in rates})

    def node(self, state: _Moves) -> Node:
        if len(state) < 2:
            return Decision(len(state), "rate", self.rates)
        return self._end(_share(*state), *state)

    def payoffs(self, strategies: Sequence[Mapping[str, Mapping[str, float]]]) -> tuple[float, float]:
        """What each player earns in FlipIt itself, with no credit for the other's costs."""
        first, second = (np.array([each["rate"].get(str(rate), 0.0) for rate in self.rates]) for each in strategies)
        share = first @ np.array([[_share(own, other) for other in self.rates] for own in self.rates]) @ second
        spent = self.costs[0] * (first @ self.rates), self.costs[1] * (second @ self.rates)
        return float(share - spent[0]), float(1 - share - spent[1])


def _share(defender: float, attacker: float) -> float:
    """The defender's share of the time, at these rates."""
    if attacker > defender:
        return defender / (2 * attacker)
    return 1 - attacker / (2 * defender) if attacker else 1.0
