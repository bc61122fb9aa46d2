"""Playing defenders against scripted attackers, and searching for the best of either."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import Batch
from stockade.core.driver import Autoreset
from stockade.core.streams import derive_seed
from stockade.experiments.defenders import Defender, Playbook, Seats
from stockade.learn.evolution import POPULATION, Numbers, evolve
from stockade.sims.contest import playbook
from stockade.sims.contest import tables as t
from stockade.sims.contest.scripts import SCRIPTS
from stockade.sims.contest.simulations import Contest

Tactics = NDArray[np.void]

_BATCH_HOSTS = 40_000  # environments x hosts, so that a batch stays near the cache
_CHANCES = ("stick", "pause", "forge", "scan")
_SPREADS = {"haste": 0.6, "onward": 0.6, "hush": 4, "greed": 8, "spare": 15, "dig": 6, "shy": 4, "whim": 4}
_SPREADS |= {"stick": 0.3, "pause": 0.1, "forge": 0.1, "scan": 0.1, "lie_low": 5, "taste": 5}


class Search(NamedTuple):
    generations: int
    episodes: int  # for each member of a generation


def play(
    contest: Contest,
    defender: Defender,
    tactics: Tactics,
    episodes: int,
    seed: int,
    watch: Callable[[Batch], None] | None = None,
) -> NDArray[np.void]:
    """The tallies, of shape (tactics, episodes). All tactics meet the same luck."""
    tallies = []
    for some, numbers in _batches(contest, len(tactics), episodes):
        batch = Batch(contest.against(tactics[:0]), len(some) * len(numbers), autoreset=Autoreset.NEVER)
        batch.state.tactics[:] = np.repeat(tactics[some], len(numbers))[:, None]
        io = batch.reset([seed + number for number in numbers] * len(some))
        if isinstance(defender, Playbook) and defender.thresholds.ndim == 2:
            defender_here: Defender = Playbook(defender.thresholds[some])
        else:
            defender_here = defender
        player = defender_here.player(Seats(batch.size, contest.defenders, contest.rows), seed + numbers[0])
        for _ in range(contest.step_limit):
            batch.step(player(io.obs, io.mask))
            if watch:
                watch(batch)
        tallies.append(batch.state.tally)
    return np.concatenate(tallies).reshape(len(tactics), episodes)


def damage(tallies: NDArray[np.void]) -> Numbers:
    return tallies["damage"].sum(axis=-1)


def ticks_unseen(tallies: NDArray[np.void], end: float) -> Numbers:
    """From the first foothold until one is found or removed, or else until `end`. It is 0 without any."""
    found = np.where(tallies["detected_at"] >= 0, tallies["detected_at"], end)
    return np.where(tallies["intruded_at"] >= 0, found - tallies["intruded_at"], 0.0)


def tune_playbook(contest: Contest, attackers: Tactics, search: Search, seed: int) -> Playbook:
    """The thresholds of least damage. There are several valleys, so a second search starts far afield."""

    def loss(members: Numbers, generation: int, episodes: int = -(-search.episodes // len(attackers))) -> Numbers:
        books, luck = Playbook(np.repeat(members, len(attackers), 0)), derive_seed(seed, f"playbook {generation}")
        tallies = play(contest, books, np.tile(attackers, len(members)), episodes, luck)
        return damage(tallies).reshape(len(members), -1).mean(axis=1)

    chance = np.random.default_rng(seed)
    scattered = playbook.USUAL + 2 * playbook.SPREAD * chance.normal(size=(8 * search.generations, len(playbook.USUAL)))
    hopeful = scattered[np.argsort(loss(scattered, -1))[:8]]
    starts = playbook.USUAL, hopeful[loss(hopeful, -2, search.episodes).argmin()]
    finalists = np.stack(
        [*starts, *(evolve(loss, each, playbook.SPREAD, search.generations, chance) for each in starts)]
    )
    return Playbook(finalists[loss(finalists, -3, 3 * search.episodes).argmin()])


def best_response(
    contest: Contest,
    defender: Defender,
    search: Search,
    seed: int,
    known: Tactics | None = None,
    harm: Callable[[NDArray[np.void]], Numbers] = damage,
) -> Tactics:
    """Tactics trained to do this defender most harm, from the best of the scripts and of those `known`."""

    def loss(members: Tactics, generation: int, episodes: int = search.episodes) -> Numbers:
        return -harm(play(contest, defender, members, episodes, derive_seed(seed, f"attack {generation}"))).mean(axis=1)

    starts = np.concatenate([*SCRIPTS.values(), *([] if known is None else [known])])
    start, spread = starts[[loss(starts, -1, 4 * search.episodes).argmin()]], np.zeros(1, t.TACTICS)
    for name, each in _SPREADS.items():
        spread[name] = each
    numbers = evolve(
        lambda members, generation: loss(_as_tactics(members), generation),
        start.view(np.float64),
        spread.view(np.float64),
        search.generations,
        np.random.default_rng(seed),
    )
    finalists = np.concatenate([_as_tactics(numbers[None]), start])
    return finalists[[loss(finalists, -2, 6 * search.episodes).argmin()]]


def _as_tactics(members: Numbers) -> Tactics:
    tactics = members.copy().view(t.TACTICS)[:, 0]
    for name in (*_CHANCES, "spare", "shy", "whim", "lie_low"):
        tactics[name] = np.clip(tactics[name], 0, 1 if name in _CHANCES else None)
    return tactics


def _batches(contest: Contest, groups: int, episodes: int) -> Iterator[tuple[list[int], range]]:
    """Which groups, and which of their episodes, to play at once."""
    size = max(POPULATION, _BATCH_HOSTS // contest.words.hosts)
    together = max(1, size // episodes)
    for first in range(0, groups, together):
        for start in range(0, episodes, size):
            yield list(range(first, min(first + together, groups))), range(start, min(start + size, episodes))
