"""An environment of several agents, in the form that learners and scoring need."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from stockade.adapters.hosted_team import HostedTeams, TeamTranslator, as_parallel, describe_team
from stockade.core.errors import InputError
from stockade.core.protocols import Environments, Spaces
from stockade.experiments.tasks import ENDLESS, Interface, Task, refuse_attack_settings
from stockade.learn.settings import Settings


class TeamTask(Task):
    """Any PettingZoo environment."""

    team = True

    def __init__(self, make: Callable[[], Any], example: Any) -> None:
        self.make, self.description = lambda: as_parallel(make()), describe_team(as_parallel(example))

    def suggested(self, algo: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
        # At 0.99, one seed in three collapsed late on simple_spread, whose short episodes are only ever truncated.
        return {"discount": 0.95} if algo in ("ippo", "mappo") else {}

    def interface(self, settings: Settings) -> Interface:
        refuse_attack_settings(settings)
        return self.description

    def spaces(self, settings: Settings) -> Spaces:
        interface: Any = self.interface(settings)
        return TeamTranslator(interface).spaces

    def adapt(self, interface: Interface, settings: Settings) -> Interface:
        """No agent acts on the state, so it may differ."""
        if not isinstance(interface, dict) or interface.get("agents") != self.description["agents"]:
            raise InputError("The policy was trained on an environment with other agents, observations or actions.")
        return self.description

    def environments(self, interface: Any, settings: Settings, size: int, seed: int, training: bool) -> Environments:
        masks, limit = getattr(settings, "masks", True), math.inf if training else ENDLESS
        return HostedTeams(self.make, TeamTranslator(interface), size, seed, masks, limit)
