"""Trained policies: storing them, and playing them one observation at a time."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from stockade.adapters.hosted import checked_mask
from stockade.adapters.intrusion_lens import IntrusionSenses, Viewpoint
from stockade.adapters.spaces import Translator
from stockade.core.errors import InputError, listing
from stockade.core.protocols import Actor, Arrays, Environments
from stockade.core.tensors import load_tensors, save_tensors
from stockade.experiments.learners import make_actor
from stockade.experiments.runs import POLICY, is_run, open_run, require_version
from stockade.experiments.tasks import Env, Interface, Task, task_of
from stockade.learn.settings import Settings, TabularSettings, make_settings

POLICY_VERSION = 1
SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "policies").glob("*.safetensors"))}


@dataclass(frozen=True)
class StoredPolicy:
    algo: str
    settings: Settings
    interface: Interface
    steps: int
    weights: Arrays

    def save(self, path: Path) -> None:
        save_tensors(
            path,
            self.weights,
            {"version": POLICY_VERSION} | {key: value for key, value in vars(self).items() if key != "weights"},
        )

    @classmethod
    def load(cls, path: Path) -> "StoredPolicy":
        weights, header = load_tensors(path)
        require_version(header, POLICY_VERSION, path)
        if "interface" not in header:
            raise InputError(f"is not a policy. Give the run folder, or its {POLICY}.", file=str(path))
        interface = header["interface"]
        if "briefing" in interface:
            interface = TypeAdapter(Viewpoint).validate_python(interface)
        return cls(
            header["algo"], make_settings(header["algo"], header["settings"]), interface, header["steps"], weights
        )

    def against(self, task: Task, size: int, seed: int) -> tuple[Environments, Actor]:
        """Environments as this policy sees them, and the policy to play them all at once."""
        environments = task.environments(task.adapt(self.interface, self.settings), self.settings, size, seed, False)
        return environments, make_actor(environments.spaces, self.settings, self.weights)


class Policy:
    """A frozen policy. Call `reset` before each episode, and play every action that `act` returns."""

    def __init__(self, stored: StoredPolicy, env: Env | None = None) -> None:
        self.stored, self._episodes = stored, 0
        self._interface = stored.interface if env is None else task_of(env).adapt(stored.interface, stored.settings)
        self.reset()
        self._actor = make_actor(self._senses.spaces, stored.settings, stored.weights)

    def reset(self) -> None:
        self._first, self._episodes = np.ones(1, np.bool_), self._episodes + 1
        self._senses: IntrusionSenses | _PlainSenses
        if isinstance(self._interface, Viewpoint):
            self._senses = IntrusionSenses(self._interface, self._episodes)
        else:
            self._senses = _PlainSenses(self._interface, self.stored.settings)

    def act(self, obs: Any, mask: Any = None) -> Any:
        """The action for an observation. On an attack environment the mask can be worked out from what was seen."""
        chosen = self._actor(*self._senses.sense(obs, mask), self._first)
        self._first = np.zeros(1, np.bool_)
        return self._senses.action(chosen)


class _PlainSenses:
    def __init__(self, description: dict[str, Any], settings: Settings) -> None:
        self.translator = Translator(description, keyed=isinstance(settings, TabularSettings))
        self.spaces = self.translator.spaces

    def sense(self, obs: Any, mask: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        if mask is None:
            mask = (
                obs["action_mask"] if isinstance(obs, dict) and "action_mask" in obs else np.ones(self.spaces.actions)
            )
        return self.translator.features(obs)[None], checked_mask(mask, self.spaces.actions)[None]

    def action(self, chosen: NDArray[Any]) -> Any:
        return self.translator.action(chosen[0])


def load_policy(source: str | os.PathLike[str], *, env: Env | None = None) -> Policy:
    """A policy from a run folder (its first seed), a seed's folder, a file, or a shipped name.

    With `env`, it is checked against that environment, and a size-free policy learns the names of its columns.
    """
    return Policy(StoredPolicy.load(find_policy(source)), env)


def find_policy(source: str | os.PathLike[str]) -> Path:
    path = Path(source)
    if is_run(path):
        run = open_run(path)
        path = run.seed_folder(run.config.seeds[0]) / POLICY
    elif str(source) in SHIPPED and not (path.is_file() or (path / POLICY).exists()):
        path = SHIPPED[str(source)]
    elif path.is_dir():
        path /= POLICY
    if not path.is_file():
        raise InputError(
            f"there is no such policy. Give a run folder that has trained, or one of: {listing(SHIPPED)}.",
            file=str(path),
        )
    return path
