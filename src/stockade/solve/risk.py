"""The measure of risk: each target's value, times the share of attackers who will pay for its cheapest plan."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stockade.network.model import Network, Weakness

USUAL_ATTACKERS = {"casual": (0.6, 30.0), "criminal": (0.3, 100.0), "determined": (0.1, 500.0)}
UNKNOWN = "\nunknown "  # No name in a file can start like this.


@dataclass(frozen=True)
class AttackerMix:
    """A file's `threat`, with its defaults filled in and in the file's own units of cost."""

    unit: float
    names: list[str]
    shares: list[float]
    efforts: list[float]  # the means of exponential distributions
    unknown_remote: float
    unknown_local: float
    unknown_entry: float

    @classmethod
    def of(cls, network: Network) -> "AttackerMix":
        threat = network.threat
        kinds = {name: (each.share, each.effort) for name, each in threat.attackers.items()} or USUAL_ATTACKERS
        unit = network.cost_unit
        total = math.fsum(share for share, _ in kinds.values())
        return cls(
            unit,
            list(kinds),
            [share / total for share, _ in kinds.values()],
            [unit * effort for _, effort in kinds.values()],
            *(unit * cost for cost in (threat.unknown_remote, threat.unknown_local, threat.unknown_entry)),
        )

    def willing(self, costs: ArrayLike) -> NDArray[np.float64]:
        """The share of attackers who will spend at least each of the costs."""
        return (np.exp(-np.asarray(costs)[..., None] / np.array(self.efforts)) * self.shares).sum(axis=-1)


def stakes(network: Network) -> NDArray[np.float64]:
    """What each target's loss would cost."""
    return np.array([max(0.0, network.hosts[name].value) for name in network.targets])


def with_unknown_flaws(network: Network, mix: AttackerMix) -> Network:
    """Every host gains a costly way in through each service, one to root, and one that needs no path at all."""

    def flaw(cost: float, grants: str = "user", **kind: Any) -> Weakness:
        return Weakness.model_construct(probability=1.0, cost=cost, grants=grants, **kind)

    everywhere = {
        UNKNOWN + "local": flaw(mix.unknown_local, "root", local=True),
        UNKNOWN + "entry": flaw(mix.unknown_entry, entry=True),
    }
    services = dict.fromkeys(service for host in network.hosts.values() for service in host.services)
    names = {service: f"{UNKNOWN}in {service}" for service in services}
    remote = {name: flaw(mix.unknown_remote, service=service) for service, name in names.items()}
    hosts = {
        name: host.model_copy(update={"weaknesses": (*host.weaknesses, *everywhere, *map(names.get, host.services))})
        for name, host in network.hosts.items()
    }
    return network.model_copy(update={"hosts": hosts, "weaknesses": network.weaknesses | everywhere | remote})
