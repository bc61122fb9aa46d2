"""The learners of Beaudoin, Japkowicz and Matwin, and rollout planning, as jobs that return each episode's risk."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.adapters.native import NativeEnvironments, PlainLens
from stockade.core.batch import Batch, Simulation
from stockade.core.protocols import Learner
from stockade.core.streams import derive_seed
from stockade.experiments.episodes import play_once
from stockade.experiments.learners import make_actor, neural_learner, rounds
from stockade.learn.settings import DQNSettings, NeuralSettings, Settings, TabularSettings
from stockade.learn.table_learner import CompiledTableLearner
from stockade.sims.recovery import tables as t
from stockade.sims.recovery.simulations import Estate, Scenario, begun
from stockade.solve.rollout import Rollout

_TRAINING_JOBS = 600  # the length of an episode of continuous operation, in training
# In continuous operation a learner must repair once more assets than this are pending. Otherwise one bad choice in a
# rare state lets intruders take everything, and it never finds the way back.
BACKLOG = 1
_FIRST_RATE, _LAST_RATE = 0.03, 0.001
_LEAST_VISITS = 250  # before a table is trusted with a state


class Learned(NamedTuple):
    clocks: NDArray[np.void]  # at the end of each episode
    progress: list[tuple[int, float]]  # steps of training, and the frozen policy's mean risk then


@dataclass(frozen=True)
class PaperLearner:
    estate: Callable[[], Estate]
    scenario: Scenario
    neural: bool
    reward: str
    steps: int
    seed: int
    episodes: int
    luck: int  # seeds the episodes that it is scored on
    checkpoints: int = 0

    def __call__(self) -> Learned:
        estate = self.estate()
        settings, hours = self._settings(estate), self.scenario.hours
        hours = hours if self.scenario.start else min(hours, _TRAINING_JOBS * estate.usual_hours)
        training = replace(self._shielded(), reward=self.reward, discount=settings.discount, hours=hours)
        simulation, progress, steps = estate.simulation(training, observed=self.neural), [], 0
        learner: Learner
        if isinstance(settings, NeuralSettings):
            environments = NativeEnvironments(
                simulation, PlainLens(simulation), settings.envs, derive_seed(self.seed, "training")
            )
            learner = neural_learner(environments, settings, self.seed)
        else:
            assert isinstance(settings, TabularSettings)
            learner = CompiledTableLearner(Batch(simulation), settings)
            learner.round_steps = max(200, self.steps // 2000)
        marks = list(np.geomspace(self.steps / 300, self.steps, self.checkpoints))
        for tally in rounds(learner, self.seed):
            steps += tally.steps
            if isinstance(learner, CompiledTableLearner):  # Small differences show only at a small step size.
                learner.table.learner["rate"] = _FIRST_RATE * (_LAST_RATE / _FIRST_RATE) ** (steps / self.steps)
            if marks and steps >= marks[0]:
                marks = [mark for mark in marks if mark > steps]
                progress.append((steps, float(self._play(estate, settings, learner)["risk"].mean())))
            if steps >= self.steps:
                break
        return Learned(self._play(estate, settings, learner), progress)

    def _shielded(self) -> Scenario:
        return self.scenario if self.scenario.start else replace(self.scenario, backlog=BACKLOG)

    def _settings(self, estate: Estate) -> Settings:
        """The horizon of the discount and the scale of rewards follow from the length of a job and the needs' value."""
        job, worth, drop = estate.usual_hours, float(estate.tables.info["worth"]), self.reward == "drop"
        ahead = 25 * job
        if self.scenario.start:  # Every order gives the same fall in risk, so only the discount tells them apart.
            ahead = self.scenario.hours / 2 if drop else 200 * job
        discount = float(f"{np.exp(-1 / ahead):.6f}")
        if not self.neural:
            return TabularSettings(
                self.steps,
                discount,
                initial_value=0.0 if drop else -worth * job * 10,
                trace_decay=0.3,
                rate=_FIRST_RATE,
                exploration_start=0.5,
                exploration_end=0.1,
            )
        scale = float(f"{(4 if drop else 1 / job) / worth:.2g}")
        return DQNSettings(
            self.steps,
            discount,
            reward_scale=scale,
            n_step=1 if self.scenario.start else 4,
            rate=2e-3,
            exploration_end=0.1,
            envs=32,
            rollout=8,
            updates=24,
            target_rate=0.02,
        )

    def _play(self, estate: Estate, settings: Settings, learner: Learner) -> NDArray[np.void]:
        simulation = estate.simulation(self._shielded(), observed=self.neural)
        if isinstance(learner, CompiledTableLearner):
            weights = learner.weights(min(_LEAST_VISITS, learner.table.learner["steps"].item() // 1000))
            lens: PlainLens = _KeyLens(simulation, weights["keys"])
        else:
            weights, lens = learner.weights(), PlainLens(simulation)
        environments = NativeEnvironments(simulation, lens, self.episodes, self.luck)
        clocks = (live := environments.batch.state.clock).copy()
        actor = make_actor(lens.spaces, settings, weights)
        play_once(environments, actor, lambda running: np.copyto(clocks, live, where=running))
        return clocks


@dataclass(frozen=True)
class Planned:
    """One episode of rollout planning on top of some policies."""

    estate: Callable[[], Estate]
    scenario: Scenario
    scorers: NDArray[np.void]
    luck: int
    samples: int = 16

    def __call__(self) -> NDArray[np.void]:
        estate = self.estate()
        simulation = estate.simulation(self.scenario)
        planner = Rollout(
            simulation, self.scorers, 4, self.samples, np.inf if self.scenario.start else 12 * estate.usual_hours
        )
        live = begun(simulation, [self.luck])
        chance = np.random.default_rng(derive_seed(self.luck, "rollout"))
        while not live.buffers.terminated[0]:
            planner.advance(live, planner.choose(live, int(chance.integers(2**61))))
        return live.state.clock


class _KeyLens(PlainLens):
    """In a state that the table lacks, only repairs are offered, so it plays as the random rule does."""

    def __init__(self, simulation: Simulation, known: NDArray[np.uint64]) -> None:
        super().__init__(simulation)
        self.known, self.repairs = set(known.tolist()), np.arange(simulation.actions) % t.KINDS != t.ISOLATE
        self.repairs[-t.KINDS :] = False

    def look(self, batch: Batch) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        keys, mask = batch.buffers.keys.copy(), batch.buffers.mask[:, 0].copy()
        mask[[key not in self.known for key in keys[:, 0].tolist()]] &= self.repairs
        return keys, mask
