"""Attackers who do not know the network, played in the simulator."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import Batch, usable_cores
from stockade.core.driver import Agent
from stockade.core.errors import InputError
from stockade.core.progress import Progress
from stockade.core.streams import derive_seed
from stockade.experiments.executors import executor
from stockade.experiments.statistics import Estimate, mean
from stockade.learn.settings import TabularSettings
from stockade.learn.tabular import TABULAR, new_table
from stockade.network.model import Network
from stockade.pdrr.effort import Effort
from stockade.pdrr.learned import LearnedAttack, Played
from stockade.pdrr.routes import Route, RouteFinder
from stockade.sims.intrusion.scripted import RANDOM, SCRIPTED, new_notebook
from stockade.sims.intrusion.simulations import Intrusion, attack_simulation

ATTACKERS = ("random", "scripted", "q-learning", "learned", "practised")
MAX_TABULAR_ACTIONS = 1_500  # Beyond this a table fills before it learns.
_LEAST_EPISODES = 8
_BATCH_CELLS = 20_000_000  # environments x actions
_CURVE_POINTS = 40
_NEURAL_EPISODES = 256


@dataclass(frozen=True)
class Reached:
    chance: float  # within the step limit
    median_cost: float | None  # None where fewer than half of the episodes reach it
    chances: list[float]  # by the time that each of `Blind.efforts` is spent
    routes: list[Route] | None  # the commonest; traced for the neural attackers only


@dataclass(frozen=True)
class Attacker:
    episodes: int
    learners: int  # Where not 0, the intervals are over learners, and otherwise over episodes.
    practice_steps: int
    episode_return: Estimate
    cost: Estimate
    times_optimal: float | None  # its cost over that of the best return, where it always finishes
    finished: float  # the share of episodes that take every reachable target
    value_taken: list[float]  # the mean share of the reachable targets' value, at each of `Blind.efforts`
    targets: dict[str, Reached]


@dataclass(frozen=True)
class Blind:
    step_limit: int
    efforts: list[float]
    attackers: dict[str, Attacker]
    skipped: dict[str, str]  # the reason, by attacker


class Episodes(NamedTuple):
    """Of shape (rounds, environments). `taken_at` has the reachable targets last, and is infinite where not taken."""

    returns: NDArray[np.float64]
    spent: NDArray[np.float64]
    taken_at: NDArray[np.float64]
    practice_steps: int = 0
    routes: dict[str, list[Route]] | None = None


def play_blind(network: Network, least_cost: float | None, effort: Effort, seed: int, progress: Progress) -> Blind:
    """Every target of `network` must be reachable."""
    try:
        simulation = attack_simulation(network, observe=False)
    except InputError as too_large:
        return Blind(0, [], {}, {"all": too_large.cause})
    skipped = skipped_attackers(simulation, effort)
    played = play_attackers(simulation, [name for name in ATTACKERS if name not in skipped], effort, seed, progress)
    efforts = _effort_grid(np.concatenate([each.taken_at.ravel() for each in played.values()]))
    values = {name: network.hosts[name].value for name in network.targets}
    attackers = {name: _summarise(episodes, values, efforts, least_cost) for name, episodes in played.items()}
    return Blind(simulation.step_limit, efforts.tolist(), attackers, skipped)


def play_attackers(
    simulation: Intrusion, names: list[str], effort: Effort, seed: int, progress: Progress
) -> dict[str, Episodes]:
    arena = _Arena(simulation, effort, seed, progress)
    jobs = {name: arena.neural_jobs(name) for name in ("learned", "practised") if name in names}
    with executor(count := sum(map(len, jobs.values()))) as pool:
        results = pool.start([job for each in jobs.values() for job in each])
        played = {agent.name: arena.play_untrained(agent) for agent in (RANDOM, SCRIPTED) if agent.name in names}
        if "q-learning" in names:
            played["q-learning"] = arena.play_tabular()
        done = iter(results(lambda done: progress("Playing the learned attackers", done, count)) if count else ())
    return played | {
        name: arena.gather([next(done) for _ in each], each[0].practice_steps) for name, each in jobs.items()
    }


def skipped_attackers(simulation: Intrusion, effort: Effort) -> dict[str, str]:
    limits = {
        "q-learning": MAX_TABULAR_ACTIONS,
        "learned": effort.learned_work // (_LEAST_EPISODES * simulation.words.hosts),
        "practised": effort.neural_actions,
    }
    too_large = f"The network has {simulation.actions:,} actions, which is too many for"
    reasons = {
        name: f"{too_large} this effort." if most else "It needs a higher effort." for name, most in limits.items()
    }
    reasons["q-learning"] = f"{too_large} a table."
    return {name: reason for name, reason in reasons.items() if simulation.actions > limits[name]}


class _Arena:
    def __init__(self, simulation: Intrusion, effort: Effort, seed: int, progress: Progress) -> None:
        self.simulation, self.effort, self.seed, self.progress = simulation, effort, seed, progress
        self.rows = np.flatnonzero(simulation.tables.hosts["is_target"][0])
        self.episodes = max(_LEAST_EPISODES, min(effort.episodes, effort.play_steps // simulation.step_limit))

    def play_untrained(self, agent: Agent) -> Episodes:
        size = max(1, min(self.episodes // 4, _BATCH_CELLS // self.simulation.actions))
        batch = self._batch(size, agent.name)
        return self._score(batch, agent, new_notebook(batch) if agent is SCRIPTED else None)

    def play_tabular(self) -> Episodes:
        steps, batch = self.effort.practice_steps, self._batch(self.effort.learners, "q-learning")
        table = new_table(TabularSettings(horizon=steps, discount=1.0), batch.size, self.simulation.actions)
        for part in range(10):
            self.progress("Training Q-learning attackers", part, 10)
            batch.play(TABULAR, table, steps // 10)
        table.learner["frozen"] = True
        return self._score(batch, TABULAR, table)._replace(practice_steps=steps)

    def neural_jobs(self, name: str) -> list[LearnedAttack]:
        effort, network = self.effort, self.simulation.networks[0]
        learners, steps = (effort.neural_learners, effort.neural_steps) if name == "practised" else (1, 0)
        episodes = min(
            _NEURAL_EPISODES // learners, effort.learned_work // (len(network.hosts) * self.simulation.actions)
        )
        return [LearnedAttack(network, steps, episodes, derive_seed(self.seed, f"{name} {n}")) for n in range(learners)]

    def gather(self, results: list[Played], practice_steps: int) -> Episodes:
        network = self.simulation.networks[0]
        returns, spent, taken_at = (
            np.stack(each, axis=1) for each in zip(*(result[:3] for result in results), strict=True)
        )
        routes = RouteFinder(network).commonest(
            (gains for result in results for gains in result.gains), network.targets
        )
        taken_at = taken_at[..., self.rows]
        return Episodes(returns, spent, np.where(taken_at < 0, np.inf, taken_at), practice_steps, routes)

    def _batch(self, size: int, purpose: str) -> Batch:
        batch = Batch(self.simulation, size, threads=usable_cores())
        batch.seed(derive_seed(self.seed, purpose))
        return batch

    def _score(self, batch: Batch, agent: Agent, memory: Any) -> Episodes:
        rounds, results = -(-self.episodes // batch.size), []
        for done in range(rounds):
            self.progress(f"Scoring the {agent.name} attacker", done, rounds)
            returns = batch.play(agent, memory).returns[:, 0].copy()
            results.append((returns, batch.state.seats["spent"][:, 0].copy(), batch.state.taken_at[:, self.rows]))
        returns, spent, taken_at = map(np.array, zip(*results, strict=True))
        return Episodes(returns, spent, np.where(taken_at < 0, np.inf, taken_at))


def _effort_grid(costs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Round numbers, evenly spaced on a logarithmic scale, and wide enough for every episode."""
    costs = costs[(costs > 0) & (costs < np.inf)]
    low, high = (costs.min(), costs.max()) if len(costs) else (1.0, 1.0)
    rounded = [float(f"{effort:.2g}") for effort in np.geomspace(low / 2, 1.06 * high, _CURVE_POINTS)]
    return np.unique(rounded)


def _summarise(
    episodes: Episodes, values: dict[str, float], efforts: NDArray[np.float64], least_cost: float | None
) -> Attacker:
    taken_at = episodes.taken_at.reshape(-1, len(values))
    chances = np.array([(taken_at <= effort).mean(axis=0) for effort in efforts])
    weights = np.maximum(list(values.values()), 1e-12)  # A target may be worth nothing.
    medians = np.quantile(taken_at, 0.5, axis=0, method="inverted_cdf").tolist()
    learned = episodes.practice_steps > 0
    returns, spent = (each.mean(axis=0) if learned else each.ravel() for each in (episodes.returns, episodes.spent))
    finished = float(np.isfinite(taken_at).all(axis=1).mean())
    return Attacker(
        episodes=len(taken_at),
        learners=len(returns) if learned else 0,
        practice_steps=episodes.practice_steps,
        episode_return=mean(returns),
        cost=mean(spent, least=0.0),
        times_optimal=float(spent.mean() / least_cost) if least_cost and finished == 1 else None,
        finished=finished,
        value_taken=np.average(chances, axis=1, weights=weights).tolist(),
        targets={
            name: Reached(curve[-1], median if median < np.inf else None, curve, (episodes.routes or {}).get(name))
            for name, median, curve in zip(values, medians, chances.T.round(4).tolist(), strict=True)
        },
    )
