"""A particle filter: worlds that agree with all that one seat has seen."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import Batch, Simulation, Snapshot
from stockade.core.driver import Autoreset, Buffers
from stockade.core.errors import InputError

_TRIES = 32  # of every particle, at one step
_ENOUGH = 0.5  # the share of particles that must be found, before the rest are copied from them


class Belief:
    """Other seats are taken to have played at random. If no world agrees, the nearest are kept and `lost` is set."""

    def __init__(self, simulation: Simulation, seat: int, size: int, chance: np.random.Generator) -> None:
        self.worlds, self.seat, self.chance = Batch(simulation, size, autoreset=Autoreset.NEVER), seat, chance
        self.steps, self.lost = -1, False

    def observe(self, steps: int, action: int, obs: NDArray[np.float32], mask: NDArray[np.bool_]) -> None:
        """`action` led to this observation, unless it is the first of an episode."""
        if steps == self.steps and steps:
            return
        if steps not in (0, self.steps + 1):
            raise InputError("This planner must see every step of an episode. Call act() before each.")
        worlds, io = self.worlds, self.worlds.buffers
        before, found, nearest = worlds.snapshot() if steps else None, list[Snapshot](), np.inf
        for _ in range(_TRIES):
            seed = int(self.chance.integers(2**62))
            if before is None:
                worlds.reset(seed)
            else:
                worlds.restore(before)
                worlds.seed(seed)
                worlds.step(self._joint(action))
            distance = np.abs(io.obs[:, self.seat] - obs).sum(axis=1) + (io.mask[:, self.seat] != mask).sum(axis=1)
            distance = distance + 1e30 * io.terminated
            found, nearest = found * bool(distance.min() >= nearest), min(nearest, distance.min())
            found.append(worlds.snapshot(distance == nearest))
            if nearest == 0 and sum(len(each.buffers.steps) for each in found) >= _ENOUGH * worlds.size:
                break
        count = sum(len(each.buffers.steps) for each in found)
        rows = np.resize(self.chance.permutation(count), worlds.size)

        def joined(parts: list[Any]) -> Any:
            return parts[0]._make(np.concatenate(arrays)[rows] for arrays in zip(*parts, strict=True))

        buffers: Buffers = joined([each.buffers for each in found])
        worlds.restore(Snapshot(found[0].fingerprint, joined([each.state for each in found]), buffers))
        self.steps, self.lost = steps, bool(nearest) or (self.lost and steps > 0)

    def _joint(self, action: int) -> NDArray[np.int64]:
        joint = np.full(self.worlds.buffers.actions.shape, action)
        for other in set(range(self.worlds.simulation.agents)) - {self.seat}:
            mask = self.worlds.buffers.mask[:, other]
            drawn = (self.chance.random(mask.shape, np.float32) + mask).argmax(axis=1)
            joint[:, other] = np.where(mask.any(axis=1), drawn, self.worlds.simulation.actions)
        return joint
