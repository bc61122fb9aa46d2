"""From what a user names or passes to an environment of Gymnasium or PettingZoo."""

import copy
import functools
import importlib
import inspect
import pkgutil
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import gymnasium

from stockade.core.errors import InputError, quote, suggest

_PYTHON_NAME = re.compile(r"([^\W\d]\w*(?:\.\w+)*)(?::(\w+))?")
CONTEST, CAGE4 = "contest", "cage4"
_MAKERS = ("parallel_env", "env")  # as PettingZoo's modules call them


class TeamEnv(Protocol):
    possible_agents: list[Any]


Env = gymnasium.Env[Any, Any]
EnvSource = str | gymnasium.envs.registration.EnvSpec | Env | TeamEnv | ModuleType | Callable[..., Env | TeamEnv]


def is_own(name: object) -> bool:
    """Whether this names one of Stockade's environments, whose `network` is a file or a built-in name."""
    return isinstance(name, str) and (name == CONTEST or name.startswith("stockade/"))


def is_team(env: object) -> bool:
    return isinstance(env, _team_classes())


def _team_classes() -> tuple[type, ...]:
    library = sys.modules.get("pettingzoo")  # Whoever has such an environment has imported it.
    return (library.ParallelEnv, library.AECEnv) if library else ()


def make_env(source: Any, arguments: Mapping[str, Any]) -> Any:
    if isinstance(source, gymnasium.Env) or is_team(source):
        if arguments:
            raise InputError("Arguments cannot be applied to an environment that is already made. Give its id.")
        return copy.deepcopy(source)
    try:
        maker = _maker(source)
        env = maker(**arguments) if maker else gymnasium.make(source, **arguments)
    except gymnasium.error.UnregisteredEnv:
        raise InputError(f"There is no environment {quote(source)}. {_remedy(str(source))}") from None
    except (gymnasium.error.Error, ImportError, TypeError, AssertionError) as error:
        raise InputError(f"The environment cannot be made: {str(error).partition(' was raised from')[0]}") from None
    if not (isinstance(env, gymnasium.Env) or is_team(env)):
        raise InputError(f"The function must return a Gymnasium or PettingZoo environment, not {quote(env)}.")
    return env


def recorded(name: str | None, folder: Path) -> str | None:
    """The environment that a run names. A stranger's run.json must not call any library function that it likes."""
    try:
        maker = _maker(name) if name and name.partition(":")[2] not in ("", *_MAKERS) else None
    except ImportError:  # Making it will say so.
        return name
    if maker and not (isinstance(maker, type) and issubclass(maker, (gymnasium.Env, *_team_classes()))):
        file = Path(getattr(inspect.getmodule(maker), "__file__", None) or inspect.__file__).resolve()
        libraries = {Path(inspect.__file__).resolve().parent, Path(__file__).resolve().parents[1]}
        if libraries & {*file.parents} or {"site-packages", "dist-packages"} & {*file.parts}:
            raise InputError(
                f"would call {quote(name)}, a function of an installed library. If you trust it and the run's "
                "arguments, name it again as the environment.",
                file=str(folder),
            )
    return name


def _remedy(name: str) -> str:
    module, package = name.partition(":")[0], name.rpartition(".")[0]
    if module in sys.modules and _PYTHON_NAME.fullmatch(name):
        return "Name a module that has `parallel_env` or `env`, MODULE:FUNCTION, or MODULE:ID for an id it registers."
    siblings = pkgutil.iter_modules(getattr(sys.modules.get(package), "__path__", []), f"{package}.")
    return suggest(name, [each.name for each in siblings] or [*gymnasium.registry, CONTEST, CAGE4])


def _maker(source: Any) -> Callable[..., Any] | None:
    """The function that a source is or names, unless it is one for Gymnasium's registry."""
    function = None
    if source == CONTEST:
        from stockade.experiments.contests import contest_env  # It builds on this module.

        return functools.partial(contest_env, side="defenders")
    if source == CAGE4:
        from stockade.adapters.cage4_env import Cage4Env  # PettingZoo is loaded only where it is needed.

        return Cage4Env
    if isinstance(source, str) and source not in gymnasium.registry and (parts := _PYTHON_NAME.fullmatch(source)):
        try:
            source, function = importlib.import_module(parts[1]), parts[2]
        except ModuleNotFoundError as error:
            if error.name != parts[1]:  # What it needs is missing.
                raise
    if isinstance(source, ModuleType):
        found = (getattr(source, name, None) for name in ([function] if function else _MAKERS))
        return next(filter(callable, found), None)
    return source if callable(source) else None
