"""Learning curves."""

from collections.abc import Mapping

import numpy as np

from stockade.experiments.runs import Metrics, Run
from stockade.report.charts import Line, line_chart

_POINTS = 60


def learning_curves(runs: Mapping[str, Run]) -> str:
    """SVG of each run's mean return in training: the median seed, in a band from the worst to the best."""
    lines = []
    for label, run in runs.items():
        curves = [curve for seed in run.config.seeds if len((curve := _curve(run.metrics(seed)))[0])]
        if curves:
            steps = max((steps for steps, _ in curves), key=lambda each: each[-1])
            returns = np.array([np.interp(steps, *curve) for curve in curves])
            band = (returns.min(axis=0).tolist(), returns.max(axis=0).tolist()) if len(curves) > 1 else None
            suffix = f"\n(median and range\nof {len(curves)} seeds)" if len(runs) == 1 and band else ""
            lines.append(Line(label + suffix, steps.tolist(), np.median(returns, axis=0).tolist(), band))
    return line_chart(lines, "Steps", "Return in training")


def _curve(history: list[Metrics]) -> tuple[np.ndarray, np.ndarray]:
    """Rounds pooled into at most `_POINTS`, each weighted by its episodes."""
    rows = np.array([row for row in history if row.episodes]).reshape(-1, len(Metrics._fields))
    parts = np.array_split(rows, min(_POINTS, len(rows))) if len(rows) else []
    return np.array([part[-1, 0] for part in parts]), np.array(
        [np.average(part[:, 3], weights=part[:, 2]) for part in parts]
    )
