"""CAGE Challenge 2 as learners meet it: through the defender's belief, or as the bare 52 bits."""

from collections.abc import Mapping
from typing import Any

from stockade.adapters.cage2_lens import BELIEF_SPACES, BeliefEnvironments
from stockade.core.batch import Simulation
from stockade.core.errors import InputError
from stockade.core.protocols import Environments, Spaces
from stockade.experiments import recipes
from stockade.experiments.tasks import Contender, Interface, Task, refuse_attack_settings
from stockade.learn.settings import Settings
from stockade.sims.cage2.script import scripted

BELIEF = {"cage2": 1}  # the interface of a policy that reads beliefs, with the version of that view


class Cage2Task(Task):
    simulation: Simulation

    def suggested(self, algo: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
        return recipes.for_cage2(algo)

    def interface(self, settings: Settings) -> Interface:
        if getattr(settings, "view", None) != "belief":
            return super().interface(settings)
        refuse_attack_settings(settings, view="belief")
        if not getattr(settings, "masks", True):
            raise InputError("The belief view needs masks. For the challenge's own 145 actions, set view=raw.")
        return BELIEF

    def spaces(self, settings: Settings) -> Spaces:
        return BELIEF_SPACES if self.interface(settings) == BELIEF else super().spaces(settings)

    def environments(self, interface: Any, settings: Settings, size: int, seed: int, training: bool) -> Environments:
        if interface == BELIEF:
            return BeliefEnvironments(self.simulation, size, seed)
        return super().environments(interface, settings, size, seed, training)

    def scripts(self) -> dict[str, Contender]:
        return {"scripted": lambda size, seed: (BeliefEnvironments(self.simulation, size, seed), scripted)}
