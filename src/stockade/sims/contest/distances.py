"""How far each host is from the internet and from a target, in expected ticks or alerts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from stockade.network.model import Network
from stockade.network.reach import FROM_INTERNET, Reach, numbered
from stockade.sims.intrusion import tables as i

FAR = 200.0
_DETOUR = 4.0  # A credential that the firewalls stop from where it was found counts this many times its price,
_LOST = 8.0  # and this many sweeps.
_FREE = 1e-9  # SciPy reads 0 as no edge.


class Routes:
    """A graph of sources, ports, credentials, and user and root on each host.

    It is only a guide: it takes no account of holding several places at once.
    """

    def __init__(self, network: Network, reach: Reach, ways: NDArray[np.void]) -> None:
        hosts, sources = len(network.hosts), np.array(reach.source)
        self.user, self.root = len(reach.flows) + np.arange(hosts), len(reach.flows) + hosts + np.arange(hosts)
        nodes, destinations = len(reach.flows) + 2 * hosts, np.array(reach.destination)[ways["host"]]
        ends = np.where(ways["root"], self.root[ways["host"]], self.user[ways["host"]])
        wanted = list(zip(destinations.tolist(), ways["service"].tolist(), strict=True))
        remote = (ways["kind"] == i.REMOTE) | (ways["kind"] == i.LOGIN)
        ports = numbered(port for port, used in zip(wanted, remote, strict=True) if used)
        self.sources_of: list[list[tuple[int, int]]] = [[] for _ in range(reach.destinations)]
        for source, row in enumerate(reach.flows):
            for destination, bits in row.items():
                self.sources_of[destination].append((source, bits))
        callers = [[each for each, bits in self.sources_of[to] if bits >> service & 1] for to, service in ports]
        self.callers = [callers[ports[port]] if used else [] for port, used in zip(wanted, remote, strict=True)]

        # An edge is its two ends, a way, how many times that way's price it costs, and how many sweeps.
        edges: list[tuple[Any, ...]] = [
            (source, nodes + port, 0, 0.0, 0.0) for port, each in enumerate(callers) for source in each
        ]
        edges += [(user, source, 0, 0.0, 1.0) for user, source in zip(self.user, sources, strict=True)]
        edges += [(root, user, 0, 0.0, 0.0) for root, user in zip(self.root, self.user, strict=True)]
        logins: dict[int, list[int]] = {}
        for way, (kind, host, key) in enumerate(ways[["kind", "host", "key"]].tolist()):
            if kind == i.LOGIN:
                logins.setdefault(key, []).append(way)
            else:
                start = self.user[host] if kind == i.LOCAL else FROM_INTERNET
                edges.append((nodes + ports[wanted[way]] if kind == i.REMOTE else start, ends[way], way, 1.0, 0.0))
        keys, loot = numbered(network.credentials), dict[tuple[int, int], int]()
        for host, each in enumerate(network.hosts.values()):
            for key in map(keys.__getitem__, each.stores):
                if (key, source := reach.source[host]) not in loot:
                    node = loot[key, source] = nodes + len(ports) + len(loot)
                    edges += [
                        (node, ends[way], way, *((1.0, 1.0) if source in self.callers[way] else (_DETOUR, _LOST)))
                        for way in logins.get(key, ())
                    ]
                edges.append((self.root[host], loot[key, source], 0, 0.0, 0.0))
        self.size = nodes + len(ports) + len(loot)
        columns = np.array(edges).T
        (self.starts, self.ends, self.ways), (self.times, self.sweeps) = columns[:3].astype(np.int64), columns[3:]

    def graph(self, prices: NDArray[Any], sweep: float) -> Any:
        """An infinite price leaves a way out."""
        costs = np.where(self.times > 0, np.append(prices, 0)[self.ways], 0) * self.times + sweep * self.sweeps + _FREE
        order = np.lexsort((costs, pairs := self.starts * self.size + self.ends))
        kept = order[np.unique(pairs[order], return_index=True)[1]]  # SciPy would add up parallel edges.
        kept = kept[np.isfinite(costs[kept])]
        ends = self.starts[kept].astype(np.int32), self.ends[kept].astype(np.int32)
        return csr_array((costs[kept], ends), shape=(self.size, self.size))

    def to_targets(self, graph: Any, wanted: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Of shape (hosts, 2): from user access, and from root."""
        left = dijkstra(graph.T, indices=self.root[wanted], min_only=True) if wanted.any() else np.full(self.size, FAR)
        return np.minimum(np.stack([left[self.user], left[self.root]], axis=1), FAR)

    def from_outside(self, graph: Any) -> NDArray[np.float64]:
        """Infinite for a host that cannot be reached."""
        return dijkstra(graph, indices=FROM_INTERNET)[self.user]
