"""Every stage of the analysis, on one reading of the network."""

import functools
from dataclasses import dataclass, replace

from stockade import __version__
from stockade.core.errors import InputError
from stockade.core.progress import Progress, silent
from stockade.experiments.executors import executor
from stockade.experiments.learners import import_jax
from stockade.network.model import Network
from stockade.network.reach import Reach
from stockade.network.review import Summary, blocked_needs, review
from stockade.pdrr.design import Design, find_plan
from stockade.pdrr.effort import Effort, effort_named
from stockade.pdrr.incident_plan import plan_incident
from stockade.pdrr.incidents import Leftover
from stockade.pdrr.pentest import Pentest, pentest
from stockade.pdrr.recovery import Recovery, compare_policies, estate_of
from stockade.pdrr.response import MOST_JOBS, Response, compile_contest, respond
from stockade.sims.recovery.simulations import Estate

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
    """Also returns the hardened network. Pentest and Design leave cores idle, so workers go ahead meanwhile."""
    work, response, recovery, skipped = effort_named(effort), None, None, {}
    with executor(MOST_JOBS) as pool:
        repairs = pool.start([functools.partial(_compare_repairs, network, work, seed)])
        compiled = pool.start([compile_contest])
        pool.warm_up(import_jax)
        attack = pentest(network, effort=effort, seed=seed, progress=progress)
        plan, hardened = find_plan(network, budget, devices, work, seed, progress)
        try:
            [(estate, recovery)] = repairs(lambda done: progress("Comparing repair policies", done, 1))
        except InputError as error:
            skipped["recovery"] = error.cause
        compiled(lambda done: progress("Setting up the contest", done, 1))

        def plan_repairs(incidents: list[Leftover]) -> None:
            nonlocal recovery
            if recovery and incidents and estate.staff:
                recovery = _with_plans(recovery, estate, incidents, work, progress)

        try:
            changed = hardened if plan.changes else None
            response, _ = respond(network, changed, work, seed, progress, meanwhile=plan_repairs)
        except InputError as error:
            skipped["response"] = error.cause
    return Assessment(__version__, REPORT_VERSION, review(network), attack, plan, response, recovery, skipped), hardened


def _with_plans(
    recovery: Recovery, estate: Estate, incidents: list[Leftover], work: Effort, progress: Progress
) -> Recovery:
    """Only the plan that is shown is worth a long search."""
    worst, *others = (each.incident() for each in incidents)
    hasty = replace(work, repair_states=work.repair_states // 20, rollout_work=0)
    return replace(
        recovery,
        incident=plan_incident(estate, worst, work, progress),
        other_incidents=[plan_incident(estate, each, hasty, progress) for each in others],
    )


def _compare_repairs(network: Network, work: Effort, seed: int) -> tuple[Estate, Recovery]:
    estate = estate_of(_without_blocked_needs(network))
    return estate, compare_policies(estate, estate.usual, (), work, seed, silent)


def _without_blocked_needs(network: Network) -> Network:
    """The summary names them. They are not served now, so an outage cannot harm them."""
    blocked = {} if network.links else dict(blocked_needs(network, Reach(network)))
    return network.model_copy(
        update={"needs": {name: each for name, each in network.needs.items() if name not in blocked}}
    )
