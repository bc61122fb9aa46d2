"""The best expected return of an episode, for an attacker who knows the network but must still find its hosts.

A failed attempt changes nothing, so the best policy repeats each step of one plan until it works. The best return
is then every prize, less the cheapest plan in which giving up a prize is one more step, priced at its value.
The step limit is left out: it binds only where a plan needs about that many attempts.
"""

from dataclasses import dataclass, replace

import numpy as np

from stockade.network.model import Network, Weakness
from stockade.network.nasim.scenario import Scenario
from stockade.solve.and_or import START, Indices
from stockade.solve.attack_graph import AttackGraph, Flags, Steps

DEFAULT_WORK = 50_000_000
MAX_HOSTS, MAX_PRIZES = 1_000, 100


@dataclass(frozen=True, order=True)
class BestReturn:
    value: float  # of the best plan found
    upper_bound: float  # equal to `value` when that is proven best
    cost: float  # what that plan's moves cost, sweeps included


def is_small(network: Network) -> bool:
    """Whether the search is worth starting."""
    return len(network.hosts) <= MAX_HOSTS and sum(host.value > 0 for host in network.hosts.values()) <= MAX_PRIZES


def best_return(network: Network, work: int = DEFAULT_WORK) -> BestReturn | None:
    """The best return in `stockade/Attack-v0`, or None where some target cannot be taken."""
    graph = AttackGraph(network)
    values = np.array([host.value for host in network.hosts.values()])
    targets = np.array([host.is_target for host in network.hosts.values()])
    scans = Steps()
    ports, prizes = _require_discovery(graph, scans)
    entered = _find_by_entering(graph, scans, ports, worth_rooting=targets | (values > 0) | (graph.loot >= 0))
    # A value that cannot repay the step to root is a discount on that step, or for a honeypot a surcharge.
    cheapest_root = np.full(len(values), np.inf)
    np.minimum.at(cheapest_root, graph.way_host[graph.way_root], graph.way_price[graph.way_root])
    goals = targets | (values > cheapest_root)
    prizes |= {int(graph.root[host]): values[host] for host in np.flatnonzero(goals & ~targets)}
    prices = graph.way_price - graph.way_root * np.where(goals, np.minimum(values, 0), values)[graph.way_host]
    total = np.maximum(values[targets], 0).sum() + sum(prizes.values())
    results = []
    # Prizes must be collected before the last target falls. Without any, a cheapest plan ends on a target anyway.
    for last in np.flatnonzero(targets).tolist() if prizes else [None]:
        steps = graph.with_hosts(goals | entered, ports, prices, last)
        steps.columns += scans.columns
        settled = [graph.fact("settled", prize) for prize in prizes]
        steps.add(list(prizes), list(prizes), settled)
        steps.add(START, START, settled, list(prizes.values()))
        goal = graph.all_of(steps, [*graph.root[targets].tolist(), *settled])
        problem = graph.problem(steps)
        if solution := problem.solver.solve(goal, work // (int(targets.sum()) if prizes else 1)):
            sweeps = np.isin(problem.solver.graph.effect[solution.steps], _sweep_facts(graph)).sum()
            cost = graph.way_price[problem.ways_of(solution.steps)].sum() + sweeps * network.scan_costs.sweep
            results.append(BestReturn(float(total - solution.cost), float(total - solution.lower_bound), float(cost)))
    return replace(max(results), upper_bound=max(each.upper_bound for each in results)) if results else None


def best_nasim_return(scenario: Scenario, work: int = DEFAULT_WORK) -> BestReturn | None:
    """The same for `stockade/NASim-v0`."""
    return best_return(with_sure_exploits(scenario.network(as_nasim_runs_it=True)), work)


def with_sure_exploits(network: Network) -> Network:
    """Under NASim's rules, exploiting a held host never fails, like a certain escalation."""
    sure = {
        name: (
            f"{name}\non a held host",
            Weakness.model_construct(local=True, grants="root", probability=1.0, cost=each.cost),
        )
        for name, each in network.weaknesses.items()
        if each.service and each.grants == "root"
    }
    hosts = {
        name: host.model_copy(
            update={"weaknesses": (*host.weaknesses, *(sure[each][0] for each in host.weaknesses if each in sure))}
        )
        for name, host in network.hosts.items()
    }
    return network.model_copy(update={"hosts": hosts, "weaknesses": network.weaknesses | dict(sure.values())})


def _sweep_facts(graph: AttackGraph) -> list[int]:
    return [graph.fact("swept", site) for site in range(len(graph.reach.sites))]


def _find_by_entering(graph: AttackGraph, steps: Steps, ports: Indices, worth_rooting: Flags) -> Flags:
    """A phished host can be attacked over the network with no sweep. Updates `ports`, and returns those hosts."""
    phished = np.zeros_like(worth_rooting)
    phished[graph.way_host[(graph.way_port == START) & ~graph.way_local & ~graph.way_root]] = True
    ways = np.flatnonzero((phished & worth_rooting)[graph.way_host] & graph.way_root & (graph.way_port != START))
    usable = [graph.fact("usable way", way) for way in ways.tolist()]
    steps.add(ports[ways], ports[ways], usable)
    steps.add(graph.way_port[ways], graph.user[graph.way_host[ways]], usable)
    ports[ways] = usable
    return np.isin(np.arange(len(phished)), graph.way_host[ways])


def _require_discovery(graph: AttackGraph, steps: Steps) -> tuple[Indices, dict[int, float]]:
    """Add sweeps. Returns what each way needs in place of its port, and the prizes for finding hosts."""
    reach, network, swept = graph.reach, graph.network, _sweep_facts(graph)
    sources, sites = np.array(sorted(set(zip(reach.source, reach.site, strict=True)))).T
    # The attacker's own seat on the internet has swept already.
    steps.add(sources, sources, np.array(swept)[sites], network.scan_costs.sweep)
    steps.add_free((START, graph.fact("seen", zone)) for zone in reach.sees[0])
    steps.add_free((swept[site], graph.fact("seen", zone)) for site, zones in enumerate(reach.sees) for zone in zones)
    steps.add_free(
        (graph.fact("seen", zone), graph.fact("found", site)) for zones, site in reach.sites.items() for zone in zones
    )

    site_of = dict(zip(reach.destination, reach.site, strict=True))
    usable = {port: graph.fact("usable", port) for port in graph.ports.values()}
    found = [graph.fact("found", site_of[destination]) for destination, _ in graph.ports]
    steps.add(list(usable), found, list(usable.values()))

    prizes: dict[int, float] = {}
    for host, site in zip(network.hosts.values(), reach.site, strict=True):
        if host.discovery_value and not set(host.zones).intersection(reach.sees[0]):
            prizes[graph.fact("found", site)] = prizes.get(graph.fact("found", site), 0.0) + host.discovery_value
    return np.array([usable.get(port, START) for port in graph.way_port.tolist()], np.int64), prizes
