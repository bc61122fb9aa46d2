"""Reindorf and Cotae: CFR against discounted CFR, patterns of paths, and whether CFR with search detects sooner."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.errors import whole_number
from stockade.core.progress import Progress, silent
from stockade.core.streams import derive_seed
from stockade.experiments.executors import executor
from stockade.experiments.inspector import METHODS, Effort, Inspector, compact_game, inspector
from stockade.experiments.matches import Search, Tactics, best_response, play, ticks_unseen, tune_playbook
from stockade.experiments.statistics import Estimate, mean
from stockade.network.load import Source, load_network
from stockade.reproduce.path_patterns import PATTERNS, Pair, compare_paths
from stockade.sims.contest.simulations import Contest, contest_simulation
from stockade.solve.games.solving import load_game, solve_game

NETWORKS = ("clinic", "manufacturer", "enterprise-40")
DEEP_NETWORKS = ("university", "medium", "large-gen")  # for longer paths
ITERATIONS = (1, 3, 10, 30, 100, 300, 1_000, 3_000, 10_000)
PAPER = {"cfr": (1.033, 1.267), "dcfr": (0.0002, 0.0019)}  # the ranges of its exploitabilities
ATTACKERS = ("scripted", "best-response")
_USUAL_EPISODES, _TARGETS = 300, 10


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
    sources: Any = networks if isinstance(networks, list | tuple) else [networks] if networks else ()
    loaded, share = [load_network(each, seed=seed) for each in sources or NETWORKS], episodes / _USUAL_EPISODES
    contests = [replace(contest_simulation(each), networks=()) for each in loaded]
    games = {
        "Kuhn poker": "kuhn",
        "Leduc poker": "leduc",
        f"Detection on {loaded[0].name}": compact_game(contests[0])[1],
    }
    iterations = [each for each in ITERATIONS if each <= max(100, share * ITERATIONS[-1])]
    search = Search(max(2, round(8 * min(share, 2))), max(1, round(10 * share)))
    mapped = loaded + [load_network(each) for each in ([] if sources else DEEP_NETWORKS)]
    aims = [(each, target) for each in mapped for target in each.targets[: max(1, round(_TARGETS * share))]]
    cases = [(each, method) for each in contests for method in METHODS]
    with executor(len(cases) + len(aims), workers) as pool:

        def run(task: str, function: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
            results = pool.start([functools.partial(function, *each) for each in arguments])
            return results(lambda done: progress(task, done, len(arguments)))

        curves = run("Solving games", _converge, [(game, iterations) for game in games.values()])
        pairs = run("Searching for paths", compare_paths, [(*aim, derive_seed(seed, aim[1])) for aim in aims])
        trained = run("Training attackers", _prepare, [(*case, search, seed) for case in cases])
        rivals = [trained[first : first + len(METHODS)] for first in range(0, len(trained), len(METHODS))]
        matches = [(defender, [each for _, each in group], episodes, seed) for group in rivals for defender, _ in group]
        ticks = iter(run("Playing", _score, matches))
    trials = [
        _compared(each.name, {defender.method: (defender.effort, next(ticks)) for defender, _ in group})
        for each, group in zip(loaded, rivals, strict=True)
    ]
    paths = [pair for each in pairs for pair in each]
    patterns = {
        name: {each: sum(p.pattern == each and (p.changed is None) == control for p in paths) for each in PATTERNS}
        for name, control in (("changed", False), ("control", True))
    }
    return SearchStudy(seed, episodes, iterations, dict(zip(games, curves, strict=True)), patterns, paths, trials)


def _converge(source: object, iterations: list[int]) -> dict[str, list[float]]:
    game = load_game(source)
    return {
        name: [solve_game(game, method=name, iterations=each).exploitability for each in iterations] for name in PAPER
    }


def _prepare(contest: Contest, method: str, search: Search, seed: int) -> tuple[Inspector, Tactics]:
    """A defender, and an attacker trained to stay unseen by it."""
    book = tune_playbook(contest, contest.tables.repertoire, search, derive_seed(seed, "playbook"))
    defender, unseen = (
        inspector(contest, book, method, until_found=True),
        functools.partial(ticks_unseen, end=contest.step_limit),
    )
    return defender, best_response(contest, defender, search, derive_seed(seed, "best response"), harm=unseen)


def _score(defender: Inspector, trained: list[Tactics], episodes: int, seed: int) -> list[NDArray[np.float64]]:
    """For each kind of attacker, the ticks unseen by script and episode, which are NaN without a foothold.

    Training is a matter of luck too, so each defender meets the worst for it of the attackers trained against any.
    """
    contest, rivals = defender.contest, np.concatenate(trained)
    trial = play(contest, defender, rivals, max(1, episodes // 4), derive_seed(seed, "choice"))
    worst = rivals[[ticks_unseen(trial, contest.step_limit).mean(axis=1).argmax()]]
    tallies = [
        play(contest, defender, each, episodes, derive_seed(seed, "scoring"))
        for each in (contest.tables.repertoire, worst)
    ]
    return [np.where(each["intruded_at"] >= 0, ticks_unseen(each, contest.step_limit), np.nan) for each in tallies]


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
