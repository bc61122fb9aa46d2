"""Experience, kept on the host."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.protocols import Arrays, fill_from


class Moment(NamedTuple):
    """A `Step`, the memory that met it, and the action then taken. That action's reward is in the next moment."""

    obs: Any
    mask: Any
    reward: Any
    terminated: Any
    ended: Any
    first: Any
    elapsed: Any
    memory: Any
    action: Any


class Ring:
    """The latest moments of E environments, in arrays of shape (time, E, ...). Memory is only touched as it fills."""

    def __init__(self, length: int, example: Moment) -> None:
        self.length, self.added = length, 0
        self.moments = Moment._make(np.zeros((length, *field.shape), field.dtype) for field in example)

    def add(self, moment: Moment) -> None:
        for kept, field in zip(self.moments, moment, strict=True):
            kept[self.added % self.length] = field
        self.added += 1

    def windows(self, span: int, shape: tuple[int, ...], chance: np.random.Generator) -> tuple[NDArray[Any], ...]:
        """The times, of shape (span, *shape), and environments of runs of moments drawn evenly."""
        starts = chance.integers(max(0, self.added - self.length), self.added - span + 1, shape)
        return np.add.outer(np.arange(span), starts), chance.integers(self.moments.first.shape[1], size=shape)

    def take(self, field: NDArray[Any], times: NDArray[Any], environments: NDArray[Any]) -> NDArray[Any]:
        rows = field.reshape(field.shape[0] * field.shape[1], *field.shape[2:])
        return rows.take(times % self.length * field.shape[1] + environments, axis=0)  # faster than two indices

    def state(self) -> Arrays:
        return {name: kept[: self.added] for name, kept in self.moments._asdict().items()} | {
            "added": np.array(self.added)
        }

    def restore(self, state: Arrays) -> None:
        self.added = int(state["added"])
        self.moments.elapsed[: self.added] = 1
        fill_from(state, self.moments._asdict())
