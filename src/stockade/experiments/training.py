"""Training runs and sweeps. Every seed is one job for the executor."""

import functools
import importlib.util
import itertools
import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import wait
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium

from stockade.core.errors import InputError, listing, whole_number
from stockade.core.progress import Progress
from stockade.experiments import runs
from stockade.experiments.executors import executor
from stockade.experiments.learners import check_fit, compile_ahead, rehearse
from stockade.experiments.policy import StoredPolicy, find_policy
from stockade.experiments.runs import Metrics, Run, RunConfig
from stockade.experiments.seed_job import SeedJob
from stockade.experiments.tasks import EnvSource, Task, open_task
from stockade.learn.settings import NeuralSettings, inherited, make_settings


@dataclass(frozen=True)
class SeedResult:
    seed: int
    steps: int  # Training this seed for this many steps gives the same weights.
    seconds: float
    recent_return: float | None  # over the last tenth of training, with its exploration


@dataclass(frozen=True)
class Training:
    folder: str
    env: str | None
    algo: str
    settings: dict[str, Any]
    steps: int  # of the first seed
    seeds: list[SeedResult]


@dataclass(frozen=True)
class Request:
    """What to train. On resuming, None keeps what the folder holds."""

    env: EnvSource | None
    algo: str | None = None
    env_args: Mapping[str, Any] | None = None
    settings: Mapping[str, Any] | None = None
    steps: int | None = None
    minutes: float | None = None
    seed: int | None = None
    seeds: int | None = None
    tensorboard: bool = False
    start: str | os.PathLike[str] | None = None


class _Prepared(NamedTuple):
    folder: Path
    config: RunConfig
    copies: dict[str, bytes]
    env: EnvSource
    task: Task


def train_all(
    requests: Mapping[Path, Request],
    *,
    resume: bool,
    workers: int | None,
    cluster: str | None,
    progress: Progress,
    meanwhile: Callable[[], object],
) -> list[Training]:
    """Everything is checked before anything is written. `meanwhile` is called once the workers are busy."""
    started = time.monotonic()
    prepared = [_prepare(folder, request, resume) for folder, request in requests.items()]
    count = sum(len(each.config.seeds) for each in prepared)
    with executor(count, workers, cluster) as pool:
        active = [runs.create_run(each.folder, each.config, each.copies) for each in prepared]
        task, settings, rehearsals = prepared[0].task, active[0].settings, []
        if cluster is None and task.simulation and isinstance(settings, NeuralSettings):
            progress("Compiling", 0, 1)
            rehearsals = pool.warm_up(functools.partial(rehearse, task.spaces(settings), settings))
            compile_ahead(task, settings)
            if active[0].config.minutes:
                wait(rehearsals)  # Their time counts too.
        turns, spent = math.ceil(count / pool.slots), time.monotonic() - started
        jobs = [
            SeedJob(run, seed, each.env, (60 * (run.config.minutes or math.inf) - spent) / turns)
            for run, each in zip(active, prepared, strict=True)
            for seed in run.config.seeds
        ]
        results = pool.start(jobs)
        meanwhile()
        histories = iter(results(lambda _: progress("Training", int(sum(map(_percent_done, jobs)) / count), 100)))
        wait(rehearsals)
    return [_summarise(run, list(itertools.islice(histories, len(run.config.seeds)))) for run in active]


def grid(out: str | os.PathLike[str], request: Request, vary: Mapping[str, Sequence[Any]]) -> dict[Path, Request]:
    """A run for each combination of the varied settings."""
    if not vary or not all(isinstance(values, list | tuple) and values for values in vary.values()):
        raise InputError("A sweep needs at least one setting to vary, each with a list of values.")
    if (size := math.prod(map(len, vary.values()))) > 10_000:
        raise InputError(f"The sweep has {size:,} combinations, and the limit is 10,000.")
    points = [dict(zip(vary, values, strict=True)) for values in itertools.product(*vary.values())]
    return {
        Path(out) / ",".join(f"{name}={value}" for name, value in point.items()): replace(
            request, settings={**(request.settings or {}), **point}
        )
        for point in points
    }


def _prepare(folder: Path, request: Request, resume: bool) -> _Prepared:
    if request.steps is not None:
        whole_number("steps", request.steps, 1)
    if request.minutes is not None and not (
        isinstance(request.minutes, int | float) and 0 < request.minutes < math.inf
    ):
        raise InputError(f"minutes must be a number above 0, not {request.minutes!r}.")
    if request.tensorboard and not importlib.util.find_spec("tensorboard"):
        raise InputError("Logging to TensorBoard needs Stockade's `tensorboard` extra.")
    if resume and (runs.is_run(folder) or request.env is None):
        return _continue(runs.open_run(folder), request)
    runs.require_unused(folder)
    if request.env is None:
        raise InputError("Name an environment, such as stockade/NASim-v0, or resume a run.")
    name, chosen = request.env if isinstance(request.env, str) else None, request.settings or {}
    task = open_task(request.env, request.env_args or {})
    origin = None if request.start is None else StoredPolicy.load(find_policy(request.start))
    algo = (request.algo or (origin.algo if origin else "mappo" if task.team else "ppo")).lower()
    if origin:
        task.adapt(origin.interface, origin.settings)
        chosen = inherited(origin.algo, origin.settings, algo, chosen)
    settings = make_settings(algo, chosen, task.suggested(algo, chosen))
    check_fit(task, settings)
    env_args, copies = runs.portable(name, request.env_args or {})
    first = whole_number("seed", request.seed or 0, 0)
    seeds = list(range(first, first + whole_number("seeds", 1 if request.seeds is None else request.seeds, 1, 10_000)))
    config = RunConfig(
        runs.RUN_VERSION,
        name,
        env_args,
        list(copies),
        algo,
        asdict(settings),
        seeds,
        request.steps,
        request.minutes,
        request.tensorboard,
        runs.versions(),
        None if request.start is None else Path(request.start).name or ".",
    )
    return _Prepared(folder, config, copies | _start_copy(request), _for_workers(request.env), task)


def _start_copy(request: Request) -> dict[str, bytes]:
    return {} if request.start is None else {runs.START: find_policy(request.start).read_bytes()}


def _continue(run: Run, request: Request) -> _Prepared:
    """Only the limits may change."""
    config, env = run.config, run.env if request.env is None else request.env
    if env is None:
        raise InputError("was trained on an environment made in Python. Pass it again.", file=str(run.folder))
    env_args, copies = runs.portable(config.env, request.env_args or {})
    stored = {name: (run.folder / name).read_bytes() for name in copies if (run.folder / name).exists()}
    start, kept = _start_copy(request), run.folder / runs.START
    changed = {
        "starting policy": start and (not config.start or (kept.exists() and kept.read_bytes() != start[runs.START])),
        "environment": isinstance(env, str) and env != config.env,
        "environment arguments": bool(env_args) and (env_args != config.env_args or stored.items() - copies.items()),
        "algorithm": (request.algo or config.algo).lower() != config.algo,
        "settings": make_settings(config.algo, config.settings | dict(request.settings or {})) != run.settings,
        "seeds": request.seed not in (None, config.seeds[0]) or request.seeds not in (None, len(config.seeds)),
    }
    if any(changed.values()):
        differences = listing(name for name, differs in changed.items() if differs)
        raise InputError(f"holds a run that differs in: {differences}. Choose another folder.", file=str(run.folder))
    if request.steps or request.minutes:
        config = replace(config, steps=request.steps, minutes=request.minutes)
    config = replace(config, tensorboard=config.tensorboard or request.tensorboard)
    return _Prepared(
        run.folder, config, copies | start, _for_workers(env), open_task(env, request.env_args or run.env_args)
    )


def _for_workers(env: EnvSource) -> EnvSource:
    """A worker has not run the user's `register`, so it is sent the specification."""
    return gymnasium.registry.get(env, env) if isinstance(env, str) else env


def _percent_done(job: SeedJob) -> float:
    [last] = job.run.metrics(job.seed, last_only=True) or [Metrics(0, 0, 0, 0, 0)]
    return 100 * min(1.0, max(last.steps / job.run.step_limit, last.seconds / max(job.seconds, 1e-9)))


def _summarise(run: Run, histories: list[list[Metrics]]) -> Training:
    seeds = []
    for seed, history in zip(run.config.seeds, histories, strict=True):
        recent = [row for row in history if row.steps >= 0.9 * history[-1].steps and row.episodes]
        episodes = sum(row.episodes for row in recent)
        mean = sum(row.mean_return * row.episodes for row in recent) / episodes if episodes else None
        seeds.append(SeedResult(seed, history[-1].steps, history[-1].seconds, mean))
    return Training(str(run.folder), run.config.env, run.config.algo, run.config.settings, seeds[0].steps, seeds)
