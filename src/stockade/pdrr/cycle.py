"""Every stage of the analysis, on one reading of the network."""

from dataclasses import dataclass, replace

from stockade import __version__
from stockade.core.errors import InputError
from stockade.core.progress import Progress
from stockade.network.model import Network
from stockade.network.reach import Reach
from stockade.network.review import Summary, blocked_needs, review
from stockade.pdrr.design import Design, find_plan
from stockade.pdrr.effort import effort_named
from stockade.pdrr.incident_plan import plan_incident
from stockade.pdrr.pentest import Pentest, pentest
from stockade.pdrr.recovery import Recovery, compare_policies, estate_of
from stockade.pdrr.response import Response, respond

REPORT_VERSION = 1


@dataclass(frozen=True)
class Assessment:
    """The content of `report.json`."""

    stockade: str  # the release that wrote it
    version: int  # of this format
    network: Summary
    pentest: Pentest
    design: Design
    response: Response | None  # None where the network is too large to simulate
    recovery: Recovery | None  # None where nothing has a value, or a need has no links
    skipped: dict[str, str]  # the reason, by stage


def run_cycle(
    network: Network, budget: float, devices: int | None, effort: str, seed: int, progress: Progress
) -> tuple[Assessment, Network]:
    """Also returns the hardened network."""
    attack = pentest(network, effort=effort, seed=seed, progress=progress)
    plan, hardened = find_plan(network, budget, devices, effort_named(effort), seed, progress)
    response, recovery, skipped = None, None, {}
    try:
        response, _ = respond(network, hardened if plan.changes else None, effort_named(effort), seed, progress)
    except InputError as error:
        skipped["response"] = error.cause
    try:
        estate = estate_of(_without_blocked_needs(network))
        recovery = compare_policies(estate, estate.usual, (), effort_named(effort), seed, progress)
        if response and response.incidents and estate.staff:
            worst, *others = (each.incident() for each in response.incidents)
            # Only the plan that is shown is worth a search. The others follow the best of the rules.
            hasty = replace(effort_named(effort), rollout_work=0)
            recovery = replace(
                recovery,
                incident=plan_incident(estate, worst, effort_named(effort), progress),
                other_incidents=[plan_incident(estate, each, hasty, progress) for each in others],
            )
    except InputError as error:
        skipped["recovery"] = error.cause
    return Assessment(__version__, REPORT_VERSION, review(network), attack, plan, response, recovery, skipped), hardened


def _without_blocked_needs(network: Network) -> Network:
    """The summary names them. They are not served now, so an outage cannot harm them."""
    blocked = {} if network.links else dict(blocked_needs(network, Reach(network)))
    return network.model_copy(
        update={"needs": {name: each for name, each in network.needs.items() if name not in blocked}}
    )
