"""What a user's own changes would do."""

from dataclasses import dataclass
from typing import Any

from stockade.network.changes import Change
from stockade.network.model import Network
from stockade.network.needs import Reliance
from stockade.network.write import network_diff
from stockade.solve.cut_graph import CutGraph
from stockade.solve.hardening import Hardening


@dataclass(frozen=True)
class Applied:
    description: str
    change: dict[str, Any]
    effort: float
    objections: list[str]  # why a plan would never propose it
    diff: str


@dataclass(frozen=True)
class WhatIf:
    network: str
    risk_before: float
    risk_after: float
    changes: list[Applied]


def risk(network: Network) -> float:
    if not network.targets:
        return 0.0
    graph = CutGraph(network, [])
    return Hardening(graph.cuts(), graph.mix).untouched.risk


def what_if(network: Network, changes: list[Change]) -> tuple[WhatIf, Network]:
    """Also returns the network after all the changes."""
    now, applied = network, []
    for change in changes:
        objections, changed = list(dict.fromkeys(change.objections(Reliance(now)))), change.apply(now)
        applied.append(
            Applied(str(change), change.entry(), change.effort_on(now), objections, network_diff(now, changed))
        )
        now = changed
    return WhatIf(network.name, risk(network), risk(now), applied), now
