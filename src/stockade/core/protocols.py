"""What learners need of environments, and what the training loop needs of learners."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Spaces:
    obs_shape: tuple[int, ...]  # (features,), or (rows, features) where each row has its own share of the actions
    actions: int  # how many there are, or if continuous how many numbers in [-1, 1] make one
    continuous: bool = False
    obs_type: str = "float32"
    agents: int = 0  # the size of a team, or 0 for a lone agent, whose arrays have no axis of agents
    hidden: int = 0  # how many numbers of true state follow each agent's observation. No agent acts on them.

    @property
    def features(self) -> int:
        return math.prod(self.obs_shape)


class Step(NamedTuple):
    """What E environments show after a step, in arrays that are not reused.

    The step after an ending only starts a new episode, and is marked `first`. So the final observation arrives like
    any other, and a truncated episode can be bootstrapped from it.

    For a team of N, `obs` is (E, N, features + hidden), `mask` is (E, N, actions) and the rest are (E, N). An episode
    is over when all agents are `ended`. One that is absent is `first`, so that its steps have no weight, and also
    `terminated` and `ended` if the episode should not wait for it.
    """

    obs: NDArray[Any]
    mask: NDArray[np.bool_]  # True means legal
    reward: NDArray[np.float32]  # for learning, with any shaping
    terminated: NDArray[np.bool_]
    ended: NDArray[np.bool_]  # terminated or truncated
    first: NDArray[np.bool_]
    elapsed: NDArray[np.float32]  # the time that the step took, which the discount is raised to


def for_all(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The environments in which a flag of a `Step` holds for every agent."""
    return flags if flags.ndim == 1 else np.asarray(flags.all(axis=1))


class Environments(Protocol):
    spaces: Spaces
    size: int
    now: Step
    returns: NDArray[np.float64]  # the true reward of each episode so far

    def step(self, actions: NDArray[Any]) -> Step: ...

    def state(self) -> Arrays: ...

    def restore(self, state: Arrays) -> None: ...


@dataclass
class Round:
    """What one round of learning did."""

    steps: int = 0
    episodes: int = 0
    total_return: float = 0.0  # true reward, of the episodes that ended
    loss: float = np.nan

    def play(self, environments: Environments, actions: NDArray[Any]) -> Step:
        step = environments.step(actions)
        self.steps += environments.size - int(np.count_nonzero(for_all(step.first)))
        if ended := int(np.count_nonzero(over := for_all(step.ended))):
            self.episodes += ended
            self.total_return += float(environments.returns[over].sum())
        return step


class Learner(Protocol):
    def learn(self, steps: int, chance: np.random.Generator) -> Round:
        """One round, after `steps` steps. It depends on nothing but the arguments and `state()`."""

    def state(self) -> Arrays:
        """All that a new learner needs to go on as this one would, its environments included."""

    def restore(self, state: Arrays) -> None: ...

    def weights(self) -> Arrays:
        """What its `Actor` needs."""


class Actor(Protocol):
    """A frozen policy, for a batch."""

    def __call__(self, obs: NDArray[Any], mask: NDArray[np.bool_], first: NDArray[np.bool_]) -> NDArray[Any]: ...


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(f"{prefix}/"): array for name, array in arrays.items() if name.startswith(f"{prefix}/")}


def plain(arrays: Arrays) -> Arrays:
    """Views of the same data with a record's fields apart, so that stored state does not depend on their layout."""
    fields = {f"{name}.{field}": array[field] for name, array in arrays.items() for field in array.dtype.names or ()}
    return fields | {name: array for name, array in arrays.items() if not array.dtype.names}


def fill_from(state: Arrays, arrays: Arrays) -> None:
    """Copy stored state into the start of each array."""
    for name, array in plain(arrays).items():
        stored = state.get(name, array) if name.endswith("elapsed") else state[name]  # Without it, steps take 1.
        array[tuple(slice(size) for size in stored.shape)] = stored
