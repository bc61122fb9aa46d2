"""Risk, kept up to date as flags change: the needs not served now, plus the value that could be exploited."""

import numpy as np

from stockade.core.compile import rule, subroutine
from stockade.core.loops import positions, span
from stockade.sims.recovery import tables as t
from stockade.sims.recovery.tables import State, Tables


@rule
def risk_now(net: Tables, world: State) -> float:
    return world.clock.damage + net.info.likelihood * world.clock.exposure


@rule
def is_exposed(net: Tables, world: State, asset: int) -> bool:
    """Whether a vulnerability on it could be exploited."""
    return net.assets[asset].faces_out or world.sites[net.assets[asset].site].threats > 0


@rule
def is_open(flags: int) -> bool:
    return flags == t.VULNERABLE


@rule
def is_spreading(flags: int) -> bool:
    return flags & t.OUT_OF_ACTION == t.COMPROMISED


@rule
def clear(net: Tables, world: State) -> None:
    """All assets with their first flags."""
    clock = world.clock
    clock.damage = clock.exposure = clock.unserved = clock.threatened = 0
    for site in span(0, len(world.sites)):
        world.sites[site].threats = world.sites[site].dormant = world.sites[site].sleepers = 0
        world.sites[site].as_of = -1
    for need in span(0, len(net.demands)):
        clock.damage += net.demands[need].weight * net.demands[need].whole
        clock.unserved += net.demands[need].whole
        for part in span(0, world.working.shape[1]):
            world.working[need, part, 0] = world.working[need, part, 1] = 0
    for asset in range(len(net.assets)):
        world.assets[asset].flags, world.assets[asset].part = 0, t.CUT_OFF
        _set_exposure(net, world, asset, net.assets[asset].first_flags)
    _refresh(net, world, len(net.assets) - 1)


@subroutine
def set_flags(net: Tables, world: State, asset: int, flags: int) -> None:
    stops_or_starts = (world.assets[asset].flags & t.OUT_OF_ACTION == 0) != (flags & t.OUT_OF_ACTION == 0)
    _set_exposure(net, world, asset, flags)
    if stops_or_starts:
        _refresh(net, world, asset)


@rule
def _set_exposure(net: Tables, world: State, asset: int, flags: int) -> None:
    clock, about, old = world.clock, net.assets[asset], world.assets[asset].flags
    world.assets[asset].flags = flags
    opened = int(is_open(flags)) - int(is_open(old))
    if opened:
        if not about.faces_out:
            site = world.sites[about.site]
            site.sleepers += opened
            site.dormant = site.dormant + opened * about.value if site.sleepers else 0.0
        if is_exposed(net, world, asset):
            clock.exposure += opened * about.value
            clock.threatened += opened
    spread = int(is_spreading(flags)) - int(is_spreading(old))
    if spread:
        for position in positions(net, net.sites[about.site].reaches):
            site = world.sites[net.lists[position]]
            site.threats += spread
            if site.threats == (spread > 0):  # the first to reach it, or the last to leave
                clock.exposure += spread * site.dormant
                clock.threatened += spread * site.sleepers
    if not clock.threatened:  # Rounding errors must not pile up.
        clock.exposure = 0.0


@rule
def _refresh(net: Tables, world: State, changed: int) -> None:
    if net.assets[changed].neighbours or changed == len(net.assets) - 1:
        _find_parts(net, world)
    for position in positions(net, net.assets[changed].affects):
        asset = net.lists[position]
        part, status = _part_of(net, world, asset), world.assets[asset]
        if part != status.part:
            _count(net, world, asset, status.part, -1)
            _count(net, world, asset, part, 1)
            status.part = part
    if not world.clock.unserved:
        world.clock.damage = 0.0


@rule
def _find_parts(net: Tables, world: State) -> None:
    """Number the parts that the working routers fall into."""
    for position in positions(net, net.info.routers):
        world.assets[net.lists[position]].routes = t.CUT_OFF
    for position in positions(net, net.info.routers):
        height, part = 1, np.int64(position) - net.info.routers - 1
        world.stack[0] = first = net.lists[position]
        if world.assets[first].routes != t.CUT_OFF:
            continue
        world.assets[first].routes = part
        while height:
            height -= 1
            router = world.stack[height]
            for link in positions(
                net, 0 if world.assets[router].flags & t.OUT_OF_ACTION else net.assets[router].neighbours
            ):
                other = world.assets[net.lists[link]]
                if other.routes == t.CUT_OFF and not other.flags & t.OUT_OF_ACTION:
                    other.routes, world.stack[height] = part, net.lists[link]
                    height += 1


@rule
def _part_of(net: Tables, world: State, asset: int) -> int:
    part = t.CUT_OFF
    for position in positions(net, 0 if world.assets[asset].flags & t.OUT_OF_ACTION else net.assets[asset].hangs_on):
        router = world.assets[net.lists[position]]
        part = part if router.flags & t.OUT_OF_ACTION else router.routes
    for position in positions(net, net.assets[asset].depends_on):
        met = False
        for choice in positions(net, net.lists[position]):
            met |= world.assets[net.lists[choice]].part == part
        part = part if met else t.CUT_OFF
    return part


@rule
def _count(net: Tables, world: State, asset: int, part: int, sign: int) -> None:
    for position in positions(net, 0 if part == t.CUT_OFF else net.assets[asset].roles):
        need, side = net.lists[position] >> 1, net.lists[position] & 1
        working, most = world.working[need, part], 1 if net.demands[need].redundant else len(net.assets)
        before = np.int64(working[0]) * min(working[1], most)
        working[side] += sign
        gained = np.int64(working[0]) * min(working[1], most) - before
        world.clock.unserved -= gained
        world.clock.damage -= gained * net.demands[need].weight
