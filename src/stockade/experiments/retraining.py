"""One learner, trained on an environment and then again on each changed version of it."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.protocols import Arrays, Learner
from stockade.core.streams import derive_seed
from stockade.experiments.episodes import play_once
from stockade.experiments.learners import make_learner, rounds
from stockade.experiments.policy import StoredPolicy
from stockade.experiments.tasks import Task
from stockade.learn.exploration import stray
from stockade.learn.settings import Settings
from stockade.learn.table_learner import CompiledTableLearner

MODES = ("warm", "restart", "cold")
"""Keep all that was learned; keep it but start the schedules again; or keep nothing."""

History = NDArray[np.float64]
"""For each round: its steps, its episodes, and their total return."""


class Retrained(NamedTuple):
    first: History
    frozen: list[float]  # the mean return on each version, with no more learning
    again: list[dict[str, History]]  # on each version, by mode


@dataclass(frozen=True)
class Retraining:
    """A job for the executor. The first version is the original, so retraining on it is the control."""

    versions: Callable[[], Sequence[Task]]
    settings: Settings
    modes: tuple[str, ...]
    seed: int
    steps: int  # Each training stops after this many,
    episodes: float = np.inf  # or after this many.
    origin: StoredPolicy | None = None  # what a transfer learner starts from
    frozen_episodes: int = 200
    frozen_epsilon: float = 0.0

    def __call__(self) -> Retrained:
        tasks = self.versions()
        first = self._train(learner := self._learner(tasks[0], self.seed), self.seed, 0)
        interface = self._start(tasks[0])[0] if self.origin else tasks[0].interface(self.settings)
        policy = StoredPolicy("", self.settings, interface, 0, learner.weights())
        learned = {name: array for name, array in learner.state().items() if not name.startswith("environments/")}
        again = [{mode: self._retrain(task, mode, learned) for mode in self.modes} for task in tasks]
        return Retrained(first, [self._play(task, policy) for task in tasks], again)

    def _retrain(self, task: Task, mode: str, learned: Arrays) -> History:
        seed = derive_seed(self.seed, "again")  # the same for every version, so that they differ by the change alone
        learner = self._learner(task, seed)
        if mode != "cold":
            learner.restore(learner.state() | learned)
        return self._train(learner, seed, self.settings.horizon if mode == "warm" else 0)

    def _learner(self, task: Task, seed: int) -> Learner:
        learner = make_learner(task, self.settings, seed, self._start(task) if self.origin else None)
        if isinstance(learner, CompiledTableLearner):
            learner.round_steps = max(200, self.settings.horizon // 400)
        else:
            gc.collect()  # Earlier learners left their networks and buffers in cycles.
        return learner

    def _start(self, task: Task) -> tuple[Any, Arrays]:
        assert self.origin
        return task.adapt(self.origin.interface, self.settings), self.origin.weights

    def _train(self, learner: Learner, seed: int, clock: int) -> History:
        history, steps, episodes = [], 0, 0
        for tally in rounds(learner, seed, steps=clock):
            history.append((tally.steps, tally.episodes, tally.total_return))
            steps, episodes = steps + tally.steps, episodes + tally.episodes
            if episodes and (steps >= self.steps or episodes >= self.episodes):
                break
        return np.array(history)

    def _play(self, task: Task, policy: StoredPolicy) -> float:
        seed = derive_seed(self.seed, "frozen")
        (environments, actor), chance = policy.against(task, self.frozen_episodes, seed), np.random.default_rng(seed)

        def act(obs: NDArray[Any], mask: NDArray[np.bool_], first: NDArray[np.bool_]) -> NDArray[Any]:
            return stray(np.array(actor(obs, mask, first)), mask, self.frozen_epsilon, chance)

        return float(play_once(environments, act).mean())
