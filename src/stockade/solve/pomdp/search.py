"""Heuristic search value iteration (Smith and Simmons, 2005): back up beliefs where the bounds differ most."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import vstack

from stockade.core.errors import amount, whole_number
from stockade.core.progress import Progress, silent
from stockade.solve.pomdp.bounds import Lower, Upper
from stockade.solve.pomdp.model import Numbers, Pomdp

DEFAULT_GAP, DEFAULT_BACKUPS = 1e-3, 10_000
_AIM = 0.7  # Each path aims to leave this share of the gap.
_DEEPEST = 500
_MOST_CELLS = 30_000_000  # in the two bounds, which limits memory


@dataclass(frozen=True)
class PomdpSolution:
    """The optimal discounted value from the start lies between the bounds. For a model of costs, it is a cost."""

    lower: float
    upper: float
    converged: bool  # whether the gap asked for was reached
    first_action: str
    states: int
    actions: int
    observations: int
    backups: int
    vectors: int


def narrow_bounds(
    model: Pomdp, *, gap: float = DEFAULT_GAP, backups: int = DEFAULT_BACKUPS, progress: Progress = silent
) -> PomdpSolution:
    gap, backups, search = amount("The target", gap), whole_number("iterations", backups, 1), _Search(model)
    lower, upper = search.bounds(model.start)
    while upper - lower > gap and search.backups < backups and search.cells < _MOST_CELLS:
        progress("Narrowing the bounds", search.backups, backups)
        search.explore(max(_AIM * (upper - lower), 0.9 * gap), backups)
        lower, upper = search.bounds(model.start)
    bounds = (-max(upper, lower), -lower) if model.costs else (lower, max(upper, lower))
    action, (actions, signals, states) = model.actions[search.lower.action(model.start)], model.signals.shape
    return PomdpSolution(
        *bounds, upper - lower <= gap, action, states, actions, signals, search.backups, search.lower.size
    )


class _Search:
    def __init__(self, model: Pomdp) -> None:
        self.model, self.lower, self.upper, self.backups = model, Lower(model), Upper(model), 0
        self.forward = vstack([moves.T for moves in model.moves], format="csr")
        self.witnesses, self.pruned_at = [model.start], 32  # the beliefs at which vectors were made

    @property
    def cells(self) -> int:
        return 2 * self.upper.cells + (self.lower.size + len(self.witnesses)) * len(self.model.start)

    def bounds(self, belief: Numbers) -> tuple[float, float]:
        return float((self.lower.vectors @ belief).max()), float(self.upper(belief[None])[0])

    def explore(self, allowed: float, most_backups: int) -> None:
        """Follow the most hopeful action, and the observation whose gap is furthest beyond what is allowed."""
        belief, path = self.model.start, list[Numbers]()
        while len(path) < _DEEPEST and self.backups + len(path) < most_backups:
            children, gaps = self._back_up(belief)
            allowed, chances = allowed / max(self.model.discount, 1e-9), children.sum(axis=1)
            if (excess := gaps - allowed * chances).max() <= 0:
                break
            path.append(belief)
            belief = children[excess.argmax()] / chances[excess.argmax()]
        for belief in reversed(path):
            self._back_up(belief)
        if self.lower.size > 2 * self.pruned_at:
            self._prune()

    def _back_up(self, belief: Numbers) -> tuple[Numbers, Numbers]:
        """Returns the beliefs after the most hopeful action, each scaled by its chance, and their gaps."""
        model, vectors, (actions, signals, states) = self.model, self.lower.vectors, self.model.signals.shape
        children = ((self.forward @ belief).reshape(actions, 1, states) * model.signals).reshape(-1, states)
        possible, paid = np.flatnonzero(children.any(axis=1)), model.rewards @ belief
        scores, chosen = children[possible] @ vectors.T, np.zeros(actions * signals, np.int64)
        low, high = np.zeros((2, actions * signals))
        chosen[possible], low[possible], high[possible] = (
            scores.argmax(axis=1),
            scores.max(axis=1),
            self.upper(children[possible]),
        )
        sure, hoped = (paid + model.discount * each.reshape(actions, -1).sum(axis=1) for each in (low, high))
        (lower, upper), best = self.bounds(belief), int(sure.argmax())
        if sure[best] > lower + 1e-12 * abs(lower):
            later = (model.signals[best] * vectors[chosen.reshape(actions, -1)[best]]).sum(axis=0)
            self.lower.add(model.rewards[best] + model.discount * (model.moves[best] @ later), best)
            self.witnesses.append(belief)
        if hoped.max() < upper:
            self.upper.add(belief, hoped.max())
        self.backups += 1
        part = slice(hoped.argmax() * signals, (hoped.argmax() + 1) * signals)
        return children[part], (high - low)[part]

    def _prune(self) -> None:
        """Keep the vectors that are best at some witness, and one witness for each."""
        chunks = np.array_split(np.array(self.witnesses), len(self.witnesses) // 512 + 1)
        used, first = np.unique(
            np.concatenate([(each @ self.lower.vectors.T).argmax(axis=1) for each in chunks]), return_index=True
        )
        self.witnesses, self.pruned_at = [self.witnesses[place] for place in np.sort(first)], max(32, len(used))
        self.lower.keep(used)
