"""Scripted attackers. They know the network as its file describes it, but not what the defenders have done."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import rule
from stockade.core.errors import InputError, quote, suggest
from stockade.core.loops import positions, signed, span
from stockade.core.streams import Streams, below, uniform
from stockade.sims.contest import tables as t
from stockade.sims.contest.footholds import origin_of
from stockade.sims.contest.state import IDLE, Truth
from stockade.sims.contest.tables import Ground
from stockade.sims.intrusion import state as s
from stockade.sims.intrusion import tables as i
from stockade.sims.intrusion.state import Attacker
from stockade.sims.intrusion.tables import Tables

_REST = 4  # ticks, when there is nothing to try


def tactics(**weights: float) -> NDArray[np.void]:
    chosen = np.zeros(1, t.TACTICS)
    for name, weight in ({"share": 1.0} | weights).items():
        chosen[name] = weight
    return chosen


SCRIPTS = {
    "direct": tactics(haste=1, onward=1, greed=5, spare=30, dig=2, shy=1, whim=2, stick=0.9),
    "wandering": tactics(haste=0.3, onward=0.3, greed=5, spare=5, whim=20, stick=0.6, scan=0.5),
    "stealthy": tactics(
        haste=0.3,
        onward=0.3,
        hush=6,
        greed=5,
        spare=30,
        dig=2,
        shy=4,
        whim=3,
        stick=0.5,
        pause=0.2,
        forge=0.15,
        lie_low=6,
    ),
}


def repertoire_named(names: Any) -> NDArray[np.void]:
    """Each of the named scripts, equally often. `scripted` stands for all three."""
    names = [str(name).lower() for name in (names if isinstance(names, list | tuple) else [names])]
    for name in names or [""]:
        if name not in (known := [*SCRIPTS, "scripted"]):
            raise InputError(f"There is no scripted attacker {quote(name)}. {suggest(name, known)}")
    chosen = np.concatenate([SCRIPTS[each] for name in names for each in (SCRIPTS if name == "scripted" else [name])])
    chosen["share"] = 1 / len(chosen)
    return chosen


@rule
def choose(
    net: Tables, ground: Ground, truth: Truth, me: Attacker, attacker: int, style: Any, dice: Streams, env: int
) -> int:
    """The action of an attacker that is free."""
    moves, seat, raider, roll = len(net.moves), me.seat, truth.raiders[attacker], uniform(dice, env)
    if roll < style.pause or seat.clock < raider.lost_at + style.lie_low:
        return IDLE
    if roll < style.pause + style.forge and raider.footholds and ground.tools[attacker, moves]:
        host = below(dice, env, ground.terms.hosts)
        if not me.hosts[host].facts & (i.HIDDEN | i.USER):
            return len(me.hosts) * moves + host
    if (
        not seat.waited
        and seat.outcome == s.UNLUCKY
        and raider.lost_at < seat.clock - 8
        and uniform(dice, env) < style.stick
    ):
        return signed(seat.host) * moves + signed(seat.move)
    best, least, prelude = t.NOBODY, np.inf, t.NOBODY
    prices, goals, grips = truth.prices[attacker], ground.goals[attacker], truth.grips[attacker]
    for number in span(0, ground.terms.ways):
        # What is still to be added to a price is never negative, so most ways need not be read.
        if prices[number] >= least or not _is_workable(me, ground.ways[number]):
            continue
        way = ground.ways[number]
        price = prices[number] + style.shy * grips[way.host].burnt + style.whim * uniform(dice, env)
        if (price := price + style.spare * _is_spare(net, me, goals[way.host], way)) < least:
            lookout = t.NOBODY
            if way.kind != i.ENTRY and me.hosts[way.host].facts & i.HIDDEN:
                lookout = origin_of(net, truth, attacker, signed(way.host), signed(way.service), False)[1]
                if lookout == t.NOBODY or me.hosts[lookout].facts & i.SWEPT:
                    continue
            best, least, prelude = signed(number), price, lookout
    if best == t.NOBODY:
        raider.price, raider.due = np.inf, seat.clock + _REST
        return IDLE
    way = ground.ways[best]
    raider.price = way.time + ground.goals[attacker, way.host].time[int(way.root)]
    if prelude != t.NOBODY:
        return prelude * moves + i.SWEEP
    scans = way.kind == i.REMOTE and not me.hosts[way.host].facts & i.KNOWS_SERVICES and uniform(dice, env) < style.scan
    return signed(way.host) * moves + (i.SCAN_SERVICES if scans else signed(way.move))


@rule
def _is_workable(me: Attacker, way: Any) -> bool:
    """Without a branch, which would be mispredicted half the time."""
    against = (me.hosts[way.host].facts & way.barred) | (me.marks[way.host, way.move] & (s.RULED_OUT | s.REFUSED))
    return (against | (~me.open[way.port_word] & way.port_bit) | (~me.held[way.key_place] & way.key_bit)) == 0


@rule
def price_ways(ground: Ground, attacker: int, style: Any, prices: Any) -> None:
    """The part of each way's price that is the same all through an episode."""
    for number in span(0, ground.terms.ways):
        way = ground.ways[number]
        goal, level = ground.goals[attacker, way.host], np.uint32(way.root)
        prices[number] = (
            style.haste * way.time
            + style.onward * goal.time[level]
            + style.hush * (way.noise + goal.noise[level])
            - style.greed * goal.wanted * way.prize
            - style.dig * way.root
            + style.taste[number % np.uint64(t.TASTES)]
        )


@rule
def _is_spare(net: Tables, me: Attacker, goal: Any, way: Any) -> bool:
    host = net.hosts[way.host]
    useful = goal.wanted | (me.held[host.source] & s.SOURCE_HELD == 0)
    if (host.stores != 0) & (way.root | (goal.time[1] < goal.time[0])):
        for position in positions(net, host.stores):
            useful |= not me.held[net.lists[position]] & s.KEY_HELD
    return not useful
