"""Trained policies: storing them, and playing them one observation at a time."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from stockade.adapters.hosted import checked_mask, offered_mask
from stockade.adapters.hosted_team import TeamTranslator
from stockade.adapters.intrusion_lens import IntrusionSenses, Viewpoint
from stockade.adapters.spaces import Translator
from stockade.core.errors import InputError, listing, one_of, whole_number
from stockade.core.files import write_atomically
from stockade.core.protocols import Actor, Arrays, Environments, Spaces
from stockade.core.streams import derive_seed
from stockade.core.tensors import load_tensors, tensor_bytes
from stockade.experiments.learners import make_actor
from stockade.experiments.runs import POLICY, is_run, open_run, require_version
from stockade.experiments.tasks import Interface, Task, task_of
from stockade.learn.settings import Settings, TabularSettings, TeamSettings, make_settings

POLICY_VERSION = 1
SCRIPTS = {"cage2-script": "cage2", "cage4-script": "cage4"}  # and the challenge of each
SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "policies").glob("*.safetensors"))}


@dataclass(frozen=True)
class StoredPolicy:
    algo: str
    settings: Settings
    interface: Interface
    steps: int
    weights: Arrays

    def save(self, path: Path) -> None:
        write_atomically(path, self.as_bytes())

    def as_bytes(self) -> bytes:
        header = {"version": POLICY_VERSION} | {key: value for key, value in vars(self).items() if key != "weights"}
        return tensor_bytes(self.weights, header)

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
        return environments, self.actor(environments.spaces, seed)

    def actor(self, spaces: Spaces, seed: int | None) -> Actor:
        """A team's stochastic policy is drawn from, because its likeliest actions are exploitable and often worse."""
        luck = derive_seed(seed, "actions") if seed is not None and isinstance(self.settings, TeamSettings) else None
        return make_actor(spaces, self.settings, self.weights, luck)


class Policy:
    """A frozen policy. Call `reset` before each episode, and play every action that `act` returns."""

    def __init__(self, stored: StoredPolicy, env: Any = None) -> None:
        self.stored, self._episodes = stored, 0
        self._interface = stored.interface if env is None else task_of(env).adapt(stored.interface, stored.settings)
        self.reset()
        self._actor = stored.actor(self._senses.spaces, None)

    def reset(self, seed: int | None = None) -> None:
        """A policy that draws its actions starts again from `seed`, if one is given."""
        self._first, self._episodes = np.ones(1, np.bool_), self._episodes + 1
        self._senses: IntrusionSenses | _PlainSenses
        if isinstance(self._interface, Viewpoint):
            self._senses = IntrusionSenses(self._interface, self._episodes)
        else:
            self._senses = _PlainSenses(self._interface, self.stored.settings)

    def act(self, obs: Any, mask: Any = None, *, agent: Any = None) -> Any:
        """The action for an observation. On an attack environment the mask can be worked out from what was seen."""
        if agent is not None:
            raise InputError("This policy is for a lone agent. Leave out `agent`.")
        chosen = self._actor(*self._senses.sense(obs, mask), self._first)
        self._first = np.zeros(1, np.bool_)
        return self._senses.action(chosen)


class TeamPolicy(Policy):
    """The frozen policies of a PettingZoo environment's agents. Each acts on its own observations alone."""

    def __init__(self, stored: StoredPolicy, env: Any = None, seed: int | None = 0) -> None:
        interface = stored.interface if env is None else task_of(env).adapt(stored.interface, stored.settings)
        assert isinstance(interface, dict)
        self.stored, self._team = stored, TeamTranslator(interface)
        self._actor = stored.actor(self._team.spaces, None)
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self._actor = self.stored.actor(self._team.spaces, whole_number("seed", seed, 0))
        self._first = np.ones((1, self._team.spaces.agents), np.bool_)

    def act(self, obs: Any, mask: Any = None, *, agent: Any = None) -> Any:
        """Actions by agent, for observations and any masks by agent. With `agent`, all three are that agent's alone."""
        if agent is not None:
            return self.act({agent: obs}, {agent: mask})[agent]
        if not (isinstance(obs, Mapping) and isinstance(mask, Mapping | None)):
            raise InputError("A team's policy takes dictionaries by agent, or one observation with agent=NAME.")
        seats, masks = {name: one_of("agent", str(name), self._team.names) for name in obs}, mask or {}
        given = {name: offered_mask(obs[name], {}) if masks.get(name) is None else masks[name] for name in obs}
        features, legal = self._team.sense({seat: (obs[name], given[name]) for name, seat in seats.items()})
        idle = np.ones_like(self._first)
        idle[0, list(seats.values())] = False
        actor: Any = self._actor
        memory, [chosen] = getattr(actor, "memory", None), actor(features[None], legal[None], self._first)
        if memory is not None:  # An agent that was not asked has seen nothing.
            actor.memory = np.where(idle[..., None], memory, actor.memory)
        self._first &= idle
        return {name: self._team.action(seat, chosen[seat]) for name, seat in seats.items()}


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


def load_policy(source: str | os.PathLike[str], *, env: Any = None, seed: int | None = 0) -> Policy:
    """A policy from a run folder (its first seed), a seed's folder, a file, or a shipped name.

    With `env`, it is checked against that environment, and a size-free policy learns the names of its columns.
    IPPO and MAPPO draw their actions from `seed`, or with None play their likeliest.
    """
    script = None if Path(source).exists() else SCRIPTS.get(str(source))
    stored = None if script else StoredPolicy.load(find_policy(source))
    marks = stored.interface if stored and isinstance(stored.interface, dict) else [script]
    if "cage2" in marks:
        from stockade.experiments.cage2_policy import cage2_policy  # It builds on this module.

        return cage2_policy(stored, env)
    if "cage4" in marks:
        from stockade.experiments.cage4_policy import Cage4Policy  # It builds on this module.

        return Cage4Policy(stored, env, seed)
    assert stored
    if "contest" in marks:
        from stockade.experiments.contest_policy import defender_policy  # It builds on this module.

        return defender_policy(stored, env, seed)
    return TeamPolicy(stored, env, seed) if isinstance(stored.settings, TeamSettings) else Policy(stored, env)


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
