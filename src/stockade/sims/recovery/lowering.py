"""From assets to `Tables`, with the defaults for what a file leaves out."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from stockade.core.records import Lists
from stockade.network.assets import Assets
from stockade.network.model import Host, Network
from stockade.network.reach import FROM_INTERNET, Reach, numbered
from stockade.sims.recovery import tables as t
from stockade.sims.recovery.valuation import Valuation

GATEWAY_FACTOR = 1.5
_MOST_STAGES = 100


def repair_factor(host: Host, network: Network) -> float:
    """By default more services take longer, a target takes twice as long, and a desk half."""
    if host.repair_factor:
        return host.repair_factor
    return min(2 + len(host.services), 12) / 4 * (2 if host.is_target else 0.5 if _is_staffed(host, network) else 1)


def lower(assets: Assets, valuation: Valuation) -> t.Tables:
    """With no horizon, rates or first flags."""
    network, lists, size = assets.network, Lists(), assets.internet + 1
    hosts, reach, operations = list(network.hosts.values()), Reach(network), network.recovery
    table = np.zeros(size, t.ASSET)
    factors = [*(repair_factor(host, network) for host in hosts), *[GATEWAY_FACTOR] * (size - len(hosts))]
    table["hours"] = np.outer(factors, [getattr(operations.hours, job) for job in t.JOBS])
    table["value"] = valuation.values
    table["hangs_on"] = list(map(lists, assets.hangs_on))
    table["depends_on"] = [lists(map(lists, groups)) for groups in assets.depends_on]
    table["affects"], table["roles"] = list(map(lists, _affected(assets))), list(map(lists, _roles(assets)))
    table["traits"][: len(hosts)] = _traits(hosts, lists)
    if network.links:
        table["neighbours"] = list(map(lists, assets.neighbours))
    sites = numbered([*reach.sites, *((zone,) for zone in assets.gateways)])
    table["site"][:-1] = [*reach.site, *(sites[zone,] for zone in assets.gateways)]
    table["faces_out"][: len(hosts)] = [_faces_out(*each, reach) for each in zip(hosts, reach.destination, strict=True)]
    demands = np.zeros(len(assets.demands), t.DEMAND)
    for number, each in enumerate(assets.demands):
        whole = len(each.clients) * (1 if each.redundant else len(each.servers))
        demands[number] = each.value / whole, whole, each.redundant
    info = np.zeros(1, t.INFO)[0]
    info["hosts"], info["burst"], info["largest_burst"] = len(hosts), operations.burst, operations.largest_burst
    info["stages"] = min(round(operations.variation**-2), _MOST_STAGES) if operations.variation >= 0.05 else 0
    info["mean_value"], info["worth"] = valuation.values[:-1].mean(), sum(each.value for each in assets.demands)
    info["routers"] = lists(assets.routers if network.links else ())
    reaches = np.array([(lists(each),) for each in _spread(reach, sites)], t.SITE)
    info["patience"], counts = table["hours"][:-1, t.FIX].mean(), list(map(len, valuation.stakes))
    table["first_stake"], table["last_stake"] = np.cumsum(counts) - counts, np.cumsum(counts)
    stakes = [(need, loss, loss / assets.demands[need].value) for own in valuation.stakes for need, loss in own.items()]
    return t.Tables(info, table, demands, reaches, np.array(stakes, t.STAKE), np.array(lists.numbers, np.int64))


def _is_staffed(host: Host, network: Network) -> bool:
    return any(network.weaknesses[name].entry for name in host.weaknesses)


def _faces_out(host: Host, destination: int, reach: Reach) -> bool:
    if host.exposed is not None:
        return host.exposed
    passing = reach.flows[FROM_INTERNET].get(destination, 0)
    served = any(passing >> reach.services[service] & 1 for service in host.services)
    return served or _is_staffed(host, reach.network)


def _spread(reach: Reach, sites: dict[tuple[str, ...], int]) -> list[list[int]]:
    """For each site, those that an intruder in it can reach: its own zones, and any that a rule leads to."""
    onward = {zone: {zone} for zone in reach.network.zones}
    for rule in reach.network.firewall:
        for zone in rule.source if rule.allow else ():
            onward[zone].update(rule.to)
    holding = defaultdict(set)
    for zones, site in sites.items():
        for zone in zones:
            holding[zone].add(site)
    return [sorted({site for zone in zones for end in onward[zone] for site in holding[end]}) for zones in sites]


def _traits(hosts: list[Host], lists: Lists) -> list[int]:
    """A vulnerability lies in a host's system or in one of its services."""
    traits: list[list[object]] = [
        [*[("os", host.os)] * bool(host.os), *host.services] or [number] for number, host in enumerate(hosts)
    ]
    sharing = defaultdict(list)
    for number, own in enumerate(traits):
        for trait in own:
            sharing[trait].append(number)
    starts = {trait: lists(members) for trait, members in sharing.items()}
    return [lists(starts[trait] for trait in own) for own in traits]


def _roles(assets: Assets) -> list[list[int]]:
    roles: list[list[int]] = [[] for _ in assets.hangs_on]
    for need, demand in enumerate(assets.demands):
        for side, members in enumerate((demand.clients, demand.servers)):
            for asset in members:
                roles[asset].append(2 * need + side)
    return roles


def _affected(assets: Assets) -> Iterable[list[int]]:
    rank, leaning = numbered(assets.order), defaultdict(set)
    for asset, (routers, groups) in enumerate(zip(assets.hangs_on, assets.depends_on, strict=True)):
        for other in (*routers, *(each for group in groups for each in group)):
            leaning[other].add(asset)
    for asset in range(assets.internet + 1):
        if asset == assets.internet or (assets.network.links and assets.neighbours[asset]):
            yield assets.order
            continue
        found, stack = {asset}, [asset]
        while stack:
            fresh = leaning[stack.pop()] - found
            found |= fresh
            stack += fresh
        yield sorted(found, key=rank.__getitem__)
