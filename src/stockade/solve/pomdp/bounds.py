"""Bounds on the value of every belief. Both scale with it, so beliefs need not sum to 1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import identity
from scipy.sparse.linalg import spsolve

from stockade.core.compile import kernel
from stockade.core.loops import span
from stockade.solve.pomdp.model import Numbers, Pomdp

_INFORMED_WORK = 2_000_000_000  # multiplications


def _with_room(array: NDArray[Any], needed: int) -> NDArray[Any]:
    return array if needed <= len(array) else np.resize(array, (2 * needed, *array.shape[1:]))


class Lower:
    """Vectors that each hold the value of a real plan. At first these are the plans that repeat one action."""

    def __init__(self, model: Pomdp) -> None:
        unit = identity(len(model.start), format="csc")
        each = zip(model.moves, model.rewards, strict=True)
        self._vectors = np.array(
            [np.atleast_1d(spsolve(unit - model.discount * moves.tocsc(), paid)) for moves, paid in each]
        )
        self._actions, self.size = np.arange(len(self._vectors)), len(self._vectors)

    @property
    def vectors(self) -> Numbers:
        return self._vectors[: self.size]

    def action(self, belief: Numbers) -> int:
        return int(self._actions[(self.vectors @ belief).argmax()])

    def add(self, vector: Numbers, action: int) -> None:
        self._vectors, self._actions = (_with_room(each, self.size + 1) for each in (self._vectors, self._actions))
        self._vectors[self.size], self._actions[self.size] = vector, action
        self.size += 1

    def keep(self, used: NDArray[np.int64]) -> None:
        self._vectors, self._actions, self.size = self._vectors[used], self._actions[used], len(used)


class Upper:
    """The fast informed bound (Hauskrecht, 2000), lowered by a sawtooth through the beliefs backed up."""

    def __init__(self, model: Pomdp) -> None:
        self.informed = _informed_bound(model)
        self.corners = self.informed.max(axis=0)
        self.places: dict[bytes, int] = {}
        self._drops, self._starts = np.zeros(1), np.zeros(2, np.int64)
        self._states, self._inverses = np.zeros(1, np.int64), np.zeros(1)

    def __call__(self, beliefs: Numbers) -> Numbers:
        drops = np.zeros(len(beliefs))
        _sawtooth(beliefs, self._drops[: len(self.places)], self._starts, self._states, self._inverses, drops)
        return np.minimum((beliefs @ self.informed.T).max(axis=1), beliefs @ self.corners - drops)

    @property
    def cells(self) -> int:
        return int(self._starts[len(self.places)])

    def add(self, belief: Numbers, value: float) -> None:
        """A belief that differs from a known one only by rounding takes its place."""
        states, end = np.flatnonzero(belief), self.cells
        states = states[np.argsort(-belief[states], kind="stable")]  # The likeliest state most often ends a comparison.
        place = self.places.setdefault(
            belief.astype(np.float32).tobytes() + np.packbits(belief > 0).tobytes(), len(self.places)
        )
        if place == len(self.places) - 1:
            self._drops, self._starts = _with_room(self._drops, place + 1), _with_room(self._starts, place + 2)
            self._states, self._inverses = (
                _with_room(each, end + len(states)) for each in (self._states, self._inverses)
            )
            self._starts[place + 1] = self._starts[place] + len(states)
        cells = slice(self._starts[place], self._starts[place + 1])
        self._states[cells], self._inverses[cells] = states, 1 / np.maximum(belief[states], 1e-300)
        self._drops[place] = belief @ self.corners - value


@kernel
def _sawtooth(beliefs: Any, drops: Any, starts: Any, states: Any, inverses: Any, found: Any) -> None:
    """A point lowers a belief's bound by its own drop, times the share of the point that fits inside the belief."""
    for number in range(len(beliefs)):
        belief, most = beliefs[number], 0.0
        for point in range(len(drops) - 1, -1, -1):
            drop = np.inf
            for cell in span(starts[point], starts[point + 1]):
                drop = min(drop, drops[point] * belief[np.uint64(states[cell])] * inverses[cell])
                if drop <= most:
                    break
            most = max(most, drop)
        found[number] = most


def _informed_bound(model: Pomdp) -> Numbers:
    """It comes down from above, so it is a bound whenever it is stopped."""
    (actions, signals, states), scale = model.signals.shape, np.abs(model.rewards).max() / (1 - model.discount)
    values = np.full((actions, states), model.rewards.max() / (1 - model.discount))
    work = actions * signals * sum(moves.nnz + 200 for moves in model.moves)
    for _ in range(max(20, min(10_000, _INFORMED_WORK // work))):
        before = values.copy()
        for action, moves in enumerate(model.moves):
            seen = model.signals[action][model.signals[action].any(axis=1)]
            later = moves @ (seen.T[:, :, None] * values.T[:, None, :]).reshape(states, -1)
            values[action] = model.rewards[action] + model.discount * later.reshape(states, -1, actions).max(-1).sum(-1)
        if np.abs(before - values).max() <= 1e-10 * scale:
            break
    return values
