"""The CAGE challenges as learners meet them: through what a defender has worked out, or as the bare observations."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from stockade.adapters.cage2_lens import BELIEF_SPACES, BeliefEnvironments
from stockade.adapters.cage4_lens import MEMORY_SPACES, MemoryEnvironments
from stockade.core.errors import InputError
from stockade.core.protocols import Actor, Environments, Spaces
from stockade.experiments import recipes
from stockade.experiments.policy import StoredPolicy
from stockade.experiments.tasks import Contender, Interface, Task, refuse_attack_settings
from stockade.experiments.team_tasks import TeamTask
from stockade.learn.settings import Settings
from stockade.sims.cage2 import script as cage2_script
from stockade.sims.cage4 import script as cage4_script


class BeliefView(NamedTuple):
    interface: dict[str, int]  # names the challenge, with the version of its view
    spaces: Spaces
    environments: Callable[[Any, int, int], Any]
    script: Actor

    def actor(self, stored: StoredPolicy | None, seed: int | None) -> Actor:
        """With nothing stored, the script."""
        if stored is None:
            return self.script
        if stored.interface != self.interface:
            raise InputError(
                "The policy reads another version of the belief view. Upgrade Stockade, or train it again."
            )
        return stored.actor(self.spaces, seed)


CAGE2_VIEW = BeliefView({"cage2": 1}, BELIEF_SPACES, BeliefEnvironments, cage2_script.scripted)
CAGE4_VIEW = BeliefView({"cage4": 1}, MEMORY_SPACES, MemoryEnvironments, cage4_script.scripted)
CAGE4_ANALYST = CAGE4_VIEW._replace(
    interface={"cage4": 1, "analyses": True}, environments=functools.partial(MemoryEnvironments, analyses=True)
)


class _ChallengeTask(Task):
    view: BeliefView  # for training
    scripted: Mapping[str, BeliefView]  # every view that may play here, by the name of its script

    def interface(self, settings: Settings) -> Interface:
        if getattr(settings, "view", None) != "belief":
            return super().interface(settings)
        refuse_attack_settings(settings, view="belief")
        if not getattr(settings, "masks", True):
            raise InputError("The belief view needs masks. For the challenge's own actions, set view=raw.")
        return self.view.interface

    def spaces(self, settings: Settings) -> Spaces:
        return self.view.spaces if self.interface(settings) == self.view.interface else super().spaces(settings)

    def adapt(self, interface: Interface, settings: Settings) -> Interface:
        return interface if self._view_of(interface) else super().adapt(interface, settings)

    def environments(self, interface: Any, settings: Settings, size: int, seed: int, training: bool) -> Environments:
        if view := self._view_of(interface):
            return view.environments(self.simulation, size, seed)
        return super().environments(interface, settings, size, seed, training)

    def scripts(self) -> dict[str, Contender]:
        def contender(view: BeliefView) -> Contender:
            return lambda size, seed: (view.environments(self.simulation, size, seed), view.script)

        return {name: contender(view) for name, view in self.scripted.items()}

    def _view_of(self, interface: Interface) -> BeliefView | None:
        return next((view for view in self.scripted.values() if view.interface == interface), None)


class Cage2Task(_ChallengeTask):
    view, scripted = CAGE2_VIEW, {"scripted": CAGE2_VIEW}

    def suggested(self, algo: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
        return recipes.for_cage2(algo)


class Cage4Task(_ChallengeTask, TeamTask):
    """The challenge lets each team choose its own wrapper, so either view may play."""

    scripted = {"scripted": CAGE4_VIEW, "scripted analyst": CAGE4_ANALYST}  # noqa: RUF012

    def __init__(self, make: Callable[[], Any], example: Any) -> None:
        TeamTask.__init__(self, make, example)
        self.simulation, self.view = example.simulation, CAGE4_ANALYST if example.analyses else CAGE4_VIEW

    def suggested(self, algo: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
        return {} if chosen.get("view") == "raw" else recipes.for_cage4(algo)

    def environments(self, interface: Any, settings: Settings, size: int, seed: int, training: bool) -> Environments:
        environments = super().environments(interface, settings, size, seed, training)
        if training and isinstance(environments, MemoryEnvironments):
            environments.stagger()
        return environments
