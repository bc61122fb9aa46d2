"""The path that a searching attacker takes, before and after a change, and how the two relate."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from stockade.network.changes import ScaleOdds
from stockade.network.model import Network
from stockade.solve.attack_graph import Way
from stockade.solve.search.attack_tree import searched_path

PATTERNS = ("bifurcation", "deflection", "divergence", "convergence", "parallel", "identical")
FACTOR = 0.25  # on the odds of the weakness that is changed
_SIMULATIONS = 10_000  # for each step


@dataclass(frozen=True)
class Stop:
    host: str
    zone: str


@dataclass(frozen=True)
class Pair:
    network: str
    changed: str | None  # the weakness; None for a control, in which only the seed differs
    default: list[Stop]
    alternative: list[Stop]
    pattern: str


def pattern_of(default: Sequence[Stop], alternative: Sequence[Stop]) -> str:
    """Both start at the internet, which is not listed, and end at the target. Neither end counts as shared."""
    default, alternative = list(default[:-1]), list(alternative[:-1])
    if default == alternative:
        return "identical"
    shared = sum(
        1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], zip(default, alternative, strict=False))
    )
    if shared:
        return "bifurcation" if shared == 1 else "deflection"
    if [stop.zone for stop in default] == [stop.zone for stop in alternative] and not {*default} & {*alternative}:
        return "parallel"
    return "convergence" if {*default} & {*alternative} else "divergence"


def compare_paths(network: Network, target: str, seed: int) -> list[Pair]:
    """A default path against a control, and against a path for each weakness on it once that is made harder."""
    default = searched_path(network, target, _SIMULATIONS, seed)
    used = dict.fromkeys(way.name for way in default if way.kind != "credential")
    versions = {None: network} | {
        name: ScaleOdds(weaknesses=(name,), factor=FACTOR, effort=None).apply(network) for name in used
    }
    pairs = []
    for number, (changed, version) in enumerate(versions.items() if default else (), 1):
        if alternative := searched_path(version, target, _SIMULATIONS, seed + number):
            before, after = (_stops(network, path, target) for path in (default, alternative))
            pairs.append(Pair(network.name, changed, before, after, pattern_of(before, after)))
    return pairs


def _stops(network: Network, path: list[Way], target: str) -> list[Stop]:
    hosts = [*dict.fromkeys(way.host for way in path if way.host != target), target]
    return [Stop(host, network.hosts[host].zones[0]) for host in hosts]
