"""The compact detection game: a few periods, on a few beats."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.solve.games.protocol import Chance, Decision, End, Node
from stockade.solve.games.strategies import Strategy

Context = tuple[int, ...]  # signals and inspections in turn, ending with a signal
_State = tuple[Sequence[int] | None, Context, float, float]  # the route, the history, the chance unseen and the loss


@dataclass(frozen=True)
class Detection:
    """The intruder picks its beat for each period unseen, and keeps a foothold in each that it has entered.

    In a period the defender hears one beat's alarm or none, and then inspects a beat. It loses the worth of the
    intruder's best foothold for each period that ends with the intruder unfound. Signal number `beats` is silence.
    """

    worth: Sequence[float]  # of each beat
    found_blind: Sequence[float]  # the chance that an inspection finds a foothold which has raised no alarm
    false_alarms: Sequence[float]  # the chance of each in a period without a true one; at most 1 in all
    moves: Sequence[tuple[int, int]]
    found_alarmed: float = 0.9
    heard_moving: float = 0.5
    heard_still: float = 0.05
    periods: int = 3
    name = "Detection"
    players = ("Defender", "Intruder")

    def start(self) -> _State:
        return None, (), 1.0, 0.0

    def node(self, state: _State) -> Node:
        route, history, _, loss = state
        if route is None:
            still = [(beat,) * self.periods for beat in range(len(self.worth))]
            moving = [(a,) * at + (b,) * (self.periods - at) for a, b in self.moves for at in range(1, self.periods)]
            return Decision(1, "start", still + moving)
        if len(history) == 2 * self.periods:
            return End(-loss)
        if len(history) % 2:
            return Decision(0, str(history), range(len(self.worth)))
        odds = {signal: sum(self._odds(route, len(history) // 2, signal)) for signal in range(len(self.worth) + 1)}
        return Chance({signal: each for signal, each in odds.items() if each > 0})

    def after(self, state: _State, action: Any) -> _State:
        route, history, unseen, loss = state
        if route is None:
            return action, history, unseen, loss
        if len(history) % 2:
            # Play goes on only if nothing was found, so being found needs no node of its own.
            held = route[: len(history) // 2 + 1]
            if action in held:
                true, false = self._odds(route, len(history) // 2, history[-1])
                alarmed = true / (true + false) * (action == history[-1])
                unseen *= 1 - alarmed * self.found_alarmed - (1 - alarmed) * self.found_blind[action]
            loss += unseen * max(self.worth[beat] for beat in held)
        return route, (*history, action), unseen, loss

    def tables(self, strategy: Strategy) -> tuple[NDArray[np.float64], NDArray[np.uint64]]:
        """By context: the odds of inspecting each beat, and the context after each action and signal.

        Context 0 is silence at the start. After the last period play starts again, and after a wait the new signal
        replaces the last.
        """
        beats, signals = len(self.worth), [len(self.worth), *range(len(self.worth))]
        contexts = [
            each
            for period in range(self.periods)
            for each in itertools.product(signals, *[range(beats), signals] * period)
        ]
        numbers = {context: number for number, context in enumerate(contexts)}
        follows = [
            [
                [numbers.get((*start, signal), numbers[signal,]) for signal in range(beats + 1)]
                for start in (*((*context, beat) for beat in range(beats)), context[:-1])
            ]
            for context in contexts
        ]
        even = dict.fromkeys(map(str, range(beats)), 1 / beats)
        odds = [list(strategy.get(str(context), even).values()) for context in contexts]
        return np.array(odds), np.array(follows, np.uint64)

    def _odds(self, route: Sequence[int], period: int, signal: int) -> tuple[float, float]:
        """The chances of a signal that the intruder causes, and that it does not."""
        heard = self.heard_moving if period and route[period] != route[period - 1] else self.heard_still
        false = self.false_alarms[signal] if signal < len(self.worth) else 1 - sum(self.false_alarms)
        return heard * (signal == route[period]), (1 - heard) * false
