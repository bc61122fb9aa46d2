"""From a network, and who plays on it, to a `Ground`."""

import heapq
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.records import Lists
from stockade.network.model import Network
from stockade.network.reach import FROM_INTERNET, Reach, credentials_opening, numbered
from stockade.sims.contest import picture as p
from stockade.sims.contest import tables as t
from stockade.sims.contest.distances import FAR, Routes
from stockade.sims.intrusion import tables as i
from stockade.sims.intrusion.lowering import Vocabulary
from stockade.sims.intrusion.state import KEY_HELD

LONGEST_MOVE = 8  # ticks, where a duration is worked out from a cost
_FOR_EVER = 10**9
_SIDE_EFFECT = 0.1  # the share of their service that other hosts lose during a reset or a shuffle
_NEAR, _REACHED = 10.0, 30.0  # the ticks at which nearness and exposure are a half
_SLACK = 8.0  # the ticks of detour over which being on a best path falls by a factor of e
_EFFORT = 0.001  # what a unit of an attacker's cost weighs, as a share of the mean target


class Profile(NamedTuple):
    """An attacker's tools (weaknesses, `login` and `forge`) and targets. None is all."""

    tools: Sequence[str] | None = None
    targets: Sequence[str] | None = None


def staff_of(network: Network) -> int:
    return network.response.staff or max(2, math.ceil(len(network.hosts) / 20))


def territories(network: Network, defenders: int) -> list[list[int]]:
    """Each defender's hosts. Zones are kept whole while there are enough, the largest going to the least loaded."""
    zones: dict[str, list[int]] = {}
    for number, host in enumerate(network.hosts.values()):
        zones.setdefault(host.zones[0], []).append(number)
    groups = list(zones.values())
    while len(groups) < defenders:
        largest = max(groups, key=len)
        groups.append(largest[(len(largest) + 1) // 2 :])
        del largest[(len(largest) + 1) // 2 :]
    if len(groups) == defenders:
        return groups
    loads: list[tuple[int, int, list[int]]] = [(0, team, []) for team in range(defenders)]
    for group in sorted(groups, key=len, reverse=True):
        load, team, hosts = loads[0]
        heapq.heapreplace(loads, (load + len(group), team, hosts + group))
    return sorted((sorted(hosts) for _, _, hosts in loads), key=lambda hosts: hosts[0])


class Lowering:
    def __init__(self, network: Network, net: i.Tables, words: Vocabulary) -> None:
        self.network, self.net, self.words, self.watch = network, net, words, network.response
        self.reach, self.lists = Reach(network), Lists()
        self.values = np.array([max(host.value, 0.0) * host.is_target for host in network.hosts.values()])
        self.unit = float(self.values.sum() / max(np.count_nonzero(self.values), 1)) or 1.0
        self.signs = self._signs()
        self.ways = self._ways()
        self.routes = Routes(network, self.reach, self.ways)

    def ground(self, profiles: Sequence[Profile], defenders: int, **settings: Any) -> t.Ground:
        """`settings` are fields of `TERMS`."""
        teams = territories(self.network, defenders)
        posts, watch, hosts = self._posts(teams), self.watch, len(self.values)
        posts["seat"] = posts["team"] + settings["first_seat"]
        service = float(posts["downtime"].sum()) or 1.0
        terms = np.zeros((), t.TERMS)
        for name, value in {
            "hosts": hosts,
            "ways": len(self.ways),
            "staff": staff_of(self.network),
            "decoys": max(2, math.ceil(hosts / 10)) if watch.decoys is None else watch.decoys,
            "territories": self.lists(map(self.lists, teams)),
            "job_ticks": [*dict(watch.job_ticks).values(), 0],
            "unit": self.unit,
            "stakes": self.values.sum() / self.unit,
            "effort": _EFFORT * self.unit / self.network.cost_unit,
            "breach": watch.damage.breach,
            "theft": watch.damage.theft,
            "presence": watch.damage.presence * self.unit,
            "service": service,
            "most_downtime": (1 - watch.service_floor) * service if watch.service_floor else np.inf,
            "analysis": watch.analysis,
            "deception": watch.deception,
            "restarts": watch.users.restarts,
            "installs": watch.users.installs,
            "events": watch.users.restarts + watch.users.installs + posts["false_alerts"].max(),
            **settings,
        }.items():
            terms[name] = value
        goals, tools = map(np.array, zip(*map(self._aims, profiles), strict=True))
        lists = np.array(self.lists.numbers, np.uint32)
        return t.Ground(terms, posts, self.signs, self.ways, goals, tools, lists, self._rows(posts))

    def _signs(self) -> NDArray[np.void]:
        noise, moves, signs = self.watch.noise, self.net.moves, np.zeros(len(self.net.moves), t.SIGN)
        by_kind = [
            noise.scan,
            noise.scan,
            noise.sweep,
            noise.scan,
            noise.service,
            noise.local,
            noise.entry,
            noise.login,
        ]
        signs["noise"] = np.array(by_kind)[moves["kind"]]
        signs["duration"] = np.clip(np.rint(moves["cost"] / self.network.cost_unit), 1, LONGEST_MOVE)
        for name, weakness in self.network.weaknesses.items():
            sign = signs[i.SCANS + self.words.weaknesses[name]]
            sign["noise"] = sign["noise"] if weakness.noise is None else weakness.noise
            sign["duration"] = weakness.duration or sign["duration"]
        return signs

    def _ways(self) -> NDArray[np.void]:
        network, keys, opened_by = self.network, numbered(self.network.credentials), credentials_opening(self.network)
        kinds, services, first_login = (
            self.net.moves["kind"].tolist(),
            self.reach.services,
            self.net.info["first_login"],
        )
        found = []
        for number, (name, host) in enumerate(network.hosts.items()):
            for label in host.weaknesses:
                each, move = network.weaknesses[label], i.SCANS + self.words.weaknesses[label]
                if each.probability and (each.grants == "root" or not each.local):
                    service, ticks = services.get(each.service or "", 0), each.fix_effort * self.watch.job_ticks.patch
                    ticks = 0 if each.locked or host.locked else min(max(1, round(ticks)), _FOR_EVER)
                    found.append(
                        (each.probability, number, move, kinds[move], service, -1, each.grants == "root", ticks)
                    )
            for label in opened_by.get(name, ()):
                key, root = network.credentials[label], network.credentials[label].grants == "root"
                found.append(
                    (key.probability, number, first_login + root, i.LOGIN, services[key.service], keys[label], root, 0)
                )
        ways = np.zeros(len(found), t.WAY)
        ways[["probability", "host", "move", "kind", "service", "key", "root", "patch_ticks"]] = found
        ways["time"] = self.signs["duration"][ways["move"]] / ways["probability"]
        ways["noise"] = self.signs["noise"][ways["move"]] / ways["probability"]
        ways["prize"] = self.values[ways["host"]] / self.unit
        ways["barred"] = np.where(ways["root"], i.ROOT, i.USER) | i.OUTSIDE * (ways["kind"] == i.LOCAL)
        remote = (ways["kind"] == i.REMOTE) | (ways["kind"] == i.LOGIN)
        first_words = self.net.hosts["destination"][ways["host"]] * self.net.info["service_words"]
        ways["port_word"], ways["port_bit"] = (
            first_words + (ways["service"] >> 5),
            (1 << (ways["service"] & 31)) * remote,
        )
        ways["key_place"], ways["key_bit"] = np.maximum(ways["key"], 0), KEY_HELD * (ways["key"] >= 0)
        return ways

    def _posts(self, teams: list[list[int]]) -> NDArray[np.void]:
        network, watch, reach, hosts = self.network, self.watch, self.reach, list(self.network.hosts.values())
        posts, numbers = np.zeros(len(hosts), t.POST), numbered(network.hosts)
        for team, members in enumerate(teams):
            posts["team"][members], posts["row"][members] = team, np.arange(1, len(members) + 1)
        posts["sensor"] = [watch.sensor if host.sensor is None else host.sensor for host in hosts]
        posts["false_alerts"] = [watch.users.false_alerts if h.false_alerts is None else h.false_alerts for h in hosts]
        posts["first_way"], posts["last_way"] = (
            np.searchsorted(self.ways["host"], np.arange(len(hosts)), side) for side in ("left", "right")
        )
        downtime = watch.damage.downtime * self.values + watch.damage.disruption * self.unit
        needed = math.fsum(need.value for need in network.needs.values()) or 1.0
        for need in network.needs.values():
            share = need.value / needed / max(len(need.to), 1)
            downtime[[numbers[name] for name in need.to]] += watch.damage.needs * self.unit * share
        zones = self.net.hosts["zone"][: len(hosts)]
        posts["value"], posts["downtime"] = self.values, downtime
        posts["shuffle_downtime"] = _SIDE_EFFECT * np.bincount(zones, downtime)[zones]
        keys, opened_by = numbered(network.credentials), credentials_opening(network)
        costs = {
            name: downtime[[numbers[host] for host in each.opens]].sum() for name, each in network.credentials.items()
        }
        for post, (name, host) in zip(posts, network.hosts.items(), strict=True):
            own = [
                key
                for key in dict.fromkeys((*host.stores, *opened_by.get(name, ())))
                if not network.credentials[key].locked
            ]
            post["keys"], post["reset_downtime"] = (
                self.lists(map(keys.__getitem__, own)),
                _SIDE_EFFECT * sum(map(costs.__getitem__, own)),
            )
        by_source: list[list[int]] = [[] for _ in reach.flows]
        for number, source in enumerate(reach.source):
            by_source[source] += [number] * (source != FROM_INTERNET)
        starts = list(map(self.lists, by_source))
        reaching = [self.lists(starts[source] for source, _ in each) for each in self.routes.sources_of]
        posts["callers"] = np.array(reaching)[reach.destination]
        self.ways["callers"] = [self.lists(map(starts.__getitem__, each)) for each in self.routes.callers]
        posts["false_source"] = self._false_sources(posts)
        return posts

    def _false_sources(self, posts: NDArray[np.void]) -> NDArray[np.float64]:
        """A host that talks to many others, such as a jump host, is often blamed wrongly."""
        reach, routes, counts = self.reach, self.routes, posts["last_way"] - posts["first_way"]
        by_way, blamed = 1 - t.FALSE_LOCAL - t.FALSE_SCAN, np.zeros(len(reach.flows))
        scans = np.bincount(reach.destination, posts["false_alerts"] * (t.FALSE_SCAN + by_way * (counts == 0)))
        attacks = (by_way * posts["false_alerts"] / np.maximum(counts, 1))[self.ways["host"]]
        callers = [*([source for source, _ in each] for each in routes.sources_of), *routes.callers]
        for sources, rate in zip(callers, [*scans, *attacks], strict=True):
            blamed[sources] += rate / max(len(sources), 1)
        return blamed[reach.source] / np.bincount(reach.source)[reach.source]

    def _aims(self, profile: Profile) -> tuple[NDArray[np.void], NDArray[np.bool_]]:
        names, moves = list(self.network.hosts), self.words.moves
        tools = np.ones(len(moves) + 1, np.bool_)
        if profile.tools is not None:
            tools[i.SCANS :] = [name in profile.tools for name in (*moves[i.SCANS :], "forge")]
            tools[self.net.info["first_login"] : -1] = "login" in profile.tools
        goals = np.zeros(len(names), t.GOAL)
        goals["wanted"] = np.isin(names, self.network.targets if profile.targets is None else list(profile.targets))
        for measure, sweep in zip(("time", "noise"), self.signs[["duration", "noise"]][i.SWEEP].item(), strict=True):
            graph = self.routes.graph(np.where(tools[self.ways["move"]], self.ways[measure], np.inf), sweep)
            goals[measure] = self.routes.to_targets(graph, goals["wanted"])
        return goals, tools

    def _rows(self, posts: NDArray[np.void]) -> NDArray[np.float32]:
        """Only what the file says, and nothing about who is attacking."""
        ways, hosts, rows = self.ways, self.net.hosts[: len(posts)], np.zeros((len(posts), p.WIDTH), np.float32)
        graph = self.routes.graph(ways["time"], self.signs["duration"][i.SWEEP])
        onward, inward_ticks = self.routes.to_targets(graph, self.values > 0), self.routes.from_outside(graph)
        near, through = 1 / (1 + onward / _NEAR), np.minimum(inward_ticks, FAR) + onward[:, 0]
        rows[:, p.PATH] = path = np.exp((through.min() - through) / _SLACK) * (inward_ticks < np.inf)
        rows[:, p.HAZARD] = p.LEAST_HAZARD + p.PATH_HAZARD * path / max(3, path.sum())
        rows[:, p.HOST], rows[:, p.ZONE], rows[:, p.STAFFED] = 1, hosts["zone"], hosts["staffed"]
        rows[:, p.BELIEF] = rows[:, p.HAZARD]
        rows[:, p.VALUE] = 2 * self.values / (self.values + self.unit)
        rows[:, p.DOWNTIME] = 2 * posts["downtime"] / (posts["downtime"] + 0.01 * self.unit)
        rows[:, p.NEARNESS] = near[:, 0]
        rows[:, p.EXPOSURE] = 1 / (1 + inward_ticks / _REACHED)
        rows[:, p.LOOT] = near[:, 1] * (hosts["stores"] != 0)
        return rows
