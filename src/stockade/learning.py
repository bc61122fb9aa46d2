"""Training, with its plots."""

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
    resume: bool = False,
    tensorboard: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Training:
    """Train `seeds` learners, from `seed` up, into the folder `out`. The defaults are PPO and the one seed 0.

    `env` is a Gymnasium id, an environment, or a function that makes one.
    """
    request = Request(env, algo, env_args, settings, steps, minutes, seed, seeds, tensorboard)
    [training] = train_all({Path(out): request}, resume=resume, workers=workers, cluster=cluster, progress=progress)
    _plot(Path(out), {training.algo: training})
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
    results = train_all(requests, resume=resume, workers=workers, cluster=cluster, progress=progress)
    trainings = {folder.name: training for folder, training in zip(requests, results, strict=True)}
    _plot(Path(out), trainings)
    return trainings


def _plot(folder: Path, trainings: Mapping[str, Training]) -> None:
    from stockade.report.curves import learning_curves  # Bad input is refused before Matplotlib is loaded.

    runs = {label: open_run(training.folder) for label, training in trainings.items()}
    write_atomically(folder / "curves.svg", learning_curves(runs))
