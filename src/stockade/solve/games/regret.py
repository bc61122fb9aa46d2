"""Counterfactual regret minimisation over the whole sequence form. The players are updated in turn."""

import math
from typing import NamedTuple

from stockade.core.compile import kernel, rule
from stockade.core.loops import span
from stockade.solve.games.sequence_form import Pair, SequenceForm, Side, end_values, match, realise
from stockade.solve.games.tree import Floats


class Variant(NamedTuple):
    """After iteration t, positive regrets are scaled by t^alpha / (t^alpha + 1), and negative ones likewise by beta.

    Its strategy weighs t^gamma in the average. `prediction` is how far the last regret is expected to come again.
    """

    alpha: float
    beta: float
    gamma: float
    prediction: float = 0.0


VARIANTS = {
    "cfr": Variant(math.inf, math.inf, 0.0),
    "cfr+": Variant(math.inf, -math.inf, 1.0),
    "lcfr": Variant(1.0, 1.0, 1.0),
    "dcfr": Variant(1.5, 0.0, 2.0),
    "pcfr+": Variant(math.inf, -math.inf, 2.0, 1.0),
}


class _Learner(NamedTuple):
    """One player's arrays, each with an entry for each sequence."""

    regrets: Floats
    behaviour: Floats
    plan: Floats
    total: Floats  # the weighted sum of past plans
    values: Floats


class RegretMinimiser:
    def __init__(self, game: SequenceForm, variant: Variant) -> None:
        self.game, self.variant = game, variant
        self.iterations = self.work = 0
        uniform = game.behaviours(game.zeros())
        first, second = map(_Learner, game.zeros(), uniform, game.plans(uniform), game.zeros(), game.zeros())
        self._learners = (first, second)

    def advance(self, iterations: int) -> None:
        _iterate(self.game.sides, self._learners, self.variant, self.iterations, iterations)
        self.iterations += iterations
        self.work += iterations * self.game.work

    def average(self) -> Pair:
        return self.game.behaviours((self._learners[0].total, self._learners[1].total))


@rule
def _discount(time: float, power: float) -> float:
    if math.isinf(power):
        return 1.0 if power > 0 else 0.0
    return time**power / (time**power + 1.0)


@kernel
def _iterate(
    sides: tuple[Side, Side], learners: tuple[_Learner, _Learner], variant: Variant, done: int, iterations: int
) -> None:
    for iteration in range(done + 1, done + iterations + 1):
        time = float(iteration)
        gains, losses, weight = _discount(time, variant.alpha), _discount(time, variant.beta), time**variant.gamma
        for player in range(2):
            side, (regrets, behaviour, plan, total, values) = sides[player], learners[player]
            for index in range(len(plan)):
                total[index] += weight * plan[index]
            end_values(side, learners[1 - player].plan, values)
            for at in range(len(side.parent) - 1, -1, -1):
                start, stop, expected = side.first[at], side.first[at + 1], 0.0
                for sequence in span(start, stop):
                    expected += behaviour[sequence] * values[sequence]
                values[side.parent[at]] += expected
                for sequence in span(start, stop):
                    latest = values[sequence] - expected
                    regret = regrets[sequence] + latest
                    regrets[sequence] = max(regret, 0.0) * gains + min(regret, 0.0) * losses
                    behaviour[sequence] = regrets[sequence] + variant.prediction * latest
                match(behaviour, behaviour, start, stop)
            realise(side, behaviour, plan)
