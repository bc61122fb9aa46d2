"""The defenders' side of a contest, as learners meet it: natively, and through the size-free view."""

from collections.abc import Mapping
from typing import Any

from stockade.adapters.contest_lens import ContestLens, defender_spaces
from stockade.adapters.native import NativeEnvironments
from stockade.core.errors import InputError
from stockade.core.protocols import Environments, Spaces
from stockade.experiments import recipes
from stockade.experiments.contest_policy import contest_interface, require_defender
from stockade.experiments.tasks import Interface, Task, refuse_attack_settings
from stockade.learn.settings import NeuralSettings, Settings
from stockade.sims.contest.simulations import Contest


class ContestTask(Task):
    simulation: Contest

    def __init__(self, simulation: Contest, *, team: bool) -> None:
        self.simulation, self.team = simulation, team

    def suggested(self, algo: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
        return recipes.for_contest(algo, self.simulation.defenders)

    def interface(self, settings: Settings) -> Interface:
        refuse_attack_settings(settings)
        if not (isinstance(settings, NeuralSettings) and settings.masks):
            raise InputError("A defender needs a neural learner, with masks: its observations never repeat.")
        return contest_interface(self.simulation.defenders)

    def spaces(self, settings: Settings) -> Spaces:
        self.interface(settings)
        return defender_spaces(self.simulation.defenders * self.team)

    def adapt(self, interface: Interface, settings: Settings) -> Interface:
        require_defender(interface)
        return self.interface(settings)

    def environments(self, interface: Any, settings: Settings, size: int, seed: int, training: bool) -> Environments:
        return NativeEnvironments(self.simulation, ContestLens(self.simulation, team=self.team), size, seed)
