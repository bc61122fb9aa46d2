"""An asset's value: over the needs, each need's value times the asset's largest share of any one leg's simple paths.

A need's legs join its client to its server, and each of them to what it depends on.
"""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import kernel, rule
from stockade.core.loops import copy, fill, signed, span
from stockade.core.streams import Streams, below, seeded_streams
from stockade.network.assets import Assets, Demand
from stockade.network.reach import numbered

_WORK = 3_000_000_000  # links visited, over all pairs of routers
_NARROWEST, _WIDEST = 8, 20_000

Shares = dict[int, float]
Indices = NDArray[np.int64]


class Valuation(NamedTuple):
    values: NDArray[np.float64]  # by asset, and last the internet
    exact: bool  # whether every path was counted
    stakes: list[Shares]  # for each asset, what each need would lose if it alone failed


def value_assets(assets: Assets) -> Valuation:
    valuer = _Valuer(assets)
    values = np.zeros(assets.internet + 1)
    stakes: list[Shares] = [{} for _ in values]
    for need, demand in enumerate(assets.demands):
        for asset, value, stake in valuer.shares_in(demand):
            values[asset] += value
            if stake:
                stakes[asset][need] = stakes[asset].get(need, 0) + stake
    return Valuation(values, valuer.exact, stakes)


class _Valuer:
    def __init__(self, assets: Assets) -> None:
        self.assets, self.exact, self.places = assets, True, numbered(assets.routers)
        neighbours = [[self.places[other] for other in assets.neighbours[router]] for router in assets.routers]
        self.starts = np.cumsum([0, *map(len, neighbours)])
        self.ends = np.array([other for each in neighbours for other in each], np.int64)
        self.routes: dict[tuple[int, int], Shares] = {}
        legs = [(each.clients, each.servers) for each in assets.demands]
        legs += [([asset], list(each)) for asset, groups in enumerate(assets.depends_on) for each in groups]
        pairs = {
            frozenset(pair)
            for leg in legs
            for pair in itertools.product(*({r for a in side for r in assets.hangs_on[a]} for side in leg))
        }
        self.width = int(np.clip(_WORK / (len(pairs) * len(self.places) * (len(self.ends) + 1)), _NARROWEST, _WIDEST))
        self.supports: dict[int, Shares] = {}  # the legs to all that an asset depends on
        for asset in assets.order:
            choices = (
                _mean([_most(self._leg(asset, each), {each: 1.0}, self.supports[each]) for each in group])
                for group in assets.depends_on[asset]
            )
            self.supports[asset] = _most(*choices)

    def shares_in(self, demand: Demand) -> Iterator[tuple[int, float, float]]:
        """Assets, each with a part of its value and of its stake. Those that hang and depend alike go together."""
        spared = set(demand.servers) if demand.redundant and len(demand.servers) > 1 else ()
        for clients, servers in itertools.product(self._alike(demand.clients), self._alike(demand.servers)):
            worth = demand.value * len(clients) / len(demand.clients) * len(servers) / len(demand.servers)
            shares = _most(self._leg(clients[0], servers[0]), self.supports[clients[0]], self.supports[servers[0]])
            ends = dict.fromkeys(clients, 1 / len(clients))
            ends |= {each: 1 - (1 - ends.get(each, 0)) * (1 - 1 / len(servers)) for each in servers}
            for asset in shares | ends:
                share, end = shares.get(asset, 0), ends.get(asset, 0)
                yield (
                    asset,
                    worth * (1 - (1 - share) * (1 - end)),
                    worth * (asset not in spared) * (1 if share == 1 else end),
                )

    def _alike(self, members: list[int]) -> list[list[int]]:
        groups: dict[object, list[int]] = {}
        for asset in members:
            groups.setdefault((*self.assets.hangs_on[asset], *self.assets.depends_on[asset]), []).append(asset)
        return list(groups.values())

    def _leg(self, start: int, end: int) -> Shares:
        pairs = itertools.product(self.assets.hangs_on[start], self.assets.hangs_on[end])
        return _mean([self._route(min(pair), max(pair)) for pair in pairs])

    def _route(self, start: int, end: int) -> Shares:
        if start == end or not self.assets.network.links:
            return {start: 1.0, end: 1.0}
        if (start, end) not in self.routes:
            size = len(self.places)
            beams = np.zeros((2, self.width, size), np.bool_), np.zeros((2, self.width), np.int64)
            work = _Work(
                self.starts,
                self.ends,
                *beams,
                np.zeros(size, np.bool_),
                np.zeros(size, np.int64),
                np.zeros(size),
                seeded_streams([0]),
            )
            self.exact &= _count_paths(work, self.places[start], self.places[end])
            shares = work.counts / work.counts[self.places[end]]
            self.routes[start, end] = {
                self.assets.routers[place]: shares.item(place) for place in np.flatnonzero(shares)
            }
        return self.routes[start, end]


def _most(*legs: Shares) -> Shares:
    return {asset: max(leg.get(asset, 0) for leg in legs) for leg in legs for asset in leg}


def _mean(legs: list[Shares]) -> Shares:
    total = Counter[int]()
    for leg in legs:
        total.update(leg)
    return {asset: share / len(legs) for asset, share in total.items()}


class _Work(NamedTuple):
    starts: Indices
    ends: Indices
    visited: NDArray[np.bool_]  # (2, width, routers) the partial paths of one length, and of the next
    tips: Indices  # (2, width)
    leads_on: NDArray[np.bool_]
    stack: Indices
    counts: NDArray[np.float64]  # the paths through each router, to scale
    streams: Streams


@kernel
def _count_paths(work: _Work, start: int, end: int) -> bool:
    """Stochastic enumeration (Rubinstein, 2013), which returns whether it was exact.

    Paths grow a link at a time. When too many are alive, an even sample goes on, and stands for them all.
    """
    width, side, alive, exact = work.tips.shape[1], 0, 1, True
    work.visited[0, 0, start], work.tips[0, 0] = True, start
    while alive:
        grown = 0
        for path in span(0, alive):
            visited, tip = work.visited[side, path], work.tips[side, path]
            _mark_ways_to(work, visited, end)
            for position in span(work.starts[tip], work.starts[tip + 1]):
                onward = work.ends[position]
                if onward == end:
                    for router in span(0, len(visited)):
                        work.counts[router] += visited[router] or signed(router) == end
                elif work.leads_on[onward]:
                    grown += 1
                    slot = grown - 1 if grown <= width else below(work.streams, 0, grown)
                    if slot < width:
                        copy(visited, work.visited[1 - side, slot])
                        work.visited[1 - side, slot, onward], work.tips[1 - side, slot] = True, onward
        side, alive, exact = 1 - side, min(grown, width), exact and grown <= width
        for router in span(0, len(work.counts)):  # The counts shrink, where weights would overflow.
            work.counts[router] *= min(1.0, width / max(grown, 1))
    return exact


@rule
def _mark_ways_to(work: _Work, visited: NDArray[np.bool_], end: int) -> None:
    fill(work.leads_on, False)
    work.leads_on[end], work.stack[0], height = True, end, 1
    while height:
        height -= 1
        router = work.stack[height]
        for position in span(work.starts[router], work.starts[router + 1]):
            other = work.ends[position]
            if not visited[other] and not work.leads_on[other]:
                work.leads_on[other], work.stack[height] = True, other
                height += 1
