"""Training one seed of a run, in a worker. Running it again continues from its last checkpoint."""

import gc
import math
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stockade.core.errors import InputError
from stockade.core.protocols import Learner, prefixed, under
from stockade.core.tensors import load_tensors, save_tensors
from stockade.experiments.learners import make_learner, rounds
from stockade.experiments.policy import StoredPolicy
from stockade.experiments.runs import (
    CHECKPOINT,
    POLICY,
    RUN_VERSION,
    START,
    Metrics,
    Run,
    as_metrics,
    is_run,
    require_version,
)
from stockade.experiments.tasks import EnvSource, open_task

_SAVE_SECONDS = 2.0
_WORK_A_SAVE = 30  # Saving takes at most a thirtieth of the time.


@dataclass(frozen=True)
class SeedJob:
    run: Run
    seed: int
    env: EnvSource
    seconds: float  # the most that it may take, over all attempts

    def __call__(self) -> list[Metrics]:
        started, run = time.monotonic(), self.run
        gc.collect()  # This worker's last job left its networks and buffers in cycles.
        if not is_run(run.folder):
            raise InputError("cannot be seen by a worker. A cluster needs a shared file system.", file=str(run.folder))
        task, settings = open_task(self.env, run.env_args), run.settings
        origin = StoredPolicy.load(run.folder / START) if run.config.start else None
        interface = task.adapt(origin.interface, settings) if origin else task.interface(settings)
        learner = make_learner(task, settings, self.seed, (interface, origin.weights) if origin else None)
        history = self._restore(learner)
        steps, earlier = (history[-1].steps, history[-1].seconds) if history else (0, 0.0)
        training, logged = rounds(learner, self.seed, len(history), steps), len(history)
        next_save = time.monotonic() + _SAVE_SECONDS
        while True:
            finished = bool(history) and (steps >= run.step_limit or history[-1].seconds >= self.seconds)
            if finished or (history and time.monotonic() > next_save):
                saving = time.monotonic()
                self._save(
                    learner, history, StoredPolicy(run.config.algo, settings, interface, steps, learner.weights())
                )
                if run.config.tensorboard:
                    _log_to_tensorboard(run.seed_folder(self.seed), history[logged:])
                logged, now = len(history), time.monotonic()
                next_save = now + max(_SAVE_SECONDS, _WORK_A_SAVE * (now - saving))
            if finished:
                return history
            tally = next(training)
            steps += tally.steps
            mean_return = tally.total_return / tally.episodes if tally.episodes else math.nan
            history.append(
                Metrics(steps, earlier + time.monotonic() - started, tally.episodes, mean_return, tally.loss)
            )

    def _restore(self, learner: Learner) -> list[Metrics]:
        folder = self.run.seed_folder(self.seed)
        for draft in folder.glob(".*.part"):
            draft.unlink(missing_ok=True)
        if not (folder / CHECKPOINT).exists():
            if (folder / POLICY).exists():
                raise InputError("is missing, so this seed cannot go on.", file=str(folder / CHECKPOINT))
            return []
        arrays, header = load_tensors(folder / CHECKPOINT)
        require_version(header, RUN_VERSION, folder / CHECKPOINT)
        if (header["seed"], header["settings"]) != (self.seed, self.run.config.settings):
            raise InputError("belongs to another seed or to other settings.", file=str(folder / CHECKPOINT))
        learner.restore(under("learner", arrays))
        return list(map(as_metrics, arrays["history"].tolist()))

    def _save(self, learner: Learner, history: list[Metrics], policy: StoredPolicy) -> None:
        """The checkpoint goes first, because the other files can be made again from it."""
        folder = self.run.seed_folder(self.seed)
        if not all(np.isfinite(array).all() for name, array in policy.weights.items() if name != "values"):
            raise InputError("Training diverged. Lower the setting rate or reward_scale.", file=str(folder))
        arrays = prefixed("learner", learner.state()) | {"history": np.array(history)}
        save_tensors(
            folder / CHECKPOINT,
            arrays,
            {"version": RUN_VERSION, "seed": self.seed, "settings": self.run.config.settings},
        )
        policy.save(folder / POLICY)
        self.run.save_metrics(self.seed, history)


def _log_to_tensorboard(folder: Path, history: list[Metrics]) -> None:
    from tensorboard.summary import Writer

    writer = Writer(str(folder / "tensorboard"))
    for row in history:
        for name in ("mean_return", "loss"):
            if not math.isnan(getattr(row, name)):
                writer.add_scalar(name, getattr(row, name), row.steps)
    writer.close()
