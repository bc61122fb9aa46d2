"""From settings to a learner or an actor. JAX is imported only where it is needed."""

import contextlib
import importlib
import itertools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from stockade.core.batch import Batch
from stockade.core.errors import InputError, listing
from stockade.core.protocols import Actor, Arrays, Environments, Learner, Round, Spaces, Step
from stockade.core.streams import derive_seed
from stockade.experiments.tasks import Interface, IntrusionTask, Task
from stockade.learn.settings import (
    ALGORITHMS,
    DDPGSettings,
    NeuralSettings,
    PolicyGradientSettings,
    ReplaySettings,
    Settings,
    TabularSettings,
    TeamSettings,
)
from stockade.learn.table_learner import CompiledTableLearner, HostedTableLearner, TableActor


def check_fit(task: Task, settings: Settings) -> None:
    if task.team != isinstance(settings, TeamSettings):
        names = (name for name, (kind, _) in ALGORITHMS.items() if issubclass(kind, TeamSettings) == task.team)
        agents = "is played by a team" if task.team else "has one agent"
        raise InputError(f"The environment {agents}, so use one of: {listing(names)}.")
    continuous = task.spaces(settings).continuous
    if continuous and not isinstance(settings, DDPGSettings):
        raise InputError(f"The environment's actions are continuous, so use {'maddpg' if task.team else 'ddpg'}.")
    if not (continuous or task.team) and isinstance(settings, DDPGSettings):
        raise InputError("The environment's actions are discrete, and ddpg is for continuous ones.")


def make_learner(task: Task, settings: Settings, seed: int, start: tuple[Interface, Arrays] | None = None) -> Learner:
    """With `start`, a neural learner goes on from those weights."""
    interface, luck = start[0] if start else task.interface(settings), derive_seed(seed, "training")
    if isinstance(settings, TabularSettings):
        if isinstance(task, IntrusionTask):
            return CompiledTableLearner(Batch(task.unobserved), settings)
        return HostedTableLearner(task.environments(interface, settings, 1, luck, training=True), settings)
    assert isinstance(settings, NeuralSettings)
    learner = neural_learner(task.environments(interface, settings, settings.envs, luck, training=True), settings, seed)
    if start:
        learner.start_from(start[1])
    return learner


def neural_learner(environments: Environments, settings: NeuralSettings, seed: int) -> Any:
    import_jax()
    from stockade.learn.neural.policy_gradient import PolicyGradient
    from stockade.learn.neural.replay import ReplayLearner

    kind: Any = ReplayLearner if isinstance(settings, ReplaySettings) else PolicyGradient
    return kind(environments, settings, np.random.default_rng(derive_seed(seed, "weights")))


def rounds(learner: Learner, seed: int, done: int = 0, steps: int = 0) -> Iterator[Round]:
    """Each round has a random stream of its own, so none needs to be saved."""
    for number in itertools.count(done):
        tally = learner.learn(steps, np.random.default_rng([seed, number]))
        steps += tally.steps
        yield tally


def make_actor(spaces: Spaces, settings: Settings, weights: Arrays, seed: int | None = None) -> Actor:
    """With a seed, a policy-gradient actor draws from its policy. Any other plays its best action."""
    if not isinstance(settings, NeuralSettings):
        return TableActor(weights)
    from stockade.learn.neural.base import NeuralActor

    return NeuralActor(spaces, settings, weights, seed if isinstance(settings, PolicyGradientSettings) else None)


def compile_ahead(task: Task, settings: Settings) -> None:
    """Fill the cache with a simulator's kernels once, in place of once in each worker."""
    environments = task.environments(task.interface(settings), settings, 1, 0, training=True)
    environments.step(environments.now.mask.argmax(-1))


def rehearse(spaces: Spaces, settings: NeuralSettings) -> None:
    """For a worker: let JAX compile a round, while the simulator is compiled elsewhere."""
    neural_learner(_Blank(spaces, settings.envs), settings, 0).learn(settings.horizon, np.random.default_rng(0))


class _Blank:
    """Environments in which nothing happens."""

    def __init__(self, spaces: Spaces, size: int) -> None:
        self.spaces, self.size, self.returns = spaces, size, np.zeros(size)
        seats = (size, spaces.agents) if spaces.agents else (size,)
        shape = (spaces.features + spaces.hidden,) if spaces.agents else spaces.obs_shape
        obs, never = np.zeros((*seats, *shape), spaces.obs_type), np.zeros(seats, np.bool_)
        legal, nothing = np.ones((*seats, spaces.actions), np.bool_), np.zeros(seats, np.float32)
        self.now = Step(obs, legal, nothing, never, never, never, nothing + 1)

    def step(self, actions: Any) -> Step:
        return self.now

    def state(self) -> Arrays:
        return {}

    def restore(self, state: Arrays) -> None:
        pass


def import_jax() -> None:
    """For a worker. JAX reads these variables once, so a user's own process is left alone."""
    if "jax" not in sys.modules:
        _configure_jax()
    importlib.import_module("stockade.learn.neural.base")


def _configure_jax() -> None:
    os.environ["PJRT_NPROC"] = "1"  # Sums split across threads round differently for each number of cores.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Workers may share a GPU.
    with contextlib.suppress(OSError, RuntimeError):  # With no cache folder, each run compiles.
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stockade" / "jax"
        cache.mkdir(parents=True, exist_ok=True)
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
