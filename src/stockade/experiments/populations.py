"""Defenders that hold up against attackers trained to beat them: a population on each side, grown in turn."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stockade.adapters.contest_lens import ContestLens
from stockade.adapters.native import NativeEnvironments
from stockade.core.streams import derive_seed
from stockade.experiments.defenders import Learned, Mixture
from stockade.experiments.learners import neural_learner, rounds
from stockade.experiments.matches import Search, Tactics, best_response, damage, play
from stockade.learn.settings import NeuralSettings
from stockade.sims.contest.scripts import repertoire_named
from stockade.sims.contest.simulations import Contest
from stockade.solve.matrix_games import Populations, Shares

METHODS = ("psro", "self-play")
_SCRIPTED = 2 / 3  # the share of attackers that stay scripted, so that no defender forgets the plain ones
_PRACTICE_RATE = 0.6  # of the rate that the first defender was trained with
_AGENTS = 256  # that practise at once


class Regime(NamedTuple):
    rounds: int
    steps: int  # of each defender's practice
    search: Search  # for each attacker
    episodes: int  # for each cell of the matrix
    self_play: bool = False


@dataclass(frozen=True)
class League:
    method: str
    practice_steps: int  # in all
    damage: list[list[float]]  # by defender, then by attacker; the first of each is where it started
    defender_shares: list[float]
    attacker_shares: list[float]


def train_league(contest: Contest, start: Learned, regime: Regime, seed: int) -> tuple[Mixture, League]:
    """Every column of the game is an attacker who is trained a third of the time, and scripted otherwise."""
    scripts, luck, numbers = repertoire_named("scripted"), derive_seed(seed, "matrix"), itertools.count()
    practice = _Practice(contest, start, len(scripts) + 1 + regime.rounds, regime.rounds * regime.steps, seed)
    against_scripts: dict[Learned, float] = {}

    def loss(defender: Learned, attacker: Tactics) -> float:
        if defender not in against_scripts:
            against_scripts[defender] = damage(play(contest, defender, scripts, regime.episodes, luck)).mean()
        trained = damage(play(contest, defender, attacker, regime.episodes, luck)).mean()
        return float(_SCRIPTED * against_scripts[defender] + (1 - _SCRIPTED) * trained)

    def new_attacker(defenders: Sequence[Learned], shares: Shares) -> Tactics:
        mixture, known = Mixture(list(defenders), shares.tolist()), np.concatenate(game.columns)
        return best_response(contest, mixture, regime.search, derive_seed(seed, f"attacker {next(numbers)}"), known)

    def new_defender(attackers: Sequence[Tactics], shares: Shares) -> Learned:
        repertoire = np.concatenate([scripts, *attackers])
        repertoire["share"] = [*_SCRIPTED * scripts["share"], *(1 - _SCRIPTED) * shares]
        return practice.against(repertoire, regime.steps)

    game: Populations[Learned, Tactics] = Populations([start], [scripts[:1]], loss)
    for _ in range(regime.rounds):
        game.grow(new_defender, new_attacker, self_play=regime.self_play)
    defenders, attackers = (each.tolist() for each in game.mixtures(self_play=regime.self_play))
    league = League(METHODS[regime.self_play], practice.steps, game.matrix().tolist(), defenders, attackers)
    used = np.flatnonzero(defenders)
    return Mixture([game.rows[row] for row in used], [defenders[row] for row in used]), league


class _Practice:
    """One learner, which goes on from each defender to the next."""

    def __init__(self, contest: Contest, start: Learned, attackers: int, horizon: int, seed: int) -> None:
        assert isinstance(start.settings, NeuralSettings)
        size = max(16, _AGENTS // contest.defenders)
        self.settings = replace(start.settings, horizon=horizon, envs=size, rate=_PRACTICE_RATE * start.settings.rate)
        self.repertoire, self.steps = np.resize(repertoire_named("scripted"), attackers), 0
        self.repertoire["share"][3:] = 0
        contest = contest.against(self.repertoire)
        environments = NativeEnvironments(contest, ContestLens(contest), size, derive_seed(seed, "practice"))
        self.learner = neural_learner(environments, self.settings, seed)
        self.learner.start_from(start.weights)
        self.rounds = rounds(self.learner, seed)

    def against(self, repertoire: Tactics, steps: int) -> Learned:
        self.repertoire[: len(repertoire)], until = repertoire, self.steps + steps
        while self.steps < until:
            self.steps += next(self.rounds).steps
        return Learned(self.settings, self.learner.weights())
