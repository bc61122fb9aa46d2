"""Estimates with 95% intervals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:,.1f} ({self.low:,.1f} to {self.high:,.1f})"


def mean(samples: ArrayLike, least: float = -np.inf) -> Estimate:
    """The mean of two or more independent samples, with Student's interval, cut off at the `least` possible."""
    values = np.asarray(samples, np.float64)
    centre = float(values.mean())
    margin = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values)))
    return Estimate(centre, max(least, centre - margin), centre + margin)
