"""Training, with its plots."""

import functools
import importlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from stockade.core.files import write_atomically
from stockade.core.progress import Progress, silent
from stockade.experiments.runs import open_run, require_unused
from stockade.experiments.tasks import EnvSource
from stockade.experiments.training import Request, Training, grid, train_all


def train(
    env: EnvSource | None = None,
    out: str | os.PathLike[str] = "run",
    *,
    algo: str | None = None,
    env_args: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    start: str | os.PathLike[str] | None = None,
    resume: bool = False,
    tensorboard: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Training:
    """Train `seeds` learners, from `seed` up, into the folder `out`. The defaults are PPO, or MAPPO, and seed 0.

    `env` is a Gymnasium id, `MODULE[:FUNCTION]`, an environment of Gymnasium or PettingZoo, or a function that makes
    one. `start` is a policy, as `load_policy` takes it, whose weights every seed goes on from.
    """
    request = Request(env, algo, env_args, settings, steps, minutes, seed, seeds, tensorboard, start)
    [training] = _train_and_plot(
        Path(out), {Path(out): request}, resume=resume, workers=workers, cluster=cluster, progress=progress
    )
    return training


def sweep(
    env: EnvSource | None,
    out: str | os.PathLike[str],
    vary: Mapping[str, Sequence[Any]],
    *,
    resume: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> dict[str, Training]:
    """A run for each combination of the settings in `vary`, each in a folder under `out`. `options` are `train`'s."""
    requests = grid(out, Request(env, **options), vary)
    if not resume:
        require_unused(Path(out))
    results = _train_and_plot(Path(out), requests, resume=resume, workers=workers, cluster=cluster, progress=progress)
    return {folder.name: training for folder, training in zip(requests, results, strict=True)}


def _train_and_plot(out: Path, requests: Mapping[Path, Request], **options: Any) -> list[Training]:
    # Matplotlib takes as long to load as a small problem takes to learn.
    curves = functools.partial(importlib.import_module, "stockade.report.curves")
    trainings = train_all(requests, meanwhile=curves, **options)
    runs = {
        each.algo if folder == out else folder.name: open_run(folder)
        for folder, each in zip(requests, trainings, strict=True)
    }
    write_atomically(out / "curves.svg", curves().learning_curves(runs))
    return trainings
