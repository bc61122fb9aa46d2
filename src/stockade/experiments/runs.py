"""A run folder: `run.json`, the networks that it names, and a folder for each seed."""

import csv
import importlib.metadata
import json
import math
import os
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from stockade import __version__
from stockade.core.documents import to_json
from stockade.core.errors import InputError
from stockade.core.files import make_folder, read_limited, write_atomically
from stockade.experiments.sources import is_own, recorded
from stockade.learn.settings import Settings, make_settings
from stockade.network.load import as_network, load_pool
from stockade.network.model import Network
from stockade.network.nasim.write import scenario_text
from stockade.network.write import network_text
from stockade.network.yaml_tree import MAX_BYTES

RUN_VERSION = 1
POLICY, CHECKPOINT, METRICS = "policy.safetensors", "checkpoint.safetensors", "metrics.csv"
START = "start.safetensors"
_NETWORK_ARGUMENTS = ("network", "scenario")
_LIBRARIES = ("gymnasium", "numpy", "numba", "jax", "equinox", "optax", "pettingzoo")


@dataclass(frozen=True)
class RunConfig:
    version: int
    env: str | None  # None for an environment that was made in Python
    env_args: dict[str, Any]
    files: list[str]  # the values in `env_args` that name a copy in the folder
    algo: str
    settings: dict[str, Any]
    seeds: list[int]
    steps: int | None
    minutes: float | None
    tensorboard: bool
    versions: dict[str, str]
    start: str | None = None  # the policy that it went on from, of which the folder holds a copy


class Metrics(NamedTuple):
    """One round. The return is the true one, of the episodes that ended in it."""

    steps: int
    seconds: float
    episodes: int
    mean_return: float
    loss: float


@dataclass(frozen=True)
class Run:
    folder: Path
    config: RunConfig

    @property
    def settings(self) -> Settings:
        return make_settings(self.config.algo, self.config.settings)

    @property
    def env(self) -> str | None:
        return recorded(self.config.env, self.folder)

    @property
    def env_args(self) -> dict[str, Any]:
        def locate(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(locate, value))
            return str(self.folder / value) if value in self.config.files else value

        return {name: locate(value) for name, value in self.config.env_args.items()}

    @property
    def step_limit(self) -> float:
        return self.config.steps or (math.inf if self.config.minutes else self.config.settings["horizon"])

    def seed_folder(self, seed: int) -> Path:
        return self.folder / f"seed-{seed}"

    def save(self) -> None:
        write_atomically(self.folder / "run.json", json.dumps(json.loads(to_json(self.config)), indent=1) + "\n")

    def metrics(self, seed: int, *, last_only: bool = False) -> list[Metrics]:
        path = self.seed_folder(seed) / METRICS
        try:
            rows = path.read_text().splitlines()[1:] if path.exists() else []
            return [
                as_metrics([float(cell or "nan") for cell in row])
                for row in csv.reader(rows[-1:] if last_only else rows)
            ]
        except ValueError:  # It is only a copy of what the checkpoint holds, and is written again from there.
            return []

    def save_metrics(self, seed: int, history: list[Metrics]) -> None:
        rows = (",".join("" if math.isnan(cell) else str(round(cell, 6)) for cell in row) for row in history)
        write_atomically(self.seed_folder(seed) / METRICS, "\n".join([",".join(Metrics._fields), *rows, ""]))


def as_metrics(numbers: list[float]) -> Metrics:
    steps, seconds, episodes, mean_return, loss = numbers
    return Metrics(int(steps), seconds, int(episodes), mean_return, loss)


def is_run(folder: Path) -> bool:
    return (folder / "run.json").is_file()


def open_run(folder: str | os.PathLike[str]) -> Run:
    path = Path(folder) / "run.json"
    if not is_run(Path(folder)):
        raise InputError(
            "is not a run folder: it has no run.json. Give the --out of `stockade train`.", file=str(folder)
        )
    try:
        document = json.loads(read_limited(path, MAX_BYTES))
        if isinstance(document, dict):
            require_version(document, RUN_VERSION, path)
        return Run(path.parent.resolve(), TypeAdapter(RunConfig).validate_python(document))
    except json.JSONDecodeError as error:
        raise InputError(f"is damaged: {error.msg}.", file=str(path), line=error.lineno) from None
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"is damaged: {' > '.join(map(str, fault['loc']))}: {fault['msg']}.", file=str(path)) from None
    except (UnicodeDecodeError, RecursionError):
        raise InputError("is damaged: it is not JSON text.", file=str(path)) from None


def require_version(header: Mapping[str, Any], version: int, path: Path) -> None:
    if header.get("version") != version:
        raise InputError(
            f"has format {header.get('version')!r}, and this release reads {version}. Upgrade Stockade.", file=str(path)
        )


def require_unused(folder: Path) -> None:
    if folder.is_dir() and any(path.suffix != ".part" for path in folder.iterdir()):
        remedy = "Choose another folder" + (", or add --resume to continue its run" if is_run(folder) else "")
        raise InputError(f"exists and is not empty. {remedy}.", file=str(folder))


def create_run(folder: Path, config: RunConfig, copies: Mapping[str, bytes]) -> Run:
    make_folder(folder)
    run = Run(folder.resolve(), config)
    run.save()  # First, so that a run killed at any later moment can be resumed.
    for name, content in copies.items():
        write_atomically(folder / name, content)
    return run


def portable(env: str | None, arguments: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The arguments as JSON, and copies of the networks that they name, so that the folder stands alone."""
    copies: dict[str, bytes] = {}

    def keep(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(map(keep, value))
        if isinstance(value, str | os.PathLike):
            if not os.path.isfile(value):  # noqa: PTH113 (never raises)
                return value
            name, content = Path(value).name, read_limited(Path(value), MAX_BYTES)
        else:
            name, content = "network.yaml", _text(value).encode()
        copies[place := f"networks/{len(copies)}/{name}"] = content
        return place

    own = is_own(env)
    kept = {name: keep(value) if own and name in _NETWORK_ARGUMENTS else value for name, value in arguments.items()}
    try:
        return json.loads(json.dumps(kept, allow_nan=False, default=os.fspath)), copies
    except (TypeError, ValueError):
        raise InputError(
            "The environment's arguments must be plain values or files, so that the run can record them. "
            "Or pass a function that makes the environment."
        ) from None


def _text(source: Any) -> str:
    [loaded] = load_pool(source)
    scenario = loaded.scenario if isinstance(loaded, Network) else loaded
    if scenario is None:
        return network_text(as_network(loaded))
    if scenario.capacity != scenario.subnets[1:]:
        raise InputError("A run cannot record one draw of a NASimEmu file. Give the file, with pool=1 and the seed.")
    return scenario_text(scenario)


def versions() -> dict[str, str]:
    libraries = {name: importlib.metadata.version(name) for name in _LIBRARIES}
    return {"stockade": __version__, "python": platform.python_version(), **libraries}
