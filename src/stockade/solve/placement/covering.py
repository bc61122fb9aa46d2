"""The defender's oracle: the placement that lets least through, against plans of known weight."""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

from stockade.solve.placement.devices import Placement
from stockade.solve.placement.evasion import Plan

_MOST_NODES = 2_000


class Covering:
    """Devices are numbered afresh, among those that some plan meets."""

    def __init__(self, plans: list[Plan], weights: NDArray[np.float64], count: int) -> None:
        merged: dict[tuple[tuple[int, float], ...], float] = {}
        for plan, weight in zip(plans, weights.tolist(), strict=True):
            if weight > 0:
                merged[plan.misses] = merged.get(plan.misses, 0.0) + weight
        self.devices = sorted({device for misses in merged for device, _ in misses})
        self.columns = {device: column for column, device in enumerate(self.devices)}
        self.weights, self.count = np.array(list(merged.values())), min(count, len(self.devices))
        self.misses = np.ones((len(merged), len(self.devices)))
        for row, misses in zip(self.misses, merged, strict=True):
            row[[self.columns[device] for device, _ in misses]] = [miss for _, miss in misses]

    def improve(self, start: Placement) -> tuple[Placement, float]:
        """Fill up greedily, and then move one device at a time while that helps. Also returns the loss."""
        chosen = [self.columns[device] for device in start if device in self.columns]
        while len(chosen) < self.count:
            chosen.append(int(self._losses_with_one_more(chosen).argmin()))
        loss, unchanged = self._loss(chosen), 0
        while unchanged < len(chosen):
            moved = chosen.pop(0)
            best = int((losses := self._losses_with_one_more(chosen)).argmin())
            better = losses[best] < loss * (1 - 1e-9)
            chosen.append(best if better else moved)
            loss, unchanged = (losses.item(best), 1) if better else (loss, unchanged + 1)
        return self._named(chosen), loss

    def prove(self, slack: float) -> tuple[Placement, float]:
        """By an integer program, a placement within `slack` of the best, and a loss that none goes below.

        Each plan is a flow of 1. A variable for each device on it is the flow that arrives there if it is placed.
        """
        total, count = float(self.weights.sum()), len(self.devices)
        if not count:
            return (), total
        plans, devices = np.nonzero(self.misses < 1)
        caught, flows, size = 1 - self.misses[plans, devices], count + np.arange(len(plans)), len(plans)
        least = (np.cumprod(np.pad(self.misses, ((0, 0), (1, 0)), constant_values=1), axis=1))[plans, devices]
        same_plan = sparse.csr_array((np.ones(size), (np.arange(size), plans)))
        upstream = sparse.tril(same_plan @ same_plan.T, -1) * caught
        placed = sparse.csr_array((np.ones(size), (np.arange(size), devices)), shape=(size, count))
        each = sparse.eye_array(size)
        rows = sparse.block_array(
            [[-placed, each], [-placed * least[:, None], each + upstream], [np.ones((1, count)), None]], format="csr"
        )
        # The last variable is the constant, so that the solver's relative gap is of the loss.
        objective = np.concatenate([np.zeros(count), -self.weights[plans] * caught / total, [1]])
        rows.resize(rows.shape[0], len(objective))
        found = optimize.milp(
            1e3 * objective,
            integrality=np.arange(len(objective)) < count,
            bounds=optimize.Bounds(np.arange(len(objective)) > flows[-1], 1),
            constraints=optimize.LinearConstraint(rows, ub=np.concatenate([np.zeros(size), 1 - least, [self.count]])),
            options={"mip_rel_gap": slack, "node_limit": _MOST_NODES},
        )
        if found.x is None:
            return (), 0.0
        return self._named(np.flatnonzero(found.x[:count] > 0.5).tolist()), found.mip_dual_bound * total / 1e3

    def _loss(self, chosen: list[int]) -> float:
        return float(self.weights @ self.misses[:, chosen].prod(axis=1))

    def _losses_with_one_more(self, chosen: list[int]) -> NDArray[np.float64]:
        # Not a product of matrices, whose rounding depends on the number of threads.
        losses = np.einsum("p,pd->d", self.weights * self.misses[:, chosen].prod(axis=1), self.misses)
        losses[chosen] = np.inf
        return losses

    def _named(self, chosen: list[int]) -> Placement:
        return tuple(sorted(self.devices[column] for column in chosen))
