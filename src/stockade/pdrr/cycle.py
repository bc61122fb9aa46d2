"""Every stage of the analysis, on one reading of the network."""

from dataclasses import dataclass

from stockade import __version__
from stockade.core.progress import Progress
from stockade.network.model import Network
from stockade.network.review import Summary, review
from stockade.pdrr.pentest import Pentest, pentest

REPORT_VERSION = 1


@dataclass(frozen=True)
class Assessment:
    """The content of `report.json`."""

    stockade: str  # the release that wrote it
    version: int  # of this format
    network: Summary
    pentest: Pentest


def run_cycle(network: Network, effort: str, seed: int, progress: Progress) -> Assessment:
    attack = pentest(network, effort=effort, seed=seed, progress=progress)
    return Assessment(__version__, REPORT_VERSION, review(network), attack)
