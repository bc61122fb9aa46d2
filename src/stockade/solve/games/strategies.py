"""Strategies by name, and how good a given pair is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

from stockade.core.errors import InputError, quote, suggest
from stockade.solve.games.sequence_form import Pair, SequenceForm
from stockade.solve.games.tree import ROUNDING, Floats, InformationSets

Strategy = dict[str, dict[str, float]]
"""For each information set of one player, the probability of each action."""


@dataclass(frozen=True)
class Score:
    """The first player earns `value`; `lower` if the second answers best, and `upper` if the first does."""

    value: float
    lower: float
    upper: float
    exploitability: float
    best_responses: list[Strategy]


def score(game: SequenceForm, strategies: Sequence[Mapping[str, Mapping[str, float]]]) -> Score:
    """Judge a strategy for each player exactly. Play is uniform at an information set that is left out."""
    if not isinstance(game, SequenceForm):
        raise InputError(f"Expected a game from load_game(), not {quote(game)}.")
    if len(strategies) != 2 or not all(isinstance(each, Mapping) for each in strategies):
        raise InputError("Give two strategies, each a mapping from information sets to the probabilities of actions.")
    weights = game.zeros()
    for sets, strategy, own in zip(game.sets, strategies, weights, strict=True):
        for information, shares in strategy.items():
            _enter(sets, information, shares, own)
    bounds, answers = game.best_responses(game.behaviours(weights))
    return Score(*bounds, named(game, answers))


def named(game: SequenceForm, behaviours: Pair) -> list[Strategy]:
    return [_named(sets, behaviour.tolist()) for sets, behaviour in zip(game.sets, behaviours, strict=True)]


def _named(sets: InformationSets, shares: list[float]) -> Strategy:
    return {
        information: dict(zip(_labels(sets.actions[at]), shares[sets.first[at] : sets.first[at + 1]], strict=True))
        for information, at in sets.numbers.items()
    }


def _labels(actions: tuple[str, ...]) -> Sequence[str]:
    """A file may leave actions unnamed, or name two alike. Then they are numbered."""
    if all(actions) and len(set(actions)) == len(actions):
        return actions
    return [f"{action}#{position}" for position, action in enumerate(actions, 1)]


def _enter(sets: InformationSets, information: str, shares: Mapping[str, float], weights: Floats) -> None:
    if (at := sets.numbers.get(information)) is None:
        remedy = suggest(str(information), sets.numbers)
        raise InputError(f"The player has no information set {quote(information)}. {remedy}")
    if not (
        isinstance(shares, Mapping)
        and all(isinstance(share, Real) and share >= 0 for share in shares.values())
        and abs(sum(shares.values()) - 1) <= ROUNDING
    ):
        raise InputError(f"At {quote(information)}, actions need probabilities that sum to 1, not {quote(shares)}.")
    sequences = {label: sequence for sequence, label in enumerate(_labels(sets.actions[at]), sets.first[at])}
    for action, share in shares.items():
        if action not in sequences:
            raise InputError(f"{quote(information)} has no action {quote(action)}. {suggest(str(action), sequences)}")
        weights[sequences[action]] = share
