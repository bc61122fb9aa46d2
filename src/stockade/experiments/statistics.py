"""Estimates with 95% intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self}"

    def __format__(self, digits: str) -> str:
        form = f"z,{digits or '.1f'}"
        return f"{self.value:{form}} ({self.low:{form}} to {self.high:{form}})"


def mean(samples: ArrayLike, least: float = -np.inf) -> Estimate:
    """The mean of two or more independent samples, with Student's interval, cut off at the `least` possible."""
    values = np.asarray(samples, np.float64)
    centre = float(values.mean())
    margin = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values)))
    return Estimate(centre, max(least, centre - margin), centre + margin)


def interquartile_mean(values: NDArray[np.float64]) -> float:
    """The mean of the middle half (Agarwal et al., 2021)."""
    quarter = values.size // 4
    return float(np.sort(values, axis=None)[quarter : values.size - quarter].mean())


def bootstrap(scores: Any, statistic: Callable[[Any], Any], seed: int, draws: int = 1000) -> Estimate:
    """A percentile interval for scores of shape (seeds, episodes).

    Seeds and episodes are both resampled, and as whole rows and columns, because every seed plays the same episodes.
    """
    scores, chance = np.asarray(scores, np.float64), np.random.default_rng(seed)
    resampled = [
        statistic(scores[np.ix_(*(chance.integers(size, size=size) for size in scores.shape))]) for _ in range(draws)
    ]
    return Estimate(float(statistic(scores)), *np.quantile(resampled, [0.025, 0.975]).tolist())
