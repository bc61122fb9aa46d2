"""Ways to fill the defenders' seats of a contest. Each reads only those seats' observations and masks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stockade.adapters.contest_lens import defender_spaces, shown
from stockade.core.protocols import Arrays
from stockade.experiments.learners import make_actor
from stockade.learn.settings import Settings, TeamSettings
from stockade.sims.contest import playbook
from stockade.sims.contest.view import view_of

Player = Callable[[NDArray[np.float32], NDArray[np.bool_]], NDArray[np.int64]]
"""From the observations and masks of every seat, the actions of the defenders, of shape (E, D)."""


class Seats(NamedTuple):
    size: int  # environments
    defenders: int
    rows: int


class Defender(Protocol):
    def player(self, seats: Seats, seed: int) -> Player:
        """For one episode in each environment."""


class Nobody:
    def player(self, seats: Seats, seed: int) -> Player:
        return lambda obs, mask: np.zeros((seats.size, seats.defenders), np.int64)


@dataclass(frozen=True, eq=False)
class Playbook:
    thresholds: NDArray[np.float64]  # one set, or several that share the environments out in order

    def player(self, seats: Seats, seed: int) -> Player:
        books = playbook.playbooks(np.atleast_2d(self.thresholds))
        books = np.repeat(books, seats.size // len(books))

        def play(obs: Any, mask: Any) -> NDArray[np.int64]:
            playbook.follow(books, obs, mask, seats.rows, actions := np.zeros((seats.size, seats.defenders), np.int64))
            return actions

        return play


@dataclass(frozen=True, eq=False)
class Learned:
    """It plays its likeliest action, which does less damage than a draw. False alerts keep it hard to predict."""

    settings: Settings
    weights: Arrays

    def player(self, seats: Seats, seed: int) -> Player:
        spaces = defender_spaces(seats.defenders * isinstance(self.settings, TeamSettings))
        actor = make_actor(spaces, self.settings, self.weights)

        def play(obs: Any, mask: Any) -> NDArray[np.int64]:
            view = view_of(obs, mask, seats.rows, obs.shape[1] - seats.defenders)
            features, legal = shown(view, spaces)
            return view.actions(actor(features, legal, np.zeros(legal.shape[:-1], np.bool_)))

        return play


@dataclass(frozen=True, eq=False)
class Mixture:
    """One member is drawn for each episode."""

    members: Sequence[Defender]
    shares: Sequence[float]

    def player(self, seats: Seats, seed: int) -> Player:
        drawn = np.random.default_rng(seed).choice(len(self.members), seats.size, p=self.shares)
        groups = [(np.flatnonzero(drawn == number), member) for number, member in enumerate(self.members)]
        if len(set(drawn.tolist())) == 1:
            return self.members[drawn[0]].player(seats, seed)
        # Groups are padded to a few sizes, because JAX compiles again for each.
        step = max(1, seats.size // 8)
        padded = [
            (np.resize(envs, -(-len(envs) // step) * step), len(envs), each) for envs, each in groups if len(envs)
        ]
        players = [(envs, count, each.player(seats._replace(size=len(envs)), seed)) for envs, count, each in padded]

        def play(obs: Any, mask: Any) -> NDArray[np.int64]:
            actions = np.zeros((seats.size, seats.defenders), np.int64)
            for envs, count, player in players:
                actions[envs[:count]] = player(obs[envs], mask[envs])[:count]
            return actions

        return play
