"""Blind attackers that need no training. They read only their own knowledge and the public list of moves."""

from dataclasses import asdict, astuple, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import Batch
from stockade.core.compile import rule
from stockade.core.driver import Agent, Buffers
from stockade.core.loops import fill, positions, select, span
from stockade.core.records import record
from stockade.core.streams import Streams, below, uniform
from stockade.sims.intrusion import state as s
from stockade.sims.intrusion import tables as t
from stockade.sims.intrusion.state import Attacker, State, attackers
from stockade.sims.intrusion.tables import Tables


@dataclass(frozen=True)
class Script:
    """The scripted attacker takes the move of least price: its expected cost, times the weights that apply.

    The defaults come from a search over generated networks and NASim's benchmarks (`benchmarks/tune_script.py`).
    """

    sweep: float = 0.0071
    target: float = 0.00033  # rooting a host that is known to have value
    loot: float = 410.0  # rooting any other, for what it may store
    key: float = 0.7  # logging in
    entry: float = 1.4
    scan: float = 11.0
    user_only: float = 1.4
    held_zone: float = 2.6
    staffed: float = 12.0  # a host that can be phished is seldom a target
    seen_blocked: float = 99.0  # the same service was blocked elsewhere in the zone
    blocked_before: float = 4600.0
    # A zone's prices rise with the moves spent on it, and fall with its depth and the targets found in it.
    patience: float = 2.0
    depth_pull: float = 1.2
    target_pull: float = 12.0


_SCRIPT = record(**dict.fromkeys(asdict(Script()), "f8"))
_LAST_RESORT = 1e6
_UNKNOWN = -2  # in place of a zone's best host

_PLAN = record(price="f8", jitter="f8", move="i4", next="i4", filed="?", staffed="?")
_ZONE = record(effort="f8", price="f8", best="i4", first="i4", targets="i4", depth="i4", held="?", stale="?")


class Notebook(NamedTuple):
    """The scripted attacker's memory. Zone 0 holds the hosts that can be phished but are not yet found."""

    script: Any  # (E, A)
    plans: NDArray[np.void]  # (E, A, H) each host's best move, chained by zone
    zones: NDArray[np.void]  # (E, A, zones + 1)
    blocked: NDArray[np.int64]  # (E, A, zones + 1) bits of the services seen blocked, modulo 64


def new_notebook(batch: Batch, script: Script | None = None) -> Notebook:
    seats, zones = batch.state.seats.shape, batch.state.zone_numbers.shape[2] + 1
    return Notebook(
        np.full(seats, np.array(astuple(script or Script()), _SCRIPT)),
        np.zeros(batch.state.hosts.shape, _PLAN),
        np.zeros((*seats, zones), _ZONE),
        np.zeros((*seats, zones), np.int64),
    )


@rule
def _play_at_random(tables: Tables, state: State, io: Buffers, memory: Any, env: int) -> None:
    for agent in span(0, io.actions.shape[1]):
        io.actions[env, agent] = _any_legal(select(attackers(state, io), (env, agent)), io.dice, env)


@rule
def _any_legal(me: Attacker, streams: Streams, env: int) -> int:
    """Uniform over the legal actions: by rejection where they are many, and by counting where they are few."""
    moves = me.marks.shape[1]
    while me.seat.legal > 4 * moves:
        action = below(streams, env, len(me.mask))
        if me.mask[action]:
            return action
    skip = below(streams, env, me.seat.legal)
    for host in range(len(me.hosts)):
        if skip < me.hosts[host].legal:
            for action in range(host * moves, (host + 1) * moves):
                skip -= me.mask[action]
                if skip < 0:
                    return action
        skip -= me.hosts[host].legal
    return 0


@rule
def _follow_script(tables: Tables, state: State, io: Buffers, notebook: Notebook, env: int) -> None:
    net = select(tables, state.episodes[env].network)
    for agent in span(0, io.actions.shape[1]):
        me = select(attackers(state, io), (env, agent))
        notes = select(notebook, (env, agent))
        if io.steps[env] == 0:
            _start_notes(net, notes, io.dice, env)
        elif not me.seat.waited:
            _note_result(net, me, notes, state.taken_at[env, me.seat.host] == me.seat.spent)
        for position in range(me.seat.queued[s.CHANGED]):
            _replan(net, me, notes, me.queues[s.CHANGED, position])
        host = _best_host(net, me, notes)
        io.actions[env, agent] = 0 if host < 0 else host * len(net.moves) + notes.plans[host].move


@rule
def _start_notes(net: Tables, notes: Notebook, streams: Streams, env: int) -> None:
    for host in span(0, len(notes.plans)):
        plan = notes.plans[host]
        plan.price, plan.filed, plan.staffed = np.inf, False, False
        plan.jitter = 1 + 1e-6 * uniform(streams, env)  # Ties must not follow the order of the file.
    for number in span(0, len(notes.zones)):
        zone = notes.zones[number]
        zone.effort = zone.targets = zone.depth = zone.held = zone.stale = 0
        zone.price, zone.best, zone.first = np.inf, -1, -1
    fill(notes.blocked, 0)
    for position in positions(net, net.info.contacts):
        notes.plans[net.lists[position]].staffed = True


@rule
def _note_result(net: Tables, me: Attacker, notes: Notebook, just_rooted: bool) -> None:
    host, move = me.seat.host, net.moves[me.seat.move]
    number = me.hosts[host].zone
    zone = notes.zones[number]
    zone.effort += 1
    if me.seat.outcome == s.BLOCKED and move.kind == t.REMOTE:
        notes.blocked[number] |= 1 << (move.service & 63)
        zone.stale = True
    if me.seat.outcome == s.SUCCEEDED and move.kind >= t.REMOTE:
        zone.targets += just_rooted and net.hosts[host].value > 0
        if not zone.held:
            zone.held = zone.stale = True
            for other in range(me.seat.zones_seen + 1):
                notes.zones[other].stale |= notes.blocked[other] != 0
                notes.blocked[other] = 0


@rule
def _replan(net: Tables, me: Attacker, notes: Notebook, host: int) -> None:
    """Price a changed host, and file it under its zone once it is found."""
    known, plan = me.hosts[host], notes.plans[host]
    zone = notes.zones[known.zone]
    if known.zone and not plan.filed:
        plan.filed, plan.next, zone.first, zone.depth = True, zone.first, host, known.depth
    _price(net, me, notes, host)
    for number in (known.zone, np.uint32(0)):
        if notes.zones[number].best == host:
            notes.zones[number].best = _UNKNOWN
    if plan.price < zone.price:
        zone.best, zone.price = host, plan.price


@rule
def _best_host(net: Tables, me: Attacker, notes: Notebook) -> int:
    """Spread effort over zones, leaning to deep ones and to those that have held targets."""
    best, least, script = -1, np.inf, notes.script
    for number in range(me.seat.zones_seen + 1):
        zone = notes.zones[number]
        if zone.stale or zone.best == _UNKNOWN:
            _rank(net, me, notes, number)
        price = (
            zone.price
            * (1 + zone.effort / (script.patience * (1 + script.target_pull * zone.targets)))
            / (1 + script.depth_pull * zone.depth)
        )
        if price < least:
            best, least = zone.best, price
    return best


@rule
def _rank(net: Tables, me: Attacker, notes: Notebook, number: int) -> None:
    zone = notes.zones[number]
    zone.best, zone.price = -1, np.inf
    for position in positions(net, 0 if number else net.info.contacts):
        host = net.lists[position]
        if not notes.plans[host].filed and notes.plans[host].price < zone.price:
            zone.best, zone.price = host, notes.plans[host].price
    host = zone.first
    while host >= 0:
        if zone.stale:
            _price(net, me, notes, host)
        if notes.plans[host].price < zone.price:
            zone.best, zone.price = host, notes.plans[host].price
        host = notes.plans[host].next
    zone.stale = False


@rule
def _price(net: Tables, me: Attacker, notes: Notebook, host: int) -> None:
    known, plan, script, moves = me.hosts[host], notes.plans[host], notes.script, len(net.moves)
    facts, plan.price = known.facts, np.inf
    weight = (script.held_zone if notes.zones[known.zone].held else 1.0) * (script.staffed if plan.staffed else 1.0)
    if facts & t.USER:
        weight = script.target if net.hosts[host].value > 0 else script.loot
    guesses, needed = 0.0, 0  # what trying every unproven attack would cost, and the scans that would prove them
    for number in range(t.SCANS, moves if known.legal else 0):
        if me.mask[host * moves + number] and net.proofs[number] & ~facts:
            guesses += _expected_cost(net, number)
            needed |= net.proofs[number] & ~facts
    guessing = guesses <= 2 * net.moves[t.SCAN_PROCESSES if facts & t.USER else t.SCAN_SERVICES].cost
    for number in range(moves if known.legal else 0):
        if not me.mask[host * moves + number]:
            continue
        move, price = net.moves[number], _expected_cost(net, number) * weight * plan.jitter
        if move.kind == t.SWEEP:
            price *= script.sweep / weight
        elif number < t.SCANS:
            in_turn = needed & move.gains and (move.kind != t.SCAN_OS or facts & t.KNOWS_SERVICES)
            price *= (1.0 if facts & t.USER else script.scan) if in_turn and not guessing else _LAST_RESORT
        else:
            price *= script.key if move.kind == t.LOGIN else script.entry if move.kind == t.ENTRY else 1.0
            price *= script.user_only if move.gains == t.USER else 1.0
            price *= _LAST_RESORT if net.proofs[number] & ~facts and not guessing else 1.0
            price *= script.blocked_before if me.marks[host, number] == s.DOUBTED else 1.0
            if move.kind == t.REMOTE and notes.blocked[known.zone] >> (move.service & 63) & 1:
                price *= script.seen_blocked
        if price < plan.price:
            plan.price, plan.move = price, number


@rule
def _expected_cost(net: Tables, move: int) -> float:
    return (net.moves[move].cost + 1e-3) / max(net.moves[move].probability, 1e-9)


RANDOM = Agent("random", _play_at_random, _play_at_random)
SCRIPTED = Agent("scripted", _follow_script, _follow_script)
