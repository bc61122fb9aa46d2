"""An environment, by its name and arguments, in the form that learners and scoring need."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeGuard

import gymnasium

from stockade.adapters.cage2_env import Cage2Env
from stockade.adapters.gymnasium import SimulatorEnv
from stockade.adapters.hosted import HostedEnvironments
from stockade.adapters.intrusion_env import IntrusionEnv
from stockade.adapters.intrusion_lens import IntrusionLens, Viewpoint
from stockade.adapters.native import NativeEnvironments, PlainLens
from stockade.adapters.spaces import Translator, describe_spaces
from stockade.core.batch import NO_STEP_LIMIT, Simulation, usable_cores
from stockade.core.errors import InputError
from stockade.core.protocols import Actor, Environments, Spaces
from stockade.experiments import recipes
from stockade.experiments.sources import Env as Env
from stockade.experiments.sources import EnvSource as EnvSource
from stockade.experiments.sources import is_team, make_env
from stockade.learn.settings import NeuralSettings, Settings, TabularSettings
from stockade.sims.cage4.simulations import Cage4
from stockade.sims.intrusion.briefing import brief, milestones
from stockade.sims.intrusion.simulations import UNOBSERVED, Intrusion
from stockade.sims.intrusion.views import Incentives

Interface = Viewpoint | dict[str, Any]
"""What a policy needs to read observations: a viewpoint, or a description of the spaces."""

Contender = Callable[[int, int], tuple[Environments, Actor]]
"""Takes a number of environments and a seed, and returns them with their player."""

ENDLESS = 100_000  # the step limit of an environment that sets none
_ENVS_A_THREAD = 1024
_NO_BELIEF = "The belief view is only for stockade/Cage2-v0 and cage4. Name one of them, or train with another view."


class Task:
    """Any Gymnasium environment. Stockade's own run as native batches."""

    team = False
    simulation: Simulation | None = None

    def __init__(self, make: Callable[[], Env], example: Env) -> None:
        self.make, self.example = make, example
        self.simulation = _bounded(example.simulation) if isinstance(example, SimulatorEnv) else None

    def suggested(self, algo: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
        return {}

    def interface(self, settings: Settings) -> Interface:
        refuse_attack_settings(settings)
        return describe_spaces(self.example.observation_space, self.example.action_space)

    def spaces(self, settings: Settings) -> Spaces:
        """What a learner meets in training. This compiles nothing."""
        interface: Any = self.interface(settings)
        return Translator(interface, keyed=isinstance(settings, TabularSettings)).spaces

    def adapt(self, interface: Interface, settings: Settings) -> Interface:
        """The interface through which a trained policy can play here."""
        if isinstance(interface, Viewpoint) or interface != self.interface(settings):
            raise InputError("The policy was trained on an environment with other observations or actions.")
        return interface

    def environments(self, interface: Any, settings: Settings, size: int, seed: int, training: bool) -> Environments:
        keyed = isinstance(settings, TabularSettings)
        if self.simulation and not keyed:
            return NativeEnvironments(self.simulation, PlainLens(self.simulation), size, seed, _threads(size))
        make = self.make if training else lambda: gymnasium.wrappers.TimeLimit(self.make(), ENDLESS)
        masks = getattr(settings, "masks", True)
        return HostedEnvironments(make, Translator(interface, keyed=keyed), size, seed, masks)

    def scripts(self) -> dict[str, Contender]:
        """Baselines to score a policy beside."""
        return {}


class IntrusionTask(Task):
    simulation: Intrusion

    def __init__(self, simulation: Intrusion) -> None:
        self.simulation = _bounded(simulation)
        self.briefing = brief(simulation)

    def suggested(self, algo: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
        view = chosen.get("view", None if chosen.get("masks", True) else "facts")
        return recipes.for_intrusion(algo, self.briefing, view)

    def interface(self, settings: Settings) -> Viewpoint:
        briefing = self.briefing
        if not isinstance(settings, NeuralSettings):
            return Viewpoint(briefing, "keys", True, briefing.traits, milestones(self.simulation))
        if settings.view == "belief":
            raise InputError(_NO_BELIEF)
        if settings.view == "size-free" and (briefing.nasim or not settings.masks):
            raise InputError(
                "The size-free view needs masks and stockade/Attack-v0, which also plays NASim's scenarios."
            )
        return Viewpoint(briefing, settings.view, settings.masks, briefing.traits, [])

    def spaces(self, settings: Settings) -> Spaces:
        return IntrusionLens(self.interface(settings), 1, getattr(settings, "rows", None), Incentives(), 0).spaces

    def fits(self, interface: Interface) -> TypeGuard[Viewpoint]:
        if not isinstance(interface, Viewpoint):
            return False
        return (
            not self.briefing.nasim
            if interface.view == "size-free"
            else interface.briefing.layout == self.briefing.layout
        )

    def adapt(self, interface: Interface, settings: Settings) -> Viewpoint:
        if self.fits(interface):
            return replace(interface, briefing=self.briefing) if interface.view == "size-free" else interface
        raise InputError(
            "The policy was trained on an environment with other hosts, moves or observations. "
            "Only a size-free policy carries over, and only within stockade/Attack-v0."
        )

    def environments(
        self, interface: Viewpoint, settings: Settings, size: int, seed: int, training: bool
    ) -> NativeEnvironments:
        rows, incentives = None, Incentives()
        if training and isinstance(settings, NeuralSettings):
            rows, incentives = settings.rows, _incentives(settings)
        simulation = self.simulation if interface.needs_observations else self.unobserved
        lens = IntrusionLens(interface, size, rows, incentives, seed)
        return NativeEnvironments(simulation, lens, size, seed, _threads(size))

    @property
    def unobserved(self) -> Intrusion:
        return replace(self.simulation, rules=UNOBSERVED, obs_shape=(0,))


def open_task(source: EnvSource, arguments: Mapping[str, Any]) -> Task:
    """The one place where a name becomes a task."""
    make = functools.partial(make_env, source, arguments)
    return _task(make, make())


def task_of(env: Any) -> Task:
    """Only for reading spaces and names, so wrappers around an attack environment are looked through."""
    if is_team(env):
        return open_task(env, {})  # A copy, because describing a team resets it.
    return _task(
        lambda: env,
        env.unwrapped if isinstance(env.unwrapped, IntrusionEnv) or hasattr(env.unwrapped, "native_defence") else env,
    )


def _task(make: Callable[[], Env], example: Env) -> Task:
    if getattr(example, "native_defence", False):
        from stockade.experiments.contest_task import ContestTask  # It builds on this module.

        return ContestTask(example.simulation, team=is_team(example))  # type: ignore[attr-defined]
    if is_team(example) and isinstance(vars(example).get("simulation"), Cage4):  # A wrapper may change anything.
        from stockade.experiments.challenge_tasks import Cage4Task  # It builds on this module.

        return Cage4Task(make, example)
    if is_team(example):
        from stockade.experiments.team_tasks import TeamTask  # It builds on this module.

        return TeamTask(make, example)
    if isinstance(example, SimulatorEnv) and not example.flat_actions:
        raise InputError("Learners need flat_actions=true, because masks do.")
    if isinstance(example, IntrusionEnv):
        return IntrusionTask(example.simulation)
    if isinstance(example, Cage2Env):
        from stockade.experiments.challenge_tasks import Cage2Task  # It builds on this module.

        return Cage2Task(make, example)
    return Task(make, example)


def refuse_attack_settings(settings: Settings, view: str = "raw") -> None:
    if isinstance(settings, NeuralSettings) and settings.view == "belief" != view:
        raise InputError(_NO_BELIEF)
    if isinstance(settings, NeuralSettings) and (settings.view != view or _incentives(settings)[:4] != (1, 0, 0, 0)):
        raise InputError(
            "The settings view, prize, shaping, curiosity and loot are for Stockade's attack environments."
        )


def _bounded(simulation: Any) -> Any:
    return replace(simulation, step_limit=ENDLESS) if simulation.step_limit == NO_STEP_LIMIT else simulation


def _incentives(settings: NeuralSettings) -> Incentives:
    return Incentives(settings.prize, settings.shaping, settings.curiosity, settings.loot, settings.discount)


def _threads(size: int) -> int:
    return max(1, min(usable_cores() // 2, size // _ENVS_A_THREAD))
