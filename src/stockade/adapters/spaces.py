"""Gymnasium's spaces as flat features and plain actions, and as JSON."""

import hashlib
import math
import operator
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from stockade.core.batch import action_out_of_range
from stockade.core.errors import InputError
from stockade.core.protocols import Spaces

MAX_ACTIONS = 1 << 20


class Translator:
    """Between one environment's observations and actions and a learner's. A table sees a hash of the observation."""

    def __init__(self, description: dict[str, Any], *, keyed: bool) -> None:
        self.observations, self.actions = (_rebuild(description[name]) for name in ("observation", "action"))
        self.keyed, actions = keyed, self.actions
        if isinstance(actions, spaces.Box) and actions.is_bounded() and actions.dtype.kind == "f":
            count = math.prod(actions.shape)
        elif isinstance(actions, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
            sizes = (
                np.full(actions.shape, 2) if isinstance(actions, spaces.MultiBinary) else getattr(actions, "nvec", None)
            )
            self.sizes = np.ravel(actions.n if sizes is None else sizes).tolist()  # type: ignore[union-attr]
            count = math.prod(self.sizes)
        else:
            raise InputError(f"Actions must be discrete, or a Box of floats with finite bounds, not {actions}.")
        if count > MAX_ACTIONS:
            raise InputError(f"The environment has {count:,} actions, and the limit is {MAX_ACTIONS:,}.")
        self.width = spaces.flatdim(self.observations)
        self.spaces = Spaces((1 if keyed else self.width,), count, isinstance(actions, spaces.Box))

    def features(self, obs: Any) -> NDArray[Any]:
        try:
            flat = np.asarray(spaces.flatten(self.observations, obs), np.float64)
        except (TypeError, ValueError, IndexError, KeyError):
            flat = np.zeros(0)
        if flat.shape != (self.width,):
            raise InputError(f"This observation is not from {self.observations}, the space that the policy is for.")
        if self.keyed:
            return np.frombuffer(hashlib.blake2b((flat + 0.0).tobytes(), digest_size=8).digest(), "<u8")
        return flat.astype(np.float32)

    def action(self, chosen: Any) -> Any:
        space = self.actions
        if isinstance(space, spaces.Discrete):
            return int(chosen) + int(space.start)
        if isinstance(space, spaces.Box):
            scaled = space.low + (np.reshape(chosen, space.shape) + 1) / 2 * (space.high - space.low)
            return np.clip(scaled, space.low, space.high).astype(space.dtype)
        digits = np.reshape(np.unravel_index(int(chosen), self.sizes), space.shape)
        return (digits + getattr(space, "start", 0)).astype(space.dtype)


def describe_spaces(observations: spaces.Space[Any], actions: spaces.Space[Any]) -> dict[str, Any]:
    """What a `Translator` is made from."""
    return {"observation": describe(observations), "action": describe(actions, bounds=True)}


def describe(space: spaces.Space[Any], *, bounds: bool = False) -> dict[str, Any]:
    if isinstance(space, spaces.Box):
        limits = {"low": space.low.tolist(), "high": space.high.tolist()} if bounds and space.is_bounded() else {}
        return {"kind": "Box", "shape": list(space.shape), "dtype": space.dtype.name, **limits}
    if isinstance(space, spaces.Discrete):
        return {"kind": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        return {"kind": "MultiDiscrete", "nvec": space.nvec.tolist(), "start": space.start.tolist()}
    if isinstance(space, spaces.MultiBinary):
        return {"kind": "MultiBinary", "n": list(space.shape)}
    if isinstance(space, spaces.Tuple):
        return {"kind": "Tuple", "parts": [describe(part) for part in space.spaces]}
    if isinstance(space, spaces.Dict):
        return {"kind": "Dict", "parts": [[name, describe(part)] for name, part in space.spaces.items()]}
    raise InputError(
        f"Learners cannot use the space {space}. Wrap the environment so that its spaces have a fixed size."
    )


def _rebuild(entry: dict[str, Any]) -> Any:
    match entry["kind"]:
        case "Box":
            dtype = entry["dtype"] if "low" in entry else "float64"
            low, high = (
                np.full(entry["shape"], entry.get(name, end), dtype)
                for name, end in (("low", -np.inf), ("high", np.inf))
            )
            return spaces.Box(low, high, dtype=np.dtype(dtype).type)
        case "Discrete":
            return spaces.Discrete(entry["n"], start=entry["start"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(entry["nvec"], start=entry["start"])
        case "MultiBinary":
            return spaces.MultiBinary(entry["n"])
        case "Tuple":
            return spaces.Tuple(map(_rebuild, entry["parts"]))
    return spaces.Dict([(name, _rebuild(part)) for name, part in entry["parts"]])


def checked_action(action: Any, count: int, agent: str) -> int:
    try:
        number = operator.index(action)
    except TypeError:
        raise InputError(f"The action of {agent} must be a whole number, not {action!r}.") from None
    if not 0 <= number < count:
        raise InputError(f"{agent}: {action_out_of_range(number, count)}")
    return number
