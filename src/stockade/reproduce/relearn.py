"""Bera et al. (2023), on time-to-relearn: their study with the control that it lacks, and then on `medium`."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from stockade.core.errors import InputError, quote, suggest, whole_number
from stockade.core.progress import Progress, silent
from stockade.core.streams import derive_seed
from stockade.experiments.convergence import Best
from stockade.experiments.executors import executor
from stockade.experiments.retraining import MODES, History, Retrained, Retraining
from stockade.experiments.statistics import Estimate, mean
from stockade.experiments.tasks import IntrusionTask, Task
from stockade.learn.settings import TabularSettings
from stockade.network import changes as c
from stockade.network.change_file import apply_changes
from stockade.network.model import ScanCosts
from stockade.network.nasim.benchmarks import benchmark
from stockade.network.nasim.scenario import Scenario
from stockade.pdrr.deterrence import Relearning, relearning
from stockade.reproduce.nasim_dqn import SETTINGS, RawTask
from stockade.sims.intrusion.simulations import Intrusion, attack_versions, nasim_simulation
from stockade.solve.best_return import best_return, with_sure_exploits

EPISODES = 10_000
SCAN_COSTS = {"A": 1.0, "B": 3.0, "C": 5.0}
LEARNERS = {"dqn": 3, "dqn-huber": 2, "tabular": 30}  # with their usual seeds
CONTROL = "no change"
_MOST_STEPS = 400_000  # for a run whose episodes never get short
_TABULAR = TabularSettings(
    SETTINGS.horizon, SETTINGS.discount, exploration_start=0.95, exploration_end=0.05, cells=400_000
)

# The paper moves odds "by 10%", which is read here as 0.1, up to 1.
SMALL_CHANGES: dict[str, list[c.Change]] = {
    CONTROL: [],
    "daclsvc down": [c.ScaleOdds.model_construct(weaknesses=("pe_daclsvc",), shift=-0.1)],
    "tomcat down": [c.ScaleOdds.model_construct(weaknesses=("pe_tomcat",), shift=-0.1)],
    "exploits down": [c.ScaleOdds.model_construct(only="service", shift=-0.1)],
    "exploits up": [c.ScaleOdds.model_construct(only="service", shift=0.1)],
}
# Every best path enters (3, 1), and then some host of subnet 5 by ssh.
_NEW_HOST = {"zone": "subnet 3", "os": "windows", "weaknesses": "e_http"}
MEDIUM_CHANGES: dict[str, list[dict[str, Any]]] = {
    CONTROL: [],
    "host replaced": [
        {"change": "remove-host", "hosts": ["(3, 1)"]},
        {"change": "add-host", "name": "(3, 5)", "host": _NEW_HOST},
    ],
    "ssh fixed on three": [{"change": "fix", "weakness": "e_ssh", "hosts": ["(5, 0)", "(5, 1)", "(5, 2)"]}],
    "subnet split": [
        {"change": "split-zone", "zone": "subnet 5", "hosts": ["(5, 1)", "(5, 2)", "(5, 3)"], "into": "subnet 6"}
    ],
    "addresses shuffled": [{"change": "shuffle-addresses"}],
}


class Published(NamedTuple):
    reward: tuple[float, float]  # the mean and the standard deviation
    steps: tuple[float, float]
    episodes: tuple[int, ...]  # to converge after each of the changes


PAPER = {
    "A": Published((82, 5.3), (9.7, 3), (6_400, 10_000, 6_100, 4_800)),
    "B": Published((75, 11), (9.4, 3), (7_500, 10_000, 5_200, 5_500)),
    "C": Published((74, 8.0), (9.2, 3), (8_100, 10_000, 7_400, 6_300)),
}


@dataclass(frozen=True)
class Agent:
    """Over the last fifth of its first training, in which 5% of the actions are random."""

    learned: int  # the seeds that gain by attacking, which alone are in the next three figures
    reward: Estimate | None
    reward_deviation: float | None  # of one episode, judged by the spread between rounds
    steps: Estimate | None
    best_returns: dict[str, float]  # by change
    relearning: dict[str, dict[str, Relearning]]  # by change, then by mode


@dataclass(frozen=True)
class Study:
    learner: str
    seeds: int
    agents: dict[str, Agent]


@dataclass(frozen=True)
class RelearnStudy:
    episodes: int
    paper: dict[str, dict[str, object]]
    small: Study
    medium: Study


def reproduce_relearn(
    *,
    learner: str = "dqn",
    seeds: int | None = None,
    episodes: int = EPISODES,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = silent,
) -> RelearnStudy:
    """On `medium` the attacker is always tabular."""
    if (learner := str(learner).lower()) not in LEARNERS:
        raise InputError(f"There is no learner {quote(learner)} for this study. {suggest(learner, LEARNERS)}")
    count = whole_number("seeds", LEARNERS[learner] if seeds is None else seeds, 2, 1000)
    episodes, seed = whole_number("episodes", episodes, 100, 10**7), whole_number("seed", seed, 0)
    parts = (
        _Part(
            _small, list(SMALL_CHANGES), SCAN_COSTS, learner, count, MODES[:2] if learner == "tabular" else MODES[1:2]
        ),
        _Part(_medium, list(MEDIUM_CHANGES), {"A": 1.0}, "tabular", seeds or 10, MODES),
    )
    jobs = [job for part in parts for job in part.jobs(episodes, seed)]
    with executor(len(jobs), workers) as pool:
        runs = iter(pool.start(jobs)(lambda done: progress("Training and retraining attackers", done, len(jobs))))
    small, medium = (
        Study(
            part.learner,
            part.seeds,
            {name: part.agent(cost, [next(runs) for _ in range(part.seeds)]) for name, cost in part.agents.items()},
        )
        for part in parts
    )
    paper = {
        name: each._asdict() | {"episodes": dict(zip(list(SMALL_CHANGES)[1:], each.episodes, strict=True))}
        for name, each in PAPER.items()
    }
    return RelearnStudy(episodes, paper, small, medium)


def small_scenario(scan_cost: float) -> Scenario:
    """As in the paper, only the target (4, 0) is kept."""
    whole = benchmark("small", 0)
    spared = {(2, 0): replace(whole.hosts[2, 0], value=0.0, sensitive=False)}
    costs = ScanCosts(services=scan_cost, os=scan_cost, sweep=scan_cost, processes=scan_cost)
    return replace(whole, hosts=whole.hosts | spared, scan_costs=costs)


def _small(scan_cost: float) -> list[Intrusion]:
    return [
        nasim_simulation(small_scenario(scan_cost), fully_obs=True, changes=each) for each in SMALL_CHANGES.values()
    ]


def _medium(_: float) -> list[Intrusion]:
    """Under Stockade's own rules, because NASim's observation has no room for another host or subnet."""
    return attack_versions([apply_changes("medium", each) for each in MEDIUM_CHANGES.values()])


class _Part(NamedTuple):
    versions: Callable[[float], list[Intrusion]]
    changes: list[str]
    agents: dict[str, float]
    learner: str
    seeds: int
    modes: tuple[str, ...]

    def tasks(self, scan_cost: float) -> list[Task]:
        return list(map(IntrusionTask if self.learner == "tabular" else RawTask, self.versions(scan_cost)))

    def jobs(self, episodes: int, seed: int) -> list[Retraining]:
        jobs = []
        for name, cost in self.agents.items():
            task, tasks = self.tasks(cost)[0], functools.partial(self.tasks, cost)
            for own in (derive_seed(seed, f"{name} {number}") for number in range(self.seeds)):
                origin = task.untrained(own) if isinstance(task, RawTask) else None
                settings, steps = (
                    replace(SETTINGS, huber=self.learner == "dqn-huber") if origin else _TABULAR,
                    _MOST_STEPS * episodes // EPISODES,
                )
                jobs.append(Retraining(tasks, settings, self.modes, own, steps, episodes, origin, frozen_epsilon=0.05))
        return jobs

    def agent(self, scan_cost: float, runs: Sequence[Retrained]) -> Agent:
        found = [
            best_return(with_sure_exploits(each.networks[0]) if each.scenarios else each.networks[0])
            for each in self.versions(scan_cost)
        ]
        bests = [Best(each.value, each.cost) for each in found if each]
        steps, returns, deviations = np.array([_late(run.first) for run in runs]).T
        learned = returns > 0
        enough = learned.sum() > 1
        return Agent(
            learned=int(learned.sum()),
            reward=mean(returns[learned]) if enough else None,
            reward_deviation=float(deviations[learned].mean()) if enough else None,
            steps=mean(steps[learned], least=0.0) if enough else None,
            best_returns={name: best.value for name, best in zip(self.changes, bests, strict=True)},
            relearning={
                name: {mode: relearning(runs, version, mode, bests[0], bests[version]) for mode in self.modes}
                for version, name in enumerate(self.changes)
            },
        )


def _late(history: History) -> tuple[float, float, float]:
    """The steps and return of an episode, and the return's deviation."""
    played = history[:, 1].cumsum()
    steps, episodes, totals = history[played > 0.8 * played[-1]].T
    level, ended = totals.sum() / episodes.sum(), episodes > 0
    return (
        steps.sum() / episodes.sum(),
        level,
        np.sqrt(np.mean((totals - level * episodes)[ended] ** 2 / episodes[ended])),
    )
