"""The one definition of having relearned, and summaries that respect runs which never do."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from stockade.experiments.retraining import History

WINDOWS, LEAST_WINDOW = 100, 20  # A window is a hundredth of the first training's episodes.
HOLD = 3  # windows
TOLERANCE = 0.1  # of the best plan's cost
LEAST_GAIN = 0.5  # of the prizes; an attacker that never learned cannot be said to relearn


class Best(NamedTuple):
    """What an informed attacker gets, and pays."""

    value: float
    cost: float


class Curve(NamedTuple):
    ends: NDArray[np.float64]  # the episodes played by the end of each window
    returns: NDArray[np.float64]  # the mean in each

    @property
    def late(self) -> NDArray[np.float64]:
        return self.returns[-math.ceil(len(self.returns) / 5) :]

    def total(self, episodes: float) -> float:
        """The sum of the returns of the first episodes."""
        return float(np.diff(np.minimum(self.ends, episodes), prepend=0) @ self.returns)


class Recovery(NamedTuple):
    episodes: float  # infinite where the run never converged
    cost: float  # the return given up until then


@dataclass(frozen=True)
class Median:
    """Over seeds, with a distribution-free 95% interval, or below 6 seeds the range. None means censored."""

    value: float | None
    low: float | None
    high: float | None


def window_for(first: History) -> float:
    return max(LEAST_WINDOW, first[:, 1].sum() / WINDOWS)


def curve(history: History, window: float) -> Curve:
    """Rounds pooled into windows. A short last one is left out, unless it is the only one."""
    episodes, totals = history[:, 1].cumsum(), history[:, 2].cumsum()
    ends = np.unique(np.searchsorted(episodes, np.arange(window, episodes[-1] + 1e-9, window) - 1e-9))
    ends = ends if len(ends) else np.array([len(episodes) - 1])
    return Curve(episodes[ends], np.diff(totals[ends], prepend=0) / np.diff(episodes[ends], prepend=0))


def recovery(first: Curve, again: Curve, before: Best, after: Best) -> Recovery:
    """A run has converged once, for `HOLD` windows on end, it is about as near the best possible as it was before."""
    level = float(np.median(first.late))
    noise = 1.4826 * float(np.median(abs(first.late - level)))  # a standard deviation that ignores lapses
    growth = max(1.0, after.cost / before.cost) if before.cost else 1.0
    expected = after.value - max(0.0, before.value - level) * growth
    good = again.returns >= expected - max(TOLERANCE * after.cost, 2 * noise * growth, 1e-9)
    good &= again.returns >= after.value - LEAST_GAIN * (after.value + after.cost)
    for start in range(len(good) - HOLD + 1):
        if good[start : start + HOLD].all():
            episodes = again.ends.item(start - 1) if start else 0.0
            return Recovery(episodes, max(0.0, expected * episodes - again.total(episodes)))
    return Recovery(np.inf, np.inf)


def median(samples: Sequence[float]) -> Median:
    """A censored run counts as longer than every other, and never as a number."""
    ordered, count = np.sort(samples), len(samples)
    outside = max(0, int(np.searchsorted(bdtr(np.arange(count), count, 0.5), 0.025, "right")) - 1)
    picks = (ordered[count // 2], ordered[outside], ordered[-1 - outside])
    return Median(*(float(each) if each < np.inf else None for each in picks))
