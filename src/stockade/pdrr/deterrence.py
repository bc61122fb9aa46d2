"""From retraining runs to what a change did to one attacker."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stockade.experiments.convergence import Best, Curve, Median, curve, median, recovery, window_for
from stockade.experiments.retraining import Retrained
from stockade.experiments.statistics import Estimate, mean

_POINTS = 100


@dataclass(frozen=True)
class Relearning:
    """Intervals are 95%, over seeds. Losses are in return an episode, against the same seed's control."""

    drop: Estimate  # of the frozen policy
    converged: int  # seeds
    episodes: Median
    cost: Median
    episodes_by_seed: list[float | None]
    censored_at: float  # the episodes that a run was given
    lasting_loss: Estimate  # over the last fifth of the retraining
    mean_loss: Estimate  # over all of it
    curve: list[tuple[float, float, float, float]]  # episodes, and the median, lowest and highest return


def relearning(runs: Sequence[Retrained], version: int, mode: str, before: Best, after: Best) -> Relearning:
    curves, recoveries, drops, lasting, losses = [], [], [], [], []
    for run in runs:
        histories = (run.first, run.again[0][mode], run.again[version][mode])
        first, control, changed = (curve(each, window_for(run.first)) for each in histories)
        shared = min(control.ends[-1], changed.ends[-1])
        curves.append(changed)
        recoveries.append(recovery(first, changed, before, after))
        drops.append(run.frozen[0] - run.frozen[version])
        lasting.append(control.late.mean() - changed.late.mean())
        losses.append((control.total(shared) - changed.total(shared)) / shared)
    episodes = [each.episodes for each in recoveries]
    return Relearning(
        drop=mean(drops),
        converged=int(np.isfinite(episodes).sum()),
        episodes=median(episodes),
        cost=median([each.cost for each in recoveries]),
        episodes_by_seed=[each if each < np.inf else None for each in episodes],
        censored_at=float(np.median([each.ends[-1] for each in curves])),
        lasting_loss=mean(lasting),
        mean_loss=mean(losses),
        curve=_pooled(curves),
    )


def _pooled(curves: Sequence[Curve]) -> list[tuple[float, float, float, float]]:
    last = min(each.ends[-1] for each in curves)
    points = np.linspace(last / _POINTS, last, _POINTS)
    returns = np.quantile([np.interp(points, *each) for each in curves], [0.5, 0, 1], axis=0)
    return list(zip(points.round().tolist(), *returns.round(2).tolist(), strict=True))
