"""What the cheapest plans have in common, and what the attacker would lose without it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stockade.core.progress import Progress
from stockade.solve.attack_graph import AttackGraph, Flags
from stockade.solve.planner import Plan, Planner

_ROUNDING = 1e-9


@dataclass(frozen=True)
class ChokePoint:
    kind: str  # host, group, zone, weakness or credential
    name: str
    plans: int  # the cheapest plans that depend on it
    cuts_off: list[str]  # the targets that have no modelled path without it
    value_cut_off: float
    extra_cost: float  # without it, the other targets among `plans` cost at least this much more on average


def choke_points(planner: Planner, plans: dict[int, Plan], progress: Progress) -> tuple[list[ChokePoint], int]:
    """Those whose loss would cost the attacker something, worst first, and the number of candidates left untried.

    Whatever every plan to a target needs, its cheapest plan needs too, so the cheapest plans name all candidates.
    """
    graph = planner.graph
    names, hosts = list(graph.network.hosts), list(graph.network.hosts.values())
    candidates = _candidates(graph, plans)
    order = sorted(candidates, key=lambda each: -math.fsum(hosts[target].value for target in candidates[each]))
    points, tried = [], 0
    for kind, name in order:
        if planner.work <= 0 and tried >= 10:
            break
        progress("Finding choke points", tried, len(order))
        tried += 1
        targets = candidates[kind, name]
        problem = planner.problem(targets, ~_ways_through(graph, kind, name))
        without = dict(zip(targets, planner.solve(problem, targets, share=0.2), strict=True))
        lost = [target for target in targets if without[target] is None]
        extra = [
            plan.lower_bound - plans[target].cost if plan.lower_bound > plans[target].cost * (1 + _ROUNDING) else 0.0
            for target, plan in without.items()
            if plan
        ]
        if lost or any(extra):
            value = math.fsum(hosts[target].value for target in lost)
            mean = math.fsum(extra) / max(1, len(extra))
            points.append(ChokePoint(kind, name, len(targets), [names[target] for target in lost], value, mean))
    points.sort(key=lambda each: (-each.value_cut_off, -each.extra_cost * (each.plans - len(each.cuts_off)), each.name))
    return points, len(order) - tried


def _candidates(graph: AttackGraph, plans: dict[int, Plan]) -> dict[tuple[str, str], list[int]]:
    group_of = {host: group for group, members in graph.network.groups.items() for host in members}
    names = list(graph.network.hosts)

    def places(host: str) -> Iterator[tuple[str, str]]:
        yield ("group", group_of[host]) if host in group_of else ("host", host)
        yield from (("zone", zone) for zone in graph.network.hosts[host].zones)

    candidates: dict[tuple[str, str], list[int]] = {}
    for target, plan in plans.items():
        ways = [graph.ways[way] for way in plan.ways]
        # That a target needs itself and its own zone is no news.
        own = set(places(names[target]))
        passed = [place for way in ways for place in places(way.host) if place not in own]
        used = [("credential" if way.kind == "credential" else "weakness", way.name) for way in ways]
        for candidate in dict.fromkeys(used + passed):
            candidates.setdefault(candidate, []).append(target)
    return candidates


def _ways_through(graph: AttackGraph, kind: str, name: str) -> Flags:
    if kind in ("weakness", "credential"):
        return graph.way_using == graph.usings[kind == "credential", name]
    if kind == "zone":
        sites = [number for zones, number in graph.reach.sites.items() if name in zones]
        return np.isin(graph.way_site, sites)
    members = graph.network.groups[name] if kind == "group" else [name]
    return np.isin(graph.way_host, [graph.host_numbers[host] for host in members])
