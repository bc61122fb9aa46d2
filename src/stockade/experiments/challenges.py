"""How public challenges score a policy. A new challenge is an entry of `PROTOCOLS`."""

from dataclasses import dataclass
from typing import Any

from stockade.experiments.statistics import Estimate
from stockade.sims.cage2.attackers import ATTACKERS
from stockade.sims.cage2.simulations import LENGTHS
from stockade.sims.cage4.tables import STEPS


@dataclass(frozen=True)
class Protocol:
    """The score is the sum of the mean returns in each setting of one environment."""

    env: str
    settings: list[dict[str, Any]]
    episodes: int  # in each setting
    winner: Estimate  # as published


PROTOCOLS = {
    "cage2": Protocol(
        "stockade/Cage2-v0",
        [{"red": red, "steps": steps} for red in ATTACKERS for steps in LENGTHS],
        1000,
        Estimate(-54.57, -55.0, -54.14),
    ),
    "cage4": Protocol("cage4", [{"steps": STEPS, "scored": True}], 100, Estimate(-113, -148, -78)),
}


@dataclass(frozen=True)
class Total:
    """With 95% bootstrap intervals over seeds and episodes."""

    total: Estimate
    means: list[Estimate]  # in each setting
    by_seed: list[float]  # totals


@dataclass(frozen=True)
class Standing:
    protocol: str
    episodes: int  # in each setting, for each seed
    seeds: int
    settings: list[dict[str, Any]]
    policies: dict[str, Total]  # learned, and the environment's scripts
    winner: Estimate
