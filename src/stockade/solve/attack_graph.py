"""A network as an AND/OR graph, for an attacker who knows it."""

import itertools
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stockade.network.model import Credential, Network, Weakness
from stockade.network.reach import FROM_INTERNET, Reach, numbered
from stockade.solve.and_or import START, Indices, make_graph
from stockade.solve.cheapest import Solver

NO_WAY = -1
Flags = NDArray[np.bool_]


class Way(NamedTuple):
    """One weakness or credential, used on one host."""

    host: str
    name: str
    using: Weakness | Credential

    @property
    def price(self) -> float:
        return self.using.cost / self.using.probability

    @property
    def kind(self) -> str:
        return "credential" if isinstance(self.using, Credential) else self.using.kind


class Problem(NamedTuple):
    solver: Solver
    ways: Indices  # (steps, 2) the ways that each step stands for, or NO_WAY

    def ways_of(self, steps: list[int]) -> list[int]:
        return [way for way in dict.fromkeys(self.ways[steps].ravel().tolist()) if way != NO_WAY]


class Steps:
    """Steps gathered in bulk. Any argument may be one value for all."""

    def __init__(self) -> None:
        self.columns: list[Sequence[NDArray[np.generic]]] = []

    def add(
        self,
        first: ArrayLike,
        second: ArrayLike,
        effect: ArrayLike,
        cost: ArrayLike = 0.0,
        way: ArrayLike = NO_WAY,
        then: ArrayLike = NO_WAY,
    ) -> None:
        whole = (np.atleast_1d(np.asarray(each, np.int64)) for each in (first, second, effect, way, then))
        self.columns.append(np.broadcast_arrays(np.asarray(cost, np.float64), *whole))

    def add_free(self, pairs: Iterable[tuple[int, int]]) -> None:
        needs, effects = np.array(list(pairs), np.int64).reshape(-1, 2).T
        self.add(needs, needs, effects)

    def problem(self, facts: int, merged: bool = True) -> Problem:
        """Steps with the same needs and effect lie together, cheapest first. To keep only that merges like hosts."""
        cost, first, second, effect, way, then = map(np.concatenate, zip(*self.columns, strict=True))
        order = np.lexsort((cost, first * facts + second, effect))
        ends = np.stack([first, second, effect])[:, order]
        fresh = np.ones(len(order), np.bool_)
        fresh[1:] = (ends[:, 1:] != ends[:, :-1]).any(axis=0)
        kept = order[fresh] if merged else order
        graph = make_graph(facts, first[kept], second[kept], effect[kept])
        return Problem(Solver(graph, cost[kept]), np.stack([way[kept], then[kept]], axis=1))


class AttackGraph:
    """The ways of a network, and the facts that they need and yield.

    The facts are: a foothold in a source class, an open port (a service of a destination class), a credential,
    loot (root on some host of one source class that stores the same credentials), and user and root on a host.
    Arrays named `way_*` run over `ways`, and the others over hosts.
    """

    def __init__(self, network: Network) -> None:
        self.network, self.reach = network, Reach(network)
        self.host_numbers = numbers = numbered(network.hosts)
        ways = [
            Way(name, each, network.weaknesses[each])
            for name, host in network.hosts.items()
            for each in host.weaknesses
        ]
        ways = [way for way in ways if way.using.grants == "root" or way.kind != "local"]
        ways += [Way(host, name, each) for name, each in network.credentials.items() for host in each.opens]
        self.ways = sorted((way for way in ways if way.using.probability), key=lambda way: way.price)
        self.way_host = np.array([numbers[way.host] for way in self.ways], np.int64)
        self.way_price = np.array([way.price for way in self.ways], np.float64)
        self.way_root = np.array([way.using.grants == "root" for way in self.ways], np.bool_)
        self.way_local = np.array([way.kind == "local" for way in self.ways], np.bool_)
        usings = [(way.kind == "credential", way.name) for way in self.ways]
        self.usings = numbered(usings)
        self.way_using = np.array([self.usings[each] for each in usings], np.int64)
        self.way_site = np.array(self.reach.site, np.int64)[self.way_host]
        self.way_approach = self.way_using * len(self.reach.sites) + self.way_site

        assert FROM_INTERNET == START
        self._facts: dict[Hashable, int] = dict(numbered(("source", source) for source in range(len(self.reach.flows))))
        self.ports: dict[tuple[int, int], int] = {}
        self.way_port = np.array([self._port(way) for way in self.ways], np.int64)
        self.way_key = np.array(
            [self.fact("key", way.name) if isinstance(way.using, Credential) else START for way in self.ways], np.int64
        )
        self.source = np.array(self.reach.source)
        self.user, self.root = (
            np.array([self.fact(level, host) for host in numbers.values()]) for level in ("user", "root")
        )
        self.loot = np.full(len(numbers), -1)
        self._free = Steps()
        self._free.add_free([*self._flows(), *self._spoils()])

    def fact(self, *name: Hashable) -> int:
        return self._facts.setdefault(name, len(self._facts))

    def to_each(self, targets: Flags, usable: Flags | None = None, *, merged: bool = True) -> Problem:
        """A graph in which `root` of any one of the targets can be the goal."""
        steps = Steps()
        steps.columns += self._free.columns
        usable = np.ones(len(self.ways), np.bool_) if usable is None else usable
        self.add_shortcuts(steps, usable, self.way_port, self.way_price)
        self._add_rootings(steps, usable & targets[self.way_host], self.way_port, self.way_price, self.root)
        return steps.problem(len(self._facts), merged)

    def exposed(self, problem: Problem) -> Flags:
        """The hosts on which a foothold can be gained."""
        holds = problem.solver.lower.distance < np.inf
        flags = np.zeros(len(self.source), np.bool_)
        flags[self.way_host[~self.way_local & holds[self.way_port] & holds[self.way_key]]] = True
        return flags

    def with_hosts(self, hosts: Flags, ports: Indices, prices: NDArray[np.float64], last: int | None = None) -> Steps:
        """Steps for plans with several goals, in which these hosts have facts of their own.

        Root on the host `last` leads nowhere, because the episode ends there.
        """
        steps, own = Steps(), hosts[self.way_host]
        steps.columns += self._free.columns
        self.add_shortcuts(steps, ~own, ports, prices)
        entries, escalations = np.flatnonzero(own & ~self.way_local), np.flatnonzero(own & self.way_local)
        gained = np.where(self.way_root, self.root[self.way_host], self.user[self.way_host])
        steps.add(*self._needs(entries, ports), gained[entries], prices[entries], entries)
        inside = self.user[self.way_host[escalations]]
        steps.add(inside, inside, gained[escalations], prices[escalations], escalations)
        steps.add(self.user[hosts], self.user[hosts], self.source[hosts])
        onward = hosts & (np.arange(len(hosts)) != last)
        steps.add(self.root[onward], self.root[onward], np.where(self.loot >= 0, self.loot, self.source)[onward])
        return steps

    def add_shortcuts(self, steps: Steps, usable: Flags, ports: Indices, prices: NDArray[np.float64]) -> None:
        """A host that is only passed through matters for its position and its loot, so steps lead straight there."""
        entries = np.flatnonzero(usable & ~self.way_local)
        steps.add(*self._needs(entries, ports), self.source[self.way_host[entries]], prices[entries], entries)
        self._add_rootings(steps, usable & (self.loot[self.way_host] >= 0), ports, prices, self.loot)

    def all_of(self, steps: Steps, goals: Sequence[int]) -> int:
        """A fact that needs every one of the goals."""
        joined = [self.fact("all", count) for count in range(len(goals))]
        steps.add(goals, [goals[0], *joined[:-1]], joined)
        return joined[-1]

    def problem(self, steps: Steps) -> Problem:
        return steps.problem(len(self._facts))

    def _add_rootings(
        self, steps: Steps, usable: Flags, ports: Indices, prices: NDArray[np.float64], effects: Indices
    ) -> None:
        """Each way in, followed where it gives only user access by the host's cheapest escalation."""
        escalations = np.flatnonzero(usable & self.way_local)
        escalations = escalations[np.argsort(prices[escalations], kind="stable")]
        hosts, cheapest = np.unique(self.way_host[escalations], return_index=True)
        escalation = np.full(len(self.source), NO_WAY)
        escalation[hosts] = escalations[cheapest]
        entries = np.flatnonzero(usable & ~self.way_local & (self.way_root | (escalation[self.way_host] != NO_WAY)))
        then = np.where(self.way_root[entries], NO_WAY, escalation[self.way_host[entries]])
        cost = prices[entries] + np.where(then == NO_WAY, 0.0, prices[then])
        steps.add(*self._needs(entries, ports), effects[self.way_host[entries]], cost, entries, then)

    def _needs(self, ways: Indices, ports: Indices) -> tuple[Indices, Indices]:
        return ports[ways], np.where(self.way_key[ways] == START, ports[ways], self.way_key[ways])

    def _port(self, way: Way) -> int:
        if way.using.service is None:
            return START
        port = (self.reach.destination[self.host_numbers[way.host]], self.reach.services[way.using.service])
        if port not in self.ports:
            self.ports[port] = self.fact("port", port)
        return self.ports[port]

    def _flows(self) -> Iterable[tuple[int, int]]:
        """Sources lead to ports by way of a fact for each distinct rule, so a flat network needs few steps."""
        services: dict[int, list[int]] = {}
        for destination, service in self.ports:
            services.setdefault(destination, []).append(service)
        used = {destination: sum(1 << service for service in each) for destination, each in services.items()}
        rules: dict[tuple[int, int], int] = {}
        for source, row in enumerate(self.reach.flows):
            for destination, allowed in row.items():
                if bits := allowed & used.get(destination, 0):
                    if (destination, bits) not in rules:
                        opened = [self.ports[destination, each] for each in services[destination] if bits >> each & 1]
                        rules[destination, bits] = (
                            self.fact("rule", destination, bits) if len(opened) > 1 else opened[0]
                        )
                        yield from zip(itertools.repeat(rules[destination, bits]), opened if len(opened) > 1 else ())
                    yield source, rules[destination, bits]

    def _spoils(self) -> Iterable[tuple[int, int]]:
        for number, (host, source) in enumerate(zip(self.network.hosts.values(), self.reach.source, strict=True)):
            if host.stores:
                known = len(self._facts)
                self.loot[number] = loot = self.fact("loot", source, frozenset(host.stores))
                if loot == known:
                    yield from ((loot, gained) for gained in (source, *(self.fact("key", key) for key in host.stores)))
