"""An attack graph in which each change deletes steps, so that trying a set of changes rebuilds nothing.

Steps with the same needs and effect form a *bundle*, which costs what its cheapest remaining step costs.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from stockade.network import changes as c
from stockade.network.model import ANY_SERVICE, Network, Rule
from stockade.network.needs import Reliance
from stockade.solve.and_or import START, Costs, Graph, Indices, make_graph
from stockade.solve.attack_graph import AttackGraph, Way
from stockade.solve.risk import UNKNOWN, AttackerMix, stakes, with_unknown_flaws

_FREE = -1  # in place of a way


class Cuts(NamedTuple):
    """Steps are in order of bundle, and then of price."""

    graph: Graph  # whose steps are the bundles
    bundle_starts: Indices
    bundle: Indices  # (steps,)
    price: Costs  # (steps,)
    deleted_starts: Indices  # `deleted[deleted_starts[c] : deleted_starts[c + 1]]` are the steps that change c deletes
    deleted: Indices
    deleter_starts: Indices  # likewise, the changes that delete a step
    deleters: Indices
    efforts: Costs  # (changes,)
    goals: Indices  # (targets,)
    stakes: Costs  # (targets,)
    shares: Costs  # of the kinds of attacker
    means: Costs

    @property
    def deletes(self) -> sparse.csr_array:
        """Of shape (changes, steps)."""
        entries = np.ones(len(self.deleted)), self.deleted, self.deleted_starts
        return sparse.csr_array(entries, shape=(len(self.efforts), len(self.price)))


class CutGraph:
    """`changes` must come from `candidates`. Unknown flaws are included."""

    def __init__(self, network: Network, changes: Sequence[c.Change]) -> None:
        self.network, self.changes, self.mix = network, changes, AttackerMix.of(network)
        self.efforts = np.array([change.effort_on(network) for change in changes], np.float64)
        self._reliance = Reliance(network)
        self._deleters: dict[Hashable, list[int]] = defaultdict(list)
        for number, change in enumerate(changes):
            for part in self._taken_away(change):
                self._deleters[part].append(number)
        splits = [change for change in changes if isinstance(change, c.SplitZone)]
        self._whole = {change.into: change.zone for change in splits}
        divided = _divided(network, splits)
        self._graph = graph = AttackGraph(with_unknown_flaws(divided, self.mix))
        self._steps: list[tuple[int, int, int, int]] = []
        self._pairs: list[tuple[int, int]] = []
        self._add_flows(Reliance(divided))
        self._add_hosts()
        self._goals = graph.root[[graph.host_numbers[name] for name in network.targets]]
        self._columns = np.array(self._steps, np.int64).T
        rows, columns = np.array(self._pairs, np.int64).reshape(-1, 2).T
        self._deletes = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(changes), len(self._steps)))
        del self._steps, self._pairs, self._deleters

    def cuts(self, chance: np.random.Generator | None = None, spread: float = 1.0) -> Cuts:
        """With `chance`, each weakness's and credential's odds are multiplied by a log-normal factor."""
        graph, (first, second, effect, way) = self._graph, self._columns
        prices = graph.way_price
        if chance:
            odds = np.array([each.using.probability for each in graph.ways])
            unknown = np.array([name.startswith(UNKNOWN) for _, name in graph.usings])[graph.way_using]
            varied = odds * spread ** chance.standard_normal(len(graph.usings))[graph.way_using]
            prices = prices * odds / np.where(unknown, varied, np.minimum(varied, 1))
        price = np.where(way == _FREE, 0.0, prices[way])
        order = np.lexsort((price, second, first, effect))
        facts, numbers = np.unique(np.concatenate([[START], first, second, effect]), return_inverse=True)
        ends = numbers[1:].reshape(3, -1)[:, order]
        fresh = np.concatenate([[True], (ends[:, 1:] != ends[:, :-1]).any(axis=0)])
        deletes = self._deletes[:, order]
        deletes.sort_indices()
        lists = (deletes.indptr, deletes.indices, (by_step := deletes.tocsc()).indptr, by_step.indices)
        return Cuts._make(
            (
                make_graph(len(facts), *ends[:, fresh]),
                np.append(np.flatnonzero(fresh), len(fresh)),
                fresh.cumsum() - 1,
                price[order],
                *(each.astype(np.int64) for each in lists),
                self.efforts,
                np.searchsorted(facts, self._goals),
                stakes(self.network),
                np.array(self.mix.shares),
                np.array(self.mix.efforts),
            )
        )

    def _taken_away(self, change: c.Change) -> Iterable[Hashable]:
        network = self.network
        match change:
            case c.Fix():
                return (("weakness", host, change.weakness) for host in change.affected(network))
            case c.StopService():
                return (("service", host, change.service) for host in change.affected(network))
            case c.RemoveCredential():
                return (("copy", host, change.credential) for host in change.affected(network))
            case c.RotateCredential():
                return [("spare copies", change.credential)]
            case c.RemoveHost():
                return (("host", host) for host in c.expand(network, change.hosts))
            case c.CloseRule():
                return (("flow", *change.source, *change.to, service) for service in change.services)
        assert isinstance(change, c.SplitZone)
        return [("whole", change.zone)]

    def _add(self, first: int, second: int, effect: int, way: int = _FREE, *parts: Hashable) -> None:
        step = len(self._steps)
        self._steps.append((first, second, effect, way))
        self._pairs += [(change, step) for part in parts for change in self._deleters.get(part, ())]

    def _add_flows(self, divided: Reliance) -> None:
        graph, names = self._graph, list(self._graph.reach.services)
        ports = defaultdict(list)
        for (destination, service), port in graph.ports.items():
            ports[destination].append((service, port))
        for source, start, end, destination, bits in graph.reach.passages():
            left, entered = self._whole.get(start, start), self._whole.get(end, end)
            for service, port in ports[destination]:
                if not bits >> service & 1:
                    continue
                if left != entered:
                    self._add(source, source, port, _FREE, ("flow", left, entered, names[service]))
                elif start == end or names[service] in divided.flows.get((start, end), ()):
                    self._add(source, source, port)
                else:
                    self._add(source, source, port, _FREE, ("whole", left))

    def _add_hosts(self) -> None:
        """Only a target, or a host that stores something, has facts of its own. Others give just their position."""
        graph, hosts = self._graph, self.network.hosts
        user, root, source = graph.user.tolist(), graph.root.tolist(), graph.source.tolist()
        for number, (name, host) in enumerate(hosts.items()):
            if host.is_target or host.stores:
                self._add(user[number], user[number], source[number])
                self._add(root[number], root[number], source[number])
            for key in host.stores:
                spare = [] if (name, key) in self._reliance.copies else [("spare copies", key)]
                self._add(root[number], root[number], graph.fact("key", key), _FREE, ("copy", name, key), *spare)
        for index, (way, number, port, held) in enumerate(self._ways()):
            notable = hosts[way.host].is_target or hosts[way.host].stores
            gained = (root if way.using.grants == "root" else user)[number] if notable else source[number]
            parts: list[Hashable] = [("host", way.host), ("service", way.host, way.using.service)]
            parts += [("weakness", way.host, way.name)] * (way.kind != "credential")
            if way.kind != "local":
                self._add(port, port if held == START else held, gained, index, *parts)
            elif notable:
                self._add(user[number], user[number], gained, index, *parts)

    def _ways(self) -> Iterator[tuple[Way, int, int, int]]:
        graph = self._graph
        return zip(graph.ways, graph.way_host.tolist(), graph.way_port.tolist(), graph.way_key.tolist(), strict=True)


def _divided(network: Network, splits: Sequence[c.SplitZone]) -> Network:
    """The network with every split made, but with all traffic still allowed between the halves."""
    halves = [(split.zone, split.into) for split in splits]
    joins = (Rule.model_construct(source=pair, to=pair, allow=(ANY_SERVICE,)) for pair in halves)
    divided = c.move_hosts(network, splits)
    return divided.model_copy(update={"firewall": (*divided.firewall, *joins)})
