"""Deterrence, measured by how long attackers who have learned a network take to learn it again after a change."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from stockade.core.errors import InputError, amount, quote, suggest, whole_number
from stockade.core.progress import Progress, silent
from stockade.core.streams import derive_seed
from stockade.experiments.convergence import Best
from stockade.experiments.executors import executor
from stockade.experiments.retraining import MODES, Retrained, Retraining
from stockade.experiments.statistics import Estimate, mean
from stockade.experiments.tasks import IntrusionTask
from stockade.learn.settings import ALGORITHMS, TabularSettings, make_settings
from stockade.network import changes as c
from stockade.network.candidates import candidates
from stockade.network.change_file import ChangeSource, load_changes
from stockade.network.load import Source, load_network
from stockade.network.model import Network, ScanCosts
from stockade.network.needs import Reliance
from stockade.pdrr.blind import MAX_TABULAR_ACTIONS
from stockade.pdrr.design import DEFAULT_BUDGET
from stockade.pdrr.deterrence import Relearning, relearning
from stockade.pdrr.effort import Effort, effort_named
from stockade.pdrr.learned import practice
from stockade.pdrr.pentest import aimed_at, survey
from stockade.pdrr.rotation import REVERSIBLE, Rotation, rotation
from stockade.sims.intrusion.simulations import attack_versions
from stockade.solve.best_return import MAX_HOSTS, MAX_PRIZES, best_return, is_small
from stockade.solve.cut_graph import CutGraph
from stockade.solve.hardening import Hardening

CONTROL = "No change"
LEARNERS = (*(name for name in ALGORITHMS if name != "ddpg"), "size-free")
MOST_CHANGES = 100
_TABULAR_ATTACKERS = ("q-learning", "q-learning:3", "q-learning:5")
_NEURAL_ATTACKERS = ("dqn", "ppo", "size-free")
_SUGGESTED = 3
_STEPS_AN_ACTION, _LEAST_STEPS = 1_000, 100_000
_NEURAL_STEPS, _SIZE_FREE_STEPS = 120_000, 40_000


class Learner(NamedTuple):
    algo: str
    scan_factor: float  # on the cost of every scan


@dataclass(frozen=True)
class Attacker:
    steps: int  # of each training
    episode_return: Estimate  # frozen, before any change
    best_return: float


@dataclass(frozen=True)
class Deterrent:
    description: str
    change: dict[str, object] | None  # None for the control
    effort: float
    objections: list[str]
    locks_out: bool  # No modelled path is left, so there is nothing to relearn.
    deterrence: float | None  # the mean loss of the least deterred attacker, retrained in its best way
    least_deterred: str | None
    attackers: dict[str, dict[str, Relearning]]  # by name, then by mode


@dataclass(frozen=True)
class Relearn:
    network: str
    effort: str
    seed: int
    seeds: int
    modes: list[str]
    attackers: dict[str, Attacker]
    control: Deterrent
    changes: list[Deterrent]  # best first, but those with objections last
    rotation: Rotation | None  # None where the network is too large for a table, or no change can be undone


def relearn(
    network: Source,
    changes: ChangeSource | None = None,
    *,
    attackers: Sequence[str] | None = None,
    modes: Sequence[str] = MODES[:2],
    seeds: int | None = None,
    steps: int | None = None,
    disruption_price: float | None = None,
    effort: str = "standard",
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = silent,
) -> Relearn:
    """Each change is applied alone. An attacker is a learner, with any factor on its scans' costs: `ppo:3`."""
    work, seed = effort_named(effort), whole_number("seed", seed, 0)
    seeds = whole_number("seeds", work.relearn_seeds if seeds is None else seeds, 2, 1000)
    steps = None if steps is None else whole_number("steps", steps, 1000, 10**10)
    price = None if disruption_price is None else amount("The price of disruption", disruption_price)
    modes, network = _modes(modes), load_network(network, seed=seed)
    chosen, versions = _versions(network, changes, work)
    playable = [each for each in versions if each.targets]
    actions = attack_versions(playable)[0].actions
    learners = {name: _learner(name) for name in _attackers(attackers, actions, work)}
    jobs = {name: _job(playable, learner, modes, steps, work) for name, learner in learners.items()}
    everything = [replace(job, seed=derive_seed(seed, f"seed {n}")) for job in jobs.values() for n in range(seeds)]
    with executor(len(everything), workers) as pool:
        done = pool.start(everything)(
            lambda count: progress("Training and retraining attackers", count, len(everything))
        )
    runs = {name: done[at * seeds :][:seeds] for at, name in enumerate(jobs)}
    bests = {
        factor: [_best(each, work) for each in _paying(playable, factor)]
        for factor in {each.scan_factor for each in learners.values()}
    }
    best_of = {name: bests[learner.scan_factor] for name, learner in learners.items()}
    reliance, numbers = Reliance(network), iter(range(len(playable)))
    control, *deterrents = (
        _deterrent(change, reliance, next(numbers) if version.targets else None, runs, best_of, modes)
        for change, version in zip([None, *chosen], versions, strict=True)
    )
    movable = [each for each in chosen if isinstance(each, REVERSIBLE) and each.is_allowed(reliance)]
    fits = movable and actions <= MAX_TABULAR_ACTIONS
    return Relearn(
        network=network.name,
        effort=work.name,
        seed=seed,
        seeds=seeds,
        modes=list(modes),
        attackers={
            name: Attacker(job.steps, mean([run.frozen[0] for run in runs[name]]), best_of[name][0].value)
            for name, job in jobs.items()
        },
        control=control,
        changes=sorted(
            deterrents, key=lambda each: (bool(each.objections), not each.locks_out, -(each.deterrence or 0))
        ),
        rotation=rotation(network, movable, price, steps or _tabular_steps(actions, work), seeds, seed, progress)
        if fits
        else None,
    )


def _versions(network: Network, changes: ChangeSource | None, work: Effort) -> tuple[list[c.Change], list[Network]]:
    """The changes, and the network before and after each, with only the targets that can be reached."""
    network.require_targets()
    if not is_small(network):
        cause = f"relearning is limited to {MAX_HOSTS:,} hosts and {MAX_PRIZES} targets. Cut out the part in question."
        raise InputError(cause, file=network.file or network.name)
    chosen = _suggested(network) if changes is None else load_changes(changes, network, in_turn=False)
    if not 0 < len(chosen) <= MOST_CHANGES:
        raise InputError(f"Give from 1 to {MOST_CHANGES} changes, not {len(chosen):,}.")
    versions = [network, *(change.apply(network) for change in chosen)]
    aimed = [aimed_at(each, survey(each, work).targets) for each in versions]
    if not aimed[0].targets:
        raise InputError(
            "there is no modelled path to any target, so there is nothing to learn.", file=network.file or network.name
        )
    return chosen, aimed


def _suggested(network: Network) -> list[c.Change]:
    """The changes that remove most risk alone, worse odds all round, and a shuffle."""
    offered = [each for each in candidates(network) if each.effort_on(network) <= DEFAULT_BUDGET]
    graph = CutGraph(network, offered)
    best = [offered[each] for each in Hardening(graph.cuts(), graph.mix).best_singles(_SUGGESTED)]
    unlocked = tuple(name for name, each in network.weaknesses.items() if not each.locked)
    scaled = c.ScaleOdds.model_construct(factor=0.8, weaknesses=unlocked * (len(unlocked) < len(network.weaknesses)))
    return [*best, *[scaled] * bool(unlocked), c.ShuffleAddresses.model_construct()]


def _modes(typed: Sequence[str]) -> tuple[str, ...]:
    modes = tuple(dict.fromkeys(str(each).strip().lower() for each in ([typed] if isinstance(typed, str) else typed)))
    for mode in modes or ("",):
        if mode not in MODES:
            raise InputError(f"There is no way of retraining called {quote(mode)}. {suggest(mode, MODES)}")
    return modes


def _attackers(typed: Sequence[str] | None, actions: int, work: Effort) -> Sequence[str]:
    fits = actions <= MAX_TABULAR_ACTIONS
    if typed:
        return [typed] if isinstance(typed, str) else typed
    if work.learned_work:
        return (*_TABULAR_ATTACKERS, *_NEURAL_ATTACKERS) if fits else ("size-free", "size-free:3")
    if not fits:
        raise InputError(f"The network has {actions:,} actions, which is too many for a table. Use --effort standard.")
    return _TABULAR_ATTACKERS


def _learner(name: str) -> Learner:
    algo, _, factor = (part.strip().lower() for part in str(name).partition(":"))
    if algo not in LEARNERS:
        raise InputError(f"There is no attacker {quote(algo)}. {suggest(algo, LEARNERS)}")
    try:
        return Learner(algo, amount("", float(factor or 1)))
    except ValueError:
        raise InputError(f"In {quote(name)}, the factor on the cost of scans must be a number of at least 0.") from None


def _job(
    versions: list[Network], learner: Learner, modes: tuple[str, ...], steps: int | None, work: Effort
) -> Retraining:
    tasks = functools.partial(_tasks, _paying(versions, learner.scan_factor))
    task = tasks()[0]
    if learner.algo == "size-free":
        origin = practice(task, steps := steps or int(_SIZE_FREE_STEPS * work.relearn_scale), envs=32)
        return Retraining(tasks, origin.settings, modes, 0, steps, origin=origin, frozen_episodes=64)
    if ALGORITHMS[learner.algo][0] is TabularSettings:
        steps, chosen = steps or _tabular_steps(task.simulation.actions, work), {}
    else:
        steps, chosen = steps or int(_NEURAL_STEPS * work.relearn_scale), {"envs": 64, "rollout": 16}
    by_heart = task.suggested(learner.algo, {"view": "facts"})
    settings = make_settings(learner.algo, chosen | {"horizon": steps}, by_heart)
    return Retraining(tasks, settings, modes, 0, steps)


def _tabular_steps(actions: int, work: Effort) -> int:
    return int(max(_LEAST_STEPS, _STEPS_AN_ACTION * min(actions, 600)) * work.relearn_scale)


def _tasks(versions: list[Network]) -> list[IntrusionTask]:
    return list(map(IntrusionTask, attack_versions(versions)))


def _paying(versions: list[Network], factor: float) -> list[Network]:
    costs = ScanCosts.model_construct(**{scan: factor * cost for scan, cost in versions[0].scan_costs})
    return [each.model_copy(update={"scan_costs": costs}) for each in versions]


def _best(network: Network, work: Effort) -> Best:
    best = best_return(network, work.search_work // 20)
    if best is None:
        raise InputError(
            "no sweep finds some target, so a blind attacker cannot learn it. Check each zone's `sees`.",
            file=network.file,
        )
    return Best(best.value, best.cost)


def _deterrent(
    change: c.Change | None,
    reliance: Reliance,
    version: int | None,
    runs: dict[str, list[Retrained]],
    bests: dict[str, list[Best]],
    modes: tuple[str, ...],
) -> Deterrent:
    results = {
        name: {mode: relearning(each, version, mode, bests[name][0], bests[name][version]) for mode in modes}
        for name, each in runs.items()
        if version is not None
    }
    losses = {name: min(each.mean_loss.value for each in by_mode.values()) for name, by_mode in results.items()}
    least = min(losses, key=losses.__getitem__) if change and losses else None
    return Deterrent(
        description=str(change) if change else CONTROL,
        change=change.entry() if change else None,
        effort=change.effort_on(reliance.network) if change else 0.0,
        objections=list(dict.fromkeys(change.objections(reliance))) if change else [],
        locks_out=version is None,
        deterrence=losses[least] if least else None,
        least_deterred=least,
        attackers=results,
    )
