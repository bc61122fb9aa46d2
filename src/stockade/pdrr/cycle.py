"""Every stage of the analysis, on one reading of the network."""

from dataclasses import dataclass

from stockade import __version__
from stockade.core.progress import Progress
from stockade.network.model import Network
from stockade.network.review import Summary, review
from stockade.pdrr.design import Design, find_plan
from stockade.pdrr.effort import effort_named
from stockade.pdrr.pentest import Pentest, pentest

REPORT_VERSION = 1


@dataclass(frozen=True)
class Assessment:
    """The content of `report.json`."""

    stockade: str  # the release that wrote it
    version: int  # of this format
    network: Summary
    pentest: Pentest
    design: Design


def run_cycle(network: Network, budget: float, effort: str, seed: int, progress: Progress) -> Assessment:
    attack = pentest(network, effort=effort, seed=seed, progress=progress)
    plan = find_plan(network, budget, effort_named(effort), seed, progress)
    return Assessment(__version__, REPORT_VERSION, review(network), attack, plan)
