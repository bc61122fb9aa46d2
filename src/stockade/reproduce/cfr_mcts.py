"""Reindorf and Cotae: CFR against discounted CFR, patterns of paths, and whether CFR with search detects sooner."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.errors import whole_number
from stockade.core.progress import Progress, silent
from stockade.core.streams import derive_seed
from stockade.experiments.executors import executor
from stockade.experiments.inspector import METHODS, Effort, compact_game, inspector
from stockade.experiments.matches import Search, best_response, play, ticks_unseen, tune_playbook
from stockade.experiments.statistics import Estimate, mean
from stockade.network.load import Source, load_network
from stockade.reproduce.path_patterns import PATTERNS, Pair, compare_paths
from stockade.sims.contest.scripts import repertoire_named
from stockade.sims.contest.simulations import Contest, contest_simulation
from stockade.solve.games.solving import load_game, solve_game

NETWORKS = ("clinic", "manufacturer", "enterprise-40")
ITERATIONS = (1, 3, 10, 30, 100, 300, 1_000, 3_000, 10_000)
PAPER = {"cfr": (1.033, 1.267), "dcfr": (0.0002, 0.0019)}  # the ranges of its exploitabilities
ATTACKERS = ("scripted", "best-response")
_USUAL_EPISODES, _PATHS = 300, 8


@dataclass(frozen=True)
class Detection:
    """Ticks from the first foothold until one is found or the episode ends, in episodes that have a foothold."""

    ticks: Estimate | None  # None with fewer than two such episodes
    later_than_both: Estimate | None  # than `cfr-mcts`, on the same luck


@dataclass(frozen=True)
class Trial:
    network: str
    effort: dict[str, Effort]
    results: dict[str, dict[str, Detection]]  # by attacker, then by method


@dataclass(frozen=True)
class SearchStudy:
    seed: int
    episodes: int
    iterations: list[int]
    exploitability: dict[str, dict[str, list[float]]]  # by game, then by method, at each of `iterations`
    patterns: dict[str, dict[str, int]]  # counts, for `changed` and `control`
    paths: list[Pair]
    detection: list[Trial]


def reproduce_cfr_mcts(
    networks: Sequence[Source] | None = None,
    episodes: int = _USUAL_EPISODES,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = silent,
) -> SearchStudy:
    """All the work is in proportion to `episodes`."""
    episodes, seed = whole_number("episodes", episodes, 2, 100_000), whole_number("seed", seed, 0)
    sources: Any = networks if isinstance(networks, list | tuple) else [networks] if networks else NETWORKS
    loaded, share = [load_network(each, seed=seed) for each in sources or NETWORKS], episodes / _USUAL_EPISODES
    contests = [replace(contest_simulation(each), networks=()) for each in loaded]
    games = {
        "Kuhn poker": "kuhn",
        "Leduc poker": "leduc",
        f"Detection on {loaded[0].name}": compact_game(contests[0])[1],
    }
    iterations = [each for each in ITERATIONS if each <= max(100, share * ITERATIONS[-1])]
    search = Search(max(2, round(8 * min(share, 2))), max(1, round(10 * share)))
    groups: list[list[Any]] = [
        [functools.partial(_trial, each, method, episodes, search, seed) for each in contests for method in METHODS],
        [
            functools.partial(compare_paths, each, derive_seed(seed, f"path {number}"))
            for each in loaded
            for number in range(max(1, round(_PATHS * share)))
        ],
        [functools.partial(_converge, game, iterations) for game in games.values()],
    ]
    jobs = [job for group in groups for job in group]
    with executor(len(jobs), workers) as pool:
        done = iter(pool.start(jobs)(lambda count: progress("Solving, searching and playing", count, len(jobs))))
    trials = [_compared(each.name, {method: next(done) for method in METHODS}) for each in loaded]
    paths = [pair for _ in groups[1] for pair in next(done)]
    patterns = {
        name: {each: sum(p.pattern == each and (p.changed is None) == control for p in paths) for each in PATTERNS}
        for name, control in (("changed", False), ("control", True))
    }
    return SearchStudy(seed, episodes, iterations, dict(zip(games, done, strict=True)), patterns, paths, trials)


def _converge(source: object, iterations: list[int]) -> dict[str, list[float]]:
    game = load_game(source)
    return {
        name: [solve_game(game, method=name, iterations=each).exploitability for each in iterations] for name in PAPER
    }


def _trial(
    contest: Contest, method: str, episodes: int, search: Search, seed: int
) -> tuple[Effort, list[NDArray[Any]]]:
    """For each kind of attacker, the ticks unseen by episode and script, which are NaN without a foothold."""
    scripts, unseen = repertoire_named("scripted"), functools.partial(ticks_unseen, end=contest.step_limit)
    book = tune_playbook(contest, scripts, search, derive_seed(seed, "playbook"))
    defender = inspector(contest, book, method, until_found=True)
    trained = best_response(contest, defender, search, derive_seed(seed, "best response"), harm=unseen)
    tallies = [play(contest, defender, each, episodes, derive_seed(seed, "scoring")) for each in (scripts, trained)]
    return defender.effort, [np.where(each["intruded_at"] >= 0, unseen(each), np.nan) for each in tallies]


def _compared(network: str, trials: dict[str, tuple[Effort, list[NDArray[Any]]]]) -> Trial:
    results = {
        attacker: {
            method: Detection(_mean(ticks[number], 0), _mean(ticks[number] - trials["cfr-mcts"][1][number]))
            for method, (_, ticks) in trials.items()
        }
        for number, attacker in enumerate(ATTACKERS)
    }
    return Trial(network, {method: effort for method, (effort, _) in trials.items()}, results)


def _mean(ticks: NDArray[np.float64], least: float = -np.inf) -> Estimate | None:
    """The scripts of one episode share its luck, so they make one sample."""
    kept = ticks[:, ~np.isnan(ticks).all(axis=0)]
    return mean(np.nanmean(kept, axis=0), least) if kept.shape[1] > 1 else None
