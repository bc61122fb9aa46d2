"""Scoring frozen policies on fresh episodes, beside random, scripted and optimal play."""

import collections
import functools
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.adapters.native import NativeEnvironments
from stockade.core.batch import Batch, usable_cores
from stockade.core.errors import InputError, one_of, whole_number
from stockade.core.progress import Progress, silent
from stockade.core.streams import derive_seed
from stockade.experiments.challenges import PROTOCOLS, Standing, Total
from stockade.experiments.contest_policy import as_defender, defends
from stockade.experiments.contest_task import ContestTask
from stockade.experiments.defenders import Nobody
from stockade.experiments.episodes import RandomActor, play_once
from stockade.experiments.matches import Search, damage, play, tune_playbook
from stockade.experiments.policy import StoredPolicy, find_policy
from stockade.experiments.runs import POLICY, Run, is_run, open_run
from stockade.experiments.sources import is_own
from stockade.experiments.statistics import Estimate, bootstrap, interquartile_mean
from stockade.experiments.tasks import Contender, EnvSource, IntrusionTask, Task, open_task
from stockade.network.load import load_pool
from stockade.sims.contest.simulations import Contest
from stockade.sims.intrusion.scripted import RANDOM, SCRIPTED, new_notebook
from stockade.solve.best_return import best_nasim_return, best_return, is_small

HELD_OUT = 1_000_000  # is added to the seed of a pool's first network, and no pool is that large
MOST_HELD_OUT = 128
_BATCH_CELLS = 1_000_000  # environments x actions


@dataclass(frozen=True)
class Score:
    """Of the true return, with 95% bootstrap intervals over seeds and episodes."""

    iqm: Estimate
    mean: Estimate
    cost: Estimate | None  # the mean that an attacker spends
    by_seed: list[float]  # mean returns


@dataclass(frozen=True)
class Optimum:
    """What an attacker who knows each network can expect."""

    mean: float
    cost: float
    exact: bool


@dataclass(frozen=True)
class Evaluation:
    episodes: int  # for each seed
    seeds: int
    held_out: bool  # whether the networks were drawn anew
    policies: dict[str, Score]  # learned; random and any script, or for defenders none and playbook
    optimal: Optimum | None


class _Played(NamedTuple):
    returns: NDArray[np.float64]
    costs: NDArray[np.float64] | None


def evaluate(
    source: str | os.PathLike[str] | None = None,
    *,
    env: EnvSource | None = None,
    env_args: Mapping[str, Any] | None = None,
    episodes: int | None = None,
    seed: int = 0,
    protocol: str | None = None,
    progress: Progress = silent,
) -> Evaluation | Standing:
    """Score every seed of a run, or one policy. All play the same episodes, which no training has seen.

    With a `protocol`, the score is that of a public challenge, and the default policy is the one shipped for it.
    """
    if protocol is not None:
        one_of("protocol", protocol, list(PROTOCOLS))
    if (source := source or protocol) is None:
        raise InputError("Name a run folder or a policy to score.")
    run, paths = _policies(Path(source))
    policies = list(map(StoredPolicy.load, paths))
    luck = derive_seed(whole_number("seed", seed, 0), "evaluation")
    if protocol is not None:
        if env is not None or env_args:
            raise InputError("A protocol fixes the environment and its arguments. Leave them out.")
        return _follow(protocol, policies, episodes, luck, progress)
    task, held_out = _task(run, env, env_args or {}, policies[0])
    task.adapt(policies[0].interface, policies[0].settings)
    episodes = _episodes(episodes, 500 if task.simulation else 100)
    if isinstance(task, ContestTask):
        results = _play_contests(task.simulation, policies, episodes, luck, progress)
        return Evaluation(episodes, len(policies), held_out, {name: _score(each, luck) for name, each in results}, None)
    batches = _batches(task, episodes, luck)
    played, optimal = _play_all(task, policies, batches, progress), None
    progress("Playing the baselines", 0, 1)
    if isinstance(task, IntrusionTask):
        for agent in (RANDOM, SCRIPTED):
            results, networks = zip(*(_play_compiled(task, agent, *batch) for batch in batches), strict=True)
            played[agent.name] = [_joined(list(results))]
        optimal = _optimum(task, np.concatenate(networks))
    else:
        seats = functools.partial(policies[0].against, task)
        played["random"] = [_joined([_play(task, seats, *batch, at_random=True) for batch in batches])]
    scores = {name: _score(results, luck) for name, results in played.items()}
    return Evaluation(episodes, len(policies), held_out, scores, optimal)


def _follow(name: str, policies: list[StoredPolicy], episodes: int | None, luck: int, progress: Progress) -> Standing:
    protocol, returns = PROTOCOLS[name], collections.defaultdict(list)
    episodes = _episodes(episodes, protocol.episodes)
    for number, arguments in enumerate(protocol.settings):
        progress("Playing each setting", number, len(protocol.settings))
        task = open_task(protocol.env, arguments)
        batches = _batches(task, episodes, derive_seed(luck, f"setting {number}"))
        for player, results in _play_all(task, policies, batches, silent).items():
            returns[player].append([each.returns for each in results])
    totals = {player: _total(np.array(each), luck) for player, each in returns.items()}
    return Standing(name, episodes, len(policies), protocol.settings, totals, protocol.winner)


def _total(returns: NDArray[np.float64], seed: int) -> Total:
    """Of returns by setting, seed and episode. Settings share no luck, so their episodes can be added in any pairs."""
    sums = returns.sum(axis=0)
    means = [bootstrap(each, np.mean, seed) for each in returns]
    return Total(bootstrap(sums, np.mean, seed), means, sums.mean(axis=1).tolist())


def _episodes(chosen: int | None, usual: int) -> int:
    return whole_number("episodes", usual if chosen is None else chosen, 2, 10**7)


def _batches(task: Task, episodes: int, luck: int) -> list[tuple[int, int]]:
    """Sizes and seeds."""
    size = max(1, _BATCH_CELLS // task.simulation.actions) if task.simulation else 100
    return [(min(size, episodes - start), luck + start) for start in range(0, episodes, size)]


def _play_all(
    task: Task, policies: list[StoredPolicy], batches: list[tuple[int, int]], progress: Progress
) -> dict[str, list[_Played]]:
    def play_batches(contender: Contender) -> _Played:
        return _joined([_play(task, contender, *batch) for batch in batches])

    learned = []
    for number, policy in enumerate(policies):
        progress("Playing the policies", number, len(policies))
        learned.append(play_batches(functools.partial(policy.against, task)))
    return {"learned": learned} | {name: [play_batches(script)] for name, script in task.scripts().items()}


def _policies(source: Path) -> tuple[Run | None, list[Path]]:
    if is_run(source):
        run = open_run(source)
        return run, [find_policy(run.seed_folder(seed) / POLICY) for seed in run.config.seeds]
    path = find_policy(source)
    return open_run(path.parent.parent) if is_run(path.parent.parent) else None, [path]


def _task(
    run: Run | None, env: EnvSource | None, changes: Mapping[str, Any], policy: StoredPolicy
) -> tuple[Task, bool]:
    """Where the run drew from a pool, or another source is named, random networks come from seeds beyond the run's."""
    own = run.config.env if run else None
    arguments = {**(run.env_args if run and (env == own or env is None or own is None) else {}), **changes}
    if (env := env or (run.env if run else None)) is None:
        raise InputError("Name the environment to play in, with --env or env=.")
    if not is_own(env) or "seed" in changes:
        return open_task(env, arguments), False
    briefing = getattr(policy.interface, "briefing", None)
    if not (briefing.varied if briefing else defends(policy.interface) and _draws_several(arguments)):
        return open_task(env, arguments), False
    fresh = {"seed": (arguments.get("seed") or 0) + HELD_OUT, "pool": changes.get("pool", MOST_HELD_OUT)}
    task = open_task(env, arguments | fresh)
    if not (
        isinstance(task, ContestTask) or (isinstance(task, IntrusionTask) and (changes or task.fits(policy.interface)))
    ):
        return open_task(env, arguments), False  # The new draws have moves or columns that the policy lacks.
    sources = arguments.get("network", arguments.get("scenario"))
    return task, len(task.simulation.networks) == fresh["pool"] * (len(sources) if isinstance(sources, list) else 1) > 1


def _draws_several(arguments: Mapping[str, Any]) -> bool:
    pool = arguments.get("pool")
    return pool > 1 if isinstance(pool, int) else len(load_pool(arguments.get("network", "clinic"))) > 1


def _play_contests(
    contest: Contest, policies: list[StoredPolicy], episodes: int, seed: int, progress: Progress
) -> Iterator[tuple[str, list[_Played]]]:
    """A return is minus the damage, and an episode is the mean of one against each script."""
    scripts = contest.tables.repertoire
    progress("Tuning the playbook", 0, 1)
    playbook = tune_playbook(contest, scripts, Search(10, 24), derive_seed(seed, "playbook"))
    learned = [as_defender(each, contest.defenders) for each in policies]
    for name, defenders in (("learned", learned), ("none", [Nobody()]), ("playbook", [playbook])):
        progress(f"Playing {name}", 0, 1)
        yield (
            name,
            [_Played(-damage(play(contest, each, scripts, episodes, seed)).mean(axis=0), None) for each in defenders],
        )


def _play(task: Task, contender: Contender, size: int, seed: int, at_random: bool = False) -> _Played:
    environments, actor = contender(size, seed)
    if at_random:
        actor = RandomActor(seed, continuous=environments.spaces.continuous)
    if not (isinstance(task, IntrusionTask) and isinstance(environments, NativeEnvironments)):
        return _Played(play_once(environments, actor), None)
    costs, spent = np.zeros(size), environments.batch.state.seats["spent"][:, 0]
    return _Played(play_once(environments, actor, lambda running: np.copyto(costs, spent, where=running)), costs)


def _play_compiled(task: IntrusionTask, agent: Any, size: int, seed: int) -> tuple[_Played, NDArray[Any]]:
    batch = Batch(task.unobserved, size, threads=usable_cores())
    batch.seed(seed)
    returns = batch.play(agent, new_notebook(batch) if agent is SCRIPTED else None).returns[:, 0]
    return _Played(returns, batch.state.seats["spent"][:, 0]), batch.state.episodes["network"]


def _optimum(task: IntrusionTask, drawn: NDArray[Any]) -> Optimum | None:
    simulation, bests = task.simulation, []
    numbers, counts = np.unique(drawn, return_counts=True)
    for number in numbers:
        if not is_small(network := simulation.networks[number]):
            return None
        if not (
            best := best_nasim_return(simulation.scenarios[number]) if simulation.scenarios else best_return(network)
        ):
            return None
        bests.append(best)
    value, cost = np.average([(best.value, best.cost) for best in bests], axis=0, weights=counts).tolist()
    return Optimum(value, cost, all(best.value == best.upper_bound for best in bests))


def _joined(parts: list[_Played]) -> _Played:
    returns, costs = zip(*parts, strict=True)
    return _Played(np.concatenate(returns), None if costs[0] is None else np.concatenate(costs))


def _score(results: list[_Played], seed: int) -> Score:
    returns = np.array([each.returns for each in results])
    costs = None if results[0].costs is None else bootstrap([each.costs for each in results], np.mean, seed)
    iqm, mean = (bootstrap(returns, statistic, seed) for statistic in (interquartile_mean, np.mean))
    return Score(iqm, mean, costs, returns.mean(axis=1).tolist())
